//! What was public by default stays so, and nothing else becomes it.

use api_types::{EndpointSpec, ServiceBindingSpec, labels};
use fixtures::*;

use super::{summary, view};
use crate::{Placement, upgrade};

const WAS_PUBLIC: &str =
    "status: {endpoints: [{name: api, type: REST, public: {host: h, port: 443}}]}";
const NO_LEVEL: &str = "spec: {apis: {api: {type: REST}, new: {type: REST}}}";

fn earlier(patch: &str) -> Value {
    with(
        with(
            with(binding("cart", "development", "cart:1"), NO_LEVEL),
            WAS_PUBLIC,
        ),
        patch,
    )
}

fn edits_of(binding: Value) -> Vec<Value> {
    let [.., service] = service("cart", "cart:1");
    let view = view([binding.clone(), with(service, NO_LEVEL)]);
    upgrade::of_binding(&view, &typed::<ServiceBindingSpec>(binding))
        .into_iter()
        .map(|edit| edit.wanted)
        .collect()
}

fn levels(manifest: &Value) -> Value {
    json!(["api", "new"].map(|name| &manifest["spec"]["apis"][name]["rest"]["exposeLevels"]))
}

#[test]
fn public_is_written_into_what_was_published_and_into_its_source() {
    let edits = edits_of(earlier("{}"));
    assert_eq!(
        Vec::from_iter(edits.iter().map(name_of)),
        ["ServiceBinding/cart-development", "Service/cart"]
    );
    assert!(
        edits
            .iter()
            .all(|edited| levels(edited) == json!([["Public"], null]))
    );
    // After a crash between the two.
    assert_eq!(
        Vec::from_iter(edits_of(edits[0].clone()).iter().map(name_of)),
        ["Service/cart"]
    );
}

#[test]
fn nothing_is_written_into_what_is_new_unpublished_or_has_a_level() {
    for patch in [
        "status: {format: 3}",
        "status: null",
        "spec: {apis: {api: {rest: {exposeLevels: [Organization]}}}}",
    ] {
        assert_eq!(edits_of(earlier(patch)), [Value::Null; 0], "{patch}");
    }
}

#[test]
fn the_old_file_and_an_old_revision_keep_the_level_until_one_is_named() {
    let upgraded = edits_of(earlier("{}")).remove(0);
    assert_eq!(
        levels(&upgrade::keep_public(&upgraded, &earlier("{}")).unwrap()),
        json!([["Public"], null])
    );
    let closed = with(
        upgraded.clone(),
        "spec: {apis: {api: {rest: {exposeLevels: [Project]}}}}",
    );
    assert_eq!(
        [
            upgrade::keep_public(&upgraded, &closed),
            upgrade::keep_public(&closed, &earlier("{}"))
        ],
        [None, None]
    );

    let now = Placement::of(&view([upgraded.clone()]), &summary(&upgraded)).unwrap();
    let level = |format: Value| {
        let data = json!({ "spec": earlier("{}")["spec"], "format": format });
        levels(&json!({ "spec": upgrade::revision_spec(&data, &now) }))[0].take()
    };
    assert_eq!(
        [level(Value::Null), level(3.into())],
        [json!(["Public"]), Value::Null]
    );
}

#[test]
fn an_endpoint_of_either_origin_is_made_public_with_its_tracks_artifacts() {
    let [_, track, mut artifact, deployment] = tracked("cart", "cart:1");
    let template = &mut artifact["spec"]["configuration"]["endpointTemplates"][0]["spec"];
    *template = with(template.take(), "networkVisibilities: null");
    let mut endpoint = made_by(&deployment, ours("Endpoint", "cart-api", template.clone()));
    endpoint["metadata"]["labels"] = deployment["metadata"]["labels"].clone();
    endpoint["metadata"]["labels"][labels::DEPLOYMENT] = "first".into();
    let endpoint = logically("api", endpoint);

    for (status, is_published) in [
        (WAS_PUBLIC, true),
        ("status: {address: 'https://h'}", true),
        ("{}", false),
    ] {
        let endpoint = with(endpoint.clone(), status);
        assert_eq!(
            upgrade::of_endpoint(&typed::<EndpointSpec>(endpoint.clone())).is_some(),
            is_published
        );
        let view = view([
            track.clone(),
            artifact.clone(),
            deployment.clone(),
            endpoint,
        ]);
        let edited = upgrade::of_deployment(&view, &summary(&deployment));
        let names = Vec::from_iter(edited.iter().map(|edit| name_of(&edit.wanted)));
        assert_eq!(
            names,
            Vec::from_iter(is_published.then_some("DeployableArtifact/cart"))
        );
    }
}
