//! `pavane check`.

use anyhow::{Context, Result};
use operations::{check::Report, refused};

use crate::{
    cluster::Target,
    output::{Format, records},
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
        let cluster = target.connect().await?;
        cluster
            .client
            .apiserver_version()
            .await
            .map_err(refused)
            .with_context(|| format!("can't reach {}", cluster.server()))?;
        let mut report = Report::default();
        report.definitions(&cluster.client).await;
        report
            .services(
                &cluster.client,
                &self.system_namespace,
                &operations::check::SERVICES,
            )
            .await;
        if let Ok(control) = target.open().await {
            for plane in report.planes(&control) {
                let reached = target
                    .connect_to(&plane.spec.kubernetes_cluster.server)
                    .await;
                report
                    .gateways(&plane, reached.map(|cluster| cluster.client), sandbox::NODE)
                    .await;
            }
            report.backups(&control);
        }
        records(self.output, &["check", "result", "detail"], &report.lines).map(|_| report.passed())
    }
}
