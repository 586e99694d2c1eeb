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
    app.containers
        .iter()
        .try_for_each(|(name, container)| check::variables(&format!("containers.{name}.env"), &container.env))?;
    app.ports.iter().try_for_each(|port| check::port("port", port.number))?;
    let configuration = Configuration::of(app);
    let running = HANDLERS.iter().map(|handler| handler(app, &configuration)).collect::<Result<Vec<_>, _>>()?.concat();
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
        (is_task && application.replicas.is_some(), "application.replicas: a task is not scaled"),
        (is_task && application.availability.is_some(), "application.availability: it is for what runs all the time"),
        (is_task && !application.aliases.is_empty(), "application.aliases: nothing can call a task"),
        (
            !is_task && application.replicas.is_some() && scaling.hpa.is_some(),
            "application.replicas: the autoscaler decides",
        ),
        (is_task && application.rollout.is_some(), "application.rollout: a task gets no requests"),
        (scaling.s2z.is_some(), "application.scaling.s2z: it needs a scaler that Pavane does not drive"),
        (is_task && scaling.hpa.is_some(), "application.scaling.hpa: a task is not scaled"),
        (!is_task && app.application.task.is_some(), "application.task: only a task has a schedule"),
    ];
    let scoped = app.groups.values().filter(|group| !group.spec.scope.is_empty());
    let scoped = scoped.map(|group| {
        format!("ConfigurationGroup {}: spec.scope: it has no meaning; label the group for a project", group.name)
    });
    let pod = class_pod(app)?;
    let is_sidecar = |name: &String| {
        let is_of_the_class = api_types::items(&pod["spec"]["containers"])
            .iter()
            .any(|found| found["name"] == *name && found["image"].is_string());
        *name != app.main && (app.containers.contains_key(name) || is_of_the_class)
    };
    let unknown = application.sidecars.keys().filter(|name| !is_sidecar(name));
    let unknown =
        unknown.map(|name| format!("application.sidecars.{name}: no container but the main one has that name"));
    let notes = notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note.into())
        .chain(scoped)
        .chain(unknown)
        .collect();
    let taken = Some(&configuration.taken).filter(|taken| !taken.is_empty());
    let digest = taken.map(|taken| api_types::names::digest(&json!(taken).to_string(), 16));
    Ok(Rendered { objects, missing: configuration.missing, notes, values: digest })
}

/// The class's pod template.
pub(crate) fn class_pod(app: &App) -> Result<Value, Problem> {
    Ok(match &app.shape {
        Shape::Server(class) => {
            template::<DeploymentSpec>("deploymentTemplate", &class.deployment_template)?["template"].clone()
        }
        Shape::Task { template: class, .. } => {
            template::<CronJobSpec>("cronJobTemplate", class)?["jobTemplate"]["spec"]["template"].clone()
        }
    })
}

/// The objects that bring the values in use to the plane.
pub(crate) fn values(app: &App, configuration: &Configuration) -> Vec<Resource> {
    [config_maps(app, configuration), secret_providers(app, configuration)].concat()
}

fn config_maps(app: &App, configuration: &Configuration) -> Vec<Resource> {
    let plain = configuration.used.iter().filter(|(_, used)| !used.plain.is_empty());
    let map = |name: &str, data: Value| manifest("v1", "ConfigMap", name, &app.labels, json!({ "data": data }));
    plain.map(|(name, used)| (format!("{name}-configmap"), map(name, json!(used.plain)))).collect()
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
    if app.suspended || !matches!(app.shape, Shape::Server(_)) {
        return None;
    }
    app.application.scaling.as_ref()?.hpa.as_ref()
}

