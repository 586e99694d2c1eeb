//! The two things that an agent does for the relay.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use api_types::{Problem, Reason};
use broker_proto::{
    Grant, Obstacle, WatchCredentialResponse,
    tunnel::{AnswerRequest, MintRequest, ORDER, pipe, relay_client::RelayClient},
    watch_credential_response::Outcome,
};
use tokio::{net::TcpStream, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, transport::Channel};

use crate::Agent;

/// Whatever is asked for, so that no lasting credential leaves the plane.
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);

impl Agent {
    fn host(&self) -> &str {
        self.config
            .cluster_url
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']'])
    }

    async fn grant(
        &self,
        MintRequest {
            controller,
            lifetime_seconds,
            ..
        }: MintRequest,
    ) -> Result<Grant, Problem> {
        let refused = |cause: String| Problem::retry(Reason::CredentialRefused, cause);
        if dataplane_client::accounts::role(&controller).is_none() {
            return Err(refused(format!(
                "its agent knows no {controller}; upgrade the chart data-plane"
            )));
        }
        let file = &self.options.cluster_ca_file;
        let ca = std::fs::read_to_string(file).map_err(|error| {
            refused(format!("its agent can't read {}: {error}", file.display()))
        })?;
        let minting = dataplane_client::accounts::mint(
            &self.client,
            &controller,
            Duration::from_secs(lifetime_seconds).min(LONGEST_LIFETIME),
        );
        let minted = dataplane_client::accounts::attempt(
            "the agent's API server",
            "bind the agent's account to cluster-admin",
            minting,
        )
        .await?;
        Ok(Grant {
            ca,
            tls_server_name: self
                .config
                .tls_server_name
                .clone()
                .unwrap_or(self.host().into()),
            ..minted
        })
    }

    pub(crate) async fn mint(
        self: Arc<Self>,
        mut relay: RelayClient<Channel>,
        order: String,
        request: MintRequest,
    ) -> Result<()> {
        let obstacle = |Problem {
                            reason, message, ..
                        }| {
            Outcome::Obstacle(Obstacle {
                reason,
                message,
                server: String::new(),
            })
        };
        let outcome = Some(
            self.grant(request)
                .await
                .map_or_else(obstacle, Outcome::Grant),
        );
        relay
            .answer(AnswerRequest {
                order,
                answer: Some(WatchCredentialResponse { outcome }),
            })
            .await?;
        Ok(())
    }

    pub(crate) async fn connect(
        self: Arc<Self>,
        mut relay: RelayClient<Channel>,
        order: String,
    ) -> Result<()> {
        let (outgoing, sent) = mpsc::channel(1);
        let mut request = Request::new(ReceiverStream::new(sent));
        request.metadata_mut().insert(ORDER, order.parse()?);
        // The call goes first, so that the controller hears at once if the server is down.
        let incoming = relay.carry(request).await?.into_inner();
        let socket = TcpStream::connect((
            self.host(),
            self.config.cluster_url.port_u16().unwrap_or(443),
        ))
        .await?;
        socket.set_nodelay(true)?;
        Ok(pipe(socket, incoming, outgoing).await?)
    }
}
