//! HTTP to a Service's pod through its plane's API server. That works through an agent too, and the pod need listen
//! only on its own loopback, where no project reaches it.

use http_body_util::{BodyExt, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use k8s_openapi::{
    api::core::v1::{Pod, Service},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::{Api, Client, ResourceExt, api::ListParams};
use kube_cache::describe;
use service_runtime::web::{Answer, MOST_BYTES};
use url::Url;

pub struct Forward(SendRequest<String>);

/// The port of a pod that a Service's port leads to.
fn target_port(service: &Service, port: u16, pod: &Pod) -> Option<u16> {
    let mut ports = service.spec.as_ref()?.ports.iter().flatten();
    let number = match &ports
        .find(|found| found.port == i32::from(port))?
        .target_port
    {
        Some(IntOrString::Int(number)) => *number,
        Some(IntOrString::String(name)) => {
            let containers = pod.spec.as_ref()?.containers.iter();
            let mut ports = containers.flat_map(|container| container.ports.iter().flatten());
            ports
                .find(|found| found.name.as_ref() == Some(name))?
                .container_port
        }
        None => port.into(),
    };
    number.try_into().ok()
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|found| found.type_ == "Ready" && found.status == "True")
}

impl Forward {
    /// A connection to a ready pod of the Service that `url` names.
    pub async fn open(plane: Client, url: &Url) -> Result<Self, String> {
        let (name, namespace) = render::check::service_of(url)?;
        let services = Api::<Service>::namespaced(plane.clone(), namespace);
        let service = services.get(name).await.map_err(|error| describe(&error))?;
        let selector = service
            .spec
            .iter()
            .flat_map(|spec| spec.selector.iter().flatten());
        let selector =
            Vec::from_iter(selector.map(|(key, value)| format!("{key}={value}"))).join(",");
        let pods = Api::<Pod>::namespaced(plane, namespace);
        let listed = pods
            .list(&ListParams::default().labels(&selector).match_any())
            .await;
        let mut all = listed.map_err(|error| describe(&error))?.into_iter();
        let pod = all.find(|pod| !selector.is_empty() && is_ready(pod));
        let pod = pod.ok_or(format!("the Service {name} has no pod that is ready"))?;
        let port = target_port(&service, url.port().unwrap_or(80), &pod);
        let port = port.ok_or(format!("the Service {name} lacks that port"))?;

        let forwarded = pods.portforward(&pod.name_any(), &[port]).await;
        let mut forwarder = forwarded.map_err(|error| describe(&error))?;
        let stream = forwarder
            .take_stream(port)
            .ok_or("the plane opened no stream")?;
        let (sender, connection) = handshake(TokioIo::new(stream))
            .await
            .map_err(|error| error.to_string())?;
        tokio::spawn(async move {
            let _ = connection.await;
            forwarder.abort();
        });
        Ok(Self(sender))
    }

    /// Sends a request, and reads its whole answer.
    pub async fn send(&mut self, request: http::Request<String>) -> Result<Answer, String> {
        let broken = |error: hyper::Error| format!("it can't be reached: {error}");
        self.0.ready().await.map_err(broken)?;
        let (head, body) = self
            .0
            .send_request(request)
            .await
            .map_err(broken)?
            .into_parts();
        let body = Limited::new(body, MOST_BYTES).collect().await;
        let body = body.map_err(|error| format!("its answer is not whole: {error}"))?;
        Ok(Answer {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes().into(),
        })
    }
}
