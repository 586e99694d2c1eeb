//! The versions that an environment has had, and the way back to one.

use anyhow::{Context, Result};
use api_types::{
    Fate, GroupValues, Kind, PinnedGroup, Problem, Reason, Version, WorkloadSpec, labels,
};
use hierarchy::{Pins, Summary};
use k8s_openapi::{api::apps::v1::ControllerRevision, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Api, api::ListParams};
use plan::{Placement, revisions, versions::Timeline};

use crate::{Change, ControlPlane, Selector, refused};

/// One revision, as it is shown, or a version that was turned down before it had one.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Revision {
    pub revision: Option<i64>,
    /// Whether it is the newest one that has the spec and the values of now.
    pub current: bool,
    /// What became of its version.
    pub fate: Fate,
    /// Why its hook failed, or why it was aborted or rolled back.
    pub cause: Option<String>,
    pub time: Option<Time>,
    pub author: Option<String>,
    pub approver: Option<String>,
    /// A Binding's main image, or a Deployment's artifact.
    pub runs: Option<String>,
    /// The digest of that image.
    pub digest: Option<String>,
}

/// The revisions of a Binding or a Deployment.
struct Stored {
    now: Placement,
    /// The oldest first.
    all: Vec<revisions::Revision>,
    timeline: Timeline<i64>,
    /// The newest revision that has the spec and the values of now, with its version.
    current: Option<(i64, i64)>,
}

async fn revisions_of(
    plane: &ControlPlane,
    of: &Summary,
    now: &Placement,
) -> Result<Vec<revisions::Revision>> {
    let api = Api::<ControllerRevision>::namespaced(plane.client.clone(), &of.namespace);
    let own = ListParams::default().labels(&revisions::selector(&of.uid));
    Ok(revisions::Revision::read_all(
        now,
        api.list(&own).await.map_err(refused)?,
    ))
}

impl Stored {
    async fn read(plane: &ControlPlane, of: &Summary) -> Result<Self> {
        let now = plane.placement(of)?;
        let all = revisions_of(plane, of, &now).await?;
        let timeline = revisions::timeline(&now, &all, |one, other| {
            one.has_spec_of(&other.restored) && one.values == other.values
        });

        let environment = plane.read.environment_name(&of.lineage.environment);
        let running = now.as_it_runs();
        let is_now = |revision: &revisions::Revision| {
            let names = revision.values.keys().map(String::as_str);
            let groups = plane
                .read
                .groups(&of.lineage.project, &environment, names, now.pins());
            // A value that is not in use may have changed since, which makes no revision.
            let is_running = of.readiness().is_ok()
                && now
                    .revision()
                    .is_some_and(|kept| kept.number == revision.number);
            revision.has_spec_of(&running) && (groups.values() == revision.values || is_running)
        };
        let current = all
            .iter()
            .rposition(is_now)
            .map(|index| timeline.revisions[index]);
        Ok(Self {
            now,
            all,
            timeline,
            current,
        })
    }

    /// A revision of this `version`, as it is shown.
    fn show(&self, revision: &revisions::Revision, version: i64) -> Revision {
        let record = &self.now.running().record;
        let entry = record
            .versions
            .iter()
            .find(|entry| entry.revision == Some(revision.number));
        let fate = match entry {
            Some(entry) if entry.fate.is_running() || entry.fate.is_turned_down() => entry.fate,
            _ if self.timeline.turned_down.contains(&revision.number)
                && self.timeline.is_turned_down(&version) =>
            {
                Fate::RolledBack
            }
            _ => Fate::Replaced,
        };
        let person = |key| labels::get(&revision.metadata.annotations, key).map(String::from);
        let runs = revision.restored.runs();
        Revision {
            revision: Some(revision.number),
            current: self
                .current
                .is_some_and(|(number, _)| number == revision.number),
            fate,
            cause: entry.and_then(|entry| entry.cause.clone()),
            time: api_types::first_created(&revision.metadata),
            author: person(labels::CHANGED_BY),
            approver: person(labels::APPROVED_BY),
            runs: runs.map(String::from),
            digest: runs
                .and_then(|runs| revision.restored.pinned_images().get(runs))
                .cloned(),
        }
    }
}

fn never_ready(version: &Version) -> Revision {
    Revision {
        revision: None,
        current: false,
        fate: version.fate,
        cause: version.cause.clone(),
        time: None,
        author: version.author.clone(),
        approver: None,
        runs: version.image.clone(),
        digest: None,
    }
}

/// The revisions, the oldest first, and then the versions that were turned down before they became Ready.
pub async fn history(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
) -> Result<Vec<Revision>> {
    let stored = Stored::read(plane, &*which.get(plane, environment)?).await?;
    let revisions = stored.all.iter().zip(&stored.timeline.revisions);
    let mut shown: Vec<Revision> = revisions
        .map(|(revision, (_, version))| stored.show(revision, *version))
        .collect();
    let versions = stored.now.running().record.versions.iter();
    shown.extend(
        versions
            .filter(|version| version.revision.is_none() && version.fate.is_turned_down())
            .map(never_ready),
    );
    Ok(shown)
}

