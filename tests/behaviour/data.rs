//! Data goes only when somebody asks for that.

use crate::prelude::*;

const GOES: &str = "metadata: {annotations: {pavane.dev/prune: enabled}}";
const KEPT: &str = "metadata: {annotations: {pavane.dev/prune: disabled}}";

#[test]
fn a_dropped_namespace_waits_for_what_others_have_in_it() {
    let lab = Lab::shared();
    let name = format!("{}-shared", lab.org);
    let inside = |manifest: Value| with(manifest, &format!("metadata: {{namespace: {name}}}"));
    let place = lab.data.within(&name);
    lab.apply([release(
        "a",
        &[
            object("v1", "Namespace", &name, "{}"),
            inside(config("own", "1")),
        ],
    )]);
    lab.control.ready("Release/a");
    lab.apply([release(
        "b",
        &[
            inside(with(claim("data"), GOES)),
            inside(config("theirs", "1")),
            with(inside(config("kept", "1")), KEPT),
        ],
    )]);
    let uid = place.uid("PersistentVolumeClaim/data");
    lab.apply([release("a", &[])]);
    // Istio puts this into every namespace, and it holds none back.
    place.apply(&object("v1", "ConfigMap", "istio-ca-root-cert", "{}"));
    lab.control
        .reports("Release/a", "NotEmpty", &["PersistentVolumeClaim", "/data"]);
    assert_eq!(place.uid("PersistentVolumeClaim/data"), uid);

    lab.apply([release("b", &[inside(config("theirs", "1"))])]);
    lab.control
        .reports("Release/a", "NotEmpty", &["ConfigMap", "/kept"]);
    place.remove("ConfigMap/kept");
    lab.control
        .reports("Release/a", "NotEmpty", &["ConfigMap", "/theirs"]);
    // Only on OpenShift is an account of this name automatic.
    place.apply(&object("v1", "ServiceAccount", "deployer", "{}"));
    lab.control.remove("Release/b");
    lab.control
        .reports("Release/a", "NotEmpty", &["ServiceAccount", "/deployer"]);
    place.remove("ServiceAccount/deployer");
    lab.control
        .annotate("Release/a", labels::RECONCILE_AT, "now");
    lab.data.await_gone(&format!("Namespace/{name}"));
}

#[test]
fn a_crd_waits_for_anothers_objects_until_its_project_is_deleted() {
    let lab = Lab::shared();
    let (definition, thing) = crate::apply::custom(&lab);
    lab.apply([
        release("a", std::slice::from_ref(&definition)),
        release("b", &[with(thing.clone(), KEPT)]),
    ]);
    lab.control.ready("Release/b");
    lab.control.try_delete("Release/a").unwrap();
    lab.control.reports(
        "Release/a",
        "CleanupFailed",
        &["is not deleted while it holds", text(&thing["kind"])],
    );
    assert!(lab.data.has(&name_of(&thing)));
    lab.control.remove("Project/default");
    assert!(!lab.data.has(&name_of(&definition)));
}

#[test]
fn a_pipelines_edit_takes_no_namespace_that_holds_data_and_a_misspelling_takes_none() {
    let lab = Lab::shared();
    let [staging, production] = ["staging", "production"].map(|name| lab.home_in(name));
    let namespace = |home: &Plane| {
        lab.data
            .get(&format!("Namespace/{}", home.cluster.namespace))["status"]["phase"]
            .clone()
    };
    lab.apply([with(
        release("r", &[with(claim("data"), KEPT)]),
        "spec: {environmentName: production}",
    )]);
    let uid = production.uid("PersistentVolumeClaim/data");
    lab.control.remove("Release/r");

    lab.apply([pipeline(&[("development", "prodution")])]);
    lab.control
        .reports("Project/default", "EnvironmentNotFound", &["prodution"]);
    assert_eq!([namespace(&staging), namespace(&production)], ["Active"; 2]);
    lab.apply([ours(
        "DeploymentPipeline",
        "default",
        yaml("promotionPaths: [{sourceEnvironmentRef: development, targetEnvironmentRefs: []}]"),
    )]);
    lab.control.reports(
        "Project/default",
        "NotEmpty",
        &["PersistentVolumeClaim", "/data"],
    );
    becomes(|| namespace(&staging), Value::Null);
    assert_eq!(production.uid("PersistentVolumeClaim/data"), uid);
    lab.control.remove("Project/default");
    assert_eq!(namespace(&production), Value::Null);
}

#[test]
fn dropping_a_claim_is_warned_of_and_one_that_is_made_again_is_lost_data() {
    let lab = Lab::shared();
    lab.apply([
        component("r", "Service"),
        release("r", &[with(claim("data"), GOES), claim("unmarked")]),
    ]);
    let uid = lab.data.uid("PersistentVolumeClaim/data");
    lab.control.until("Release/r", |found| {
        found["status"]["resources"][0]["uid"] == uid
    });
    lab.data.remove("PersistentVolumeClaim/data");
    let lost = lab.control.until("Release/r", |found| {
        condition(found, "DataKept")["reason"] == "DataLost"
    });
    assert_has(
        &condition(&lost, "DataKept")["message"],
        &["/data", "its data is lost"],
    );
    assert_has(lab.pavane(&["tree", "r"]).ok(), &["DataLost"]);
    becomes(|| lab.events("DataLost").len(), 1);
    lab.control
        .annotate("Release/r", labels::RECONCILE_AT, "seen");
    lab.control
        .until("Release/r", |found| condition(found, "DataKept").is_null());

    let file = lab.file(&release("r", &[]));
    let warning = ["PersistentVolumeClaim data is deleted, with its data"];
    lab.pavane(&["diff", "-f", &file])
        .fails(&["gives up data, which takes --drop-data r"]);
    lab.pavane(&["apply", "--yes", "-f", &file])
        .fails(&["--drop-data r"]);
    assert_has(
        lab.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &file])
            .err,
        &warning,
    );
    lab.data.await_gone("PersistentVolumeClaim/data");
    becomes(|| lab.events("ClaimDeleted").len(), 1);
    lab.control.ready("Release/r");
    assert_eq!(
        lab.data.names(&["PersistentVolumeClaim"]),
        ["PersistentVolumeClaim/unmarked"]
    );
}

#[test]
fn a_claim_is_left_behind_when_its_release_moves() {
    let lab = Lab::shared();
    lab.apply([release("r", &[with(claim("data"), GOES), config("a", "1")])]);
    let uid = lab.data.uid("PersistentVolumeClaim/data");
    lab.control
        .patch("Release/r", yaml("spec: {environmentName: staging}"));
    lab.control
        .reports("Release/r", "ClaimLeftBehind", &["did not move"]);
    lab.data.await_gone("ConfigMap/a");
    assert_eq!(lab.data.uid("PersistentVolumeClaim/data"), uid);
}
