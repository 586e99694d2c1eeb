//! Carries out the requests of people who may change a Secret, and may not read it.

use std::collections::BTreeMap;

use api_types::{Problem, ProjectSpec, Reason, SecretChange, labels};
use controller_runtime::{Cx, ProjectSecret, Writer, is_status};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    api::{DeleteParams, Patch, Preconditions},
};
use serde_json::json;

fn exactly(secret: &ProjectSecret) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions {
        uid: Some(secret.uid.clone()),
        resource_version: None,
    })
}

/// Changes the one of `secrets` that has the request's labels, by which admission has judged it, and deletes the request.
pub async fn carry_out(
    cx: &Cx<ProjectSpec>,
    change: SecretChange,
    request: &ProjectSecret,
    secrets: &[ProjectSecret],
) -> Result<(), Problem> {
    let api = Api::<Secret>::namespaced(cx.write.client.clone(), cx.namespace());
    let place = |secret: &ProjectSecret| {
        secret
            .environment
            .as_ref()
            .map(|name| cx.environment_name(name))
    };
    let mut targets = secrets.iter().filter(|secret| {
        secret.logical_name == request.logical_name && place(secret) == place(request)
    });
    let is_done = match targets.next() {
        Some(target) => {
            Writer::call(format!("change Secret {}", target.stored_as), async {
                match send(cx, &api, change, request, target).await {
                    // It can never work, as when the Secret is immutable. The server's words may quote a value.
                    Err(error) if is_status(&error, 422) => Ok(false),
                    sent => sent.map(|()| true),
                }
            })
            .await?
        }
        None => change == SecretChange::Delete,
    };
    if !is_done {
        let message = format!(
            "the request {} is dropped: no Secret has its labels, or that one can't take it",
            request.stored_as
        );
        cx.event(true, Reason::InvalidConfiguration, &message);
    }
    Writer::call(
        "delete a request",
        api.delete(&request.stored_as, &exactly(request)),
    )
    .await
    .map(drop)
}

async fn send(
    cx: &Cx<ProjectSpec>,
    api: &Api<Secret>,
    change: SecretChange,
    request: &ProjectSecret,
    target: &ProjectSecret,
) -> kube::Result<()> {
    let data = match change {
        SecretChange::Delete => {
            return api
                .delete(&target.stored_as, &exactly(target))
                .await
                .map(drop);
        }
        SecretChange::DeleteKeys => json!(BTreeMap::from_iter(
            request.data.keys().map(|key| (key, ()))
        )),
        SecretChange::Set => json!(request.data),
    };
    // The annotation gives it a new version even if no value changes, which is what the asker waits for.
    let metadata =
        json!({ "uid": target.uid, "annotations": { labels::LAST_CHANGE: request.stored_as } });
    let patch = Patch::Merge(json!({ "metadata": metadata, "data": data }));
    api.patch_metadata(&target.stored_as, &cx.write.patch_params(), &patch)
        .await
        .map(drop)
}
