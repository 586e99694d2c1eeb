//! The handlers that turn an [`App`] into objects, in order.

use api_types::{Hpa, Problem, given};
use k8s_openapi::api::{apps::v1::DeploymentSpec, batch::v1::CronJobSpec, core::v1::ServiceSpec};
use serde_json::{Value, json};

use crate::{
    App, Missing, Resource, Shape, account, availability, check,
    configuration::Configuration,
    hooks, manifest,
    merge::{overlay, template},
    pod, volumes,
};

type Handler = fn(&App, &Configuration) -> Result<Vec<Resource>, Problem>;

const HANDLERS: [Handler; 5] = [cron_job, deployment, service, aliases, autoscaler];

#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub objects: Vec<Resource>,
    pub missing: Vec<Missing>,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
    /// A hash of the groups' values that are in use, if any are.
    pub values: Option<String>,
}

pub fn workload(app: &App) -> Result<Rendered, Problem> {
    if app.containers.is_empty() {
        return Err(Problem::invalid("containers", "there are none; add one"));
    }
    check::application("application", &app.application, true)?;
    for (name, container) in &app.containers {
        check::variables(&format!("containers.{name}.env"), &container.env)?;
    }
    for port in &app.ports {
        check::port("port", port.number)?;
    }
    let configuration = Configuration::of(app);
    let running = HANDLERS
        .iter()
        .map(|handler| handler(app, &configuration))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let is_task = matches!(app.shape, Shape::Task { .. });
    let mut objects = [values(app, &configuration), volumes::claims(app), running].concat();
    objects.extend(account::account(app));
    if !is_task {
        objects.extend(availability::budget(app));
    }
    hooks::add(app, &mut objects)?;
    let application = &app.application;
    let scaling = app.application.scaling.clone().unwrap_or_default();
    let notes = [
        (
            is_task && application.replicas.is_some(),
            "application.replicas: a task is not scaled",
        ),
        (
            is_task && application.availability.is_some(),
            "application.availability: it is for what runs all the time",
        ),
        (
            is_task && !application.aliases.is_empty(),
            "application.aliases: nothing can call a task",
        ),
        (
            !is_task && application.replicas.is_some() && scaling.hpa.is_some(),
            "application.replicas: the autoscaler decides",
        ),
        (
            is_task && application.rollout.is_some(),
            "application.rollout: a task gets no requests",
        ),
        (
            scaling.s2z.is_some(),
            "application.scaling.s2z: it needs a scaler that Pavane does not drive",
        ),
        (
            is_task && scaling.hpa.is_some(),
            "application.scaling.hpa: a task is not scaled",
        ),
        (
            !is_task && app.application.task.is_some(),
            "application.task: only a task has a schedule",
        ),
    ];
    let scoped = app
        .groups
        .values()
        .filter(|group| !group.spec.scope.is_empty());
    let scoped = scoped.map(|group| {
        format!(
            "ConfigurationGroup {}: spec.scope: it has no meaning; label the group for a project",
            group.name
        )
    });
    let pod = class_pod(app)?;
    let is_sidecar = |name: &String| {
        let is_of_the_class = api_types::items(&pod["spec"]["containers"])
            .iter()
            .any(|found| found["name"] == *name && found["image"].is_string());
        *name != app.main && (app.containers.contains_key(name) || is_of_the_class)
    };
    let unknown = application.sidecars.keys().filter(|name| !is_sidecar(name));
    let unknown = unknown.map(|name| {
        format!("application.sidecars.{name}: no container but the main one has that name")
    });
    let notes = notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note.into())
        .chain(scoped)
        .chain(unknown)
        .collect();
    let taken = Some(&configuration.taken).filter(|taken| !taken.is_empty());
    let digest = taken.map(|taken| api_types::names::digest(&json!(taken).to_string(), 16));
    Ok(Rendered {
        objects,
        missing: configuration.missing,
        notes,
        values: digest,
    })
}

