//! One cluster: `etcd`, `kube-apiserver` and `kube-controller-manager`.

use std::{
    collections::BTreeSet,
    net::TcpListener,
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{Client, Config, config::Kubeconfig};
use serde_json::{Value, json};

use crate::{Authority, Child, pki, programs, write_private};

const STORAGE_SOCKET: &str = "storage:1";
const START_UP: Duration = Duration::from_secs(120);
/// Those that need no node. Without the node lifecycle controller, the simulator's node needs no heartbeat.
const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,cronjob,namespace,garbagecollector,serviceaccount,\
                           resourcequota,clusterrole-aggregation,endpointslice,ttl-after-finished,pvc-protection,pv-protection";

/// A port that nothing listens on. It is below the range from which outgoing connections get theirs, so that none
/// of those takes it before it is used.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner);
    let candidates = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).take(1000);
    candidates
        .into_iter()
        .find(|port| is_free(*port) && given.insert(*port))
        .context("can't find a free port on loopback")
}

/// The port that `file` remembers if it is free, so that copied kubeconfigs keep working, or else a new one.
pub fn lasting_port(file: &Path) -> Result<u16> {
    let last = std::fs::read_to_string(file)
        .ok()
        .and_then(|port| port.parse().ok());
    let port = last
        .filter(|port| is_free(*port))
        .map_or_else(free_port, Ok)?;
    write_private(file, port.to_string()).map(|()| port)
}

fn is_free(port: u16) -> bool {
    TcpListener::bind(("127.0.0.1", port)).is_ok()
}

/// A kubeconfig with one context.
pub fn kubeconfig(name: &str, cluster: Value, user: Value) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{ "name": name, "cluster": cluster }],
        "users": [{ "name": name, "user": user }],
        "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
    });
    format!("{config:#}\n")
}

pub struct Cluster {
    /// An administrator's.
    pub kubeconfig: PathBuf,
    pub authority: Authority,
    name: String,
    root: PathBuf,
    server: String,
    /// The socket of `etcd`.
    pub storage: PathBuf,
    /// In the order of their ending, each with its program and arguments.
    children: Vec<(Child, String, Vec<String>)>,
}

impl Cluster {
    /// Starts the storage and the API server, with their state in `root/name`, and waits until they serve.
    pub async fn start(root: &Path, name: &str) -> Result<Self> {
        let loopback = [
            ("bind-address", "127.0.0.1"),
            ("advertise-address", "127.0.0.1"),
            ("endpoint-reconciler-type", "none"),
        ];
        Self::start_on(
            root,
            name,
            lasting_port(&root.join(name).join("port"))?,
            &[],
            &loopback,
        )
        .await
    }

    /// Starts a cluster, with further names in the API server's certificate, and further flags for it.
    pub(crate) async fn start_on(
        root: &Path,
        name: &str,
        port: u16,
        hosts: &[&str],
        flags: &[(&str, &str)],
    ) -> Result<Self> {
        let folder = root.join(name);
        let file = |name: &str| folder.join(name).display().to_string();
        let authority = Authority::open(&folder)?;
        authority.issue_for_into(hosts, &folder)?;
        write_private(
            &folder.join("accounts.pub"),
            pki::key(&folder.join("accounts.key"))?.public_key_pem(),
        )?;
        let ca = file("ca.crt");
        let certificate = file("tls.crt");
        let key = file("tls.key");
        let kubeconfig = root.join(format!("{name}.kubeconfig"));
        let mut cluster = Self {
            kubeconfig,
            authority,
            name: name.into(),
            root: root.into(),
            server: format!("https://127.0.0.1:{port}"),
            storage: folder.join(STORAGE_SOCKET),
            children: Vec::new(),
        };
        write_private(
            &cluster.kubeconfig,
            cluster.kubeconfig_of("admin", "system:masters")?,
        )?;

        let storage = cluster.start_storage().await?;
        let common: &[(&str, &str)] = &[
            ("etcd-servers", &storage),
            ("secure-port", &port.to_string()),
            ("tls-cert-file", &certificate),
            ("tls-private-key-file", &key),
            ("client-ca-file", &ca),
            ("authorization-mode", "RBAC"),
            ("service-account-issuer", "https://kubernetes.default.svc"),
            ("service-account-key-file", &file("accounts.pub")),
            ("service-account-signing-key-file", &file("accounts.key")),
            ("service-cluster-ip-range", "10.96.0.0/16"),
            ("kubelet-preferred-address-types", "InternalIP"),
            ("allow-privileged", "true"),
            ("profiling", "false"),
        ];
        cluster.spawn("kube-apiserver", &[common, flags].concat())?;
        cluster.await_serving().await.map(|()| cluster)
    }

