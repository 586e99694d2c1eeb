//! A component that runs to its end, on a schedule or when it is asked to: a CronJob.

use api_types::{Application, Json, Problem, given, text};
use k8s_openapi::api::{
    batch::v1::{CronJobSpec, JobSpec, JobTemplateSpec},
    core::v1::{PodSpec, PodTemplateSpec},
};
use serde_json::Value;

use crate::{
    App, BuiltInType, Manifest, check, encode, manifest::with_spec, merge::template, overlay,
};

/// A scheduled or a manual task.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The class's `cronJobTemplate`.
    pub template: Option<Json>,
    /// A manual task needs no schedule, and never starts by itself.
    pub is_manual: bool,
}

impl Task {
    /// The class's template, over the defaults.
    fn cron_job_spec(&self) -> Result<Value, Problem> {
        let pod = PodSpec {
            restart_policy: Some("Never".into()),
            ..Default::default()
        };
        let job = JobSpec {
            backoff_limit: Some(4),
            active_deadline_seconds: Some(300),
            ttl_seconds_after_finished: Some(360),
            template: PodTemplateSpec {
                metadata: None,
                spec: Some(pod),
            },
            ..Default::default()
        };
        let mut spec = encode(CronJobSpec {
            concurrency_policy: Some("Forbid".into()),
            time_zone: Some("Etc/UTC".into()),
            // A CronJob must have a schedule, even one that stays suspended.
            schedule: if self.is_manual { "@yearly" } else { "" }.into(),
            job_template: JobTemplateSpec {
                metadata: None,
                spec: Some(job),
            },
            ..Default::default()
        });
        overlay(
            &mut spec,
            template::<CronJobSpec>("cronJobTemplate", &self.template)?,
        );
        Ok(spec)
    }
}

impl BuiltInType for Task {
    fn base_pod(&self) -> Result<Value, Problem> {
        Ok(self.cron_job_spec()?["jobTemplate"]["spec"]["template"].take())
    }

    fn objects(&self, app: &App, pod: Value) -> Result<Vec<Manifest>, Problem> {
        let task = app.application.task.clone().unwrap_or_default();
        let mut spec = self.cron_job_spec()?;
        if let Some(schedule) = &task.schedule {
            spec["schedule"] = schedule.cron.trim().into();
            if let Some(zone) = given(&schedule.timezone) {
                spec["timeZone"] = zone.into();
            }
        }
        check::require(
            spec["schedule"] != "",
            "application.task.schedule",
            "a scheduled task needs a schedule, here or in its class",
        )?;
        check::cron(
            "the class's spec.cronJobTemplate.schedule",
            text(&spec["schedule"]),
        )?;
        check::time_zone(
            "the class's spec.cronJobTemplate.timeZone",
            text(&spec["timeZone"]),
        )?;

        let is_stopped = self.is_manual
            || app.suspended
            || task.disabled == Some(true)
            || spec["suspend"] == true;
        spec["suspend"] = is_stopped.into();
        overlay(
            &mut spec["jobTemplate"]["metadata"]["labels"],
            encode(&app.labels),
        );
        spec["jobTemplate"]["spec"]["template"] = pod;
        let cron_job = with_spec(
            "batch/v1",
            "CronJob",
            &app.names.cron_job(),
            &app.labels,
            spec,
        );
        Ok(vec![(app.names.id("cronjob"), cron_job)])
    }

    fn ignored_fields(&self, application: &Application) -> Vec<&'static str> {
        let mut ignored = Vec::new();
        if application.replicas.is_some() {
            ignored.push("application.replicas: a task is not scaled");
        }
        if application.availability.is_some() {
            ignored.push("application.availability: it is for what runs all the time");
        }
        if !application.aliases.is_empty() {
            ignored.push("application.aliases: nothing can call a task");
        }
        if application.rollout.is_some() {
            ignored.push("application.rollout: a task gets no requests");
        }
        if application
            .scaling
            .as_ref()
            .is_some_and(|scaling| scaling.hpa.is_some())
        {
            ignored.push("application.scaling.hpa: a task is not scaled");
        }
        ignored
    }
}
