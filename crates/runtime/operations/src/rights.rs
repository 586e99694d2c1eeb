//! Whether the caller may do something, by RBAC, isolation and approval together.

use anyhow::{Context, Result};
use api_types::{Kind, Problem, ProjectSpec, Reason, Role};
use hierarchy::Scope;
use k8s_openapi::api::{
    authentication::v1::{SelfSubjectReview, UserInfo},
    authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec},
};
use kube::{Api, Client};
use validation::isolation::{self, ADMINISTER};

use crate::{ControlPlane, refused};

const READING: [&str; 3] = ["get", "list", "watch"];

/// Something that a user would like to do.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub verb: String,
    /// `None` for Secrets.
    pub kind: Option<Kind>,
    pub name: Option<String>,
    pub project: Option<String>,
    pub environment: Option<String>,
}

async fn allows(
    plane: &ControlPlane,
    verb: &str,
    kind: Option<Kind>,
    name: Option<&str>,
) -> Result<bool> {
    may(&plane.client, plane.read.namespace(), verb, kind, name).await
}

/// By RBAC alone. No `kind` stands for Secrets.
pub async fn may(
    client: &Client,
    namespace: &str,
    verb: &str,
    kind: Option<Kind>,
    name: Option<&str>,
) -> Result<bool> {
    let namespace = kind.is_none_or(Kind::is_namespaced).then_some(namespace);
    may_on(
        client,
        namespace,
        verb,
        kind.map(Kind::group),
        kind.map_or("secrets", Kind::plural),
        name,
    )
    .await
}

