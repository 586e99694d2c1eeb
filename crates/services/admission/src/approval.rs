//! Whatever changes or removes what runs in a guarded environment, or the guard itself, needs the verb `approve` there.

use std::collections::BTreeSet;

use api_types::{
    DeploymentPipelineSpec, GROUP, Kind, Problem, ProjectSpec, Promotion, Reason, decode,
};
use controller_runtime::{Reader, Writer};
use hierarchy::Scope;
use k8s_openapi::api::authorization::v1::ResourceAttributes;

use crate::{
    reach::{self, Place},
    review::{Review, Version},
};

/// Environments, by their own names.
type Environments = BTreeSet<String>;

/// The `metadata.name` of the Environment that `reference` means.
pub fn own_name(read: &Reader, reference: &str) -> String {
    read.environment(reference)
        .map_or(reference.into(), |found| found.name.clone())
}

fn named_by(read: &Reader, pipeline: &DeploymentPipelineSpec) -> Environments {
    pipeline
        .environments()
        .map(|name| own_name(read, name))
        .collect()
}

fn guarded_by(read: &Reader, pipeline: &DeploymentPipelineSpec) -> Environments {
    pipeline
        .environments()
        .filter(|name| pipeline.requires_approval(name))
        .map(|name| own_name(read, name))
        .collect()
}

fn open_in(read: &Reader, pipeline: &DeploymentPipelineSpec) -> Environments {
    &named_by(read, pipeline) - &guarded_by(read, pipeline)
}

/// The environments on which this write needs the verb.
pub fn needed(review: &Review) -> Environments {
    let read = &review.read;
    let pipelines = read.list::<DeploymentPipelineSpec>(&Scope::organization());
    let anywhere: Environments = pipelines
        .iter()
        .flat_map(|pipeline| guarded_by(read, &pipeline.spec))
        .collect();
    let mut needed = guards_lost(review, &anywhere);
    needed.extend(decided(review).ok().flatten());
    if anywhere.is_empty() {
        return needed;
    }
    for Place {
        project,
        environment,
    } in reach::of(review, &anywhere)
    {
        let environment = own_name(read, &environment);
        // What names no known pipeline gets the strictest of the organization's, or that would be a way round.
        let is_open = read
            .pipeline_of(&project)
            .is_ok_and(|own| open_in(read, &own.spec).contains(&environment));
        needed.extend(
            Some(environment).filter(|environment| anywhere.contains(environment) && !is_open),
        );
    }
    needed
}

/// The environments that a pipeline stops guarding, or that a pipeline or a project gets a way into with no guard.
fn guards_lost(review: &Review, anywhere: &Environments) -> Environments {
    let read = &review.read;
    let pipeline = |version: &Version| match version.summary.kind {
        Kind::DeploymentPipeline => {
            decode::<DeploymentPipelineSpec>(&version.manifest["spec"]).ok()
        }
        Kind::Project => {
            let project = decode::<ProjectSpec>(&version.manifest["spec"]).ok()?;
            Some(
                read.named::<DeploymentPipelineSpec>(project.pipeline())
                    .ok()?
                    .spec
                    .clone(),
            )
        }
        _ => None,
    };
    let is_pipeline = [&review.old, &review.new]
        .into_iter()
        .flatten()
        .any(|found| found.summary.kind == Kind::DeploymentPipeline);
    let [old, new] = [&review.old, &review.new]
        .map(|version| version.as_ref().and_then(pipeline).unwrap_or_default());
    let was_guarded = guarded_by(read, &old);
    let is_guarded = guarded_by(read, &new);
    if !is_pipeline {
        return &was_guarded & &open_in(read, &new);
    }
    // Under another name it is another pipeline, to whoever refers to it.
    let is_renamed = review
        .old
        .as_ref()
        .zip(review.new.as_ref())
        .is_some_and(|(old, new)| old.summary.logical_name != new.summary.logical_name);
    let (kept, was_open) = if is_renamed {
        Default::default()
    } else {
        (is_guarded, open_in(read, &old))
    };
    let opened = &(&open_in(read, &new) - &was_open) & anywhere;
    &(&was_guarded - &kept) | &opened
}

/// The target of a Promotion on which this write gives an approver's decision.
fn decided(review: &Review) -> Result<Option<String>, Problem> {
    let read = |version: &Option<Version>| {
        version
            .as_ref()
            .filter(|version| version.summary.kind == Kind::Promotion)
            .and_then(|version| decode::<Promotion>(&version.manifest).ok())
    };
    let Some(new) = read(&review.new) else {
        return Ok(None);
    };
    let needs_the_verb =
        validation::promotions::check_write(read(&review.old).as_ref(), &new, review.user_name())?;
    Ok(needs_the_verb.then(|| own_name(&review.read, &new.spec.to)))
}

/// Whether the caller has this verb on an Environment.
pub async fn may(
    review: &Review,
    write: &Writer,
    verb: &str,
    environment: &str,
) -> Result<bool, Problem> {
    let attributes = ResourceAttributes {
        verb: Some(verb.into()),
        group: Some(GROUP.into()),
        resource: Some(Kind::Environment.plural().into()),
        namespace: Some(review.read.namespace().into()),
        name: Some(environment.into()),
        ..Default::default()
    };
    write.may(&review.user, attributes).await
}

/// Refuses a request whose user lacks `approve` for an environment that it touches.
pub async fn check(review: &Review, write: &Writer) -> Result<(), Problem> {
    decided(review)?;
    for environment in needed(review) {
        if !may(review, write, "approve", &environment).await? {
            let user = review.user_name();
            let message = format!(
                "{environment} needs approval, and {user} lacks the verb approve on that Environment"
            );
            return Err(Problem::stalled(Reason::ApprovalRequired, message));
        }
    }
    crate::freeze::check(review, write).await
}
