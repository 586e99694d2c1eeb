//! Deletes a component's old Builds, and so their runs.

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
    let mut others = read.list::<BuildSpec>(&scope);
    others.retain(|other| {
        other.name() != build.name()
            && !other.is_deleting()
            && has_ended(other)
            && other.label(labels::PREVIEW).is_none()
    });
    others.sort_by_key(|other| std::cmp::Reverse(other.order()));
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
    let name = owner
        .component_name
        .replace('\\', r"\\")
        .replace(',', r"\,")
        .replace('=', r"\=");
    let own = ListParams::default().fields(&format!("spec.owner.componentName={name}"));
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
