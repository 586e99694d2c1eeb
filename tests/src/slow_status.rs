//! A webhook that can hold up every write of a status on the control plane.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::Json;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{Lab, block_on, objects};

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Prompt,
    Slow,
    Held,
}

pub struct SlowStatus {
    pace: watch::Sender<Pace>,
    waiting: Arc<AtomicUsize>,
}

impl SlowStatus {
    /// For the status of `resource`, which may be `*`.
    pub fn start(lab: &Lab, resource: &str) -> Self {
        let authority =
            sandbox::Authority::open(&lab.platform.folder.path.join("slow-status")).unwrap();
        let (certificate, key) = authority.issue("webhook", "servers").unwrap();
        let identity = Arc::<controller_runtime::tls::Identity>::default();
        identity
            .replace(certificate.as_bytes(), key.as_bytes())
            .unwrap();
        let slow = Self {
            pace: watch::Sender::new(Pace::Prompt),
            waiting: Arc::default(),
        };
        let pace = slow.pace.clone();
        let waiting = slow.waiting.clone();
        let answer = async move |Json(review): Json<Value>| {
            waiting.fetch_add(1, SeqCst);
            let is_slow = pace
                .subscribe()
                .wait_for(|pace| *pace != Pace::Held)
                .await
                .is_ok_and(|pace| *pace == Pace::Slow);
            if is_slow {
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
            waiting.fetch_sub(1, SeqCst);
            let response = json!({ "uid": review["request"]["uid"], "allowed": true });
            Json(
                json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response }),
            )
        };
        let url = block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("https://{}/", listener.local_addr().unwrap());
            tokio::spawn(controller_runtime::tls::serve(
                listener,
                identity,
                axum::Router::new().fallback(answer),
            ));
            url
        });
        let name = api_types::names::dns_label(&["slow-status", resource]);
        let mut registration = objects::object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            &name,
            "{}",
        );
        registration["webhooks"] = json!([{
            "name": "slow.tests.example",
            "clientConfig": { "url": url, "caBundle": BASE64_STANDARD.encode(&authority.pem) },
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "rules": [{ "apiGroups": [api_types::GROUP], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [format!("{resource}/status")] }],
        }]);
        lab.control.apply(&registration);
        slow
    }

    pub fn set(&self, pace: Pace) {
        self.pace.send_replace(pace);
    }

    /// How many writes are in it now.
    pub fn waiting(&self) -> usize {
        self.waiting.load(SeqCst)
    }
}
