//! The one place where routes are assembled: from the endpoints that an owner exposes, to their routes on one target,
//! their policies and their addresses.

use api_types::{ApiClassSpec, EndpointStatus, EndpointType, FormerHost, Owner, Problem};
use hierarchy::{Target, View};
use render::{
    Backend, BasePath, Labels, Level, Manifest, Place, Route, RouteNames, Routing, policy::Policy,
    project_address, statuses,
};

use super::{closing, domains::OwnDomain};

/// One component on one target.
pub fn place(view: &View, owner: &Owner, target: &Target) -> Place {
    Place::new(
        &view.project_name(&owner.project_name),
        &owner.component_name,
        &target.environment,
        &target.plane,
    )
}

/// What one Binding or Endpoint exposes.
#[derive(Default)]
pub struct Exposure {
    /// That object's name. The routes of its own domains are named after it.
    pub name: String,
    pub endpoints: Vec<Exposed>,
    /// The routes' ids of domains that lead to no endpoint, and why.
    pub refused_domains: Vec<(String, Problem)>,
    /// The ids that its routes would have at the levels that it does not ask for.
    pub unwanted: Vec<String>,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
}

/// One endpoint, and who may reach it.
pub struct Exposed {
    pub name: String,
    /// The field that describes it, for messages.
    pub field: String,
    /// `Err` if it can't be worked out. Each of its `gates` then closes if it asks for protection.
    pub serving: Result<Serving, Problem>,
    pub gates: Vec<Gate>,
    /// The APIClass that has the policies of its gates.
    pub class: Option<String>,
    /// Further addresses of its public route.
    pub domains: Vec<OwnDomain>,
}

/// What answers an endpoint's requests.
#[derive(Clone)]
pub struct Serving {
    pub r#type: EndpointType,
    pub backend: Backend,
    /// The path below the component's own on the host that APIs share. `None` for a web application, which has a host.
    pub base_path: Option<BasePath>,
    /// The path that the backend serves under.
    pub served_at: BasePath,
    /// A duration in Gateway API's form.
    pub timeout: Option<String>,
}

/// An endpoint's way in through one gateway.
pub struct Gate {
    pub level: Level,
    pub names: RouteNames,
    /// Its policy, unless the endpoint has a class.
    pub policy: Policy,
}

/// An [`Exposure`] on one target.
pub struct Routes<'a> {
    place: &'a Place,
    exposure: &'a Exposure,
    /// For each endpoint: its routes, or why it has none.
    routes: Vec<Result<Vec<Route>, Problem>>,
    refused_domains: Vec<(String, Problem)>,
}

impl Serving {
    fn route(&self, place: &Place, gate: &Gate) -> Result<Route, Problem> {
        let (names, backend) = (gate.names.clone(), self.backend.clone());
        let mut route = match &self.base_path {
            Some(path) => Route::api(
                place,
                names,
                gate.level,
                self.r#type,
                [path, &self.served_at],
                backend,
            )?,
            None => Route::web(place, names, gate.level, backend)?,
        };
        route.timeout.clone_from(&self.timeout);
        Ok(route)
    }
}

impl Exposed {
    /// Whether it has a route on the public gateway.
    pub fn is_public(&self) -> bool {
        self.serving.is_ok() && self.gates.iter().any(|gate| gate.level == Level::Public)
    }

    /// Fails if its class is missing.
    fn policy(&self, view: &View, level: Level) -> Result<Policy, Problem> {
        let Some(name) = &self.class else {
            let gate = self.gates.iter().find(|gate| gate.level == level);
            return Ok(gate.map(|gate| gate.policy.clone()).unwrap_or_default());
        };
        let class = view.named::<ApiClassSpec>(name)?;
        Ok(Policy::of_class(name, &class.spec, level).within(&format!("APIClass {name}")))
    }
}

impl Exposure {
    /// Works out each route's address on one target.
    pub fn routes<'a>(&'a self, view: &View, place: &'a Place) -> Routes<'a> {
        let mut all = Routes {
            place,
            exposure: self,
            routes: Vec::new(),
            refused_domains: self.refused_domains.clone(),
        };
        for endpoint in &self.endpoints {
            let mut routes = all.generated(endpoint);
            if let Ok(routes) = &mut routes {
                all.add_domains(view, endpoint, routes);
            }
            all.routes.push(routes);
        }
        all
    }
}

