//! A service's life: flags, logs, the client, the watches and a clean end.

use std::{collections::BTreeSet, io::IsTerminal, process::ExitCode, sync::Arc};

use anyhow::Context;
use api_types::{Kind, Spec};
use futures::{
    FutureExt,
    future::{BoxFuture, LocalBoxFuture},
};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{mpsc, oneshot},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use crate::{
    Flags, Name, Reconciler, Shards, Store, Topic, Writer, admin, describe,
    drafts::Drafts,
    events::Events,
    leases::Leases,
    queue::{Queue, Work},
    reconciler::Runner,
    store::{Indexer, Keeping},
    telemetry,
    watch::{Event, Target},
};

/// One of Pavane's programs, as its command line.
pub trait Service: clap::Parser + Send + 'static {
    const NAME: &'static str;

    fn flags(&self) -> &Flags;

    /// Says what to watch and what to run. Give a ready or a boxed future: the body of an `async fn`, and with it the
    /// whole service, is compiled again in each crate that awaits it.
    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>>;

    /// Serves until `shutdown`.
    fn run(self, shutdown: CancellationToken) -> impl Future<Output = anyhow::Result<()>> {
        serve(Self::NAME, self.flags().clone(), shutdown, Box::new(|kit| self.set_up(kit).boxed_local()))
    }
}

type Life<'a> = LocalBoxFuture<'a, anyhow::Result<()>>;

fn serve(
    name: &'static str,
    flags: Flags,
    shutdown: CancellationToken,
    set_up: Box<dyn FnOnce(&mut Kit) -> Life<'_>>,
) -> Life<'static> {
    let life = async move {
        let mut kit = Kit::connect(name, flags, shutdown).await?;
        set_up(&mut kit).await?;
        kit.run().await
    };
    life.instrument(tracing::info_span!("service", service = name)).boxed_local()
}

/// The whole of a service's `main`.
pub fn main<S: Service>() -> ExitCode {
    let service = S::parse();
    process(S::NAME, &service.flags().log.clone(), Box::new(|shutdown| service.run(shutdown).boxed_local()))
}

#[tokio::main(worker_threads = 2)]
async fn process(name: &'static str, log: &str, run: Box<dyn FnOnce(CancellationToken) -> Life<'static>>) -> ExitCode {
    let _telemetry = telemetry::init(name, log, BoxMakeWriter::new(std::io::stderr), !std::io::stderr().is_terminal());
    let shutdown = CancellationToken::new();
    let stop = shutdown.clone();
    tokio::spawn(terminated().map(move |()| stop.cancel()));
    match run(shutdown).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Ends at SIGINT, SIGTERM or SIGHUP. It listens from the call on, not only from the first poll.
pub fn terminated() -> impl Future<Output = ()> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let signals = kinds.map(signal).map(|signal| async move {
        match signal {
            Ok(mut signal) => drop(signal.recv().await),
            Err(_) => std::future::pending().await,
        }
    });
    futures::future::select_all(signals.map(Box::pin)).map(drop)
}

/// The one crypto provider that is compiled in, which this makes the process's default.
pub fn install_crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without a C toolchain's extras")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    rustls::crypto::CryptoProvider::get_default().expect("one was just installed").clone()
}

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
    /// The kinds that it reconciles.
    controlled: Vec<Kind>,
    events: Events,
    /// One for each watch; it fires when the first list is complete.
    syncing: Vec<oneshot::Receiver<()>>,
    tasks: Vec<BoxFuture<'static, anyhow::Result<()>>>,
}

