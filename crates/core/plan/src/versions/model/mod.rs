//! Plays random sequences over the pure decision. The controller, the Rollout and the plane around it are simulated,
//! and take their turns in a random order. The controller may crash between any two writes.

mod world;

use std::collections::BTreeSet;

use api_types::{Fate, Version};
use fixtures::sequences::{End, Image, Observed, Op, Outcome, Rules, Sequence, State};
use world::{Status, World};

use super::*;

impl World {
    fn roll_back(&mut self, to: Option<i64>) -> Option<()> {
        let mut timeline = Timeline {
            revisions: self.revisions.clone(),
            turned_down: self.turned_down.clone(),
        };
        let now = (self.asked.image, self.asked.value);
        let (_, target) = *match to {
            Some(number) => timeline
                .revisions
                .iter()
                .find(|(other, version)| *other == number && *version != now)?,
            None => timeline.way_back(&now)?,
        };
        timeline.go_back(&now, &target);
        self.turned_down = timeline.turned_down;
        (self.asked.image, self.asked.value) = target;
        self.rollback = Some(self.generation + 1);
        Some(())
    }

    /// `None` if it is refused.
    #[expect(clippy::too_many_lines, reason = "it is a table")]
    fn play(&mut self, op: Op) -> Option<()> {
        let spec = (
            self.asked.image,
            self.replicas,
            self.mode,
            self.restarts,
            self.rollback,
        );
        let offered = |image: Image| Version {
            content: Some(image.name()),
            ..Default::default()
        };
        let is_aborted = self
            .status
            .record
            .asked()
            .is_some_and(|asked| asked.fate == Fate::Aborted);
        match (op, &mut self.trial) {
            (Op::Scale(_) | Op::Advance, _) if self.is_frozen => return None,
            (Op::AutoPromote(image), _)
                if was_turned_down(&self.status.record, &offered(image)) =>
            {
                return None;
            }
            (
                Op::Apply(image) | Op::Push(image) | Op::Promote(image) | Op::AutoPromote(image),
                _,
            ) => self.asked.image = image,
            (Op::SetValue, _) => (self.value, self.asked.value) = (self.value + 1, self.value + 1),
            (Op::Reconnect, _) => self.asked.database = 1 - self.asked.database,
            (Op::Scale(replicas), _) => self.replicas = replicas,
            (Op::Restart, _) => self.restarts += 1,
            (Op::Suspend | Op::Undeploy | Op::Resume, _) => self.mode = op,
            (Op::Advance, Some((_, verdict))) if self.status.state == Some(State::Paused) => {
                *verdict = Verdict::Passed
            }
            (Op::Abort, Some((_, verdict @ Verdict::Open))) => {
                *verdict = Verdict::Aborted("somebody aborted it".into())
            }
            (Op::Retry, _) if is_aborted => self.is_retried = true,
            (Op::Advance | Op::Abort | Op::Retry, _) => return None,
            (Op::Rollback, _) => self.roll_back(None)?,
            (Op::RollbackTo(number), _) => self.roll_back(Some(number))?,
            (Op::Freeze | Op::Thaw, _) => self.is_frozen = op == Op::Freeze,
            (Op::EndHook, _) => {
                self.migrations
                    .iter_mut()
                    .find(|run| run.end == End::Running)?
                    .end = End::Succeeded;
                self.is_delivered = false;
            }
            (Op::LoseStatus, _) => {
                self.status = Status::default();
                self.sent.take_if(|_| self.is_track);
            }
            (Op::ChangeSecret, _) => {}
        }
        self.generation += i64::from(
            spec != (
                self.asked.image,
                self.replicas,
                self.mode,
                self.restarts,
                self.rollback,
            ),
        );
        self.status.state = None;
        Some(())
    }

    fn observed(&self) -> Observed {
        let plane = self.plane.as_ref().filter(|plane| plane.replicas > 0);
        Observed {
            asked: self.asked,
            stable: plane.map(|plane| plane.stable),
            candidate: plane.and_then(|plane| plane.candidate),
            // They have no part in the decision: `held` keeps their objects with the stable ones.
            processes: Vec::new(),
            replicas: plane.map_or(0, |plane| plane.replicas),
            migrations: self.migrations.clone(),
            shown: shown(&self.status.record)
                .and_then(|version| Image::named(version.image.as_ref()?)),
            state: self.status.state,
        }
    }

    /// Some turns in any order, and then turns for all until nothing changes.
    fn settle(
        &mut self,
        random: &mut fastrand::Rng,
        mut check: impl FnMut(&Self) -> Result<(), String>,
    ) -> Result<(), String> {
        for _ in 0..random.u8(..6) {
            match random.u8(..4) {
                0 => self.deliver(),
                1 => self.judge(),
                _ => self.reconcile(random.u8(..4)),
            }
            check(self)?;
        }
        for _ in 0..12 {
            let before = self.clone();
            self.reconcile(3);
            self.deliver();
            self.judge();
            check(self)?;
            if *self == before {
                return Ok(());
            }
        }
        Err("it comes to rest".into())
    }
}

fn play(sequence: &Sequence) -> Result<(), String> {
    let mut random = fastrand::Rng::with_seed(sequence.seed);
    let mut world = World::new(sequence);
    world.settle(&mut random, |_| Ok(()))?;
    let mut rules = Rules::new(sequence, world.observed());
    for op in &sequence.ops {
        if !rules.begin(*op) {
            continue;
        }
        let outcome = world
            .play(*op)
            .map_or(Outcome::Refused, |()| Outcome::Accepted);
        let checked = world
            .settle(&mut random, |world| rules.observe(&world.observed()))
            .and_then(|()| rules.end(outcome));
        checked.map_err(|rule| {
            let fates = Vec::from_iter(
                world
                    .status
                    .record
                    .versions
                    .iter()
                    .map(|version| (&version.id, version.fate)),
            );
            format!(
                "broken by {op:?}: {rule}\n{:?}\n{fates:?}",
                Observed {
                    migrations: Vec::new(),
                    ..world.observed()
                }
            )
        })?;
    }
    Ok(())
}

fn check(seeds: impl Iterator<Item = u64>) {
    let failures: BTreeSet<String> = seeds
        .filter_map(|seed| Sequence::random(seed, 20).check(play).err())
        .take(3)
        .collect();
    assert!(
        failures.is_empty(),
        "{}",
        Vec::from_iter(failures).join("\n\n")
    );
}

#[test]
fn no_sequence_breaks_a_rule() {
    check(0..1000);
}

#[test]
#[ignore = "slow: just model"]
fn none_of_100_000_sequences_breaks_a_rule() {
    std::thread::scope(|threads| {
        for first in 0..2 {
            threads.spawn(move || check((first..100_000).step_by(2)));
        }
    });
}
