//! ComponentTypes and Traits, against real API servers.

use crate::prelude::*;

const MARKED: &str = "traits: [{name: marks, instanceName: m, parameters: {key: k}}]";

/// `cart`, of the type `web`, Ready in `development`.
fn start(patch: &str) -> Lab {
    let lab = Lab::shared();
    lab.apply([component_type("first"), marks(ANNOTATES)]);
    eventually(|| {
        of_a_type("cart", "cart:1", patch)
            .iter()
            .try_for_each(|manifest| lab.control.try_apply(manifest).map(drop))
    });
    lab.control.ready("Component/cart");
    lab
}

/// The edition of the type that each of `cart`'s Deployments in an environment has.
fn editions(lab: &Lab, environment: &str) -> Vec<String> {
    let all = lab
        .home_in(environment)
        .select("Deployment", "component-name=cart");
    let mut editions = Vec::from_iter(all.iter().map(|found| {
        text(&found["spec"]["template"]["metadata"]["annotations"]["edition"]).to_owned()
    }));
    editions.sort();
    editions
}

#[test]
fn an_edit_of_a_type_reaches_the_first_environment_and_a_revision_keeps_the_type_that_it_ran_with()
{
    let lab = start(MARKED);
    lab.apply([role_for("dev", "pavane-developer")]);
    lab.share_projects();
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();

    let edited = lab.file(&component_type("second"));
    let diff = lab.pavane(&["diff", "-f", &edited]);
    assert_has(&diff.out, &["development/Deployment/", "edition: second"]);
    assert!(!diff.out.contains("staging"), "{}", diff.out);
    lab.pavane(&["apply", "-f", &edited]).ok();
    assert_eq!(
        [editions(&lab, "development"), editions(&lab, "staging")],
        [["second"], ["first"]]
    );
    assert_has(
        lab.pavane(&["compare", "cart", "--from=development", "--to=staging"])
            .out,
        &["ComponentType/web"],
    );

    // A developer moves only copies that an administrator once wrote.
    for (command, environment, edition) in [
        ("promote --to", "staging", "second"),
        ("rollback --env", "staging", "first"),
        ("rollback --env", "development", "first"),
    ] {
        let (command, flag) = command.split_once(' ').unwrap();
        lab.pavane_as("dev", &[command, "cart", flag, environment])
            .ok();
        assert_eq!(editions(&lab, environment), [edition]);
    }
    let forged = component_type("forged")["spec"].to_string();
    let refusal = lab.user("dev").try_patch(
        "ComponentBinding/cart",
        None,
        json!({ "spec": { "composition": { "definitions": { "ComponentType/web": forged } } } }),
    );
    assert_has(
        refusal.unwrap_err(),
        &["spec.composition.definitions.ComponentType/web: it is a copy of no version"],
    );
    assert!(
        lab.user("dev")
            .try_apply(&component_type("forged"))
            .is_err()
    );

    // The rollback holds until the type next changes.
    lab.apply([component_type("third")]);
    becomes(|| editions(&lab, "development"), ["third"]);
}

#[test]
fn a_type_that_fails_or_is_deleted_or_edited_in_a_freeze_leaves_what_runs() {
    let lab = start("{}");
    lab.apply([component_type("${parameters.lost}")]);
    let cause = [
        "ComponentType web: spec.resources[0].template.spec.template.metadata.annotations.edition: ${parameters.lost}",
        r#"parameters is {"greeting":"hello"}"#,
    ];
    lab.control
        .reports("Component/cart", "RenderingFailed", &cause);
    lab.control.remove("ComponentType/web");
    lab.control
        .reports("Component/cart", "ComponentTypeNotFound", &[]);
    assert_eq!(editions(&lab, "development"), ["first"]);

    lab.control.patch("Environment/development", yaml(FROZEN));
    lab.control.ready("Environment/development");
    lab.apply([component_type("second")]);
    lab.control.reports("Component/cart", "Frozen", &[]);
    assert_eq!(editions(&lab, "development"), ["first"]);
    lab.control
        .patch("Environment/development", yaml("{metadata: {annotations: {pavane.dev/freeze-override: it is over}}, spec: {freezes: null}}"));
    becomes(|| editions(&lab, "development"), ["second"]);
}

