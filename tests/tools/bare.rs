//! `pavane up --bare`, with a registry on the host and pebble in the cluster.

use std::path::{Path, PathBuf};

use sandbox::{
    Authority, Child, Folder, free_port, image::Image, node::HOST, programs::find, write_private,
};
use serde_json::{Value, json};
use tests::{objects::*, up::Gateway, *};

pub const DOMAIN: &str = "apps.example.test";
/// How long pebble's certificates last, in seconds.
const VALIDITY: u32 = 240;

/// Its fields end in this order.
pub struct Bare {
    _children: [Child; 2],
    pub control: Plane,
    pub kubeconfig: PathBuf,
    pub registry: String,
    /// It trusts only what pebble issues.
    pub gateway: Gateway,
    /// What `pavane install` needs here: no registry has Traefik, and the balancer is on another port.
    pub values: Value,
    pub folder: Folder,
}

impl Bare {
    pub fn start(nodes: u8, forward: u16) -> Self {
        let folder = Folder::open(None).unwrap();
        let file = |name: &str| folder.path.join(name);
        let [port, registry_port] = [(); 2].map(|()| free_port().unwrap());
        let settings = json!({
            "version": 0.1,
            "http": { "addr": format!("127.0.0.1:{registry_port}") },
            "storage": { "filesystem": { "rootdirectory": file("images") } },
        });
        write_private(&file("registry.yaml"), settings.to_string()).unwrap();
        let serve = ["serve", "registry.yaml"];
        let registry = Child::spawn_in(
            &folder.path,
            &find("registry").unwrap(),
            serve,
            &[],
            &file("registry.log"),
        )
        .unwrap();
        Image::of_program("pebble")
            .unwrap()
            .write("tests/pebble:1", &file("pebble.tar"))
            .unwrap();
        let flags = format!(
            "up --bare --offline --dir=state --load=pebble.tar --nodes={nodes} --port={port} --forward={registry_port} --forward={forward}"
        );
        let mut up = Child::spawn_in(
            &folder.path,
            &binaries().join("pavane"),
            flags.split(' '),
            &[],
            &file("up.log"),
        )
        .unwrap();
        let is_up = || {
            up.check().unwrap();
            std::fs::read_to_string(file("up.log"))
                .unwrap()
                .contains("The cluster runs")
        };
        becomes(is_up, true);
        let kubeconfig = file("state/data.kubeconfig");
        let control = Plane::connect(&kubeconfig, "default");
        let ca = start_pebble(&control, &folder.path);
        let values = json!({
            "gateway": { "image": "pavane/traefik:local" },
            "data-plane": { "acme": { "directory": "https://pebble.acme.svc:14000/dir", "ca": ca } },
            "dataPlane": { "gateway": { "port": port } },
            "buildPlane": { "registry": { "prefix": format!("{HOST}:{registry_port}/team"), "plainHttp": true } },
        });
        // The real CRDs of Gateway API where they are at hand, and stand-ins for the rest.
        let real = outside("crds");
        let definitions = sandbox::node::gateway_definitions()
            .into_iter()
            .map(|stand_in| {
                let name = format!(
                    "{}_{}.yaml",
                    text(&stand_in["spec"]["group"]),
                    text(&stand_in["spec"]["names"]["plural"])
                );
                let read = real
                    .as_ref()
                    .and_then(|folder| pavane::manifests::read_file(&folder.join(name)).ok());
                read.map_or(stand_in, |mut found| found.remove(0).value)
            });
        let list =
            json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(definitions) });
        write_private(&file("crds.json"), list.to_string()).unwrap();
        Self {
            _children: [up, registry],
            gateway: Gateway {
                authority: file("pebble.crt"),
                port,
            },
            registry: format!("localhost:{registry_port}/team"),
            control,
            kubeconfig,
            values,
            folder,
        }
    }

    /// The arguments of the one command, with these values over the usual ones.
    pub fn install_arguments(&self, values: &str, flags: &[&str]) -> Vec<String> {
        let file = |name: &str| self.folder.path.join(name).display().to_string();
        std::fs::write(
            file("values.yaml"),
            format!("{}\n---\n{values}\n", self.values),
        )
        .unwrap();
        let mut arguments = vec![
            "install".into(),
            format!("--domain={DOMAIN}"),
            format!("--registry={}", self.registry),
            format!("--values={}", file("values.yaml")),
            format!("--gateway-crds={}", file("crds.json")),
            format!("--kubeconfig={}", self.kubeconfig.display()),
        ];
        arguments.extend(flags.iter().map(|flag| flag.to_string()));
        arguments
    }

    pub fn install(&self, values: &str, flags: &[&str]) -> Ran {
        let ran = Ran::of(pavane(&[]).args(self.install_arguments(values, flags)));
        eprintln!("{}", ran.err);
        ran
    }

    pub fn pavane(&self, arguments: &[&str]) -> Ran {
        Ran::of(pavane(arguments).env("KUBECONFIG", &self.kubeconfig))
    }

    pub fn kubectl(&self, arguments: &str) -> Ran {
        let mut kubectl = std::process::Command::new(find("kubectl").unwrap());
        kubectl
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", &self.folder.path);
        Ran::of(
            kubectl
                .current_dir(&self.folder.path)
                .args(arguments.split(' ')),
        )
    }

    /// Repeats it until it succeeds.
    pub fn kubectl_patiently(&self, arguments: &str) {
        eventually(|| match self.kubectl(arguments) {
            Ran { code: Some(0), .. } => Ok(()),
            failed => Err(failed.err),
        });
    }

    /// The name and the restarts of each pod with these labels that is not ending.
    pub fn pods(&self, labels: &str) -> Vec<Value> {
        let mut all = self.control.within("").select("Pod", labels);
        all.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let life = |pod: &Value| {
            json!([
                pod["metadata"]["name"],
                pod["status"]["containerStatuses"][0]["restartCount"]
            ])
        };
        all.iter().map(life).collect()
    }
}

