//! A cluster that really runs containers, with no privilege on the host.
//!
//! ```text
//! Node (on the host) ─▶ unshare ─▶ init ─▶ supervisor ─▶ Kubernetes, containerd, CoreDNS
//!        └─── relays, through sockets ─────────────┘  └──────▶ unshare ─▶ a further node: containerd, kubelet
//! ```
//!
//! All of it lives in user, mount, network, pid, ipc and uts namespaces of its own, so the end of `init` is the end of
//! every process and mount.

mod balancer;
mod gateway_api;
#[cfg(target_os = "linux")]
mod init;
mod layout;
mod machine;
mod ownership;
mod relay;
mod settings;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod worker;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    net::{Ipv4Addr, TcpListener},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
pub use gateway_api::definitions as gateway_definitions;
pub use layout::*;
pub use machine::Machine;
use relay::Relays;

use crate::{
    Child, Folder, cluster::lasting_port, output, process::ended, programs, write_private,
};

const PROGRAMS: &[&str] = &[
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-proxy",
    "kubelet",
    "containerd",
    "containerd-shim-runc-v2",
    "ctr",
    "runc",
    "bridge",
    "host-local",
    "loopback",
    "iptables",
    "iptables-restore",
    "iptables-save",
    "busybox",
    "coredns",
];

/// What crosses the node's border.
#[derive(Debug)]
pub struct Network {
    /// On the host, for the public gateway.
    pub public: TcpListener,
    /// On the host, for own domains' redirects.
    pub http: Option<TcpListener>,
    /// The domain of the organization's gateway.
    pub internal_domain: String,
    /// Ports on the host's loopback, which pods reach at [`HOST`].
    pub forwards: Vec<u16>,
    /// One more, which they reach as `git://git.pavane.internal`.
    pub git: Option<u16>,
    pub offline: bool,
    /// How many nodes there are, up to [`MOST_NODES`].
    pub nodes: u8,
    /// The cluster gets no CRDs.
    pub is_bare: bool,
}

/// Runs one of the nodes' own processes.
pub fn inside(stage: Option<&str>) -> Result<()> {
    match stage {
        #[cfg(target_os = "linux")]
        Some("supervise") => supervisor::run(),
        #[cfg(target_os = "linux")]
        Some("init") => init::run(),
        #[cfg(target_os = "linux")]
        Some(stage) if let Ok(number) = stage.parse() => worker::run(Member(number)),
        _ => anyhow::bail!("pavane up starts this command"),
    }
}

/// It stops when it is dropped.
pub struct Node {
    /// An administrator's, for use on the host.
    pub kubeconfig: PathBuf,
    root: PathBuf,
    process: std::process::Child,
    way_out: Option<Child>,
    _relays: Relays,
}

impl Node {
    /// Finds or fetches what a node runs.
    pub fn fetch(offline: bool) -> Result<()> {
        PROGRAMS
            .iter()
            .chain((!offline).then_some(&"slirp4netns"))
            .try_for_each(|name| programs::find(name).map(drop))
    }

    /// Starts it, with its state in the folder's `node`. The running program must pass [`COMMAND`] to [`inside`].
    pub async fn start(machine: &Machine, folder: &Folder, network: Network) -> Result<Self> {
        let root = &folder.path;
        let state = root.join("node");
        for private in [state.clone(), state.join("sockets"), state.join("logs")] {
            fs::create_dir_all(&private)?;
            fs::set_permissions(&private, PermissionsExt::from_mode(0o700))?;
            machine.give(&private)?;
        }
        let _ = std::os::unix::fs::symlink("../node/logs", root.join("logs/node"));
        let _ = fs::remove_file(state.join("ready"));
        let plan = plan(machine, root, &network)?;
        let relays = open_relays(&plan, network.public, network.http)?;

        let mut command = Command::new(&machine.unshare);
        command
            .args(machine::OWN_USER)
            .args(machine::NAMESPACES)
            .arg(std::env::current_exe()?)
            .args([COMMAND, "init"]);
        command
            .stdin(Stdio::piped())
            .stdout(folder.hold()?)
            .stderr(File::create(root.join("logs/node.log"))?);
        // A group of its own keeps Ctrl-C away from it, so that it can end in order.
        let process = command
            .process_group(0)
            .spawn()
            .context("can't start unshare")?;
        drop(command);
        let mut node = Self {
            kubeconfig: root.join("data.kubeconfig"),
            root: root.clone(),
            process,
            way_out: None,
            _relays: relays,
        };
        node.hand_over(machine, &plan).await?;
        node.until(|| state.join("ready").exists()).await?;
        write_private(&node.kubeconfig, fs::read(state.join("data.kubeconfig"))?)?;
        Ok(node)
    }

