//! Stands in for a controller: acts on each version of each object of a kind.

use std::time::Duration;

use futures::StreamExt;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, Patch},
};
use kube_cache::{
    is_status,
    watch::{self, Event, Target},
};
use serde_json::{Value, json};

pub(crate) async fn each<F: Future<Output = kube::Result<()>>>(
    client: Client,
    kind: ApiResource,
    play: fn(Api<DynamicObject>, Value) -> F,
) {
    let (sender, mut objects) = tokio::sync::mpsc::unbounded_channel();
    let follow = Target::new(&client, kind.clone(), "").follow(move |event| {
        if let Ok(Event::Apply(object) | Event::InitApply(object)) = event {
            let _ = sender.send(object);
        }
    });
    let work = futures::stream::poll_fn(move |task| objects.poll_recv(task)).for_each_concurrent(
        8,
        move |object: DynamicObject| {
            let api = watch::api(
                &client,
                &kind,
                object.metadata.namespace.as_deref().unwrap_or_default(),
            );
            // A conflict means a newer version, which the watch brings.
            async move {
                while play(api.clone(), json!(object)).await.is_err_and(|error| {
                    ![403, 404, 409, 422]
                        .iter()
                        .any(|code| is_status(&error, *code))
                }) {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            }
        },
    );
    futures::join!(follow, work);
}

/// Replaces the status of exactly the version that was seen.
pub(crate) fn status_patch(object: &Value, status: Value) -> Patch<Value> {
    Patch::Merge(
        json!({ "metadata": { "resourceVersion": object["metadata"]["resourceVersion"] }, "status": status }),
    )
}
