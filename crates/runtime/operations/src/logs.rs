//! A component's logs, and its Builds'. They are read with whichever client for the plane the caller brings.

use anyhow::{Context, Result, ensure};
use api_types::{Build, BuildPlaneSpec, Kind, ReleaseSpec, ResourceRecord, labels, names};
use futures::AsyncBufReadExt;
use k8s_openapi::api::core::v1::{Pod, PodStatus};
use kube::{
    Api, Client,
    api::{ListParams, LogParams},
};

use crate::{ControlPlane, Masks, refused};

/// Where some pods are.
#[derive(Debug)]
pub struct Pods {
    /// The address of their plane.
    pub server: String,
    pub namespace: String,
    pub selector: String,
    component: String,
    /// The objects of hand-written Releases, whose pods have labels of their own.
    records: Vec<ResourceRecord>,
    /// The Build that they are the run of.
    build: Option<Box<Build>>,
}

/// The pods of a component's newest Build.
pub fn of_newest_build(plane: &ControlPlane, component: &str) -> Result<Pods> {
    let found = plane.named(Kind::Component, component)?;
    let build = crate::builds(plane, &found)
        .pop()
        .with_context(|| format!("{found} has no Build; pavane build starts one"))?;
    of_build(plane, &build)
}

/// The pods of one Build.
pub fn of_build(plane: &ControlPlane, build: &Build) -> Result<Pods> {
    let ran_on = build
        .status
        .details
        .inventory
        .plane
        .as_ref()
        .and_then(|ran_on| plane.read.get::<BuildPlaneSpec>(&ran_on.name));
    let ran_on = ran_on.with_context(|| {
        format!(
            "Build {} has not reached a plane; pavane tree says why",
            build.name()
        )
    })?;
    Ok(Pods {
        server: ran_on.spec.kubernetes_cluster.server.clone(),
        namespace: names::build_namespace(build.org()),
        selector: format!("uuid={}", build.uid()),
        component: build.spec.owner.component_name.clone(),
        records: Vec::new(),
        build: Some(build.clone().into()),
    })
}

/// The pods of a component, of one of its processes, or of a Resource. With no `environment`, in the pipeline's first.
pub fn in_environment(
    plane: &ControlPlane,
    component: &str,
    environment: Option<&str>,
    process: Option<&str>,
) -> Result<Pods> {
    let read = &plane.read;
    let found = plane.component_or_resource(component)?;
    let project = &found.lineage.project;
    let environment =
        environment.map_or_else(|| read.first_environment(project), |name| Ok(name.into()))?;
    let logical = plane
        .named(Kind::Environment, &environment)?
        .logical_name
        .clone();
    let namespace =
        names::project_namespace(read.namespace(), &read.project_name(project), &logical);
    let releases = plane
        .own_releases(&found)
        .into_iter()
        .filter_map(|release| read.full_object::<ReleaseSpec>(&release));
    let records = releases.flat_map(|release| release.status.details.resources.clone());
    Ok(Pods {
        server: read
            .main_target(&environment)?
            .plane
            .spec
            .kubernetes_cluster
            .server
            .clone(),
        selector: selector(&found, process)?,
        component: process.map_or(component.into(), |process| {
            format!("the process {process} of {component}")
        }),
        build: None,
        records: records
            .filter(|record| record.namespace == namespace)
            .collect(),
        namespace,
    })
}

/// The label in which the pods of a component or a Resource have its name.
pub fn name_label(of: &hierarchy::Summary) -> &'static str {
    if of.kind == Kind::Resource {
        "resource-name"
    } else {
        "component-name"
    }
}

fn selector(of: &hierarchy::Summary, process: Option<&str>) -> Result<String> {
    let label = name_label(of);
    let all = format!(
        "{label} in ({})",
        Vec::from_iter(of.names().map(names::label_value)).join(",")
    );
    Ok(match process {
        None => all,
        Some(api_types::MAIN_PROCESS) => format!("{all},!{}", labels::PROCESS),
        Some(name) => {
            ensure!(
                names::is_dns_label(name),
                "{name:?} is not a process's name"
            );
            format!("{all},{}={name}", labels::PROCESS)
        }
    })
}

/// One container whose log can be read.
pub struct Container {
    pub(crate) api: Api<Pod>,
    pub pod: String,
    pub name: String,
    /// Why it has no log: it has not begun, or never will.
    pub unstarted: Option<&'static str>,
    pub(crate) masks: Option<Masks>,
}

