//! What can be added without a change to the pipeline: a second target, and a component type.

use std::sync::Arc;

use api_types::{Application, DataPlaneSpec, DeploymentSpec, Problem, ServiceBindingSpec};
use fixtures::*;
use hierarchy::Target;
use render::{App, BuiltInType, Manifest, types::BuiltInTypes};

use super::{cart, kinds, one, summary, view};
use crate::{AnyBinding, DeploymentPlan, binding_flow::input};

#[test]
fn one_input_is_planned_for_two_targets() {
    let manifest = cart(
        "spec: {apis: {api: {type: REST}}, workloadSpec: {containers: {main: {image: 'default-cart:1'}}}}",
    );
    let view = view([manifest.clone()]);
    let object = typed::<ServiceBindingSpec>(manifest);
    let binding = AnyBinding::from(&object);
    let input = input::read(&view, &binding, &binding.own_settings(&view));

    let main = view.main_target("development").unwrap();
    let elsewhere =
        "spec: {gateway: {publicVirtualHost: west.test}, registry: {prefix: registry.west.test}}";
    let second = Target {
        environment: main.environment.clone(),
        plane: Arc::new(typed::<DataPlaneSpec>(with(
            main.plane.to_value(),
            elsewhere,
        ))),
    };
    let planned = [main, second].map(|target| {
        let version = input
            .plan(&view, &target, &object, &mut Default::default())
            .version
            .unwrap();
        json!([
            one(&version.staged.objects, "HTTPRoute")["spec"]["hostnames"][0],
            version.image
        ])
    });
    assert_eq!(
        planned,
        [
            json!(["dev.public.test", "registry.test/default-cart:1"]),
            json!(["dev.west.test", "registry.west.test/default-cart:1"]),
        ]
    );
}

/// One pod on each node.
#[derive(Debug)]
struct Agent;

impl BuiltInType for Agent {
    fn base_pod(&self) -> Result<Value, Problem> {
        Ok(yaml("spec: {hostNetwork: true}"))
    }

    fn objects(&self, app: &App, pod: Value) -> Result<Vec<Manifest>, Problem> {
        let body =
            json!({ "spec": { "selector": { "matchLabels": app.labels }, "template": pod } });
        Ok(vec![(
            app.names.id("agent"),
            render::manifest(
                "apps/v1",
                "DaemonSet",
                &app.names.deployment(),
                &app.labels,
                body,
            ),
        )])
    }

    fn ignored_fields(&self, _: &Application) -> Vec<&'static str> {
        Vec::new()
    }
}

#[test]
fn a_new_component_type_gets_configuration_and_hooks() {
    let mut parts = tracked("cart", "cart:1");
    parts[0]["spec"]["type"] = "Agent".into();
    parts[2]["spec"]["configuration"]["application"] = yaml(
        "{envFrom: [{configurationGroupRef: {name: g}}], hooks: {preDeploy: {command: [migrate]}}}",
    );
    let view = view(parts.iter().cloned().chain([group("g", "k", "v")]));
    let types = BuiltInTypes::default().with("Agent", Agent);
    let plan = DeploymentPlan::resolve(
        &view,
        &types,
        &summary(&parts[3]),
        &typed::<DeploymentSpec>(parts[3].clone()),
    );
    let objects = plan
        .unwrap()
        .next_state(&view, false)
        .unwrap()
        .desired_state
        .objects;

    assert_eq!(
        kinds(&objects),
        ["ConfigMap", "DaemonSet", "ConfigMap", "Job"]
    );
    let pod = &one(&objects, "DaemonSet")["spec"]["template"]["spec"];
    let main = &pod["containers"][0];
    assert_eq!(
        json!([pod["hostNetwork"], main["image"], main["env"][0]["name"]]),
        json!([true, "cart:1", "K"])
    );
}
