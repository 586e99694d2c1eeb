//! What is refused, and what is warned of.

use api_types::{EnvironmentSpec, Kind, Owner, Problem, Reason, items, labels};
use controller_runtime::{Reader, Turns, Writer};
use hierarchy::{Scope, Summary};
use k8s_openapi::api::core::v1::Namespace;

use crate::{
    approval, in_use,
    review::{Allowed, DEPLOYING, Review, Version},
};

/// Runs every check on a request. `Ok` carries the warnings.
pub async fn verdict(review: &Review, write: &Writer, turns: &Turns) -> Result<Allowed, Problem> {
    let Some(new) = &review.new else {
        if let Some(old) = &review.old {
            deletion(&review.read, old, write).await?;
            in_use::check_resource(review, write, &old.summary).await?;
        }
        approval::check(review, write).await?;
        in_use::check_secret(review, write).await?;
        return Ok(Allowed {
            warnings: dropped_claims(review),
            patch: None,
        });
    };
    let mut problems = if validation::involves_expressions(new.summary.kind, &new.manifest) {
        let (read, old, own) = (review.read.clone(), review.old.clone(), new.clone());
        in_turn(turns, &new.summary, move || {
            new_faults(&read, old.as_ref(), &own)
        })
        .await?
    } else {
        new_faults(&review.read, review.old.as_ref(), new)
    };
    problems.extend(promotion(review, new).err());
    problems.extend(second_binding(review, new));
    Problem::join(problems)?;
    crate::copies::check(review, write).await?;
    crate::types::check(review, write, turns).await?;
    if crate::recovery::of(review, write).await?.is_none() {
        approval::check(review, write).await?;
    }
    if !review.changes_spec(new) {
        return Ok(Allowed::default());
    }
    Ok(Allowed {
        warnings: warnings(review, new),
        patch: None,
    })
}

/// One thread answers every tenant, so slow work is done beside it, and for each project one write at a time.
pub async fn in_turn<T: Send + 'static>(
    turns: &Turns,
    of: &Summary,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let turn = turns
        .wait(&format!("{}/{}", of.namespace, of.lineage.project))
        .await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await
        .map_err(|error| Problem::retry(Reason::InternalError, error))
}

/// What may yet be put right, or is likely a mistake.
fn warnings(review: &Review, new: &Version) -> Vec<String> {
    let is_met = |reference: &validation::Reference| {
        reference.scopes.iter().any(|scope| {
            review
                .read
                .resolve(reference.kind, scope, &reference.name)
                .is_ok()
        })
    };
    let missing = validation::references(&new.summary, &new.manifest)
        .into_iter()
        .filter(|reference| !is_met(reference));
    let missing = missing.map(|reference| {
        format!(
            "{}: {} {:?} does not exist yet",
            reference.field, reference.kind, reference.name
        )
    });
    let warnings = missing
        .chain(validation::cautions(new.summary.kind, &new.manifest))
        .chain(dropped_claims(review))
        .map(|warning| format!("{}: {warning}", new.summary));
    warnings.collect()
}

/// The faults that a write brings. One that `old` has too is let be.
fn new_faults(read: &Reader, old: Option<&Version>, new: &Version) -> Vec<Problem> {
    let mut problems = faults(read, new);
    if let Some(old) = old {
        if !problems.is_empty() {
            let known = faults(read, old);
            problems.retain(|problem| !known.contains(problem));
        }
        problems.extend(validation::changes(
            (&old.summary, &old.manifest),
            (&new.summary, &new.manifest),
        ));
        // While something of the component is not Ready, the larger size may be what its claim has never got.
        let placements =
            read.summaries_of(&Kind::PLACEMENTS, &new.summary.lineage.component_scope());
        if placements.iter().all(|placed| placed.readiness().is_ok()) {
            problems.extend(validation::shrinking(&old.manifest, &new.manifest));
        }
    }
    problems
}

fn dropped_claims(review: &Review) -> Vec<String> {
    let [old, new] = [&review.old, &review.new].map(|version| {
        let release = version
            .iter()
            .filter(|version| version.summary.kind == Kind::Release);
        release
            .flat_map(|release| items(&release.manifest["spec"]["resources"]))
            .map(|resource| &resource["object"])
    });
    validation::dropped_claims(old, new)
}

fn second_binding(review: &Review, Version { summary, .. }: &Version) -> Option<Problem> {
    let lineage = &summary.lineage;
    let arrives = review
        .old
        .as_ref()
        .is_none_or(|old| old.summary.lineage.environment != lineage.environment);
    (arrives && Kind::BINDINGS.contains(&summary.kind)).then_some(())?;
    let owner = Owner::new(&lineage.project, &lineage.component);
    plan::other_binding(
        &review.read,
        &owner,
        &lineage.environment,
        (summary.kind, &summary.name),
    )
    .err()
}

