//! A change to one object, which can be shown before it is written, and followed afterwards.

use std::time::Duration;

use crate::processes;
use anyhow::{Context, Result};
use api_types::{Kind, Problem, Reason, ReleaseState, Remedy, WorkloadSpec, labels, merge_patch};
use hierarchy::Summary;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube_cache::watch;
use plan::Placement;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Consent, ControlPlane, Selector,
    errors::call,
    rights::{self, Question},
};

/// The field manager of a person's writes.
pub const MANAGER: &str = "pavane";

/// The reasons under which the stable version serves, and takes a change of how it is operated.
const HELD: [Reason; 2] = [Reason::RolloutAborted, Reason::HookFailed];

/// An edit of one object, which can be shown before it is written.
#[derive(Debug)]
pub struct Change {
    pub about: Summary,
    /// `None` for a new object.
    old: Option<Value>,
    new: Value,
    /// What the difference starts from, where something else than `old` runs.
    shown_before: Option<Value>,
    /// The reasons with which it has ended as it was meant to, though it is not Ready.
    rest: Vec<String>,
    /// The generation to wait for.
    generation: Option<i64>,
    /// The object as the server has stored it, or in a dry run would have.
    pub written: Option<Value>,
    /// What the user must name for it to go ahead.
    pub consent: Consent,
}

/// What became of a change that was followed.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// With the message of `Ready`. A canary that pauses as planned counts too.
    Done(String),
    /// Only an edit can help, or somebody else has replaced the change.
    Stalled(Problem),
    /// With the last message.
    TimedOut(String),
}

/// Suspends, resumes or undeploys.
pub fn set_state(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    state: ReleaseState,
) -> Result<Change> {
    let placed = which.get(plane, environment)?;
    let mut new = plane.placement(&placed)?;
    new.set_release_state(state);
    Ok(Change::of(plane, Some(&placed), &new)?.ending_with(&HELD))
}

/// Replaces the pods of a component or of one of its processes. The first also tries a failed hook again.
pub fn restart(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    process: Option<&str>,
) -> Result<Change> {
    anyhow::ensure!(
        process != Some(api_types::MAIN_PROCESS),
        "main is restarted only together with the other processes"
    );
    let placed = which.get(plane, environment)?;
    let mut new = plane.placement(&placed)?;
    let now = k8s_openapi::jiff::Timestamp::now().to_string();
    match processes::named(&plan::Effective::of(&plane.read, &placed, &new), process)? {
        Some(name) => processes::change(&mut new, name, |own| own.restarted_at = Some(now)),
        None => new.restart(now),
    }
    let held = if process.is_some() {
        &HELD[..]
    } else {
        &[Reason::RolloutAborted]
    };
    Ok(Change::of(plane, Some(&placed), &new)?.ending_with(held))
}

/// Sets a process's number of pods in one environment's own settings. `None` removes it there.
pub fn scale(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    process: Option<&str>,
    replicas: Option<i32>,
) -> Result<Change> {
    let placed = which.get(plane, environment)?;
    let mut new = plane.placement(&placed)?;
    let effective = plan::Effective::of(&plane.read, &placed, &new);
    let (field, scaling) = match processes::named(&effective, process)? {
        Some(name) => {
            let process = &effective.application.processes[name];
            anyhow::ensure!(
                process.schedule.is_none(),
                "{name} runs on a schedule, and is not scaled"
            );
            processes::change(&mut new, name, |own| own.replicas = replicas);
            (format!("application.processes.{name}"), &process.scaling)
        }
        None => {
            let is_a_task = new.is_a_task() || effective.application.task.is_some();
            anyhow::ensure!(
                !is_a_task,
                "{} runs on a schedule, and is not scaled",
                which.component
            );
            new.change_own_application(|own| own.replicas = replicas);
            ("application".into(), &effective.application.scaling)
        }
    };
    let is_autoscaled = scaling
        .as_ref()
        .is_some_and(|scaling| scaling.hpa.is_some());
    anyhow::ensure!(
        !is_autoscaled || replicas.is_none(),
        "{placed} has an autoscaler, which decides; change {field}.scaling.hpa"
    );
    Ok(Change::of(plane, Some(&placed), &new)?.ending_with(&HELD))
}

