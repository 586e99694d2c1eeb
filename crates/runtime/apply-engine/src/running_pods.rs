//! What the pods of a healthy Deployment say that it does not: which bytes they run, and whether they keep crashing.

use std::time::Duration;

use api_types::{Digests, Problem, items, text};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{Api, api::ListParams};
use serde_json::{Value, json};

use crate::{Cluster, kinds, wanted::Wanted};

/// The kubelet too forgets a container's crashes once it has run for this long.
const LONG_RUN: Duration = Duration::from_secs(600);

/// A container that runs now, and has not yet outlasted the run that ended in its last crash.
#[derive(Debug, PartialEq)]
pub struct Relapse {
    pub message: String,
    /// Whether it has crashed more than once.
    pub is_repeated: bool,
    /// The time until it counts as healthy.
    pub left: Duration,
}

/// What was found.
#[derive(Debug, Default, PartialEq)]
pub struct RunningPods {
    pub digests: Digests,
    pub relapse: Option<Relapse>,
    pub restarts: Option<api_types::Restarts>,
}

/// The selector of a component's Deployment or StatefulSet.
pub fn selector(wanted: &Wanted) -> Option<String> {
    let labels = wanted.body["spec"]["selector"]["matchLabels"].as_object()?;
    if ![kinds::DEPLOYMENT, kinds::STATEFUL_SET].contains(&wanted.key.kind)
        || !labels.contains_key("component-name")
    {
        return None;
    }
    let pairs: Vec<String> = labels
        .iter()
        .map(|(key, value)| format!("{key}={}", text(value)))
        .collect();
    Some(pairs.join(","))
}

fn time(value: &Value) -> Option<Timestamp> {
    text(value).parse().ok()
}

/// The digest by which a registry knows the image that a container runs. One that was only loaded has none.
fn digest(pod: &Value, container: &Value) -> Option<(String, String)> {
    let (repository, digest) = text(&container["imageID"]).split_once('@')?;
    let asked = items(&pod["spec"]["containers"])
        .iter()
        .find(|asked| asked["name"] == container["name"])?;
    let untagged = render::image::with_tag(text(&asked["image"]), "");
    repository
        .ends_with(untagged.trim_end_matches(':'))
        .then(|| (text(&container["name"]).into(), digest.into()))
}

/// After a crash, a container must run for twice as long as it did before. So one that only waited for its database is
/// healthy at once, and one that crashes every minute never is.
fn relapse(container: &Value, now: Timestamp) -> Option<Relapse> {
    let end = &container["lastState"]["terminated"];
    // With this reason, its node went down.
    if end["reason"] == "Unknown" {
        return None;
    }
    let lasted: Duration = time(&end["finishedAt"])?
        .duration_since(time(&end["startedAt"])?)
        .try_into()
        .ok()?;
    let running: Duration = now
        .duration_since(time(&container["state"]["running"]["startedAt"])?)
        .try_into()
        .unwrap_or_default();
    if lasted >= LONG_RUN {
        return None;
    }
    let is_repeated = container["restartCount"].as_i64() > Some(1);
    let what = if is_repeated {
        "keeps crashing"
    } else {
        "has crashed once"
    };
    Some(Relapse {
        message: format!(
            "container {} {what}, with exit code {}",
            text(&container["name"]),
            end["exitCode"]
        ),
        is_repeated,
        left: (lasted * 2).min(LONG_RUN).checked_sub(running)?,
    })
}

impl RunningPods {
    /// Reads a Deployment's pods. Where they run different bytes, the newest counts.
    pub fn read(mut pods: Vec<Value>, now: Timestamp) -> Self {
        pods.retain(|pod| {
            pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
        });
        pods.sort_by_key(|pod| time(&pod["metadata"]["creationTimestamp"]));
        let mut found = Self::default();
        let mut relapses = Vec::new();
        for pod in &pods {
            for container in items(&pod["status"]["containerStatuses"]) {
                found.digests.extend(digest(pod, container));
                relapses.extend(relapse(container, now));
                if let Some(count @ 1..) = container["restartCount"].as_i64() {
                    let restarts = found.restarts.get_or_insert_default();
                    let end = &container["lastState"]["terminated"];
                    let ended = time(&end["finishedAt"]).map(Into::into);
                    if end["reason"] == "OOMKilled" {
                        restarts.out_of_memory = restarts.out_of_memory.take().max(ended.clone());
                    }
                    restarts.count += count;
                    restarts.last = restarts.last.take().max(ended);
                }
            }
        }
        found.relapse = relapses
            .into_iter()
            .max_by_key(|relapse| relapse.is_repeated);
        found
    }
}

impl Cluster {
    /// Lists and reads the pods that a selector picks.
    pub(crate) async fn running_pods(
        &self,
        namespace: &str,
        selector: &str,
    ) -> Result<RunningPods, Problem> {
        let api = Api::<Pod>::namespaced(self.client().clone(), namespace);
        let pods = self
            .ask(
                "list pods",
                api.list(&ListParams::default().labels(selector)),
            )
            .await?;
        Ok(RunningPods::read(
            pods.iter().map(|pod| json!(pod)).collect(),
            Timestamp::now(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn pod(image: &str, mut container: Value) -> Value {
        container["name"] = "main".into();
        json!({ "spec": { "containers": [{ "name": "main", "image": image }] }, "status": { "phase": "Running", "containerStatuses": [container] } })
    }

    #[test]
    fn only_a_digest_of_the_images_own_repository_is_one_to_pull_by() {
        for (image, id, expected) in [
            (
                "shop/cart:1",
                "docker.io/shop/cart@sha256:a",
                Some("sha256:a"),
            ),
            (
                "host:5000/cart",
                "host:5000/cart@sha256:a",
                Some("sha256:a"),
            ),
            (
                "cart:1@sha256:a",
                "docker.io/library/cart@sha256:a",
                Some("sha256:a"),
            ),
            ("cart:1", "docker.io/library/import-2030@sha256:a", None),
            ("cart:1", "sha256:a", None),
        ] {
            let found = RunningPods::read(vec![pod(image, json!({ "imageID": id }))], at(0));
            assert_eq!(
                found.digests.get("main").map(String::as_str),
                expected,
                "{id}"
            );
        }
    }

    #[test]
    fn a_container_is_healthy_once_it_has_outlasted_its_last_run() {
        let judge = |reason: &str, restarts: i64, lasted: i64, running: i64| {
            let container = json!({
                "restartCount": restarts,
                "lastState": { "terminated": { "reason": reason, "exitCode": 1, "startedAt": at(0).to_string(), "finishedAt": at(lasted).to_string() } },
                "state": { "running": { "startedAt": at(lasted).to_string() } },
            });
            let found = RunningPods::read(vec![pod("i", container)], at(lasted + running)).relapse;
            found.map(|relapse| (relapse.is_repeated, relapse.left.as_secs()))
        };
        assert_eq!(judge("Error", 1, 45, 44), Some((false, 46)));
        assert_eq!(judge("Error", 2, 45, 44), Some((true, 46)));
        assert_eq!(judge("Error", 2, 45, 91), None);
        assert_eq!(judge("Error", 5, 1, 3), None);
        assert_eq!(judge("OOMKilled", 2, 86_400, 1), None);
        assert_eq!(judge("Unknown", 2, 45, 1), None);
    }
}
