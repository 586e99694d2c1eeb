use crate::prelude::*;

fn running(application: &str) -> Value {
    with(
        service("cart", "")[2].clone(),
        &format!("spec: {{application: {application}}}"),
    )
}

fn bound_to(environment: &str) -> Value {
    ours(
        "ServiceBinding",
        environment,
        json!({ "owner": owner("cart"), "environment": environment, "workloadSpec": { "containers": { "main": { "image": "cart:1" } } } }),
    )
}

#[test]
fn what_can_never_work_is_refused_with_its_field() {
    let lab = Lab::shared();
    lab.apply([component("first", "Service")]);
    lab.control
        .reports("Component/first", "NothingDeployed", &[]);
    let many = |part: &str, entry: Value| {
        let mut workload = workload("cart", "i");
        for index in 0..101 {
            workload["spec"][part][format!("e{index}")] = entry.clone();
        }
        workload
    };
    let connection = |value: &str| json!({ "type": "api", "params": { "componentName": "a", "endpoint": "b" }, "inject": { "env": [{ "name": "A", "value": value }] } });
    let policy = |policy: &str| {
        ours(
            "APIClass",
            "c",
            yaml(&format!("restPolicy: {{public: {policy}}}")),
        )
    };
    for (manifest, parts) in [
        (
            running("{task: {schedule: {cron: 61 * * * *}}}"),
            [
                "Service cart: spec.application.task.schedule.cron",
                "five fields",
            ],
        ),
        (
            running("{task: {schedule: {cron: '@daily', timezone: Mars}}}"),
            ["schedule.timezone", "IANA"],
        ),
        (
            running("{resourceLimits: {memory: 1GB}}"),
            ["resourceLimits.memory", "256Mi"],
        ),
        (
            running("{scaling: {hpa: {minReplicas: 3, maxReplicas: 2}}}"),
            ["minReplicas", "above maxReplicas"],
        ),
        (
            with(
                running("{}"),
                "spec: {apis: {a: {type: REST, rest: {backend: {port: 70000}}}}}",
            ),
            ["apis.a.rest.backend.port", "65535"],
        ),
        (
            with(release("r", &[]), "spec: {interval: soon}"),
            ["spec.interval", "soon"],
        ),
        (
            policy("{rateLimit: {requests: 1, window: week}}"),
            ["public.rateLimit", "10s"],
        ),
        (
            policy("{security: {blockedIPs: [10.0.0.0/40]}}"),
            ["blockedIPs[0]", "10.0.0.0/8"],
        ),
        (
            ours("Environment", "e", yaml("quota: {hard: {pods: many}}")),
            ["spec.quota.hard.pods", "quantity"],
        ),
        (
            with(
                workload("cart", "i"),
                &json!({ "spec": { "connections": { "c": connection("{{ .hots }}") } } })
                    .to_string(),
            ),
            ["inject.env[0].value", ".host"],
        ),
        (
            ours(
                "DeploymentPipeline",
                "p",
                yaml(
                    "promotionPaths: [{sourceEnvironmentRef: a, targetEnvironmentRefs: [{name: a}]}]",
                ),
            ),
            ["promotionPaths", "cycle"],
        ),
        (
            release("r", &[config("a", "1"), config("a", "2")]),
            ["resources[1].id", "used twice"],
        ),
        (
            with(
                component("second", "Service"),
                "metadata: {labels: {openchoreo.dev/name: first}}",
            ),
            ["openchoreo.dev/name", "Component first"],
        ),
        (
            with(
                component("c", "Service"),
                "metadata: {labels: {openchoreo.dev/organization: other}}",
            ),
            ["openchoreo.dev/organization", "\"other\""],
        ),
        (
            release(
                "r",
                &Vec::from_iter((0..1001).map(|index| config(&format!("c{index}"), ""))),
            ),
            ["spec.resources", "limit is 1000"],
        ),
        (
            release("r", &[config("a", &"x".repeat(1 << 20))]),
            ["spec.resources", "1 MiB"],
        ),
        (
            many("containers", json!({ "image": "i" })),
            ["spec.containers", "limit is 100"],
        ),
        (
            many("endpoints", json!({ "type": "TCP", "port": 1 })),
            ["spec.endpoints", "limit is 100"],
        ),
        (
            many("connections", connection("")),
            ["spec.connections", "limit is 100"],
        ),
        (bound_to("qa"), ["\"qa\"", "not on the project's pipeline"]),
        (
            with(
                bound_to("production"),
                "metadata: {annotations: {pavane.dev/promoted-from: development}}",
            ),
            ["no path from development", "production"],
        ),
    ] {
        assert_has(lab.control.try_apply(&manifest).unwrap_err(), &parts);
    }
}