    /// Starts `etcd`, and gives its address once it listens.
    async fn start_storage(&mut self) -> Result<String> {
        let folder = self.root.join(&self.name);
        // Sockets in a private folder keep other users out of the storage, and cost less than TLS. `etcd` wants their
        // names to look like a host and a port.
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let [storage, peer] = [STORAGE_SOCKET, "peer:1"].map(|socket| {
            let _ = std::fs::remove_file(folder.join(socket));
            format!("unix://{socket}")
        });
        let flags: &[(&str, &str)] = &[
            ("data-dir", &folder.join("etcd").display().to_string()),
            ("listen-client-urls", &storage),
            ("advertise-client-urls", &storage),
            ("listen-peer-urls", &peer),
            ("unsafe-no-fsync", "true"),
            ("heartbeat-interval", "20"),
            ("election-timeout", "100"),
            // Without it, etcd 3.4 fails a watch of a quiet kind that names no resource version.
            ("experimental-watch-progress-notify-interval", "1s"),
        ];
        self.spawn("etcd", flags)?;
        // An API server that finds no storage waits a second before it tries again.
        while !self.storage.exists() {
            self.check()?;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(storage)
    }

    /// A kubeconfig for a user that the cluster's authority vouches for.
    pub fn kubeconfig_of(&self, user: &str, group: &str) -> Result<String> {
        let (certificate, key) = self.authority.issue(user, group)?;
        let [ca, certificate, key] =
            [&self.authority.pem, &certificate, &key].map(|pem| BASE64_STANDARD.encode(pem));
        let user = json!({ "client-certificate-data": certificate, "client-key-data": key });
        Ok(kubeconfig(
            &format!("pavane-{}", self.name),
            json!({ "server": self.server, "certificate-authority-data": ca }),
            user,
        ))
    }

    /// Starts the controller manager. Its garbage collector learns of new kinds only twice a minute, so install CRDs first.
    pub fn start_controllers(&mut self) -> Result<()> {
        self.start_controllers_with(&[("controllers", CONTROLLERS)])
    }

    pub(crate) fn start_controllers_with(&mut self, flags: &[(&str, &str)]) -> Result<()> {
        let kubeconfig = self.root.join(&self.name).join("controllers.kubeconfig");
        write_private(
            &kubeconfig,
            self.kubeconfig_of("system:kube-controller-manager", "system:masters")?,
        )?;
        let common: &[(&str, &str)] = &[
            ("kubeconfig", &kubeconfig.display().to_string()),
            ("leader-elect", "false"),
            ("secure-port", "0"),
            ("kube-api-qps", "500"),
            ("kube-api-burst", "1000"),
        ];
        self.spawn("kube-controller-manager", &[common, flags].concat())
    }

    pub(crate) fn spawn(&mut self, program: &str, flags: &[(&str, &str)]) -> Result<()> {
        self.launch(
            program.into(),
            flags
                .iter()
                .map(|(flag, value)| format!("--{flag}={value}"))
                .collect(),
        )
    }

    /// Kills the API server, and waits until a new one serves.
    pub async fn restart_api_server(&mut self) -> Result<()> {
        let index = self
            .children
            .iter()
            .position(|(_, program, _)| program == "kube-apiserver")
            .context("no API server runs")?;
        let (child, program, arguments) = self.children.remove(index);
        drop(child);
        self.launch(program, arguments)?;
        self.await_serving().await
    }

    fn launch(&mut self, program: String, arguments: Vec<String>) -> Result<()> {
        let log = self.root.join(format!("logs/{}-{program}.log", self.name));
        // These servers make much garbage while they start, and memory is cheaper here than time.
        let garbage = std::env::var("GOGC").unwrap_or("200".into());
        let child = Child::spawn_in(
            &self.root.join(&self.name),
            &programs::find(&program)?,
            &arguments,
            &[("GOGC".into(), garbage)],
            &log,
        )?;
        self.children.insert(0, (child, program, arguments));
        Ok(())
    }

    /// Fails if one of its programs has ended.
    pub fn check(&mut self) -> Result<()> {
        self.children
            .iter_mut()
            .try_for_each(|(child, ..)| child.check())
    }

    /// An administrator's.
    pub(crate) async fn client(&self) -> Result<Client> {
        service_runtime::install_crypto();
        let config = Config::from_custom_kubeconfig(
            Kubeconfig::read_from(&self.kubeconfig)?,
            &Default::default(),
        )
        .await?;
        Ok(Client::try_from(config)?)
    }

    async fn await_serving(&mut self) -> Result<()> {
        let client = self.client().await?;
        let began = Instant::now();
        while let Err(error) = client
            .request_text(axum::http::Request::get("/readyz").body(Vec::new())?)
            .await
        {
            self.check()?;
            if began.elapsed() > START_UP {
                bail!(
                    "the {} plane's API server is not ready after {START_UP:?}: {}",
                    self.name,
                    kube_cache::describe(&error)
                );
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}
