//! The manifests of a new component.

use anyhow::{Result, ensure};
use api_types::names;
use serde_json::{Map, Value, json};

use crate::{Naming, types::Offer};

const PORT: u16 = 8080;
const SCHEDULE: &str = "0 * * * *";

/// The types that are no ComponentType. A worker runs all the time, and has no port.
pub const BUILT_IN: [&str; 4] = ["service", "web", "worker", "task"];

/// Who may reach a component.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    Project,
    #[default]
    Organization,
    Public,
}

impl Reach {
    /// The same as an endpoint of a ComponentType has it.
    pub fn visibility(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Organization => "internal",
            Self::Public => "external",
        }
    }
}

/// A new component, as `pavane init` and the console describe it.
#[derive(Debug, clap::Args, serde::Deserialize, schemars::JsonSchema)]
#[schemars(example = json!({ "name": "basket", "image": "shop/basket:1" }))]
pub struct Blueprint {
    /// The component
    #[arg(default_value = "", hide_default_value = true)]
    pub name: String,
    /// What it is: service, web, worker, task, or a ComponentType
    #[arg(long, default_value = BUILT_IN[0])]
    #[serde(default = "service")]
    pub r#type: String,
    /// Values for a ComponentType's parameters
    #[arg(skip)]
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub parameters: Map<String, Value>,
    /// Run this image
    #[arg(long, group = "source", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: Option<String>,
    /// Build from this git repository
    #[arg(long, group = "source", value_name = "URL")]
    repo: Option<String>,
    /// The repository's branch [default: its default one]
    #[arg(long, requires = "repo")]
    branch: Option<String>,
    /// The port that a service or web application listens on
    #[arg(long, default_value_t = PORT, value_parser = clap::value_parser!(u16).range(1..))]
    #[serde(default = "port")]
    port: u16,
    /// Who may reach a service or a web application
    #[arg(long, default_value = "organization")]
    #[serde(default)]
    expose: Reach,
    /// A path such as /health, which must answer with a success before a pod gets requests [default: an open port will do]
    #[arg(long, value_name = "PATH")]
    health: Option<String>,
    /// When a task runs
    #[arg(long, default_value = SCHEDULE, value_name = "CRON")]
    #[serde(default = "schedule")]
    schedule: String,
}

fn service() -> String {
    BUILT_IN[0].into()
}

fn port() -> u16 {
    PORT
}

fn schedule() -> String {
    SCHEDULE.into()
}

impl Blueprint {
    /// Whether its type is a ComponentType.
    pub fn is_typed(&self) -> bool {
        !BUILT_IN.contains(&self.r#type.as_str())
    }

    fn has_a_port(&self, of_type: Option<&Offer>) -> bool {
        of_type.map_or(
            ["service", "web"].contains(&self.r#type.as_str()),
            |offer| offer.serves,
        )
    }

    /// Whether it has neither an image nor a repository.
    pub fn lacks_a_source(&self) -> bool {
        self.image.is_none() && self.repo.is_none()
    }

    /// The port and the reach, where they are not the defaults. Fails for what only an image or a repository takes.
    pub fn for_a_folder(&self) -> Result<(Option<u16>, Option<Reach>)> {
        ensure!(
            self.has_a_port(None) && self.health.is_none(),
            "a folder becomes a web application; for another --type or for --health, pass --image or --repo"
        );
        let is_stated = !matches!(self.expose, Reach::Organization);
        Ok((
            (self.port != PORT).then_some(self.port),
            is_stated.then_some(self.expose),
        ))
    }

    fn readiness_probe(&self, of_type: Option<&Offer>) -> Result<Option<Value>> {
        let Some(path) = api_types::given(&self.health) else {
            return Ok(None);
        };
        ensure!(
            self.has_a_port(of_type),
            "health: only a service or a web application has a port to ask"
        );
        let is_a_path = path.starts_with('/') && path.chars().all(|sign| sign.is_ascii_graphic());
        ensure!(
            is_a_path,
            "health: {path:?} is not a path; write one such as /health"
        );
        Ok(Some(
            json!({ "httpGet": { "path": path, "port": self.port }, "periodSeconds": 2, "timeoutSeconds": 2 }),
        ))
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.image.is_some() != self.repo.is_some(),
            "image: give either an image or a repo"
        );
        let name = &self.name;
        ensure!(
            names::is_subdomain(name),
            "name: {name:?} is not a name; use lower-case letters, digits, - and ."
        );
        render::check::cron("schedule", &self.schedule)?;
        ensure!(
            self.is_typed() || self.parameters.is_empty(),
            "parameters: they are for a ComponentType"
        );
        if let Some(image) = &self.image {
            render::image::check("image", image)?;
        }
        if let Some(url) = &self.repo {
            crate::build::check_source(("repo", url), self.branch.as_deref())?;
        }
        Ok(())
    }

    /// The kind of a built-in type, and what its spec adds.
    fn built_in(&self) -> (&'static str, Value) {
        let reach = format!("{:?}", self.expose);
        match self.r#type.as_str() {
            "web" => ("WebApplication", json!({ "exposeLevel": reach })),
            "task" => (
                "ScheduledTask",
                json!({ "application": { "task": { "schedule": { "cron": self.schedule } } } }),
            ),
            "worker" => ("Service", json!({})),
            _ => (
                "Service",
                json!({ "apis": { "http": { "type": "HTTP", "rest": { "backend": { "port": self.port }, "exposeLevels": [reach] } } } }),
            ),
        }
    }

