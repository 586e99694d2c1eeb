//! Lowers a Binding into the model, and decides what its Release holds.

use api_types::{
    Binding, BindingSpec, Kind, Object, Problem, Reason, Release, ReleaseResource, ReleaseSpec, ReleaseState, Running,
    ScheduledTaskClassSpec, ServiceClassSpec, WebApplicationClassSpec, labels,
};
use hierarchy::{Groups, View};
use render::{App, Names, Rendered, Resource, Routing, Shape, groups_used, image, merge_application};
use rules::ReleaseLimits;
use serde_json::json;

use crate::{
    binding::{lineage_labels, second_binding},
    closing, connections,
    deployment::{renderable, skipped_hooks},
    exposure::Exposure,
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
}

/// `current` is the Release of the Binding's name, if there is one.
pub fn release_of<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Release>,
) -> Result<ReleasePlan, Problem> {
    let binding = object.spec.common();
    check_name(object, current)?;
    view.living_component(&binding.owner.project_name, &binding.owner.component_name)?;
    check_alone(view, object)?;
    let exposure = Exposure::of(view, object, &view.living_destination(&binding.environment)?);
    let old = current.map(|release| release.spec.objects()).unwrap_or_default();
    let routing = exposure.routing(view, &old);

    let mut plan =
        ReleasePlan { notes: routing.notes.clone(), problems: routing.refusals.clone(), ..Default::default() };
    plan.notes.extend((!binding.overrides.is_empty()).then(|| OVERRIDES_NOTE.into()));
    plan.notes.extend(exposure.own.notes.clone());
    let spec = match render_whole(view, object, &exposure, &routing, current) {
        Ok((spec, Workload { rendered, image, groups })) => {
            plan.groups = Groups { digest: rendered.values, ..groups };
            plan.left_out = rendered.missing.into_iter().map(|missing| missing.problem).collect();
            plan.notes.extend(rendered.notes);
            plan.running.insert(Running::default()).show(Some(image), exposure.statuses(&routing.withheld));
            Some(spec)
        }
        Err(problem) => {
            plan.problems.push(problem);
            current.map(|release| {
                spec_with(binding, current, &release.spec.environment_name, closing::secure(old, &routing))
            })
        }
    };
    plan.release = spec.map(|spec| labelled(object, current, spec, &routing.withheld));
    Ok(plan)
}

/// A Release has its Binding's name, so that must be free.
fn check_name<S: BindingSpec>(object: &Object<S>, current: Option<&Release>) -> Result<(), Problem> {
    let Some(other) = current.filter(|release| !release.is_made_by(object)) else { return Ok(()) };
    let whose = other
        .controller()
        .map_or("was made by hand".into(), |maker| format!("belongs to {} {}", maker.kind, maker.name));
    Err(Problem::waiting(Reason::ReleaseConflict, format!("Release {} {whose}; rename one of the two", other.name())))
}

/// The oldest Binding that runs has the environment. Any other stays as it is.
fn check_alone<S: BindingSpec>(view: &View, object: &Object<S>) -> Result<(), Problem> {
    let binding = object.spec.common();
    let all = view.bindings_in(&binding.owner, &binding.environment);
    let running = all.iter().find(|found| view.summary(Kind::Release, &found.name).is_some());
    match running.or(all.first()) {
        Some(first) if (first.kind, first.name.as_str()) != (S::KIND, object.name()) => Err(second_binding(first)),
        _ => Ok(()),
    }
}

