//! Logs from a plane's OpenSearch, also of pods that are gone.

use std::{borrow::Cow, convert::Infallible, sync::Arc};

use api_types::{BuildSpec, Kind, MAIN_PROCESS, labels, names};
use axum::{
    extract::RawQuery,
    http::Method,
    response::sse::{Event, KeepAlive, Sse},
};
use futures::{Stream, StreamExt};
use hierarchy::Scope;
use k8s_openapi::jiff::Timestamp;
use monitoring::{Follower, Lines, OpenSearch, Search};
use operations::{ControlPlane, Masks};
use serde_json::json;

use super::{
    Call, Operation, PROJECT,
    http::Names,
    input,
    stores::{self, Tenant},
};
use crate::{Failure, principal::Principal};

const PATH: &str = "/environments/{environment}/logs";
pub const NAME: &str = "search_logs";
const MOST_DAYS: u64 = 90;
const LONGEST_TEXT: usize = 200;

pub(super) fn all() -> Vec<Operation> {
    vec![Operation::new(
        Method::GET,
        [PROJECT, PATH],
        NAME,
        "The newest stored lines of a project's pods, also of those that are gone",
        search,
    )]
}

/// The route of the stream, below the API's root.
pub fn stream_path() -> String {
    format!("{PROJECT}{PATH}/follow")
}

#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct Asked {
    /// A component, with its hooks and tasks, or a Resource. Default: all of the project
    pub name: Option<String>,
    /// Only this process of it
    pub process: Option<String>,
    /// The output of its Builds instead
    pub builds: Option<bool>,
    /// Only lines that hold this text, in any case
    pub grep: Option<String>,
    /// How far to look back, such as `24h`, or a time. Default: `1h`
    pub since: Option<String>,
    /// Only lines before this: the `earlier` of the page before
    pub until: Option<String>,
    /// How many lines, up to 2,000. Default: 500
    pub limit: Option<u16>,
}

/// Narrows a search to the Builds that exist, and gives what hides their credentials.
async fn of_builds(
    call: &Call,
    plane: &ControlPlane,
    name: Option<&str>,
    search: &mut Search<'_>,
) -> Result<Vec<Masks>, Failure> {
    let builds = match name {
        Some(name) => operations::builds(plane, &*plane.named(Kind::Component, name)?),
        None => plane
            .read
            .list::<BuildSpec>(&Scope::project(call.name("project"))),
    };
    let mut masks = Vec::new();
    for build in &builds {
        if let Ok(pods) = operations::logs::of_build(plane, build) {
            let client = call.caller.reach(plane, &pods).await?;
            masks.push(
                pods.masks(plane, &client, &call.caller.trusted_client())
                    .await?,
            );
        }
    }
    search.labels.push((
        "uuid",
        builds.iter().map(|build| build.uid().into()).collect(),
    ));
    Ok(masks)
}

/// Narrows a search to a component, one of its processes, or a Resource.
fn narrow(plane: &ControlPlane, asked: &Asked, search: &mut Search<'_>) -> Result<(), Failure> {
    if let Some(name) = &asked.name {
        let found = plane.component_or_resource(name)?;
        search.labels.push((
            operations::logs::name_label(&found),
            found.names().map(names::label_value).collect(),
        ));
    }
    match asked.process.as_deref() {
        Some(MAIN_PROCESS) => search.without = Some(labels::PROCESS),
        Some(process) => search.labels.push((labels::PROCESS, vec![process.into()])),
        None => {}
    }
    Ok(())
}

pub async fn search(call: Call, asked: Asked) -> Result<Lines, Failure> {
    let since = stores::time("since", asked.since.as_deref().unwrap_or("1h"), MOST_DAYS)?;
    let until = asked
        .until
        .as_ref()
        .map(|text| stores::time("until", text, MOST_DAYS))
        .transpose()?;
    let limit = stores::limit(asked.limit, 500, 2000)?;
    let text = asked.grep.as_deref().unwrap_or_default();
    if text.len() > LONGEST_TEXT {
        return Err(Failure::invalid(
            "grep",
            format!("the limit is {LONGEST_TEXT} bytes"),
        ));
    }
    let plane = call.open().await?;
    let tenant = Tenant::of(&call, &plane).await?;
    let of_all_builds = names::build_namespace(plane.read.namespace());
    let mut search = Search {
        namespace: &tenant.namespace,
        labels: Vec::new(),
        without: None,
        text,
        since: since.max(tenant.created),
        until,
        limit,
    };
    let mut masks = Vec::new();
    if asked.builds == Some(true) {
        search.namespace = &of_all_builds;
        masks = of_builds(&call, &plane, asked.name.as_deref(), &mut search).await?;
    } else {
        narrow(&plane, &asked, &mut search)?;
    }
    let mut store = OpenSearch::open(&tenant.target.plane, tenant.way(&call)).await?;
    Ok(store
        .search(&search, |line| {
            masks
                .iter()
                .fold(plain(line), |line, masks| masks.apply(&line).into())
        })
        .await?)
}

/// A line without its colours.
fn plain(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') {
        console::strip_ansi_codes(line)
    } else {
        line.into()
    }
}

/// The lines that come from now on, or from `since`, as events. The caller's rights are looked at for each batch.
pub async fn follow(
    principal: Principal,
    names: Names,
    RawQuery(query): RawQuery,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Failure> {
    let call = super::http::call(&principal, names)?;
    let given = input::from_pairs(
        &input::schema::<Asked>(),
        query.unwrap_or_default().as_bytes(),
    );
    let mut asked: Asked = input::read(&given.into())?;
    let since = asked
        .since
        .get_or_insert_with(|| Timestamp::now().to_string());
    let since = stores::time("since", since, MOST_DAYS)?;
    let first = search(call.clone(), asked.clone()).await?.lines;
    let follower = Follower::new(
        first.first().map_or(since, monitoring::Line::timestamp),
        first.clone(),
    );
    let later = futures::stream::unfold(Some(follower), move |follower| {
        let (principal, call, asked) = (principal.clone(), call.clone(), asked.clone());
        async move {
            let mut follower = follower?;
            let ask = async |since, until| {
                let caller =
                    Arc::new(Principal::with(&principal.server, principal.token.clone()).await?);
                search(
                    Call::new(caller, call.names.clone()),
                    Asked {
                        since: Some(since),
                        until,
                        ..asked.clone()
                    },
                )
                .await
            };
            let lines = follower.next(ask).await;
            let follower = lines.is_ok().then_some(follower);
            Some((lines, follower))
        }
    });
    let events = futures::stream::iter([Ok(first)])
        .chain(later)
        .flat_map(|lines| {
            let event = |name, data: serde_json::Value| {
                Ok(Event::default().event(name).data(data.to_string()))
            };
            futures::stream::iter(match lines {
                Ok(lines) => Vec::from_iter(lines.iter().map(|line| event("line", json!(line)))),
                Err(failure) => vec![event("failure", json!(failure))],
            })
        });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
