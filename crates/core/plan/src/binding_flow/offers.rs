//! The endpoints of a component's Bindings and previews, as a caller sees them.

use api_types::{Application, EndpointStatus, Kind, PreviewSpec, ReleaseSpec};
use hierarchy::{Scope, Target, View};

use super::{any::AnyBinding, exposure, input};
use crate::{
    Placement,
    offers::Caller,
    pipeline::{merge::merge_application, routes},
};

/// Those of the caller's own pull request come first.
pub fn all(view: &View, scopes: &[Scope], target: &Target, caller: &Caller) -> Vec<EndpointStatus> {
    let is_here = |environment: &str| {
        view.is_same_environment(target.environment.logical_name(), environment)
    };
    let mut offers = Vec::new();
    if let Some(own) = caller.preview {
        for other in scopes
            .iter()
            .flat_map(|scope| view.list::<PreviewSpec>(scope))
        {
            let is_same_request =
                (&other.spec.repository, other.spec.number) == (&own.repository, own.number);
            if is_same_request && !other.is_deleting() {
                offers.extend(other.status.details.endpoints.clone());
            }
        }
    }
    for scope in scopes {
        for summary in view.summaries_of(
            &[
                Kind::ServiceBinding,
                Kind::WebApplicationBinding,
                Kind::ComponentBinding,
            ],
            scope,
        ) {
            if is_here(&summary.lineage.environment)
                && let Some(Placement::Binding(binding)) = Placement::of(view, &summary)
            {
                offers.extend(of_binding(view, &binding, target, caller));
            }
        }
    }
    offers
}

/// Whether the pods are those of the Binding's spec, or are about to be with nothing in between.
fn runs_its_spec(binding: &AnyBinding, application: &Application) -> bool {
    let Some(asked) = binding.status.details.record.asked() else {
        return true;
    };
    if asked.content == Some(binding.content()) {
        return asked.fate.is_running();
    }
    let has_a_gate = application.rollout.is_some() || application.hooks.is_some();
    !has_a_gate && binding.status.observed_generation != binding.metadata.generation
}

/// The stable version's endpoints, while those of the spec don't run. The rest are from the spec and not the status, so
/// that two components may call each other.
fn of_binding(
    view: &View,
    binding: &AnyBinding,
    target: &Target,
    caller: &Caller,
) -> Vec<EndpointStatus> {
    let own = binding.own_settings(view).application;
    let (exposure, _) = exposure::read(view, binding, &own);
    let place = routes::place(view, &binding.common.owner, target);
    let mut endpoints = exposure.routes(view, &place).statuses(&[]);
    if binding.kind == Kind::ComponentBinding {
        // While its type fails, what runs is what the status says.
        endpoints = input::unconnected(view, binding).map_or_else(
            |_| binding.status.details.endpoints.clone(),
            |rendered| rendered.endpoints,
        );
    }
    if caller.is_foreign
        && let Some(release) = view.get::<ReleaseSpec>(binding.name())
    {
        for endpoint in &mut endpoints {
            endpoint.hide_addresses(&release.status.details.taken_addresses);
        }
    }
    if !runs_its_spec(
        binding,
        &merge_application(binding.common.inherited_application.as_ref(), Some(&own)),
    ) {
        let stable = &binding.status.details.endpoints;
        endpoints.retain(|new| stable.iter().all(|old| old.name != new.name));
        endpoints.extend(stable.iter().cloned());
    }
    endpoints
}
