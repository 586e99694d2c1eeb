//! The wording of errors.

/// A request that a server refused.
#[derive(Debug, thiserror::Error)]
#[error("{}", kube_cache::describe(request))]
pub struct Refused {
    pub request: kube::Error,
}

/// A request's failure, in the server's words.
pub fn refused(error: kube::Error) -> anyhow::Error {
    Refused { request: error }.into()
}

/// A name that means no object.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unknown {
    pub kind: api_types::Kind,
    pub message: String,
}

/// Bounds a request. `what` completes "can't …".
pub async fn call<T>(
    what: String,
    request: impl Future<Output = kube::Result<T>>,
) -> anyhow::Result<T> {
    let answer = tokio::time::timeout(kube_cache::TIMEOUT, request).await;
    answer
        .map_err(Into::into)
        .and_then(|answer| answer.map_err(refused))
        .map_err(|error| error.context(format!("can't {what}")))
}
