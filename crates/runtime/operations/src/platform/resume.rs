//! Lets held objects go on.

use anyhow::Result;
use api_types::{
    Kind, PromotionPhase, PromotionSpec, ReleaseSpec, ResourceSpec, labels, merge_patch, now,
};
use hierarchy::{Scope, Summary};
use kube::api::Patch;
use kube_cache::watch;
use serde_json::{Value, json};

use super::{Standing, Unit};
use crate::{ControlPlane, call};

async fn patch(plane: &ControlPlane, of: &Summary, change: Value) -> Result<()> {
    let api = watch::api(&plane.client, &of.kind.resource(), &of.namespace);
    let (params, what) = (Default::default(), format!("resume {of}"));
    if change.get("status").is_some() {
        call(
            what,
            api.patch_status(&of.name, &params, &Patch::Merge(change)),
        )
        .await?;
    } else {
        call(what, api.patch(&of.name, &params, &Patch::Merge(change))).await?;
    }
    Ok(())
}

/// Deletes an object, and leaves what it has on the plane to its successor of the same name.
async fn forget(plane: &ControlPlane, of: &Summary) -> Result<()> {
    patch(plane, of, json!({ "metadata": { "finalizers": null } })).await?;
    let api = watch::api(&plane.client, &of.kind.resource(), &of.namespace);
    call(
        format!("delete {of}"),
        api.delete(&of.name, &Default::default()),
    )
    .await
    .map(drop)
}

/// A Promotion that the backup caught under way would put its version over the plane's newer one.
async fn supersede_promotions(plane: &ControlPlane, kind: Kind, target: &str) -> Result<()> {
    for summary in plane
        .read
        .summaries(Kind::Promotion, &Scope::organization())
    {
        let promotion = plane
            .read
            .full_object::<PromotionSpec>(&summary)
            .unwrap_or_default();
        let state = &promotion.status.details;
        let moves_it = state
            .items
            .iter()
            .any(|item| item.target == target && item.kind == kind.name());
        let is_from_the_backup = promotion.annotation(labels::FIRST_UID).is_some();
        if moves_it && is_from_the_backup && !state.phase.unwrap_or_default().has_ended() {
            let outcome = format!(
                "{kind} {target} had changed since the backup that this was restored from; ask again"
            );
            let status = json!({ "phase": PromotionPhase::Superseded, "outcome": outcome, "endedAt": now() });
            patch(plane, &summary, json!({ "status": status })).await?;
        }
    }
    Ok(())
}

/// Makes a Binding or a Deployment forget which version was stable, or it would hold that one on the plane while it
/// prepared the one that is asked for. Its revisions, the hooks that have run and what was turned down stay.
async fn start_anew(plane: &ControlPlane, placed: &Summary) -> Result<()> {
    supersede_promotions(plane, placed.kind, &placed.name).await?;
    let mut versions = plane.placement(placed)?.running().record.versions.clone();
    versions.retain(|version| version.fate.is_turned_down());
    let mut status = json!({ "versions": versions, "parked": null });
    if placed.kind == Kind::Deployment {
        json_patch::merge(&mut status, &json!({ "applied": [], "resources": [] }));
        status["trial"] = Value::Null;
    }
    patch(plane, placed, json!({ "status": status })).await
}

/// Gives an instance's Release the objects that its Resource asks for, with no upgrade of data that the plane has
/// upgraded already.
async fn render_instance(
    plane: &ControlPlane,
    release: &Summary,
    resource: &Summary,
) -> Result<()> {
    let read = &plane.read;
    let current = read.full_object::<ReleaseSpec>(release).unwrap_or_default();
    let resource = read
        .full_object::<ResourceSpec>(resource)
        .unwrap_or_default();
    let wanted = plan::resource::release(
        read,
        &resource,
        &current.spec.environment_name,
        Some(&current),
    )?;
    if let Some(change) =
        wanted.and_then(|wanted| merge_patch(&current.to_value(), &wanted.to_value()))
    {
        patch(plane, release, change).await?;
    }
    Ok(())
}

/// Lets a unit go on from what its plane holds. The plane's client acts as [`super::RESTORER`].
pub async fn resume(plane: &ControlPlane, unit: &Unit) -> Result<()> {
    for (kind, target) in &unit.overtaken {
        supersede_promotions(plane, *kind, target).await?;
    }
    let mut staying = Vec::new();
    for held in &unit.held {
        let maker = unit
            .held
            .iter()
            .find(|maker| held.controller.as_ref() == Some(&maker.uid));
        match maker {
            _ if unit.standing < Standing::CaughtUp || unit.standing == Standing::Unknown => {}
            Some(maker) if Kind::PLACEMENTS.contains(&maker.kind) => {
                forget(plane, held).await?;
                continue;
            }
            Some(maker) if maker.kind == Kind::Resource => {
                render_instance(plane, held, maker).await?
            }
            _ if Kind::PLACEMENTS.contains(&held.kind) => start_anew(plane, held).await?,
            _ => {}
        }
        staying.push(held);
    }
    for held in staying {
        patch(
            plane,
            held,
            json!({ "metadata": { "annotations": { labels::HELD: null } } }),
        )
        .await?;
    }
    Ok(())
}
