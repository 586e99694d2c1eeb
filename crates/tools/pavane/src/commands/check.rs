//! `pavane check`.

use anyhow::{Context, Result};
use operations::{check::Report, refused};

use crate::{
    cluster::Target,
    output::{Format, records},
    probe,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace of Pavane's services
    #[arg(long, default_value = "pavane-system", value_name = "NAMESPACE")]
    system_namespace: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints each check. `false` if one fails.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let report = report(target, &self.system_namespace, &operations::check::SERVICES).await?;
        records(self.output, &["check", "result", "detail"], &report.lines).map(|_| report.passed())
    }
}

/// Makes every check. These `services` must run in `namespace`.
pub async fn report(target: &Target, namespace: &str, services: &[&str]) -> Result<Report> {
    let cluster = target.connect().await?;
    let version = cluster.client.apiserver_version().await.map_err(refused);
    version.with_context(|| format!("can't reach {}", cluster.server()))?;
    let mut report = Report::default();
    report.definitions(&cluster.client).await;
    report.services(&cluster.client, namespace, services).await;
    if let Ok(control) = target.open().await {
        for plane in report.planes(&control) {
            let reached = target
                .connect_to(&plane.spec.kubernetes_cluster.server)
                .await;
            let client = reached.as_ref().ok().map(|cluster| cluster.client.clone());
            report
                .gateways(&plane, reached.map(|cluster| cluster.client), sandbox::NODE)
                .await;
            if let Some(client) = client {
                let (result, detail) = probe::prove(&control, &client, &plane).await;
                report.add(
                    format!("a request through {}", plane.name()),
                    result,
                    detail,
                );
            }
        }
        report.backups(&control);
    }
    Ok(report)
}
