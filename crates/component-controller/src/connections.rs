//! The variables that tell a workload where its connections are. Pure.

use api_types::{
    Address, Binding, BindingSpec, Connection, EndpointSpec, EndpointStatus, EnvVar, Problem, ServiceBindingSpec,
    WebApplicationBindingSpec, labels,
};
use controller_kit::{Reader, Stage};
use hierarchy::Scope;
use render::placeholder;

use crate::exposure::Exposure;

pub fn variables(read: &Reader, binding: &Binding) -> Result<Vec<EnvVar>, Problem> {
    let mut variables = Vec::new();
    for (name, connection) in &binding.workload_spec.connections {
        let field = format!("connections.{name}");
        let address = address(read, binding, connection).map_err(|problem| problem.within(&field))?;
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
fn offered<S: BindingSpec>(read: &Reader, target: &Scope, stage: &Stage) -> Vec<EndpointStatus> {
    let here =
        read.list::<S>(target).into_iter().filter(|binding| stage.answers_to(&binding.spec.common().environment));
    here.flat_map(|binding| Exposure::of(read, &binding, stage).statuses(&[])).collect()
}

fn address(read: &Reader, binding: &Binding, connection: &Connection) -> Result<Address, Problem> {
    let parameter = |key: &str| connection.params.get(key).map(String::as_str).filter(|value| !value.is_empty());
    let project = parameter("projectName").unwrap_or(&binding.owner.project_name);
    let (component, endpoint) =
        (parameter("componentName").unwrap_or_default(), parameter("endpoint").unwrap_or_default());
    let (target, stage) = (Scope::component(project, component), read.stage(&binding.environment)?);
    let mut offers = [
        offered::<ServiceBindingSpec>(read, &target, &stage),
        offered::<WebApplicationBindingSpec>(read, &target, &stage),
    ]
    .concat();
    let tracked = read
        .list::<EndpointSpec>(&target)
        .into_iter()
        .filter(|found| found.label(labels::ENVIRONMENT).is_some_and(|name| stage.answers_to(name)));
    offers.extend(tracked.flat_map(|found| found.status.details.running.endpoints.clone()));

    let unresolved = |cause: String| Problem::waiting("InvalidConfiguration", format!("{project}/{component} {cause}"));
    let known = offers.iter().map(|offer| offer.name.clone()).collect::<Vec<_>>().join(", ");
    let offer = offers.into_iter().find(|offer| offer.name == endpoint).ok_or_else(|| match known.is_empty() {
        true => unresolved(format!("has no endpoint in {}; deploy it there", binding.environment)),
        false => unresolved(format!("has no endpoint {endpoint:?}, only {known}")),
    })?;
    let inside = offer.project.filter(|_| read.project_name(project) == read.project_name(&binding.owner.project_name));
    inside
        .or(offer.organization)
        .or(offer.public)
        .ok_or_else(|| unresolved(format!("keeps {endpoint:?} to its own project; expose it to the Organization")))
}
