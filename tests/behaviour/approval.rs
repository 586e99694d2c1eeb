//! Every way to change what runs in a guarded environment.

use crate::prelude::*;

fn settings(general: &str, development: &str) -> Value {
    let values =
        json!([{ "value": general }, { "environment": "development", "value": development }]);
    ours(
        "ConfigurationGroup",
        "settings",
        json!({ "configurations": [{ "key": "mode", "values": values }] }),
    )
}

/// `cart` in the binding flow and `web` in the track flow run in `production`, which is guarded. Gives a developer who
/// may write everything and approve nothing.
fn guarded(lab: &Lab) -> Plane {
    let uses = "envFrom: [{configurationGroupRef: {name: settings}}]";
    let mut cart = service("cart", "cart:1");
    cart[2] = with(
        cart[2].clone(),
        &format!("spec: {{application: {{{uses}}}, apis: {{api: {{type: REST}}}}}}"),
    );
    let mut web = tracked("web", "web:1");
    web[2] = with(
        web[2].clone(),
        "spec: {configuration: {application: {envFrom: [{configurationGroupRef: {name: tracked}}]}}}",
    );
    let mut open = pipeline(&[("development", "production")]);
    lab.apply([
        open.clone(),
        settings("calm", "calm"),
        group("tracked", "k", "1"),
        secret("token", json!({ "k": "1" })),
    ]);
    lab.apply(cart.into_iter().chain(web).chain(service("toy", "toy:1")));
    for name in ["cart", "web"] {
        lab.control.ready(&format!("Component/{name}"));
        lab.pavane(&["promote", name, "--to=production"]).ok();
    }
    open["spec"]["promotionPaths"][0]["targetEnvironmentRefs"][0]["requiresApproval"] = json!(true);
    lab.apply([open]);
    lab.control.ready("DeploymentPipeline/default");
    let rights = "[{apiGroups: [openchoreo.dev, ''], resources: ['*'], verbs: [get, list, watch, create, update, patch, delete]}]";
    lab.apply(grant("developer", false, rights));
    lab.share_projects();
    Plane::connect(&lab.kubeconfig_of(0, "developer", "staff"), &lab.org)
}

#[test]
fn whatever_changes_or_removes_production_needs_approval() {
    let lab = Lab::shared();
    let developer = guarded(&lab);
    let endpoint = lab
        .control
        .one("Endpoint", &format!("{}=production", labels::ENVIRONMENT));
    let endpoint = format!("Endpoint/{}", text(&endpoint["metadata"]["name"]));
    let mut allowed = Vec::new();
    let home = lab.home_in("production").cluster.namespace;
    let mut expect_refusal = |what: &str, outcome: Result<(), String>| {
        if !outcome
            .as_ref()
            .is_err_and(|error| error.contains("lacks the verb approve"))
        {
            allowed.push(format!("{what}: {outcome:?}"));
        }
    };

    let api_binding =
        json!({ "apiName": "extra", "apiClassName": "default", "environmentName": "production" });
    let creations = [
        settings("wild", "calm"),
        group("tracked", "k", "2"),
        with(
            group("shadow", "mode", "wild"),
            "metadata: {labels: {openchoreo.dev/project: default, openchoreo.dev/name: settings}}",
        ),
        secret("token", json!({ "k": "2" })),
        ours("APIBinding", "extra", api_binding),
        release(
            "stray",
            &[with(
                config("c", "1"),
                &format!("metadata: {{namespace: {home}}}"),
            )],
        ),
        with(
            pipeline(&[("production", "staging")]),
            "metadata: {name: own}",
        ),
    ];
    for manifest in creations {
        expect_refusal(
            &name_of(&manifest),
            developer.try_apply(&manifest).map(drop),
        );
    }
    let owner =
        "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: bait, uid: '0'}]}";
    let patches = [
        (
            "ServiceClass/default",
            "spec: {deploymentTemplate: {replicas: 0}}",
        ),
        (
            "APIClass/default",
            "spec: {restPolicy: {defaults: {cors: {allowOrigins: ['*']}}}}",
        ),
        (
            "DeployableArtifact/web",
            "spec: {configuration: {application: {args: [wild]}}}",
        ),
        (&endpoint, "spec: {backendRef: {basePath: /wild}}"),
        ("Component/web", "spec: {type: APIProxy}"),
        (
            "Secret/token",
            "metadata: {labels: {openchoreo.dev/environment: development}}",
        ),
        ("Secret/token", "metadata: {labels: null}"),
        (
            "Release/cart-production",
            "metadata: {annotations: {pavane.dev/withheld: '[\"x\"]'}}",
        ),
        (
            "ConfigurationGroup/settings",
            "metadata: {labels: {openchoreo.dev/name: other}}",
        ),
        (
            "Environment/production",
            "spec: {gateway: {dnsPrefix: wild}}",
        ),
        (
            "DataPlane/default",
            "spec: {registry: {prefix: wild.example}}",
        ),
        (
            "DeploymentPipeline/default",
            "spec: {promotionPaths: [{sourceEnvironmentRef: development, targetEnvironmentRefs: [{name: production}]}]}",
        ),
        ("ServiceBinding/cart-production", owner),
    ];
    for (object, patch) in patches {
        expect_refusal(
            &format!("{object} {patch}"),
            developer.try_patch(object, None, yaml(patch)).map(drop),
        );
    }
    lab.control
        .annotate("Environment/production", labels::CASCADE, "true");
    let deletions = [
        &endpoint,
        "Secret/token",
        "ConfigurationGroup/settings",
        "ServiceClass/default",
        "Release/cart-production",
        "ServiceBinding/cart-production",
        "Deployment/web-production",
        "DeployableArtifact/web",
        "DeploymentTrack/web",
        "Component/cart",
        "DeploymentPipeline/default",
        "Project/default",
        "Environment/production",
    ];
    for object in &deletions {
        expect_refusal(&format!("deleting {object}"), developer.try_delete(object));
    }
    assert_eq!(allowed, [""; 0]);
}

#[test]
fn an_edit_that_touches_only_other_environments_needs_none_and_an_approved_value_is_in_the_history()
{
    let lab = Lab::shared();
    let developer = guarded(&lab);
    let for_development = "metadata: {labels: {openchoreo.dev/environment: development}}";
    for manifest in [
        settings("calm", "wild"),
        group("unused", "k", "1"),
        with(secret("own", json!({ "k": "1" })), for_development),
        workload("cart", "cart:2"),
        with(
            pipeline(&[("development", "staging")]),
            "metadata: {name: short}",
        ),
    ] {
        developer.apply(&manifest);
    }
    developer.annotate("ServiceClass/default", "note", "read");
    for object in [
        "Component/toy",
        "Deployment/web",
        "Secret/own",
        "ConfigurationGroup/unused",
        "Service/cart",
    ] {
        developer.try_delete(object).unwrap();
    }

    lab.apply([settings("approved", "wild")]);
    let history = || {
        lab.pavane(&["history", "cart", "--env=production", "-ojson"])
            .json()
    };
    becomes(|| items(&history()).len(), 2);
    assert_eq!(
        json!([
            history()[1]["approver"],
            history()[1]["current"],
            history()[0]["current"]
        ]),
        json!(["admin", true, false])
    );
}
