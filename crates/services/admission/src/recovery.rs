//! The right to recover: a project's `oncall` and `admin` may abort, restart, scale, and go back to a version that was
//! approved, with no approval and through a freeze. It allows no other change.

use api_types::{Application, Kind, Problem, Role, labels, text};
use controller_runtime::Writer;
use plan::{
    Placement,
    revisions::{self, Revision},
};
use serde_json::Value;
use validation::isolation;

use crate::{
    approval,
    review::{Review, Version},
};

/// These steer nothing, or `mutate` writes them whatever the caller sends.
const HARMLESS: [&str; 5] = [
    labels::CHANGED_BY,
    labels::APPROVED_BY,
    labels::RECOVERIES,
    labels::RECOVERY_POSTED,
    labels::LAST_APPLIED,
];
const OF_A_ROLLBACK: [&str; 5] = [
    labels::ROLLBACK,
    labels::TURNED_DOWN,
    labels::PINNED,
    labels::ROLLED_BACK,
    labels::ROLLED_BACK_FROM,
];

/// One use of the right.
pub struct Recovery {
    /// What was done, as it follows the user's name.
    pub action: String,
    /// Who approved the version that runs afterwards.
    pub approver: Option<String>,
}

/// Whether the write only aborts a Rollout.
pub fn is_an_abort(old: &Version, new: &Version) -> bool {
    let mut aborted = old.manifest["spec"].clone();
    aborted["command"] = new.manifest["spec"]["command"].clone();
    new.summary.kind == Kind::Rollout
        && aborted == new.manifest["spec"]
        && aborted["command"]["action"] == "Abort"
}

/// The stored revisions to which the write returns a Binding or a Deployment.
pub async fn revisions_returned_to(
    write: &Writer,
    old: &Version,
    new: &Version,
) -> Result<Vec<Revision>, Problem> {
    let Some((now, wanted)) = Placement::read(&old.manifest).zip(Placement::read(&new.manifest))
    else {
        return Ok(Vec::new());
    };
    let all = controller_runtime::revisions_of(write, &now).await?;
    Ok(revisions::returned_to(&now, &wanted, &all)
        .into_iter()
        .cloned()
        .collect())
}

/// Whether two specs differ only in what `erase` removes.
fn differs_only_in(old: &Version, new: &Version, erase: impl Fn(&mut Placement)) -> bool {
    let [old, new] = [old, new].map(|version| {
        let mut placement = Placement::read(&version.manifest)?;
        erase(&mut placement);
        Some(placement.to_value()["spec"].take())
    });
    old.is_some() && old == new
}

/// What a write does that leaves the version as it is, if it is one of the three that the right allows.
fn operation(old: &Version, new: &Version) -> Option<&'static str> {
    let without_counts = |own: &mut Application| {
        own.replicas = None;
        own.change_processes(|_, process| process.replicas = None);
    };
    let without_restarts = |placement: &mut Placement| {
        placement.restart(String::new());
        placement.change_own_application(|own| {
            own.change_processes(|_, process| process.restarted_at = None)
        });
    };
    if is_an_abort(old, new) {
        Some("aborted the canary")
    } else if differs_only_in(old, new, |placement| {
        placement.change_own_application(without_counts)
    }) {
        Some("scaled it")
    } else if differs_only_in(old, new, without_restarts) {
        Some("restarted it")
    } else {
        None
    }
}

/// Whether the write changes no annotation but these. Others would steer the controllers.
fn keeps_annotations(old: &Version, new: &Version, but: &[&str]) -> bool {
    let [old, new] = [old, new].map(|version| &version.manifest["metadata"]["annotations"]);
    let mut keys = [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|all| all.keys());
    keys.all(|key| {
        let is_used_up = key == labels::FREEZE_OVERRIDE && new[key].is_null();
        old[key] == new[key]
            || HARMLESS.contains(&key.as_str())
            || but.contains(&key.as_str())
            || is_used_up
    })
}

/// The recovery that a write is, if its user has that right and could not count on making it otherwise.
pub async fn of(review: &Review, write: &Writer) -> Result<Option<Recovery>, Problem> {
    let Some((old, new)) = review.update_in_place() else {
        return Ok(None);
    };
    let (read, user, lineage) = (&review.read, &review.user, &old.summary.lineage);
    if !review.changes_spec(new) || !isolation::may_recover(read, user, &lineage.project) {
        return Ok(None);
    }
    let is_guarded = !approval::needed(review).is_empty();
    let is_frozen =
        validation::freeze::check(read, &lineage.environment, api_types::now().0).is_err();
    if !is_guarded
        && !is_frozen
        && isolation::check_role(read, user, &lineage.project, Role::Developer).is_ok()
    {
        return Ok(None);
    }
    if let Some(action) = operation(old, new) {
        let approver = old.annotation(labels::APPROVED_BY).map(String::from);
        return Ok(keeps_annotations(old, new, &[]).then(|| Recovery {
            action: action.into(),
            approver,
        }));
    }
    if !keeps_annotations(old, new, &OF_A_ROLLBACK) {
        return Ok(None);
    }
    let alike = revisions_returned_to(write, old, new).await?;
    // To bring back what was rolled back is no way back.
    let turned_down =
        revisions::turned_down(&api_types::decode(&old.manifest["metadata"]).unwrap_or_default());
    if alike
        .last()
        .is_some_and(|newest| turned_down.contains(&newest.number))
    {
        return Ok(None);
    }
    for revision in alike.iter().rev() {
        let approver =
            labels::get(&revision.metadata.annotations, labels::APPROVED_BY).map(String::from);
        if approver.is_some() || !is_guarded {
            return Ok(Some(Recovery {
                action: format!("rolled it back to revision {}", revision.number),
                approver,
            }));
        }
    }
    Ok(None)
}

impl Recovery {
    /// `recorded` with a line for this use, and without all but the last ten.
    pub fn add_to(&self, recorded: &Value, user: &str, environment: &str) -> String {
        let user = user.replace(char::is_control, " ");
        let line = format!(
            "{user} {} in {environment}, at {}",
            self.action,
            jiff::Timestamp::now()
        );
        let lines: Vec<&str> = text(recorded).lines().chain([line.as_str()]).collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }
}
