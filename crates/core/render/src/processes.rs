//! A component's further processes: a Deployment for each worker, and a CronJob for each that has a schedule.

use std::time::Duration;

use api_types::{
    Application, Hook, MAIN_PROCESS, Problem, Process, Schedule, ServerTemplates, given, labels,
    names,
};
use k8s_openapi::api::apps::v1::DeploymentSpec;
use serde_json::{Value, json};

use crate::{
    App, BuiltInType, Manifest, check,
    check::require,
    configuration::Configuration,
    encode, hooks, pod,
    types::{Server, Task},
    values,
};

const MOST_PROCESSES: usize = 16;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// A worker has no probe, so only by staying up for this long does it show that it can start.
const MIN_READY_SECONDS: i32 = 3;

/// The process that an object is of, unless that is the main one.
pub fn name_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][labels::PROCESS].as_str()
}

/// What a process has of the component's `application`, with its own settings.
pub fn application_of(main: &Application, name: &str, process: &Process) -> Application {
    let mut volumes = main.volumes.clone();
    volumes.retain(|volume| volume.process() == name);
    for volume in &mut volumes {
        volume.process = None;
    }
    let resource_requests = match (&process.resource_requests, &process.resource_limits) {
        (None, None) => main.resource_requests.clone(),
        (own, _) => own.clone(),
    };
    let task = given(&process.schedule).map(|cron| api_types::Task {
        disabled: None,
        schedule: Some(Schedule {
            cron: cron.into(),
            timezone: process.timezone.clone(),
        }),
    });
    Application {
        env: [&main.env[..], &process.env].concat(),
        env_from: main.env_from.clone(),
        file_mounts: main.file_mounts.clone(),
        file_mounts_from: main.file_mounts_from.clone(),
        sidecars: main.sidecars.clone(),
        service_account: main.service_account.clone(),
        resource_limits: process
            .resource_limits
            .clone()
            .or(main.resource_limits.clone()),
        resource_requests,
        replicas: process.replicas,
        scaling: process.scaling.clone(),
        volumes,
        task,
        ..Default::default()
    }
}

/// A process as an application. It has the component's names, by which its claims and its account go.
fn as_app<'a>(main: &App<'a>, name: &str, process: &Process) -> App<'a> {
    let mut app = App {
        application: application_of(&main.application, name, process),
        ports: Default::default(),
        suspended: main.suspended || process.disabled == Some(true),
        ..main.clone()
    };
    // Without this label, the main process's Service and Deployment don't select its pods.
    app.labels.remove("environment-name");
    app.labels.insert(labels::PROCESS.into(), name.into());
    if let Some(time) = &process.restarted_at {
        app.restarted_at.get_or_insert_default().push_str(time);
    }
    if let Some(container) = app.containers.get_mut(&main.main) {
        if !process.command.is_empty() {
            container.command.clone_from(&process.command);
        }
        container.args.clone_from(&process.args);
    }
    app
}

fn worker(app: &App, mut pod: Value) -> Result<Vec<Manifest>, Problem> {
    let main = names::as_dns_label(&app.main);
    pod["spec"]["restartPolicy"] = Value::Null;
    for container in pod["spec"]["containers"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        if container["name"] == main {
            hooks::drop_serving_fields(container);
        }
    }
    let spec = DeploymentSpec {
        min_ready_seconds: Some(MIN_READY_SECONDS),
        ..Default::default()
    };
    let templates = ServerTemplates {
        deployment_template: Some(encode(spec).into()),
        ..Default::default()
    };
    Server(templates).objects(app, pod)
}

fn scheduled(app: &App, pod: Value, process: &Process) -> Result<Vec<Manifest>, Problem> {
    let timeout = check::duration("timeout", &process.timeout, DEFAULT_TIMEOUT)?;
    let run = Hook {
        timeout: Some(format!("{}s", timeout.as_secs())),
        ..Default::default()
    };
    let mut job = hooks::one_off(pod, &app.main, &run);
    let pod = job["template"].take();
    // A failed run's pod stays for a day, for its whole log.
    job["ttlSecondsAfterFinished"] = 86_400.into();
    let template = json!({ "jobTemplate": { "spec": crate::tidy(job) } });
    Task {
        template: Some(template.into()),
        is_manual: false,
    }
    .objects(app, pod)
}

