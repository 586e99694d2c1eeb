//! The Binding that a Service, WebApplication, ScheduledTask or typed Component keeps where it first ran.

use std::sync::Arc;

use api_types::{
    Binding, BindingSpec, Component, ComponentBindingSpec, ComponentSpec, Composition, Kind,
    Object, Owner, Problem, Published, Reason, Runnable, RunnableSpec, Spec, Workload,
    WorkloadType, decode, labels, names,
};
use hierarchy::{Scope, Summary, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use crate::pipeline::rollout::lineage_labels;

/// The Workload of that name, else the component's only one.
pub fn workload_of(view: &View, runnable: &Runnable) -> Result<Arc<Workload>, Problem> {
    let scope = Scope::owner(&runnable.owner);
    view.find(&scope, &runnable.workload_name)
        .or_else(|missing| match view.list(&scope).as_slice() {
            [only] => Ok(Arc::clone(only)),
            _ => Err(missing),
        })
}

/// What a Binding's maker gives it, besides its own spec.
struct Sources {
    workload: Arc<Workload>,
    composition: Option<Composition>,
}

impl Sources {
    /// The Workload, the type and the traits of now. A proxy needs no Workload.
    fn of(view: &View, runnable: &Runnable) -> Result<Self, Problem> {
        let (view, owner) = (view.spec_only(), &runnable.owner);
        let component = view
            .find::<ComponentSpec>(&Scope::project(&owner.project_name), &owner.component_name)?;
        let composition = validation::types::composition(&view, &component.spec.choice)?;
        let workload = match workload_of(&view, runnable) {
            Err(_)
                if composition.as_ref().and_then(Composition::workload_type)
                    == Some(WorkloadType::Proxy) =>
            {
                Arc::default()
            }
            found => found?,
        };
        Ok(Self {
            workload,
            composition,
        })
    }

    /// What `pavane.dev/pinned` holds for a Binding that does not follow these.
    fn digest(&self) -> String {
        let of_workload = self.workload.spec.template.digest();
        match &self.composition {
            Some(composition) => names::digest(&json!([of_workload, composition]).to_string(), 16),
            None => of_workload,
        }
    }

    /// Whether a Binding has these.
    fn are_in(&self, binding: &Binding) -> bool {
        binding.workload_spec == self.workload.spec.template
            && binding.composition == self.composition
    }
}

/// The spec of what has made a Binding, as a Service has it. `None` for one that was promoted, or written by hand.
fn maker_of(view: &View, binding: &ObjectMeta) -> Option<Runnable> {
    let maker = binding
        .owner_references
        .iter()
        .flatten()
        .find(|owner| owner.controller == Some(true))?;
    match Kind::from_name(&maker.kind)? {
        Kind::Component => view.get::<ComponentSpec>(&maker.name)?.as_runnable(),
        kind => decode(&view.manifest(kind, &maker.name)?["spec"]).ok(),
    }
}

/// A Binding never moves, and follows the Workload only where nothing is promoted to.
fn environment_of<M: Spec, B: BindingSpec>(
    view: &View,
    object: &Object<M>,
    project: &str,
    current: Option<&Object<B>>,
) -> Result<String, Problem> {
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
        B::KIND,
        own.name()
    );
    Err(Problem::waiting(Reason::FirstEnvironmentChanged, message))
}

/// The Binding that `object` wants.
pub fn binding_of<S: RunnableSpec>(
    view: &View,
    object: &Object<S>,
) -> Result<Object<S::Binding>, Problem> {
    wanted_by(view, object, object.spec.common(), object.spec.published())
}

/// The same for a Component that has a `componentType`, and is this `runnable`.
pub fn binding_of_component(
    view: &View,
    component: &Component,
    runnable: &Runnable,
) -> Result<Object<ComponentBindingSpec>, Problem> {
    wanted_by(view, component, runnable, Published::default())
}

