//! The commands of day-to-day work that need no real pod.

use crate::prelude::*;

#[test]
fn scale_restart_env_and_compare_work_in_either_flow() {
    let lab = Lab::shared();
    lab.apply(
        service("cart", "cart:1")
            .into_iter()
            .chain(tracked("web", "web:1"))
            .chain([group("db", "host", "near")]),
    );
    for name in ["cart", "web"] {
        let pods = || {
            lab.data
                .one("Deployment", &format!("component-name={name}"))["spec"]
                .take()
        };
        lab.control.ready(&format!("Component/{name}"));
        lab.pavane(&["promote", name, "--to=staging"]).ok();
        let compare = || {
            lab.pavane(&["compare", name, "--from=development", "--to=staging"])
                .ok()
        };
        assert_eq!(compare(), "development and staging run the same.\n");

        let own = "application: {replicas: 2, envFrom: [{configurationGroupRef: {name: db}}], \
                   env: [{key: TOKEN, valueFrom: {secretRef: {name: api, key: token}}}]}";
        lab.apply([
            secret("api", json!({ "token": "hunter2" })),
            settings(name, "development", own),
        ]);
        becomes(|| pods()["replicas"].take(), 2);
        let source = format!("Secret api, key token, by ComponentSettings {name}-development");
        assert_eq!(
            lab.pavane(&["env", name, "-ojson"]).json(),
            json!([{ "name": "HOST", "value": "near", "secret": false, "source": "ConfigurationGroup db" }, { "name": "TOKEN", "value": "***", "secret": true, "source": source }])
        );
        assert_has(compare(), &["-  HOST: near", "-  replicas: 2"]);

        for (flag, replicas) in [("--replicas=3", 3), ("--reset", 2)] {
            lab.pavane(&["scale", name, "--env=development", flag]).ok();
            assert_eq!(pods()["replicas"], replicas);
        }
        let before = pods()["template"].take();
        lab.pavane(&["restart", name, "--env=development"]).ok();
        assert_ne!(pods()["template"], before);
    }
}
