//! Two planes with everything installed, and every service running.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use api_types::{DEFAULT, Kind, crd};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api,
    api::{Patch, PatchParams},
    runtime::wait::{await_condition, conditions},
};
use parking_lot::Mutex;
use sandbox::{Folder, Simulator};
use serde_json::{Value, json};

use super::Services;
use crate::{
    cluster::{Cluster, MANAGER, Target, refused},
    defaults,
    manifests::{self, Manifest, identity},
};

const PATIENCE: Duration = Duration::from_secs(60);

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
    /// Run each service as a process, from the binaries beside this one, and restart it if it dies
    #[arg(long)]
    pub separate: bool,
    /// Where those binaries are, for a program that is not `pavane`.
    #[arg(skip)]
    pub binaries: Option<PathBuf>,
}

/// Its fields end in this order.
pub struct Platform {
    pub services: Services,
    _simulator: Option<Simulator>,
    /// The embedded control and data planes.
    pub servers: Mutex<[Option<sandbox::Cluster>; 2]>,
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
    let cluster = Cluster { namespace: DEFAULT.into(), ..Target::file(&path).connect().await? };
    let api = Api::<CustomResourceDefinition>::all(cluster.client.clone());
    let install = |definition: Value| {
        let api = api.clone();
        async move {
            let name = definition["metadata"]["name"].as_str().unwrap_or_default().to_owned();
            api.patch(&name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(definition))
                .await
                .map_err(refused)
                .with_context(|| format!("can't install {name}"))?;
            let established =
                tokio::time::timeout(PATIENCE, await_condition(api, &name, conditions::is_crd_established())).await;
            established.with_context(|| format!("{name} is not established"))?.map(drop).map_err(anyhow::Error::from)
        }
    };
    futures::stream::iter(definitions)
        .map(install)
        .buffer_unordered(32)
        .try_collect::<()>()
        .await
        .with_context(|| format!("the {name} plane"))?;
    server.as_mut().map(sandbox::Cluster::start_controllers).transpose()?;
    Ok((server, cluster, path))
}

impl Platform {
    pub async fn start(settings: &Settings) -> Result<Self> {
        let third_party = match (&settings.crds, &settings.data) {
            (Some(folder), _) => manifests::read(std::slice::from_ref(folder), DEFAULT)?
                .into_iter()
                .map(|manifest| manifest.value)
                .collect(),
            (None, Some(_)) => Vec::new(),
            (None, None) => sandbox::stand_in_definitions(),
        };
        let third_party: Vec<Value> =
            third_party.into_iter().filter(|manifest: &Value| manifest["kind"] == "CustomResourceDefinition").collect();
        ensure!(
            settings.crds.is_none() || !third_party.is_empty(),
            "--crds: there is no CustomResourceDefinition in it"
        );
        let binaries =
            settings.separate.then(|| settings.binaries.clone().map_or_else(Services::binaries, Ok)).transpose()?;
        if settings.control.is_none() || settings.data.is_none() {
            // Off this thread, so that Ctrl-C is heard during a download.
            let (sender, found) = tokio::sync::oneshot::channel();
            std::thread::spawn(|| {
                sender.send(
                    ["etcd", "kube-apiserver", "kube-controller-manager"]
                        .into_iter()
                        .try_for_each(|name| sandbox::programs::find(name).map(drop)),
                )
            });
            found.await??;
        }
        let folder = Folder::open(settings.dir.as_deref())?;
        let _ = std::fs::remove_file(folder.path.join("ready"));
        let ours = Kind::ALL.iter().map(|kind| crd::definition(*kind)).collect();
        let ((control_server, control, control_file), (data_server, data, data_file)) = futures::try_join!(
            plane(&folder.path, "control", settings.control.as_ref(), ours),
            plane(&folder.path, "data", settings.data.as_ref(), third_party)
        )?;
        let simulator = match &data_server {
            Some(server) => Some(Simulator::start(&data.client, &server.authority).await?),
            None => None,
        };
        let services = Services::install(&control, &folder.path, binaries, control_server.is_some()).await?;
        Ok(Self {
            services,
            _simulator: simulator,
            servers: Mutex::new([control_server, data_server]),
            control,
            data,
            kubeconfigs: [control_file, data_file],
            folder,
        })
    }

    /// An organization with the defaults and both planes. What exists already, or is among `own`, is left alone.
    pub async fn add_organization(&self, name: &str, own: &[Manifest]) -> Result<()> {
        let (cluster, secret) =
            self.data.as_plane(name, "default-plane-credential").context("the data plane's kubeconfig")?;
        let is_own = |manifest: &Value| own.iter().any(|other| identity(&other.value) == identity(manifest));
        for manifest in defaults::of(name).iter().filter(|manifest| !is_own(manifest)) {
            if self.control.api_for(manifest).await?.get_opt(&identity(manifest)[2]).await.map_err(refused)?.is_none() {
                self.apply_patiently(manifest).await?;
            }
        }
        // The plane's address may be new after a restart.
        for manifest in
            [secret, defaults::plane(name, DEFAULT, false, &cluster), defaults::plane(name, DEFAULT, true, &cluster)]
        {
            self.apply_patiently(&manifest).await?;
        }
        Ok(())
    }

    /// Applies to the control plane, and waits out webhooks that are starting and an Organization's namespace that is coming.
    pub async fn apply_patiently(&self, manifest: &Value) -> Result<Value> {
        let began = tokio::time::Instant::now();
        loop {
            let error = match self.control.apply(manifest).await {
                Err(error) if began.elapsed() < PATIENCE => error,
                outcome => return outcome,
            };
            let (message, [_, namespace, _]) = (error.to_string(), identity(manifest));
            let is_coming = message.starts_with("namespaces ")
                && self.control.api(Kind::Organization).get(&namespace).await.is_ok();
            ensure!(is_coming || message.contains("failed calling webhook"), error);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn apply(&self, manifests: &[Manifest]) -> Result<()> {
        let mut ordered = Vec::from_iter(manifests);
        // Admission refuses a Binding for an environment that the stored pipeline does not have.
        ordered.sort_by_key(|manifest| {
            ["Namespace", "Organization", "DeploymentPipeline", "Project"]
                .iter()
                .position(|kind| *kind == manifest.kind())
                .unwrap_or(usize::MAX)
        });
        for manifest in ordered {
            self.apply_patiently(&manifest.value)
                .await
                .map_err(|error| anyhow!("{}: {error:#}", manifest.locate(&error.to_string())))?;
        }
        Ok(())
    }

    /// Writes the file that says that it serves.
    pub fn announce(&self) -> Result<()> {
        sandbox::write_private(&self.folder.path.join("ready"), json!({ "pid": std::process::id() }).to_string())
    }

    /// Restarts services that have died, and ends with the error of a server that has.
    pub async fn supervise(&self) -> anyhow::Error {
        loop {
            let checked = self.servers.lock().iter_mut().flatten().try_for_each(sandbox::Cluster::check);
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
