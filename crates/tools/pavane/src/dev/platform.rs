//! Two planes with everything installed, and every service running.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use api_types::{DEFAULT, crd};
use parking_lot::Mutex;
use sandbox::{Folder, Simulator, in_background, install_definitions, node::Node};
use serde_json::{Value, json};

use super::Services;
use crate::{
    cluster::{Cluster, Target},
    defaults,
    manifests::{self, Manifest, identity},
    planes,
};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// Keep the state here, across restarts, with the kubeconfigs, the logs and the file `ready`
    #[arg(long, value_name = "D")]
    pub dir: Option<PathBuf>,
    /// Install these third-party CRDs on the data plane, in place of schemaless ones
    #[arg(long, value_name = "DIR")]
    pub crds: Option<PathBuf>,
    /// Use this cluster as the control plane; the webhooks are not registered there
    #[arg(long, value_name = "KUBECONFIG")]
    pub control: Option<PathBuf>,
    /// Use this cluster as the data and build plane; nothing is simulated there
    #[arg(long, value_name = "KUBECONFIG")]
    pub data: Option<PathBuf>,
    /// Run each service as a process, from pavane-services beside this program, and restart it if it dies
    #[arg(long)]
    pub separate: bool,
    /// The port of the console and the REST API, on loopback [default: a free one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub console_port: Option<u16>,
    /// Where `pavane-services` is, for a program that is not `pavane`.
    #[arg(skip)]
    pub binaries: Option<PathBuf>,
}

impl Settings {
    fn third_party(&self) -> Result<Option<Vec<Value>>> {
        let Some(folder) = &self.crds else {
            return Ok(None);
        };
        let found = manifests::read(std::slice::from_ref(folder), DEFAULT)?
            .into_iter()
            .map(|manifest| manifest.value);
        let found: Vec<Value> = found
            .filter(|manifest| manifest["kind"] == "CustomResourceDefinition")
            .collect();
        ensure!(
            !found.is_empty(),
            "--crds: there is no CustomResourceDefinition in it"
        );
        Ok(Some(found))
    }
}

/// Its fields end in this order.
pub struct Platform {
    pub services: Services,
    pub sign_in_link: String,
    _simulator: Option<Simulator>,
    /// The embedded control and data planes.
    pub servers: Mutex<[Option<sandbox::Cluster>; 2]>,
    node: Mutex<Option<Node>>,
    pub control: Cluster,
    pub data: Cluster,
    pub kubeconfigs: [PathBuf; 2],
    pub folder: Folder,
}

async fn plane(
    root: &Path,
    name: &str,
    given: Option<&PathBuf>,
    definitions: Vec<Value>,
) -> Result<(Option<sandbox::Cluster>, Cluster, PathBuf)> {
    let (mut server, path) = match given {
        Some(path) => (None, std::path::absolute(path)?),
        None => sandbox::Cluster::start(root, name)
            .await
            .map(|server| (server.kubeconfig.clone(), server))
            .map(|(path, server)| (Some(server), path))?,
    };
    let cluster = Cluster {
        namespace: DEFAULT.into(),
        ..Target::file(&path).connect().await?
    };
    install_definitions(&cluster.client, definitions)
        .await
        .with_context(|| format!("the {name} plane"))?;
    if let Some(server) = server.as_mut() {
        server.start_controllers()?;
    }
    Ok((server, cluster, path))
}

impl Platform {
    /// Starts both planes and the services.
    pub async fn start(settings: &Settings) -> Result<Self> {
        Self::start_in(
            Folder::open(settings.dir.as_deref())?,
            settings,
            async |_| Ok(None),
        )
        .await
    }

