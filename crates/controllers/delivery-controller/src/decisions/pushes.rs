//! Which pushes are built.

use api_types::{Build, Problem, Provider, Remedy, WebhookEvents, items, text};
use hierarchy::Summary;
use serde_json::Value;

const REMEMBERED: usize = 100;
/// GitHub lists no more commits of a push, and no more files of a commit.
const MOST_COMMITS: usize = 2048;
const MOST_FILES: usize = 3000;

#[derive(Debug, PartialEq)]
pub struct Push {
    pub before: Option<String>,
    pub after: String,
    /// `None` where the list may be incomplete.
    pub files: Option<Vec<String>>,
}

/// `text` if it is a commit's whole hash. Zeros stand for a branch that is not there.
pub fn commit(text: &str) -> Option<String> {
    let is_a_hash =
        [40, 64].contains(&text.len()) && text.chars().all(|sign| sign.is_ascii_hexdigit());
    (is_a_hash && text.chars().any(|sign| sign != '0')).then(|| text.to_lowercase())
}

/// The repository that a webhook's payload is about.
pub fn repository(provider: Provider, payload: &Value) -> &str {
    text(if provider == Provider::GitLab {
        &payload["project"]["path_with_namespace"]
    } else {
        &payload["repository"]["full_name"]
    })
}

impl Push {
    /// `None` for another branch, a tag or a deletion.
    pub fn of(payload: &Value, branch: Option<&str>) -> Option<Self> {
        let default = ["repository", "project"]
            .iter()
            .find_map(|of| payload[of]["default_branch"].as_str());
        // A sender that is no git host may not say which that is.
        let branch = branch.or(default).unwrap_or("main");
        (text(&payload["ref"]).strip_prefix("refs/heads/")? == branch).then_some(())?;
        let commits = items(&payload["commits"]);
        let files = |commit: &Value| {
            let lists = ["added", "modified", "removed"].map(|list| items(&commit[list]));
            let all = Vec::from_iter(lists.concat().iter().map(|file| text(file).to_owned()));
            (commit.get("modified").is_some() && all.len() < MOST_FILES).then_some(all)
        };
        let total = payload["total_commits"]
            .as_u64()
            .or(payload["total_commits_count"].as_u64())
            .unwrap_or_default();
        // The commits of a forced push don't show what it took away.
        let is_whole = (1..MOST_COMMITS).contains(&commits.len())
            && total <= commits.len() as u64
            && payload["forced"] != true;
        let files = if is_whole {
            commits
                .iter()
                .map(files)
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat())
        } else {
            None
        };
        Some(Self {
            before: commit(text(&payload["before"])),
            after: commit(text(&payload["after"]))?,
            files,
        })
    }

    /// Takes it in if it follows the last known commit. Any other may be late, repeated or forced, which only the host
    /// can tell.
    pub fn enter(&self, events: &mut WebhookEvents, paths: &[String]) -> Result<(), Problem> {
        let last = events.commits.last();
        if last == Some(&self.after) {
            return Ok(());
        }
        if events.commits.contains(&self.after)
            || last.is_some_and(|last| Some(last) != self.before.as_ref())
        {
            events.unordered = Some(events.unordered.unwrap_or_default() + 1);
            return Ok(());
        }
        self.enter_as_head(events, paths)
    }

    /// Takes it in as what the branch is at now, unless another push has been entered since `before`.
    pub fn enter_as_head(
        &self,
        events: &mut WebhookEvents,
        paths: &[String],
    ) -> Result<(), Problem> {
        let last = events.commits.last();
        if last == Some(&self.after) {
            return Ok(());
        }
        if last.is_some_and(|last| Some(last) != self.before.as_ref()) {
            return self.enter(events, paths);
        }
        if validation::paths::touch(paths, self.files.as_deref())? {
            events.wanted = Some(self.after.clone());
        }
        if last.is_none() {
            events.commits.extend(self.before.clone());
        }
        events.commits.push(self.after.clone());
        events
            .commits
            .drain(..events.commits.len().saturating_sub(REMEMBERED));
        Ok(())
    }
}

/// A branch's commit, in what a git server says of its references.
pub fn head(advertised: &str, branch: Option<&str>) -> Option<String> {
    let wanted = branch.map_or("HEAD".into(), |branch| format!("refs/heads/{branch}"));
    let mut references = advertised
        .lines()
        .filter_map(|line| line.split('\0').next()?.split_once(' '));
    let (start, _) = references.find(|(_, name)| *name == wanted)?;
    // Before the hash come four digits of length, and in the first line four more.
    [4, 8]
        .into_iter()
        .find_map(|length| commit(start.get(length..)?))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommitState {
    Pending,
    Succeeded,
    Failed,
    Cancelled,
}

impl CommitState {
    /// The commit status that a Build's readiness means.
    pub fn of(build: &Summary) -> Self {
        match build.readiness() {
            Ok(()) => Self::Succeeded,
            Err(problem) if problem.remedy == Remedy::Edit => Self::Failed,
            Err(_) => Self::Pending,
        }
    }

    /// The state as this provider's API spells it.
    pub fn word(self, provider: Provider) -> &'static str {
        match (self, provider) {
            (Self::Pending, _) => "pending",
            (Self::Succeeded, _) => "success",
            (Self::Failed, Provider::GitLab) => "failed",
            (Self::Failed, _) => "failure",
            (Self::Cancelled, Provider::GitLab) => "canceled",
            (Self::Cancelled, _) => "error",
        }
    }
}

/// The name of the one Build of a commit, for a component or a preview.
pub fn build_name(of: &str, commit: &str) -> String {
    api_types::names::as_name(&format!("{of}-{}", commit.get(..12).unwrap_or(commit)))
}

/// What the Build of a branch's commit is named after. A commit that the branch has come back to is built again, so
/// that its Build is the newest.
pub fn build_stem(component: &str, events: &WebhookEvents, commit: &str) -> String {
    match events
        .commits
        .iter()
        .filter(|other| *other == commit)
        .count()
    {
        0 | 1 => component.into(),
        times => format!("{component}-{times}"),
    }
}

/// The commit that a Build was asked for, or nothing.
pub fn commit_of(build: &Build) -> &str {
    build
        .spec
        .repository
        .revision
        .commit
        .as_deref()
        .unwrap_or_default()
}
