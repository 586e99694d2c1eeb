//! Where a write changes or removes something that runs.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{
    BuildSpec, ConfigurationGroupSpec, Kind, ResourceSpec, decode, given, items, labels, names,
    text,
};
use controller_runtime::{Reader, Store};
use hierarchy::{Scope, Summary};
use kube::api::ObjectMeta;
use serde_json::Value;

use crate::review::{DEPLOYING, Review, Version};

/// The kinds that are in one environment.
const PLACED: &[Kind] = &[
    Kind::ServiceBinding,
    Kind::WebApplicationBinding,
    Kind::ScheduledTaskBinding,
    Kind::ComponentBinding,
    Kind::Deployment,
    Kind::Release,
    Kind::Endpoint,
    Kind::APIBinding,
    Kind::ComponentSettings,
    Kind::Rollout,
    Kind::Restore,
    Kind::BackupSchedule,
];
/// The kinds that refer to a group or a class for what they run.
const USERS: &[Kind] = &[
    Kind::ServiceBinding,
    Kind::WebApplicationBinding,
    Kind::ScheduledTaskBinding,
    Kind::ComponentBinding,
    Kind::Deployment,
    Kind::DeployableArtifact,
    Kind::APIBinding,
    Kind::ComponentSettings,
];

/// A project, which may be unknown, in an environment.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub project: String,
    pub environment: String,
}

fn using(kind: Kind, name: &str) -> Scope {
    Scope::referring(kind.name(), name)
}

fn following(revision: &str) -> Scope {
    Scope::referring("revision", revision)
}

fn uses(kind: Kind, body: &Value) -> Vec<Scope> {
    let references = validation::references(&Summary::of(kind, &Default::default(), body), body);
    let build = &body["spec"]["targetArtifact"]["fromBuildRef"];
    let built = [
        build["name"].as_str().map(|name| using(Kind::Build, name)),
        build["gitRevision"].as_str().map(following),
    ];
    // Settings don't say which kind of class they mean.
    let class = if kind == Kind::ComponentSettings {
        body["spec"]["className"].as_str()
    } else {
        None
    };
    let classes = [
        Kind::ServiceClass,
        Kind::WebApplicationClass,
        Kind::ScheduledTaskClass,
    ];
    references
        .iter()
        .map(|reference| using(reference.kind, &reference.name))
        .chain(
            class
                .into_iter()
                .flat_map(|name| classes.map(|kind| using(kind, name))),
        )
        .chain(built.into_iter().flatten())
        .collect()
}

/// Lets objects be found by what they refer to, though only their summaries are kept.
pub fn index(store: &Store) {
    macro_rules! index {
        ($($kind:ident),*) => { $(store.cache_with(Kind::$kind, |options| options.indexer = Some(|body| uses(Kind::$kind, body)));)* };
    }
    index!(
        ServiceBinding,
        WebApplicationBinding,
        ScheduledTaskBinding,
        ComponentBinding,
        Deployment,
        DeployableArtifact,
        APIBinding,
        ComponentSettings
    );
}

/// `guarded` are the only environments that matter to the caller.
pub fn of(review: &Review, guarded: &BTreeSet<String>) -> BTreeSet<Place> {
    let read = &review.read;
    let mut reached = Vec::from_iter(
        review
            .secret
            .iter()
            .flat_map(|secret| given_secret(read, secret)),
    );
    let mut places = BTreeSet::new();
    let versions = || [&review.old, &review.new].into_iter().flatten();
    let old = review.old.as_ref();
    let new = review.new.as_ref();
    let differs = |part: fn(&Version) -> Value| old.map(part) != new.map(part);
    // An object that gains an owner goes when that does.
    let goes = old.is_some() && (new.is_none() || differs(identity) || gains_an_owner(old, new));
    if let Some(old) = old
        && goes
    {
        reached.extend(below(read, &old.summary));
    }
    if goes || differs(content) {
        for version in versions() {
            let summary = &version.summary;
            let mut users = depending(read, version);
            if summary.kind == Kind::ConfigurationGroup && !goes {
                users.retain(|user| values(read, old, user) != values(read, new, user));
            }
            if summary.kind == Kind::Resource && !goes {
                users.retain(|user| instance(read, old, user) != instance(read, new, user));
            }
            reached.extend(users);
            if PLACED.contains(&summary.kind) {
                reached.push(Arc::new(summary.clone()));
            }
            places.extend(intruded(read, version, guarded));
        }
    }
    places.extend(reached.iter().map(|found| Place {
        project: found.lineage.project.clone(),
        environment: found.lineage.environment.clone(),
    }));
    places
}

