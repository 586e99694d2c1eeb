//! The environments in which a Resource has an instance, and the Release of each.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{
    Kind, Object, Owner, Problem, Reason, Release, ReleaseResource, ReleaseSpec, ReleaseState,
    Resource, labels, names,
};
use hierarchy::{Scope, Summary, View};
use validation::{Checked, Instance};

use crate::{Effective, Placement};

/// The name of the Release of one instance.
pub fn release_name(resource: &Resource, environment: &str) -> String {
    names::name(&[resource.name(), environment, "resource"])
}

/// The Resources that a Binding's or Deployment's spec connects to, unless it is undeployed.
pub fn wanted_by(view: &View, summary: &Summary) -> BTreeSet<String> {
    let placement = Placement::of(view, summary)
        .filter(|found| found.release_state() != ReleaseState::Undeploy);
    placement
        .map(|placement| Effective::of(view, summary, &placement).resources())
        .unwrap_or_default()
}

fn means(view: &View, name: &str, resource: &Summary) -> bool {
    view.resolve(Kind::Resource, &resource.siblings(), name)
        .is_ok_and(|found| found.name == resource.name)
}

/// The Bindings and Deployments that connect to it, or that may still run a version which does.
pub fn users(view: &View, resource: &Summary) -> Vec<Arc<Summary>> {
    let mut users = view.summaries_of(&Kind::PLACEMENTS, &resource.siblings());
    users.retain(|user| {
        let mut used = wanted_by(view, user);
        used.extend(
            Placement::of(view, user)
                .into_iter()
                .flat_map(|found| found.running().resources_in_use.clone()),
        );
        used.iter().any(|name| means(view, name, resource))
    });
    users
}

/// Those in which something connects to it, and those in which it has an instance already.
pub fn environments(view: &View, resource: &Resource) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let users = view
        .summary(Kind::Resource, resource.name())
        .map(|summary| users(view, &summary))
        .unwrap_or_default();
    for user in users.iter().filter(|user| !user.deleting) {
        found.insert(view.environment_name(&user.lineage.environment));
    }
    let all = view.summaries(Kind::Environment, &Scope::organization());
    let has_instance = |name: &&String| {
        view.summary(Kind::Release, &release_name(resource, name))
            .is_some_and(|release| !release.deleting)
    };
    found.extend(
        all.iter()
            .map(|environment| &environment.logical_name)
            .filter(has_instance)
            .cloned(),
    );
    found.retain(|name| {
        view.require_not_deleting(Kind::Environment, &Scope::organization(), name)
            .is_ok()
    });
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
            return Err(Problem::invalid(
                "its class",
                "it would render nothing, so what runs stays as it is",
            ));
        }
        _ => {}
    }
    let project = &resource.spec.owner.project_name;
    let spec = ReleaseSpec {
        // No Component can have this name, so none takes it along.
        owner: Owner::new(project, &format!("resource_{}", resource.logical_name())),
        environment_name: environment.into(),
        resources: instance
            .objects()?
            .into_iter()
            .map(ReleaseResource::from)
            .collect(),
        ..current
            .map(|release| release.spec.clone())
            .unwrap_or_default()
    };
    spec.check()
        .map_err(|problem| problem.within("the rendered Release"))?;
    let mut release = Object::made_by(resource, current, &name, spec);
    release.add_labels([
        (labels::PROJECT, project.as_str()),
        (labels::ENVIRONMENT, environment),
    ]);
    let format = Some(instance.data_format()).filter(|format| !format.is_empty());
    release.set_annotation(
        labels::DATA_FORMAT,
        format.map(|format| serde_json::json!(format).to_string()),
    );
    Ok(Some(release))
}
