//! Which releases there are to be, with which values, and in which order. Pure.
//!
//! A release's values are what it has, or for a new one what fits this cluster; over that the images; and over those the
//! user's. So an upgrade changes no address.

use anyhow::Result;
use operations::check::SERVICES as NEEDED;
use serde_json::{Value, json};

use super::{
    survey::Survey,
    wishes::{DATA_PLANE, SERVICES, Wishes},
};
use crate::charts::{self, GATEWAY_NAMESPACE, PLANE_NAMESPACE};

const UMBRELLA: &str = "pavane";

/// A release of one of Pavane's charts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub chart: &'static str,
    pub values: Value,
    pub is_new: bool,
}

impl Release {
    fn new(chart: &'static str, namespace: &str, values: Value) -> Self {
        Self {
            name: chart.into(),
            namespace: namespace.into(),
            chart,
            values,
            is_new: true,
        }
    }

    /// Whether it runs services of the control plane.
    pub fn is_of_services(&self) -> bool {
        self.chart == UMBRELLA || pavane_services::NAMES.contains(&self.chart)
    }

    /// Those of one stage go together. What checks or serves a field comes before what writes it.
    pub fn stage(&self) -> u8 {
        match self.chart {
            "crds" => 0,
            "gateway" => 1,
            "data-plane" => 2,
            "credential-broker" | "admission" | "audit-recorder" | "plane-relay" => 3,
            // Its schedules make hooks wait, which older controllers know nothing of.
            "backup-controller" | "api-server" => 5,
            _ => 4,
        }
    }
}

/// The names of all charts.
pub fn charts() -> impl Iterator<Item = &'static str> {
    ["crds", "gateway", "data-plane", UMBRELLA]
        .into_iter()
        .chain(pavane_services::NAMES.iter().copied())
}

/// The releases of each stage.
pub fn stages(releases: &[Release]) -> impl Iterator<Item = &[Release]> {
    releases.chunk_by(|first, second| first.stage() == second.stage())
}

/// What is done to the releases of a stage.
pub fn describe(stage: &[Release]) -> String {
    let parts = [("install", true), ("upgrade", false)]
        .into_iter()
        .filter_map(|(verb, is_new)| {
            let names = Vec::from_iter(
                stage
                    .iter()
                    .filter(|release| release.is_new == is_new)
                    .map(|release| &*release.name),
            );
            (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))
        });
    Vec::from_iter(parts).join("; ")
}

/// The values of the chart `data-plane`, if this cluster is a plane.
pub fn of_the_plane(releases: &[Release]) -> Option<&Value> {
    let release = releases
        .iter()
        .find(|release| release.chart == "data-plane")?;
    Some(&release.values)
}

/// The values of a service, in its own release or in the umbrella.
pub fn of_service<'a>(releases: &'a [Release], chart: &str) -> Option<&'a Value> {
    let of = |chart: &str| {
        releases
            .iter()
            .find(|release| release.chart == chart)
            .map(|release| &release.values)
    };
    of(chart).or_else(|| of(UMBRELLA)?.get(chart))
}

/// Lays each over the one before. A null removes a field.
pub fn layered(layers: impl IntoIterator<Item = Value>) -> Value {
    let mut all = json!({});
    for layer in layers.into_iter().filter(Value::is_object) {
        json_patch::merge(&mut all, &layer);
    }
    all
}

/// Every release, in order.
pub fn plan(wishes: &Wishes, survey: &Survey) -> Result<Vec<Release>> {
    let namespace = survey.system_namespace(wishes);
    let mut all = survey.releases.clone();
    if survey.needs_a_gateway(wishes) {
        all.push(Release::new("gateway", GATEWAY_NAMESPACE, json!({})));
    }
    if survey.is_new_plane() {
        all.push(Release::new(
            "data-plane",
            namespace,
            new_plane(wishes, survey)?,
        ));
    }
    if survey
        .release("crds")
        .or(survey.release(UMBRELLA))
        .is_none()
    {
        all.push(Release::new("crds", namespace, json!({})));
    }
    let plane = of_the_plane(&all)
        .map(|values| layered([values.clone(), wishes.values.under("data-plane")]));
    let console = plane.map_or(json!({}), |plane| console(wishes, &plane));
    let has_services = all.iter().any(Release::is_of_services);
    if !has_services && wishes.values.0.get(UMBRELLA).is_some() {
        all.push(Release::new(
            UMBRELLA,
            namespace,
            json!({ "crds": { "enabled": false }, "api-server": console }),
        ));
    } else if survey.release(UMBRELLA).is_none() {
        for chart in pavane_services::NAMES {
            let is_wanted = wishes.values.0[chart]["enabled"]
                .as_bool()
                .unwrap_or(NEEDED.contains(chart));
            if is_wanted && survey.release(chart).is_none() {
                let values = if *chart == "api-server" {
                    console.clone()
                } else {
                    json!({})
                };
                all.push(Release::new(chart, namespace, values));
            }
        }
    }
    for release in &mut all {
        release.values = layered([release.values.take(), of_each_run(wishes, release)]);
    }
    all.sort_by_key(Release::stage);
    Ok(all)
}