/// Goes back to the revision `to`, or to the newest that differs from what is there now and was not rolled back.
pub async fn rollback(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    to: Option<i64>,
) -> Result<Change> {
    let placed = which.get(plane, environment)?;
    let Stored {
        now,
        all,
        mut timeline,
        current,
    } = Stored::read(plane, &placed).await?;
    let own = current.map_or(0, |(_, version)| version);
    let (number, version) = *match to {
        Some(number) => {
            let found = timeline.revisions.iter().find(|(other, _)| *other == number);
            found.with_context(|| format!("{placed} has no revision {number}; pavane history lists those that it has"))?
        }
        None => timeline.way_back(&own).with_context(|| {
            format!("{placed} has no other revision that was not rolled back; pavane history lists them, and --to names one")
        })?,
    };
    timeline.go_back(&own, &version);
    let revision = all
        .into_iter()
        .find(|revision| revision.number == number)
        .context("the revision is gone")?;
    let mut restored = if version == own {
        now
    } else {
        revision.restored
    };
    if version != own {
        revisions::mark_rollback(
            &mut restored,
            pins_for(plane, &placed, revision.values),
            &timeline,
        );
        restored.set_annotation(labels::ROLLED_BACK, None);
        restored.set_annotation(labels::ROLLED_BACK_FROM, None);
    }
    // Otherwise its maker would put the Workload's version back at once.
    if let Some(pin) =
        plan::pin_for(&plane.read, restored.metadata()).filter(|_| placed.kind != Kind::Deployment)
    {
        restored.annotate(labels::PINNED, pin);
    }
    Change::of(plane, Some(&placed), &restored)
}

/// Takes back the member of a Promotion that moved last. `delivery-controller` then takes back the others.
pub async fn rollback_promotion(plane: &ControlPlane, name: &str) -> Result<Change> {
    let summary = plane.named(Kind::Promotion, name)?;
    let asked = plane
        .read
        .full_object::<api_types::PromotionSpec>(&summary)
        .unwrap_or_default();
    let mut causes = Vec::new();
    for item in asked.status.details.items.iter().rev() {
        let placed =
            Kind::from_name(&item.kind).and_then(|kind| plane.read.summary(kind, &item.target));
        let target = placed
            .as_ref()
            .and_then(|placed| Placement::of(&plane.read, placed));
        let has_it = |target: &Placement| {
            target.annotation(labels::PROMOTION) == Some(&summary.uid)
                && target.annotation(labels::ROLLED_BACK_FROM).is_none()
                && plan::promotion::content(target) == item.content
        };
        let Some((placed, target)) = placed.zip(target.filter(has_it)) else {
            causes.push(format!("{} does not have its version", item.component));
            continue;
        };
        let all = revisions_of(plane, &placed, &target).await?;
        match revisions::take_back(&target, &all, &format!("{summary} is undone")) {
            Some((_, restored)) => return Change::of(plane, Some(&placed), &restored),
            None => causes.push(format!("{} has no version to go back to", item.component)),
        }
    }
    causes.insert(
        0,
        format!(
            "nothing of {summary} can be taken back in {}",
            asked.spec.to
        ),
    );
    anyhow::bail!("{}", causes.join("; "))
}

/// Fails if a rollback keeps a Binding on another version than its Workload's.
pub fn check_not_pinned(plane: &ControlPlane, workload: &Summary) -> Result<(), Problem> {
    let wanted = plane
        .read
        .full_object::<WorkloadSpec>(workload)
        .unwrap_or_default()
        .spec
        .template
        .clone();
    for placed in plane
        .read
        .summaries_of(&Kind::BINDINGS, &workload.lineage.component_scope())
    {
        if let Some(Placement::Binding(binding)) = Placement::of(&plane.read, &placed)
            && plan::is_pinned(&plane.read, &binding)
            && binding.common.workload_spec != wanted
        {
            let message = format!(
                "{placed} was rolled back from {workload} as it is; change that, or name its revision with pavane rollback --to"
            );
            return Err(Problem::stalled(Reason::Pinned, message));
        }
    }
    Ok(())
}

/// A pin for each group whose values are not those that a revision ran with.
fn pins_for(plane: &ControlPlane, placed: &Summary, ran_with: GroupValues) -> Pins {
    let environment = plane.read.environment_name(&placed.lineage.environment);
    let pin = |(name, then): (String, _)| {
        let now = plane
            .read
            .group_values(&placed.lineage.project, &environment, &name);
        (now != then).then(|| (name, PinnedGroup::new(&now, then)))
    };
    ran_with.into_iter().filter_map(pin).collect()
}
