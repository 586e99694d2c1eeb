//! Gateway API.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::Reference;
use crate::network::{NAMESPACE_LABEL, among};

pub const GROUP: &str = "gateway.networking.k8s.io";
pub const API_VERSION: &str = "gateway.networking.k8s.io/v1";

schema! {
    /// The spec of an HTTPRoute or a GRPCRoute.
    pub struct RouteSpec {
        pub parent_refs: Vec<Reference>,
        pub hostnames: Vec<String>,
        pub rules: Vec<Rule>,
    }

    pub struct Rule {
        pub matches: Option<Vec<Match>>,
        pub filters: Option<Vec<Filter>>,
        pub timeouts: Option<Timeouts>,
        pub backend_refs: Option<Vec<BackendRef>>,
    }

    pub struct Match {
        pub path: PathMatch,
    }

    pub struct PathMatch {
        pub r#type: &'static str,
        pub value: String,
    }

    pub struct Timeouts {
        pub request: String,
    }

    #[derive(serde::Deserialize)]
    pub struct BackendRef {
        pub name: String,
        pub port: i32,
        pub weight: Option<i32>,
    }

    pub struct PathModifier {
        pub r#type: &'static str,
        pub replace_prefix_match: String,
    }

    pub struct UrlRewrite {
        pub path: Option<PathModifier>,
        pub hostname: Option<String>,
    }

    pub struct Redirect {
        pub scheme: &'static str,
        pub port: Option<i32>,
        pub status_code: u16,
    }

    pub struct HeaderModifier {
        pub add: Option<Vec<Header>>,
        pub set: Option<Vec<Header>>,
        pub remove: Option<Vec<String>>,
    }

    pub struct Header {
        pub name: String,
        pub value: String,
    }

    pub struct GatewaySpec {
        pub gateway_class_name: Option<String>,
        pub listeners: Vec<Listener>,
    }

    pub struct Listener {
        pub name: &'static str,
        pub protocol: &'static str,
        pub hostname: String,
        pub port: i32,
        pub tls: Option<ListenerTls>,
        pub allowed_routes: Option<AllowedRoutes>,
    }

    pub struct AllowedRoutes {
        pub namespaces: RouteNamespaces,
    }

    pub struct RouteNamespaces {
        pub from: &'static str,
        pub selector: LabelSelector,
    }

    pub struct ListenerTls {
        pub certificate_refs: Vec<Reference>,
    }

    pub struct BackendTlsPolicySpec {
        pub target_refs: Vec<Reference>,
        pub validation: TlsValidation,
    }

    pub struct TlsValidation {
        pub hostname: String,
        #[serde(rename = "wellKnownCACertificates")]
        pub well_known_ca_certificates: &'static str,
    }
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Filter {
    #[serde(rename = "URLRewrite")]
    UrlRewrite {
        url_rewrite: UrlRewrite,
    },
    RequestRedirect {
        request_redirect: Redirect,
    },
    RequestHeaderModifier {
        request_header_modifier: HeaderModifier,
    },
    ResponseHeaderModifier {
        response_header_modifier: HeaderModifier,
    },
    ExtensionRef {
        extension_ref: Reference,
    },
}

impl AllowedRoutes {
    /// The routes of these namespaces.
    pub fn from_namespaces(names: &[&str]) -> Self {
        let selector = among(NAMESPACE_LABEL, names);
        Self {
            namespaces: RouteNamespaces {
                from: "Selector",
                selector,
            },
        }
    }
}
