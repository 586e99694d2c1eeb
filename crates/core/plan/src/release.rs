//! Decides what a Binding's Release holds.

use api_types::{
    Binding, BindingSpec, Kind, Object, Problem, Reason, Release, ReleaseResource, ReleaseSpec,
    Rollout, Running, labels,
};
use hierarchy::{Groups, View};
use render::{Rendered, Resource, Routing};
use serde_json::json;
use validation::ReleaseLimits;

use crate::{
    binding::{lineage_labels, second_binding},
    closing,
    exposure::Exposure,
    rollout,
    takeover::Takeover,
    workload::{DeploymentInput, Workload, skipped_hooks},
};

pub const OVERRIDES_NOTE: &str = "spec.overrides: it has no meaning; use spec.application";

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
    /// Whether the Release holds a version that is being tried, or keeps the stable one after an abort.
    pub is_rolling: bool,
    pub former_hosts: Vec<api_types::FormerHost>,
}

/// `current` is the Release of the Binding's name, if there is one.
pub fn release_of<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
) -> Result<ReleasePlan, Problem> {
    let binding = object.spec.common();
    check_name(object, current)?;
    view.require_component(&binding.owner.project_name, &binding.owner.component_name)?;
    check_alone(view, object)?;
    let mut exposure = Exposure::of(
        view,
        object,
        &view.require_destination(&binding.environment)?,
    );
    let old = current
        .map(|release| release.spec.objects())
        .unwrap_or_default();
    let mut takeover = Takeover::of(object, current, &old);
    exposure.keep_hosts(&mut takeover.hosts);
    let mut routing = exposure.routing(view, &old);
    closing::unpublish(&mut routing, &exposure.unwanted, current, &old);

    let mut plan = ReleasePlan {
        notes: routing.notes.clone(),
        problems: routing.refusals.clone(),
        ..Default::default()
    };
    if !binding.overrides.is_empty() {
        plan.notes.push(OVERRIDES_NOTE.into());
    }
    plan.notes.extend(exposure.own.notes.clone());
    let whole = render_whole(view, object, &exposure, &routing, &old).and_then(|mut workload| {
        takeover.keep_pods(&old, &mut workload.rendered.objects);
        let staged = rollout::stage(view, object, &workload, &routing, &old)?;
        let spec = spec_with(
            binding,
            current,
            &binding.environment,
            staged.objects.clone(),
        );
        spec.check_limits()
            .map_err(|problem| problem.within("the rendered Release"))?;
        Ok((spec, workload, staged))
    });
    match whole {
        Ok((
            spec,
            Workload {
                rendered,
                image,
                groups,
                ..
            },
            staged,
        )) => {
            plan.groups = groups;
            plan.left_out = rendered
                .missing
                .into_iter()
                .map(|missing| missing.problem)
                .collect();
            plan.notes.extend(rendered.notes);
            if !staged.keeps_stable {
                let mut running = Running::default();
                running.show(Some(image), exposure.statuses(&routing.withheld));
                plan.running = Some(running);
            }
            plan.is_rolling = staged.stage.is_some();
            plan.rollout = staged.rollout;
            plan.release
                .insert(labelled(object, current, spec, &routing.withheld))
                .set_annotation(labels::ROLLOUT_STAGE, staged.stage);
        }
        Err(problem) => {
            plan.problems.push(problem);
            plan.release = current.map(|release| {
                let mut objects = closing::secure(old, &routing);
                // A candidate that can't be steered gets no requests, and its Rollout waits.
                if release.annotation(labels::ROLLOUT_STAGE).is_some() {
                    render::canary::weigh(&mut objects, &[], "", 0);
                }
                let spec = spec_with(binding, current, &release.spec.environment_name, objects);
                let mut kept = labelled(object, current, spec, &routing.withheld);
                kept.set_annotation(labels::ROLLOUT_STAGE, None);
                kept
            });
        }
    }
    if let Some(release) = &mut plan.release {
        release.set_annotation(labels::TAKEN_OVER, takeover.as_annotation());
    }
    plan.former_hosts = takeover.hosts;
    Ok(plan)
}

/// The references that have no value, whatever else the Binding waits for.
pub(crate) fn left_out<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
) -> Result<Vec<Problem>, Problem> {
    let mut binding = object.spec.common().clone();
    binding.workload_spec.connections.clear();
    if let Some(application) = &mut binding.inherited_application {
        application.connections.clear();
    }
    let alone = Object::new(
        object.org(),
        object.name(),
        S::new(binding, object.spec.published()),
    );
    let mut exposure = Exposure::of(
        view,
        &alone,
        &view.destination(&object.spec.common().environment)?,
    );
    exposure.own.application.connections.clear();
    let rendered = DeploymentInput::from_binding(view, &alone, &exposure)?
        .render(view)?
        .rendered;
    Ok(rendered
        .missing
        .into_iter()
        .map(|missing| missing.problem)
        .collect())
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

/// Fails if anything has a fault, or if a reference that does not resolve would take away a value that runs.
fn render_whole<'a, S: BindingSpec>(
    view: &View,
    object: &'a Object<S>,
    exposure: &'a Exposure,
    routing: &Routing,
    old: &[Resource],
) -> Result<Workload<'a>, Problem> {
    Problem::join(routing.faults.clone())?;
    let mut input = DeploymentInput::from_binding(view, object, exposure)?;
    input.skipped_hooks = skipped_hooks(&object.status.details, |name| {
        old.iter()
            .any(|(_, found)| found["metadata"]["name"] == name)
    });
    let workload = input.render(view)?;
    let Rendered {
        objects, missing, ..
    } = &workload.rendered;
    let lost = missing
        .iter()
        .filter(|missing| missing.takes_away(old, objects));
    Problem::join(
        lost.map(|missing| {
            missing
                .problem
                .clone()
                .with_reason(Reason::InvalidConfiguration)
        })
        .collect(),
    )?;
    Ok(workload)
}

/// The intervals of the `current` Release stay.
fn spec_with(
    binding: &Binding,
    current: Option<&Release>,
    environment: &str,
    objects: Vec<Resource>,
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
