//! Traefik's Middleware.

pub const GROUP: &str = "traefik.io";
pub const API_VERSION: &str = "traefik.io/v1alpha1";

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum MiddlewareSpec {
    ForwardAuth(ForwardAuth),
    Headers(Headers),
    #[serde(rename = "headers")]
    RequestHeaders(RequestHeaders),
    InFlightReq(InFlightReq),
}

schema! {
    pub struct ForwardAuth {
        pub address: String,
        pub trust_forward_header: bool,
        pub auth_response_headers_regex: Option<String>,
    }

    pub struct Headers {
        pub access_control_allow_origin_list: Option<Vec<String>>,
        pub access_control_allow_origin_list_regex: Option<Vec<String>>,
        pub access_control_allow_methods: Option<Vec<String>>,
        pub access_control_allow_headers: Option<Vec<String>>,
        pub access_control_expose_headers: Option<Vec<String>>,
        pub access_control_allow_credentials: Option<bool>,
        pub access_control_max_age: Option<i64>,
        pub add_vary_header: bool,
    }

    pub struct RequestHeaders {
        /// An empty value removes a header.
        pub custom_request_headers: std::collections::BTreeMap<&'static str, &'static str>,
    }

    pub struct InFlightReq {
        pub amount: i32,
        pub source_criterion: SourceCriterion,
    }

    pub struct SourceCriterion {
        pub request_header_name: &'static str,
    }
}
