//! Tells a project's receivers of what they must not miss: a Promotion that waits for approval, and an Alert.
//!
//! The object notes who has been told, and each other receiver is tried again, across restarts too.

use std::{collections::BTreeSet, time::Duration};

use api_types::{AlertSpec, Problem, ProjectSpec, PromotionSpec, Reason, labels};
use controller_runtime::{Observed, Observer};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::notifications::{News, Receivers, post};

pub struct Approvals(pub Receivers);
pub struct Alerts(pub Receivers);

/// One thing to say of an object.
struct Announcement {
    /// What follows a receiver's name in the object's note, once that has been told.
    mark: &'static str,
    is_warning: bool,
    reason: String,
    message: String,
    time: Option<Time>,
}

/// Says each of these, in their order, to each receiver that the object's note lacks.
async fn announce(
    receivers: &Receivers,
    object: &Observed,
    noted: Option<&str>,
    all: &[Announcement],
) -> Result<Option<Duration>, Problem> {
    let Observed {
        read,
        write,
        summary,
        ..
    } = object;
    let project = read
        .spec_only()
        .named::<ProjectSpec>(&summary.lineage.project)?;
    let noted = noted.unwrap_or_default().split(',');
    let mut told = BTreeSet::from_iter(noted.filter(|name| !name.is_empty()).map(String::from));
    let mut problems = Vec::new();
    for entry in &project.spec.notifications {
        // A receiver that can't be used is the Project's to report.
        let Ok(url) = receivers.url(read, &project, entry) else {
            continue;
        };
        for one in all {
            let note = format!("{}{}", entry.secret_ref, one.mark);
            if told.contains(&note) {
                continue;
            }
            let news = News {
                project: &project,
                about: summary,
                is_warning: one.is_warning,
                reason: &one.reason,
                message: &one.message,
                time: one.time.clone(),
            };
            if let Err(problem) = post(
                &entry.secret_ref,
                url.clone(),
                news.body(entry.format.unwrap_or_default()),
            )
            .await
            {
                problems.push(problem);
                break;
            }
            told.insert(note);
            let names = Vec::from_iter(told.iter().map(String::as_str)).join(",");
            write
                .annotate(summary, labels::NOTIFIED, Some(&names))
                .await?;
        }
    }
    Problem::join(problems).map(|()| None)
}

impl Observer for Approvals {
    async fn observe(&self, object: &Observed) -> Result<Option<Duration>, Problem> {
        let ready = object.summary.ready.clone();
        let Some(ready) = ready.filter(|ready| ready.reason == Reason::ApprovalRequired) else {
            return Ok(None);
        };
        let promotion = object
            .read
            .full_object::<PromotionSpec>(&object.summary)
            .unwrap_or_default();
        let asking = Announcement {
            mark: "",
            is_warning: true,
            reason: ready.reason,
            message: ready.message,
            time: ready.last_transition_time,
        };
        announce(
            &self.0,
            object,
            promotion.annotation(labels::NOTIFIED),
            &[asking],
        )
        .await
    }
}

impl Observer for Alerts {
    async fn observe(&self, object: &Observed) -> Result<Option<Duration>, Problem> {
        let Some(alert) = object.read.full_object::<AlertSpec>(&object.summary) else {
            return Ok(None);
        };
        let AlertSpec {
            rule,
            reason,
            message,
            since,
            ended,
            environment,
            ..
        } = alert.spec.clone();
        let component = &object.summary.lineage.component;
        let whose = if component.is_empty() {
            String::new()
        } else {
            format!(" of {component}")
        };
        let about = format!("{rule}{whose} in {environment}");
        let mut all = vec![Announcement {
            mark: "",
            is_warning: true,
            reason,
            message: format!("{about}: {message}"),
            time: since,
        }];
        all.extend(ended.map(|time| Announcement {
            mark: "/ended",
            is_warning: false,
            reason: Reason::AlertEnded.to_string(),
            message: format!("{about} is over"),
            time: Some(time),
        }));
        announce(&self.0, object, alert.annotation(labels::NOTIFIED), &all).await
    }
}
