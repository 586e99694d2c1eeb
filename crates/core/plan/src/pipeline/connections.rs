//! The variables that tell a workload where its connections are.

use std::collections::BTreeMap;

use api_types::{
    Address, Application, Connection, EnvVar, Preview, PreviewSpec, Problem, Reason, ResourceSpec,
};
use hierarchy::{Scope, View};
use render::placeholder;
use validation::Instance;

use super::settings::component_scopes;
use crate::offers::{self, Caller};

type Connections = BTreeMap<String, Connection>;

/// A Workload's connections, with those of `application` laid over them.
pub fn all(of_workload: &Connections, application: &Application) -> Connections {
    of_workload
        .clone()
        .into_iter()
        .chain(application.connections.clone())
        .collect()
}

/// For a component of the project `own`, or for a `preview` of one.
pub fn variables(
    view: &View,
    own: &str,
    environment: &str,
    connections: &Connections,
    preview: Option<&Preview>,
) -> Result<Vec<EnvVar>, Problem> {
    let mut variables = Vec::new();
    for (name, connection) in connections {
        let field = format!("connections.{name}");
        let within = |problem: Problem| problem.within(&field);
        if let Some(target) = connection.resource() {
            let resource = view
                .find::<ResourceSpec>(&Scope::project(own), target)
                .map_err(within)?;
            let instance = Instance::new(view, &resource, environment, preview.map(Preview::name))
                .map_err(|problem| within(problem.within(format!("Resource {target}"))))?;
            variables.extend(instance.inject(view, &field, name, connection)?);
            // A preview's instance is in the preview's own Release, ahead of its hooks.
            if preview.is_none() {
                check_provisioned(&resource, &view.environment_name(environment))
                    .map_err(within)?;
            }
            continue;
        }
        let address = address(
            view,
            own,
            environment,
            connection,
            preview.map(|preview| &preview.spec),
        )
        .map_err(within)?;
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

/// The data of each Resource that is connected to, as a hook's target.
pub fn databases(
    view: &View,
    project: &str,
    environment: &str,
    connections: &Connections,
) -> Vec<String> {
    let environment = view.environment_name(environment);
    let target = |name: &str| {
        let resource = view
            .find::<ResourceSpec>(&Scope::project(project), name)
            .ok()?;
        let instance = resource.status.details.instance(&environment);
        let data = instance.and_then(|instance| instance.data_id.as_deref());
        Some(format!("{}/{}", resource.name(), data.unwrap_or_default()))
    };
    let all: std::collections::BTreeSet<String> = connections
        .values()
        .filter_map(Connection::resource)
        .filter_map(target)
        .collect();
    all.into_iter().collect()
}

/// A consumer waits for an instance's first health only, so that it can still be changed while that is down.
fn check_provisioned(resource: &api_types::Resource, environment: &str) -> Result<(), Problem> {
    let instance = resource.status.details.instance(environment);
    if instance.is_some_and(|instance| instance.provisioned) {
        return Ok(());
    }
    let cause = instance
        .and_then(|instance| instance.cause.as_ref())
        .map(|cause| format!(": {}", cause.message))
        .unwrap_or_default();
    Err(Problem::progressing(
        Reason::ResourceNotReady,
        format!(
            "waiting for Resource {} in {environment}{cause}",
            resource.name()
        ),
    ))
}

fn address(
    view: &View,
    own: &str,
    environment: &str,
    connection: &Connection,
    preview: Option<&PreviewSpec>,
) -> Result<Address, Problem> {
    let parameter = |key: &str| {
        connection
            .params
            .get(key)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    };
    let project = parameter("projectName").unwrap_or(own);
    let component = parameter("componentName").unwrap_or_default();
    let endpoint = parameter("endpoint").unwrap_or_default();
    let target = view.main_target(environment)?;
    let scopes = component_scopes(view, project, component);
    let is_foreign = view.project_name(project) != view.project_name(own);
    if preview.is_some() && view.is_protected(project, environment) {
        let cause = format!(
            "{environment} is production or needs approval in the project {project}, so no preview may call it"
        );
        return Err(Problem::waiting(Reason::PreviewNotIsolated, cause));
    }
    let offers = offers::all(
        view,
        &scopes,
        &target,
        &Caller {
            is_foreign,
            preview,
        },
    );

    let unresolved = |cause: String| {
        Problem::waiting(
            Reason::InvalidConfiguration,
            format!("{project}/{component} {cause}"),
        )
    };
    let known = offers
        .iter()
        .map(|offer| offer.name.clone())
        .collect::<Vec<_>>()
        .join(", ");
    let offer = offers
        .into_iter()
        .find(|offer| offer.name == endpoint)
        .ok_or_else(|| {
            if known.is_empty() {
                unresolved(format!("has no endpoint in {environment}; deploy it there"))
            } else {
                unresolved(format!("has no endpoint {endpoint:?}, only {known}"))
            }
        })?;
    let inside = if is_foreign { None } else { offer.project };
    inside
        .or(offer.organization)
        .or(offer.public)
        .ok_or_else(|| {
            unresolved(format!(
                "keeps {endpoint:?} to its own project; expose it to the Organization"
            ))
        })
}
