mod apis;
mod backups;
mod bindings;
mod both_flows;
mod connections;
mod deployments;
mod desired_states;
mod domains;
mod endpoints;
mod extensions;
mod gateways;
mod previews;
mod processes;
mod promotions;
mod releases;
mod resources;
mod settings;
mod takeovers;
mod types;
mod upgrades;

use api_types::{Problem, Release, ServiceBindingSpec, text};
use fixtures::*;
use hierarchy::{Summary, View};

use crate::{ReleasePlan, release_of};

const JWT: &str = "restPolicy: {defaults: {authentication: {type: jwt, jwt: {jwks: 'https://keys.test', issuer: i}}}}";

/// The defaults, the Component `cart`, and `own`.
fn view(own: impl IntoIterator<Item = Value>) -> View {
    View::of(
        ORG,
        organization([component("cart", "Service")].into_iter().chain(own)),
    )
}

fn summary(manifest: &Value) -> Summary {
    Summary::of_manifest(&stored(manifest.clone())).unwrap()
}

/// `cart`'s ServiceBinding in development, with a merge patch. An API that names no level is made public.
fn cart(patch: &str) -> Value {
    let mut cart = with(binding("cart", "development", "cart:1"), patch);
    let apis = cart["spec"].get_mut("apis").and_then(Value::as_object_mut);
    for api in apis
        .into_iter()
        .flat_map(|all| all.values_mut())
        .filter(|api| api["rest"]["exposeLevels"].is_null())
    {
        api["rest"]["exposeLevels"] = json!(["Public"]);
    }
    cart
}

fn plan(
    binding: Value,
    own: impl IntoIterator<Item = Value>,
    current: Option<&Release>,
) -> Result<ReleasePlan, Problem> {
    release_of(
        &view(own.into_iter().chain([binding.clone()])),
        &typed::<ServiceBindingSpec>(binding),
        current,
    )
}

fn kinds(objects: &[(String, Value)]) -> Vec<&str> {
    objects
        .iter()
        .map(|(_, object)| text(&object["kind"]))
        .collect()
}

fn objects(plan: &ReleasePlan) -> Vec<(String, Value)> {
    plan.release
        .as_ref()
        .unwrap_or_else(|| panic!("{:?}", plan.problems))
        .spec
        .objects()
}

fn one(objects: &[(String, Value)], kind: &str) -> Value {
    objects
        .iter()
        .find(|(_, object)| object["kind"] == kind)
        .unwrap()
        .1
        .clone()
}

fn main_container(objects: &[(String, Value)]) -> Value {
    one(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0].clone()
}
