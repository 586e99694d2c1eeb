//! Deletes a component's old Builds, and so their runs, and picks the images that can go.
//!
//! Only a run is sure to reach the registry. So a deleted Build leaves its image's digest on the component's newest Build,
//! and the next run deletes those that nothing needs.

use std::sync::Arc;

use api_types::{
    Build, BuildSpec, DeployableArtifactSpec, Kind, Problem, Reason, WorkloadSpec, given, labels,
};
use controller_runtime::{Cx, Reader, Writer};
use hierarchy::Scope;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::json;

/// Only the newest Build that has ended does this, so that it is done once for each.
pub async fn tidy(cx: &Cx<BuildSpec>, build: &Build, keep: usize) -> Result<(), Problem> {
    // What is read here need not wake this Build: the next one looks again.
    let read = cx.unwatched();
    let scope = Scope::owner(&build.spec.owner);
    let has_ended = |other: &Build| {
        other.is_ready()
            || other.ready().is_some_and(|ready| {
                ready.reason == Reason::BuildFailed || ready.reason == Reason::BuildCancelled
            })
    };
    let mut others = others(&read, build);
    others.retain(|other| has_ended(other));
    if keep == 0
        || others
            .first()
            .is_some_and(|other| other.order() > build.order())
    {
        return Ok(());
    }
    let old: Vec<_> = others
        .iter()
        .skip(keep - 1)
        .filter(|old| !has_artifact(&read, &scope, old))
        .collect();
    if old.is_empty() {
        return Ok(());
    }
    let running = what_runs_or_ran(cx, &read, build).await?;
    for old in old
        .into_iter()
        .filter(|old| old.image().is_none_or(|image| !running.contains(image)))
    {
        if let Some(summary) = read.summary(Kind::Build, old.name()) {
            cx.write.delete(&summary).await?;
        }
    }
    Ok(())
}

/// The component's other Builds that are no preview's, the newest first.
fn others(read: &Reader, build: &Build) -> Vec<Arc<Build>> {
    let mut all = read.list::<BuildSpec>(&Scope::owner(&build.spec.owner));
    all.retain(|other| {
        other.name() != build.name()
            && !other.is_deleting()
            && other.label(labels::PREVIEW).is_none()
    });
    all.sort_by_key(|other| std::cmp::Reverse(other.order()));
    all
}

/// Notes a deleted Build's image for a later run. When a component goes, its images stay: git may bring it back.
pub async fn leave_image(cx: &Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
    let digest = build.image().and_then(|image| image.split_once("@sha256:"));
    let newest = others(&cx.unwatched(), build).into_iter().next();
    let (Some((_, digest)), Some(newest)) = (digest, newest) else {
        return Ok(());
    };
    let note = json!({ format!("{}{digest:.32}", labels::LEFT_IMAGE): format!("sha256:{digest}") });
    let patch = json!({ "metadata": { "annotations": note } });
    cx.write
        .merge(Kind::Build, build.org(), newest.name(), &patch, true)
        .await
        .map(drop)
}

/// The digests that have been left since the last run that succeeded, but for those that something still names.
pub async fn unneeded_images(cx: &Cx<BuildSpec>, build: &Build) -> Result<Vec<String>, Problem> {
    let read = cx.unwatched();
    let others = others(&read, build);
    let unhandled = others
        .split_inclusive(|other| other.image().is_some())
        .next();
    let notes = unhandled
        .into_iter()
        .flatten()
        .flat_map(|other| other.metadata.annotations.iter().flatten());
    let mut left = Vec::from_iter(
        notes
            .filter(|(key, _)| key.starts_with(labels::LEFT_IMAGE))
            .map(|(_, digest)| digest.clone()),
    );
    if left.is_empty() {
        return Ok(left);
    }
    // Another component may run this one's image.
    let all = Scope::organization();
    let mut named = vec![json!(what_runs_or_ran(cx, &read, build).await?)];
    named.extend(
        read.list::<BuildSpec>(&all)
            .iter()
            .map(|found| json!(found.image())),
    );
    named.extend(
        read.list::<WorkloadSpec>(&all)
            .iter()
            .map(|found| json!(found.spec)),
    );
    named.extend(
        read.list::<DeployableArtifactSpec>(&all)
            .iter()
            .map(|found| found.to_value()),
    );
    let named = json!(named).to_string();
    let is_a_digest = |text: &str| {
        text.strip_prefix("sha256:").is_some_and(|hash| {
            hash.len() == 64 && hash.bytes().all(|sign| sign.is_ascii_hexdigit())
        })
    };
    left.retain(|digest| is_a_digest(digest) && !named.contains(digest));
    Ok(left)
}

fn has_artifact(read: &Reader, scope: &Scope, build: &Build) -> bool {
    read.list::<DeployableArtifactSpec>(scope)
        .iter()
        .any(|artifact| {
            let stated = artifact
                .spec
                .target_artifact
                .from_build_ref
                .as_ref()
                .and_then(|from| given(&from.name));
            stated
                .into_iter()
                .chain(given(&artifact.status.details.build))
                .any(|name| [build.name(), build.logical_name()].contains(&name))
        })
}

/// The component's Workloads, Bindings and their revisions, as text. Only the first are cached here.
async fn what_runs_or_ran(
    cx: &Cx<BuildSpec>,
    read: &Reader,
    build: &Build,
) -> Result<String, Problem> {
    let owner = &build.spec.owner;
    let mut specs = Vec::from_iter(
        read.list::<WorkloadSpec>(&Scope::owner(owner))
            .iter()
            .map(|found| json!(found.spec)),
    );
    let revisions = Api::<ControllerRevision>::namespaced(cx.write.client.clone(), build.org());
    let own = ListParams::default().fields(&owner.field_selector());
    for kind in Kind::BINDINGS {
        for binding in Writer::call(
            format!("list {}", kind.plural()),
            cx.write.api(kind, build.org()).list(&own),
        )
        .await?
        {
            let of_it = ListParams::default().labels(&format!(
                "{}={}",
                labels::REVISION_OF,
                binding.uid().unwrap_or_default()
            ));
            specs.extend(
                Writer::call("list revisions", revisions.list(&of_it))
                    .await?
                    .iter()
                    .map(|found| json!(found.data)),
            );
            specs.push(binding.data);
        }
    }
    Ok(json!(specs).to_string())
}
