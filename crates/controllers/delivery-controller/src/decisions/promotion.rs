//! A Promotion's way to its outcome. Each gate is looked at again before each write.
//!
//! ```text
//! what moves is fixed ─▶ verify ─▶ approval ─▶ no freeze ─▶ a stage is written ─▶ it is Ready ─▶ the next stage
//! ```

use std::time::Duration;

use api_types::{
    AnalysisRun, AnalysisRunSpec, Kind, Owner, Problem, Promotion, PromotionDetails, PromotionItem,
    PromotionPhase::{self, *},
    PromotionTarget, Reason, Remedy, Verdict, labels, names,
};
use hierarchy::View;
use jiff::Timestamp;
use plan::{Placement, promotion};
use serde_json::json;

use crate::decisions::{automatic, request, rivals, undo};

#[derive(Debug)]
pub enum Next {
    /// The state to store. Nothing may follow from it before that is done.
    Record(PromotionDetails),
    Start(Box<AnalysisRun>),
    /// A Binding or Deployment as it is, if there is one, and as it shall be.
    Write(Box<(Option<Placement>, Placement)>),
    /// The target of the item with this index, which is to get the version before.
    TakeBack(usize, Box<Placement>),
    /// With the time after which to look again.
    Wait(Problem, Option<Duration>),
    /// With the message of a success.
    Done(String),
}

struct Progress<'a> {
    view: &'a View,
    asked: &'a Promotion,
    state: &'a PromotionDetails,
    now: Timestamp,
}

/// The next step of a Promotion in this state.
pub fn next(view: &View, asked: &Promotion, state: &PromotionDetails, now: Timestamp) -> Next {
    let outcome = state.outcome.clone().unwrap_or_default();
    let progress = Progress {
        view,
        asked,
        state,
        now,
    };
    match state.phase {
        Some(Succeeded) if let Some(undone) = progress.undone() => {
            progress.end(Failed, undone.message)
        }
        Some(Succeeded) => Next::Done(outcome),
        Some(Failed) => undo::next(view, asked, state).unwrap_or_else(|| {
            Next::Wait(
                Problem::stalled(Reason::PromotionFailed, outcome + &undo::summary(state)),
                None,
            )
        }),
        Some(Rejected | Superseded) => Next::Wait(
            Problem::progressing(Reason::PromotionDropped, outcome),
            None,
        ),
        _ if let Err(missing) = view.pipeline_of(&asked.spec.owner.project_name) => {
            Next::Wait(missing, None)
        }
        _ => progress
            .next()
            .unwrap_or_else(|problem| progress.end(Failed, problem.message)),
    }
}

fn failure(item: &PromotionItem, cause: impl std::fmt::Display) -> Problem {
    Problem::invalid(&item.component, cause)
}

/// What an item is to write.
fn fixed(item: &PromotionItem) -> Result<(hierarchy::Summary, Placement), Problem> {
    let manifest = item.manifest.clone().unwrap_or_default().value();
    let read = hierarchy::Summary::of_manifest(&manifest).zip(Placement::read(&manifest));
    read.ok_or_else(|| failure(item, "it can't be read"))
}

