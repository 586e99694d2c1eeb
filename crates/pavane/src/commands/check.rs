//! `pavane check`.

use anyhow::Result;
use api_types::{DataPlaneSpec, Kind, crd};
use controller_kit::{SERVICE_LABEL, describe, is_current, watch};
use hierarchy::Scope;
use k8s_openapi::{
    api::{coordination::v1::Lease, core::v1::Node},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api,
    api::{ApiResource, GroupVersionKind, ListParams},
};
use render::{Level, Place};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, Target, refused},
    dev::NAMES,
    output::{Format, records},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace of Pavane's services
    #[arg(long, default_value = "pavane-system", value_name = "NAMESPACE")]
    system_namespace: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Default)]
struct Report(Vec<Value>);

impl Report {
    fn add(&mut self, check: impl ToString, result: &str, detail: impl ToString) {
        self.0.push(json!({ "check": check.to_string(), "result": result, "detail": detail.to_string() }));
    }

    fn judge(&mut self, check: impl ToString, outcome: Result<String, String>) {
        self.add(check, if outcome.is_ok() { "ok" } else { "FAILED" }, outcome.unwrap_or_else(|fix| fix));
    }
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (cluster, mut report) = (target.connect().await?, Report::default());
        cluster
            .client
            .apiserver_version()
            .await
            .map_err(refused)
            .map_err(|error| error.context(format!("can't reach {}", cluster.server())))?;
        definitions(&cluster, &mut report).await;
        self.services(&cluster, &mut report).await;
        if let Ok(view) = View::open(target).await {
            let planes = view.read.outlines_of(&[Kind::DataPlane, Kind::BuildPlane], &Scope::organization());
            if planes.iter().all(|plane| plane.kind != Kind::DataPlane) {
                report.judge(
                    "planes",
                    Err(format!(
                        "the organization {} has no DataPlane; add one with pavane plane add",
                        cluster.namespace
                    )),
                );
            }
            for plane in planes {
                let version = view.manifest(&plane)["status"]["version"].as_str().unwrap_or_default().to_owned();
                let fix = |problem| format!("{problem}; pavane plane add gives it a new address and credential");
                report.judge(
                    &plane,
                    plane.readiness().map(|()| format!("the broker reaches Kubernetes {version}")).map_err(fix),
                );
            }
            for plane in view.read.list::<DataPlaneSpec>(&Scope::organization()).iter().filter(|plane| plane.is_ready())
            {
                gateways(target, plane, &mut report).await;
            }
        }
        let passed = report.0.iter().all(|line| line["result"] != "FAILED");
        records(self.output, &["check", "result", "detail"], report.0).map(|_| passed)
    }

    /// Each replica of each service keeps a Lease of its own fresh.
    async fn services(&self, cluster: &Cluster, report: &mut Report) {
        let leases = match Api::<Lease>::namespaced(cluster.client.clone(), &self.system_namespace)
            .list(&ListParams::default().labels(SERVICE_LABEL))
            .await
        {
            Ok(leases) => leases,
            Err(error) => return report.add("services", "unknown", describe(&error)),
        };
        for name in NAMES {
            let is_member = |lease: &&Lease| {
                api_types::labels::get(&lease.metadata.labels, SERVICE_LABEL) == Some(name) && is_current(lease)
            };
            report.judge(
                name,
                match leases.iter().filter(is_member).count() {
                    0 => Err(format!(
                        "no replica runs; install the chart {name}, or see kubectl -n {} logs deploy/{name}",
                        self.system_namespace
                    )),
                    count => Ok(format!("{count} running")),
                },
            );
        }
    }
}

async fn definitions(cluster: &Cluster, report: &mut Report) {
    let (api, mut wrong) = (Api::<CustomResourceDefinition>::all(cluster.client.clone()), Vec::new());
    for kind in Kind::ALL {
        let ours: Option<CustomResourceDefinition> = serde_json::from_value(crd::definition(*kind)).ok();
        let schema =
            |definition: Option<CustomResourceDefinition>| definition?.spec.versions.into_iter().next()?.schema;
        match api.get_opt(&format!("{}.{}", kind.plural(), api_types::GROUP)).await {
            Ok(found) => wrong.extend((schema(found) != schema(ours)).then_some(kind.name())),
            Err(error) => return report.add("CRDs", "unknown", describe(&error)),
        }
    }
    let fix = format!(
        "{} are missing or of another version; install or upgrade the chart crds",
        if wrong.len() == Kind::ALL.len() { "all".into() } else { wrong.join(", ") }
    );
    report.judge(
        "CRDs",
        if wrong.is_empty() { Ok(format!("all {} are this version's", Kind::ALL.len())) } else { Err(fix) },
    );
}

async fn gateways(target: &Target, plane: &api_types::DataPlane, report: &mut Report) {
    let check = format!("gateways of {}", plane.name());
    if !plane.status.details.served_kinds.iter().any(|kind| kind.starts_with("HTTPRoute")) {
        return report.judge(
            check,
            Err("the plane does not serve HTTPRoute; install Gateway API and a gateway, such as Envoy Gateway".into()),
        );
    }
    let cluster = match target.connect_to(&plane.spec.kubernetes_cluster.server).await {
        Ok(cluster) => cluster,
        Err(error) => return report.add(check, "unknown", error),
    };
    let simulated = Api::<Node>::all(cluster.client.clone()).get(sandbox::NODE).await.is_ok();
    let (place, namespace) =
        (Place { plane: plane.spec.clone(), ..Default::default() }, plane.spec.gateway.namespace());
    let api = watch::api(
        &cluster.client,
        &ApiResource::from_gvk(&GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", "Gateway")),
        namespace,
    );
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
            Ok(Some(gateway)) if is_programmed(&gateway.data["status"]) => report.judge(check, Ok("programmed".into())),
            Ok(Some(_)) => report.judge(
                check,
                Err("it is not programmed; see its status, and whether its class's controller runs".into()),
            ),
            Ok(None) if simulated => report.add(check, "skipped", "the plane is simulated, and runs no gateway"),
            Ok(None) => report.judge(
                check,
                Err("it does not exist; create it, or name another in the DataPlane's spec.gateway".into()),
            ),
            Err(error) => report.add(check, "unknown", describe(&error)),
        }
    }
}
