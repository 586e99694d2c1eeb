//! Promotions, and the rules that make and hold them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::ProjectOwner;
use crate::{Json, duration};

choice! {
    /// An approver's answer.
    pub enum Verdict {
        #[default]
        Rejected,
        Approved,
    }

    /// How far a Promotion has got.
    pub enum PromotionPhase {
        #[default]
        Verifying,
        AwaitingApproval,
        Applying,
        Succeeded,
        Failed,
        Rejected,
        Superseded,
    }

    /// How far an item has been taken back.
    pub enum Undo {
        #[default]
        Pending,
        Done,
        Kept,
    }
}

model! {
    /// A request to move what runs in one environment to the next. Only `decision` can be added later.
    pub struct PromotionSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// The components. Default: all of the project's that run in `from`.
        pub components: Vec<String>,
        /// The environment to promote from.
        #[schemars(length(min = 1))]
        pub from: String,
        /// The environment to promote to.
        #[schemars(length(min = 1))]
        pub to: String,
        /// The answer of somebody else than the asker, with the verb `approve` on `to`. The asker may only reject.
        pub decision: Option<Decision>,
    }

    /// An approver's answer, and what it is for.
    pub struct Decision {
        /// `Approved` or `Rejected`.
        pub verdict: Verdict,
        /// The `status.digest` that was seen.
        pub digest: Option<String>,
        /// Why.
        pub reason: Option<String>,
    }

    /// What a Promotion moves, and how far it has got.
    pub struct PromotionDetails {
        /// Where it stands. The last four are its outcome.
        pub phase: Option<PromotionPhase>,
        /// A hash of what moves, which is fixed when the request is first seen.
        pub digest: Option<String>,
        /// What moves.
        pub items: Vec<PromotionItem>,
        /// When it ended.
        pub ended_at: Option<Time>,
        /// Why it ended as it did.
        pub outcome: Option<String>,
    }

    /// One component of a Promotion.
    pub struct PromotionItem {
        /// The component.
        pub component: String,
        /// The kind of its Binding or Deployment.
        pub kind: String,
        /// That object in `from`.
        pub source: String,
        /// That object in `to`.
        pub target: String,
        /// The image or the artifact that moves.
        pub runs: String,
        /// The one that it replaces.
        pub replaces: Option<String>,
        /// Items move by stage, the lowest first.
        pub stage: u32,
        /// The target with what moves and no settings of its own, until the promotion has ended.
        pub manifest: Option<Json>,
        /// A hash of what moves.
        pub content: String,
        /// A hash of what the target had.
        pub previous: Option<String>,
        /// A hash of the artifact's spec.
        pub artifact: Option<String>,
        /// The revision in `from` that moves.
        pub revision: Option<i64>,
        /// The newer Promotion that moves this component in its place.
        pub superseded_by: Option<String>,
        /// Whether it has been written to `to`.
        pub applied: bool,
        /// Whether it has become Ready in `to`.
        pub done: bool,
        /// Set once the Promotion is undone. `Kept` means that there is no earlier version to go back to.
        pub undo: Option<Undo>,
    }

    /// When a version is promoted by itself.
    pub struct AutoPromote {
        /// How long a version must have been Ready in the source. Default: `0`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub soak: Option<String>,
    }

    /// Either `from` and `until`, or `cron` and `duration`.
    pub struct Freeze {
        /// What a refusal says.
        pub reason: Option<String>,
        /// A date, such as `2030-12-20`, or a date and time, such as `2030-12-20T18:00`.
        pub from: Option<String>,
        /// The same. A date means the end of that day.
        pub until: Option<String>,
        /// When each window begins.
        pub cron: Option<String>,
        /// How long each lasts.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub duration: Option<String>,
        /// An IANA time zone. Default: `Etc/UTC`.
        pub timezone: Option<String>,
    }
}

impl PromotionPhase {
    /// Whether nothing more will happen.
    pub fn has_ended(self) -> bool {
        self >= Self::Succeeded
    }
}
