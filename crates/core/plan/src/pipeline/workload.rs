//! What runs, once all that it refers to is looked up.

use std::collections::{BTreeMap, BTreeSet};

use api_types::Running;
use hierarchy::Groups;
use render::{App, Group, Rendered};

/// An input whose references are resolved, and its objects.
pub struct Workload<'a> {
    pub app: App<'a>,
    pub rendered: Rendered,
    /// The ConfigurationGroups that were read.
    pub groups: Groups,
}

impl Workload<'_> {
    /// The main container's image.
    pub fn image(&self) -> String {
        let main = self.app.containers.get(&self.app.main);
        main.map(|main| main.image.clone()).unwrap_or_default()
    }
}

/// The groups that were read, as `render` takes them.
pub fn groups_in_use(groups: &Groups) -> BTreeMap<String, Group> {
    let mut in_use = BTreeMap::new();
    for (name, read) in &groups.found {
        in_use.insert(
            name.clone(),
            Group::in_use(read.name(name), read.group.as_deref(), &read.values),
        );
    }
    in_use
}

/// The hooks that are not rendered again: those that have run, and whose Job is gone. A Job that exists stays, for its log.
pub fn skipped_hooks(running: &Running, job_exists: impl Fn(&str) -> bool) -> BTreeSet<String> {
    running
        .hooks_run
        .iter()
        .filter(|name| !job_exists(name))
        .cloned()
        .collect()
}
