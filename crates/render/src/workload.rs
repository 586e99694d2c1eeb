//! The handlers that turn an [`App`] into objects, in order.

use api_types::{Hpa, Problem, given};
use k8s_openapi::api::{apps::v1::DeploymentSpec, batch::v1::CronJobSpec, core::v1::ServiceSpec};
use serde_json::{Value, json};

use crate::{
    App, Missing, Resource, Shape, check,
    configuration::Configuration,
    manifest,
    merge::{overlay, template},
    pod,
};

type Handler = fn(&App, &Configuration) -> Result<Vec<Resource>, Problem>;

const HANDLERS: [Handler; 6] = [config_maps, secret_providers, cron_job, deployment, service, autoscaler];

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
    app.containers
        .iter()
        .try_for_each(|(name, container)| check::variables(&format!("containers.{name}.env"), &container.env))?;
    app.ports.iter().try_for_each(|port| check::port("port", port.number))?;
    let configuration = Configuration::of(app);
    let objects = HANDLERS.iter().map(|handler| handler(app, &configuration)).collect::<Result<Vec<_>, _>>()?.concat();
    let scaling = app.application.scaling.clone().unwrap_or_default();
    let is_task = matches!(app.shape, Shape::Task { .. });
    let notes = [
        (scaling.s2z.is_some(), "application.scaling.s2z: it needs a scaler that Pavane does not drive"),
        (is_task && scaling.hpa.is_some(), "application.scaling.hpa: a task is not scaled"),
        (!is_task && app.application.task.is_some(), "application.task: only a task has a schedule"),
    ];
    let scoped = app.groups.values().filter(|group| !group.spec.scope.is_empty());
    let scoped = scoped.map(|group| {
        format!("ConfigurationGroup {}: spec.scope: it has no meaning; label the group for a project", group.name)
    });
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).chain(scoped).collect();
    let taken = Some(&configuration.taken).filter(|taken| !taken.is_empty());
    let values = taken.map(|taken| api_types::names::digest(&json!(taken).to_string(), 16));
    Ok(Rendered { objects, missing: configuration.missing, notes, values })
}

fn config_maps(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let plain = configuration.used.iter().filter(|(_, used)| !used.plain.is_empty());
    let map = |name: &str, data: Value| manifest("v1", "ConfigMap", name, &app.labels, json!({ "data": data }));
    Ok(plain.map(|(name, used)| (format!("{name}-configmap"), map(name, json!(used.plain)))).collect())
}

fn secret_providers(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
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
    Ok(providers.collect())
}

fn cron_job(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Shape::Task { template: class, manual } = &app.shape else { return Ok(Vec::new()) };
    let task = app.application.task.clone().unwrap_or_default();
    let job = json!({ "backoffLimit": 4, "activeDeadlineSeconds": 300, "ttlSecondsAfterFinished": 360, "template": { "spec": { "restartPolicy": "Never" } } });
    let mut spec = json!({ "concurrencyPolicy": "Forbid", "timeZone": "Etc/UTC", "jobTemplate": { "spec": job } });
    // A CronJob must have a schedule, even one that stays suspended.
    overlay(&mut spec, json!({ "schedule": manual.then_some("@yearly") }));
    overlay(&mut spec, template::<CronJobSpec>("cronJobTemplate", class)?);
    overlay(
        &mut spec,
        json!(task.schedule.as_ref().map(|at| json!({ "schedule": at.cron.trim(), "timeZone": given(&at.timezone) }))),
    );
    let stopped = *manual || app.suspended || task.disabled == Some(true) || spec["suspend"] == true;
    overlay(&mut spec, json!({ "suspend": stopped, "jobTemplate": { "metadata": { "labels": app.labels } } }));
    let unscheduled =
        || Problem::invalid("application.task.schedule", "a scheduled task needs a schedule, here or in its class");
    check::cron("the class's spec.cronJobTemplate.schedule", spec["schedule"].as_str().ok_or_else(unscheduled)?)?;
    check::time_zone("the class's spec.cronJobTemplate.timeZone", spec["timeZone"].as_str().unwrap_or_default())?;
    pod::fill(&mut spec["jobTemplate"]["spec"]["template"], app, configuration);
    Ok(vec![(
        app.names.id("cronjob"),
        manifest("batch/v1", "CronJob", &app.names.cron_job(), &app.labels, json!({ "spec": spec })),
    )])
}

