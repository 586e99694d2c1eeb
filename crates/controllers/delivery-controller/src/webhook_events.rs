//! A Trigger's `status.heard`, which any replica may write.

use api_types::{Problem, Reason, Trigger, WebhookEvents};
use controller_runtime::Writer;
use kube::{Api, api::Patch};
use serde_json::json;

const MOST_RACES: usize = 8;

/// Changes it as it is stored now, and gives the result.
pub async fn change(
    write: &Writer,
    trigger: &Trigger,
    change: impl Fn(&mut WebhookEvents) -> Result<(), Problem>,
) -> Result<WebhookEvents, Problem> {
    let api = Api::<Trigger>::namespaced(write.client.clone(), trigger.org());
    let mut races = 0;
    loop {
        let stored = Writer::call("read the Trigger", api.get(trigger.name())).await?;
        let mut events = stored.status.details.heard.clone().unwrap_or_default();
        change(&mut events)?;
        let Some(changed) =
            api_types::merge_patch(&json!(stored.status.details.heard), &json!(events))
        else {
            return Ok(events);
        };
        let patch = Patch::Merge(
            json!({ "metadata": { "resourceVersion": stored.metadata.resource_version }, "status": { "heard": changed } }),
        );
        match Writer::call(
            "write the Trigger",
            api.patch_status(trigger.name(), &write.patch_params(), &patch),
        )
        .await
        {
            Err(problem) if problem.reason == Reason::Superseded && races < MOST_RACES => {
                races += 1
            }
            written => return written.map(|_| events),
        }
    }
}
