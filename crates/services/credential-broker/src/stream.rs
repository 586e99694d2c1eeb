//! One caller's stream of grants for one plane.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use api_types::{BuildPlaneSpec, DataPlaneSpec, KubernetesCluster, PlaneRef, Problem};
use broker_proto::{
    Grant, Obstacle, PlaneKind, WatchCredentialRequest, WatchCredentialResponse,
    credential_broker_server::CredentialBroker, watch_credential_response::Outcome,
};
use controller_runtime::{
    Backoff, Reader, Store, Writer, jittered, metrics::METRICS, telemetry::Origin,
};
use k8s_openapi::{api::core::v1::Secret, jiff::Timestamp};
use kube::Api;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};
use tracing::Instrument;

use crate::{Options, caller, mint, secrets::Secrets, stored};

pub struct Shared {
    pub options: Options,
    pub write: Writer,
    pub store: Store,
    pub secrets: Secrets,
}

pub struct Broker(pub Arc<Shared>);

type Message = Result<WatchCredentialResponse, Status>;

#[tonic::async_trait]
impl CredentialBroker for Broker {
    type WatchCredentialStream = ReceiverStream<Message>;

    async fn watch_credential(
        &self,
        request: Request<WatchCredentialRequest>,
    ) -> Result<Response<ReceiverStream<Message>>, Status> {
        let token = broker_proto::bearer_token(&request);
        let span =
            tracing::info_span!(parent: None, "check the caller", trace_id = tracing::field::Empty);
        Origin::attach(
            request
                .metadata()
                .get("traceparent")
                .and_then(|value| Origin::parse(value.to_str().ok()?)),
            &span,
        );
        let request = request.into_inner();
        if request.kind() == PlaneKind::Unspecified
            || request.namespace.is_empty()
            || request.name.is_empty()
        {
            return Err(Status::invalid_argument(
                "name the plane by kind, namespace and name",
            ));
        }
        let plane = PlaneRef {
            build: request.kind() == PlaneKind::Build,
            namespace: request.namespace,
            name: request.name,
        };
        let controller = caller::check(
            &self.0.write,
            &self.0.options.caller_namespace,
            &token,
            &plane,
        )
        .instrument(span)
        .await?;
        let (sender, messages) = mpsc::channel(1);
        let stream = Stream {
            shared: self.0.clone(),
            plane,
            controller,
            token,
        };
        tokio::spawn(
            async move {
                tokio::select! {
                    () = sender.closed() => {}
                    () = stream.run(&sender) => {}
                }
            }
            .in_current_span(),
        );
        Ok(Response::new(ReceiverStream::new(messages)))
    }
}

struct Stream {
    shared: Arc<Shared>,
    plane: PlaneRef,
    controller: String,
    token: String,
}

/// What a grant is made from. A change calls for a new one.
#[derive(PartialEq)]
struct Source {
    cluster: KubernetesCluster,
    secret_versions: BTreeMap<String, Option<u64>>,
}

impl Stream {
    async fn run(&self, sender: &mpsc::Sender<Message>) {
        let Shared {
            options,
            write,
            store,
            ..
        } = &*self.shared;
        let (read, changed) = Reader::signalling(store, &self.plane.namespace);
        let mut backoff = Backoff::up_to(Duration::from_secs(15));
        let mut checked = true;
        loop {
            let source = self.source(&read);
            let superseded = async {
                while self.source(&read) == source {
                    changed.notified().await;
                }
            };
            let serve = async {
                let mut call = None;
                let granted = match &source {
                    Some(source) if source.cluster.agent.is_some() => {
                        let lifetime = options.token_lifetime;
                        let granted = options.relay.grant(&self.plane, &self.controller, lifetime);
                        granted.await.map(|(grant, open)| {
                            call = Some(open);
                            grant
                        })
                    }
                    Some(source) => self.grant(source).await,
                    None => Err(Problem::not_found(self.plane.kind(), &self.plane.name)),
                };
                if granted.is_ok() && !std::mem::take(&mut checked) {
                    // The caller's token may have expired meanwhile. It then calls again with its new one.
                    match caller::check(write, &options.caller_namespace, &self.token, &self.plane)
                        .await
                    {
                        Ok(_) => {}
                        Err(status) if status.code() == tonic::Code::Unauthenticated => {
                            return None;
                        }
                        Err(status) => return sender.send(Err(status)).await.ok().and(None),
                    }
                }
                checked = false;
                let (outcome, wait) = self.outcome(granted, source.as_ref(), &mut backoff);
                let response = WatchCredentialResponse {
                    outcome: Some(outcome),
                };
                sender.send(Ok(response)).await.ok()?;
                match call {
                    Some(mut call) => drop(tokio::time::timeout(wait, call.message()).await),
                    None => tokio::time::sleep(wait).await,
                }
                Some(())
            };
            tokio::select! {
                () = superseded => {}
                going_on = serve => if going_on.is_none() { return },
            }
        }
    }

