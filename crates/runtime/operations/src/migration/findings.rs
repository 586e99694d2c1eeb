//! What a takeover would change. Pure.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{DataPlane, DataPlaneSpec, Kind, Name, ReleaseSpec, items, names, text};
use hierarchy::Scope;
use kube_cache::{Reader, Store};
use plan::takeover::{differences, pods_at};
use serde_json::{Value, json};

use super::Survey;
use crate::{Offline, Rendering, identity};

/// One thing that a takeover would change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Finding {
    pub organization: String,
    pub component: String,
    pub environment: String,
    /// `address`, `pods`, `connection`, `object`, `field`, `refusal` or `fault`.
    pub change: &'static str,
    pub breaks: bool,
    pub detail: String,
}

/// About an object on a plane, which says whose it is.
fn finding(object: &Value, change: &'static str, breaks: bool, detail: String) -> Finding {
    let [organization, component, environment] = ["organization", "component", "environment"]
        .map(|word| text(&object["metadata"]["labels"][format!("{word}-name")]).into());
    Finding {
        organization,
        component,
        environment,
        change,
        breaks,
        detail,
    }
}

fn title(object: &Value) -> String {
    format!(
        "{} {}",
        text(&object["kind"]),
        text(&object["metadata"]["name"])
    )
}

/// `stored` are the control plane's objects, and `surveys` are by DataPlane.
pub fn foresee(mut stored: Vec<Value>, surveys: &BTreeMap<Name, Survey>) -> Vec<Finding> {
    for plane in stored
        .iter_mut()
        .filter(|manifest| Kind::of(manifest) == Some(Kind::DataPlane))
    {
        let [_, namespace, name] = identity(plane);
        if let Some(survey) = surveys.get(&Name::new(&namespace, &name)) {
            plane["status"] = json!(survey.details);
        }
    }
    let before = Store::of(stored.clone());
    let offline = Offline::new(stored);
    let after = offline.store.clone();
    let rendering = offline.render();
    let mut findings = remarks(&after, &rendering);
    for (name, survey) in surveys {
        let read = Reader::detached(&before, &name.namespace);
        let Some(plane) = read.get::<DataPlaneSpec>(&name.name) else {
            continue;
        };
        let is_here = |environment: &str| {
            read.main_target(environment)
                .is_ok_and(|found| found.plane.name() == plane.name())
        };
        let owners = rendering
            .outcomes
            .iter()
            .filter(|([_, namespace, _], outcome)| {
                *namespace == plane.org() && is_here(&outcome.environment)
            });
        let mut wanted = Vec::new();
        for ([kind, _, name], outcome) in owners {
            let release = if kind == Kind::Release.name() {
                read.get::<ReleaseSpec>(name)
            } else {
                None
            };
            let old = release.map(|release| {
                Vec::from_iter(release.spec.objects().into_iter().map(|(_, object)| object))
            });
            findings.extend(changes(old.as_deref(), &outcome.objects, survey));
            wanted.extend(&outcome.objects);
        }
        let is_ours = |route: &&Value| {
            let labels = &route["metadata"]["labels"];
            labels["organization-name"] == names::label_value(plane.org())
                && is_here(text(&labels["environment-name"]))
        };
        findings.extend(addresses(survey.objects.iter().filter(is_ours), &wanted));
        findings.extend(new_namespaces(&read, survey, is_here));
        findings.extend(connections(&plane, survey, &wanted));
    }
    findings.sort();
    findings.dedup();
    findings
}

