//! Who may write a project's objects, in an organization that has `isolateProjects`.
//!
//! These rules are for callers who are not the organization's administrators.

use api_types::{
    Access, EnvironmentSpec, Kind, Problem, ProjectSpec, Reason, Role, decode, items, labels, text,
};
use hierarchy::{Summary, View};
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

/// The verb on Projects that makes somebody an administrator of the organization.
pub const ADMINISTER: &str = "administer";
const ADMINISTRATORS: &str = "an administrator of the organization";

/// Whether objects of this kind may be a project's own.
pub fn is_for_developers(kind: Kind) -> bool {
    use Kind::*;
    ![Release, AnalysisRun, Trigger, Preview].contains(&kind)
        && (kind.names_its_component()
            || matches!(
                kind,
                Component
                    | Resource
                    | Promotion
                    | Backup
                    | Restore
                    | ConfigurationGroup
                    | APIBinding
                    | DeploymentTrack
                    | DeployableArtifact
                    | Deployment
                    | Endpoint
            ))
}

/// `what` completes "… may write".
pub fn only_administrators(what: &str) -> Problem {
    let message = format!(
        "only {ADMINISTRATORS} may write {what}; that is the role pavane-admin, which another administrator can grant"
    );
    Problem::stalled(Reason::RoleRequired, message)
}

fn gives(access: &[Access], user: &UserInfo, needed: Role) -> bool {
    let names = |entry: &Access| {
        user.username.iter().any(|name| entry.users.contains(name))
            || user
                .groups
                .iter()
                .flatten()
                .any(|group| entry.groups.contains(group))
    };
    access
        .iter()
        .any(|entry| entry.role >= needed && names(entry))
}

/// Refuses a user who has less than this role on the plane, as the RoleBindings there would.
pub fn check_access(
    view: &View,
    user: &UserInfo,
    project: &str,
    environment: &str,
    needed: Role,
) -> Result<(), Problem> {
    let found = view.named::<EnvironmentSpec>(environment)?;
    if gives(&found.spec.access, user, needed) {
        return Ok(());
    }
    if found.spec.is_production && needed > Role::Viewer {
        let message = format!(
            "the role {} is needed in the spec.access of the Environment {environment}",
            needed.word()
        );
        return Err(Problem::stalled(Reason::RoleRequired, message));
    }
    check_role(view, user, project, needed)
}

/// Refuses a user who has less than this role in the project.
pub fn check_role(
    view: &View,
    user: &UserInfo,
    project: &str,
    needed: Role,
) -> Result<(), Problem> {
    let name = user.username.clone().unwrap_or_default();
    let access = view
        .named::<ProjectSpec>(project)
        .map(|found| found.spec.access.clone())
        .unwrap_or_default();
    if gives(&access, user, needed) {
        return Ok(());
    }
    let admins = access
        .iter()
        .filter(|entry| entry.role == Role::Admin)
        .flat_map(|entry| entry.users.iter().chain(&entry.groups));
    let admins = Vec::from_iter(admins.map(String::as_str)).join(", ");
    let granters = if admins.is_empty() {
        ADMINISTRATORS.into()
    } else {
        format!("its admins ({admins}) or {ADMINISTRATORS}")
    };
    let message = format!(
        "{name} needs the role {} in the project {project}; {granters} can grant it, in the Project's spec.access",
        needed.word()
    );
    Err(Problem::stalled(Reason::RoleRequired, message))
}

/// Whether a user has the right to recover in a project, as its `oncall` and its `admin` do.
pub fn may_recover(view: &View, user: &UserInfo, project: &str) -> bool {
    let mut access = view
        .named::<ProjectSpec>(project)
        .unwrap_or_default()
        .spec
        .access
        .clone();
    access.retain(|entry| matches!(entry.role, Role::Oncall | Role::Admin));
    gives(&access, user, Role::Oncall)
}

