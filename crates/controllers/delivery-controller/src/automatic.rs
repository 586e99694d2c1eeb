//! Applies the pipeline's rules to each Binding and Deployment.

use std::time::Duration;

use crate::decisions::automatic;
use api_types::{Problem, Reason, now};
use controller_runtime::{Observed, Observer};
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
        crate::recoveries::post(write, summary, placement.metadata(), |line| {
            object.warn(Reason::Recovered, line)
        })
        .await?;
        if let Some(cause) = automatic::cause_to_roll_back(read, summary, &placement) {
            let revisions = controller_runtime::revisions_of(write, &placement).await?;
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
