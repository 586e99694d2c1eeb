//! The manifests of a new component.

use anyhow::{Result, ensure};
use api_types::names;
use serde_json::{Value, json};

use crate::Naming;

const PORT: u16 = 8080;
const SCHEDULE: &str = "0 * * * *";

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
enum Type {
    #[default]
    Service,
    Web,
    /// Runs all the time, and has no port
    Worker,
    Task,
}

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

/// A new component, as `pavane init` and the console describe it.
#[derive(Debug, clap::Args, serde::Deserialize, schemars::JsonSchema)]
#[schemars(example = json!({ "name": "basket", "image": "shop/basket:1" }))]
pub struct Blueprint {
    /// The component
    #[arg(default_value = "", hide_default_value = true)]
    pub name: String,
    /// What it is
    #[arg(long, default_value = "service")]
    #[serde(default)]
    r#type: Type,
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

fn port() -> u16 {
    PORT
}

fn schedule() -> String {
    SCHEDULE.into()
}

impl Blueprint {
    /// Whether it has neither an image nor a repository.
    pub fn lacks_a_source(&self) -> bool {
        self.image.is_none() && self.repo.is_none()
    }

    /// The port and the reach, where they are not the defaults. Fails for what only an image or a repository takes.
    pub fn for_a_folder(&self) -> Result<(Option<u16>, Option<Reach>)> {
        ensure!(
            matches!(self.r#type, Type::Service | Type::Web) && self.health.is_none(),
            "a folder becomes a web application; for another --type or for --health, pass --image or --repo"
        );
        let is_stated = !matches!(self.expose, Reach::Organization);
        Ok((
            (self.port != PORT).then_some(self.port),
            is_stated.then_some(self.expose),
        ))
    }

    fn readiness_probe(&self) -> Result<Option<Value>> {
        let Some(path) = api_types::given(&self.health) else {
            return Ok(None);
        };
        ensure!(
            matches!(self.r#type, Type::Service | Type::Web),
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
        if let Some(image) = &self.image {
            render::image::check("image", image)?;
        }
        if let Some(url) = &self.repo {
            crate::build::check_source(("repo", url), self.branch.as_deref())?;
        }
        Ok(())
    }

    /// The Component first, and the Workload last: a hook or a canary must be in place before the image that needs it.
    /// For `is_marked`, see [`Naming`].
    pub fn manifests(
        &self,
        namespace: Option<&str>,
        project: &str,
        is_marked: bool,
    ) -> Result<Vec<Value>> {
        self.check()?;
        let naming = Naming {
            namespace,
            project,
            name: &self.name,
            is_web: self.r#type == Type::Web,
            is_marked,
        };
        let owner = naming.owner();
        let mut runnable = json!({ "owner": owner, "workloadName": naming.object_name() });
        let kind = match self.r#type {
            Type::Service => {
                runnable["apis"]["http"] = json!({ "type": "HTTP", "rest": { "backend": { "port": self.port }, "exposeLevels": [format!("{:?}", self.expose)] } });
                "Service"
            }
            Type::Worker => "Service",
            Type::Web => {
                runnable["exposeLevel"] = format!("{:?}", self.expose).into();
                "WebApplication"
            }
            Type::Task => {
                runnable["application"]["task"]["schedule"]["cron"] = self.schedule.as_str().into();
                "ScheduledTask"
            }
        };
        if let Some(probe) = self.readiness_probe()? {
            runnable["application"]["probes"]["readinessProbe"] = probe;
        }
        let endpoints = matches!(self.r#type, Type::Service | Type::Web)
            .then(|| json!({ "http": { "type": "HTTP", "port": self.port } }));
        let build = self.repo.as_ref().map(|url| {
            json!({ "repository": { "url": url, "revision": render::tidy(json!({ "branch": self.branch })), "appPath": "." }, "templateRef": { "engine": "job", "name": "docker" }, "workload": { "name": naming.object_name(), "componentName": owner["componentName"], "endpoints": endpoints } })
        });
        let workload = self.image.as_ref().map(|image| {
            naming.object(
                "Workload",
                json!({ "owner": owner, "containers": { "main": { "image": image } }, "endpoints": endpoints }),
            )
        });
        let objects = [
            Some(naming.component(kind, build)),
            Some(naming.object(kind, runnable)),
            workload,
        ];
        Ok(objects.into_iter().flatten().collect())
    }
}
