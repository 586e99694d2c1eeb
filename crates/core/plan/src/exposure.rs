//! A Binding's ports, routes and addresses, worked out from specs alone.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    ApiBindingSpec, ApiClassSpec, ApiSpec, BindingSpec, EndpointStatus, EndpointType, ExposeLevel,
    FormerHost, Kind, Object, Problem, ReleaseState, ServiceApi, WorkloadEndpoint, labels, names,
};
use hierarchy::{Destination, Scope, View};
use render::{
    Api, Backend, BasePath, Level, Names, Place, Port, Resource, Route, RouteNames, Routing, check,
    policy::Policy, project_address, statuses,
};

use crate::{closing, domains, settings::OwnSettings};

/// An endpoint of the Workload, or an API, or the two of one name.
struct Served {
    r#type: EndpointType,
    port: i32,
    base_path: BasePath,
    routes: Vec<Route>,
    /// The APIClass of an API.
    class: Option<String>,
}

/// An API that can't be worked out: the routes that it may have, its class, and the cause.
struct Broken {
    routes: Vec<(Level, String)>,
    class: String,
    problem: Problem,
}

pub struct Exposure {
    pub place: Place,
    pub own: OwnSettings,
    /// `None` for a task, which nothing can call.
    service: Option<String>,
    served: BTreeMap<String, Served>,
    ports: BTreeSet<Port>,
    broken: Vec<Broken>,
    /// The ids of own domains' routes that can't be served, and why.
    refused: Vec<(String, Problem)>,
    /// The ids that its routes would have at the levels that it does not ask for.
    pub unwanted: Vec<String>,
    notes: Vec<String>,
}

impl Exposure {
    pub fn of<S: BindingSpec>(view: &View, object: &Object<S>, destination: &Destination) -> Self {
        let binding = object.spec.common();
        let own = OwnSettings::of(
            view,
            &binding.owner,
            &binding.environment,
            binding.application.as_ref(),
        );
        Self::under(
            view,
            object,
            destination,
            &binding.owner.component_name,
            own,
        )
    }

