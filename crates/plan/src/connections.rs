//! The variables that tell a workload where its connections are.

use api_types::{
    Address, Binding, BindingSpec, Connection, EndpointSpec, EndpointStatus, EnvVar, Problem, Reason,
    ServiceBindingSpec, WebApplicationBindingSpec, labels,
};
use hierarchy::{Destination, Scope, View};
use render::placeholder;

use crate::{exposure::Exposure, settings::component_scopes};

pub fn variables(view: &View, binding: &Binding) -> Result<Vec<EnvVar>, Problem> {
    let mut variables = Vec::new();
    for (name, connection) in &binding.workload_spec.connections {
        let field = format!("connections.{name}");
        let address = address(view, binding, connection).map_err(|problem| problem.within(&field))?;
        for variable in &connection.inject.env {
            variables.push(EnvVar {
                key: variable.name.clone(),
                value: Some(placeholder::fill(&field, &variable.value, &address)?),
                value_from: None,
            });
        }
    }
    Ok(variables)
}

/// From the target's spec and not its status, so that two components may call each other.
fn offered<S: BindingSpec>(view: &View, target: &Scope, destination: &Destination) -> Vec<EndpointStatus> {
    let here = view.list::<S>(target).into_iter().filter(|binding| {
        view.is_same_environment(destination.environment.logical_name(), &binding.spec.common().environment)
    });
    here.flat_map(|binding| Exposure::of(view, &binding, destination).statuses(&[])).collect()
}

fn address(view: &View, binding: &Binding, connection: &Connection) -> Result<Address, Problem> {
    let parameter = |key: &str| connection.params.get(key).map(String::as_str).filter(|value| !value.is_empty());
    let project = parameter("projectName").unwrap_or(&binding.owner.project_name);
    let component = parameter("componentName").unwrap_or_default();
    let endpoint = parameter("endpoint").unwrap_or_default();
    let destination = view.destination(&binding.environment)?;
    let targets = component_scopes(view, project, component);
    let bound = |target| {
        [
            offered::<ServiceBindingSpec>(view, target, &destination),
            offered::<WebApplicationBindingSpec>(view, target, &destination),
        ]
        .concat()
    };
    let mut offers = Vec::from_iter(targets.iter().flat_map(bound));
    let tracked = targets.iter().flat_map(|target| view.list::<EndpointSpec>(target)).filter(|found| {
        found
            .label(labels::ENVIRONMENT)
            .is_some_and(|name| view.is_same_environment(destination.environment.logical_name(), name))
    });
    offers.extend(tracked.flat_map(|found| found.status.details.running.endpoints.clone()));

    let unresolved =
        |cause: String| Problem::waiting(Reason::InvalidConfiguration, format!("{project}/{component} {cause}"));
    let known = offers.iter().map(|offer| offer.name.clone()).collect::<Vec<_>>().join(", ");
    let offer = offers.into_iter().find(|offer| offer.name == endpoint).ok_or_else(|| match known.is_empty() {
        true => unresolved(format!("has no endpoint in {}; deploy it there", binding.environment)),
        false => unresolved(format!("has no endpoint {endpoint:?}, only {known}")),
    })?;
    let inside = offer.project.filter(|_| view.project_name(project) == view.project_name(&binding.owner.project_name));
    inside
        .or(offer.organization)
        .or(offer.public)
        .ok_or_else(|| unresolved(format!("keeps {endpoint:?} to its own project; expose it to the Organization")))
}
