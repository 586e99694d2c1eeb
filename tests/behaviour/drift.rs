use crate::prelude::*;

#[test]
fn an_edited_scaled_or_deleted_object_is_restored_with_one_event_and_an_added_field_stays() {
    let lab = Lab::shared();
    lab.apply([release(
        "r",
        &[
            config("a", "ours"),
            with(pods("Deployment", "web", "web:1"), "spec: {replicas: 1}"),
        ],
    )]);
    lab.control.ready("Release/r");
    lab.data
        .patch("ConfigMap/a", json!({ "data": { "added": "theirs" } }));
    lab.data
        .patch("ConfigMap/a", json!({ "data": { "key": "edited" } }));
    lab.data.until("ConfigMap/a", |found| {
        found["data"] == json!({ "key": "ours", "added": "theirs" })
    });
    lab.data
        .try_patch(
            "Deployment/web",
            Some("scale"),
            json!({ "spec": { "replicas": 2 } }),
        )
        .unwrap();
    lab.data
        .until("Deployment/web", |found| found["spec"]["replicas"] == 1);
    lab.data
        .patch("ConfigMap/a", json!({ "metadata": { "labels": null } }));
    lab.data.until("ConfigMap/a", |found| {
        found["metadata"]["labels"].is_object()
    });
    lab.data.remove("ConfigMap/a");
    lab.data.until("ConfigMap/a", |found| {
        found["data"] == json!({ "key": "ours" })
    });
    becomes(|| lab.events("DriftRepaired").len(), 4);
    assert_has(
        lab.events("DriftRepaired").concat(),
        &["changed by meddler", "was deleted"],
    );
}

#[test]
fn a_fight_backs_off_and_names_the_other_writer() {
    let lab = Lab::shared();
    lab.apply([release("r", &[config("a", "ours")])]);
    lab.control.ready("Release/r");
    eventually(|| {
        lab.data
            .patch("ConfigMap/a", json!({ "data": { "key": "theirs" } }));
        let ready = condition(&lab.control.get("Release/r"), "Ready").clone();
        (ready["reason"] == "FieldContested" && text(&ready["message"]).contains("meddler"))
            .then_some(())
            .ok_or(ready.to_string())
    });
    lab.data
        .until("ConfigMap/a", |found| found["data"]["key"] == "ours");
}

#[test]
fn a_suspended_release_writes_nothing_until_it_is_resumed() {
    let lab = Lab::shared();
    lab.apply([release("r", &[config("a", "1"), config("b", "1")])]);
    lab.control.ready("Release/r");
    lab.control.annotate("Release/r", labels::SUSPEND, "true");
    lab.apply([release("r", &[config("a", "2")])]);
    lab.control
        .reports("Release/r", "WritesSuspended", &[labels::SUSPEND]);
    assert_eq!(
        (
            lab.data.get("ConfigMap/a")["data"]["key"].clone(),
            lab.data.has("ConfigMap/b")
        ),
        (json!("1"), true)
    );
    lab.control
        .annotate("Release/r", labels::SUSPEND, Value::Null);
    lab.control.ready("Release/r");
    assert_eq!(
        (
            lab.data.get("ConfigMap/a")["data"]["key"].clone(),
            lab.data.has("ConfigMap/b")
        ),
        (json!("2"), false)
    );
}
