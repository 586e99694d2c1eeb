//! The validating and defaulting webhooks. Pavane's own controllers never pass through them.
//!
//! Watches the summaries of every kind, Organizations, Projects, pipelines, Environments, Resources and their classes,
//! and its own two registrations.
//!
//! ```text
//! API server ─▶ /mutate   ─▶ hierarchy labels, who changed and who approved
//!            ─▶ /validate ─▶ rules and plan (pure), what else exists, what a write reaches, the right to approve
//!            ─▶ /isolate  ─▶ the caller's role in the object's project
//! ```

mod approval;
mod certificate;
mod copies;
mod freeze;
mod in_use;
mod mutate;
mod reach;
mod recovery;
mod review;
#[cfg(test)]
mod tests;
mod validate;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use api_types::{Kind, duration};
use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use controller_runtime::{Flags, Kit, Service, tls};
use futures::FutureExt;

/// An update carries the old and the new object, each of up to 3 MiB.
const MAX_BODY_BYTES: usize = 8 << 20;

/// Validates and defaults Pavane's objects for the API server.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "admission", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    /// Where to serve HTTPS
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// A certificate from elsewhere, such as cert-manager [default: make and renew one]
    #[arg(long, env = "PAVANE_TLS_CERT_FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, env = "PAVANE_TLS_KEY_FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    /// The host that the API server calls, for a certificate of its own
    #[arg(
        long,
        env = "PAVANE_HOST",
        default_value = "admission.pavane-system.svc"
    )]
    host: String,
    /// How long a certificate of its own is trusted; it is renewed at a third of that
    #[arg(long, env = "PAVANE_CERTIFICATE_LIFETIME", default_value = "72h", value_parser = duration::parse)]
    certificate_lifetime: Duration,
}

impl Service for Options {
    const NAME: &'static str = "admission";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            kit.watch_summaries(Kind::ALL).watch(&[
                Kind::Organization,
                Kind::Project,
                Kind::DeploymentPipeline,
                Kind::Environment,
                Kind::Resource,
                Kind::ResourceClass,
            ]);
            reach::index(&kit.store);
            let identity = match self.tls_cert_file.zip(self.tls_key_file) {
                Some((certificate, key)) => tls::Identity::from_files(certificate, key)?,
                None => certificate::issue_and_renew(kit, self.host, self.certificate_lifetime),
            };
            let listener = controller_runtime::listen(self.listen).await?;
            let router = router(kit);
            let shutdown = kit.shutdown.clone();
            kit.spawn(async move {
                Ok(shutdown
                    .run_until_cancelled(tls::serve(listener, identity, router))
                    .await
                    .unwrap_or(Ok(()))?)
            });
            Ok(())
        }
        .boxed_local()
    }
}

/// The three webhooks.
fn router(kit: &Kit) -> Router {
    let (store, write) = (kit.store.clone(), kit.write.clone());
    let mutate = async move |Json(body)| {
        let decide = async |review: &review::Review| {
            Ok(mutate::patch(review, recovery::of(review, &write).await?))
        };
        Json(review::answer(&store, body, decide).await)
    };
    let (store, write) = (kit.store.clone(), kit.write.clone());
    let turns = controller_runtime::Turns::default();
    let validate = async move |Json(body)| {
        Json(
            review::answer(&store, body, async |review| {
                validate::verdict(review, &write, &turns).await
            })
            .await,
        )
    };
    let (store, write) = (kit.store.clone(), kit.write.clone());
    let isolate = async move |Json(body)| {
        let decide = async |review: &review::Review| match recovery::of(review, &write).await? {
            Some(_) => Ok(Default::default()),
            None => review.check_isolation(),
        };
        Json(review::answer(&store, body, decide).await)
    };
    Router::new()
        .route("/mutate", post(mutate))
        .route("/validate", post(validate))
        .route("/isolate", post(isolate))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}
