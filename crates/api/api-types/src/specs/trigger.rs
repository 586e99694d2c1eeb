//! What turns pushes into Builds, and pull requests into previews.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{EndpointStatus, Owner};
use crate::duration;

choice! {
    /// A kind of git host.
    #[serde(rename_all = "lowercase")]
    pub enum Provider {
        #[default]
        GitHub,
        GitLab,
        Gitea,
    }
}

model! {
    /// When a push or a pull request starts a Build.
    pub struct BuildTrigger {
        /// Builds each push to `repository.revision.branch`.
        pub on_push: bool,
        /// Folders, files or patterns such as `api/**/*.go`, from the repository's root. Default: every file.
        pub paths: Vec<String>,
        /// One of the project's Secrets, whose key `secret` the git host signs its webhooks with.
        pub webhook_secret_ref: Option<String>,
        /// How often the git host is asked. Default: never with a webhook, else `1m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub poll_interval: Option<String>,
        /// Gives each pull request a build and an address of its own.
        pub previews: Option<Previews>,
        /// The git host's kind. Default: as its name or its webhooks say.
        pub provider: Option<Provider>,
    }

    /// How many previews run, and for how long.
    pub struct Previews {
        /// How long one lasts after the last push. Default: `72h`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub ttl: Option<String>,
        /// The most at a time. Default: 5.
        #[schemars(range(min = 0))]
        pub max: Option<i32>,
    }

    /// What is known of the repository of a Component that has `build.trigger`. Pavane makes it.
    pub struct TriggerSpec {
        /// The component.
        pub owner: Owner,
    }

    /// What a Trigger knows of its repository.
    pub struct TriggerDetails {
        /// What webhooks and polls have told.
        pub heard: Option<WebhookEvents>,
        /// The last commit for which a Build was made.
        pub started: Option<String>,
        /// The open pull requests.
        pub pulls: Vec<PullRequest>,
    }

    /// What webhooks and polls have brought.
    pub struct WebhookEvents {
        /// The kind of host that sends the webhooks.
        pub provider: Option<Provider>,
        /// The branch's last 100 commits, the newest last.
        pub commits: Vec<String>,
        /// The newest that changed one of `paths`.
        pub wanted: Option<String>,
        /// Counts the pushes that did not follow the last known commit. The host is then asked which is the newest.
        pub unordered: Option<i64>,
        /// Counts the webhooks about pull requests.
        pub pull_events: Option<i64>,
        /// The repository of the last signed delivery, if that was of none of the project's components.
        pub other_repository: Option<String>,
    }

    /// An open pull request.
    pub struct PullRequest {
        /// Its number.
        pub number: i64,
        /// Its newest commit.
        pub commit: String,
        /// When that was first seen.
        pub seen_at: Option<Time>,
        /// Whether it changes one of `paths`.
        pub is_relevant: bool,
        /// Whether it is from the repository itself, or has the label for that commit.
        pub is_trusted: bool,
    }

    /// One pull request's version of a component, in the first environment. Pavane makes it.
    pub struct PreviewSpec {
        /// The component.
        pub owner: Owner,
        /// The repository's host and path.
        pub repository: String,
        /// The pull request.
        pub number: i64,
        /// The commit to run.
        pub commit: String,
    }

    /// Where a preview is reached.
    pub struct PreviewDetails {
        /// The widest address of the first endpoint that has one.
        pub address: Option<String>,
        /// Each endpoint's addresses.
        pub endpoints: Vec<EndpointStatus>,
        /// The address that has been posted on the pull request.
        pub posted: Option<String>,
    }
}
