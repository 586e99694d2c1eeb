//! `pavane validate`.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use api_types::{Kind, Problem, Reason, Remedy};
use controller_runtime::Reader;
use hierarchy::{Scope, Summary};
use operations::{Offline, Rendering, suggestion};
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    manifests::{self, Files, Manifest, identity},
    offline::with_defaults,
    output::{Format, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Count warnings as errors, such as a reference to something that is neither in the files nor a default
    #[arg(long)]
    strict: bool,
    /// Print data in place of lines
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Default)]
struct Findings {
    all: Vec<Value>,
}

impl Findings {
    fn add(&mut self, about: &Manifest, severity: &str, message: String) {
        let line = about.line(message.split(": ").next().unwrap_or_default());
        let text = format!("{}: {message}", about.locate(&message));
        self.all.push(json!({ "severity": severity, "file": about.file, "line": line, "kind": about.kind(), "name": about.name(), "message": message, "text": text }));
    }

    fn count(&self, severity: &str) -> usize {
        self.all
            .iter()
            .filter(|finding| finding["severity"] == severity)
            .count()
    }
}

impl Args {
    /// Prints the findings. `false` if the files are refused.
    pub fn run(self, target: &Target) -> Result<bool> {
        let mut findings = Findings::default();
        let mut all = Vec::new();
        for path in manifests::files(&self.files.paths)? {
            match manifests::read_file(&path) {
                Ok(found) => all.extend(found.into_iter().map(|manifest| manifest.settle(target.offline_namespace()))),
                Err(error) => findings.all.push(
                    json!({ "severity": "error", "file": path.display().to_string(), "text": format!("{error:#}") }),
                ),
            }
        }
        anyhow::ensure!(
            !all.is_empty() || !findings.all.is_empty(),
            "there is no object in the files"
        );
        check(&all, &mut findings);
        let errors = findings.count("error");
        let warnings = findings.count("warning");
        match self.output {
            Some(format) => {
                format.print(&json!({ "objects": all.len(), "findings": findings.all }))?;
            }
            None => {
                let word = |finding: &Value, key: &str| {
                    printable(finding[key].as_str().unwrap_or_default())
                };
                for finding in &findings.all {
                    say(format!(
                        "{}: {}",
                        word(finding, "severity"),
                        word(finding, "text")
                    ));
                }
                let counted = [
                    (all.len(), "object"),
                    (errors, "error"),
                    (warnings, "warning"),
                ];
                say(counted
                    .map(|(count, noun)| {
                        format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
                    })
                    .join(", "));
            }
        }
        Ok(errors == 0 && (!self.strict || warnings == 0))
    }
}

fn check(all: &[Manifest], findings: &mut Findings) {
    let offline = Offline::new(with_defaults(
        all.iter().map(|manifest| manifest.value.clone()).collect(),
    ));
    let mut by_identity = BTreeMap::new();
    let mut by_name = HashMap::new();
    for manifest in all {
        let errors = manifest.schema_errors();
        let summary = if errors.is_empty() {
            Summary::of_manifest(&manifest.value)
        } else {
            None
        };
        for error in errors {
            findings.add(manifest, "error", error);
        }
        let Some(summary) = summary else { continue };
        let place = |other: &Manifest| format!("{}:{}", other.file, other.line(""));
        if let Some(other) = by_identity.insert(identity(&manifest.value), manifest) {
            findings.add(
                manifest,
                "warning",
                format!("metadata.name: it replaces the one at {}", place(other)),
            );
        } else if let Some(other) = by_name.insert(
            (
                summary.kind,
                summary.namespace.clone(),
                summary.siblings().named(&summary.logical_name),
            ),
            manifest,
        ) {
            findings.add(
                manifest,
                "error",
                format!(
                    "metadata.labels: the object at {} has the name {:?} too; choose another",
                    place(other),
                    summary.logical_name
                ),
            );
        }
        check_alone(
            &Reader::detached(&offline.store, summary.org()),
            &summary,
            manifest,
            findings,
        );
    }
    if findings.count("error") == 0 {
        check_together(offline.render(), &by_identity, findings);
    }
}

/// The faults of one object, and its references that lead nowhere.
fn check_alone(read: &Reader, summary: &Summary, manifest: &Manifest, findings: &mut Findings) {
    let mut faults = validation::faults(summary, &manifest.value);
    // A Resource tries its class out itself.
    if faults.is_empty() && summary.kind != Kind::ResourceClass {
        faults = validation::faults_among(read, summary, &manifest.value);
    }
    for fault in faults {
        findings.add(manifest, "error", fault.message);
    }
    for validation::Reference {
        field,
        kind,
        scopes,
        name,
    } in validation::references(summary, &manifest.value)
    {
        if scopes
            .iter()
            .all(|scope| read.resolve(kind, scope, &name).is_err())
        {
            let known = read.summaries(kind, &Scope::organization());
            let others = known
                .iter()
                .map(|found| found.logical_name.as_str())
                .filter(|other| *other != name);
            let nearest = suggestion(&name, others);
            findings.add(
                manifest,
                "warning",
                format!("{field}: {kind} {name:?} is neither in the files nor a default{nearest}"),
            );
        }
    }
    for caution in validation::cautions(summary.kind, &manifest.value) {
        findings.add(manifest, "warning", caution);
    }
}

/// What only shows when the objects are put together. A missing parent or class has been reported already.
fn check_together(
    rendering: Rendering,
    by_identity: &BTreeMap<[String; 3], &Manifest>,
    findings: &mut Findings,
) {
    let is_reported = |problem: &Problem| match Reason::parse(&problem.reason) {
        Some(Reason::NotFound(kind)) => kind != Kind::Workload,
        Some(Reason::ArtifactNotFound | Reason::ArtifactBuildNotFound | Reason::SecretNotFound) => {
            true
        }
        _ => false,
    };
    let left_out = rendering
        .left_out
        .iter()
        .filter(|(_, problem)| is_reported(problem));
    let reported = Vec::from_iter(
        left_out.map(|(about, problem)| (about.clone(), Rendering::warning_of(problem))),
    );
    let problems = rendering
        .problems
        .into_iter()
        .filter(|(_, problem)| !is_reported(problem));
    let problems = problems.map(|(about, problem)| {
        (
            about,
            if problem.remedy == Remedy::Edit {
                "error"
            } else {
                "warning"
            },
            problem.message,
        )
    });
    let warnings = rendering
        .warnings
        .into_iter()
        .filter(|warning| !reported.contains(warning))
        .map(|(about, warning)| (about, "warning", warning));
    for ([kind, namespace, name], severity, message) in problems.chain(warnings) {
        // What a controller would make is reported at the object that it is made from.
        let from = |kind: &str| by_identity.get(&[kind.into(), namespace.clone(), name.clone()]);
        match from(&kind).or(from(kind.trim_end_matches("Binding"))) {
            Some(manifest) => findings.add(manifest, severity, message),
            None => findings.all.push(json!({ "severity": severity, "kind": kind, "name": name, "message": message, "text": format!("{kind} {name}: {message}") })),
        }
    }
}
