//! `pavane up` as a user runs it, and real requests to its gateway.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use api_types::{DEFAULT, names};
use sandbox::{Child, Folder, image::Image, node::Machine};
use serde_json::{Value, json};

use crate::{Issuer, Load, Plane, Ran, binaries, eventually, objects, text};

pub const FIXTURE: &str = "tests/fixture:1";
pub const POSTGRES: &str = "library/postgres:17-trixie";

/// Whether this machine can run a node. In CI it must.
pub fn can_run() -> bool {
    let Err(cause) = Machine::examine() else {
        return true;
    };
    assert!(std::env::var_os("CI").is_none(), "{cause:#}");
    eprintln!("skipped: {cause:#}");
    false
}

/// Its fields end in this order. Dropping it is a `kill -9`.
pub struct Up {
    pub process: Child,
    pub root: PathBuf,
    pub control: Plane,
    /// It looks into the default project's namespace in `development`.
    pub data: Plane,
    pub gateway: Gateway,
    pub scratch: Folder,
}

impl Up {
    /// With no way out and a free port. Returns once it has said that everything is Ready.
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(flags, &[])
    }

    pub fn start_with(flags: &[&str], variables: &[(String, String)]) -> Self {
        Self::of(&binaries().join("pavane"), flags, variables)
    }

    /// The same with another build of `pavane`.
    pub fn of(program: &Path, flags: &[&str], variables: &[(String, String)]) -> Self {
        let scratch = Folder::open(None).unwrap();
        let log = scratch.path.join("up.log");
        let port = flags
            .iter()
            .all(|flag| !flag.starts_with("--port="))
            .then_some("--port=0");
        let arguments = [&["up", "--offline", "--timeout=4m"], port.as_slice(), flags].concat();
        let mut process = Child::spawn(program, arguments, variables, &log).unwrap();
        let root = eventually(|| {
            process.check().unwrap();
            let said = std::fs::read_to_string(&log).unwrap();
            let logs = said
                .split_once("Logs are in ")
                .and_then(|(_, rest)| rest.split_once("/logs. Ctrl-C"));
            logs.map(|(root, _)| PathBuf::from(root))
                .ok_or(said.clone())
        });
        crate::assert_has(
            std::fs::read_to_string(&log).unwrap(),
            &["Everything is Ready"],
        );
        let control = Plane::connect(&root.join("control.kubeconfig"), DEFAULT);
        let home = names::project_namespace(DEFAULT, DEFAULT, "development");
        let port = control.get("DataPlane/default")["spec"]["gateway"]["port"]
            .as_u64()
            .unwrap();
        let gateway = Gateway {
            authority: root.join("ca.crt"),
            port: port.try_into().unwrap(),
        };
        Self {
            process,
            data: Plane::connect(&root.join("data.kubeconfig"), &home),
            root,
            control,
            gateway,
            scratch,
        }
    }

    /// A further organization on the node, whose planes have these registries.
    pub fn add_organization(&self, name: &str, pull: Value, push: Value) -> Plane {
        let control = self.control.within(name);
        let (cluster, credential) = self.data.cluster.as_plane(name, "credential").unwrap();
        let mut planes =
            [false, true].map(|build| pavane::defaults::plane(name, DEFAULT, build, &cluster));
        planes[0]["spec"]["gateway"]["port"] = json!(self.gateway.port);
        planes[0]["spec"]["prometheus"] =
            self.control.get("DataPlane/default")["spec"]["prometheus"].take();
        planes[0]["spec"]["registry"] = pull;
        planes[1]["spec"]["registry"] = push;
        for manifest in pavane::defaults::of(name)
            .iter()
            .chain([&credential])
            .chain(&planes)
        {
            eventually(|| control.try_apply(manifest));
        }
        control
    }

    /// The same with the node's own registry.
    pub fn add_plain_organization(&self, name: &str) -> Plane {
        let [pull, push] = ["DataPlane/default", "BuildPlane/default"]
            .map(|plane| self.control.get(plane)["spec"]["registry"].take());
        self.add_organization(name, pull, push)
    }

    pub fn kubeconfigs(&self) -> String {
        format!(
            "{0}/control.kubeconfig:{0}/data.kubeconfig",
            self.root.display()
        )
    }

    pub fn pavane(&self, arguments: &[&str]) -> Ran {
        Ran::of(crate::pavane(arguments).env("KUBECONFIG", self.kubeconfigs()))
    }

    /// For the data plane, in the namespace that `data` looks into.
    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(sandbox::programs::find("kubectl").unwrap());
        command
            .env("KUBECONFIG", self.root.join("data.kubeconfig"))
            .env("HOME", &self.scratch.path);
        command
            .args(["-n", &self.data.cluster.namespace])
            .args(arguments);
        command
    }

    pub fn load(&self, archive: &Path) -> Ran {
        Ran::of(
            crate::pavane(&["image", "load", "--dir"])
                .arg(&self.root)
                .arg(archive),
        )
    }

    pub fn load_image(&self, name: &str, image: &Image) {
        let archive = tempfile::NamedTempFile::new().unwrap();
        image.write(name, archive.path()).unwrap();
        assert_eq!(
            self.load(archive.path()).ok(),
            format!("docker.io/{name} is loaded.\n")
        );
    }

    pub fn load_fixture(&self) {
        self.load_image(
            FIXTURE,
            &Image::service(&binaries().join("fixture")).unwrap(),
        );
    }

    /// Ends a service as a crash would. With `--separate`, it is then started again.
    pub fn kill(&self, service: &str) {
        let id = || process_of(&self.root, service);
        let before = id().unwrap();
        crate::signal(before, rustix::process::Signal::KILL);
        crate::becomes(|| id().is_some_and(|now| now != before), true);
    }

    /// Runs the fixture twice, and gives the addresses: a plain one, and one that needs a token of this issuer.
    pub fn plain_and_guarded(&self, issuer: &Issuer) -> [String; 2] {
        self.load_fixture();
        let mut guarded = public_service("guarded", FIXTURE, "");
        guarded[2]["spec"]["apis"]["api"]["className"] = "jwt".into();
        self.apply(
            [issuer.class("jwt")]
                .into_iter()
                .chain(guarded)
                .chain(public_service("plain", FIXTURE, "")),
        );
        ["Service/plain", "Service/guarded"].map(|service| address(&self.control, service))
    }

    #[track_caller]
    pub fn apply(&self, manifests: impl IntoIterator<Item = Value>) {
        self.control.apply_all(manifests);
    }
}

