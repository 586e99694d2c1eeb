//! What has moved to the crate `plan`.

use api_types::{Endpoint, Problem};
use controller_kit::Reader;
use hierarchy::Summary;
use plan::EndpointPlan;

#[deprecated = "use plan::EndpointPlan"]
pub type Plan = EndpointPlan;

#[deprecated = "use plan::routes_of"]
pub fn plan(
    read: &Reader,
    summary: &Summary,
    endpoint: &Endpoint,
    is_delivered: impl Fn(&str) -> bool,
) -> Result<EndpointPlan, Problem> {
    plan::routes_of(read, summary, endpoint, is_delivered)
}
