//! The environments in which a Resource has an instance, and the Release of each.

use std::collections::BTreeSet;

use api_types::{
    Kind, Object, Owner, Problem, Reason, Release, ReleaseResource, ReleaseSpec, ReleaseState, Resource, labels, names,
};
use hierarchy::{Scope, View};
use rules::{Checked, Instance};

use crate::{Effective, Placement};

pub fn release_name(resource: &Resource, environment: &str) -> String {
    names::name(&[resource.name(), environment, "resource"])
}

/// Those in which something connects to it, and those in which it has an instance already.
pub fn environments(view: &View, resource: &Resource) -> BTreeSet<String> {
    let project = &resource.spec.owner.project_name;
    let is_it = |name: &str| {
        view.resolve(Kind::Resource, &Scope::project(project), name).is_ok_and(|found| found.name == resource.name())
    };
    let mut found = BTreeSet::new();
    for summary in view.summaries_of(&Kind::PLACEMENTS, &Scope::project(project)).iter().filter(|found| !found.deleting)
    {
        let placement =
            Placement::of(view, summary).filter(|placement| placement.release_state() != ReleaseState::Undeploy);
        let connections =
            placement.map(|placement| Effective::of(view, summary, &placement).connections()).unwrap_or_default();
        if connections.values().any(|connection| connection.resource().is_some_and(is_it)) {
            found.insert(view.environment_name(&summary.lineage.environment));
        }
    }
    let all = view.summaries(Kind::Environment, &Scope::organization());
    let has_instance = |name: &&String| {
        view.summary(Kind::Release, &release_name(resource, name)).is_some_and(|release| !release.deleting)
    };
    found.extend(all.iter().map(|environment| &environment.logical_name).filter(has_instance).cloned());
    found.retain(|name| view.living(Kind::Environment, &Scope::organization(), name).is_ok());
    found
}

/// The Release of one instance, or `None` for a class that makes nothing.
pub fn release(
    view: &View,
    resource: &Resource,
    environment: &str,
    current: Option<&Release>,
) -> Result<Option<Release>, Problem> {
    let name = release_name(resource, environment);
    if current.is_some_and(|release| !release.is_made_by(resource)) {
        return Err(Problem::waiting(
            Reason::ReleaseConflict,
            format!("Release {name} is not this Resource's; rename one of the two"),
        ));
    }
    let instance = Instance::of(view, resource, environment)?;
    instance.check_outputs()?;
    match (instance.has_objects(), current) {
        (false, None) => return Ok(None),
        (false, Some(_)) => {
            return Err(Problem::invalid("its class", "it would render nothing, so what runs stays as it is"));
        }
        _ => {}
    }
    let project = &resource.spec.owner.project_name;
    let spec = ReleaseSpec {
        // No Component can have this name, so none takes it along.
        owner: Owner::new(project, &format!("resource_{}", resource.logical_name())),
        environment_name: environment.into(),
        resources: instance.objects()?.into_iter().map(ReleaseResource::from).collect(),
        ..current.map(|release| release.spec.clone()).unwrap_or_default()
    };
    spec.check().map_err(|problem| problem.within("the rendered Release"))?;
    let mut release = Object::made_by(resource, current, &name, spec);
    release.add_labels([(labels::PROJECT, project.as_str()), (labels::ENVIRONMENT, environment)]);
    Ok(Some(release))
}
