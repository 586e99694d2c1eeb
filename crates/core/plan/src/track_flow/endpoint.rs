//! An Endpoint as an [`Exposure`], and its routes as the plane must hold them.

use std::sync::Arc;

use api_types::{
    Component, Deployment, Endpoint, EndpointSpec, EndpointStatus, EndpointType, Kind, Problem,
    Reason, Trial, Visibility, labels, names,
};
use hierarchy::{Scope, Summary, Target, View};
use render::{
    Backend, BasePath, Level, Manifest, Names, Place, RouteNames, Routing, canary, check,
    policy::{Policy, users_secret},
};

use super::deployment::{own_settings, owner};
use crate::{
    DesiredState,
    pipeline::{
        closing,
        domains::{self, OwnDomain},
        routes::{self, Exposed, Exposure, Gate, Serving},
    },
};

/// What an Endpoint should have now.
pub struct EndpointPlan {
    pub desired_state: DesiredState,
    /// A hash of the objects as they are when a rollout has ended.
    pub digest: String,
    /// `None` where what runs stays as it is.
    pub status: Option<EndpointStatus>,
    /// The stage of its Deployment's rollout that the routes are at.
    pub trial: Option<Trial>,
    pub problems: Vec<Problem>,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
}

/// The logical name of the Deployment's Endpoint that a domain leads to.
pub(super) fn endpoint_of(
    view: &View,
    deployment: &Summary,
    domain: &OwnDomain,
) -> Result<String, Problem> {
    let scope = deployment
        .lineage
        .environment_scope()
        .deployment(&deployment.logical_name);
    let mut public = Vec::new();
    for endpoint in view.list::<EndpointSpec>(&scope) {
        let is_public = Level::of_endpoint(&endpoint.spec)
            .iter()
            .any(|(level, _)| *level == Level::Public);
        if is_public && endpoint.spec.r#type.is_routable() && !endpoint.is_deleting() {
            public.push(endpoint.logical_name().to_owned());
        }
    }
    domain.endpoint(&public).map(String::from)
}

/// Plans an Endpoint's routes. `is_delivered` says whether the project has put a Secret of that name on the plane.
pub fn routes_of(
    view: &View,
    summary: &Summary,
    endpoint: &Endpoint,
    is_delivered: impl Fn(&str) -> bool,
) -> Result<EndpointPlan, Problem> {
    let lineage = &summary.lineage;
    let component: Arc<Component> =
        view.find(&Scope::project(&lineage.project), &lineage.component)?;
    let track = view.resolve(
        Kind::DeploymentTrack,
        &lineage.component_scope(),
        &lineage.track,
    )?;
    let parent = view.require_not_deleting(
        Kind::Deployment,
        &lineage.environment_scope(),
        &lineage.deployment,
    )?;
    let deployment: Arc<Deployment> = view.full_object(&parent).unwrap_or_default();
    let target = view.require_target(&lineage.environment)?;
    let place = routes::place(view, &owner(summary), &target);

    let service = Names::of_track(component.name(), &track.name).service();
    let is_ours = |domain: &OwnDomain| {
        endpoint_of(view, &parent, domain).is_ok_and(|name| name == summary.logical_name)
    };
    let own = own_settings(view, &parent, &deployment);
    let mut exposure = gates(
        &place,
        endpoint,
        serving(&endpoint.spec, &component, &service),
        is_delivered,
    );
    exposure.endpoints[0].domains = domains::all(&own.application.domains)
        .filter(is_ours)
        .collect();

    let mut labels = place.labels();
    labels.extend(labels::of([
        ("deployment-track-name", &*lineage.track),
        ("deployment-name", &lineage.deployment),
        ("endpoint-name", &summary.logical_name),
    ]));
    let old = endpoint.status.details.applied_objects();
    let routes = exposure.routes(view, &place);
    let mut routing = routes.routing(view, &labels, &old);
    let mut plan = EndpointPlan {
        desired_state: DesiredState::empty(target.plane_ref(), &place),
        digest: crate::desired_state::digest(&routing.objects),
        status: None,
        trial: None,
        problems: [routing.refusals.clone(), routing.faults.clone()].concat(),
        notes: routing.notes.clone(),
    };
    if routing.faults.is_empty() {
        plan.status = routes.statuses(&routing.withheld).pop();
        plan.desired_state.objects = routing.objects;
        plan.follow(deployment.status.details.trial.as_ref(), endpoint.name());
    } else {
        routing.withheld.extend(exposure.unwanted.iter().cloned());
        plan.desired_state.objects = kept(old, &routing);
        plan.desired_state.freeze();
    }
    plan.desired_state.withheld = routing.withheld;
    Ok(plan)
}

