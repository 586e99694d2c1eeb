//! What a type and its traits see of a component.

use std::collections::BTreeMap;

use api_types::{WorkloadEndpoint, text};
use serde_json::{Value, json};
use templates::helper;

use crate::{Configurations, endpoints};

/// One connection, with the variables that tell where it leads.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// `{ref}` for a Resource, or `{namespace, project, component, endpoint, visibility}`.
    pub to: Value,
    /// As a container has them.
    pub variables: Vec<Value>,
}

/// One component in one environment.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The variables `metadata`, `gateway`, `dataplane` and `environment`.
    pub place: Value,
    /// `image`, and `command` and `args` if it has those.
    pub container: Value,
    pub endpoints: BTreeMap<String, WorkloadEndpoint>,
    pub configurations: Configurations,
    pub dependencies: Vec<Dependency>,
}

impl Context {
    fn dependencies(&self) -> Value {
        let (resources, items): (Vec<_>, Vec<_>) = self
            .dependencies
            .iter()
            .partition(|one| one.to["ref"].is_string());
        let shown = |one: &&Dependency| {
            let mut shown = one.to.clone();
            shown["envVars"] = json!(one.variables);
            if shown["ref"].is_string() {
                // A Resource's outputs become variables, and never files.
                (shown["volumeMounts"], shown["volumes"]) = (json!([]), json!([]));
            }
            shown
        };
        json!({
            "items": Value::from_iter(items.iter().map(shown)),
            "resources": Value::from_iter(resources.iter().map(shown)),
            "envVars": Vec::from_iter(items.iter().chain(&resources).flat_map(|one| &one.variables)),
            "volumeMounts": [],
            "volumes": [],
        })
    }

    /// The variables that the type and each trait share. The endpoints' schemas are parsed only if something `reads_schemas`.
    pub(crate) fn variables(&self, reads_schemas: bool) -> Value {
        let mut all = self.place.clone();
        let prefix = ["componentName", "environmentName"]
            .map(|key| text(&self.place["metadata"][key]))
            .join("-");
        all["workload"] = json!({ "container": self.container, "endpoints": endpoints::variable(&self.endpoints) });
        all[helper("workload", "toServicePorts")] = endpoints::service_ports(&self.endpoints);
        if reads_schemas {
            all[helper("workload", "toEndpointResources")] = endpoints::resources(&self.endpoints);
        }
        all["configurations"] = self.configurations.variable();
        for (name, result) in self.configurations.helpers(&prefix) {
            all[helper("configurations", name)] = result;
        }
        all["dependencies"] = self.dependencies();
        for (name, list) in [
            ("toContainerEnvs", "envVars"),
            ("toContainerVolumeMounts", "volumeMounts"),
            ("toVolumes", "volumes"),
        ] {
            all[helper("dependencies", name)] = all["dependencies"][list].clone();
        }
        all
    }
}