#[test]
fn admission_and_validate_refuse_the_same_and_name_the_field() {
    let lab = start("{}");
    let trait_that =
        |name: &str, spec: &str| with(marks(spec), &format!("metadata: {{name: {name}}}"));
    let misses = marks(
        "patches: [{target: {group: apps, version: v1, kind: Deployment}, operations: [{op: replace, path: /spec/lost, value: 1}]}]",
    );
    lab.apply([misses.clone(), trait_that("other", "{}")]);
    let component = |patch: &str| of_a_type("cart", "cart:1", patch)[0].clone();
    let cycle = "parameters: {openAPIV3Schema: {$defs: {A: {items: {$ref: '#/$defs/A'}}}, properties: {a: {$ref: '#/$defs/A'}}}}";
    for (manifest, refusal) in [
        (
            component("parameters: {greeting: 7}"),
            "spec.parameters.greeting: it must be a string",
        ),
        (
            component("traits: [{name: other, instanceName: o}]"),
            "spec.traits[0]: Trait other is not in the allowedTraits of ComponentType web",
        ),
        (
            component(MARKED),
            "spec.patches[0].operations[0].path: /spec/lost in the Deployment: there is no key \"lost\"",
        ),
        (component("type: Service"), "spec.type: give either"),
        (
            settings(
                "cart",
                "staging",
                "componentTypeEnvironmentConfigs: {replicas: -1}",
            ),
            "spec.componentTypeEnvironmentConfigs.replicas: it must be at least 0",
        ),
        (
            trait_that("cycle", cycle),
            "spec.parameters.openAPIV3Schema.properties.a.items.$ref: it is a cycle",
        ),
        (
            component_type("${lists.range(200).map(a, lists.range(200)).size()}"),
            "annotations.edition: ${lists.range(200).map(a, lists.range(200)).size()}: it runs past its cost limit",
        ),
    ] {
        eventually(|| match lab.control.try_apply(&manifest) {
            Err(said) if said.contains(refusal) => Ok(()),
            other => Err(format!("{refusal}: {other:?}")),
        });
        let mut files = Vec::from_iter(
            [
                component_type("first"),
                misses.clone(),
                trait_that("other", "{}"),
            ]
            .into_iter()
            .chain(of_a_type("cart", "cart:1", "{}")),
        );
        files.retain(|other| name_of(other) != name_of(&manifest));
        files.push(manifest);
        let validated = lab.pavane(&["validate", "-f", &lab.file(&json!(files))]);
        assert_has(&validated.out, &[refusal]);
        assert_eq!(validated.code, Some(1));
    }
}

#[test]
fn the_plane_refuses_an_object_of_the_whole_cluster_unless_a_cluster_trait_makes_it() {
    let lab = start("{}");
    let name = format!("of-{}", lab.org);
    let creates = marks(&format!(
        "creates: [{{template: {{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {name}}}, value: 1}}}}]"
    ));
    lab.apply([
        creates.clone(),
        of_a_type("cart", "cart:1", MARKED)[0].clone(),
    ]);
    lab.control.reports(
        "Component/cart",
        "ResourceHealthDegraded",
        &["only a ClusterComponentType or a ClusterTrait may"],
    );
    assert!(!lab.data.has(&format!("PriorityClass/{name}")));

    lab.apply([
        with(creates, "kind: ClusterTrait"),
        of_a_type(
            "cart",
            "cart:1",
            &MARKED.replace("{name", "{kind: ClusterTrait, name"),
        )[0]
        .clone(),
    ]);
    lab.data.await_object(&format!("PriorityClass/{name}"));
    lab.control.remove("Component/cart");
    lab.data.await_gone(&format!("PriorityClass/{name}"));
}

