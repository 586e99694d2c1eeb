//! Which version runs, where hooks, canaries and rollbacks meet. The pods are simulated.

use crate::prelude::*;

pub const CANARY: &str = "rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}";
pub const HOOK: &str = "hooks: {preDeploy: {command: [migrate]}}";

/// One component in the first environment, in either flow.
pub struct App<'a> {
    pub lab: &'a Lab,
    pub name: &'static str,
    pub owner: String,
}

/// Runs a scenario in both flows at once.
pub fn in_both_flows(lab: &Lab, scenario: impl Fn(App) + Sync) {
    std::thread::scope(|threads| {
        for (kind, name) in [("ServiceBinding", "bound"), ("Deployment", "tracked")] {
            let app = App {
                lab,
                name,
                owner: format!("{kind}/{name}"),
            };
            threads.spawn(|| scenario(app));
        }
    });
}

impl App<'_> {
    pub fn manifests(&self, image: &str, application: &str) -> Vec<Value> {
        if self.name == "bound" {
            return service_with(self.name, image, application).into();
        }
        let mut all = tracked(self.name, image);
        let artifact = json!(names::dns_label(&[image]));
        all[2]["metadata"]["name"] = artifact.clone();
        all[2]["spec"]["configuration"]["application"] = yaml(&format!("{{{application}}}"));
        all[3]["spec"]["deploymentArtifactRef"] = artifact;
        all.into()
    }

    /// Runs `pavane apply` with these further flags.
    pub fn apply(&self, image: &str, application: &str, flags: &[&str]) -> Ran {
        let file = self
            .lab
            .platform
            .folder
            .path
            .join(format!("{}-{}.json", self.lab.org, self.name));
        std::fs::write(&file, json!(self.manifests(image, application)).to_string()).unwrap();
        self.lab
            .pavane(&[&["apply", "-f", file.to_str().unwrap()], flags].concat())
    }

    pub fn run(&self, command: &[&str]) -> Ran {
        self.lab
            .pavane(&[command, &[self.name, "--env=development"]].concat())
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.lab
            .data
            .select(kind, &format!("component-name={}", self.name))
    }

    /// Each Deployment on the plane as its image and its number of pods, sorted.
    pub fn pods(&self) -> Vec<String> {
        let each = |found: &Value| {
            format!(
                "{} {}",
                text(&found["spec"]["template"]["spec"]["containers"][0]["image"]),
                found["spec"]["replicas"]
            )
        };
        let mut all = Vec::from_iter(self.all("Deployment").iter().map(each));
        all.sort();
        all
    }

    pub fn fates(&self) -> Vec<String> {
        let history = self.run(&["history", "-ojson"]).json();
        items(&history)
            .iter()
            .map(|entry| text(&entry["fate"]).into())
            .collect()
    }

    /// The pod of a hook that the simulator holds.
    fn running_hook(&self) -> Value {
        eventually(|| {
            let mut pods = self.all("Pod").into_iter();
            pods.find(|pod| {
                pod["metadata"]["labels"]["job-name"].is_string()
                    && pod["status"]["phase"] == "Running"
            })
            .ok_or("none".into())
        })
    }
}

#[test]
fn an_aborted_version_returns_only_when_it_is_named() {
    in_both_flows(&Lab::shared(), |app| {
        app.apply("app:1", CANARY, &[]).ok();
        assert_has(
            app.apply("app:2", CANARY, &[]).err,
            &["A canary pauses as planned"],
        );
        app.run(&["rollout", "abort"]).ok();
        for command in [
            &["undeploy"][..],
            &["resume"],
            &["restart"],
            &["scale", "--replicas=2"],
        ] {
            app.run(command).ok();
        }
        assert_eq!(app.pods(), ["app:1 2"]);
        assert_eq!(app.lab.control.get(&app.owner)["status"]["image"], "app:1");
        assert_eq!(
            app.all("HTTPRoute").len(),
            usize::from(app.name == "tracked")
        );
        assert_eq!(app.fates(), ["Serving", "Aborted"]);
        app.apply("app:2", CANARY, &[])
            .fails(&["app:2 is withdrawn", "rollout retry"]);

        app.run(&["rollout", "retry"]).ok();
        app.lab.control.reports(&app.owner, "AwaitingAdvance", &[]);
        assert_eq!(app.pods(), ["app:1 2", "app:2 1"]);
    });
}

