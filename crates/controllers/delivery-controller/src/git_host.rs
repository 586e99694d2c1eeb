//! One repository on GitHub, GitLab, Gitea or a plain git server.

use std::sync::{Arc, OnceLock};

use crate::decisions::{
    Remote, pulls,
    pushes::{self, CommitState},
};
use api_types::{
    BuildTrigger, Component, ComponentBuild, ComponentSpec, Owner, Problem, Provider, PullRequest,
    Reason, TriggerSpec, given, items, text,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::{ProjectSecret, ProjectSecrets, Reader, hosts::is_allowed};
use hierarchy::Scope;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use crate::web::{Answer, Web};

/// Gitea gives no more at a time.
const PAGE: usize = 50;
/// GitLab fails on a longer page of a merge request's files.
const GITLAB_FILES_PAGE: usize = 20;
const MOST_ENTRIES: usize = 500;
/// GitHub compares no more files.
const MOST_COMPARED: usize = 300;

/// A Component with its `spec.build` and that one's trigger.
pub struct Source {
    pub component: Arc<Component>,
    pub build: ComponentBuild,
    pub trigger: BuildTrigger,
    pub remote: Remote,
}

impl Source {
    /// A component's repository and build settings.
    pub fn of(read: &Reader, owner: &Owner) -> Result<Self, Problem> {
        read.require_component(&owner.project_name, &owner.component_name)?;
        let component = read
            .find::<ComponentSpec>(&Scope::project(&owner.project_name), &owner.component_name)?;
        let build = component.spec.build.clone().unwrap_or_default();
        let trigger = build.trigger.clone().ok_or_else(|| {
            Problem::progressing(
                Reason::CleanupInProgress,
                "its Component has no trigger any more",
            )
        })?;
        Ok(Self {
            remote: Remote::parse(&build.repository.url)?,
            component,
            build,
            trigger,
        })
    }

    /// The branch that is followed, or `None` for the repository's default one.
    pub fn branch(&self) -> Option<&str> {
        given(&self.build.repository.revision.branch)
    }
}

#[derive(Clone)]
pub struct GitHosts {
    pub secrets: ProjectSecrets,
    pub web: Web,
    pub allowed: Vec<String>,
    pub loopback: Option<String>,
}

pub struct GitHost<'a> {
    hosts: &'a GitHosts,
    remote: &'a Remote,
    /// The branch whose pushes are built.
    pub branch: Option<&'a str>,
    provider: Option<Provider>,
    secret: Option<ProjectSecret>,
    /// Why a call got no answer. No further one is then made, since each would wait as long.
    silence: OnceLock<Problem>,
}

impl GitHosts {
    /// A client for a component's repository.
    pub fn of<'a>(&'a self, read: &Reader, source: &'a Source) -> Result<GitHost<'a>, Problem> {
        let project = &source.component.spec.owner.project_name;
        let events = read
            .get::<TriggerSpec>(source.component.name())
            .and_then(|trigger| trigger.status.details.heard.as_ref()?.provider);
        Ok(GitHost {
            hosts: self,
            remote: &source.remote,
            branch: source.branch(),
            provider: source
                .trigger
                .provider
                .or(source.remote.well_known_provider())
                .or(events),
            secret: given(&source.build.repository.secret_ref)
                .map(|name| self.secrets.for_builds(read, project, name))
                .transpose()?,
            silence: OnceLock::new(),
        })
    }
}

