//! Every service, each under its own ServiceAccount with the RBAC that is shipped: as threads, or as processes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    thread::JoinHandle,
};

use anyhow::{Context, Result, bail, ensure};
use broker_proto::tunnel;
use controller_runtime::telemetry;
use parking_lot::Mutex;
pub use pavane_services::NAMES;
use pavane_services::{PROGRAM, PROGRAMS, STARTS};
use sandbox::{Authority, Child, free_port, write_private};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use crate::{
    cluster::{Cluster, refused},
    manifests,
};

pub(super) const NAMESPACE: &str = "pavane-system";
const RULES: &str = include_str!("../../../../../deploy/rbac/control.yaml");
/// Each service that the API server calls, with its registrations.
const WEBHOOKS: [(&str, &str); 2] = [
    (
        "admission",
        include_str!("../../../../../deploy/webhooks.yaml"),
    ),
    (
        "audit-recorder",
        include_str!("../../../../../deploy/audit-webhooks.yaml"),
    ),
];
const ROLES: &str = include_str!("../../../../../deploy/rbac/roles.yaml");
const TOKEN_LIFETIME: std::time::Duration = std::time::Duration::from_hours(365 * 24);

enum Running {
    Thread(CancellationToken, Option<JoinHandle<Result<()>>>),
    Process(Child),
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Self::Thread(kill, thread) = self {
            kill.cancel();
            if let Some(thread) = thread.take() {
                let _ = thread.join();
            }
        }
    }
}

pub struct Services {
    root: PathBuf,
    /// The folder of the services' program, if they run as processes.
    binaries: Option<PathBuf>,
    arguments: BTreeMap<&'static str, Vec<String>>,
    running: Mutex<BTreeMap<&'static str, Running>>,
    _telemetry: telemetry::Guard,
}

impl Services {
    /// Each service's command line, for the manual.
    pub fn commands() -> impl Iterator<Item = clap::Command> {
        PROGRAMS.iter().map(|program| (program.command)())
    }

    /// The folder of this program, if the services' program, which `asker` needs, is in it.
    pub(crate) fn binaries(asker: &str) -> Result<PathBuf> {
        let folder = std::env::current_exe()?
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        ensure!(
            folder.join(PROGRAM).is_file(),
            "{asker} needs {PROGRAM} in {}; cargo build --workspace makes it",
            folder.display()
        );
        Ok(folder)
    }

