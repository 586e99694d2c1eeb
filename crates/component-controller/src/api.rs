//! API and APIBinding. Their routes are rendered with the component's ServiceBinding, so these only report.

use api_types::{
    API, APIBinding, ApiBindingSpec, ApiClassSpec, ApiSpec, Kind, Problem, ReleaseSpec, ServiceBindingSpec,
};
use controller_kit::{Cx, Reader, Ready, Reconciler};
use hierarchy::Scope;
use rules::Checked;

use crate::exposure::Exposure;

/// Where an API's binding in this environment has published it.
fn address(read: &Reader, api: &str, environment: &str) -> Option<String> {
    let meant = |name: &str| read.resolve(Kind::Environment, &Scope::organization(), name).ok();
    let (own, bindings) = (meant(environment)?, read.list::<ApiBindingSpec>(&Scope::referring("spec", api)));
    let here = bindings.iter().find(|binding| meant(&binding.spec.environment_name).as_ref() == Some(&own))?;
    here.status.details.address.clone()
}

pub struct Apis;

impl Reconciler for Apis {
    type Spec = ApiSpec;

    async fn reconcile(&self, cx: &mut Cx<ApiSpec>, api: &API) -> Result<Ready, Problem> {
        api.spec.check()?;
        cx.living_component(&api.spec.owner.project_name, &api.spec.owner.component_name)?;
        cx.status.details.address = address(cx, api.name(), &api.spec.environment_name);
        Ok(Ready::new("APIAccepted", "it is exposed wherever an APIBinding names it"))
    }
}

pub struct ApiBindings;

impl Reconciler for ApiBindings {
    type Spec = ApiBindingSpec;

    async fn reconcile(&self, cx: &mut Cx<ApiBindingSpec>, binding: &APIBinding) -> Result<Ready, Problem> {
        let spec = &binding.spec;
        cx.status.details.address = None;
        spec.release_state.check_active().map_err(|problem| problem.within("it has no routes"))?;
        let api = cx.get::<ApiSpec>(&spec.api_name).ok_or_else(|| Problem::not_found(Kind::API, &spec.api_name))?;
        let stage = cx.stage(&spec.environment_name)?;
        cx.named::<ApiClassSpec>(&spec.api_class_name)?;
        let services = cx.list::<ServiceBindingSpec>(&Scope::owner(&api.spec.owner));
        let absent = || {
            Problem::waiting(
                "ServiceBindingNotFound",
                format!(
                    "{} runs no service in {}; deploy it there",
                    api.spec.owner.component_name, spec.environment_name
                ),
            )
        };
        let service =
            services.iter().find(|service| stage.answers_to(&service.spec.common.environment)).ok_or_else(absent)?;
        cx.outline(Kind::ServiceBinding, service.name()).ok_or_else(absent)?.readiness()?;
        // This object is no part of the Binding's generation, so only the Release shows whether its routes are there.
        let (exposure, release) = (Exposure::of(cx, service, &stage), cx.get::<ReleaseSpec>(service.name()));
        let held = release.as_ref().filter(|release| release.is_ready()).map(|release| release.spec.objects());
        let is_published = held.is_some_and(|held| {
            let routing = exposure.routing(cx, &held);
            routing.faults.is_empty()
                && routing.refusals.is_empty()
                && routing.objects.iter().all(|object| held.contains(object))
        });
        let endpoint =
            exposure.statuses(&[]).into_iter().find(|endpoint| is_published && endpoint.name == api.logical_name());
        let pending = || {
            Problem::progressing("ResourceHealthProgressing", format!("waiting for ServiceBinding {}", service.name()))
        };
        cx.status.details.address = endpoint.ok_or_else(pending)?.widest();
        Ok(Ready::new("ResourcesActive", format!("exposed in {}", spec.environment_name)))
    }
}

#[cfg(test)]
mod tests {
    use api_types::{API_VERSION, labels};
    use controller_kit::Store;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_apis_address_is_found_under_either_name_of_its_environment() {
        let binding = json!({ "apiName": "api", "apiClassName": "c", "environmentName": "dev" });
        let store = Store::of([
            ("Environment", "first", json!({ labels::NAME: "dev" }), json!({})),
            ("Environment", "second", json!({}), json!({})),
            ("APIBinding", "bound", json!({}), binding),
        ].map(|(kind, name, labels, spec)| {
            let metadata = json!({ "name": name, "namespace": "org", "labels": labels });
            json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec, "status": { "address": "here" } })
        }));
        let addresses = ["dev", "first", "second"].map(|name| address(&Reader::detached(&store, "org"), "api", name));
        assert_eq!(addresses, [Some("here".into()), Some("here".into()), None]);
    }
}
