use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;

use crate::prelude::*;

fn policy(plane: &Plane) -> Value {
    let cilium = outside("crds").is_some();
    plane.get(&format!(
        "{}/default-policy",
        if cilium {
            "CiliumNetworkPolicy"
        } else {
            "NetworkPolicy"
        }
    ))
}

#[test]
fn a_new_organization_applied_in_any_order_gets_guarded_namespaces_that_follow_and_heal() {
    let lab = Lab::shared();
    let org = format!("{}-new", lab.org);
    let control = lab.control.within(&org);
    let (cluster, credential) = lab.data.cluster.as_plane(&org, "credential").unwrap();
    lab.apply([ours("Organization", &org, json!({}))]);
    assert_eq!(
        lab.control.ready(&format!("Organization/{org}"))["status"]["namespace"],
        org
    );
    let mut all = vec![
        credential,
        pavane::defaults::plane(&org, "main", false, &cluster),
        ours(
            "Environment",
            "dev",
            yaml(
                "{dataPlaneRef: main, quota: {hard: {pods: 5}, defaults: {limits: {memory: 1Gi}}}}",
            ),
        ),
        ours(
            "Environment",
            "prod",
            yaml("{dataPlaneRef: main, isProduction: true}"),
        ),
        ours(
            "DeploymentPipeline",
            "line",
            yaml(
                "promotionPaths: [{sourceEnvironmentRef: dev, targetEnvironmentRefs: [{name: prod}]}]",
            ),
        ),
        ours(
            "Project",
            "shop",
            yaml("{deploymentPipelineRef: line, access: [{role: developer, groups: [shoppers]}]}"),
        ),
    ];
    fastrand::Rng::with_seed(2).shuffle(&mut all);
    for manifest in &all {
        control.apply(manifest);
    }
    assert_eq!(
        condition(&control.ready("Project/shop"), "Created")["reason"],
        "ProjectCreated"
    );
    let [dev, prod] = ["dev", "prod"].map(|environment| {
        lab.data
            .within(&names::project_namespace(&org, "shop", environment))
    });
    let guards = ["RoleBinding", "ResourceQuota", "LimitRange"];
    assert_eq!(
        dev.names(&guards),
        [
            "RoleBinding/pavane-edit",
            "ResourceQuota/pavane",
            "LimitRange/pavane"
        ]
    );
    assert_eq!(prod.names(&guards), ["RoleBinding/pavane-view"]);
    assert_has(policy(&prod), &["openchoreo-data-plane"]);

    control.patch(
        "Environment/dev",
        yaml("spec: {quota: {hard: {pods: 6}, defaults: null}}"),
    );
    control.patch(
        "DataPlane/main",
        yaml("spec: {policy: {trustedNamespaces: [monitoring]}}"),
    );
    control.patch(
        "Project/shop",
        yaml("spec: {access: [{role: admin, users: [lead]}]}"),
    );
    becomes(
        || dev.names(&guards),
        ["RoleBinding/pavane-admin", "ResourceQuota/pavane"],
    );
    becomes(|| policy(&dev).to_string().contains("monitoring"), true);
    dev.patch("ResourceQuota/pavane", yaml("spec: {hard: {pods: 99}}"));
    dev.until("ResourceQuota/pavane", |found| {
        found["spec"]["hard"]["pods"] == "6"
    });
    dev.remove(&name_of(&policy(&dev)));
    becomes(|| policy(&dev).is_object(), true);
    control.patch(
        "DataPlane/main",
        yaml("spec: {policy: {networkIsolation: false}}"),
    );
    becomes(|| policy(&dev), Value::Null);

    // A dropped environment keeps its namespace for as long as something is deployed there.
    control.apply(&with(
        release("r", &[config("a", "1")]),
        "spec: {environmentName: prod, owner: {projectName: shop}}",
    ));
    control.ready("Release/r");
    control.patch(
        "DeploymentPipeline/line",
        yaml("spec: {promotionPaths: [{sourceEnvironmentRef: dev}]}"),
    );
    control.patch(
        "Project/shop",
        yaml("spec: {access: [{role: viewer, users: [lead]}]}"),
    );
    control.reports("Project/shop", "ProjectReady", &["dev, prod"]);
    control.remove("Release/r");
    lab.data
        .await_gone(&format!("Namespace/{}", prod.cluster.namespace));
    lab.control.remove(&format!("Organization/{org}"));
}

#[test]
fn a_developer_edits_in_development_reads_in_production_and_does_nothing_in_another_project() {
    let lab = Lab::shared();
    lab.apply([ours(
        "Project",
        "other",
        json!({ "deploymentPipelineRef": "default" }),
    )]);
    lab.control.patch(
        "Project/default",
        json!({ "spec": { "access": [{ "role": "developer", "groups": [lab.org] }] } }),
    );
    for project in &["Project/default", "Project/other"] {
        lab.control.ready(project);
    }
    let client = Plane::connect(&lab.kubeconfig_of(1, "developer", &lab.org), "default")
        .cluster
        .client;
    let may = |project: &str, environment: &str| {
        ["list", "create"].map(|verb| {
            let attributes = json!({ "verb": verb, "group": "apps", "resource": "deployments", "namespace": names::project_namespace(&lab.org, project, environment) });
            let review: SelfSubjectAccessReview = serde_json::from_value(json!({ "spec": { "resourceAttributes": attributes } })).unwrap();
            block_on(kube::Api::all(client.clone()).create(&Default::default(), &review)).unwrap().status.unwrap().allowed
        })
    };
    becomes(
        || {
            [
                may("default", "development"),
                may("default", "production"),
                may("other", "development"),
            ]
        },
        [[true, true], [true, false], [false, false]],
    );
}