/// The project of the API that an APIBinding exposes.
pub fn project_of_api(view: &View, manifest: &Value) -> Option<String> {
    if Kind::of(manifest) != Some(Kind::APIBinding) {
        return None;
    }
    let api = view.summary(Kind::API, text(&manifest["spec"]["apiName"]))?;
    Some(api.lineage.project.clone())
}

/// Every project that a manifest says it is of, in any way that some controller may read.
fn projects(view: &View, manifest: &Value) -> Vec<String> {
    let meta = &manifest["metadata"];
    let spellings = labels::OLDER_SPELLINGS
        .iter()
        .filter(|(new, _)| *new == labels::PROJECT)
        .flat_map(|(new, old)| [*new, *old]);
    let stated = spellings
        .map(|key| &meta["labels"][key])
        .chain([&manifest["spec"]["owner"]["projectName"]]);
    let mut projects = Vec::from_iter(
        stated
            .map(text)
            .map(String::from)
            .chain(project_of_api(view, manifest)),
    );
    projects.retain(|project| !project.is_empty());
    let owners = items(&meta["ownerReferences"])
        .iter()
        .filter_map(|owner| view.summary(Kind::of(owner)?, text(&owner["name"])));
    // An owner adds a project, and never stands in for one.
    let of_owners = Vec::from_iter(
        owners
            .map(|owner| owner.lineage.project.clone())
            .filter(|project| !project.is_empty()),
    );
    if !projects.is_empty() {
        projects.extend(of_owners);
    }
    projects
}

/// Whether an update only decides on a Promotion, which takes the verb `approve` and no role in the project.
fn is_a_decision(old: &Value, new: &Value) -> bool {
    let is_same = |field: &&str| old["metadata"][field] == new["metadata"][field];
    Kind::of(new) == Some(Kind::Promotion)
        && old["spec"]["decision"] != new["spec"]["decision"]
        && ["labels", "finalizers", "ownerReferences"]
            .iter()
            .all(is_same)
}

/// Judges the creation, change or deletion of one of our objects, or of a Secret.
pub fn check_write(
    view: &View,
    user: &UserInfo,
    old: Option<&Value>,
    new: Option<&Value>,
) -> Result<(), Problem> {
    if old
        .zip(new)
        .is_some_and(|(old, new)| is_a_decision(old, new))
    {
        return Ok(());
    }
    for manifest in old.into_iter().chain(new) {
        let what = text(&manifest["kind"]);
        match Kind::of(manifest) {
            Some(Kind::Project) => return check_project(view, user, old, new),
            Some(kind) if !is_for_developers(kind) => {
                return Err(only_administrators(&format!("objects of the kind {kind}")));
            }
            // The cluster would fill it with the token of any account in the namespace.
            None if manifest["type"] == "kubernetes.io/service-account-token" => {
                return Err(only_administrators("an account's token"));
            }
            _ => {}
        }
        let projects = projects(view, manifest);
        if projects.is_empty() {
            return Err(only_administrators(&format!(
                "a {what} that lacks the label {}",
                labels::PROJECT
            )));
        }
        for project in &projects {
            check_role(view, user, project, Role::Developer)?;
        }
    }
    Ok(())
}

/// A project's own admins decide on its access and its notifications, and on nothing else.
fn check_project(
    view: &View,
    user: &UserInfo,
    old: Option<&Value>,
    new: Option<&Value>,
) -> Result<(), Problem> {
    let fixed = |manifest: &Value| {
        let pipeline =
            decode::<ProjectSpec>(&manifest["spec"]).map(|spec| spec.pipeline().to_owned());
        let name = Summary::of_manifest(manifest).map(|summary| summary.logical_name);
        (
            pipeline,
            name,
            ["finalizers", "ownerReferences"].map(|field| manifest["metadata"][field].clone()),
        )
    };
    match old.zip(new) {
        Some((old, new)) if fixed(old) == fixed(new) => {
            check_role(view, user, text(&old["metadata"]["name"]), Role::Admin)
        }
        _ => Err(only_administrators(
            "a Project as a whole, its name or its pipeline",
        )),
    }
}
