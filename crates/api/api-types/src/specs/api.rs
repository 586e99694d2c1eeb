use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{Owner, ReleaseState, default_name};

model! {
    /// One API of a service.
    pub struct ServiceApi {
        /// HTTP, REST, GraphQL, Websocket or gRPC.
        pub r#type: String,
        /// The APIClass whose policies apply.
        #[serde(default = "default_name")]
        pub class_name: String,
        /// The backend and its reach. Default: the endpoint of the same name, for the project only.
        pub rest: Option<RestApi>,
        /// The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the Service's, else the gateway's.
        pub timeout: Option<IntOrString>,
    }

    /// Where an API's requests go, and who may send them.
    pub struct RestApi {
        /// Where requests go.
        pub backend: Option<ApiBackend>,
        /// Project, Organization, Public. Default: Project.
        pub expose_levels: Vec<String>,
    }

    /// The port and the path that serve an API.
    pub struct ApiBackend {
        /// The container's port.
        pub port: i32,
        /// The path that the container serves the API under.
        pub base_path: Option<String>,
    }

    /// An API of a component, exposed wherever an APIBinding names it.
    pub struct ApiSpec {
        /// The component.
        pub owner: Owner,
        /// The environment whose address `status.address` shows.
        #[schemars(length(min = 1))]
        pub environment_name: String,
        #[serde(flatten)]
        pub api: ServiceApi,
    }

    /// Exposes an API in one environment.
    pub struct ApiBindingSpec {
        /// The API.
        #[schemars(length(min = 1))]
        pub api_name: String,
        /// The APIClass, in place of the API's own.
        #[schemars(length(min = 1))]
        pub api_class_name: String,
        /// The environment.
        #[schemars(length(min = 1))]
        pub environment_name: String,
        /// `Suspend` and `Undeploy` remove the routes.
        #[serde(default)]
        pub release_state: ReleaseState,
    }

    /// A status that is only an address.
    pub struct Addressed {
        /// The widest URL that reaches the API.
        pub address: Option<String>,
    }

    /// Gateway policies for the APIs that name it.
    pub struct ApiClassSpec {
        /// The policies. They guard gRPC routes too.
        pub rest_policy: Option<RestPolicies>,
        /// Has no fields.
        pub grpc_policy: Option<Empty>,
    }

    /// An object with no fields.
    pub struct Empty {}

    /// An APIClass's policies, by level.
    pub struct RestPolicies {
        /// For every level.
        pub defaults: Option<RestPolicy>,
        /// Merged over the defaults for Public routes.
        pub public: Option<RestPolicy>,
        /// Merged over the defaults for Organization routes.
        pub organization: Option<RestPolicy>,
    }

    /// The policies of one level.
    pub struct RestPolicy {
        /// Who may call.
        pub authentication: Option<Authentication>,
        /// From where and how.
        pub security: Option<Security>,
        /// Which web pages may call.
        pub cors: Option<CorsLists>,
        /// How often.
        pub rate_limit: Option<ClassRateLimit>,
        /// How much the backend takes at once.
        pub circuit_breaker: Option<CircuitBreaker>,
        /// Changes to headers.
        pub mediation: Option<Mediation>,
    }

    /// How callers prove who they are.
    pub struct Authentication {
        /// `jwt`, `oauth2`, `apikey` or `none`.
        pub r#type: String,
        /// How tokens are verified, for `jwt` and `oauth2`.
        pub jwt: Option<ClassJwt>,
        /// The scopes that tokens must have.
        pub oauth2: Option<ClassOAuth2>,
        /// Where keys are found.
        pub apikey: Option<ClassApiKey>,
    }

    /// How a token is verified.
    pub struct ClassJwt {
        /// The key set's URL.
        pub jwks: String,
        /// The issuer that tokens must name.
        pub issuer: String,
        /// Tokens must name one of these audiences.
        pub audience: Vec<String>,
    }

    /// The scopes that a token needs.
    pub struct ClassOAuth2 {
        /// Where callers get tokens. For their information only.
        pub token_url: String,
        /// Tokens must have all of these scopes.
        pub scopes: Vec<String>,
    }

    /// Where a request has its API key, and which keys pass.
    pub struct ClassApiKey {
        /// The header that holds the key.
        pub header: Option<String>,
        /// The query parameter that holds the key.
        pub query_param: Option<String>,
        /// Secrets in the project's namespace on the plane, with a key for each client.
        pub secret_refs: Vec<String>,
    }

    /// The addresses that may call.
    pub struct Security {
        /// Only these addresses or ranges may call.
        #[serde(rename = "allowedIPs")]
        pub allowed_ips: Vec<String>,
        /// These may not call, whatever is allowed.
        #[serde(rename = "blockedIPs")]
        pub blocked_ips: Vec<String>,
        /// A matter of the Gateway's listeners; reported when set.
        #[serde(rename = "requireTLS")]
        pub require_tls: Option<bool>,
        /// A matter of the Gateway's listeners; reported when set.
        #[serde(rename = "minTLSVersion")]
        pub min_tls_version: Option<String>,
    }

    /// What other sites' pages may ask for.
    pub struct CorsLists {
        /// Origins, such as `https://*.example.com`, or `*`.
        pub allow_origins: Vec<String>,
        /// Methods.
        pub allow_methods: Vec<String>,
        /// Request headers.
        pub allow_headers: Vec<String>,
        /// Response headers that pages may read.
        pub expose_headers: Vec<String>,
        /// Seconds for which a browser may remember the answer.
        pub max_age: Option<i64>,
    }

    /// How many requests may pass in a window.
    pub struct ClassRateLimit {
        /// Requests in each window, for each gateway replica.
        pub requests: i64,
        /// A duration, such as `10s` or `1m`.
        pub window: String,
    }

    /// How many requests may be under way at once.
    pub struct CircuitBreaker {
        /// Whether the limits apply.
        #[serde_with(skip_apply)]
        pub enabled: bool,
        /// Open connections.
        pub max_connections: Option<i32>,
        /// Requests that wait for a connection.
        pub max_pending_requests: Option<i32>,
        /// Requests under way.
        pub max_parallel_requests: Option<i32>,
        /// Retries under way.
        pub max_parallel_retries: Option<i32>,
    }

    /// Changes of requests and responses.
    pub struct Mediation {
        /// Changes to requests.
        pub request_transformations: Vec<Transformation>,
        /// Changes to responses.
        pub response_transformations: Vec<Transformation>,
    }

    /// One change of a header.
    pub struct Transformation {
        /// `header`. Other types are reported.
        pub r#type: String,
        /// `add`, `set` or `remove`.
        pub action: String,
        /// One header.
        pub header_name: Option<String>,
        /// Its value.
        pub header_value: Option<String>,
        /// Headers to remove.
        pub headers: Vec<String>,
        /// Headers to add or set, with their values.
        pub fields: BTreeMap<String, String>,
    }
}
