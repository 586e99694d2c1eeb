//! Names, grouped by topic.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use crate::{Name, Topic};

/// One tree for all groups: most have a single member, and a tree for each would cost six times the memory.
#[derive(Default)]
pub struct Index {
    entries: BTreeSet<(Topic, Arc<Name>)>,
    /// The name that was last set. An object enters its groups one after another, and they share it.
    last: Option<Arc<Name>>,
}

impl Index {
    /// Puts a name into a group, or takes it out.
    pub fn set(&mut self, group: Topic, name: &Name, is_member: bool) {
        self.last.take_if(|last| **last != *name);
        let entry = (
            group,
            self.last
                .get_or_insert_with(|| Arc::new(name.clone()))
                .clone(),
        );
        if is_member {
            self.entries.insert(entry);
        } else {
            self.entries.remove(&entry);
        }
    }

    /// In order.
    pub fn members(&self, group: Topic) -> impl Iterator<Item = &Name> {
        static LEAST: LazyLock<Arc<Name>> = LazyLock::new(|| Arc::new(Name::new("", "")));
        self.entries
            .range((group, LEAST.clone())..)
            .take_while(move |(of, _)| *of == group)
            .map(|(_, name)| &**name)
    }

    /// Whether a group has a member.
    pub fn has_any(&self, group: Topic) -> bool {
        self.members(group).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_do_not_run_into_each_other() {
        let mut index = Index::default();
        let groups = [0, 1, 2].map(Topic::of);
        for (group, name, is_member) in [
            (0, "b", true),
            (0, "a", true),
            (1, "a", true),
            (2, "c", true),
            (2, "c", false),
        ] {
            index.set(groups[group], &Name::new("", name), is_member);
        }
        let members =
            groups.map(|group| String::from_iter(index.members(group).map(Name::to_string)));
        assert_eq!(members, ["ab", "a", ""]);
    }
}
