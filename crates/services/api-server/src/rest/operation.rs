//! One operation, and the call that it gets.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{
    DataPlane, Kind,
    audit::{Action, Entry},
};
use axum::http::{Method, StatusCode};
use controller_runtime::Trail;
use futures::{FutureExt, future::BoxFuture};
use hierarchy::Summary;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use operations::{ControlPlane, Selector, logs::Pods};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::input;
use crate::Failure;

pub const ROOT: &str = "/api/v1";
const DRY_RUN: &str = "dryRun";
pub(super) const ORG: &str = "/orgs/{org}";
pub(super) const PROJECT: &str = "/orgs/{org}/projects/{project}";
pub(super) const COMPONENT: &str = "/orgs/{org}/projects/{project}/components/{component}";
pub(super) const PLACED: &str =
    "/orgs/{org}/projects/{project}/components/{component}/environments/{environment}";

/// Whoever calls: a visitor of the server, or the user of `pavane mcp`.
#[async_trait::async_trait]
pub trait Caller: Send + Sync {
    /// For the control plane.
    fn client(&self) -> Client;

    /// For the control plane too, for what is read or written on the caller's behalf and never shown whole: a Build's
    /// credentials, which are masked in its output, those of a plane's stores, and the audit trail.
    fn trusted_client(&self) -> Client {
        self.client()
    }

    async fn user(&self) -> Result<UserInfo, Failure>;

    /// A client that leads to a plane's Prometheus and OpenSearch. It must be used for nothing else.
    async fn reach_stores(&self, of: &DataPlane) -> Result<Client, Failure>;

    /// The outcome of an operation, if somebody else runs it for this caller.
    async fn delegate(&self, _: &Operation, _: &Call, _: &Value) -> Option<Result<Value, Failure>> {
        None
    }

    /// Each that the caller is in.
    async fn organizations(&self) -> Result<Vec<ControlPlane>, Failure>;

    async fn open(&self, organization: &str) -> Result<ControlPlane, Failure>;

    /// A client that reads these pods' logs.
    async fn reach(&self, plane: &ControlPlane, pods: &Pods) -> Result<Client, Failure>;

    /// A client for what a developer may do in a project's namespace on a plane. It must be used for no other.
    async fn reach_as_developer(
        &self,
        plane: &ControlPlane,
        server: &str,
        namespace: &str,
    ) -> Result<Client, Failure>;
}

/// A caller, and the names in the path.
#[derive(Clone)]
pub struct Call {
    pub caller: Arc<dyn Caller>,
    pub names: BTreeMap<String, String>,
    /// Whether the server only checks what is written. Each write must pass it on.
    pub(super) dry_run: bool,
}

impl Call {
    /// A call with these names from the path, which is no dry run.
    pub fn new(caller: Arc<dyn Caller>, names: BTreeMap<String, String>) -> Self {
        Self {
            caller,
            names,
            dry_run: false,
        }
    }

    /// The same call, for one environment.
    pub(crate) fn in_environment(&self, environment: &str) -> Self {
        let mut call = self.clone();
        call.names.insert("environment".into(), environment.into());
        call
    }

    pub(crate) fn name(&self, part: &str) -> &str {
        self.names.get(part).map_or("", String::as_str)
    }

    /// The organization, once each of the path's project, component and environment is found in it.
    pub(crate) async fn open(&self) -> Result<ControlPlane, Failure> {
        let mut plane = self.caller.open(self.name("org")).await?;
        plane.project = self.names.get("project").cloned();
        for (part, kind) in [
            ("project", Kind::Project),
            ("component", Kind::Component),
            ("environment", Kind::Environment),
        ] {
            if let Some(name) = self.names.get(part) {
                plane.named(kind, name)?;
            }
        }
        Ok(plane)
    }

    /// An entry of the audit trail about the place that the path names.
    pub(crate) async fn entry(&self, action: Action, detail: String) -> Result<Entry, Failure> {
        let user = self.caller.user().await?.username.unwrap_or_default();
        let [project, component, environment] =
            ["project", "component", "environment"].map(|part| self.names.get(part).cloned());
        Ok(Entry {
            project,
            component,
            environment,
            detail: Some(detail),
            ..Entry::new(&user, action, self.name("org"))
        })
    }

