//! Puts an archive's objects onto an empty control plane. If it is interrupted, it can be run again.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use api_types::{Kind, first_uid, labels, text};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams, Patch},
};
use kube_cache::watch;
use serde_json::{Value, json};

use super::{
    Archive,
    archive::other_kinds,
    rebase::{self, INCOMPLETE, Uids},
};
use crate::{call, identity};

/// The user that a restore acts as. The webhooks let it pass as they do a controller, so who changed and who approved
/// stay as they were. Only an administrator of the cluster can act as it.
pub const RESTORER: &str = "system:serviceaccount:pavane-system:restore-controller";
const AT_ONCE: usize = 16;

/// Whether objects of a kind write to a plane, or start something that must not happen twice.
fn stays_held(kind: Kind) -> bool {
    use Kind::*;
    Kind::PLACEMENTS.contains(&kind)
        || [
            Project,
            Resource,
            Release,
            Endpoint,
            Promotion,
            Rollout,
            AnalysisRun,
            Trigger,
            Preview,
            Build,
            GitCommitRequest,
        ]
        .contains(&kind)
}

fn api(client: &Client, object: &Value) -> Result<Api<DynamicObject>> {
    let mut others = other_kinds()
        .into_iter()
        .chain([watch::resource::<Namespace>()]);
    let kind = Kind::of(object)
        .map(Kind::resource)
        .or_else(|| others.find(|kind| object["kind"] == kind.kind));
    let kind =
        kind.with_context(|| format!("a backup of the platform holds no {}", object["kind"]))?;
    Ok(watch::api(
        client,
        &kind,
        text(&object["metadata"]["namespace"]),
    ))
}

fn describe(object: &Value) -> String {
    let [kind, namespace, name] = identity(object);
    format!(
        "{kind} {}",
        format!("{namespace}/{name}").trim_start_matches('/')
    )
}

/// Fails if one of the archive's organizations has an object here that did not come from the archive.
async fn check_empty(client: &Client, archive: &Archive) -> Result<()> {
    let saved: BTreeSet<&str> = archive.items.iter().map(rebase::first_uid).collect();
    let namespaces: BTreeSet<&str> = archive
        .items
        .iter()
        .map(|item| text(&item["metadata"]["namespace"]))
        .collect();
    for kind in Kind::ALL
        .iter()
        .filter(|kind| **kind != Kind::BackupSchedule && !kind.is_shared())
    {
        let api = watch::api(client, &kind.resource(), "");
        let all = call(
            format!("list the {}; are the CRDs installed?", kind.plural()),
            api.list_metadata(&ListParams::default()),
        )
        .await?;
        for found in all {
            let organization = found.namespace().unwrap_or(found.name_any());
            if namespaces.contains(organization.as_str())
                && !saved.contains(first_uid(&found.metadata))
            {
                bail!(
                    "the control plane is not empty: the organization {organization} has {kind} {}; install Pavane without its defaults, and restore first",
                    found.name_any()
                );
            }
        }
    }
    Ok(())
}

/// Creates an object, or finds it from an earlier try.
async fn create(client: &Client, saved: &Value, uids: &Uids) -> Result<DynamicObject> {
    let (api, mut object) = (api(client, saved)?, rebase::to_create(saved, uids));
    let what = || format!("restore {}", describe(saved));
    if let Some(found) = call(what(), api.get_opt(text(&saved["metadata"]["name"]))).await? {
        let is_shared =
            saved["kind"] == "Namespace" || Kind::of(saved).is_some_and(Kind::is_shared);
        if !is_shared && first_uid(&found.metadata) != rebase::first_uid(saved) {
            bail!(
                "the control plane is not empty: it has another {}",
                describe(saved)
            );
        }
        return Ok(found);
    }
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    let managers = object["metadata"]["managedFields"].take();
    let created = call(
        what(),
        api.create(&Default::default(), &serde_json::from_value(object)?),
    )
    .await?;
    if Kind::of(saved).is_none() {
        let patch = Patch::Merge(json!({ "metadata": { "managedFields": managers } }));
        call(
            what(),
            api.patch(&created.name_any(), &Default::default(), &patch),
        )
        .await?;
    }
    Ok(created)
}

/// Gives one of our objects its status and its references back.
async fn complete(client: &Client, saved: &Value, uids: &Uids) -> Result<()> {
    let (api, mut object) = (api(client, saved)?, rebase::to_create(saved, uids));
    rebase::to_first_generation(
        &mut object,
        saved["metadata"]["generation"].as_i64().unwrap_or_default(),
    );
    rebase::end_transfer(&mut object);
    let name = text(&saved["metadata"]["name"]);
    let what = || format!("restore {}", describe(saved));
    if object["status"].is_object() {
        let patch = Patch::Merge(json!({ "status": object["status"] }));
        call(what(), api.patch_status(name, &Default::default(), &patch)).await?;
    }
    let patch = Patch::Merge(json!({ "metadata": object["metadata"] }));
    call(what(), api.patch(name, &Default::default(), &patch))
        .await
        .map(drop)
}

/// Marks an object as whole. Its fields go back to their managers, so that a later apply can drop those that it set.
async fn finish(client: &Client, saved: &Value, uids: &Uids) -> Result<()> {
    let held = Kind::of(saved).is_some_and(stays_held).then_some("true");
    let managers = rebase::to_create(saved, uids)["metadata"]["managedFields"].take();
    let patch = Patch::Merge(
        json!({ "metadata": { "annotations": { labels::HELD: held }, "managedFields": managers } }),
    );
    let (api, name) = (api(client, saved)?, text(&saved["metadata"]["name"]));
    call(
        format!("restore {}", describe(saved)),
        api.patch(name, &Default::default(), &patch),
    )
    .await
    .map(drop)
}

async fn each<'a, T, F>(objects: &[&'a Value], work: impl FnMut(&'a Value) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<T>>,
{
    stream::iter(objects.iter().copied())
        .map(work)
        .buffered(AT_ONCE)
        .try_collect()
        .await
}

/// `client` acts as [`RESTORER`]. No controller touches an object before all have their status.
pub async fn restore(client: &Client, archive: &Archive) -> Result<()> {
    check_empty(client, archive).await?;
    let (ours, rest): (Vec<&Value>, Vec<&Value>) = archive
        .items
        .iter()
        .partition(|item| Kind::of(item).is_some());
    let (namespaces, others): (Vec<&Value>, Vec<&Value>) = rest
        .into_iter()
        .partition(|item| item["kind"] == "Namespace");
    let mut uids = Uids::new();
    each(&namespaces, |saved| create(client, saved, &uids)).await?;
    let created = each(&ours, |saved| create(client, saved, &uids)).await?;
    let mut incomplete = Vec::new();
    for (saved, created) in ours.into_iter().zip(created) {
        uids.insert(
            text(&saved["metadata"]["uid"]).into(),
            created.uid().unwrap_or_default(),
        );
        if labels::get(&created.metadata.annotations, labels::HELD) == Some(INCOMPLETE) {
            incomplete.push(saved);
        }
    }
    if incomplete.is_empty() {
        return Ok(());
    }
    each(&others, |saved| create(client, saved, &uids)).await?;
    each(&incomplete, |saved| complete(client, saved, &uids)).await?;
    each(&incomplete, |saved| finish(client, saved, &uids))
        .await
        .map(drop)
}
