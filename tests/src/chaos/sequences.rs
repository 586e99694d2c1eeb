//! Plays the sequences of the model of versions through the real commands, against real API servers. The pods are
//! simulated. So is a push, by writing what its Build would, and `autoPromote` is left to the pure model.

use std::collections::BTreeMap;

use api_types::{Reason, labels};
use fixtures::sequences::{
    End, Image, Migration, Observed, Op, Outcome, Pods, Rules, Sequence, State,
};
use hierarchy::Summary;
use operations::ControlPlane;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{objects::*, *};

/// A command for a version that neither serves nor is given up waits for this long.
const SHORT: &str = "--timeout=2s";

/// One component, which plays one sequence.
struct Player<'a> {
    lab: &'a Lab,
    cache: &'a ControlPlane,
    /// What it last wrote with no command.
    written: Vec<Value>,
    sequence: &'a Sequence,
    name: String,
    environment: &'static str,
    plane: Plane,
    value: u32,
    database: u8,
    /// Each Job's UID, with its run.
    jobs: Vec<(String, Migration)>,
}

fn pods(template: &Value, maps: &[Value]) -> Option<Pods> {
    let main = &template["spec"]["containers"][0];
    let variable = |name: &str| {
        items(&main["env"])
            .iter()
            .find(|found| found["name"] == name)
    };
    let map = &variable("VALUE")?["valueFrom"]["configMapKeyRef"]["name"];
    let map = maps.iter().find(|found| found["metadata"]["name"] == *map);
    Some(Pods {
        image: Image::named(text(&main["image"]))?,
        value: text(&map.unwrap_or(&Value::Null)["data"]["value"])
            .parse()
            .unwrap_or(u32::MAX),
        database: u8::from(text(&variable("DATABASE_URL")?["value"]).contains("db1")),
    })
}

impl<'a> Player<'a> {
    fn start((lab, cache): &'a (Lab, ControlPlane), sequence: &'a Sequence) -> Self {
        let environment = if sequence.is_promoted {
            "staging"
        } else {
            "development"
        };
        let name = format!("s{}-{:x}", sequence.seed, fastrand::u16(..));
        let player = Self {
            cache,
            written: Vec::new(),
            lab,
            sequence,
            name,
            environment,
            plane: lab.home_in(environment),
            value: 0,
            database: 0,
            jobs: Vec::new(),
        };
        lab.apply([player.group(), player.settings()]);
        lab.apply(player.manifests(Image::FIRST));
        if sequence.is_promoted {
            lab.control.ready(&player.owner("development"));
            player.run(&["promote", &player.name, "--to=staging"]).ok();
        }
        lab.control.ready(&player.owner(environment));
        player
    }

    fn owner(&self, environment: &str) -> String {
        let kind = if self.sequence.is_track {
            "Deployment"
        } else {
            "ServiceBinding"
        };
        let suffix = if environment == "staging" {
            "-staging"
        } else {
            ""
        };
        format!("{kind}/{}{suffix}", self.name)
    }

    fn group(&self) -> Value {
        group(&self.name, "value", &self.value.to_string())
    }

    fn settings(&self) -> Value {
        let steps = if self.sequence.has_steps {
            "[{weight: 20}, {pause: manual}]"
        } else {
            "[]"
        };
        let application = format!(
            "application: {{hooks: {{preDeploy: {{command: [migrate]}}}}, rollout: {{canary: {{steps: {steps}}}}}, {}, \
             envFrom: [{{configurationGroupRef: {{name: {}}}}}, {{secretRef: {{name: key}}}}]}}",
            connection_to(&format!("db{}", self.database)),
            self.name
        );
        settings(&self.name, self.environment, &application)
    }

