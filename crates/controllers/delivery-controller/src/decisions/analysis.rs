//! When an analysis has passed or failed.

use std::time::Duration;

use api_types::{
    AnalysisRun, AnalysisRunDetails, Owner, Problem, PrometheusAnalysis, Release, ReleaseSpec,
    items, labels,
};
use jiff::Timestamp;
use serde_json::Value;

const DEFAULT_COUNT: i32 = 3;
const DEFAULT_INTERVAL: Duration = Duration::from_secs(30);
/// A new series has no rate until it has been scraped twice.
const MOST_MISSES: i32 = 5;

/// `Err` says which measurement failed. `None` while it runs.
pub fn verdict(run: &AnalysisRun) -> Option<Result<(), String>> {
    let AnalysisRunDetails {
        passed, finding, ..
    } = &run.status.details;
    let name = run.spec.analysis.name.as_deref().unwrap_or(run.name());
    passed.map(|passed| {
        if passed {
            Ok(())
        } else {
            Err(format!(
                "the analysis {name} failed: {}",
                finding.as_deref().unwrap_or_default()
            ))
        }
    })
}

/// The time until the next measurement, unless it is due.
pub fn wait(
    run: &AnalysisRun,
    stated: &PrometheusAnalysis,
    now: Timestamp,
) -> Result<Option<Duration>, Problem> {
    let interval = render::check::duration(
        "spec.analysis.prometheus.interval",
        &stated.interval,
        DEFAULT_INTERVAL,
    )?;
    let last = run
        .status
        .details
        .measured_at
        .as_ref()
        .or(run.metadata.creation_timestamp.as_ref());
    Ok(last.and_then(|last| crate::decisions::left(last.0, interval, now)))
}

/// Why a query gave no numbers.
#[derive(Debug)]
pub enum Fault {
    /// It can never work.
    Invalid(String),
    /// It could not be run, as when one of Thanos' stores is away. That counts as no data.
    NotRun(String),
}

/// The numbers in the `data` of Prometheus' answer to an instant query.
pub fn values(data: &Value) -> Result<Vec<f64>, Fault> {
    let number = |sample: &Value| {
        sample[1]
            .as_str()?
            .parse::<f64>()
            .ok()
            .filter(|number| !number.is_nan())
    };
    match data["resultType"].as_str() {
        Some("vector") => Ok(items(&data["result"])
            .iter()
            .filter_map(|series| number(&series["value"]))
            .collect()),
        Some("scalar") => Ok(Vec::from_iter(number(&data["result"]))),
        _ => Err(Fault::Invalid(
            "the query gives neither a number nor an instant vector".into(),
        )),
    }
}

/// Enters one measurement. Each of its values must be within the limits.
pub fn measure(
    state: &mut AnalysisRunDetails,
    stated: &PrometheusAnalysis,
    values: Result<Vec<f64>, Fault>,
) {
    let number = state.measured.unwrap_or_default() + 1;
    let outside = |value: &f64| {
        let low = stated
            .min
            .filter(|min| value < min)
            .map(|min| format!("below the min {min}"));
        let high = stated
            .max
            .filter(|max| value > max)
            .map(|max| format!("above the max {max}"));
        low.or(high)
            .map(|side| format!("measurement {number} is {value}, {side}"))
    };
    let mut miss = |cause: &str| {
        let missed = *state.missed.insert(state.missed.unwrap_or_default() + 1);
        (
            (missed >= MOST_MISSES).then_some(false),
            format!("measurement {number} had no data, {missed} of {MOST_MISSES} times; {cause}"),
        )
    };
    let (passed, finding) = match values {
        Err(Fault::Invalid(cause)) => (Some(false), cause),
        Err(Fault::NotRun(cause)) => miss(&cause),
        Ok(values) if values.is_empty() => {
            miss("is Prometheus' namespace in the DataPlane's spec.policy.trustedNamespaces?")
        }
        Ok(values) if let Some(failure) = values.iter().find_map(outside) => (Some(false), failure),
        Ok(values) => {
            state.measured = Some(number);
            state.missed = None;
            let count = stated.count.unwrap_or(DEFAULT_COUNT);
            (
                (number >= count).then_some(true),
                format!("measurement {number} of {count} is {}", values[0]),
            )
        }
    };
    state.passed = passed;
    state.finding = Some(finding);
}

/// The Release that runs an analysis' Job.
pub fn release(run: &AnalysisRun, job: Value) -> Release {
    let project = &run.spec.owner.project_name;
    let spec = ReleaseSpec {
        // No Component can have this name, so its failure is none of theirs.
        owner: Owner::new(project, &format!("analysis_{}", run.name())),
        environment_name: run.spec.environment.clone(),
        resources: vec![("job".into(), job).into()],
        ..Default::default()
    };
    let mut release = Release::made_by(run, None, run.name(), spec);
    release.add_labels([
        (labels::PROJECT, project.as_str()),
        (labels::ENVIRONMENT, &run.spec.environment),
    ]);
    release
}

/// Enters the end of the Job, if that Release shows one.
pub fn judge_job(state: &mut AnalysisRunDetails, release: &Release) {
    let failure = crate::decisions::first_failure(&release.status.details.resources);
    if release.is_ready() || failure.is_some() {
        state.passed = Some(failure.is_none());
        state.finding = Some(failure.unwrap_or("its Job has succeeded".into()));
    }
}
