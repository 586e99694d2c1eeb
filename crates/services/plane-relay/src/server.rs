//! The calls of agents, and that of the broker.

use std::{sync::Arc, time::Duration};

use api_types::{AgentStatus, Reason, decode};
use broker_proto::{
    Obstacle, WatchCredentialResponse,
    tunnel::{
        AUDIENCE, AnswerRequest, AnswerResponse, AttachRequest, Chunk, EnrolRequest, EnrolResponse,
        Greeting, MintRequest, ORDER, Order, order::Task, relay_server::Relay,
    },
    watch_credential_response::Outcome,
};
use controller_runtime::{Cache, Reader, Service, Writer, is_current};
use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::{
    Options,
    agents::{Agents, Attachment, Reply, random_id},
    certificates::{self, digest},
    enrolment::Claim,
    planes::Plane,
    proxy,
};

const GREETING_INTERVAL: Duration = Duration::from_secs(2);

type Messages<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
pub struct Server {
    options: Arc<Options>,
    write: Writer,
    leases: Cache,
    agents: Arc<Agents>,
    replica: String,
}

fn sending<T: Send + 'static>(messages: mpsc::Receiver<T>) -> Response<Messages<T>> {
    Response::new(ReceiverStream::new(messages).map(Ok).boxed())
}

impl Server {
    /// A replica, with a new random id.
    pub fn new(options: Options, write: Writer, leases: Cache, agents: Arc<Agents>) -> Self {
        Self {
            options: options.into(),
            write,
            leases,
            agents,
            replica: random_id(),
        }
    }

    fn read(&self) -> Reader {
        Reader::detached(&self.write.store, &self.options.flags.lease_namespace)
    }

    fn greeting(&self) -> Order {
        let leases = self.leases.group(&self.read(), Options::NAME);
        let living = leases
            .iter()
            .filter(|lease| decode(&lease.data).is_ok_and(|lease| is_current(&lease)));
        let greeting = Greeting {
            replica: self.replica.clone(),
            replicas: living.count().try_into().unwrap_or(1),
        };
        Order {
            id: String::new(),
            task: Some(Task::Greeting(greeting)),
        }
    }

    /// Greets an agent until it goes, or until its certificate is not the plane's any more.
    async fn greet_until_gone(&self, plane: &str, certificate: &str, orders: &mpsc::Sender<Order>) {
        let (read, changed) = Reader::signalling(&self.write.store, "");
        while is_agent(&read, plane, certificate) {
            // An agent that takes no orders must not keep this from seeing it revoked.
            let _ = orders.try_send(self.greeting());
            tokio::select! {
                () = orders.closed() => return,
                _ = tokio::time::timeout(GREETING_INTERVAL, changed.notified()) => {}
            }
        }
    }

    async fn minted(&self, request: MintRequest) -> Option<Outcome> {
        let plane = request.plane.clone();
        let agent = self.agents.of(&plane).await?;
        let Reply::Minted(answer) = self.agents.order(&agent, Task::Mint(request)).await? else {
            return None;
        };
        let mut outcome = answer.outcome?;
        // An agent has no say in where the controllers connect.
        if let Outcome::Grant(grant) = &mut outcome {
            grant.server = format!("https://{plane}");
            grant.proxy = proxy::url(&self.options.proxy_address, &agent.ticket);
        }
        Some(outcome)
    }
}

fn is_agent(read: &Reader, plane: &str, certificate: &str) -> bool {
    Plane::find(read, plane)
        .is_some_and(|plane| plane.enrolment.knows(certificate, Timestamp::now()))
}

#[tonic::async_trait]
impl Relay for Server {
    type AttachStream = Messages<Order>;
    type CarryStream = Messages<Chunk>;
    type MintStream = Messages<WatchCredentialResponse>;

    async fn enrol(
        &self,
        request: Request<EnrolRequest>,
    ) -> Result<Response<EnrolResponse>, Status> {
        let EnrolRequest {
            plane: host,
            token,
            certificate,
        } = request.get_ref();
        let claim = Claim {
            certificate: digest(certificate),
            token: digest(token.as_bytes()),
            caller: certificates::of_caller(&request),
        };
        let plane = Plane::find(&self.read(), host);
        let enrolment = plane
            .as_ref()
            .map(|plane| plane.enrolment.clone())
            .unwrap_or_default();
        let lifetime = self.options.certificate_lifetime;
        let now = Timestamp::now();
        let mut known = enrolment.known.clone();
        if !enrolment.knows(&claim.certificate, now) {
            enrolment.check(&claim, now).map_err(|cause| {
                tracing::warn!(plane = host.as_str(), cause, "refused");
                Status::unauthenticated(format!("{cause}; pavane plane join makes a new one"))
            })?;
            known = AgentStatus {
                joined_with: enrolment.invitation.token_digest,
                certificate: Some(claim.certificate),
                expires: Some(Time(now.saturating_add(lifetime).unwrap_or(now))),
                ..Default::default()
            };
            if let Some(plane) = plane {
                plane
                    .store(&self.write, &known)
                    .await
                    .map_err(|problem| Status::unavailable(problem.message))?;
            }
            tracing::info!(plane = host.as_str(), "enrolled a certificate");
        }
        let expires = known.expires.map_or(now, |time| time.0).as_second();
        Ok(Response::new(EnrolResponse {
            renew_at: expires - lifetime.as_secs().cast_signed() * 2 / 3,
        }))
    }

