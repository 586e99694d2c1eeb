//! Work in a component's pods. It is done with the caller's own client for the plane, so `access` limits it.

use crate::runs;
use render::canary::pod_template;

use anyhow::{Context, Result, ensure};
use api_types::{Hook, Kind, items, names, text};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::ListParams};
use serde_json::Value;

use crate::{ControlPlane, Selector, refused, rights, variables::Rendered};

/// What runs a component's process or a Resource's instance on its plane.
pub struct Workload {
    /// The address of the plane.
    pub server: String,
    /// Its main container.
    pub container: String,
    component: String,
    pub namespace: String,
    object: Value,
    /// For a Resource or a ComponentType: the ports that its Services lead to.
    service_ports: Vec<u16>,
}

/// The ports to which the Services among `objects` lead.
fn target_ports(objects: &[Value]) -> Vec<u16> {
    let services = objects.iter().filter(|object| object["kind"] == "Service");
    let ports = services.flat_map(|service| items(&service["spec"]["ports"]));
    ports
        .filter_map(|port| {
            port["targetPort"]
                .as_u64()
                .or(port["port"].as_u64())?
                .try_into()
                .ok()
        })
        .collect()
}

/// The first object of an instance that has pods, the name of their first container, and its Services' ports.
fn of_resource(
    plane: &ControlPlane,
    resource: &hierarchy::Summary,
    environment: &str,
) -> Result<(Value, String, Vec<u16>)> {
    let release = plane
        .read
        .full_object::<api_types::ReleaseSpec>(&*plane.instance(resource, environment)?)
        .unwrap_or_default();
    let objects: Vec<Value> = release
        .spec
        .objects()
        .into_iter()
        .map(|(_, object)| object)
        .collect();
    let ports = target_ports(&objects);
    let object = objects
        .into_iter()
        .find(|object| object["kind"] == "Deployment" || object["kind"] == "StatefulSet")
        .with_context(|| format!("the class of {resource} makes no Deployment or StatefulSet"))?;
    let container = text(&pod_template(&object)["spec"]["containers"][0]["name"]).into();
    Ok((object, container, ports))
}

/// Fails where the environment needs an approval that the caller can't give, since a command can change anything there.
pub async fn workload(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    process: Option<&str>,
) -> Result<Workload> {
    let read = &plane.read;
    let found = plane.component_or_resource(&which.component)?;
    let (object, container, service_ports) = if found.kind == Kind::Resource {
        ensure!(process.is_none(), "{found} has no processes");
        of_resource(plane, &found, environment)?
    } else {
        let rendered = Rendered::of(plane, which, environment)?;
        (
            rendered.workload_of(process)?.clone(),
            rendered.main(),
            // A type need not list its container's ports.
            if rendered.placed.kind == Kind::ComponentBinding && process.is_none() {
                target_ports(&rendered.objects)
            } else {
                Vec::new()
            },
        )
    };
    let project = &found.lineage.project;
    let place = plane.named(Kind::Environment, environment)?;
    rights::check_approver(plane, project, &place).await?;
    Ok(Workload {
        server: read
            .main_target(environment)?
            .plane
            .spec
            .kubernetes_cluster
            .server
            .clone(),
        container,
        component: process.map_or(which.component.clone(), |process| {
            format!("the process {process} of {}", which.component)
        }),
        namespace: names::project_namespace(
            read.namespace(),
            &read.project_name(project),
            &place.logical_name,
        ),
        object,
        service_ports,
    })
}

/// The command of the client that a Resource's class names.
pub fn client_command(plane: &ControlPlane, name: &str) -> Result<Vec<String>> {
    let found = plane.named(Kind::Resource, name)?;
    let meant = plane.component_or_resource(name)?;
    ensure!(
        meant.uid == found.uid,
        "{meant} has that name too; choose with --project, or rename one"
    );
    let resource = plane
        .read
        .full_object::<api_types::ResourceSpec>(&found)
        .unwrap_or_default();
    let class = plane
        .read
        .named::<api_types::ResourceClassSpec>(&resource.spec.class_name)?;
    ensure!(
        !class.spec.client.is_empty(),
        "ResourceClass {} has no spec.client; pavane exec runs any command there",
        class.name()
    );
    Ok(class.spec.client.clone())
}

impl Workload {
    /// A client for the pods of its namespace.
    pub fn pods(&self, client: &Client) -> Api<Pod> {
        Api::namespaced(client.clone(), &self.namespace)
    }

    /// The ports of its main container, or else of a Resource's Service.
    pub fn ports(&self) -> Vec<u16> {
        if !self.service_ports.is_empty() {
            return self.service_ports.clone();
        }
        let containers = items(&pod_template(&self.object)["spec"]["containers"]).iter();
        let ports = containers
            .filter(|container| container["name"] == self.container)
            .flat_map(|main| items(&main["ports"]));
        ports
            .filter(|port| port["protocol"] != "UDP")
            .filter_map(|port| port["containerPort"].as_u64()?.try_into().ok())
            .collect()
    }

    /// The name of its newest pod that runs, and of those one that is ready.
    pub async fn running_pod(&self, client: &Client) -> Result<String> {
        let labels = pod_template(&self.object)["metadata"]["labels"]
            .as_object()
            .into_iter()
            .flatten();
        let own = labels
            .filter(|(key, _)| key.ends_with("-name") || *key == api_types::labels::PROCESS)
            .map(|(key, value)| format!("{key}={}", text(value)));
        let running = ListParams::default()
            .labels(&Vec::from_iter(own).join(","))
            .fields("status.phase=Running");
        let pods = self.pods(client).list(&running).await.map_err(refused)?;
        let is_ready = |pod: &Pod| {
            pod.status
                .iter()
                .flat_map(|status| status.conditions.iter().flatten())
                .any(|found| found.type_ == "Ready" && found.status == "True")
        };
        let staying = pods
            .into_iter()
            .filter(|pod| pod.metadata.deletion_timestamp.is_none());
        let newest = staying.max_by_key(|pod| (is_ready(pod), pod.creation_timestamp()));
        newest.map(|pod| pod.name_any()).with_context(|| {
            format!(
                "{} has no pod that runs; pavane tree says why",
                self.component
            )
        })
    }

    /// Starts a command in the image and the configuration that are on the plane. With none, it starts a task now.
    pub async fn start(
        &self,
        client: &Client,
        words: &[String],
        timeout: std::time::Duration,
    ) -> Result<runs::Run> {
        let kind = text(&self.object["kind"]);
        ensure!(
            kind == "CronJob" || !words.is_empty(),
            "{} is no task; give a command after --",
            self.component
        );
        let request = runs::Request {
            kind: kind.into(),
            name: text(&self.object["metadata"]["name"]).into(),
            container: self.container.clone(),
            command: Hook {
                command: words
                    .iter()
                    .map(|word| render::expansion::escape(word))
                    .collect(),
                args: Vec::new(),
                timeout: Some(format!("{}s", timeout.as_secs())),
            },
        };
        let job = request.start(client, &self.namespace).await?;
        Ok(runs::Run::of(
            client,
            &self.namespace,
            job.name_any(),
            request.container,
        ))
    }
}