/// Gives the authority of pebble's own certificate. That of those it issues goes to `pebble.crt`.
fn start_pebble(control: &Plane, folder: &Path) -> String {
    let authority = Authority::open(&folder.join("pebble")).unwrap();
    let (certificate, key) = authority
        .issue_for("pebble", "servers", &["pebble.acme.svc"])
        .unwrap();
    let settings = json!({ "pebble": {
        "listenAddress": ":14000",
        "managementListenAddress": ":15000",
        "certificate": "/pebble/tls.crt",
        "privateKey": "/pebble/tls.key",
        "httpPort": 80,
        "tlsPort": 443,
        "certificateValidityPeriod": VALIDITY,
    }});
    let mut files = object("v1", "ConfigMap", "pebble", "{}");
    files["data"] =
        json!({ "tls.crt": certificate, "tls.key": key, "settings.json": settings.to_string() });
    let pod = "{metadata: {labels: {app: pebble}}, spec: {volumes: [{name: files, configMap: {name: pebble}}], containers: [{
        name: pebble, image: 'tests/pebble:1', args: [-config, /pebble/settings.json], env: [{name: PEBBLE_VA_NOSLEEP, value: '1'}],
        readinessProbe: {tcpSocket: {port: 15000}, periodSeconds: 1}, volumeMounts: [{name: files, mountPath: /pebble}]}]}}";
    let service = "spec: {selector: {app: pebble}, ports: [{port: 14000}]}";
    let acme = control.within("acme");
    let objects = [
        object("v1", "Namespace", "acme", "{}"),
        files,
        object("v1", "Service", "pebble", service),
        object("v1", "Pod", "pebble", pod),
    ];
    for manifest in &objects {
        eventually(|| acme.try_apply(manifest));
    }
    acme.until("Pod/pebble", |pod| {
        condition(pod, "Ready")["status"] == "True"
    });
    let root = acme.raw("/api/v1/namespaces/acme/pods/https:pebble:15000/proxy/roots/0");
    std::fs::write(folder.join("pebble.crt"), root).unwrap();
    authority.pem
}
