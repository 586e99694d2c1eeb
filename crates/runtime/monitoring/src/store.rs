//! The way to a plane's Prometheus or OpenSearch.

use std::{sync::LazyLock, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use service_runtime::web::{self, Answer};
use url::{Position, Url};

use crate::forward::Forward;

/// For connecting, and for each query.
pub const TIMEOUT: Duration = Duration::from_secs(15);
/// No Secret of another type is sent to a store.
const HEADERS_TYPE: &str = "pavane.dev/http-headers";
const BASIC_TYPE: &str = "kubernetes.io/basic-auth";

static WEB: LazyLock<web::Client> = LazyLock::new(|| web::Client::new(TIMEOUT));

/// The clients by which a store may be reached.
pub struct Way<F> {
    /// For the control plane, where the store's Secret is.
    pub control: Client,
    /// Gives one for the plane. It is awaited only for a store with `onPlane`.
    pub plane: F,
}

/// A store, as a DataPlane states it.
pub struct Address<'a> {
    pub url: &'a str,
    pub is_on_plane: bool,
    pub organization: &'a str,
    pub secret: Option<&'a str>,
}

pub struct Store {
    url: Url,
    headers: HeaderMap,
    forward: Option<Forward>,
}

async fn headers(secrets: Api<Secret>, name: &str) -> Result<HeaderMap, String> {
    let found = secrets
        .get_opt(name)
        .await
        .map_err(|error| kube_cache::describe(&error))?;
    let secret = found.unwrap_or_default();
    let mut entries = secret.data.unwrap_or_default();
    if secret.type_.as_deref() == Some(BASIC_TYPE) {
        let pair = ["username", "password"].map(|key| entries.remove(key).unwrap_or_default().0);
        let value = format!("Basic {}", BASE64_STANDARD.encode(pair.join(&b':')));
        entries = [(
            "authorization".into(),
            k8s_openapi::ByteString(value.into()),
        )]
        .into();
    } else if secret.type_.as_deref() != Some(HEADERS_TYPE) {
        return Err(format!(
            "no Secret {name:?} has the type {HEADERS_TYPE} or {BASIC_TYPE}"
        ));
    }
    let mut headers = HeaderMap::new();
    for (key, value) in entries {
        let header = HeaderName::try_from(&key)
            .ok()
            .zip(HeaderValue::from_bytes(value.0.trim_ascii()).ok());
        let (key, value) = header.ok_or(format!(
            "the key {key:?} of the Secret {name:?} can't be a header"
        ))?;
        headers.insert(key, value);
    }
    Ok(headers)
}

async fn in_time<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let outcome = tokio::time::timeout(TIMEOUT, work).await;
    outcome.map_err(|_| web::Failure::Timeout(TIMEOUT).to_string())?
}

impl Store {
    /// Reads its Secret, and connects if it is on the plane.
    pub async fn open(
        address: Address<'_>,
        way: Way<impl Future<Output = Result<Client, String>>>,
    ) -> Result<Self, String> {
        let url = render::check::store_url("its url", address.url, address.is_on_plane)
            .map_err(|problem| problem.message)?;
        let mut store = Self {
            url,
            headers: HeaderMap::new(),
            forward: None,
        };
        in_time(async {
            if let Some(name) = address.secret {
                store.headers =
                    headers(Api::namespaced(way.control, address.organization), name).await?;
            }
            if address.is_on_plane {
                store.forward = Some(Forward::open(way.plane.await?, &store.url).await?);
            }
            Ok(store)
        })
        .await
    }

    /// Posts to a path, with its query, below the store's own. `Err` says why there is no answer.
    pub async fn post(
        &mut self,
        path: &str,
        r#type: &'static str,
        body: String,
    ) -> Result<Answer, String> {
        let mut headers = self.headers.clone();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(r#type));
        let below = |from| {
            format!(
                "{}/{path}",
                self.url[from..Position::AfterPath].trim_end_matches('/')
            )
        };
        let Some(forward) = &mut self.forward else {
            let url = below(Position::BeforeScheme);
            let sent = WEB.send(Method::POST, &url, |request| {
                request.headers(headers).body(body)
            });
            return sent.await.map_err(|failure| failure.to_string());
        };
        let request = http::Request::post(below(Position::BeforePath))
            .header(header::HOST, self.url.authority());
        let mut request = request.body(body).map_err(|error| error.to_string())?;
        request.headers_mut().extend(headers);
        in_time(forward.send(request)).await
    }
}
