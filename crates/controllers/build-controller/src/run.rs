//! One Build's run: started once, followed to its end, and deleted with the Build.

use std::time::Duration;

use api_types::{
    BUILD_COMPLETED, Build, BuildPlaneSpec, BuildSpec, DEFAULT, ImageStatus, Kind, PlaneRef,
    Problem, Reason, given, labels, names,
};
use apply_engine::{
    Cluster, DesiredState, GroupKind, ObjectKey, ProjectNamespace, Request, kinds, orphans, stuck,
};
use controller_runtime::{Cx, Name, Reconciler};
use hierarchy::Scope;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch},
};
use render::{Labels, manifest};
use serde_json::json;

use crate::{
    Builds,
    engines::{self, ACCOUNT, BuildEngine, Ended, Outcome, Surroundings},
    parameters::{Run, check_needs_no_job, run_name},
    retention,
};

const TRIGGERED: &str = "BuildTriggered";

const MAX_PRINTED_BYTES: usize = 512 << 10;

fn plane(cx: &Cx<BuildSpec>, build: &Build) -> Result<PlaneRef, Problem> {
    // Whoever may write a status could name any plane there.
    if let Some(plane) = cx
        .status
        .details
        .inventory
        .plane
        .as_ref()
        .filter(|plane| plane.build && plane.namespace == build.org())
    {
        return Ok(plane.clone());
    }
    let all = Scope::organization();
    let stated = build.label(labels::BUILD_PLANE);
    let found = cx
        .resolve(Kind::BuildPlane, &all, stated.unwrap_or(DEFAULT))
        .or_else(
            |missing| match cx.summaries(Kind::BuildPlane, &all).as_slice() {
                [only] if stated.is_none() => Ok(only.clone()),
                _ => Err(missing),
            },
        )?;
    Ok(PlaneRef {
        build: true,
        ..PlaneRef::data(build.org(), &found.name)
    })
}

fn key(build: &Build, kind: GroupKind, name: &str) -> ObjectKey {
    ObjectKey::new(kind, &names::build_namespace(build.org()), name)
}

/// Notes that the run goes on.
fn running(cx: &mut Cx<BuildSpec>, run: &ObjectKey) -> Problem {
    let message = format!("{run} is running");
    cx.status
        .set(BUILD_COMPLETED, false, Reason::BuildInProgress, &message);
    Problem::progressing(Reason::BuildInProgress, message)
}

impl Builds {
    /// `Ok` once `BuildCompleted` says how the run ended.
    pub(crate) async fn run(&self, cx: &mut Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
        cx.status.set(
            "BuildInitiated",
            true,
            Reason::BuildInitiated,
            "the build is accepted",
        );
        if build.annotation(labels::CANCELLED).is_some() {
            return self.cancel(cx, build).await;
        }
        let stated = engines::find(&build.spec.template_ref)?;
        let plane = plane(cx, build)?;
        let cluster = self.engine.open(cx, &plane).await?;
        let engine = if self.falls_to_job(cx, build, cluster.serves(&stated.kind())) {
            &engines::Job
        } else {
            stated
        };
        let key = key(build, engine.kind(), &run_name(build));
        cx.recheck_after(self.options.recheck.max(Duration::from_secs(1)));
        if !cx
            .status
            .condition(TRIGGERED)
            .is_some_and(api_types::Condition::is_true)
        {
            self.start(cx, build, engine, &cluster, plane, &key).await?;
            cx.status.set(
                TRIGGERED,
                true,
                Reason::BuildTriggered,
                &format!("{key} is created"),
            );
        }
        let live = self.find_run(cx, build, &cluster, &key).await?;
        let outcome = match &live {
            None => Outcome::Failed(format!(
                "{key} was deleted before it ended; create a new Build"
            )),
            Some(live) => {
                let status = live.status.clone().unwrap_or_default().value();
                let is_done = || self.has_pod_succeeded(cx, build, &cluster, &key, &live.uid);
                let ended = engine.status(&status).or_else(|| is_done().then_some(true));
                let succeeded = ended.ok_or_else(|| running(cx, &key))?;
                engine
                    .results(Ended {
                        cluster: &cluster,
                        key: &key,
                        uid: &live.uid,
                        status: &status,
                        succeeded,
                    })
                    .await?
            }
        };
        record(cx, outcome);
        Ok(())
    }

    /// Whether a Job that still runs has done all its work.
    fn has_pod_succeeded(
        &self,
        cx: &Cx<BuildSpec>,
        build: &Build,
        cluster: &Cluster,
        key: &ObjectKey,
        uid: &str,
    ) -> bool {
        let watch = || cluster.watch_for_success(&key.name.namespace, uid);
        let mut all = self.running_jobs.lock();
        key.kind == kinds::JOB
            && all
                .entry(Name::new(build.org(), build.name()))
                .or_insert_with(watch)
                .is_seen(cx)
    }