#[test]
fn an_owner_or_a_source_can_not_change_but_an_old_fault_blocks_nothing() {
    let lab = Lab::shared();
    lab.apply(tracked("cart", "cart:1").into_iter().chain([build(
        "b",
        "cart",
        "argo",
        "hold-build",
    )]));
    for (object, change, field) in [
        (
            "Component/cart",
            "spec: {owner: {projectName: other}}",
            "spec.owner",
        ),
        (
            "Deployment/cart",
            "metadata: {labels: {openchoreo.dev/component: other}}",
            "metadata.labels.openchoreo.dev/component",
        ),
        (
            "Build/b",
            "spec: {repository: {appPath: other}}",
            "spec.repository",
        ),
        (
            "DeployableArtifact/cart",
            "spec: {targetArtifact: {fromImageRef: {tag: other}}}",
            "spec.targetArtifact",
        ),
    ] {
        assert_has(
            lab.control
                .try_patch(object, None, yaml(change))
                .unwrap_err(),
            &[field, "can't be changed"],
        );
    }
    lab.unchecked().apply(&with(
        running("{resourceLimits: {cpu: lots}}"),
        "metadata: {finalizers: [tests.example/hold]}",
    ));
    lab.control
        .patch("Service/cart", yaml("spec: {className: other}"));
    lab.control.try_delete("Service/cart").unwrap();
    lab.control
        .patch("Service/cart", yaml("metadata: {finalizers: null}"));
    lab.control.await_gone("Service/cart");
}

#[test]
fn what_may_yet_be_put_right_is_warned_of_and_labels_and_the_author_are_filled_in() {
    let lab = Lab::shared();
    let file = lab.platform.folder.path.join(format!("{}.json", lab.org));
    let (mut cluster, _) = lab.data.cluster.as_plane("", "s").unwrap();
    cluster.auth.bearer_token = Some(api_types::Credential {
        value: Some("t".into()),
        secret_ref: None,
    });
    let all = [
        with(
            running("{}"),
            "spec: {className: later, apis: {a: {type: REST}}}",
        ),
        pavane::defaults::plane(&lab.org, "p", false, &cluster),
    ];
    std::fs::write(
        &file,
        json!({ "apiVersion": "v1", "kind": "List", "items": all }).to_string(),
    )
    .unwrap();
    let ran = lab.kubectl(&["apply", "-f", file.to_str().unwrap()]);
    assert_has(
        &ran.err,
        &[
            "Component \"cart\" does not exist yet",
            "ServiceClass \"later\"",
            "inline credential",
        ],
    );
    ran.ok();
    lab.control
        .annotate("Service/cart", labels::CHANGED_BY, "forged");
    let meta = lab.control.get("Service/cart")["metadata"].clone();
    assert_eq!(
        meta["labels"],
        json!({ labels::ORGANIZATION: lab.org, labels::PROJECT: "default", labels::COMPONENT: "cart", labels::NAME: "cart" })
    );
    assert_eq!(meta["annotations"][labels::CHANGED_BY], "admin");
}

