//! Plays a gateway: it says that routes are accepted, and serves nothing.

use api_types::{items, now, text};
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, PatchParams},
};
use kube_cache::watch;
use serde_json::{Value, json};

use crate::{NODE, play::status_patch, stand_ins::GATEWAY_API};

/// The kinds of route.
pub fn kinds() -> [ApiResource; 2] {
    ["HTTPRoute", "GRPCRoute"]
        .map(|kind| ApiResource::from_gvk(&GroupVersionKind::gvk(GATEWAY_API, "v1", kind)))
}

/// Gives the plane its two Gateways, of a class that stands for Envoy Gateway, if it serves those kinds.
pub async fn add_gateways(client: &Client) -> kube::Result<()> {
    let gateways = render::gateway::named(&Default::default());
    let namespace = &gateways[0].namespace;
    let listeners = json!([{ "name": "http", "protocol": "HTTP", "port": 80 }]);
    let spec = json!({ "gatewayClassName": NODE, "listeners": listeners });
    let kind = |kind| ApiResource::from_gvk(&GroupVersionKind::gvk(GATEWAY_API, "v1", kind));
    let objects = [
        (
            watch::resource::<Namespace>(),
            "",
            namespace.as_str(),
            json!({}),
        ),
        (
            kind("GatewayClass"),
            "",
            NODE,
            json!({ "controllerName": render::gateway::ENVOY_CONTROLLER }),
        ),
        (kind("Gateway"), namespace, &gateways[0].name, spec.clone()),
        (kind("Gateway"), namespace, &gateways[1].name, spec),
    ];
    for (resource, namespace, name, spec) in objects {
        let object = DynamicObject::new(name, &resource).data(json!({ "spec": spec }));
        match watch::api(client, &resource, namespace)
            .create(&Default::default(), &object)
            .await
        {
            Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => {}
            outcome => drop(outcome?),
        }
    }
    Ok(())
}

/// An answer that somebody else has given for this generation stays.
pub async fn play(api: Api<DynamicObject>, route: Value) -> kube::Result<()> {
    let generation = &route["metadata"]["generation"];
    let mut answers = items(&route["status"]["parents"])
        .iter()
        .flat_map(|parent| items(&parent["conditions"]));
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
    let answer = |parent| json!({ "parentRef": parent, "controllerName": "pavane.dev/simulator", "conditions": [accepted] });
    let status = status_patch(
        &route,
        json!({ "parents": Vec::from_iter(parents.iter().map(answer)) }),
    );
    api.patch_status(
        text(&route["metadata"]["name"]),
        &PatchParams::default(),
        &status,
    )
    .await
    .map(drop)
}