/// The autoscaler, unless the application is suspended.
fn scaling<'a>(app: &'a App) -> Option<&'a Hpa> {
    app.application.scaling.as_ref()?.hpa.as_ref().filter(|_| !app.suspended && matches!(app.shape, Shape::Server(_)))
}

fn deployment(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Shape::Server(class) = &app.shape else { return Ok(Vec::new()) };
    let mut spec = template::<DeploymentSpec>("deploymentTemplate", &class.deployment_template)?;
    spec["selector"] = json!({ "matchLabels": app.labels });
    spec["replicas"] = match scaling(app) {
        Some(_) => Value::Null,
        None if app.suspended => json!(0),
        None => json!(spec["replicas"].as_i64().unwrap_or(1)),
    };
    pod::fill(&mut spec["template"], app, configuration);
    Ok(vec![(
        app.names.id("deployment"),
        manifest("apps/v1", "Deployment", &app.names.deployment(), &app.labels, json!({ "spec": spec })),
    )])
}

fn service(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    let (Shape::Server(class), false) = (&app.shape, app.ports.is_empty()) else { return Ok(Vec::new()) };
    let mut spec = template::<ServiceSpec>("serviceTemplate", &class.service_template)?;
    let ports = app.ports.iter().map(|port| json!({ "name": port.name(), "port": port.number, "targetPort": port.number, "protocol": port.protocol() }));
    overlay(&mut spec, json!({ "ports": Vec::from_iter(ports) }));
    spec["selector"] = json!(app.labels);
    Ok(vec![(
        app.names.id("service"),
        manifest("v1", "Service", &app.names.service(), &app.labels, json!({ "spec": spec })),
    )])
}

fn autoscaler(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Some(hpa) = scaling(app) else { return Ok(Vec::new()) };
    let cpu = hpa.cpu_threshold.or(hpa.memory_threshold.is_none().then_some(80));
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
        manifest("autoscaling/v2", "HorizontalPodAutoscaler", &name, &app.labels, json!({ "spec": spec })),
    )])
}

#[cfg(test)]
mod tests {
    use api_types::decode;

    use super::*;
    use crate::{Group, Names, Place, Port};

    fn render(shape: Shape, application: Value, change: impl FnOnce(&mut App)) -> Result<Rendered, Problem> {
        let place = Place { environment: "dev".into(), ..Default::default() };
        let group = json!({ "configurations": [
            { "key": "host", "values": [{ "value": "db" }] },
            { "key": "pass", "values": [{ "vaultKey": "secret/db: x" }] },
            { "key": "unused", "values": [{ "value": "never leaves" }] },
        ] });
        let mut app = App {
            place: &place,
            names: Names::of_binding("cart"),
            labels: [("component-name".into(), "cart".into())].into(),
            shape,
            containers: decode(&json!({ "app": { "image": "cart:1" } })).unwrap(),
            main: "app".into(),
            application: decode(&application).unwrap(),
            ports: [Port { number: 53, udp: true }, Port { number: 53, udp: false }].into(),
            groups: [("db".into(), Group { name: "db".into(), spec: decode(&group).unwrap() })].into(),
            suspended: false,
        };
        change(&mut app);
        workload(&app)
    }

