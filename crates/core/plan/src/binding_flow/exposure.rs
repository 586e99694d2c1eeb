//! What a Binding exposes: its Workload's endpoints, its APIs, or a web application's host.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    ApiBindingSpec, ApiSpec, Application, EndpointType, ExposeLevel, Kind, Problem, ReleaseState,
    ServiceApi, labels, names,
};
use hierarchy::{Scope, View};
use render::{Api, Backend, BasePath, Level, Names, Port, RouteNames, check};

use crate::{
    AnyBinding,
    pipeline::{
        domains,
        routes::{Exposed, Exposure, Gate, Serving},
    },
};

/// A Binding's exposure, and the ports of its pods. `own` is the environment's own settings, which name its domains.
pub fn read(view: &View, binding: &AnyBinding, own: &Application) -> (Exposure, BTreeSet<Port>) {
    let mut reader = Reader {
        binding,
        exposure: Exposure {
            name: binding.name().into(),
            ..Default::default()
        },
        endpoints: BTreeMap::new(),
        ports: BTreeSet::new(),
    };
    for (name, endpoint) in &binding.common.workload_spec.endpoints {
        reader.add_endpoint(name, endpoint.r#type, endpoint.port);
        if binding.kind != Kind::ComponentBinding && endpoint.of_a_type != Default::default() {
            reader.exposure.notes.push(format!("endpoints.{name}: visibility, targetPort, basePath and displayName are for a componentType"));
        }
    }
    match binding.kind {
        Kind::ServiceBinding => {
            for (name, api) in &binding.published.apis {
                reader.add_api(&format!("spec.apis.{name}"), name, api.clone());
            }
            for (field, name, api) in bound_apis(view, binding) {
                reader.add_api(&field, &name, api);
            }
        }
        Kind::WebApplicationBinding => reader.add_web(),
        // Its type renders the routes.
        Kind::ComponentBinding => reader.endpoints.clear(),
        _ => {
            // Nothing can call a task.
            reader.endpoints.clear();
            if binding.common.timeout.is_some() {
                reader
                    .exposure
                    .notes
                    .push("spec.timeout: it is for requests, and a task gets none".into());
            }
        }
    }
    reader.add_domains(own);
    reader
        .exposure
        .endpoints
        .splice(..0, reader.endpoints.into_values());
    (reader.exposure, reader.ports)
}

struct Reader<'a> {
    binding: &'a AnyBinding,
    /// Until the end, its endpoints are only those that can't be worked out.
    exposure: Exposure,
    /// An API takes the place of the Workload's endpoint of the same name.
    endpoints: BTreeMap<String, Exposed>,
    ports: BTreeSet<Port>,
}

fn gate(level: Level, names: RouteNames) -> Gate {
    Gate {
        level,
        names,
        policy: Default::default(),
    }
}