/// What the controllers would report.
fn remarks(store: &Store, rendering: &Rendering) -> Vec<Finding> {
    let remark = |[kind, namespace, name]: &[String; 3], change, breaks, said: &str| {
        let summary = Kind::from_name(kind)
            .and_then(|kind| Reader::detached(store, namespace).summary(kind, name));
        let lineage = summary
            .map(|summary| summary.lineage.clone())
            .unwrap_or_default();
        let detail = format!("{kind} {name}: {said}");
        Finding {
            organization: namespace.clone(),
            component: lineage.component,
            environment: lineage.environment,
            change,
            breaks,
            detail,
        }
    };
    let faults = rendering
        .problems
        .iter()
        .map(|(key, problem)| remark(key, "fault", true, &problem.message));
    let mut all = Vec::from_iter(
        faults.chain(
            rendering
                .warnings
                .iter()
                .map(|(key, warning)| remark(key, "field", false, warning)),
        ),
    );
    // These are read by no plan.
    for kind in [
        Kind::DataPlane,
        Kind::BuildPlane,
        Kind::Service,
        Kind::WebApplication,
        Kind::ScheduledTask,
    ] {
        for summary in store.summaries(kind) {
            let manifest = Reader::detached(store, &summary.namespace)
                .manifest(kind, &summary.name)
                .unwrap_or_default();
            let set = ["observer", "overrides"]
                .into_iter()
                .filter(|field| !manifest["spec"][field].is_null());
            all.extend(set.map(|field| {
                remark(
                    &identity(&manifest),
                    "field",
                    false,
                    &format!("spec.{field} is not acted on"),
                )
            }));
        }
    }
    all
}

/// `old` is what a Release holds. The track flow has none, and its objects are compared with the plane's.
fn changes(old: Option<&[Value]>, new: &[Value], survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    for object in new {
        let refusals = survey.refusals(object);
        findings.extend(refusals.iter().map(|cause| {
            finding(
                object,
                "refusal",
                true,
                format!("{}: {cause}", title(object)),
            )
        }));
        let was = match old {
            Some(old) => old.iter().find(|other| title(other) == title(object)),
            None => survey
                .objects
                .iter()
                .find(|other| identity(other) == identity(object)),
        };
        // A route is told of by its addresses.
        if object["kind"] == "HTTPRoute" {
            continue;
        }
        let Some(was) = was else {
            findings.extend(old.map(|_| {
                finding(
                    object,
                    "object",
                    false,
                    format!("{} is added", title(object)),
                )
            }));
            continue;
        };
        // The plane's own object has its server's defaults too.
        let mut now = if old.is_some() {
            Value::Null
        } else {
            was.clone()
        };
        render::overlay(&mut now, object.clone());
        let place = pods_at(object).map(|place| place[1..].replace('/', "."));
        let (of_pods, others): (Vec<_>, Vec<_>) = differences("spec", &was["spec"], &now["spec"])
            .into_iter()
            .partition(|path| place.as_ref().is_some_and(|place| path.starts_with(place)));
        for (paths, change, what) in [
            (of_pods, "pods", "replaces its pods, for"),
            (others, "object", "changes in"),
        ] {
            let detail = format!("{} {what} {}", title(object), paths.join(", "));
            if !paths.is_empty() {
                findings.push(finding(object, change, change == "pods", detail));
            }
        }
    }
    findings.extend(deletions(old.unwrap_or_default(), new));
    findings
}

fn deletions(old: &[Value], new: &[Value]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gone in old
        .iter()
        .filter(|old| new.iter().all(|other| title(other) != title(old)))
    {
        let is_idle = gone["spec"]
            .as_object()
            .is_some_and(|spec| spec.keys().all(|key| key == "targetRefs"));
        let detail = format!(
            "{} is deleted{}",
            title(gone),
            if is_idle { "; it says nothing" } else { "" }
        );
        findings.push(finding(gone, "object", !is_idle, detail));
    }
    findings
}

