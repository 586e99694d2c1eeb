//! A further organization in the fault run. Its plane dials in, and its one component has hooks, a canary and a Resource,
//! and is promoted.

use std::{collections::BTreeSet, sync::Arc};

use fastrand::Rng;
use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use sandbox::Child;
use serde_json::{Value, json};

use crate::{objects::*, *};

const APPLICATION: &str = "hooks: {preDeploy: {command: [migrate]}, postDeploy: {command: [warm]}}, \
    rollout: {canary: {steps: [{weight: 20}, {pause: 1s}, {weight: 60}]}}";

/// Each Job that the plane has held: its namespace with its name, and its UID.
type Jobs = Arc<Mutex<BTreeSet<(String, String)>>>;

pub struct Shop {
    lab: Lab,
    invitation: Invitation,
    agent: Child,
    pub tunnel: Balancer,
    jobs: Jobs,
    data: [Value; 2],
    /// No version comes back, so each hook is to run once.
    version: usize,
    promotions: usize,
}

fn follow_jobs(lab: &Lab) -> Jobs {
    let jobs = Jobs::default();
    let seen = jobs.clone();
    let own = watcher::Config::default().labels(&format!("organization-name={}", lab.org));
    let following = watcher(lab.data.api("Job", ""), own)
        .default_backoff()
        .touched_objects()
        .for_each(move |job| {
            let entry = |meta: kube::api::ObjectMeta| {
                Some((format!("{}/{}", meta.namespace?, meta.name?), meta.uid?))
            };
            seen.lock()
                .extend(job.ok().and_then(|job| entry(job.metadata)));
            std::future::ready(())
        });
    block_on(async { drop(tokio::spawn(following)) });
    jobs
}

impl Shop {
    pub fn set_up(beside: &Lab) -> Self {
        let lab = Lab::on(beside.platform.clone(), "shop", false);
        let tunnel = Balancer::start(0, vec![lab.flag("plane-relay", "listen")]);
        let mut invitation = Invitation::of(&lab, &["default", "--replace"]);
        invitation.relay = format!("https://{}", tunnel.address);
        let agent = invitation.start("agent");
        lab.control.ready("DataPlane/default");
        let jobs = follow_jobs(&lab);
        let [component, workload, service] = service_with(
            "shop",
            "shop:0",
            &format!("{APPLICATION}, {}", connection_to("db")),
        );
        let service = with(
            service,
            "spec: {apis: {api: {type: REST, rest: {exposeLevels: [Public]}}}}",
        );
        lab.apply([
            resource_class(),
            resource("db", "{}"),
            component,
            workload,
            service,
        ]);
        lab.control.ready("Component/shop");
        Self {
            data: lab.data.data_of("db"),
            lab,
            invitation,
            agent,
            tunnel,
            jobs,
            version: 0,
            promotions: 0,
        }
    }

    fn image(&self) -> String {
        format!("shop:{}", self.version)
    }

    fn promote(&mut self) {
        self.promotions += 1;
        eventually(|| {
            self.lab
                .control
                .try_apply(&promotion(&format!("p{}", self.promotions), "{}"))
        });
    }

    /// Seldom, so that some versions get through their steps and others are overtaken.
    pub fn change(&mut self, random: &mut Rng) {
        match random.u8(..24) {
            0 => {
                self.version += 1;
                eventually(|| self.lab.control.try_apply(&workload("shop", &self.image())));
            }
            1 => self.promote(),
            _ => {}
        }
    }

    /// It is killed and started again.
    pub fn restart_agent(&mut self) {
        signal(self.agent.id(), rustix::process::Signal::KILL);
        self.agent = self.invitation.start("agent");
    }

    pub fn check(&self) {
        assert_eq!(
            self.lab.data.data_of("db"),
            self.data,
            "the Resource's data is lost"
        );
        let jobs = Vec::from_iter(self.jobs.lock().iter().map(|(name, _)| name.clone()));
        for pair in jobs.windows(2) {
            assert_ne!(pair[0], pair[1], "a hook ran twice");
        }
    }

    /// Once the faults have stopped, the last version runs alone in both environments.
    pub fn check_at_the_end(&mut self) {
        let image = self.image();
        let await_running = |lab: &Lab, binding: &str, environment: &str| {
            lab.control
                .until(binding, |found| found["status"]["image"] == image);
            lab.control.ready(binding);
            let home = lab.home_in(environment);
            let image_of =
                |found: &Value| found["spec"]["template"]["spec"]["containers"][0]["image"].clone();
            becomes(
                || Value::from_iter(home.select("Deployment", "").iter().map(image_of)),
                json!([image]),
            );
            becomes(
                || items(&home.one("HTTPRoute", "")["spec"]["rules"][0]["backendRefs"]).len(),
                1,
            );
        };
        let outcome = |lab: &Lab, number: usize| {
            lab.control.until(&format!("Promotion/p{number}"), |found| {
                found["status"]["outcome"].is_string()
            })
        };
        await_running(&self.lab, "ServiceBinding/shop", "development");
        for number in 1..=self.promotions {
            outcome(&self.lab, number);
        }
        self.promote();
        let last = outcome(&self.lab, self.promotions)["status"].take();
        assert_eq!(last["phase"], "Succeeded", "{last}");
        await_running(&self.lab, "ServiceBinding/shop-staging", "staging");
        self.check();
        assert!(self.jobs.lock().len() >= 4, "the hooks were not seen");
    }
}