#[test]
fn each_rollback_goes_further_back_and_keeps_the_number_of_pods() {
    in_both_flows(&Lab::shared(), |app| {
        for image in ["app:1", "app:2", "app:3"] {
            app.apply(image, "", &[]).ok();
        }
        app.run(&["scale", "--replicas=5"]).ok();
        for expected in ["app:2 5", "app:1 5"] {
            app.run(&["rollback"]).ok();
            assert_eq!(app.pods(), [expected]);
        }
        app.run(&["rollback"])
            .fails(&["no other revision that was not rolled back"]);
        assert_eq!(
            app.fates(),
            [
                "Replaced",
                "RolledBack",
                "RolledBack",
                "RolledBack",
                "Serving"
            ]
        );
        if app.name == "bound" {
            app.apply("app:3", "", &[])
                .fails(&["was rolled back", "rollback --to"]);
        }
        app.run(&["rollback", "--to=3"]).ok();
        assert_eq!(app.pods(), ["app:3 5"]);
    });
}

#[test]
fn one_apply_that_brings_an_image_and_a_hook_or_a_canary_holds_the_image() {
    in_both_flows(&Lab::shared(), |app| {
        app.apply("app:1", "", &[]).ok();
        let generation = || {
            app.all("Deployment")
                .iter()
                .map(|found| found["metadata"]["generation"].as_i64())
                .max()
        };
        let before = generation();
        app.apply("fail-run", HOOK, &[]).fails(&["HookFailed"]);
        assert_eq!(app.lab.control.get(&app.owner)["status"]["image"], "app:1");
        assert_eq!(
            app.lab.control.get(&app.owner)["status"]["hooksRun"],
            Value::Null
        );
        app.apply("app:1", "", &[]).ok();
        app.apply("app:2", CANARY, &[]).ok();
        assert_eq!(
            (app.pods(), generation()),
            (vec!["app:1 1".into(), "app:2 1".into()], before)
        );
    });
}

#[test]
fn a_migration_runs_to_its_end_through_a_rollback_and_an_undeploy_and_then_never_again() {
    in_both_flows(&Lab::shared(), |app| {
        app.apply("app:1", HOOK, &[]).ok();
        app.apply("hold-run", HOOK, &["--no-wait"]).ok();
        let pod = app.running_hook();
        app.lab.control.reports(&app.owner, "HookInProgress", &[]);
        app.run(&["rollback", "--no-wait"]).ok();
        app.run(&["undeploy", "--no-wait"]).ok();
        becomes(|| app.pods(), ["app:1 0"]);
        assert_eq!(
            app.running_hook()["metadata"]["uid"],
            pod["metadata"]["uid"]
        );
        app.lab.data.end_pod(&pod);
        app.lab
            .control
            .reports(&app.owner, "ResourcesUndeployed", &[]);

        app.run(&["resume"]).ok();
        for image in ["app:1", "hold-run", "app:1"] {
            app.apply(image, HOOK, &[]).ok();
            assert_eq!(
                (app.pods(), app.all("Job").len()),
                (vec![format!("{image} 1")], 0)
            );
        }
        app.run(&["wait"]).ok();
    });
}

#[test]
fn a_hook_runs_once_for_an_aborted_version_and_again_for_another_database() {
    let lab = Lab::shared();
    lab.apply([
        resource_class(),
        resource("db", "{}"),
        resource("other", "{}"),
    ]);
    in_both_flows(&lab, |app| {
        let with_db = |name: &str| format!("{HOOK}, {CANARY}, {}", connection_to(name));
        let runs = || items(&app.lab.control.get(&app.owner)["status"]["hooksRun"]).len();
        app.apply("app:1", &with_db("db"), &[]).ok();
        app.apply("app:2", &with_db("db"), &[]).ok();
        app.run(&["rollout", "abort"]).ok();
        app.apply("app:1", &with_db("db"), &[]).ok();
        app.apply("app:2", &with_db("db"), &[]).ok();
        assert_eq!((runs(), app.all("Job").len()), (2, 0));
        app.apply("app:2", &with_db("other"), &[]).ok();
        assert_eq!((runs(), app.all("Job").len()), (3, 1));
    });
}

