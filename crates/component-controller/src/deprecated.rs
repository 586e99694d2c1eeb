//! What has moved to the crate `plan`.

use std::sync::Arc;

use api_types::{BindingSpec, Object, Problem, Release, Runnable, RunnableSpec, Workload};
use controller_kit::Reader;
use plan::ReleasePlan;

#[deprecated = "use plan::ReleasePlan"]
pub type Plan = ReleasePlan;

#[deprecated = "use plan::release_of"]
pub fn plan<S: BindingSpec>(
    read: &Reader,
    object: &Object<S>,
    current: Option<&Release>,
) -> Result<ReleasePlan, Problem> {
    plan::release_of(read, object, current)
}

#[deprecated = "use plan::binding_of"]
pub fn binding_of<S: RunnableSpec>(read: &Reader, object: &Object<S>) -> Result<Object<S::Binding>, Problem> {
    plan::binding_of(read, object)
}

#[deprecated = "use plan::workload_of"]
pub fn workload_of(read: &Reader, runnable: &Runnable) -> Result<Arc<Workload>, Problem> {
    plan::workload_of(read, runnable)
}
