//! `pavane plane add`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use api_types::names;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use kube::Api;
use serde_json::json;

use crate::{
    cluster::{Cluster, Target, refused},
    defaults,
    output::say,
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Register a cluster as a DataPlane, or give one that exists a new address and credential
    Add(Add),
}

#[derive(Debug, clap::Args)]
pub struct Add {
    /// The plane's name
    name: String,
    /// The kubeconfig with the cluster's address and a certificate or token, which goes into a Secret
    #[arg(long, value_name = "F")]
    from_kubeconfig: PathBuf,
    /// The context in that file [default: its current one]
    #[arg(long, value_name = "CONTEXT")]
    from_context: Option<String>,
    /// A BuildPlane, in place of a DataPlane
    #[arg(long)]
    build: bool,
    /// Hand this credential to the controllers, where it may not create ServiceAccounts
    #[arg(long)]
    passthrough: bool,
    /// The domain of Public routes [default: openchoreoapis.localhost]
    #[arg(long, value_name = "DOMAIN", conflicts_with = "build")]
    public_host: Option<String>,
    /// The domain of Organization routes [default: openchoreoapis.internal]
    #[arg(long, value_name = "DOMAIN", conflicts_with = "build")]
    organization_host: Option<String>,
    /// Where the cluster pulls built images from [default: registry.localhost]
    #[arg(long, value_name = "PREFIX", conflicts_with = "build")]
    registry: Option<String>,
}

impl Command {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (Self::Add(add), control) = (self, target.connect().await?);
        ensure!(
            names::is_subdomain(&add.name),
            "{:?} is not a name; use lower-case letters, digits, - and .",
            add.name
        );
        let plane =
            Target { context: add.from_context.clone(), ..Target::file(&add.from_kubeconfig) }.connect().await?;
        let secret =
            names::as_name(&format!("{}-{}-credential", add.name, if add.build { "buildplane" } else { "dataplane" }));
        let (mut cluster, secret) =
            plane.as_plane(&control.namespace, &secret).with_context(|| add.from_kubeconfig.display().to_string())?;
        cluster.passthrough = add.passthrough;
        let checked =
            tokio::time::timeout(Duration::from_secs(15), add.check(&plane)).await.context("no answer").flatten();
        let version = checked.with_context(|| format!("{}: nothing was saved", plane.server()))?;

        let mut manifest = defaults::plane(&control.namespace, &add.name, add.build, &cluster);
        let current = control
            .api_for(&manifest)
            .await?
            .get_opt(&add.name)
            .await
            .map_err(refused)?
            .map(|current| current.data)
            .unwrap_or_default();
        let settings = [
            ("gateway", "publicVirtualHost", add.public_host),
            ("gateway", "organizationVirtualHost", add.organization_host),
            ("registry", "prefix", add.registry),
        ];
        for (part, field, stated) in settings {
            stated
                .as_deref()
                .or(current["spec"][part][field].as_str())
                .inspect(|value| manifest["spec"][part][field] = json!(value));
        }
        control.apply(&secret).await?;
        control.apply(&manifest).await?;
        say(format!(
            "{} {} is saved: Kubernetes {version} at {}.",
            if add.build { "BuildPlane" } else { "DataPlane" },
            add.name,
            plane.server()
        ));
        Ok(true)
    }
}

impl Add {
    /// The cluster's version, if the credential will do.
    async fn check(&self, plane: &Cluster) -> Result<String> {
        // The broker can give controllers only what it holds itself, and a Release may hold anything.
        let everything = json!({ "spec": { "resourceAttributes": { "verb": "*", "group": "*", "resource": "*" } } });
        let review: SelfSubjectAccessReview = serde_json::from_value(everything)?;
        let allowed = Api::all(plane.client.clone())
            .create(&Default::default(), &review)
            .await
            .map_err(refused)?
            .status
            .is_some_and(|status| status.allowed);
        ensure!(
            allowed || self.passthrough,
            "the credential is not a cluster administrator's; use one that is, or pass --passthrough"
        );
        Ok(plane.client.apiserver_version().await.map_err(refused)?.git_version)
    }
}
