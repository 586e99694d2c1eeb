//! Judges an object by its own status. Pure.

use api_types::{
    Health::{self, Degraded, Healthy, Progressing, Suspended},
    items, labels, text,
};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry, jiff::Timestamp};
use kube::api::DynamicObject;
use serde_json::{Value, json};
use templates::Expression;

use crate::{
    GroupKind,
    causes::Trouble,
    kinds,
    task_runs::{self, LastRun},
};

/// Picks out the pods of a workload's current generation.
#[derive(Clone, Debug, PartialEq)]
pub struct PodOwner {
    /// The name of their controller, or its start if `exact` is false.
    pub name: String,
    pub exact: bool,
    pub revision: Option<String>,
}

/// An object's health, with the cause.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub health: Health,
    /// One word for the cause, where the object gives one.
    pub reason: String,
    pub message: String,
    /// The pods that may know more, for a workload that is not healthy.
    pub pods: Option<Box<PodOwner>>,
    /// Whether it is something that runs once, and has ended.
    pub has_ended: bool,
    /// When it was made, if it counts as healthy only because no controller has said anything of it.
    pub unanswered_since: Option<Timestamp>,
    /// When it last changed, if it is healthy and yet a rule in it may not be in force.
    pub settling_since: Option<Timestamp>,
    /// When its spec was last written, if it is a route whose gateway has not found its backend.
    pub unresolved_since: Option<Timestamp>,
    /// For a CronJob that is not suspended.
    pub last_run: Option<LastRun>,
    /// For the same: the time after which its next run is due.
    pub scheduled_since: Option<Timestamp>,
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

fn last_of<'a>(writes: impl Iterator<Item = &'a ManagedFieldsEntry>) -> Option<Timestamp> {
    writes
        .filter_map(|entry| Some(entry.time.as_ref()?.0))
        .max()
}

fn condition<'a>(status: &'a Value, r#type: &str, truth: &str) -> Option<&'a Value> {
    items(&status["conditions"])
        .iter()
        .find(|found| found["type"] == r#type && found["status"] == truth)
}

impl Verdict {
    fn new(health: Health, message: impl Into<String>) -> Self {
        Self {
            health,
            message: message.into(),
            ..Default::default()
        }
    }

    /// Quotes a condition, or a status that has a reason and a message.
    fn citing(health: Health, source: &Value) -> Self {
        Self {
            reason: text(&source["reason"]).into(),
            ..Self::new(health, text(&source["message"]))
        }
    }

    /// The object's own expressions decide where it has them, and its kind's rule decides the rest.
    pub fn of_object(kind: &GroupKind, object: &DynamicObject) -> Self {
        let meta = &object.metadata;
        let status = &object.data["status"];
        let mut verdict = Self::of(
            kind,
            meta.generation,
            meta.name.as_deref().unwrap_or_default(),
            &object.data,
        );
        let is_unanswered = verdict.health == Healthy
            && items(&status["conditions"]).is_empty()
            && !kind.group.starts_with("gateway.");
        if let Some(own) = by_own_expressions(object) {
            verdict = own;
        } else if is_unanswered {
            verdict.unanswered_since = meta.creation_timestamp.as_ref().map(|time| time.0);
        }
        let filters = items(&object.data["spec"]["rules"])
            .iter()
            .flat_map(|rule| items(&rule["filters"]));
        let is_for_traefik = *kind == kinds::MIDDLEWARE || { filters }
            .any(|filter| filter["extensionRef"]["group"] == "traefik.io");
        let writes = || meta.managed_fields.iter().flatten();
        if is_for_traefik && verdict.health == Healthy {
            verdict.settling_since = last_of(writes());
        }
        if verdict.health == Degraded && verdict.reason == "BackendNotFound" {
            verdict.unresolved_since =
                last_of(writes().filter(|entry| entry.subresource.is_none()));
        }
        if *kind == kinds::CRON_JOB && verdict.health == Healthy {
            let [of_spec, of_status] = [true, false].map(|is_spec| {
                last_of(writes().filter(|entry| entry.subresource.is_none() == is_spec))
            });
            verdict.last_run = task_runs::last_run(status, of_spec, of_status);
            verdict.scheduled_since = of_spec.max(text(&status["lastScheduleTime"]).parse().ok());
        }
        if labels::get(&meta.annotations, labels::ONCE) == Some("true") && verdict.health != Healthy
        {
            verdict.pods = meta.name.clone().map(|name| {
                Box::new(PodOwner {
                    name,
                    exact: true,
                    revision: None,
                })
            });
        }
        Self {
            has_ended: has_ended(kind, status),
            ..verdict
        }
    }

