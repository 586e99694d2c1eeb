//! What a class lets `application` ask for.

use api_types::{Allowance, Application, Kind, Problem, TypeChoice, given};
use render::{
    Place,
    check::{quantity, require},
};
use serde_json::json;

fn at_most(field: &str, stated: Option<&str>, limit: Option<&str>) -> Result<(), Problem> {
    let Some((stated, limit)) = stated.filter(|text| !text.is_empty()).zip(limit) else {
        return Ok(());
    };
    let is_within = quantity(field, stated)? <= quantity("the class's spec.allows", limit)?;
    require(
        is_within,
        field,
        format!("{stated} is more than the class allows, {limit}"),
    )
}

/// Whether `value` has the `form`, in which `*` is any text.
fn fits(form: &str, value: &str, place: &Place) -> bool {
    let form = form
        .replace("{project}", &place.project)
        .replace("{environment}", &place.environment);
    let pattern = Vec::from_iter(form.split('*').map(regex::escape)).join(".*");
    regex::Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(value))
}

/// The limits that hold for each process by itself. `prefix` is the process's field.
fn check_process(
    allows: &Allowance,
    prefix: &str,
    application: &Application,
) -> Result<(), Problem> {
    let autoscaled = application
        .scaling
        .as_ref()
        .and_then(|scaling| scaling.hpa.as_ref()?.max_replicas);
    for (field, count) in [
        ("replicas", application.replicas),
        ("scaling.hpa.maxReplicas", autoscaled),
    ] {
        let [count, most] =
            [count, allows.max_replicas].map(|number| number.map(|number| number.to_string()));
        at_most(
            &format!("{prefix}.{field}"),
            count.as_deref(),
            most.as_deref(),
        )?;
    }
    let sidecars = application
        .sidecars
        .iter()
        .map(|(name, sidecar)| (format!("application.sidecars.{name}"), json!(sidecar)));
    let most = json!(allows.max_resources);
    for (field, container) in sidecars.chain([(prefix.into(), json!(application))]) {
        for (side, name) in ["resourceRequests", "resourceLimits"]
            .into_iter()
            .flat_map(|side| [(side, "cpu"), (side, "memory")])
        {
            at_most(
                &format!("{field}.{side}.{name}"),
                container[side][name].as_str(),
                most[name].as_str(),
            )?;
        }
    }
    Ok(())
}

/// Refuses an application that asks for more than its class allows.
pub fn check(allows: &Allowance, application: &Application, place: &Place) -> Result<(), Problem> {
    check_process(allows, "application", application)?;
    for (name, process) in application.defined_processes() {
        let own = render::processes::application_of(application, name, process);
        check_process(allows, &format!("application.processes.{name}"), &own)?;
    }
    for (index, volume) in application.volumes.iter().enumerate() {
        at_most(
            &format!("application.volumes[{index}].size"),
            Some(&volume.size),
            given(&allows.max_volume_size),
        )?;
        let classes = &allows.storage_classes;
        let is_allowed = given(&volume.storage_class)
            .is_none_or(|name| classes.is_empty() || classes.iter().any(|class| class == name));
        require(
            is_allowed,
            format!("application.volumes[{index}].storageClass"),
            format!("the class allows only {}", classes.join(", ")),
        )?;
    }
    check_account(allows, application, place)
}

fn check_account(
    allows: &Allowance,
    application: &Application,
    place: &Place,
) -> Result<(), Problem> {
    for (key, value) in application
        .service_account
        .iter()
        .flat_map(|account| &account.annotations)
    {
        let field = format!("application.serviceAccount.annotations.{key}");
        let unlisted = || {
            Problem::invalid(
                &field,
                "the class does not allow it; it must be in its spec.allows.serviceAccountAnnotations",
            )
        };
        let form = allows
            .service_account_annotations
            .get(key)
            .ok_or_else(unlisted)?;
        require(
            fits(form, value, place),
            field,
            format!("the class allows only {form}"),
        )?;
    }
    Ok(())
}

/// Refuses a trait that the class of a built-in type does not allow.
pub fn check_traits(allows: &Allowance, choice: &TypeChoice) -> Result<(), Problem> {
    if choice.component_type.is_some() {
        return Ok(());
    }
    component_types::check_allowed(
        &choice.traits,
        Kind::ServiceClass,
        &allows.traits,
        "its class's spec.allows.traits",
    )
}
