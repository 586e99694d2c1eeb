//! A hook runs once for each image and each database.
//!
//! What it runs for are its *targets*, each as `name/identity`. The identity is empty where it is not known.

use api_types::{VersionRecord, names};

const MOST_HOOKS: usize = 100;

/// The target that stands for the image. Its digest follows, where it is pinned to one.
pub const UNPINNED: &str = "@image/";

/// The Job of a hook.
#[derive(Clone, Debug, PartialEq)]
pub struct HookJob {
    pub name: String,
    pub has_succeeded: bool,
}

/// Whether `known` can be the same thing as `target`.
fn may_be(known: &str, target: &str) -> bool {
    known == target
        || (known.ends_with('/') && target.starts_with(known))
        || (target.ends_with('/') && known.starts_with(target))
}

/// The Job that runs a hook for these targets. It is named after them, and `usual` is its name with none.
pub fn hook_job(record: &mut VersionRecord, usual: &str, targets: &[String]) -> HookJob {
    let has_run = |name: &str| record.hooks_run.iter().any(|run| run == name);
    let named: Vec<&str> = targets
        .iter()
        .map(String::as_str)
        .filter(|target| *target != UNPINNED)
        .collect();
    let name = if named.is_empty() {
        usual.into()
    } else {
        names::dns_label(&[usual, &named.join(",")])
    };
    let is_covered = match record.hook_targets.get(usual) {
        Some(known) => targets
            .iter()
            .all(|target| known.iter().any(|other| may_be(other, target))),
        // In format 2, each had the usual name.
        None => has_run(usual),
    };
    if !has_run(&name) && !is_covered {
        return HookJob {
            name,
            has_succeeded: false,
        };
    }

    let name = if has_run(&name) { name } else { usual.into() };
    let known = record.hook_targets.entry(usual.into()).or_default();
    for target in targets {
        match known.iter_mut().find(|other| may_be(other, target)) {
            Some(other) if other.ends_with('/') => other.clone_from(target),
            Some(_) => {}
            None => known.push(target.clone()),
        }
    }
    HookJob {
        name,
        has_succeeded: true,
    }
}

/// Notes that a hook's Job has succeeded.
pub fn hook_succeeded(record: &mut VersionRecord, job: &str) {
    let runs = &mut record.hooks_run;
    if runs.iter().all(|run| run != job) {
        runs.push(job.into());
        runs.drain(..runs.len().saturating_sub(MOST_HOOKS));
    }
}
