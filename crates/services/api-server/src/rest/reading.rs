//! What the command line shows, as data.

use std::collections::VecDeque;

use api_types::{BuildSpec, Kind, SecretRecord};
use axum::http::Method;
use kube::api::LogParams;
use operations::{
    ControlPlane, Event, Revision, Row, Variable,
    check::{self, Report},
    logs::{self, Pods},
    promotions::{self, Record},
    rights::{self, Question},
    rollouts::{self, Progress},
    secrets,
    tree::{self, Connection, Node},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    COMPONENT, Call, Nothing, ORG, Operation, PLACED, PROJECT,
    paging::{Page, Paging},
};
use crate::Failure;

const USUAL_LINES: u16 = 500;
/// Of all containers together.
const MOST_LOG_BYTES: usize = 4 << 20;

/// The operations that only read.
pub fn all() -> Vec<Operation> {
    [on_tenants(), on_a_component(), in_an_environment()]
        .into_iter()
        .flatten()
        .collect()
}

fn on_tenants() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [ORG, "/status"],
            "status",
            "Each component in each environment",
            status,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/check"],
            "check",
            "Whether the planes are reached",
            check,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/can-i"],
            "can_i",
            "Whether you may do something, and if not, which role you need",
            can_i,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/promotions"],
            "list_promotions",
            "The Promotions, the oldest first",
            list_promotions,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/status"],
            "project_status",
            "A project's components in each environment",
            status,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/secrets"],
            "list_secrets",
            "A project's Secrets, without their values",
            list_secrets,
        ),
    ]
}

fn on_a_component() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [COMPONENT, "/tree"],
            "tree",
            "A component down to the plane's objects, with the cause of any trouble",
            tree,
        ),
        Operation::new(
            Method::GET,
            [COMPONENT, "/connections"],
            "connections",
            "Whom a component calls, and who calls it",
            connections,
        ),
        Operation::new(
            Method::GET,
            [COMPONENT, "/events"],
            "events",
            "The events of a component and everything below it",
            events,
        ),
        Operation::new(
            Method::GET,
            [COMPONENT, "/builds/{name}/logs"],
            "build_logs",
            "A Build's output, step by step",
            read_logs,
        ),
    ]
}

