//! `pavane up` as a user runs it, and real requests to its gateway.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::JoinHandle,
    time::Duration,
};

use api_types::{DEFAULT, names};
use sandbox::{Child, Folder, image::Image, node::Machine};
use serde_json::{Value, json};

use crate::{Plane, Ran, binaries, eventually, objects, text};

pub const FIXTURE: &str = "tests/fixture:1";

/// Whether this machine can run a node. In CI it must.
pub fn can_run() -> bool {
    let Err(cause) = Machine::examine() else { return true };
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
        let scratch = Folder::open(None).unwrap();
        let log = scratch.path.join("up.log");
        let arguments = [&["up", "--offline", "--port=0", "--timeout=4m"], flags].concat();
        let mut process = Child::spawn(&binaries().join("pavane"), arguments, &[], &log).unwrap();
        let root = eventually(|| {
            process.check().unwrap();
            let said = std::fs::read_to_string(&log).unwrap();
            let logs = said.split_once("Logs are in ").and_then(|(_, rest)| rest.split_once("/logs. Ctrl-C"));
            logs.map(|(root, _)| PathBuf::from(root)).ok_or(said.clone())
        });
        crate::assert_has(std::fs::read_to_string(&log).unwrap(), &["Everything is Ready"]);
        let control = Plane::connect(&root.join("control.kubeconfig"), DEFAULT);
        let home = names::project_namespace(DEFAULT, DEFAULT, "development");
        let port = control.get("DataPlane/default")["spec"]["gateway"]["port"].as_u64().unwrap();
        let gateway = Gateway { authority: root.join("ca.crt"), port: port.try_into().unwrap() };
        Self { process, data: Plane::connect(&root.join("data.kubeconfig"), &home), root, control, gateway, scratch }
    }

    pub fn kubeconfigs(&self) -> String {
        format!("{0}/control.kubeconfig:{0}/data.kubeconfig", self.root.display())
    }

    pub fn pavane(&self, arguments: &[&str]) -> Ran {
        Ran::of(crate::pavane(arguments).env("KUBECONFIG", self.kubeconfigs()))
    }

    /// For the data plane, in the namespace that `data` looks into.
    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(sandbox::programs::find("kubectl").unwrap());
        command.env("KUBECONFIG", self.root.join("data.kubeconfig")).env("HOME", &self.scratch.path);
        command.args(["-n", &self.data.cluster.namespace]).args(arguments);
        command
    }

    pub fn load(&self, archive: &Path) -> Ran {
        Ran::of(crate::pavane(&["image", "load", "--dir"]).arg(&self.root).arg(archive))
    }

    pub fn load_fixture(&self) {
        let archive = self.scratch.path.join("fixture.tar");
        Image::service(&binaries().join("fixture")).unwrap().write(FIXTURE, &archive).unwrap();
        assert_eq!(self.load(&archive).ok(), format!("docker.io/{FIXTURE} is loaded.\n"));
    }

    #[track_caller]
    pub fn apply(&self, manifests: impl IntoIterator<Item = Value>) {
        manifests.into_iter().for_each(|manifest| drop(self.control.apply(&manifest)));
    }
}

/// The address of a Binding, once it is Ready.
#[track_caller]
pub fn address(control: &Plane, binding: &str) -> String {
    text(&control.ready(binding)["status"]["address"]).into()
}

/// A Component, its Workload and its Service, whose API on port 8080 is public.
pub fn public_service(name: &str, image: &str, base_path: &str) -> [Value; 3] {
    let mut all = objects::service(name, image);
    let rest = json!({ "backend": { "port": 8080, "basePath": base_path }, "exposeLevels": ["Public"] });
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
            curl.args(["--silent", "--show-error", "--fail", "--noproxy", "*", "--cacert"]).arg(&self.authority);
            let ran = Ran::of(curl.arg(address));
            if ran.code == Some(0) { Ok(ran.out) } else { Err(ran.err) }
        })
    }

    /// Keeps asking an address, which must answer already, from two clients.
    pub fn load(&self, address: &str) -> Load {
        self.curl(address);
        let address: ureq::http::Uri = address.parse().unwrap();
        let config = controller_kit::tls::agent_trusting(&std::fs::read(&self.authority).unwrap()).unwrap();
        let agent = config.proxy(None).timeout_global(Some(Duration::from_secs(30))).build().new_agent();
        let url = format!("https://localhost:{}{}", self.port, address.path());
        let state = Arc::<LoadState>::default();
        let client = || {
            let agent = agent.clone();
            let url = url.clone();
            let state = state.clone();
            let host = address.host().unwrap().to_owned();
            std::thread::spawn(move || {
                let mut errors = Vec::new();
                while !state.is_over.load(Relaxed) && state.asked.fetch_add(1, Relaxed) < MOST_REQUESTS {
                    let answer = agent.get(&url).header("host", &host).call();
                    errors.extend(
                        answer
                            .and_then(|mut answer| answer.body_mut().read_to_string())
                            .err()
                            .map(|error| error.to_string()),
                    );
                    std::thread::sleep(PACE);
                }
                errors
            })
        };
        Load { clients: vec![client(), client()], state }
    }
}

const PACE: Duration = Duration::from_millis(20);
const MOST_REQUESTS: usize = 200_000;

#[derive(Default)]
struct LoadState {
    is_over: AtomicBool,
    asked: AtomicUsize,
}

pub struct Load {
    clients: Vec<JoinHandle<Vec<String>>>,
    state: Arc<LoadState>,
}

impl Load {
    /// Stops it, and asserts that it went on until now and that no request failed.
    #[track_caller]
    pub fn assert_no_error(mut self) {
        self.state.is_over.store(true, Relaxed);
        let errors: Vec<String> = self.clients.drain(..).flat_map(|client| client.join().unwrap()).collect();
        let asked = self.state.asked.load(Relaxed);
        eprintln!("{} of {asked} requests failed", errors.len());
        assert!((100..MOST_REQUESTS).contains(&asked), "{asked} requests");
        assert_eq!(errors, [""; 0]);
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.state.is_over.store(true, Relaxed);
    }
}
