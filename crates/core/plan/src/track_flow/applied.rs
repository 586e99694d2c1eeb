//! What a Deployment or an Endpoint last sent to its plane, which its status keeps.

use api_types::{Deployed, Kind, Owner, Trial};
use hierarchy::{Scope, Summary, View};
use render::{Manifest, canary};

use crate::{
    DesiredState,
    pipeline::{held::fitted, routes},
};

/// Notes in a status what is about to be sent. Says whether the status must be stored first, since after a crash it
/// would otherwise lead back to other objects.
pub fn record(status: &mut Deployed, objects: &[Manifest], trial: Option<Trial>) -> bool {
    let applied = fitted(objects).unwrap_or_default();
    let is_same_stage = match (&status.trial, &trial) {
        (Some(old), Some(new)) => {
            Trial {
                sent: false,
                pending: None,
                ..old.clone()
            } == *new
        }
        (old, new) => old == new,
    };
    if is_same_stage && applied == status.applied {
        return false;
    }
    let had_any = !status.applied.is_empty();
    status.applied = applied;
    status.trial = trial;
    had_any
}

/// What keeps the last applied objects in repair while nothing new can be planned. A candidate that can't be steered
/// gets no requests. `None` if nothing was applied, or if its place is being deleted or can't be found any more.
pub fn repair(view: &View, owner: &Summary, status: &Deployed) -> Option<DesiredState> {
    let lineage = &owner.lineage;
    let target = view.require_target(&lineage.environment).ok()?;
    view.spec_only()
        .require_not_deleting(Kind::Project, &Scope::organization(), &lineage.project)
        .ok()?;
    let place = routes::place(
        view,
        &Owner::new(&lineage.project, &lineage.component),
        &target,
    );
    let namespace = place.namespace();
    let inventory = &status.inventory;
    let is_there = inventory.plane == Some(target.plane_ref())
        && inventory
            .resources
            .iter()
            .all(|record| record.namespace == namespace);
    if status.applied.is_empty() || !is_there {
        return None;
    }
    let mut desired_state = DesiredState {
        objects: status.applied_objects(),
        confined: true,
        ..DesiredState::empty(target.plane_ref(), &place)
    };
    canary::withdraw_any(&mut desired_state.objects);
    desired_state.freeze();
    Some(desired_state)
}
