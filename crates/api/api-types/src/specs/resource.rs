use std::collections::BTreeMap;

use super::{DeletionPolicy, KeyRef, ProjectOwner};
use crate::Json;

model! {
    /// A kind of thing that components depend on, such as a database. `${…}` in its text is CEL.
    pub struct ResourceClassSpec {
        /// A schema for each parameter: `type`, `default`, `enum`, `minimum`, `maximum`, `pattern` and `maxLength`, and
        /// for a list or a map `items`, `properties` and `required`.
        pub parameters: BTreeMap<String, Json>,
        /// The parameters that a Resource must give.
        pub required: Vec<String>,
        /// The keys of the Secret `${instance.secret}`. Each gets a random value on the plane, once.
        pub passwords: Vec<String>,
        /// The objects of one instance.
        pub templates: Vec<ResourceTemplate>,
        /// What a connection can inject, by name.
        pub outputs: BTreeMap<String, ResourceOutput>,
        /// The command that `pavane connect` runs in an instance's pod.
        pub client: Vec<String>,
        /// How an instance is backed up and restored. Without it, it is not.
        pub backup: Option<super::ClassBackup>,
    }

    /// One object of each instance.
    pub struct ResourceTemplate {
        /// A name for this entry, different from the others'.
        #[schemars(length(min = 1))]
        pub id: String,
        /// Any Kubernetes object.
        pub object: Json,
        /// CEL that says whether it is made. Default: always.
        pub include_when: Option<String>,
        /// CEL over the object on the plane that says when it is healthy. Default: its kind's rule.
        pub ready_when: Option<String>,
        /// The same for when it has failed.
        pub failed_when: Option<String>,
        /// Deleting it loses data, so it is kept as a claim is.
        pub holds_data: bool,
    }

    /// A value that consumers can inject.
    pub struct ResourceOutput {
        /// Text, which may hold other outputs as `{{ .name }}`.
        pub value: Option<String>,
        /// A key of a Secret in the project's namespace on the plane.
        pub secret_ref: Option<KeyRef>,
    }

    /// Something that a project's components depend on. Each environment gets an instance when one of them connects.
    pub struct ResourceSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// The ResourceClass. It can't be changed.
        #[schemars(length(min = 1))]
        pub class_name: String,
        /// Values for the class's parameters.
        pub parameters: BTreeMap<String, Json>,
        /// Other values for some of them, by environment.
        pub overrides: BTreeMap<String, BTreeMap<String, Json>>,
        /// `Delete` lets the data go with the Resource. Default: `Retain`.
        pub deletion_policy: Option<DeletionPolicy>,
        /// How its instances are backed up. Default: as each one's Environment says.
        pub backup: Option<super::BackupPolicy>,
    }

    /// A Resource's instances.
    pub struct ResourceDetails {
        /// One for each environment that has an instance.
        pub instances: Vec<ResourceInstance>,
    }

    /// A Resource in one environment.
    pub struct ResourceInstance {
        /// The environment.
        pub environment: String,
        /// Whether it has ever been healthy, which is what its consumers wait for.
        pub provisioned: bool,
        /// A hash of its claims' UIDs, which changes when its data begins anew.
        pub data_id: Option<String>,
        /// Why it is not healthy now.
        pub cause: Option<crate::Cause>,
    }
}

impl ResourceDetails {
    /// The instance in one environment.
    pub fn instance(&self, environment: &str) -> Option<&ResourceInstance> {
        self.instances
            .iter()
            .find(|instance| instance.environment == environment)
    }
}
