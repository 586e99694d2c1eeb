//! Lowers an Endpoint into routes and policies.

use std::sync::Arc;

use api_types::{
    Component, Endpoint, EndpointSpec, EndpointStatus, Kind, Problem, Reason, labels, names,
};
use hierarchy::{Scope, Summary, View};
use render::{
    Backend, BasePath, Level, Names, Place, Route, RouteNames, Routing, check,
    policy::{Policy, users_secret},
    project_address, statuses,
};

use crate::{
    DesiredState, ProjectNamespace, closing,
    deployment::own_settings,
    domains::{self, Stated},
};

pub struct EndpointPlan {
    pub desired_state: DesiredState,
    /// `None` where what runs stays as it is.
    pub status: Option<EndpointStatus>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

/// The logical name of the Deployment's Endpoint that a domain leads to.
pub(crate) fn endpoint_of(
    view: &View,
    deployment: &Summary,
    stated: &Stated,
) -> Result<String, Problem> {
    let mut all = view.list::<EndpointSpec>(
        &deployment
            .lineage
            .environment_scope()
            .deployment(&deployment.logical_name),
    );
    all.retain(|found| {
        let is_public = Level::of_endpoint(&found.spec)
            .iter()
            .any(|(level, _)| *level == Level::Public);
        is_public && found.spec.r#type.is_routable() && !found.is_deleting()
    });
    stated
        .endpoint(&Vec::from_iter(
            all.iter().map(|found| found.logical_name()),
        ))
        .map(String::from)
}

/// `is_delivered` says whether the project has put a Secret of that name on the plane.
pub fn routes_of(
    view: &View,
    summary: &Summary,
    endpoint: &Endpoint,
    is_delivered: impl Fn(&str) -> bool,
) -> Result<EndpointPlan, Problem> {
    let lineage = &summary.lineage;
    let spec = &endpoint.spec;
    let component: Arc<Component> =
        view.find(&Scope::project(&lineage.project), &lineage.component)?;
    let track = view.resolve(
        Kind::DeploymentTrack,
        &lineage.component_scope(),
        &lineage.track,
    )?;
    let deployment = view.require_not_deleting(
        Kind::Deployment,
        &lineage.environment_scope(),
        &lineage.deployment,
    )?;
    let destination = view.require_destination(&lineage.environment)?;
    let place = Place::new(
        &view.project_name(&lineage.project),
        &lineage.component,
        &destination.environment,
        &destination.plane,
    );
    let mut labels = place.labels();
    labels.extend(labels::of([
        ("deployment-track-name", &*lineage.track),
        ("deployment-name", &lineage.deployment),
        ("endpoint-name", &summary.logical_name),
    ]));

    let service = Names::of_track(component.name(), &track.name).service();
    let backend = Backend::of_endpoint("spec", spec, &service);
    let keys = place.settings.gateway.as_ref().and_then(|gateway| {
        Some(
            gateway
                .security
                .as_ref()?
                .remote_jwks
                .as_ref()?
                .uri
                .as_str(),
        )
    });
    let all_domains = view
        .full_object(&deployment)
        .map(|whole| own_settings(view, &deployment, &whole).application.domains)
        .unwrap_or_default();
    let is_ours = |stated: &Stated| {
        endpoint_of(view, &deployment, stated).is_ok_and(|name| name == summary.logical_name)
    };
    let own_domains = Vec::from_iter(domains::stated(&all_domains).filter(is_ours));
    let route_names =
        |level| RouteNames::alike(names::name(&[place.gateway(level), endpoint.name()]));
    let mut routing = Routing::default();
    let mut routes = Vec::new();
    for (level, visibility) in Level::of_endpoint(spec) {
        let field = format!("spec.networkVisibilities.{}", level.word());
        if !spec.r#type.is_routable() {
            routing.notes.extend(
                spec.network_visibilities
                    .as_ref()
                    .map(|_| format!("{field}: TCP and UDP stay at project level")),
            );
            continue;
        }
        let users = users_secret(endpoint.name(), level);
        let mut policy = Policy::of_endpoint(
            &field,
            &visibility,
            keys.filter(|keys| !keys.is_empty()),
            &users,
        );
        if policy
            .protection
            .as_ref()
            .is_ok_and(|protection| protection.users.is_some())
            && !is_delivered(&users)
        {
            let cause = format!(
                "{field}: its users' passwords are not on the plane; each needs a Secret with the project's label and the key password"
            );
            policy.protection = Err(Problem::waiting(Reason::SecretNotFound, cause));
        }
        let names = route_names(level);
        let route = backend.clone().and_then(|(backend, served_at)| {
            if component.spec.r#type == "WebApplication"
                && spec.r#type != api_types::EndpointType::Grpc
            {
                Route::web(&place, names.clone(), level, backend)
            } else {
                let base_path = BasePath::parse(
                    "",
                    spec.backend_ref.base_path.as_deref().unwrap_or_default(),
                )?;
                Route::api(
                    &place,
                    names.clone(),
                    level,
                    spec.r#type,
                    [&base_path, &served_at],
                    backend,
                )
            }
        });
        let route = route.and_then(|mut route| {
            route.timeout = check::timeout("spec.timeout", &spec.timeout)?;
            Ok(route)
        });
        let mut at_this_level = Vec::from_iter(route.clone());
        if let Err(problem) = &route {
            routing.fail(&names.route, &policy, problem.clone());
        }
        if level == Level::Public {
            for stated in &own_domains {
                let id = RouteNames::of_domain(endpoint.name(), stated.domain).route;
                match route
                    .as_ref()
                    .map(|public| stated.route(view, &place, endpoint.name(), public))
                {
                    Ok(Ok(own)) => at_this_level.push(own),
                    Ok(Err(problem)) => routing.refuse_domain(&id, problem),
                    Err(problem) => routing.fail(&id, &policy, problem.clone()),
                }
            }
        }
        for route in &at_this_level {
            routing.add(&place, &labels, route, &policy);
        }
        routes.extend(at_this_level);
    }
    routes.retain(|route| routing.publishes(route));
    routing.faults.extend(backend.clone().err());

    let sound = routing.faults.is_empty();
    if !sound {
        let wanted = Level::of_endpoint(spec);
        let unwanted = Level::ALL
            .into_iter()
            .filter(|level| wanted.iter().all(|(other, _)| other != level));
        routing
            .withheld
            .extend(unwanted.map(|level| route_names(level).route));
    }
    let inside = backend.ok().and_then(|(backend, path)| match backend {
        Backend::Service { port, .. } => Some(project_address(spec.r#type, &service, port, &path)),
        Backend::Outside { .. } => None,
    });
    let desired_state = DesiredState {
        plane: destination.plane_ref(),
        own_namespaces: vec![ProjectNamespace::new(
            &place.organization,
            &place.project,
            &place.environment,
        )],
        objects: if sound {
            routing.objects
        } else {
            closing::guards(&routing, |_| true)
        },
        frozen: Vec::from_iter((!sound).then(|| place.namespace())),
        withheld: routing.withheld,
        ..Default::default()
    };
    let status = sound.then(|| statuses(&summary.logical_name, spec.r#type, inside, &routes));
    Ok(EndpointPlan {
        desired_state,
        status,
        problems: [routing.refusals, routing.faults].concat(),
        notes: routing.notes,
    })
}
