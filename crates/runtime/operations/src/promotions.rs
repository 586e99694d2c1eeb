//! Asking for a Promotion, deciding on one, and their history.

use anyhow::{Context, Result, bail, ensure};
use api_types::{
    Kind, Name, ProjectOwner, Promotion, PromotionPhase, PromotionSpec, Reason, Verdict, labels,
    names,
};
use hierarchy::Scope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use plan::{Placement, promotion};
use serde_json::{Value, json};

use crate::{Change, ControlPlane};

/// One Promotion, as it is shown.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Record {
    pub name: String,
    pub time: Option<Time>,
    pub project: String,
    pub from: String,
    pub to: String,
    /// Each component with its image or artifact.
    pub moves: Vec<String>,
    pub asker: Option<String>,
    /// Who approved or rejected it.
    pub decider: Option<String>,
    /// The decider's reason.
    pub reason: Option<String>,
    pub verdict: Option<Verdict>,
    pub decided: Option<Time>,
    /// The reason with which it passes a freeze.
    pub r#override: Option<String>,
    /// The freeze that it waits for, once nothing else holds it.
    pub frozen: Option<String>,
    /// Whether nothing of it has been written yet, so that it can be withdrawn.
    pub unapplied: bool,
    pub phase: Option<PromotionPhase>,
    pub outcome: Option<String>,
}

/// With no `components`, the whole of `project`. It counts as done once it waits for approval.
pub fn request(
    plane: &ControlPlane,
    project: &str,
    components: &[String],
    from: Option<&str>,
    to: &str,
) -> Result<Change> {
    let found = components
        .iter()
        .map(|name| plane.named(Kind::Component, name))
        .collect::<Result<Vec<_>>>()?;
    let project = found
        .first()
        .map_or(project, |first| &first.lineage.project);
    ensure!(
        found.iter().all(|other| other.lineage.project == project),
        "a Promotion is of one project; ask for each by itself"
    );
    plane.named(Kind::Project, project)?;
    plane.named(Kind::Environment, to)?;
    let pipeline = plane.read.pipeline_of(project)?;
    let mut ways = promotion::paths_to(&plane.read, &pipeline.spec, to);
    ways.retain(|(source, _)| from.is_none_or(|only| plane.read.is_same_environment(only, source)));
    let (from, to) = match ways[..] {
        [only] => only,
        [] => bail!("the project's pipeline has no such path to {to}"),
        _ => bail!("{to} can be reached from several environments; choose with --from"),
    };
    // No component of the default project is called as a project's name with `.all`.
    let stem = match &found[..] {
        [only] => only.name.clone(),
        _ if project == api_types::DEFAULT => project.into(),
        _ => format!("{project}.all"),
    };
    let name = |number: usize| names::as_name(&format!("{stem}-{to}-{number}"));
    let is_free = |name: &String| {
        plane
            .store
            .entry(Kind::Promotion, &Name::new(plane.read.namespace(), name))
            .is_none()
    };
    let name = (1..).map(name).find(is_free).unwrap_or_default();
    let components = found
        .iter()
        .map(|component| component.logical_name.clone())
        .collect();
    let spec = PromotionSpec {
        owner: ProjectOwner {
            project_name: project.into(),
        },
        components,
        from: from.into(),
        to: to.into(),
        decision: None,
    };
    Ok(
        Change::creating(Promotion::new(plane.read.namespace(), &name, spec).to_value())?
            .ending_with(&[Reason::ApprovalRequired]),
    )
}

fn move_in_words(component: &str, now: Option<&str>, then: &str) -> String {
    format!("{component}: {} → {then}", now.unwrap_or("not deployed"))
}

