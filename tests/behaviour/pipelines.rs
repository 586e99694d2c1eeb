//! An edit of a pipeline moves nothing that runs.

use crate::prelude::*;

fn running(lab: &Lab) -> Vec<String> {
    let names = ["development", "staging", "production", "hotfix"];
    let each = |name: &&str| {
        lab.home_in(name)
            .names(&["Deployment"])
            .into_iter()
            .map(|_| name.to_string())
            .collect::<Vec<_>>()
    };
    names.iter().flat_map(each).collect()
}

#[test]
fn a_binding_stays_in_its_environment_whatever_the_pipeline_becomes() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1").into_iter().chain([ours(
        "Environment",
        "hotfix",
        json!({}),
    )]));
    lab.control.ready("Component/cart");
    let image = || {
        lab.control.get("ServiceBinding/cart")["spec"]["workloadSpec"]["containers"]["main"]["image"].clone()
    };

    lab.apply([pipeline(&[
        ("production", "staging"),
        ("staging", "development"),
    ])]);
    lab.control.reports(
        "Service/cart",
        "FirstEnvironmentChanged",
        &["stays as it is in development", "start in production"],
    );
    assert_eq!(running(&lab), ["development"]);

    let paths = [
        ("hotfix", "production"),
        ("development", "staging"),
        ("staging", "production"),
    ];
    lab.apply([pipeline(&paths), workload("cart", "cart:2")]);
    becomes(image, "cart:2");
    lab.control.ready("ServiceBinding/cart");
    lab.control.ready("Service/cart");
    assert_eq!(running(&lab), ["development"]);

    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    lab.apply([pipeline(&paths[2..])]);
    lab.control
        .reports("Service/cart", "FirstEnvironmentChanged", &[]);
    assert_eq!(running(&lab), ["development", "staging"]);
    lab.control.remove("ServiceBinding/cart");
    lab.control.reports(
        "Service/cart",
        "BindingConflict",
        &["ServiceBinding cart-staging already runs"],
    );
    becomes(|| running(&lab), ["staging"]);
}

#[test]
fn a_second_binding_in_one_environment_is_refused_and_never_runs() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    let second = ours(
        "ServiceBinding",
        "again",
        lab.control.ready("ServiceBinding/cart")["spec"].clone(),
    );
    assert_has(
        lab.control.try_apply(&second).unwrap_err(),
        &["ServiceBinding cart already runs"],
    );
    lab.unchecked().apply(&second);
    lab.control
        .reports("ServiceBinding/again", "BindingConflict", &[]);
    assert_eq!(running(&lab), ["development"]);
}

#[test]
fn auto_deploy_does_not_follow_a_pipeline_that_is_written_backwards() {
    let lab = Lab::shared();
    let [component, track, ..] = tracked("cart", "");
    let on_track = |name: &str| {
        with(
            build(name, "cart", "argo", "app"),
            "metadata: {labels: {openchoreo.dev/deployment-track: main}}",
        )
    };
    lab.apply([
        component,
        with(track, "spec: {autoDeploy: true}"),
        on_track("first"),
    ]);
    lab.control.ready("Build/first");
    lab.apply([pipeline(&[("production", "development")])]);
    lab.control.ready("DeploymentPipeline/default");
    lab.apply([on_track("second")]);
    lab.control.reports(
        "Build/second",
        "FirstEnvironmentChanged",
        &["now begins in production"],
    );
    assert_eq!(
        lab.control.one("Deployment", "")["spec"]["deploymentArtifactRef"],
        "first"
    );
}
