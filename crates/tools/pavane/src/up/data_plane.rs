//! Makes the node a data and build plane, with the objects of `charts/data-plane`.

use std::{path::Path, process::Command, time::Duration};

use anyhow::{Context, Result};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::{
    Api,
    runtime::wait::{await_condition, conditions},
};
use sandbox::{
    Authority, in_background,
    node::{HTTP_LISTENER, INTERNAL_LISTENER, PUBLIC_LISTENER, REGISTRY_PORT},
    output, programs, write_private,
};
use serde_json::{Value, json};

use crate::{
    cluster::Cluster,
    defaults::{ORGANIZATION_HOST, PUBLIC_HOST},
    manifests,
};

pub const REGISTRY_IMAGE: &str = "pavane/registry:local";
const NAMESPACE: &str = "openchoreo-data-plane";
const TIMEOUT: Duration = Duration::from_secs(120);

macro_rules! chart {
    ($($file:literal),*) => { &[$(($file, include_str!(concat!("../../../../../charts/data-plane/", $file)))),*] };
}

const CHART: &[(&str, &str)] = chart!(
    "Chart.yaml",
    "values.yaml",
    "values.schema.json",
    "templates/auth.yaml",
    "templates/gateways.yaml",
    "templates/registry.yaml"
);

/// What the DataPlane and the BuildPlane say of the node.
pub fn specs(port: u16, auth_host: Option<String>) -> [Value; 2] {
    [
        json!({ "gateway": { "port": port, "authHost": auth_host }, "registry": { "prefix": format!("localhost:{REGISTRY_PORT}") } }),
        json!({ "registry": { "prefix": format!("registry.{NAMESPACE}.svc:5000"), "plainHttp": true } }),
    ]
}

/// The chart's objects. The authority of the gateways' certificate goes to `ca.crt`.
fn render(root: &Path) -> Result<String> {
    let folder = root.join("gateway");
    let authority = Authority::open(&folder)?;
    write_private(&root.join("ca.crt"), &authority.pem)?;
    let hosts =
        [PUBLIC_HOST, ORGANIZATION_HOST, render::WEB_DOMAIN].map(|domain| format!("*.{domain}"));
    let (certificate, key) =
        authority.issue_for("gateway", "servers", &hosts.each_ref().map(String::as_str))?;
    let values = json!({
        "gatewayClass": { "controllerName": render::gateway::TRAEFIK_CONTROLLER },
        "public": { "port": PUBLIC_LISTENER, "httpPort": HTTP_LISTENER },
        "auth": { "image": build_controller::STEP_IMAGE, "command": ["pavane", gateway_auth::NAME], "replicas": 1 },
        "organization": { "port": INTERNAL_LISTENER },
        "tls": { "certificate": certificate, "key": key },
        "registry": { "enabled": true, "image": REGISTRY_IMAGE, "nodePort": REGISTRY_PORT },
    });
    write_private(&folder.join("values.json"), values.to_string())?;
    for (file, content) in CHART {
        write_private(&folder.join("chart").join(file), content)?;
    }
    let mut helm = Command::new(programs::find("helm")?);
    output(helm.current_dir(folder).args([
        "template",
        "./chart",
        "--values=values.json",
        "--kube-version=1.34.0",
    ]))
}

/// Returns once the registry serves, which shows that pods run. Gives the address of `gateway-auth`.
pub async fn install(plane: &Cluster, root: &Path) -> Result<Option<String>> {
    let folder = root.to_owned();
    let rendered = in_background(move || render(&folder)).await?;
    for manifest in manifests::parse("charts/data-plane", &rendered)? {
        plane.apply(&manifest.value).await?;
    }
    let deployments = Api::<Deployment>::namespaced(plane.client.clone(), NAMESPACE);
    let serving = await_condition(
        deployments,
        "registry",
        conditions::is_deployment_completed(),
    );
    tokio::time::timeout(TIMEOUT, serving)
        .await
        .with_context(|| {
            format!(
                "the registry's pod does not run; the kubelet's log is in {}",
                root.join("logs/node").display()
            )
        })??;
    let auth = Api::<Service>::namespaced(plane.client.clone(), NAMESPACE)
        .get(gateway_auth::NAME)
        .await?;
    Ok(auth.spec.and_then(|spec| spec.cluster_ip))
}
