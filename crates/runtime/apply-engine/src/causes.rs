//! What a pod's status, events and log say of why it does not serve. Pure.

use api_types::{Reason, items, text};
use serde_json::Value;

/// Why a pod does not serve.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub reason: String,
    pub message: String,
    /// The container whose last run left a log.
    pub crashed: Option<String>,
}

impl Trouble {
    fn new(reason: impl ToString, message: String) -> Self {
        Self {
            reason: reason.to_string(),
            message,
            crashed: None,
        }
    }

    /// Of a pod that can't start. It stays the same while the kubelet cycles through its retries.
    pub fn in_status(status: &Value) -> Option<Self> {
        items(&status["initContainerStatuses"])
            .iter()
            .chain(items(&status["containerStatuses"]))
            .find_map(Self::of_container)
    }

    /// Of a pod that was to run to its end.
    pub fn of_failed_run(status: &Value) -> Option<Self> {
        if status["phase"] != "Failed" {
            return None;
        }
        let containers = items(&status["containerStatuses"]).iter();
        let mut ends = containers
            .map(|container| (text(&container["name"]), &container["state"]["terminated"]));
        let (name, end) =
            ends.find(|(_, end)| end["exitCode"].as_i64().is_some_and(|code| code != 0))?;
        Some(if end["reason"] == "StartError" {
            Self::new(
                Reason::HookFailed,
                format!("it can't start: {}", text(&end["message"])),
            )
        } else {
            Self {
                crashed: Some(name.into()),
                ..Self::new(
                    Reason::HookFailed,
                    format!("it ended with exit code {}", end["exitCode"]),
                )
            }
        })
    }

    fn of_container(container: &Value) -> Option<Self> {
        let name = text(&container["name"]);
        let waiting = &container["state"]["waiting"];
        let said = |cause: String| format!("container {name} {cause}");
        let new = |reason: Reason, cause: String| Self::new(reason, said(cause));
        let restarting = container["ready"] != true && container["restartCount"].as_i64() > Some(1);
        match text(&waiting["reason"]) {
            "ErrImagePull" | "ImagePullBackOff" => Some(new(
                Reason::ImagePullBackOff,
                format!("can't pull {}", text(&container["image"])),
            )),
            reason @ ("InvalidImageName"
            | "ErrImageNeverPull"
            | "CreateContainerConfigError"
            | "CreateContainerError") => Some(Self::new(
                reason,
                said(format!("can't start: {}", text(&waiting["message"]))),
            )),
            reason if reason == "CrashLoopBackOff" || restarting => {
                let ends = [
                    &container["state"]["terminated"],
                    &container["lastState"]["terminated"],
                ];
                Some(match ends.into_iter().find(|end| end.is_object()) {
                    None => new(
                        Reason::CrashLoopBackOff,
                        "keeps crashing; see its log".into(),
                    ),
                    Some(end) if end["reason"] == "OOMKilled" => new(
                        Reason::OOMKilled,
                        "runs out of memory; raise application.resourceLimits.memory".into(),
                    ),
                    Some(end) if end["reason"] == "StartError" => new(
                        Reason::CrashLoopBackOff,
                        format!("can't start: {}", text(&end["message"])),
                    ),
                    Some(end) => Self {
                        crashed: Some(name.into()),
                        ..new(
                            Reason::CrashLoopBackOff,
                            format!("keeps crashing, with exit code {}", end["exitCode"]),
                        )
                    },
                })
            }
            _ => None,
        }
    }

    /// Of a pod that has been unready for a while. `warnings` are its events, the newest first.
    pub fn of_waiting(status: &Value, warnings: &[Value]) -> Option<Self> {
        let condition = |name: &str| {
            items(&status["conditions"])
                .iter()
                .find(|found| found["type"] == name)
        };
        if let Some(unplaced) =
            condition("PodScheduled").filter(|found| found["reason"] == "Unschedulable")
        {
            let cause = text(&unplaced["message"])
                .split(". ")
                .next()
                .unwrap_or_default();
            return Some(Self::new(
                Reason::Unschedulable,
                format!("no node takes its pod: {cause}"),
            ));
        }
        // An event outlives what it tells of.
        let has_started =
            condition("PodReadyToStartContainers").is_some_and(|found| found["status"] == "True");
        warnings
            .iter()
            .find_map(|event| match (text(&event["reason"]), has_started) {
                (
                    reason @ ("FailedMount" | "FailedAttachVolume" | "FailedCreatePodSandBox"),
                    false,
                ) => Some(Self::new(
                    reason,
                    format!("its pod can't start: {}", text(&event["message"])),
                )),
                ("Unhealthy", true) => Some(Self::new(
                    Reason::ProbeFailing,
                    text(&event["message"]).trim().into(),
                )),
                _ => None,
            })
    }
}

/// The failure of a probe for which the kubelet restarts a container.
pub fn fatal_probe(warnings: &[Value]) -> Option<&str> {
    let failures = warnings
        .iter()
        .filter(|event| event["reason"] == "Unhealthy")
        .map(|event| text(&event["message"]));
    failures
        .into_iter()
        .find(|message| !message.starts_with("Readiness"))
        .map(str::trim)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(state: Value, last: Value, restarts: i64) -> Option<Trouble> {
        let container = json!({ "name": "main", "image": "i", "state": state, "lastState": last, "restartCount": restarts });
        Trouble::in_status(&json!({ "containerStatuses": [container] }))
    }

    fn waiting(reason: &str) -> Value {
        json!({ "waiting": { "reason": reason, "message": reason } })
    }

    #[test]
    fn the_kubelets_retries_read_as_one_trouble() {
        let pull = of(waiting("ErrImagePull"), Value::Null, 0);
        assert_eq!(
            pull,
            Some(Trouble::new(
                Reason::ImagePullBackOff,
                "container main can't pull i".into()
            ))
        );
        assert_eq!(pull, of(waiting("ImagePullBackOff"), Value::Null, 0));
        let end = json!({ "terminated": { "exitCode": 3, "reason": "Error" } });
        let crash = of(waiting("CrashLoopBackOff"), end.clone(), 2);
        assert_eq!(
            crash.as_ref().unwrap().message,
            "container main keeps crashing, with exit code 3"
        );
        assert_eq!(crash, of(json!({ "running": {} }), end.clone(), 3));
        assert_eq!(crash, of(end, Value::Null, 3));
        assert_eq!(of(waiting("ContainerCreating"), Value::Null, 0), None);
    }

    #[test]
    fn running_out_of_memory_is_not_just_a_crash() {
        let killed = json!({ "terminated": { "exitCode": 137, "reason": "OOMKilled" } });
        assert_eq!(
            of(waiting("CrashLoopBackOff"), killed, 1).unwrap().reason,
            "OOMKilled"
        );
    }

    #[test]
    fn an_event_counts_only_while_it_can_still_be_true() {
        let warnings = [json!({ "reason": "FailedMount", "message": "no secret" })];
        let status = |truth: &str| json!({ "conditions": [{ "type": "PodReadyToStartContainers", "status": truth }] });
        assert_eq!(
            Trouble::of_waiting(&status("False"), &warnings)
                .unwrap()
                .reason,
            "FailedMount"
        );
        assert_eq!(Trouble::of_waiting(&status("True"), &warnings), None);
    }
}
