//! What the controllers have not taken up yet.
//!
//! `Ready` speaks of an object's own generation, which a changed class, group or Workload does not move. So the plans
//! are worked out here too, and compared with what the controllers have stored.

use api_types::{Kind, Problem, Reason, Remedy};
use hierarchy::{Scope, Summary};
use kube_cache::Reader;

use crate::{ControlPlane, Offline, Rendering, offline::key};

/// The problem of an object whose controller has yet to look at it.
pub fn behind(about: &Summary) -> Problem {
    Problem::progressing(
        Reason::ResourceHealthProgressing,
        "waiting for its controller",
    )
    .within(about)
}

/// What is stored, beside what the controllers will make of it.
struct Comparison<'a> {
    plane: &'a ControlPlane,
    planned: Reader,
    rendering: Rendering,
}

impl Comparison<'_> {
    fn is_as_planned(&self, found: &Summary) -> bool {
        let spec = |read: &Reader| {
            read.manifest(found.kind, &found.name)
                .map(|mut manifest| manifest["spec"].take())
        };
        spec(&self.planned) == spec(&self.plane.read)
    }

    fn has_a_fault(&self, found: &Summary) -> bool {
        self.rendering
            .problems
            .iter()
            .any(|(about, _)| *about == key(found))
    }

    /// Whether its status speaks of the objects that are planned. `None` if it does not say.
    fn is_taken_up(&self, found: &Summary) -> Option<bool> {
        let said = self.plane.manifest(found)["status"]["renderedDigest"].take();
        Some(self.rendering.digests.get(&key(found)).map(String::as_str) == Some(said.as_str()?))
    }

    /// Whether a Binding or Deployment itself says why what is below it differs from the plan: a hook, a canary or a
    /// Resource holds its version, or a hook its undeploy.
    fn explains(&self, placed: &Summary) -> bool {
        let is_undeployed = self
            .plane
            .placement(placed)
            .is_ok_and(|placement| placement.release_state() == api_types::ReleaseState::Undeploy);
        placed.ready.as_ref().is_some_and(|ready| {
            !ready.is_true()
                && (ready.reason == Reason::ResourceNotReady
                    || is_undeployed
                    || (self.is_as_planned(placed) && self.is_taken_up(placed) == Some(true)))
        })
    }

    fn problem_of(&self, found: &Summary) -> Option<Problem> {
        let is_outdated = self.is_taken_up(found) == Some(false);
        let lags = match found.readiness() {
            Ok(()) => is_outdated || self.has_a_fault(found),
            // What it says may be of its artifact or its values as they were.
            Err(problem)
                if is_outdated
                    && !self.has_a_fault(found)
                    && (problem.remedy == Remedy::Edit || problem.is_a_pause()) =>
            {
                return Some(behind(found));
            }
            Err(_) => false,
        };
        if !lags && self.is_as_planned(found) {
            return None;
        }
        let scope = found
            .lineage
            .component_scope()
            .within(&found.lineage.environment);
        let placements = self.plane.read.summaries_of(&Kind::PLACEMENTS, &scope);
        match placements.iter().find(|placed| self.explains(placed)) {
            Some(placed) if placed.is_at_rest() => None,
            Some(placed) => placed.readiness().err(),
            None => Some(self.frozen(found).unwrap_or_else(|| behind(found))),
        }
    }

    /// In a freeze, what makes the Binding keeps a new Workload from it, and says so.
    fn frozen(&self, found: &Summary) -> Option<Problem> {
        let (read, lineage) = (&self.plane.read, &found.lineage);
        let mut makers = read.summaries_of(&Kind::RUNNABLES, &lineage.component_scope());
        makers.extend(read.resolve(
            Kind::Component,
            &Scope::project(&lineage.project),
            &lineage.component,
        ));
        makers
            .iter()
            .filter_map(|maker| maker.readiness().err())
            .find(|problem| problem.reason == Reason::Frozen)
    }
}

/// Why the objects that `is_meant` picks are not yet as they are planned.
pub fn lagging(plane: &ControlPlane, is_meant: &impl Fn(&Summary) -> bool) -> Vec<Problem> {
    // A caller who may not read the planes can work out nothing.
    if !plane.read.any(&[Kind::DataPlane], &Scope::organization()) {
        return Vec::new();
    }
    let offline = Offline::new(plane.manifests());
    let planned = Reader::detached(&offline.store, plane.read.namespace());
    let comparison = Comparison {
        plane,
        planned,
        rendering: offline.render(),
    };
    let kinds = [
        &Kind::BINDINGS[..],
        &[Kind::Release, Kind::Deployment, Kind::Endpoint],
    ]
    .concat();
    let all = comparison
        .planned
        .summaries_of(&kinds, &Scope::organization());
    let mut problems: Vec<Problem> = all
        .iter()
        .filter(|found| is_meant(found))
        .filter_map(|found| comparison.problem_of(found))
        .collect();
    problems.dedup();
    problems
}

/// Whether an object still quotes what one of its component's Bindings or Deployments no longer says.
pub fn quotes_the_past(plane: &ControlPlane, found: &Summary, problem: &Problem) -> bool {
    let mut scope = found.lineage.component_scope();
    if found.kind == Kind::Component {
        scope = Scope::component(&found.lineage.project, &found.logical_name);
    }
    let placements = plane.read.summaries_of(&Kind::PLACEMENTS, &scope);
    let mut quoted = placements
        .iter()
        .filter(|placed| {
            placed.uid != found.uid && problem.message.contains(&format!("{placed}: "))
        })
        .peekable();
    quoted.peek().is_some()
        && quoted.all(|placed| {
            placed
                .ready
                .as_ref()
                .is_none_or(|ready| ready.reason != problem.reason)
        })
}
