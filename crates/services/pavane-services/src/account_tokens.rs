//! Keeps a token of each controller's own account in a pod that holds them all, since a pod has only one account.

use std::{
    ffi::OsString,
    io::Write,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Parser;
use futures::FutureExt;
use kube::Client;
use service_runtime::Backoff;

pub const NAME: &str = "account-tokens";

/// Writes a folder for each ServiceAccount, as a kubelet would, with a further token for the broker, and renews them.
#[derive(Debug, Parser)]
#[command(name = NAME, version)]
pub struct Options {
    /// The accounts, which are in its own namespace
    #[arg(long, env = "PAVANE_ACCOUNTS", value_delimiter = ',', required = true)]
    accounts: Vec<String>,
    /// Where their folders go
    #[arg(
        long,
        env = "PAVANE_FOLDER",
        default_value = "/var/run/pavane/accounts"
    )]
    folder: PathBuf,
    /// The authority that signed the API server's certificate
    #[arg(
        long,
        env = "PAVANE_CLUSTER_CA_FILE",
        default_value = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
    )]
    cluster_ca_file: PathBuf,
    /// Where to answer a probe, once every folder is written
    #[arg(long, env = "PAVANE_ADMIN_LISTEN", default_value = "0.0.0.0:8080")]
    admin_listen: SocketAddr,
}

const LIFETIME: Duration = Duration::from_secs(3600);
const RENEW_AFTER: Duration = Duration::from_secs(600);

/// Runs the program with this command line.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let options = Options::parse_from(arguments);
    let serve = async move |shutdown: tokio_util::sync::CancellationToken| {
        shutdown
            .run_until_cancelled(options.serve())
            .await
            .unwrap_or(Ok(()))
    };
    service_runtime::run_on_one_thread(
        NAME,
        "info",
        Box::new(|shutdown| async move { serve(shutdown).await }.boxed_local()),
    )
}

/// A reader sees the old file or the new one.
fn replace(folder: &Path, name: &str, content: &[u8]) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    Ok(file.persist(folder.join(name)).map(drop)?)
}

impl Options {
    async fn serve(&self) -> Result<()> {
        service_runtime::install_crypto();
        let client = Client::try_default()
            .await
            .context("can't find the cluster")?;
        self.renew(&client).await;
        let probes = service_runtime::listen(self.admin_listen).await?;
        tokio::spawn(async move { while probes.accept().await.is_ok() {} });
        loop {
            tokio::time::sleep(RENEW_AFTER).await;
            self.renew(&client).await;
        }
    }

    async fn renew(&self, client: &Client) {
        let mut backoff = Backoff::up_to(Duration::from_secs(15));
        for account in &self.accounts {
            while let Err(error) = self.write(client, account).await {
                tracing::warn!(account, "can't renew its tokens: {error:#}");
                tokio::time::sleep(backoff.fail()).await;
            }
        }
    }

    async fn write(&self, client: &Client, account: &str) -> Result<()> {
        let folder = self.folder.join(account);
        let namespace = client.default_namespace();
        for (file, audiences) in [("token", &[][..]), ("broker", &[broker_proto::AUDIENCE])] {
            let minting =
                dataplane_client::accounts::token(client, namespace, account, audiences, LIFETIME);
            let minted = dataplane_client::accounts::attempt(
                "the API server",
                "upgrade the chart pavane",
                minting,
            )
            .await?;
            replace(&folder, file, minted.token.as_bytes())?;
        }
        replace(&folder, "namespace", namespace.as_bytes())?;
        replace(&folder, "ca.crt", &std::fs::read(&self.cluster_ca_file)?)
    }
}
