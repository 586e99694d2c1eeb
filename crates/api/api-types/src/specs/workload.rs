use std::collections::BTreeMap;

use super::{EnvVar, Owner};

choice! {
    /// The protocol of an endpoint.
    pub enum EndpointType {
        #[default]
        HTTP,
        REST,
        #[serde(rename = "gRPC")]
        Grpc,
        GraphQL,
        Websocket,
        TCP,
        UDP,
    }

    /// Who may reach an endpoint of a component that has a `componentType`, besides its own project.
    #[serde(rename_all = "lowercase")]
    pub enum EndpointVisibility {
        #[default]
        Project,
        Namespace,
        Internal,
        External,
    }

    /// Whether a connection leads to an endpoint or to a Resource.
    #[serde(rename_all = "lowercase")]
    pub enum ConnectionType {
        #[default]
        Api,
        Resource,
    }
}

model! {
    /// What a component runs: containers, the endpoints that they serve, and those that they call.
    pub struct WorkloadSpec {
        /// The component.
        pub owner: Owner,
        #[serde(flatten)]
        pub template: WorkloadTemplate,
    }

    /// Containers, with what they serve and what they call.
    pub struct WorkloadTemplate {
        /// The containers, by name. Ports go on `main`, else on the first by name.
        pub containers: BTreeMap<String, Container>,
        /// What the containers serve, by name.
        pub endpoints: BTreeMap<String, WorkloadEndpoint>,
        /// Other components' endpoints, and Resources, that the containers use, by name.
        pub connections: BTreeMap<String, Connection>,
    }

    /// One container.
    pub struct Container {
        /// The image.
        #[schemars(length(min = 1))]
        pub image: String,
        /// Replaces the image's entry point.
        pub command: Vec<String>,
        /// Replaces the image's arguments.
        pub args: Vec<String>,
        /// Environment variables.
        pub env: Vec<EnvVar>,
    }

    /// A port that a Workload serves.
    pub struct WorkloadEndpoint {
        /// The protocol.
        pub r#type: EndpointType,
        /// The port that the container listens on.
        #[schemars(range(min = 1, max = 65535))]
        pub port: i32,
        /// The interface's description, kept for catalogues.
        pub schema: Option<EndpointSchema>,
        #[serde(flatten)]
        pub of_a_type: TypedEndpoint,
    }

    /// What only a ComponentType reads of an endpoint.
    pub struct TypedEndpoint {
        /// For a ComponentType: `namespace` admits the organization's other projects, `internal` is its gateway, and
        /// `external` the public one.
        pub visibility: Vec<EndpointVisibility>,
        /// For a ComponentType: the container's port, where the Service has another. Default: `port`.
        #[schemars(range(min = 1, max = 65535))]
        pub target_port: Option<i32>,
        /// For a ComponentType: the path that the container serves under.
        pub base_path: Option<String>,
        /// For a ComponentType: a name for people.
        pub display_name: Option<String>,
    }

    /// The description of an endpoint's API.
    pub struct EndpointSchema {
        /// Its language, such as REST or gRPC.
        pub r#type: Option<String>,
        /// Its text.
        pub content: Option<String>,
    }

    /// Something that a Workload uses.
    pub struct Connection {
        /// What is connected to.
        pub r#type: ConnectionType,
        /// For an `api`: `componentName`, `endpoint`, and `projectName` (default: this project). For a `resource`: `name`.
        pub params: BTreeMap<String, String>,
        /// How the containers learn the address.
        pub inject: Injection,
    }

    /// The variables that tell a Workload where a connection leads.
    pub struct Injection {
        /// Variables, whose values may use `{{ .host }}`, `.port`, `.scheme`, `.basePath`, `.uri` and `.url`, or a
        /// Resource's outputs.
        pub env: Vec<NamedValue>,
    }

    /// A name with a value.
    pub struct NamedValue {
        /// The name.
        pub name: String,
        /// The value.
        pub value: String,
    }
}

impl Connection {
    /// The name of the Resource that it is to.
    pub fn resource(&self) -> Option<&str> {
        if self.r#type == ConnectionType::Resource {
            self.params.get("name").map(String::as_str)
        } else {
            None
        }
    }
}

impl WorkloadTemplate {
    /// The name of the container that gets the ports.
    pub fn main(&self) -> Option<&str> {
        self.containers
            .get_key_value("main")
            .or(self.containers.first_key_value())
            .map(|(name, _)| name.as_str())
    }

    /// What `pavane.dev/pinned` holds for a Binding that does not follow this Workload.
    pub fn digest(&self) -> String {
        crate::names::digest(&serde_json::json!(self).to_string(), 16)
    }

    /// The main container's image.
    pub fn image(&self) -> Option<&str> {
        Some(&self.containers[self.main()?].image)
    }
}

impl EndpointType {
    /// Whether a gateway can route it.
    pub fn is_routable(self) -> bool {
        !matches!(self, Self::TCP | Self::UDP)
    }
}
