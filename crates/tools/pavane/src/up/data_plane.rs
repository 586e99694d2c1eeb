//! Makes the node a data and build plane, with the objects of `charts/gateway` and `charts/data-plane`.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::{
    Api,
    runtime::wait::{await_condition, conditions},
};
use sandbox::{
    Authority, in_background,
    node::{ADDRESS, INTERNAL_SERVICE, REGISTRY_PORT},
    write_private,
};
use serde_json::{Value, json};

use crate::{
    charts::{self, Charts, GATEWAY_NAMESPACE, PLANE_NAMESPACE as NAMESPACE},
    cluster::Cluster,
    defaults::{self, ORGANIZATION_HOST, PUBLIC_HOST},
};

pub const REGISTRY_IMAGE: &str = "pavane/registry:local";
pub const PROMETHEUS_IMAGE: &str = "pavane/prometheus:local";
pub const TRAEFIK_IMAGE: &str = "pavane/traefik:local";
const STORED_LOGS: &str = include_str!("../../../../../deploy/stored-logs.yaml");
const TIMEOUT: Duration = Duration::from_secs(120);

/// What the DataPlane and the BuildPlane say of the node.
pub fn specs(port: u16, auth_host: Option<String>, has_logs: bool) -> [Value; 2] {
    let mut data = json!({
        "gateway": { "port": port, "authHost": auth_host },
        "registry": { "prefix": format!("localhost:{REGISTRY_PORT}") },
        "prometheus": charts::prometheus_in(NAMESPACE),
    });
    if has_logs {
        data["logs"] =
            json!({ "opensearch": { "url": "http://opensearch.logs:9200", "onPlane": true } });
    }
    [
        data,
        json!({ "registry": { "prefix": format!("registry.{NAMESPACE}.svc:5000"), "plainHttp": true } }),
    ]
}

/// The charts' objects. The authority of the gateways' certificate goes to `ca.crt`.
fn render(root: &Path, nodes: u8) -> Result<Vec<Value>> {
    let folder = root.join("gateway");
    let authority = Authority::open(&folder)?;
    write_private(&root.join("ca.crt"), &authority.pem)?;
    let hosts =
        [PUBLIC_HOST, ORGANIZATION_HOST, render::WEB_DOMAIN].map(|domain| format!("*.{domain}"));
    let (certificate, key) =
        authority.issue_for("gateway", "servers", &hosts.each_ref().map(String::as_str))?;
    let replicas = nodes.min(2);
    let gateway = json!({
        "image": TRAEFIK_IMAGE,
        "replicas": replicas,
        // The host's requests come from there, as a balancer's would.
        "trustedProxies": [ADDRESS],
        "internalService": { "clusterIP": INTERNAL_SERVICE },
        "args": ["--providers.providersThrottleDuration=50ms"],
    });
    let mut plane = json!({
        "auth": { "image": build_controller::STEP_IMAGE, "command": ["pavane", gateway_auth::NAME], "replicas": replicas },
        "tls": { "certificate": certificate, "key": key },
        "registry": { "enabled": true, "image": REGISTRY_IMAGE, "nodePort": REGISTRY_PORT },
        // The node has no cgroups, so its kubelet gives each container the whole machine's figures.
        "prometheus": { "enabled": true, "image": PROMETHEUS_IMAGE, "interval": "2s", "containerUsage": false },
    });
    render::overlay(&mut plane, charts::for_traefik());
    let charts = Charts::unpack()?;
    Ok([
        vec![defaults::namespace(GATEWAY_NAMESPACE)],
        charts.render("gateway", GATEWAY_NAMESPACE, &gateway)?,
        charts.render("data-plane", NAMESPACE, &plane)?,
    ]
    .concat())
}

/// Returns once all of it serves. Gives the address of `gateway-auth`.
pub async fn install(
    plane: &Cluster,
    root: &Path,
    nodes: u8,
    has_logs: bool,
) -> Result<Option<String>> {
    let folder = root.to_owned();
    for manifest in in_background(move || render(&folder, nodes)).await? {
        plane.apply(&manifest).await?;
    }
    let mut awaited = vec![
        (NAMESPACE, "registry"),
        (NAMESPACE, "prometheus"),
        (GATEWAY_NAMESPACE, "traefik"),
    ];
    if has_logs {
        for manifest in crate::manifests::parse("stored-logs.yaml", STORED_LOGS)? {
            plane.apply(&manifest.value).await?;
        }
        awaited.push(("logs", "opensearch"));
    }
    for (namespace, name) in awaited {
        let deployments = Api::<Deployment>::namespaced(plane.client.clone(), namespace);
        let serving = await_condition(deployments, name, conditions::is_deployment_completed());
        tokio::time::timeout(TIMEOUT, serving)
            .await
            .with_context(|| {
                format!(
                    "the pod of {name} does not run; the kubelet's log is in {}",
                    root.join("logs/node").display()
                )
            })??;
    }
    let auth = Api::<Service>::namespaced(plane.client.clone(), NAMESPACE)
        .get(gateway_auth::NAME)
        .await?;
    Ok(auth.spec.and_then(|spec| spec.cluster_ip))
}
