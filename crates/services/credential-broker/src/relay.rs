//! Grants for a plane with an agent, which the relay passes on.

use std::{path::PathBuf, time::Duration};

use api_types::{PlaneRef, Problem, Reason};
use broker_proto::{
    Grant, WatchCredentialResponse,
    tunnel::{MintRequest, SERVER_NAME, relay_client::RelayClient},
    watch_credential_response::Outcome,
};
use tonic::{Status, Streaming, transport::ClientTlsConfig};

#[derive(Clone, Debug, clap::Args)]
pub struct Relay {
    /// The address of plane-relay, for planes that have an agent
    #[arg(long, env = "PAVANE_RELAY_URL", default_value = "https://plane-relay.pavane-system.svc:8443", value_parser = broker_proto::https)]
    relay_url: String,
    /// The authority that signed the relay's certificate
    #[arg(
        long,
        env = "PAVANE_RELAY_CA_FILE",
        default_value = "/var/run/pavane/relay/ca.crt"
    )]
    relay_ca_file: PathBuf,
    /// The broker's ServiceAccount token for the audience `pavane-relay`
    #[arg(
        long,
        env = "PAVANE_RELAY_TOKEN_FILE",
        default_value = "/var/run/pavane/relay/token"
    )]
    relay_token_file: PathBuf,
}

/// The call that brought a grant. It ends when the agent is lost.
pub type Call = Streaming<WatchCredentialResponse>;

impl Relay {
    /// Asks a plane's agent, through the relay, for a controller's token.
    pub async fn grant(
        &self,
        plane: &PlaneRef,
        controller: &str,
        lifetime: Duration,
    ) -> Result<(Grant, Call), Problem> {
        let message = MintRequest {
            plane: plane.agent_host(),
            controller: controller.into(),
            lifetime_seconds: lifetime.as_secs(),
        };
        let answer = async {
            let tls = ClientTlsConfig::new().domain_name(SERVER_NAME);
            let mut relay = RelayClient::new(
                broker_proto::dial(&self.relay_url, &self.relay_ca_file, tls).await?,
            );
            let mut call = relay
                .mint(broker_proto::authorized(message, &self.relay_token_file)?)
                .await?
                .into_inner();
            let outcome = call.message().await?.and_then(|answer| answer.outcome);
            Ok::<_, Status>((
                outcome.ok_or_else(|| Status::unavailable("it gave no answer"))?,
                call,
            ))
        };
        match answer.await {
            Ok((Outcome::Grant(grant), call)) => Ok((grant, call)),
            Ok((Outcome::Obstacle(obstacle), _)) => {
                Err(Problem::retry(obstacle.reason, obstacle.message))
            }
            Err(status) => Err(Problem::retry(
                Reason::AgentDisconnected,
                format!(
                    "can't ask plane-relay, which a plane with an agent needs: {}",
                    status.message()
                ),
            )),
        }
    }
}
