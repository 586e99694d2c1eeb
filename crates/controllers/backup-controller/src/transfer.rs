//! Runs the two Jobs of one stream through the engine, and says what came of them.

use std::sync::Arc;

use api_types::{
    BackupStore, Health, Inventory, Kind, PlaneRef, Problem, Reason, Remedy, ResourceRecord,
    Snapshot, Spec, Transferred, names, now,
};
use apply_engine::{Cluster, DesiredState, Engine, Exit, ProjectNamespace, Request};
use controller_runtime::Cx;
use k8s_openapi::{ByteString, api::core::v1::PersistentVolumeClaim, jiff::SignedDuration};
use render::transfer::{ProjectSide, STORE, TRANSFER, Transfer};

use crate::{claims::Claims, schedule::has_come, step::CUT, store};

/// How long the store's pod may take to start.
const START: SignedDuration = SignedDuration::from_mins(10);
/// How long the store's side may take to notice that the other one has failed.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(30);

/// The status of a kind that runs transfers.
pub trait Runs: AsMut<Inventory> + AsMut<Transferred> {}

impl<D: AsMut<Inventory> + AsMut<Transferred>> Runs for D {}

/// What a Backup and a Restore both report.
pub fn run_of<S: Spec<Details: Runs>>(cx: &mut Cx<S>) -> &mut Transferred {
    cx.status.details.as_mut()
}

/// A problem that ends the Backup or the Restore. Any other remedy means that it goes on.
pub fn failure(cause: impl std::fmt::Display) -> Problem {
    Problem::stalled(Reason::BackupFailed, cause)
}

/// A project's namespace on the plane that a Backup or a Restore works on.
pub struct Site {
    pub plane: PlaneRef,
    pub cluster: Arc<Cluster>,
    pub home: ProjectNamespace,
}

impl Site {
    /// The claims and the pods there.
    pub fn claims(&self) -> Claims<'_> {
        Claims::new(&self.cluster, &self.home.namespace)
    }
}

/// One stream that is asked for.
pub struct Stream {
    /// Tells it from the owner's other streams.
    pub purpose: &'static str,
    pub store: BackupStore,
    pub store_arguments: Vec<String>,
    pub project_side: ProjectSide,
    /// The claim of the data, by which a claim for its backups is sized. `None` where nothing is stored.
    pub backs_up: Option<PersistentVolumeClaim>,
}

#[derive(Clone)]
pub struct Transfers {
    pub engine: Engine,
    pub image: String,
}

fn job<'a>(records: &'a [ResourceRecord], id: &str) -> Option<&'a ResourceRecord> {
    records
        .iter()
        .find(|record| record.id == id && record.uid.is_some())
}

fn has_failed(job: &ResourceRecord) -> bool {
    job.ended.is_some() && job.health_status != Some(Health::Healthy)
}

/// The failure that caused the others: the store's own, else that of the dump or the load, else any.
fn root_cause(exits: &[Exit]) -> Option<&Exit> {
    let failed = exits.iter().filter(|exit| exit.code != 0);
    failed.min_by_key(|exit| match exit.container.as_str() {
        STORE | TRANSFER if exit.code == i64::from(CUT) => 3,
        STORE => 0,
        TRANSFER => 2,
        _ => 1,
    })
}

/// A store that is a claim must be on this plane, and must exist if it is to be read.
async fn check_store(site: &Site, namespace: &str, stream: &Stream) -> Result<(), Problem> {
    if stream.store.s3.is_none() && stream.store.plane != site.plane {
        let place = &stream.store.plane;
        return Err(failure(format!(
            "that backup is in a claim on {place}; download it there, and upload it here"
        )));
    }
    if let Some(claim) = store::claim(&stream.store)
        && stream.backs_up.is_none()
        && Claims::new(&site.cluster, namespace)
            .get(&claim)
            .await?
            .is_none()
    {
        return Err(failure("the plane has no backup of that data"));
    }
    Ok(())
}

impl Transfers {
    /// The plane that the owner began on, or else its environment's.
    pub async fn site<S: Spec<Details: Runs>>(&self, cx: &mut Cx<S>) -> Result<Site, Problem> {
        let lineage = cx.summary.lineage.clone();
        let plane = match run_of(cx).on_plane.clone() {
            Some(plane) => plane,
            None => cx
                .main_target(&lineage.environment)
                .map_err(failure)?
                .plane_ref(),
        };
        if cx.summary(Kind::DataPlane, &plane.name).is_none() {
            return Err(failure(format!("{plane} was deleted")));
        }
        run_of(cx).on_plane = Some(plane.clone());
        let (project, environment) = (
            cx.project_name(&lineage.project),
            cx.environment_name(&lineage.environment),
        );
        Ok(Site {
            cluster: self.engine.open(cx, &plane).await?,
            home: ProjectNamespace::new(cx.namespace(), &project, &environment),
            plane,
        })
    }

