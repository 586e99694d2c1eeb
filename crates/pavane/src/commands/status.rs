//! `pavane status`.

use anyhow::Result;
use api_types::Kind;
use hierarchy::{Outline, Scope};
use serde_json::{Value, json};

use crate::{
    caveats,
    cluster::Target,
    output::{Format, Screen, note, table},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this component
    name: Option<String>,
    /// Keep showing it as it changes
    #[arg(short, long)]
    watch: bool,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (view, mut screen, mut last) = (View::open(target).await?, Screen::default(), None);
        loop {
            let components = match &self.name {
                Some(name) => vec![view.named(Kind::Component, name)?],
                None => view.read.outlines(Kind::Component, &Scope::organization()),
            };
            let rows: Vec<Value> = components.iter().flat_map(|component| rows(&view, component)).collect();
            let mut columns = vec!["component", "environment", "health", "image", "address"];
            columns.extend(rows.iter().any(|row| row["note"].is_string()).then_some("note"));
            let text = table(&columns, &rows);
            match self.output {
                _ if last.as_ref() == Some(&rows) => {}
                Some(format) => drop(format.print(&json!(rows))?),
                None if rows.is_empty() => note(format!(
                    "There is no component in the organization {}; pavane init writes one.",
                    view.cluster.namespace
                )),
                None if self.watch => screen.show(text),
                None => crate::output::say(text),
            }
            if !self.watch {
                return Ok(true);
            }
            last = Some(rows);
            view.change().await;
        }
    }
}

fn rows(view: &View, component: &Outline) -> Vec<Value> {
    let pipeline = view.pipeline(component).unwrap_or_default();
    let (order, mut placed) = (pipeline.ordered().unwrap_or_default(), view.placements(component));
    // A hand-written Release has a row only where nothing else speaks for the component.
    let releases = view.own_releases(component);
    let is_with = |release: &Outline, other: &Outline| {
        view.read.environment_name(&release.lineage.environment)
            == view.read.environment_name(&other.lineage.environment)
    };
    for release in &releases {
        if !placed.iter().any(|other| is_with(release, other)) {
            placed.push(release.clone());
        }
    }
    placed.sort_by_key(|found| order.iter().position(|name| *name == found.lineage.environment).unwrap_or(usize::MAX));
    let row = |of: &Outline| {
        let manifest = view.manifest(of);
        let beside = Vec::from_iter(releases.iter().filter(|release| is_with(release, of)));
        let problem = of.readiness().err().or_else(|| beside.iter().find_map(|release| release.readiness().err()));
        let mut caveats = caveats::of(&manifest);
        caveats.extend(
            beside
                .iter()
                .filter(|release| release.uid != of.uid)
                .flat_map(|release| caveats::of(&view.manifest(release))),
        );
        let fault = caveats.iter().find(|caveat| caveat.is_fault).map(|caveat| &caveat.reason);
        let notes = caveats.iter().map(|caveat| caveat.message.clone());
        let notes = Vec::from_iter(notes.chain(beside.iter().map(|release| format!("hand-written {release}"))));
        json!({
            "project": component.lineage.project, "component": component.name, "kind": of.kind.name(), "name": of.name,
            "environment": Some(&of.lineage.environment).filter(|name| !name.is_empty()),
            "ready": problem.is_none(), "health": problem.as_ref().map(|problem| &problem.reason).or(fault).map_or("Ready", String::as_str),
            "message": of.ready.as_ref().map(|ready| &ready.message),
            "image": manifest["status"]["image"], "address": manifest["status"]["address"],
            "note": (!notes.is_empty()).then(|| notes.join("; ")),
        })
    };
    if placed.is_empty() { vec![row(component)] } else { placed.iter().map(|found| row(found)).collect() }
}
