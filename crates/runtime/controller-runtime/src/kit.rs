//! What a service says that it watches and runs.

use std::collections::BTreeSet;

use crate::leases::{Leases, OwnWatch, ShardScope};
use crate::reconcile::{Controller, Events, Observer, Reconciler};
use anyhow::Context;
use api_types::Kind;
use futures::{FutureExt, TryStreamExt, future::BoxFuture, stream::FuturesUnordered};
use kube::{
    Client, Config,
    api::{ApiResource, DynamicObject},
    config::{KubeConfigOptions, Kubeconfig},
};
use kube_cache::{CacheOptions, Indexer};
use service_runtime::ShardBy;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    Cache, Flags, Shards, Store, Topic, Writer, admin, census, describe, install_crypto,
    watch::{Detail, Event, Target},
};

type Listener = Box<dyn FnMut(kube::Result<Event<DynamicObject>>) + Send>;

/// Assembles a service.
pub struct Kit {
    pub write: Writer,
    pub store: Store,
    pub flags: Flags,
    /// How the control plane is reached, for a service that needs more than a client.
    pub config: Config,
    pub shutdown: CancellationToken,
    /// Which objects are this replica's to act on.
    pub shards: Shards,
    shard_scope: ShardScope,
    is_shardable: bool,
    elects: bool,
    /// The kinds that it reconciles.
    controlled: Vec<Kind>,
    /// In a test, what stands for every plane.
    pub(crate) plane_client: Option<Client>,
    events: Option<Events>,
    pub(crate) controllers: Vec<Controller>,
    /// One for each watch; it fires when the first list is complete.
    syncing: Vec<oneshot::Receiver<()>>,
    tasks: Vec<BoxFuture<'static, anyhow::Result<()>>>,
}

