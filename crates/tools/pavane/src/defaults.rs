//! The defaults and the example that are built in.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, refused},
    manifests::{self, Manifest, identity},
};

const DEFAULTS: [&str; 4] = [
    include_str!("../../../../deploy/defaults/tenancy.yaml"),
    include_str!("../../../../deploy/defaults/classes.yaml"),
    include_str!("../../../../deploy/defaults/resources.yaml"),
    include_str!("../../../../deploy/defaults/types.yaml"),
];
const EXAMPLE: &str = include_str!("../../../../deploy/examples/shop.yaml");

pub(crate) fn built_in(name: &str, text: &str, organization: &str) -> Vec<Manifest> {
    manifests::parse(name, text)
        .expect("a test reads the built-in files")
        .into_iter()
        .map(|manifest| manifest.settle(organization))
        .collect()
}

/// The example of `pavane dev`.
pub fn example(organization: &str) -> Vec<Manifest> {
    built_in("the example", EXAMPLE, organization)
}

/// An organization with its project, pipeline, environments and classes, but no plane.
pub fn of(organization: &str) -> Vec<Value> {
    let mut objects: Vec<Value> = DEFAULTS
        .iter()
        .flat_map(|text| built_in("the defaults", text, organization))
        .map(|manifest| manifest.value)
        .collect();
    for object in objects
        .iter_mut()
        .filter(|object| object["kind"] == "Organization")
    {
        object["metadata"]["name"] = organization.into();
    }
    objects
}

/// Gives a default that is stored what an upgrade adds to it, and with `creates` makes one that is missing.
pub(crate) async fn keep(control: &Cluster, manifest: &Value, creates: bool) -> Result<()> {
    let api = control.api_for(manifest).await?;
    let wanted = match api.get_opt(&identity(manifest)[2]).await.map_err(refused)? {
        Some(stored) => plan::upgrade::of_shipped_class(&stored.data["spec"], manifest),
        None => creates.then(|| manifest.clone()),
    };
    if let Some(wanted) = wanted {
        control.apply_patiently(&wanted, false).await?;
    }
    Ok(())
}

/// A Namespace.
pub fn namespace(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } })
}

pub const PUBLIC_HOST: &str = "openchoreoapis.localhost";
pub const ORGANIZATION_HOST: &str = "openchoreoapis.internal";
pub const REGISTRY: &str = "registry.localhost";

/// A DataPlane, or a BuildPlane, for a cluster.
pub fn plane(
    organization: &str,
    name: &str,
    build: bool,
    cluster: &api_types::KubernetesCluster,
) -> Value {
    let mut spec = json!({ "kubernetesCluster": cluster });
    if !build {
        spec["gateway"] = json!({ "publicVirtualHost": PUBLIC_HOST, "organizationVirtualHost": ORGANIZATION_HOST });
        spec["registry"] = json!({ "prefix": REGISTRY });
    }
    let kind = if build { "BuildPlane" } else { "DataPlane" };
    json!({ "apiVersion": api_types::API_VERSION, "kind": kind, "metadata": { "name": name, "namespace": organization }, "spec": spec })
}