/// Fails if anything has a fault, or if a reference that does not resolve would take away a value that runs.
fn render_whole<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    exposure: &Exposure,
    routing: &Routing,
    current: Option<&Release>,
) -> Result<(ReleaseSpec, Workload), Problem> {
    let binding = object.spec.common();
    Problem::join(routing.faults.clone())?;
    let old = || current.map(|release| release.spec.objects()).unwrap_or_default();
    let jobs = std::cell::LazyCell::new(old);
    let skipped =
        skipped_hooks(&object.status.details, |name| jobs.iter().any(|(_, found)| found["metadata"]["name"] == name));
    let workload = workload(view, object, exposure, skipped)?;
    let Rendered { objects, missing, .. } = &workload.rendered;
    let lost = missing.iter().filter(|missing| missing.takes_away(&old(), objects));
    Problem::join(lost.map(|missing| missing.problem.clone().with_reason(Reason::InvalidConfiguration)).collect())?;
    let spec = spec_with(binding, current, &binding.environment, [objects.clone(), routing.objects.clone()].concat());
    spec.check_limits().map_err(|problem| problem.within("the rendered Release"))?;
    Ok((spec, workload))
}

/// The intervals of the `current` Release stay.
fn spec_with(binding: &Binding, current: Option<&Release>, environment: &str, objects: Vec<Resource>) -> ReleaseSpec {
    ReleaseSpec {
        owner: binding.owner.clone(),
        environment_name: environment.into(),
        resources: objects.into_iter().map(|(id, object)| ReleaseResource { id, object: object.into() }).collect(),
        ..current.map(|release| release.spec.clone()).unwrap_or_default()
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
    release.set_annotation(labels::WITHHELD, (!withheld.is_empty()).then(|| json!(withheld).to_string()));
    release
}

/// The objects that run the containers.
struct Workload {
    rendered: Rendered,
    /// The main container's.
    image: String,
    groups: Groups,
}

fn workload<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    exposure: &Exposure,
    skipped_hooks: std::collections::BTreeSet<String>,
) -> Result<Workload, Problem> {
    let binding = object.spec.common();
    let place = &exposure.place;
    rules::Checked::check(&api_types::WorkloadSpec {
        owner: binding.owner.clone(),
        template: binding.workload_spec.clone(),
    })
    .map_err(|problem| problem.within("the Workload"))?;
    let class = exposure.own.class_name.as_ref().unwrap_or(&binding.class_name);
    let server = |templates: &api_types::ServerTemplates| (Shape::Server(templates.clone()), templates.allows.clone());
    let (shape, allows) = match S::KIND {
        Kind::ServiceBinding => server(&view.named::<ServiceClassSpec>(class)?.spec.templates),
        Kind::WebApplicationBinding => server(&view.named::<WebApplicationClassSpec>(class)?.spec.templates),
        _ => {
            let class = view.named::<ScheduledTaskClassSpec>(class)?.spec.clone();
            (Shape::Task { template: class.cron_job_template, manual: false }, class.allows)
        }
    };
    let application = merge_application(binding.inherited_application.as_ref(), Some(&exposure.own.application));
    rules::allowance::check(&allows.unwrap_or_default(), &application, place)?;
    let mut containers = binding.workload_spec.containers.clone();
    let connections = connections::all(&binding.workload_spec.connections, &application);
    let injected = connections::variables(view, &binding.owner.project_name, &binding.environment, &connections)?;
    for container in containers.values_mut() {
        container.env.extend(injected.iter().cloned());
        if image::is_built_for(&container.image, &binding.owner) {
            container.image = image::in_registry(&container.image, &place.plane.registry.prefix);
        }
    }
    let used = groups_used(&containers, &application);
    let groups = view.groups(&binding.owner.project_name, &place.environment, used, &binding.pinned_groups);
    let main = binding.workload_spec.main().unwrap_or_default();
    let image = containers.get(main).map(|container| container.image.clone()).unwrap_or_default();
    let app = App {
        place,
        names: Names::of_binding(object.name()),
        labels: place.labels(),
        shape,
        groups: renderable(&groups),
        containers,
        main: main.into(),
        application,
        ports: exposure.ports(),
        suspended: binding.release_state == ReleaseState::Suspend,
        restarted_at: binding.restarted_at.clone(),
        skipped_hooks,
    };
    Ok(Workload { rendered: render::workload(&app)?, image, groups })
}
