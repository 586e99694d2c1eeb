use crate::prelude::*;

const ADOPTING: &str = "metadata: {annotations: {pavane.dev/adopt: 'true'}}";

#[test]
fn a_strangers_object_is_left_alone_unless_it_is_adopted() {
    let lab = Lab::shared();
    let stranger = lab.data.apply(&config("a", "theirs"));
    lab.apply([
        release("r", &[config("a", "ours")]),
        release("passing", &[config("a", "ours")]),
    ]);
    lab.control.reports(
        "Release/r",
        "OwnershipConflict",
        &["ConfigMap", "pavane.dev/adopt"],
    );
    lab.control
        .reports("Release/passing", "OwnershipConflict", &[]);
    lab.control.remove("Release/passing");
    assert_eq!(lab.data.get("ConfigMap/a"), stranger);
    lab.apply([release("r", &[with(config("a", "ours"), ADOPTING)])]);
    lab.control.ready("Release/r");
    let adopted = lab.data.get("ConfigMap/a");
    assert_eq!(
        (&adopted["metadata"]["uid"], text(&adopted["data"]["key"])),
        (&stranger["metadata"]["uid"], "ours")
    );
}

#[test]
fn a_restored_release_has_its_objects_back() {
    let lab = Lab::shared();
    lab.apply([release("r", &[config("a", "1"), config("b", "1")])]);
    lab.control.ready("Release/r");
    let uid = lab.data.uid("ConfigMap/a");
    lab.control
        .annotate("Release/r", labels::DELETION_POLICY, "orphan");
    lab.control.remove("Release/r");
    assert!(lab.data.has("ConfigMap/b"));
    lab.apply([release("r", &[config("a", "1")])]);
    let restored = lab.control.ready("Release/r");
    assert_eq!(
        lab.data.get("ConfigMap/a")["metadata"]["labels"]["openchoreo.dev/release-uid"],
        restored["metadata"]["uid"]
    );
    assert_eq!(
        (lab.data.uid("ConfigMap/a"), lab.data.has("ConfigMap/b")),
        (uid, false)
    );
}

#[test]
fn nothing_is_adopted_from_another_organization() {
    let victim = Lab::shared();
    let other = Lab::shared();
    let shared = with(
        config(&victim.org, "victim's"),
        "metadata: {namespace: default}",
    );
    victim.apply([release("r", &[config("a", "victim's"), shared.clone()])]);
    victim.control.ready("Release/r");
    other.apply([release(
        "r",
        &[with(with(shared, ADOPTING), "data: {key: taken}")],
    )]);
    other.apply([release(
        "s",
        &[with(
            config("b", "1"),
            &format!("metadata: {{namespace: {}}}", victim.home),
        )],
    )]);
    other
        .control
        .reports("Release/r", "OwnershipConflict", &["another organization"]);
    other
        .control
        .reports("Release/s", "NamespaceConflict", &["another organization"]);
    other.control.remove("Release/r");
    assert_eq!(
        victim
            .data
            .get(&format!("ConfigMap/default/{}", victim.org))["data"]["key"],
        "victim's"
    );
    assert!(!victim.data.has("ConfigMap/b"));
}

#[test]
fn an_object_that_moves_between_releases_is_handed_over() {
    let lab = Lab::shared();
    lab.apply([release("a", &[config("moving", "1")])]);
    let uid = lab.data.uid("ConfigMap/moving");
    lab.apply([release("b", &[config("moving", "2")])]);
    lab.control
        .reports("Release/b", "OwnershipConflict", &["belongs to a"]);
    lab.apply([release("a", &[])]);
    lab.control.ready("Release/b");
    assert_eq!(
        lab.control.ready("Release/a")["status"]["resources"],
        Value::Null
    );

    lab.apply([release("c", &[config("moving", "3")])]);
    lab.control.reports("Release/c", "OwnershipConflict", &[]);
    lab.control.remove("Release/b");
    lab.control.ready("Release/c");
    assert_eq!(
        (
            lab.data.uid("ConfigMap/moving"),
            lab.data.get("ConfigMap/moving")["data"]["key"].clone()
        ),
        (uid, json!("3"))
    );
}

#[test]
fn what_openchoreo_left_is_taken_over_with_nothing_recreated_and_no_pod_restarted() {
    let lab = Lab::alone();
    lab.platform.services.kill("release-controller");
    let objects = [
        pods("Deployment", "web", "web:1"),
        config("kept", "1"),
        config("dropped", "1"),
    ];
    let finalizers = "metadata: {finalizers: [openchoreo.dev/dataplane-cleanup, core.choreo.dev/dataplane-cleanup]}";
    let owner = lab
        .control
        .apply(&with(release("r", &objects[..2]), finalizers));
    let record = |object: &Value| {
        let group = if object["kind"] == "Deployment" {
            "apps"
        } else {
            ""
        };
        let id = name_of(object).replace('/', "-");
        let marks = json!({ "managed-by": "release-controller", "release-resource-id": id, "release-uid": owner["metadata"]["uid"], "release-name": "r", "release-namespace": lab.org });
        let mut labelled = object.clone();
        for (key, value) in marks.as_object().unwrap() {
            labelled["metadata"]["labels"][format!("openchoreo.dev/{key}")] = value.clone();
        }
        lab.data.apply_as("release-controller", &labelled);
        json!({ "id": id, "group": group, "version": "v1", "kind": object["kind"], "name": object["metadata"]["name"], "namespace": lab.home, "healthStatus": "Healthy" })
    };
    lab.control.set_status(
        "Release/r",
        json!({ "resources": Vec::from_iter(objects.iter().map(record)) }),
    );
    let identities = || {
        (
            lab.data.uid("Deployment/web"),
            lab.data.uid("ConfigMap/kept"),
            lab.data.one("Pod", "app=web")["metadata"]["uid"].clone(),
        )
    };
    let before = identities();

    lab.platform
        .services
        .start("release-controller", &[])
        .unwrap();
    lab.control.ready("Release/r");
    assert_eq!(
        (
            identities(),
            lab.data.has("ConfigMap/dropped"),
            lab.data.select("ReplicaSet", "").len()
        ),
        (before, false, 1)
    );
    lab.control.remove("Release/r");
    assert_eq!(lab.data.names(&["Deployment", "ConfigMap"]), [""; 0]);
}
