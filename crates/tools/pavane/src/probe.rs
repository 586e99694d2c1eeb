//! A real request through a plane's public gateway. It enters at a proxy's pod, so it needs neither DNS nor a way to the balancer.

use std::{net::Ipv4Addr, time::Duration};

use anyhow::{Context, Result};
use api_types::{DataPlane, Kind, Running, decode};
use hierarchy::Scope;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::ListParams};
use operations::{ControlPlane, check::Verdict};
use render::{Level, Place, gateway::Dialect, network::PROXY_LABEL};
use tokio::net::TcpListener;
use ureq::{http::Uri, tls::TlsConfig};

use crate::cluster::{refused, refused_stream};

const TIMEOUT: Duration = Duration::from_secs(5);
/// A component may have no pod, or its own reasons to fail, so several are asked.
const MOST_ADDRESSES: usize = 5;

/// A proxy's pod, and its port for the public Gateway.
pub struct Probe {
    pods: Api<Pod>,
    pod: String,
    port: u16,
}

impl Probe {
    /// `None` if no such pod runs.
    pub async fn find(client: &Client, plane: &DataPlane) -> Result<Option<Self>> {
        let place = Place {
            plane: plane.spec.clone(),
            found: plane.status.details.clone(),
            ..Default::default()
        };
        let port = place
            .found_gateway(Level::Public)
            .and_then(|found| found.https_port)
            .unwrap_or(443);
        let (selector, port) = match place.dialect(Level::Public) {
            Dialect::Traefik => (format!("{PROXY_LABEL}=traefik"), port),
            // Its proxies listen that much higher in place of a privileged port.
            Dialect::Envoy => (
                format!(
                    "gateway.envoyproxy.io/owning-gateway-name={}",
                    place.gateway(Level::Public)
                ),
                if port < 1024 { port + 10_000 } else { port },
            ),
            _ => return Ok(None),
        };
        let running = ListParams::default()
            .labels(&selector)
            .fields("status.phase=Running");
        let pods = Api::<Pod>::all(client.clone())
            .list(&running)
            .await
            .map_err(refused)?;
        let port = port.try_into()?;
        Ok(pods
            .iter()
            .find(|pod| pod.metadata.deletion_timestamp.is_none())
            .map(|pod| Self {
                pods: Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default()),
                pod: pod.name_any(),
                port,
            }))
    }

    /// The status of a HEAD request.
    pub async fn ask(&self, address: &str) -> Result<u16> {
        let address: Uri = address.parse()?;
        let mut forwarder = self
            .pods
            .portforward(&self.pod, &[self.port])
            .await
            .map_err(refused_stream)?;
        let mut remote = forwarder
            .take_stream(self.port)
            .context("the plane opened no stream")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("https://{}{}", listener.local_addr()?, address.path());
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut listener.accept().await?.0, &mut remote).await
        });
        sandbox::in_background(move || {
            // The API server vouches for the pod, whose certificate may still be on its way.
            let tls = TlsConfig::builder().disable_verification(true).build();
            let config = sandbox::http::agent()
                .tls_config(tls)
                .proxy(None)
                .max_redirects(0)
                .http_status_as_error(false);
            let request = config
                .timeout_global(Some(TIMEOUT))
                .build()
                .new_agent()
                .head(url);
            Ok(request
                .header("host", address.host().unwrap_or_default())
                .call()?
                .status()
                .as_u16())
        })
        .await
    }
}

/// The public addresses on this plane that are Ready and speak HTTP.
fn addresses(control: &ControlPlane, plane: &DataPlane) -> Vec<String> {
    let kinds = [
        Kind::ServiceBinding,
        Kind::WebApplicationBinding,
        Kind::ComponentBinding,
        Kind::Deployment,
    ];
    let all = control
        .read
        .summaries_of(&kinds, &Scope::organization())
        .into_iter();
    let here = all.filter(|found| {
        let target = control.read.main_target(&found.lineage.environment);
        found.readiness().is_ok() && target.is_ok_and(|target| target.plane.name() == plane.name())
    });
    let endpoints = here.flat_map(|found| {
        decode::<Running>(&control.manifest(&found)["status"])
            .unwrap_or_default()
            .endpoints
    });
    let public = endpoints
        .filter(|endpoint| endpoint.r#type != api_types::EndpointType::Grpc)
        .filter_map(|endpoint| endpoint.public?.uri);
    public.take(MOST_ADDRESSES).collect()
}

/// Whether a request reaches a component's pod.
pub async fn prove(
    control: &ControlPlane,
    client: &Client,
    plane: &DataPlane,
) -> (Verdict, String) {
    let probe = match Probe::find(client, plane).await {
        Ok(Some(probe)) => probe,
        Ok(None) => {
            return (
                Verdict::Skipped,
                "no pod of Traefik or Envoy Gateway was found".into(),
            );
        }
        Err(error) => return (Verdict::Unknown, format!("{error:#}")),
    };
    let mut outcome = (
        Verdict::Skipped,
        "no component has a public address to ask".into(),
    );
    for address in addresses(control, plane) {
        let failure = match probe.ask(&address).await {
            Ok(status @ (401 | 403 | 404 | 429)) => {
                outcome = (
                    Verdict::Unknown,
                    format!("{address} answers {status}, which may be the gateway's own word"),
                );
                continue;
            }
            Ok(status @ 502..=504) => status.to_string(),
            Ok(status) => return (Verdict::Ok, format!("{address} answers {status}")),
            Err(error) if error.is::<ureq::Error>() => format!("nothing ({error})"),
            Err(error) => return (Verdict::Unknown, format!("{error:#}")),
        };
        if outcome.0 != Verdict::Unknown {
            let fix = "see whether the Gateway's port is the proxy's, and whether the network policy admits the proxy";
            outcome = (
                Verdict::Failed,
                format!("{address} answers {failure}; {fix}"),
            );
        }
    }
    outcome
}
