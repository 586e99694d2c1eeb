//! Where a rollback leads.

use std::collections::BTreeSet;

/// The revisions that became Ready. Several may be of one version, which `V` stands for.
#[derive(Clone, Debug, Default)]
pub struct Timeline<V> {
    /// Each with its number, the oldest first.
    pub revisions: Vec<(i64, V)>,
    /// The revisions that rollbacks have left behind.
    pub turned_down: BTreeSet<i64>,
}

impl<V: PartialEq> Timeline<V> {
    fn newest(&self, version: &V) -> Option<i64> {
        let found = self.revisions.iter().rfind(|(_, other)| other == version);
        found.map(|(number, _)| *number)
    }

    /// Whether a version was rolled back, and has not been Ready since.
    pub fn is_turned_down(&self, version: &V) -> bool {
        self.newest(version)
            .is_some_and(|number| self.turned_down.contains(&number))
    }

    /// The newest revision that is neither of the version `now` nor turned down.
    pub fn way_back(&self, now: &V) -> Option<&(i64, V)> {
        self.revisions
            .iter()
            .rfind(|(_, version)| version != now && !self.is_turned_down(version))
    }

    /// Turns down `now`, and all that came after `target`. To go to a version that was turned down is no way back.
    pub fn go_back(&mut self, now: &V, target: &V) {
        if now == target || self.is_turned_down(target) {
            return;
        }
        let since = self.newest(target);
        let later = self
            .revisions
            .iter()
            .map(|(number, _)| *number)
            .filter(|number| Some(*number) > since);
        let left: Vec<i64> = later.chain(self.newest(now)).collect();
        self.turned_down.extend(left);
        self.turned_down
            .retain(|number| self.revisions.iter().any(|(kept, _)| kept == number));
    }
}
