//! Turns an [`App`] into its objects.

use api_types::{Problem, WorkloadType, items, names};
use serde_json::{Value, json};

use crate::{
    App, Composed, Manifest, Missing, account, check, check_application, composed,
    configuration::Configuration, hooks, pod, values, volumes,
};

/// The objects of one [`App`], and what was noticed on the way.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub objects: Vec<Manifest>,
    /// A ComponentType's endpoints. Those of a built-in type come with its routes.
    pub endpoints: Vec<api_types::EndpointStatus>,
    /// The references that have no value, and are left out.
    pub missing: Vec<Missing>,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
    /// A hash of the groups' values that are in use, if any are.
    pub values: Option<String>,
}

/// Renders everything of an application but its routes.
pub fn workload(app: &App) -> Result<Rendered, Problem> {
    check_app(app)?;
    let mut configuration = Configuration::of_the_main_pod(app);
    let base_pod = app.component_type.base_pod()?;
    let mut notes = ignored_fields(app, &base_pod);

    let mut objects = Vec::new();
    if app.typed().is_none() {
        objects.extend(values::objects(app, &configuration));
        objects.extend(volumes::claims(app));
        let pod = pod::fill(base_pod, app, &configuration);
        objects.extend(app.component_type.objects(app, pod)?);
        objects.extend(account::account(app));
    }
    if let Some(composed) = &app.composed {
        let left_out;
        (objects, left_out) = composed.objects(app, &configuration, objects)?;
        notes.extend(left_out);
    }
    let endpoints = app
        .typed()
        .map(|composed| composed::statuses(app, composed, &objects));
    for of_a_process in crate::processes::add(app, &mut objects)? {
        configuration.add_reads(of_a_process);
    }
    crate::canary::tie_processes(&mut objects);
    hooks::add(app, &mut objects)?;

    let values = if configuration.taken.is_empty() {
        None
    } else {
        Some(names::digest(&json!(configuration.taken).to_string(), 16))
    };
    Ok(Rendered {
        objects,
        endpoints: endpoints.unwrap_or_default(),
        missing: configuration.missing,
        notes,
        values,
    })
}

fn check_app(app: &App) -> Result<(), Problem> {
    check::require(
        !app.containers.is_empty()
            || app.typed().and_then(Composed::workload_type) == Some(WorkloadType::Proxy),
        "containers",
        "there are none; add one",
    )?;
    check_application("application", &app.application, true)?;
    for (name, container) in &app.containers {
        check::variables(&format!("containers.{name}.env"), &container.env)?;
    }
    for port in &app.ports {
        check::port("port", port.number)?;
    }
    Ok(())
}

fn ignored_fields(app: &App, base_pod: &Value) -> Vec<String> {
    let application = &app.application;
    let of_the_type = app.component_type.ignored_fields(application);
    let mut notes: Vec<String> = of_the_type
        .into_iter()
        .filter(|_| app.typed().is_none())
        .map(String::from)
        .collect();
    if application
        .scaling
        .as_ref()
        .is_some_and(|scaling| scaling.s2z.is_some())
    {
        notes.push("application.scaling.s2z: it needs a scaler that Pavane does not drive".into());
    }
    notes.extend(crate::processes::ignored_fields(application));
    for group in app.groups.values() {
        if !group.spec.scope.is_empty() {
            notes.push(format!("ConfigurationGroup {}: spec.scope: it has no meaning; label the group for a project", group.name));
        }
    }
    for name in application.sidecars.keys() {
        let is_of_the_class = items(&base_pod["spec"]["containers"])
            .iter()
            .any(|container| container["name"] == *name && container["image"].is_string());
        let is_sidecar =
            *name != app.main && (app.containers.contains_key(name) || is_of_the_class);
        if !is_sidecar {
            notes.push(format!(
                "application.sidecars.{name}: no container but the main one has that name"
            ));
        }
    }
    notes
}

#[cfg(test)]
mod tests;
