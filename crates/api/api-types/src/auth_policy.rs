//! The kind by which a route's rules reach `gateway-auth`. It lives on a data plane, in the project's namespace.
//!
//! A field that a reader does not know is refused, so that an older `gateway-auth` never skips a newer rule.

use crate::{Claim, ClaimToHeader};

/// The kind's name.
pub const KIND: &str = "AuthPolicy";
/// The header in which a backend gets the name of an API key's client.
pub const CLIENT_HEADER: &str = "x-client-id";
/// The key of a Secret that holds the users of basic authentication.
pub const USERS_KEY: &str = ".htpasswd";

model! {
    /// All that is given must hold.
    #[serde(deny_unknown_fields)]
    pub struct Spec {
        pub target_refs: Vec<crate::Json>,
        /// Ranges of addresses.
        pub allowed: Vec<String>,
        pub blocked: Vec<String>,
        /// The ranges of the proxies that stand between a client and the gateway.
        pub trusted_proxies: Vec<String>,
        pub jwt: Option<Jwt>,
        pub api_key: Option<ApiKey>,
        /// The Secret with the users of basic authentication.
        pub users: Option<String>,
        pub limits: Vec<Limit>,
    }

    /// How a caller's token is verified, and what it must hold.
    #[serde(deny_unknown_fields)]
    pub struct Jwt {
        /// The key set's URL.
        pub keys: String,
        pub issuer: Option<String>,
        pub audiences: Vec<String>,
        pub scopes: Vec<String>,
        pub claims: Vec<Claim>,
        pub headers: Vec<ClaimToHeader>,
        /// The first that matches adds its scopes.
        pub operations: Vec<Scoped>,
    }

    /// The further scopes that one operation needs.
    #[serde(deny_unknown_fields)]
    pub struct Scoped {
        pub operation: Operation,
        pub scopes: Vec<String>,
    }

    /// The requests that a rule is for.
    #[serde(deny_unknown_fields)]
    pub struct Operation {
        pub methods: Vec<String>,
        /// A regular expression for the path as the backend gets it.
        pub pattern: String,
    }

    /// Where a request has its API key, and which keys pass.
    #[serde(deny_unknown_fields)]
    pub struct ApiKey {
        pub header: Option<String>,
        pub parameter: Option<String>,
        /// Secrets with a key for each client.
        pub secrets: Vec<String>,
    }

    /// A rate limit.
    #[serde(deny_unknown_fields)]
    pub struct Limit {
        /// With none, every request counts.
        pub operation: Option<Operation>,
        pub requests: u64,
        pub window_millis: u64,
    }
}