fn faults(read: &Reader, Version { summary, manifest }: &Version) -> Vec<Problem> {
    let mut problems = validation::faults(summary, manifest);
    problems.extend(validation::faults_among(read, summary, manifest));
    let siblings = read.summaries(
        summary.kind,
        &summary.siblings().named(&summary.logical_name),
    );
    let is_namesake = |other: &&std::sync::Arc<Summary>| {
        other.name != summary.name && !other.deleting && other.logical_name == summary.logical_name
    };
    if let Some(other) = siblings.iter().find(is_namesake)
        && summary.kind.is_namespaced()
    {
        problems.push(Problem::invalid(
            format!("metadata.labels.{}", labels::NAME),
            format!(
                "{other} has the name {:?} too; choose another",
                summary.logical_name
            ),
        ));
    }
    problems.extend(taken_name(read, summary));
    problems
}

/// Refuses a Component that would share a name which a rename has given, to it or to another.
fn taken_name(read: &Reader, summary: &Summary) -> Option<Problem> {
    if summary.kind != Kind::Component {
        return None;
    }
    summary.names().find_map(|name| {
        let is_new = |component: &Summary| component.new_names.iter().any(|new| new == name);
        let namesakes = read.summaries(Kind::Component, &summary.siblings().named(name));
        let other = namesakes
            .iter()
            .find(|other| other.name != summary.name && (is_new(summary) || is_new(other)))?;
        Some(Problem::invalid(
            "metadata",
            format!("{other} has the name {name:?} too; choose another"),
        ))
    })
}

/// A Binding or Deployment goes only where its project's pipeline leads, and a promotion only along a path.
fn promotion(review: &Review, new: &Version) -> Result<(), Problem> {
    let read = &review.read;
    let lineage = &new.summary.lineage;
    if !Kind::PLACEMENTS.contains(&new.summary.kind) {
        return Ok(());
    }
    let Some(pipeline) = read.pipeline_of(&lineage.project).ok() else {
        return Ok(());
    };
    if review
        .old
        .as_ref()
        .is_none_or(|old| old.summary.lineage.environment != lineage.environment)
    {
        plan::promotion::check_on_pipeline(read, &pipeline.spec, &lineage.environment)?;
    }
    let source = |version: &Version| {
        version.manifest["metadata"]["annotations"][labels::PROMOTED_FROM]
            .as_str()
            .map(String::from)
    };
    match source(new).filter(|from| review.old.as_ref().and_then(source).as_ref() != Some(from)) {
        Some(from) => {
            plan::promotion::check_path(read, &pipeline.spec, &from, &lineage.environment)
        }
        None => Ok(()),
    }
}

/// Refuses the deletion of an Environment or DataPlane that would take down something in production.
async fn deletion(
    read: &Reader,
    Version { summary, manifest }: &Version,
    write: &Writer,
) -> Result<(), Problem> {
    let names = read.names_of(summary);
    let environments = match summary.kind {
        Kind::Environment => Vec::from_iter(read.get::<EnvironmentSpec>(&summary.name)),
        Kind::DataPlane => names
            .iter()
            .flat_map(|name| read.list(&Scope::referring("spec", name)))
            .collect(),
        _ => Vec::new(),
    };
    let production = environments
        .iter()
        .filter(|environment| environment.spec.is_production);
    let mut running = production
        .flat_map(|found| [found.name(), found.logical_name()])
        .flat_map(|name| read.summaries_of(&DEPLOYING, &Scope::environment(name)));
    let allowed = summary.deleting
        || manifest["metadata"]["annotations"][labels::CASCADE] == "true"
        || read
            .summary(Kind::Organization, read.namespace())
            .is_some_and(|organization| organization.deleting);
    if allowed {
        return Ok(());
    }
    let Some(victim) = running.find(|found| !found.deleting) else {
        return Ok(());
    };
    let namespace = Writer::call(
        "read the namespace",
        kube::Api::<Namespace>::all(write.client.clone()).get(read.namespace()),
    )
    .await?;
    namespace.metadata.deletion_timestamp.map(drop).ok_or_else(|| {
        let message = format!(
            "deleting it would take down {victim} in production; if that is meant, annotate it with {}: \"true\"",
            labels::CASCADE
        );
        Problem::stalled(Reason::InProduction, message)
    })
}
