//! One tunnel to each replica of the relay. They are behind one address, so it dials until it has met them all.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use api_types::names::digest;
use broker_proto::tunnel::{
    AttachRequest, Greeting, Order, order::Task, relay_client::RelayClient,
};
use k8s_openapi::jiff::Timestamp;
use service_runtime::Backoff;
use tokio::{sync::watch, task::JoinSet, time::Instant};
use tonic::{Code, Status, Streaming, transport::Channel};

use crate::{Agent, identity::Identity};

/// The relay greets far more often than this.
const SILENCE: Duration = Duration::from_secs(15);
/// Where the two clocks disagree, a new certificate may seem to be due at once.
const SHORTEST_USE: Duration = Duration::from_secs(5);

struct Tunnel {
    relay: RelayClient<Channel>,
    orders: Streaming<Order>,
    replica: String,
}

impl Agent {
    /// Ends when the certificate is refused, or is due for renewal.
    pub(crate) async fn run_tunnels(self: &Arc<Self>, identity: &Identity) -> Result<(), Status> {
        let left =
            u64::try_from(identity.renew_at - Timestamp::now().as_second()).unwrap_or_default();
        let renewal = Instant::now() + Duration::from_secs(left).max(SHORTEST_USE);
        let (replicas, mut wanted) = watch::channel(1);
        let mut attached = BTreeSet::new();
        let mut tunnels = JoinSet::new();
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        loop {
            let is_lacking = attached.len() < *wanted.borrow_and_update();
            let delay = if is_lacking {
                backoff.fail()
            } else {
                Duration::ZERO
            };
            tokio::select! {
                () = tokio::time::sleep_until(renewal) => return Ok(()),
                _ = wanted.changed() => {}
                Some(Ok(replica)) = tunnels.join_next() => {
                    tracing::warn!("lost a tunnel to the relay");
                    attached.remove(&replica);
                }
                () = tokio::time::sleep(delay), if is_lacking => match self.attach(identity, &attached).await {
                    Ok(tunnel) => {
                        tracing::info!("opened a tunnel to the relay");
                        attached.insert(tunnel.replica.clone());
                        tunnels.spawn(self.clone().obey(tunnel, replicas.clone()));
                        backoff.reset();
                    }
                    // Another replica of the relay may not have heard of a new certificate yet.
                    Err(status) if status.code() == Code::Unauthenticated && attached.is_empty() => return Err(status),
                    Err(status) if status.code() == Code::AlreadyExists => backoff.reset(),
                    Err(status) => tracing::warn!("can't open a tunnel to the relay: {}", status.message()),
                },
            }
            self.is_attached.store(!attached.is_empty(), Relaxed);
        }
    }

    async fn attach(
        &self,
        identity: &Identity,
        attached: &BTreeSet<String>,
    ) -> Result<Tunnel, Status> {
        let mut relay = self.dial(Some(&identity.pair)).await?;
        let ticket = digest(&format!("ticket {}", self.token), 32);
        let request = AttachRequest {
            plane: self.plane.clone(),
            ticket,
            replicas: attached.iter().cloned().collect(),
        };
        let mut orders = relay.attach(request).await?.into_inner();
        match next(&mut orders).await.and_then(|order| order.task) {
            Some(Task::Greeting(Greeting { replica, .. })) => Ok(Tunnel {
                relay,
                orders,
                replica,
            }),
            _ => Err(Status::unavailable("it sent no greeting")),
        }
    }

    /// Gives the replica's name once the tunnel is lost. Every connection through it ends then.
    async fn obey(
        self: Arc<Self>,
        Tunnel {
            relay,
            mut orders,
            replica,
        }: Tunnel,
        replicas: watch::Sender<usize>,
    ) -> String {
        let mut running = JoinSet::new();
        while let Some(Order { id, task }) = next(&mut orders).await {
            match task {
                Some(Task::Greeting(greeting)) => {
                    let count = usize::try_from(greeting.replicas)
                        .unwrap_or_default()
                        .max(1);
                    replicas.send_if_modified(|known| std::mem::replace(known, count) != count);
                }
                Some(Task::Mint(request)) => {
                    drop(running.spawn(self.clone().mint(relay.clone(), id, request)))
                }
                Some(Task::Connect(_)) => {
                    drop(running.spawn(self.clone().connect(relay.clone(), id)))
                }
                None => {}
            }
            while let Some(ended) = running.try_join_next() {
                if let Ok(Err(error)) = ended {
                    tracing::debug!("{error:#}");
                }
            }
        }
        replica
    }
}

async fn next(orders: &mut Streaming<Order>) -> Option<Order> {
    tokio::time::timeout(SILENCE, orders.message())
        .await
        .ok()?
        .ok()?
}