/// Adds each process's objects. Gives the values that each has read.
pub(crate) fn add(main: &App, objects: &mut Vec<Manifest>) -> Result<Vec<Configuration>, Problem> {
    let mut configurations = Vec::new();

    for (name, process) in main.application.defined_processes() {
        let mut app = as_app(main, name, process);
        let base_pod = match main.composed {
            Some(_) => crate::composed::copies::pod_for(&mut app, process, objects)?,
            None => main.component_type.base_pod()?,
        };
        // No component's name has `_`, so the hash keeps these names apart from those of `<component>-<process>`.
        let own = App {
            names: main.names.below(&format!("{name}_")),
            ..app.clone()
        };
        let configuration = Configuration::resolve(&own);
        let pod = pod::fill(base_pod, &app, &configuration);
        let running = match given(&process.schedule) {
            Some(_) => scheduled(&own, pod, process)?,
            None => worker(&own, pod)?,
        };

        objects.extend(values::objects(&own, &configuration));
        objects.extend(running);
        configurations.push(configuration);
    }
    Ok(configurations)
}

/// The settings of processes that are accepted and not acted on.
pub(crate) fn ignored_fields(application: &Application) -> Vec<String> {
    let mut notes = Vec::new();
    for (name, process) in &application.processes {
        let is_scaled = process.replicas.is_some() || process.scaling.is_some();
        let has_times = process.timeout.is_some() || process.timezone.is_some();
        let cause = match given(&process.schedule) {
            _ if !process.has_a_command() => "this version has no such process",
            Some(_) if is_scaled => "a process with a schedule is not scaled",
            None if has_times => "timeout and timezone are for a process with a schedule",
            _ => continue,
        };
        notes.push(format!("application.processes.{name}: {cause}"));
    }
    notes
}

/// Refuses a process that can never work, and a volume that is not of exactly one.
pub(crate) fn check(field: &str, application: &Application, is_whole: bool) -> Result<(), Problem> {
    let count = application.processes.len();
    require(
        count <= MOST_PROCESSES,
        format!("{field}.processes"),
        format!("there are {count}, and the limit is {MOST_PROCESSES}"),
    )?;
    check_volumes(field, application, is_whole)?;
    for (name, process) in &application.processes {
        let field = format!("{field}.processes.{name}");
        require(
            names::is_dns_label(name),
            &field,
            "its name must be at most 63 lower-case letters, digits and -",
        )?;
        require(
            name != MAIN_PROCESS,
            &field,
            "that is the name of the process that has the ports; choose another",
        )?;
        check::variables(&format!("{field}.env"), &process.env)?;
        check::duration(
            format!("{field}.timeout"),
            &process.timeout,
            DEFAULT_TIMEOUT,
        )?;
        if let Some(line) = given(&process.schedule) {
            check::cron(&format!("{field}.schedule"), line)?;
        }
        if let Some(zone) = given(&process.timezone) {
            check::time_zone(&format!("{field}.timezone"), zone)?;
        }
        let own = application_of(application, name, process);
        crate::check_application(&field, &own, is_whole && process.has_a_command())?;
    }
    Ok(())
}

fn check_volumes(field: &str, application: &Application, is_whole: bool) -> Result<(), Problem> {
    for (index, volume) in application.volumes.iter().enumerate() {
        let field = format!("{field}.volumes[{index}].process");
        let Some(name) = given(&volume.process) else {
            let cause =
                "two processes can't share a volume; name the one that gets it, main or a worker";
            require(
                application.defined_processes().next().is_none(),
                field,
                cause,
            )?;
            continue;
        };
        let process = application
            .defined_processes()
            .find(|(other, _)| *other == name);
        match process {
            Some((_, process)) => require(
                given(&process.schedule).is_none(),
                field,
                "a process with a schedule has no volume",
            )?,
            None => require(
                name == MAIN_PROCESS || !is_whole,
                field,
                format!("there is no process {name:?}"),
            )?,
        }
    }
    Ok(())
}
