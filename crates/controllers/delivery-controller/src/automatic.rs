//! Applies the pipeline's rules, and its own alerts, to each Binding and Deployment.

use std::time::Duration;

use api_types::{Problem, Reason, now};
use controller_runtime::{Observed, Observer};
use monitoring::{Figures, Subject, Versions};
use plan::Placement;

use crate::{decisions::automatic, metrics::Metrics};

/// The time between two looks at a version's figures.
const INTERVAL: Duration = Duration::from_secs(15);

pub struct Rules {
    pub metrics: Metrics,
}

impl Rules {
    /// The figures of the version that runs, and those of the time before it. `None` where there can be none.
    async fn figures(
        &self,
        object: &Observed,
        placement: &Placement,
    ) -> Result<Option<[Figures; 2]>, Problem> {
        let Observed { read, summary, .. } = object;
        let target = read.main_target(&summary.lineage.environment)?;
        let windows = automatic::windows(placement, now().0)
            .filter(|_| target.plane.spec.prometheus.is_some());
        let Some(windows) = windows else {
            return Ok(None);
        };
        let subject = Subject::of(read, summary, placement)?;
        if !subject.has_routes() {
            return Ok(None);
        }
        let mut prometheus = self.metrics.open(&target).await?;
        let mut both = [Figures::default(); 2];
        for (figures, (length, end)) in both.iter_mut().zip(windows) {
            *figures = prometheus
                .figures(&subject, Versions::Stable, length, end)
                .await?;
        }
        Ok(Some(both))
    }

    /// Goes back if `autoRollback` says so. Gives the time after which to look again.
    async fn roll_back(
        &self,
        object: &Observed,
        placement: &Placement,
    ) -> Result<Option<Duration>, Problem> {
        let Observed {
            read,
            write,
            summary,
            ..
        } = object;
        let mut cause = automatic::cause_to_roll_back(read, summary, placement);
        let has_prometheus = || {
            read.main_target(&summary.lineage.environment)
                .is_ok_and(|target| target.plane.spec.prometheus.is_some())
        };
        let is_watched =
            automatic::is_on_probation(read, summary, placement, now().0) && has_prometheus();
        if cause.is_none() && is_watched {
            match self.figures(object, placement).await {
                Ok(figures) => {
                    cause = figures.and_then(|[own, before]| own.worse_than(&before, "before"))
                }
                Err(problem) => object.warn(
                    Reason::PrometheusUnavailable,
                    &format!("autoRollback can't see its errors: {}", problem.message),
                ),
            }
        }
        if let Some(cause) = cause {
            let revisions = controller_runtime::revisions_of(write, placement).await?;
            if let Some(restored) = automatic::rolled_back(placement, &revisions, &cause, now().0) {
                crate::promotion::store(write, Some(placement), &restored).await?;
                let runs = restored.runs().unwrap_or_default();
                object.warn(
                    Reason::RolledBack,
                    &format!("it is back at {runs}, since {cause}"),
                );
            }
        }
        Ok(is_watched.then_some(INTERVAL))
    }

    /// Asks for the Promotions that `autoPromote` says are due. Gives the time after which to look again.
    async fn promote(
        &self,
        object: &Observed,
        placement: &Placement,
    ) -> Result<Option<Duration>, Problem> {
        let (due, wait) = automatic::promotions(&object.read, &object.summary, placement, now().0);
        if due.is_empty() {
            return Ok(wait);
        }
        let obstacle = match self.figures(object, placement).await {
            Ok(figures) => figures
                .and_then(|[own, before]| automatic::fails_its_soak(&own, &before))
                .map(|cause| (Reason::SoakFailing, cause)),
            Err(problem) => Some((Reason::PrometheusUnavailable, problem.message)),
        };
        if let Some((reason, cause)) = obstacle {
            object.warn(reason, &format!("it is not promoted by itself: {cause}"));
            return Ok(Some(INTERVAL));
        }
        for promotion in due {
            object.write.ensure(None, &promotion).await?;
        }
        Ok(wait)
    }
}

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
        let waits = [
            self.roll_back(object, &placement).await?,
            self.promote(object, &placement).await?,
            crate::alerts::check(&self.metrics, object, &placement).await?,
        ];
        Ok(waits.into_iter().flatten().min())
    }
}
