//! A reference to a ConfigurationGroup that does not resolve.

use api_types::Problem;
use serde_json::Value;

use crate::Manifest;

/// What a reference was meant to fill.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Slot {
    Variable {
        container: String,
        name: String,
    },
    /// A file, or the files in a folder.
    Path(String),
    /// The variables of a whole group, whose name is lost with it.
    GroupVariables,
}

/// A reference that does not resolve, and was left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub problem: Problem,
    pub(crate) slot: Slot,
}

impl Missing {
    /// Whether leaving it out, as `new` does, takes away a value that `old` gives.
    pub fn takes_away(&self, old: &[Manifest], new: &[Manifest]) -> bool {
        let new = self.filling(new);
        self.filling(old).iter().any(|entry| !new.contains(entry))
    }

    fn filling<'a>(&self, resources: &'a [Manifest]) -> Vec<&'a Value> {
        let items = |list: &'a Value| list.as_array().into_iter().flatten();
        let pods = [
            "/spec/template/spec",
            "/spec/jobTemplate/spec/template/spec",
        ];
        let lasting = resources
            .iter()
            .filter(|(_, object)| object["kind"] != "Job");
        let pods = lasting
            .flat_map(|(_, object)| pods.map(|path| object.pointer(path)))
            .flatten();
        let in_container = |found: &'a Value| -> Vec<&'a Value> {
            match &self.slot {
                Slot::Variable { container, .. } if found["name"] != *container => Vec::new(),
                Slot::Variable { name, .. } => items(&found["env"])
                    .filter(|entry| entry["name"] == *name)
                    .collect(),
                Slot::GroupVariables => items(&found["env"])
                    .filter(|entry| entry["valueFrom"].is_object())
                    .collect(),
                Slot::Path(path) => {
                    let is_below = |at: &str| std::path::Path::new(at).starts_with(path);
                    items(&found["volumeMounts"])
                        .filter(|mount| mount["mountPath"].as_str().is_some_and(is_below))
                        .collect()
                }
            }
        };
        pods.flat_map(|pod| items(&pod["containers"]))
            .flat_map(in_container)
            .collect()
    }
}
