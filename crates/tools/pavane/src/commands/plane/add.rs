//! `pavane plane add`.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use api_types::names;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use k8s_openapi::{api::apps::v1::Deployment, jiff::Timestamp};
use kube::{Api, api::ListParams};
use serde_json::{Value, json};
use ureq::http::Uri;

use super::Plane;
use crate::{
    cluster::{Cluster, LASTING_TOKEN, Target, refused},
    output::{Format, either, note},
};

const SHORTEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Debug, clap::Args)]
pub struct Add {
    #[command(flatten)]
    plane: Plane,
    /// The kubeconfig with the cluster's address and a certificate or token, which goes into a Secret
    #[arg(long, value_name = "F")]
    from_kubeconfig: PathBuf,
    /// The context in that file [default: its current one]
    #[arg(long, value_name = "CONTEXT")]
    from_context: Option<String>,
    /// The API server's address as the control plane's pods reach it [default: the kubeconfig's]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Hand this credential to the controllers, where it may not create ServiceAccounts
    #[arg(long)]
    passthrough: bool,
    /// Print what was saved as data
    #[arg(short, long)]
    output: Option<Format>,
}

impl Add {
    /// Checks the credential, and saves it with the plane.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let control = target.connect().await?;
        let name = self.plane.name()?;
        let source = Target {
            context: self.from_context.clone(),
            ..Target::file(&self.from_kubeconfig)
        };
        // Connecting would run the plugin.
        ensure!(
            !source.has_login_plugin()?,
            "{}: its user has a login plugin, which can't be stored. pavane plane join needs no credential. Or: {LASTING_TOKEN}",
            self.from_kubeconfig.display()
        );
        let plane = source.connect().await?;
        let secret = names::as_name(&format!(
            "{name}-{}-credential",
            self.plane.kind().name().to_lowercase()
        ));
        let (mut cluster, secret) = plane
            .as_plane(&control.namespace, &secret)
            .with_context(|| self.from_kubeconfig.display().to_string())?;
        let file = self.from_kubeconfig.display();
        check_lasting(&secret).with_context(|| format!("{file}: nothing was saved"))?;
        cluster.server = match &self.server {
            Some(server) => stated_server(server)?,
            // Controllers that run on this machine, as those of a sandbox do, share its loopback.
            None if is_loopback(&plane) && !is_sandbox(&control).await => bail!(
                "{file}: {} is a loopback address, which in a controller's pod is that pod itself. Pass --server with \
                 an address that the control plane's pods reach, and that the cluster's certificate names: \
                 https://kubernetes.default.svc if it is the same cluster",
                cluster.server
            ),
            None => cluster.server,
        };
        cluster.passthrough = self.passthrough;
        let checked = tokio::time::timeout(Duration::from_secs(15), self.check(&plane))
            .await
            .context("no answer")
            .flatten();
        let version = checked.with_context(|| format!("{}: nothing was saved", plane.server()))?;

        control.apply(&secret).await?;
        self.plane.save(&control, &cluster).await?;
        let kind = self.plane.kind().name();
        let saved =
            json!({ "kind": kind, "name": name, "version": version, "server": cluster.server });
        either(
            self.output,
            &saved,
            format!(
                "{kind} {name} is saved: Kubernetes {version} at {}.",
                cluster.server
            ),
        )
    }
}

fn stated_server(server: &str) -> Result<String> {
    let is_https = server
        .parse::<Uri>()
        .is_ok_and(|url| url.scheme_str() == Some("https") && url.host().is_some());
    ensure!(
        is_https,
        "--server: give an https URL, such as https://kubernetes.default.svc"
    );
    Ok(server.trim_end_matches('/').into())
}

fn is_loopback(cluster: &Cluster) -> bool {
    let host = cluster
        .config
        .cluster_url
        .host()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    host.parse().map_or(
        host.rsplit('.').next() == Some("localhost"),
        |address: IpAddr| address.is_loopback() || address.is_unspecified(),
    )
}

/// Whether the broker runs outside the control plane: that is on loopback, and has no Deployment of it.
async fn is_sandbox(control: &Cluster) -> bool {
    let brokers = ListParams::default().labels("app.kubernetes.io/name=credential-broker");
    let found = Api::<Deployment>::all(control.client.clone())
        .list_metadata(&brokers)
        .await;
    is_loopback(control) && !found.is_ok_and(|found| !found.items.is_empty())
}

/// Refuses a token that ends before anybody would think of renewing it.
fn check_lasting(secret: &Value) -> Result<()> {
    let end = || {
        let token = String::from_utf8(
            BASE64_STANDARD
                .decode(secret["data"]["token"].as_str()?)
                .ok()?,
        )
        .ok()?;
        let claims: Value = serde_json::from_slice(
            &BASE64_URL_SAFE_NO_PAD
                .decode(token.split('.').nth(1)?)
                .ok()?,
        )
        .ok()?;
        Timestamp::from_second(claims["exp"].as_i64()?).ok()
    };
    match end() {
        Some(end) if end < Timestamp::now() + SHORTEST_LIFE => {
            bail!(
                "its token expires at {end}, and the plane would stop working then. {LASTING_TOKEN}"
            )
        }
        Some(end) => note(format!(
            "Its token expires at {end}; add the plane again before that."
        )),
        None => {}
    }
    Ok(())
}

impl Add {
    /// The cluster's version, if the credential will do.
    async fn check(&self, plane: &Cluster) -> Result<String> {
        // The broker can give controllers only what it holds itself, and a Release may hold anything.
        ensure!(
            plane.is_administrator().await? || self.passthrough,
            "the credential is not a cluster administrator's; use one that is, or pass --passthrough"
        );
        Ok(plane
            .client
            .apiserver_version()
            .await
            .map_err(refused)?
            .git_version)
    }
}
