//! An organization's changes, as server-sent events. All readers share one ring, so a slow one holds nothing.

use std::{convert::Infallible, time::Duration};

use axum::{
    extract::{Path, rejection::PathRejection},
    response::sse::{Event, KeepAlive, Sse},
};
use futures::{Stream, StreamExt};
use operations::Update;
use serde_json::json;
use tokio::sync::broadcast::error::RecvError;

use crate::{Failure, principal::Principal, rest::Caller};

pub const PATH: &str = "/orgs/{org}/changes";
/// How long a reader who has lost a right, or whose token has ended, still hears of changes.
const RECHECK: Duration = Duration::from_secs(30);

/// The stream of an organization's changes that this user may see.
pub async fn changes(
    principal: Principal,
    organization: Result<Path<String>, PathRejection>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Failure> {
    let Path(organization) = organization.map_err(|cause| Failure::invalid("org", cause))?;
    let plane = principal.open(&organization).await?;
    let changes = futures::stream::unfold(plane.changes(), async |mut changes| {
        match changes.recv().await {
            Err(RecvError::Closed) => None,
            // A reader that has fallen behind must read everything again too.
            update => Some((update.unwrap_or(Update::Relisted), changes)),
        }
    });
    let access_filter = plane.access_filter.clone();
    let name = organization.clone();
    let event = move |update: Update| {
        let (object, is_gone) = match update {
            Update::Changed(object) => (object, false),
            Update::Deleted(object) => (object, true),
            Update::Relisted => return Some(Event::default().event("sync").data("{}")),
        };
        let hierarchy::Lineage {
            project,
            component,
            environment,
            ..
        } = &object.lineage;
        (object.namespace == name && access_filter.shows(&object)).then(|| {
            let about = json!({
                "kind": object.kind.name(), "name": object.name, "project": project, "component": component,
                "environment": environment, "ready": object.readiness().is_ok(), "deleted": is_gone,
            });
            Event::default().event("change").data(about.to_string())
        })
    };
    let access_filter = plane.access_filter.clone();
    let outdated = async move {
        let is_the_same = async || {
            let now = Principal::with(&principal.server, principal.token.clone())
                .await
                .ok()?;
            (now.open(&organization).await.ok()?.access_filter == access_filter).then_some(())
        };
        tokio::time::sleep(RECHECK).await;
        while is_the_same().await.is_some() {
            tokio::time::sleep(RECHECK).await;
        }
    };
    let events = futures::stream::iter([Update::Relisted])
        .chain(changes)
        .filter_map(move |news| std::future::ready(event(news)));
    Ok(Sse::new(events.map(Ok).take_until(outdated)).keep_alive(KeepAlive::default()))
}