    /// The exposure that a Binding would have with these settings, and if its component had this name.
    pub fn under<S: BindingSpec>(
        view: &View,
        object: &Object<S>,
        destination: &Destination,
        component: &str,
        own: OwnSettings,
    ) -> Self {
        let binding = object.spec.common();
        let owner = &object.spec.common().owner;
        let endpoints = &binding.workload_spec.endpoints;
        let plain = |endpoint: &WorkloadEndpoint| Served {
            r#type: endpoint.r#type,
            port: endpoint.port,
            base_path: BasePath::default(),
            routes: Vec::new(),
            class: None,
        };
        let mut exposure = Self {
            place: Place::new(
                &view.project_name(&owner.project_name),
                component,
                &destination.environment,
                &destination.plane,
            ),
            own,
            service: (S::KIND != Kind::ScheduledTaskBinding)
                .then(|| Names::of_binding(object.name()).service()),
            served: endpoints
                .iter()
                .map(|(name, endpoint)| (name.clone(), plain(endpoint)))
                .collect(),
            ports: endpoints
                .values()
                .map(|endpoint| Port::of(endpoint.r#type, endpoint.port))
                .collect(),
            broken: Vec::new(),
            refused: Vec::new(),
            unwanted: Vec::new(),
            notes: Vec::new(),
        };
        let published = object.spec.published();
        let own = published
            .apis
            .into_iter()
            .map(|(name, api)| (format!("spec.apis.{name}"), name, api));
        let bound = if S::KIND == Kind::ServiceBinding {
            bound_apis(view, owner, destination)
        } else {
            Vec::new()
        };
        for (field, name, mut api) in own.chain(bound) {
            api.timeout = api.timeout.or(binding.timeout.clone());
            if let Err(problem) = exposure.add_api(object.name(), &field, &name, &api) {
                let routes = Level::ALL
                    .map(|level| (level, RouteNames::of_api(object.name(), &name, level).route));
                exposure.broken.push(Broken {
                    routes: routes.into(),
                    class: api.class_name,
                    problem,
                });
            }
        }
        if S::KIND == Kind::WebApplicationBinding {
            let level = published.expose_level.unwrap_or_default();
            exposure.add_web(
                object.name(),
                level,
                check::timeout("spec.timeout", &binding.timeout),
            );
        }
        if S::KIND == Kind::ScheduledTaskBinding && binding.timeout.is_some() {
            exposure
                .notes
                .push("spec.timeout: it is for requests, and a task gets none".into());
        }
        for stated in domains::stated(&exposure.own.application.domains.clone()) {
            if let Err(problem) = exposure.add_domain(view, object.name(), &stated) {
                exposure.refused.push((
                    RouteNames::of_domain(object.name(), stated.domain).route,
                    problem,
                ));
            }
        }
        exposure
    }

    fn backend(&self, port: i32) -> Backend {
        Backend::Service {
            name: self.service.clone().unwrap_or_default(),
            port,
        }
    }

    fn add_api(
        &mut self,
        binding: &str,
        field: &str,
        name: &str,
        stated: &ServiceApi,
    ) -> Result<(), Problem> {
        let api = Api::parse(field, stated)?;
        let endpoint = self.served.get(name);
        if endpoint.is_some_and(|endpoint| endpoint.class.is_some()) {
            return Err(Problem::invalid(
                field,
                format!("the API {name:?} is exposed twice in this environment; remove one"),
            ));
        }
        let portless = || {
            Problem::invalid(
                format!("{field}.rest.backend"),
                format!("it is missing, and the Workload has no endpoint {name:?}"),
            )
        };
        let port = api
            .port
            .or(endpoint.map(|endpoint| endpoint.port))
            .ok_or_else(portless)?;
        let mut routes = Vec::new();
        if api.r#type.is_routable() {
            for level in &api.levels {
                let mut route = Route::api(
                    &self.place,
                    RouteNames::of_api(binding, name, *level),
                    *level,
                    api.r#type,
                    [&api.base_path; 2],
                    self.backend(port),
                )?;
                route.timeout.clone_from(&api.timeout);
                // The gateway would pick one of the two, and it might be the one with the weaker policy.
                if let Some((other, _)) = self.served.iter().find(|(_, other)| {
                    other
                        .routes
                        .iter()
                        .any(|taken| (taken.level, &taken.address) == (route.level, &route.address))
                }) {
                    return Err(Problem::invalid(
                        field,
                        format!(
                            "it has the same address as the API {other:?}; give it another basePath"
                        ),
                    ));
                }
                routes.push(route);
            }
        }
        if routes.len() < api.levels.len() {
            self.notes.push(format!(
                "{field}.rest.exposeLevels: TCP and UDP stay at project level"
            ));
        }
        let unwanted = Level::ALL
            .into_iter()
            .filter(|level| !api.levels.contains(level));
        self.unwanted
            .extend(unwanted.map(|level| RouteNames::of_api(binding, name, level).route));
        self.ports.insert(Port::of(api.r#type, port));
        self.served.insert(
            name.into(),
            Served {
                r#type: api.r#type,
                port,
                base_path: api.base_path,
                routes,
                class: Some(stated.class_name.clone()),
            },
        );
        Ok(())
    }

    /// The host has one root, which goes to the first endpoint of type HTTP, else to the first that speaks it.
    fn add_web(
        &mut self,
        binding: &str,
        level: ExposeLevel,
        timeout: Result<Option<String>, Problem>,
    ) {
        let web = self.served.iter().filter(|(_, served)| {
            served.r#type.is_routable() && served.r#type != EndpointType::Grpc
        });
        let mut web: Vec<(bool, String, i32)> = web
            .map(|(name, served)| {
                (
                    served.r#type != EndpointType::HTTP,
                    name.clone(),
                    served.port,
                )
            })
            .collect();
        web.sort();
        let Some((_, name, port)) = web.first() else {
            return;
        };
        let level = match level {
            ExposeLevel::Project => None,
            ExposeLevel::Organization => Some(Level::Organization),
            ExposeLevel::Public => Some(Level::Public),
        };
        let route_name = |level| match level {
            Level::Public => names::name(&[binding, name, "httproute"]),
            Level::Organization => names::name(&[binding, name, level.word(), "httproute"]),
        };
        self.unwanted.extend(
            Level::ALL
                .into_iter()
                .filter(|other| Some(*other) != level)
                .map(route_name),
        );
        let Some(level) = level else { return };
        self.notes.extend(
            web[1..]
                .iter()
                .map(|(_, other, _)| format!("endpoints.{other}: the host goes to {name} alone")),
        );
        let route = Route::web(
            &self.place,
            RouteNames::alike(route_name(level)),
            level,
            self.backend(*port),
        )
        .and_then(|mut route| {
            route.timeout = timeout?;
            Ok(route)
        });
        match route {
            Ok(route) => drop(
                self.served
                    .entry(name.clone())
                    .and_modify(|served| served.routes.push(route)),
            ),
            Err(problem) => self.broken.push(Broken {
                routes: Vec::new(),
                class: String::new(),
                problem,
            }),
        }
    }

    fn add_domain(
        &mut self,
        view: &View,
        binding: &str,
        stated: &domains::Stated,
    ) -> Result<(), Problem> {
        let is_public = |route: &&Route| route.level == Level::Public;
        let public = self.served.iter().filter_map(|(name, served)| {
            Some((name.as_str(), served.routes.iter().find(is_public)?))
        });
        let public = BTreeMap::from_iter(public);
        let name = stated.endpoint(&Vec::from_iter(public.keys().copied()))?;
        let route = stated.route(view, &self.place, binding, public[name])?;
        self.served
            .entry(name.into())
            .and_modify(|served| served.routes.push(route));
        Ok(())
    }

    /// Serves each route under these hosts too. Drops those of them that are its own anyway.
    pub fn keep_hosts(&mut self, hosts: &mut Vec<FormerHost>) {
        let routes = self
            .served
            .values_mut()
            .flat_map(|served| &mut served.routes);
        let mut routes = Vec::from_iter(routes.filter(|route| route.is_on_a_generated_host()));
        let is_at =
            |former: &FormerHost, route: &Route| former.public == (route.level == Level::Public);
        hosts.retain(|former| {
            !routes
                .iter()
                .any(|route| is_at(former, route) && route.address.host == former.host)
        });
        for route in &mut routes {
            route.aliases = hosts
                .iter()
                .filter(|former| is_at(former, route))
                .map(|former| former.host.clone())
                .collect();
        }
    }

    pub fn ports(&self) -> BTreeSet<Port> {
        self.ports.clone()
    }

    /// `old` is what the Release holds now.
    pub fn routing(&self, view: &View, old: &[Resource]) -> Routing {
        let mut routing = Routing {
            notes: self.notes.clone(),
            ..Default::default()
        };
        let policy = |class: &str, level| {
            let found = view.named::<ApiClassSpec>(class)?;
            Ok(Policy::of_class(class, &found.spec, level).within(&format!("APIClass {class}")))
        };
        for (served, route) in self
            .served
            .values()
            .flat_map(|served| served.routes.iter().map(move |route| (served, route)))
        {
            let class = served.class.as_deref();
            match class.map_or(Ok(Policy::default()), |class| policy(class, route.level)) {
                Ok(policy) => routing.add(&self.place, &self.place.labels(), route, &policy),
                Err(problem) => closing::lack_class(
                    &mut routing,
                    old,
                    &route.names.route,
                    class.unwrap_or_default(),
                    problem,
                ),
            }
        }
        for Broken {
            routes,
            class,
            problem,
        } in &self.broken
        {
            routing.faults.push(problem.clone());
            for (level, route) in routes {
                match policy(class, *level) {
                    Ok(policy) => routing.fail(route, &policy, problem.clone()),
                    Err(_) => closing::lack_class(&mut routing, old, route, class, problem.clone()),
                }
            }
        }
        for (route, problem) in &self.refused {
            routing.refuse_domain(route, problem.clone());
        }
        routing
    }

    /// Each endpoint's addresses, but for those of routes that are `withheld`.
    pub fn statuses(&self, withheld: &[String]) -> Vec<EndpointStatus> {
        let Some(service) = &self.service else {
            return Vec::new();
        };
        let status = |(name, served): (&String, &Served)| {
            // An endpoint is also reached through an API of another name on its port.
            let ways = self.served.values().filter(|other| {
                served.class.is_none() && other.port == served.port && served.r#type.is_routable()
            });
            let routes = served
                .routes
                .iter()
                .chain(ways.flat_map(|other| &other.routes))
                .filter(|route| !withheld.contains(&route.names.route));
            statuses(
                name,
                served.r#type,
                Some(project_address(
                    served.r#type,
                    service,
                    served.port,
                    &served.base_path,
                )),
                routes,
            )
        };
        self.served.iter().map(status).collect()
    }
}

/// The component's API objects that an APIBinding exposes here, each with a field for messages and its name.
fn bound_apis(
    view: &View,
    owner: &api_types::Owner,
    destination: &Destination,
) -> Vec<(String, String, ServiceApi)> {
    let mut found = Vec::new();
    for api in view.list::<ApiSpec>(&Scope::owner(owner)) {
        for binding in view.list::<ApiBindingSpec>(&Scope::referring("spec", api.name())) {
            // One that outlived its own project's API must not expose another's of that name.
            let project = binding
                .label(labels::PROJECT)
                .unwrap_or(&owner.project_name);
            if view.is_same_environment(
                destination.environment.logical_name(),
                &binding.spec.environment_name,
            ) && Scope::project(&view.project_name(project))
                == Scope::project(&view.project_name(&owner.project_name))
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
