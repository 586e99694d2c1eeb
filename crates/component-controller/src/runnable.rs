//! Services, WebApplications and ScheduledTasks: each keeps a Binding where it first ran.

use std::{marker::PhantomData, sync::Arc};

use api_types::{Binding, BindingSpec, Kind, Object, Problem, RunnableSpec, Running, Spec, Workload, labels};
use controller_kit::{Cx, Reader, Ready, Reconciler, telemetry::Origin};
use hierarchy::Scope;

/// The Workload of that name, else the component's only one.
pub fn workload_of(read: &Reader, runnable: &api_types::Runnable) -> Result<Arc<Workload>, Problem> {
    let scope = Scope::owner(&runnable.owner);
    read.find(&scope, &runnable.workload_name).or_else(|missing| match read.list(&scope).as_slice() {
        [only] => Ok(Arc::clone(only)),
        _ => Err(missing),
    })
}

/// A Binding never moves, and follows the Workload only where nothing is promoted to.
fn environment_of<S: RunnableSpec>(
    read: &Reader,
    object: &Object<S>,
    current: Option<&Object<S::Binding>>,
) -> Result<String, Problem> {
    let project = &object.spec.common().owner.project_name;
    let first = read.first_environment(project)?;
    let Some(own) = current.filter(|current| current.is_made_by(object)) else { return Ok(first) };
    let environment = &own.spec.common().environment;
    if read.is_entry(project, environment)? {
        return Ok(environment.clone());
    }
    let message = format!(
        "{} {} stays as it is in {environment}, where the project's pipeline does not begin; correct the pipeline, or \
         delete that Binding to start in {first}",
        S::Binding::KIND,
        own.name()
    );
    Err(Problem::waiting("FirstEnvironmentChanged", message))
}

/// The Binding that `object` wants.
pub fn binding_of<S: RunnableSpec>(read: &Reader, object: &Object<S>) -> Result<Object<S::Binding>, Problem> {
    let (runnable, owner) = (object.spec.common(), &object.spec.common().owner);
    read.living_component(&owner.project_name, &owner.component_name)?;
    let current = read.get::<S::Binding>(object.name());
    let environment = environment_of(read, object, current.as_deref())?;
    read.living(Kind::Environment, &Scope::organization(), &environment)?;
    if current.is_none()
        && let Some(other) = read.bindings_in(owner, &environment).first()
    {
        return Err(rules::second_binding(other));
    }
    let kept = current.as_ref().map(|current| current.spec.common().clone()).unwrap_or_default();
    if let Some(current) = current.as_ref().filter(|current| !current.is_made_by(object))
        && (current.controller().is_some() || kept.owner != *owner || kept.environment != environment)
    {
        let message =
            format!("{} {} exists and is not this object's; rename one of the two", S::Binding::KIND, current.name());
        return Err(Problem::waiting("BindingConflict", message));
    }
    let workload = workload_of(read, runnable)?;
    if let Some(current) =
        current.as_ref().filter(|current| current.annotation(labels::PINNED) == Some(&workload.spec.template.digest()))
    {
        return Ok(Object::clone(current));
    }
    let common = Binding {
        owner: owner.clone(),
        environment: environment.clone(),
        class_name: runnable.class_name.clone(),
        workload_spec: workload.spec.template.clone(),
        inherited_application: runnable.application.clone(),
        ..kept.clone()
    };
    let changer = if common.workload_spec == kept.workload_spec {
        object.annotation(labels::CHANGED_BY)
    } else {
        workload.annotation(labels::CHANGED_BY)
    };
    let mut binding =
        Object::made_by(object, current.as_deref(), object.name(), S::Binding::new(common, object.spec.apis()));
    binding.add_labels([
        (labels::PROJECT, &*owner.project_name),
        (labels::COMPONENT, &owner.component_name),
        (labels::ENVIRONMENT, &environment),
    ]);
    binding.set_annotation(labels::PINNED, None);
    if current.is_none_or(|current| current.spec != binding.spec) {
        binding.set_annotation(labels::CHANGED_BY, changer.map(String::from));
    }
    Ok(binding)
}

pub struct Runnables<S>(pub PhantomData<S>);

impl<S: RunnableSpec> Reconciler for Runnables<S> {
    type Spec = S;

    fn cause(&self, read: &Reader, object: &Object<S>) -> Option<Origin> {
        let (workload, binding) =
            (workload_of(read, object.spec.common()).ok()?, read.get::<S::Binding>(object.name()));
        let is_new = |binding: &Object<S::Binding>| {
            binding.spec.common().workload_spec != workload.spec.template
                && binding.annotation(labels::PINNED).is_none()
        };
        binding.is_none_or(|binding| is_new(&binding)).then(|| Origin::of(&workload.metadata))
    }

    async fn reconcile(&self, cx: &mut Cx<S>, object: &Object<S>) -> Result<Ready, Problem> {
        cx.ignoring((!object.spec.common().overrides.is_empty()).then_some(crate::release::OVERRIDES_NOTE));
        // Read first, so that a change after it fails the write and is not undone by it.
        let current = cx.get::<S::Binding>(object.name());
        cx.write.ensure(current.as_deref(), &binding_of(cx, object)?).await?;
        let missing = || Problem::not_found(S::Binding::KIND, object.name());
        let binding = cx.get::<S::Binding>(object.name()).ok_or_else(missing)?;
        cx.status.details = Running { revision: None, ..binding.status.details.clone() };
        cx.outline(S::Binding::KIND, object.name()).ok_or_else(missing)?.readiness()?;
        let pinned = if binding.annotation(labels::PINNED).is_some() {
            ", rolled back until the Workload next changes"
        } else {
            ""
        };
        Ok(Ready::new("ResourcesActive", format!("running in {}{pinned}", binding.spec.common().environment)))
    }
}
