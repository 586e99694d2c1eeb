//! What is refused, and what is warned of.

use api_types::{EnvironmentSpec, Kind, Owner, Problem, items, labels, names::label_value};
use controller_kit::{Reader, Writer};
use hierarchy::{Outline, Scope};
use k8s_openapi::api::core::v1::Namespace;

use crate::{
    approval,
    review::{Allowed, DEPLOYING, Review, Version},
};

pub async fn verdict(review: &Review, write: &Writer) -> Result<Allowed, Problem> {
    let Some(new) = &review.new else {
        if let Some(old) = &review.old {
            deletion(&review.read, old, write).await?;
        }
        return approval::check(review, write)
            .await
            .map(|()| Allowed { warnings: dropped_claims(review), patch: None });
    };
    let mut problems = faults(&review.read, new);
    if let Some(old) = &review.old {
        let known = faults(&review.read, old);
        problems.retain(|problem| !known.contains(problem));
        problems.extend(rules::changes((&old.outline, &old.manifest), (&new.outline, &new.manifest)));
    }
    problems.extend(promotion(review, new).err());
    problems.extend(second_binding(review, new));
    Problem::join(problems)?;
    approval::check(review, write).await?;
    if !review.changes_spec(new) {
        return Ok(Allowed::default());
    }
    let is_met = |reference: &rules::Reference| {
        reference.scopes.iter().any(|scope| review.read.resolve(reference.kind, scope, &reference.name).is_ok())
    };
    let missing = rules::references(&new.outline, &new.manifest).into_iter().filter(|reference| !is_met(reference));
    let missing = missing
        .map(|reference| format!("{}: {} {:?} does not exist yet", reference.field, reference.kind, reference.name));
    let warnings = missing
        .chain(rules::cautions(new.outline.kind, &new.manifest))
        .chain(dropped_claims(review))
        .map(|warning| format!("{}: {warning}", new.outline));
    Ok(Allowed { warnings: warnings.collect(), patch: None })
}

fn dropped_claims(review: &Review) -> Vec<String> {
    let [old, new] = [&review.old, &review.new].map(|version| {
        let release = version.iter().filter(|version| version.outline.kind == Kind::Release);
        release.flat_map(|release| items(&release.manifest["spec"]["resources"])).map(|resource| &resource["object"])
    });
    rules::dropped_claims(old, new)
}

fn second_binding(review: &Review, Version { outline, .. }: &Version) -> Option<Problem> {
    let lineage = &outline.lineage;
    let arrives = review.old.as_ref().is_none_or(|old| old.outline.lineage.environment != lineage.environment);
    (arrives && Kind::BINDINGS.contains(&outline.kind)).then_some(())?;
    let others = review.read.bindings_in(&Owner::new(&lineage.project, &lineage.component), &lineage.environment);
    others
        .iter()
        .find(|other| (other.kind, &other.name) != (outline.kind, &outline.name))
        .map(|other| rules::second_binding(other))
}

fn faults(read: &Reader, Version { outline, manifest }: &Version) -> Vec<Problem> {
    let mut problems = rules::faults(outline, manifest);
    let siblings = read.outlines(outline.kind, &outline.siblings().named(&outline.logical_name));
    let is_namesake = |other: &&std::sync::Arc<Outline>| {
        other.name != outline.name && !other.deleting && other.logical_name == outline.logical_name
    };
    if let Some(other) = siblings.iter().find(is_namesake).filter(|_| outline.kind.is_namespaced()) {
        problems.push(Problem::invalid(
            format!("metadata.labels.{}", labels::NAME),
            format!("{other} has the name {:?} too; choose another", outline.logical_name),
        ));
    }
    problems
}

/// A Binding or Deployment goes only where its project's pipeline leads, and a promotion only along a path.
fn promotion(review: &Review, new: &Version) -> Result<(), Problem> {
    let Some((pipeline, names)) = review.pipeline(&new.outline).filter(|_| new.outline.kind != Kind::Release) else {
        return Ok(());
    };
    let (target, is_target) = (&new.outline.lineage.environment, |name: &str| {
        names.iter().any(|ours| label_value(ours) == label_value(name))
    });
    let arrives = review.old.as_ref().is_none_or(|old| old.outline.lineage.environment != *target);
    if arrives && !pipeline.environments().any(is_target) {
        return Err(Problem::invalid(
            "its environment",
            format!("{target:?} is not on the project's pipeline; add a path to it"),
        ));
    }
    let source = |version: &Version| {
        version.manifest["metadata"]["annotations"][labels::PROMOTED_FROM].as_str().map(String::from)
    };
    match source(new).filter(|from| review.old.as_ref().and_then(source).as_ref() != Some(from)) {
        Some(from) if !pipeline.edges().any(|(source, to)| source == from && is_target(&to.name)) => {
            Err(Problem::invalid(
                labels::PROMOTED_FROM,
                format!("the project's pipeline has no path from {from} to {target}"),
            ))
        }
        _ => Ok(()),
    }
}

/// Refuses the deletion of an Environment or DataPlane that would take down something in production.
async fn deletion(read: &Reader, Version { outline, manifest }: &Version, write: &Writer) -> Result<(), Problem> {
    let names = read.names_of(outline);
    let environments = match outline.kind {
        Kind::Environment => Vec::from_iter(read.get::<EnvironmentSpec>(&outline.name)),
        Kind::DataPlane => names.iter().flat_map(|name| read.list(&Scope::referring("spec", name))).collect(),
        _ => Vec::new(),
    };
    let production = environments.iter().filter(|environment| environment.spec.is_production);
    let mut running = production
        .flat_map(|found| [found.name(), found.logical_name()])
        .flat_map(|name| read.outlines_of(&DEPLOYING, &Scope::environment(name)));
    let allowed = outline.deleting
        || manifest["metadata"]["annotations"][labels::CASCADE] == "true"
        || read.outline(Kind::Organization, read.namespace()).is_some_and(|organization| organization.deleting);
    let Some(victim) = running.find(|found| !found.deleting).filter(|_| !allowed) else { return Ok(()) };
    let namespace =
        Writer::call("read the namespace", kube::Api::<Namespace>::all(write.client.clone()).get(read.namespace()))
            .await?;
    namespace.metadata.deletion_timestamp.map(drop).ok_or_else(|| {
        let message = format!(
            "deleting it would take down {victim} in production; if that is meant, annotate it with {}: \"true\"",
            labels::CASCADE
        );
        Problem::stalled("InProduction", message)
    })
}
