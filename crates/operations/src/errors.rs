//! The wording of errors.

#[derive(Debug, thiserror::Error)]
#[error("{}", kit_cache::describe(request))]
pub struct Refused {
    pub request: kube::Error,
}

/// A request's failure, in the server's words.
pub fn refused(error: kube::Error) -> anyhow::Error {
    Refused { request: error }.into()
}
