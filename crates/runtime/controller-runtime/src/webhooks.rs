//! Serves admission webhooks. Each replica keeps its key in memory, and adds its certificate to those that its
//! registrations trust, so no Secret is needed.

use std::{collections::BTreeSet, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use api_types::Problem;
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, Patch};
use serde_json::{Value, json};

use crate::{
    Backoff, Cache, Kit, Name, Reader, Writer,
    tls::{self, Identity},
    watch,
};

/// An update carries the old and the new object, each of up to 3 MiB.
const MAX_BODY_BYTES: usize = 8 << 20;
/// Goes before each certificate in a bundle. Readers of PEM skip it.
const MARK: &str = "# trusted until ";
/// How long the API servers get to learn of a renewed certificate before it is used.
const NOTICE: Duration = Duration::from_secs(2);

/// Where and how a service's webhooks are served.
#[derive(Clone, Debug, clap::Args)]
pub struct Webhooks {
    /// Where to serve HTTPS
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// A certificate from elsewhere, such as cert-manager [default: make and renew one]
    #[arg(long, env = "PAVANE_TLS_CERT_FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, env = "PAVANE_TLS_KEY_FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    /// The host that the API server calls, for a certificate of its own [default: <service>.pavane-system.svc]
    #[arg(long, env = "PAVANE_HOST")]
    host: Option<String>,
    /// How long a certificate of its own is trusted; it is renewed at a third of that
    #[arg(long, env = "PAVANE_CERTIFICATE_LIFETIME", default_value = "72h", value_parser = api_types::duration::parse)]
    certificate_lifetime: Duration,
}

impl Webhooks {
    /// Serves the webhooks whose registrations have this name.
    pub async fn serve(
        self,
        kit: &mut Kit,
        registration: &'static str,
        router: axum::Router,
    ) -> anyhow::Result<()> {
        let host = self
            .host
            .unwrap_or(format!("{}.pavane-system.svc", kit.write.manager));
        let identity = match self.tls_cert_file.zip(self.tls_key_file) {
            Some((certificate, key)) => Identity::from_files(certificate, key)?,
            None => issue_and_renew(kit, registration, host, self.certificate_lifetime),
        };
        let listener = crate::listen(self.listen).await?;
        let router = router.layer(axum::extract::DefaultBodyLimit::max(MAX_BODY_BYTES));
        let shutdown = kit.shutdown.clone();
        kit.spawn(async move {
            let serving = shutdown.run_until_cancelled(tls::serve(listener, identity, router));
            Ok(serving.await.unwrap_or(Ok(()))?)
        });
        Ok(())
    }
}

/// `bundle` with `entry`, and without the entries whose time is up.
fn with_entry(bundle: &str, entry: &str, now: i64) -> String {
    let is_current = |entry: &&str| {
        entry
            .lines()
            .next()
            .and_then(|until| until.parse::<i64>().ok())
            .is_some_and(|until| until > now)
    };
    let entries: BTreeSet<&str> = bundle
        .split(MARK)
        .filter(is_current)
        .chain([entry])
        .collect();
    entries
        .into_iter()
        .flat_map(|entry| [MARK, entry])
        .collect()
}

struct Keeper {
    name: &'static str,
    registrations: [(ApiResource, Cache); 2],
    write: Writer,
    read: Reader,
}

/// Makes a certificate for `host`, registers it with the webhooks, and renews it.
fn issue_and_renew(
    kit: &mut Kit,
    name: &'static str,
    host: String,
    lifetime: Duration,
) -> Arc<Identity> {
    let kinds = [
        watch::resource::<MutatingWebhookConfiguration>(),
        watch::resource::<ValidatingWebhookConfiguration>(),
    ];
    let registrations =
        kinds.map(|kind| (kind.clone(), kit.cache(&kind, [String::new()].into(), None)));
    let (read, changed) = Reader::signalling(&kit.store, "");
    let keeper = Keeper {
        name,
        registrations,
        write: kit.write.clone(),
        read,
    };
    let identity = Arc::<Identity>::default();
    let shutdown = kit.shutdown.clone();
    let served = identity.clone();
    let renew = async move {
        let mut notice = Duration::ZERO;
        loop {
            let made = rcgen::generate_simple_self_signed([host.clone()])?;
            let entry = format!(
                "{}\n{}",
                Timestamp::now().as_second() + lifetime.as_secs().cast_signed(),
                made.cert.pem()
            );
            keeper.publish(&entry).await;
            tokio::time::sleep(std::mem::replace(&mut notice, NOTICE)).await;
            served.replace(
                made.cert.pem().as_bytes(),
                made.signing_key.serialize_pem().as_bytes(),
            )?;
            // An upgrade of the chart may wipe the bundle at any time.
            let due = tokio::time::Instant::now() + lifetime / 3;
            while tokio::time::timeout_at(due, changed.notified())
                .await
                .is_ok()
            {
                keeper.publish(&entry).await;
            }
        }
    };
    kit.spawn(async move { shutdown.run_until_cancelled(renew).await.unwrap_or(Ok(())) });
    identity
}

impl Keeper {
    async fn publish(&self, entry: &str) {
        let mut backoff = Backoff::up_to(Duration::from_secs(10));
        while let Err(problem) = self.try_publish(entry).await {
            tracing::debug!(%problem);
            tokio::time::sleep(backoff.fail()).await;
        }
    }

    async fn try_publish(&self, entry: &str) -> Result<(), Problem> {
        for (kind, cache) in &self.registrations {
            let Some(found) = cache.get(&self.read, &Name::new("", self.name)) else {
                continue;
            };
            let update = |webhook: &Value| {
                let bundle = BASE64_STANDARD
                    .decode(
                        webhook["clientConfig"]["caBundle"]
                            .as_str()
                            .unwrap_or_default(),
                    )
                    .unwrap_or_default();
                let bundle = String::from_utf8_lossy(&bundle);
                let wanted = (!bundle.contains(entry))
                    .then(|| with_entry(&bundle, entry, Timestamp::now().as_second()))?;
                Some(
                    json!({ "name": webhook["name"], "clientConfig": { "caBundle": BASE64_STANDARD.encode(wanted) } }),
                )
            };
            let webhooks: Vec<Value> = found.data["webhooks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(update)
                .collect();
            if !webhooks.is_empty() {
                let patch = Patch::Strategic(
                    json!({ "metadata": { "resourceVersion": found.metadata.resource_version }, "webhooks": webhooks }),
                );
                let api = watch::api(&self.write.client, kind, "");
                Writer::call(
                    "publish the certificate",
                    api.patch(self.name, &self.write.patch_params(), &patch),
                )
                .await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_replicas_certificates_stay_until_their_time_is_up() {
        let bundle = with_entry(&with_entry("junk", "10\nA\n", 0), "30\nB\n", 0);
        assert_eq!(
            with_entry(&bundle, "40\nC\n", 20),
            format!("{MARK}30\nB\n{MARK}40\nC\n")
        );
    }
}
