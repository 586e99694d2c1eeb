//! An AcmeCertificate, with the Secret of the same name that holds what was issued.

use anyhow::{Result, ensure};
use api_types::{Name, OWN_API_VERSION, OWN_GROUP, Reason, VERSION, decode, text};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    runtime::events::{Event, EventType, Recorder},
};
use kube_cache::{describe, watch};
use render::acme;
use serde_json::{Value, json};

use crate::{
    NAME,
    schedule::{Attempts, Validity},
};

/// The label of the Secrets, which says what they hold.
pub const CONTENT: &str = "pavane.dev/certificate";
const ISSUED: &str = "issued";

/// The AcmeCertificate kind.
pub fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(OWN_GROUP, VERSION, acme::KIND))
}

/// Applies an object as this service.
pub async fn apply(
    client: &Client,
    resource: &ApiResource,
    object: &Value,
) -> kube::Result<DynamicObject> {
    let meta = &object["metadata"];
    watch::api(client, resource, text(&meta["namespace"]))
        .patch(
            text(&meta["name"]),
            &PatchParams::apply(NAME).force(),
            &Patch::Apply(object),
        )
        .await
}

/// A certificate with its chain, and its key, both in PEM.
pub struct Pair {
    pub chain: String,
    pub key: String,
}

impl Pair {
    /// When it holds, if it is whole and for this host.
    fn validity(&self, host: &str) -> Option<Validity> {
        let names =
            service_runtime::tls::certified_names(self.chain.as_bytes(), self.key.as_bytes())?;
        let (_, pem) = x509_parser::pem::parse_x509_pem(self.chain.as_bytes()).ok()?;
        let stated = pem.parse_x509().ok()?.validity.clone();
        let validity = Validity {
            from: Timestamp::from_second(stated.not_before.timestamp()).ok()?,
            until: Timestamp::from_second(stated.not_after.timestamp()).ok()?,
        };
        names.iter().any(|name| name == host).then_some(validity)
    }

    fn issued_in(secret: &Secret) -> Option<Self> {
        let part = |key: &str| String::from_utf8(secret.data.as_ref()?.get(key)?.0.clone()).ok();
        let pair = Self {
            chain: part("tls.crt")?,
            key: part("tls.key")?,
        };
        (secret.labels().get(CONTENT)? == ISSUED).then_some(pair)
    }
}

/// An AcmeCertificate as it was just read.
pub struct Certificate {
    client: Client,
    object: DynamicObject,
    pub name: Name,
    pub spec: acme::Spec,
    pub has_secret: bool,
    pub issued: Option<Validity>,
    pub attempts: Attempts,
}

impl Certificate {
    /// `secret` is the one of its name, if that has our label.
    pub fn of(client: &Client, object: DynamicObject, secret: Option<&Secret>) -> Self {
        let spec: acme::Spec = decode(&object.data["spec"]).unwrap_or_default();
        Self {
            client: client.clone(),
            name: Name::of(&object.metadata),
            has_secret: secret.is_some(),
            issued: secret
                .and_then(Pair::issued_in)
                .and_then(|pair| pair.validity(&spec.host)),
            attempts: decode(&object.data["status"]["attempts"]).unwrap_or_default(),
            spec,
            object,
        }
    }

    /// When the authority is next asked for it.
    pub fn due(&self) -> Timestamp {
        self.attempts.due(self.issued)
    }

    /// Whether it has this label.
    pub fn has_label(&self, key: &str) -> bool {
        self.object.labels().contains_key(key)
    }

    /// The `ownerReferences` of what goes when it does.
    pub fn as_owner(&self) -> Value {
        json!([{ "apiVersion": OWN_API_VERSION, "kind": acme::KIND, "name": self.object.name_any(), "uid": self.object.uid() }])
    }

    /// Writes a self-signed certificate, since a Gateway whose Secret is missing accepts no route.
    pub async fn store_placeholder(&mut self) -> Result<()> {
        let secrets = Api::<Secret>::namespaced(self.client.clone(), &self.name.namespace);
        let other = secrets.get_metadata_opt(&self.name.name).await?;
        ensure!(
            other.is_none(),
            "the Secret {} is another's; delete or rename that",
            self.name
        );
        let made = rcgen::generate_simple_self_signed([self.spec.host.clone()])?;
        let pair = Pair {
            chain: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
        };
        self.write_secret(&pair, "placeholder").await
    }