fn wanted_by<M: Spec, B: BindingSpec>(
    view: &View,
    object: &Object<M>,
    runnable: &Runnable,
    published: Published,
) -> Result<Object<B>, Problem> {
    let owner = &runnable.owner;
    view.require_component(&owner.project_name, &owner.component_name)?;
    let current = view.get::<B>(object.name());
    let environment = environment_of(view, object, &owner.project_name, current.as_deref())?;
    view.require_not_deleting(Kind::Environment, &Scope::organization(), &environment)?;
    if current.is_none() {
        other_binding(view, owner, &environment, (B::KIND, object.name()))?;
    }
    let kept = current
        .as_ref()
        .map(|current| current.spec.common().clone())
        .unwrap_or_default();
    if let Some(current) = &current
        && !current.is_made_by(object)
        && (current.controller().is_some()
            || kept.owner != *owner
            || kept.environment != environment)
    {
        let (kind, name) = (B::KIND, current.name());
        let message =
            format!("{kind} {name} exists and is not this object's; rename one of the two");
        return Err(Problem::waiting(Reason::BindingConflict, message));
    }
    let sources = Sources::of(view, runnable)?;
    let workload = &sources.workload;
    if let Some(current) = &current
        && let Some(pin) = current.annotation(labels::PINNED)
        && pin == sources.digest()
    {
        return Ok(Object::clone(current));
    }
    let mut common = Binding {
        owner: owner.clone(),
        environment: environment.clone(),
        class_name: runnable.class_name.clone(),
        workload_spec: workload.spec.template.clone(),
        inherited_application: runnable.application.clone(),
        timeout: runnable.timeout.clone(),
        composition: sources.composition.clone(),
        ..kept.clone()
    };
    let changer = if common.workload_spec == kept.workload_spec {
        editor(view, &kept, &common).or(object.annotation(labels::CHANGED_BY).map(String::from))
    } else {
        common.pinned_images.clear();
        workload.annotation(labels::CHANGED_BY).map(String::from)
    };
    let mut binding = Object::made_by(
        object,
        current.as_deref(),
        object.name(),
        B::new(common, published),
    );
    binding.add_labels(lineage_labels(owner, &environment));
    binding.set_annotation(labels::PINNED, None);
    if current.is_none_or(|current| current.spec != binding.spec) {
        binding.set_annotation(labels::CHANGED_BY, changer);
    }
    Ok(binding)
}

/// Who has edited a type or a trait between `old` and `new`.
fn editor(view: &View, old: &Binding, new: &Binding) -> Option<String> {
    let before = &old.composition.as_ref()?.definitions;
    let (key, _) = new
        .composition
        .as_ref()?
        .definitions
        .iter()
        .find(|(key, spec)| before.get(*key).is_some_and(|was| was != *spec))?;
    let (kind, name) = key.split_once('/')?;
    Some(
        view.manifest(Kind::from_name(kind)?, name)?["metadata"]["annotations"][labels::CHANGED_BY]
            .as_str()?
            .into(),
    )
}

/// What `pavane.dev/pinned` must hold to keep a Binding from following its maker. `None` if it has none.
pub fn pin_for(view: &View, binding: &ObjectMeta) -> Option<String> {
    Some(
        Sources::of(view, &maker_of(view, binding)?)
            .map(|sources| sources.digest())
            .unwrap_or_default(),
    )
}

/// Whether a rollback keeps a Binding from its sources as they are now.
pub fn is_pinned(view: &View, binding: &crate::AnyBinding) -> bool {
    labels::get(&binding.metadata.annotations, labels::PINNED)
        .is_some_and(|pin| pin_for(view, &binding.metadata).is_some_and(|now| now == pin))
}

/// Whether a Binding has yet to take a change of its maker or of its sources.
pub fn lags_behind_its_maker<S: BindingSpec>(view: &View, binding: &Object<S>) -> bool {
    let Some(runnable) =
        maker_of(view, &binding.metadata).filter(|_| binding.annotation(labels::PINNED).is_none())
    else {
        return false;
    };
    let own = binding.spec.common();
    own.inherited_application != runnable.application
        || Sources::of(view, &runnable).is_ok_and(|sources| !sources.are_in(own))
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
