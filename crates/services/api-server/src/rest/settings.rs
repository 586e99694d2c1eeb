//! One environment's own settings of a component, also before it is deployed there.

use api_types::{Domain, DomainTls};
use axum::http::Method;
use operations::{Change, Settings};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Operation, PLACED,
    changes::{Asked, Changed},
};
use crate::Failure;

/// An input that says how the settings change.
trait Edit: serde::de::DeserializeOwned + JsonSchema + Send + Sync + 'static {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change>;
}

async fn edit<E: Edit>(call: Call, asked: Asked<E>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = asked.own.change(&Settings::of(
        &plane,
        &call.which(asked.track.clone()),
        call.name("environment"),
    )?)?;
    asked.make(&call, &plane, change, Value::Null).await
}

fn of<E: Edit>(method: Method, path: &str, name: &'static str, about: &'static str) -> Operation {
    Operation::new(method, [PLACED, path], name, about, edit::<E>)
}

/// The operations on variables, domains, volumes and connections.
pub fn all() -> Vec<Operation> {
    vec![
        of::<NewValue>(Method::POST, "/variables", "set_variable", "Set a variable"),
        of::<OldValue>(
            Method::DELETE,
            "/variables",
            "remove_variable",
            "Remove the variable",
        ),
        of::<NewDomain>(Method::POST, "/domains", "set_domain", "Add a domain"),
        of::<OldDomain>(
            Method::DELETE,
            "/domains",
            "remove_domain",
            "Remove the domain",
        ),
        of::<NewVolume>(Method::POST, "/volumes", "set_volume", "Set a volume"),
        of::<OldVolume>(
            Method::DELETE,
            "/volumes",
            "remove_volume",
            "Remove the volume",
        ),
        of::<NewConnection>(
            Method::POST,
            "/connections",
            "connect_resource",
            "Connect a Resource",
        ),
        of::<OldConnection>(
            Method::DELETE,
            "/connections",
            "remove_connection",
            "Remove the connection",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "key": "MODE", "value": "fast" }))]
struct NewValue {
    /// The variable's name
    key: String,
    /// Its value in this environment, which the pods get as it is. It may be empty
    value: Option<String>,
    /// The name that it had so far
    replaces: Option<String>,
}

impl Edit for NewValue {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        match &self.value {
            Some(value) => settings.set_variable(&self.key, value, self.replaces.as_deref()),
            // A request with no value at all asks for that.
            None => settings.remove_variable(&self.key),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "key": "MODE" }))]
struct OldValue {
    /// The variable's name
    key: String,
}

impl Edit for OldValue {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.remove_variable(&self.key)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({ "host": "shop.example.com" }))]
struct NewDomain {
    #[serde(flatten)]
    place: OldDomain,
    /// The endpoint that answers, where several are public
    endpoint: Option<String>,
    /// One of the project's Secrets, with a certificate; without it, the plane gets one
    secret_ref: Option<String>,
}

impl Edit for NewDomain {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.set_domain(Domain {
            host: self.place.host.clone(),
            path: self.place.path.clone(),
            endpoint: self.endpoint.clone(),
            tls: DomainTls {
                secret_ref: self.secret_ref.clone(),
                issuer_ref: None,
            },
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "host": "shop.example.com" }))]
struct OldDomain {
    /// Such as shop.example.com
    host: String,
    /// What its requests' paths start with; without it, all are meant
    path: Option<String>,
}

impl Edit for OldDomain {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.remove_domain(&self.host, self.path.as_deref())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({ "volume": "files", "mountPath": "/files", "size": "1Gi" }))]
struct NewVolume {
    /// Its name
    volume: String,
    /// The folder in which the container finds it
    mount_path: String,
    /// Such as 10Gi; it can grow, and not shrink
    size: String,
}

impl Edit for NewVolume {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.set_volume(&self.volume, &self.mount_path, &self.size)
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "volume": "files" }))]
struct OldVolume {
    /// Its name. The data is kept, unless its deletionPolicy is Delete
    volume: String,
}

impl Edit for OldVolume {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.remove_volume(&self.volume)
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "resource": "db", "variable": "DATABASE_URL" }))]
struct NewConnection {
    /// One of the project's Resources
    resource: String,
    /// The variable that gets its address, such as DATABASE_URL
    variable: String,
}

impl Edit for NewConnection {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.connect(&self.resource, &self.variable)
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "connection": "db" }))]
struct OldConnection {
    /// Its name
    connection: String,
}

impl Edit for OldConnection {
    fn change(&self, settings: &Settings) -> anyhow::Result<Change> {
        settings.disconnect(&self.connection)
    }
}