impl EndpointPlan {
    /// Gives the Deployment's candidate its share of the routes.
    fn follow(&mut self, trial: Option<&Trial>, endpoint: &str) {
        let Some(Trial {
            stage,
            service,
            weight,
            ports,
            ..
        }) = trial.cloned()
        else {
            return;
        };
        canary::weigh(&mut self.desired_state.objects, &service, weight, |_, _| {
            ports.get(endpoint).copied()
        });
        self.trial = Some(Trial {
            stage,
            service,
            weight,
            ..Default::default()
        });
    }
}

/// The `old` objects, with only the changes that close routes. Where none are recorded, it is the protection alone.
fn kept(old: Vec<Manifest>, routing: &Routing) -> Vec<Manifest> {
    if old.is_empty() {
        return closing::guards(routing, |_| true);
    }
    let mut objects = closing::secure(old, routing);
    canary::withdraw_any(&mut objects);
    objects
}

fn serving(spec: &EndpointSpec, component: &Component, service: &str) -> Result<Serving, Problem> {
    let (backend, served_at) = Backend::of_endpoint("spec", spec, service)?;
    let base_path =
        if component.spec.r#type == "WebApplication" && spec.r#type != EndpointType::Grpc {
            None
        } else {
            Some(BasePath::parse(
                "",
                spec.backend_ref.base_path.as_deref().unwrap_or_default(),
            )?)
        };
    Ok(Serving {
        r#type: spec.r#type,
        backend,
        base_path,
        served_at,
        timeout: check::timeout("spec.timeout", &spec.timeout)?,
    })
}

/// The exposure of one Endpoint at each level that it asks for, with no domain yet.
fn gates(
    place: &Place,
    endpoint: &Endpoint,
    serving: Result<Serving, Problem>,
    is_delivered: impl Fn(&str) -> bool,
) -> Exposure {
    let mut exposure = Exposure {
        name: endpoint.name().into(),
        ..Default::default()
    };
    let asked = Level::of_endpoint(&endpoint.spec);
    let mut gates = Vec::new();
    for level in Level::ALL {
        let field = format!("spec.networkVisibilities.{}", level.word());
        let names = RouteNames::alike(names::name(&[place.gateway(level), endpoint.name()]));
        match asked.iter().find(|(other, _)| *other == level) {
            None => exposure.unwanted.push(names.route),
            Some(_) if !endpoint.spec.r#type.is_routable() => exposure
                .notes
                .push(format!("{field}: TCP and UDP stay at project level")),
            Some((_, visibility)) => {
                let users = users_secret(endpoint.name(), level);
                let policy = policy(&field, place, visibility, &users, &is_delivered);
                gates.push(Gate {
                    level,
                    names,
                    policy,
                });
            }
        }
    }
    exposure.endpoints.push(Exposed {
        name: endpoint.logical_name().into(),
        field: "spec".into(),
        serving,
        gates,
        class: None,
        domains: Vec::new(),
    });
    exposure
}

/// `users` is the Secret for basic authentication.
fn policy(
    field: &str,
    place: &Place,
    visibility: &Visibility,
    users: &str,
    is_delivered: impl Fn(&str) -> bool,
) -> Policy {
    let security = place
        .settings
        .gateway
        .as_ref()
        .and_then(|gateway| gateway.security.as_ref());
    let keys = security.and_then(|security| Some(security.remote_jwks.as_ref()?.uri.as_str()));
    let mut policy = Policy::of_endpoint(
        field,
        visibility,
        keys.filter(|keys| !keys.is_empty()),
        users,
    );
    let has_users = policy
        .protection
        .as_ref()
        .is_ok_and(|protection| protection.users.is_some());
    if has_users && !is_delivered(users) {
        let cause = format!(
            "{field}: its users' passwords are not on the plane; each needs a Secret with the project's label and the key password"
        );
        policy.protection = Err(Problem::waiting(Reason::SecretNotFound, cause));
    }
    policy
}

/// The addresses that the Endpoints in `scopes` report for `target`.
pub fn offers(view: &View, scopes: &[Scope], target: &Target) -> Vec<EndpointStatus> {
    let here = target.environment.logical_name();
    let mut offers = Vec::new();
    for endpoint in scopes
        .iter()
        .flat_map(|scope| view.list::<EndpointSpec>(scope))
    {
        let environment = endpoint.label(labels::ENVIRONMENT);
        if environment.is_some_and(|name| view.is_same_environment(here, name)) {
            offers.extend(endpoint.status.details.running.endpoints.clone());
        }
    }
    offers
}