#[test]
fn an_edit_of_a_type_is_a_canary_after_its_hook_and_an_abort_takes_it_back() {
    let lab = start(
        "application: {env: [{key: A, value: a}], hooks: {preDeploy: {command: [migrate]}}, rollout: {canary: {steps: [{weight: 20}, {pause: manual}]}}}",
    );
    let weights = || {
        Vec::from_iter(items(&lab.data.one("HTTPRoute", "component-name=cart")["spec"]["rules"][0]["backendRefs"]).iter().map(|backend| backend["weight"].clone()))
    };
    lab.apply([component_type("second")]);
    lab.control
        .reports("ComponentBinding/cart", "AwaitingAdvance", &["20%"]);
    assert_eq!(
        (editions(&lab, "development"), weights()),
        (
            vec!["first".to_owned(), "second".into()],
            vec![json!(80), json!(20)]
        )
    );

    lab.pavane(&["rollout", "abort", "cart"]).ok();
    becomes(
        || (editions(&lab, "development"), weights().len()),
        (vec!["first".to_owned()], 1),
    );
    lab.pavane(&["rollout", "retry", "cart"]).ok();
    lab.control
        .reports("ComponentBinding/cart", "AwaitingAdvance", &[]);
    lab.pavane(&["rollout", "advance", "cart"]).ok();
    lab.control.ready("Component/cart");
    assert_eq!(editions(&lab, "development"), ["second"]);
    assert_eq!(lab.data.select("Job", "component-name=cart").len(), 1);
    assert_has(
        lab.pavane(&["env", "cart"]).ok(),
        &["GREETING", "hello", "A "],
    );
}

#[test]
fn the_shipped_types_and_trait_run_and_a_prune_removes_a_typed_component() {
    let lab = Lab::shared();
    assert_has(
        lab.pavane(&["types"]).ok(),
        &["statefulset/stateful-service", "job/one-off-job", "sidecar"],
    );
    assert_has(
        lab.pavane(&["types", "one-off-job"]).ok(),
        &[
            "parameters.retries",
            "componentTypeEnvironmentConfigs.memory",
        ],
    );
    lab.pavane(&[
        "init",
        "once",
        "--type=one-off-job",
        "--image=a:1",
        "--set=retries=many",
    ])
    .fails(&["parameters.retries: it must be a whole number"]);
    let init = |arguments: &[&str]| {
        let mut all = items(
            &lab.pavane(&[&["init", "-o", "json", "--image=app:1"], arguments].concat())
                .json()["items"],
        )
        .to_vec();
        all[0]["spec"]["traits"] =
            yaml("[{name: sidecar, instanceName: agent, parameters: {image: 'agent:1'}}]");
        all
    };
    let kept = [
        init(&[
            "store",
            "--type=stateful-service",
            "--set=mountPath=/var/store",
        ]),
        init(&["plain"]),
        init(&["nightly", "--type=task"]),
    ]
    .concat();
    let all = [
        kept.clone(),
        init(&["once", "--type=one-off-job", "--set=retries=2"]),
    ]
    .concat();
    lab.pavane(&["apply", "-f", &lab.file(&json!(all))]).ok();
    for (kind, name) in [
        ("StatefulSet", "store"),
        ("Job", "once"),
        ("Deployment", "plain"),
        ("CronJob", "nightly"),
    ] {
        let workload = with(
            lab.data.one(kind, &format!("component-name={name}")),
            &format!("kind: {kind}"),
        );
        assert_eq!(
            render::canary::pod_template(&workload)["spec"]["initContainers"][0]["image"],
            "agent:1",
            "{name}"
        );
    }

    let first_run = lab.data.one("Job", "component-name=once");
    assert_eq!(first_run["spec"]["backoffLimit"], 2);
    lab.pavane(&["restart", "once", "--env=development"]).ok();
    becomes(
        || {
            Vec::from_iter(
                lab.data
                    .select("Job", "component-name=once")
                    .iter()
                    .map(|job| job["metadata"]["name"] == first_run["metadata"]["name"]),
            )
        },
        [false],
    );

    lab.pavane(&[
        "apply",
        "--prune",
        "--yes",
        "--project=default",
        "-f",
        &lab.file(&json!(kept)),
    ])
    .ok();
    becomes(|| lab.data.select("Job", "component-name=once").len(), 0);
    assert!(
        !lab.control.has("ComponentBinding/once") && lab.control.has("ComponentType/one-off-job")
    );
}
