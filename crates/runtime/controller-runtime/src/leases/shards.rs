//! Which objects this replica may act on right now.

use std::{pin::pin, sync::Arc, task::Poll};

use kube_cache::{Hub, Name, Subscription, Topic};
use parking_lot::Mutex;
use service_runtime::ShardBy;
use tokio::time::Instant;

/// One unbroken time of holding a shard. Each reconcile under way has a reference to it.
pub struct Term {
    /// Before this, no other replica may take the shard.
    until: Mutex<Instant>,
}

impl Term {
    /// A term that ends at `until`, unless it is renewed.
    pub fn new(until: Instant) -> Arc<Self> {
        Arc::new(Self {
            until: Mutex::new(until),
        })
    }

    /// Whether it has not ended.
    pub fn lasts(&self) -> bool {
        Instant::now() < *self.until.lock()
    }

    /// Moves its end.
    pub fn end_at(&self, until: Instant) {
        *self.until.lock() = until;
    }

    /// Does `work` only for as long as the term lasts. That is asked before each step, so a process that was
    /// frozen does not go on with what it had begun.
    pub async fn fence<T>(self: Arc<Self>, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        std::future::poll_fn(|task| {
            if self.lasts() {
                work.as_mut().poll(task).map(Some)
            } else {
                Poll::Ready(None)
            }
        })
        .await
    }
}

/// The shards that this replica may act on now.
#[derive(Clone)]
pub struct Shards {
    /// The term of each shard in which new work may start.
    open: Arc<[Mutex<Option<Arc<Term>>>]>,
    hub: Hub,
    by: ShardBy,
}

fn topic(shard: usize) -> Topic {
    Topic::of(("shard", shard))
}

impl Shards {
    /// `count` shards, none of them open.
    pub fn new(count: u16, hub: Hub) -> Self {
        Self {
            open: (0..count).map(|_| Mutex::default()).collect(),
            hub,
            by: ShardBy::Object,
        }
    }

    /// Sets what decides an object's shard.
    pub fn by(self, by: ShardBy) -> Self {
        Self { by, ..self }
    }

    /// The same in every version and on every machine, or two replicas would both take an object for theirs.
    pub fn shard_of(&self, name: &Name) -> usize {
        let key = match self.by {
            _ if self.open.len() == 1 => return 0,
            ShardBy::Object => name.to_string(),
            ShardBy::Organization if name.namespace.is_empty() => name.name.to_string(),
            ShardBy::Organization => name.namespace.to_string(),
        };
        usize::from_str_radix(&api_types::names::digest(&key, 7), 16).unwrap_or_default()
            % self.open.len()
    }

    fn term(&self, shard: usize) -> Option<Arc<Term>> {
        self.open[shard].lock().clone().filter(|term| term.lasts())
    }

    /// Whether an object is this replica's now.
    pub fn holds(&self, name: &Name) -> bool {
        self.term(self.shard_of(name)).is_some()
    }

    /// How many shards are open.
    pub fn held(&self) -> usize {
        (0..self.open.len())
            .filter_map(|shard| self.term(shard))
            .count()
    }

    /// The term under which an object may be reconciled. The subscriber is woken when that changes.
    pub fn admit(&self, subscription: &Subscription, name: &Name) -> Option<Arc<Term>> {
        let shard = self.shard_of(name);
        subscription.follow(topic(shard));
        self.term(shard)
    }

    /// Opens a shard for a term, or with `None` closes it.
    pub fn set(&self, shard: usize, term: Option<Arc<Term>>) {
        *self.open[shard].lock() = term;
        self.hub.notify(topic(shard));
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn work_does_not_go_on_once_its_term_has_ended() {
        let term = Term::new(Instant::now() + std::time::Duration::from_secs(3600));
        let steps = Mutex::new(0);
        let mut fenced = pin!(term.clone().fence(std::future::poll_fn(|_| {
            *steps.lock() += 1;
            Poll::<()>::Pending
        })));
        assert_eq!(fenced.as_mut().now_or_never(), None);
        term.end_at(Instant::now());
        assert_eq!(fenced.now_or_never(), Some(None));
        assert_eq!(*steps.lock(), 1);
    }

    #[test]
    fn an_objects_shard_is_fixed_by_its_name() {
        // The SHA-256 of "cart" starts with 1c42ddc.
        let shards = Shards::new(6, Hub::default());
        assert_eq!(shards.shard_of(&Name::new("", "cart")), 0x1c4_2ddc % 6);
        assert_eq!(
            shards
                .by(ShardBy::Organization)
                .shard_of(&Name::new("cart", "any")),
            0x1c4_2ddc % 6
        );
    }
}
