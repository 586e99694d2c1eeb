//! A project's access and its Resources, and deleting what it has.

use anyhow::{Result, ensure};
use api_types::{Access, Kind, ProjectSpec, Role, names};
use hierarchy::Summary;
use kube::api::{DeleteParams, Preconditions};
use kube_cache::watch;
use serde_json::json;

use crate::{
    Change, ControlPlane, Naming, call,
    rights::{self, Question},
};

/// Somebody who can have a role.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Member {
    /// A user's name, such as oidc:lead@example.com
    user: Option<String>,
    /// Or a group's, such as oidc:shop-team
    group: Option<String>,
}

/// Gives a member this role in place of any other, or with `None` takes theirs away.
pub fn set_role(
    plane: &ControlPlane,
    project: &str,
    member: &Member,
    role: Option<Role>,
) -> Result<Change> {
    let Member { user, group } = member;
    ensure!(
        user.is_some() != group.is_some(),
        "user: give either a user or a group"
    );
    ensure!(
        user.iter()
            .chain(group)
            .all(|name| !name.is_empty() && name.trim() == name),
        "user: a name neither begins nor ends with a space"
    );
    let project = plane.named(Kind::Project, project)?;
    let stored = plane
        .read
        .full_object::<ProjectSpec>(&project)
        .unwrap_or_default();
    let mut access = stored.spec.access.clone();
    for entry in &mut access {
        entry.users.retain(|name| Some(name) != user.as_ref());
        entry.groups.retain(|name| Some(name) != group.as_ref());
    }
    ensure!(
        role.is_some() || access != stored.spec.access,
        "user: they have no role in {project}"
    );
    access.retain(|entry| !entry.users.is_empty() || !entry.groups.is_empty());
    access.extend(role.map(|role| Access {
        role,
        users: Vec::from_iter(user.clone()),
        groups: Vec::from_iter(group.clone()),
    }));
    Change::patching(plane, &project, json!({ "access": access }))
}

/// Whether a new object's plain name could be that of another project's. See [`Naming`].
pub fn needs_a_mark(plane: &ControlPlane, project: &str, kind: Kind, name: &str) -> bool {
    let plain = Naming {
        namespace: None,
        project,
        name,
        is_web: false,
        is_marked: false,
    }
    .object_name();
    let is_anothers = |found: &Summary| {
        found.namespace == plane.read.namespace()
            && found.name == plain
            && found.lineage.project != project
    };
    project.contains('-')
        || plane
            .store
            .summaries(kind)
            .iter()
            .any(|found| is_anothers(found))
}

/// A new Resource of a class, with its defaults.
pub fn new_resource(
    plane: &ControlPlane,
    project: &str,
    name: &str,
    class: &str,
) -> Result<Change> {
    ensure!(
        names::is_dns_label(name),
        "name: {name:?} is not a name; use lower-case letters, digits and -"
    );
    ensure!(
        plane.named(Kind::Resource, name).is_err(),
        "name: the project has a Resource {name} already"
    );
    plane
        .named(Kind::ResourceClass, class)
        .map_err(|error| anyhow::anyhow!("className: {error}"))?;
    let is_marked = needs_a_mark(plane, project, Kind::Resource, name);
    let naming = Naming {
        namespace: Some(plane.read.namespace()),
        project,
        name,
        is_web: false,
        is_marked,
    };
    let mut resource = naming.object(
        "Resource",
        json!({ "owner": { "projectName": project }, "className": class }),
    );
    resource["apiVersion"] = Kind::Resource.api_version().into();
    resource["metadata"]["labels"] = json!({ api_types::labels::NAME: name });
    Change::creating(resource)
}

/// Deletes an object with all that is below it. `confirmed` must be its name.
pub async fn delete(
    plane: &ControlPlane,
    object: &Summary,
    confirmed: &str,
    dry_run: bool,
) -> Result<()> {
    ensure!(
        object.names().any(|name| name == confirmed),
        "confirm: type {} to delete it",
        object.shown_name()
    );
    let api = watch::api(&plane.client, &object.kind.resource(), &object.namespace);
    let seen = Preconditions {
        uid: Some(object.uid.clone()),
        resource_version: None,
    };
    let params = DeleteParams {
        dry_run,
        ..DeleteParams::default().preconditions(seen)
    };
    match call(
        format!("delete {object}"),
        api.delete(&object.name, &params),
    )
    .await
    {
        Ok(_) => Ok(()),
        Err(error) => Err(rights::explain(
            plane,
            &Question::about("delete", &plane.manifest(object)),
            error,
        )
        .await),
    }
}
