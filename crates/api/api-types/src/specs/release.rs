use super::Owner;
use crate::{Json, duration};

model! {
    /// Kubernetes objects that one environment's plane must hold.
    pub struct ReleaseSpec {
        /// The component that the objects are labelled for and deleted with.
        pub owner: Owner,
        /// The environment.
        #[schemars(length(min = 1))]
        pub environment_name: String,
        /// The objects.
        pub resources: Vec<ReleaseResource>,
        /// The time between rechecks while all is stable; 0 for none. Default: `5m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub interval: Option<String>,
        /// The time between rechecks otherwise; 0 for none. Default: `10s`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub progressing_interval: Option<String>,
    }

    /// One object of a Release.
    pub struct ReleaseResource {
        /// A name for this entry, different from the others'.
        #[schemars(length(min = 1))]
        pub id: String,
        /// The whole object.
        pub object: Json,
    }
}

impl ReleaseSpec {
    /// Each object with its id.
    pub fn objects(&self) -> Vec<(String, serde_json::Value)> {
        self.resources
            .iter()
            .map(ReleaseResource::to_pair)
            .collect()
    }
}

impl From<(String, serde_json::Value)> for ReleaseResource {
    fn from((id, object): (String, serde_json::Value)) -> Self {
        Self {
            id,
            object: object.into(),
        }
    }
}

impl ReleaseResource {
    /// Its id and its object.
    pub fn to_pair(&self) -> (String, serde_json::Value) {
        (self.id.clone(), self.object.value())
    }
}
