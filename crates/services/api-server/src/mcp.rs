//! The REST API's operations as tools of the Model Context Protocol.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{items, text};
use axum::{
    body::Body,
    extract::{Request, State},
    response::Response,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        Tool, ToolAnnotations,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::json;

use crate::{
    Failure, identity,
    principal::Principal,
    rest::{
        Call, Caller, OPERATIONS, Operation,
        http::{Names, call},
    },
    server::{MOST_BYTES, Server},
};

pub(crate) const PATH: &str = "/orgs/{org}/mcp";
/// How long a client may keep the list of tools.
const TTL_MS: u64 = 3_600_000;

/// The tools of one caller in one organization.
#[derive(Clone)]
pub struct Tools {
    pub caller: Arc<dyn Caller>,
    pub organization: String,
    /// Whether those that change something are offered too.
    pub allows_writes: bool,
}

/// The names in an operation's path, but for the organization.
fn names(operation: &Operation) -> impl Iterator<Item = &str> {
    operation.parameters().filter(|name| *name != "org")
}

fn tool(operation: &Operation) -> Tool {
    let mut schema = operation.input.clone();
    for name in names(operation) {
        schema["properties"][name] = json!({ "type": "string" });
    }
    schema["required"] = names(operation)
        .chain(items(&operation.input["required"]).iter().map(text))
        .collect();
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    // An example would lack the names.
    schema.remove("examples");
    Tool::new(operation.name, operation.about, schema)
        .with_annotations(ToolAnnotations::new().read_only(!operation.writes()))
}

impl Tools {
    fn offered(&self) -> impl Iterator<Item = &'static Operation> {
        OPERATIONS
            .iter()
            .filter(|operation| self.allows_writes || !operation.writes())
    }

    /// Answers on standard input and output until the input ends.
    pub async fn serve(self) -> anyhow::Result<()> {
        rmcp::service::serve_directly(self, rmcp::transport::stdio(), None)
            .waiting()
            .await?;
        Ok(())
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pavane", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let all = ListToolsResult::with_all_items(self.offered().map(tool).collect());
        Ok(ListToolsResult {
            ttl_ms: Some(TTL_MS),
            cache_scope: Some(CacheScope::Private),
            ..all
        })
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || {
            ErrorData::invalid_params(
                "there is no such tool; those that write need --allow-writes, or ?allowWrites=true",
                None,
            )
        };
        let operation = self
            .offered()
            .find(|operation| request.name == operation.name)
            .ok_or_else(unknown)?;
        let mut input = request.arguments.unwrap_or_default();
        let mut path = BTreeMap::from([("org".to_owned(), self.organization.clone())]);
        for name in names(operation) {
            path.insert(
                name.into(),
                text(&input.remove(name).unwrap_or_default()).into(),
            );
        }
        let result = match operation
            .run(Call::new(self.caller.clone(), path), input.into())
            .await
        {
            Ok(data) => CallToolResult::success(vec![ContentBlock::text(data.to_string())]),
            Err(failure) => {
                CallToolResult::error(vec![ContentBlock::text(json!(failure).to_string())])
            }
        };
        Ok(result.into())
    }
}

/// Answers one request over HTTP, as the user of its bearer token. No replica keeps a session.
pub(crate) async fn over_http(
    State(server): State<Arc<Server>>,
    names: Names,
    request: Request,
) -> Result<Response, Failure> {
    let principal = Principal::with(
        &server,
        identity::bearer(request.headers()).unwrap_or_default(),
    )
    .await?;
    let call = call(&principal, names)?;
    call.open().await?;
    let mut query =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let tools = Tools {
        organization: call.name("org").into(),
        allows_writes: query.any(|(name, value)| name == "allowWrites" && value == "true"),
        caller: call.caller,
    };
    // No cookie counts here, so a page on a rebound name gains nothing.
    let settings = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MOST_BYTES);
    let service = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(NeverSessionManager::default()),
        settings,
    );
    Ok(service.handle(request).await.map(Body::new))
}