fn deployment(app: &App, configuration: &Configuration) -> Result<Vec<Resource>, Problem> {
    let Shape::Server(class) = &app.shape else { return Ok(Vec::new()) };
    let mut spec = template::<DeploymentSpec>("deploymentTemplate", &class.deployment_template)?;
    let has_volumes = !app.application.volumes.is_empty();
    spec["selector"] = json!({ "matchLabels": app.labels });
    spec["replicas"] = match scaling(app) {
        Some(_) => Value::Null,
        None if app.suspended => json!(0),
        None if has_volumes => json!(app.application.replicas.unwrap_or(1)),
        None => json!(app.application.replicas.map(i64::from).or(spec["replicas"].as_i64()).unwrap_or(1)),
    };
    if has_volumes {
        // The old pod must let go of them first.
        spec["strategy"] = json!({ "type": "Recreate" });
    }
    pod::fill(&mut spec["template"], app, configuration);
    overlay(&mut spec["template"]["spec"], json!({ "topologySpreadConstraints": availability::spreading(app) }));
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

fn aliases(app: &App, _: &Configuration) -> Result<Vec<Resource>, Problem> {
    if !matches!(app.shape, Shape::Server(_)) {
        return Ok(Vec::new());
    }
    let headless = json!({ "spec": { "clusterIP": "None", "selector": app.labels } });
    let alias = |name: &String| {
        (app.names.id(&format!("{name}-alias")), manifest("v1", "Service", name, &app.labels, headless.clone()))
    };
    Ok(app.application.aliases.iter().map(alias).collect())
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
            restarted_at: None,
            skipped_hooks: Default::default(),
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

    fn of_kind<'a>(rendered: &'a Rendered, kind: &str) -> Vec<&'a Value> {
        rendered.objects.iter().map(|(_, object)| object).filter(|object| object["kind"] == kind).collect()
    }

    #[test]
    fn a_volume_is_kept_unless_it_says_otherwise_and_has_one_pod_at_a_time() {
        let volume = |name: &str, policy: Value| json!({ "name": name, "mountPath": format!("/{name}"), "size": "1Gi", "deletionPolicy": policy });
        let volumes = json!([volume("a", Value::Null), volume("b", json!("Delete"))]);
        let rendered = render(server(), json!({ "volumes": volumes }), |_| ()).unwrap();
        let marks =
            of_kind(&rendered, "PersistentVolumeClaim").into_iter().map(|claim| &claim["metadata"]["annotations"]);
        assert_eq!(json!(Vec::from_iter(marks)), json!([{ "pavane.dev/prune": "disabled" }, null]));
        let spec = &of_kind(&rendered, "Deployment")[0]["spec"];
        assert_eq!(json!([spec["replicas"], spec["strategy"]]), json!([1, { "type": "Recreate" }]));
        assert_eq!(spec["template"]["spec"]["containers"][0]["volumeMounts"][1]["mountPath"], "/b");
        let refusal = |application| render(server(), application, |_| ()).unwrap_err().message;
        assert!(refusal(json!({ "volumes": volumes, "replicas": 2 })).contains("only one pod"));
        let clash = refusal(json!({ "volumes": volumes, "fileMounts": [{ "mountPath": "/b/", "value": "" }] }));
        assert!(clash.starts_with("application.volumes[1].mountPath: fileMounts[0] is at"), "{clash}");
    }

    #[test]
    fn a_hook_has_its_own_wave_and_configuration_and_is_named_for_its_version() {
        let hooks =
            json!({ "preDeploy": { "command": ["migrate"] }, "postDeploy": { "args": ["warm"], "timeout": "1m" } });
        let application = |key: &str| json!({ "hooks": hooks, "env": [from_group("V", key)], "probes": { "readinessProbe": { "tcpSocket": { "port": 53 } } } });
        let with_proxy =
            |app: &mut App| drop(app.containers.insert("proxy".into(), decode(&json!({ "image": "p" })).unwrap()));
        let rendered = render(server(), application("host"), with_proxy).unwrap();
        let waves = rendered
            .objects
            .iter()
            .map(|(_, object)| json!([object["kind"], object["metadata"]["annotations"]["pavane.dev/wave"]]));
        assert_eq!(
            Value::from_iter(waves),
            json!([
                ["ConfigMap", null],
                ["Deployment", null],
                ["Service", null],
                ["ConfigMap", "-1"],
                ["Job", "-1"],
                ["ConfigMap", "1"],
                ["Job", "1"]
            ])
        );
        let pod = &of_kind(&rendered, "Job")[0]["spec"]["template"]["spec"];
        let main = &pod["containers"][0];
        assert_eq!(
            main["env"][0]["valueFrom"]["configMapKeyRef"]["name"],
            of_kind(&rendered, "ConfigMap")[1]["metadata"]["name"]
        );
        assert_eq!(
            json!([main["command"], main["readinessProbe"], pod["initContainers"][0]["restartPolicy"]]),
            json!([["migrate"], null, "Always"])
        );
        let jobs = |rendered: &Rendered| {
            Vec::from_iter(
                of_kind(rendered, "Job").iter().map(|job| api_types::text(&job["metadata"]["name"]).to_owned()),
            )
        };
        assert_eq!(jobs(&render(server(), application("unused"), |_| ()).unwrap()), jobs(&rendered));
        let newer =
            render(server(), application("host"), |app| app.containers.get_mut("app").unwrap().image = "cart:2".into());
        assert_ne!(jobs(&newer.unwrap())[0], jobs(&rendered)[0]);
        let again = render(server(), application("host"), |app| app.skipped_hooks.extend(jobs(&rendered))).unwrap();
        assert_eq!(again.objects.len(), 3);
    }

    #[test]
    fn plain_settings_reach_their_containers_and_objects() {
        let application = json!({
            "replicas": 4,
            "resourceRequests": { "memory": "1Gi" },
            "sidecars": { "proxy": { "resourceLimits": { "cpu": "1" }, "probes": { "startupProbe": { "tcpSocket": { "port": 1 } } } }, "typo": {} },
            "availability": { "spread": ["Zone"] },
            "serviceAccount": { "annotations": { "role": "r" } },
            "aliases": ["cart"],
        });
        let main = json!({ "name": "main", "resources": { "limits": { "memory": "64Mi" } } });
        let class = json!({ "deploymentTemplate": { "template": { "spec": { "containers": [main, { "name": "proxy", "image": "p" }] } } } });
        let rendered = render(Shape::Server(decode(&class).unwrap()), application, |_| ()).unwrap();
        let spec = &of_kind(&rendered, "Deployment")[0]["spec"];
        let pod = &spec["template"]["spec"];
        assert_eq!(
            json!([spec["replicas"], pod["topologySpreadConstraints"][0]["topologyKey"]]),
            json!([4, "topology.kubernetes.io/zone"])
        );
        assert_eq!(
            pod["containers"][0]["resources"],
            json!({ "limits": { "memory": "1Gi" }, "requests": { "memory": "1Gi" } })
        );
        assert_eq!(
            json!([pod["containers"][1]["resources"], pod["containers"][1]["startupProbe"]["tcpSocket"]]),
            json!([{ "limits": { "cpu": "1" } }, { "port": 1 }])
        );
        assert_eq!(pod["serviceAccountName"], of_kind(&rendered, "ServiceAccount")[0]["metadata"]["name"]);
        assert_eq!(of_kind(&rendered, "PodDisruptionBudget")[0]["spec"]["maxUnavailable"], 1);
        assert_eq!(of_kind(&rendered, "Service")[1]["metadata"]["name"], "cart");
        assert_eq!(rendered.notes, ["application.sidecars.typo: no container but the main one has that name"]);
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