/// Gives the main container of a component's Workload another image, which its first environment then runs, also after a rollback.
pub fn set_image(plane: &ControlPlane, component: &str, image: &str) -> Result<Change> {
    render::image::check("image", image)?;
    let component = plane.named(Kind::Component, component)?;
    let [workload] = &plane.parts(&component, &[Kind::Workload])[..] else {
        anyhow::bail!(
            "{component} does not have exactly one Workload; build it, or apply its manifests"
        );
    };
    let stored = plane
        .read
        .full_object::<WorkloadSpec>(workload)
        .with_context(|| format!("{workload} can't be read"))?;
    let template = &stored.spec.template;
    let main = template.main().unwrap_or("main");
    let mut change = Change::patching(
        plane,
        workload,
        json!({ "containers": { main: { "image": image } } }),
    )?;
    for placed in plane.parts(&component, &Kind::BINDINGS) {
        let Placement::Binding(mut binding) = plane.placement(&placed)? else {
            continue;
        };
        if !plan::is_pinned(&plane.read, &binding) {
            continue;
        }
        if change.changes_something() {
            change.shown_before = Some(
                json!({ "spec": WorkloadSpec { owner: stored.spec.owner.clone(), template: binding.common.workload_spec } }),
            );
            break;
        }
        // The Workload has that image already, and a rollback keeps the Binding from it.
        binding.common.workload_spec = template.clone();
        binding.common.pinned_images.clear();
        let mut lifted = Placement::Binding(binding);
        lifted.set_annotation(labels::PINNED, None);
        return Change::of(plane, Some(&placed), &lifted);
    }
    Ok(change)
}

/// Lets a manifest through a freeze. The time keeps the reason apart from an earlier change's.
pub fn override_freeze(manifest: &mut Value, reason: &str) {
    manifest["metadata"]["annotations"][labels::FREEZE_OVERRIDE] =
        format!("{reason} ({})", api_types::now().0).into();
}

/// Fails if an object, as it is `now`, has lost a part of the change that made `written` of `old`.
pub fn check_not_replaced(
    old: Option<&Value>,
    written: &Value,
    now: &Value,
) -> Result<(), Problem> {
    let change = merge_patch(
        old.map_or(&Value::Null, |old| &old["spec"]),
        &written["spec"],
    );
    let mut again = now["spec"].clone();
    json_patch::merge(&mut again, &change.unwrap_or(json!({})));
    if again == now["spec"]
        || now["metadata"]["generation"].as_i64() <= written["metadata"]["generation"].as_i64()
    {
        return Ok(());
    }
    let note = |key: &str| now["metadata"]["annotations"][key].as_str();
    let message = match note(labels::ROLLED_BACK) {
        Some(cause) => format!("it was rolled back: {cause}"),
        None => format!(
            "{} has replaced this change",
            note(labels::CHANGED_BY).unwrap_or("somebody")
        ),
    };
    let [kind, _, name] = crate::identity(now);
    Err(Problem::stalled(
        Reason::Superseded,
        format!("{kind} {name}: {message}"),
    ))
}

impl Change {
    /// The creation of an object.
    pub fn creating(new: Value) -> Result<Self> {
        let about = Summary::of_manifest(&new).context("the object can't be read")?;
        Ok(Self {
            about,
            old: None,
            new,
            shown_before: None,
            rest: Vec::new(),
            generation: None,
            written: None,
            consent: Consent::default(),
        })
    }

    /// A field of the `current` object that this version does not know stays as it is.
    pub(crate) fn of(
        plane: &ControlPlane,
        current: Option<&Summary>,
        wanted: &Placement,
    ) -> Result<Self> {
        let mut change = Self::creating(wanted.to_value())?;
        let stopped = wanted.release_state().check_active().err();
        change.rest.extend(stopped.map(|problem| problem.reason));
        if let Some(current) = current {
            let stored = plane.placement(current)?;
            change.consent = Consent::for_change(&plane.read, current, &stored, wanted);
            let patch = merge_patch(&stored.to_value(), &change.new);
            change.new = plane.manifest(current);
            change.old = Some(change.new.clone());
            change.generation = wanted.metadata().generation;
            json_patch::merge(&mut change.new, &patch.unwrap_or(json!({})));
        }
        Ok(change)
    }

    /// A merge patch of the spec of an object that is stored.
    pub fn patching(plane: &ControlPlane, current: &Summary, patch: Value) -> Result<Self> {
        let old = plane.manifest(current);
        let mut change = Self::creating(old.clone())?;
        json_patch::merge(&mut change.new["spec"], &patch);
        Ok(Self {
            generation: old["metadata"]["generation"].as_i64(),
            old: Some(old),
            ..change
        })
    }

    /// Lets it end with one of these reasons in place of being Ready.
    pub(crate) fn ending_with(mut self, reasons: &[Reason]) -> Self {
        self.rest.extend(reasons.iter().map(Reason::to_string));
        self
    }

    /// Gives the reason with which it passes a freeze.
    pub fn override_freeze(&mut self, reason: &str) {
        override_freeze(&mut self.new, reason);
    }

    /// Sets an annotation.
    pub(crate) fn annotating(mut self, key: &str, value: &str) -> Self {
        self.new["metadata"]["annotations"][key] = value.into();
        self
    }

