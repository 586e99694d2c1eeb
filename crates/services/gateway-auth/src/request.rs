//! A client's request as Traefik tells of it, and the ways to refuse it.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use api_types::auth_policy;
use axum::{
    http::{
        HeaderMap, StatusCode,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use ipnet::IpNet;
use regex::Regex;

pub struct Request<'a> {
    /// `X-Forwarded-For`, which ends with the address that called Traefik.
    hops: &'a str,
    method: &'a str,
    /// Each way in which a backend may read the path.
    pub paths: Vec<String>,
    query: &'a str,
    headers: &'a HeaderMap,
}

impl<'a> Request<'a> {
    /// Traefik sets these three itself, whatever the client sent.
    pub fn forwarded(headers: &'a HeaderMap) -> Result<Self, Refusal> {
        let stated = |name| only(headers, name).ok_or(Refusal::Unable);
        let uri = stated("x-forwarded-uri")?;
        let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
        Ok(Self {
            hops: stated("x-forwarded-for")?,
            method: stated("x-forwarded-method")?,
            paths: render::readings(path),
            query,
            headers,
        })
    }

    /// The last address that is no trusted proxy's. Whatever stands before it, the client may have made up.
    pub fn client(&self, proxies: &[IpNet]) -> Result<IpAddr, Refusal> {
        let mut client = Err(Refusal::Unable);
        for hop in self.hops.rsplit(',').map(str::trim) {
            // Azure's balancer adds the port.
            let address = hop
                .parse::<IpAddr>()
                .or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
            let address = address.map_err(|_| Refusal::Unable)?.to_canonical();
            client = Ok(address);
            if !proxies.iter().any(|range| range.contains(&address)) {
                break;
            }
        }
        client
    }

    /// A header's value, if it was sent exactly once.
    pub fn header(&self, name: &str) -> Option<&'a str> {
        only(self.headers, name)
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
    }
}

/// A header that is there twice counts as missing, since a backend might read the copy that was not judged.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut all = headers.get_all(name).into_iter();
    match (all.next(), all.next()) {
        (Some(value), None) => str::from_utf8(value.as_bytes()).ok(),
        _ => None,
    }
}

/// What follows the scheme in a value such as `Bearer abc`.
pub fn after_scheme<'a>(scheme: &str, value: &'a str) -> Option<&'a str> {
    value
        .split_once(' ')
        .filter(|(stated, _)| stated.eq_ignore_ascii_case(scheme))
        .map(|(_, rest)| rest.trim())
}

pub struct Operation {
    methods: Vec<String>,
    pattern: Regex,
}

impl Operation {
    /// Fails if its pattern is invalid.
    pub fn compile(stated: &auth_policy::Operation) -> Result<Self, String> {
        Ok(Self {
            methods: stated.methods.clone(),
            pattern: Regex::new(&stated.pattern).map_err(|error| error.to_string())?,
        })
    }

    /// `path` is one of the request's.
    pub fn matches(&self, request: &Request, path: &str) -> bool {
        self.methods
            .iter()
            .any(|method| method.eq_ignore_ascii_case(request.method))
            && self.pattern.is_match(path)
    }
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Unauthenticated {
        challenge: &'static str,
        cause: &'static str,
    },
    Forbidden(&'static str),
    TooMany {
        wait: Duration,
    },
    /// The policy, or its keys, are not at hand.
    Unable,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::Unauthenticated { challenge, cause } => (
                StatusCode::UNAUTHORIZED,
                [(WWW_AUTHENTICATE, challenge)],
                cause,
            )
                .into_response(),
            Self::Forbidden(cause) => (StatusCode::FORBIDDEN, cause).into_response(),
            Self::TooMany { wait } => {
                let seconds = wait.as_millis().div_ceil(1000).to_string();
                (
                    StatusCode::TOO_MANY_REQUESTS,
                    [(RETRY_AFTER, seconds)],
                    "too many requests",
                )
                    .into_response()
            }
            Self::Unable => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the request can't be checked for now",
            )
                .into_response(),
        }
    }
}
