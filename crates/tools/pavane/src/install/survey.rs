//! What a cluster has before anything is written.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use api_types::{Kind, items, text};
use controller_runtime::{is_status, watch};
use k8s_openapi::{
    api::{
        apps::v1::DaemonSet,
        core::v1::{Node, Pod},
        storage::v1::StorageClass,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, GroupVersionKind, ListParams},
};
use render::gateway::{ENVOY_CONTROLLER, TRAEFIK_CONTROLLER};
use serde_json::{Value, json};

use super::{
    helm::Helm,
    releases::{self, Release},
    wishes::Wishes,
};
use crate::cluster::{Cluster, refused};

const OLDEST_MINOR: u32 = 32;
/// Parts of the names of the DaemonSets of network plugins that enforce policies.
const ENFORCING: [&str; 7] = [
    "cilium",
    "calico",
    "canal",
    "antrea",
    "kube-router",
    "anetd",
    "azure-npm",
];
const TRAEFIK_FIX: &str = "give its chart the values in deploy/traefik-values.yaml";

/// A gateway that Pavane can write policies for.
#[derive(Clone, Debug, PartialEq)]
pub struct Gateway {
    pub class: String,
    pub is_traefik: bool,
}

/// All is empty for a cluster with nothing in it.
#[derive(Debug, Default)]
pub struct Survey {
    version: String,
    architectures: BTreeSet<String>,
    nodes: usize,
    default_storage: Option<String>,
    network_plugin: Option<String>,
    issuers: Vec<String>,
    definitions: BTreeSet<String>,
    pub gateway: Option<Gateway>,
    /// The ports of a Traefik pod, if one runs.
    pub traefik_ports: Option<Vec<Value>>,
    /// The releases of Pavane's charts.
    pub releases: Vec<Release>,
    /// Whether any organization has a DataPlane, which is the last thing that a first installation makes.
    pub has_planes: bool,
}

fn check_version(version: &str) -> Result<()> {
    let minor = version
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse::<u32>().ok());
    ensure!(
        minor >= Some(OLDEST_MINOR),
        "the cluster runs Kubernetes {version}, and Pavane needs 1.{OLDEST_MINOR} or later; upgrade it first"
    );
    Ok(())
}

/// Refuses a cluster that is too old, and a user with too few rights.
pub async fn check_fit(cluster: &Cluster) -> Result<()> {
    let version = cluster.client.apiserver_version().await.map_err(refused);
    check_version(
        &version
            .with_context(|| format!("can't reach {}", cluster.server()))?
            .git_version,
    )?;
    ensure!(
        cluster.is_administrator().await?,
        "this takes the role cluster-admin, since it writes CRDs, roles and webhooks; use such a --context, or ask for the role"
    );
    Ok(())
}

/// A kind's objects in all namespaces, or none if it is not served.
async fn list(cluster: &Cluster, resource: &ApiResource, labels: &str) -> Result<Vec<Value>> {
    match watch::api(&cluster.client, resource, "")
        .list(&ListParams::default().labels(labels))
        .await
    {
        Ok(listed) => Ok(listed.iter().map(|object| json!(object)).collect()),
        Err(error) if is_status(&error, 404) => Ok(Vec::new()),
        Err(error) => Err(refused(error)),
    }
}

fn name(object: &Value) -> String {
    text(&object["metadata"]["name"]).into()
}

/// The class that is named, or else one of Traefik, or else one of Envoy Gateway.
fn choose(classes: &[Value], named: Option<&str>) -> Option<Gateway> {
    let of = |controller: &str| {
        classes
            .iter()
            .find(|class| class["spec"]["controllerName"] == controller)
    };
    let class = match named {
        Some(named) => classes.iter().find(|class| name(class) == named),
        None => of(TRAEFIK_CONTROLLER).or(of(ENVOY_CONTROLLER)),
    }?;
    Some(Gateway {
        class: name(class),
        is_traefik: class["spec"]["controllerName"] == TRAEFIK_CONTROLLER,
    })
}