    /// Whether there is anything to write. A Promotion that waits, or a Build, is changed by an annotation alone.
    pub fn changes_something(&self) -> bool {
        let heeds_annotations = [Kind::Promotion, Kind::Build].contains(&self.about.kind);
        self.old.as_ref().is_none_or(|old| {
            old["spec"] != self.new["spec"]
                || (heeds_annotations
                    && old["metadata"]["annotations"] != self.new["metadata"]["annotations"])
        })
    }

    /// The spec before and after, each as an object with that one field.
    pub fn specs(&self) -> [Option<Value>; 2] {
        [
            self.shown_before.as_ref().or(self.old.as_ref()),
            Some(&self.new),
        ]
        .map(|manifest| Some(json!({ "spec": manifest?["spec"] })))
    }

    /// Writes over any newer status, but not over a spec that has changed since this was worked out.
    pub async fn write(&mut self, plane: &ControlPlane, dry_run: bool) -> Result<()> {
        let question = Question::about(
            if self.old.is_none() {
                "create"
            } else {
                "patch"
            },
            &self.new,
        );
        match self.send(plane, dry_run).await {
            Err(error) => Err(rights::explain(plane, &question, error).await),
            done => done,
        }
    }

    async fn send(&mut self, plane: &ControlPlane, dry_run: bool) -> Result<()> {
        let about = &self.about;
        let api = watch::api(&plane.client, &about.kind.resource(), &about.namespace);
        let field_manager = Some(MANAGER.into());
        let new: DynamicObject = serde_json::from_value(self.new.clone())?;
        let written = if self.old.is_none() {
            call(
                format!("create {about}"),
                api.create(
                    &PostParams {
                        dry_run,
                        field_manager,
                    },
                    &new,
                ),
            )
            .await?
        } else {
            let patch = Patch::Json::<()>(serde_json::from_value(json!([
                { "op": "test", "path": "/metadata/generation", "value": self.generation },
                { "op": "add", "path": "/spec", "value": new.data["spec"] },
                { "op": "add", "path": "/metadata/annotations", "value": new.metadata.annotations.unwrap_or_default() },
            ]))?);
            let params = PatchParams {
                dry_run,
                field_manager,
                ..Default::default()
            };
            call(
                format!("update {about}"),
                api.patch(&about.name, &params, &patch),
            )
            .await?
        };
        self.generation = written.metadata.generation;
        self.written = Some(json!(written));
        Ok(())
    }

    /// Waits until the object is as asked. `progress` hears each new message on the way.
    pub async fn follow(
        &self,
        plane: &ControlPlane,
        timeout: Duration,
        mut progress: impl FnMut(&str),
    ) -> Outcome {
        let deadline = Instant::now() + timeout;
        let mut last: Option<Problem> = None;
        loop {
            match self.look(plane) {
                Some(Ok(outcome)) => return outcome,
                Some(Err(problem)) => {
                    if last
                        .as_ref()
                        .is_none_or(|last| last.message != problem.message)
                    {
                        progress(&problem.message);
                    }
                    last = Some(problem);
                }
                None => {}
            }
            if tokio::time::timeout_at(deadline, plane.change())
                .await
                .is_err()
            {
                return match last {
                    Some(problem) if problem.is_a_pause() => Outcome::Done(problem.message),
                    last => {
                        Outcome::TimedOut(last.map(|problem| problem.message).unwrap_or_default())
                    }
                };
            }
        }
    }

    /// Its outcome, or what it waits for. `None` until the cache has seen it.
    fn look(&self, plane: &ControlPlane) -> Option<Result<Outcome, Problem>> {
        let seen = plane.manifest(&self.about);
        if seen["metadata"]["generation"].as_i64() < self.generation {
            return None;
        }
        let now = Summary::of_manifest(&seen)?;
        if let Some(written) = &self.written
            && let Err(problem) = check_not_replaced(self.old.as_ref(), written, &seen)
        {
            return Some(Ok(Outcome::Stalled(problem)));
        }
        let is_an_abort = self.new["spec"]["command"]["action"] == "Abort";
        Some(match now.readiness() {
            Ok(()) if is_an_abort => {
                let message = "the rollout ended before the abort; pavane status shows what serves";
                Ok(Outcome::Stalled(Problem::stalled(
                    Reason::RolloutComplete,
                    message,
                )))
            }
            Err(problem)
                if !self.rest.contains(&problem.reason)
                    && problem.reason != Reason::AwaitingAdvance =>
            {
                if problem.remedy == Remedy::Edit {
                    Ok(Outcome::Stalled(problem))
                } else {
                    Err(problem)
                }
            }
            _ => Ok(Outcome::Done(
                now.ready.map(|ready| ready.message).unwrap_or_default(),
            )),
        })
    }
}
