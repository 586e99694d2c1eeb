//! A component's processes: the one that a user names, and how each is doing.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use api_types::{Health, MAIN_PROCESS, Process, ResourceRecord, RunOutcome, TaskRun};
use plan::{Effective, Placement};

use crate::{ControlPlane, Selector, suggestion};

/// A restart counts as recent for this long.
const RECENT: Duration = Duration::from_secs(3600);

/// Fails unless the component has the process. `None` is the main one.
pub(crate) fn named<'a>(
    effective: &Effective,
    process: Option<&'a str>,
) -> Result<Option<&'a str>> {
    let Some(name) = process.filter(|name| *name != MAIN_PROCESS) else {
        return Ok(None);
    };
    let mut known = vec![MAIN_PROCESS];
    known.extend(
        effective
            .application
            .defined_processes()
            .map(|(name, _)| name.as_str()),
    );
    ensure!(
        known.contains(&name),
        "there is no process {name:?}, only {}{}",
        known.join(", "),
        suggestion(name, known.iter().copied())
    );
    Ok(Some(name))
}

/// Edits what an environment's own settings say of a process.
pub(crate) fn change(placement: &mut Placement, name: &str, edit: impl FnOnce(&mut Process)) {
    placement.change_own_application(|own| {
        edit(own.processes.entry(name.into()).or_default());
        own.processes
            .retain(|_, process| *process != Process::default());
    });
}

/// How one process is doing.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessState {
    pub name: String,
    /// Whether it is scaled to nothing, or its schedule is switched off.
    pub is_off: bool,
    /// Its pods, unless it has a schedule.
    pub pods: Option<i64>,
    pub ready: i64,
    /// The restarts of those pods, if one was in the last hour.
    pub restarts: i64,
    pub last_run: Option<RunOutcome>,
}

/// The state of each process in an inventory, the main one first. A candidate's pods count as the main one's.
pub(crate) fn states(records: &[ResourceRecord]) -> Vec<ProcessState> {
    let since = api_types::now().0 - RECENT;
    let mut all = BTreeMap::new();
    for record in records
        .iter()
        .filter(|record| ["Deployment", "StatefulSet", "CronJob"].contains(&record.kind.as_str()))
    {
        let state: &mut ProcessState = all.entry(&record.process).or_default();
        state.name = record.process.clone().unwrap_or(MAIN_PROCESS.into());
        state.is_off = record.health_status == Some(Health::Suspended);
        if record.kind == "CronJob" {
            state.last_run = record.runs.last().map(|run| run.outcome);
            continue;
        }
        let status = record.status.clone().unwrap_or_default().value();
        *state.pods.get_or_insert(0) += status["replicas"].as_i64().unwrap_or_default();
        state.ready += status["readyReplicas"].as_i64().unwrap_or_default();
        if let Some(restarts) = &record.restarts
            && restarts.last > Some(since.into())
        {
            state.restarts += restarts.count;
        }
    }
    all.into_values().collect()
}

/// How many pods a process is asked to have. `None` where an autoscaler decides, or the class does.
pub fn wanted_pods(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    process: Option<&str>,
) -> Result<Option<i32>> {
    let placed = which.get(plane, environment)?;
    let effective = Effective::of(&plane.read, &placed, &plane.placement(&placed)?);
    let application = &effective.application;
    let (replicas, scaling) = match named(&effective, process)? {
        Some(name) => (
            application.processes[name].replicas,
            &application.processes[name].scaling,
        ),
        None => (application.replicas, &application.scaling),
    };
    Ok(replicas.filter(|_| scaling.as_ref().is_none_or(|scaling| scaling.hpa.is_none())))
}

/// One run of a task or a process, as it is shown.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Run {
    pub process: String,
    #[serde(flatten)]
    pub run: TaskRun,
    /// Such as `1m 5s`, once it has ended.
    pub duration: Option<String>,
}

/// The runs that are kept of a component's task or scheduled processes, the oldest first.
pub fn runs(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    process: Option<&str>,
) -> Result<Vec<Run>> {
    let placed = which.get(plane, environment)?;
    let wanted = named(
        &Effective::of(&plane.read, &placed, &plane.placement(&placed)?),
        process,
    )?;
    let mut records = plane.records(&placed);
    records.retain(|record| {
        record.kind == "CronJob" && (process.is_none() || record.process.as_deref() == wanted)
    });
    ensure!(
        !records.is_empty(),
        "{} has nothing with a schedule in {environment}",
        process.unwrap_or(&which.component)
    );
    let mut all = Vec::new();
    for record in records {
        for run in record.runs {
            let times = run.began.as_ref().zip(run.ended.as_ref());
            all.push(Run {
                process: record.process.clone().unwrap_or(MAIN_PROCESS.into()),
                duration: times
                    .map(|(began, ended)| format!("{:#}", ended.0.duration_since(began.0))),
                run,
            });
        }
    }
    all.sort_by_key(|shown| shown.run.began.clone());
    Ok(all)
}
