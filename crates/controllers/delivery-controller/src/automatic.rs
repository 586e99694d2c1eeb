//! Applies the pipeline's rules to each Binding and Deployment.

use std::time::Duration;

use crate::decisions::automatic;
use api_types::{Problem, Reason, labels, now};
use controller_runtime::{Observed, Observer, Writer};
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Api, api::ListParams};
use plan::Placement;

pub struct Rules;

impl Observer for Rules {
    async fn observe(&self, object: &Observed) -> Result<Option<Duration>, Problem> {
        let Observed {
            read,
            write,
            summary,
            ..
        } = object;
        let Some(placement) = Placement::of(read, summary) else {
            return Ok(None);
        };
        if let Some(cause) = automatic::cause_to_roll_back(read, summary, &placement) {
            let own =
                ListParams::default().labels(&format!("{}={}", labels::REVISION_OF, summary.uid));
            let api =
                Api::<ControllerRevision>::namespaced(write.client.clone(), &summary.namespace);
            let stored = Writer::call("list the revisions", api.list(&own)).await?;
            let revisions = plan::revisions::Revision::read_all(&placement, stored);
            if let Some(restored) = automatic::rolled_back(&placement, &revisions, &cause, now().0)
            {
                crate::promotion::store(write, Some(&placement), &restored).await?;
                object.warn(
                    Reason::RolledBack,
                    &format!(
                        "it is back at {}, since {cause}",
                        restored.runs().unwrap_or_default()
                    ),
                );
            }
        }
        let (due, wait) = automatic::promotions(read, summary, &placement, now().0);
        for promotion in due {
            write.ensure(None, &promotion).await?;
        }
        Ok(wait)
    }
}
