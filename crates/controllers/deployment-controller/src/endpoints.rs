//! Writes a Deployment's Endpoints.

use api_types::{Deployment, DeploymentSpec, Endpoint, EndpointSpec, Kind, Problem, labels};
use controller_runtime::Cx;
use plan::DeploymentPlan;

/// Creates or updates each of these Endpoints.
pub async fn ensure(cx: &Cx<DeploymentSpec>, wanted: &[Endpoint]) -> Result<(), Problem> {
    for endpoint in wanted {
        cx.write
            .ensure(cx.get(endpoint.name()).as_deref(), endpoint)
            .await?;
    }
    Ok(())
}

/// Makes the templates' Endpoints, and deletes those of templates that are gone.
pub async fn sync(cx: &Cx<DeploymentSpec>, plan: &DeploymentPlan) -> Result<(), Problem> {
    let wanted = plan.endpoints(cx)?;
    ensure(cx, &wanted).await?;
    for stale in plan.stale_endpoints(cx, &wanted) {
        if let Some(summary) = cx.summary(Kind::Endpoint, stale.name()) {
            cx.write.delete(&summary).await?;
        }
    }
    Ok(())
}

/// Passes on the wish to leave the plane untouched.
pub async fn orphan(cx: &Cx<DeploymentSpec>, deployment: &Deployment) -> Result<(), Problem> {
    for current in cx.list::<EndpointSpec>(
        &cx.summary
            .lineage
            .environment_scope()
            .deployment(deployment.logical_name()),
    ) {
        let mut orphaned = Endpoint::clone(&current);
        orphaned.set_annotation(labels::DELETION_POLICY, Some("orphan".into()));
        cx.write.ensure(Some(&current), &orphaned).await?;
    }
    Ok(())
}