    /// Judges an object by the rule of its kind.
    pub fn of(kind: &GroupKind, generation: Option<i64>, name: &str, body: &Value) -> Self {
        let spec = &body["spec"];
        let status = &body["status"];
        let healthy = Self::new(Healthy, "");
        match (&*kind.group, &*kind.kind) {
            ("apps", "Deployment" | "StatefulSet" | "DaemonSet") => rollout(
                &kind.kind,
                name,
                spec,
                status,
                status["observedGeneration"].as_i64() >= generation,
            ),
            ("batch", "Job") => match (
                condition(status, "Complete", "True"),
                condition(status, "Failed", "True"),
            ) {
                (Some(_), _) => healthy,
                (_, Some(failed)) => Self::citing(Degraded, failed),
                _ if spec["suspend"] == true => Self::new(Suspended, ""),
                _ => Self::new(Progressing, "it has not finished"),
            },
            ("batch", "CronJob") if spec["suspend"] == true => Self::new(Suspended, ""),
            ("", "Pod") => pod(status),
            ("", "PersistentVolumeClaim") => match text(&status["phase"]) {
                "Bound" => healthy,
                "Lost" => Self::new(Degraded, "its volume is lost"),
                _ => Self::new(Progressing, "it has no volume yet"),
            },
            ("", "Service")
                if spec["type"] == "LoadBalancer"
                    && items(&status["loadBalancer"]["ingress"]).is_empty() =>
            {
                Self::new(Progressing, "it has no address yet")
            }
            ("apiextensions.k8s.io", _) => match condition(status, "NamesAccepted", "False") {
                Some(refused) => Self::citing(Degraded, refused),
                None if condition(status, "Established", "True").is_some() => healthy,
                None => Self::new(Progressing, "it is not established yet"),
            },
            ("gateway.networking.k8s.io" | "gateway.envoyproxy.io", _) => {
                by_gateways(spec, status, generation)
            }
            ("pavane.dev", "AuthPolicy") => auth_policy(status, generation),
            // An autoscaler's `observedGeneration` is never moved on by some versions of its controller.
            ("batch" | "autoscaling", _) => healthy,
            _ => by_conditions(status, generation),
        }
    }
}

fn has_ended(kind: &GroupKind, status: &Value) -> bool {
    let has = |r#type: &str, truth: &str| condition(status, r#type, truth).is_some();
    match (&*kind.group, &*kind.kind) {
        ("batch", "Job") => has("Complete", "True") || has("Failed", "True"),
        ("", "Pod") | ("argoproj.io", "Workflow") => {
            ["Succeeded", "Failed", "Error"].contains(&text(&status["phase"]))
        }
        ("tekton.dev", _) => has("Succeeded", "True") || has("Succeeded", "False"),
        _ => false,
    }
}

const UNSEEN: &str = "its controller has not seen this generation";

fn rollout(kind: &str, name: &str, spec: &Value, status: &Value, seen: bool) -> Verdict {
    if !seen {
        return Verdict::new(Progressing, UNSEEN);
    }
    if spec["replicas"] == 0 || spec["paused"] == true {
        return Verdict::new(Suspended, "");
    }
    let replicas = spec["replicas"].as_i64().unwrap_or(1);
    let (wanted, updated, available, total) = match kind {
        "DaemonSet" => {
            let wanted = count(&status["desiredNumberScheduled"]);
            (
                wanted,
                count(&status["updatedNumberScheduled"]),
                count(&status["numberAvailable"]),
                wanted,
            )
        }
        _ => (
            replicas,
            count(&status["updatedReplicas"]),
            count(&status["availableReplicas"]),
            count(&status["replicas"]),
        ),
    };
    // With these, some pods are meant to stay as they are.
    let strategy = &spec["updateStrategy"];
    let held_back = if strategy["type"] == "OnDelete" {
        wanted
    } else {
        count(&strategy["rollingUpdate"]["partition"])
    };
    if updated >= wanted - held_back && available >= wanted && total <= wanted {
        return Verdict::new(Healthy, "");
    }
    // Until the newest version has a pod, the condition `Progressing` and every crash are of the version before.
    let has_begun = kind != "Deployment" || updated > 0;
    let overdue = if has_begun {
        condition(status, "Progressing", "False")
    } else {
        None
    };
    let failure = condition(status, "ReplicaFailure", "True").or(overdue);
    let verdict = failure.map_or_else(
        || Verdict::new(Progressing, "it is rolling out"),
        |failure| Verdict::citing(Degraded, failure),
    );
    Verdict {
        pods: has_begun.then(|| Box::new(newest_pods(kind, name, status))),
        ..verdict
    }
}

/// Whether a status, or one condition, speaks of this generation, or names none.
fn is_current(source: &Value, generation: Option<i64>) -> bool {
    source["observedGeneration"]
        .as_i64()
        .is_none_or(|seen| Some(seen) >= generation)
}

