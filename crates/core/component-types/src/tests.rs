use api_types::*;
use serde_json::{Value, json};

use crate::*;

fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_saphyr::from_str(text).unwrap()
}

const PODS: &str = "{id: deployment, template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, \
    spec: {containers: [{name: a, env: [{name: X}]}, {name: b/c, 'n': 2}]}}}";

/// Renders a type with these further fields, and one use of a trait with this spec and these parameters.
fn run(of_type: &str, of_trait: &str, parameters: Value) -> Result<Vec<Value>, Problem> {
    let of_type: Value = yaml(&format!(
        "{{workloadType: deployment, allowedTraits: [{{name: t}}], resources: [{PODS}], {of_type}}}"
    ));
    let of_trait: Value = yaml(&format!(
        "{{parameters: {{openAPIV3Schema: {{type: object}}}}, {of_trait}}}"
    ));
    check_type(Kind::ComponentType, &decode(&of_type).unwrap())
        .into_iter()
        .chain(check_trait(&decode(&of_trait).unwrap()))
        .collect::<Result<(), _>>()?;
    let choice = json!({ "componentType": { "name": "deployment/c" }, "traits": [{ "name": "t", "instanceName": "own", "parameters": parameters }] });
    let composition = compose(&decode(&choice).unwrap(), |kind, _| {
        Ok(if kind == Kind::Trait {
            &of_trait
        } else {
            &of_type
        }
        .to_string())
    })?;
    let context = Context {
        place: json!({ "metadata": { "labels": {} } }),
        ..Default::default()
    };
    Ok(
        render(&composition, &Default::default(), &context, Vec::new())?
            .objects
            .into_iter()
            .map(|object| object.value)
            .collect(),
    )
}

fn patched(op: &str, path: &str, parameters: Value) -> Result<Value, Problem> {
    let patch = json!([{ "target": { "group": "", "version": "v1", "kind": "Deployment" }, "operations": [{ "op": op, "path": path, "value": 7 }] }]);
    Ok(run("", &format!("patches: {patch}"), parameters)?[0]["spec"].take())
}

#[test]
fn a_patch_follows_indexes_wildcards_and_filters() {
    for (op, path, at, wanted) in [
        ("add", "/spec/a/b~1c", "/a/b~1c", json!(7)),
        ("add", "/spec/list/-", "/list", json!([7])),
        (
            "add",
            "/spec/containers[0]/env[-]",
            "/containers/0/env",
            json!([{ "name": "X" }, 7]),
        ),
        (
            "add",
            "/spec/containers/0/env/0",
            "/containers/0/env",
            json!([7, { "name": "X" }]),
        ),
        ("add", "/spec/containers/[*]/n", "/containers/1/n", json!(7)),
        (
            "replace",
            "/spec/containers[?(@.name=='b~1c')]/n",
            "/containers/1/n",
            json!(7),
        ),
        (
            "remove",
            "/spec/containers/[?(@.n=='2')]",
            "/containers",
            json!([{ "name": "a", "env": [{ "name": "X" }] }]),
        ),
        ("remove", "/spec/absent", "/containers/1/n", json!(2)),
    ] {
        assert_eq!(
            patched(op, path, json!({})).unwrap().pointer(at),
            Some(&wanted),
            "{path}"
        );
    }
    for (op, path, cause) in [
        ("replace", "/spec/absent", "there is no key \"absent\""),
        ("remove", "/spec/absent/below", "there is no key \"absent\""),
        ("add", "/spec/containers[5]/n", "no index \"5\""),
        (
            "add",
            "/spec/containers[?(@.name=='z')]/n",
            "no item has the name \"z\"",
        ),
    ] {
        let problem = patched(op, path, json!({})).unwrap_err();
        assert_eq!(problem.reason, Reason::PatchFailed);
        assert!(
            problem
                .message
                .starts_with("Trait t, as own: spec.patches[0].operations[0].path: ")
                && problem.message.contains(cause),
            "{problem}"
        );
    }
}

#[test]
fn a_parameter_is_one_step_of_a_path_whatever_it_holds() {
    for key in ["containers/0/name", "containers[*]", "-", "${1}", "a: b"] {
        assert_eq!(
            patched("add", "/spec/${parameters.key}", json!({ "key": key })).unwrap()[key],
            7,
            "{key}"
        );
    }
    let filter = "/spec/containers[?(@.name=='${parameters.key}')]/n";
    assert_eq!(
        patched("add", filter, json!({ "key": "a" })).unwrap()["containers"][0]["n"],
        7
    );
    assert!(
        patched("add", filter, json!({ "key": "a')]/env[?(@.name=='X" }))
            .unwrap_err()
            .message
            .contains("no item has")
    );
    assert!(
        patched("add", "${parameters.key}", json!({ "key": "/spec/n" }))
            .unwrap_err()
            .message
            .contains("must start with /")
    );
}

