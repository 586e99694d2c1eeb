//! The control plane as the visitor, less the objects of projects that they do not see.

use api_types::{Kind, items, text};
use axum::{extract::Request, response::Response};
use hierarchy::Summary;
use operations::ControlPlane;
use serde_json::Value;

use super::{forward, rewrite_lines};
use crate::{Failure, principal::Principal, rest::Caller};

fn is_shown(plane: &ControlPlane, object: &Value) -> bool {
    if let Some(own) = Summary::of_manifest(object) {
        return plane.access_filter.shows(&own);
    }
    // An Event or a revision goes by what it is about.
    let about = [&object["involvedObject"], &object["regarding"]]
        .into_iter()
        .chain(items(&object["metadata"]["ownerReferences"]));
    about
        .filter_map(|about| Some((Kind::of(about)?, text(&about["name"]))))
        .all(|(kind, name)| plane.read.summary(kind, name).is_some())
}

/// One line of an answer is an object, a list, or an event of a watch.
fn sift(plane: &ControlPlane, line: &str) -> String {
    let mut answer: Value = serde_json::from_str(line).unwrap_or_default();
    if let Some(all) = answer.get_mut("items").and_then(Value::as_array_mut) {
        all.retain(|object| is_shown(plane, object));
    }
    let is_kept = answer.is_object() && is_shown(plane, answer.get("object").unwrap_or(&answer));
    if is_kept {
        format!("{answer}\n")
    } else {
        String::new()
    }
}

/// Passes a request on to the control plane, and filters its answer.
pub async fn answer(
    principal: &Principal,
    path: &[&str],
    request: Request,
) -> Result<Response, Failure> {
    let organization = path.iter().skip_while(|part| **part != "namespaces").nth(1);
    let plane = match organization {
        Some(name)
            if principal
                .server
                .all
                .store
                .entry(Kind::Organization, &api_types::Name::new("", name))
                .is_some() =>
        {
            Some(principal.open(name).await?)
        }
        _ => None,
    };
    let response = forward(&principal.client, path, request).await?;
    let Some(plane) = plane.filter(|plane| {
        !plane.access_filter.shows_every_project() && response.status().is_success()
    }) else {
        return Ok(response);
    };
    Ok(rewrite_lines(response, move |line| sift(&plane, line)))
}
