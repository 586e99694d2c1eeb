use std::collections::BTreeSet;

use api_types::{Kind, Release, Rollout, items, labels};
use render::canary::is_of_a_candidate;

use super::*;
use crate::decisions::rollout::{self, Next};

const BINDING: &str = "ServiceBinding/cart-development";
const RELEASE: &str = "Release/cart-development";
const ROLLOUT: &str = "Rollout/cart-development";
const CANARY: &str =
    "canary: {steps: [{weight: 20}, {pause: 1m}, {analysis: {job: {image: check}}}, {weight: 50}]}";

struct History {
    world: World,
    /// The images whose analysis has passed.
    passed: BTreeSet<String>,
    /// The Services whose pods have been seen healthy.
    healthy: BTreeSet<String>,
}

fn image_in(deployment: &Value) -> String {
    text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"]).into()
}

impl History {
    fn start(strategy: &str) -> Self {
        let own = format!(
            "spec: {{apis: {{api: {{type: REST, rest: {{exposeLevels: [Public]}}}}}}, inheritedApplication: {{replicas: 4, rollout: {{{strategy}}}}}}}"
        );
        let world = World::of([
            component("cart", "Service"),
            with(binding("cart", "development", "first"), &own),
        ]);
        let mut history = Self {
            world,
            passed: ["first".into()].into(),
            healthy: BTreeSet::new(),
        };
        history.render(true);
        history.deliver();
        history.render(true);
        history
    }

    fn objects(&self, kind: &str) -> Vec<Value> {
        let release = self.world.get(RELEASE);
        items(&release["spec"]["resources"])
            .iter()
            .map(|entry| entry["object"].clone())
            .filter(|object| object["kind"] == kind)
            .collect()
    }

    fn stable(&self) -> String {
        image_in(
            self.objects("Deployment")
                .iter()
                .find(|found| !is_of_a_candidate(found))
                .unwrap(),
        )
    }

    /// Each Service that gets requests, with its share.
    fn shares(&self) -> Vec<(String, i64)> {
        let route = self.objects("HTTPRoute").remove(0);
        let all = items(&route["spec"]["rules"][0]["backendRefs"]).iter();
        all.map(|to| {
            (
                text(&to["name"]).into(),
                to["weight"].as_i64().unwrap_or(100),
            )
        })
        .filter(|(_, share)| *share > 0)
        .collect()
    }

    /// `component-controller`, which crashes between its two writes unless it is to do `both`.
    fn render(&mut self, both: bool) {
        let current: Option<Release> = self.world.objects.get(RELEASE).cloned().map(typed);
        let plan = plan::release_of(
            &self.world.view(),
            &typed::<api_types::ServiceBindingSpec>(self.world.get(BINDING)),
            current.as_ref(),
        )
        .unwrap();
        assert_eq!(plan.problems, []);
        let mut record = plan.record.unwrap();
        let is_healthy = self.world.get(RELEASE).is_object()
            && self
                .world
                .view()
                .summary(Kind::Release, "cart-development")
                .unwrap()
                .readiness()
                .is_ok();
        if plan.delay.is_none()
            && self.world.get(BINDING)["spec"]["releaseState"] != "Suspend"
            && is_healthy
            && current.map(|release| release.spec)
                == plan.release.clone().map(|release| release.spec)
        {
            plan::versions::serve(&mut record, &Default::default());
        }
        self.world.set_status(BINDING, json!(record));
        self.world.write(plan.rollout.unwrap().to_value());
        if both {
            self.world.write(plan.release.unwrap().to_value());
        }
    }

    /// `release-controller` and the plane.
    fn deliver(&mut self) {
        let crashing = self
            .objects("Deployment")
            .into_iter()
            .find(|found| image_in(found).starts_with("crash"));
        let record = |found: &Value| json!({ "id": found["metadata"]["labels"][labels::CANDIDATE], "version": "v1", "kind": "Deployment", "name": "d", "healthStatus": "Degraded" });
        self.world.set_status(
            RELEASE,
            json!({ "resources": Vec::from_iter(crashing.iter().map(record)) }),
        );
        self.world.report(
            RELEASE,
            if crashing.is_some() {
                Reason::CrashLoopBackOff
            } else {
                Reason::ResourcesActive
            },
        );
        if crashing.is_none() {
            self.healthy.extend(
                self.objects("Service")
                    .iter()
                    .map(|found| text(&found["metadata"]["name"]).to_owned()),
            );
        }
    }

    /// One write of `delivery-controller`.
    fn step(&mut self) {
        let object: Rollout = typed(self.world.get(ROLLOUT));
        let was = &object.status.details;
        match rollout::next(&self.world.view(), &object, was, self.world.now) {
            Next::Record(state) => {
                let replaces = state.phase == Some(api_types::RolloutPhase::Replacing);
                assert!(
                    !self.world.is_frozen("development")
                        || (state.weight <= was.weight.max(Some(0)) && !replaces),
                    "it went on in a freeze"
                );
                self.world.set_status(ROLLOUT, json!(state));
            }
            Next::Start(run) => {
                let judged = &object.spec.candidate.as_ref().unwrap().image;
                self.world.write(with(
                    run.to_value(),
                    &format!("metadata: {{annotations: {{image: {judged}}}}}"),
                ));
            }
            Next::Wait(..) | Next::Done => {}
        }
    }

    fn analyse(&mut self) {
        let Some(run) = self.world.open_analysis() else {
            return;
        };
        let judged = text(&run["metadata"]["annotations"]["image"]);
        if judged.starts_with("good") {
            self.passed.insert(judged.to_owned());
        }
        self.world.set_status(
            &name_of(&run),
            json!({ "passed": judged.starts_with("good"), "finding": "why" }),
        );
    }

