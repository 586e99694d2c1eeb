//! Random histories of two owners, with a crash possible between any two writes.
//!
//! This tries the decisions alone, in a model of the engine's order. The engine's own order is tried under crashes in
//! `release-controller`.

use api_types::PlaneRef;

use super::*;
use crate::kinds;

const OWNERS: [&str; 2] = ["a", "b"];

#[derive(Default)]
struct World {
    specs: [Vec<Wanted>; 2],
    inventories: [Records; 2],
    plane: BTreeMap<ObjectKey, Live>,
    uids: u64,
}

struct Specs([Vec<Wanted>; 2]);

impl Peers for Specs {
    fn exists(&self, _: &str) -> bool {
        true
    }

    fn wanting(&self, _: &PlaneRef, key: &ObjectKey) -> Vec<String> {
        let desired =
            |(spec, _): &(&Vec<Wanted>, &str)| spec.iter().any(|wanted| wanted.key == *key);
        self.0
            .iter()
            .zip(OWNERS)
            .filter(desired)
            .map(|(_, name)| name.into())
            .collect()
    }
}

fn is_searched(kind: &GroupKind) -> bool {
    *kind == kinds::CONFIG_MAP
}

fn random_key(random: &mut fastrand::Rng) -> ObjectKey {
    let kind = if random.bool() {
        kinds::CONFIG_MAP
    } else {
        GroupKind::new("example.com", "Widget")
    };
    ObjectKey::new(kind, "ns", &random.u8(..6).to_string())
}

impl World {
    fn is_wanted(&self, key: &ObjectKey) -> bool {
        self.specs.iter().flatten().any(|wanted| wanted.key == *key)
    }

    fn create(&mut self, key: &ObjectKey) -> &mut Live {
        self.uids += 1;
        self.plane.entry(key.clone()).or_insert(Live {
            uid: self.uids.to_string(),
            ..Default::default()
        })
    }

    /// One reconcile, in the engine's order, that crashes in place of write number `writes`.
    fn reconcile(&mut self, index: usize, mut writes: u32) -> Option<()> {
        let mut write = || writes.checked_sub(1).map(|left| writes = left);
        let peers = Specs(self.specs.clone());
        let plane = PlaneRef::default();
        let owner = Decider {
            name: Name::new("org", OWNERS[index]),
            claim: None,
            plane: &plane,
            peers: Some(&peers),
        };
        let spec = &peers.0[index];
        let mut records = self.inventories[index].clone();
        if enter(&mut records, spec, is_searched) {
            write()?;
            self.inventories[index] = records.clone();
        }
        let mut complete = true;
        for wanted in spec {
            match owner.step(
                wanted,
                self.plane.get(&wanted.key),
                records.get(&wanted.key),
                false,
            ) {
                Step::Keep | Step::Done => {}
                Step::Wait | Step::Replace | Step::Refuse(_) => complete = false,
                Step::Apply { .. } => {
                    write()?;
                    let live = self.create(&wanted.key);
                    live.holder = Some(owner.name.clone());
                    live.digest = Some(wanted.digest.clone());
                    live.fingerprint = Some("fields".into());
                    let record = records.get_mut(&wanted.key).unwrap();
                    record.uid = Some(live.uid.clone());
                    record.fingerprint = live.fingerprint.clone();
                }
            }
        }
        let labelled = self.plane.iter().filter(|(key, live)| {
            is_searched(&key.kind) && live.holder.as_ref() == Some(&owner.name)
        });
        if complete {
            for key in &stale(spec, &records, labelled.map(|(key, _)| key.clone())) {
                match owner.disposal(key, self.plane.get(key), records.get(key)) {
                    Disposal::Wait | Disposal::HandOver(_) => continue,
                    Disposal::Forget => {}
                    Disposal::Delete => {
                        assert!(
                            !self.is_wanted(key),
                            "{key} was deleted while it was wanted"
                        );
                        write()?;
                        self.plane.remove(key);
                    }
                }
                records.remove(key);
            }
        }
        write()?;
        self.inventories[index] = records;
        Some(())
    }

    fn edit(&mut self, random: &mut fastrand::Rng) {
        let index = random.usize(..2);
        let key = random_key(random);
        let fresh = random.u32(..).to_string();
        let free = !self.is_wanted(&key);
        let position = random.usize(..self.specs[index].len().max(1));
        let spec = &mut self.specs[index];
        match (random.u8(..8), spec.get_mut(position)) {
            (0 | 1, _) if free => spec.push(Wanted {
                id: fresh.clone(),
                key,
                version: "v1".into(),
                body: Value::Null,
                digest: fresh,
                shared: false,
            }),
            (2, Some(changed)) => changed.digest = random.u8(..2).to_string(),
            (3, Some(renamed)) if free => renamed.key = key,
            (4, Some(same)) => (same.id, same.digest) = (fresh.clone(), fresh),
            (5, Some(_)) => drop(spec.remove(position)),
            (6, Some(_)) => {
                let moved = spec.remove(position);
                self.specs[1 - index].push(Wanted {
                    digest: fresh,
                    ..moved
                });
            }
            (7, _) => {
                if let Some(edited) = self
                    .plane
                    .get_mut(&key)
                    .filter(|live| live.fingerprint.is_some())
                {
                    edited.fingerprint = Some(fresh);
                }
            }
            _ => {}
        }
    }
}

#[test]
fn any_history_ends_with_exactly_what_is_wanted_and_strangers_untouched() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::default();
        // One stranger is unlabelled, and one has an owner's labels, copied by another controller.
        world.create(&random_key(&mut random));
        world
            .create(&ObjectKey::new(kinds::CONFIG_MAP, "ns", "copy"))
            .holder = Some(Name::new("org", "a"));
        let strangers = world.plane.clone();
        for _ in 0..40 {
            world.edit(&mut random);
            if random.bool() {
                world.reconcile(random.usize(..2), random.u32(..6));
            }
        }
        for spec in &mut world.specs {
            spec.retain(|wanted| !strangers.contains_key(&wanted.key));
        }
        for index in [0, 1, 0, 1] {
            world.reconcile(index, u32::MAX);
        }

        for (key, stranger) in &strangers {
            assert_eq!(
                world.plane.remove(key).as_ref(),
                Some(stranger),
                "seed {seed}"
            );
        }
        for ((spec, records), name) in world.specs.iter().zip(&world.inventories).zip(OWNERS) {
            assert_eq!(records.len(), spec.len(), "seed {seed}");
            for wanted in spec {
                let live = world
                    .plane
                    .remove(&wanted.key)
                    .unwrap_or_else(|| panic!("seed {seed}: {} is lost", wanted.key));
                let expected = (
                    Some(Name::new("org", name)),
                    Some(wanted.digest.clone()),
                    Some("fields".into()),
                );
                assert_eq!(
                    (live.holder, live.digest, live.fingerprint),
                    expected,
                    "seed {seed}"
                );
            }
        }
        assert_eq!(world.plane, BTreeMap::new(), "seed {seed}: leaked");
    }
}
