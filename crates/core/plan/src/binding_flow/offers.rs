//! The endpoints of a component's Bindings and previews, as a caller sees them.

use api_types::{EndpointStatus, Kind, PreviewSpec, ReleaseSpec};
use hierarchy::{Scope, Target, View};

use super::{any::AnyBinding, exposure};
use crate::{Placement, offers::Caller, pipeline::routes};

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
        for summary in
            view.summaries_of(&[Kind::ServiceBinding, Kind::WebApplicationBinding], scope)
        {
            if is_here(&summary.lineage.environment)
                && let Some(Placement::Binding(binding)) = Placement::of(view, &summary)
            {
                offers.extend(of_binding(view, &binding, target, caller));
            }
        }
    }
    offers
}

/// From the Binding's spec and not its status, so that two components may call each other.
fn of_binding(
    view: &View,
    binding: &AnyBinding,
    target: &Target,
    caller: &Caller,
) -> Vec<EndpointStatus> {
    let (exposure, _) = exposure::read(view, binding, &binding.own_settings(view).application);
    let place = routes::place(view, &binding.common.owner, target);
    let mut endpoints = exposure.routes(view, &place).statuses(&[]);
    if caller.is_foreign
        && let Some(release) = view.get::<ReleaseSpec>(binding.name())
    {
        for endpoint in &mut endpoints {
            endpoint.hide_addresses(&release.status.details.taken_addresses);
        }
    }
    endpoints
}