    /// `Ok` once the whole dump has been stored, loaded or downloaded.
    pub async fn run<S: Spec<Details: Runs>>(
        &self,
        cx: &mut Cx<S>,
        site: &Site,
        stream: Stream,
    ) -> Result<Snapshot, Problem> {
        let namespace = names::backup_namespace(cx.namespace());
        check_store(site, &namespace, &stream).await?;
        let key = store::key(cx, Some(&site.cluster)).await?;
        let variables =
            store::variables(cx, stream.store.s3.as_ref(), &stream.store.path, &key).await?;
        let name = names::service(
            50,
            &[
                &cx.summary.name,
                &names::digest(&cx.summary.uid, 4),
                stream.purpose,
            ],
        );
        let ends_by_itself = !matches!(stream.project_side, ProjectSide::CommandLine);
        let transfer = Transfer {
            token: names::digest(&format!("{key}/{}/{name}", cx.summary.uid), 64),
            name,
            store_namespace: namespace.clone(),
            project_namespace: site.home.namespace.clone(),
            image: self.image.clone(),
            store_arguments: stream.store_arguments,
            store_variables: variables
                .into_iter()
                .map(|(name, value)| (name, ByteString(value.into())))
                .collect(),
            store_claim: store::claim(&stream.store),
            project_side: stream.project_side,
        };
        let for_backups = ProjectNamespace {
            namespace: namespace.clone(),
            ..Default::default()
        };
        let desired_state = DesiredState {
            plane: site.plane.clone(),
            own_namespaces: vec![for_backups, site.home.clone()],
            objects: transfer.objects(),
            ..Default::default()
        };
        let synced = self.engine.sync(cx, Request::of(desired_state)).await;
        if let Some(data) = &stream.backs_up
            && job(&run_of(cx).inventory.resources, STORE).is_some_and(|job| job.ended.is_none())
        {
            store::furnish(&site.cluster, &namespace, &stream.store, &key, data).await?;
        }
        await_end(cx, synced, ends_by_itself)?;
        outcome(
            &site.cluster,
            &run_of(cx).inventory.resources.clone(),
            ends_by_itself,
        )
        .await
    }

    /// Takes the Jobs, the key and the tokens off the plane.
    pub async fn remove<S: Spec<Details: Runs>>(&self, cx: &mut Cx<S>) -> Result<(), Problem> {
        let Some(plane) = run_of(cx).inventory.plane.clone() else {
            return Ok(());
        };
        if cx.summary(Kind::DataPlane, &plane.name).is_some() {
            self.engine
                .remove(cx, Some(plane), &[], Request::default())
                .await?;
        }
        run_of(cx).inventory = Inventory::default();
        Ok(())
    }
}

/// `Ok` once the Jobs have got as far as they will. `synced` is what the engine says of them.
fn await_end<S: Spec<Details: Runs>>(
    cx: &mut Cx<S>,
    synced: Result<(), Problem>,
    ends_by_itself: bool,
) -> Result<(), Problem> {
    let run = run_of(cx).clone();
    let records = &run.inventory.resources;
    let mut causes = records.iter().filter_map(|record| record.cause.as_ref());
    if let Some(cause) = causes
        .find(|cause| ["ImagePullBackOff", "InvalidImageName"].contains(&cause.reason.as_str()))
    {
        return Err(failure(&cause.message));
    }
    let [store, project] = [STORE, TRANSFER].map(|id| job(records, id));
    let has_ended = |job: Option<&ResourceRecord>| job.is_some_and(|job| job.ended.is_some());
    if has_ended(store) && (has_ended(project) || !ends_by_itself) {
        return Ok(());
    }
    // The other side fails too in a moment, and may have the real cause.
    if let Some(failed) = [store, project]
        .into_iter()
        .flatten()
        .find(|job| has_failed(job))
    {
        let since = failed.last_observed_time.clone().unwrap_or(now()).0;
        if failed.id == STORE || has_come(cx, since + AFTERMATH) {
            return Ok(());
        }
    }
    let status = store
        .and_then(|job| job.status.as_ref())
        .map(|status| status.value());
    let has_started = has_ended(store) || status.is_some_and(|status| status["ready"] == 1);
    let waiting = Problem::progressing(Reason::BackupInProgress, "the dump is on its way");
    let problem = synced
        .err()
        .filter(|problem| problem.reason != Reason::HookFailed)
        .unwrap_or(waiting.clone());
    if !has_started && has_come(cx, run.began.unwrap_or(now()).0 + START) {
        return Err(failure(format!(
            "its Job has not started in {START:#}: {problem}"
        )));
    }
    Err(if problem.remedy == Remedy::InProgress {
        waiting
    } else {
        problem
    })
}

async fn outcome(
    cluster: &Cluster,
    records: &[ResourceRecord],
    ends_by_itself: bool,
) -> Result<Snapshot, Problem> {
    let jobs: Vec<&ResourceRecord> = [STORE, TRANSFER]
        .iter()
        .filter_map(|id| job(records, id))
        .collect();
    let mut exits = Vec::new();
    for job in &jobs {
        exits.extend(
            cluster
                .exits(&job.namespace, job.uid.as_deref().unwrap_or_default())
                .await?,
        );
    }
    if let Some(exit) = root_cause(&exits) {
        let is_only_cut =
            exit.code == i64::from(CUT) && [STORE, TRANSFER].contains(&exit.container.as_str());
        let awaits_the_cause = jobs
            .iter()
            .any(|job| job.id == TRANSFER && job.ended.is_none());
        let since = jobs
            .iter()
            .filter_map(|job| job.last_observed_time.clone())
            .max()
            .unwrap_or(now());
        if is_only_cut && ends_by_itself && awaits_the_cause && now().0 < since.0 + AFTERMATH {
            return Err(Problem::retry(
                Reason::BackupInProgress,
                "the stream was cut; waiting for the cause",
            ));
        }
        return Err(failure(cluster.describe_exit(exit).await?));
    }
    if let Some(job) = jobs.iter().find(|job| has_failed(job)) {
        return Err(failure(format!(
            "Job {} failed: {}",
            job.name,
            job.cause.clone().unwrap_or_default().message
        )));
    }
    let stored = exits.iter().find(|exit| exit.container == STORE);
    let snapshot = stored.and_then(|exit| serde_json::from_str(&exit.message).ok());
    snapshot.ok_or_else(|| failure("the store's pod was deleted before its result was read"))
}