impl Routes<'_> {
    /// Each endpoint that can be worked out, with its routes.
    fn sound(&self) -> impl Iterator<Item = (&Exposed, &Serving, &[Route])> {
        let all = self.exposure.endpoints.iter().zip(&self.routes);
        all.filter_map(|(endpoint, routes)| {
            Some((
                endpoint,
                endpoint.serving.as_ref().ok()?,
                routes.as_deref().ok()?,
            ))
        })
    }

    /// An endpoint's routes on the hosts that the plane generates.
    fn generated(&self, endpoint: &Exposed) -> Result<Vec<Route>, Problem> {
        let serving = endpoint.serving.as_ref().map_err(Problem::clone)?;
        let mut routes = Vec::new();
        for gate in &endpoint.gates {
            let route = serving.route(self.place, gate)?;
            let is_same =
                |taken: &Route| (taken.level, &taken.address) == (route.level, &route.address);
            // The gateway would pick one of the two, and it might be the one with the weaker policy.
            if let Some((other, ..)) = self.sound().find(|(.., taken)| taken.iter().any(is_same)) {
                let cause = format!(
                    "it has the same address as the API {:?}; give it another basePath",
                    other.name
                );
                return Err(Problem::invalid(&endpoint.field, cause));
            }
            routes.push(route);
        }
        Ok(routes)
    }

    fn add_domains(&mut self, view: &View, endpoint: &Exposed, routes: &mut Vec<Route>) {
        let Some(public) = routes
            .iter()
            .find(|route| route.level == Level::Public)
            .cloned()
        else {
            return;
        };
        let owner = &self.exposure.name;
        for domain in &endpoint.domains {
            match domain.route(view, self.place, owner, &public) {
                Ok(route) => routes.push(route),
                Err(problem) => self.refused_domains.push((domain.route_id(owner), problem)),
            }
        }
    }

    /// Serves each route under these hosts too. Drops those of them that are its own anyway.
    pub fn keep_hosts(&mut self, hosts: &mut Vec<FormerHost>) {
        let all = self.routes.iter_mut().flatten().flatten();
        let routes: Vec<&mut Route> = all.filter(|route| route.is_on_a_generated_host()).collect();
        let is_at =
            |former: &FormerHost, route: &Route| former.public == (route.level == Level::Public);
        hosts.retain(|former| {
            !routes
                .iter()
                .any(|route| is_at(former, route) && route.address.host == former.host)
        });
        for route in routes {
            let at_its_level = hosts.iter().filter(|former| is_at(former, route));
            route.aliases = at_its_level.map(|former| former.host.clone()).collect();
        }
    }

    /// Renders the routes with their policies. `old` is what the owner last asked of the plane.
    pub fn routing(&self, view: &View, labels: &Labels, old: &[Manifest]) -> Routing {
        let mut routing = Routing {
            notes: self.exposure.notes.clone(),
            ..Default::default()
        };
        for (endpoint, routes) in self.exposure.endpoints.iter().zip(&self.routes) {
            let class = endpoint.class.as_deref().unwrap_or_default();
            match routes {
                Ok(routes) => {
                    for route in routes {
                        match endpoint.policy(view, route.level) {
                            Ok(policy) => routing.add(self.place, labels, route, &policy),
                            Err(problem) => closing::lack_class(
                                &mut routing,
                                old,
                                &route.names.route,
                                class,
                                problem,
                            ),
                        }
                    }
                }
                Err(problem) => {
                    routing.faults.push(problem.clone());
                    for (level, id) in self.route_ids(endpoint) {
                        match endpoint.policy(view, level) {
                            Ok(policy) => routing.fail(&id, &policy, problem.clone()),
                            Err(_) => {
                                closing::lack_class(&mut routing, old, &id, class, problem.clone())
                            }
                        }
                    }
                }
            }
        }
        for (id, problem) in &self.refused_domains {
            routing.refuse_domain(id, problem.clone());
        }
        routing
    }

    /// The routes that an endpoint may have on the plane.
    fn route_ids(&self, endpoint: &Exposed) -> Vec<(Level, String)> {
        let generated = endpoint
            .gates
            .iter()
            .map(|gate| (gate.level, gate.names.route.clone()));
        let own = endpoint
            .domains
            .iter()
            .map(|domain| (Level::Public, domain.route_id(&self.exposure.name)));
        generated.chain(own).collect()
    }

    /// Each endpoint's addresses, but for those of routes that are `withheld`.
    pub fn statuses(&self, withheld: &[String]) -> Vec<EndpointStatus> {
        let mut all = Vec::new();
        for (endpoint, serving, own) in self.sound() {
            let mut routes: Vec<&Route> = own.iter().collect();
            // An endpoint is also reached through an API of another name on its port.
            if endpoint.class.is_none() && serving.r#type.is_routable() {
                for (other, theirs, through) in self.sound() {
                    if other.name != endpoint.name && theirs.backend == serving.backend {
                        routes.extend(through);
                    }
                }
            }
            routes.retain(|route| !withheld.contains(&route.names.route));
            let inside = match &serving.backend {
                Backend::Service { name, port } => Some(project_address(
                    serving.r#type,
                    name,
                    *port,
                    &serving.served_at,
                )),
                Backend::Outside { .. } => None,
            };
            all.push(statuses(&endpoint.name, serving.r#type, inside, routes));
        }
        all
    }
}