fn of_each_run(wishes: &Wishes, release: &Release) -> Value {
    let of_service = |chart: &str| {
        let image = json!({ "image": { "registry": wishes.registry, "tag": wishes.tag } });
        layered([
            image,
            wishes.values.under(SERVICES),
            wishes.values.under(chart),
        ])
    };
    let ours = match release.chart {
        UMBRELLA => pavane_services::NAMES
            .iter()
            .map(|chart| (*chart, of_service(chart)))
            .collect(),
        "data-plane" => json!({
            "auth": { "image": wishes.image("gateway-auth") },
            "acme": { "image": wishes.image("gateway-certificates") },
            "agent": { "image": wishes.image("plane-agent") },
        }),
        chart if release.is_of_services() => of_service(chart),
        _ => json!({}),
    };
    layered([ours, wishes.values.under(release.chart)])
}

fn new_plane(wishes: &Wishes, survey: &Survey) -> Result<Value> {
    let stated = wishes.values.under("data-plane");
    let class = survey
        .gateway
        .as_ref()
        .map_or("traefik", |found| &found.class);
    let is_traefik = survey.gateway.as_ref().map_or(
        wishes
            .gateway_class()
            .is_none_or(|class| class == "traefik"),
        |found| found.is_traefik,
    );
    let is_anothers = survey.gateway.is_some() && survey.release("gateway").is_none();
    let ports = if !is_traefik || !stated["organization"]["port"].is_null() && is_anothers {
        json!({})
    } else if is_anothers {
        json!({
            "public": { "port": survey.entry_point("websecure")?, "httpPort": survey.entry_point("web")? },
            "organization": { "port": survey.entry_point("internal")? },
        })
    } else {
        charts::for_traefik()
    };
    let has_a_certificate = ["existingSecret", "certificate"]
        .iter()
        .any(|field| stated["tls"][field].is_string());
    let generated = Vec::from_iter((is_traefik && !has_a_certificate).then_some(&wishes.domain));
    let values = json!({
        "gatewayClass": { "name": class },
        "tls": { "hosts": [format!("*.{}", wishes.domain), format!("*.{}", wishes.internal_domain())] },
        "auth": { "enabled": is_traefik },
        "acme": { "enabled": true, "generatedDomains": generated },
    });
    Ok(layered([values, ports]))
}

/// The `gateway` of a DataPlane for these values of the chart `data-plane`.
pub fn gateway_spec(wishes: &Wishes, plane: &Value) -> Value {
    json!({
        "publicVirtualHost": wishes.domain,
        "webAppVirtualHost": wishes.domain,
        "organizationVirtualHost": wishes.internal_domain(),
        "namespace": plane["namespace"]["name"].as_str().unwrap_or(PLANE_NAMESPACE),
        "publicName": plane["public"]["name"].as_str().unwrap_or("gateway-external"),
        "organizationName": plane["organization"]["name"].as_str().unwrap_or("gateway-internal"),
    })
}

/// The values that put `api-server` behind the public Gateway.
fn console(wishes: &Wishes, plane: &Value) -> Value {
    let gateway = gateway_spec(wishes, plane);
    let host = format!("console.{}", wishes.domain);
    let port = wishes.values.0[DATA_PLANE]["gateway"]["port"]
        .as_u64()
        .map(|port| format!(":{port}"));
    json!({
        "route": { "host": host, "gateway": gateway["publicName"], "gatewayNamespace": gateway["namespace"] },
        "flags": { "public-url": format!("https://{host}{}", port.unwrap_or_default()) },
    })
}

#[cfg(test)]
mod tests {
    use fixtures::yaml;

