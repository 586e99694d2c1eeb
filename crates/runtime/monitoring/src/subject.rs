//! The series of one component in one environment, and the PromQL that gives its figures. Pure.

use std::time::Duration;

use api_types::{EndpointSpec, Problem, names};
use hierarchy::{Summary, View};
use plan::Placement;
use render::promql::{any_of, envoy_clusters, traefik_services};

/// The label by which one query's results are told apart.
pub const FIGURE: &str = "figure";
/// HTTP's codes for a server's fault, and gRPC's.
const ERRORS: &str = "5..|2|4|13|14|15";
/// Each is there whenever its gateway has been scraped.
const TRAEFIK: &str = "traefik_config_reloads_total";
const ENVOY: &str = "envoy_server_live";
/// Kubernetes cuts a pod's name there before it adds five letters.
const POD_PREFIX: usize = 58;

/// Whose requests count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Versions<'a> {
    /// All, and with them the figures of the pods.
    All,
    /// Those that are served as the stable version.
    Stable,
    /// Those of the candidate behind this Service. Envoy does not count them apart.
    Candidate(&'a str),
}

/// What a Binding or a Deployment has on its plane.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub namespace: String,
    /// The stable version's Service.
    pub service: String,
    /// The Service that each version in the record had, or would have had, as a candidate.
    pub candidates: Vec<String>,
    routes: Vec<String>,
    /// What its pods' names start with.
    pods: Vec<String>,
}

/// By how much counters have grown. Unlike `increase`, it guesses nothing and counts a new series from 0, so that a
/// candidate's first requests and first errors are not lost. A series is new if its gateway was scraped without it.
fn growth(series: &str, gateway: &str, window: &str) -> String {
    let now = format!("last_over_time({series}[{window}])");
    let missed = format!(
        "last_over_time({series}[15m] offset {window}) unless on (job, instance) {gateway} offset {window}"
    );
    format!("({now} - ({series} offset {window} or ({missed})) >= 0 or {now})")
}

impl Subject {
    /// That of a Binding or a Deployment.
    pub fn of(view: &View, summary: &Summary, placement: &Placement) -> Result<Self, Problem> {
        let lineage = &summary.lineage;
        let own = placement.names(view, summary)?;
        let versions = placement.running().record.versions.iter();
        let candidates = Vec::from_iter(versions.map(|version| own.below(&version.id)));
        let mut records = placement.inventory(view).resources;
        if let Placement::Deployment(_) = placement {
            let endpoints = view.list::<EndpointSpec>(
                &lineage
                    .environment_scope()
                    .deployment(&summary.logical_name),
            );
            records.extend(
                endpoints
                    .iter()
                    .flat_map(|endpoint| endpoint.status.details.inventory.resources.clone()),
            );
        }
        let named = |kinds: &'static [&'static str]| {
            records
                .iter()
                .filter(move |record| kinds.contains(&&*record.kind))
                .map(|record| record.name.clone())
        };
        let workloads = named(&["Deployment", "StatefulSet", "CronJob"]).chain(
            candidates
                .iter()
                .chain([&own])
                .map(render::Names::deployment),
        );
        Ok(Self {
            namespace: names::project_namespace(
                view.namespace(),
                &view.project_name(&lineage.project),
                &view.environment_name(&lineage.environment),
            ),
            service: placement
                .service()
                .filter(|_| placement.kind() == api_types::Kind::ComponentBinding)
                .map_or_else(|| own.service(), String::from),
            routes: named(&["HTTPRoute", "GRPCRoute"]).collect(),
            pods: workloads
                .map(|name| format!("{name}-").chars().take(POD_PREFIX).collect())
                .collect(),
            candidates: candidates.iter().map(render::Names::service).collect(),
        })
    }

    /// Whether any gateway leads to it.
    pub fn has_routes(&self) -> bool {
        !self.routes.is_empty()
    }

    fn of_requests(&self, versions: Versions, window: &str) -> [(&'static str, String); 3] {
        let (services, routes) = match versions {
            Versions::All => (
                [&self.candidates[..], std::slice::from_ref(&self.service)].concat(),
                &self.routes[..],
            ),
            Versions::Stable => (vec![self.service.clone()], &self.routes[..]),
            Versions::Candidate(service) => (vec![service.into()], &[][..]),
        };
        let services = traefik_services(&self.namespace, Some(&services));
        let clusters = envoy_clusters(&self.namespace, Some(routes));
        let traefik = |name: &str, further: &str| {
            let series =
                |label| format!("traefik_service_{name}{{{label}=~\"{services}\",{further}}}");
            ["service", "exported_service"]
                .map(|label| growth(&series(label), TRAEFIK, window))
                .join(" or ")
        };
        let envoy = |name: &str, further: &str| {
            let series = format!(
                "envoy_cluster_upstream_rq_{name}{{envoy_cluster_name=~\"{clusters}\",{further}}}"
            );
            growth(&series, ENVOY, window)
        };
        // With no gateway in sight, there is no figure, and not a zero.
        let count = |of_traefik: &str, of_envoy: &str| {
            let all = [traefik("requests_total", of_traefik), envoy("xx", of_envoy)].join(" or ");
            format!("sum({all}) or 0 * count({TRAEFIK} or {ENVOY})")
        };
        let slowest = |buckets| format!("histogram_quantile(0.95, sum by (le) ({buckets}))");
        let seconds = slowest(traefik(
            "request_duration_seconds_bucket",
            "protocol!~\"websocket|sse\"",
        ));
        [
            ("requests", count("", "")),
            (
                "errors",
                count(
                    &format!("code=~\"{ERRORS}\""),
                    "envoy_response_code_class=\"5\"",
                ),
            ),
            (
                "latency",
                format!("{seconds} or {} / 1000", slowest(envoy("time_bucket", ""))),
            ),
        ]
    }

    fn of_pods(&self, window: Duration) -> [(&'static str, String); 3] {
        let own = format!(
            "{{namespace=\"{}\",pod=~\"{}.*\",container!~\"|POD\"}}",
            self.namespace,
            any_of(&self.pods)
        );
        // A kubelet may be scraped by two jobs.
        let summed = |series| format!("sum(max by (pod, container) ({series}))");
        let (seconds, for_a_rate) = (window.as_secs().max(1), window.as_secs().max(120));
        let counted = summed(format!(
            "round(increase(kube_pod_container_status_restarts_total{own}[{seconds}s]))"
        ));
        let noticed = summed(format!(
            "changes(container_start_time_seconds{own}[{seconds}s])"
        ));
        [
            (
                "cpu",
                summed(format!(
                    "rate(container_cpu_usage_seconds_total{own}[{for_a_rate}s])"
                )),
            ),
            (
                "memory",
                summed(format!("container_memory_working_set_bytes{own}")),
            ),
            ("restarts", format!("{counted} or {noticed}")),
        ]
    }

    /// One query for every figure of the last `window`.
    pub(crate) fn query(&self, versions: Versions, window: Duration) -> String {
        let mut all =
            Vec::from(self.of_requests(versions, &format!("{}s", window.as_secs().max(1))));
        if versions == Versions::All {
            all.extend(self.of_pods(window));
        }
        let labelled = all.iter().map(|(name, query)| {
            format!("label_replace({query}, \"{FIGURE}\", \"{name}\", \"\", \"\")")
        });
        Vec::from_iter(labelled).join(" or ")
    }
}
