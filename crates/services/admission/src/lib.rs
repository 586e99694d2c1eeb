//! The validating and defaulting webhooks. Pavane's own controllers never pass through them.
//!
//! Watches the summaries of every kind, Organizations, Projects, pipelines, Environments, Resources and their classes,
//! Components with their types and traits, and its own two registrations.
//!
//! ```text
//! API server ─▶ /mutate   ─▶ hierarchy labels, who changed and who approved
//!            ─▶ /validate ─▶ rules and plan (pure), what else exists, what a write reaches, the right to approve
//!            ─▶ /isolate  ─▶ the caller's role in the object's project
//! ```

mod approval;
mod copies;
mod freeze;
mod in_use;
mod mutate;
mod reach;
mod recovery;
mod review;
#[cfg(test)]
mod tests;
mod types;
mod validate;

use api_types::Kind;
use axum::{Json, Router, routing::post};
use controller_runtime::{Flags, Kit, Service, Webhooks};
use futures::FutureExt;

/// Validates and defaults Pavane's objects for the API server.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "admission", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    webhooks: Webhooks,
}

impl Service for Options {
    const NAME: &'static str = "admission";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            kit.watch_summaries(Kind::ALL)
                .watch(&[
                    Kind::Organization,
                    Kind::Project,
                    Kind::DeploymentPipeline,
                    Kind::Environment,
                    Kind::Resource,
                    Kind::ResourceClass,
                    Kind::Component,
                ])
                .watch(&Kind::DEFINITIONS);
            reach::index(&kit.store);
            let router = router(kit);
            self.webhooks.serve(kit, "pavane", router).await
        }
        .boxed_local()
    }
}

/// The three webhooks.
fn router(kit: &Kit) -> Router {
    let write = kit.write.clone();
    let mutate = async move |Json(body)| {
        let decide = async |review: &review::Review| {
            Ok(mutate::patch(review, recovery::of(review, &write).await?))
        };
        Json(review::answer(&write, body, decide).await)
    };
    let write = kit.write.clone();
    let turns = controller_runtime::Turns::default();
    let validate = async move |Json(body)| {
        Json(
            review::answer(&write, body, async |review| {
                validate::verdict(review, &write, &turns).await
            })
            .await,
        )
    };
    let write = kit.write.clone();
    let isolate = async move |Json(body)| {
        let decide = async |review: &review::Review| match recovery::of(review, &write).await? {
            Some(_) => Ok(Default::default()),
            None => review.check_isolation(),
        };
        Json(review::answer(&write, body, decide).await)
    };
    Router::new()
        .route("/mutate", post(mutate))
        .route("/validate", post(validate))
        .route("/isolate", post(isolate))
}