    /// Adds to the audit trail what is done on a plane, where no webhook sees it.
    pub(crate) async fn record(&self, entry: &Entry) -> Result<(), Failure> {
        if !self.dry_run {
            Trail::new(&self.caller.trusted_client()).add(entry).await?;
        }
        Ok(())
    }

    pub(crate) fn component(&self, plane: &ControlPlane) -> Result<Arc<Summary>, Failure> {
        Ok(plane.named(Kind::Component, self.name("component"))?)
    }

    pub(crate) fn which(&self, track: Option<String>) -> Selector {
        Selector {
            component: self.name("component").into(),
            track,
        }
    }

    /// The one of the component's objects of these kinds that the path's `name` means.
    pub(crate) fn part(
        &self,
        plane: &ControlPlane,
        what: &str,
        kinds: &[Kind],
    ) -> Result<Arc<Summary>, Failure> {
        let component = self.component(plane)?;
        let name = self.name("name");
        let found = plane
            .parts(&component, kinds)
            .into_iter()
            .find(|found| found.name == name);
        found.ok_or_else(|| Failure::unknown(what, format!("{component} has no {what} {name:?}")))
    }
}

/// The input of an operation that takes none.
#[derive(serde::Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

type Run = dyn Fn(Call, Value) -> BoxFuture<'static, Result<Value, Failure>> + Send + Sync;

pub struct Operation {
    pub name: &'static str,
    pub about: &'static str,
    pub method: Method,
    /// Below [`ROOT`].
    pub path: String,
    pub(super) status: StatusCode,
    /// The schema of its query, or of its body.
    pub input: Value,
    pub(super) output: fn(&mut SchemaGenerator) -> Schema,
    run: Box<Run>,
}

impl Operation {
    pub(super) fn new<I, O, F>(
        method: Method,
        path: [&str; 2],
        name: &'static str,
        about: &'static str,
        run: fn(Call, I) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        let run = Box::new(move |call, given: Value| {
            let running = input::read(&given).map(|input| run(call, input));
            async { Ok(json!(running?.await?)) }.boxed()
        });
        let (mut input, output) = (input::schema::<I>(), SchemaGenerator::subschema_for::<O>);
        if method != Method::GET {
            input["properties"][DRY_RUN] = json!({ "type": "boolean", "description": "Have the server check it, but change nothing" });
            input["additionalProperties"] = false.into();
        }
        Self {
            name,
            about,
            method,
            path: path.concat(),
            status: StatusCode::OK,
            input,
            output,
            run,
        }
    }

    pub(super) fn creating(self) -> Self {
        Self {
            status: StatusCode::CREATED,
            ..self
        }
    }

    /// Whether it changes anything.
    pub fn writes(&self) -> bool {
        self.method != Method::GET
    }

    /// The names that its path holds.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    }

    /// A write refuses a field that it does not know, since leaving that out may make it do far more.
    pub async fn run(&self, mut call: Call, mut input: Value) -> Result<Value, Failure> {
        if self.writes() {
            input::check_known("", &input, &self.input)?;
            call.dry_run = match input
                .as_object_mut()
                .and_then(|fields| fields.remove(DRY_RUN))
            {
                None => false,
                Some(Value::Bool(stated)) => stated,
                Some(_) => return Err(Failure::invalid(DRY_RUN, "it must be true or false")),
            };
        }
        if let Some(outcome) = call.caller.delegate(self, &call, &input).await {
            return outcome;
        }
        let outcome = (self.run)(call.clone(), input).await;
        if let Err(failure) = &outcome
            && failure.is_own_refusal()
        {
            let entry = call
                .entry(Action::Refused, format!("{}: {}", self.name, failure.error))
                .await?;
            Trail::new(&call.caller.trusted_client()).add_later(entry);
        }
        outcome
    }
}
