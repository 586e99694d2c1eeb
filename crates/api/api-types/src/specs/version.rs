//! The record of a component's versions in one environment.

use std::collections::BTreeMap;

/// Image digests, such as `sha256:…`.
pub type Digests = BTreeMap<String, String>;

choice! {
    /// What became of a version.
    pub enum Fate {
        #[default]
        Waiting,
        Migrating,
        HookFailed,
        Trying,
        Starting,
        Serving,
        Replaced,
        Dropped,
        Aborted,
        RolledBack,
    }
}

model! {
    /// What has been asked for in one environment, and what became of it.
    pub struct VersionRecord {
        /// The last 20 versions. The one that is asked for is the last.
        pub versions: Vec<Version>,
        /// The last 100 hooks that have succeeded here, by their Jobs' names.
        pub hooks_run: Vec<String>,
        /// The data and the image that each of those hooks is for. With others, it runs again.
        pub hook_targets: BTreeMap<String, Vec<String>>,
        /// The generation of the last rollback that has been entered.
        pub last_rollback: Option<i64>,
        /// The Rollout's UID and attempt of the last abort that has been entered.
        pub last_abort: Option<String>,
    }

    /// One version.
    pub struct Version {
        /// A hash of its pods. Their number and a restart don't change it.
        pub id: String,
        /// A hash of what a promotion carries of it.
        pub content: Option<String>,
        /// A hash of its `application`, with the environment's own settings.
        pub settings: Option<String>,
        /// A hash of the groups' values that it uses.
        pub values: Option<String>,
        /// Its main image.
        pub image: Option<String>,
        /// The digest that each container ran, or is pinned to.
        pub digests: BTreeMap<String, String>,
        /// Who asked for it.
        pub author: Option<String>,
        /// What became of it.
        pub fate: Fate,
        /// Why its hook failed, or why it was aborted or rolled back.
        pub cause: Option<String>,
        /// The revision that it last became Ready as.
        pub revision: Option<i64>,
        /// Whether it is on its way back, and so takes no canary's steps.
        pub is_way_back: bool,
    }
}

impl Fate {
    /// Whether its pods are the stable ones, or are replacing those.
    pub fn is_running(self) -> bool {
        matches!(self, Self::Starting | Self::Serving)
    }

    /// Whether it returns only when a person names it.
    pub fn is_turned_down(self) -> bool {
        matches!(self, Self::HookFailed | Self::Aborted | Self::RolledBack)
    }
}

impl VersionRecord {
    /// The version that was last asked for.
    pub fn asked(&self) -> Option<&Version> {
        self.versions.last()
    }

    /// The version that last became healthy.
    pub fn serving(&self) -> Option<&Version> {
        let mut all = self.versions.iter();
        all.find(|version| version.fate == Fate::Serving)
    }

    /// The version with this id.
    pub fn get(&self, id: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.id == id)
    }
}

/// Whether two sets of digests can be of the same images. One that is not known differs from none.
pub fn digests_agree(one: &Digests, other: &Digests) -> bool {
    one.iter()
        .all(|(key, digest)| other.get(key).is_none_or(|theirs| theirs == digest))
}
