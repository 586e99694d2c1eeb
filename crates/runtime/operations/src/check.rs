//! Whether an installation is in order, and how to fix what is not.

use std::sync::Arc;

use api_types::{BuildPlaneSpec, DataPlane, DataPlaneSpec, Kind, crd};
use controller_runtime::leases::{SERVICE_LABEL, is_current};
use hierarchy::Scope;
use k8s_openapi::{
    api::{
        coordination::v1::Lease,
        core::v1::{Node, Pod},
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client,
    api::{ApiResource, GroupVersionKind, ListParams},
};
use kube_cache::{describe, watch};
use plan::{GroupKind, kinds};
use render::{Level, Place, gateway::Dialect, network};
use serde_json::Value;

use crate::ControlPlane;

/// The result of one check.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    #[serde(rename = "FAILED")]
    Failed,
    /// It works, and is not safe.
    Warning,
    /// The caller can't look.
    Unknown,
    Skipped,
}

/// One check.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Line {
    pub check: String,
    pub result: Verdict,
    pub detail: String,
}

/// The checks that were made.
#[derive(Debug, Default)]
pub struct Report {
    pub lines: Vec<Line>,
}

impl Report {
    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        self.lines.iter().all(|line| line.result != Verdict::Failed)
    }

    /// Adds a check's result.
    pub fn add(&mut self, check: impl ToString, result: Verdict, detail: impl ToString) {
        self.lines.push(Line {
            check: check.to_string(),
            result,
            detail: detail.to_string(),
        });
    }

    fn judge(&mut self, check: impl ToString, outcome: Result<String, String>) {
        self.add(
            check,
            if outcome.is_ok() {
                Verdict::Ok
            } else {
                Verdict::Failed
            },
            outcome.unwrap_or_else(|fix| fix),
        );
    }

    /// Gives the DataPlanes that are Ready.
    pub fn planes(&mut self, control: &ControlPlane) -> Vec<Arc<DataPlane>> {
        let read = &control.read;
        let all = Scope::organization();
        if !read.any(&[Kind::DataPlane], &all) {
            let fix = format!(
                "the organization {} has no DataPlane; add one with pavane plane add",
                read.namespace()
            );
            self.judge("planes", Err(fix));
        }
        for plane in read.summaries_of(&[Kind::DataPlane, Kind::BuildPlane], &all) {
            let version = match plane.kind {
                Kind::DataPlane => read
                    .full_object::<DataPlaneSpec>(&plane)
                    .and_then(|found| found.status.details.version.clone()),
                _ => read
                    .full_object::<BuildPlaneSpec>(&plane)
                    .and_then(|found| found.status.details.version.clone()),
            };
            let reached = |()| {
                format!(
                    "the broker reaches Kubernetes {}",
                    version.unwrap_or_default()
                )
            };
            let fix = |problem| {
                format!("{problem}; pavane plane add gives it a new address and credential")
            };
            self.judge(&plane, plane.readiness().map(reached).map_err(fix));
        }
        read.list(&all)
            .into_iter()
            .filter(|plane| plane.is_ready())
            .collect()
    }

    /// Whether backups leave each plane, and whether any have failed.
    pub fn backups(&mut self, control: &ControlPlane) {
        let all = Scope::organization();
        for plane in control.read.list::<DataPlaneSpec>(&all) {
            let (result, detail) = match plane.spec.bucket() {
                Some(bucket) => (
                    Verdict::Ok,
                    format!("they go to the bucket {}", bucket.bucket),
                ),
                None => (Verdict::Warning, api_types::ON_THE_CLUSTER.into()),
            };
            self.add(format!("backups of {}", plane.name()), result, detail);
        }
        for schedule in control.read.summaries(Kind::BackupSchedule, &all) {
            if let Some(ready) = schedule.ready.as_ref().filter(|ready| ready.is_alarming()) {
                self.judge(&schedule, Err(ready.message.clone()));
            }
        }
    }

    /// Each replica of each service keeps a Lease of its own fresh.
    pub async fn services(&mut self, client: &Client, namespace: &str, names: &[&str]) {
        let leases = match Api::<Lease>::namespaced(client.clone(), namespace)
            .list(&ListParams::default().labels(SERVICE_LABEL))
            .await
        {
            Ok(leases) => leases,
            Err(error) => return self.add("services", Verdict::Unknown, describe(&error)),
        };
        for name in names.iter().copied() {
            let is_member = |lease: &&Lease| {
                api_types::labels::get(&lease.metadata.labels, SERVICE_LABEL) == Some(name)
                    && is_current(lease)
            };
            self.judge(
                name,
                match leases.iter().filter(is_member).count() {
                    0 => Err(format!(
                        "no replica runs; install the chart {name}, or see kubectl -n {} logs deploy/{name}",
                        namespace
                    )),
                    count => Ok(format!("{count} running")),
                },
            );
        }
    }

    /// Checks that each CRD is installed and current.
    pub async fn definitions(&mut self, client: &Client) {
        let api = Api::<CustomResourceDefinition>::all(client.clone());
        let mut wrong = Vec::new();
        for kind in Kind::ALL {
            let ours: Option<CustomResourceDefinition> =
                serde_json::from_value(crd::definition(*kind)).ok();
            let schema = |definition: Option<CustomResourceDefinition>| {
                definition?.spec.versions.into_iter().next()?.schema
            };
            match api
                .get_opt(&format!("{}.{}", kind.plural(), kind.group()))
                .await
            {
                Ok(found) => wrong.extend((schema(found) != schema(ours)).then_some(kind.name())),
                Err(error) => return self.add("CRDs", Verdict::Unknown, describe(&error)),
            }
        }
        let fix = format!(
            "{} are missing or of another version; install or upgrade the chart crds",
            if wrong.len() == Kind::ALL.len() {
                "all".into()
            } else {
                wrong.join(", ")
            }
        );
        self.judge(
            "CRDs",
            if wrong.is_empty() {
                Ok(format!("all {} are this version's", Kind::ALL.len()))
            } else {
                Err(fix)
            },
        );
    }

    /// Whether the plane can enforce all that Pavane renders.
    fn policies(&mut self, plane: &DataPlane) {
        let found = &plane.status.details;
        let place = Place {
            plane: plane.spec.clone(),
            found: found.clone(),
            ..Default::default()
        };
        let serves = |kind: GroupKind| found.served_kinds.contains(&kind.to_string());
        for level in Level::ALL {
            let outcome = match place.dialect(level) {
                Dialect::Envoy if !serves(kinds::SECURITY_POLICY) => {
                    Err("install Envoy Gateway's CRDs".into())
                }
                Dialect::Envoy if !found.missing_fields.is_empty() => {
                    let lacking = found.missing_fields.join(", ");
                    Ok(format!(
                        "an Envoy Gateway that lacks {lacking}; a route whose access rules need one stays closed until 1.9"
                    ))
                }
                Dialect::Envoy => Ok("Envoy Gateway".into()),
                Dialect::Traefik if !serves(kinds::MIDDLEWARE) => {
                    Err("install Traefik's CRDs".into())
                }
                Dialect::Traefik if !serves(kinds::AUTH_POLICY) => {
                    Err("Traefik needs gateway-auth; install the chart data-plane".into())
                }
                Dialect::Traefik => Ok("Traefik, with gateway-auth".into()),
                Dialect::Neither(cause) => {
                    Err(format!("protected routes are not published: {cause}"))
                }
                Dialect::Unknown(problem) => Err(problem.message),
            };
            self.judge(
                format!("{} policies of {}", level.word(), plane.name()),
                outcome,
            );
        }
    }

    /// Whether the projects' network policy admits the gateways' proxies. It says nothing where it finds none.
    async fn proxies(&mut self, plane: &DataPlane, client: &Client) {
        let check = format!("network policy of {}", plane.name());
        let selector = format!("{} in (traefik, envoy)", network::PROXY_LABEL);
        let listed = Api::<Pod>::all(client.clone())
            .list(&ListParams::default().labels(&selector))
            .await;
        let pods = match listed {
            Ok(pods) if pods.items.is_empty() => return,
            Ok(pods) => pods,
            Err(error) => return self.add(check, Verdict::Unknown, describe(&error)),
        };
        // A cluster may have further gateways, which serve no project.
        let mut refusals = Vec::from_iter(pods.iter().filter_map(|pod| shut_out(&plane.spec, pod)));
        let result = match refusals.len() {
            0 => return self.add(check, Verdict::Ok, "it admits the gateways' proxies"),
            count if count == pods.items.len() => Verdict::Failed,
            _ => Verdict::Warning,
        };
        refusals.dedup();
        self.add(check, result, refusals.join(". "));
    }

    /// `client` is the caller's own way to the plane, if it has one. A plane that has the `simulator`'s node runs no gateway.
    pub async fn gateways(
        &mut self,
        plane: &DataPlane,
        client: anyhow::Result<Client>,
        simulator: &str,
    ) {
        let check = format!("gateways of {}", plane.name());
        if !plane
            .status
            .details
            .served_kinds
            .iter()
            .any(|kind| *kind == kinds::HTTP_ROUTE.to_string())
        {
            return self.judge(
                check,
                Err("the plane does not serve HTTPRoute; install Gateway API and a gateway, such as Envoy Gateway"
                    .into()),
            );
        }
        self.policies(plane);
        let client = match client {
            Ok(client) => client,
            Err(error) => return self.add(check, Verdict::Unknown, error),
        };
        self.proxies(plane, &client).await;
        let simulated = Api::<Node>::all(client.clone())
            .get(simulator)
            .await
            .is_ok();
        let place = Place {
            plane: plane.spec.clone(),
            ..Default::default()
        };
        let namespace = plane.spec.gateway.namespace();
        let kind = GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", "Gateway");
        let api = watch::api(&client, &ApiResource::from_gvk(&kind), namespace);
        for name in Level::ALL.map(|level| place.gateway(level)) {
            let check = format!("Gateway {namespace}/{name} of {}", plane.name());
            let is_programmed = |status: &Value| {
                status["conditions"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|found| found["type"] == "Programmed" && found["status"] == "True")
            };
            match api.get_opt(name).await {
                Ok(_) if simulated => self.add(check, Verdict::Skipped, "the plane is simulated, and runs no gateway"),
                Ok(Some(gateway)) if is_programmed(&gateway.data["status"]) => {
                    self.judge(check, Ok("programmed".into()))
                }
                Ok(Some(_)) => self.judge(
                    check,
                    Err("it is not programmed; see its status, and whether its class's controller runs".into()),
                ),
                Ok(None) => self.judge(
                    check,
                    Err("it does not exist; create it, or name another in the DataPlane's spec.gateway".into()),
                ),
                Err(error) => self.add(check, Verdict::Unknown, describe(&error)),
            }
        }
    }
}

/// Why a proxy can't reach the projects' pods, and the fix.
fn shut_out(plane: &DataPlaneSpec, proxy: &Pod) -> Option<String> {
    let namespace = proxy.metadata.namespace.as_deref()?;
    let name = api_types::labels::get(&proxy.metadata.labels, network::PROXY_LABEL)?;
    network::admitted(plane)?;
    if proxy.spec.as_ref()?.host_network == Some(true) {
        let ranges = network::trusted_ranges(plane).unwrap_or_default();
        return ranges.is_empty().then(|| {
            format!("{name} is on the nodes' network; add their range to the DataPlane's spec.policy.trustedAddresses")
        });
    }
    (!network::admits(plane, namespace, name)).then(|| {
        format!("it shuts out {name} in {namespace}; add that to the DataPlane's spec.policy.trustedNamespaces")
    })
}

/// The services of a whole installation.
pub const SERVICES: [&str; 15] = [
    "credential-broker",
    "admission",
    "audit-recorder",
    "project-controller",
    "environment-controller",
    "component-controller",
    "release-controller",
    "deploymenttrack-controller",
    "deployment-controller",
    "endpoint-controller",
    "resource-controller",
    "backup-controller",
    "delivery-controller",
    "build-controller",
    "api-server",
];