impl GitHost<'_> {
    fn token(&self) -> Option<String> {
        let secret = self.secret.as_ref()?;
        Some(
            secret
                .text("token")
                .or_else(|| secret.text("password"))?
                .trim()
                .into(),
        )
    }

    fn basic(&self) -> Option<String> {
        let user = self
            .secret
            .as_ref()?
            .text("username")
            .unwrap_or("git".into());
        Some(format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{}:{}", user.trim(), self.token()?))
        ))
    }

    /// Whether statuses and comments can be posted.
    pub fn takes_posts(&self) -> bool {
        self.provider.is_some() && self.token().is_some()
    }

    fn unavailable(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::retry(
            Reason::GitHostUnavailable,
            format!("{}: {cause}", self.remote.identity()),
        )
    }

    fn provider(&self) -> Result<Provider, Problem> {
        self.provider.ok_or_else(|| {
            Problem::invalid(
                "spec.build.trigger.provider",
                "previews need it; give github, gitlab or gitea",
            )
        })
    }

    async fn call(
        &self,
        mut url: Url,
        authorization: Option<String>,
        body: Option<Value>,
    ) -> Result<Answer, Problem> {
        if !is_allowed(&self.hosts.allowed, &self.remote.origin) {
            return Err(Problem::waiting(
                Reason::GitHostUnavailable,
                format!(
                    "{} is not in delivery-controller's --git-hosts",
                    self.remote.origin
                ),
            ));
        }
        if url.host_str() == self.hosts.loopback.as_deref() {
            url.set_host(Some("127.0.0.1"))
                .map_err(|cause| self.unavailable(cause))?;
        }
        if let Some(silence) = self.silence.get() {
            return Err(silence.clone());
        }
        let headers = Vec::from_iter(authorization.map(|value| ("authorization".into(), value)));
        let answer = self.hosts.web.call(url, headers, body).await;
        answer.map_err(|cause| self.silence.get_or_init(|| self.unavailable(cause)).clone())
    }

    /// `path` is below the repository's own in the API, and holds only numbers and hashes of ours.
    async fn api(&self, path: &str, body: Option<Value>) -> Result<Answer, Problem> {
        let Remote {
            origin,
            path: parts,
        } = self.remote;
        let (folder, name) = parts.split_at(parts.len().saturating_sub(2));
        let bearer = self.token().map(|token| format!("Bearer {token}"));
        let (base, authorization) = match self.provider()? {
            Provider::GitHub if self.remote.well_known_provider().is_some() => (
                format!("https://api.github.com/repos/{}", name.join("/")),
                bearer,
            ),
            Provider::GitHub => (format!("{origin}api/v3/repos/{}", name.join("/")), bearer),
            Provider::GitLab => (
                format!(
                    "{origin}api/v4/projects/{}",
                    utf8_percent_encode(&parts.join("/"), NON_ALPHANUMERIC)
                ),
                bearer,
            ),
            Provider::Gitea => (
                format!(
                    "{origin}{}",
                    [folder, &["api/v1/repos".into()], name].concat().join("/")
                ),
                self.basic(),
            ),
        };
        self.call(
            Url::parse(&format!("{base}/{path}")).map_err(|cause| self.unavailable(cause))?,
            authorization,
            body,
        )
        .await
    }

    fn succeeded(&self, answer: Answer, what: &str) -> Result<String, Problem> {
        let advice = match answer.status {
            301 | 308 => "; the repository has moved, so correct spec.build.repository.url",
            401 | 403 | 404 => "; see to the token in repository.secretRef",
            _ => "",
        };
        (200..300)
            .contains(&answer.status)
            .then_some(answer.body)
            .ok_or_else(|| {
                self.unavailable(format!(
                    "can't {what}: it answered {}{advice}",
                    answer.status
                ))
            })
    }

    /// A list's first entries, and whether those are all. `path` ends in `?` or `&`.
    async fn list(
        &self,
        path: &str,
        size: usize,
        what: &str,
    ) -> Result<(Vec<Value>, bool), Problem> {
        let mut all = Vec::new();
        for page in 1..=MOST_ENTRIES / size {
            let body = self.succeeded(
                self.api(
                    &format!("{path}per_page={size}&limit={size}&page={page}"),
                    None,
                )
                .await?,
                what,
            )?;
            let entries: Vec<Value> = serde_json::from_str(&body)
                .map_err(|_| self.unavailable(format!("can't {what}: its answer is no list")))?;
            // Some of Gitea's lists have no pages, and are the same on each.
            if entries.first().is_none_or(|first| all.contains(first)) {
                return Ok((all, true));
            }
            // Gitea may be set to give fewer than are asked for.
            let is_last = entries.len() < size && self.provider != Some(Provider::Gitea);
            all.extend(entries);
            if is_last {
                return Ok((all, true));
            }
        }
        Ok((all, false))
    }

    /// The commit at the tip of a branch, by git's own protocol.
    pub async fn head(&self, branch: Option<&str>) -> Result<String, Problem> {
        let url = format!(
            "{}{}.git/info/refs?service=git-upload-pack",
            self.remote.origin,
            self.remote.path.join("/")
        );
        let answer = self
            .call(
                Url::parse(&url).map_err(|cause| self.unavailable(cause))?,
                self.basic(),
                None,
            )
            .await?;
        pushes::head(&self.succeeded(answer, "read its branches")?, branch).ok_or_else(|| {
            self.unavailable(branch.map_or("it has no default branch".into(), |branch| {
                format!("it has no branch {branch:?}")
            }))
        })
    }

    /// Fails if the host redirects, as it does for a repository that was renamed.
    pub async fn check_not_moved(&self) -> Result<(), Problem> {
        let path = if self.provider()? == Provider::GitLab {
            "repository/branches"
        } else {
            "branches"
        };
        match self
            .api(&format!("{path}?per_page=1&limit=1"), None)
            .await?
        {
            answer @ Answer {
                status: 301 | 308, ..
            } => self.succeeded(answer, "read its branches").map(drop),
            _ => Ok(()),
        }
    }

    /// Whether GitHub answers only 60 calls an hour, since there is no token.
    pub fn is_scarce(&self) -> bool {
        self.remote.well_known_provider() == Some(Provider::GitHub) && self.token().is_none()
    }

    /// The files that differ, if the host can tell them all.
    pub async fn compare(&self, from: &str, to: &str) -> Result<Option<Vec<String>>, Problem> {
        let path = match self.provider {
            None => return Ok(None),
            Some(Provider::GitLab) => {
                format!("repository/compare?from={from}&to={to}&straight=true")
            }
            Some(_) => format!("compare/{from}...{to}"),
        };
        let found: Value =
            serde_json::from_str(&self.api(&path, None).await?.body).unwrap_or_default();
        let commits = items(&found["commits"]);
        let (entries, is_whole) = match self.provider()? {
            Provider::GitHub => (items(&found["files"]).to_vec(), found["status"] == "ahead"),
            Provider::GitLab => (
                items(&found["diffs"]).to_vec(),
                found["compare_timeout"] == false,
            ),
            Provider::Gitea => {
                let follows = commits
                    .iter()
                    .flat_map(|commit| items(&commit["parents"]))
                    .any(|parent| parent["sha"] == from);
                (
                    commits
                        .iter()
                        .flat_map(|commit| items(&commit["files"]))
                        .cloned()
                        .collect(),
                    follows,
                )
            }
        };
        Ok((is_whole && entries.len() < MOST_COMPARED).then(|| file_names(&entries)))
    }

    /// The open pull requests.
    pub async fn pulls(&self) -> Result<Vec<PullRequest>, Problem> {
        let provider = self.provider()?;
        let path = if provider == Provider::GitLab {
            "merge_requests?state=opened&"
        } else {
            "pulls?state=open&"
        };
        Ok(self
            .list(path, PAGE, "list the pull requests")
            .await?
            .0
            .iter()
            .filter_map(|entry| pulls::read(provider, entry))
            .collect())
    }

    /// A pull request's files, if the host tells them all.
    pub async fn files(&self, number: i64) -> Option<Vec<String>> {
        let (path, size) = match self.provider? {
            Provider::GitLab => (format!("merge_requests/{number}/diffs?"), GITLAB_FILES_PAGE),
            _ => (format!("pulls/{number}/files?"), PAGE),
        };
        let (entries, is_whole) = self
            .list(&path, size, "list a pull request's files")
            .await
            .ok()?;
        (is_whole && !entries.is_empty()).then(|| file_names(&entries))
    }

    /// Tells the maintainers how to have a fork's commit built. GitLab takes no status for one.
    pub async fn advise(&self, pull: &PullRequest, context: &str) -> Result<(), Problem> {
        let advice = format!(
            "From a fork: a maintainer can add the label {}",
            pulls::label_for(&pull.commit)
        );
        match self.provider()? {
            Provider::GitLab => self.comment(pull.number, &advice).await,
            _ => {
                self.post_status(&pull.commit, None, context, CommitState::Pending, &advice)
                    .await
            }
        }
    }

    /// Sets a commit's status.
    pub async fn post_status(
        &self,
        commit: &str,
        branch: Option<&str>,
        context: &str,
        state: CommitState,
        description: &str,
    ) -> Result<(), Problem> {
        // GitHub takes 140 characters.
        let mut body = json!({ "state": state.word(self.provider()?), "context": context, "description": description[..description.floor_char_boundary(140)] });
        let is_gitlab = self.provider()? == Provider::GitLab;
        if let Some(branch) = branch
            && is_gitlab
        {
            body["ref"] = branch.into();
        }
        match self.api(&format!("statuses/{commit}"), Some(body)).await? {
            // The commit is gone, or is on none of the project's own branches.
            Answer { status: 404, .. } if is_gitlab => Ok(()),
            // The commit is gone, or has that state already.
            Answer {
                status: 400 | 422, ..
            } => Ok(()),
            answer => self.succeeded(answer, "post a commit status").map(drop),
        }
    }

    /// Posts it unless it is there.
    pub async fn comment(&self, number: i64, comment: &str) -> Result<(), Problem> {
        let path = if self.provider()? == Provider::GitLab {
            format!("merge_requests/{number}/notes")
        } else {
            format!("issues/{number}/comments")
        };
        if self
            .list(&format!("{path}?"), PAGE, "list the comments")
            .await?
            .0
            .iter()
            .all(|found| found["body"] != comment)
        {
            self.succeeded(
                self.api(&path, Some(json!({ "body": comment }))).await?,
                "post a comment",
            )?;
        }
        Ok(())
    }
}

/// With the old name of one that was moved.
fn file_names(entries: &[Value]) -> Vec<String> {
    let names = entries.iter().flat_map(|entry| {
        ["filename", "previous_filename", "new_path", "old_path"].map(|field| text(&entry[field]))
    });
    names
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect()
}
