use crate::prelude::*;

#[test]
fn the_example_runs_with_the_older_labels_applied_backwards() {
    let lab = Lab::shared();
    let respell = |manifest: Value| {
        let text = labels::OLDER_SPELLINGS
            .iter()
            .fold(manifest.to_string(), |text, (new, old)| {
                text.replace(&format!("\"{new}\""), &format!("\"{old}\""))
            });
        serde_json::from_str::<Value>(&text).unwrap()
    };
    let all: Vec<Value> = lab
        .example("library")
        .into_iter()
        .rev()
        .map(respell)
        .collect();
    lab.apply(all.clone());
    lab.all_ready(&all);
    let name = names::name(&["catalogue", "catalogue-main"]);
    let selector =
        lab.data.get(&format!("Deployment/{name}"))["spec"]["selector"]["matchLabels"].clone();
    let expected = json!({
        "organization-name": lab.org, "project-name": "default", "environment-name": "development", "component-name": "catalogue", "component-type": "Service",
        "deployment-track-name": "main", "deployment-name": "catalogue-development", "belong-to": "user-workloads", "managed-by": "choreo-deployment-controller",
    });
    assert_eq!(selector, expected);
    assert!(lab.data.has(&format!("HorizontalPodAutoscaler/{name}")));
    let endpoint = lab.control.get(&format!(
        "Endpoint/{}",
        names::name(&["catalogue-development", "books"])
    ));
    assert_eq!(
        endpoint["status"]["address"],
        lab.at("https://dev.openchoreoapis.localhost/default/catalogue/books")
    );
    assert!(lab.data.has(&format!(
        "HTTPRoute/{}",
        names::name(&["gateway-internal", text(&endpoint["metadata"]["name"])])
    )));
    assert_eq!(
        lab.data.one("CronJob", "")["spec"]["timeZone"],
        "Europe/Lisbon"
    );
    assert_eq!(lab.variable("catalogue", "LOG_LEVEL")["value"], "debug");
}

#[test]
fn a_context_that_does_not_resolve_is_named_and_leaves_what_runs() {
    let lab = Lab::shared();
    let all = tracked("cart", "cart:1");
    lab.apply(all.clone());
    lab.control.ready("Component/cart");
    let running = lab.data.one("Deployment", "")["spec"].clone();
    let unchecked = lab.unchecked();
    lab.apply([with(
        all[2].clone(),
        "{metadata: {name: unbuilt}, spec: {targetArtifact: {fromImageRef: null, fromBuildRef: {name: later}}}}",
    )]);
    let overriding = |application: &str| {
        format!("spec: {{configurationOverrides: {{application: {application}}}}}")
    };
    for (change, reason, part) in [
        (
            "spec: {deploymentArtifactRef: typo}".into(),
            "ArtifactNotFound",
            "\"typo\"",
        ),
        (
            "spec: {deploymentArtifactRef: unbuilt}".into(),
            "ArtifactBuildNotFound",
            "\"later\"",
        ),
        (
            overriding("{envFrom: [{configurationGroupRef: {name: absent}}]}"),
            "ConfigurationGroupNotFound",
            "\"absent\"",
        ),
        (
            overriding("{task: {schedule: {cron: often}}}"),
            "InvalidConfiguration",
            "task.schedule.cron",
        ),
    ] {
        unchecked.apply(&with(all[3].clone(), &change));
        lab.control.reports("Deployment/cart", reason, &[part]);
        assert_eq!(lab.data.one("Deployment", "")["spec"], running);
    }
    lab.apply([all[3].clone()]);
    assert_eq!(
        condition(&lab.control.ready("Deployment/cart"), "ArtifactResolved")["reason"],
        "ArtifactResolvedSuccessfully"
    );
}

#[test]
fn an_image_that_can_not_be_pulled_shows_on_the_deployment_and_the_component() {
    let lab = Lab::shared();
    lab.apply(tracked("cart", "fail-pull:1"));
    lab.control
        .reports("Deployment/cart", "ImagePullBackOff", &["fail-pull:1"]);
    lab.control.reports(
        "Component/cart",
        "ImagePullBackOff",
        &["Deployment cart", "fail-pull:1"],
    );
}

