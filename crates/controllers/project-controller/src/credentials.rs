//! A Secret that Pavane itself uses goes beside a project's pods only where one of them names it.

use api_types::{Kind, Project};
use controller_runtime::{Kit, ProjectSecret, Reader};
use hierarchy::{Scope, Summary, Target};
use serde_json::Value;

/// The kinds that name a credential for Pavane, and those that name a Secret for pods. A Binding does so in its Release.
const OURS: [Kind; 4] = [
    Kind::Component,
    Kind::Build,
    Kind::GitCommitRequest,
    Kind::Endpoint,
];
const PODS: [Kind; 4] = [
    Kind::Release,
    Kind::Deployment,
    Kind::DeployableArtifact,
    Kind::ComponentSettings,
];

/// The index of the objects that name this Secret as a credential of Pavane's.
pub fn used_by_us(secret: &str) -> Scope {
    Scope::referring("credential", secret)
}

fn used_by_pods(secret: &str) -> Scope {
    Scope::referring("secret", secret)
}

fn credentials(body: &Value) -> Vec<Scope> {
    let fields = [
        "/spec/build/repository/secretRef",
        "/spec/build/trigger/webhookSecretRef",
        "/spec/repository/secretRef",
        "/spec/authSecretRef",
    ];
    fields
        .iter()
        .filter_map(|field| body.pointer(field)?.as_str())
        .map(used_by_us)
        .collect()
}

/// Endpoints are indexed with the users that they need.
pub fn index(kit: &mut Kit) {
    for kind in [Kind::Component, Kind::Build, Kind::GitCommitRequest] {
        kit.index(kind, credentials);
    }
    for kind in PODS {
        kit.index(kind, |body| {
            validation::secrets_named(&body["spec"])
                .into_iter()
                .map(used_by_pods)
                .collect()
        });
    }
}

/// Whether a Secret must stay off this target.
pub fn is_withheld(
    read: &Reader,
    project: &Project,
    target: &Target,
    copy: &ProjectSecret,
) -> bool {
    let secret = copy.name.as_str();
    let is_ours = [secret, &copy.stored_as].into_iter().any(|name| {
        project
            .spec
            .notifications
            .iter()
            .any(|entry| entry.secret_ref == name)
            || read.any(&OURS, &used_by_us(name))
    });
    let is_here = |user: &Summary| {
        read.project_name(&user.lineage.project) == project.logical_name()
            && read
                .is_same_environment(target.environment.logical_name(), &user.lineage.environment)
    };
    let runs_here = |user: &Summary| match user.kind {
        Kind::DeployableArtifact => {
            let deployments = user.names().flat_map(|name| {
                read.summaries(Kind::Deployment, &user.lineage.track_scope().artifact(name))
            });
            deployments
                .into_iter()
                .any(|deployment| is_here(&deployment))
        }
        _ => is_here(user),
    };
    let is_pulled_with = target.plane.spec.registry.secret_ref.as_deref() == Some(secret);
    is_ours
        && !is_pulled_with
        && !read
            .summaries_of(&PODS, &used_by_pods(secret))
            .iter()
            .any(|user| runs_here(user))
}
