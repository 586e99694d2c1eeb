//! `pavane apply`: everything is checked, then written, then followed, and only then is the rest pruned.

use std::{collections::BTreeMap, io::IsTerminal};

use anyhow::{Result, anyhow, ensure};
use api_types::{Kind, Problem, Reason, Remedy, labels};
use controller_runtime::{is_status, watch};
use futures::StreamExt;
use hierarchy::Summary;
use kube::api::{DeleteParams, Preconditions};
use operations::{
    Consent, ControlPlane, Diff, Refused,
    rights::{self, Question},
};
use plan::together::Changed;
use serde_json::{Value, json};

use super::{change::Options, diff, wait};
use crate::{
    cluster::{Cluster, Target},
    manifests::{self, Files, Manifest, identity},
    output::{note, printable, say},
};

/// How many objects the server is asked to check at a time.
const CHECKS_AT_ONCE: usize = 8;
/// What a version runs with. It is pruned only once the new version is Ready, so that a way back stays open.
const PRUNED_LAST: [Kind; 3] = [
    Kind::DeployableArtifact,
    Kind::ConfigurationGroup,
    Kind::Resource,
];
/// The kinds by which admission judges other objects. Only administrators change them.
const JUDGED_BY: [Kind; 9] = [
    Kind::DeploymentPipeline,
    Kind::Project,
    Kind::Environment,
    Kind::ResourceClass,
    Kind::ComponentType,
    Kind::ClusterComponentType,
    Kind::Trait,
    Kind::ClusterTrait,
    Kind::Organization,
];

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Also delete what the files' projects have and the files don't, unless something that runs uses it
    #[arg(long)]
    prune: bool,
    /// Let the prune remove things from this environment, which is production or needs approval; repeatable
    #[arg(long, value_name = "E", requires = "prune")]
    remove_from: Vec<String>,
    #[command(flatten)]
    change: Options,
    /// Leaves standard output to another command.
    #[arg(skip)]
    is_quiet: bool,
}

/// One run of the command.
struct Run<'a> {
    change: &'a Options,
    is_quiet: bool,
    cluster: &'a Cluster,
    files: &'a [Manifest],
    /// By namespace.
    planes: BTreeMap<&'a str, ControlPlane>,
    stored: BTreeMap<[String; 3], Value>,
}

fn check_faults(files: &[Manifest]) -> Result<()> {
    let faults = |file: &Manifest| {
        let found = Summary::of_manifest(&file.value)
            .map(|summary| validation::faults(&summary, &file.value));
        Vec::from_iter(
            found
                .into_iter()
                .flatten()
                .map(|fault| format!("{}: {fault}", file.locate(&fault.message))),
        )
    };
    let faults = Vec::from_iter(files.iter().flat_map(faults));
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// What became of an object. Of another kind than ours, the earlier state is not known.
fn outcome(before: Option<&Value>, after: &Value) -> &'static str {
    let stated = |manifest: &Value| {
        [
            manifest["spec"].clone(),
            manifest["metadata"]["labels"].clone(),
        ]
    };
    match before {
        _ if Kind::of(after).is_none() => "applied",
        None => "created",
        Some(before) if stated(before) == stated(after) => "unchanged",
        Some(_) => "changed",
    }
}

/// What a prune deletes itself. Components go first, so that nothing is rendered anew without a part that has gone.
fn dropped(diff: &Diff) -> Vec<&Summary> {
    let own = diff
        .removals
        .iter()
        .filter(|removal| removal.with.is_none());
    let mut dropped = Vec::from_iter(own.map(|removal| &removal.summary));
    dropped.sort_by_key(|found| found.kind != Kind::Component);
    dropped
}

/// Applies one file for another command, which does the following. Gives the objects as they are stored.
pub async fn quietly(target: &Target, file: &std::path::Path, yes: bool) -> Result<Vec<Value>> {
    let mut change = Options::default();
    (change.yes, change.no_wait) = (yes, true);
    Args {
        files: Files {
            paths: vec![file.into()],
        },
        prune: false,
        remove_from: Vec::new(),
        change,
        is_quiet: true,
    }
    .apply(target)
    .await
}

impl Args {
    /// Checks and applies the files, follows them, and then prunes.
    pub async fn run(self, target: &Target) -> Result<bool> {
        self.apply(target).await.map(|_| true)
    }