impl Survey {
    /// Looks, and refuses a gateway that can't serve.
    pub async fn of(cluster: &Cluster, helm: &Helm, wishes: &Wishes) -> Result<Self> {
        let all = async |resource: ApiResource| list(cluster, &resource, "").await;
        let foreign = |group: &str, kind: &str| {
            ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
        };
        let nodes = all(watch::resource::<Node>()).await?;
        let is_default = |class: &&Value| {
            class["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"]
                == "true"
        };
        let daemons = all(watch::resource::<DaemonSet>()).await?;
        let classes = all(foreign("gateway.networking.k8s.io", "GatewayClass")).await?;
        let proxies = list(
            cluster,
            &watch::resource::<Pod>(),
            "app.kubernetes.io/name=traefik",
        )
        .await?;
        let definitions = Api::<CustomResourceDefinition>::all(cluster.client.clone());
        let definitions = definitions
            .list_metadata(&Default::default())
            .await
            .map_err(refused)?;
        let survey = Self {
            version: cluster
                .client
                .apiserver_version()
                .await
                .map_err(refused)?
                .git_version,
            architectures: nodes
                .iter()
                .map(|node| text(&node["status"]["nodeInfo"]["architecture"]).into())
                .collect(),
            nodes: nodes.len(),
            default_storage: all(watch::resource::<StorageClass>())
                .await?
                .iter()
                .find(is_default)
                .map(name),
            network_plugin: daemons
                .iter()
                .map(name)
                .find(|name| ENFORCING.iter().any(|part| name.contains(part))),
            issuers: all(foreign("cert-manager.io", "ClusterIssuer"))
                .await?
                .iter()
                .map(name)
                .collect(),
            definitions: definitions.iter().map(ResourceExt::name_any).collect(),
            gateway: choose(&classes, wishes.gateway_class()),
            traefik_ports: proxies
                .first()
                .map(|pod| items(&pod["spec"]["containers"][0]["ports"]).to_vec()),
            releases: helm.installed()?,
            has_planes: !all(Kind::DataPlane.resource()).await?.is_empty(),
        };
        survey.check(wishes).map(|()| survey)
    }

    fn check(&self, wishes: &Wishes) -> Result<()> {
        let has_ours = self
            .releases
            .iter()
            .any(|release| ["crds", "pavane"].contains(&release.chart));
        ensure!(
            has_ours || !self.definitions.contains("dataplanes.openchoreo.dev"),
            "the cluster has OpenChoreo's CRDs, and no Helm release of Pavane's. To take over from OpenChoreo, run pavane migrate; \
             if the objects came from --print, print them again"
        );
        if !self.is_new_plane() || self.gateway.is_some() || self.release("gateway").is_some() {
            return Ok(());
        }
        if let Some(class) = wishes.gateway_class() {
            bail!(
                "--values: data-plane.gatewayClass.name: the cluster has no GatewayClass {class:?}"
            );
        }
        ensure!(
            self.traefik_ports.is_none(),
            "Traefik runs here, and serves no GatewayClass; {TRAEFIK_FIX}"
        );
        Ok(())
    }

    /// The number of one of Traefik's entry points.
    pub fn entry_point(&self, name: &str) -> Result<Value> {
        let port = self
            .traefik_ports
            .iter()
            .flatten()
            .find(|port| port["name"] == name);
        let fix = || {
            format!(
                "Traefik's pods have no port named {name}; {TRAEFIK_FIX}, or give data-plane's three ports in --values"
            )
        };
        Ok(port.with_context(fix)?["containerPort"].clone())
    }

    /// Refuses nodes that can't run this machine's programs.
    pub fn check_architecture(&self) -> Result<()> {
        let own = sandbox::download::ARCHITECTURE;
        ensure!(
            cfg!(target_os = "linux") && self.architectures.iter().all(|found| found == own),
            "the images are made of this machine's programs, which not every node can run ({}); push them from a Linux \
             machine like the nodes with just images, and pass --tag",
            Vec::from_iter(self.architectures.iter().cloned()).join(", ")
        );
        Ok(())
    }

    /// The first release of a chart.
    pub fn release(&self, chart: &str) -> Option<&Release> {
        self.releases.iter().find(|release| release.chart == chart)
    }

    /// Whether this cluster becomes a plane now. A control plane whose planes are elsewhere does not.
    pub fn is_new_plane(&self) -> bool {
        !self.has_planes && self.release("data-plane").is_none()
    }

    /// Whether the chart `gateway` is installed now.
    pub fn needs_a_gateway(&self, wishes: &Wishes) -> bool {
        self.is_new_plane()
            && self.gateway.is_none()
            && self.release("gateway").is_none()
            && wishes.gateway_class().is_none()
    }

    /// Where the services are, or will be.
    pub fn system_namespace<'a>(&'a self, wishes: &'a Wishes) -> &'a str {
        let found = self
            .release("credential-broker")
            .or(self.release("pavane"))
            .or(self.release("crds"));
        found.map_or(&wishes.namespace, |release| &release.namespace)
    }