#[test]
fn a_types_own_traits_come_first_and_the_last_rules_see_what_all_have_left() {
    let adds = "creates: [{forEach: '${[1, 2]}', var: 'n', template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${trait.instanceName}-${n}'}, data: '${parameters}'}}], \
        removes: [{target: {group: '', version: v1, kind: ConfigMap, where: '${resource.metadata.name.endsWith(\"1\")}'}}]";
    let embeds = "traits: [{name: t, instanceName: first, parameters: {of: '${workload.endpoints.size()}'}}]";
    let objects = run(embeds, adds, json!({})).unwrap();
    assert_eq!(
        Vec::from_iter(
            objects
                .iter()
                .map(|object| text(&object["metadata"]["name"]))
        ),
        ["first-2", "own-2", "d"]
    );
    assert_eq!(objects[0]["data"], json!({ "of": 0 }));

    let rule = |target: &str, rule: &str| {
        format!("postRenderValidations: [{{target: {{group: '', version: v1, {target}}}, rule: '${{{rule}}}', message: no}}]").replace("message: no", "message: 'no'")
    };
    assert!(
        run(
            &rule("kind: ConfigMap", "has(resource.data)"),
            adds,
            json!({})
        )
        .is_ok()
    );
    assert!(
        run(
            &rule("kind: Secret, mustMatch: false", "false"),
            adds,
            json!({})
        )
        .is_ok()
    );
    assert_eq!(
        run(&rule("kind: ConfigMap", "false"), adds, json!({}))
            .unwrap_err()
            .message,
        "ComponentType c: no (ConfigMap own-2)"
    );
    assert_eq!(
        run(&rule("kind: Secret", "true"), adds, json!({}))
            .unwrap_err()
            .message,
        "ComponentType c: no (there is no Secret)"
    );
    let both = "validations: [{rule: '${false}', message: one}, {rule: '${true}', message: two}, {rule: '${false}', message: three}]";
    assert_eq!(
        run(both, "", json!({})).unwrap_err().message,
        "ComponentType c: one; three"
    );
    assert!(
        run("traits: [{name: t, instanceName: own}]", "", json!({}))
            .unwrap_err()
            .message
            .starts_with("spec.traits[0].instanceName: ")
    );
}

#[test]
fn loops_of_objects_and_patches_share_one_budget() {
    let many = "forEach: '${lists.range(5000)}', var: 'n'";
    let creates = format!(
        "creates: [{{{many}, template: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: 'n${{n}}'}}}}}}]"
    );
    let patches = format!(
        "patches: [{{{many}, target: {{group: '', version: v1, kind: ConfigMap}}, operations: [{{op: add, path: /a, value: 1}}]}}]"
    );
    assert_eq!(
        run("", &format!("{creates}, {patches}"), json!({}))
            .unwrap_err()
            .reason,
        Reason::TemplateTooCostly
    );
}

#[test]
fn a_type_that_can_never_work_is_refused_at_its_field() {
    let check = |kind, spec: &str| {
        check_type(kind, &yaml(spec))
            .into_iter()
            .collect::<Result<(), _>>()
            .map_err(|problem| problem.message)
    };
    let with = |entry: &str| format!("{{workloadType: deployment, resources: [{PODS}, {entry}]}}");
    let elsewhere = with("{id: b, template: {kind: Secret, metadata: {namespace: kube-system}}}");
    assert_eq!(check(Kind::ClusterComponentType, &elsewhere), Ok(()));
    for (spec, field) in [
        (elsewhere, "spec.resources[1].template.metadata.namespace: "),
        (with(PODS), "spec.resources: exactly one"),
        (
            with("{id: deployment, template: {kind: Secret}}"),
            "spec.resources[1].id: ",
        ),
        (
            with("{id: b, template: {kind: '${parameters.kind}'}}"),
            "spec.resources[1].template.kind: ",
        ),
        (
            with("{id: b, forEach: '${[]}', template: {kind: Secret}}"),
            "spec.resources[1].var: ",
        ),
        (
            with("{id: b, includeWhen: 'true', template: {kind: Secret}}"),
            "spec.resources[1].includeWhen: ",
        ),
        (
            with("{id: b, template: {kind: Secret, data: {a: '${1 +}'}}}"),
            "spec.resources[1].template.data.a: ${1 +}: it is not CEL",
        ),
        (
            format!("{{workloadType: proxy, resources: [{PODS}]}}"),
            "spec.resources: a proxy",
        ),
    ] {
        let message = check(Kind::ComponentType, &spec).unwrap_err();
        assert!(message.starts_with(field), "{message}");
    }
}

#[test]
fn ports_get_distinct_short_names_and_schemas_give_their_operations() {
    let endpoints = yaml(
        r#"{A_very_long_name_1: {type: HTTP, port: 1, schema: {content: "paths: {/b: {post: {}, get: {}, summary: s}, /a: {put: {}}}"}},
            A_very_long_name_2: {type: UDP, port: 1, targetPort: 2}, "é": {type: TCP, port: 3}, same: {type: TCP, port: 1},
            grpc: {type: gRPC, port: 4, schema: {content: "package p.q; service S { /* rpc No(A) */ rpc Z(A) returns (B); rpc Y (A) returns (B); }"}}}"#,
    );
    let ports = crate::endpoints::service_ports(&endpoints);
    assert_eq!(
        Vec::from_iter(items(&ports).iter().map(|port| text(&port["name"]))),
        ["a-very-long-nam", "a-very-long-n-2", "grpc", "port-3"]
    );
    assert_eq!(
        ports[1],
        json!({ "name": "a-very-long-n-2", "port": 1, "targetPort": 2, "protocol": "UDP" })
    );
    let operations: Value = yaml(
        "{A_very_long_name_1: [{kind: HTTP, method: PUT, path: /a}, {kind: HTTP, method: GET, path: /b}, {kind: HTTP, method: POST, path: /b}], \
          grpc: [{kind: gRPC, service: p.q.S, method: 'Y'}, {kind: gRPC, service: p.q.S, method: Z}]}",
    );
    assert_eq!(crate::endpoints::resources(&endpoints), operations);
}
