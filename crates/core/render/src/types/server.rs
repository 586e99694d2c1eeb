//! A component that runs all the time: a Deployment, with its Services, autoscaler and disruption budget.

use api_types::{Application, Hpa, Problem, ServerTemplates};
use k8s_openapi::{
    api::{
        apps::v1::{DeploymentSpec, DeploymentStrategy},
        autoscaling::v2::{
            CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec,
            MetricSpec, MetricTarget, ResourceMetricSource,
        },
        core::v1::{PodSpec, Service, ServicePort, ServiceSpec},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde_json::Value;

use crate::{
    App, BuiltInType, Manifest, availability, encode,
    manifest::{metadata, selector, with_spec},
    merge::template,
    overlay,
};

/// The share of its CPU request at which an autoscaler that names no threshold adds a pod.
const DEFAULT_CPU_PERCENT: i32 = 80;

/// A service or a web application, on the templates of its class.
#[derive(Clone, Debug, Default)]
pub struct Server(pub ServerTemplates);

impl BuiltInType for Server {
    fn base_pod(&self) -> Result<Value, Problem> {
        Ok(self.deployment_spec()?["template"].take())
    }

    fn objects(&self, app: &App, pod: Value) -> Result<Vec<Manifest>, Problem> {
        let (id, deployment) = self.deployment(app, pod)?;
        // It has no number where an autoscaler decides.
        let has_several_pods = deployment["spec"]["replicas"]
            .as_i64()
            .is_none_or(|pods| pods > 1);
        let mut objects = vec![(id, deployment)];
        if !app.ports.is_empty() {
            objects.push(self.service(app)?);
        }
        objects.extend(app.application.aliases.iter().map(|name| alias(app, name)));
        objects.extend(scaling(app).map(|hpa| autoscaler(app, hpa)));
        objects.extend(availability::budget(app, has_several_pods));
        Ok(objects)
    }

    fn ignored_fields(&self, application: &Application) -> Vec<&'static str> {
        let is_autoscaled = application
            .scaling
            .as_ref()
            .is_some_and(|scaling| scaling.hpa.is_some());
        let mut ignored = Vec::new();
        if application.replicas.is_some() && is_autoscaled {
            ignored.push("application.replicas: the autoscaler decides");
        }
        if application.task.is_some() {
            ignored.push("application.task: only a task has a schedule");
        }
        ignored
    }
}

impl Server {
    fn deployment_spec(&self) -> Result<Value, Problem> {
        template::<DeploymentSpec>("deploymentTemplate", &self.0.deployment_template)
    }

    fn deployment(&self, app: &App, mut pod: Value) -> Result<Manifest, Problem> {
        let mut spec = self.deployment_spec()?;
        let has_volumes = app.application.main_volumes().next().is_some();
        let asked = app.application.replicas.map(i64::from);
        let replicas = match scaling(app) {
            Some(_) => None,
            None if app.suspended => Some(0),
            None if has_volumes => Some(asked.unwrap_or(1)),
            None => Some(asked.or(spec["replicas"].as_i64()).unwrap_or(1)),
        };
        spec["replicas"] = replicas.into();
        spec["selector"] = encode(selector(&app.labels));
        if has_volumes {
            // The old pod must let go of them first.
            spec["strategy"] = encode(DeploymentStrategy {
                type_: Some("Recreate".into()),
                rolling_update: None,
            });
        }
        let spread = PodSpec {
            topology_spread_constraints: Some(availability::spreading(app)),
            ..Default::default()
        };
        overlay(&mut pod["spec"], encode(spread));
        spec["template"] = pod;
        let deployment = with_spec(
            "apps/v1",
            "Deployment",
            &app.names.deployment(),
            &app.labels,
            spec,
        );
        Ok((app.names.id("deployment"), deployment))
    }

    fn service(&self, app: &App) -> Result<Manifest, Problem> {
        let mut spec = template::<ServiceSpec>("serviceTemplate", &self.0.service_template)?;
        let ports = app.ports.iter().map(|port| ServicePort {
            name: Some(port.name()),
            port: port.number,
            target_port: Some(IntOrString::Int(port.number)),
            protocol: Some(port.protocol().into()),
            ..Default::default()
        });
        overlay(
            &mut spec,
            encode(ServiceSpec {
                ports: Some(ports.collect()),
                ..Default::default()
            }),
        );
        spec["selector"] = encode(&app.labels);
        let service = with_spec("v1", "Service", &app.names.service(), &app.labels, spec);
        Ok((app.names.id("service"), service))
    }
}

/// The autoscaler's settings, unless the application is suspended.
fn scaling<'a>(app: &'a App) -> Option<&'a Hpa> {
    if app.suspended {
        return None;
    }
    app.application.scaling.as_ref()?.hpa.as_ref()
}

fn alias(app: &App, name: &str) -> Manifest {
    let headless = Service {
        metadata: metadata(name, &app.labels),
        spec: Some(ServiceSpec {
            cluster_ip: Some("None".into()),
            selector: Some(app.labels.clone()),
            ..Default::default()
        }),
        status: None,
    };
    (app.names.id(&format!("{name}-alias")), encode(headless))
}

fn utilization(resource: &str, percent: i32) -> MetricSpec {
    let target = MetricTarget {
        type_: "Utilization".into(),
        average_utilization: Some(percent),
        ..Default::default()
    };
    MetricSpec {
        type_: "Resource".into(),
        resource: Some(ResourceMetricSource {
            name: resource.into(),
            target,
        }),
        ..Default::default()
    }
}

fn autoscaler(app: &App, hpa: &Hpa) -> Manifest {
    let metrics = match (hpa.cpu_threshold, hpa.memory_threshold) {
        (Some(cpu), Some(memory)) => vec![utilization("cpu", cpu), utilization("memory", memory)],
        (None, Some(memory)) => vec![utilization("memory", memory)],
        (cpu, None) => vec![utilization("cpu", cpu.unwrap_or(DEFAULT_CPU_PERCENT))],
    };
    let name = app.names.deployment();
    let autoscaler = HorizontalPodAutoscaler {
        metadata: metadata(&name, &app.labels),
        spec: HorizontalPodAutoscalerSpec {
            scale_target_ref: CrossVersionObjectReference {
                api_version: Some("apps/v1".into()),
                kind: "Deployment".into(),
                name,
            },
            min_replicas: Some(hpa.min_replicas.unwrap_or(1)),
            max_replicas: hpa.max_replicas.unwrap_or_default(),
            metrics: Some(metrics),
            behavior: None,
        }
        .into(),
        status: None,
    };
    (app.names.id("autoscaler"), encode(autoscaler))
}
