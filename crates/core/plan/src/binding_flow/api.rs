//! Where an API is published. Its routes are rendered with the component's ServiceBinding.

use api_types::{
    API, ApiBindingSpec, ApiClassSpec, ApiSpec, Kind, Problem, Reason, ReleaseSpec,
    ServiceBindingSpec,
};
use hierarchy::{Scope, View};

use super::exposure;
use crate::{AnyBinding, pipeline::routes};

/// The address that the API's binding in its own environment reports.
pub fn address_of_api(view: &View, api: &API) -> Option<String> {
    let bindings = view.list::<ApiBindingSpec>(&Scope::referring("spec", api.name()));
    let here = bindings.iter().find(|binding| {
        view.is_same_environment(&binding.spec.environment_name, &api.spec.environment_name)
    })?;
    here.status.details.address.clone()
}

/// `Ok` once the API's routes are on the plane.
pub fn address_of_api_binding(
    view: &View,
    spec: &ApiBindingSpec,
) -> Result<Option<String>, Problem> {
    spec.release_state
        .check_active()
        .map_err(|problem| problem.within("it has no routes"))?;
    let api = view
        .get::<ApiSpec>(&spec.api_name)
        .ok_or_else(|| Problem::not_found(Kind::API, &spec.api_name))?;
    let target = view.main_target(&spec.environment_name)?;
    view.named::<ApiClassSpec>(&spec.api_class_name)?;
    let absent = || {
        let message = format!(
            "{} runs no service in {}; deploy it there",
            api.spec.owner.component_name, spec.environment_name
        );
        Problem::waiting(Reason::NotFound(Kind::ServiceBinding), message)
    };
    let services = view.list::<ServiceBindingSpec>(&Scope::owner(&api.spec.owner));
    let service = services.iter().find(|service| {
        view.is_same_environment(&service.spec.common.environment, &spec.environment_name)
    });
    let service = service.ok_or_else(absent)?;
    view.summary(Kind::ServiceBinding, service.name())
        .ok_or_else(absent)?
        .readiness()?;

    // This object is no part of the Binding's generation, so only the Release shows whether its routes are there.
    let binding = AnyBinding::from(&**service);
    let (exposure, _) = exposure::read(view, &binding, &binding.own_settings(view).application);
    let place = routes::place(view, &binding.common.owner, &target);
    let mut routes = exposure.routes(view, &place);
    routes.keep_hosts(&mut service.status.details.former_hosts.clone());
    let release = view
        .get::<ReleaseSpec>(service.name())
        .filter(|release| release.is_ready());
    let is_published = release
        .map(|release| release.spec.objects())
        .is_some_and(|held| {
            let routing = routes.routing(view, &place.labels(), &held);
            routing.faults.is_empty()
                && routing.refusals.is_empty()
                && routing.objects.iter().all(|object| held.contains(object))
        });
    let endpoint = routes
        .statuses(&[])
        .into_iter()
        .find(|endpoint| is_published && endpoint.name == api.logical_name());
    let pending = || {
        Problem::progressing(
            Reason::ResourceHealthProgressing,
            format!("waiting for ServiceBinding {}", service.name()),
        )
    };
    Ok(endpoint.ok_or_else(pending)?.widest())
}
