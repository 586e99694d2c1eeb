//! Refuses the deletions that would take something away from what runs, and that no controller can put off.

use std::collections::BTreeSet;

use api_types::{Kind, Problem, ProjectSpec, Reason, SecretChange, labels, names};
use controller_runtime::Writer;
use hierarchy::{Scope, Summary};
use kube::api::{ListParams, ObjectMeta};

use crate::{reach, review::Review};

/// Whether it is on its way out. The server is asked, since one command may delete its Component a moment before.
async fn is_going(review: &Review, write: &Writer, user: &Summary) -> Result<bool, Problem> {
    let lineage = &user.lineage;
    let component = review.read.resolve(
        Kind::Component,
        &Scope::project(&lineage.project),
        &lineage.component,
    );
    let (kind, name) = component
        .as_ref()
        .map_or((user.kind, &user.name), |found| (found.kind, &found.name));
    let api = write.api(kind, &user.namespace);
    let stored = Writer::call(format!("read {kind} {name}"), api.get_metadata_opt(name)).await?;
    Ok(user.deleting || stored.is_none_or(|found| found.metadata.deletion_timestamp.is_some()))
}

/// A Resource outlives its deletion while it is in use, but one in the foreground would take its instances at once.
pub async fn check_resource(
    review: &Review,
    write: &Writer,
    resource: &Summary,
) -> Result<(), Problem> {
    if resource.kind != Kind::Resource || !review.is_in_the_foreground {
        return Ok(());
    }
    for user in reach::instances(&review.read, resource)
        .iter()
        .filter(|user| Kind::PLACEMENTS.contains(&user.kind))
    {
        if !is_going(review, write, user).await? {
            let message = format!(
                "{user} uses it in {}; without --cascade=foreground, the deletion waits for that to end",
                user.lineage.environment
            );
            return Err(Problem::stalled(Reason::InUse, message));
        }
    }
    Ok(())
}

/// What a write takes away from a project's Secret.
struct Removal<'a> {
    secret: &'a ObjectMeta,
    /// `None` for the whole Secret.
    keys: Option<BTreeSet<String>>,
}

fn removal(review: &Review) -> Result<Option<Removal<'_>>, Problem> {
    let [old, new] = &review.secret_keys;
    let (Some(first), Some(last)) = (review.secret.first(), review.secret.last()) else {
        return Ok(None);
    };
    let keys = match (SecretChange::of(last), old, new) {
        (Err(problem), _, Some(_)) => return Err(problem),
        (Ok(Some(SecretChange::Delete)), _, Some(_)) | (Ok(None), Some(_), None) => None,
        (Ok(Some(SecretChange::DeleteKeys)), _, Some(keys)) => Some(keys.clone()),
        (Ok(None), Some(old), Some(new)) if !old.is_subset(new) => Some(old - new),
        _ => return Ok(None),
    };
    let is_meant = labels::get(&last.annotations, labels::CASCADE) == Some("true");
    let secret = if SecretChange::of(last) == Ok(None) {
        first
    } else {
        last
    };
    Ok((!is_meant).then_some(Removal { secret, keys }))
}

/// Refuses the deletion of a project's Secret, or of a key, without which pods could not start again.
pub async fn check_secret(review: &Review, write: &Writer) -> Result<(), Problem> {
    let read = &review.read;
    let Some(Removal { secret, keys }) = removal(review)? else {
        return Ok(());
    };
    let label = |key| labels::get(&secret.labels, key);
    let Some(project) =
        label(labels::PROJECT).and_then(|name| read.named::<ProjectSpec>(name).ok())
    else {
        return Ok(());
    };
    let name = label(labels::NAME)
        .or(secret.name.as_deref())
        .unwrap_or_default();
    let names = [name.to_owned(), names::percent_encoded_secret(name)];
    let records = &project.status.details;
    // Where another Secret of the name counts, or takes over, nothing is missing.
    let is_missed_in = |environment: &str| match label(labels::ENVIRONMENT) {
        Some(own) => {
            let has_stand_in = keys.is_none() && records.secret(name, |_| false).is_some();
            read.is_same_environment(own, environment) && !has_stand_in
        }
        None => records
            .secret(name, |own| read.is_same_environment(own, environment))
            .is_none_or(|record| record.environment.is_none()),
    };
    for kind in SECRET_USERS {
        for object in list_in_project(write, kind, &project).await? {
            let spec = &object.data["spec"];
            let needs_it = match &keys {
                None => names
                    .iter()
                    .any(|name| validation::secrets_named(spec).contains(&**name)),
                Some(keys) => validation::secret_keys_named(spec)
                    .iter()
                    .any(|(secret, key)| {
                        names.iter().any(|name| name == secret) && keys.contains(*key)
                    }),
            };
            if !needs_it {
                continue;
            }
            for user in running(review, Summary::of(kind, &object.metadata, &object.data)) {
                let environment = &user.lineage.environment;
                if is_missed_in(environment) && !is_going(review, write, &user).await? {
                    let message = format!(
                        "{user} uses it in {environment}, and its pods could not start again; remove that use first, or \
                         annotate the Secret with {}: \"true\"",
                        labels::CASCADE
                    );
                    return Err(Problem::stalled(Reason::InUse, message));
                }
            }
        }
    }
    Ok(())
}

/// The Releases and Deployments that run with what `found` says. A Binding's settings are in its Release.
fn running(review: &Review, found: Summary) -> Vec<Summary> {
    let read = &review.read;
    let deployments = match found.kind {
        Kind::DeployableArtifact => read.deployments_of(&found),
        Kind::ComponentSettings => read.summaries(
            Kind::Deployment,
            &found
                .lineage
                .component_scope()
                .within(&found.lineage.environment),
        ),
        _ => return vec![found],
    };
    deployments
        .iter()
        .map(|deployment| Summary::clone(deployment))
        .collect()
}

/// The kinds whose spec may name a Secret that pods need.
const SECRET_USERS: [Kind; 4] = [
    Kind::Release,
    Kind::Deployment,
    Kind::DeployableArtifact,
    Kind::ComponentSettings,
];

async fn list_in_project(
    write: &Writer,
    kind: Kind,
    project: &api_types::Project,
) -> Result<Vec<kube::api::DynamicObject>, Problem> {
    let [name, logical] = [project.name(), project.logical_name()].map(names::label_value);
    let own = ListParams::default().labels(&format!("{} in ({name},{logical})", labels::PROJECT));
    let api = write.api(kind, project.org());
    Ok(
        Writer::call(format!("list {}", kind.plural()), api.list(&own))
            .await?
            .items,
    )
}
