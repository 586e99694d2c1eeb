//! Components, which sum up what runs for them, and Workloads, which are only checked.

use std::sync::Arc;

use api_types::{Component, ComponentSpec, Kind, Problem, Reason, Workload, WorkloadSpec};
use controller_kit::{Cx, Ready, Reconciler};
use hierarchy::{Scope, Summary};
use rules::Checked;

pub struct Components;

impl Reconciler for Components {
    type Spec = ComponentSpec;

    async fn reconcile(&self, cx: &mut Cx<ComponentSpec>, component: &Component) -> Result<Ready, Problem> {
        let project = &component.spec.owner.project_name;
        cx.status.set("Created", true, Reason::Created(Kind::Component), "the component exists");
        cx.living(Kind::Project, &Scope::organization(), project)?;
        let kinds = [&Kind::RUNNABLES[..], &Kind::BINDINGS, &[Kind::Deployment, Kind::Release, Kind::Build]].concat();
        sum_up(&cx.parts_of(&cx.summary, &kinds))
    }

    async fn finalize(&self, cx: &mut Cx<ComponentSpec>, _: &Component) -> Result<(), Problem> {
        // An APIBinding names no component, so it is found through its API, while that still exists.
        for api in cx.parts_of(&cx.summary, &[Kind::API]) {
            cx.delete_children_of(&api).await?;
        }
        cx.delete_children().await
    }
}

fn sum_up(parts: &[Arc<Summary>]) -> Result<Ready, Problem> {
    let (builds, running): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.kind == Kind::Build);
    // Whatever made a part repeats its trouble.
    let is_top = |part: &&&Arc<Summary>| running.iter().all(|maker| part.controller.as_ref() != Some(&maker.uid));
    let tops = running.iter().filter(is_top).filter(|part| !part.is_at_rest());
    let problems: Vec<Problem> = tops.filter_map(|part| part.readiness().err()).collect();
    if running.iter().all(|part| Kind::RUNNABLES.contains(&part.kind)) {
        let build = builds.iter().max_by_key(|build| build.created).and_then(|build| build.readiness().err());
        let cause = Problem::join(build.into_iter().chain(problems).collect()).err();
        let advice = "add a Service, WebApplication or ScheduledTask with a Workload, or a Deployment";
        return Err(Problem::progressing(
            Reason::NothingDeployed,
            format!("nothing is deployed; {}", cause.map_or(advice.into(), |cause| cause.message)),
        ));
    }
    Problem::join(problems).map(|()| Ready::new(Reason::ComponentReady, "all that is meant to run is running"))
}

pub struct Workloads;

impl Reconciler for Workloads {
    type Spec = WorkloadSpec;

    async fn reconcile(&self, cx: &mut Cx<WorkloadSpec>, workload: &Workload) -> Result<Ready, Problem> {
        workload.spec.check()?;
        cx.living_component(&workload.spec.owner.project_name, &workload.spec.owner.component_name)?;
        Ok(Ready::new(Reason::WorkloadAccepted, "it can be run"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn part(kind: Kind, status: &str, reason: &str) -> Arc<Summary> {
        let body = json!({ "status": { "conditions": [{ "type": "Ready", "status": status, "reason": reason, "message": "why" }] } });
        Arc::new(Summary::of(kind, &Default::default(), &body))
    }

    #[test]
    fn only_what_is_meant_to_run_counts() {
        let reason =
            |parts: &[Arc<Summary>]| sum_up(parts).map_or_else(|problem| problem.reason, |ready| ready.reason.into());
        assert_eq!(reason(&[]), "NothingDeployed");
        assert_eq!(reason(&[part(Kind::Service, "False", "WorkloadNotFound")]), "NothingDeployed");
        assert_eq!(
            reason(&[
                part(Kind::ServiceBinding, "False", "ResourcesSuspended"),
                part(Kind::Build, "False", "BuildFailed")
            ]),
            "ComponentReady"
        );
        assert_eq!(
            reason(&[
                part(Kind::Release, "False", "ResourceHealthProgressing"),
                part(Kind::Deployment, "False", "ImagePullBackOff")
            ]),
            "ImagePullBackOff"
        );
    }
}
