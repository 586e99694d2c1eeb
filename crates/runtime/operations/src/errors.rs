//! The wording of errors.

/// A request that a server refused.
#[derive(Debug, thiserror::Error)]
#[error("{}", in_plain_words(request))]
pub struct Refused {
    pub request: kube::Error,
}

/// What RBAC has refused, as in `delete resource "pods" in API group "" in the namespace "shop"`, after who asked.
fn denial(request: &kube::Error) -> Option<(&str, &str)> {
    let kube::Error::Api(status) = request else {
        return None;
    };
    status
        .message
        .split_once("is forbidden: User ")?
        .1
        .split_once(" cannot ")
}

impl Refused {
    /// Whether RBAC has refused it.
    pub fn is_denial(&self) -> bool {
        denial(&self.request).is_some()
    }
}

fn in_plain_words(request: &kube::Error) -> String {
    if let Some((user, asked)) = denial(request) {
        let quoted: Vec<&str> = asked.split('"').collect();
        let verb = asked.split(' ').next().unwrap_or_default();
        let place = quoted
            .get(5)
            .map(|namespace| format!(" in {namespace}"))
            .unwrap_or_default();
        return format!(
            "{} may not {verb} {}{place}; an admin of the project or the organization can give a role for that",
            user.trim_matches('"'),
            quoted.get(1).unwrap_or(&"it")
        );
    }
    match request {
        // The server says no more of a JSON patch whose test has failed.
        kube::Error::Api(status)
            if status.code == 422 && status.message.contains("an error in our request") =>
        {
            "somebody has changed it meanwhile, so nothing was done; look again".into()
        }
        other => {
            let message = kube_cache::describe(other);
            // Which webhook it was means nothing to a person.
            message
                .split_once(" denied the request: ")
                .map_or(&*message, |(_, cause)| cause)
                .into()
        }
    }
}

/// A request's failure.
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