    /// Gives each service its account, rights and files, and starts it.
    pub(super) async fn install(
        control: &Cluster,
        root: &Path,
        binaries: Option<PathBuf>,
        webhooks: bool,
        console: &str,
    ) -> Result<Self> {
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(root.join("logs/services.log"))?;
        let _telemetry = telemetry::init(
            "pavane-dev",
            &std::env::var("PAVANE_LOG").unwrap_or("info".into()),
            BoxMakeWriter::new(log),
            false,
        );
        let folder = root.join("services");
        Authority::open(&folder)?.issue_for_into(&[tunnel::SERVER_NAME], &folder)?;
        let addresses = Addresses::free(console)?;
        write_private(
            &root.join("webhooks.url"),
            format!("http://{}/hooks\n", addresses.hooks),
        )?;
        control.apply(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE } })).await?;
        let mut services = Self {
            root: root.into(),
            binaries,
            arguments: BTreeMap::new(),
            running: Mutex::default(),
            _telemetry,
        };
        let rules: Value = serde_saphyr::from_str(RULES)?;
        let names: Vec<&'static str> = NAMES
            .iter()
            .copied()
            .filter(|name| webhooks || WEBHOOKS.iter().all(|(service, _)| service != name))
            .collect();
        futures::future::try_join_all(
            names
                .iter()
                .map(|name| account(control, &folder, name, &rules)),
        )
        .await?;
        for name in names {
            services
                .arguments
                .insert(name, addresses.arguments(name, &folder));
        }
        for role in manifests::parse("roles.yaml", ROLES)? {
            control.apply(&role.value).await?;
        }
        for (service, registrations) in WEBHOOKS.into_iter().filter(|_| webhooks) {
            register_webhooks(control, registrations, addresses.of_webhooks(service)).await?;
        }
        for name in services.arguments.keys() {
            services.start(name, &[])?;
        }
        Ok(services)
    }

    /// The flags that a service is started with.
    pub fn arguments(&self, name: &str) -> &[String] {
        &self.arguments[name]
    }

    /// Starts a service anew, with these further flags.
    pub fn start(&self, name: &str, further: &[&str]) -> Result<()> {
        self.kill(name);
        let (name, start) = NAMES
            .iter()
            .zip(STARTS)
            .find(|(known, _)| **known == name)
            .context("there is no such service")?;
        let arguments: Vec<String> = self.arguments[name]
            .iter()
            .cloned()
            .chain(further.iter().map(|flag| flag.to_string()))
            .collect();
        let running = match &self.binaries {
            Some(folder) => {
                let arguments = [name.to_string()].into_iter().chain(arguments);
                let child = Child::spawn(
                    &folder.join(PROGRAM),
                    arguments,
                    &[],
                    &self.root.join(format!("logs/{name}.log")),
                )?;
                write_private(
                    &self.root.join("pids").join(name),
                    format!("{}\n", child.id()),
                )?;
                Running::Process(child)
            }
            None => {
                let kill = CancellationToken::new();
                Running::Thread(kill.clone(), Some(start(arguments, kill)?))
            }
        };
        self.running.lock().insert(name, running);
        Ok(())
    }

    /// Ends a service as a crash would.
    pub fn kill(&self, name: &str) {
        self.running.lock().remove(name);
    }

    /// Restarts each process that has died. A thread that has ended is an error.
    pub(super) fn revive(&self) -> Result<()> {
        let mut dead = Vec::new();
        for (name, running) in self.running.lock().iter_mut() {
            match running {
                Running::Process(child) => dead.extend(child.check().is_err().then_some(*name)),
                Running::Thread(_, thread) => match thread
                    .take_if(|thread| thread.is_finished())
                    .map(JoinHandle::join)
                {
                    Some(Ok(Err(error))) => return Err(error.context(*name)),
                    Some(_) => bail!("{name} has ended"),
                    None => {}
                },
            }
        }
        dead.into_iter().try_for_each(|name| self.start(name, &[]))
    }
}

/// Makes a service's account and its rights, and writes its kubeconfig and its token for the broker or the relay.
async fn account(control: &Cluster, folder: &Path, name: &str, rules: &Value) -> Result<()> {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    // The broker's roles on a plane are `pavane:<name>`, and one cluster may be both planes.
    let role = format!("pavane-{name}");
    let subjects = json!([{ "kind": "ServiceAccount", "name": name, "namespace": NAMESPACE }]);
    let local = json!({ "name": name, "namespace": NAMESPACE });
    let own = rules
        .get(format!("own-namespace-of-{name}"))
        .unwrap_or(&rules["own-namespace"]);
    for manifest in [
        json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": local }),
        json!({ "apiVersion": RBAC, "kind": "ClusterRole", "metadata": { "name": role }, "rules": rules[name] }),
        json!({ "apiVersion": RBAC, "kind": "Role", "metadata": local, "rules": own }),
        json!({ "apiVersion": RBAC, "kind": "RoleBinding", "metadata": local, "roleRef": { "kind": "Role", "name": name }, "subjects": subjects }),
        json!({ "apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": { "name": role }, "roleRef": { "kind": "ClusterRole", "name": role }, "subjects": subjects }),
    ] {
        control.apply(&manifest).await?;
    }
    let cluster = json!({ "server": control.server(), "certificate-authority-data": control.authority()?, "tls-server-name": control.config.tls_server_name });
    write_private(
        &folder.join(format!("{name}.kubeconfig")),
        sandbox::kubeconfig(
            name,
            render::tidy(cluster),
            json!({ "token": token(control, NAMESPACE, name, &[]).await? }),
        ),
    )?;
    let audience = if name == "credential-broker" {
        tunnel::AUDIENCE
    } else {
        broker_proto::AUDIENCE
    };
    write_private(
        &folder.join(format!("{name}.token")),
        token(control, NAMESPACE, name, &[audience]).await?,
    )
}

