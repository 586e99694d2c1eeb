//! `pavane init`.

use anyhow::{Result, ensure};
use api_types::names;
use serde_json::json;

use crate::{cluster::Target, naming::Naming, output::Format};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Type {
    Service,
    Web,
    /// Runs all the time, and has no port
    Worker,
    Task,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Reach {
    Project,
    Organization,
    Public,
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Args {
    /// The component
    name: String,
    /// What it is
    #[arg(long, default_value = "service")]
    r#type: Type,
    /// Run this image
    #[arg(long, group = "source", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: Option<String>,
    /// Build from this git repository, with pavane build
    #[arg(long, group = "source", value_name = "URL")]
    repo: Option<String>,
    /// The port that a service or web application listens on
    #[arg(long, default_value_t = 8080, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Who may call a service
    #[arg(long, default_value = "organization")]
    expose: Reach,
    /// When a task runs
    #[arg(long, default_value = "0 * * * *", value_name = "CRON")]
    schedule: String,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Args {
    pub fn run(self, target: &Target) -> Result<bool> {
        let name = &self.name;
        ensure!(names::is_subdomain(name), "{name:?} is not a name; use lower-case letters, digits, - and .");
        render::check::cron("--schedule", &self.schedule)?;
        let naming = Naming { target, name, is_web: self.r#type == Type::Web };
        let owner = naming.owner();
        let mut runnable = json!({ "owner": owner, "workloadName": naming.object_name() });
        let kind = match self.r#type {
            Type::Service => {
                runnable["apis"]["http"] = json!({ "type": "HTTP", "rest": { "backend": { "port": self.port }, "exposeLevels": [format!("{:?}", self.expose)] } });
                "Service"
            }
            Type::Worker => "Service",
            Type::Web => "WebApplication",
            Type::Task => {
                runnable["application"]["task"]["schedule"]["cron"] = self.schedule.as_str().into();
                "ScheduledTask"
            }
        };
        let build = self.repo.as_ref().map(|url| {
            json!({ "repository": { "url": url, "revision": { "branch": "main" }, "appPath": "." }, "templateRef": { "engine": "job", "name": "docker" } })
        });
        let endpoints = matches!(self.r#type, Type::Service | Type::Web)
            .then(|| json!({ "http": { "type": "HTTP", "port": self.port } }));
        let workload = self.image.as_ref().map(|image| {
            naming.object(
                "Workload",
                json!({ "owner": owner, "containers": { "main": { "image": image } }, "endpoints": endpoints }),
            )
        });
        let objects = [Some(naming.component(kind, build)), workload, Some(naming.object(kind, runnable))];
        self.output.print_objects(&Vec::from_iter(objects.into_iter().flatten()))
    }
}
