//! What runs, once all that it refers to is looked up.

use std::collections::BTreeMap;

use api_types::{Digests, Problem, RolloutStep, VersionRecord, names, text};
use hierarchy::Groups;
use render::{
    App, Group, Manifest, Rendered, Routing, canary,
    hooks::{self, When},
};

use super::history::History;
use crate::{
    takeover::Takeover,
    versions::{self, HookJob},
};

/// Past this many, the targets of earlier hooks are forgotten. Their Jobs' names still say that they have run.
const MOST_HOOK_TARGETS: usize = 100;

/// An input whose references are resolved, and its objects.
pub struct Workload<'a> {
    pub app: App<'a>,
    pub rendered: Rendered,
    /// The ConfigurationGroups that were read.
    pub groups: Groups,
    /// The data of each Resource that it connects to, as a hook's target.
    pub databases: Vec<String>,
    /// The id of its version.
    pub id: String,
    /// The Job of each hook.
    pub hooks: Vec<(When, HookJob)>,
}

impl Workload<'_> {
    /// The main container's image.
    pub fn image(&self) -> String {
        let main = self.app.containers.get(&self.app.main);
        main.map(|main| main.image.clone()).unwrap_or_default()
    }

    /// Its objects with their routes.
    pub fn with_routes(&self, routing: &Routing) -> Vec<Manifest> {
        [&self.rendered.objects[..], &routing.objects].concat()
    }

    /// The steps of its canary. A task gets no requests, and so has none.
    pub fn steps(&self) -> Vec<RolloutStep> {
        let serves = canary::stable(&self.rendered.objects)
            .is_some_and(|workload| workload["kind"] == "Deployment");
        match &self.app.application.rollout {
            Some(strategy) if serves => strategy.steps(),
            _ => Vec::new(),
        }
    }

    /// The Job of one of its hooks.
    pub fn hook(&self, when: When) -> Option<&HookJob> {
        self.hooks
            .iter()
            .find(|(other, _)| *other == when)
            .map(|(_, job)| job)
    }

    /// Whether it has a `preDeploy` that has yet to succeed.
    pub fn needs_hook(&self) -> bool {
        self.hook(When::PreDeploy)
            .is_some_and(|job| !job.has_succeeded)
    }

    /// Renders it again, after a change of `app`.
    fn render_again(&mut self, old: &[Manifest], takeover: &mut Takeover) -> Result<(), Problem> {
        self.rendered = render::workload(&self.app)?;
        self.identify(old, takeover);
        Ok(())
    }

    /// Keeps what OpenChoreo's pods had, and works out the version's id.
    pub fn identify(&mut self, old: &[Manifest], takeover: &mut Takeover) {
        takeover.keep_pods(old, &mut self.rendered.objects);
        let objects = &self.rendered.objects;
        self.id = canary::stable(objects)
            .map_or_else(|| crate::desired_state::digest(objects), canary::version);
    }

    /// Makes its pods pull exactly these digests. To pin those that a version ran makes no new version, and so
    /// replaces no pod that runs them.
    pub fn pin(
        &mut self,
        digests: &Digests,
        record: &mut VersionRecord,
        old: &[Manifest],
        takeover: &mut Takeover,
    ) -> Result<(), Problem> {
        let ran_them = |version: &&mut api_types::Version| {
            version.id == self.id
                && digests
                    .iter()
                    .all(|(name, digest)| version.digests.get(name) == Some(digest))
        };
        let same = record.versions.iter_mut().find(ran_them);
        let is_on_plane =
            canary::stable(old).is_some_and(|workload| canary::version(workload) == self.id);
        if digests.is_empty() || (same.is_some() && is_on_plane) {
            return Ok(());
        }
        let unpinned = same.map(|version| version.id.clone());
        self.app.digests.clone_from(digests);
        self.render_again(old, takeover)?;
        if record.get(&self.id).is_none()
            && let Some(version) = record
                .versions
                .iter_mut()
                .find(|version| Some(&version.id) == unpinned.as_ref())
        {
            version.id.clone_from(&self.id);
        }
        Ok(())
    }

    /// Leaves out each hook that has run for this image and this data. A Job that is on the plane stays, for its log.
    pub fn choose_hooks(
        &mut self,
        record: &mut VersionRecord,
        history: &History,
        old: &[Manifest],
        takeover: &mut Takeover,
    ) -> Result<(), Problem> {
        let is_sent = |job: &str| {
            old.iter()
                .any(|(_, object)| text(&object["metadata"]["name"]) == job)
                || (old.is_empty() && history.job(job).is_some())
        };
        let digest = self.app.digests.get(&names::as_dns_label(&self.app.main));
        let mut targets = self.databases.clone();
        targets.push(format!(
            "{}{}",
            versions::UNPINNED,
            digest.map_or("", String::as_str)
        ));
        // With the status lost, pods that run are the only sign that their hooks have.
        let is_forgotten = history.running.record.versions.is_empty()
            && history.running.revision.is_none()
            && history
                .seen(record, old, None)
                .on_plane
                .is_some_and(|pods| pods.id == self.id && pods.has_served);

        let usual: Vec<_> = hooks::jobs(&self.app)
            .into_iter()
            .map(|(when, _, name)| (when, name))
            .collect();
        for (when, usual) in &usual {
            let mut job = versions::hook_job(record, usual, &targets);
            if is_forgotten && !is_sent(&job.name) {
                versions::hook_succeeded(record, &job.name);
                job = versions::hook_job(record, usual, &targets);
            }
            if job.has_succeeded && !is_sent(&job.name) {
                self.app.hook_jobs.insert(usual.clone(), None);
            } else if job.name != *usual {
                self.app
                    .hook_jobs
                    .insert(usual.clone(), Some(job.name.clone()));
            }
            self.hooks.push((*when, job));
        }
        if record.hook_targets.len() > MOST_HOOK_TARGETS {
            record
                .hook_targets
                .retain(|job, _| usual.iter().any(|(_, name)| name == job));
        }
        if self.app.hook_jobs.is_empty() {
            return Ok(());
        }
        self.render_again(old, takeover)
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