    /// Whether a Build that names no engine runs as a Job. One that has begun keeps its engine.
    fn falls_to_job(&self, cx: &Cx<BuildSpec>, build: &Build, has_argo: bool) -> bool {
        let template = &build.spec.template_ref;
        let mut records = cx.status.details.inventory.resources.iter();
        match records.find(|record| record.id == "run") {
            _ if given(&template.engine).is_some() => false,
            Some(run) => run.kind == "Job",
            None => {
                let own = || {
                    self.templates
                        .get(cx, &Name::new(build.org(), &template.name))
                };
                !has_argo && (template.name == engines::BUILT_IN || own().is_some())
            }
        }
    }

    /// A pod that is past its deadline ends, and keeps its logs. A run with no pod to end is deleted.
    async fn cancel(&self, cx: &mut Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
        if cx.status.details.inventory.plane.is_some() {
            let cluster = self.engine.open(cx, &plane(cx, build)?).await?;
            let pods = Api::<Pod>::namespaced(
                cluster.client().clone(),
                &names::build_namespace(build.org()),
            );
            let selector = format!("uuid={}", build.uid());
            let unended = ListParams::default()
                .labels(&selector)
                .fields("status.phase!=Succeeded,status.phase!=Failed");
            let running = cluster
                .ask("list the run's pods", pods.list_metadata(&unended))
                .await?;
            let deadline = Patch::Merge(json!({ "spec": { "activeDeadlineSeconds": 1 } }));
            for pod in &running {
                cluster
                    .ask(
                        "stop the run's pod",
                        pods.patch(&pod.name_any(), &Default::default(), &deadline),
                    )
                    .await?;
            }
            if running.items.is_empty() {
                self.remove(cx, build).await?;
            }
        }
        cx.status.set(
            BUILD_COMPLETED,
            false,
            Reason::BuildCancelled,
            "it was cancelled",
        );
        Ok(())
    }

    /// This Build's run. If the watch does not show it, the server is asked.
    async fn find_run(
        &self,
        cx: &Cx<BuildSpec>,
        build: &Build,
        cluster: &Cluster,
        key: &ObjectKey,
    ) -> Result<Option<std::sync::Arc<apply_engine::Live>>, Problem> {
        for certain in [false, true] {
            if let Some(live) = self.engine.look(cx, cluster, key, certain).await?
                && live.run_of.as_deref() == Some(build.uid())
            {
                return Ok(Some(live));
            }
        }
        Ok(None)
    }

    /// `Ok` once this Build's run exists.
    async fn start(
        &self,
        cx: &mut Cx<BuildSpec>,
        build: &Build,
        engine: &dyn BuildEngine,
        cluster: &Cluster,
        plane: PlaneRef,
        key: &ObjectKey,
    ) -> Result<(), Problem> {
        if !cluster.serves(&key.kind) {
            let message = format!(
                "{plane} does not serve {}; install {}, or set spec.templateRef.engine to job",
                key.kind,
                engine.name()
            );
            return Err(Problem::waiting(Reason::EngineNotInstalled, message));
        }
        match self.engine.look(cx, cluster, key, true).await? {
            Some(live) if live.run_of.as_deref() == Some(build.uid()) => return Ok(()),
            Some(older) if older.run_of.is_some() => {
                cluster.remove(key, &older).await?;
                cx.recheck_after(Duration::from_secs(1));
                return Err(Problem::progressing(
                    Reason::BuildInProgress,
                    format!("{key}, of an earlier Build of this name, is being deleted"),
                ));
            }
            _ => {}
        }
        let owner = &build.spec.owner;
        let settings = cx.get::<BuildPlaneSpec>(&plane.name).unwrap_or_default();
        let registry = settings.spec.registry.as_ref();
        let mut run = Run::of(build, registry)?;
        if engine.kind() == kinds::JOB {
            let unneeded = retention::unneeded_images(cx, build).await?;
            run.add_job_parameters(build, &settings.spec, &unneeded);
        } else {
            check_needs_no_job(build)?;
        }
        cx.require_component(&owner.project_name, &owner.component_name)?;
        cx.require_not_deleting(Kind::BuildPlane, &Scope::organization(), &plane.name)?;
        let pod_template = self
            .templates
            .get(cx, &Name::new(build.org(), &run.template))
            .map(|found| found.data["template"].clone());
        let manifest_of_run = engine.start(
            &run,
            &Surroundings {
                options: &self.options,
                pod_template,
            },
        )?;
        let objects = self.credentials(cx, build, &run, registry, &plane)?;
        self.create_run(cx, engine, plane, key, objects, manifest_of_run)
            .await
    }

