use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{CorsLists, EndpointType};

choice! {
    /// Whether requests go to the component, or to a URL outside.
    #[serde(rename_all = "camelCase")]
    pub enum BackendType {
        #[default]
        ComponentRef,
        Target,
    }

    /// The style of API whose operations are listed.
    pub enum AuthorizedApi {
        #[default]
        REST,
        GRPC,
        GraphQL,
    }

    /// An HTTP method.
    pub enum HttpMethod {
        #[default]
        GET,
        HEAD,
        POST,
        PUT,
        DELETE,
        CONNECT,
        OPTIONS,
        TRACE,
        PATCH,
    }
}

model! {
    /// A port of a Deployment, and who may reach it.
    pub struct EndpointSpec {
        /// The protocol.
        pub r#type: EndpointType,
        /// Where requests go.
        pub backend_ref: BackendRef,
        /// Who may reach it from outside the project. Default: nobody.
        pub network_visibilities: Option<Visibilities>,
        /// The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the gateway's.
        pub timeout: Option<IntOrString>,
    }

    /// Where an Endpoint's requests go.
    pub struct BackendRef {
        /// Which of `componentRef` and `target` is used.
        pub r#type: BackendType,
        /// The path that the backend serves under.
        pub base_path: Option<String>,
        /// The component's own container.
        pub component_ref: Option<ComponentBackend>,
        /// A service outside the cluster.
        pub target: Option<TargetBackend>,
    }

    /// A port of the component.
    pub struct ComponentBackend {
        /// The container's port.
        pub port: i32,
    }

    /// A service outside the cluster.
    pub struct TargetBackend {
        /// An `http` or `https` URL.
        pub url: String,
    }

    /// Who may reach an Endpoint.
    pub struct Visibilities {
        /// Through the organization's gateway.
        pub organization: Option<Visibility>,
        /// Through the public gateway.
        pub public: Option<Visibility>,
    }

    /// An Endpoint at one level.
    pub struct Visibility {
        /// Whether there is a route.
        #[serde_with(skip_apply)]
        pub enable: bool,
        /// The route's policies, at most one of each type.
        pub policies: Vec<EndpointPolicy>,
    }

    /// One policy of a level.
    pub struct EndpointPolicy {
        /// A name for messages.
        pub name: String,
        /// `oauth2`, `api-key`, `basic-auth`, `rate-limit` or `cors`.
        pub r#type: String,
        /// The settings for that type.
        pub policy_spec: PolicySpec,
    }

    /// A policy's settings, of which its type picks one.
    pub struct PolicySpec {
        /// Tokens, verified with the Environment's keys.
        pub oauth2: Option<OAuth2>,
        /// API keys.
        pub api_key_auth: Option<ApiKeyAuth>,
        /// Names and passwords.
        pub basic_auth: Option<BasicAuth>,
        /// How often callers may call.
        pub rate_limit: Option<RateLimit>,
        /// Which web pages may call.
        pub cors: Option<Cors>,
    }

    /// Protection by tokens.
    pub struct OAuth2 {
        /// What tokens must hold.
        pub jwt: Jwt,
    }

    /// What a token must hold.
    pub struct Jwt {
        /// Every token must have each of these claims, with one of its values.
        pub claims: Vec<Claim>,
        /// Scopes, by operation.
        pub authorization: Authorization,
    }

    /// A claim, and the values that pass.
    pub struct Claim {
        /// The claim.
        pub key: String,
        /// The values that are accepted.
        pub values: Vec<String>,
    }

    /// The scopes that each operation needs.
    pub struct Authorization {
        /// Which of the three is used.
        pub api_type: AuthorizedApi,
        /// By method and path.
        pub rest: Option<Operations<RestOperation>>,
        /// By service and method.
        pub grpc: Option<Operations<GrpcService>>,
        /// By operation. A gateway can't see those, so a route with such scopes is not published.
        pub graphql: Option<Operations<GraphQlOperation>>,
    }

    /// An API's operations, and the claims that its backend gets.
    #[serde(bound(deserialize = "T: serde::Deserialize<'de>"))]
    pub struct Operations<T> {
        /// Claims that the backend gets as headers.
        pub claims_to_headers: Vec<ClaimToHeader>,
        /// The operations that need scopes. Any other needs only a valid token.
        pub operations: Vec<T>,
    }

    /// A claim that is passed on as a header.
    pub struct ClaimToHeader {
        /// The claim.
        pub name: String,
        /// The header.
        pub header: String,
    }

    /// A method and a path, with the scopes that they need.
    pub struct RestOperation {
        /// The method.
        pub method: HttpMethod,
        /// The path below the base path, such as `/books/{id}`.
        pub target: String,
        /// Tokens must have all of these scopes.
        pub scopes: Vec<String>,
    }

    /// A gRPC service's methods.
    pub struct GrpcService {
        /// The service, with its package.
        pub name: String,
        /// Its methods.
        pub methods: Vec<GrpcMethod>,
    }

    /// A gRPC method, with the scopes that it needs.
    pub struct GrpcMethod {
        /// The method.
        pub name: String,
        /// Tokens must have all of these scopes.
        pub scopes: Vec<String>,
    }

    /// A GraphQL operation. A gateway can't tell those apart.
    pub struct GraphQlOperation {
        /// The operation.
        pub name: String,
        /// Query, mutation or subscription.
        pub r#type: String,
        /// Tokens must have all of these scopes.
        pub scopes: Vec<String>,
    }

    /// Protection by API keys.
    pub struct ApiKeyAuth {
        /// Where the key is.
        pub key_source: KeySource,
        /// Secrets in the project's namespace on the plane, with a key for each client.
        pub secret_refs: Vec<String>,
    }

    /// Where a request has its key.
    pub struct KeySource {
        /// The header.
        pub header: String,
        /// The word before the key. Only `Bearer` can be done.
        pub header_auth_scheme: Option<String>,
    }

    /// Protection by user names and passwords.
    pub struct BasicAuth {
        /// The header. Only `Authorization` can be done.
        pub header: String,
        /// The word before the credential. Only `Basic` can be done.
        pub header_auth_scheme: String,
        /// Who may call.
        pub users: Vec<BasicUser>,
    }

    /// A user, and the Secret with the password.
    pub struct BasicUser {
        /// The name.
        pub username: String,
        /// A Secret with the project's label, whose key `password` is the password.
        pub password_from_secret: String,
    }

    /// Limits for the whole API, and for single operations.
    pub struct RateLimit {
        /// For all requests together.
        pub api_level: Option<Rate>,
        /// For single operations.
        pub operation_level: Option<OperationRates>,
    }

    /// A number of requests in a time.
    pub struct Rate {
        /// Requests in each unit of time, for each gateway replica.
        pub request_limit: i64,
        /// `second`, `minute`, `hour`, `day`, or a duration such as `10s`.
        pub time_unit: String,
    }

    /// Limits for single operations.
    pub struct OperationRates {
        /// By method and path.
        pub rest: Vec<OperationRate>,
    }

    /// One operation's limit.
    pub struct OperationRate {
        /// The method.
        pub method: String,
        /// The path below the base path, such as `/books/{id}`.
        pub target: String,
        #[serde(flatten)]
        pub rate: Rate,
    }

    /// What other sites' pages may ask for, and whether with credentials.
    pub struct Cors {
        #[serde(flatten)]
        pub lists: CorsLists,
        /// Whether pages may send cookies and tokens.
        pub allow_credentials: bool,
    }
}
