//! The audit trail, as far as the caller may see it.

use std::ops::ControlFlow;

use api_types::{Kind, audit::Entry};
use axum::http::{Method, StatusCode};
use controller_runtime::{Trail, trail::Selection};
use hierarchy::Scope;
use k8s_openapi::jiff::Timestamp;
use operations::{ControlPlane, rights};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validation::isolation::ADMINISTER;

use super::{Call, ORG, Operation, stores};
use crate::Failure;

const MOST_DAYS: u64 = 3660;

pub(super) fn all() -> Vec<Operation> {
    vec![Operation::new(
        Method::GET,
        [ORG, "/audit"],
        "audit",
        "Who did what, the newest first",
        read,
    )]
}

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Asked {
    /// Only this project, which may be gone
    pub project: Option<String>,
    /// Only this component, which may be gone
    pub component: Option<String>,
    /// Only what this user did
    pub user: Option<String>,
    /// How far to look back, such as `24h`, or a time. Default: `7d`
    pub since: Option<String>,
    /// Only entries before this: the `earlier` of the page before
    pub until: Option<String>,
    /// How many entries, up to 1,000. Default: 100
    pub limit: Option<u16>,
}

/// The newest entries that were asked for.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "AuditEntries")]
pub struct Entries {
    /// The newest first.
    pub entries: Vec<Entry>,
    /// If there are earlier ones: the `until` that gives them.
    pub earlier: Option<String>,
}

/// Every name of what is called so, or else just that name.
fn names(plane: &ControlPlane, kind: Kind, name: Option<&String>) -> Vec<String> {
    let all = plane.read.summaries(kind, &Scope::organization());
    let meant = all.iter().filter(|found| {
        found
            .names()
            .any(|own| Some(own) == name.map(String::as_str))
    });
    meant
        .flat_map(|found| found.names().map(String::from))
        .chain(name.cloned())
        .collect()
}

/// Whether somebody who is no administrator sees an entry: one of their own, or one of a project that they see. An
/// earlier project of that name is another.
fn is_shown(plane: &ControlPlane, user: &str, entry: &Entry) -> bool {
    let project = entry.project.as_ref().and_then(|name| {
        plane
            .read
            .resolve(Kind::Project, &Scope::organization(), name)
            .ok()
    });
    let kind = entry.kind.as_deref().and_then(Kind::from_name);
    let is_of_its_time = |created: Timestamp| entry.timestamp() >= created;
    let is_of_a_project = project
        .and_then(|project| project.created)
        .is_some_and(is_of_its_time);
    entry.user == user
        || (is_of_a_project && kind.is_none_or(|kind| plane.access_filter.shows_kind(kind)))
}

pub(crate) async fn read(call: Call, asked: Asked) -> Result<Entries, Failure> {
    let since = stores::time("since", asked.since.as_deref().unwrap_or("7d"), MOST_DAYS)?;
    let read_until = |text| stores::time("until", text, MOST_DAYS);
    let until = asked.until.as_deref().map(read_until).transpose()?;
    let limit = stores::limit(asked.limit, 100, 1000)?;
    let plane = call.caller.open(call.name("org")).await?;
    let organization = plane.read.namespace();
    let reader = call.caller.user().await?.username.unwrap_or_default();
    let sees_all = rights::may(
        &plane.client,
        organization,
        ADMINISTER,
        Some(Kind::Project),
        None,
    )
    .await?;
    let projects = names(&plane, Kind::Project, asked.project.as_ref());
    let component = &names(&plane, Kind::Component, asked.component.as_ref());

    let mut page = Entries::default();
    let keep = |entry: Entry| {
        let is_in_a_project = projects.is_empty()
            || entry
                .project
                .as_ref()
                .is_some_and(|own| projects.contains(own));
        if is_in_a_project
            && until.is_none_or(|until| entry.timestamp() < until)
            && (sees_all || is_shown(&plane, &reader, &entry))
        {
            if page.entries.len() == limit {
                page.earlier = page.entries.last().map(|last| last.time.clone());
                return ControlFlow::Break(());
            }
            page.entries.push(entry);
        }
        ControlFlow::Continue(())
    };
    let selection = Selection {
        organization,
        user: asked.user.as_deref(),
        component,
        since,
    };
    match Trail::new(&call.caller.trusted_client())
        .read(&selection, keep)
        .await
        .map_err(Failure::from)
    {
        Ok(()) => Ok(page),
        Err(failure) if failure.status == StatusCode::FORBIDDEN => Err(Failure::forbidden(
            "a kubeconfig reads the audit trail only as a cluster's administrator; sign in with pavane login",
        )),
        Err(failure) => Err(Failure::unavailable(format!(
            "the audit trail can't be read: {}",
            failure.error
        ))),
    }
}