    fn server() -> Shape {
        let main = json!({ "name": "main", "resources": { "requests": { "cpu": "500m", "memory": "64Mi" } } });
        Shape::Server(
            decode(
                &json!({ "deploymentTemplate": { "replicas": 3, "template": { "spec": { "containers": [main] } } } }),
            )
            .unwrap(),
        )
    }

    fn from_group(variable: &str, key: &str) -> Value {
        json!({ "key": variable, "valueFrom": { "configurationGroupRef": { "name": "db", "key": key } } })
    }

    #[test]
    fn a_server_with_everything() {
        let application = json!({
            "env": [from_group("HOST", "host"), from_group("PASS", "pass")],
            "fileMounts": [{ "mountPath": "/etc/app.conf", "value": "a=1" }],
            "resourceLimits": { "cpu": "250m" },
            "probes": { "readinessProbe": { "tcpSocket": { "port": 53 } } },
            "scaling": { "hpa": { "maxReplicas": 5 } },
        });
        insta::assert_json_snapshot!(render(server(), application, |_| ()).unwrap().objects);
    }

    #[test]
    fn a_classes_probe_without_a_port_gets_the_first_tcp_port_or_is_dropped() {
        let main = json!({ "name": "main", "readinessProbe": { "tcpSocket": {} }, "livenessProbe": { "httpGet": { "port": 9 } } });
        let class = json!({ "deploymentTemplate": { "template": { "spec": { "containers": [main] } } } });
        let probes = |ports: &[(i32, bool)]| {
            let ports = ports.iter().map(|&(number, udp)| Port { number, udp }).collect();
            let rendered = render(Shape::Server(decode(&class).unwrap()), json!({}), |app| app.ports = ports).unwrap();
            let main = &rendered.objects[0].1["spec"]["template"]["spec"]["containers"][0];
            json!([main["readinessProbe"], main["livenessProbe"]["httpGet"]["port"]])
        };
        assert_eq!(probes(&[(53, true), (80, false), (90, false)]), json!([{ "tcpSocket": { "port": 80 } }, 9]));
        assert_eq!(probes(&[(53, true)]), json!([null, 9]));
    }

    #[test]
    fn a_task_has_its_defaults() {
        let task = || Shape::Task { template: None, manual: false };
        let application = json!({ "task": { "disabled": true, "schedule": { "cron": "0 * * * *" } } });
        insta::assert_json_snapshot!(render(task(), application, |app| app.ports.clear()).unwrap().objects);
        assert!(render(task(), json!({}), |_| ()).unwrap_err().message.contains("needs a schedule"));
    }

    #[test]
    fn suspending_scales_to_zero_and_drops_the_autoscaler() {
        let objects =
            render(server(), json!({ "scaling": { "hpa": { "maxReplicas": 5 } } }), |app| app.suspended = true)
                .unwrap()
                .objects;
        assert_eq!(Vec::from_iter(objects.iter().map(|(id, _)| id)), ["cart-deployment", "cart-service"]);
        assert_eq!(objects[0].1["spec"]["replicas"], 0);
    }

    #[test]
    fn a_missing_reference_knows_whether_it_takes_a_value_away() {
        let with = |env: Value| render(server(), json!({ "env": env }), |_| ()).unwrap();
        let broken = with(json!([from_group("HOST", "typo")]));
        let takes_away = |old: Rendered| broken.missing[0].takes_away(&old.objects, &broken.objects);
        assert!(takes_away(with(json!([from_group("HOST", "host")]))));
        assert!(takes_away(with(json!([{ "key": "HOST", "value": "plain" }]))));
        assert!(!takes_away(with(json!([]))));
    }

    #[test]
    fn a_template_of_the_wrong_shape_is_named() {
        let shape = Shape::Server(
            decode(&json!({ "deploymentTemplate": { "template": { "spec": { "containers": "x" } } } })).unwrap(),
        );
        assert!(
            render(shape, json!({}), |_| ())
                .unwrap_err()
                .message
                .contains("deploymentTemplate: template.spec.containers")
        );
    }
}
