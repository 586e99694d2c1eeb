//! The Binding that a Service, WebApplication or ScheduledTask keeps where it first ran.

use std::sync::Arc;

use api_types::{
    Binding, BindingSpec, Kind, Object, Owner, Problem, Reason, RunnableSpec, Spec, Workload,
    labels,
};
use hierarchy::{Scope, Summary, View};

use crate::pipeline::rollout::lineage_labels;

/// The Workload of that name, else the component's only one.
pub fn workload_of(view: &View, runnable: &api_types::Runnable) -> Result<Arc<Workload>, Problem> {
    let scope = Scope::owner(&runnable.owner);
    view.find(&scope, &runnable.workload_name)
        .or_else(|missing| match view.list(&scope).as_slice() {
            [only] => Ok(Arc::clone(only)),
            _ => Err(missing),
        })
}

/// A Binding never moves, and follows the Workload only where nothing is promoted to.
fn environment_of<S: RunnableSpec>(
    view: &View,
    object: &Object<S>,
    current: Option<&Object<S::Binding>>,
) -> Result<String, Problem> {
    let project = &object.spec.common().owner.project_name;
    let first = view.first_environment(project)?;
    let Some(own) = current.filter(|current| current.is_made_by(object)) else {
        return Ok(first);
    };
    let environment = &own.spec.common().environment;
    if view.is_entry(project, environment)? {
        return Ok(environment.clone());
    }
    let message = format!(
        "{} {} stays as it is in {environment}, where the project's pipeline does not begin; correct the pipeline, or \
         delete that Binding to start in {first}",
        S::Binding::KIND,
        own.name()
    );
    Err(Problem::waiting(Reason::FirstEnvironmentChanged, message))
}

/// The Binding that `object` wants.
pub fn binding_of<S: RunnableSpec>(
    view: &View,
    object: &Object<S>,
) -> Result<Object<S::Binding>, Problem> {
    let runnable = object.spec.common();
    let owner = &object.spec.common().owner;
    view.require_component(&owner.project_name, &owner.component_name)?;
    let current = view.get::<S::Binding>(object.name());
    let environment = environment_of(view, object, current.as_deref())?;
    view.require_not_deleting(Kind::Environment, &Scope::organization(), &environment)?;
    if current.is_none() {
        other_binding(view, owner, &environment, (S::Binding::KIND, object.name()))?;
    }
    let kept = current
        .as_ref()
        .map(|current| current.spec.common().clone())
        .unwrap_or_default();
    if let Some(current) = current
        .as_ref()
        .filter(|current| !current.is_made_by(object))
        && (current.controller().is_some()
            || kept.owner != *owner
            || kept.environment != environment)
    {
        let message = format!(
            "{} {} exists and is not this object's; rename one of the two",
            S::Binding::KIND,
            current.name()
        );
        return Err(Problem::waiting(Reason::BindingConflict, message));
    }
    let workload = workload_of(&view.spec_only(), runnable)?;
    if let Some(current) = current.as_ref().filter(|current| {
        current.annotation(labels::PINNED) == Some(&workload.spec.template.digest())
    }) {
        return Ok(Object::clone(current));
    }
    let mut common = Binding {
        owner: owner.clone(),
        environment: environment.clone(),
        class_name: runnable.class_name.clone(),
        workload_spec: workload.spec.template.clone(),
        inherited_application: runnable.application.clone(),
        timeout: runnable.timeout.clone(),
        ..kept.clone()
    };
    let changer = if common.workload_spec == kept.workload_spec {
        object.annotation(labels::CHANGED_BY)
    } else {
        common.pinned_images.clear();
        workload.annotation(labels::CHANGED_BY)
    };
    let mut binding = Object::made_by(
        object,
        current.as_deref(),
        object.name(),
        S::Binding::new(common, object.spec.published()),
    );
    binding.add_labels(lineage_labels(owner, &environment));
    binding.set_annotation(labels::PINNED, None);
    if current.is_none_or(|current| current.spec != binding.spec) {
        binding.set_annotation(labels::CHANGED_BY, changer.map(String::from));
    }
    Ok(binding)
}

/// Whether a Binding has yet to take a change of its maker or of the Workload.
pub fn lags_behind_its_maker<S: BindingSpec>(view: &View, binding: &Object<S>) -> bool {
    if binding.annotation(labels::PINNED).is_some() {
        return false;
    }
    let maker = binding.controller();
    let manifest =
        maker.and_then(|maker| view.manifest(Kind::from_name(&maker.kind)?, &maker.name));
    let Some(runnable) = manifest
        .and_then(|manifest| api_types::decode::<api_types::Runnable>(&manifest["spec"]).ok())
    else {
        return false;
    };
    let own = binding.spec.common();
    own.inherited_application != runnable.application
        || workload_of(view, &runnable)
            .is_ok_and(|workload| workload.spec.template != own.workload_spec)
}

/// Refuses a Binding of this kind and name where another of the component is in the environment.
pub fn other_binding(
    view: &View,
    owner: &Owner,
    environment: &str,
    (kind, name): (Kind, &str),
) -> Result<(), Problem> {
    let is_other = |other: &Arc<Summary>| (other.kind, other.name.as_str()) != (kind, name);
    let other = view
        .spec_only()
        .bindings_in(owner, environment)
        .into_iter()
        .find(is_other);
    other.map_or(Ok(()), |other| Err(second_binding(&other)))
}

/// Two Bindings of one component in one environment would select each other's pods.
pub(crate) fn second_binding(first: &Summary) -> Problem {
    let environment = &first.lineage.environment;
    let message =
        format!("{first} already runs this component in {environment}; change that one instead");
    Problem::waiting(Reason::BindingConflict, message)
}
