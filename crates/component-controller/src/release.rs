//! Lowers a Binding into the model, and decides what its Release holds. Pure.

use api_types::{
    BindingSpec, Kind, Object, Problem, Release, ReleaseResource, ReleaseSpec, ReleaseState, Running,
    ScheduledTaskClassSpec, ServiceClassSpec, WebApplicationClassSpec, labels,
};
use controller_kit::{Groups, Reader};
use hierarchy::Outline;
use render::{App, Group, Names, Rendered, Resource, Routing, Shape, groups_used, image, merge_application};
use rules::ReleaseLimits;
use serde_json::{Value, json};

use crate::{connections, exposure::Exposure};

pub const OVERRIDES_NOTE: &str = "spec.overrides: it has no meaning; use spec.application";

#[derive(Debug, Default)]
pub struct Plan {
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

/// Drops a Release's inventory. Of one that no Binding made, all that matters is that its name is taken.
pub fn trim(release: &mut Value) {
    let meta = &release["metadata"];
    match meta["ownerReferences"].is_null() {
        true => *release = json!({ "metadata": { "name": meta["name"], "namespace": meta["namespace"] } }),
        false => {
            release["status"] = json!({ "observedGeneration": release["status"]["observedGeneration"], "conditions": api_types::items(&release["status"]["conditions"]) })
        }
    }
}

/// `current` is the Release of the Binding's name, if there is one.
pub fn plan<S: BindingSpec>(read: &Reader, object: &Object<S>, current: Option<&Release>) -> Result<Plan, Problem> {
    let (binding, owner) = (object.spec.common(), &object.spec.common().owner);
    if let Some(other) = current.filter(|release| !release.is_made_by(object)) {
        let whose = other
            .controller()
            .map_or("was made by hand".into(), |maker| format!("belongs to {} {}", maker.kind, maker.name));
        return Err(Problem::waiting(
            "ReleaseConflict",
            format!("Release {} {whose}; rename one of the two", other.name()),
        ));
    }
    read.living_component(&owner.project_name, &owner.component_name)?;
    // The oldest that runs has the environment. Any other stays as it is.
    let is_other = |other: &&std::sync::Arc<Outline>| (other.kind, other.name.as_str()) != (S::KIND, object.name());
    let siblings = read.bindings_in(owner, &binding.environment);
    let runs = |other: &&std::sync::Arc<Outline>| read.outline(Kind::Release, &other.name).is_some();
    if let Some(other) = siblings.iter().find(runs).or(siblings.first()).filter(|other| is_other(other)) {
        return Err(rules::second_binding(other));
    }
    let exposure = Exposure::of(read, object, &read.living_stage(&binding.environment)?);
    let old = current.map(|release| release.spec.objects()).unwrap_or_default();
    let routing = exposure.routing(read, &old);
    let mut plan = Plan { notes: routing.notes.clone(), problems: routing.refusals.clone(), ..Default::default() };
    plan.notes.extend((!binding.overrides.is_empty()).then(|| OVERRIDES_NOTE.into()));

    let spec_of = |objects: Vec<Resource>, environment: &str| ReleaseSpec {
        owner: owner.clone(),
        environment_name: environment.into(),
        resources: objects.into_iter().map(|(id, object)| ReleaseResource { id, object: object.into() }).collect(),
        ..current.map(|release| release.spec.clone()).unwrap_or_default()
    };
    let whole = Problem::join(routing.faults.clone()).and_then(|()| workload(read, object, &exposure)).and_then(
        |(rendered, image, groups)| {
            let lost = rendered.missing.iter().filter(|missing| missing.takes_away(&old, &rendered.objects));
            Problem::join(lost.map(|missing| missing.problem.clone().with_reason("InvalidConfiguration")).collect())?;
            let spec = spec_of([rendered.objects.clone(), routing.objects.clone()].concat(), &binding.environment);
            spec.check_limits().map_err(|problem| problem.within("the rendered Release"))?;
            Ok((spec, rendered, image, groups))
        },
    );
    let (spec, withheld) = match (whole, current) {
        (Ok((spec, rendered, image, groups)), _) => {
            plan.groups = Groups { digest: rendered.values, ..groups };
            plan.left_out = rendered.missing.into_iter().map(|missing| missing.problem).collect();
            plan.notes.extend(rendered.notes);
            plan.running.insert(Running::default()).show(Some(image), exposure.statuses(&routing.withheld));
            (spec, routing.withheld)
        }
        (Err(problem), Some(current)) => {
            plan.problems.push(problem);
            (spec_of(secure(old.clone(), &routing), &current.spec.environment_name), routing.withheld)
        }
        (Err(problem), None) => {
            plan.problems.push(problem);
            return Ok(plan);
        }
    };
    let environment = spec.environment_name.clone();
    let mut release = Object::made_by(object, current, object.name(), spec);
    release.add_labels([
        (labels::PROJECT, &*owner.project_name),
        (labels::COMPONENT, &owner.component_name),
        (labels::ENVIRONMENT, &environment),
    ]);
    release.set_annotation(labels::WITHHELD, (!withheld.is_empty()).then(|| json!(withheld).to_string()));
    Ok(Plan { release: Some(release), ..plan })
}

/// What runs, changed only so far that no route is open that has asked not to be.
fn secure(mut objects: Vec<Resource>, routing: &Routing) -> Vec<Resource> {
    objects.retain(|(id, _)| !routing.withheld.contains(id));
    for (route, guard) in &routing.guards {
        match objects.iter().position(|(id, _)| *id == guard.0) {
            Some(index) => objects[index] = guard.clone(),
            None if objects.iter().any(|(id, _)| id == route) => objects.push(guard.clone()),
            None => {}
        }
    }
    objects
}

/// The objects that run the containers, the main image, and the groups that were read.
fn workload<S: BindingSpec>(
    read: &Reader,
    object: &Object<S>,
    exposure: &Exposure,
) -> Result<(Rendered, String, Groups), Problem> {
    let (binding, place) = (object.spec.common(), &exposure.place);
    rules::Checked::check(&api_types::WorkloadSpec {
        owner: binding.owner.clone(),
        template: binding.workload_spec.clone(),
    })
    .map_err(|problem| problem.within("the Workload"))?;
    let shape = match S::KIND {
        Kind::ServiceBinding => {
            Shape::Server(read.named::<ServiceClassSpec>(&binding.class_name)?.spec.templates.clone())
        }
        Kind::WebApplicationBinding => {
            Shape::Server(read.named::<WebApplicationClassSpec>(&binding.class_name)?.spec.templates.clone())
        }
        _ => Shape::Task {
            template: read.named::<ScheduledTaskClassSpec>(&binding.class_name)?.spec.cron_job_template.clone(),
            manual: false,
        },
    };
    let (mut containers, injected) = (binding.workload_spec.containers.clone(), connections::variables(read, binding)?);
    for container in containers.values_mut() {
        container.env.extend(injected.iter().cloned());
        if image::is_built_for(&container.image, &binding.owner) {
            container.image = image::in_registry(&container.image, &place.plane.registry.prefix);
        }
    }
    let application = merge_application(binding.inherited_application.as_ref(), binding.application.as_ref());
    let used = groups_used(&containers, &application);
    let groups = read.groups(&binding.owner.project_name, &place.environment, used, &binding.pinned_groups);
    let main = binding.workload_spec.main().unwrap_or_default();
    let image = containers.get(main).map(|container| container.image.clone()).unwrap_or_default();
    let app = App {
        place,
        names: Names::of_binding(object.name()),
        labels: place.labels(),
        shape,
        groups: groups
            .found
            .iter()
            .map(|(name, found)| (name.clone(), Group::in_use(found.name(name), found.group.as_deref(), &found.values)))
            .collect(),
        containers,
        main: main.into(),
        application,
        ports: exposure.ports(),
        suspended: binding.release_state == ReleaseState::Suspend,
    };
    Ok((render::workload(&app)?, image, groups))
}
