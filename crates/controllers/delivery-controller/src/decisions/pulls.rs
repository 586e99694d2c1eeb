//! Which pull requests have a preview.

use std::time::Duration;

use api_types::{Previews, Problem, Provider, PullRequest, items, text};
use jiff::Timestamp;
use serde_json::Value;

use crate::decisions::pushes::commit;

const DEFAULT_TTL: Duration = Duration::from_secs(72 * 3600);
const DEFAULT_MAX: i32 = 5;

/// The label by which a maintainer lets one commit of a fork be built. It names the commit, so no later push has it.
pub fn label_for(commit: &str) -> String {
    format!("preview:{commit}")
}

/// An entry of a host's list of open pull requests. No name, title or author is taken from it.
pub fn read(provider: Provider, entry: &Value) -> Option<PullRequest> {
    let (number, hash, [from, to]) = match provider {
        Provider::GitLab => (
            &entry["iid"],
            &entry["sha"],
            [&entry["source_project_id"], &entry["target_project_id"]],
        ),
        _ => (
            &entry["number"],
            &entry["head"]["sha"],
            [&entry["head"]["repo"]["id"], &entry["base"]["repo"]["id"]],
        ),
    };
    let commit = commit(text(hash))?;
    // On Gitea, any reader can open one with no fork and no branch, by pushing to `refs/for`.
    let is_own =
        from.is_number() && from == to && !text(&entry["head"]["ref"]).starts_with("refs/");
    let is_labelled = items(&entry["labels"])
        .iter()
        .any(|label| *label.get("name").unwrap_or(label) == label_for(&commit));
    Some(PullRequest {
        number: number.as_i64()?,
        commit,
        is_trusted: is_own || is_labelled,
        ..Default::default()
    })
}

/// Those that have a preview now, and the time until the first expires. One that is `running` keeps its place.
pub fn chosen<'a>(
    pulls: &'a [PullRequest],
    running: &[i64],
    stated: &Previews,
    now: Timestamp,
) -> Result<(Vec<&'a PullRequest>, Option<Duration>), Problem> {
    let ttl = render::check::duration("spec.build.trigger.previews.ttl", &stated.ttl, DEFAULT_TTL)?;
    let left = |pull: &PullRequest| crate::decisions::left(pull.seen_at.as_ref()?.0, ttl, now);
    let mut chosen = Vec::from_iter(
        pulls
            .iter()
            .filter(|pull| pull.is_trusted && pull.is_relevant && left(pull).is_some()),
    );
    chosen.sort_by_key(|pull| {
        (
            !running.contains(&pull.number),
            std::cmp::Reverse(pull.number),
        )
    });
    chosen.truncate(
        stated
            .max
            .unwrap_or(DEFAULT_MAX)
            .try_into()
            .unwrap_or_default(),
    );
    let first_end = chosen.iter().filter_map(|pull| left(pull)).min();
    Ok((chosen, first_end))
}
