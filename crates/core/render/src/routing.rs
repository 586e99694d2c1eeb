//! An owner's routes with their policies, and what becomes of one whose policy can't be rendered.

use api_types::{Problem, Reason, Remedy};

use crate::{
    Labels, Manifest, Place, Route, envoy,
    gateway::Dialect,
    policy::{Attached, Policy},
    traefik,
};

/// One owner's routes with their policies.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    pub objects: Vec<Manifest>,
    /// What protects a route, each with that route's id: policies, and on Traefik the route itself. They apply even if
    /// something else has a fault.
    pub guards: Vec<(String, Manifest)>,
    /// The ids of routes that may not be published, and why.
    pub withheld: Vec<String>,
    pub refusals: Vec<Problem>,
    /// While there are any, what runs must stay as it is.
    pub faults: Vec<Problem>,
    pub notes: Vec<String>,
}

impl Routing {
    /// Renders a route with its policy. One whose protection can't be rendered is withheld.
    pub fn add(&mut self, place: &Place, labels: &Labels, route: &Route, policy: &Policy) {
        self.notes.extend(policy.notes.iter().cloned());
        self.faults.extend(policy.faults.iter().cloned());
        let protection = match &policy.protection {
            Ok(protection) => protection,
            Err(problem) => return self.withhold(&route.names.route, problem.clone()),
        };
        let needs_a_dialect = policy.protects() || policy.shapes_traffic();
        let dialect = match place.dialect(route.level) {
            Dialect::Traefik => traefik::obstacle(place).map_or(Dialect::Traefik, Dialect::Neither),
            other => other,
        };
        let attached = match dialect {
            Dialect::Envoy => match envoy::attach(place, labels, route, policy, protection) {
                Ok(attached) => attached,
                Err(problem) => return self.withhold(&route.names.route, problem),
            },
            Dialect::Traefik => traefik::attach(place, labels, route, policy, protection),
            _ if !needs_a_dialect => Attached::default(),
            Dialect::Unknown(problem) => return self.faults.push(problem),
            Dialect::Neither(cause) if policy.protects() => {
                return self.withhold(
                    &route.names.route,
                    Problem::waiting(Reason::GatewayUnsupported, cause),
                );
            }
            Dialect::Neither(cause) => Attached {
                notes: vec![format!("cors, rateLimit and circuitBreaker: {cause}")],
                ..Default::default()
            },
        };
        let Attached {
            objects,
            mut guards,
            filters,
            removed_headers,
            notes,
        } = attached;
        let is_in_the_route = !filters.is_empty();
        let mut changed = policy.clone();
        changed.request_headers.remove.extend(removed_headers);
        let own = route.objects(place, labels, &changed, filters);
        if is_in_the_route {
            guards.extend(own.last().cloned());
        }
        if policy.protects() {
            self.guards.extend(
                guards
                    .into_iter()
                    .map(|guard| (route.names.route.clone(), guard)),
            );
        }
        self.notes.extend(notes);
        // Two paths of one domain have the same Gateway.
        for object in [route.domain_objects(place, labels), objects, own].concat() {
            if !self.objects.contains(&object) {
                self.objects.push(object);
            }
        }
    }

    /// Closes a route at once, and reports why.
    pub fn withhold(&mut self, route: &str, problem: Problem) {
        self.withheld.push(route.into());
        self.refusals
            .push(problem.within("a route is not published"));
    }

    /// An own domain closes at once, unless it is only that the plane has not been looked at yet.
    pub fn refuse_domain(&mut self, route: &str, problem: Problem) {
        match problem.remedy {
            Remedy::InProgress => self.faults.push(problem),
            _ => self.withhold(route, problem),
        }
    }

    /// Takes note of a route that can't be worked out at all. An earlier version of it may stay only if it is open.
    pub fn fail(&mut self, route: &str, policy: &Policy, problem: Problem) {
        if policy.protects() {
            self.withheld.push(route.into());
        }
        self.faults.push(problem);
    }
}