/// The class's pod template.
pub(crate) fn class_pod(app: &App) -> Result<Value, Problem> {
    Ok(match &app.shape {
        Shape::Server(class) => template::<DeploymentSpec>(
            "deploymentTemplate",
            &class.deployment_template,
        )?["template"]
            .clone(),
        Shape::Task {
            template: class, ..
        } => template::<CronJobSpec>("cronJobTemplate", class)?["jobTemplate"]["spec"]["template"]
            .clone(),
    })
}

/// The objects that bring the values in use to the plane.
pub(crate) fn values(app: &App, configuration: &Configuration) -> Vec<Resource> {
    [
        config_maps(app, configuration),
        secret_providers(app, configuration),
    ]
    .concat()
}

fn config_maps(app: &App, configuration: &Configuration) -> Vec<Resource> {
    let plain = configuration
        .used
        .iter()
        .filter(|(_, used)| !used.plain.is_empty());
    let map = |name: &str, data: Value| {
        manifest(
            "v1",
            "ConfigMap",
            name,
            &app.labels,
            json!({ "data": data }),
        )
    };
    plain
        .map(|(name, used)| (format!("{name}-configmap"), map(name, json!(used.plain))))
        .collect()
}

fn secret_providers(app: &App, configuration: &Configuration) -> Vec<Resource> {
    let vault = app.place.plane.vault.clone().unwrap_or_default();
    let providers = configuration.used.iter().filter(|(_, used)| !used.vault.is_empty()).map(|(name, used)| {
        let objects = used.vault.iter().map(|(key, path)| json!({ "objectName": key, "secretPath": path, "secretKey": "value" }));
        let data: Vec<Value> = used.synced.iter().map(|key| json!({ "objectName": key, "key": key })).collect();
        let spec = json!({
            "provider": "vault",
            "parameters": {
                "vaultAddress": given(&vault.address).unwrap_or("http://choreo-dataplane-vault:8200"),
                "roleName": given(&vault.role).unwrap_or("choreo-secret-reader-role"),
                // The provider reads YAML, of which JSON is a kind in which a path can't be taken for structure.
                "objects": Value::from_iter(objects).to_string(),
            },
            "secretObjects": (!data.is_empty()).then(|| json!([{ "secretName": name, "type": "Opaque", "data": data }])),
        });
        let provider = manifest("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", name, &app.labels, json!({ "spec": spec }));
        (format!("{name}-secretproviderclass"), provider)
    });
    providers.collect()
}

fn cron_job(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Shape::Task {
        template: class,
        manual,
    } = &app.shape
    else {
        return Ok(Vec::new());
    };
    let task = app.application.task.clone().unwrap_or_default();
    let job = json!({ "backoffLimit": 4, "activeDeadlineSeconds": 300, "ttlSecondsAfterFinished": 360, "template": { "spec": { "restartPolicy": "Never" } } });
    let mut spec = json!({ "concurrencyPolicy": "Forbid", "timeZone": "Etc/UTC", "jobTemplate": { "spec": job } });
    // A CronJob must have a schedule, even one that stays suspended.
    overlay(
        &mut spec,
        json!({ "schedule": manual.then_some("@yearly") }),
    );
    overlay(
        &mut spec,
        template::<CronJobSpec>("cronJobTemplate", class)?,
    );
    overlay(
        &mut spec,
        json!(
            task.schedule
                .as_ref()
                .map(|at| json!({ "schedule": at.cron.trim(), "timeZone": given(&at.timezone) }))
        ),
    );
    let stopped =
        *manual || app.suspended || task.disabled == Some(true) || spec["suspend"] == true;
    overlay(
        &mut spec,
        json!({ "suspend": stopped, "jobTemplate": { "metadata": { "labels": app.labels } } }),
    );
    let unscheduled = || {
        Problem::invalid(
            "application.task.schedule",
            "a scheduled task needs a schedule, here or in its class",
        )
    };
    check::cron(
        "the class's spec.cronJobTemplate.schedule",
        spec["schedule"].as_str().ok_or_else(unscheduled)?,
    )?;
    check::time_zone(
        "the class's spec.cronJobTemplate.timeZone",
        spec["timeZone"].as_str().unwrap_or_default(),
    )?;
    pod::fill(
        &mut spec["jobTemplate"]["spec"]["template"],
        app,
        configuration,
    );
    Ok(vec![(
        app.names.id("cronjob"),
        manifest(
            "batch/v1",
            "CronJob",
            &app.names.cron_job(),
            &app.labels,
            json!({ "spec": spec }),
        ),
    )])
}

