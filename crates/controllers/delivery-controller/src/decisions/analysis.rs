//! When an analysis has passed or failed.

use std::time::Duration;

use api_types::{
    AnalysisRun, AnalysisRunDetails, Kind, Owner, Problem, PrometheusAnalysis, Reason, Release,
    ReleaseSpec, labels,
};
use hierarchy::View;
use jiff::Timestamp;
use monitoring::{Fault, Figures, Subject};
use plan::Placement;
use render::{Level, Place, analysis::Sample, gateway::Dialect};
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
    state: &AnalysisRunDetails,
    now: Timestamp,
) -> Result<Option<Duration>, Problem> {
    let interval = match &run.spec.analysis.prometheus {
        Some(stated) => render::check::duration(
            "spec.analysis.prometheus.interval",
            &stated.interval,
            DEFAULT_INTERVAL,
        )?,
        None => (Sample::of("spec.analysis", &run.spec.analysis)?.duration / 6)
            .clamp(Duration::from_secs(2), DEFAULT_INTERVAL),
    };
    let last = state
        .measured_at
        .as_ref()
        .or(run.metadata.creation_timestamp.as_ref());
    Ok(last.and_then(|last| crate::decisions::left(last.0, interval, now)))
}

/// For how long it has run.
pub fn age(run: &AnalysisRun, now: Timestamp) -> Duration {
    let created = run.metadata.creation_timestamp.as_ref();
    created
        .and_then(|created| now.duration_since(created.0).try_into().ok())
        .unwrap_or_default()
}

/// The Binding or Deployment whose stable version or candidate is judged.
pub fn subject(view: &View, run: &AnalysisRun) -> Result<Subject, Problem> {
    let spec = &run.spec;
    let component = view.require_component(&spec.owner.project_name, &spec.owner.component_name)?;
    let mut placed = view.parts_of(&component, &Kind::PLACEMENTS);
    placed.retain(|found| view.is_same_environment(&found.lineage.environment, &spec.environment));
    let mut subjects = placed
        .iter()
        .filter_map(|found| Subject::of(view, found, &Placement::of(view, found)?).ok());
    subjects
        .find(|subject| {
            spec.service.is_empty()
                || subject.service == spec.service
                || subject.candidates.contains(&spec.service)
        })
        .ok_or_else(|| {
            Problem::progressing(
                Reason::AnalysisInProgress,
                "waiting for the version that it judges",
            )
        })
}

/// Why the gateway's figures can never judge this version.
pub fn obstacle(subject: &Subject, place: &Place, is_candidate: bool) -> Option<&'static str> {
    if !subject.has_routes() {
        return Some(
            "no gateway leads to it, so its requests are not counted; give the analysis prometheus or job",
        );
    }
    (is_candidate
        && Level::ALL
            .iter()
            .all(|level| place.dialect(*level) == Dialect::Envoy))
    .then_some("Envoy Gateway counts both versions together; give the analysis prometheus or job")
}

/// Enters what the gateway has counted in the `age` of an analysis.
pub fn compare(
    state: &mut AnalysisRunDetails,
    sample: Sample,
    age: Duration,
    judged: &Figures,
    stable: &Figures,
) {
    let who = if stable.requests.is_some() {
        "of the stable version's"
    } else {
        "that would pass"
    };
    let (passed, finding) = match judged.requests {
        _ if let Some(cause) = judged.worse_than(stable, who) => (Some(false), cause),
        Some(requests) if requests >= sample.requests => {
            ((age >= sample.duration).then_some(true), judged.failures())
        }
        too_few => (
            (age >= sample.timeout).then_some(false),
            too_few.map_or(
                "Prometheus has no series of Traefik or Envoy".into(),
                |requests| {
                    format!(
                        "it has had {requests:.0} of the {} requests that it needs",
                        sample.requests
                    )
                },
            ),
        ),
    };
    state.passed = passed;
    state.finding = Some(finding);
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
        Err(Fault::NotRun(cause) | Fault::Unavailable(cause)) => miss(&cause),
        Ok(values) if values.is_empty() => {
            miss("does Prometheus scrape it, and label it with its namespace?")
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