    /// The message for the caller, and how long to wait before the next.
    fn outcome(
        &self,
        granted: Result<Grant, Problem>,
        source: Option<&Source>,
        backoff: &mut Backoff,
    ) -> (Outcome, Duration) {
        let options = &self.shared.options;
        let caller = &self.controller;
        let plane = &self.plane;
        METRICS
            .grants
            .get_or_create(&[(
                "outcome",
                if granted.is_ok() { "granted" } else { "failed" },
            )])
            .inc();
        match granted {
            Ok(grant) => {
                let expires = if grant.expires_at != 0 {
                    Timestamp::from_second(grant.expires_at).ok()
                } else {
                    None
                };
                tracing::info!(caller, %plane, expires = expires.map_or("never".into(), |at| at.to_string()), "granted");
                backoff.reset();
                // A plane may issue a shorter token than was asked for.
                let left = expires.map_or(options.token_lifetime, |at| {
                    at.duration_since(Timestamp::now()).unsigned_abs()
                });
                (
                    Outcome::Grant(grant),
                    jittered(
                        options
                            .renew_after
                            .unwrap_or(left / 3)
                            .max(Duration::from_millis(100)),
                    ),
                )
            }
            Err(problem) => {
                tracing::warn!(caller, %plane, cause = problem.message, "can't grant");
                let server = source
                    .map(|source| source.cluster.server.trim().into())
                    .unwrap_or_default();
                let wait = if problem.remedy == api_types::Remedy::Retry {
                    backoff.fail()
                } else {
                    options.token_lifetime
                };
                (
                    Outcome::Obstacle(Obstacle {
                        reason: problem.reason,
                        message: problem.message,
                        server,
                    }),
                    wait,
                )
            }
        }
    }

    fn source(&self, read: &Reader) -> Option<Source> {
        let cluster = if self.plane.build {
            read.get::<BuildPlaneSpec>(&self.plane.name)?
                .spec
                .kubernetes_cluster
                .clone()
        } else {
            read.get::<DataPlaneSpec>(&self.plane.name)?
                .spec
                .kubernetes_cluster
                .clone()
        };
        let secret_versions = cluster
            .secret_names()
            .map(|name| (name.into(), self.shared.secrets.version(read, name)))
            .collect();
        Some(Source {
            cluster,
            secret_versions,
        })
    }

    async fn grant(&self, source: &Source) -> Result<Grant, Problem> {
        let api =
            Api::<Secret>::namespaced(self.shared.write.client.clone(), &self.plane.namespace);
        let mut secrets = stored::SecretData::new();
        for (name, _) in source
            .secret_versions
            .iter()
            .filter(|(_, version)| version.is_some())
        {
            if let Some(secret) =
                Writer::call(format!("read Secret {name}"), api.get_opt(name)).await?
            {
                secrets.insert(
                    name.clone(),
                    secret
                        .data
                        .into_iter()
                        .flatten()
                        .map(|(key, value)| (key, value.0))
                        .collect(),
                );
            }
        }
        let lifetime = (!source.cluster.passthrough).then_some(self.shared.options.token_lifetime);
        mint::grant(
            stored::read(&source.cluster, &secrets)?,
            &self.controller,
            lifetime,
        )
        .await
    }
}
