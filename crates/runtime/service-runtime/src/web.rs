//! The one HTTP client with which services call the outside: git hosts, issuers, receivers and collectors.

use std::{
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

pub use axum::http::{HeaderMap, Method, StatusCode};
use reqwest::{RequestBuilder, redirect::Policy};

/// The most that is read of an answer.
pub const MOST_BYTES: usize = 10 << 20;

/// Why there is no answer. It quotes neither the URL, which may hold a token, nor anything that the server said.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("no answer in {0:?}")]
    Timeout(Duration),
    #[error("its answer is above 10 MiB")]
    TooLarge,
    #[error("it answered {}", .0.as_u16())]
    Status(StatusCode),
    #[error("it can't be reached: {0}")]
    Network(String),
    #[error("it can't be reached")]
    Other,
}

/// A whole answer, with any status.
#[derive(Debug)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// The body, if the status is one of success.
    pub fn success(self) -> Result<Vec<u8>, Failure> {
        if self.status.is_success() {
            Ok(self.body)
        } else {
            Err(Failure::Status(self.status))
        }
    }
}

/// A client that trusts what the system does. It costs nothing until its first request.
#[derive(Clone, Debug)]
pub struct Client {
    timeout: Duration,
    follows_redirects: bool,
    uses_proxy: bool,
    inner: Arc<OnceLock<Option<reqwest::Client>>>,
}

impl Client {
    /// A client that gives each request `timeout` in all. It follows no redirect, which would lead past a list of hosts.
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            follows_redirects: false,
            uses_proxy: true,
            inner: Arc::default(),
        }
    }

    /// Makes it follow up to ten redirects, but none from HTTPS to plain HTTP.
    pub fn following_redirects(self) -> Self {
        Self {
            follows_redirects: true,
            ..self
        }
    }

    /// Makes it ignore `HTTP_PROXY` and the like, for calls inside the cluster.
    pub fn without_proxy(self) -> Self {
        Self {
            uses_proxy: false,
            ..self
        }
    }

    /// Sends a GET.
    pub async fn get(&self, url: &str) -> Result<Answer, Failure> {
        self.send(Method::GET, url, |request| request).await
    }

    /// Sends a request, to which `fill` adds the headers and the body.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer, Failure> {
        let client = self
            .inner
            .get_or_init(|| self.build())
            .as_ref()
            .ok_or(Failure::Other)?;
        let sent = fill(client.request(method, url)).send().await;
        let mut response = sent.map_err(|error| self.failure(&error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.failure(&error))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > MOST_BYTES {
                return Err(Failure::TooLarge);
            }
        }
        Ok(Answer {
            status: response.status(),
            headers: response.headers().clone(),
            body,
        })
    }

    fn build(&self) -> Option<reqwest::Client> {
        static TLS: LazyLock<rustls::ClientConfig> = LazyLock::new(|| {
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            rustls::ClientConfig::builder_with_provider(crate::install_crypto())
                .with_safe_default_protocol_versions()
                .expect("the provider has the default versions")
                .with_root_certificates(roots)
                .with_no_client_auth()
        });
        let redirects = if self.follows_redirects {
            Policy::custom(without_downgrade)
        } else {
            Policy::none()
        };
        let mut builder = reqwest::Client::builder();
        if !self.uses_proxy {
            builder = builder.no_proxy();
        }
        builder
            .tls_backend_preconfigured(TLS.clone())
            .user_agent(concat!("pavane/", env!("CARGO_PKG_VERSION")))
            .timeout(self.timeout)
            .redirect(redirects)
            .build()
            .ok()
    }

    fn failure(&self, error: &reqwest::Error) -> Failure {
        if error.is_timeout() {
            return Failure::Timeout(self.timeout);
        }
        let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        match causes.find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
            Some(cause) => Failure::Network(cause.to_string()),
            None => Failure::Other,
        }
    }
}

fn without_downgrade(attempt: reqwest::redirect::Attempt) -> reqwest::redirect::Action {
    let was_secure = attempt.previous().iter().any(|url| url.scheme() == "https");
    if attempt.previous().len() > 10 || (was_secure && attempt.url().scheme() != "https") {
        attempt.stop()
    } else {
        attempt.follow()
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, response::Redirect, routing::get};

    use super::*;

    async fn server() -> String {
        let router = Router::new()
            .route("/here", get(async || "hello"))
            .route("/moved", get(async || Redirect::temporary("/here")))
            .route("/large", get(async || vec![0; MOST_BYTES + 1]))
            .route("/silent", get(std::future::pending::<()>));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        format!("http://{address}")
    }

    #[tokio::test]
    async fn a_redirect_is_followed_only_when_asked() {
        let url = server().await + "/moved";
        let client = || Client::new(Duration::from_secs(60));
        assert_eq!(
            client().get(&url).await.unwrap().success(),
            Err(Failure::Status(StatusCode::TEMPORARY_REDIRECT))
        );
        assert_eq!(
            client().following_redirects().get(&url).await.unwrap().body,
            b"hello"
        );
    }

    #[tokio::test]
    async fn an_answer_has_limits() {
        let server = server().await;
        let patient = Client::new(Duration::from_secs(60));
        assert_eq!(
            patient.get(&format!("{server}/large")).await.unwrap_err(),
            Failure::TooLarge
        );
        let timeout = Duration::from_millis(1);
        assert_eq!(
            Client::new(timeout)
                .get(&format!("{server}/silent"))
                .await
                .unwrap_err(),
            Failure::Timeout(timeout)
        );
    }

    #[tokio::test]
    async fn a_failure_does_not_quote_the_url() {
        let failure = Client::new(Duration::from_secs(60))
            .get("http://127.0.0.1:1/token-123")
            .await
            .unwrap_err()
            .to_string();
        assert!(
            failure.contains("refused") && !failure.contains("token-123"),
            "{failure}"
        );
    }
}
