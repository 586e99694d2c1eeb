//! `pavane mcp`: the REST API's operations as tools of the Model Context Protocol, one JSON-RPC message to a line.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use api_server::{
    Failure,
    rest::{Call, Caller, OPERATIONS, Operation},
};
use api_types::{items, text};
use kube::Client;
use operations::{AccessFilter, ControlPlane, logs::Pods};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{cluster::Target, output::say};

/// The newest first.
const VERSIONS: [&str; 5] = [
    "2026-07-28",
    "2025-11-25",
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];
/// Those that begin with `initialize`. In a later one, each request states its version.
const WITH_A_HANDSHAKE: &[&str] = VERSIONS.split_at(1).1;
/// How long a client may keep the list of tools, which never changes while this runs.
const TTL_MS: u32 = 3_600_000;

fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Offer the tools that change something, too
    #[arg(long)]
    allow_writes: bool,
}

/// The user of the kubeconfig, in one organization.
struct User {
    target: Target,
    plane: ControlPlane,
}

#[async_trait::async_trait]
impl Caller for User {
    fn client(&self) -> Client {
        self.plane.client.clone()
    }

    async fn organizations(&self) -> Result<Vec<ControlPlane>, Failure> {
        Ok(vec![self.open(self.plane.read.namespace()).await?])
    }

    async fn open(&self, organization: &str) -> Result<ControlPlane, Failure> {
        let own = self.plane.read.namespace();
        let foreign = || {
            Failure::unknown(
                "organization",
                format!("only {own} is served; start pavane mcp with -n"),
            )
        };
        (organization == own)
            .then(|| {
                self.plane
                    .share(self.client(), own, AccessFilter::default())
            })
            .ok_or_else(foreign)
    }

    async fn reach_as_developer(
        &self,
        _: &ControlPlane,
        server: &str,
        _: &str,
    ) -> Result<Client, Failure> {
        Ok(self.target.connect_to(server).await?.client)
    }

    async fn reach(&self, _: &ControlPlane, pods: &Pods) -> Result<Client, Failure> {
        Ok(self.target.connect_to(&pods.server).await?.client)
    }
}

/// The names in an operation's path, but for the organization, which is the command's.
fn names(operation: &Operation) -> impl Iterator<Item = &str> {
    operation.parameters().filter(|name| *name != "org")
}

fn tool(operation: &Operation) -> Value {
    let mut schema = operation.input.clone();
    // An example would lack the names.
    if let Some(schema) = schema.as_object_mut() {
        schema.remove("examples");
    }
    for name in names(operation) {
        schema["properties"][name] = json!({ "type": "string" });
    }
    schema["required"] = names(operation)
        .chain(items(&operation.input["required"]).iter().map(text))
        .collect();
    json!({ "name": operation.name, "description": operation.about, "inputSchema": schema, "annotations": { "readOnlyHint": !operation.writes() } })
}

async fn call(user: &Arc<User>, operation: &Operation, arguments: &Value) -> Value {
    let mut input = arguments.as_object().cloned().unwrap_or_default();
    let mut path = BTreeMap::from([("org".to_owned(), user.plane.read.namespace().to_owned())]);
    for name in names(operation) {
        path.insert(
            name.into(),
            text(&input.remove(name).unwrap_or_default()).into(),
        );
    }
    let outcome = operation
        .run(Call::new(user.clone(), path), input.into())
        .await;
    let is_error = outcome.is_err();
    json!({ "content": [{ "type": "text", "text": outcome.unwrap_or_else(|failure| json!(failure)).to_string() }], "isError": is_error })
}

impl Args {
    /// `Err` is an error of JSON-RPC.
    async fn answer(&self, user: &Arc<User>, request: &Value) -> Result<Value, Value> {
        let params = &request["params"];
        let stated = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        if let Some(unknown) = stated.filter(|stated| !VERSIONS.contains(stated)) {
            let mut refusal = error(-32022, "that version of the protocol is not spoken");
            refusal["data"] = json!({ "supported": VERSIONS, "requested": unknown });
            return Err(refusal);
        }
        let server = json!({ "name": "pavane", "version": env!("CARGO_PKG_VERSION") });
        let capabilities = json!({ "tools": {} });
        let mut offered = OPERATIONS
            .iter()
            .filter(|operation| self.allow_writes || !operation.writes());
        let method = text(&request["method"]);
        let mut result = match method {
            "initialize" => {
                let agreed = WITH_A_HANDSHAKE
                    .iter()
                    .find(|known| params["protocolVersion"] == **known);
                json!({ "protocolVersion": agreed.unwrap_or(&WITH_A_HANDSHAKE[0]), "capabilities": capabilities, "serverInfo": server })
            }
            "server/discover" => {
                json!({ "supportedVersions": VERSIONS, "capabilities": capabilities })
            }
            "ping" => json!({}),
            "tools/list" => json!({ "tools": Value::from_iter(offered.map(tool)) }),
            "tools/call" => match offered.find(|operation| params["name"] == operation.name) {
                Some(operation) => call(user, operation, &params["arguments"]).await,
                None => {
                    return Err(error(
                        -32602,
                        "there is no such tool; those that write need --allow-writes",
                    ));
                }
            },
            _ => return Err(error(-32601, "there is no such method")),
        };
        if stated.is_some() {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server });
            if ["server/discover", "tools/list"].contains(&method) {
                result["ttlMs"] = TTL_MS.into();
                result["cacheScope"] = "private".into();
            }
        }
        Ok(result)
    }

    /// Answers calls until standard input ends.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let user = Arc::new(User {
            target: target.clone(),
            plane: target.open().await?,
        });
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while let Some(line) = lines.next_line().await? {
            let (id, outcome) = match serde_json::from_str::<Value>(&line) {
                // A notification gets no answer.
                Ok(request) if request["id"].is_null() => continue,
                Ok(request) => (request["id"].clone(), self.answer(&user, &request).await),
                Err(_) => (Value::Null, Err(error(-32700, "it is not JSON"))),
            };
            say(match outcome {
                Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
            });
        }
        Ok(true)
    }
}
