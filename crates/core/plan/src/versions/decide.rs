//! The one decision: from the record, the wish and what is seen, to the next step.

use std::collections::BTreeSet;

use api_types::{Digests, Fate, Version, VersionRecord, digests_agree};

use super::record::{enter, note, note_overtaken, turn_down};

/// The version that the spec asks for.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub id: String,
    pub content: String,
    pub settings: String,
    pub values: Option<String>,
    pub image: String,
    /// The digests that it is pinned to.
    pub digests: Digests,
    pub author: Option<String>,
    /// Whether it has a `preDeploy` that has yet to succeed.
    pub needs_hook: bool,
    /// Whether a new version goes through a canary.
    pub has_steps: bool,
    pub is_suspended: bool,
    /// The generation, if a rollback made it.
    pub rollback: Option<i64>,
    /// Why `autoRollback` did.
    pub rollback_cause: Option<String>,
    /// The revisions that rollbacks have left behind.
    pub turned_down: BTreeSet<i64>,
}

/// What has become of the last decisions.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub on_plane: Option<OnPlane>,
    /// Whether the `preDeploy` of another version is running.
    pub other_hook_runs: bool,
    /// Why the `preDeploy` of the version that is asked for has failed.
    pub hook_failure: Option<String>,
    pub trial: Option<Tried>,
    /// Whether a person has asked to try an aborted version again.
    pub is_retried: bool,
}

/// The stable pods that the plane was last asked to hold.
#[derive(Clone, Debug, Default)]
pub struct OnPlane {
    pub id: String,
    pub image: Option<String>,
    /// Whether they wait behind a hook or are paused, and so may never have started.
    pub is_gated: bool,
    /// Whether there are none, as when it is suspended.
    pub is_stopped: bool,
    pub is_healthy: bool,
    /// Whether something other than the record shows that they have served.
    pub has_served: bool,
}

/// A Rollout's candidate.
#[derive(Clone, Debug)]
pub struct Tried {
    pub id: String,
    pub image: String,
    /// It tells this try from any other.
    pub attempt: String,
    pub verdict: Verdict,
}

/// How a candidate has fared.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Open,
    Passed,
    /// With the cause.
    Aborted(String),
}

/// What the plane is to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// The version that is asked for, behind its hook if that has yet to run.
    Run,
    /// The stable version, and the hook of the one that is asked for.
    Migrate,
    /// The stable version, until the hook of another has ended.
    Await,
    /// The same where there is no stable version: the pods that waited behind that hook may not start.
    AwaitPaused,
    /// What the Rollout's stage says.
    Try,
    /// The stable version, since the one that is asked for was aborted.
    Withhold,
    /// Whatever it holds now: the version that is asked for may not run, and the stable one's objects are not known.
    Stop,
}

/// The version that serves while another is prepared. There is none until one has served.
fn stable<'a>(record: &'a VersionRecord, seen: &Seen) -> Option<&'a Version> {
    let has_been_healthy = |version: &Version| {
        matches!(version.fate, Fate::Serving | Fate::Replaced) || version.revision.is_some()
    };
    let pods = seen.on_plane.as_ref().filter(|pods| !pods.is_gated)?;
    let version = record.get(&pods.id)?;
    let has_started = match version.fate {
        Fate::Serving | Fate::Replaced => true,
        // It may have been put in place while nothing ran.
        Fate::Starting => !pods.is_stopped || version.revision.is_some() || seen.trial.is_some(),
        // Once it is stopped, it does not start again for the time until the way back is ready.
        Fate::RolledBack => {
            version.revision.is_some() && (!pods.is_stopped || seen.trial.is_some())
        }
        _ => false,
    };
    (has_started && record.versions.iter().any(has_been_healthy)).then_some(version)
}

/// Whether the spec still asks for what was aborted: for its content if that was new, else for its settings and values
/// as far as those were. No other change, as of a class or a connection, makes it another version.
fn is_withheld(record: &VersionRecord, asked: &Asked, stable: Option<&Version>) -> bool {
    let Some(last) = record.asked().filter(|last| last.fate == Fate::Aborted) else {
        return false;
    };
    let has_content = |version: &Version| match &version.content {
        Some(content) => {
            *content == asked.content && digests_agree(&version.digests, &asked.digests)
        }
        None => version.image.as_ref() == Some(&asked.image),
    };
    if last.id == asked.id || !has_content(last) {
        return last.id == asked.id;
    }
    let Some(stable) = stable.filter(|stable| last.content.is_some() && has_content(stable)) else {
        return true;
    };
    let parts = [
        (
            &last.settings,
            &stable.settings,
            &Some(asked.settings.clone()),
        ),
        (&last.values, &stable.values, &asked.values),
    ];
    parts
        .iter()
        .any(|(aborted, stable, asked)| aborted != stable && aborted == asked)
}

