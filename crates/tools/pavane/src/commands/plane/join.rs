//! `pavane plane join` and `pavane plane revoke`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api_types::{Agent, AgentStatus, KubernetesCluster, PlaneRef, decode, duration, names, now};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    api::{DynamicObject, Patch},
    runtime::wait::await_condition,
};
use serde_json::json;

use super::Plane;
use crate::{
    cluster::{Target, refused},
    output::{Format, either, note, say},
};

const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
pub struct Join {
    #[command(flatten)]
    plane: Plane,
    /// How long the token can be used
    #[arg(long, default_value = "1h", value_parser = duration::parse)]
    valid_for: Duration,
    /// The relay's address as the cluster reaches it [default: the relay's --public-url]
    #[arg(long, value_name = "URL", value_parser = broker_proto::https)]
    relay: Option<String>,
    /// Go ahead though the plane is connected; Pavane loses its way there until the new agent has joined
    #[arg(long)]
    replace: bool,
    /// Print the chart's values as data
    #[arg(short, long)]
    output: Option<Format>,
}

fn invitation(plane: &DynamicObject) -> Option<AgentStatus> {
    decode::<AgentStatus>(&plane.data["status"]["agent"])
        .ok()
        .filter(|known| known.relay_ca.is_some())
}

impl Join {
    /// Saves the plane with a new token, and prints the command that installs its agent.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let control = target.connect().await?;
        let plane = PlaneRef {
            build: self.plane.build,
            ..PlaneRef::data(&control.namespace, self.plane.name()?)
        };
        let stored = self.plane.stored(&control).await?;
        let summary =
            stored.map(|found| hierarchy::Summary::of(plane.kind(), &found.metadata, &found.data));
        ensure!(
            self.replace || summary.is_none_or(|summary| summary.readiness().is_err()),
            "{plane} is connected, and a new token ends that at once; pass --replace to go ahead"
        );
        let mut secret = [0; 32];
        getrandom::fill(&mut secret)?;
        let token = format!("{}/{}", plane.agent_host(), hex::encode(secret));
        let expires = now().0.saturating_add(self.valid_for)?;
        let agent = Agent {
            token_digest: Some(names::digest(&token, 64)),
            token_expires: Some(Time(expires)),
        };
        let cluster = KubernetesCluster {
            server: format!("https://{}", plane.agent_host()),
            agent: Some(agent),
            ..Default::default()
        };
        self.plane.save(&control, &cluster).await?;

        let is_invited = |found: Option<&DynamicObject>| found.and_then(invitation).is_some();
        let invited = tokio::time::timeout(
            TIMEOUT,
            await_condition(control.api(plane.kind()), &plane.name, is_invited),
        )
        .await;
        let invited = invited
            .context("plane-relay does not answer; install its chart, and run this again")??;
        let known = invited.as_ref().and_then(invitation).unwrap_or_default();
        let relay = self
            .relay
            .or(known.relay)
            .context("the relay has no --public-url; give it one, or pass --relay")?;
        let authority = BASE64_STANDARD.encode(known.relay_ca.unwrap_or_default());
        let values = [("relay", relay), ("relayCa", authority), ("token", token)];
        let mut command =
            "helm upgrade --install data-plane charts/data-plane --reset-then-reuse-values"
                .to_owned();
        for (key, value) in &values {
            command += &format!(
                " \\\n  --set-literal {}",
                shlex::try_quote(&format!("agent.{key}={value}"))?
            );
        }
        note(format!(
            "{plane} is saved. Run this against that cluster before {expires}; the token works once."
        ));
        either(
            self.output,
            &json!({ "agent": std::collections::BTreeMap::from(values) }),
            command,
        )
    }
}

#[derive(Debug, clap::Args)]
pub struct Revoke {
    /// The plane's name
    name: String,
    /// A BuildPlane, in place of a DataPlane
    #[arg(long)]
    build: bool,
}

impl Revoke {
    /// Ends the agent's token and certificate.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let kind = super::kind(self.build);
        let name = &self.name;
        let api = target.connect().await?.api(kind);
        let stored = api.get(name).await.map_err(refused)?;
        ensure!(
            stored.data["spec"]["kubernetesCluster"]["agent"].is_object(),
            "{kind} {name} has no agent"
        );
        let patch = json!({ "spec": { "kubernetesCluster": { "agent": { "tokenDigest": null, "tokenExpires": null } } } });
        api.patch(name, &Default::default(), &Patch::Merge(patch))
            .await
            .map_err(refused)?;
        say(format!(
            "The token and the agent of {kind} {name} are revoked; pavane plane join makes a new token."
        ));
        Ok(true)
    }
}
