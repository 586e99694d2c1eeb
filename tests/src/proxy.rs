//! A proxy on loopback in front of a plane, which can be made to misbehave.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use kube::Client;
use serde_json::json;
use tokio::sync::watch;

use crate::{Lab, block_on};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Sound,
    Slow,
    /// It takes requests, and neither answers them nor passes on what a watch brings.
    Silent,
    /// It answers requests, and holds back what a watch brings.
    Deaf,
    /// It answers with this status, and passes nothing on.
    Refusing(u16),
    /// It passes a request on, and answers with 500 whatever became of it.
    Forgetful,
}

pub struct Proxy {
    pub server: String,
    link: watch::Sender<Link>,
}

impl Proxy {
    /// In front of the lab's data plane. Only a bearer token gets through, since TLS ends here.
    pub fn start(lab: &Lab) -> Self {
        Self::before(lab, 1)
    }

    /// The same for plane 0 (control) or 1 (data).
    pub fn before(lab: &Lab, plane: usize) -> Self {
        let (certificate, key) = lab.platform.servers.lock()[plane]
            .as_ref()
            .unwrap()
            .authority
            .issue("proxy", "servers")
            .unwrap();
        let identity = Arc::<controller_runtime::tls::Identity>::default();
        let link = watch::Sender::new(Link::Sound);
        identity
            .replace(certificate.as_bytes(), key.as_bytes())
            .unwrap();
        let client = [&lab.control, &lab.data][plane]
            .with_token(None)
            .cluster
            .client;
        let state = link.subscribe();
        block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let server = format!("https://{}", listener.local_addr().unwrap());
            let router = axum::Router::new()
                .fallback(move |request| forward(client.clone(), state.clone(), request));
            tokio::spawn(controller_runtime::tls::serve(listener, identity, router));
            Self { server, link }
        })
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// Makes a plane, given as `Kind/name`, go through this proxy, with the token of a new administrator.
    pub fn carry(&self, lab: &Lab, plane: &str) {
        let account = format!("admin-{:x}", fastrand::u32(..));
        let binding = format!(
            "{{roleRef: {{kind: ClusterRole, name: cluster-admin}}, subjects: [{{kind: ServiceAccount, name: {account}, namespace: default}}]}}"
        );
        let data = lab.data.within("default");
        data.apply(&crate::objects::object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            &account,
            &binding,
        ));
        let secret = json!({ "token": data.token(&account, &[]), "ca.crt": lab.platform.servers.lock()[1].as_ref().unwrap().authority.pem });
        lab.apply([crate::objects::with(
            crate::objects::secret(&account, secret),
            "metadata: {labels: null}",
        )]);
        let cluster = json!({ "server": self.server, "tls": { "ca": { "secretRef": account } }, "auth": { "mtls": null, "bearerToken": { "secretRef": account } } });
        crate::eventually(|| {
            lab.control.try_patch(
                plane,
                None,
                json!({ "spec": { "kubernetesCluster": cluster } }),
            )
        });
    }
}

fn refusal(code: u16) -> Response {
    let status = json!({ "kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "the proxy refuses", "code": code });
    (StatusCode::from_u16(code).unwrap(), axum::Json(status)).into_response()
}

async fn audible(mut link: watch::Receiver<Link>, is_watch: bool) -> Link {
    let is_held = |link: &Link| *link == Link::Silent || (is_watch && *link == Link::Deaf);
    link.wait_for(|link| !is_held(link))
        .await
        .map_or(Link::Refusing(503), |link| *link)
}

async fn forward(client: Client, link: watch::Receiver<Link>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return refusal(400);
    };
    let is_watch = head
        .uri
        .query()
        .is_some_and(|query| query.contains("watch=true"));
    let now = audible(link.clone(), is_watch).await;
    match now {
        Link::Refusing(code) => return refusal(code),
        Link::Slow => tokio::time::sleep(Duration::from_millis(300)).await,
        _ => {}
    }
    match client.send(Request::from_parts(head, body.into())).await {
        Ok(response) if now != Link::Forgetful => response.map(|body| {
            let held =
                move |chunk| futures::FutureExt::map(audible(link.clone(), is_watch), |_| chunk);
            Body::from_stream(Body::new(body).into_data_stream().then(held))
        }),
        _ => refusal(500),
    }
}
