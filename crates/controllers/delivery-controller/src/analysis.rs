//! AnalysisRuns: the gateway's figures, queries to Prometheus, or a Job.

use api_types::{
    AnalysisRun, AnalysisRunSpec, Kind, Problem, PrometheusAnalysis, Reason, ReleaseSpec, now,
};
use controller_runtime::{Cx, Ready, Reconciler};
use hierarchy::Target;
use monitoring::{Fault, Figures, Versions};
use render::{Place, analysis::Sample};

use crate::{decisions::analysis, metrics::Metrics};

pub struct Analyses {
    pub metrics: Metrics,
}

impl Analyses {
    async fn measure(
        &self,
        cx: &mut Cx<AnalysisRunSpec>,
        run: &AnalysisRun,
        stated: &PrometheusAnalysis,
        target: &Target,
        place: &Place,
    ) -> Result<(), Problem> {
        let query = render::analysis::query(
            "spec.analysis.prometheus.query",
            &stated.query,
            place,
            &run.spec.service,
        )?;
        let values = match self
            .metrics
            .open(target)
            .await?
            .query(&query, now().0)
            .await
        {
            Err(fault @ Fault::Unavailable(_)) => return Err(fault.into()),
            found => found.map(|all| all.iter().map(|series| series.value).collect()),
        };
        analysis::measure(&mut cx.status.details, stated, values);
        Ok(())
    }

    async fn compare(
        &self,
        cx: &mut Cx<AnalysisRunSpec>,
        run: &AnalysisRun,
        target: &Target,
        place: &Place,
    ) -> Result<(), Problem> {
        let subject = analysis::subject(cx, run)?;
        let is_candidate = subject.service != run.spec.service;
        if let Some(obstacle) = analysis::obstacle(&subject, place, is_candidate) {
            cx.status.details.passed = Some(false);
            cx.status.details.finding = Some(obstacle.into());
            return Ok(());
        }
        let end = now().0;
        let window = analysis::age(run, end);
        let mut prometheus = self.metrics.open(target).await?;
        let stable = prometheus
            .figures(&subject, Versions::Stable, window, end)
            .await?;
        let [judged, other] = if is_candidate {
            let candidate = Versions::Candidate(&run.spec.service);
            [
                prometheus.figures(&subject, candidate, window, end).await?,
                stable,
            ]
        } else {
            [stable, Figures::default()]
        };
        let sample = Sample::of("spec.analysis", &run.spec.analysis)?;
        analysis::compare(&mut cx.status.details, sample, window, &judged, &other);
        Ok(())
    }

    async fn advance(
        &self,
        cx: &mut Cx<AnalysisRunSpec>,
        run: &AnalysisRun,
    ) -> Result<(), Problem> {
        let spec = &run.spec;
        render::analysis::check("spec.analysis", &spec.analysis)?;
        let target = cx.main_target(&spec.environment)?;
        let place = Place::new(
            &cx.project_name(&spec.owner.project_name),
            &spec.owner.component_name,
            &target.environment,
            &target.plane,
        );
        if let Some(job) = &spec.analysis.job {
            match cx.get::<ReleaseSpec>(run.name()) {
                Some(release) if release.is_made_by(run) => {
                    analysis::judge_job(&mut cx.status.details, &release)
                }
                _ => {
                    let job = render::analysis::job(run.name(), job, &place, &spec.service);
                    cx.write.ensure(None, &analysis::release(run, job)).await?;
                }
            }
            return Ok(());
        }
        if analysis::wait(run, &cx.status.details, now().0)?.is_none() {
            match &spec.analysis.prometheus {
                Some(stated) => self.measure(cx, run, stated, &target, &place).await?,
                None => self.compare(cx, run, &target, &place).await?,
            }
            cx.status.details.measured_at = Some(now());
        }
        cx.recheck_after(analysis::wait(run, &cx.status.details, now().0)?.unwrap_or_default());
        Ok(())
    }
}

impl Reconciler for Analyses {
    type Spec = AnalysisRunSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<AnalysisRunSpec>,
        run: &AnalysisRun,
    ) -> Result<Ready, Problem> {
        if cx.status.details.passed.is_none() {
            self.advance(cx, run).await?;
            cx.checkpoint().await?;
        }
        let finding = cx.status.details.finding.clone();
        let Some(passed) = cx.status.details.passed else {
            let job = cx
                .summary(Kind::Release, run.name())
                .and_then(|release| release.readiness().err());
            let finding = job.map(|problem| problem.message).or(finding);
            return Err(Problem::progressing(
                Reason::AnalysisInProgress,
                finding.unwrap_or("waiting for the first measurement".into()),
            ));
        };
        if let Some(release) = cx
            .summary(Kind::Release, run.name())
            .filter(|release| release.controller.as_deref() == Some(run.uid()))
        {
            cx.write.delete(&release).await?;
        }
        let finding = finding.unwrap_or_default();
        if passed {
            Ok(Ready::new(Reason::AnalysisPassed, finding))
        } else {
            Err(Problem::stalled(Reason::AnalysisFailed, finding))
        }
    }
}
