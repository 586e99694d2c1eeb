//! Components, which sum up what runs for them and with a `componentType` keep their first Binding, and Workloads, which are only checked.

use std::sync::Arc;

use api_types::{
    Component, ComponentBindingSpec, ComponentSpec, Kind, Object, Problem, Reason, TriggerSpec,
    Workload, WorkloadSpec, labels,
};
use controller_runtime::{Cx, Ready, Reconciler};
use hierarchy::{Scope, Summary, View};
use validation::Checked;

use crate::runnable::keep_binding;

pub struct Components;

impl Reconciler for Components {
    type Spec = ComponentSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<ComponentSpec>,
        component: &Component,
    ) -> Result<Ready, Problem> {
        let project = &component.spec.owner.project_name;
        cx.status.set(
            "Created",
            true,
            Reason::Created(Kind::Component),
            "the component exists",
        );
        cx.spec_only()
            .require_not_deleting(Kind::Project, &Scope::organization(), project)?;
        let triggered = ensure_trigger(cx, component).await;
        let bound = ensure_binding(cx, component).await;
        match (sum_up(&parts(cx, &cx.summary), bound), triggered) {
            (Ok(ready), Ok(())) => Ok(ready),
            // While nothing is deployed, the trigger's trouble is the likelier cause.
            (Err(of_parts), Err(of_trigger)) if of_trigger.remedy > of_parts.remedy => {
                Err(of_trigger)
            }
            (Err(problem), _) | (_, Err(problem)) => Err(problem),
        }
    }

    async fn finalize(&self, cx: &mut Cx<ComponentSpec>, _: &Component) -> Result<(), Problem> {
        // It goes first, so that no push starts a Build meanwhile.
        if let Some(trigger) = cx.summary(Kind::Trigger, &cx.summary.name) {
            cx.write.delete(&trigger).await?;
        }
        // An APIBinding names no component, so it is found through its API, while that still exists.
        for api in cx.parts_of(&cx.summary, &[Kind::API]) {
            cx.delete_children_of(&api).await?;
        }
        cx.delete_children().await
    }
}

/// `Ok` if it has no `componentType`, or the Binding that it wants.
async fn ensure_binding(cx: &mut Cx<ComponentSpec>, component: &Component) -> Result<(), Problem> {
    let Some(runnable) = component.as_runnable() else {
        return Ok(());
    };
    let current = cx.get::<ComponentBindingSpec>(component.name());
    let wanted = plan::binding_of_component(cx, component, &runnable)?;
    keep_binding(cx, (component, &runnable), current.as_deref(), wanted).await
}

/// `Ok` if it has no trigger, or one that works.
async fn ensure_trigger(cx: &Cx<ComponentSpec>, component: &Component) -> Result<(), Problem> {
    let name = component.name();
    let current = cx.get::<TriggerSpec>(name);
    if component
        .spec
        .build
        .as_ref()
        .is_some_and(|build| build.trigger.is_some())
    {
        let spec = TriggerSpec {
            owner: component.owner_of_builds(),
        };
        let mut trigger = Object::made_by(component, current.as_deref(), name, spec);
        trigger.add_labels([(labels::PROJECT, &*component.spec.owner.project_name)]);
        cx.ensure_child(current.as_deref(), &trigger).await?;
        return cx
            .summary(Kind::Trigger, name)
            .map_or(Ok(()), |trigger| trigger.readiness());
    }
    match cx.summary(Kind::Trigger, name) {
        Some(unwanted) => cx.write.delete(&unwanted).await,
        None => Ok(()),
    }
}

/// Whatever made a part repeats its trouble, so only the status of the others counts.
fn is_top(part: &Summary, parts: &[Arc<Summary>]) -> bool {
    parts
        .iter()
        .all(|maker| part.controller.as_ref() != Some(&maker.uid))
}

/// A status that does not count is not followed.
pub(crate) fn parts(view: &View, component: &Summary) -> Vec<Arc<Summary>> {
    let kinds = [
        &Kind::RUNNABLES[..],
        &Kind::BINDINGS,
        &[Kind::Deployment, Kind::Release, Kind::Build],
    ]
    .concat();
    let all = view.spec_only().parts_of(component, &kinds);
    let followed = |part: &Arc<Summary>| {
        if part.kind == Kind::Build || is_top(part, &all) {
            view.summary(part.kind, &part.name)
        } else {
            Some(part.clone())
        }
    };
    all.iter().filter_map(followed).collect()
}

/// `bound` is how it went with the Component's own Binding.
fn sum_up(parts: &[Arc<Summary>], bound: Result<(), Problem>) -> Result<Ready, Problem> {
    let (builds, running): (Vec<_>, Vec<_>) =
        parts.iter().partition(|part| part.kind == Kind::Build);
    let tops = running
        .iter()
        .filter(|part| is_top(part, parts) && !part.is_at_rest());
    let problems: Vec<Problem> = tops
        .filter_map(|part| part.readiness().err())
        .chain(bound.clone().err())
        .collect();
    // Until its first build ends it has no Workload, which is no fault.
    bound.or_else(|problem| {
        if problem.reason == Reason::NotFound(Kind::Workload) {
            Ok(())
        } else {
            Err(problem)
        }
    })?;
    if running
        .iter()
        .all(|part| Kind::RUNNABLES.contains(&part.kind))
    {
        let build = builds
            .iter()
            .max_by_key(|build| build.created)
            .and_then(|build| build.readiness().err());
        let cause = Problem::join(build.into_iter().chain(problems).collect()).err();
        let advice =
            "add a Service, WebApplication or ScheduledTask with a Workload, or a Deployment";
        return Err(Problem::progressing(
            Reason::NothingDeployed,
            format!(
                "nothing is deployed; {}",
                cause.map_or(advice.into(), |cause| cause.message)
            ),
        ));
    }
    Problem::join(problems).map(|()| {
        Ready::new(
            Reason::ComponentReady,
            "all that is meant to run is running",
        )
    })
}

pub struct Workloads;

impl Reconciler for Workloads {
    type Spec = WorkloadSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<WorkloadSpec>,
        workload: &Workload,
    ) -> Result<Ready, Problem> {
        workload.spec.check()?;
        cx.require_component(
            &workload.spec.owner.project_name,
            &workload.spec.owner.component_name,
        )?;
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
        let reason = |parts: &[Arc<Summary>]| {
            sum_up(parts, Ok(())).map_or_else(|problem| problem.reason, |ready| ready.reason.into())
        };
        assert_eq!(reason(&[]), "NothingDeployed");
        assert_eq!(
            reason(&[part(Kind::Service, "False", "WorkloadNotFound")]),
            "NothingDeployed"
        );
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