impl Reader<'_> {
    fn serving(&mut self, r#type: EndpointType, port: i32) -> Serving {
        self.ports.insert(Port::of(r#type, port));
        let name = Names::of_binding(self.binding.name()).service();
        Serving {
            r#type,
            backend: Backend::Service { name, port },
            base_path: None,
            served_at: BasePath::default(),
            timeout: None,
        }
    }

    fn add_endpoint(&mut self, name: &str, r#type: EndpointType, port: i32) {
        let endpoint = Exposed {
            name: name.into(),
            field: format!("endpoints.{name}"),
            serving: Ok(self.serving(r#type, port)),
            gates: Vec::new(),
            class: None,
            domains: Vec::new(),
        };
        self.endpoints.insert(name.into(), endpoint);
    }

    fn add_api(&mut self, field: &str, name: &str, mut api: ServiceApi) {
        api.timeout = api.timeout.or(self.binding.common.timeout.clone());
        let binding = self.binding.name();
        let at = |level| gate(level, RouteNames::of_api(binding, name, level));
        let parsed = self.parse_api(field, name, &api);
        let mut endpoint = Exposed {
            name: name.into(),
            field: field.into(),
            serving: parsed.clone().map(|(serving, _)| serving),
            // One that can't be read may have a route at any level.
            gates: Level::ALL.map(at).into(),
            class: Some(api.class_name),
            domains: Vec::new(),
        };
        let Ok((serving, levels)) = parsed else {
            return self.exposure.endpoints.push(endpoint);
        };
        for unwanted in endpoint
            .gates
            .extract_if(.., |gate| !levels.contains(&gate.level))
        {
            self.exposure.unwanted.push(unwanted.names.route);
        }
        if !serving.r#type.is_routable() && !endpoint.gates.is_empty() {
            endpoint.gates.clear();
            self.exposure.notes.push(format!(
                "{field}.rest.exposeLevels: TCP and UDP stay at project level"
            ));
        }
        self.endpoints.insert(name.into(), endpoint);
    }

    fn parse_api(
        &mut self,
        field: &str,
        name: &str,
        api: &ServiceApi,
    ) -> Result<(Serving, Vec<Level>), Problem> {
        let api = Api::parse(field, api)?;
        let is_first = self
            .endpoints
            .get(name)
            .is_none_or(|earlier| earlier.class.is_none());
        check::require(
            is_first,
            field,
            format!("the API {name:?} is exposed twice in this environment; remove one"),
        )?;
        let of_the_workload = self.binding.common.workload_spec.endpoints.get(name);
        let Some(port) = api.port.or(of_the_workload.map(|endpoint| endpoint.port)) else {
            let cause = format!("it is missing, and the Workload has no endpoint {name:?}");
            return Err(Problem::invalid(format!("{field}.rest.backend"), cause));
        };
        let serving = Serving {
            base_path: Some(api.base_path.clone()),
            served_at: api.base_path,
            timeout: api.timeout,
            ..self.serving(api.r#type, port)
        };
        Ok((serving, api.levels))
    }

    /// The host has one root, which goes to the first endpoint of type HTTP, else to the first that speaks it.
    fn add_web(&mut self) {
        let binding = self.binding;
        let mut speaking: Vec<_> = binding.common.workload_spec.endpoints.iter().collect();
        speaking.retain(|(_, endpoint)| {
            endpoint.r#type.is_routable() && endpoint.r#type != EndpointType::Grpc
        });
        speaking.sort_by_key(|(_, endpoint)| endpoint.r#type != EndpointType::HTTP);
        let Some(((name, _), others)) = speaking.split_first() else {
            return;
        };
        let route_name = |level| match level {
            Level::Public => names::name(&[binding.name(), name, "httproute"]),
            Level::Organization => names::name(&[binding.name(), name, level.word(), "httproute"]),
        };
        let level = match binding.published.expose_level.unwrap_or_default() {
            ExposeLevel::Project => None,
            ExposeLevel::Organization => Some(Level::Organization),
            ExposeLevel::Public => Some(Level::Public),
        };
        let unwanted = Level::ALL.into_iter().filter(|other| Some(*other) != level);
        self.exposure.unwanted.extend(unwanted.map(route_name));
        let (Some(level), Some(endpoint)) = (level, self.endpoints.get_mut(*name)) else {
            return;
        };
        for (other, _) in others {
            self.exposure
                .notes
                .push(format!("endpoints.{other}: the host goes to {name} alone"));
        }
        endpoint
            .gates
            .push(gate(level, RouteNames::alike(route_name(level))));
        let timeout = check::timeout("spec.timeout", &binding.common.timeout);
        endpoint.serving = endpoint.serving.clone().and_then(|serving| {
            Ok(Serving {
                timeout: timeout?,
                ..serving
            })
        });
    }

    fn add_domains(&mut self, own: &Application) {
        let public = self
            .endpoints
            .values()
            .filter(|endpoint| endpoint.is_public());
        let public: Vec<String> = public.map(|endpoint| endpoint.name.clone()).collect();
        for domain in domains::all(&own.domains) {
            match domain.endpoint(&public) {
                Ok(name) if let Some(endpoint) = self.endpoints.get_mut(name) => {
                    endpoint.domains.push(domain)
                }
                Ok(_) => {}
                Err(problem) => self
                    .exposure
                    .refused_domains
                    .push((domain.route_id(self.binding.name()), problem)),
            }
        }
    }
}

/// The component's API objects that an APIBinding exposes here, each with a field for messages and its name.
fn bound_apis(view: &View, service: &AnyBinding) -> Vec<(String, String, ServiceApi)> {
    let owner = &service.common.owner;
    let project_scope = |name: &str| Scope::project(&view.project_name(name));
    let mut found = Vec::new();
    for api in view.list::<ApiSpec>(&Scope::owner(owner)) {
        for binding in view.list::<ApiBindingSpec>(&Scope::referring("spec", api.name())) {
            // One that outlived its own project's API must not expose another's of that name.
            let project = binding
                .label(labels::PROJECT)
                .unwrap_or(&owner.project_name);
            if view.is_same_environment(&service.common.environment, &binding.spec.environment_name)
                && project_scope(project) == project_scope(&owner.project_name)
                && binding.spec.release_state == ReleaseState::Active
            {
                let exposed = ServiceApi {
                    class_name: binding.spec.api_class_name.clone(),
                    ..api.spec.api.clone()
                };
                found.push((
                    format!("API {}: spec", api.name()),
                    api.logical_name().into(),
                    exposed,
                ));
            }
        }
    }
    found
}