fn in_an_environment() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [PLACED, "/logs"],
            "logs",
            "The last lines of a component's pods",
            read_logs,
        ),
        Operation::new(
            Method::GET,
            [PLACED, "/history"],
            "history",
            "The revisions that became Ready, the oldest first",
            history,
        ),
        Operation::new(
            Method::GET,
            [PLACED, "/variables"],
            "variables",
            "Each variable and its source; secrets are masked",
            variables,
        ),
        Operation::new(
            Method::GET,
            [PLACED, "/outline"],
            "outline",
            "All that may differ from another environment",
            outline,
        ),
        Operation::new(
            Method::GET,
            [PLACED, "/rollout"],
            "rollout_status",
            "Where a canary stands",
            rollout,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Track {
    /// The track, Binding or Deployment, where the component has several in one environment
    track: Option<String>,
}

async fn status(call: Call, paging: Paging) -> Result<Page<Row>, Failure> {
    Ok(paging.of(operations::status(&call.open().await?, None)?))
}

async fn check(call: Call, _: Nothing) -> Result<Vec<check::Line>, Failure> {
    let mut report = Report::default();
    report.planes(&call.open().await?);
    Ok(report.lines)
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    verb: String,
    /// One of Pavane's, or Secret
    kind: String,
    name: Option<String>,
    project: Option<String>,
    environment: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Permission {
    allowed: bool,
    cause: Option<String>,
}

async fn can_i(
    call: Call,
    Asked {
        verb,
        kind,
        name,
        project,
        environment,
    }: Asked,
) -> Result<Permission, Failure> {
    let known = Kind::from_name(&kind);
    if known.is_none() && kind != "Secret" {
        return Err(Failure::invalid(
            "kind",
            format!("there is no kind {kind:?}"),
        ));
    }
    let obstacle = rights::obstacle(
        &call.open().await?,
        &Question {
            verb,
            kind: known,
            name,
            project,
            environment,
        },
    )
    .await?;
    Ok(Permission {
        allowed: obstacle.is_none(),
        cause: obstacle.map(|problem| problem.message),
    })
}

async fn list_promotions(call: Call, paging: Paging) -> Result<Page<Record>, Failure> {
    Ok(paging.of(promotions::list(&call.open().await?)?))
}

async fn list_secrets(call: Call, paging: Paging) -> Result<Page<SecretRecord>, Failure> {
    Ok(paging.of(secrets::list(&call.open().await?, call.name("project"))?))
}

async fn tree(call: Call, _: Nothing) -> Result<Node, Failure> {
    let plane = call.open().await?;
    Ok(Node::of(&plane, &*call.component(&plane)?))
}

async fn connections(call: Call, _: Nothing) -> Result<Vec<Connection>, Failure> {
    let plane = call.open().await?;
    Ok(tree::connections(&plane, &*call.component(&plane)?))
}

async fn events(call: Call, paging: Paging) -> Result<Page<Event>, Failure> {
    Ok(paging.of(operations::events(&call.open().await?, call.name("component"), None).await?))
}

async fn history(call: Call, Track { track }: Track) -> Result<Vec<Revision>, Failure> {
    Ok(operations::history(
        &call.open().await?,
        &call.which(track),
        call.name("environment"),
    )
    .await?)
}

async fn variables(call: Call, Track { track }: Track) -> Result<Vec<Variable>, Failure> {
    Ok(operations::variables(
        &call.open().await?,
        &call.which(track),
        call.name("environment"),
    )?)
}

async fn outline(
    call: Call,
    Track { track }: Track,
) -> Result<Option<Map<String, Value>>, Failure> {
    let found = operations::outline(
        &call.open().await?,
        &call.which(track),
        call.name("environment"),
    )?;
    Ok(found.and_then(|outline| outline.as_object().cloned()))
}

async fn rollout(call: Call, Track { track }: Track) -> Result<Progress, Failure> {
    Ok(rollouts::progress(
        &call.open().await?,
        &call.which(track),
        call.name("environment"),
    )?)
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Of each container, this many last lines are given; without it, 500, and of a Build all
    pub tail: Option<u16>,
    /// Only lines that hold this text, in any case; the whole log is searched
    pub search: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Log {
    pub pod: String,
    pub container: String,
    pub lines: Vec<String>,
    /// Whether earlier lines are left out.
    pub cut: bool,
    /// Why there are no more lines.
    pub cause: Option<String>,
}

fn pods(call: &Call, plane: &ControlPlane) -> Result<Pods, Failure> {
    if let Some(environment) = call.names.get("environment") {
        return Ok(logs::in_environment(
            plane,
            call.name("component"),
            Some(environment),
            None,
        )?);
    }
    let build = plane
        .read
        .full_object::<BuildSpec>(&*call.part(plane, "Build", &[Kind::Build])?);
    Ok(logs::of_build(plane, &build.unwrap_or_default())?)
}

/// The newest lines that fit.
struct Newest {
    lines: VecDeque<String>,
    most_lines: usize,
    room: isize,
    is_cut: bool,
}

impl Newest {
    fn push(&mut self, line: &str) {
        self.room -= line.len().cast_signed();
        self.lines.push_back(line.into());
        while self.lines.len() > self.most_lines || self.room < 0 {
            self.room += self
                .lines
                .pop_front()
                .unwrap_or_default()
                .len()
                .cast_signed();
            self.is_cut = true;
        }
    }
}

/// The last lines of each container, or of those that match the search. Colour codes are left out.
pub async fn read_logs(call: Call, Search { tail, search }: Search) -> Result<Vec<Log>, Failure> {
    let plane = call.open().await?;
    let pods = pods(&call, &plane)?;
    let wanted = search.unwrap_or_default().to_lowercase();
    let tail = tail.or(call
        .names
        .contains_key("environment")
        .then_some(USUAL_LINES));
    // One more shows whether there are earlier ones.
    let tail_lines = tail
        .filter(|_| wanted.is_empty())
        .map(|count| i64::from(count) + 1);
    let client = call.caller.reach(&plane, &pods).await?;
    let containers = pods
        .containers(&plane, client, &call.caller.trusted_client())
        .await?;
    let room = (MOST_LOG_BYTES / containers.len().max(1)).cast_signed();
    let mut all = Vec::new();
    for container in containers {
        let mut newest = Newest {
            lines: VecDeque::new(),
            most_lines: tail.map_or(usize::MAX, usize::from),
            room,
            is_cut: false,
        };
        let keep = |line: &str| {
            let plain = console::strip_ansi_codes(line.trim_end_matches(['\r', '\n']));
            if plain.to_lowercase().contains(&wanted) {
                newest.push(&plain);
            }
        };
        let cause = match container.unstarted {
            Some(cause) => Some(cause.into()),
            None => container
                .read(
                    LogParams {
                        tail_lines,
                        ..Default::default()
                    },
                    keep,
                )
                .await
                .err()
                .map(|error| format!("{error:#}")),
        };
        all.push(Log {
            cause,
            cut: newest.is_cut,
            pod: container.pod,
            container: container.name,
            lines: newest.lines.into(),
        });
    }
    Ok(all)
}
