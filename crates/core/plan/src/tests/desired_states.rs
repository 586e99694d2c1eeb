//! From a Release to what its plane must hold.

use api_types::{PlaneRef, ReleaseSpec, ResourceRecord, decode};
use fixtures::*;

use super::view;
use crate::{GroupKind, ObjectKey, Planner, ProjectNamespace, kinds};

#[test]
fn a_release_goes_to_its_environments_plane_under_that_planes_policy() {
    let confining = with(
        plane("DataPlane", "default"),
        "spec: {policy: {confineToProject: true}}",
    );
    let manifest = with(
        release("r", &[config("c", "1")]),
        r#"metadata: {annotations: {pavane.dev/withheld: '["route"]'}}"#,
    );
    let desired_state = Planner::default()
        .desired_state(&view([confining]), &typed::<ReleaseSpec>(manifest))
        .unwrap();
    assert_eq!(
        (
            desired_state.plane,
            desired_state.confined,
            desired_state.withheld
        ),
        (PlaneRef::data(ORG, "default"), true, vec!["route".into()])
    );
    assert_eq!(
        desired_state.own_namespaces,
        [ProjectNamespace::new(ORG, "default", "development")]
    );
    assert_eq!(
        desired_state.objects,
        [("ConfigMap-c".into(), config("c", "1"))]
    );
}

#[test]
fn the_fallback_serves_only_a_namespace_that_lacks_the_environment() {
    let tenant = view([]).in_namespace("tenant");
    let release = typed::<ReleaseSpec>(release("r", &[]));
    let plane = |fallback: Option<&str>, view| {
        Planner {
            fallback: fallback.map(String::from),
        }
        .plane(view, &release)
    };
    let own = Some(PlaneRef::data(ORG, "default"));
    assert_eq!(
        [
            plane(None, &tenant),
            plane(Some(ORG), &tenant),
            plane(Some("tenant"), &view([]))
        ],
        [None, own.clone(), own]
    );
}

#[test]
fn a_namespace_is_a_projects_only_if_a_controller_made_it() {
    let of = |labels: &str| {
        ProjectNamespace::of(&decode(&yaml(&format!("{{name: ns, labels: {labels}}}"))).unwrap())
    };
    let expected = Some(ProjectNamespace {
        namespace: "ns".into(),
        project: "p".into(),
        environment: "e".into(),
    });
    assert_eq!(
        of(
            "{openchoreo.dev/created-by: c, openchoreo.dev/project: p, openchoreo.dev/environment: e}"
        ),
        expected
    );
    assert_eq!(
        of("{managed-by: choreo-deployment-controller, project-name: p, environment-name: e}"),
        expected
    );
    assert_eq!(
        of("{managed-by: helm, project-name: p, environment-name: e}"),
        None
    );
}

#[test]
fn a_key_is_the_same_in_a_manifest_and_in_a_record() {
    assert_eq!(
        GroupKind::of(&pods("Deployment", "d", "i")),
        Some((kinds::DEPLOYMENT, "v1"))
    );
    assert_eq!(
        [
            json!({ "apiVersion": "", "kind": "K" }),
            json!({ "apiVersion": "v1", "kind": "" })
        ]
        .iter()
        .find_map(GroupKind::of),
        None
    );
    let key = ObjectKey::new(kinds::DEPLOYMENT, "ns", "d");
    let record: ResourceRecord = decode(&yaml(
        "{id: i, group: apps, version: v1, kind: Deployment, namespace: ns, name: d}",
    ))
    .unwrap();
    assert_eq!(
        (key.record("i", "v1"), ObjectKey::of(&record)),
        (record, key.clone())
    );
    assert_eq!(
        [
            key.to_string(),
            key.kind.to_string(),
            kinds::SECRET.to_string()
        ],
        ["Deployment ns/d", "Deployment.apps", "Secret"]
    );
}