/// The autoscaler, unless the application is suspended.
fn scaling<'a>(app: &'a App) -> Option<&'a Hpa> {
    if app.suspended || !matches!(app.shape, Shape::Server(_)) {
        return None;
    }
    app.application.scaling.as_ref()?.hpa.as_ref()
}

fn deployment(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Shape::Server(class) = &app.shape else {
        return Ok(Vec::new());
    };
    let mut spec = template::<DeploymentSpec>("deploymentTemplate", &class.deployment_template)?;
    let has_volumes = !app.application.volumes.is_empty();
    spec["selector"] = json!({ "matchLabels": app.labels });
    spec["replicas"] = match scaling(app) {
        Some(_) => Value::Null,
        None if app.suspended => json!(0),
        None if has_volumes => json!(app.application.replicas.unwrap_or(1)),
        None => json!(
            app.application
                .replicas
                .map(i64::from)
                .or(spec["replicas"].as_i64())
                .unwrap_or(1)
        ),
    };
    if has_volumes {
        // The old pod must let go of them first.
        spec["strategy"] = json!({ "type": "Recreate" });
    }
    pod::fill(&mut spec["template"], app, configuration);
    overlay(
        &mut spec["template"]["spec"],
        json!({ "topologySpreadConstraints": availability::spreading(app) }),
    );
    Ok(vec![(
        app.names.id("deployment"),
        manifest(
            "apps/v1",
            "Deployment",
            &app.names.deployment(),
            &app.labels,
            json!({ "spec": spec }),
        ),
    )])
}

fn service(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    let (Shape::Server(class), false) = (&app.shape, app.ports.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut spec = template::<ServiceSpec>("serviceTemplate", &class.service_template)?;
    let ports = app.ports.iter().map(|port| json!({ "name": port.name(), "port": port.number, "targetPort": port.number, "protocol": port.protocol() }));
    overlay(&mut spec, json!({ "ports": Vec::from_iter(ports) }));
    spec["selector"] = json!(app.labels);
    Ok(vec![(
        app.names.id("service"),
        manifest(
            "v1",
            "Service",
            &app.names.service(),
            &app.labels,
            json!({ "spec": spec }),
        ),
    )])
}

fn aliases(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    if !matches!(app.shape, Shape::Server(_)) {
        return Ok(Vec::new());
    }
    let headless = json!({ "spec": { "clusterIP": "None", "selector": app.labels } });
    let alias = |name: &String| {
        (
            app.names.id(&format!("{name}-alias")),
            manifest("v1", "Service", name, &app.labels, headless.clone()),
        )
    };
    Ok(app.application.aliases.iter().map(alias).collect())
}

fn autoscaler(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Some(hpa) = scaling(app) else {
        return Ok(Vec::new());
    };
    let cpu = hpa
        .cpu_threshold
        .or(hpa.memory_threshold.is_none().then_some(80));
    let metric = |(name, percent): (&str, Option<i32>)| {
        Some(
            json!({ "type": "Resource", "resource": { "name": name, "target": { "type": "Utilization", "averageUtilization": percent? } } }),
        )
    };
    let name = app.names.deployment();
    let spec = json!({
        "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "Deployment", "name": name },
        "minReplicas": hpa.min_replicas.unwrap_or(1),
        "maxReplicas": hpa.max_replicas,
        "metrics": Vec::from_iter([("cpu", cpu), ("memory", hpa.memory_threshold)].into_iter().filter_map(metric)),
    });
    Ok(vec![(
        app.names.id("autoscaler"),
        manifest(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            &name,
            &app.labels,
            json!({ "spec": spec }),
        ),
    )])
}

#[cfg(test)]
mod tests;
