//! What a promotion copies, and where it may lead.

use std::sync::Arc;

use api_types::{
    DeploymentPipelineSpec, Problem, ProjectSpec, PromotionTarget, Reason, digests_agree, labels,
    names,
};
use hierarchy::{Summary, View};

use crate::{Effective, Placement};

/// The environments from which the pipeline promotes to `target`, each with that one as the path spells it.
pub fn paths_to<'a>(
    view: &View,
    pipeline: &'a DeploymentPipelineSpec,
    target: &str,
) -> Vec<(&'a str, &'a str)> {
    let paths = pipeline.edges().map(|(from, to)| (from, to.name.as_str()));
    paths
        .filter(|(_, to)| view.is_same_environment(to, target))
        .collect()
}

/// A Binding or Deployment goes only where its project's pipeline leads.
pub fn check_on_pipeline(
    view: &View,
    pipeline: &DeploymentPipelineSpec,
    target: &str,
) -> Result<(), Problem> {
    if pipeline
        .environments()
        .any(|name| view.is_same_environment(name, target))
    {
        Ok(())
    } else {
        Err(Problem::invalid(
            "its environment",
            format!("{target:?} is not on the project's pipeline; add a path to it"),
        ))
    }
}

/// A promotion goes only along a path.
pub fn check_path(
    view: &View,
    pipeline: &DeploymentPipelineSpec,
    from: &str,
    to: &str,
) -> Result<(), Problem> {
    if paths_to(view, pipeline, to)
        .iter()
        .any(|(source, _)| view.is_same_environment(source, from))
    {
        Ok(())
    } else {
        Err(Problem::invalid(
            labels::PROMOTED_FROM,
            format!("the project's pipeline has no path from {from} to {to}"),
        ))
    }
}

/// The name of what the first promotion of `source` to an environment makes.
pub fn name_in(source: &Summary, environment: &str) -> String {
    let stem = source
        .name
        .strip_suffix(&format!("-{}", source.lineage.environment))
        .unwrap_or(&source.name);
    names::as_name(&format!("{stem}-{environment}"))
}

/// `target` with what `source` runs. With no target, or one of another kind, it is a new object in `environment`.
pub fn promoted(
    summary: &Summary,
    source: &Placement,
    target: Option<&Placement>,
    environment: &str,
) -> Placement {
    let is_alike = |target: &&Placement| target.kind() == source.kind();
    let mut target = target
        .filter(is_alike)
        .cloned()
        .unwrap_or_else(|| empty(summary, source, environment));
    carry(&source.as_it_runs(), &mut target);
    target.set_annotation(labels::PROMOTION, None);
    target.annotate(labels::PROMOTED_FROM, summary.lineage.environment.clone());
    target
}

/// Gives `target` what travels of `source`, if the two are of one kind.
pub fn carry(source: &Placement, target: &mut Placement) {
    target.set_annotation(labels::ROLLED_BACK, None);
    target.set_annotation(labels::ROLLED_BACK_FROM, None);
    target.promote_from(source);
}

/// The values and the Secrets that a promoted object would run without.
pub fn left_out(view: &View, placement: &Placement) -> Vec<Problem> {
    let mut missing = placement.values_left_out(view);
    if let Some(summary) = Summary::of_manifest(&placement.to_value()) {
        missing.extend(missing_secrets(view, &summary, placement));
    }
    missing
}

/// The project's Secrets, and their keys, that only other environments have. One that no environment has may be made on
/// the plane by somebody else.
fn missing_secrets(view: &View, summary: &Summary, placement: &Placement) -> Vec<Problem> {
    let environment = &summary.lineage.environment;
    let project = view
        .named::<ProjectSpec>(&summary.lineage.project)
        .unwrap_or_default();
    let details = &project.status.details;
    let mut missing = Vec::new();
    for (name, key) in Effective::of(view, summary, placement).secrets() {
        let lacking = match details.secret(&name, |own| view.is_same_environment(own, environment))
        {
            None if details.secrets.iter().any(|other| other.name == name) => {
                format!("Secret {name}")
            }
            Some(here) if let Some(key) = key.filter(|key| !here.keys.contains(key)) => {
                format!("the key {key} of Secret {name}")
            }
            _ => continue,
        };
        let message = format!(
            "{environment} lacks {lacking}; pavane secret set {name} --env {environment} adds it"
        );
        missing.push(Problem::waiting(Reason::InvalidConfiguration, message));
    }
    missing
}

/// Whether `target` has all that a promotion of `source` would carry.
pub fn has_it(target: &Placement, source: &Placement) -> bool {
    content(target) == content(source)
        && digests_agree(
            target.as_it_runs().pinned_images(),
            source.as_it_runs().pinned_images(),
        )
}

/// A hash of what travels, but for the images' digests.
pub fn content(placement: &Placement) -> String {
    let mut bare = placement.blank();
    carry(placement, &mut bare);
    names::digest(&bare.as_revision().to_string(), 16)
}

/// What an earlier promotion has made. Where the source has siblings, each has its own target, known by its name.
pub fn target_of(
    view: &View,
    source: &Summary,
    environment: &str,
) -> Result<Option<Arc<Summary>>, Problem> {
    let component = view.require_component(&source.lineage.project, &source.lineage.component)?;
    let alike = |environment: &str| {
        let mut all = view.parts_of(&component, &[source.kind]);
        all.retain(|found| {
            found.lineage.track == source.lineage.track
                && view.is_same_environment(&found.lineage.environment, environment)
        });
        all
    };
    let is_alone = alike(&source.lineage.environment).len() == 1;
    let targets = alike(environment);
    let named = targets
        .iter()
        .find(|found| found.name == name_in(source, environment));
    Ok(if is_alone {
        named.or(targets.first())
    } else {
        named
    }
    .cloned())
}

/// The rules of the project's path between two environments.
pub fn path(view: &View, project: &str, from: &str, to: &str) -> Result<PromotionTarget, Problem> {
    let pipeline = view.pipeline_of(project)?;
    let is_it = |(source, target): &(&str, &PromotionTarget)| {
        view.is_same_environment(source, from) && view.is_same_environment(&target.name, to)
    };
    let found = pipeline
        .spec
        .edges()
        .find(is_it)
        .map(|(_, target)| target.clone());
    let target = found.ok_or_else(|| {
        Problem::invalid(
            "spec.to",
            format!("the project's pipeline has no path from {from} to {to}"),
        )
    })?;
    // A guard on any way into an environment is one on every way.
    let requires_approval = view
        .environment_names(to)
        .iter()
        .any(|name| pipeline.spec.requires_approval(name));
    Ok(PromotionTarget {
        requires_approval,
        ..target
    })
}

/// The object that places the component of `source` in `environment`, before anything is promoted to it.
fn empty(summary: &Summary, source: &Placement, environment: &str) -> Placement {
    let mut empty = source.blank();
    let metadata = empty.metadata_mut();
    metadata.namespace = Some(summary.namespace.clone());
    metadata.name = Some(name_in(summary, environment));
    metadata.labels = Some(labels::of(
        summary
            .lineage
            .labels()
            .chain([(labels::ENVIRONMENT, environment)]),
    ));
    empty.place_like(source, environment);
    empty
}
