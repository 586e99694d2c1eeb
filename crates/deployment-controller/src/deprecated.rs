//! What has moved to the crate `plan`.

#[deprecated = "use plan::DeploymentPlan"]
pub type Context = plan::DeploymentPlan;