impl Pods {
    fn is_of_a_record(&self, pod: &Pod) -> bool {
        let owner = pod.metadata.owner_references.iter().flatten().next();
        // A ReplicaSet is named after its Deployment, and a Job after its CronJob.
        let stem = owner
            .and_then(|owner| owner.name.rsplit_once('-'))
            .map(|(stem, _)| stem);
        self.records
            .iter()
            .any(|record| match record.kind.as_str() {
                "Deployment" | "CronJob" => Some(record.name.as_str()) == stem,
                _ => {
                    record.uid.as_ref()
                        == owner.map(|owner| &owner.uid).or(pod.metadata.uid.as_ref())
                }
            })
    }

    /// What hides the credentials of the Build that they are the run of. The clients are those of [`Pods::containers`].
    pub async fn masks(
        &self,
        plane: &ControlPlane,
        client: &Client,
        control: &Client,
    ) -> Result<Masks> {
        let Some(build) = &self.build else {
            return Ok(Masks::default());
        };
        let api = Api::<Pod>::namespaced(client.clone(), &self.namespace);
        let pods = api
            .list(&ListParams::default().labels(&self.selector))
            .await
            .map_err(refused)?;
        Masks::of_build(&plane.read, build, &pods.items, control, client).await
    }

    /// Those of the oldest pod first. `client` leads to [`Pods::server`]. `control` reads a Build's credentials, to mask them.
    pub async fn containers(
        &self,
        plane: &ControlPlane,
        client: Client,
        control: &Client,
    ) -> Result<Vec<Container>> {
        let api = Api::<Pod>::namespaced(client.clone(), &self.namespace);
        let mut pods = api
            .list(&ListParams::default().labels(&self.selector))
            .await
            .map_err(refused)?
            .items;
        if !self.records.is_empty() {
            let all = api.list(&ListParams::default()).await.map_err(refused)?;
            pods.extend(all.into_iter().filter(|pod| self.is_of_a_record(pod)));
        }
        pods.sort_by_key(|pod| {
            (
                pod.metadata.creation_timestamp.clone(),
                pod.metadata.uid.clone(),
            )
        });
        pods.dedup_by_key(|pod| pod.metadata.uid.clone());
        ensure!(
            !pods.is_empty(),
            "{} has no pod in {}; pavane tree says why",
            self.component,
            self.namespace
        );
        let masks = match &self.build {
            Some(build) => {
                Some(Masks::of_build(&plane.read, build, &pods, control, &client).await?)
            }
            None => None,
        };
        let mut containers = Vec::new();
        for Pod {
            metadata,
            spec,
            status,
        } in pods
        {
            let status = status.unwrap_or_default();
            let spec = spec.unwrap_or_default();
            let pod = metadata.name.unwrap_or_default();
            let is_argos = labels::get(&metadata.labels, labels::ARGO_WORKFLOW).is_some();
            let all = spec
                .init_containers
                .into_iter()
                .flatten()
                .chain(spec.containers);
            let all = all.filter(|container| {
                !is_argos || !["init", "wait"].contains(&container.name.as_str())
            });
            containers.extend(all.map(|container| Container {
                api: api.clone(),
                pod: pod.clone(),
                unstarted: unstarted(&status, &container.name),
                name: container.name,
                masks: masks.clone(),
            }));
        }
        Ok(containers)
    }
}

fn unstarted(pod: &PodStatus, container: &str) -> Option<&'static str> {
    let mut all = pod
        .init_container_statuses
        .iter()
        .chain(&pod.container_statuses)
        .flatten();
    let own = all.find(|found| found.name == container)?;
    let state = own.state.as_ref()?;
    let waits = state.waiting.as_ref().is_some_and(|waiting| {
        matches!(
            waiting.reason.as_deref(),
            Some("PodInitializing" | "ContainerCreating")
        )
    });
    // The kubelet says so of what still waited when its pod was stopped.
    let was_skipped = state
        .terminated
        .as_ref()
        .is_some_and(|end| end.reason.as_deref() == Some("ContainerStatusUnknown"));
    let has_ended = pod.phase.as_deref() == Some("Failed");
    (waits || was_skipped).then_some(if has_ended {
        "It never ran."
    } else {
        "It has not begun."
    })
}

impl Container {
    /// Hands `on` each line that `params` ask for.
    pub async fn read(&self, params: LogParams, mut on: impl FnMut(&str)) -> Result<()> {
        let params = LogParams {
            container: Some(self.name.clone()),
            ..params
        };
        let mut log = Box::pin(
            self.api
                .log_stream(&self.pod, &params)
                .await
                .map_err(refused)?,
        );
        let mut line = Vec::new();
        while log.read_until(b'\n', &mut line).await? > 0 {
            let text = String::from_utf8_lossy(&line);
            match &self.masks {
                Some(masks) => on(&masks.apply(&text)),
                None => on(&text),
            }
            line.clear();
        }
        Ok(())
    }
}
