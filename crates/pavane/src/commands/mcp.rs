//! `pavane mcp`: the REST API's operations as tools of the Model Context Protocol, one JSON-RPC message to a line.

use std::sync::Arc;

use anyhow::Result;
use api_server::{
    Failure,
    rest::{Call, Caller, OPERATIONS, Operation},
};
use api_types::{items, text};
use kube::Client;
use operations::{ControlPlane, Sight, logs::Pods};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{cluster::Target, output::say};

/// The newest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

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
        let foreign = || Failure::unknown("organization", format!("only {own} is served; start pavane mcp with -n"));
        (organization == own).then(|| self.plane.share(self.client(), own, Sight::default())).ok_or_else(foreign)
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
    names(operation).for_each(|name| schema["properties"][name] = json!({ "type": "string" }));
    schema["required"] = names(operation).chain(items(&operation.input["required"]).iter().map(text)).collect();
    json!({ "name": operation.name, "description": operation.about, "inputSchema": schema, "annotations": { "readOnlyHint": !operation.writes() } })
}

async fn call(user: &Arc<User>, operation: &Operation, arguments: &Value) -> Value {
    let stated = names(operation).map(|name| (name, text(&arguments[name])));
    let names = stated.chain([("org", user.plane.read.namespace())]).map(|(name, value)| (name.into(), value.into()));
    let input = arguments.as_object().cloned().unwrap_or_default().into();
    let outcome = operation.run(Call { caller: user.clone(), names: names.collect() }, input).await;
    let is_error = outcome.is_err();
    json!({ "content": [{ "type": "text", "text": outcome.unwrap_or_else(|failure| json!(failure)).to_string() }], "isError": is_error })
}

impl Args {
    /// An error is a code of JSON-RPC, with its message.
    async fn answer(&self, user: &Arc<User>, request: &Value) -> Result<Value, (i32, &str)> {
        let params = &request["params"];
        let mut offered = OPERATIONS.iter().filter(|operation| self.allow_writes || !operation.writes());
        match text(&request["method"]) {
            "initialize" => Ok(json!({
                "protocolVersion": VERSIONS.into_iter().find(|known| params["protocolVersion"] == *known).unwrap_or(VERSIONS[0]),
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "pavane", "version": env!("CARGO_PKG_VERSION") },
            })),
            "ping" => Ok(json!({})),
            "tools/list" => Ok(json!({ "tools": Value::from_iter(offered.map(tool)) })),
            "tools/call" => match offered.find(|operation| params["name"] == operation.name) {
                Some(operation) => Ok(call(user, operation, &params["arguments"]).await),
                None => Err((-32602, "there is no such tool; those that write need --allow-writes")),
            },
            _ => Err((-32601, "there is no such method")),
        }
    }

    pub async fn run(self, target: &Target) -> Result<bool> {
        let user = Arc::new(User { target: target.clone(), plane: target.open().await? });
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while let Some(line) = lines.next_line().await? {
            let (id, outcome) = match serde_json::from_str::<Value>(&line) {
                // A notification gets no answer.
                Ok(request) if request["id"].is_null() => continue,
                Ok(request) => (request["id"].clone(), self.answer(&user, &request).await),
                Err(_) => (Value::Null, Err((-32700, "it is not JSON"))),
            };
            say(match outcome {
                Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                Err((code, message)) => {
                    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
                }
            });
        }
        Ok(true)
    }
}
