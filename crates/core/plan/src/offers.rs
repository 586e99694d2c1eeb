//! The endpoints that a component offers to its callers in one environment, whichever flow runs it.

use api_types::{EndpointStatus, PreviewSpec};
use hierarchy::{Scope, Target, View};

use crate::{binding_flow, track_flow};

/// Who asks.
pub struct Caller<'a> {
    /// Whether it is in another project. It then gets no address that a third component has taken.
    pub is_foreign: bool,
    pub preview: Option<&'a PreviewSpec>,
}

/// What the component with these `scopes` offers on `target`. Of two of one name, the first counts.
pub fn all(view: &View, scopes: &[Scope], target: &Target, caller: &Caller) -> Vec<EndpointStatus> {
    let mut offers = binding_flow::offers::all(view, scopes, target, caller);
    offers.extend(track_flow::endpoint::offers(view, scopes, target));
    offers
}