/// For a request whose items are not fixed yet.
fn would_move(plane: &ControlPlane, asked: &Promotion) -> Vec<String> {
    let PromotionSpec { from, to, .. } = &asked.spec;
    let mut moves = Vec::new();
    let mut components = plane.read.summaries(
        Kind::Component,
        &Scope::project(&asked.spec.owner.project_name),
    );
    components.retain(|found| {
        asked.spec.components.is_empty() || asked.spec.components.contains(&found.logical_name)
    });
    for component in components {
        for summary in plane.parts(&component, &Kind::PLACEMENTS) {
            let is_source = plane
                .read
                .is_same_environment(&summary.lineage.environment, from);
            let Some(source) = Placement::of(&plane.read, &summary).filter(|_| is_source) else {
                continue;
            };
            let target = promotion::target_of(&plane.read, &summary, to)
                .ok()
                .flatten();
            let target = target.and_then(|found| Placement::of(&plane.read, &found));
            if target
                .as_ref()
                .is_none_or(|target| !promotion::has_it(target, &source))
            {
                let now = target.as_ref().and_then(Placement::runs);
                moves.push(move_in_words(
                    component.shown_name(),
                    now,
                    source.runs().unwrap_or_default(),
                ));
            }
        }
    }
    moves
}

/// What a Promotion moves, or would if it were asked for now, in words.
pub fn describe(plane: &ControlPlane, asked: &Promotion) -> Vec<String> {
    let PromotionSpec { from, to, .. } = &asked.spec;
    let fixed = asked
        .status
        .details
        .items
        .iter()
        .filter(|item| item.superseded_by.is_none());
    let mut moves = Vec::from_iter(
        fixed.map(|item| move_in_words(&item.component, item.replaces.as_deref(), &item.runs)),
    );
    if asked.status.details.digest.is_none() {
        moves.extend(would_move(plane, asked));
    }
    if moves.is_empty() {
        moves.push(format!("{to} has all of it already"));
    }
    let asker = asked
        .annotation(labels::REQUESTED_BY)
        .map(|name| format!(", asked by {name}"));
    let frozen = validation::freeze::check(&plane.read, to, api_types::now().0).err();
    let lines = [format!("From {from} to {to}{}", asker.unwrap_or_default())]
        .into_iter()
        .chain(moves);
    lines
        .chain(frozen.map(|frozen| format!("{}, so it would wait", frozen.problem.message)))
        .collect()
}

/// Lets a Promotion that waits for a freeze go through it.
pub fn override_freeze(plane: &ControlPlane, name: &str, reason: &str) -> Result<Change> {
    let summary = plane.named(Kind::Promotion, name)?;
    let asked = plane
        .read
        .full_object::<PromotionSpec>(&summary)
        .unwrap_or_default();
    ensure!(
        asked.status.details.outcome.is_none(),
        "{summary} has ended"
    );
    ensure!(!reason.trim().is_empty(), "reason: say why");
    let mut change = Change::patching(plane, &summary, json!({}))?;
    change.override_freeze(reason);
    Ok(change)
}

/// A target's name, and its spec before and after.
pub type Effect = (String, Option<Value>, Value);

