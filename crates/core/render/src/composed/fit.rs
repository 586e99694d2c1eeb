//! Gives what a type or a trait has rendered all that a built-in type's objects have, and keeps it inside its project.

use api_types::{
    Application, EndpointVisibility, Problem, Reason, WorkloadType, decode, items, labels, names,
    text,
};
use component_types::Object;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use super::Composed;
use crate::{
    App, Labels, Manifest, SECRET_PART, account, canary, configuration::Configuration, encode,
    mark_as_data, network, overlay, pod, tidy, traefik, values, volumes,
};

const OURS: &str = "pavane.dev/";
/// The annotations by which Pavane tells its hooks and its candidates from the rest.
const RESERVED: [&str; 2] = [labels::WAVE, labels::CANDIDATE];

fn refuse(object: &Value, cause: impl std::fmt::Display) -> Problem {
    Problem::stalled(
        Reason::RenderingFailed,
        format!(
            "{} {}: {cause}",
            text(&object["kind"]),
            text(&object["metadata"]["name"])
        ),
    )
}

/// The fields of `application` that a ComponentType decides.
pub fn ignored_fields(application: &Application, composed: &Composed) -> Vec<String> {
    let stated = [
        ("scaling", application.scaling.is_some()),
        ("availability", application.availability.is_some()),
        ("aliases", !application.aliases.is_empty()),
        ("task", application.task.is_some()),
        (
            "replicas",
            application.replicas.is_some()
                && !composed.workload_type().is_some_and(WorkloadType::serves),
        ),
    ];
    let mut notes = Vec::from_iter(
        stated
            .iter()
            .filter(|(_, is_set)| *is_set)
            .map(|(field, _)| format!("application.{field}: its ComponentType decides that")),
    );
    if application.rollout.is_some() && composed.workload_type() != Some(WorkloadType::Deployment) {
        notes.push(
            "application.rollout: only a type whose workload is a Deployment has canaries".into(),
        );
    }
    notes
}

/// Refuses an object that leaves the project, or that a developer's value has given a mark which Pavane acts on.
fn check(app: &App, composed: &Composed, object: &Object) -> Result<(), Problem> {
    let metadata = &object.value["metadata"];
    if object.is_confined
        && !metadata["namespace"].is_null()
        && metadata["namespace"] != app.place.namespace()
    {
        return Err(refuse(
            &object.value,
            "only a ClusterComponentType or a ClusterTrait may put it outside the project's namespace",
        ));
    }
    for place in ["labels", "annotations"] {
        let marks: Option<Labels> = decode(&metadata[place])
            .map_err(|cause| refuse(&object.value, format!("metadata.{place}: {cause}")))?;
        for (key, value) in marks
            .iter()
            .flatten()
            .filter(|(key, _)| key.starts_with(OURS) && object.id.is_none())
        {
            if RESERVED.contains(&key.as_str())
                || !composed.mentions(&format!("{}:{}", json!(key), json!(value)))
            {
                return Err(refuse(
                    &object.value,
                    format!(
                        "metadata.{place}.{key}: a type must write out such a mark and its value, and may not set a wave"
                    ),
                ));
            }
        }
    }
    Ok(())
}

/// The rest of this module can then index a workload freely.
fn check_pods(workload: &Value) -> Result<(), Problem> {
    let template = canary::pod_template(workload);
    let shape = decode::<PodTemplateSpec>(&tidy(template.clone())).and(decode::<Option<Labels>>(
        &workload["spec"]["selector"]["matchLabels"],
    ));
    shape.map_err(|cause| refuse(workload, format!("its pod template: {cause}")))?;
    let selector = &workload["spec"]["selector"];
    if items(&template["spec"]["containers"]).is_empty()
        || !(selector.is_null() || selector.is_object())
    {
        return Err(refuse(
            workload,
            "it needs a pod template with a container, and a selector must be a map",
        ));
    }
    Ok(())
}

/// Lays over a type's pod what the type has not been handed: Secrets, sidecars, probes, volumes and the account.
fn complete_pod(app: &App, configuration: &Configuration, template: Value) -> Value {
    let mut template = tidy(template);
    let (name, image) = (names::as_dns_label(&app.main), pod::image(app, &app.main));
    let containers = items(&template["spec"]["containers"]);
    let by_name = containers
        .iter()
        .position(|container| container["name"] == name);
    let index = by_name
        .or(containers
            .iter()
            .position(|container| text(&container["image"]).ends_with(&image)))
        .unwrap_or_default();
    // Logs, commands and pinned digests all know it by the Workload's name.
    let main = &mut template["spec"]["containers"][index];
    main["name"] = name.into();

    let mut rest = App {
        ports: Default::default(),
        ..app.clone()
    };
    rest.application.args.clear();
    rest.digests.remove(text(&main["name"]));
    if let Some(own) = rest.containers.get_mut(&app.main) {
        *own = api_types::Container {
            image: main["image"].as_str().unwrap_or(&image).into(),
            ..Default::default()
        };
    }
    let mut template = pod::fill(template, &rest, configuration);
    if let Some(variables) = template["spec"]["containers"][index]["env"].as_array_mut() {
        variables.sort_by_key(|variable| !text(&variable["name"]).starts_with(SECRET_PART));
    }
    template
}

/// Gives a workload, its selector and its pods these labels, and stops it if the component is suspended.
fn operate(app: &App, workload: &mut Value, labels: &Labels) {
    overlay(&mut workload["metadata"]["labels"], encode(labels));
    if let Some(template) = workload.pointer_mut(canary::template_path(workload)) {
        overlay(template, json!({ "metadata": { "labels": labels } }));
    }
    let serves = ["Deployment", "StatefulSet"].contains(&text(&workload["kind"]));
    if serves {
        overlay(
            &mut workload["spec"]["selector"]["matchLabels"],
            encode(labels),
        );
    } else if workload["kind"] == "CronJob" {
        overlay(
            &mut workload["spec"]["jobTemplate"]["metadata"],
            json!({ "labels": labels }),
        );
    }
    if app.suspended {
        let (field, stopped) = if serves {
            ("replicas", json!(0))
        } else {
            ("suspend", json!(true))
        };
        workload["spec"][field] = stopped;
    }
}