#[test]
fn a_blue_green_candidate_has_as_many_pods_as_the_autoscaler_gave_the_stable_version() {
    in_both_flows(&Lab::shared(), |app| {
        let application = "scaling: {hpa: {maxReplicas: 9}}, rollout: {blueGreen: {pause: manual}}";
        app.apply("app:1", application, &[]).ok();
        let stable = format!(
            "Deployment/{}",
            text(&app.all("Deployment")[0]["metadata"]["name"])
        );
        app.lab
            .data
            .try_patch(&stable, Some("scale"), yaml("spec: {replicas: 8}"))
            .unwrap();
        app.apply("app:2", application, &[]).ok();
        becomes(|| app.pods(), ["app:1 8", "app:2 8"]);
        assert_eq!(app.all("HorizontalPodAutoscaler").len(), 1);
    });
}

#[test]
fn callers_keep_the_stable_port_until_the_candidate_has_won() {
    let lab = Lab::shared();
    let stock = |image: &str, port: u16| {
        let mut all = service_with("stock", image, CANARY);
        all[1]["spec"]["endpoints"]["api"]["port"] = port.into();
        all
    };
    let mut cart = service("cart", "cart:1");
    cart[1]["spec"]["connections"] = yaml(
        "stock: {type: api, params: {componentName: stock, endpoint: api}, inject: {env: [{name: PORT, value: '{{ .port }}'}]}}",
    );
    lab.apply(stock("stock:1", 8080).into_iter().chain(cart));
    lab.pavane(&["wait"]).ok();
    let caller =
        || lab.data.one("Deployment", "component-name=cart")["metadata"]["generation"].take();
    let before = caller();

    lab.apply(stock("stock:2", 9090));
    lab.control
        .reports("ServiceBinding/stock", "AwaitingAdvance", &[]);
    lab.pavane(&["rollout", "abort", "stock"]).ok();
    lab.pavane(&["wait", "cart"]).ok();
    assert_eq!(
        (caller(), lab.variable("cart", "PORT")["value"].take()),
        (before, json!("8080"))
    );

    lab.pavane(&["rollout", "retry", "stock"]).ok();
    lab.pavane(&["rollout", "advance", "stock", "--skip-steps"])
        .ok();
    becomes(|| lab.variable("cart", "PORT")["value"].take(), "9090");
}

#[test]
fn a_size_that_the_claim_never_got_can_be_taken_back() {
    let lab = Lab::shared();
    let sized = |size: &str| {
        service_with(
            "cart",
            "cart:1",
            &format!(
                "volumes: [{{name: v, mountPath: /v, size: {size}, storageClass: {}}}]",
                lab.org
            ),
        )
    };
    lab.data.apply(&object(
        "storage.k8s.io/v1",
        "StorageClass",
        &lab.org,
        "provisioner: fixed.test/size",
    ));
    lab.apply(sized("1Gi"));
    let claim = lab.data.one("PersistentVolumeClaim", "");
    lab.data.set_status(
        &format!("PersistentVolumeClaim/{}", text(&claim["metadata"]["name"])),
        yaml("phase: Bound"),
    );
    lab.apply(sized("2Gi"));
    lab.control.until("ServiceBinding/cart", |found| {
        text(&condition(found, "Ready")["message"]).contains("PersistentVolumeClaim")
            && found["status"]["observedGeneration"] == 2
    });
    eventually(|| lab.control.try_apply(&sized("1Gi")[2]));
    assert_eq!(
        lab.data.one("PersistentVolumeClaim", "")["spec"]["resources"]["requests"]["storage"],
        "1Gi"
    );
}
