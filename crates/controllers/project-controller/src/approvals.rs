//! Tells a project's receivers of each Promotion that waits for approval.
//!
//! Nobody acts on a request that they never hear of. So the Promotion notes who has been told, and each other receiver is
//! tried for as long as it waits, across restarts too.

use std::{collections::BTreeSet, time::Duration};

use api_types::{Problem, ProjectSpec, PromotionSpec, Reason, labels};
use controller_runtime::{Observed, Observer};

use crate::notifications::{News, Receivers, post};

pub struct Approvals {
    pub receivers: Receivers,
}

impl Observer for Approvals {
    async fn observe(&self, object: &Observed) -> Result<Option<Duration>, Problem> {
        let Observed {
            read,
            write,
            summary,
            ..
        } = object;
        let Some(ready) = summary
            .ready
            .as_ref()
            .filter(|ready| ready.reason == Reason::ApprovalRequired)
        else {
            return Ok(None);
        };
        let project = read
            .spec_only()
            .named::<ProjectSpec>(&summary.lineage.project)?;
        let promotion = read
            .full_object::<PromotionSpec>(summary)
            .unwrap_or_default();
        let noted = promotion.annotation(labels::NOTIFIED).unwrap_or_default();
        let mut told = BTreeSet::from_iter(noted.split(',').filter(|name| !name.is_empty()));
        let news = News {
            project: &project,
            about: summary,
            is_warning: true,
            reason: &ready.reason,
            message: &ready.message,
            time: ready.last_transition_time.clone(),
        };
        let mut problems = Vec::new();
        for entry in &project.spec.notifications {
            // A receiver that can't be used is the Project's to report.
            let Ok(url) = self.receivers.url(read, &project, entry) else {
                continue;
            };
            if told.contains(&*entry.secret_ref) {
                continue;
            }
            match post(
                &entry.secret_ref,
                url,
                news.body(entry.format.unwrap_or_default()),
            )
            .await
            {
                Ok(()) => {
                    told.insert(&entry.secret_ref);
                    let names = Vec::from_iter(told.iter().copied()).join(",");
                    write
                        .annotate(summary, labels::NOTIFIED, Some(&names))
                        .await?;
                }
                Err(problem) => problems.push(problem),
            }
        }
        Problem::join(problems).map(|()| None)
    }
}
