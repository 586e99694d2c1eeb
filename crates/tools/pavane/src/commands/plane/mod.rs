//! `pavane plane`.

mod add;
mod join;

use anyhow::{Result, ensure};
use api_types::{Kind, KubernetesCluster, names};
use kube::api::DynamicObject;
use serde_json::json;

use crate::{
    cluster::{Cluster, Target, refused},
    defaults, planes,
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Register a cluster as a DataPlane, or give one that exists a new address and credential
    Add(add::Add),
    /// Register a cluster that dials in, and print the Helm command for its agent, with a token that works once
    Join(join::Join),
    /// Revoke a plane's token and its agent; what runs there keeps running
    Revoke(join::Revoke),
}

impl Command {
    /// Runs the subcommand.
    pub async fn run(self, target: &Target) -> Result<bool> {
        match self {
            Self::Add(add) => add.run(target).await,
            Self::Join(join) => join.run(target).await,
            Self::Revoke(revoke) => revoke.run(target).await,
        }
    }
}

/// What is said of a plane, however it is reached.
#[derive(Debug, clap::Args)]
struct Plane {
    /// The plane's name
    name: String,
    /// A BuildPlane, in place of a DataPlane
    #[arg(long)]
    build: bool,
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

fn kind(build: bool) -> Kind {
    if build {
        Kind::BuildPlane
    } else {
        Kind::DataPlane
    }
}

impl Plane {
    fn kind(&self) -> Kind {
        kind(self.build)
    }

    fn name(&self) -> Result<&str> {
        ensure!(
            names::is_subdomain(&self.name),
            "{:?} is not a name; use lower-case letters, digits, - and .",
            self.name
        );
        Ok(&self.name)
    }

    async fn stored(&self, control: &Cluster) -> Result<Option<DynamicObject>> {
        control
            .api(self.kind())
            .get_opt(self.name()?)
            .await
            .map_err(refused)
    }

    async fn save(&self, control: &Cluster, cluster: &KubernetesCluster) -> Result<()> {
        let mut settings = json!({});
        for (part, field, stated) in [
            ("gateway", "publicVirtualHost", &self.public_host),
            (
                "gateway",
                "organizationVirtualHost",
                &self.organization_host,
            ),
            ("registry", "prefix", &self.registry),
        ] {
            if let Some(value) = stated {
                settings[part][field] = json!(value);
            }
        }
        let plane = defaults::plane(&control.namespace, self.name()?, self.build, cluster);
        planes::save(control, plane, settings).await
    }
}