/// The decision, and what the Promotion would change. An approval is of exactly that.
pub fn decide(
    plane: &ControlPlane,
    name: &str,
    verdict: Verdict,
    reason: Option<String>,
) -> Result<(Change, Vec<Effect>)> {
    let summary = plane.named(Kind::Promotion, name)?;
    let asked = plane
        .read
        .full_object::<PromotionSpec>(&summary)
        .with_context(|| format!("{summary} can't be read"))?;
    let state = &asked.status.details;
    ensure!(
        state.outcome.is_none(),
        "{summary} has ended: {}",
        state.outcome.as_deref().unwrap_or_default()
    );
    ensure!(
        state.digest.is_some() || verdict == Verdict::Rejected,
        "{summary} has not been taken up; pavane check says more"
    );
    let effect = |item: &api_types::PromotionItem| {
        let fixed = Placement::read(&item.manifest.as_ref()?.value())?;
        let current = plane
            .read
            .summary(Kind::from_name(&item.kind)?, &item.target)
            .and_then(|found| Placement::of(&plane.read, &found));
        let mut wanted = current.clone().unwrap_or_else(|| fixed.clone());
        promotion::carry(&fixed, &mut wanted);
        Some((
            format!("{} {}", item.kind, item.target),
            current.map(|current| current.as_revision()),
            wanted.as_revision(),
        ))
    };
    // The same verdict again, as with an override, keeps its reason.
    let earlier = asked
        .spec
        .decision
        .clone()
        .filter(|earlier| earlier.verdict == verdict)
        .and_then(|earlier| earlier.reason);
    let decision = json!({ "decision": { "verdict": verdict, "digest": state.digest, "reason": reason.or(earlier) } });
    let rest = if verdict == Verdict::Rejected {
        Reason::PromotionDropped
    } else {
        Reason::Frozen
    };
    Ok((
        Change::patching(plane, &summary, decision)?.ending_with(&[rest]),
        state.items.iter().filter_map(effect).collect(),
    ))
}

/// Waits until a Promotion has been undone, and gives its outcome with the names of its targets.
pub async fn await_undone(plane: &ControlPlane, name: &str) -> Result<(String, Vec<String>)> {
    loop {
        let summary = plane.named(Kind::Promotion, name)?;
        let items = plane
            .read
            .full_object::<PromotionSpec>(&summary)
            .unwrap_or_default()
            .status
            .details
            .items
            .clone();
        let has_begun = items.len() == 1 || items.iter().any(|item| item.undo.is_some());
        if let Some(ready) = &summary.ready
            && ready.reason == Reason::PromotionFailed
            && has_begun
            && items
                .iter()
                .all(|item| item.undo != Some(api_types::Undo::Pending))
        {
            return Ok((
                ready.message.clone(),
                items.into_iter().map(|item| item.target).collect(),
            ));
        }
        plane.change().await;
    }
}

/// The oldest first.
pub fn list(plane: &ControlPlane) -> Result<Vec<Record>> {
    let project = plane
        .project
        .as_ref()
        .map(|name| plane.named(Kind::Project, name))
        .transpose()?;
    let mut all = plane.read.list::<PromotionSpec>(&Scope::organization());
    all.retain(|found| {
        project.as_ref().is_none_or(|project| {
            plane.read.project_name(&found.spec.owner.project_name) == project.logical_name
        })
    });
    all.sort_by_key(|found| api_types::first_created(&found.metadata));
    let record = |found: &std::sync::Arc<Promotion>| Record {
        name: found.name().into(),
        time: api_types::first_created(&found.metadata),
        project: found.spec.owner.project_name.clone(),
        from: found.spec.from.clone(),
        to: found.spec.to.clone(),
        moves: found
            .status
            .details
            .items
            .iter()
            .map(|item| format!("{}={}", item.component, item.runs))
            .collect(),
        asker: found.annotation(labels::REQUESTED_BY).map(String::from),
        decider: found
            .spec
            .decision
            .as_ref()
            .and(found.annotation(labels::CHANGED_BY))
            .map(String::from),
        reason: found
            .spec
            .decision
            .as_ref()
            .and_then(|decision| decision.reason.clone()),
        verdict: found
            .spec
            .decision
            .as_ref()
            .map(|decision| decision.verdict),
        decided: found
            .annotation(labels::DECIDED_AT)
            .and_then(|time| time.parse().ok())
            .map(Time),
        r#override: found.annotation(labels::FREEZE_OVERRIDE).map(String::from),
        frozen: found
            .ready()
            .filter(|ready| ready.reason == Reason::Frozen)
            .map(|ready| ready.message.clone()),
        unapplied: found.status.details.items.iter().all(|item| !item.applied),
        phase: found.status.details.phase,
        outcome: found.status.details.outcome.clone(),
    };
    Ok(all.iter().map(record).collect())
}
