//! Copies what runs in one environment to the next.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use api_types::Kind;
use hierarchy::Summary;
use plan::{Placement, promotion};

use crate::{Change, ControlPlane, Selector};

/// A request to copy what runs into another environment.
#[derive(Clone, Debug)]
pub struct Promotion {
    pub which: Selector,
    pub to: String,
    /// Needed where the pipeline has several ways.
    pub from: Option<String>,
    /// Promote even what is not Ready, or lacks a value that it refers to.
    pub force: bool,
}

/// The change that carries a promotion out.
pub fn promote(plane: &ControlPlane, asked: &Promotion) -> Result<Change> {
    let (source, environment) = source(plane, asked)?;
    if !asked.force {
        source
            .readiness()
            .context("it is not Ready where it comes from; wait, or pass --force")?;
    }
    let current = promotion::target_of(&plane.read, &source, &environment)?;
    let old = current
        .as_ref()
        .map(|current| plane.placement(current))
        .transpose()?;
    let new = promotion::promoted(
        &source,
        &plane.placement(&source)?,
        old.as_ref(),
        &environment,
    );
    if !asked.force {
        check_complete(plane, &new)?;
    }
    Change::of(plane, current.as_deref(), &new)
}

/// What is promoted, and the environment that it goes to as the pipeline spells that.
fn source(
    plane: &ControlPlane,
    Promotion {
        which, to, from, ..
    }: &Promotion,
) -> Result<(Arc<Summary>, String)> {
    let pipeline = plane
        .read
        .pipeline_of(&which.component(plane)?.lineage.project)?;
    plane.named(Kind::Environment, to)?;
    let mut ways = promotion::paths_to(&plane.read, &pipeline.spec, to);
    ways.retain(|(source, _)| {
        from.as_ref()
            .is_none_or(|only| plane.read.is_same_environment(only, source))
    });
    let Some((_, environment)) = ways.first() else {
        let paths = Vec::from_iter(
            pipeline
                .spec
                .edges()
                .map(|(from, to)| format!("{from} to {}", to.name)),
        );
        bail!(
            "the project's pipeline has no such path to {to}; it has {}",
            paths.join(", ")
        );
    };
    let sources = ways
        .iter()
        .filter_map(|(from, _)| which.find(plane, from).transpose())
        .collect::<Result<Vec<_>>>()?;
    let name = &which.component;
    match sources.as_slice() {
        [only] => Ok((only.clone(), environment.to_string())),
        [] => {
            let environments = Vec::from_iter(ways.iter().map(|(from, _)| *from));
            bail!(
                "{name} is not deployed in {}; promote it there first",
                environments.join(" or ")
            )
        }
        _ => bail!("{name} can reach {to} from several environments; choose with --from"),
    }
}

/// Refuses a Binding from which a reference would be left out.
fn check_complete(plane: &ControlPlane, promoted: &Placement) -> Result<()> {
    let missing = promotion::left_out(&plane.read, promoted)
        .into_iter()
        .map(|problem| problem.message);
    let missing = Vec::from_iter(missing).join("; ");
    ensure!(
        missing.is_empty(),
        "it would run without a value that it refers to; correct that, or pass --force: {missing}"
    );
    Ok(())
}