    /// A worker takes seconds to count as ready, so only some have one.
    fn processes(&self) -> &'static str {
        if self.sequence.seed % 7 == 2 {
            "processes: {worker: {command: [work]}, yearly: {command: [sum], schedule: '0 0 29 2 *'}}"
        } else {
            "processes: {yearly: {command: [sum], schedule: '0 0 29 2 *'}}"
        }
    }

    fn manifests(&self, image: Image) -> Vec<Value> {
        if !self.sequence.is_track {
            return service_with(&self.name, &image.name(), self.processes()).into();
        }
        let mut all = tracked(&self.name, &image.name());
        let artifact = json!(format!("{}-{}", self.name, image.name()));
        all[2]["metadata"]["name"] = artifact.clone();
        all[2]["spec"]["configuration"]["application"] = yaml(&format!("{{{}}}", self.processes()));
        all[3]["spec"]["deploymentArtifactRef"] = artifact;
        all.into()
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.lab.pavane(arguments)
    }

    /// Whether its exit code speaks of the version's health, and not of a timeout that a busy machine may reach.
    fn follow(&self, command: &[&str], image: Image, last: &Observed) -> Outcome {
        let is_sound = |image| matches!(image, Image::Good(_));
        let is_open_ended = !is_sound(image)
            || last.stable.is_some_and(|stable| !is_sound(stable.image))
            || last.migrations.iter().any(|run| run.end == End::Running);
        if is_open_ended {
            self.run(&[command, &[SHORT]].concat());
            return Outcome::Accepted;
        }
        Outcome::Exited(self.run(&[command, &["--timeout=2m"]].concat()).code == Some(0))
    }

    fn command(&self, words: &[&str]) -> Outcome {
        let ran =
            self.run(&[words, &[&self.name, "--env", self.environment, "--no-wait"]].concat());
        if ran.code == Some(0) {
            Outcome::Accepted
        } else {
            Outcome::Refused
        }
    }

    fn end_hook(&self) -> Outcome {
        let pods = self
            .plane
            .select("Pod", &format!("component-name={},job-name", self.name));
        let Some(pod) = pods.iter().find(|pod| pod["status"]["phase"] == "Running") else {
            return Outcome::Refused;
        };
        self.plane.end_pod(pod);
        let job = format!("Job/{}", text(&pod["metadata"]["labels"]["job-name"]));
        self.plane.until(&job, |found| {
            found.is_null() || condition(found, "Complete").is_object()
        });
        Outcome::Accepted
    }

    fn play(&mut self, op: Op, last: &Observed) -> Outcome {
        let control = &self.lab.control;
        let environment = format!("Environment/{}", self.environment);
        match op {
            Op::Apply(image) => {
                return self.follow(
                    &["apply", "-f", &self.lab.file(&json!(self.manifests(image)))],
                    image,
                    last,
                );
            }
            Op::Push(image) => self.write(self.manifests(image)),
            Op::Promote(image) => {
                control.apply_all(self.manifests(image));
                control.until(&self.owner("development"), |found| {
                    found["spec"].to_string().contains(&image.name())
                });
                return self.follow(
                    &["promote", &self.name, "--to=staging", "--force"],
                    image,
                    last,
                );
            }
            Op::AutoPromote(_) => return Outcome::Refused,
            Op::SetValue => {
                self.value += 1;
                self.write(vec![self.group()]);
            }
            Op::ChangeSecret => {
                _ = control.apply(&secret(
                    "key",
                    json!({ "KEY": fastrand::u32(..).to_string() }),
                ))
            }
            Op::Reconnect => {
                self.database = 1 - self.database;
                self.write(vec![self.settings()]);
            }
            Op::Scale(replicas) => {
                return self.command(&["scale", &format!("--replicas={replicas}")]);
            }
            Op::Restart => return self.command(&["restart"]),
            Op::Suspend => return self.command(&["suspend"]),
            Op::Undeploy => return self.command(&["undeploy"]),
            Op::Resume => return self.command(&["resume"]),
            Op::Advance if last.state != Some(State::Paused) => return Outcome::Refused,
            Op::Advance => return self.command(&["rollout", "advance"]),
            Op::Abort => return self.command(&["rollout", "abort"]),
            Op::Retry => return self.command(&["rollout", "retry"]),
            Op::Rollback => return self.command(&["rollback"]),
            Op::RollbackTo(number) => {
                return self.command(&["rollback", &format!("--to={number}")]);
            }
            Op::Freeze => {
                control.patch(&environment, yaml(FROZEN));
                let restart = [
                    "restart",
                    &self.name,
                    "--env",
                    self.environment,
                    "--dry-run",
                ];
                becomes(|| self.run(&restart).err.contains("frozen"), true);
            }
            Op::Thaw => self.thaw(),
            Op::EndHook => return self.end_hook(),
            Op::LoseStatus => {
                _ = control
                    .try_patch(
                        &self.owner(self.environment),
                        Some("status"),
                        json!({ "status": null }),
                    )
                    .unwrap()
            }
        }
        Outcome::Accepted
    }

    fn thaw(&self) {
        let reason = json!({ labels::FREEZE_OVERRIDE: format!("over ({})", fastrand::u32(..)) });
        let thawed = json!({ "metadata": { "annotations": reason }, "spec": { "freezes": null } });
        self.lab
            .control
            .patch(&format!("Environment/{}", self.environment), thawed);
        let restart = [
            "restart",
            &self.name,
            "--env",
            self.environment,
            "--dry-run",
        ];
        becomes(|| self.run(&restart).err.contains("frozen"), false);
    }

    /// Notes each Job that is new, has ended or is gone.
    fn note_jobs(&mut self, jobs: &[Value], status: &Value) {
        for job in jobs {
            let Some(Pods {
                image, database, ..
            }) = pods(&job["spec"]["template"], &[])
            else {
                continue;
            };
            let uid = text(&job["metadata"]["uid"]);
            let index = self
                .jobs
                .iter()
                .position(|(known, _)| known == uid)
                .unwrap_or_else(|| {
                    self.jobs.push((
                        uid.into(),
                        Migration {
                            image,
                            database,
                            end: End::Running,
                        },
                    ));
                    self.jobs.len() - 1
                });
            if condition(job, "Complete").is_object()
                || items(&status["hooksRun"]).contains(&job["metadata"]["name"])
                    && image != Image::SlowHook
            {
                self.jobs[index].1.end = End::Succeeded;
            } else if condition(job, "Failed").is_object() {
                self.jobs[index].1.end = End::Failed;
            }
        }
        for (uid, run) in self
            .jobs
            .iter_mut()
            .filter(|(_, run)| run.end == End::Running)
        {
            if jobs.iter().all(|job| job["metadata"]["uid"] != *uid) {
                // Any other ends at once, so its end may have been missed.
                run.end = match run.image {
                    Image::SlowHook => End::Killed,
                    Image::FailingHook => End::Failed,
                    _ => End::Succeeded,
                };
            }
        }
    }

    fn asked(&self, owner: &Value) -> Pods {
        let spec = &owner["spec"];
        let image = match spec["deploymentArtifactRef"].as_str() {
            Some(artifact) => &artifact[self.name.len() + 1..],
            None => text(&spec["workloadSpec"]["containers"]["main"]["image"]),
        };
        let pinned =
            spec["pinnedGroups"][&self.name]["configurations"][0]["values"][0]["value"].as_str();
        Pods {
            image: Image::named(image).unwrap(),
            value: pinned.map_or(self.value, |value| value.parse().unwrap()),
            database: self.database,
        }
    }

    /// A paused Deployment starts no pod of its template, so this gives it that of the pods which it has.
    fn show_what_runs(&self, deployment: &mut Value) {
        if deployment["spec"]["paused"] != true {
            return;
        }
        for set in self
            .plane
            .select("ReplicaSet", &format!("component-name={}", self.name))
        {
            if set["metadata"]["ownerReferences"][0]["uid"] == deployment["metadata"]["uid"]
                && set["status"]["replicas"].as_i64() > Some(0)
            {
                deployment["spec"]["template"] = set["spec"]["template"].clone();
            }
        }
    }

    fn observe(&mut self) -> Observed {
        let owner = self.lab.control.get(&self.owner(self.environment));
        let own = format!("component-name={}", self.name);
        let [mut deployments, maps, jobs, tasks] =
            ["Deployment.apps", "ConfigMap", "Job", "CronJob"]
                .map(|kind| self.plane.select(kind, &own));
        self.note_jobs(&jobs, &owner["status"]);
        for deployment in &mut deployments {
            self.show_what_runs(deployment);
        }
        let workers =
            deployments.extract_if(.., |found| render::processes::name_of(found).is_some());
        let workers = workers
            .filter(|worker| worker["status"]["replicas"].as_i64() > Some(0))
            .map(|mut worker| worker["spec"]["template"].take());
        let tasks = tasks
            .iter()
            .filter(|task| task["spec"]["suspend"] != true)
            .map(|task| task["spec"]["jobTemplate"]["spec"]["template"].clone());
        let processes = workers
            .chain(tasks)
            .filter_map(|template| pods(&template, &maps))
            .collect();
        let running = |is_candidate: bool| {
            let is_it = |found: &&Value| {
                found["metadata"]["labels"][labels::CANDIDATE].is_string() == is_candidate
            };
            deployments
                .iter()
                .filter(|found| found["status"]["replicas"].as_i64() > Some(0))
                .rfind(is_it)
        };
        let pods_of = |found: &Value| pods(&found["spec"]["template"], &maps);
        Observed {
            asked: self.asked(&owner),
            stable: running(false).and_then(pods_of),
            candidate: running(true).and_then(pods_of),
            processes,
            replicas: running(false)
                .and_then(|found| found["spec"]["replicas"].as_i64())
                .unwrap_or_default() as i32,
            migrations: self.jobs.iter().map(|(_, run)| *run).collect(),
            shown: Image::named(text(&owner["status"]["image"])),
            state: self.state(&owner, running(false).and_then(pods_of)),
        }
    }

    /// `None` while more is to happen by itself.
    fn state(&self, owner: &Value, stable: Option<Pods>) -> Option<State> {
        let summary = Summary::of_manifest(owner)?;
        let ready = summary.ready.as_ref()?;
        let is_held = self
            .jobs
            .iter()
            .any(|(_, run)| run.end == End::Running && run.image == Image::SlowHook);
        let is_crashing = stable.is_some_and(|pods| pods.image == Image::Crashing);
        Some(match Reason::parse(&ready.reason) {
            _ if ready.is_true() => State::Ready,
            _ if ready.is_at_rest() => State::AtRest,
            Some(Reason::AwaitingAdvance) => State::Paused,
            Some(Reason::RolloutAborted) => State::Aborted,
            Some(Reason::Frozen | Reason::HookFailed) => State::Stuck,
            _ if is_held
                || (is_crashing && ready.message.contains("keeps crashing"))
                || ready.message.contains("HookFailed") =>
            {
                State::Stuck
            }
            _ if ready.message.contains("exit code 1") => State::Stuck,
            _ => return None,
        })
    }

    /// Whether the controllers have taken up all that is stored, as `pavane wait` works it out.
    fn is_taken_up(&self, owner: &Value) -> bool {
        let is_own = |found: &Summary| {
            found.lineage.component == self.name && found.lineage.environment == self.environment
        };
        let left = block_on(async {
            for object in self.written.iter().chain([owner]) {
                self.cache.catch_up(object).await;
            }
            operations::wait(
                self.cache,
                is_own,
                |_| false,
                std::time::Duration::ZERO,
                |_| (),
            )
            .await
        });
        !left.iter().any(|problem| {
            problem.message.contains("waiting for its controller")
                || problem.reason == Reason::ResourceNotReady
        })
    }

    fn write(&mut self, manifests: Vec<Value>) {
        self.written = manifests
            .iter()
            .map(|manifest| self.lab.control.apply(manifest))
            .collect();
    }

    /// Checks each moment that it sees, until the operation has had its effect and the rules of that hold.
    fn settle(&mut self, rules: &mut Rules, outcome: Outcome) -> Result<(), String> {
        let mut before = None;
        try_eventually(|| {
            let now = self.observe();
            // Objects are read one by one, so a moment counts once it has been seen twice.
            if before.replace(now.clone()).as_ref() != Some(&now) {
                return Err(format!("it comes to rest: {now:?}"));
            }
            if let Err(broken) = rules.observe(&now) {
                return Ok(Err(format!("{broken}: {now:?}")));
            }
            let mut after = rules.clone();
            after
                .end(outcome)
                .map_err(|rule| format!("{rule}: {now:?}"))?;
            let rollout = self
                .lab
                .control
                .select("Rollout", &format!("{}={}", labels::COMPONENT, self.name));
            let is_heard = rollout.iter().all(|found| {
                // Just after an advance, the owner still repeats the pause.
                let is_paused = found["status"]["phase"] == "Progressing"
                    && condition(found, "Ready")["reason"] == "AwaitingAdvance";
                found["status"]["observedGeneration"] == found["metadata"]["generation"]
                    && (is_paused || now.state != Some(State::Paused))
            });
            if !is_heard
                || !self.is_taken_up(&self.lab.control.get(&self.owner(self.environment)))
                || self.observe() != now
            {
                return Err(format!("its controllers catch up: {now:?}"));
            }
            *rules = after;
            Ok(Ok(()))
        })?
    }
}

