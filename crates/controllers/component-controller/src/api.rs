//! API and APIBinding. Their routes are rendered with the component's ServiceBinding, so these only report.

use api_types::{API, APIBinding, ApiBindingSpec, ApiSpec, Problem, Reason};
use controller_runtime::{Cx, Ready, Reconciler};
use validation::Checked;

pub struct Apis;

impl Reconciler for Apis {
    type Spec = ApiSpec;

    async fn reconcile(&self, cx: &mut Cx<ApiSpec>, api: &API) -> Result<Ready, Problem> {
        api.spec.check()?;
        cx.require_component(&api.spec.owner.project_name, &api.spec.owner.component_name)?;
        cx.status.details.address = plan::address_of_api(cx, api);
        Ok(Ready::new(
            Reason::APIAccepted,
            "it is exposed wherever an APIBinding names it",
        ))
    }
}

pub struct ApiBindings;

impl Reconciler for ApiBindings {
    type Spec = ApiBindingSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<ApiBindingSpec>,
        binding: &APIBinding,
    ) -> Result<Ready, Problem> {
        cx.status.details.address = None;
        cx.status.details.address = plan::address_of_api_binding(cx, &binding.spec)?;
        Ok(Ready::new(
            Reason::ResourcesActive,
            format!("exposed in {}", binding.spec.environment_name),
        ))
    }
}