    /// Those of these CRDs that the cluster lacks. One that it has may be another gateway's, and stays.
    pub fn missing(&self, mut definitions: Vec<Value>) -> Result<Vec<Value>> {
        definitions.retain(|definition| !self.definitions.contains(&name(definition)));
        for needed in sandbox::node::gateway_definitions().iter().map(name) {
            ensure!(
                self.definitions.contains(&needed)
                    || definitions.iter().any(|found| name(found) == needed),
                "--gateway-crds: Traefik needs {needed}, which neither they nor the cluster have"
            );
        }
        Ok(definitions)
    }

    /// What was found, and what follows from it.
    pub fn findings(&self, wishes: &Wishes, planned: &[Release]) -> Vec<Value> {
        let storage = self.default_storage.clone().unwrap_or(
            "none is the default; databases, volumes and backups wait until one is".into(),
        );
        let network = self.network_plugin.as_ref().map_or(
            "none that is known to enforce network policies; if it does not, projects can reach each other".into(),
            |name| format!("{name}, which enforces network policies"),
        );
        let gateway = match &self.gateway {
            Some(found) => format!("the class {}", found.class),
            None if self.needs_a_gateway(wishes) => "none; Traefik is installed".into(),
            None => "as it is".into(),
        };
        let mut lines = vec![
            (
                "Kubernetes",
                format!("{}, with {} nodes", self.version, self.nodes),
            ),
            ("rights", "cluster-admin".into()),
            ("storage class", storage),
            ("network plugin", network),
            ("gateway", gateway),
        ];
        if let Some(plane) = releases::of_the_plane(planned) {
            lines.push(("issuer", issuer(plane)));
        }
        if !self.issuers.is_empty() {
            lines.push((
                "cert-manager",
                format!("a domain's issuerRef can name {}", self.issuers.join(", ")),
            ));
        }
        if self.has_planes {
            lines.push(("planes", "their hosts stay as they are; on other clusters, upgrade the chart data-plane yourself".into()));
        }
        lines
            .into_iter()
            .map(|(what, found)| json!({ "what": what, "found": found }))
            .collect()
    }
}

fn issuer(plane: &Value) -> String {
    let acme = &plane["acme"];
    if acme["enabled"] != true {
        return "none; each own domain needs a secretRef or an issuerRef".into();
    }
    let directory = acme["directory"]
        .as_str()
        .unwrap_or(gateway_certificates::LETS_ENCRYPT);
    let hosts = if items(&acme["generatedDomains"]).is_empty() {
        "own domains; generated hosts have the certificate in data-plane.tls"
    } else {
        "all public hosts"
    };
    format!("{directory}, whose terms you agree to, for {hosts}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_cluster_is_refused_with_the_version_that_is_needed() {
        for version in ["v1.32.0", "v1.34.1-gke.1200", "v1.35.0+k3s1"] {
            check_version(version).unwrap();
        }
        let refusal = check_version("v1.31.9-eks-1").unwrap_err().to_string();
        assert!(
            refusal.contains("v1.31.9-eks-1") && refusal.contains("1.32 or later"),
            "{refusal}"
        );
    }

    #[test]
    fn only_a_gateway_that_takes_policies_is_chosen_unasked() {
        let class = |name: &str, controller: &str| json!({ "metadata": { "name": name }, "spec": { "controllerName": controller } });
        let classes = [
            class("cloud", "example.com/balancer"),
            class("eg", ENVOY_CONTROLLER),
            class("t", TRAEFIK_CONTROLLER),
        ];
        let chosen = |count: usize, named| {
            choose(&classes[..count], named).map(|found| (found.class, found.is_traefik))
        };
        assert_eq!(chosen(1, None), None);
        assert_eq!(chosen(2, None), Some(("eg".into(), false)));
        assert_eq!(chosen(3, None), Some(("t".into(), true)));
        assert_eq!(chosen(3, Some("cloud")), Some(("cloud".into(), false)));
    }

    #[test]
    fn a_traefik_with_no_class_and_openchoreos_own_installation_are_refused() {
        let refusal = |survey: Survey| survey.check(&Wishes::default()).unwrap_err().to_string();
        assert!(
            refusal(Survey {
                traefik_ports: Some(vec![]),
                ..Default::default()
            })
            .contains("traefik-values.yaml")
        );
        let definitions = ["dataplanes.openchoreo.dev".into()].into();
        assert!(
            refusal(Survey {
                definitions,
                ..Default::default()
            })
            .contains("pavane migrate")
        );
    }
}
