//! Plays a gateway: it says that routes are accepted, and serves nothing.

use api_types::{items, now, text};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, PatchParams},
};
use serde_json::{Value, json};

use crate::{play::status_patch, stand_ins::GATEWAY_API};

pub fn kinds() -> [ApiResource; 2] {
    ["HTTPRoute", "GRPCRoute"].map(|kind| ApiResource::from_gvk(&GroupVersionKind::gvk(GATEWAY_API, "v1", kind)))
}

/// An answer that somebody else has given for this generation stays.
pub async fn play(api: Api<DynamicObject>, route: Value) -> kube::Result<()> {
    let generation = &route["metadata"]["generation"];
    let mut answers = items(&route["status"]["parents"]).iter().flat_map(|parent| items(&parent["conditions"]));
    let parents = items(&route["spec"]["parentRefs"]);
    let is_going = route["metadata"]["deletionTimestamp"].is_string();
    if is_going
        || parents.is_empty()
        || answers.any(|answer| [generation, &Value::Null].contains(&&answer["observedGeneration"]))
    {
        return Ok(());
    }
    let accepted = json!({
        "type": "Accepted",
        "status": "True",
        "reason": "Accepted",
        "message": "simulated",
        "observedGeneration": generation,
        "lastTransitionTime": now(),
    });
    let answer =
        |parent| json!({ "parentRef": parent, "controllerName": "pavane.dev/simulator", "conditions": [accepted] });
    let status = status_patch(&route, json!({ "parents": Vec::from_iter(parents.iter().map(answer)) }));
    api.patch_status(text(&route["metadata"]["name"]), &PatchParams::default(), &status).await.map(drop)
}