    fn command(&mut self, action: &str) {
        let found = self.world.get(ROLLOUT);
        let command = json!({ "action": action, "attempt": found["spec"]["attempt"], "step": found["status"]["step"] });
        self.world
            .patch(ROLLOUT, &format!("spec: {{command: {command}}}"));
    }

    fn check(&self) {
        assert!(
            self.passed.contains(&self.stable()),
            "{} replaced the stable version with no analysis",
            self.stable()
        );
        assert_eq!(
            self.shares().iter().map(|(_, share)| share).sum::<i64>(),
            100
        );
        for (name, _) in self.shares() {
            let service = self
                .objects("Service")
                .into_iter()
                .find(|found| found["metadata"]["name"] == name)
                .expect("a route leads to a Service");
            let selects = |pods: &&Value| {
                service["spec"]["selector"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .all(|(key, value)| {
                        pods["spec"]["template"]["metadata"]["labels"][key] == *value
                    })
            };
            assert_eq!(self.objects("Deployment").iter().filter(selects).count(), 1);
            assert!(
                self.healthy.contains(&name),
                "{name} gets requests before it was healthy"
            );
        }
    }

    /// Gives each share that the candidate has had.
    fn settle(&mut self) -> Vec<i64> {
        let mut shares = Vec::new();
        for _ in 0..14 {
            self.render(true);
            self.check();
            shares.extend(
                self.shares()
                    .iter()
                    .filter(|(name, _)| *name != api_types::names::name(&["cart-development"]))
                    .map(|(_, share)| *share),
            );
            self.deliver();
            self.step();
            self.analyse();
            self.world.pass(60);
        }
        shares.dedup();
        shares
    }
}

#[test]
fn no_history_skips_an_analysis_or_a_freeze_or_leaves_no_version_serving() {
    let mut replaced = 0;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut history = History::start(if seed % 3 == 0 {
            "blueGreen: {analysis: {job: {image: check}}, pause: 1m}"
        } else {
            CANARY
        });
        for _ in 0..250 {
            let stable = history.stable();
            match random.u8(..100) {
                0..25 => history.render(random.u8(..4) > 0),
                25..45 => history.deliver(),
                45..78 => history.step(),
                78..85 => history.analyse(),
                85..92 => history.world.pass(61),
                92..95 => history.world.patch(
                    BINDING,
                    &image(
                        random
                            .choice(["good1", "good2", "good3", "bad", "crash", "first"])
                            .unwrap(),
                    ),
                ),
                95 | 96 => history.world.freeze("development", random.u8(..3) == 0),
                97 if history.world.get(ROLLOUT)["status"]["phase"] == "Aborted" => {
                    history.command("Retry")
                }
                97 => history.command(random.choice(["Advance", "Abort"]).unwrap()),
                98 => history.world.patch(
                    BINDING,
                    &format!("spec: {{restartedAt: '{}'}}", random.u32(..)),
                ),
                _ => history.world.patch(
                    BINDING,
                    &format!("spec: {{application: {{replicas: {}}}}}", random.u8(1..9)),
                ),
            }
            history.check();
            replaced += usize::from(history.stable() != stable);
        }
        history.world.freeze("development", false);
        history.world.patch(BINDING, &image("good-last"));
        history.settle();
        assert_eq!(
            (
                history.stable().as_str(),
                history.objects("Deployment").len()
            ),
            ("good-last", 1),
            "seed {seed}"
        );
    }
    assert!(replaced > 5, "{replaced}");
}

#[test]
fn a_failure_is_not_tried_again_until_somebody_asks_and_the_way_back_takes_no_steps() {
    let mut history = History::start(CANARY);
    history.world.patch(BINDING, &image("bad"));
    assert_eq!(history.settle(), [20]);
    assert_eq!(history.world.get(ROLLOUT)["status"]["phase"], "Aborted");
    assert_eq!(history.settle(), [0; 0]);
    history.world.patch(BINDING, "spec: {restartedAt: now}");
    assert_eq!(history.settle(), [0; 0]);
    history.command("Retry");
    assert_eq!(history.settle(), [20]);
    for (version, shares) in [("good", &[20, 50][..]), ("first", &[]), ("good", &[])] {
        history.world.patch(BINDING, &image(version));
        assert_eq!(
            (history.settle().as_slice(), history.stable().as_str()),
            (shares, version)
        );
    }
}

#[test]
fn a_candidate_has_its_own_configuration_and_its_share_of_the_pods_and_a_suspension_skips_nothing()
{
    let mut history = History::start(CANARY);
    let file = |content: &str| {
        format!("spec: {{application: {{fileMounts: [{{mountPath: /f, value: {content}}}]}}}}")
    };
    history.world.patch(BINDING, &image("good"));
    history.world.patch(BINDING, &file("old"));
    history.settle();
    history.world.patch(BINDING, &file("new"));
    history.render(true);
    let contents = history
        .objects("ConfigMap")
        .into_iter()
        .map(|found| found["data"].as_object().unwrap().values().next().cloned());
    assert_eq!(json!(Vec::from_iter(contents)), json!(["old", "new"]));
    let replicas = |history: &History| {
        Value::from_iter(
            history
                .objects("Deployment")
                .iter()
                .map(|found| found["spec"]["replicas"].clone()),
        )
    };
    assert_eq!(replicas(&history), json!([4, 2]));
    history.world.patch(BINDING, &image("bad"));
    history
        .world
        .patch(BINDING, "spec: {releaseState: Suspend}");
    history.settle();
    assert_eq!(
        (replicas(&history), history.stable().as_str()),
        (json!([0]), "good")
    );
}
