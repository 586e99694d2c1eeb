//! Envoy Gateway's SecurityPolicy and BackendTrafficPolicy, without the fields that attach them to a route.

use super::{Reference, gateway_api::PathMatch};

pub const API_VERSION: &str = "gateway.envoyproxy.io/v1alpha1";

schema! {
    pub struct SecuritySpec {
        pub jwt: Option<JwtAuth>,
        pub api_key_auth: Option<ApiKeyAuth>,
        pub basic_auth: Option<BasicAuth>,
        pub authorization: Option<Authorization>,
        pub cors: Option<CorsSpec>,
    }

    pub struct JwtAuth {
        pub providers: Vec<JwtProvider>,
    }

    pub struct JwtProvider {
        pub name: &'static str,
        #[serde(rename = "remoteJWKS")]
        pub remote_jwks: RemoteJwks,
        pub issuer: Option<String>,
        pub audiences: Option<Vec<String>>,
        pub claim_to_headers: Option<Vec<ClaimHeader>>,
    }

    pub struct RemoteJwks {
        pub uri: String,
    }

    pub struct ClaimHeader {
        pub claim: String,
        pub header: String,
    }

    pub struct ApiKeyAuth {
        pub credential_refs: Vec<Reference>,
        pub extract_from: Vec<KeySource>,
        pub sanitize: bool,
        #[serde(rename = "forwardClientIDHeader")]
        pub forward_client_id_header: &'static str,
    }

    pub struct BasicAuth {
        pub users: Reference,
    }

    pub struct Authorization {
        pub default_action: &'static str,
        pub rules: Vec<AccessRule>,
    }

    pub struct AccessRule {
        pub action: &'static str,
        pub operation: Option<OperationMatch>,
        pub principal: Principal,
    }

    pub struct OperationMatch {
        pub methods: Vec<String>,
        pub path: PathMatch,
    }

    pub struct Principal {
        #[serde(rename = "clientCIDRs")]
        pub client_cidrs: Option<Vec<String>>,
        pub jwt: Option<JwtPrincipal>,
    }

    pub struct JwtPrincipal {
        pub provider: &'static str,
        pub scopes: Option<Vec<String>>,
        pub claims: Option<Vec<ClaimMatch>>,
    }

    pub struct ClaimMatch {
        pub name: String,
        pub value_type: &'static str,
        pub values: Vec<String>,
    }

    pub struct CorsSpec {
        pub allow_origins: Option<Vec<String>>,
        pub allow_methods: Option<Vec<String>>,
        pub allow_headers: Option<Vec<String>>,
        pub expose_headers: Option<Vec<String>>,
        pub allow_credentials: Option<bool>,
        pub max_age: Option<String>,
    }

    pub struct TrafficSpec {
        pub rate_limit: Option<RateLimit>,
        pub circuit_breaker: Option<Breaker>,
        pub timeout: Option<Timeout>,
    }

    pub struct RateLimit {
        pub r#type: &'static str,
        pub local: LocalRateLimit,
    }

    pub struct LocalRateLimit {
        pub rules: Vec<RateRule>,
    }

    pub struct RateRule {
        pub client_selectors: Option<Vec<ClientSelector>>,
        pub limit: Rate,
    }

    pub struct Rate {
        pub requests: u64,
        pub unit: &'static str,
    }

    pub struct ClientSelector {
        pub methods: Option<Vec<MethodMatch>>,
        pub path: Option<PathMatch>,
        pub headers: Option<Vec<HeaderMatch>>,
    }

    pub struct MethodMatch {
        pub value: String,
    }

    pub struct HeaderMatch {
        pub name: &'static str,
        pub r#type: &'static str,
        pub value: String,
    }

    pub struct Breaker {
        pub max_connections: Option<i32>,
        pub max_pending_requests: Option<i32>,
        pub max_parallel_requests: Option<i32>,
        pub max_parallel_retries: Option<i32>,
    }

    pub struct Timeout {
        pub http: HttpTimeout,
    }

    pub struct HttpTimeout {
        pub request_timeout: String,
    }
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum KeySource {
    Headers([String; 1]),
    Params([String; 1]),
}
