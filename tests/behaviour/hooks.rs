//! Waves, and the hooks that are built on them.

use crate::prelude::*;

#[test]
fn a_wave_is_applied_once_the_earlier_ones_are_healthy() {
    let lab = Lab::shared();
    let late = with(
        config("late", "1"),
        "metadata: {annotations: {pavane.dev/wave: '1'}}",
    );
    let first = |image: &str| pods("Deployment", "first", image);
    lab.apply([release("r", &[late.clone(), first("fail-pull")])]);
    lab.control.reports("Release/r", "ImagePullBackOff", &[]);
    assert!(!lab.data.has("ConfigMap/late"));
    lab.apply([release("r", &[late, first("good")])]);
    lab.control.ready("Release/r");
    assert!(lab.data.has("ConfigMap/late"));
}

#[test]
fn a_failed_hook_leaves_the_old_version_and_a_rollback_runs_none_in_either_flow() {
    let lab = Lab::shared();
    let hooks = "hooks: {preDeploy: {command: [migrate]}, postDeploy: {command: [warm]}}";
    let deploy = |name: &str, image: &str| match name {
        "cart" => lab.apply(service_with(name, image, hooks)),
        _ => {
            let [component, track, artifact, deployment] = tracked(name, image);
            let version = names::dns_label(&[image]);
            let artifact = with(
                artifact,
                &format!(
                    "{{metadata: {{name: {version}}}, spec: {{configuration: {{application: {{{hooks}}}}}}}}}"
                ),
            );
            lab.apply([
                component,
                track,
                artifact,
                with(
                    deployment,
                    &format!("spec: {{deploymentArtifactRef: {version}}}"),
                ),
            ]);
        }
    };
    for (name, object) in [("cart", "ServiceBinding/cart"), ("web", "Deployment/web")] {
        let own = format!("component-name={name}");
        let image = || {
            lab.data.one("Deployment", &own)["spec"]["template"]["spec"]["containers"][0]["image"]
                .take()
        };
        let ran = || items(&lab.control.ready(object)["status"]["hooksRun"]).len();
        for (version, hooks_run) in [("app:1", 2), ("app:2", 4)] {
            deploy(name, version);
            becomes(ran, hooks_run);
            assert_eq!(image(), version);
        }
        deploy(name, "fail-crash");
        lab.control.until(object, |found| {
            text(&condition(found, "Ready")["message"]).contains("simulated: no process runs")
        });
        assert_eq!(image(), "app:2");
        let jobs = || {
            Vec::from_iter(
                lab.data
                    .select("Job", &own)
                    .iter()
                    .map(|job| job["metadata"]["uid"].clone()),
            )
        };
        let before = jobs();
        lab.pavane(&["restart", name, "--env=development", "--no-wait"])
            .ok();
        becomes(|| jobs().iter().any(|job| !before.contains(job)), true);

        lab.pavane(&["rollback", name, "--env=development", "--to=1"])
            .ok();
        assert_eq!((image(), ran()), (json!("app:1"), 4));
        becomes(|| lab.data.select("Job", &own).len(), 0);
    }
}