    /// The Component, and for a built-in type what runs it.
    fn makers(
        &self,
        naming: &Naming,
        of_type: Option<&Offer>,
        build: Option<Value>,
    ) -> Result<Vec<Value>> {
        let application = self
            .readiness_probe(of_type)?
            .map(|probe| json!({ "probes": { "readinessProbe": probe } }));
        let Some(offer) = of_type else {
            let (kind, mut spec) = self.built_in();
            render::overlay(
                &mut spec,
                json!({ "owner": naming.owner(), "workloadName": naming.object_name(), "application": application }),
            );
            return Ok(vec![
                naming.component(kind, build),
                naming.object(kind, spec),
            ]);
        };
        let parameters =
            Some(offer.complete(self.parameters.clone().into())?).filter(|all| *all != json!({}));
        let spec = json!({
            "owner": { "projectName": naming.project }, "componentType": { "kind": offer.kind, "name": offer.name },
            "parameters": parameters, "application": application, "build": build,
        });
        Ok(vec![naming.object("Component", spec)])
    }

    /// The Component first, and the Workload last: a hook or a canary must be in place before the image that needs it.
    /// `of_type` is its ComponentType, if it [`Self::is_typed`]. For `is_marked`, see [`Naming`].
    pub fn manifests(
        &self,
        namespace: Option<&str>,
        project: &str,
        is_marked: bool,
        of_type: Option<&Offer>,
    ) -> Result<Vec<Value>> {
        self.check()?;
        let naming = Naming {
            namespace,
            project,
            name: &self.name,
            is_web: self.r#type == "web",
            is_marked,
        };
        let owner = naming.owner();
        let visibility = of_type.map(|_| [self.expose.visibility()]);
        let endpoints = self.has_a_port(of_type).then(
            || json!({ "http": { "type": "HTTP", "port": self.port, "visibility": visibility } }),
        );
        let build = self.repo.as_ref().map(|url| {
            json!({ "repository": { "url": url, "revision": render::tidy(json!({ "branch": self.branch })), "appPath": "." }, "templateRef": { "engine": "job", "name": "docker" }, "workload": { "name": naming.object_name(), "componentName": owner["componentName"], "endpoints": endpoints } })
        });
        let workload = self.image.as_ref().map(|image| {
            naming.object(
                "Workload",
                json!({ "owner": owner, "containers": { "main": { "image": image } }, "endpoints": endpoints }),
            )
        });
        Ok(self
            .makers(&naming, of_type, build)?
            .into_iter()
            .chain(workload)
            .collect())
    }
}
