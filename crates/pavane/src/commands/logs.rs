//! `pavane logs`.

use anyhow::{Context, Result, ensure};
use api_types::{BuildPlaneSpec, BuildSpec, Kind, items, names, text};
use futures::{AsyncBufReadExt, StreamExt};
use hierarchy::Outline;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{ListParams, LogParams},
};
use render::Place;

use crate::{
    cluster::{Target, refused},
    output::{note, say},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component
    name: String,
    /// The environment [default: the pipeline's first]
    #[arg(long, value_name = "E", conflicts_with = "build")]
    env: Option<String>,
    /// The newest Build's log
    #[arg(long)]
    build: bool,
    /// Keep printing what the pods of now write
    #[arg(short, long)]
    follow: bool,
    /// Only this many of each container's last lines
    #[arg(long, value_name = "LINES")]
    tail: Option<u32>,
}

impl Args {
    /// The plane's address, and the namespace and labels of the pods there.
    fn pods(&self, view: &View, component: &Outline) -> Result<(String, String, String)> {
        if self.build {
            let builds = view
                .parts(component, &[Kind::Build])
                .into_iter()
                .filter_map(|build| view.read.get::<BuildSpec>(&build.name));
            let build = builds
                .max_by_key(|build| build.order())
                .with_context(|| format!("{component} has no Build; pavane build starts one"))?;
            let plane = build
                .status
                .details
                .inventory
                .plane
                .as_ref()
                .and_then(|plane| view.read.get::<BuildPlaneSpec>(&plane.name));
            let plane = plane
                .with_context(|| format!("Build {} has not reached a plane; pavane tree says why", build.name()))?;
            return Ok((
                plane.spec.kubernetes_cluster.server.clone(),
                names::build_namespace(build.org()),
                format!("uuid={}", build.uid()),
            ));
        }
        let environment =
            self.env.clone().map_or_else(|| view.read.first_environment(&component.lineage.project), Ok)?;
        let stage = view.read.stage(&view.named(Kind::Environment, &environment)?.name)?;
        let place =
            Place::new(&view.read.project_name(&component.lineage.project), "", &stage.environment, &stage.plane);
        let own: Vec<String> = component.names().map(names::label_value).collect();
        Ok((
            stage.plane.spec.kubernetes_cluster.server.clone(),
            place.namespace(),
            format!("component-name in ({})", own.join(",")),
        ))
    }

    /// The pods in `namespace` of the component's hand-written Releases, which have labels of their own.
    async fn pods_of_releases(
        &self,
        view: &View,
        component: &Outline,
        api: &Api<Pod>,
        namespace: &str,
    ) -> Result<Vec<Pod>> {
        let releases = Vec::from_iter(view.own_releases(component).iter().map(|release| view.manifest(release)));
        let records = releases.iter().flat_map(|release| items(&release["status"]["resources"]));
        let here = Vec::from_iter(records.filter(|record| !self.build && record["namespace"] == namespace));
        if here.is_empty() {
            return Ok(Vec::new());
        }
        let is_theirs = |pod: &Pod| {
            let owner = pod.metadata.owner_references.iter().flatten().next();
            // A ReplicaSet is named after its Deployment, and a Job after its CronJob.
            let stem = owner.and_then(|owner| owner.name.rsplit_once('-')).map(|(stem, _)| stem);
            here.iter().any(|record| match text(&record["kind"]) {
                "Deployment" | "CronJob" => record["name"].as_str() == stem,
                _ => record["uid"].as_str() == owner.map(|owner| owner.uid.as_str()).or(pod.metadata.uid.as_deref()),
            })
        };
        Ok(api.list(&ListParams::default()).await.map_err(refused)?.into_iter().filter(is_theirs).collect())
    }

    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let component = view.named(Kind::Component, &self.name)?;
        let (server, namespace, selector) = self.pods(&view, &component)?;
        let api = Api::<Pod>::namespaced(target.connect_to(&server).await?.client, &namespace);
        let mut pods = api.list(&ListParams::default().labels(&selector)).await.map_err(refused)?.items;
        pods.extend(self.pods_of_releases(&view, &component, &api, &namespace).await?);
        pods.sort_by_key(|pod| pod.metadata.uid.clone());
        pods.dedup_by_key(|pod| pod.metadata.uid.clone());
        ensure!(!pods.is_empty(), "{} has no pod in {namespace}; pavane tree says why", self.name);
        pods.sort_by_key(|pod| pod.metadata.creation_timestamp.clone());
        let containers = |pod: Pod| {
            let (spec, name) = (pod.spec.unwrap_or_default(), pod.metadata.name.unwrap_or_default());
            spec.init_containers
                .into_iter()
                .flatten()
                .chain(spec.containers)
                .map(move |container| (name.clone(), container.name))
        };
        let sources: Vec<(String, String)> = pods.into_iter().flat_map(containers).collect();
        let print = async |(pod, container): &(String, String)| {
            let params = LogParams {
                container: Some(container.clone()),
                follow: self.follow,
                tail_lines: self.tail.map(i64::from),
                ..Default::default()
            };
            let mut log = Box::pin(api.log_stream(pod, &params).await.map_err(refused)?);
            let (prefix, mut line) =
                (if sources.len() > 1 { format!("[{pod}/{container}] ") } else { String::new() }, Vec::new());
            while log.read_until(b'\n', &mut line).await? > 0 {
                say(format!("{prefix}{}", String::from_utf8_lossy(&std::mem::take(&mut line))));
            }
            anyhow::Ok(())
        };
        // A build's steps come one after the other, and so do their logs.
        let at_once = if self.follow && !self.build { sources.len() } else { 1 };
        let outcomes: Vec<Result<()>> = futures::stream::iter(&sources).map(&print).buffered(at_once).collect().await;
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .for_each(|error| note(format!("warning: {error:#}")));
        Ok(outcomes.iter().any(Result::is_ok))
    }
}
