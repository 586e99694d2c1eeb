//! `pavane wait`.

use std::time::Duration;

use anyhow::{Result, ensure};
use api_types::{ComponentSpec, Kind, Problem, duration};
use hierarchy::{Scope, Summary};
use operations::ControlPlane;
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    output::{Format, note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The components [default: all, or those of --project]
    names: Vec<String>,
    /// Only in this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// How long to wait; exits 1 after that
    #[arg(long, default_value = "5m", value_parser = duration::parse)]
    timeout: Duration,
    /// Print the outcome as data
    #[arg(short, long)]
    output: Option<Format>,
}

/// Waits for the objects that `is_meant` picks, and prints their progress. Gives what is still not Ready.
pub async fn follow(
    plane: &ControlPlane,
    is_meant: impl Fn(&Summary) -> bool,
    is_enough: impl Fn(&[Problem]) -> bool,
    timeout: Duration,
) -> Vec<Problem> {
    operations::wait(plane, is_meant, is_enough, timeout, |problem| {
        note(format!("… {}", printable(&problem.message)))
    })
    .await
}

/// Whether it is, or is part of, a component that has nothing to run until somebody starts its first Build.
pub fn awaits_a_build(plane: &ControlPlane, found: &Summary) -> bool {
    let name = if found.kind == Kind::Component {
        &found.name
    } else {
        &found.lineage.component
    };
    let Ok(component) = plane.read.resolve(
        Kind::Component,
        &Scope::project(&found.lineage.project),
        name,
    ) else {
        return false;
    };
    plane
        .read
        .full_object::<ComponentSpec>(&component)
        .is_some_and(|whole| whole.spec.build.is_some())
        && plane
            .read
            .parts_of(
                &component,
                &[Kind::Workload, Kind::Build, Kind::DeployableArtifact],
            )
            .is_empty()
}

/// Whether it is the component, or a part of it.
pub fn is_of(found: &Summary, component: &Summary) -> bool {
    found.uid == component.uid
        || (found.lineage.project == component.lineage.project
            && component
                .names()
                .any(|name| name == found.lineage.component))
}

/// Like [`conclude`], but a canary that pauses as planned is no failure. Gives what to say of each such pause.
pub fn conclude_with_pauses(problems: Vec<Problem>) -> Result<Vec<String>> {
    let (paused, failures): (Vec<_>, Vec<_>) = problems.into_iter().partition(Problem::is_a_pause);
    conclude(&failures)?;
    let told =
        |pause: &Problem| format!("A canary pauses as planned: {}.", printable(&pause.message));
    Ok(paused.iter().map(told).collect())
}

/// Problems as JSON.
pub fn records(problems: &[Problem]) -> Value {
    problems
        .iter()
        .map(|problem| json!({ "reason": problem.reason, "message": problem.message }))
        .collect()
}

/// Fails with the causes, if there are any.
pub fn conclude(problems: &[Problem]) -> Result<()> {
    // One may quote a program's output.
    let lines =
        |problem: &Problem| Vec::from_iter(problem.message.lines().map(printable)).join("\n    ");
    let causes = String::from_iter(
        problems
            .iter()
            .map(|problem| format!("\n  {}: {}", problem.reason, lines(problem))),
    );
    ensure!(problems.is_empty(), "it is not Ready:{causes}");
    Ok(())
}

impl Args {
    /// Waits. `false` if something is not Ready in the end.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let named = self
            .names
            .iter()
            .map(|name| plane.named(Kind::Component, name))
            .collect::<Result<Vec<_>>>()?;
        let is_here = |found: &Summary| {
            self.env.as_ref().is_none_or(|environment| {
                plane
                    .read
                    .is_same_environment(&found.lineage.environment, environment)
            })
        };
        if let Some(environment) = &self.env {
            check_deployed(&plane, &named, environment)?;
        }
        let components = if named.is_empty() {
            plane.components()?
        } else {
            named
        };
        // With no Binding yet, only its maker can say why.
        let is_unbound = |found: &Summary| match found.kind {
            Kind::Component => {
                operations::types::is_typed(&plane, found)
                    && plane.parts(found, &Kind::BINDINGS).is_empty()
            }
            kind => {
                Kind::RUNNABLES.contains(&kind)
                    && !plane
                        .read
                        .any(&Kind::BINDINGS, &found.lineage.component_scope())
            }
        };
        let is_meant = |found: &Summary| {
            found.kind != Kind::Build
                && (is_here(found) || is_unbound(found))
                && components.iter().any(|component| is_of(found, component))
        };
        let problems = follow(&plane, is_meant, |_| false, self.timeout).await;
        match self.output {
            Some(format) => {
                format.print(
                    &json!({ "ready": problems.is_empty(), "problems": records(&problems) }),
                )?;
            }
            None if problems.is_empty() => say("All of it is Ready."),
            None => {}
        }
        conclude(&problems).map(|()| true)
    }
}

/// Refuses to wait for a component that is not in the environment, and will not come there by itself.
fn check_deployed(
    plane: &operations::ControlPlane,
    components: &[std::sync::Arc<Summary>],
    environment: &str,
) -> Result<()> {
    let read = &plane.read;
    plane.named(Kind::Environment, environment)?;
    for component in components {
        let placed = read.parts_of(
            component,
            &[&Kind::PLACEMENTS[..], &[Kind::Release]].concat(),
        );
        let is_there = placed
            .iter()
            .any(|found| read.is_same_environment(&found.lineage.environment, environment));
        let is_coming = read.is_entry(&component.lineage.project, environment)?;
        ensure!(
            is_there || is_coming,
            "{component} is not deployed in {environment}"
        );
    }
    Ok(())
}
