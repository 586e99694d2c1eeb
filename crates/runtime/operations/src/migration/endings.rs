//! The two ways in which a takeover ends.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use api_types::{Kind, ReleaseSpec, items, labels, text};
use hierarchy::Summary;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Client,
    api::{ApiResource, Patch},
};
use kube_cache::watch;
use serde_json::{Value, json};

use super::survey::all;
use crate::{
    ControlPlane,
    check::{Report, SERVICES, Verdict},
    identity, refused,
};

async fn patch(client: &Client, kind: &ApiResource, object: &Value, metadata: Value) -> Result<()> {
    let [_, namespace, name] = identity(object);
    let patch = Patch::Merge(json!({ "metadata": metadata }));
    let patched = watch::api(client, kind, &namespace)
        .patch(&name, &Default::default(), &patch)
        .await;
    patched
        .map(drop)
        .map_err(refused)
        .with_context(|| format!("{} {name}", kind.kind))
}

/// The Bindings that have any, each with its own.
pub fn former_hosts(control: &ControlPlane) -> Vec<(Arc<Summary>, Vec<String>)> {
    let with_hosts = |binding: Arc<Summary>| {
        let manifest = control.manifest(&binding);
        let hosts = Vec::from_iter(
            items(&manifest["status"]["formerHosts"])
                .iter()
                .map(|former| text(&former["host"]).into()),
        );
        (!hosts.is_empty()).then_some((binding, hosts))
    };
    Kind::BINDINGS
        .into_iter()
        .flat_map(|kind| control.store.summaries(kind))
        .filter_map(with_hosts)
        .collect()
}

/// Drops the former hosts, and lets the projects' namespaces be isolated.
pub async fn finish(control: &ControlPlane) -> Result<()> {
    let releases = control.read.everywhere::<ReleaseSpec>();
    if let Some(pending) = releases
        .iter()
        .find(|release| plan::is_not_taken_over(release))
    {
        bail!(
            "Release {}/{} is not taken over yet; pavane migrate says what is left",
            pending.org(),
            pending.name()
        );
    }
    // A Binding's status may trail its Release, so that is asked too.
    let is_taken_over = |binding: &Arc<Summary>| {
        let release = control
            .read
            .in_namespace(&binding.namespace)
            .get::<ReleaseSpec>(&binding.name);
        release.is_some_and(|release| release.annotation(labels::TAKEN_OVER).is_some())
            || control.manifest(binding)["status"]["formerHosts"].is_array()
    };
    let bindings = Kind::BINDINGS
        .into_iter()
        .flat_map(|kind| control.store.summaries(kind))
        .filter(is_taken_over);
    for summary in bindings.chain(control.store.summaries(Kind::Project)) {
        let finished = json!({ "annotations": { labels::TAKEOVER_FINISHED: "true" } });
        patch(
            &control.client,
            &summary.kind.resource(),
            &control.manifest(&summary),
            finished,
        )
        .await?;
    }
    Ok(())
}

/// Takes Pavane's finalizers off every object. Gives how many had one. `namespace` is that of Pavane's services.
pub async fn revert(client: &Client, namespace: &str) -> Result<usize> {
    let mut report = Report::default();
    report.services(client, namespace, &SERVICES).await;
    for line in report.lines {
        ensure!(
            line.result == Verdict::Failed,
            "{}: {}; uninstall Pavane's services first, but not its CRDs",
            line.check,
            line.detail
        );
    }
    let kinds = Kind::ALL.iter().filter_map(|kind| {
        Some((
            kind.resource(),
            format!("{}/{}", api_types::GROUP, kind.finalizer()?),
        ))
    });
    let mut count = 0;
    for (kind, ours) in
        kinds.chain([(watch::resource::<Secret>(), labels::PLANE_CREDENTIAL.into())])
    {
        for object in all(client, &kind, "").await? {
            let meta = &object["metadata"];
            let (held, others): (Vec<_>, Vec<_>) = items(&meta["finalizers"])
                .iter()
                .partition(|finalizer| **finalizer == ours);
            if !held.is_empty() {
                // Without its finalizer it would go at once, and leave its objects on the plane.
                ensure!(
                    meta["deletionTimestamp"].is_null(),
                    "{} {} is being deleted; let Pavane finish that first",
                    kind.kind,
                    meta["name"]
                );
                patch(
                    client,
                    &kind,
                    &object,
                    json!({ "finalizers": others, "resourceVersion": meta["resourceVersion"] }),
                )
                .await?;
                count += 1;
            }
        }
    }
    Ok(count)
}