/// An organization in which sequences can be played, one at a time.
fn set_up() -> (Lab, ControlPlane) {
    let lab = Lab::shared();
    lab.apply([
        resource_class(),
        resource("db0", "{}"),
        resource("db1", "{}"),
        secret("key", json!({ "KEY": "first" })),
    ]);
    let cache = block_on(ControlPlane::watch(
        lab.control.cluster.client.clone(),
        &lab.org,
    ))
    .unwrap();
    (lab, cache)
}

/// Says which rule the sequence breaks, if any.
fn play(
    organization: &(Lab, ControlPlane),
    sequence: &Sequence,
    report: &Mutex<Report>,
) -> Result<(), String> {
    let mut player = Player::start(organization, sequence);
    let lab = player.lab;
    let mut rules = Rules::new(sequence, player.observe());
    let mut outcome = Ok(());
    for op in &sequence.ops {
        if outcome.is_ok() && rules.begin(*op) {
            let answer = player.play(*op, rules.last());
            if answer != Outcome::Refused {
                let name = format!("{op:?}").split('(').next().unwrap().to_owned();
                *report.lock().accepted.entry(name).or_default() += 1;
            }
            outcome = player.settle(&mut rules, answer).map_err(|rule| {
                let status = &lab.control.get(&player.owner(player.environment))["status"];
                format!(
                    "broken by {op:?} ({answer:?}): {rule}\n{}\n{}",
                    status["conditions"], status["versions"]
                )
            });
        }
    }
    if sequence.ops.contains(&Op::Freeze) {
        player.thaw();
    }
    lab.control
        .try_delete(&format!("Component/{}", player.name))?;
    outcome
}

/// What a run has found.
#[derive(Debug, Default)]
pub struct Report {
    /// How often each operation was not refused.
    pub accepted: BTreeMap<String, u32>,
    /// The rule that each failing seed breaks. They are not shrunk, since a try takes seconds.
    pub failures: BTreeMap<u64, String>,
}

/// Plays the sequences of these seeds, several at a time.
pub fn run(
    seeds: std::ops::Range<u64>,
    length: usize,
    at_once: usize,
    progress: &indicatif::ProgressBar,
) -> Report {
    let seeds = Mutex::new(seeds);
    let report = Mutex::default();
    let next = || seeds.lock().next();
    std::thread::scope(|threads| {
        for _ in 0..at_once {
            threads.spawn(|| {
                let organization = set_up();
                while let Some(seed) = next() {
                    let sequence = Sequence::random(seed, length);
                    if let Err(failure) = play(&organization, &sequence, &report) {
                        let failure = format!("{failure}\nin {sequence:?}");
                        eprintln!("{failure}");
                        report.lock().failures.insert(seed, failure);
                    }
                    progress.inc(1);
                }
            });
        }
    });
    report.into_inner()
}