/// What references find it by.
fn identity(Version { summary, .. }: &Version) -> Value {
    serde_json::json!([
        summary.logical_name,
        summary.new_names,
        Vec::from_iter(summary.lineage.labels())
    ])
}

/// What decides what runs.
fn content(Version { summary, manifest }: &Version) -> Value {
    match summary.kind {
        Kind::Component => manifest["spec"]["type"].clone(),
        _ => serde_json::json!([
            manifest["spec"],
            manifest["metadata"]["annotations"][labels::WITHHELD]
        ]),
    }
}

fn gains_an_owner(old: Option<&Version>, new: Option<&Version>) -> bool {
    let [old, new] = [old, new].map(|version| {
        version
            .map(|version| items(&version.manifest["metadata"]["ownerReferences"]))
            .unwrap_or_default()
    });
    new.iter().any(|owner| !old.contains(owner))
}

/// A group's values for the environment of `user`.
fn values(
    read: &Reader,
    group: Option<&Version>,
    user: &Summary,
) -> Option<Vec<api_types::ConfigurationKey>> {
    let spec: ConfigurationGroupSpec = decode(&group?.manifest["spec"]).ok()?;
    Some(spec.values_in(&read.environment_name(&user.lineage.environment)))
}

/// What decides a Resource's instance in the environment of `user`.
fn instance(read: &Reader, resource: Option<&Version>, user: &Summary) -> Option<Value> {
    let spec: ResourceSpec = decode(&resource?.manifest["spec"]).ok()?;
    Some(serde_json::json!([
        validation::stated_parameters(read, &spec, &user.lineage.environment).1,
        spec.deletion_policy.unwrap_or_default(),
        spec.backup
    ]))
}

/// A Resource's instances, and whatever connects to it.
pub fn instances(read: &Reader, resource: &Summary) -> Vec<Arc<Summary>> {
    let project = Scope::project(&resource.lineage.project);
    let mut found = read.summaries(Kind::Release, &project);
    found.retain(|release| release.controller.as_ref() == Some(&resource.uid));
    let users = resource
        .names()
        .flat_map(|name| read.summaries_of(USERS, &using(Kind::Resource, name)));
    let users = users.filter(|user| Scope::project(&user.lineage.project) == project);
    found.extend(users.flat_map(|user| placed(read, user)));
    found
}

/// An artifact runs wherever its Deployments do.
fn placed(read: &Reader, user: Arc<Summary>) -> Vec<Arc<Summary>> {
    if user.kind == Kind::DeployableArtifact {
        read.deployments_of(&user)
    } else {
        vec![user]
    }
}

/// What is in an environment, and goes when `parent` does.
fn below(read: &Reader, parent: &Summary) -> Vec<Arc<Summary>> {
    let waves = parent
        .names()
        .flat_map(|name| hierarchy::children(parent, name));
    let mut children =
        Vec::from_iter(waves.flat_map(|wave| read.summaries_of(wave.kinds, &wave.scope)));
    if Kind::RUNNABLES.contains(&parent.kind) {
        let bindings = read.summaries_of(&Kind::BINDINGS, &parent.lineage.component_scope());
        children.extend(
            bindings
                .into_iter()
                .filter(|binding| binding.controller.as_ref() == Some(&parent.uid)),
        );
    }
    let descend = |child: Arc<Summary>| {
        if PLACED.contains(&child.kind) {
            vec![child]
        } else {
            below(read, &child)
        }
    };
    children
        .into_iter()
        .filter(|child| !child.deleting)
        .flat_map(descend)
        .collect()
}

