//! Decides what a Binding's Release holds.

use api_types::{
    Binding, BindingSpec, Kind, Object, Problem, Reason, Release, ReleaseResource, ReleaseSpec,
    Rollout, Running, VersionRecord, labels,
};
use hierarchy::{Groups, View};
use render::{Manifest, Routing};
use serde_json::json;
use validation::ReleaseLimits;

use super::{binding::second_binding, input, takeover};
use crate::{
    AnyBinding,
    pipeline::{
        closing, held,
        history::{History, Horizon},
        input::{Plan, Previous, Version, wish},
        rollout::{Delay, lineage_labels, rollout_of},
    },
};

/// What is reported for `spec.overrides`.
pub const OVERRIDES_NOTE: &str = "spec.overrides: it has no meaning; use spec.application";

/// What a Binding should have now.
#[derive(Debug, Default)]
pub struct ReleasePlan {
    /// `None` where there is no Release and none can be rendered.
    pub release: Option<Release>,
    /// `None` where what runs stays as it is.
    pub running: Option<Running>,
    pub problems: Vec<Problem>,
    /// References that have never resolved.
    pub left_out: Vec<Problem>,
    pub notes: Vec<String>,
    pub groups: Groups,
    /// `None` where it has none, or where that stays as it is.
    pub rollout: Option<Rollout>,
    /// Why the Release does not simply hold the version that is asked for.
    pub delay: Option<Delay>,
    /// `None` where it stays as it is.
    pub record: Option<VersionRecord>,
    /// A hash of the objects as they are when the change has ended.
    pub digest: Option<String>,
    pub former_hosts: Vec<api_types::FormerHost>,
}

fn history<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
    horizon: Horizon,
) -> History {
    History {
        horizon,
        running: object.status.details.clone(),
        records: current
            .map(|release| release.status.details.resources.clone())
            .unwrap_or_default(),
        is_current: current.is_some_and(|release| release.ready().is_some()),
        rollout: rollout_of(view, object),
    }
}

/// Readies a Binding's status for an undeploy.
pub fn park_binding<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
    status: &mut Running,
) {
    let own = current.filter(|release| release.is_made_by(object) && !release.is_deleting());
    let old = own
        .map(|release| release.spec.objects())
        .unwrap_or_default();
    let binding = AnyBinding::from(object);
    let image = binding.common.workload_spec.image().unwrap_or_default();
    let asked = wish(&object.metadata, binding.content(), image.into());
    held::park(
        status,
        &history(view, object, own, Horizon::Now),
        &asked,
        &old,
        Vec::new(),
    );
}

/// What a Binding should have now. `current` is the Release of its name, if there is one.
pub fn release_of<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
) -> Result<ReleasePlan, Problem> {
    release_at(view, object, current, Horizon::Now)
}

/// The same, now or when its change has ended.
pub fn release_at<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
    horizon: Horizon,
) -> Result<ReleasePlan, Problem> {
    let binding = AnyBinding::from(object);
    let common = &binding.common;
    check_name(object, current)?;
    view.require_component(&common.owner.project_name, &common.owner.component_name)?;
    check_alone(view, object)?;
    let target = view.require_target(&common.environment)?;

    let own = binding.own_settings(view);
    let mut previous = previous(object, current);
    let mut input = input::read(view, &binding, &own);
    input.history = history(view, object, current, horizon);
    let Plan {
        routing,
        record,
        version,
    } = input.plan(view, &target, object, &mut previous);

    let mut plan = ReleasePlan {
        notes: [routing.notes.clone(), own.notes].concat(),
        problems: routing.refusals.clone(),
        record,
        ..Default::default()
    };
    if !common.overrides.is_empty() {
        plan.notes.push(OVERRIDES_NOTE.into());
    }
    let mut stage = None;
    let spec =
        match version.and_then(|version| Ok((checked_spec(common, current, &version)?, version))) {
            Ok((spec, version)) => {
                stage = version
                    .staged
                    .trial
                    .as_ref()
                    .map(|trial| trial.stage.clone());
                plan.take(version, &object.status.details);
                Some(spec)
            }
            Err(problem) => {
                plan.problems.push(problem);
                current.map(|release| kept_spec(common, release, &routing))
            }
        };
    if let Some(spec) = spec {
        let mut release = labelled(object, current, spec, &routing.withheld);
        release.set_annotation(labels::ROLLOUT_STAGE, stage);
        release.set_annotation(labels::TAKEN_OVER, previous.takeover.as_annotation());
        plan.release = Some(release);
    }
    plan.former_hosts = previous.takeover.hosts;
    Ok(plan)
}

