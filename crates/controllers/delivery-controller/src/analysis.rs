//! AnalysisRuns: queries to Prometheus, or a Job.

use crate::decisions::analysis::{self, Fault};
use api_types::{
    AnalysisRun, AnalysisRunSpec, Kind, Problem, PrometheusAnalysis, Reason, ReleaseSpec, now, text,
};
use controller_runtime::{Cx, Ready, Reconciler};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, api::ListParams};
use render::Place;
use serde_json::Value;
use url::Url;

use crate::web::{Answer, Web};

pub struct Analyses {
    pub web: Web,
}

/// No other Secret is sent to Prometheus.
const HEADERS_TYPE: &str = "pavane.dev/http-headers";

/// The headers in the Secret that the plane names for its Prometheus.
async fn headers(secrets: Api<Secret>, place: &Place) -> Result<Vec<(String, String)>, Problem> {
    let stated = place.plane.prometheus.as_ref();
    let Some(name) = stated.and_then(|stated| stated.headers_secret_ref.as_ref()) else {
        return Ok(Vec::new());
    };
    let problem = |cause: String| {
        Problem::retry(
            Reason::PrometheusUnavailable,
            format!("the DataPlane's spec.prometheus.headersSecretRef: {cause}"),
        )
    };
    let listed = secrets
        .list(&ListParams::default().fields(&format!("type={HEADERS_TYPE}")))
        .await;
    let secret = listed
        .map_err(|error| problem(controller_runtime::describe(&error)))?
        .into_iter()
        .find(|secret| secret.metadata.name.as_ref() == Some(name))
        .ok_or_else(|| problem(format!("no Secret {name:?} has the type {HEADERS_TYPE}")))?;
    let entries = secret.data.into_iter().flatten();
    Ok(entries
        .map(|(key, value)| (key, String::from_utf8_lossy(&value.0).trim().into()))
        .collect())
}

impl Analyses {
    /// The outer `Err` is a Prometheus that does not answer.
    async fn query(
        &self,
        place: &Place,
        query: &str,
        headers: Vec<(String, String)>,
    ) -> Result<Result<Vec<f64>, Fault>, Problem> {
        let address = place
            .plane
            .prometheus
            .as_ref()
            .map(|stated| format!("{}/api/v1/query", stated.url.trim_end_matches('/')));
        // Thanos would otherwise leave out the series of a store that is away.
        let parameters = [("query", query), ("partial_response", "false")];
        let url = address.and_then(|address| Url::parse_with_params(&address, parameters).ok());
        let url = url.ok_or_else(|| {
            Problem::waiting(
                Reason::PrometheusUnavailable,
                "the DataPlane's spec.prometheus.url is missing, or is no URL",
            )
        })?;
        let unavailable = |cause: String| {
            Problem::retry(
                Reason::PrometheusUnavailable,
                format!("Prometheus: {cause}"),
            )
        };
        let Answer { status, body } = self
            .web
            .call(url, headers, None)
            .await
            .map_err(unavailable)?;
        let answer: Value = serde_json::from_str(&body).unwrap_or_default();
        match status {
            200 if answer["status"] == "success" => Ok(analysis::values(&answer["data"])),
            400 if answer["status"] == "error" => Ok(Err(Fault::Invalid(format!(
                "Prometheus refuses the query: {}",
                text(&answer["error"])
            )))),
            422 if answer["status"] == "error" => Ok(Err(Fault::NotRun(format!(
                "Prometheus could not run the query: {}",
                text(&answer["error"])
            )))),
            _ => Err(unavailable(format!("it answered {status}, with no result"))),
        }
    }

    async fn measure(
        &self,
        cx: &mut Cx<AnalysisRunSpec>,
        run: &AnalysisRun,
        stated: &PrometheusAnalysis,
        place: &Place,
    ) -> Result<(), Problem> {
        let mut run = run.clone();
        if analysis::wait(&run, stated, now().0)?.is_none() {
            let query = render::analysis::query(
                "spec.analysis.prometheus.query",
                &stated.query,
                place,
                &run.spec.service,
            )?;
            let secrets = Api::namespaced(cx.write.client.clone(), cx.namespace());
            let values = self
                .query(place, &query, headers(secrets, place).await?)
                .await?;
            analysis::measure(&mut cx.status.details, stated, values);
            cx.status.details.measured_at = Some(now());
            run.status.details = cx.status.details.clone();
        }
        cx.recheck_after(analysis::wait(&run, stated, now().0)?.unwrap_or_default());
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
        if let Some(stated) = &spec.analysis.prometheus {
            return self.measure(cx, run, stated, &place).await;
        }
        match (cx.get::<ReleaseSpec>(run.name()), &spec.analysis.job) {
            (Some(release), _) if release.is_made_by(run) => {
                analysis::judge_job(&mut cx.status.details, &release)
            }
            (_, Some(job)) => drop(
                cx.write
                    .ensure(
                        None,
                        &analysis::release(
                            run,
                            render::analysis::job(run.name(), job, &place, &spec.service),
                        ),
                    )
                    .await?,
            ),
            _ => {}
        }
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