/// What is in an environment, and is rendered from this object.
fn depending(read: &Reader, Version { summary, manifest }: &Version) -> Vec<Arc<Summary>> {
    let project = &summary.lineage.project;
    let scopes: Vec<Scope> = match summary.kind {
        Kind::API | Kind::Environment | Kind::DataPlane => return below(read, summary),
        Kind::DeployableArtifact => {
            return read
                .deployments_of(summary)
                .into_iter()
                .filter(|found| !found.deleting)
                .collect();
        }
        Kind::Resource => return instances(read, summary),
        Kind::ResourceClass => {
            let mut resources = read.summaries(Kind::Resource, &Scope::organization());
            resources.retain(|found| {
                read.full_object::<ResourceSpec>(found)
                    .is_some_and(|found| summary.names().any(|name| name == found.spec.class_name))
            });
            return resources
                .iter()
                .flat_map(|resource| instances(read, resource))
                .collect();
        }
        Kind::Component => {
            return below(read, summary)
                .into_iter()
                .filter(|found| found.kind == Kind::Deployment)
                .collect();
        }
        Kind::Build => scopes_of_build(summary, manifest),
        Kind::ConfigurationGroup
        | Kind::ServiceClass
        | Kind::WebApplicationClass
        | Kind::ScheduledTaskClass
        | Kind::APIClass => summary
            .names()
            .map(|name| using(summary.kind, name))
            .collect(),
        _ => Vec::new(),
    };
    let may_see = |user: &Arc<Summary>| match summary.kind {
        Kind::Build => user.lineage.component_scope() == summary.lineage.component_scope(),
        Kind::ConfigurationGroup if !project.is_empty() => {
            Scope::project(project) == Scope::project(&user.lineage.project)
        }
        _ => true,
    };
    let users = scopes
        .iter()
        .flat_map(|scope| read.summaries_of(USERS, scope))
        .filter(may_see);
    users.flat_map(|user| placed(read, user)).collect()
}

/// What runs where a Secret with this metadata is copied to.
fn given_secret(read: &Reader, secret: &ObjectMeta) -> Vec<Arc<Summary>> {
    let Some(project) = labels::get(&secret.labels, labels::PROJECT) else {
        return Vec::new();
    };
    let found = read.resolve(Kind::Project, &Scope::organization(), project);
    let names = found
        .as_ref()
        .map_or(vec![project], |found| found.names().collect());
    let mut running = Vec::from_iter(
        names
            .into_iter()
            .flat_map(|name| read.summaries_of(&DEPLOYING, &Scope::project(name))),
    );
    if let Some(only) = labels::get(&secret.labels, labels::ENVIRONMENT) {
        running.retain(|found| read.is_same_environment(&found.lineage.environment, only));
    }
    running
}

/// The projects' namespaces that a Release names outright, whatever its own environment is.
fn intruded(
    read: &Reader,
    Version { summary, manifest }: &Version,
    guarded: &BTreeSet<String>,
) -> Vec<Place> {
    let objects = items(&manifest["spec"]["resources"])
        .iter()
        .map(|resource| &resource["object"]);
    let named = |object: &'_ Value| {
        text(
            &object["metadata"][if object["kind"] == "Namespace" {
                "name"
            } else {
                "namespace"
            }],
        )
        .to_owned()
    };
    let stated: BTreeSet<String> = objects.map(named).filter(|name| !name.is_empty()).collect();
    if stated.is_empty() {
        return Vec::new();
    }
    let mut places = Vec::new();
    for project in read.summaries(Kind::Project, &Scope::organization()) {
        let is_stated = |environment: &&String| {
            stated.contains(&names::project_namespace(
                summary.org(),
                &project.logical_name,
                &read.environment_name(environment),
            ))
        };
        places.extend(guarded.iter().filter(is_stated).map(|environment| Place {
            project: project.name.clone(),
            environment: environment.clone(),
        }));
    }
    places
}

/// The scopes of the artifacts that name a Build, or follow its commit or its branch.
fn scopes_of_build(build: &Summary, manifest: &serde_json::Value) -> Vec<Scope> {
    let spec = decode::<BuildSpec>(&manifest["spec"]).unwrap_or_default();
    let revision = &spec.repository.revision;
    let mut scopes: Vec<Scope> = match given(&revision.commit) {
        Some(commit) => (1..=commit.len())
            .filter_map(|length| commit.get(..length))
            .map(following)
            .collect(),
        None => Vec::from_iter(spec.followed_as().map(following)),
    };
    scopes.extend(build.names().map(|name| using(Kind::Build, name)));
    scopes
}
