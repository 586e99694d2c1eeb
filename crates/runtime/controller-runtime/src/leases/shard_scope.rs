//! Watches that follow the Leases: they leave out the organizations of other replicas' shards.
//!
//! Every reference stays within its organization, so nothing that a reconcile reads is left out.

use std::{collections::BTreeSet, sync::Arc};

use api_types::Kind;
use kube::api::DynamicObject;
use kube_cache::{
    Name, Reader, Store, Topic,
    watch::{Event, Target},
};
use tokio::sync::watch;

use crate::leases::Shards;

type Namespaces = BTreeSet<String>;

#[derive(Default)]
struct State {
    /// Until then it is not known what can be left out.
    are_projects_listed: bool,
    /// The shards whose Leases this replica has, whether or not it works on them yet, or still.
    claimed: BTreeSet<usize>,
    /// For each watch whose list is complete: what it leaves out.
    watches: Vec<Option<Arc<Namespaces>>>,
}

/// The organizations that this replica watches.
#[derive(Clone)]
pub struct ShardScope {
    store: Store,
    shards: Shards,
    state: watch::Sender<State>,
}

fn claims() -> Topic {
    Topic::of("claims")
}

impl ShardScope {
    /// It holds no shard yet.
    pub fn new(store: &Store, shards: &Shards) -> Self {
        Self {
            store: store.clone(),
            shards: shards.clone(),
            state: Default::default(),
        }
    }

    /// Says that the first list of Projects is complete.
    pub fn note_projects_listed(&self) {
        self.state
            .send_modify(|state| state.are_projects_listed = true);
    }

    pub(crate) fn claim(&self, shards: BTreeSet<usize>) {
        if self.state.send_if_modified(|state| {
            std::mem::replace(&mut state.claimed, shards) != state.claimed
        }) {
            self.store.hub.notify(claims());
        }
    }

    fn is_claimed(&self, state: &State, namespace: &str) -> bool {
        state
            .claimed
            .contains(&self.shards.shard_of(&Name::new(namespace, "")))
    }

    fn left_out(&self, state: &State) -> Namespaces {
        let known = Namespaces::from_iter(
            self.store
                .summaries(Kind::Project)
                .iter()
                .map(|found| found.namespace.clone()),
        );
        known
            .into_iter()
            .filter(|namespace| !self.is_claimed(state, namespace))
            .collect()
    }

    /// Ends once every cache has all that the claimed shards hold.
    pub(crate) async fn await_complete(&self) {
        let is_complete = |state: &State| {
            let lacks_nothing = |left_out: &Arc<Namespaces>| {
                left_out
                    .iter()
                    .all(|namespace| !self.is_claimed(state, namespace))
            };
            state
                .watches
                .iter()
                .all(|watch| watch.as_ref().is_some_and(lacks_nothing))
        };
        let _ = self.state.subscribe().wait_for(is_complete).await;
    }

    /// Like [`Target::follow`], and it lists anew whenever there are other organizations to leave out.
    pub fn follow<F>(&self, target: Target, mut on: F) -> impl Future<Output = ()> + use<F>
    where
        F: FnMut(Result<Event<DynamicObject>, kube::Error>),
    {
        let shard_scope = self.clone();
        let index = self.state.borrow().watches.len();
        self.state.send_modify(|state| state.watches.push(None));
        async move {
            let _ = shard_scope
                .state
                .subscribe()
                .wait_for(|state| state.are_projects_listed)
                .await;
            let (read, changed) = Reader::signalling(&shard_scope.store, "");
            read.follow(claims());
            read.follow(Topic::of(Kind::Project));
            loop {
                // In one step, so that a claim either is in this list or waits for the next.
                let mut left_out = Arc::default();
                shard_scope.state.send_modify(|state| {
                    state.watches[index] = None;
                    left_out = Arc::new(shard_scope.left_out(state));
                });
                let fields = Vec::from_iter(
                    left_out
                        .iter()
                        .map(|namespace| format!("metadata.namespace!={namespace}")),
                );
                let following = target.clone().fields(&fields.join(",")).follow(|event| {
                    let is_listed = matches!(event, Ok(Event::InitDone));
                    on(event);
                    if is_listed {
                        shard_scope
                            .state
                            .send_modify(|state| state.watches[index] = Some(left_out.clone()));
                    }
                });
                let outdated = async {
                    while shard_scope.left_out(&shard_scope.state.borrow()) == *left_out {
                        changed.notified().await;
                    }
                };
                tokio::select! {
                    () = following => {}
                    () = outdated => {}
                }
            }
        }
    }
}