#[test]
fn turning_on_autoscaling_never_drops_the_replicas() {
    let lab = Lab::shared();
    lab.control.patch(
        "ServiceClass/default",
        yaml("spec: {deploymentTemplate: {replicas: 3}}"),
    );
    lab.apply(
        service("bound", "image:1")
            .into_iter()
            .chain(tracked("tracked", "image:1")),
    );
    let deployment = |component: &str| {
        lab.data
            .one("Deployment", &format!("component-name={component}"))
    };
    becomes(|| deployment("bound")["status"]["readyReplicas"].clone(), 3);
    lab.control.ready("Deployment/tracked");
    let before = lab.data.select("Pod", "component-name=bound");
    let scaling = "application: {scaling: {hpa: {minReplicas: 1, maxReplicas: 5}}}";
    lab.control
        .patch("Service/bound", yaml(&format!("spec: {{{scaling}}}")));
    lab.control.patch(
        "Deployment/tracked",
        yaml(&format!("spec: {{configurationOverrides: {{{scaling}}}}}")),
    );
    becomes(|| lab.data.names(&["HorizontalPodAutoscaler"]).len(), 2);
    lab.control.ready("Release/bound");
    lab.control.ready("Deployment/tracked");
    assert_eq!(
        (
            deployment("bound")["spec"]["replicas"].clone(),
            lab.data.select("Pod", "component-name=bound")
        ),
        (json!(3), before)
    );

    // What the autoscaler then sets is its own.
    let name = format!(
        "Deployment/{}",
        text(&deployment("tracked")["metadata"]["name"])
    );
    lab.data
        .try_patch(&name, Some("scale"), json!({ "spec": { "replicas": 3 } }))
        .unwrap();
    lab.control
        .annotate("Deployment/tracked", labels::RECONCILE_AT, "now");
    lab.control.until("Deployment/tracked", |found| {
        found["status"]["lastHandledReconcileAt"] == "now"
    });
    assert_eq!(lab.data.get(&name)["spec"]["replicas"], 3);
}

#[test]
fn an_object_with_exactly_a_deployments_labels_is_that_deployments() {
    let lab = Lab::shared();
    lab.apply(tracked("cart", "cart:1"));
    lab.control.ready("Deployment/cart");
    let mut leftover = config("leftover", "1");
    leftover["metadata"]["labels"] =
        lab.data.one("Deployment", "")["spec"]["selector"]["matchLabels"].clone();
    lab.data.apply(&with(
        leftover.clone(),
        "metadata: {name: another, labels: {deployment-name: another}}",
    ));
    lab.data.apply(&leftover);
    lab.data.await_gone("ConfigMap/leftover");
    assert!(lab.data.has("ConfigMap/another"));
}

#[test]
fn a_deletion_takes_exactly_what_is_below_it_and_nothing_of_a_namesake() {
    let lab = Lab::shared();
    let kinds = [
        "Component",
        "DeploymentTrack",
        "DeployableArtifact",
        "Deployment",
        "Endpoint",
    ];
    let on_plane = |component: &str| {
        ["Deployment", "Service", "HTTPRoute"].map(|kind| {
            lab.data
                .select(kind, &format!("component-name={component}"))
        })
    };
    let counts = |component: &str| {
        let is_its = |name: &&String| name.contains(&format!("/{component}"));
        (
            lab.control.names(&kinds).iter().filter(is_its).count(),
            on_plane(component).map(|found| found.len()),
        )
    };
    // Both have a track `main`, a Deployment `first` and an endpoint `api`.
    lab.apply(tracked("sibling", "image:1"));
    lab.control.ready("Component/sibling");
    let untouched = on_plane("sibling");
    for (kind, left) in [("Deployment", 3), ("DeploymentTrack", 1), ("Component", 0)] {
        lab.apply(tracked("cart", "image:1"));
        lab.control.ready("Deployment/cart");
        assert_eq!(counts("cart"), (5, [1, 1, 1]));
        lab.control.remove(&format!("{kind}/cart"));
        assert_eq!(counts("cart"), (left, [0, 0, 0]), "{kind}");
    }
    lab.apply(tracked("cart", "image:1"));
    lab.control.ready("Deployment/cart");
    lab.control.patch(
        "DeployableArtifact/cart",
        yaml("spec: {configuration: {endpointTemplates: []}}"),
    );
    becomes(|| counts("cart"), (4, [1, 0, 0]));
    assert_eq!((counts("sibling").0, on_plane("sibling")), (5, untouched));
}
