//! What an engine does for a Build.

use api_types::{Problem, items};
pub(super) use apply_engine::QUOTED_BYTES;
use apply_engine::{Cluster, GroupKind, ObjectKey};
use futures::future::BoxFuture;
use serde_json::Value;

use crate::{Options, parameters::Run};

/// The ServiceAccount of every run.
pub const ACCOUNT: &str = "workflow-sa";

pub trait BuildEngine: Sync {
    fn name(&self) -> &'static str;

    /// The kind of its runs.
    fn kind(&self) -> GroupKind;

    /// What the build namespace must hold, beyond the ServiceAccount.
    fn prerequisites(&self) -> Vec<Value> {
        Vec::new()
    }

    /// The run's manifest.
    fn start(&self, run: &Run, with: &Surroundings) -> Result<Value, Problem>;

    /// Whether a run with this status has succeeded; `None` until it ends.
    fn status(&self, status: &Value) -> Option<bool>;

    /// What a run that has ended made, or why it failed. The outer error is ours, and is tried again.
    fn results<'a>(&'a self, ended: Ended<'a>) -> BoxFuture<'a, Result<Outcome, Problem>>;
}

pub struct Surroundings<'a> {
    pub options: &'a Options,
    /// The PodTemplate of the template's name in the organization's namespace.
    pub pod_template: Option<Value>,
}

#[derive(Clone, Copy)]
pub struct Ended<'a> {
    pub cluster: &'a Cluster,
    pub key: &'a ObjectKey,
    pub uid: &'a str,
    pub status: &'a Value,
    pub succeeded: bool,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Made {
        image: Option<String>,
        workload: Option<String>,
        commit: Option<String>,
    },
    /// The failed step, and its message.
    Failed(String),
}

/// The value of the entry with this name, in a list of names and values.
pub(super) fn named(list: &Value, name: &str) -> Option<String> {
    items(list).iter().find(|entry| entry["name"] == name)?["value"]
        .as_str()
        .map(String::from)
}

pub(super) fn condition<'a>(status: &'a Value, r#type: &str) -> &'a Value {
    items(&status["conditions"])
        .iter()
        .find(|found| found["type"] == r#type)
        .unwrap_or(&Value::Null)
}
