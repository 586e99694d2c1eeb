//! `pavane render`.

use anyhow::Result;
use operations::Offline;

use crate::{
    cluster::Target,
    manifests::{self, Files},
    offline::with_defaults,
    output::{Format, note},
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
    /// Prints the objects.
    pub fn run(self, target: &Target) -> Result<bool> {
        let manifests = manifests::read(&self.files.paths, target.offline_namespace())?;
        let offline = Offline::new(with_defaults(
            manifests
                .into_iter()
                .map(|manifest| manifest.value)
                .collect(),
        ));
        let only = self
            .env
            .as_ref()
            .map(|environment| offline.promote_all(environment))
            .transpose()?;
        let rendering = offline.render();
        for ([kind, _, name], warning) in &rendering.warnings {
            note(format!("warning: {kind} {name}: {warning}"));
        }
        for ([kind, _, name], problem) in &rendering.problems {
            note(format!("error: {kind} {name}: {problem}"));
        }
        let shown = rendering
            .outcomes
            .into_iter()
            .filter(|([_, namespace, _], outcome)| {
                only.as_ref().is_none_or(|only| {
                    only.contains(&[namespace.clone(), outcome.environment.clone()])
                })
            });
        self.output.print_objects(
            &shown
                .flat_map(|(_, outcome)| outcome.objects)
                .collect::<Vec<_>>(),
        )?;
        Ok(rendering.problems.is_empty())
    }
}
