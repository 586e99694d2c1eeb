//! `pavane import`.

use anyhow::{Result, ensure};

use crate::{
    cluster::Target,
    import::{compose, kubernetes, openchoreo},
    manifests::{self, Files},
    output::{Format, note, printable},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Args {
    /// Prints the manifests, and what is not carried over.
    pub fn run(self, target: &Target) -> Result<bool> {
        let mut composed = Vec::new();
        let mut objects = Vec::new();
        for path in manifests::files(&self.files.paths)? {
            let name = path.display().to_string();
            let text = manifests::text(&path)?;
            let mut documents = manifests::parse_plain(&name, &text)?;
            documents.retain(|document| !document.is_null());
            if documents.iter().any(|document| {
                document.get("services").is_some() && document.get("kind").is_none()
            }) {
                composed.extend(
                    documents
                        .into_iter()
                        .map(|document| (path.clone(), document)),
                )
            } else {
                objects.extend(manifests::parse(&name, &text)?)
            }
        }
        let is_alone = composed.is_empty() || (composed.len() == 1 && objects.is_empty());
        ensure!(
            is_alone,
            "give one Compose file and nothing else; docker compose config joins several"
        );
        let imported = match composed.pop() {
            Some((path, document)) => {
                let outer = std::env::vars_os().filter_map(|(name, value)| {
                    Some((name.into_string().ok()?, value.into_string().ok()?))
                });
                compose::import(&path, document, outer.collect(), target)?
            }
            None if objects.iter().any(openchoreo::is_of_1_2) => openchoreo::import(&objects),
            None => kubernetes::import(&objects, target)?,
        };
        for text in &imported.notes {
            note(printable(text));
        }
        self.output.print_objects(&imported.manifests)
    }
}