    /// Gives the objects as they are stored.
    async fn apply(self, target: &Target) -> Result<Vec<Value>> {
        let cluster = target.connect().await?;
        let (files, prune) = diff::read(&self.files, &cluster, target, self.prune)?;
        check_faults(&files)?;
        let mut planes = BTreeMap::new();
        let namespaces = diff::namespaces(&cluster, &files).await?;
        for namespace in &namespaces {
            planes.insert(namespace.as_str(), cluster.watch(namespace).await?);
        }
        let stored = planes
            .values()
            .flat_map(ControlPlane::manifests)
            .map(|found| (identity(&found), found))
            .collect();
        let run = Run {
            change: &self.change,
            is_quiet: self.is_quiet,
            cluster: &cluster,
            files: &files,
            planes,
            stored,
        };
        let diff = diff::foresee(
            &cluster,
            run.stored.values().cloned(),
            &files,
            prune.as_ref(),
        )
        .await?;
        diff.check(|problem| problem.remedy == Remedy::Edit)?;
        for problem in diff.problems.iter().filter(|_| !self.is_quiet) {
            note(format!("warning: {}", printable(&problem.message)));
        }
        let will_ask =
            !self.change.yes && std::io::stdin().is_terminal() && !diff.changes.is_empty();
        if self.change.output.is_none() && (!self.is_quiet || will_ask) {
            diff::show(&diff, true)?;
        }
        let dropped = dropped(&diff);
        let mut objects = run.check(&dropped).await?;
        let mut problems = Vec::new();
        if self.change.dry_run {
            for told in &objects {
                run.tell(told);
            }
            diff::mention(&diff.consent.lacking(&self.consent()));
        } else {
            self.confirm(&diff)?;
            objects = run.write(&objects).await?;
            problems = run.prune_and_follow(&diff, &dropped, &mut objects).await?;
        }
        if let Some(format) = self.change.output {
            let problems = wait::records(&problems);
            format.print(&json!({ "objects": objects, "changes": diff.changes, "removals": diff.removals, "kept": diff.spared, "problems": problems }))?;
        }
        self.conclude(problems)?;
        Ok(objects.into_iter().map(|told| told.written).collect())
    }

    /// Says how it has ended. A canary that pauses as planned is no failure.
    fn conclude(&self, problems: Vec<Problem>) -> Result<()> {
        let paused = wait::conclude_with_pauses(problems)?;
        if self.change.dry_run {
            note("Nothing was changed: this is a dry run.");
        } else if let Some(first) = paused.first() {
            note(first);
            if self.prune {
                note("What the stable version uses is not pruned yet.");
            }
        } else if self.change.follows() {
            note("All of it is Ready.");
        }
        Ok(())
    }

    fn consent(&self) -> Consent {
        Consent {
            remove_from: self.remove_from.iter().cloned().collect(),
            ..self.change.consent()
        }
    }

    fn confirm(&self, diff: &Diff) -> Result<()> {
        diff.consent.check(&self.consent())?;
        let can_agree = self.change.yes || std::io::stdin().is_terminal();
        ensure!(
            diff.removals.is_empty() || can_agree,
            "nothing was changed; pass --yes to remove those objects"
        );
        if diff.changes.is_empty() && diff.removals.is_empty() {
            Ok(())
        } else {
            self.change.confirm()
        }
    }
}

/// What became of one object, or in a dry run would.
#[derive(serde::Serialize)]
struct Told {
    kind: String,
    name: String,
    outcome: &'static str,
    /// As the server has stored it, or in a dry run would.
    #[serde(skip)]
    written: Value,
}

impl Told {
    fn of(file: &Manifest, outcome: &'static str) -> Self {
        Self {
            kind: file.kind().into(),
            name: file.name().into(),
            outcome,
            written: Value::Null,
        }
    }
}

