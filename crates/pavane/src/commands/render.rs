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
        let only = self.env.as_ref().map(|environment| promote_all(&offline, environment)).transpose()?;
        let rendering = offline.render();
        rendering
            .warnings
            .iter()
            .for_each(|([kind, _, name], warning)| note(format!("warning: {kind} {name}: {warning}")));
        rendering
            .problems
            .iter()
            .for_each(|([kind, _, name], problem)| note(format!("error: {kind} {name}: {problem}")));
        let shown = rendering.outcomes.into_iter().filter(|([_, namespace, _], outcome)| {
            only.as_ref().is_none_or(|only| only.contains(&[namespace.clone(), outcome.environment.clone()]))
        });
        self.output.print_objects(&shown.flat_map(|(_, outcome)| outcome.objects).collect::<Vec<_>>())?;
        Ok(rendering.problems.is_empty())
    }
}

/// Gives each name that the environment answers to, after its organization.
fn promote_all(offline: &Offline, environment: &str) -> Result<Vec<[String; 2]>> {
    let known = offline.store.outlines(Kind::Environment);
    let mut names = Vec::new();
    for found in &known {
        let read = Reader::detached(&offline.store, &found.namespace);
        let own = read.names_of(found);
        if own.contains(&environment) {
            names.extend(own.into_iter().map(|name| [found.namespace.clone(), name.into()]));
        }
    }
    if names.is_empty() {
        bail!(
            "--env: Environment {environment:?} is neither in the files nor a default{}",
            suggestion(environment, known.iter().map(|found| found.name.as_str()))
        );
    }
    for source in Kind::BINDINGS.into_iter().chain([Kind::Deployment]).flat_map(|kind| offline.store.outlines(kind)) {
        let read = Reader::detached(&offline.store, &source.namespace);
        let mut there = names
            .iter()
            .filter(|[namespace, _]| *namespace == source.namespace)
            .flat_map(|[_, name]| read.outlines(source.kind, &source.lineage.component_scope().within(name)));
        if there.all(|found| found.lineage.track != source.lineage.track)
            && let Some(manifest) = read.manifest(source.kind, &source.name)
        {
            offline.put(promoted(&source, &manifest, Value::Null, environment));
        }
    }
    Ok(names)
}
