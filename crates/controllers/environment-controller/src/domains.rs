//! Where projects are isolated, an own domain needs an entry in `allowedDomains`.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    AllowedDomain, DataPlaneSpec, Kind, OrganizationSpec, Problem, Running, Spec, decode,
};
use controller_runtime::{Cx, Writer};
use hierarchy::Summary;
use serde_json::json;

/// Whether the plane's domains are restricted. When that begins, by an upgrade or by `isolateProjects`, those in use
/// get their entries first, so that none stops answering.
pub async fn restrict<S: Spec>(
    cx: &Cx<S>,
    plane: &DataPlaneSpec,
    was_restricted: bool,
) -> Result<bool, Problem> {
    let organization = cx.get::<OrganizationSpec>(cx.namespace());
    let is_restricted = organization.map_or(was_restricted, |found| found.spec.isolate_projects);
    if is_restricted && !was_restricted && plane.gateway.allowed_domains.is_empty() {
        let in_use = in_use(cx).await?;
        if !in_use.is_empty() {
            let version = &cx.object().metadata.resource_version;
            let patch = json!({ "metadata": { "resourceVersion": version }, "spec": { "gateway": { "allowedDomains": in_use } } });
            cx.write
                .merge(
                    Kind::DataPlane,
                    cx.namespace(),
                    &cx.summary.name,
                    &patch,
                    true,
                )
                .await?;
        }
    }
    Ok(is_restricted)
}

/// Asks the server, since this service caches no addresses.
async fn in_use<S: Spec>(cx: &Cx<S>) -> Result<Vec<AllowedDomain>, Problem> {
    let mut projects = BTreeMap::<String, BTreeSet<String>>::new();
    for kind in [
        Kind::ServiceBinding,
        Kind::WebApplicationBinding,
        Kind::Endpoint,
    ] {
        let api = cx.write.api(kind, cx.namespace());
        for object in Writer::call(
            format!("list {}", kind.plural()),
            api.list(&Default::default()),
        )
        .await?
        {
            let Summary { lineage, .. } = Summary::of(kind, &object.metadata, &object.data);
            let is_here = cx
                .main_target(&lineage.environment)
                .is_ok_and(|found| found.plane.name() == cx.summary.name);
            let status: Running = decode(&object.data["status"]).unwrap_or_default();
            if is_here {
                for address in status
                    .endpoints
                    .into_iter()
                    .flat_map(|endpoint| endpoint.domains)
                {
                    projects
                        .entry(address.host)
                        .or_default()
                        .insert(cx.project_name(&lineage.project));
                }
            }
        }
    }
    let entry = |(domain, projects): (String, BTreeSet<String>)| AllowedDomain {
        domain,
        projects: projects.into_iter().collect(),
    };
    Ok(projects.into_iter().map(entry).collect())
}