impl Run<'_> {
    fn tell(
        &self,
        Told {
            kind,
            name,
            outcome,
            ..
        }: &Told,
    ) {
        let line = printable(&format!("{kind} {name}: {outcome}"));
        if self.is_quiet && *outcome != "unchanged" {
            note(line);
        } else if !self.is_quiet && self.change.output.is_none() {
            say(line);
        }
    }

    fn plane_of(&self, file: &Manifest) -> Option<&ControlPlane> {
        self.planes.get(
            file.value["metadata"]["namespace"]
                .as_str()
                .unwrap_or(&self.cluster.namespace),
        )
    }

    /// `others` are the changes that it takes effect with.
    async fn send(&self, file: &Manifest, others: Option<String>, dry_run: bool) -> Result<Told> {
        let mut manifest = file.value.clone();
        if let Some(others) = others {
            manifest["metadata"]["annotations"][labels::APPLIED_WITH] = others.into();
        }
        if let Some(reason) = &self.change.override_freeze {
            operations::override_freeze(&mut manifest, reason);
        }
        let written = self.cluster.apply_patiently(&manifest, dry_run).await?;
        let outcome = outcome(self.stored.get(&identity(&written)), &written);
        Ok(Told {
            written,
            ..Told::of(file, outcome)
        })
    }

    /// Names the file, and the role that is lacking.
    async fn explain(&self, file: &Manifest, mut error: anyhow::Error) -> anyhow::Error {
        if let Some(plane) = self.plane_of(file) {
            error = rights::explain(plane, &Question::about("patch", &file.value), error).await;
        }
        anyhow!("{}: {error:#}", file.locate(&error.to_string()))
    }

    /// Whether the server may refuse an object only for the lack of another that the files bring.
    fn awaits_another(&self, file: &Manifest, error: &anyhow::Error) -> bool {
        let brings = |kinds: &[&str]| self.files.iter().any(|other| kinds.contains(&other.kind()));
        let Some(Refused {
            request: kube::Error::Api(status),
        }) = error.downcast_ref()
        else {
            return Kind::of(&file.value).is_none() && brings(&["CustomResourceDefinition"]);
        };
        if status
            .details
            .as_ref()
            .is_some_and(|details| details.kind == "namespaces")
        {
            let namespace = file.value["metadata"]["namespace"]
                .as_str()
                .unwrap_or(&self.cluster.namespace);
            let makes_it = |other: &Manifest| {
                ["Namespace", "Organization"].contains(&other.kind()) && other.name() == namespace
            };
            return self.files.iter().any(makes_it);
        }
        let changes_the_rules = |other: &Manifest| {
            Kind::of(&other.value).is_some_and(|kind| JUDGED_BY.contains(&kind))
                && self
                    .stored
                    .get(&identity(&other.value))
                    .is_none_or(|stored| stored["spec"] != other.value["spec"])
        };
        status.reason == Reason::InvalidConfiguration
            && Kind::of(&file.value).is_some_and(|kind| !JUDGED_BY.contains(&kind))
            && self.files.iter().any(changes_the_rules)
    }

    /// Has the server check every write and deletion, rights included, and store none. Fails with all that it refuses.
    async fn check(&self, dropped: &[&Summary]) -> Result<Vec<Told>> {
        let check = async |file: &Manifest| match self.send(file, None, true).await {
            Ok(told) => Ok(told),
            Err(error) if self.awaits_another(file, &error) => Ok(Told::of(file, "applied")),
            Err(error) => Err(self.explain(file, error).await),
        };
        let mut checked: Vec<_> = futures::stream::iter(manifests::in_order(self.files))
            .map(check)
            .buffered(CHECKS_AT_ONCE)
            .collect()
            .await;
        for found in dropped {
            checked.push(self.delete(found, true).await);
        }
        let refusals = Vec::from_iter(
            checked
                .iter()
                .filter_map(|told| Some(format!("{:#}", told.as_ref().err()?))),
        );
        ensure!(
            refusals.is_empty(),
            "{}\nNothing was changed.",
            refusals.join("\n")
        );
        checked.into_iter().collect()
    }

    /// Writes the files. `checked` is what their dry run gave, in the same order.
    async fn write(&self, checked: &[Told]) -> Result<Vec<Told>> {
        let change_of = |told: &Told| match told.outcome {
            "unchanged" => None,
            _ => Changed::new(&told.written),
        };
        let now = api_types::now().0;
        let mut told = Vec::new();
        for (file, own) in manifests::in_order(self.files).into_iter().zip(checked) {
            let namespace = &own.written["metadata"]["namespace"];
            let others = change_of(own).and_then(|own| {
                let beside = checked
                    .iter()
                    .filter(|other| other.written["metadata"]["namespace"] == *namespace);
                own.annotation(&Vec::from_iter(beside.filter_map(change_of)), now)
            });
            match self.send(file, others, false).await {
                Ok(written) => self.tell(told.push_mut(written)),
                Err(error) => return Err(self.explain(file, error).await),
            }
        }
        for Told { written, .. } in &told {
            if let Some(plane) = self.plane_with(written)
                && self.change.follows()
            {
                plane.catch_up(written).await;
            }
        }
        Ok(told)
    }

    /// The plane that caches an object of one of our kinds.
    fn plane_with(&self, written: &Value) -> Option<&ControlPlane> {
        Kind::of(written)?;
        self.planes.get(written["metadata"]["namespace"].as_str()?)
    }

    /// The changes that somebody has replaced since they were written, and the Workloads that a rollback overrules.
    fn overruled(&self, told: &[Told]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for Told { written, .. } in told {
            let (Some(plane), Some(about)) =
                (self.plane_with(written), Summary::of_manifest(written))
            else {
                continue;
            };
            let now = plane.manifest(&about);
            // A Build among the files hands its image on.
            let is_built = now["metadata"]["annotations"][labels::BUILD_ORDER]
                != written["metadata"]["annotations"][labels::BUILD_ORDER];
            if !is_built && now.is_object() {
                problems.extend(
                    operations::check_not_replaced(
                        self.stored.get(&identity(written)),
                        written,
                        &now,
                    )
                    .err(),
                );
            }
            if about.kind == Kind::Workload {
                problems.extend(operations::check_not_pinned(plane, &about).err());
            }
        }
        problems
    }

    async fn delete(&self, found: &Summary, dry_run: bool) -> Result<Told> {
        let seen = Preconditions {
            uid: Some(found.uid.clone()),
            resource_version: None,
        };
        let params = DeleteParams {
            dry_run,
            ..DeleteParams::background().preconditions(seen)
        };
        let api = watch::api(
            &self.cluster.client,
            &found.kind.resource(),
            &found.namespace,
        );
        let deleted = async {
            match api.delete(&found.name, &params).await {
                Err(error) if !is_status(&error, 404) => Err(error),
                _ => Ok(()),
            }
        };
        operations::call(format!("delete {found}"), deleted).await?;
        Ok(Told {
            kind: found.kind.name().into(),
            name: found.name.clone(),
            outcome: "deleted",
            written: Value::Null,
        })
    }

    async fn remove(&self, dropped: &[&Summary]) -> Result<Vec<Told>> {
        let mut told = Vec::new();
        for found in dropped {
            self.tell(told.push_mut(self.delete(found, false).await?));
            let plane = &self.planes[found.namespace.as_str()];
            let stays = || {
                plane
                    .read
                    .summary(found.kind, &found.name)
                    .is_some_and(|now| now.uid == found.uid && !now.deleting)
            };
            while self.change.follows() && stays() {
                plane.change().await;
            }
        }
        Ok(told)
    }

    /// Whether waiting can't end a problem, since neither the files nor the control plane have what it lacks.
    fn is_hopeless(&self, plane: &ControlPlane, diff: &Diff, problem: &Problem) -> bool {
        let lacks_an_object = match Reason::parse(&problem.reason) {
            // A Build may yet make these.
            Some(Reason::NotFound(kind)) => {
                ![Kind::Workload, Kind::DeployableArtifact, Kind::Build].contains(&kind)
            }
            other => other == Some(Reason::ConfigurationKeyNotFound),
        };
        let was_foreseen = diff
            .problems
            .iter()
            .any(|foreseen| foreseen.reason == problem.reason);
        let brings_secrets = self.files.iter().any(|file| file.kind() == "Secret");
        (lacks_an_object && was_foreseen)
            || (!brings_secrets && operations::cannot_pass(plane, problem))
    }

    /// Waits for what the files change, and for what is being deleted. Gives what is still wrong.
    async fn follow(&self, diff: &Diff, told: &[Told]) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.change.follows() {
            for plane in self.planes.values() {
                let is_meant = |found: &Summary| {
                    if diff
                        .removals
                        .iter()
                        .any(|removal| removal.summary.uid == found.uid)
                    {
                        return found.deleting;
                    }
                    let is_listed = self
                        .files
                        .iter()
                        .any(|file| (file.kind(), file.name()) == (found.kind.name(), &found.name));
                    let component = (found.namespace.clone(), found.lineage.component_scope());
                    let is_touched = !found.lineage.component.is_empty()
                        && found.kind != Kind::Build
                        && diff.components.contains(&component);
                    (is_listed || is_touched) && !wait::awaits_a_build(plane, found)
                };
                let is_enough = |left: &[Problem]| {
                    left.iter()
                        .all(|problem| problem.reason == Reason::AwaitingAdvance)
                        || !self.overruled(told).is_empty()
                        || left
                            .iter()
                            .any(|problem| self.is_hopeless(plane, diff, problem))
                };
                problems
                    .extend(wait::follow(plane, is_meant, is_enough, self.change.timeout()).await);
            }
            let overruled = self.overruled(told);
            if !overruled.is_empty() {
                return overruled;
            }
        }
        problems
    }

    /// Deletes what is `dropped`, and waits for the result. What the old pods may still need goes once all else is Ready.
    async fn prune_and_follow(
        &self,
        diff: &Diff,
        dropped: &[&Summary],
        told: &mut Vec<Told>,
    ) -> Result<Vec<Problem>> {
        let (last, first): (Vec<_>, Vec<_>) = dropped
            .iter()
            .partition(|found| PRUNED_LAST.contains(&found.kind));
        told.extend(self.remove(&first).await?);
        let problems = self.follow(diff, told).await;
        if !problems.is_empty() || last.is_empty() {
            return Ok(problems);
        }
        told.extend(self.remove(&last).await?);
        Ok(self.follow(diff, told).await)
    }
}
