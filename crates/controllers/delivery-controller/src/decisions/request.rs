//! What a Promotion moves, and in which order. It is worked out once.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{
    ConnectionType, DeployableArtifactSpec, Kind, Problem, Promotion, PromotionItem, labels, names,
};
use hierarchy::{Scope, Summary, View};
use plan::{Effective, Placement, promotion};
use serde_json::json;

/// A status, with its object, may have 1.5 MiB.
const MAX_BYTES: usize = 768 << 10;

/// A hash of the spec of a Deployment's artifact, which may be edited in place.
pub(crate) fn artifact_of(view: &View, summary: &Summary, placement: &Placement) -> Option<String> {
    let Placement::Deployment(deployment) = placement else {
        return None;
    };
    let artifact = view
        .find::<DeployableArtifactSpec>(
            &summary.lineage.track_scope(),
            &deployment.spec.deployment_artifact_ref,
        )
        .ok()?;
    Some(names::digest(
        &json!([json!(artifact.spec), json!(artifact.status.details.image)]).to_string(),
        16,
    ))
}

/// It also tells apart two promotions of one version.
pub(crate) fn state_of(target: &Placement) -> String {
    format!(
        "{}{}",
        promotion::content(target),
        target.annotation(labels::PROMOTION).unwrap_or_default()
    )
}

fn sources(view: &View, asked: &Promotion) -> Result<Vec<Arc<Summary>>, Problem> {
    let spec = &asked.spec;
    let project = Scope::project(&spec.owner.project_name);
    let in_source = |component: &Summary| {
        let mut all = view.parts_of(component, &Kind::PLACEMENTS);
        let is_of_the_track = |found: &Summary| {
            asked
                .label(labels::TRACK)
                .is_none_or(|track| found.lineage.track == track)
        };
        all.retain(|found| {
            !found.deleting
                && is_of_the_track(found)
                && view.is_same_environment(&found.lineage.environment, &spec.from)
        });
        all
    };
    if spec.components.is_empty() {
        let all = view
            .summaries(Kind::Component, &project)
            .into_iter()
            .flat_map(|component| in_source(&component));
        let running: Vec<_> = all.filter(|found| !found.is_at_rest()).collect();
        render::check::require(
            !running.is_empty(),
            "spec.from",
            format!("nothing of the project runs in {}", spec.from),
        )?;
        return Ok(running);
    }
    let mut all = Vec::new();
    for name in BTreeSet::from_iter(&spec.components) {
        let own = in_source(&*view.require_not_deleting(Kind::Component, &project, name)?);
        render::check::require(
            !own.is_empty(),
            "spec.components",
            format!("{name} is not deployed in {}", spec.from),
        )?;
        all.extend(own);
    }
    Ok(all)
}

/// For each, how many of the others it needs that don't need it. So those that call each other get the same number.
pub(crate) fn stages(calls: &[BTreeSet<usize>]) -> Vec<u32> {
    let reach = |start: usize| {
        let mut seen = BTreeSet::new();
        let mut ahead = vec![start];
        while let Some(next) = ahead.pop() {
            ahead.extend(calls[next].iter().filter(|called| seen.insert(**called)));
        }
        seen
    };
    let reached = Vec::from_iter((0..calls.len()).map(reach));
    (0..calls.len())
        .map(|own| {
            reached[own]
                .iter()
                .filter(|other| !reached[**other].contains(&own))
                .count() as u32
        })
        .collect()
}

/// What the target has already is left out.
pub fn items(view: &View, asked: &Promotion) -> Result<Vec<PromotionItem>, Problem> {
    let spec = &asked.spec;
    let project = &spec.owner.project_name;
    let to = promotion::path(view, project, &spec.from, &spec.to)?.name;
    let mut items = Vec::new();
    let mut called = Vec::new();
    for summary in sources(view, asked)? {
        let read = |summary: &Summary| {
            Placement::of(view, summary)
                .ok_or_else(|| Problem::invalid(summary, "it can't be read"))
        };
        let source = read(&summary)?;
        let stored = promotion::target_of(view, &summary, &to)?;
        let target = stored.as_deref().map(read).transpose()?;
        let wanted = promotion::promoted(&summary, &source, None, &to);
        called.push(called_by(view, &summary, &source));
        let content = promotion::content(&source);
        let done = target
            .as_ref()
            .is_some_and(|target| promotion::has_it(target, &source));
        if !done {
            summary
                .readiness()
                .map_err(|problem| problem.within(format!("it is not Ready in {}", spec.from)))?;
        }
        items.push(PromotionItem {
            component: logical_name(view, project, &summary.lineage.component),
            kind: summary.kind.name().into(),
            source: summary.name.clone(),
            target: stored.map_or_else(
                || promotion::name_in(&summary, &to),
                |stored| stored.name.clone(),
            ),
            runs: source.runs().unwrap_or_default().into(),
            replaces: target.as_ref().and_then(Placement::runs).map(String::from),
            manifest: Some(wanted.to_value().into()),
            previous: target.as_ref().map(state_of),
            artifact: artifact_of(view, &summary, &source),
            revision: source.revision().map(|kept| kept.number),
            content,
            done,
            ..Default::default()
        });
    }
    let positions = |names: &BTreeSet<String>| {
        (0..items.len())
            .filter(|index| names.contains(&items[*index].component))
            .collect()
    };
    let order = stages(&Vec::from_iter(called.iter().map(positions)));
    for (item, stage) in items.iter_mut().zip(order) {
        item.stage = stage;
    }
    items.retain(|item| !item.done);
    items.sort_by_key(|item| item.stage);
    render::check::require(
        json!(items).to_string().len() <= MAX_BYTES,
        "spec.components",
        "they take more than 768 KiB; ask for fewer at a time",
    )?;
    Ok(items)
}

fn logical_name(view: &View, project: &str, component: &str) -> String {
    let found = view.resolve(Kind::Component, &Scope::project(project), component);
    found.map_or(component.into(), |found| found.logical_name.clone())
}

/// The components of its own project that a placement connects to.
fn called_by(view: &View, summary: &Summary, placement: &Placement) -> BTreeSet<String> {
    let project = &summary.lineage.project;
    let mut called = BTreeSet::new();
    for connection in Effective::of(view, summary, placement)
        .connections()
        .into_values()
    {
        let other = connection.params.get("projectName");
        if connection.r#type == ConnectionType::Api
            && other.is_none_or(|name| view.project_name(name) == view.project_name(project))
            && let Some(component) = connection.params.get("componentName")
        {
            called.insert(logical_name(view, project, component));
        }
    }
    called
}