impl Progress<'_> {
    fn end(&self, phase: PromotionPhase, outcome: String) -> Next {
        let mut state = PromotionDetails {
            phase: Some(phase),
            outcome: Some(outcome),
            ended_at: Some(self.now.into()),
            ..self.state.clone()
        };
        for item in &mut state.items {
            item.manifest = None;
        }
        if phase == Failed && undo::is_aborted(self.view, self.asked, self.state) {
            undo::begin(self.view, self.asked, &mut state);
        }
        Next::Record(state)
    }

    /// `next`, once the state has this phase.
    fn during(&self, phase: PromotionPhase, next: Next) -> Next {
        if self.state.phase == Some(phase) {
            next
        } else {
            Next::Record(PromotionDetails {
                phase: Some(phase),
                ..self.state.clone()
            })
        }
    }

    fn find(
        &self,
        item: &PromotionItem,
        name: &str,
    ) -> Option<(std::sync::Arc<hierarchy::Summary>, Placement)> {
        let summary = self.view.summary(Kind::from_name(&item.kind)?, name)?;
        Placement::of(self.view, &summary).map(|placement| (summary, placement))
    }

    fn is_still_the_source(&self, item: &PromotionItem) -> bool {
        self.find(item, &item.source)
            .is_some_and(|(_, source)| promotion::content(&source) == item.content)
    }

    /// What it moves, without what a newer Promotion moves in its place.
    fn listed(&self) -> String {
        let own = self
            .state
            .items
            .iter()
            .filter(|item| item.superseded_by.is_none());
        Vec::from_iter(own.map(|item| format!("{} ({})", item.component, item.runs))).join(", ")
    }

    /// Why something that it moved has been taken back.
    fn undone(&self) -> Option<Problem> {
        self.state.items.iter().find_map(|item| {
            let (_, target) = self.find(item, &item.target)?;
            let cause = target.annotation(labels::ROLLED_BACK)?;
            (target.annotation(labels::PROMOTION) == Some(self.asked.uid()))
                .then(|| failure(item, format!("it was rolled back: {cause}")))
        })
    }

    /// Refuses an item that nothing can make succeed any more.
    fn check_possible(&self, item: &PromotionItem) -> Result<(), Problem> {
        let spec = &self.asked.spec;
        let source = self.find(item, &item.source);
        let turned_down = source
            .map(|(_, source)| plan::revisions::turned_down(source.metadata()))
            .unwrap_or_default();
        if item
            .revision
            .is_some_and(|number| turned_down.contains(&number))
        {
            return Err(failure(
                item,
                format!("it has been rolled back in {}", spec.from),
            ));
        }
        let (summary, fixed) = fixed(item)?;
        let current = self.find(item, &item.target).map(|(_, current)| current);
        let is_as_expected = current.as_ref().map(request::state_of) == item.previous
            || current.as_ref().is_some_and(|current| {
                rivals::has_an_older_one(self.view, self.asked, item, current)
            });
        if !is_as_expected || request::artifact_of(self.view, &summary, &fixed) != item.artifact {
            return Err(failure(
                item,
                format!(
                    "its artifact, or what {} runs, has changed since the request; ask anew",
                    spec.to
                ),
            ));
        }
        Ok(())
    }

    /// Refuses a version that has turned out badly in the source since it was asked for.
    fn check_source(&self, item: &PromotionItem) -> Result<(), Problem> {
        let Some((summary, source)) = self.find(item, &item.source) else {
            return Ok(());
        };
        let from = &self.asked.spec.from;
        match automatic::degradation(self.view, &summary, &source) {
            Some(cause) if self.is_still_the_source(item) => Err(failure(
                item,
                format!("it is not healthy in {from}: {cause}"),
            )),
            _ => Ok(()),
        }
    }

    fn next(&self) -> Result<Next, Problem> {
        let spec = &self.asked.spec;
        if let Some(decision) = spec
            .decision
            .as_ref()
            .filter(|decision| decision.verdict == Verdict::Rejected)
        {
            let who = self.who(labels::CHANGED_BY);
            let why = decision
                .reason
                .as_ref()
                .map(|why| format!(": {why}"))
                .unwrap_or_default();
            return Ok(self.end(Rejected, format!("{who} rejected it{why}")));
        }
        let path = promotion::path(self.view, &spec.owner.project_name, &spec.from, &spec.to)?;
        if self.state.digest.is_none() {
            return self.take_snapshot(&path);
        }
        if let Some(undone) = self.undone() {
            return Err(undone);
        }
        if let Some(next) = self.follow()? {
            return Ok(next);
        }
        let ahead = Vec::from_iter(
            self.state
                .items
                .iter()
                .filter(|item| !item.applied && !item.done),
        );
        let is_under_way = |item: &&PromotionItem| item.applied && !item.done;
        let first = ahead.first().filter(|first| {
            self.state
                .items
                .iter()
                .filter(is_under_way)
                .all(|item| item.stage == first.stage)
        });
        let Some(first) = first else {
            return Ok(self.end_or_wait());
        };
        self.move_on(&path, &ahead, first)
    }

    /// The person that an annotation of the Promotion names.
    fn who(&self, key: &str) -> &str {
        self.asked.annotation(key).unwrap_or("somebody")
    }

    /// For when nothing more can be applied now.
    fn end_or_wait(&self) -> Next {
        let to = &self.asked.spec.to;
        let mut under_way = self
            .state
            .items
            .iter()
            .filter(|item| item.applied && !item.done);
        match under_way.find_map(|item| self.find(item, &item.target)?.0.readiness().err()) {
            Some(cause) if cause.is_a_pause() => Next::Wait(cause, None),
            Some(cause) => Next::Wait(
                Problem::progressing(Reason::PromotionInProgress, cause),
                None,
            ),
            None if self.state.items.is_empty() => {
                self.end(Succeeded, format!("{to} has all of it already"))
            }
            None if self.listed().is_empty() => {
                let newer = self.state.items[0]
                    .superseded_by
                    .as_deref()
                    .unwrap_or_default();
                self.end(
                    Superseded,
                    format!("the newer Promotion {newer} has taken its place"),
                )
            }
            None => self.end(Succeeded, format!("{to} has {}", self.listed())),
        }
    }

    /// Applies the `first` of the items that are `ahead`, once each gate of the path lets it.
    fn move_on(
        &self,
        path: &api_types::PromotionTarget,
        ahead: &[&PromotionItem],
        first: &PromotionItem,
    ) -> Result<Next, Problem> {
        let spec = &self.asked.spec;
        if automatic::is_its(self.asked) && !self.is_still_the_source(first) {
            return Ok(self.end(Superseded, format!("{} has another version now", spec.from)));
        }
        if let Some(next) = self.verify(path, ahead)? {
            return Ok(self.during(Verifying, next));
        }
        let is_approved = spec
            .decision
            .as_ref()
            .is_some_and(|decision| decision.digest == self.state.digest);
        if path.requires_approval && !is_approved {
            if let Some(cause) = ahead
                .iter()
                .find_map(|item| self.check_possible(item).err())
            {
                return Ok(self.end(Superseded, cause.message));
            }
            let asker = self.who(labels::REQUESTED_BY);
            let message = format!(
                "{asker} asks to promote {} to {}; pavane approve {} agrees",
                self.listed(),
                spec.to,
                self.asked.name()
            );
            return Ok(self.during(
                AwaitingApproval,
                Next::Wait(Problem::waiting(Reason::ApprovalRequired, message), None),
            ));
        }
        let next = match validation::freeze::check(self.view, &spec.to, self.now) {
            Err(frozen) if self.asked.annotation(labels::FREEZE_OVERRIDE).is_none() => {
                Next::Wait(frozen.problem, Some(frozen.left))
            }
            _ => self.write(first)?,
        };
        Ok(self.during(Applying, next))
    }

    fn take_snapshot(&self, path: &PromotionTarget) -> Result<Next, Problem> {
        let items = request::items(self.view, self.asked);
        let has_soaked = |item: &PromotionItem| {
            let source = self.find(item, &item.source);
            source.is_some_and(|(summary, source)| {
                automatic::soak_left(&summary, &source, path, self.now) == Some(Duration::ZERO)
            })
        };
        if automatic::is_its(self.asked)
            && !items
                .as_ref()
                .is_ok_and(|items| items.iter().all(has_soaked))
        {
            return Ok(self.end(
                Superseded,
                items
                    .err()
                    .map_or("its source has changed".into(), |problem| problem.message),
            ));
        }
        let items = items?;
        let digest = names::digest(
            &json!([json!(self.asked.spec.to), json!(items)]).to_string(),
            32,
        );
        Ok(Next::Record(PromotionDetails {
            digest: Some(digest),
            items,
            ..Default::default()
        }))
    }

    /// Notes the first item that has newly been written, or become Ready.
    fn follow(&self) -> Result<Option<Next>, Problem> {
        let mut state = self.state.clone();
        for item in state.items.iter_mut().filter(|item| !item.done) {
            let target = self.find(item, &item.target);
            item.applied |= target.as_ref().is_some_and(|(_, target)| {
                target.annotation(labels::PROMOTION) == Some(self.asked.uid())
            });
            let now = target.as_ref().map(|(_, target)| target);
            if let Some(newer) = rivals::successor(self.view, self.asked, item, now) {
                item.superseded_by = Some(newer);
                item.done = true;
                continue;
            }
            if !item.applied {
                continue;
            }
            let Some((summary, target)) = target
                .clone()
                .filter(|(_, target)| promotion::content(target) == item.content)
            else {
                return Err(failure(item, "it was changed before it was Ready"));
            };
            let stalled = summary
                .readiness()
                .err()
                .filter(|problem| problem.remedy == Remedy::Edit)
                .map(|problem| problem.message);
            stalled
                .or(automatic::degradation(self.view, &summary, &target))
                .map_or(Ok(()), |cause| Err(failure(item, cause)))?;
            item.done = summary.readiness().is_ok() || summary.is_at_rest();
        }
        Ok((state != *self.state).then_some(Next::Record(state)))
    }

    /// `None` once each has passed.
    fn verify(
        &self,
        path: &PromotionTarget,
        items: &[&PromotionItem],
    ) -> Result<Option<Next>, Problem> {
        let Some(analysis) = &path.verify else {
            return Ok(None);
        };
        let mut waiting = None;
        for item in items {
            let name = names::limited(
                60,
                &[
                    self.asked.name(),
                    &item.source,
                    &names::digest(
                        &format!(
                            "{}{}",
                            api_types::first_uid(&self.asked.metadata),
                            json!(analysis)
                        ),
                        6,
                    ),
                ],
            );
            let run = self.view.get::<AnalysisRunSpec>(&name);
            match run.as_deref().and_then(crate::decisions::analysis::verdict) {
                Some(verdict) => verdict.map_err(|cause| failure(item, cause))?,
                None if !self.is_still_the_source(item) => {
                    return Err(failure(item, "it was changed before it was verified"));
                }
                None if let Some(run) = &run => {
                    let cause = run
                        .ready()
                        .map_or("it has not begun", |ready| &ready.message);
                    waiting = Some(Next::Wait(
                        Problem::progressing(
                            Reason::PromotionInProgress,
                            format!("AnalysisRun {name}: {cause}"),
                        ),
                        None,
                    ));
                }
                None => {
                    let spec = AnalysisRunSpec {
                        owner: Owner::new(&self.asked.spec.owner.project_name, &item.component),
                        environment: self.asked.spec.from.clone(),
                        service: self
                            .find(item, &item.source)
                            .and_then(|(_, source)| source.service().map(String::from))
                            .unwrap_or_default(),
                        analysis: analysis.clone(),
                    };
                    return Ok(Some(Next::Start(
                        AnalysisRun::made_by(self.asked, None, &name, spec).into(),
                    )));
                }
            }
        }
        Ok(waiting)
    }

    fn write(&self, item: &PromotionItem) -> Result<Next, Problem> {
        let (summary, fixed) = fixed(item)?;
        self.view
            .require_component(&summary.lineage.project, &summary.lineage.component)?;
        let current = self.find(item, &item.target).map(|(_, current)| current);
        self.check_possible(item)?;
        self.check_source(item)?;
        let mut wanted = current.clone().unwrap_or_else(|| fixed.clone());
        promotion::carry(&fixed, &mut wanted);
        Problem::join(promotion::left_out(self.view, &wanted))
            .map_err(|cause| failure(item, format!("it would run without a value: {cause}")))?;
        let note = |key| self.asked.annotation(key);
        for (key, value) in [
            (labels::PROMOTION, Some(self.asked.uid())),
            (
                labels::PROMOTED_FROM,
                fixed.annotation(labels::PROMOTED_FROM),
            ),
            (labels::CHANGED_BY, note(labels::REQUESTED_BY)),
            (labels::APPROVED_BY, note(labels::APPROVED_BY)),
            (labels::FREEZE_OVERRIDE, note(labels::FREEZE_OVERRIDE)),
        ] {
            wanted.set_annotation(key, value.map(String::from));
        }
        Ok(Next::Write((current, wanted).into()))
    }
}
