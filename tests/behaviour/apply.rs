use crate::prelude::*;

fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"])
        .parse()
        .unwrap()
}

#[test]
fn objects_arrive_in_the_projects_namespace_with_our_labels_and_manager() {
    let lab = Lab::shared();
    let pasted = with(
        config("a", "1"),
        "{metadata: {uid: x, resourceVersion: '9', creationTimestamp: null, managedFields: []}, status: {x: 1}}",
    );
    lab.apply([release("r", &[pasted])]);
    let owner = lab.control.ready("Release/r");
    let found = lab.data.get("ConfigMap/a");
    let marks = json!({ "managed-by": "release-controller", "release-resource-id": "ConfigMap-a", "release-uid": owner["metadata"]["uid"], "release-name": "r", "release-namespace": lab.org });
    for (key, value) in marks.as_object().unwrap() {
        assert_eq!(
            found["metadata"]["labels"][format!("openchoreo.dev/{key}")],
            *value
        );
    }
    let manager = &found["metadata"]["managedFields"][0];
    assert_eq!(
        json!([manager["manager"], manager["operation"]]),
        json!(["release-controller", "Apply"])
    );
    let record = &owner["status"]["resources"][0];
    let listed = ["id", "version", "kind", "namespace", "name", "healthStatus"]
        .map(|field| text(&record[field]));
    assert_eq!(
        listed,
        ["ConfigMap-a", "v1", "ConfigMap", &lab.home, "a", "Healthy"]
    );
    assert_eq!(
        owner["metadata"]["finalizers"],
        json!(["openchoreo.dev/dataplane-cleanup"])
    );
    becomes(|| lab.events("ResourcesActive").len(), 1);
}

#[test]
fn a_missing_namespace_is_made_once_by_racing_releases_and_outlives_them() {
    let lab = Lab::shared();
    let namespace = names::project_namespace(&lab.org, "no-such-project", "development");
    let all = ["a", "b", "c"];
    lab.apply(all.map(|name| {
        with(
            release(name, &[config(name, "1")]),
            "spec: {owner: {projectName: no-such-project}}",
        )
    }));
    for name in &all {
        lab.control.ready(&format!("Release/{name}"));
    }
    let marks = lab.data.get(&format!("Namespace/{namespace}"))["metadata"]["labels"].clone();
    let expected = [
        ("created-by", "release-controller"),
        ("release-namespace", &lab.org),
        ("environment", "development"),
        ("project", "no-such-project"),
    ];
    for (key, value) in &expected {
        assert_eq!(marks[format!("openchoreo.dev/{key}")], *value);
    }
    assert!(
        marks["openchoreo.dev/release-name"].is_string()
            && marks["openchoreo.dev/release-uid"].is_string()
    );
    assert_eq!(lab.events("ApplyFailed"), [""; 0]);
    for name in &all {
        lab.control.remove(&format!("Release/{name}"));
    }
    assert_eq!(
        lab.data.get(&format!("Namespace/{namespace}"))["status"]["phase"],
        "Active"
    );
}

#[test]
fn stages_go_in_order_and_leave_in_reverse() {
    let lab = Lab::shared();
    let held = |object| with(object, "metadata: {finalizers: [tests.example/hold]}");
    let service = object("v1", "Service", "s", "spec: {ports: [{port: 80}]}");
    lab.apply([release(
        "r",
        &[route("h"), service, config("c", "1")].map(held),
    )]);
    lab.control.ready("Release/r");
    let order = ["ConfigMap/c", "Service/s", "HTTPRoute/h"];
    assert!(order.map(|name| version(&lab.data.get(name))).is_sorted());
    lab.control.try_delete("Release/r").unwrap();
    let deleted = order.map(|name| {
        version(&lab.data.until(name, |found| {
            found["metadata"]["deletionTimestamp"].is_string()
        }))
    });
    assert!(deleted.iter().rev().is_sorted());
    assert_eq!(
        condition(
            &lab.control
                .reports("Release/r", "CleanupInProgress", &["being deleted"]),
            "Finalizing"
        )["status"],
        "True"
    );
    for name in &order {
        lab.data
            .patch(name, json!({ "metadata": { "finalizers": null } }));
    }
    lab.control.await_gone("Release/r");
}

#[test]
fn a_rejected_object_holds_back_no_other_but_stops_the_prune() {
    let lab = Lab::shared();
    lab.apply([release("r", &[config("old", "1")])]);
    lab.control.ready("Release/r");
    let bad = object("v1", "Service", "bad", "spec: {ports: [{port: 99999}]}");
    let leaky = object(
        "v1",
        "Secret",
        "leaky",
        "{type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}",
    );
    lab.apply([release("r", &[bad, leaky, config("new", "1")])]);
    let owner = lab.control.reports(
        "Release/r",
        "ApplyFailed",
        &["Service-bad", "99999", "Secret-leaky"],
    );
    assert_eq!(condition(&owner, "Stalled")["status"], "True");
    assert!(!owner["status"].to_string().contains("hunter2"));
    assert!(lab.data.has("ConfigMap/new") && lab.data.has("ConfigMap/old"));
    lab.apply([release("r", &[config("new", "1")])]);
    lab.data.await_gone("ConfigMap/old");
}

