//! The agents that are attached to this replica, and the orders that they have yet to carry out.

use std::{collections::HashMap, sync::Arc, time::Duration};

use broker_proto::{
    WatchCredentialResponse,
    tunnel::{Chunk, Order, order::Task},
};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tonic::Streaming;

/// How long an agent may take to find this replica, as after one of the two has restarted.
const ARRIVAL: Duration = Duration::from_secs(3);
const REPLY: Duration = Duration::from_secs(9);

pub struct Attachment {
    pub ticket: String,
    pub orders: mpsc::Sender<Order>,
    pub ended: CancellationToken,
}

pub enum Reply {
    Minted(Box<WatchCredentialResponse>),
    Connected(Box<Streaming<Chunk>>, mpsc::Sender<Chunk>),
}

#[derive(Default)]
pub struct Agents {
    /// By their plane's host.
    attached: watch::Sender<HashMap<String, Vec<Arc<Attachment>>>>,
    waiting: Mutex<HashMap<String, oneshot::Sender<Reply>>>,
}

/// 16 random bytes, in hex.
pub fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    hex::encode(bytes)
}

impl Agents {
    /// Gives an agent orders until `lasting` ends.
    pub async fn attach(
        &self,
        plane: &str,
        attachment: Attachment,
        lasting: impl Future<Output = ()>,
    ) {
        let own = Arc::new(attachment);
        self.attached
            .send_modify(|all| all.entry(plane.into()).or_default().push(own.clone()));
        lasting.await;
        own.ended.cancel();
        self.attached.send_modify(|all| {
            all.entry(plane.into())
                .or_default()
                .retain(|other| !Arc::ptr_eq(other, &own));
            all.retain(|_, replicas| !replicas.is_empty());
        });
    }

    /// Any one of the plane's agents.
    pub async fn of(&self, plane: &str) -> Option<Arc<Attachment>> {
        let mut attached = self.attached.subscribe();
        let all = tokio::time::timeout(ARRIVAL, attached.wait_for(|all| all.contains_key(plane)))
            .await
            .ok()?
            .ok()?;
        fastrand::choice(&all[plane]).cloned()
    }

    /// Waits until no agent of this plane is attached.
    pub async fn await_none_of(&self, plane: &str) {
        let _ = self
            .attached
            .subscribe()
            .wait_for(|all| !all.contains_key(plane))
            .await;
    }

    /// Sends a task to an agent. `None` if no reply comes.
    pub async fn order(&self, agent: &Attachment, task: Task) -> Option<Reply> {
        let id = random_id();
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(id.clone(), sender);
        }
        let asked = async {
            agent
                .orders
                .send(Order {
                    id,
                    task: Some(task),
                })
                .await
                .ok()?;
            reply.await.ok()
        };
        tokio::time::timeout(REPLY, agent.ended.run_until_cancelled(asked))
            .await
            .ok()??
    }

    /// Says whether anybody was waiting for it.
    pub fn reply(&self, order: &str, reply: Reply) -> bool {
        self.waiting
            .lock()
            .remove(order)
            .is_some_and(|waiting| waiting.send(reply).is_ok())
    }
}