/// A ServiceAccount's token, which outlasts any run.
pub(super) async fn token(
    control: &Cluster,
    namespace: &str,
    account: &str,
    audiences: &[&str],
) -> Result<String> {
    let minted = dataplane_client::accounts::token(
        &control.client,
        namespace,
        account,
        audiences,
        TOKEN_LIFETIME,
    )
    .await;
    Ok(minted.map_err(refused)?.token)
}

/// Where the services listen.
struct Addresses {
    broker: String,
    admission: String,
    audit: String,
    hooks: String,
    relay: String,
    proxy: String,
    console: String,
}

impl Addresses {
    fn free(console: &str) -> Result<Self> {
        let free = || free_port().map(|port| format!("127.0.0.1:{port}"));
        Ok(Self {
            broker: free()?,
            admission: free()?,
            audit: free()?,
            hooks: free()?,
            relay: free()?,
            proxy: free()?,
            console: console.into(),
        })
    }

    fn of_webhooks(&self, service: &str) -> &str {
        if service == "audit-recorder" {
            &self.audit
        } else {
            &self.admission
        }
    }

    /// The command line of one service, whose files are in `folder`.
    fn arguments(&self, service: &str, folder: &Path) -> Vec<String> {
        let Self {
            broker,
            hooks,
            relay,
            proxy,
            console,
            ..
        } = self;
        let folder = folder.display();
        let serving = [
            format!("--tls-cert-file={folder}/tls.crt"),
            format!("--tls-key-file={folder}/tls.key"),
        ];
        let calling = [
            format!("--broker-url=https://{broker}"),
            format!("--broker-ca-file={folder}/ca.crt"),
            format!("--broker-token-file={folder}/{service}.token"),
        ];
        let mut arguments = match service {
            "credential-broker" => vec![
                format!("--listen={broker}"),
                format!("--relay-url=https://{relay}"),
                format!("--relay-ca-file={folder}/ca.crt"),
                format!("--relay-token-file={folder}/credential-broker.token"),
            ],
            "plane-relay" => vec![
                format!("--listen={relay}"),
                format!("--public-url=https://{relay}"),
                format!("--proxy-listen={proxy}"),
                format!("--proxy-address={proxy}"),
                format!("--tls-ca-file={folder}/ca.crt"),
            ],
            "admission" | "audit-recorder" => vec![
                format!("--listen={}", self.of_webhooks(service)),
                "--host=127.0.0.1".into(),
            ],
            "delivery-controller" => vec![
                format!("--listen={hooks}"),
                "--git-hosts=*".into(),
                format!("--loopback-host={}", sandbox::node::HOST),
            ],
            "api-server" => vec![
                format!("--listen={console}"),
                format!("--public-url=http://{console}"),
            ],
            "backup-controller" => backup_flags(),
            _ => Vec::new(),
        };
        match service {
            "credential-broker" | "plane-relay" => arguments.extend(serving),
            "admission"
            | "audit-recorder"
            | "component-controller"
            | "deploymenttrack-controller"
            | "resource-controller" => {}
            _ => arguments.extend(calling),
        }
        arguments.push(format!("--kubeconfig={folder}/{service}.kubeconfig"));
        // With the same identity, a restarted service has its Lease back at once.
        arguments.push("--identity=dev".into());
        arguments
    }
}

/// `pavane up` has fetched restic. `pavane dev` needs it only with a bucket.
fn backup_flags() -> Vec<String> {
    let restic = sandbox::programs::at_hand("restic").unwrap_or("restic".into());
    vec![
        format!("--restic={}", restic.display()),
        format!("--loopback-host={}", sandbox::node::HOST),
    ]
}

/// Points the control plane's webhooks at a service on this machine.
async fn register_webhooks(control: &Cluster, registrations: &str, address: &str) -> Result<()> {
    for mut registration in manifests::parse("webhooks.yaml", registrations)? {
        for webhook in registration.value["webhooks"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            let path = api_types::text(&webhook["clientConfig"]["service"]["path"]);
            webhook["clientConfig"] = json!({ "url": format!("https://{address}{path}") });
        }
        control.apply(&registration.value).await?;
    }
    Ok(())
}
