//! Builds pushes, runs previews and canaries, promotes by rule, and raises alerts. It decides in `decisions`, and of a
//! plane it reaches only Prometheus.
//!
//! ```text
//! a git host ◀─▶ Trigger ─┬▶ Build                        Rollout ───┬▶ AnalysisRun ─▶ Prometheus, or a Release
//!                         └▶ Preview ─▶ Build, Release    Promotion ─┴▶ Binding | Deployment ─▶ Alert
//! ```

mod alerts;
mod analysis;
mod automatic;
mod bodies;
mod builds;
mod decisions;
mod git_host;
mod metrics;
mod preview;
mod promotion;
mod recoveries;
mod rollout;
#[cfg(test)]
mod tests;
mod trigger;
mod web;
mod webhook_events;
mod webhooks;

use std::net::SocketAddr;

use api_types::{
    Kind::{self, *},
    items,
};
use controller_runtime::{Flags, Kit, ProjectSecrets};
use serde_json::{Value, json};

/// Builds pushes, runs previews and canaries, promotes by rule, and raises alerts.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "delivery-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: dataplane_client::Broker,
    /// Where to take webhooks, over plain HTTP [default: nowhere]
    #[arg(long, env = "PAVANE_LISTEN")]
    listen: Option<SocketAddr>,
    /// The git hosts that may be called, each as host, host:port or *.domain
    #[arg(
        long,
        env = "PAVANE_GIT_HOSTS",
        value_delimiter = ',',
        default_value = "github.com,gitlab.com"
    )]
    git_hosts: Vec<String>,
    /// A git host's name that means this machine, as one does for the pods of pavane up
    #[arg(long, env = "PAVANE_LOOPBACK_HOST")]
    loopback_host: Option<String>,
}

impl controller_runtime::Service for Options {
    const NAME: &'static str = "delivery-controller";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    async fn set_up(self, kit: &mut Kit) -> anyhow::Result<()> {
        let secrets = ProjectSecrets::watch(kit);
        let metrics = metrics::Metrics::new(self.broker, &kit.write);
        let hosts = git_host::GitHosts {
            secrets: secrets.clone(),
            web: web::Web::default(),
            allowed: self.git_hosts,
            loopback: self.loopback_host,
        };
        kit.watch(plan::reads::BINDINGS.objects)
            .watch_summaries(plan::reads::BINDINGS.summaries)
            .watch(&[Component, Build, DeployableArtifact, Alert])
            .watch_summaries(&[DeploymentTrack, Service, WebApplication, ScheduledTask])
            .trim(Release, trim)
            .control(trigger::Triggers::new(hosts.clone()))
            .control(preview::Previews { hosts })
            .control(rollout::Rollouts)
            .control(analysis::Analyses {
                metrics: metrics.clone(),
            })
            .control(promotion::Promotions);
        for kind in Kind::PLACEMENTS {
            kit.observe(
                kind,
                automatic::Rules {
                    metrics: metrics.clone(),
                },
            );
        }
        kit.observe(Project, alerts::Volumes { metrics });
        if let Some(address) = self.listen {
            let listener = controller_runtime::listen(address).await?;
            let serving =
                axum::serve(listener, webhooks::router(kit.write.clone(), secrets)).into_future();
            let shutdown = kit.shutdown.clone();
            kit.spawn(async move {
                Ok(shutdown
                    .run_until_cancelled(serving)
                    .await
                    .unwrap_or(Ok(()))?)
            });
        }
        Ok(())
    }
}

/// Keeps a Release's spec only if a Preview made it, and of its inventory only what is Degraded, and which Deployments
/// and routes it has.
///
/// An object that the Release has dropped is not Degraded any more, though it stays in the inventory for a while.
fn trim(release: &mut Value) {
    let status = &release["status"];
    let is_listed = |record: &Value| {
        items(&release["spec"]["resources"]).iter().any(|entry| {
            entry["object"]["kind"] == record["kind"]
                && entry["object"]["metadata"]["name"] == record["name"]
        })
    };
    let mut records = Vec::new();
    for record in items(&status["resources"]) {
        if record["healthStatus"] == "Degraded" && is_listed(record) {
            records.push(record.clone());
        } else if ["Deployment", "StatefulSet", "HTTPRoute", "GRPCRoute"]
            .contains(&api_types::text(&record["kind"]))
        {
            let mut kept = json!({ "version": "" });
            for field in ["id", "kind", "name", "restarts"] {
                kept[field] = record[field].clone();
            }
            records.push(kept);
        }
    }
    let mut kept = json!({ "metadata": release["metadata"], "status": { "conditions": items(&status["conditions"]), "resources": records, "takenAddresses": items(&status["takenAddresses"]) } });
    if release["metadata"]["ownerReferences"][0]["kind"] == Preview.name() {
        kept["spec"] = release["spec"].take();
    }
    *release = kept;
}