pub(crate) async fn may_on(
    client: &Client,
    namespace: Option<&str>,
    verb: &str,
    group: Option<&str>,
    resource: &str,
    name: Option<&str>,
) -> Result<bool> {
    let attributes = ResourceAttributes {
        verb: Some(verb.into()),
        group: group.map(String::from),
        resource: Some(resource.into()),
        namespace: namespace.map(String::from),
        name: name.map(String::from),
        ..Default::default()
    };
    let spec = SelfSubjectAccessReviewSpec {
        resource_attributes: Some(attributes),
        ..Default::default()
    };
    let review = SelfSubjectAccessReview {
        spec,
        ..Default::default()
    };
    let answer = Api::all(client.clone())
        .create(&Default::default(), &review)
        .await
        .map_err(refused)?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

/// Who the caller is.
pub async fn caller(plane: &ControlPlane) -> Result<UserInfo> {
    let answer = Api::all(plane.client.clone())
        .create(&Default::default(), &SelfSubjectReview::default())
        .await;
    answer
        .map_err(refused)?
        .status
        .and_then(|status| status.user_info)
        .context("the server does not say who you are")
}

fn lacks(role: &str, purpose: &str) -> Problem {
    let message = format!(
        "the role {role} is needed {purpose}; an administrator of the organization can grant it"
    );
    Problem::stalled(Reason::RoleRequired, message)
}

/// Why the caller may not, or `None` if they may.
pub async fn obstacle(plane: &ControlPlane, asked: &Question) -> Result<Option<Problem>> {
    let read = &plane.read;
    let Question {
        verb, kind, name, ..
    } = asked;
    let is_permitted = allows(plane, verb, *kind, name.as_deref()).await?;
    let what = kind.map_or("Secret", Kind::name);
    if verb == "approve" || (READING.contains(&verb.as_str()) && kind.is_some()) {
        let role = if verb == "approve" {
            "pavane-approver"
        } else {
            "pavane-viewer"
        };
        return Ok((!is_permitted).then(|| lacks(role, &format!("to {verb} a {what}"))));
    }
    let stored = kind
        .zip(name.as_ref())
        .and_then(|(kind, name)| read.summary(kind, name));
    let own = |found: Option<String>| found.filter(|name| !name.is_empty());
    let project = match kind {
        Some(Kind::Project) => name.clone().or(asked.project.clone()),
        _ => own(stored.as_ref().map(|found| found.lineage.project.clone()))
            .or(asked.project.clone()),
    };
    if let Some(problem) = isolation_obstacle(plane, asked, project.as_deref()).await? {
        return Ok(Some(problem));
    }
    if !is_permitted {
        let role = if kind.is_some_and(isolation::is_for_developers) {
            "pavane-developer"
        } else {
            "pavane-admin"
        };
        return Ok(Some(lacks(role, &format!("to {verb} this {what}"))));
    }
    let Some(environment) =
        own(stored.map(|found| found.lineage.environment.clone())).or(asked.environment.clone())
    else {
        return Ok(None);
    };
    let environment = plane.named(Kind::Environment, &environment)?;
    approval(
        plane,
        project.as_deref().unwrap_or(api_types::DEFAULT),
        &environment,
    )
    .await
}

async fn approval(
    plane: &ControlPlane,
    project: &str,
    environment: &hierarchy::Summary,
) -> Result<Option<Problem>> {
    let pipeline = plane.read.pipeline_of(project)?;
    let is_guarded = environment
        .names()
        .any(|name| pipeline.spec.requires_approval(name));
    let is_stopped = is_guarded
        && !allows(
            plane,
            "approve",
            Some(Kind::Environment),
            Some(&environment.name),
        )
        .await?;
    Ok(is_stopped.then(|| {
        lacks(
            "pavane-approver",
            &format!("to change {}", environment.name),
        )
    }))
}

/// For what is done on a plane itself, where no webhook of ours asks.
pub(crate) async fn check_approver(
    plane: &ControlPlane,
    project: &str,
    environment: &hierarchy::Summary,
) -> Result<()> {
    approval(plane, project, environment)
        .await?
        .map_or(Ok(()), |problem| Err(problem.into()))
}

/// Refuses a user who has less than this role on the pods of a project in an environment, by `access`.
pub async fn check_access(
    plane: &ControlPlane,
    user: &UserInfo,
    project: &str,
    environment: &str,
    needed: Role,
) -> Result<()> {
    if !allows(plane, ADMINISTER, Some(Kind::Project), None).await? {
        isolation::check_access(&plane.read, user, project, environment, needed)?;
    }
    match needed {
        Role::Viewer => Ok(()),
        _ => {
            check_approver(
                plane,
                project,
                &*plane.named(Kind::Environment, environment)?,
            )
            .await
        }
    }
}

/// Puts the role that is lacking in the place of a refusal by RBAC, which names none.
pub async fn explain(
    plane: &ControlPlane,
    asked: &Question,
    error: anyhow::Error,
) -> anyhow::Error {
    if !error.downcast_ref().is_some_and(crate::Refused::is_denial) {
        return error;
    }
    match obstacle(plane, asked).await {
        Ok(Some(problem)) => problem.into(),
        _ => error,
    }
}

impl Question {
    /// About an object that is at hand.
    pub fn about(verb: &str, manifest: &serde_json::Value) -> Self {
        let project =
            hierarchy::Summary::of_manifest(manifest).map(|summary| summary.lineage.project);
        let labelled = manifest["metadata"]["labels"][api_types::labels::PROJECT]
            .as_str()
            .map(String::from);
        Self {
            verb: verb.into(),
            kind: Kind::of(manifest),
            name: manifest["metadata"]["name"].as_str().map(String::from),
            project: project.filter(|name| !name.is_empty()).or(labelled),
            environment: None,
        }
    }
}

/// Why the caller's role in `project` does not allow it, where projects are isolated.
async fn isolation_obstacle(
    plane: &ControlPlane,
    asked: &Question,
    project: Option<&str>,
) -> Result<Option<Problem>> {
    let projects = plane.read.list::<ProjectSpec>(&Scope::organization());
    let is_isolated = projects.iter().any(|found| found.status.details.isolated);
    if !is_isolated || allows(plane, ADMINISTER, Some(Kind::Project), None).await? {
        return Ok(None);
    }
    let needed = match asked.kind {
        Some(Kind::Project) if ["update", "patch"].contains(&asked.verb.as_str()) => Role::Admin,
        Some(kind) if kind == Kind::Project || !isolation::is_for_developers(kind) => {
            return Ok(Some(isolation::only_administrators(&format!(
                "objects of the kind {kind}"
            ))));
        }
        _ => Role::Developer,
    };
    let project = project.context("projects are isolated here; say which, with --project")?;
    Ok(isolation::check_role(&plane.read, &caller(plane).await?, project, needed).err())
}
