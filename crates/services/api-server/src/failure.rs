//! An error as the API and the pages show it.

use api_types::{Kind, Problem, Reason};
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use operations::{Refused, Unknown};

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Failure {
    #[serde(skip)]
    pub status: StatusCode,
    /// Whether a webhook has refused it, and so has put it into the audit trail.
    #[serde(skip)]
    is_recorded: bool,
    /// Always false.
    success: bool,
    /// The cause, for people.
    pub error: String,
    /// The cause, for programs.
    pub code: String,
    /// The field that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Failure {
    /// A failure with this status, code and message.
    pub fn new(status: StatusCode, code: &str, error: impl ToString) -> Self {
        Self {
            status,
            success: false,
            is_recorded: false,
            error: error.to_string(),
            code: code.into(),
            field: None,
        }
    }

    /// 400, for a field and what is wrong with it.
    pub fn invalid(field: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::BAD_REQUEST,
            "INVALID_REQUEST",
            format!("{field}: {cause}"),
        )
        .in_field(field)
    }

    /// 404, with the code `<KIND>_NOT_FOUND`.
    pub fn unknown(kind: &str, error: impl ToString) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            &format!("{}_NOT_FOUND", kind.to_uppercase()),
            error,
        )
    }

    /// 403.
    pub fn forbidden(error: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "FORBIDDEN", error)
    }

    /// 401.
    pub fn unauthenticated(error: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "UNAUTHENTICATED", error)
    }

    /// 503.
    pub fn unavailable(error: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE", error)
    }

    /// Replaces the code.
    pub fn with_code(self, code: &str) -> Self {
        Self {
            code: code.into(),
            ..self
        }
    }

    /// Names the field that is at fault.
    pub fn in_field(self, field: &str) -> Self {
        Self {
            field: Some(field.into()),
            ..self
        }
    }

    /// Whether it is for lack of a right, and the audit trail does not have it yet.
    pub(crate) fn is_own_refusal(&self) -> bool {
        self.status == StatusCode::FORBIDDEN && !self.is_recorded
    }

    fn of_request(request: &kube::Error, message: String) -> Self {
        let kube::Error::Api(status) = request else {
            return Self::unavailable(message);
        };
        let details = status.details.as_ref();
        let kind = Kind::ALL
            .iter()
            .find(|kind| details.is_some_and(|details| details.kind == kind.plural()))
            .map_or("object", |kind| kind.name());
        let failure = match status.code {
            401 | 403 => Self::forbidden(message),
            404 => Self::unknown(kind, message),
            409 if status.reason == "AlreadyExists" => Self::new(
                StatusCode::CONFLICT,
                &format!("{}_EXISTS", kind.to_uppercase()),
                message,
            ),
            409 => Self::new(StatusCode::CONFLICT, "CONFLICT", message),
            429 => Self::unavailable(message),
            // The server blames itself for a manifest that does not fit its schema.
            500.. if !status.message.starts_with("failed to create typed") => {
                Self::unavailable(message)
            }
            _ => Self::new(StatusCode::BAD_REQUEST, "INVALID_REQUEST", message),
        };
        Self {
            is_recorded: status.message.starts_with("admission webhook"),
            field: details
                .iter()
                .flat_map(|details| &details.causes)
                .map(|cause| cause.field.clone())
                .find(|field| !field.is_empty()),
            ..failure
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}");
        if let Some(Refused { request }) = error.downcast_ref() {
            return Self::of_request(request, message);
        }
        if let Some(Unknown { kind, .. }) = error.downcast_ref() {
            return Self::unknown(kind.name(), message);
        }
        match error.downcast_ref::<Problem>() {
            Some(problem) if problem.reason == Reason::RoleRequired => Self::forbidden(message),
            Some(problem) if monitoring::is_unnamed(problem) => {
                Self::new(StatusCode::CONFLICT, "CONFLICT", message)
            }
            Some(problem)
                if problem.reason == Reason::PrometheusUnavailable
                    || problem.reason == Reason::LogsUnavailable =>
            {
                Self::unavailable(message)
            }
            _ if error.is::<tokio::time::error::Elapsed>() => Self::unavailable(message),
            _ => Self::new(StatusCode::BAD_REQUEST, "INVALID_REQUEST", message),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        anyhow::Error::new(problem).into()
    }
}

impl From<monitoring::Fault> for Failure {
    fn from(fault: monitoring::Fault) -> Self {
        Problem::from(fault).into()
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        operations::refused(error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