/// Brings the record up to date, and says what the plane is to hold.
pub fn decide(record: &mut VersionRecord, asked: &Asked, seen: &Seen) -> Step {
    note(record, seen);
    note_overtaken(record, asked, seen);
    let is_rollback = turn_down(record, asked);
    let stable = stable(record, seen);
    let is_released =
        seen.is_retried || (is_rollback && record.asked().is_some_and(|last| last.id != asked.id));
    if !is_released && is_withheld(record, asked, stable) {
        return if stable.is_some() {
            Step::Withhold
        } else {
            Step::Stop
        };
    }

    let has_stable = stable.is_some();
    let is_stable = stable.is_some_and(|stable| stable.id == asked.id);
    let is_stopped = seen.on_plane.as_ref().is_some_and(|pods| pods.is_stopped);
    let verdict = match &seen.trial {
        Some(Tried { id, verdict, .. })
            if *id == asked.id && asked.has_steps && !seen.is_retried =>
        {
            Some(verdict)
        }
        _ => None,
    };
    let version = enter(record, asked, seen, is_rollback);
    let takes_steps =
        asked.has_steps && !is_stable && !version.is_way_back && !version.fate.is_running();

    let step = match verdict {
        _ if seen.other_hook_runs && !has_stable => Step::AwaitPaused,
        _ if seen.other_hook_runs && !is_stable => Step::Await,
        Some(Verdict::Passed) => Step::Try,
        Some(Verdict::Open) if !has_stable => Step::Stop,
        _ if !has_stable => Step::Run,
        _ if asked.needs_hook && !(is_stable && is_stopped) => Step::Migrate,
        _ if takes_steps => Step::Try,
        _ => Step::Run,
    };

    let has_passed = verdict == Some(&Verdict::Passed);
    version.fate = match version.fate {
        Fate::Serving => Fate::Serving,
        _ if is_stable => Fate::Starting,
        _ => fate_at(step, asked, seen, has_passed),
    };
    version.cause = match version.fate {
        Fate::HookFailed => seen.hook_failure.clone(),
        _ => None,
    };
    step
}

/// The fate of a version that is asked for, and is not the stable one.
fn fate_at(step: Step, asked: &Asked, seen: &Seen, has_passed: bool) -> Fate {
    match step {
        Step::Await | Step::AwaitPaused => Fate::Waiting,
        _ if asked.needs_hook && asked.is_suspended => Fate::Waiting,
        _ if asked.needs_hook && seen.hook_failure.is_some() => Fate::HookFailed,
        _ if asked.needs_hook => Fate::Migrating,
        Step::Try | Step::Stop if !has_passed => Fate::Trying,
        _ => Fate::Starting,
    }
}

/// Whether `new` must be stored before the plane is told, since it could not be worked out again after a crash. The
/// record of a plain change can.
pub fn is_urgent(stored: &VersionRecord, new: &VersionRecord) -> bool {
    let is_plain =
        |record: &VersionRecord| record.asked().is_none_or(|last| last.fate.is_running());
    stored != new
        && !(is_plain(stored)
            && is_plain(new)
            && (&stored.hooks_run, stored.last_rollback) == (&new.hooks_run, new.last_rollback))
}

/// Whether the last that became of this version of another environment here is that it was turned down.
pub fn was_turned_down(record: &VersionRecord, offered: &Version) -> bool {
    let mut alike = record.versions.iter().filter(|version| {
        version.content == offered.content
            && digests_agree(&version.digests, &offered.digests)
            && version.fate != Fate::Dropped
    });
    alike
        .next_back()
        .is_some_and(|version| version.fate.is_turned_down())
}

/// Whether an undeploy must keep the stable version's objects, since the one that is asked for may not replace them.
pub fn must_park(record: &VersionRecord, seen: &Seen) -> bool {
    let is_pending = record.asked().is_some_and(|last| !last.fate.is_running())
        || matches!(
            seen.trial,
            Some(Tried {
                verdict: Verdict::Open,
                ..
            })
        );
    is_pending && stable(record, seen).is_some()
}

/// Whether the Rollout knows what became of the version that is asked for, so that it must outlive an undeploy.
pub fn is_on_trial(record: &VersionRecord) -> bool {
    record
        .asked()
        .is_some_and(|last| matches!(last.fate, Fate::Trying | Fate::Aborted))
}

/// The version that a status shows: the one that serves, or else the one that starts.
pub fn shown(record: &VersionRecord) -> Option<&Version> {
    let starting = record
        .versions
        .iter()
        .rfind(|version| version.fate == Fate::Starting);
    // While the way back waits for a hook, what was rolled back serves on.
    let left = || {
        record
            .versions
            .iter()
            .filter(|version| version.revision.is_some())
            .max_by_key(|version| version.revision)
    };
    record.serving().or(starting).or_else(left)
}