impl Kit {
    async fn connect(name: &'static str, flags: Flags, shutdown: CancellationToken) -> anyhow::Result<Self> {
        install_crypto();
        admin::enable_notes(&flags);
        // Each watch is a connection, and the usual soft limit is 1,024.
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        let _ = rustix::process::setrlimit(
            rustix::process::Resource::Nofile,
            rustix::process::Rlimit { current: files.maximum, ..files },
        );
        let config = match &flags.kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).with_context(|| format!("can't read {}", path.display()))?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => Config::infer().await.context("can't find the control plane; pass --kubeconfig")?,
        };
        let store = Store::default();
        let write =
            Writer { client: Client::try_from(config.clone())?, store: store.clone(), manager: name, trace: None };
        let shards = Shards::new(flags.shards, store.hub.clone());
        Ok(Self {
            events: Events::start(&write),
            shards,
            controlled: Vec::new(),
            write,
            store,
            flags,
            config,
            shutdown,
            syncing: Vec::new(),
            tasks: Vec::new(),
        })
    }

    fn keep(&mut self, kinds: &[Kind], change: impl Fn(&mut Keeping)) -> &mut Self {
        kinds.iter().for_each(|kind| change(&mut self.store.shelves.write().by_kind.entry(*kind).or_default().keeping));
        self
    }

    /// Caches whole objects of these kinds.
    pub fn watch(&mut self, kinds: &[Kind]) -> &mut Self {
        self.keep(kinds, |keeping| keeping.whole = true)
    }

    /// Caches only the outlines of these kinds.
    pub fn watch_outlines(&mut self, kinds: &[Kind]) -> &mut Self {
        self.keep(kinds, |_| ())
    }

    /// Caches planes with their inline credentials. Only the broker does.
    pub fn watch_with_credentials(&mut self, kinds: &[Kind]) -> &mut Self {
        self.watch(kinds).keep(kinds, |keeping| keeping.credentials = true)
    }

    pub fn index(&mut self, kind: Kind, indexer: Indexer) -> &mut Self {
        self.keep(&[kind], |keeping| keeping.indexer = Some(indexer))
    }

    /// Cuts what is never read from each manifest of a kind before it is cached. Its outline stays whole.
    pub fn trim(&mut self, kind: Kind, trim: fn(&mut serde_json::Value)) -> &mut Self {
        self.keep(&[kind], |keeping| keeping.trim = Some(trim))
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
    pub fn follow(&mut self, target: Target, mut on: impl FnMut(Event<kube::api::DynamicObject>) + Send + 'static) {
        let (sender, synced) = oneshot::channel();
        let (mut sender, kind) = (Some(sender), target.resource.kind.clone());
        self.syncing.push(synced);
        let following = target.follow(move |event| match event {
            Ok(event) => {
                let done = matches!(event, Event::InitDone);
                on(event);
                sender.take_if(|_| done).map(|sender| sender.send(()));
            }
            Err(error) => tracing::warn!(kind, "can't watch: {}", describe(&error)),
        });
        tokio::spawn(following.in_current_span());
    }

    /// Runs `task` once the caches are full. It must end at shutdown; its failure ends the service.
    pub fn spawn(&mut self, task: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> &mut Self {
        self.tasks.push(task.boxed());
        self
    }

    pub fn control<R: Reconciler>(&mut self, reconciler: R) -> &mut Self {
        let runner = Arc::new(Runner {
            reconciler,
            write: self.write.clone(),
            events: self.events.clone(),
            shards: self.shards.clone(),
            drafts: Drafts::new(self.flags.progress_delay).into(),
            races: Default::default(),
        });
        let work = move |name, subscription| {
            let runner = runner.clone();
            async move { runner.run(name, subscription).await }.in_current_span().boxed()
        };
        self.queue(R::Spec::KIND, Box::new(work))
    }

    fn queue(&mut self, kind: Kind, work: Work) -> &mut Self {
        let (sender, woken) = mpsc::unbounded_channel();
        self.watch(&[kind]).store.shelves.write().by_kind.entry(kind).or_default().queue = Some(sender.clone());
        self.controlled.push(kind);
        let store = self.store.clone();
        let queue = Queue {
            kind,
            work,
            // An environment is on one plane, so a plane that hangs blocks only its own lanes.
            lane_of: Box::new(move |name: &Name| {
                Topic::of(
                    store
                        .shelves
                        .read()
                        .entry(kind, name)
                        .map(|e| (&e.outline.namespace, &e.outline.lineage.environment)),
                )
            }),
            concurrency: self.flags.concurrency.into(),
            hub: self.store.hub.clone(),
            sender,
        };
        self.spawn(queue.run(woken, self.shutdown.clone()).map(Ok))
    }

    async fn run(mut self) -> anyhow::Result<()> {
        let mut own = Vec::new();
        let kinds: Vec<Kind> = self.store.shelves.read().by_kind.keys().copied().collect();
        for (kind, namespace) in
            kinds.iter().flat_map(|kind| self.namespaces().into_iter().map(|ns| (*kind, ns))).collect::<Vec<_>>()
        {
            let mut target = match kind.is_namespaced() || namespace.is_empty() {
                true => Target::new(&self.write.client, kind.resource(), &namespace),
                false => {
                    Target::new(&self.write.client, kind.resource(), "").fields(&format!("metadata.name={namespace}"))
                }
            };
            if self.controlled.contains(&kind) {
                target = target.labels(self.flags.selector.as_deref().unwrap_or_default());
                own.push((kind, namespace.clone(), target.clone()));
            }
            let store = self.store.clone();
            self.follow(target, move |event| store.observe(kind, &namespace, event));
        }
        let mut leases = Leases::new(&mut self, own);
        let ready = admin::serve(&self.flags, &self.store, &self.shards, self.controlled).await?;
        if self.shutdown.run_until_cancelled(futures::future::join_all(self.syncing)).await.is_none() {
            return Ok(());
        }
        tracing::info!("serving");
        ready.store(true, std::sync::atomic::Ordering::Relaxed);
        let outcome = tokio::select! {
            outcome = futures::future::try_join_all(self.tasks) => outcome.map(drop),
            () = leases.keep() => Ok(()),
        };
        leases.resign().await;
        outcome
    }
}