    /// Puts what the authority issued in force.
    pub async fn store(&mut self, pair: &Pair) -> Result<()> {
        let validity = pair.validity(&self.spec.host);
        ensure!(
            validity.is_some(),
            "the authority's certificate is not for this host and key"
        );
        self.write_secret(pair, ISSUED).await?;
        self.issued = validity;
        self.attempts = Attempts::default();
        Ok(())
    }

    async fn write_secret(&mut self, pair: &Pair, content: &str) -> Result<()> {
        let bytes = |text: &str| k8s_openapi::ByteString(text.into());
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": self.object.name_any(),
                "namespace": self.object.namespace(),
                "labels": { CONTENT: content },
                "ownerReferences": self.as_owner(),
            },
            "type": "kubernetes.io/tls",
            "data": { "tls.crt": bytes(&pair.chain), "tls.key": bytes(&pair.key) },
        });
        apply(&self.client, &watch::resource::<Secret>(), &secret).await?;
        self.has_secret = true;
        Ok(())
    }

    /// Writes the status, if it has changed.
    pub async fn report(&mut self) -> kube::Result<()> {
        let (reason, message) =
            self.attempts
                .readiness(&self.spec.host, self.issued, Timestamp::now());
        let stored = &self.object.data["status"];
        let truth = if reason == Reason::ResourcesActive {
            "True"
        } else {
            "False"
        };
        let since = match &stored["conditions"][0] {
            ready if ready["status"] == truth => ready["lastTransitionTime"].clone(),
            _ => json!(api_types::now()),
        };
        let ready = json!({
            "type": "Ready",
            "status": truth,
            "reason": reason.to_string(),
            "message": message,
            "observedGeneration": self.object.metadata.generation,
            "lastTransitionTime": since,
        });
        let not_after = self.issued.map(|issued| issued.until);
        let status = render::tidy(
            json!({ "conditions": [ready], "notAfter": not_after, "attempts": self.attempts }),
        );
        if let Some(change) = api_types::merge_patch(stored, &status) {
            let patch =
                Patch::Merge(json!({ "metadata": { "uid": self.object.uid() }, "status": change }));
            self.object = self
                .api()
                .patch_status(&self.name.name, &PatchParams::default(), &patch)
                .await?;
        }
        Ok(())
    }

    /// Posts an event on how the last attempt went, and when the certificate expires.
    pub async fn announce(&self) {
        let host = &self.spec.host;
        let expiry = self
            .issued
            .map(|issued| format!("; it expires at {}", issued.until))
            .unwrap_or_default();
        let (type_, reason, note) = match &self.attempts.failure {
            None => (
                EventType::Normal,
                "CertificateIssued".into(),
                format!("{host} has a new certificate{expiry}"),
            ),
            Some(cause) => (
                EventType::Warning,
                Reason::CertificateRefused.to_string(),
                format!("{host}{expiry}: {cause}"),
            ),
        };
        tracing::info!(name = %self.name, "{note}");
        // The most that an event holds.
        let note = note[..note.floor_char_boundary(1024)].to_owned();
        let event = Event {
            type_,
            reason,
            note: Some(note),
            action: "Order".into(),
            secondary: None,
        };
        let recorder = Recorder::new(self.client.clone(), NAME.into());
        if let Err(error) = recorder
            .publish(&event, &self.object.object_ref(&resource()))
            .await
        {
            tracing::warn!(name = %self.name, "can't post an event: {}", describe(&error));
        }
    }

    /// Deletes it, and so its Secret.
    pub async fn delete(&self) -> kube::Result<()> {
        self.api()
            .delete(&self.name.name, &Default::default())
            .await
            .map(drop)
    }

    fn api(&self) -> Api<DynamicObject> {
        watch::api(&self.client, &resource(), &self.name.namespace)
    }
}
