//! What a user must know of an object, though it may be Ready.

use api_types::{CONFIGURATION_RESOLVED, DATA_KEPT, Reason, items, labels, text};
use serde_json::Value;

/// Something to know about an object that its `Ready` does not say.
#[derive(Debug, PartialEq)]
pub struct Caveat {
    pub reason: String,
    pub message: String,
    /// Whether something is wrong, and not merely held on purpose.
    pub is_fault: bool,
}

/// The faults first.
pub fn of(manifest: &Value) -> Vec<Caveat> {
    let conditions = items(&manifest["status"]["conditions"]).iter();
    let faults = conditions.filter(|found| {
        [CONFIGURATION_RESOLVED, DATA_KEPT, api_types::RUNS_SUCCEED].contains(&text(&found["type"]))
            && found["status"] == "False"
    });
    let fault = |found: &Value| Caveat {
        reason: text(&found["reason"]).into(),
        message: text(&found["message"]).into(),
        is_fault: true,
    };
    let workload = manifest["metadata"]["annotations"]
        .get(labels::PINNED)
        .map(|_| "the Workload".to_owned());
    let groups = manifest["spec"]["pinnedGroups"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| format!("ConfigurationGroup {name}"));
    let pin = |what: String| Caveat {
        reason: Reason::Pinned.to_string(),
        message: format!("pinned by a rollback until {what} next changes"),
        is_fault: false,
    };
    let held = manifest["metadata"]["annotations"].get(labels::HELD).map(|_| Caveat {
        reason: Reason::Held.to_string(),
        message: "it came from a backup of the platform, and nothing acts on it; pavane restore status says more".into(),
        is_fault: true,
    });
    held.into_iter()
        .chain(faults.map(fault))
        .chain(workload.into_iter().chain(groups).map(pin))
        .collect()
}
