//! What an analysis asks: a query's text, or a Job.

use std::time::Duration;

use api_types::{Analysis, JobAnalysis, NamedValue, Problem, labels, names};
use serde_json::{Value, json};

use crate::{
    Place,
    check::{self, require},
    hooks, manifest,
    placeholder::{self, Piece},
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
    placeholder::parse(field, template)?
        .into_iter()
        .map(text)
        .collect()
}

pub fn job(name: &str, stated: &JobAnalysis, place: &Place, service: &str) -> Value {
    let env = subject(place, service).map(|(name, value)| NamedValue {
        name: format!("PAVANE_{}", name.to_uppercase()),
        value,
    });
    let main = json!({
        "name": "main", "image": stated.image, "command": stated.run.command, "args": stated.run.args, "env": env,
        "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
    });
    let pull_secrets =
        api_types::given(&place.plane.registry.secret_ref).map(|name| [json!({ "name": name })]);
    let pod = json!({ "restartPolicy": "Never", "automountServiceAccountToken": false, "containers": [main], "imagePullSecrets": pull_secrets });
    let spec = hooks::job_spec(json!({ "spec": pod }), &stated.run);
    let mut job = manifest(
        "batch/v1",
        "Job",
        &names::dns_label(&[name]),
        &place.labels(),
        json!({ "spec": spec }),
    );
    job["metadata"]["annotations"][labels::ONCE] = "true".into();
    job
}

pub fn check(field: &str, analysis: &Analysis) -> Result<(), Problem> {
    require(
        analysis.prometheus.is_some() != analysis.job.is_some(),
        field,
        "give one of prometheus and job",
    )?;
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
            (4, true),
            "{filled}"
        );
        assert!(query("f", "{{ .pod }}", &place, "s").is_err());
    }
}