/// What the annotations `failed-when` and `ready-when` say, if they decide.
fn by_own_expressions(object: &DynamicObject) -> Option<Verdict> {
    let says = |key: &str| {
        labels::get(&object.metadata.annotations, key)
            .map(|source| Expression::parse(source)?.holds(&json!(object)))
    };
    if says(labels::FAILED_WHEN) == Some(Ok(true)) {
        return Some(Verdict::new(
            Degraded,
            format!("{} holds", labels::FAILED_WHEN),
        ));
    }
    let not_yet = format!("{} does not hold yet", labels::READY_WHEN);
    Some(match says(labels::READY_WHEN)? {
        Ok(true) => Verdict::new(Healthy, ""),
        Ok(false) => Verdict::new(Progressing, not_yet),
        Err(cause) => Verdict::new(Progressing, format!("{not_yet}: {cause}")),
    })
}

fn pod(status: &Value) -> Verdict {
    match (text(&status["phase"]), Trouble::in_status(status)) {
        ("Succeeded", _) => Verdict::new(Healthy, ""),
        ("Failed", _) => Verdict {
            message: format!("it failed. {}", text(&status["message"])),
            ..Verdict::citing(Degraded, status)
        },
        (_, Some(trouble)) => Verdict {
            reason: trouble.reason,
            ..Verdict::new(Degraded, trouble.message)
        },
        _ if condition(status, "Ready", "True").is_some() => Verdict::new(Healthy, ""),
        _ => Verdict::new(Progressing, "it is not ready"),
    }
}

/// A route or a policy is healthy once none of its gateways rejects it, and each has accepted it.
fn by_gateways(spec: &Value, status: &Value, generation: Option<i64>) -> Verdict {
    let answers = items(&status["parents"])
        .iter()
        .chain(items(&status["ancestors"]))
        .chain([status]);
    let rejects = |found: &&Value| {
        ["Accepted", "ResolvedRefs"].contains(&text(&found["type"]))
            && found["status"] == "False"
            && is_current(found, generation)
    };
    if let Some(rejection) = answers
        .flat_map(|answer| items(&answer["conditions"]))
        .find(rejects)
    {
        return Verdict::citing(Degraded, rejection);
    }
    for parent in items(&spec["parentRefs"]) {
        // A route whose parent is a Service belongs to a mesh, which need not answer.
        let is_gateway = parent["kind"].as_str().is_none_or(|kind| kind == "Gateway");
        let has_accepted = items(&status["parents"]).iter().any(|answer| {
            let is_from_it = ["name", "sectionName"]
                .iter()
                .all(|key| answer["parentRef"][key] == parent[key]);
            let accepted = condition(answer, "Accepted", "True");
            is_from_it && accepted.is_some_and(|found| is_current(found, generation))
        });
        if is_gateway && !has_accepted {
            let name = text(&parent["name"]);
            let message = format!(
                "Gateway {name} has not accepted it yet; it must exist, and a controller must serve its class"
            );
            return Verdict::new(Progressing, message);
        }
    }
    Verdict::new(Healthy, "")
}

fn auth_policy(status: &Value, generation: Option<i64>) -> Verdict {
    let answer =
        |truth| condition(status, "Ready", truth).filter(|ready| is_current(ready, generation));
    match (answer("True"), answer("False")) {
        (Some(_), _) => Verdict::new(Healthy, ""),
        (_, Some(unready)) => Verdict::citing(Degraded, unready),
        _ => Verdict::new(
            Progressing,
            "gateway-auth has not read it yet; the chart data-plane runs that",
        ),
    }
}

/// The rule for any other kind: its conditions `Ready` and `Stalled`.
fn by_conditions(status: &Value, generation: Option<i64>) -> Verdict {
    let unready = condition(status, "Ready", "False").or(condition(status, "Ready", "Unknown"));
    let ready = unready.or(condition(status, "Ready", "True"));
    if !is_current(status, generation) || !ready.is_none_or(|ready| is_current(ready, generation)) {
        return Verdict::new(Progressing, UNSEEN);
    }
    match (condition(status, "Stalled", "True"), unready) {
        (Some(stalled), _) => Verdict::citing(Degraded, stalled),
        (None, Some(unready)) => Verdict::citing(Progressing, unready),
        (None, None) => Verdict::new(Healthy, ""),
    }
}

/// How the pods of a workload's newest version are found.
fn newest_pods(kind: &str, name: &str, status: &Value) -> PodOwner {
    let mut pods = PodOwner {
        name: name.into(),
        exact: true,
        revision: None,
    };
    if kind == "Deployment" {
        // The condition's message quotes the current ReplicaSet's name, which the status has nowhere else.
        let progress = items(&status["conditions"])
            .iter()
            .find(|found| found["type"] == "Progressing");
        match progress.and_then(|progress| text(&progress["message"]).split('"').nth(1)) {
            Some(replica_set) => pods.name = replica_set.into(),
            None => pods.exact = false,
        }
    } else if kind == "StatefulSet" {
        pods.revision = status["updateRevision"].as_str().map(String::from);
    }
    pods
}

#[cfg(test)]
mod tests;