#[test]
fn a_rendered_release_past_the_limit_is_reported() {
    let lab = Lab::shared();
    let [component, workload, _] = service("cart", "cart:1");
    let reading = running(
        "{envFrom: [{configurationGroupRef: {name: a}}, {configurationGroupRef: {name: b}}]}",
    );
    lab.apply(
        ["a", "b"]
            .map(|name| group(name, name, &"x".repeat(600_000)))
            .into_iter()
            .chain([component, workload, reading]),
    );
    lab.control.reports(
        "Service/cart",
        "InvalidConfiguration",
        &["the rendered Release", "1 MiB"],
    );
}

#[test]
fn production_is_not_deleted_by_accident() {
    let lab = Lab::shared();
    lab.apply([component("cart", "Service"), bound_to("production")]);
    lab.control.ready("Component/cart");
    for object in ["Environment/production", "DataPlane/default"] {
        assert_has(
            lab.control.try_delete(object).unwrap_err(),
            &["ServiceBinding production", labels::CASCADE],
        );
    }
    lab.control
        .annotate("Environment/production", labels::CASCADE, "true");
    lab.control.try_delete("Environment/production").unwrap();
    lab.control.await_gone("Release/production");
}

#[test]
fn a_guarded_environment_takes_only_what_an_approver_writes() {
    let lab = Lab::shared();
    let guarded = "spec: {promotionPaths: [{sourceEnvironmentRef: development, targetEnvironmentRefs: [{name: staging, requiresApproval: true}]}]}";
    lab.control
        .patch("DeploymentPipeline/default", yaml(guarded));
    let edit =
        "{apiGroups: [openchoreo.dev], resources: ['*'], verbs: [get, list, watch, create, patch]}";
    lab.apply(
        grant("developer", false, &format!("[{edit}]"))
            .into_iter()
            .chain(service("cart", "cart:1")),
    );
    lab.apply(grant("approver", false, &format!("[{edit}, {{apiGroups: [openchoreo.dev], resources: [environments], resourceNames: [staging], verbs: [approve]}}]")));
    lab.share_projects();
    lab.control.ready("Component/cart");
    let [developer, approver] =
        ["developer", "approver"].map(|user| lab.kubeconfig_of(0, user, "staff"));
    let promote = |user: &std::path::Path, to: &str| {
        lab.pavane(&[
            "promote",
            "cart",
            "--to",
            to,
            "--kubeconfig",
            user.to_str().unwrap(),
        ])
    };
    promote(&developer, "staging").fails(&["developer lacks the verb approve"]);
    promote(&approver, "production").fails(&["no such path"]);
    let staged = |manifest| {
        with(
            manifest,
            "metadata: {labels: {openchoreo.dev/environment: staging}}",
        )
    };
    let stray = with(
        release("r", &[]),
        "spec: {environmentName: staging, owner: {projectName: unknown}}",
    );
    let plain = Plane::connect(&developer, &lab.org);
    for manifest in [
        bound_to("staging"),
        staged(tracked("cart", "")[3].clone()),
        stray,
    ] {
        assert_has(
            plain.try_apply(&manifest).unwrap_err(),
            &["lacks the verb approve"],
        );
    }
    promote(&approver, "staging").ok();
    assert_has(
        plain
            .try_patch(
                "ServiceBinding/cart-staging",
                None,
                yaml("spec: {releaseState: Undeploy}"),
            )
            .unwrap_err(),
        &["approve"],
    );
    plain.annotate(
        "ServiceBinding/cart-staging",
        labels::APPROVED_BY,
        "developer",
    );
    assert_eq!(
        lab.pavane(&["history", "cart", "--env=staging", "-ojson"])
            .json()[0]["approver"],
        "approver"
    );
    assert_eq!(
        lab.control.get("ServiceBinding/cart-staging")["metadata"]["annotations"]
            [labels::APPROVED_BY],
        "approver"
    );
}

