//! `pavane render`.

use anyhow::{Result, bail};
use api_types::Kind;
use controller_kit::Reader;
use serde_json::Value;

use super::promote::promoted;
use crate::{
    cluster::Target,
    manifests::{self, Files},
    offline::{Offline, with_defaults},
    output::{Format, note, suggestion},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Only this environment. A component that is not deployed there is shown as a promotion would leave it
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Args {
    pub fn run(self, target: &Target) -> Result<bool> {
        let manifests = manifests::read(&self.files.paths, target.offline_namespace())?;
        let offline = Offline::new(with_defaults(manifests.into_iter().map(|manifest| manifest.value).collect()));
        if let Some(environment) = &self.env {
            promote_all(&offline, environment)?;
        }
        let rendering = offline.render();
        rendering
            .warnings
            .iter()
            .for_each(|([kind, _, name], warning)| note(format!("warning: {kind} {name}: {warning}")));
        rendering
            .problems
            .iter()
            .for_each(|([kind, _, name], problem)| note(format!("error: {kind} {name}: {problem}")));
        let shown = rendering
            .outcomes
            .into_values()
            .filter(|outcome| self.env.as_ref().is_none_or(|only| *only == outcome.environment));
        self.output.print_objects(&shown.flat_map(|outcome| outcome.objects).collect::<Vec<_>>())?;
        Ok(rendering.problems.is_empty())
    }
}

fn promote_all(offline: &Offline, environment: &str) -> Result<()> {
    let known = offline.store.outlines(Kind::Environment);
    if known.iter().all(|found| found.names().all(|name| name != environment)) {
        bail!(
            "--env: Environment {environment:?} is neither in the files nor a default{}",
            suggestion(environment, known.iter().map(|found| found.name.as_str()))
        );
    }
    for source in Kind::BINDINGS.into_iter().chain([Kind::Deployment]).flat_map(|kind| offline.store.outlines(kind)) {
        let read = Reader::detached(&offline.store, &source.namespace);
        let there = read.outlines(source.kind, &source.lineage.component_scope().within(environment));
        if there.iter().all(|found| found.lineage.track != source.lineage.track) {
            let manifest = match source.kind {
                Kind::ServiceBinding => {
                    read.get::<api_types::ServiceBindingSpec>(&source.name).map(|found| found.to_value())
                }
                Kind::WebApplicationBinding => {
                    read.get::<api_types::WebApplicationBindingSpec>(&source.name).map(|found| found.to_value())
                }
                Kind::ScheduledTaskBinding => {
                    read.get::<api_types::ScheduledTaskBindingSpec>(&source.name).map(|found| found.to_value())
                }
                _ => read.get::<api_types::DeploymentSpec>(&source.name).map(|found| found.to_value()),
            };
            manifest
                .into_iter()
                .for_each(|manifest| offline.put(promoted(&source, &manifest, Value::Null, environment)));
        }
    }
    Ok(())
}
