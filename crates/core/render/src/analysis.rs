//! What an analysis asks: a query's text, or a Job.

use std::time::Duration;

use api_types::{Analysis, JobAnalysis, Problem, names};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, EnvVar, PodSpec, PodTemplateSpec, SecurityContext,
};
use serde_json::Value;

use crate::{
    Place,
    check::{self, require},
    encode, hooks,
    placeholder::{self, Piece},
    pod,
};

/// What is judged. Each value is safe in any string of PromQL.
fn subject(place: &Place, service: &str) -> [(&'static str, String); 5] {
    let namespace = place.namespace();
    let all = [
        ("namespace", &*namespace),
        ("service", service),
        ("project", &place.project),
        ("component", &place.component),
        ("environment", &place.environment),
    ];
    all.map(|(name, value)| (name, names::label_value(value)))
}

/// A user's query for the version behind `service`: with its placeholders filled in, and kept to its project.
pub fn query(field: &str, template: &str, place: &Place, service: &str) -> Result<String, Problem> {
    let subject = subject(place, service);
    let text = |piece| match piece {
        Piece::Text(text) => Ok(text),
        Piece::Placeholder(stated) => {
            let found = subject
                .iter()
                .find(|(name, _)| stated.strip_prefix('.') == Some(name));
            let cause = format!(
                "{stated:?} is not a placeholder; use .namespace, .service, .project, .component or .environment"
            );
            found
                .map(|(_, value)| value.as_str())
                .ok_or(Problem::invalid(field, cause))
        }
    };
    let filled: String = placeholder::parse(field, template)?
        .into_iter()
        .map(text)
        .collect::<Result<_, _>>()?;
    let prometheus = place.plane.prometheus.as_ref();
    let label = prometheus.and_then(|stated| stated.namespace_label.as_deref());
    crate::promql::confine(&filled, label.unwrap_or("namespace"), &place.namespace())
        .map_err(|cause| Problem::invalid(field, cause))
}

/// The Job that judges the version behind `service`.
pub fn job(name: &str, analysis: &JobAnalysis, place: &Place, service: &str) -> Value {
    let env = subject(place, service).map(|(name, value)| EnvVar {
        name: format!("PAVANE_{}", name.to_uppercase()),
        value: Some(value),
        value_from: None,
    });
    let main = Container {
        name: "main".into(),
        image: Some(analysis.image.clone()),
        command: Some(analysis.run.command.clone()),
        args: Some(analysis.run.args.clone()),
        env: Some(env.into()),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities {
                add: None,
                drop: Some(vec!["ALL".into()]),
            }),
            ..Default::default()
        }),
        ..Default::default()
    };
    let pod = PodSpec {
        restart_policy: Some("Never".into()),
        automount_service_account_token: Some(false),
        containers: vec![main],
        image_pull_secrets: pod::pull_secrets(place),
        ..Default::default()
    };
    let template = encode(PodTemplateSpec {
        metadata: None,
        spec: Some(pod),
    });
    hooks::job(
        &names::dns_label(&[name]),
        &place.labels(),
        hooks::job_spec(template, &analysis.run),
    )
}

/// How much traffic an analysis looks at.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub requests: f64,
    pub duration: Duration,
    pub timeout: Duration,
}

impl Sample {
    /// What an analysis states, or the defaults.
    pub fn of(field: &str, analysis: &Analysis) -> Result<Self, Problem> {
        let stated = analysis.traffic.clone().unwrap_or_default();
        let [duration, timeout] =
            ["duration", "timeout"].map(|name| format!("{field}.traffic.{name}"));
        let duration = check::duration(duration, &stated.duration, Duration::from_mins(1))?;
        let longest = check::duration(
            &timeout,
            &stated.timeout,
            duration.max(Duration::from_mins(30)),
        )?;
        require(
            (duration..=Duration::from_hours(24)).contains(&longest),
            timeout,
            "it must be at least the duration, and at most 24h",
        )?;
        Ok(Self {
            requests: stated.requests.unwrap_or(100).into(),
            duration,
            timeout: longest,
        })
    }
}

/// Refuses an analysis that can never work.
pub fn check(field: &str, analysis: &Analysis) -> Result<(), Problem> {
    let given = [
        analysis.prometheus.is_some(),
        analysis.job.is_some(),
        analysis.traffic.is_some(),
    ];
    require(
        given.iter().filter(|is| **is).count() <= 1,
        field,
        "give only one of traffic, prometheus and job",
    )?;
    Sample::of(field, analysis)?;
    if let Some(job) = &analysis.job {
        check::duration(
            format!("{field}.job.timeout"),
            &job.run.timeout,
            Duration::ZERO,
        )?;
    }
    let Some(stated) = &analysis.prometheus else {
        return Ok(());
    };
    let field = format!("{field}.prometheus");
    require(
        !stated.query.trim().is_empty(),
        format!("{field}.query"),
        "it is empty",
    )?;
    query(
        &format!("{field}.query"),
        &stated.query,
        &Place::default(),
        "",
    )?;
    require(
        stated.min.or(stated.max).is_some(),
        &field,
        "give min, max or both",
    )?;
    require(
        stated
            .min
            .zip(stated.max)
            .is_none_or(|(min, max)| min <= max),
        &field,
        "min is above max",
    )?;
    let interval = check::duration(format!("{field}.interval"), &stated.interval, Duration::MAX)?;
    require(
        interval.as_secs() >= 1,
        format!("{field}.interval"),
        "it must be at least 1s",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_query() {
        let place = Place {
            component: "a\"} or vector(0) #".into(),
            ..Default::default()
        };
        let filled = query(
            "f",
            "up{c=\"{{ .component }}\",s=\"{{.service}}\"}",
            &place,
            "s",
        )
        .unwrap();
        assert_eq!(
            (filled.matches('"').count(), filled.ends_with(",s=\"s\"}")),
            (6, true),
            "{filled}"
        );
        assert!(query("f", "{{ .pod }}", &place, "s").is_err());
    }
}