    use super::*;
    use crate::install::{survey::Gateway, wishes::Values};

    fn wishes(values: &str) -> Wishes {
        Wishes {
            domain: "example.com".into(),
            registry: "r.test".into(),
            tag: "2".into(),
            namespace: "system".into(),
            values: Values(yaml(values)),
        }
    }

    fn with_releases(charts: &[(&'static str, &str)]) -> Survey {
        let mut survey = Survey::default();
        survey.has_planes = true;
        for (chart, values) in charts {
            survey.releases.push(Release {
                is_new: false,
                ..Release::new(chart, "old", yaml(values))
            });
        }
        survey
    }

    #[test]
    fn an_empty_cluster_gets_everything_in_order() {
        let planned = plan(
            &wishes("{services: {replicas: 3}, admission: {replicas: 1}}"),
            &Survey::default(),
        )
        .unwrap();
        let steps = Vec::from_iter(stages(&planned).map(describe));
        assert_eq!(
            steps[..4],
            [
                "install crds",
                "install gateway",
                "install data-plane",
                "install credential-broker, admission, audit-recorder"
            ]
        );
        assert_eq!(steps[5..], ["install backup-controller, api-server"]);
        let replicas = |chart| of_service(&planned, chart).unwrap()["replicas"].clone();
        assert_eq!(["admission", "api-server"].map(replicas), [1, 3]);
        assert_eq!(
            of_service(&planned, "api-server").unwrap()["route"]["host"],
            "console.example.com"
        );
        assert_eq!(
            of_the_plane(&planned).unwrap()["acme"]["generatedDomains"],
            yaml("[example.com]")
        );
    }

    #[test]
    fn an_upgrade_changes_the_images_and_publishes_nothing() {
        let old = [
            ("crds", "{}"),
            ("api-server", "{replicas: 5, image: {tag: '1'}}"),
            ("data-plane", "{public: {port: 443}}"),
        ];
        let planned = plan(&wishes("{}"), &with_releases(&old)).unwrap();
        assert_eq!(
            *of_service(&planned, "api-server").unwrap(),
            yaml("{replicas: 5, image: {registry: r.test, tag: '2'}}")
        );
        let plane = of_the_plane(&planned).unwrap();
        assert_eq!(
            json!([plane["public"], plane["acme"]["enabled"], plane["auth"]]),
            yaml("[{port: 443}, null, {image: 'r.test/gateway-auth:2'}]")
        );
        assert!(
            planned
                .iter()
                .all(|release| release.namespace == "old" && release.chart != "gateway")
        );
        assert!(
            planned
                .iter()
                .any(|release| release.chart == "backup-controller" && release.is_new)
        );
    }

    #[test]
    fn an_umbrella_stays_one_release_and_a_control_plane_becomes_no_plane() {
        let survey = with_releases(&[("pavane", "{admission: {port: 10250}}")]);
        let [umbrella] = &plan(&wishes("{}"), &survey).unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            umbrella.values["admission"],
            yaml("{port: 10250, image: {registry: r.test, tag: '2'}}")
        );
    }

    #[test]
    fn a_gateway_that_is_there_is_used_with_its_own_ports() {
        let mut survey = Survey::default();
        survey.gateway = Some(Gateway {
            class: "theirs".into(),
            is_traefik: true,
        });
        survey.traefik_ports = Some(vec![
            yaml("{name: web, containerPort: 80}"),
            yaml("{name: websecure, containerPort: 443}"),
        ]);
        let plane = |survey: &Survey| {
            plan(&wishes("{}"), survey).map(|all| of_the_plane(&all).unwrap().clone())
        };
        assert!(
            plane(&survey)
                .unwrap_err()
                .to_string()
                .contains("no port named internal")
        );
        survey
            .traefik_ports
            .as_mut()
            .unwrap()
            .push(yaml("{name: internal, containerPort: 9}"));
        assert_eq!(
            plane(&survey).unwrap()["public"],
            yaml("{port: 443, httpPort: 80}")
        );

        survey.gateway = Some(Gateway {
            class: "envoy".into(),
            is_traefik: false,
        });
        let values = plane(&survey).unwrap();
        assert_eq!(
            json!([
                values["auth"]["enabled"],
                values["acme"]["generatedDomains"],
                values["public"]
            ]),
            yaml("[false, [], null]")
        );
    }
}