impl ReleasePlan {
    /// `shown` is the status so far, whose addresses are the stable version's.
    fn take(&mut self, version: Version, shown: &Running) {
        self.groups = version.groups;
        self.left_out = version.left_out;
        self.notes.extend(version.notes);
        let mut running = Running::default();
        running.show(version.image, version.endpoints);
        if version.staged.keeps_stable && !shown.endpoints.is_empty() {
            running.show(running.image.clone(), shown.endpoints.clone());
        }
        self.running = Some(running);
        self.digest = Some(version.digest);
        self.delay = version.staged.delay;
        self.rollout = version.staged.rollout;
    }
}

fn previous<S: BindingSpec>(object: &Object<S>, current: Option<&Release>) -> Previous {
    let stored = current.map_or(&object.status.details.parked, |release| {
        &release.spec.resources
    });
    let objects: Vec<Manifest> = stored.iter().map(ReleaseResource::to_pair).collect();
    let unsettled = current.filter(|release| !release.is_ready());
    Previous {
        closing: unsettled.map(closing::withheld_by).unwrap_or_default(),
        takeover: takeover::of(object, current, &objects),
        objects,
    }
}

fn checked_spec(
    binding: &Binding,
    current: Option<&Release>,
    version: &Version,
) -> Result<ReleaseSpec, Problem> {
    let spec = spec_with(
        binding,
        current,
        &binding.environment,
        version.staged.objects.clone(),
    );
    spec.check_limits()
        .map_err(|problem| problem.within("the rendered Release"))?;
    Ok(spec)
}

/// What a Release holds, with only the changes that close routes.
fn kept_spec(binding: &Binding, release: &Release, routing: &Routing) -> ReleaseSpec {
    let mut objects = closing::secure(release.spec.objects(), routing);
    // A candidate that can't be steered gets no requests, and its Rollout waits.
    if release.annotation(labels::ROLLOUT_STAGE).is_some() {
        render::canary::withdraw(&mut objects);
    }
    spec_with(
        binding,
        Some(release),
        &release.spec.environment_name,
        objects,
    )
}

/// A Release has its Binding's name, so that must be free.
fn check_name<S: BindingSpec>(
    object: &Object<S>,
    current: Option<&Release>,
) -> Result<(), Problem> {
    let Some(other) = current.filter(|release| !release.is_made_by(object)) else {
        return Ok(());
    };
    let whose = other
        .controller()
        .map_or("was made by hand".into(), |maker| {
            format!("belongs to {} {}", maker.kind, maker.name)
        });
    Err(Problem::waiting(
        Reason::ReleaseConflict,
        format!("Release {} {whose}; rename one of the two", other.name()),
    ))
}

/// The oldest Binding that runs has the environment. Any other stays as it is.
fn check_alone<S: BindingSpec>(view: &View, object: &Object<S>) -> Result<(), Problem> {
    let binding = object.spec.common();
    let all = view
        .spec_only()
        .bindings_in(&binding.owner, &binding.environment);
    let running = all
        .iter()
        .find(|found| view.summary(Kind::Release, &found.name).is_some());
    match running.or(all.first()) {
        Some(first) if (first.kind, first.name.as_str()) != (S::KIND, object.name()) => {
            Err(second_binding(first))
        }
        _ => Ok(()),
    }
}

/// The intervals of the `current` Release stay.
fn spec_with(
    binding: &Binding,
    current: Option<&Release>,
    environment: &str,
    objects: Vec<Manifest>,
) -> ReleaseSpec {
    ReleaseSpec {
        owner: binding.owner.clone(),
        environment_name: environment.into(),
        resources: objects.into_iter().map(ReleaseResource::from).collect(),
        ..current
            .map(|release| release.spec.clone())
            .unwrap_or_default()
    }
}

fn labelled<S: BindingSpec>(
    object: &Object<S>,
    current: Option<&Release>,
    spec: ReleaseSpec,
    withheld: &[String],
) -> Release {
    let environment = spec.environment_name.clone();
    let mut release = Object::made_by(object, current, object.name(), spec);
    release.add_labels(lineage_labels(&object.spec.common().owner, &environment));
    release.set_annotation(
        labels::WITHHELD,
        (!withheld.is_empty()).then(|| json!(withheld).to_string()),
    );
    release
}
