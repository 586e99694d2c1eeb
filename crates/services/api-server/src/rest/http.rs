//! The operations as routes.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, Request, rejection::PathRejection},
    http::StatusCode,
    routing::{MethodFilter, on},
};
use serde_json::{Value, json};

use super::{Call, OPERATIONS, Operation, ROOT, input};
use crate::{
    Failure,
    principal::Principal,
    server::{Server, read_body},
};

pub type Names = Result<Path<BTreeMap<String, String>>, PathRejection>;

/// A user's call, with the names in its path.
pub fn call(principal: &Principal, names: Names) -> Result<Call, Failure> {
    let Path(names) = names.map_err(|cause| Failure::invalid("path", cause))?;
    Ok(Call::new(Arc::new(principal.clone()), names))
}

async fn answer(
    operation: &Operation,
    call: Call,
    request: Request,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let query = request.uri().query().unwrap_or_default();
    // A script's unset variable must not turn a key into the whole Secret, or a dry run into a real one.
    if operation.writes()
        && let Some((name, _)) =
            url::form_urlencoded::parse(query.as_bytes()).find(|(_, text)| text.is_empty())
    {
        return Err(Failure::invalid(
            &name,
            "it has no value; give one, or leave it out",
        ));
    }
    let mut given = input::from_pairs(&operation.input, query.as_bytes());
    let body = read_body(request.into_body()).await?;
    if operation.writes() && !body.is_empty() {
        let stated: serde_json::Map<_, _> =
            serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body))
                .map_err(|cause| Failure::invalid("body", cause).with_code("INVALID_JSON"))?;
        if let Some(twice) = stated.keys().find(|name| given.contains_key(*name)) {
            return Err(Failure::invalid(
                twice,
                "it is in both the query and the body",
            ));
        }
        given.extend(stated);
    }
    let data = operation.run(call, given.into()).await?;
    Ok((
        operation.status,
        Json(json!({ "success": true, "data": data })),
    ))
}

/// A route for each operation.
pub fn routes() -> Router<Arc<Server>> {
    OPERATIONS.iter().fold(Router::new(), |router, operation| {
        let method = MethodFilter::try_from(operation.method.clone())
            .expect("the table has only the usual methods");
        let serve = async move |principal: Principal, names: Names, request| {
            answer(operation, call(&principal, names)?, request).await
        };
        router.route(&format!("{ROOT}{}", operation.path), on(method, serve))
    })
}