    /// If `node` starts one, that is the data plane.
    pub(crate) async fn start_in(
        folder: Folder,
        settings: &Settings,
        node: impl AsyncFnOnce(&Folder) -> Result<Option<Node>>,
    ) -> Result<Self> {
        let third_party = settings.third_party()?;
        let beside = || Services::binaries("--separate");
        let binaries = settings
            .separate
            .then(|| settings.binaries.clone().map_or_else(beside, Ok))
            .transpose()?;
        if settings.control.is_none() || settings.data.is_none() {
            in_background(find_servers).await?;
        }
        let _ = std::fs::remove_file(folder.path.join("ready"));
        let ours = crd::definitions();
        let data = async {
            let node = node(&folder).await?;
            let given = node
                .as_ref()
                .map(|node| &node.kubeconfig)
                .or(settings.data.as_ref());
            let definitions =
                third_party.or_else(|| given.is_none().then(sandbox::stand_in_definitions));
            Ok((
                plane(&folder.path, "data", given, definitions.unwrap_or_default()).await?,
                node,
            ))
        };
        let ((control_server, control, control_file), ((data_server, data, data_file), node)) = futures::try_join!(
            plane(&folder.path, "control", settings.control.as_ref(), ours),
            data
        )?;
        let simulator = match &data_server {
            Some(server) => Some(Simulator::start(&data.client, &server.authority).await?),
            None => None,
        };
        let last_port = || sandbox::lasting_port(&folder.path.join("console.port"));
        let port = settings.console_port.map_or_else(last_port, Ok)?;
        let console = format!("127.0.0.1:{port}");
        let services = Services::install(
            &control,
            &folder.path,
            binaries,
            control_server.is_some(),
            &console,
        )
        .await?;
        let sign_in_link = super::console::open(&control, &folder.path, &console).await?;
        Ok(Self {
            services,
            sign_in_link,
            _simulator: simulator,
            servers: Mutex::new([control_server, data_server]),
            node: Mutex::new(node),
            control,
            data,
            kubeconfigs: [control_file, data_file],
            folder,
        })
    }

    /// An organization with the defaults and both planes. What exists already, or is among `own`, is left alone.
    pub async fn add_organization(&self, name: &str, own: &[Manifest]) -> Result<()> {
        self.add_organization_with(name, own, Default::default())
            .await
    }

    /// Adds an organization, with these values laid over the specs of its DataPlane and BuildPlane.
    pub async fn add_organization_with(
        &self,
        name: &str,
        own: &[Manifest],
        specs: [Value; 2],
    ) -> Result<()> {
        let (cluster, secret) = self
            .data
            .as_plane(name, "default-plane-credential")
            .context("the data plane's kubeconfig")?;
        let is_own = |manifest: &Value| {
            own.iter()
                .any(|other| identity(&other.value) == identity(manifest))
        };
        for manifest in defaults::of(name)
            .iter()
            .filter(|manifest| !is_own(manifest))
        {
            defaults::keep(&self.control, manifest, true).await?;
        }
        // The plane's address may be new after a restart.
        self.apply_patiently(&secret).await?;
        for (is_for_builds, spec) in [false, true].into_iter().zip(specs) {
            planes::save(
                &self.control,
                defaults::plane(name, DEFAULT, is_for_builds, &cluster),
                spec,
            )
            .await?;
        }
        Ok(())
    }

    /// Applies to the control plane, and waits out webhooks that are starting and an Organization's namespace that is coming.
    pub async fn apply_patiently(&self, manifest: &Value) -> Result<Value> {
        self.control.apply_patiently(manifest, false).await
    }

    /// Applies manifests, parents first. An error names the file.
    pub async fn apply(&self, manifests: &[Manifest]) -> Result<()> {
        for manifest in manifests::in_order(manifests) {
            self.apply_patiently(&manifest.value)
                .await
                .map_err(|error| anyhow!("{}: {error:#}", manifest.locate(&error.to_string())))?;
        }
        Ok(())
    }

    /// Writes the file that says that it serves.
    pub fn announce(&self) -> Result<()> {
        sandbox::write_private(
            &self.folder.path.join("ready"),
            json!({ "pid": std::process::id() }).to_string(),
        )
    }

    /// Does `work`, unless a server ends first.
    pub(crate) async fn supervising(
        &self,
        work: impl Future<Output = Result<bool>>,
    ) -> Result<bool> {
        tokio::select! {
            outcome = work => outcome,
            failure = self.supervise() => Err(failure),
        }
    }

    /// Restarts services that have died, and ends with the error of a server that has.
    pub async fn supervise(&self) -> anyhow::Error {
        loop {
            let checked = self
                .servers
                .lock()
                .iter_mut()
                .flatten()
                .try_for_each(sandbox::Cluster::check);
            let checked =
                checked.and_then(|()| self.node.lock().as_mut().map_or(Ok(()), Node::check));
            if let Err(error) = checked.and_then(|()| self.services.revive()) {
                return error;
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

impl Drop for Platform {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.folder.path.join("ready"));
    }
}

/// Fetches the programs of a cluster, unless they are at hand.
fn find_servers() -> Result<()> {
    for name in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        sandbox::programs::find(name)?;
    }
    Ok(())
}
