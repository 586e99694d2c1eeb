//! Refuses an `application` that can never work.

use api_types::{Application, Hpa, MANUAL, Problem, ResourceLimits, duration, given, names};

use crate::{
    analysis, availability,
    check::{self, mount_path, quantity, require, source},
    domain, hooks, volumes,
};

const MOST_STEPS: usize = 50;

/// The error names a field below `field`. `is_whole` is false for settings that others may yet be merged with.
pub fn check_application(
    field: &str,
    application: &Application,
    is_whole: bool,
) -> Result<(), Problem> {
    check::variables(&format!("{field}.env"), &application.env)?;
    domain::check(field, &application.domains)?;
    check_files(field, application)?;
    amounts(
        field,
        &application.resource_requests,
        &application.resource_limits,
    )?;
    for (name, sidecar) in &application.sidecars {
        amounts(
            &format!("{field}.sidecars.{name}"),
            &sidecar.resource_requests,
            &sidecar.resource_limits,
        )?;
    }
    volumes::check(field, application, is_whole)?;
    check_rollout(field, application)?;
    crate::alerts::check(&format!("{field}.alerts"), &application.alerts)?;
    crate::processes::check(field, application, is_whole)?;
    if let Some(hooks) = &application.hooks {
        hooks::check(&format!("{field}.hooks"), hooks)?;
    }
    if let Some(availability) = &application.availability {
        availability::check(&format!("{field}.availability"), availability)?;
    }
    check_aliases(field, &application.aliases)?;
    if let Some(hpa) = application
        .scaling
        .as_ref()
        .and_then(|scaling| scaling.hpa.as_ref())
    {
        check_autoscaler(&format!("{field}.scaling.hpa"), hpa, is_whole)?;
    }
    if let Some(schedule) = application
        .task
        .as_ref()
        .and_then(|task| task.schedule.as_ref())
    {
        check::cron(&format!("{field}.task.schedule.cron"), &schedule.cron)?;
        if let Some(zone) = given(&schedule.timezone) {
            check::time_zone(&format!("{field}.task.schedule.timezone"), zone)?;
        }
    }
    Ok(())
}

fn check_files(field: &str, application: &Application) -> Result<(), Problem> {
    for (index, mount) in application.file_mounts.iter().enumerate() {
        mount_path(
            format!("{field}.fileMounts[{index}].mountPath"),
            &mount.mount_path,
        )?;
        source(
            &format!("{field}.fileMounts[{index}]"),
            &mount.value,
            &mount.value_from,
        )?;
    }
    for (index, from) in application.file_mounts_from.iter().enumerate() {
        for folder in from.configuration_group_ref.iter().chain(&from.secret_ref) {
            mount_path(
                format!("{field}.fileMountsFrom[{index}]"),
                &folder.mount_path,
            )?;
        }
    }
    Ok(())
}

/// One container's requests and limits.
fn amounts(
    field: &str,
    requests: &Option<ResourceLimits>,
    limits: &Option<ResourceLimits>,
) -> Result<(), Problem> {
    let requests = requests.clone().unwrap_or_default();
    let limits = limits.clone().unwrap_or_default();
    for (name, request, limit) in [
        ("cpu", requests.cpu, limits.cpu),
        ("memory", requests.memory, limits.memory),
    ] {
        let amount = |side: &str, text: &Option<String>| {
            given(text)
                .map(|text| quantity(&format!("{field}.{side}.{name}"), text))
                .transpose()
        };
        if let (Some(request), Some(limit)) = (
            amount("resourceRequests", &request)?,
            amount("resourceLimits", &limit)?,
        ) {
            require(
                request <= limit,
                format!("{field}.resourceRequests.{name}"),
                "it is above the limit; lower it",
            )?;
        }
    }
    Ok(())
}

fn check_aliases(field: &str, aliases: &[String]) -> Result<(), Problem> {
    for (index, alias) in aliases.iter().enumerate() {
        let is_fit = names::is_dns_label(alias)
            && alias.starts_with(char::is_alphabetic)
            && !aliases[..index].contains(alias);
        let cause = format!(
            "{alias:?} must be a letter and then lower-case letters, digits and -, and used once"
        );
        require(is_fit, format!("{field}.aliases[{index}]"), cause)?;
    }
    Ok(())
}

fn check_autoscaler(field: &str, hpa: &Hpa, is_whole: bool) -> Result<(), Problem> {
    let least = hpa.min_replicas.unwrap_or(1);
    let most = hpa.max_replicas.unwrap_or(i32::MAX);
    require(
        !is_whole || hpa.max_replicas.is_some(),
        format!("{field}.maxReplicas"),
        "it is missing; say how many pods there may be",
    )?;
    require(
        least >= 1,
        format!("{field}.minReplicas"),
        "it must be at least 1",
    )?;
    require(
        least <= most,
        format!("{field}.minReplicas"),
        format!("{least} is above maxReplicas, {most}; lower it"),
    )?;
    for (name, threshold) in [
        ("cpuThreshold", hpa.cpu_threshold),
        ("memoryThreshold", hpa.memory_threshold),
    ] {
        require(
            threshold.is_none_or(|percent| percent > 0),
            format!("{field}.{name}"),
            "it must be above 0",
        )?;
    }
    Ok(())
}

fn check_rollout(field: &str, application: &Application) -> Result<(), Problem> {
    let Some(strategy) = &application.rollout else {
        return Ok(());
    };
    let field = format!("{field}.rollout");
    require(
        strategy.canary.is_none() || strategy.blue_green.is_none(),
        &field,
        "give only one of canary and blueGreen",
    )?;
    let steps = strategy.steps();
    require(
        steps.is_empty() || application.volumes.is_empty(),
        &field,
        "two versions can't share a volume; remove one of the two",
    )?;
    require(
        steps.len() <= MOST_STEPS,
        &field,
        format!("the limit is {MOST_STEPS} steps"),
    )?;
    for (index, step) in steps.iter().enumerate() {
        let field = if strategy.canary.is_some() {
            format!("{field}.canary.steps[{index}]")
        } else {
            format!("{field}.blueGreen")
        };
        let given = [
            step.weight.is_some(),
            step.pause.is_some(),
            step.analysis.is_some(),
        ];
        require(
            given.iter().filter(|is| **is).count() == 1,
            &field,
            "give one of weight, pause and analysis",
        )?;
        let is_a_pause = step
            .pause
            .as_ref()
            .is_none_or(|text| text == MANUAL || duration::parse(text).is_ok());
        require(
            is_a_pause,
            format!("{field}.pause"),
            "give a duration such as 10m, or manual",
        )?;
        if let Some(analysis) = &step.analysis {
            let field = format!("{field}.analysis");
            analysis::check(&field, analysis)?;
            let weight = steps[..index].iter().rev().find_map(|step| step.weight);
            require(
                !analysis.is_of_traffic() || weight > Some(0),
                field,
                "the new version has no requests to be judged by here; put a weight before it, or give prometheus or job",
            )?;
        }
    }
    Ok(())
}
