//! What has moved to the crate `plan`.

#[deprecated = "use plan::Planner"]
pub type Planner = plan::Planner;
