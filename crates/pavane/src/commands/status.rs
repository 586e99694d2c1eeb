//! `pavane status`.

use anyhow::Result;
use api_types::Kind;
use hierarchy::{Outline, Scope};
use serde_json::{Value, json};

use crate::{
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
            let text = table(&["component", "environment", "health", "image", "address"], &rows);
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
    placed.extend(view.parts(component, &[Kind::Release]).into_iter().filter(|release| release.controller.is_none()));
    placed.sort_by_key(|found| order.iter().position(|name| *name == found.lineage.environment).unwrap_or(usize::MAX));
    let row = |of: &Outline| {
        let (status, problem) = (view.manifest(of)["status"].clone(), of.readiness().err());
        json!({
            "project": component.lineage.project, "component": component.name, "kind": of.kind.name(), "name": of.name,
            "environment": Some(&of.lineage.environment).filter(|name| !name.is_empty()),
            "ready": problem.is_none(), "health": problem.as_ref().map_or("Ready", |problem| &problem.reason),
            "message": of.ready.as_ref().map(|ready| &ready.message), "image": status["image"], "address": status["address"],
        })
    };
    if placed.is_empty() { vec![row(component)] } else { placed.iter().map(|found| row(found)).collect() }
}