/// The id of a service's process, in a sandbox that runs with `--separate` in this folder.
pub fn process_of(root: &Path, service: &str) -> Option<u32> {
    std::fs::read_to_string(root.join("pids").join(service))
        .ok()?
        .trim()
        .parse()
        .ok()
}

/// The address of a Binding, once it is Ready.
#[track_caller]
pub fn address(control: &Plane, binding: &str) -> String {
    text(&control.ready(binding)["status"]["address"]).into()
}

/// A Component, its Workload and its Service, whose API on port 8080 is public.
pub fn public_service(name: &str, image: &str, base_path: &str) -> [Value; 3] {
    let mut all = objects::service(name, image);
    let rest =
        json!({ "backend": { "port": 8080, "basePath": base_path }, "exposeLevels": ["Public"] });
    all[2]["spec"]["apis"] = json!({ "api": { "type": "REST", "rest": rest } });
    all
}

#[derive(Clone)]
pub struct Gateway {
    pub authority: PathBuf,
    pub port: u16,
}

impl Gateway {
    /// What `curl` gets from an address just as it is printed, once that is a success.
    #[track_caller]
    pub fn curl(&self, address: &str) -> String {
        eventually(|| {
            let mut curl = Command::new("curl");
            curl.args([
                "--silent",
                "--show-error",
                "--fail",
                "--noproxy",
                "*",
                "--cacert",
            ])
            .arg(&self.authority);
            let ran = Ran::of(curl.arg(address));
            if ran.code == Some(0) {
                Ok(ran.out)
            } else {
                Err(ran.err)
            }
        })
    }

    /// One request by `curl`, with the path as it is written. The host may be any.
    pub fn ask(&self, url: &str, flags: &[&str]) -> Answer {
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--show-error",
            "--include",
            "--path-as-is",
            "--noproxy",
            "*",
            "--connect-to",
            "::127.0.0.1:",
        ]);
        let ran = Ran::of(
            curl.arg("--cacert")
                .arg(&self.authority)
                .args(flags)
                .arg(url),
        );
        let status = ran.out.split(' ').nth(1).and_then(|code| code.parse().ok());
        Answer {
            status: status.unwrap_or_default(),
            text: ran.out + &ran.err,
        }
    }

    /// Something that asks an address with this token, over connections that stay open, and gives the status.
    pub fn client(
        &self,
        address: &str,
        token: Option<&str>,
    ) -> impl Fn() -> Result<u16, String> + Clone + Send + use<> {
        let read = self.reader(address, token);
        move || read().map(|(status, _)| status)
    }

    /// The same, with the body.
    pub fn reader(
        &self,
        address: &str,
        token: Option<&str>,
    ) -> impl Fn() -> Result<(u16, String), String> + Clone + Send + use<> {
        let address: ureq::http::Uri = address.parse().unwrap();
        let config =
            sandbox::http::agent_trusting(&std::fs::read(&self.authority).unwrap()).unwrap();
        let config = config
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(30)));
        let agent = config.build().new_agent();
        let url = format!("https://localhost:{}{}", self.port, address.path());
        let token = token.map(|token| format!("Bearer {token}"));
        move || {
            let request = agent.get(&url).header("host", address.host().unwrap());
            let request = token.iter().fold(request, |request, token| {
                request.header("authorization", token)
            });
            let answer = request.call().and_then(|mut answer| {
                Ok((
                    answer.status().as_u16(),
                    answer.body_mut().read_to_string()?,
                ))
            });
            answer.map_err(|error| error.to_string())
        }
    }

    /// Keeps asking an address, which must answer already.
    pub fn load(&self, address: &str) -> Load {
        self.curl(address);
        self.steady(address)
    }

    /// The same for a host that the gateway's certificate need not name.
    pub fn steady(&self, address: &str) -> Load {
        let client = self.client(address, None);
        Load::start(move || {
            client().and_then(|status| {
                if status == 200 {
                    Ok(())
                } else {
                    Err(status.to_string())
                }
            })
        })
    }
}

#[derive(Debug)]
pub struct Answer {
    /// 0 if there was none.
    pub status: u16,
    /// The headers and the body, or what went wrong.
    pub text: String,
}

/// The Resource `db`, and a public service that uses it and runs `migrate` before each version.
pub fn with_database(name: &str, image: &str) -> [Value; 4] {
    let [component, workload, service] = public_service(name, image, "");
    let application = format!(
        "spec: {{application: {{{}, hooks: {{preDeploy: {{command: [migrate]}}}}}}}}",
        objects::connection_to("db")
    );
    [
        objects::resource("db", "className: postgres"),
        component,
        workload,
        objects::with(service, &application),
    ]
}