#[test]
fn a_rollout_past_the_quota_says_so_on_its_component() {
    let lab = Lab::shared();
    lab.control.patch(
        "Environment/development",
        yaml("spec: {quota: {hard: {limits.memory: 100Mi}}}"),
    );
    lab.data.until("ResourceQuota/pavane", |found| {
        found["status"]["used"].is_object()
    });
    lab.apply(service("cart", "cart:1"));
    lab.control.reports(
        "Component/cart",
        "ResourceHealthDegraded",
        &["exceeded quota", "limits.memory"],
    );
}

#[test]
fn only_secrets_with_a_projects_label_leave_and_never_a_planes_credential() {
    let lab = Lab::shared();
    lab.control.patch(
        "Secret/default-plane-credential",
        json!({ "metadata": { "labels": { labels::PROJECT: "default" } } }),
    );
    let one = json!({ "k": "v" });
    lab.apply([
        with(
            secret("unlabelled", one.clone()),
            "metadata: {labels: null}",
        ),
        with(
            secret("foreign", one.clone()),
            "metadata: {labels: {openchoreo.dev/project: other}}",
        ),
        with(
            secret("staged", one.clone()),
            "metadata: {labels: {openchoreo.dev/environment: staging}}",
        ),
        secret("everywhere", one),
    ]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {notifications: [{secretRef: default-plane-credential}]}"),
    );
    let [component, workload, service] = service("cart", "cart:1");
    lab.apply([
        component,
        workload,
        with(
            service,
            "spec: {application: {envFrom: [{secretRef: {name: default-plane-credential}}]}}",
        ),
    ]);
    lab.apply([with(
        build("b", "cart", "job", "app"),
        "spec: {repository: {secretRef: default-plane-credential}}",
    )]);
    for object in &["Build/b", "Project/default"] {
        lab.control
            .reports(object, "SecretNotFound", &["never used"]);
    }
    lab.control.ready("Service/cart");
    becomes(
        || lab.home_in("staging").names(&["Secret"]),
        ["Secret/everywhere", "Secret/staged"],
    );
    assert_eq!(lab.data.names(&["Secret"]), ["Secret/everywhere"]);
    lab.control.patch(
        "Secret/everywhere",
        json!({ "metadata": { "labels": null } }),
    );
    lab.data.await_gone("Secret/everywhere");
}

#[test]
fn no_reference_reaches_another_organization() {
    let owner = Lab::shared();
    let lab = Lab::shared();
    owner.apply([
        ours("ServiceClass", "theirs", json!({})),
        group("theirs", "k", "v"),
        secret("theirs", json!({ "token": "t" })),
    ]);
    owner.add_plane("theirs", &owner.data, |_| ());
    let [component, workload, service] = service("cart", "cart:1");
    let [second, track, artifact, deployment] = tracked("till", "till:1");
    lab.apply([
        component,
        workload,
        with(service, "spec: {className: theirs}"),
        second,
        track,
        artifact,
    ]);
    lab.apply([with(
        deployment,
        "spec: {configurationOverrides: {application: {envFrom: [{configurationGroupRef: {name: theirs}}]}}}",
    )]);
    lab.apply([
        ours(
            "Environment",
            "borrowed",
            json!({ "dataPlaneRef": "theirs" }),
        ),
        with(
            build("b", "cart", "job", "app"),
            "spec: {repository: {secretRef: theirs}}",
        ),
    ]);
    lab.add_plane("stolen", &lab.data, |spec| {
        spec["kubernetesCluster"]["tls"]["ca"]["secretRef"] = json!("theirs-credential")
    });
    for (object, missing) in [
        ("Service/cart", "ServiceClass"),
        ("Deployment/till", "ConfigurationGroup"),
        ("Environment/borrowed", "DataPlane"),
        ("Build/b", "Secret"),
    ] {
        lab.control
            .reports(object, &format!("{missing}NotFound"), &["theirs"]);
    }
    lab.control.until("DataPlane/stolen", |found| {
        text(&condition(found, "Ready")["message"]).contains("theirs-credential")
    });
}

#[test]
fn a_namespace_whose_name_collides_is_reported_and_never_used_or_deleted() {
    let first = Lab::shared();
    let second = Lab::on(first.platform.clone(), &format!("{}-a", first.org), true);
    let namespace = names::project_namespace(&first.org, "a-b", "development");
    assert_eq!(
        namespace,
        names::project_namespace(&second.org, "b", "development")
    );
    let homed = |project: &str| {
        let parts = service("cart", &format!("{project}:1")).map(|manifest| {
            with(
                manifest,
                &format!("spec: {{owner: {{projectName: {project}}}}}"),
            )
        });
        [ours(
            "Project",
            project,
            yaml(&format!(
                "{{deploymentPipelineRef: default, access: [{{role: admin, users: [{project}]}}]}}"
            )),
        )]
        .into_iter()
        .chain(parts)
    };
    first.apply(homed("a-b"));
    for object in &["Component/cart", "Project/a-b"] {
        first.control.ready(object);
    }
    let contents =
        || ["Deployment", "RoleBinding"].map(|kind| first.data.within(&namespace).select(kind, ""));
    let before = contents();
    second.apply(homed("b"));
    for object in &["Project/b", "Release/cart"] {
        second
            .control
            .reports(object, "NamespaceConflict", &[&namespace]);
    }
    second.control.remove("Project/b");
    assert_eq!(
        (
            contents(),
            first.data.get(&format!("Namespace/{namespace}"))["status"]["phase"].clone()
        ),
        (before, json!("Active"))
    );
}
