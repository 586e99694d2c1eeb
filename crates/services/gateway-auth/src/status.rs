//! Says in each AuthPolicy's `Ready` whether it is in force.

use std::{collections::HashMap, sync::Arc, time::Duration};

use api_types::{Problem, Reason, now};
use kube::api::{Patch, PatchParams};
use kube_cache::watch;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::policies::{Policies, Policy, resource};

/// Replicas may see things differently, so none repeats itself sooner than this.
const REPEAT: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(5);

fn condition(policy: &Policy) -> Option<Value> {
    let readiness = match &policy.guard {
        Ok(guard) => guard.readiness()?,
        Err(cause) => Err(Problem::invalid(
            "spec",
            format!("{cause}; gateway-auth may need an upgrade"),
        )),
    };
    let (status, reason, message) = match readiness {
        Ok(()) => (
            "True",
            Reason::ResourcesActive.to_string(),
            "it is in force".into(),
        ),
        Err(problem) => ("False", problem.reason, problem.message),
    };
    Some(
        json!({ "type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": policy.generation }),
    )
}

/// Writes each policy's status when it changes, for as long as it is polled.
pub async fn report(client: kube::Client, policies: Arc<Policies>) {
    // By UID.
    let mut said = HashMap::<String, (Value, Instant)>::new();
    loop {
        said.retain(|_, (_, at)| at.elapsed() < REPEAT);
        for (name, policy) in policies.all() {
            let Some(condition) = condition(&policy) else {
                continue;
            };
            let is_stored = condition
                .as_object()
                .into_iter()
                .flatten()
                .all(|(key, value)| policy.stored[key] == *value);
            if is_stored
                || said
                    .get(&policy.uid)
                    .is_some_and(|(last, _)| *last == condition)
            {
                continue;
            }
            let mut dated = condition.clone();
            dated["lastTransitionTime"] = json!(now());
            let patch = Patch::Merge(
                json!({ "metadata": { "uid": policy.uid }, "status": { "conditions": [dated] } }),
            );
            match watch::api(&client, &resource(), &name.namespace)
                .patch_status(&name.name, &PatchParams::default(), &patch)
                .await
            {
                Ok(_) => drop(said.insert(policy.uid.clone(), (condition, Instant::now()))),
                Err(error) => {
                    tracing::warn!(%name, "can't write the status: {}", kube_cache::describe(&error))
                }
            }
        }
        let _ = tokio::time::timeout(RETRY, policies.changed.notified()).await;
    }
}