/// A project gets one in each environment of its pipeline, whether or not anything runs there.
fn new_namespaces(read: &Reader, survey: &Survey, is_here: impl Fn(&str) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for project in read.summaries(Kind::Project, &Scope::organization()) {
        let Ok(pipeline) = read.pipeline_of(&project.name) else {
            continue;
        };
        for environment in pipeline
            .spec
            .environments()
            .filter(|name| is_here(name))
            .map(|name| read.environment_name(name))
        {
            let name =
                names::project_namespace(read.namespace(), &project.logical_name, &environment);
            if !survey
                .objects
                .iter()
                .any(|found| found["kind"] == "Namespace" && found["metadata"]["name"] == name)
            {
                let detail = format!(
                    "Namespace {name} is added, for the project {}",
                    project.logical_name
                );
                let organization = read.namespace().into();
                findings.push(Finding {
                    organization,
                    component: String::new(),
                    environment,
                    change: "object",
                    breaks: false,
                    detail,
                });
            }
        }
    }
    findings
}

/// Each as its host and path, and its Gateway.
fn addresses_of(route: &Value) -> Vec<String> {
    if route["kind"] != "HTTPRoute" {
        return Vec::new();
    }
    let spec = &route["spec"];
    let rules = items(&spec["rules"]).iter();
    let paths = rules
        .flat_map(|rule| items(&rule["matches"]))
        .map(|found| text(&found["path"]["value"]).trim_end_matches('/'));
    let gateway = text(&spec["parentRefs"][0]["name"]);
    paths
        .flat_map(|path| {
            items(&spec["hostnames"])
                .iter()
                .map(move |host| format!("{}{path} on {gateway}", text(host)))
        })
        .collect()
}

fn addresses<'a>(live: impl Iterator<Item = &'a Value>, wanted: &[&Value]) -> Vec<Finding> {
    let before = BTreeMap::from_iter(live.flat_map(|route| {
        addresses_of(route)
            .into_iter()
            .map(move |address| (address, route))
    }));
    let mut after = BTreeSet::new();
    let mut findings = Vec::new();
    for route in wanted {
        for address in addresses_of(route) {
            let is_former = !address.starts_with(text(&route["spec"]["hostnames"][0]));
            let (breaks, what) =
                match (after.insert(address.clone()), before.contains_key(&address)) {
                    (false, _) => (
                        true,
                        "is wanted by two components, and only the older keeps it",
                    ),
                    (_, false) => (false, "is added"),
                    _ if is_former => (false, "is kept until --finish"),
                    _ => continue,
                };
            findings.push(finding(
                route,
                "address",
                breaks,
                format!("{address} {what}"),
            ));
        }
    }
    let lost = before
        .iter()
        .filter(|(address, _)| !after.contains(*address));
    findings.extend(lost.map(|(address, route)| {
        finding(route, "address", true, format!("{address} stops answering"))
    }));
    findings
}

/// The callers from other namespaces that can be seen in objects: by a name in a container's settings, or a Service's type.
fn connections(plane: &DataPlane, survey: &Survey, wanted: &[&Value]) -> Vec<Finding> {
    let Some(admitted) = render::network::admitted(&plane.spec) else {
        return Vec::new();
    };
    let fix = "at --finish; expose it through a gateway, or see the DataPlane's spec.policy";
    let mut findings = Vec::new();
    for service in wanted.iter().filter(|object| object["kind"] == "Service") {
        let [_, namespace, name] = identity(service);
        if ["NodePort", "LoadBalancer"].contains(&text(&service["spec"]["type"])) {
            findings.push(finding(
                service,
                "connection",
                true,
                format!("callers of {} from outside are cut {fix}", title(service)),
            ));
        }
        let host = format!("{name}.{namespace}");
        for caller in &survey.objects {
            let from = text(&caller["metadata"]["namespace"]);
            let pods = if from != namespace && !admitted.contains(&from) {
                pods_at(caller).and_then(|place| caller.pointer(place))
            } else {
                None
            };
            if pods.is_some_and(|pods| pods["spec"].to_string().contains(&host)) {
                findings.push(finding(
                    service,
                    "connection",
                    true,
                    format!(
                        "{} in {from} calls {host}, which is cut {fix}",
                        title(caller)
                    ),
                ));
            }
        }
    }
    findings
}