    /// Sends the `objects` that a run needs, and then the run.
    async fn create_run(
        &self,
        cx: &mut Cx<BuildSpec>,
        engine: &dyn BuildEngine,
        plane: PlaneRef,
        key: &ObjectKey,
        objects: Vec<render::Manifest>,
        manifest_of_run: serde_json::Value,
    ) -> Result<(), Problem> {
        let shared = [
            vec![manifest(
                "v1",
                "ServiceAccount",
                ACCOUNT,
                &Labels::new(),
                json!({}),
            )],
            engine.prerequisites(),
        ]
        .concat();
        let mut desired_state = DesiredState {
            plane,
            frozen: vec![key.name.namespace.to_string()],
            own_namespaces: vec![ProjectNamespace {
                namespace: key.name.namespace.to_string(),
                ..Default::default()
            }],
            objects,
            shared,
            ..Default::default()
        };
        // A run is started only once, so not before everything that it needs is there.
        self.engine
            .sync(cx, Request::of(desired_state.clone()))
            .await?;
        desired_state.objects.push(("run".into(), manifest_of_run));
        let synced = self.engine.sync(cx, Request::of(desired_state)).await;
        // The engine also judges the run's health, which is not yet the question.
        let exists = cx
            .status
            .details
            .inventory
            .resources
            .iter()
            .any(|record| record.id == "run" && record.uid.is_some());
        if exists {
            Ok(())
        } else {
            synced.and(Err(Problem::retry(
                Reason::ApplyFailed,
                format!("{key} was not created"),
            )))
        }
    }

    /// Takes the credentials off the plane once the run has ended.
    pub(crate) async fn withdraw_secrets(
        &self,
        cx: &mut Cx<BuildSpec>,
        build: &Build,
    ) -> Result<(), Problem> {
        while let Some(index) = cx
            .status
            .details
            .inventory
            .resources
            .iter()
            .position(|record| record.kind == "Secret")
        {
            let cluster = self.engine.open(cx, &plane(cx, build)?).await?;
            let key = key(
                build,
                kinds::SECRET,
                &cx.status.details.inventory.resources[index].name,
            );
            if let Some(live) = self.engine.look(cx, &cluster, &key, true).await? {
                cluster.remove(&key, &live).await?;
            }
            cx.status.details.inventory.resources.remove(index);
        }
        // A Build that has ended keeps no watch open.
        self.forget(&Name::new(build.org(), build.name()));
        Ok(())
    }

    pub(crate) async fn remove(
        &self,
        cx: &mut Cx<BuildSpec>,
        build: &Build,
    ) -> Result<(), Problem> {
        // A later Build may have its name.
        self.running_jobs
            .lock()
            .remove(&Name::new(build.org(), build.name()));
        let plane = plane(cx, build).ok();
        let engine = engines::find(&build.spec.template_ref).ok();
        // A run that OpenChoreo started is in no inventory, and is known by its label.
        if let Some((plane, engine)) = plane.as_ref().zip(engine)
            && !orphans(cx)
            && let Ok(cluster) = self.engine.open(cx, plane).await
            && let key = key(build, engine.kind(), &run_name(build))
            && let Ok(Some(live)) = self.engine.look(cx, &cluster, &key, true).await
            && live.run_of.as_deref() == Some(build.uid())
        {
            cluster.remove(&key, &live).await.map_err(stuck)?;
        }
        self.engine.remove(cx, plane, &[], Request::default()).await
    }
}

/// The image and the printed Workload, or why the Build has failed.
fn checked(outcome: Outcome) -> Result<(String, Option<String>), String> {
    let (image, workload) = match outcome {
        Outcome::Failed(cause) => return Err(cause),
        Outcome::Made {
            image, workload, ..
        } => (
            image.unwrap_or_default().trim().to_owned(),
            workload.filter(|text| !text.trim().is_empty()),
        ),
    };
    match image.len() {
        0 => Err(
            "the run succeeded but gave no image; its template must have a result named image"
                .into(),
        ),
        1025.. => Err("the run's result named image is too long to be one".into()),
        _ if image.contains(char::is_whitespace) => {
            Err(format!("the run's result {image:?} is not an image"))
        }
        _ if workload
            .as_ref()
            .is_some_and(|text| text.len() > MAX_PRINTED_BYTES) =>
        {
            Err("the printed Workload is above 512 KiB".into())
        }
        _ => Ok((image, workload)),
    }
}

fn record(cx: &mut Cx<BuildSpec>, outcome: Outcome) {
    if let Outcome::Made {
        commit: Some(commit),
        ..
    } = &outcome
    {
        let is_a_hash =
            |text: &String| text.len() <= 64 && text.bytes().all(|sign| sign.is_ascii_hexdigit());
        cx.status.details.commit = Some(commit.trim().to_owned()).filter(is_a_hash);
    }
    match checked(outcome) {
        Ok((image, workload)) => {
            cx.status.set(
                BUILD_COMPLETED,
                true,
                Reason::BuildCompleted,
                &format!("built {image}"),
            );
            cx.status.details.image_status = Some(ImageStatus { image });
            cx.status.details.printed_workload = workload;
        }
        Err(cause) => cx
            .status
            .set(BUILD_COMPLETED, false, Reason::BuildFailed, &cause),
    }
}
