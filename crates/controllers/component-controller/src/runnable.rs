//! Services, WebApplications and ScheduledTasks: each keeps a Binding where it first ran.

use std::marker::PhantomData;

use api_types::{
    BindingSpec, Object, Problem, Reason, Runnable, RunnableSpec, Running, Spec, VersionRecord,
    labels,
};
use controller_runtime::{Cx, Reader, Ready, Reconciler, telemetry::Origin};
use plan::{binding_of, together::Awaited, workload_of};

/// `Ok` once all that was applied together with it or its Workload has arrived.
fn await_others<M: Spec>(
    cx: &mut Cx<M>,
    maker: &Object<M>,
    runnable: &Runnable,
) -> Result<(), Problem> {
    let view = cx.spec_only();
    let workload = workload_of(&view, runnable).unwrap_or_default();
    let awaited = Awaited::new(&view, &cx.summary, api_types::now().0)
        .with(&maker.metadata)
        .with(&workload.metadata);
    awaited
        .check(plan::BINDING_SOURCES)
        .inspect_err(|_| cx.recheck_after(awaited.time_left().unwrap_or_default()))
}

/// Writes a maker's Binding, unless a freeze holds it. `current` must have been read before `wanted` was worked out, so
/// that a change in between fails the write and is not undone by it.
pub async fn keep_binding<M: Spec, B: BindingSpec>(
    cx: &mut Cx<M>,
    (maker, runnable): (&Object<M>, &Runnable),
    current: Option<&Object<B>>,
    mut wanted: Object<B>,
) -> Result<(), Problem> {
    if current.is_none_or(|current| current.spec != wanted.spec) {
        await_others(cx, maker, runnable)?;
        if let Err(frozen) =
            validation::freeze::check(cx, &wanted.spec.common().environment, api_types::now().0)
        {
            cx.recheck_after(frozen.left);
            return Err(frozen.problem);
        }
        wanted.set_annotation(labels::FREEZE_OVERRIDE, None);
    }
    cx.ensure_child(current, &wanted).await
}

pub struct Runnables<S>(pub PhantomData<S>);

impl<S: RunnableSpec> Reconciler for Runnables<S> {
    type Spec = S;

    fn cause(&self, read: &Reader, object: &Object<S>) -> Option<Origin> {
        let workload = workload_of(&read.spec_only(), object.spec.common()).ok()?;
        let binding = read.get::<S::Binding>(object.name());
        let is_new = |binding: &Object<S::Binding>| {
            binding.spec.common().workload_spec != workload.spec.template
                && binding.annotation(labels::PINNED).is_none()
        };
        binding
            .is_none_or(|binding| is_new(&binding))
            .then(|| Origin::of(&workload.metadata))
    }

    async fn reconcile(&self, cx: &mut Cx<S>, object: &Object<S>) -> Result<Ready, Problem> {
        cx.ignoring((!object.spec.common().overrides.is_empty()).then_some(plan::OVERRIDES_NOTE));
        let current = cx.get::<S::Binding>(object.name());
        let wanted = binding_of(cx, object)?;
        keep_binding(
            cx,
            (object, object.spec.common()),
            current.as_deref(),
            wanted,
        )
        .await?;
        let missing = || Problem::not_found(S::Binding::KIND, object.name());
        let binding = cx.get::<S::Binding>(object.name()).ok_or_else(missing)?;
        cx.status.details = Running {
            revision: None,
            record: VersionRecord {
                hooks_run: binding.status.details.record.hooks_run.clone(),
                ..Default::default()
            },
            rendered_digest: None,
            parked: Vec::new(),
            ..binding.status.details.clone()
        };
        cx.summary(S::Binding::KIND, object.name())
            .ok_or_else(missing)?
            .readiness()?;
        let pinned = if binding.annotation(labels::PINNED).is_some() {
            ", rolled back until the Workload next changes"
        } else {
            ""
        };
        Ok(Ready::new(
            Reason::ResourcesActive,
            format!("running in {}{pinned}", binding.spec.common().environment),
        ))
    }
}
