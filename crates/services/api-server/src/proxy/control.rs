//! The control plane as the visitor, less the objects of projects that they do not see.

use api_types::{Kind, items, text};
use axum::{
    Json,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hierarchy::Summary;
use operations::ControlPlane;
use serde_json::{Value, json};
use url::form_urlencoded;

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

/// A DataPlane says which project may use which domain.
fn drop_others_domains(plane: &ControlPlane, object: &mut Value) {
    let Some(Value::Array(entries)) = object.pointer_mut("/spec/gateway/allowedDomains") else {
        return;
    };
    entries.retain_mut(|entry| match entry.get_mut("projects") {
        Some(Value::Array(names)) if !names.is_empty() => {
            names.retain(|name| plane.named(Kind::Project, text(name)).is_ok());
            !names.is_empty()
        }
        _ => true,
    });
    // Its copy of what was applied would say the same.
    object["metadata"]["annotations"] = Value::Null;
    object["metadata"]["managedFields"] = Value::Null;
}

/// The server's own answer for an object that does not exist, if the path names one that is hidden.
async fn as_missing(
    principal: &Principal,
    plane: &ControlPlane,
    path: &[&str],
) -> Option<Response> {
    let (root, named) = path.split_at(path.iter().position(|part| *part == "namespaces")?);
    let [_, _, plural, name, ..] = named else {
        return None;
    };
    let root = Vec::from_iter(root.iter().copied().filter(|part| *part != "watch"));
    let request = Request::get(format!("/{}/{}", root.join("/"), named[..4].join("/")));
    let object = principal
        .client
        .request(request.body(Vec::new()).ok()?)
        .await
        .ok()?;
    if is_shown(plane, &object) {
        return None;
    }
    let group = if let ["apis", group, ..] = root[..] {
        Some(group)
    } else {
        None
    };
    let kind = Vec::from_iter([*plural].into_iter().chain(group)).join(".");
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "code": 404, "reason": "NotFound",
        "message": format!("{kind} {name:?} not found"),
        "details": render::tidy(json!({ "name": name, "group": group, "kind": plural })),
    });
    Some((StatusCode::NOT_FOUND, Json(status)).into_response())
}

/// A list's `continue` holds the next object's name, and `remainingItemCount` counts hidden ones, so it is given whole.
fn ask_for_all(request: &mut Request) -> Result<(), Failure> {
    let pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let kept = pairs.filter(|(name, _)| !["limit", "continue", "pretty"].contains(&&**name));
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(kept)
        .finish();
    let uri = format!("{}?{query}", request.uri().path()).parse();
    *request.uri_mut() = uri.map_err(|cause| Failure::invalid("query", cause))?;
    Ok(())
}

/// One line of an answer is an object, a list, or an event of a watch.
fn sift(plane: &ControlPlane, line: &str) -> String {
    let mut answer: Value = serde_json::from_str(line).unwrap_or_default();
    if let Some(all) = answer.get_mut("items").and_then(Value::as_array_mut) {
        all.retain(|object| is_shown(plane, object));
        for object in all {
            drop_others_domains(plane, object);
        }
    }
    drop_others_domains(plane, &mut answer);
    if let Some(object) = answer.get_mut("object") {
        drop_others_domains(plane, object);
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
    mut request: Request,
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
    let Some(plane) = plane.filter(|plane| !plane.access_filter.shows_every_project()) else {
        return forward(&principal.client, path, request).await;
    };
    if let Some(answer) = as_missing(principal, &plane, path).await {
        return Ok(answer);
    }
    ask_for_all(&mut request)?;
    let response = forward(&principal.client, path, request).await?;
    if !response.status().is_success() {
        return Ok(response);
    }
    Ok(rewrite_lines(response, move |line| sift(&plane, line)))
}