    async fn attach(
        &self,
        request: Request<AttachRequest>,
    ) -> Result<Response<Messages<Order>>, Status> {
        let certificate = certificates::of_caller(&request);
        let AttachRequest {
            plane,
            ticket,
            replicas,
        } = request.into_inner();
        let Some(certificate) =
            certificate.filter(|certificate| is_agent(&self.read(), &plane, certificate))
        else {
            return Err(Status::unauthenticated(
                "the certificate is not this plane's, has expired, or was revoked",
            ));
        };
        if ticket.len() < 32 || !ticket.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Status::invalid_argument(
                "ticket: give at least 32 hexadecimal digits",
            ));
        }
        if replicas.contains(&self.replica) {
            return Err(Status::already_exists("this replica is attached"));
        }
        let (orders, sent) = mpsc::channel(64);
        let _ = orders.try_send(self.greeting());
        let server = self.clone();
        tokio::spawn(async move {
            tracing::info!(plane, "an agent is attached");
            let attachment = Attachment {
                ticket,
                orders: orders.clone(),
                ended: Default::default(),
            };
            server
                .agents
                .attach(
                    &plane,
                    attachment,
                    server.greet_until_gone(&plane, &certificate, &orders),
                )
                .await;
            tracing::info!(plane, "an agent is gone");
        });
        Ok(sending(sent))
    }

    async fn answer(
        &self,
        request: Request<AnswerRequest>,
    ) -> Result<Response<AnswerResponse>, Status> {
        let AnswerRequest { order, answer } = request.into_inner();
        let is_awaited = self
            .agents
            .reply(&order, Reply::Minted(answer.unwrap_or_default().into()));
        is_awaited
            .then(|| Response::new(AnswerResponse {}))
            .ok_or_else(|| Status::not_found("there is no such order"))
    }

    async fn carry(
        &self,
        request: Request<Streaming<Chunk>>,
    ) -> Result<Response<Messages<Chunk>>, Status> {
        let order = request
            .metadata()
            .get(ORDER)
            .and_then(|id| id.to_str().ok())
            .unwrap_or_default()
            .to_owned();
        let (outgoing, sent) = mpsc::channel(1);
        let is_awaited = self.agents.reply(
            &order,
            Reply::Connected(request.into_inner().into(), outgoing),
        );
        is_awaited
            .then(|| sending(sent))
            .ok_or_else(|| Status::not_found("there is no such order"))
    }

    async fn mint(
        &self,
        request: Request<MintRequest>,
    ) -> Result<Response<Self::MintStream>, Status> {
        let token = broker_proto::bearer_token(&request);
        let broker = format!(
            "system:serviceaccount:{}:credential-broker",
            self.options.caller_namespace
        );
        let caller = if token.is_empty() {
            None
        } else {
            self.write
                .holder_of(&token, AUDIENCE)
                .await
                .map_err(|problem| Status::unavailable(problem.message))?
        };
        if caller.and_then(|caller| caller.username) != Some(broker) {
            return Err(Status::unauthenticated(format!(
                "only the broker may ask, with a token for {AUDIENCE}"
            )));
        }
        let request = request.into_inner();
        let plane = request.plane.clone();
        let server = self.clone();
        let (sender, sent) = mpsc::channel(1);
        tokio::spawn(async move {
            let outcome = server.minted(request).await.unwrap_or_else(|| {
                let enrolment = Plane::find(&server.read(), &plane)
                    .map(|plane| plane.enrolment)
                    .unwrap_or_default();
                let message = enrolment.absence(Timestamp::now()).into();
                Outcome::Obstacle(Obstacle {
                    reason: Reason::AgentDisconnected.to_string(),
                    message,
                    server: String::new(),
                })
            });
            let _ = sender
                .send(WatchCredentialResponse {
                    outcome: Some(outcome),
                })
                .await;
            tokio::select! {
                () = sender.closed() => {}
                () = server.agents.await_none_of(&plane) => {}
            }
        });
        Ok(sending(sent))
    }
}