impl Kit {
    pub(crate) async fn connect(
        name: &'static str,
        flags: Flags,
        shutdown: CancellationToken,
    ) -> anyhow::Result<Self> {
        install_crypto();
        admin::enable_notes(&flags);
        service_runtime::allow_many_files();
        let config = match &flags.kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path)
                    .with_context(|| format!("can't read {}", path.display()))?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => Config::infer()
                .await
                .context("can't find the control plane; pass --kubeconfig")?,
        };
        let write = Writer::new(Client::try_from(config.clone())?, name);
        Ok(Self::new(write, config, flags, shutdown))
    }

    pub(crate) fn new(
        write: Writer,
        config: Config,
        flags: Flags,
        shutdown: CancellationToken,
    ) -> Self {
        let shards = Shards::new(flags.shards, write.store.hub.clone()).by(flags.shard_by);
        Self {
            shard_scope: ShardScope::new(&write.store, &shards),
            is_shardable: false,
            elects: false,
            shards,
            store: write.store.clone(),
            write,
            flags,
            config,
            shutdown,
            controlled: Vec::new(),
            plane_client: None,
            events: None,
            controllers: Vec::new(),
            syncing: Vec::new(),
            tasks: Vec::new(),
        }
    }

    /// In a test's harness: the client to use for every plane, in place of asking the broker.
    pub fn plane_client(&self) -> Option<Client> {
        self.plane_client.clone()
    }

    fn cache_with(&mut self, kinds: &[Kind], change: impl Fn(&mut CacheOptions)) -> &mut Self {
        for kind in kinds {
            self.store.cache_with(*kind, &change);
        }
        self
    }

    /// Caches whole objects of these kinds.
    pub fn watch(&mut self, kinds: &[Kind]) -> &mut Self {
        self.cache_with(kinds, |cache_options| cache_options.whole = true)
    }

    /// Caches only the summaries of these kinds.
    pub fn watch_summaries(&mut self, kinds: &[Kind]) -> &mut Self {
        self.cache_with(kinds, |_| ())
    }

    /// Caches planes with their inline credentials. Only the broker does.
    pub fn watch_with_credentials(&mut self, kinds: &[Kind]) -> &mut Self {
        self.watch(kinds)
            .cache_with(kinds, |cache_options| cache_options.credentials = true)
    }

    /// Files each object of a kind under the further scopes that `indexer` gives.
    pub fn index(&mut self, kind: Kind, indexer: Indexer) -> &mut Self {
        self.cache_with(&[kind], |cache_options| {
            cache_options.indexer = Some(indexer)
        })
    }

    /// Says that it reads an organization's components only to reconcile that organization's objects. With
    /// `--shard-by=organization`, a replica then watches only those of its own shards.
    pub fn shardable(&mut self) -> &mut Self {
        self.is_shardable = true;
        self.watch_summaries(&[Kind::Project])
    }

    /// Has one replica hold the shards, though the service reconciles no kind.
    pub fn elect(&mut self) -> &mut Self {
        self.elects = true;
        self
    }

    /// Cuts what is never read from each manifest of a kind before it is cached. Its summary stays whole.
    pub fn trim(&mut self, kind: Kind, trim: fn(&mut serde_json::Value)) -> &mut Self {
        self.cache_with(&[kind], |cache_options| cache_options.trim = Some(trim))
    }

    /// Caches a kind that is not ours in these namespaces. With a `label`, only objects that have it, grouped by its value.
    pub fn cache(
        &mut self,
        resource: &ApiResource,
        namespaces: BTreeSet<String>,
        label: Option<&'static str>,
    ) -> Cache {
        self.cache_where(resource, namespaces, label, "")
    }

    /// Caches only the objects that a field selector matches.
    pub(crate) fn cache_where(
        &mut self,
        resource: &ApiResource,
        namespaces: BTreeSet<String>,
        label: Option<&'static str>,
        fields: &str,
    ) -> Cache {
        let cache = Cache::new(Topic::of((&resource.kind, fields)));
        for namespace in namespaces {
            let target = Target::new(&self.write.client, resource.clone(), &namespace);
            let fed = cache.clone();
            let hub = self.store.hub.clone();
            self.follow(
                target
                    .labels(label.unwrap_or_default())
                    .fields(fields)
                    .detail(Detail::Unmanaged),
                move |event| {
                    fed.observe(&hub, &namespace, label, event);
                },
            );
        }
        cache
    }

    /// The namespaces to watch; one empty name stands for all.
    pub fn namespaces(&self) -> BTreeSet<String> {
        if self.flags.namespaces.is_empty() {
            [String::new()].into()
        } else {
            self.flags.namespaces.iter().cloned().collect()
        }
    }

    /// Follows a watch from now on. Nothing that [`Kit::spawn`] was given starts before its first list is complete.
    pub fn follow(
        &mut self,
        target: Target,
        on: impl FnMut(Event<DynamicObject>) + Send + 'static,
    ) {
        let on = self.awaiting_list(&target, on);
        tokio::spawn(target.follow(on).in_current_span());
    }

    /// Makes the service wait for the first list of the watch whose events the result takes. Boxed, so that there is
    /// one copy of the watch's code.
    fn awaiting_list(
        &mut self,
        target: &Target,
        mut on: impl FnMut(Event<DynamicObject>) + Send + 'static,
    ) -> Listener {
        let (sender, synced) = oneshot::channel();
        let mut sender = Some(sender);
        let kind = target.resource.kind.clone();
        self.syncing.push(synced);
        Box::new(move |event| match event {
            Ok(event) => {
                let done = matches!(event, Event::InitDone);
                on(event);
                if done && let Some(sender) = sender.take() {
                    let _ = sender.send(());
                }
            }
            Err(error) => tracing::warn!(kind, "can't watch: {}", describe(&error)),
        })
    }

    /// Runs `task` once the caches are full. It must end at shutdown; its failure ends the service.
    pub fn spawn(
        &mut self,
        task: impl Future<Output = anyhow::Result<()>> + Send + 'static,
    ) -> &mut Self {
        self.tasks.push(task.boxed());
        self
    }

    /// Runs a reconciler for each object of its kind.
    pub fn control<R: Reconciler>(&mut self, reconciler: R) -> &mut Self {
        service_runtime::batching::enable();
        let events = self
            .events
            .get_or_insert_with(|| Events::start(&self.write));
        let controller =
            Controller::new(reconciler, &self.write, events, &self.shards, &self.flags);
        self.controlled.push(controller.kind());
        self.controllers.push(controller);
        self
    }

    /// Shows `observer` each object of a kind that another service reconciles.
    pub fn observe(&mut self, kind: Kind, observer: impl Observer) -> &mut Self {
        let events = self
            .events
            .get_or_insert_with(|| Events::start(&self.write));
        self.controllers.push(Controller::observing(
            kind,
            observer,
            &self.write,
            events,
            &self.shards,
            &self.flags,
        ));
        self
    }

    /// Starts the watches of our own kinds. Gives those of the kinds that are reconciled.
    pub(crate) fn start_watches(&mut self) -> Vec<OwnWatch> {
        let mut own = Vec::new();
        let divides = self.is_shardable && self.flags.shard_by == ShardBy::Organization;
        for kind in self.store.kinds() {
            // The others are few, and each reconcile reads them.
            self.store.cache_with(kind, |cache_options| {
                cache_options.packed = kind.is_reconciled() && !kind.is_of_tenancy()
            });
            let namespaces = if kind.is_shared() {
                [String::new()].into()
            } else {
                self.namespaces()
            };
            for namespace in namespaces {
                let mut target = if kind.is_namespaced() || namespace.is_empty() {
                    Target::new(&self.write.client, kind.resource(), &namespace)
                } else {
                    Target::new(&self.write.client, kind.resource(), "")
                        .fields(&format!("metadata.name={namespace}"))
                };
                if self.controlled.contains(&kind) {
                    target = target.labels(self.flags.selector.as_deref().unwrap_or_default());
                    own.push(OwnWatch {
                        kind,
                        watched: namespace.clone(),
                        target: target.clone(),
                    });
                }
                let target = target.detail(self.store.cache_options(kind).detail());
                let store = self.store.clone();
                let shard_scope = self.shard_scope.clone();
                let on = self.awaiting_list(&target, move |event| {
                    let are_projects_listed =
                        kind == Kind::Project && matches!(event, Event::InitDone);
                    store.observe(kind, &namespace, event);
                    if are_projects_listed {
                        shard_scope.note_projects_listed();
                    }
                });
                if divides && !kind.is_of_tenancy() && !kind.is_shared() {
                    tokio::spawn(self.shard_scope.follow(target, on).in_current_span())
                } else {
                    tokio::spawn(target.follow(on).in_current_span())
                };
            }
        }
        own
    }

    /// Ends once each watch's first list is complete.
    pub(crate) fn synced(&mut self) -> impl Future<Output = ()> + use<> {
        futures::future::join_all(std::mem::take(&mut self.syncing)).map(drop)
    }

    pub(crate) async fn run(mut self) -> anyhow::Result<()> {
        for controller in std::mem::take(&mut self.controllers) {
            self.spawn(controller.run(self.shutdown.clone()).map(Ok));
        }
        let own = self.start_watches();
        let mut leases = Leases::new(&self.write, &self.flags, &self.shards, own)
            .with_scope(self.shard_scope.clone());
        if self.elects {
            leases.contest(&self.flags);
        }
        let (target, observe) = leases.watch();
        self.follow(target, observe);
        let synced = self.synced();
        let Self {
            flags,
            store,
            shards,
            controlled,
            shutdown,
            tasks,
            ..
        } = self;
        let ready =
            admin::serve(&flags, move || census::count(&store, &shards, &controlled)).await?;
        if shutdown.run_until_cancelled(synced).await.is_none() {
            return Ok(());
        }
        tracing::info!("serving");
        ready.store(true, std::sync::atomic::Ordering::Relaxed);
        // Unlike a join, this polls only the task that was woken.
        let outcome = tokio::select! {
            outcome = FuturesUnordered::from_iter(tasks).try_collect() => outcome,
            () = leases.run() => Ok(()),
        };
        leases.resign().await;
        outcome
    }
}