    async fn hand_over(&mut self, machine: &Machine, plan: &Plan) -> Result<()> {
        let id = self.process.id();
        let own = fs::read_link("/proc/self/ns/user")?;
        self.until(|| {
            fs::read_link(format!("/proc/{id}/ns/user")).is_ok_and(|namespace| namespace != own)
        })
        .await?;
        machine.map(id)?;
        if !plan.offline {
            let flags = [
                "--configure",
                "--mtu=65520",
                "--disable-host-loopback",
                &id.to_string(),
                settings::TAP,
            ];
            let log = self.root.join("logs/slirp4netns.log");
            self.way_out = Some(Child::spawn(
                &programs::find("slirp4netns")?,
                flags,
                &[],
                &log,
            )?);
        }
        let lifeline = self
            .process
            .stdin
            .as_mut()
            .context("the node has no pipe")?;
        Ok(writeln!(lifeline, "{}", serde_json::to_string(plan)?)?)
    }

    async fn until(&mut self, holds: impl Fn() -> bool) -> Result<()> {
        while !holds() {
            self.check()?;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    /// Fails once the node has ended.
    pub fn check(&mut self) -> Result<()> {
        let way_out = self.way_out.as_mut().map_or(Ok(()), Child::check);
        way_out.context(
            "the node has no way out, which needs /dev/net/tun; pass --offline to do without",
        )?;
        match self.process.try_wait()? {
            Some(status) => Err(ended(status, &self.root.join("logs/node.log"), 8)),
            None => Ok(()),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Waiting closes its pipe first.
        let _ = self.process.wait();
    }
}

fn plan(machine: &Machine, root: &Path, network: &Network) -> Result<Plan> {
    let mut programs = BTreeMap::from([
        ("unshare".into(), machine.unshare.clone()),
        ("pavane".into(), std::env::current_exe()?),
    ]);
    for name in PROGRAMS {
        programs.insert(name.to_string(), programs::find(name)?);
    }
    let forwards = network
        .forwards
        .iter()
        .map(|port| ((HOST_ADDRESS, *port).into(), *port));
    Ok(Plan {
        state: root.join("node"),
        cache: programs::cache(),
        programs,
        api_port: lasting_port(&root.join("data/port"))?,
        public_port: network.public.local_addr()?.port(),
        internal_domain: network.internal_domain.clone(),
        forwards: forwards
            .chain(network.git.map(|port| ((GIT_ADDRESS, 9418).into(), port)))
            .collect(),
        offline: network.offline,
        nodes: network.nodes,
        is_bare: network.is_bare,
    })
}

/// Loads a Docker or OCI archive into each node that runs with its state in `root`, and returns the images' names.
pub fn load_image(root: &Path, archive: &Path) -> Result<Vec<String>> {
    let open = || File::open(archive).with_context(|| format!("can't read {}", archive.display()));
    open()?;
    let sockets = root.join("node/sockets");
    ensure!(
        root.join("node/ready").exists() && sockets.is_dir(),
        "no node runs in {}; start pavane up --dir there, or pass it --load",
        root.display()
    );
    let mut said = String::new();
    for socket in (1..=MOST_NODES).map(|number| Member(number).socket()) {
        if !sockets.join(&socket).exists() {
            break;
        }
        let mut command = Command::new(programs::find("ctr")?);
        // A socket's path may have only 108 bytes.
        command.current_dir(&sockets).args([
            &format!("--address=/proc/self/cwd/{socket}"),
            "--namespace=k8s.io",
        ]);
        said =
            output(command.args(["images", "import", "-"]).stdin(open()?)).with_context(|| {
                format!(
                    "can't load {} as an uncompressed Docker or OCI archive",
                    archive.display()
                )
            })?;
    }
    let names = said
        .lines()
        .filter_map(|line| line.strip_prefix("unpacking ")?.split(' ').next());
    let names: Vec<String> = names.map(String::from).collect();
    ensure!(
        !names.is_empty(),
        "{} holds no image with a name; save the image by its name and tag",
        archive.display()
    );
    Ok(names)
}

/// Joins the host's ports to the node's sockets, in both directions.
fn open_relays(plan: &Plan, public: TcpListener, http: Option<TcpListener>) -> Result<Relays> {
    let mut relays = Relays::new(&plan.state.join("sockets"))?;
    relays.send(
        TcpListener::bind((Ipv4Addr::LOCALHOST, plan.api_port))?,
        "api",
    )?;
    relays.send(public, "public")?;
    if let Some(listener) = http {
        relays.send(listener, "http")?;
    }
    for (address, port) in &plan.forwards {
        relays.deliver(&address.to_string(), (Ipv4Addr::LOCALHOST, *port).into())?;
    }
    Ok(relays)
}
