//! SeaweedFS as an S3 store on loopback.

use std::process::Command;

use sandbox::{Child, Folder, free_port, programs::find};
use serde_json::{Value, json};

use crate::{Plane, Ran, eventually, http, objects};

pub const ACCESS_KEY: &str = "backups";
pub const SECRET_KEY: &str = "only-for-the-store-0123456789";

pub struct Bucket {
    _server: Child,
    pub port: u16,
    /// That of its plain HTTP interface to the same files.
    filer_port: u16,
    _folder: Folder,
}

impl Bucket {
    pub fn start() -> Self {
        let folder = Folder::open(None).unwrap();
        let credentials = json!([{ "accessKey": ACCESS_KEY, "secretKey": SECRET_KEY }]);
        let identity = json!({ "name": "backups", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"] });
        let config = folder.path.join("s3.json");
        std::fs::write(&config, json!({ "identities": [identity] }).to_string()).unwrap();
        let root = folder.path.display();
        let [port, filer_port] = [(); 2].map(|()| free_port().unwrap());
        let mut arguments: Vec<String> = format!(
            "server -s3 -ip=127.0.0.1 -dir={root} -s3.config={root}/s3.json -s3.port={port} -filer.port={filer_port} \
             -s3.port.iceberg=0 -filer.localSocket={root}/filer.sock -s3.localSocket={root}/s3.sock \
             -master.volumeSizeLimitMB=1024 -volume.max=40"
        )
        .split(' ')
        .map(String::from)
        .collect();
        for flag in [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port.grpc",
            "s3.port.grpc",
        ] {
            arguments.push(format!("-{flag}={}", free_port().unwrap()));
        }
        let mut server = Child::spawn_in(
            &folder.path,
            &find("weed").unwrap(),
            arguments,
            &[],
            &folder.path.join("weed.log"),
        )
        .unwrap();
        eventually(|| {
            server.check().unwrap();
            http(&format!("http://127.0.0.1:{port}/"), None)
        });
        let store = Self {
            _server: server,
            port,
            filer_port,
            _folder: folder,
        };
        // That makes the bucket, as its administrator would have.
        Ran::of(&mut store.restic("unused", "_first", &["init"])).ok();
        store
    }

    /// The flag that lets the pods of `pavane up` reach it.
    pub fn forward(&self) -> String {
        format!("--forward={}", self.port)
    }

    /// Makes it the store of an organization's default plane.
    pub fn attach(&self, control: &Plane) {
        let mut secret = objects::secret(
            "bucket",
            json!({ "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY }),
        );
        secret["metadata"]["labels"] = json!({});
        control.apply(&secret);
        let endpoint = format!("http://{}:{}", sandbox::node::HOST, self.port);
        let s3 = json!({ "endpoint": endpoint, "bucket": "acme", "prefix": "pavane", "secretRef": "bucket" });
        control.patch(
            "DataPlane/default",
            json!({ "spec": { "backups": { "s3": s3 } } }),
        );
    }

    /// restic, as an administrator with the key would run it on the repository at `path`.
    pub fn restic(&self, key: &str, path: &str, arguments: &[&str]) -> Command {
        let mut restic = Command::new(find("restic").unwrap());
        restic
            .env(
                "RESTIC_REPOSITORY",
                format!("s3:http://127.0.0.1:{}/acme/pavane/{path}", self.port),
            )
            .envs([
                ("RESTIC_PASSWORD", key),
                ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
                ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
                ("no_proxy", "*"),
            ])
            .arg("--no-cache")
            .args(arguments);
        restic
    }

    pub fn snapshots(&self, key: &str, path: &str) -> Vec<Value> {
        serde_json::from_value(
            Ran::of(&mut self.restic(key, path, &["snapshots", "--json"])).json(),
        )
        .unwrap()
    }

    /// Overwrites each file of a repository's data with rubbish.
    pub fn damage(&self, key: &str, path: &str) {
        for pack in Ran::of(&mut self.restic(key, path, &["list", "packs"]))
            .ok()
            .lines()
        {
            let url = format!(
                "http://127.0.0.1:{}/buckets/acme/pavane/{path}/data/{}/{pack}",
                self.filer_port,
                &pack[..2]
            );
            let agent = sandbox::http::agent().proxy(None).build().new_agent();
            let mut bytes = agent
                .get(&url)
                .call()
                .unwrap()
                .body_mut()
                .read_to_vec()
                .unwrap();
            for byte in bytes.iter_mut().take(64) {
                *byte ^= 0xff;
            }
            agent.put(&url).send(&bytes[..]).unwrap();
        }
    }
}

/// The key of an organization's backups.
pub fn key(control: &Plane) -> String {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let stored = control.get("Secret/backup-key");
    String::from_utf8(
        BASE64_STANDARD
            .decode(crate::text(&stored["data"]["key"]))
            .unwrap(),
    )
    .unwrap()
}
