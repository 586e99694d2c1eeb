//! An API of the binding flow, and an Endpoint's backend, as routes need them.

use api_types::{BackendType, EndpointSpec, EndpointType, Problem, ServiceApi};

use crate::{Backend, BasePath, Level, check};

/// An API whose fields have been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Api {
    pub r#type: EndpointType,
    /// `None` where the Workload's endpoint of the same name is meant.
    pub port: Option<i32>,
    pub base_path: BasePath,
    pub levels: Vec<Level>,
    pub timeout: Option<String>,
}

impl Api {
    /// Checks an API. The error names a field below `field`.
    pub fn parse(field: &str, api: &ServiceApi) -> Result<Self, Problem> {
        use EndpointType::{GraphQL, Grpc, HTTP, REST, TCP, UDP, Websocket};
        let r#type = [HTTP, REST, GraphQL, Websocket, Grpc, TCP, UDP]
            .into_iter()
            .find(|known| format!("{known:?}").eq_ignore_ascii_case(&api.r#type));
        let r#type = r#type.ok_or_else(|| {
            Problem::invalid(
                format!("{field}.type"),
                format!(
                    "{:?} is not HTTP, REST, GraphQL, Websocket or gRPC",
                    api.r#type
                ),
            )
        })?;
        let rest = api.rest.clone().unwrap_or_default();
        let port = rest.backend.as_ref().map(|backend| backend.port);
        if let Some(port) = &port {
            check::port(&format!("{field}.rest.backend.port"), *port)?;
        }
        let base_path = BasePath::parse(
            &format!("{field}.rest.backend.basePath"),
            &rest
                .backend
                .and_then(|backend| backend.base_path)
                .unwrap_or_default(),
        )?;
        let is = |stated: &String, word: &str| stated.eq_ignore_ascii_case(word);
        if let Some(odd) = rest.expose_levels.iter().find(|stated| {
            !["project", "organization", "public"]
                .iter()
                .any(|word| is(stated, word))
        }) {
            return Err(Problem::invalid(
                format!("{field}.rest.exposeLevels"),
                format!("{odd:?} is not Project, Organization or Public"),
            ));
        }
        let is_stated = |level: &Level| {
            rest.expose_levels
                .iter()
                .any(|stated| is(stated, level.word()))
        };
        let levels = Level::ALL.into_iter().filter(is_stated).collect();
        let timeout = check::timeout(&format!("{field}.timeout"), &api.timeout)?;
        Ok(Self {
            r#type,
            port,
            base_path,
            levels,
            timeout,
        })
    }
}

impl Backend {
    /// Where an Endpoint's requests go, and the path that they are served under there.
    pub fn of_endpoint(
        field: &str,
        spec: &EndpointSpec,
        service: &str,
    ) -> Result<(Self, BasePath), Problem> {
        let backend = &spec.backend_ref;
        let field = format!("{field}.backendRef");
        let base_path = BasePath::parse(
            &format!("{field}.basePath"),
            backend.base_path.as_deref().unwrap_or_default(),
        )?;
        match (backend.r#type, &backend.component_ref, &backend.target) {
            (BackendType::ComponentRef, Some(own), _) => {
                check::port(&format!("{field}.componentRef.port"), own.port)?;
                Ok((
                    Self::Service {
                        name: service.into(),
                        port: own.port,
                    },
                    base_path,
                ))
            }
            (BackendType::Target, _, Some(target)) => {
                let (backend, path) = Self::outside(&format!("{field}.target.url"), &target.url)?;
                Ok((backend, path.join(&base_path)))
            }
            _ => Err(Problem::invalid(
                field,
                "give componentRef or target, whichever type names",
            )),
        }
    }
}