/// A Job can't change, so each content has a name of its own, and runs once.
fn name_by_content(job: &mut Value) {
    let content = names::digest(&job["spec"]["template"].to_string(), 8);
    job["metadata"]["name"] = names::dns_label(&[text(&job["metadata"]["name"]), &content]).into();
    job["metadata"]["annotations"][labels::ONCE] = "true".into();
}

/// Claims outlive the component, as those of `application.volumes` do.
fn keep_data(app: &App, composed: &Composed, object: &mut Value) {
    let is_stateful = object["kind"] == "StatefulSet";
    if composed.is_disposable && is_stateful {
        object["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({ "whenDeleted": "Delete" });
    } else if let Some(Value::Array(claims)) = object
        .pointer_mut("/spec/volumeClaimTemplates")
        .filter(|_| is_stateful)
    {
        for claim in claims {
            overlay(
                claim,
                json!({ "metadata": { "labels": labels::of([(labels::DATA_OF, &*app.place.component)]) } }),
            );
        }
    } else if object["kind"] == "PersistentVolumeClaim"
        && !composed.is_disposable
        && object["metadata"]["annotations"][labels::PRUNE] != "enabled"
    {
        mark_as_data(object, &app.place.component);
    }
}

/// What selects the main pods then selects no hook, process or candidate, though those keep the type's labels.
fn narrow_selector(app: &App, object: &mut Value, of_pods: &Value) {
    let path = match text(&object["kind"]) {
        "Service" => "/spec/selector",
        "PodDisruptionBudget" => "/spec/selector/matchLabels",
        _ => return,
    };
    if let Some(Value::Object(selector)) = object.pointer_mut(path)
        && !selector.is_empty()
        && selector.iter().all(|(key, value)| of_pods[key] == *value)
    {
        selector.extend(
            app.labels
                .iter()
                .map(|(key, value)| (key.clone(), json!(value))),
        );
    }
}

fn fit_workload(
    app: &App,
    composed: &Composed,
    configuration: &Configuration,
    object: &mut Object,
) -> Result<(), Problem> {
    let workload = &mut object.value;
    check_pods(workload)?;
    let mut labels = app.labels.clone();
    if !object.is_workload {
        // Any further workload counts as a process.
        labels.remove("environment-name");
        labels.extend(labels::of([(
            labels::PROCESS,
            text(&workload["metadata"]["name"]),
        )]));
    } else if let Some(workload_type) = composed.workload_type() {
        if let Some(template) = workload.pointer_mut(canary::template_path(workload)) {
            *template = complete_pod(app, configuration, template.take());
        }
        if let Some(replicas) = app.application.replicas.filter(|_| workload_type.serves()) {
            workload["spec"]["replicas"] = replicas.into();
        }
        if workload_type == WorkloadType::Deployment
            && app.application.main_volumes().next().is_some()
        {
            workload["spec"]["strategy"] = json!({ "type": "Recreate" });
        }
    }
    operate(app, workload, &labels);
    if workload["kind"] == "Job" {
        name_by_content(workload);
    }
    Ok(())
}

fn id(object: &Value) -> String {
    let parts = [
        &object["kind"],
        &object["metadata"]["namespace"],
        &object["metadata"]["name"],
    ]
    .map(text);
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()))
        .join("-")
        .to_lowercase()
}

/// The objects as the plane gets them.
pub fn objects(
    app: &App,
    composed: &Composed,
    configuration: &Configuration,
    mut rendered: Vec<Object>,
) -> Result<Vec<Manifest>, Problem> {
    rendered.retain(|object| !(app.suspended && object.value["kind"] == "HorizontalPodAutoscaler"));
    rendered.sort_by_key(|object| !object.is_workload);
    let mut objects: Vec<Manifest> = Vec::new();
    let mut of_pods = Value::Null;
    for mut object in rendered {
        check(app, composed, &object)?;
        if object.value["metadata"]["namespace"] == app.place.namespace() {
            object.value["metadata"]["namespace"] = Value::Null;
        }
        if canary::is_workload(&object.value) {
            fit_workload(app, composed, configuration, &mut object)?;
        } else {
            overlay(&mut object.value["metadata"]["labels"], encode(&app.labels));
        }
        let Object {
            mut value,
            id: own_id,
            is_workload,
            is_confined,
            ..
        } = object;
        if is_workload {
            of_pods = canary::pod_template(&value)["metadata"]["labels"].clone();
        }
        if is_confined {
            value["metadata"]["annotations"][labels::CONFINED] = "true".into();
        }
        if own_id.is_none() {
            narrow_selector(app, &mut value, &of_pods);
            keep_data(app, composed, &mut value);
            objects.extend(traefik::take_cors_filters(
                app.place,
                &app.labels,
                &mut value,
            )?);
        }
        objects.push((own_id.unwrap_or_else(|| id(&value)), tidy(value)));
    }
    if composed.workload_type().is_some() {
        objects.extend([values::objects(app, configuration), volumes::claims(app)].concat());
        objects.extend(account::account(app));
        let shared = composed.endpoints.values().filter(|endpoint| {
            endpoint
                .of_a_type
                .visibility
                .contains(&EndpointVisibility::Namespace)
        });
        objects.extend(network::for_the_organization(app, shared));
    }
    Ok(objects)
}