#[test]
fn a_route_is_not_published_while_its_policy_is_refused() {
    let lab = Lab::shared();
    let policy = |name: &str| {
        let target =
            "spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: h}]}";
        object(
            "gateway.envoyproxy.io/v1alpha1",
            "SecurityPolicy",
            name,
            target,
        )
    };
    lab.apply([release(
        "r",
        &[route("h"), route("other"), policy("Not_A_Name")],
    )]);
    lab.control
        .reports("Release/r", "ApplyFailed", &["is not published"]);
    assert_eq!(lab.data.names(&["HTTPRoute"]), ["HTTPRoute/other"]);
    lab.apply([release("r", &[route("h"), policy("p")])]);
    lab.control.ready("Release/r");
    assert!(version(&lab.data.get("SecurityPolicy/p")) < version(&lab.data.get("HTTPRoute/h")));
}

#[test]
fn a_key_removed_from_string_data_goes() {
    let lab = Lab::shared();
    for (data, expected) in [
        ("{a: x, b: z}", json!({ "a": "eA==", "b": "eg==" })),
        ("{a: x}", json!({ "a": "eA==" })),
    ] {
        lab.apply([release(
            "r",
            &[object("v1", "Secret", "s", &format!("stringData: {data}"))],
        )]);
        lab.data
            .until("Secret/s", |found| found["data"] == expected);
    }
}

#[test]
fn repeats_are_reported_by_name() {
    let lab = Lab::shared();
    let mut twice = release("r", &[config("a", "1"), config("b", "1"), config("a", "2")]);
    twice["spec"]["resources"][1]["id"] = json!("ConfigMap-a");
    twice["spec"]["resources"][2]["id"] = json!("again");
    lab.unchecked().apply(&twice);
    lab.control.reports(
        "Release/r",
        "InvalidResource",
        &[
            "\"ConfigMap-a\": its id is used twice",
            "\"again\"",
            "listed twice",
        ],
    );
    assert_eq!(lab.data.get("ConfigMap/a")["data"]["key"], "1");
}

/// A CRD of the lab's own, in two versions, and an object of its kind.
pub fn custom(lab: &Lab) -> (Value, Value) {
    let group = format!("{}.tests.example", lab.org);
    let kind = format!("Thing{}", &lab.org[4..]);
    let schema =
        "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    let versions = format!(
        "[{{name: v1, served: true, storage: true, subresources: {{status: {{}}}}, {schema}}}, {{name: v2, served: true, storage: false, subresources: {{status: {{}}}}, {schema}}}]"
    );
    let spec = format!(
        "spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: things}}, versions: {versions}}}"
    );
    (
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &format!("things.{group}"),
            &spec,
        ),
        object(&format!("{group}/v1"), &kind, "t", "spec: {a: 1}"),
    )
}

#[test]
fn an_unknown_kind_goes_through_once_its_crd_arrives() {
    let lab = Lab::shared();
    let (definition, thing) = custom(&lab);
    lab.apply([release("r", &[thing.clone(), config("a", "1")])]);
    lab.control
        .reports("Release/r", "UnknownKind", &[text(&thing["kind"])]);
    assert!(lab.data.has("ConfigMap/a"));
    lab.data.apply(&definition);
    lab.control.ready("Release/r");
    assert!(lab.data.has(&name_of(&thing)));
}

#[test]
fn a_release_may_bring_its_own_crd_and_namespace() {
    let lab = Lab::shared();
    let (definition, thing) = custom(&lab);
    let namespace = object("v1", "Namespace", &lab.org, "{}");
    lab.apply([release(
        "r",
        &[
            with(
                thing.clone(),
                &format!("metadata: {{namespace: {}}}", lab.org),
            ),
            definition.clone(),
            namespace.clone(),
        ],
    )]);
    lab.control.ready("Release/r");
    assert!(lab.data.within(&lab.org).has(&name_of(&thing)));
    lab.control.remove("Release/r");
    assert!(!lab.data.has(&name_of(&definition)) && !lab.data.has(&name_of(&namespace)));
}

#[test]
fn an_immutable_field_is_reported_and_recreated_only_on_request() {
    let lab = Lab::shared();
    let fixed = |value| with(config("a", value), "immutable: true");
    lab.apply([release("r", &[fixed("1")])]);
    let uid = lab.data.uid("ConfigMap/a");
    lab.apply([release("r", &[fixed("2")])]);
    lab.control
        .reports("Release/r", "ImmutableField", &["pavane.dev/force"]);
    assert_eq!(lab.data.uid("ConfigMap/a"), uid);
    lab.apply([release(
        "r",
        &[with(
            fixed("2"),
            "metadata: {annotations: {pavane.dev/force: 'true'}}",
        )],
    )]);
    lab.control.ready("Release/r");
    assert_ne!(lab.data.uid("ConfigMap/a"), uid);
}

#[test]
fn a_confined_plane_refuses_all_but_the_projects_namespace() {
    let lab = Lab::shared();
    lab.control.patch(
        "DataPlane/default",
        json!({ "spec": { "policy": { "confineToProject": true } } }),
    );
    lab.control.ready("DataPlane/default");
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        &lab.org,
        "{}",
    );
    lab.apply([release(
        "r",
        &[
            role.clone(),
            with(config(&lab.org, "1"), "metadata: {namespace: default}"),
            config("own", "1"),
        ],
    )]);
    lab.control.reports(
        "Release/r",
        "NotPermitted",
        &["ClusterRole", "ConfigMap default/"],
    );
    assert!(
        lab.data.has("ConfigMap/own")
            && !lab.data.has(&name_of(&role))
            && !lab.data.has(&format!("ConfigMap/default/{}", lab.org))
    );
}