#[test]
#[ignore = "slow, with real renewals: just partners"]
fn it_renews_its_certificate_and_while_it_is_down_deletions_finish_and_drift_is_repaired() {
    let lab = Lab::alone();
    let bundle = || {
        lab.control.get("ValidatingWebhookConfiguration/pavane")["webhooks"][0]["clientConfig"]["caBundle"].clone()
    };
    lab.platform
        .services
        .start("admission", &["--certificate-lifetime=9s"])
        .unwrap();
    for _ in 0..3 {
        let before = bundle();
        becomes(|| bundle() == before, false);
    }
    block_on(
        lab.platform
            .apply_patiently(&component("renewed", "Service")),
    )
    .unwrap();
    lab.platform.services.start("admission", &[]).unwrap();
    for manifest in service("bound", "image:1")
        .iter()
        .chain(&tracked("tracked", "image:1"))
    {
        block_on(lab.platform.apply_patiently(manifest)).unwrap();
    }
    for component in &["Component/bound", "Component/tracked"] {
        lab.control.ready(component);
    }
    assert_has(
        lab.data.get("NetworkPolicy/default-policy"),
        &["kubernetes.io/metadata.name", "openchoreo-data-plane"],
    );

    lab.platform.services.kill("admission");
    assert_has(
        lab.control
            .try_apply(&component("new", "Service"))
            .unwrap_err(),
        &["failed calling webhook"],
    );
    for deployment in lab.data.names(&["Deployment"]) {
        lab.data.remove(&deployment);
        lab.data.await_object(&deployment);
    }
    lab.control.remove("Release/bound");
    lab.control.ready("Release/bound");
    for object in &[
        "Component/tracked",
        "Environment/staging",
        "Organization/default",
    ] {
        lab.control.remove(object);
    }
    assert_eq!(lab.data.select("Namespace", labels::ORGANIZATION).len(), 0);
}

#[test]
fn a_server_side_apply_may_empty_any_map() {
    let lab = Lab::shared();
    for (kind, full, emptied) in [
        (
            "APIClass",
            "restPolicy: {defaults: {rateLimit: {requests: 5, window: 1s}}}",
            "restPolicy: {defaults: {}}",
        ),
        (
            "APIClass",
            "restPolicy: {public: {rateLimit: {requests: 5, window: 1s}}}",
            "restPolicy: {}",
        ),
        (
            "APIClass",
            "restPolicy: {public: {rateLimit: {requests: 5, window: 1s}}}",
            "{}",
        ),
        ("Environment", "gateway: {dnsPrefix: a}", "gateway: {}"),
        (
            "Environment",
            "quota: {hard: {pods: '1'}}",
            "quota: {hard: {}}",
        ),
    ] {
        lab.control.apply(&ours(kind, "emptied", yaml(full)));
        assert_eq!(
            lab.control.apply(&ours(kind, "emptied", yaml(emptied)))["spec"],
            yaml(emptied),
            "{full}"
        );
    }
}

#[test]
fn a_rate_limit_that_envoy_gateway_lets_through_in_a_larger_burst_is_warned_of() {
    let lab = Lab::shared();
    for (window, burst) in [
        ("10s", Some("30 can pass")),
        ("15m", Some("20 can pass")),
        ("1m", None),
    ] {
        let limit =
            format!("restPolicy: {{defaults: {{rateLimit: {{requests: 5, window: {window}}}}}}}");
        let file = lab.file(&ours("APIClass", "limited", yaml(&limit)));
        for ran in [
            lab.kubectl(&["apply", "-f", &file]),
            lab.pavane(&["validate", "-f", &file]),
        ] {
            let said = format!("{}{}", ran.out, ran.err);
            assert_eq!(
                (ran.code, said.contains(burst.unwrap_or("can pass"))),
                (Some(0), burst.is_some()),
                "{said}"
            );
        }
    }
}
