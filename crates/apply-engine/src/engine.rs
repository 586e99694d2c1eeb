//! One owner's reconcile across its planes: record, apply, prune, and report.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use api_types::{DATA_KEPT, Inventory, Kind, PlaneRef, Problem, Spec, labels, names::label_value};
use controller_kit::{Cx, Hub, Kit, Name, Reader, Topic};
use dataplane_client::Broker;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    GroupKind, Home, Live, ObjectKey, Peers, Profile, Site,
    ledger::{self, Ledger},
    pass::{Findings, Memory, Pass},
    plan::{self, Owner},
    pods::PodWatch,
    prune::Pruning,
    site::Gate,
    wanted::{self, Wants},
};

/// The reason of an owner whose objects are applied, and on their way to being healthy.
pub const PROGRESSING: &str = "ResourceHealthProgressing";

/// What one plane must hold for an owner.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub plane: PlaneRef,
    /// The owner's namespaces. An object that names none goes into the first.
    pub homes: Vec<Home>,
    /// Make the homes even where nothing goes into them.
    pub keep_homes: bool,
    /// Refuse every object outside the first home.
    pub confined: bool,
    /// Each object with its id.
    pub objects: Vec<(String, Value)>,
    /// Objects that are ensured and never pruned.
    pub shared: Vec<Value>,
    /// Shared objects to delete.
    pub discarded: Vec<ObjectKey>,
    /// The ids of routes to delete even if something else fails.
    pub withheld: Vec<String>,
    /// Namespaces in which nothing is pruned, because what belongs there can't be worked out for now.
    pub frozen: Vec<String>,
}

#[derive(Default)]
pub struct Request<'a> {
    /// Any other plane in the inventory is emptied once these are complete.
    pub deliveries: Vec<Delivery>,
    pub peers: Option<&'a dyn Peers>,
    /// What the profile's `claim` gives for this owner's labels.
    pub claim: Option<Topic>,
}

/// What keeps an owner's watches open.
#[derive(Default)]
struct Hold {
    gates: BTreeMap<PlaneRef, Arc<Gate>>,
    pods: Vec<Arc<PodWatch>>,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Default)]
struct State {
    gates: HashMap<(PlaneRef, String), Weak<Gate>>,
    holds: HashMap<(Kind, Name), Hold>,
}

#[derive(Clone)]
pub struct Engine {
    profile: &'static Profile,
    broker: Broker,
    hub: Hub,
    /// The least time between two requests to one plane.
    spacing: Duration,
    /// A namespace whose planes every organization may use.
    shared_namespace: Option<String>,
    state: Arc<Mutex<State>>,
}

fn identity<S: Spec>(cx: &Cx<S>) -> (Kind, Name) {
    (S::KIND, Name::new(&cx.outline.namespace, &cx.outline.name))
}

fn plane_text(plane: &PlaneRef) -> String {
    format!("{}/{}", plane.namespace, plane.name)
}

impl Engine {
    pub fn new(profile: &'static Profile, broker: Broker, kit: &Kit) -> Self {
        let spacing = Duration::from_secs(1).checked_div(kit.flags.plane_rate).unwrap_or_default();
        Self { profile, broker, spacing, hub: kit.store.hub.clone(), shared_namespace: None, state: Arc::default() }
    }

    /// Lets every organization use the planes in this namespace.
    pub fn sharing(self, shared_namespace: Option<String>) -> Self {
        Self { shared_namespace, ..self }
    }

    /// Whoever may write an owner's status or annotations could name any plane there.
    fn may_use(&self, organization: &str, plane: &PlaneRef) -> bool {
        plane.namespace == organization || self.shared_namespace.as_ref() == Some(&plane.namespace)
    }

    /// Closes the watches that only this owner needed.
    pub fn forget(&self, kind: Kind, name: &Name) {
        let mut state = self.state.lock();
        state.holds.remove(&(kind, name.clone()));
        state.gates.retain(|_, gate| gate.strong_count() > 0);
    }

    fn gate<S: Spec>(&self, cx: &Cx<S>, plane: &PlaneRef) -> Arc<Gate> {
        let mut state = self.state.lock();
        let slot = state.gates.entry((plane.clone(), cx.namespace().into())).or_default();
        let gate = slot.upgrade().unwrap_or_else(|| {
            Arc::new(Gate::new(self.profile, &self.broker, &self.hub, plane, cx.namespace(), self.spacing))
        });
        *slot = Arc::downgrade(&gate);
        state.holds.entry(identity(cx)).or_default().gates.insert(plane.clone(), gate.clone());
        gate
    }

    /// The plane, once it answers. It stays open until the owner is forgotten, and its news wakes the owner.
    pub async fn open<S: Spec>(&self, cx: &Cx<S>, plane: &PlaneRef) -> Result<Arc<Site>, Problem> {
        if !self.may_use(cx.namespace(), plane) {
            return Err(Problem::waiting("NotPermitted", format!("{plane} is another organization's")));
        }
        self.gate(cx, plane).open(cx).await
    }

    /// The note that must be stored before anything is first applied to `plane`, if that is about to happen.
    pub fn first_annotations<S: Spec>(&self, cx: &Cx<S>, plane: Option<PlaneRef>) -> BTreeMap<&'static str, String> {
        let plane = plane.filter(|plane| self.gate(cx, plane).is_connected());
        plane.map(|plane| (labels::FIRST_PLANE, plane_text(&plane))).into_iter().collect()
    }

    /// One of the owner's objects, as the watch last showed it or, if `certain`, as the server has it now.
    pub async fn look(
        &self,
        read: &Reader,
        site: &Site,
        key: &ObjectKey,
        certain: bool,
    ) -> Result<Option<Arc<Live>>, Problem> {
        read.follow(site.topics.object(key));
        if let Some(watch) = site.watch(&key.kind, false).filter(|_| !certain)
            && watch.progress.listed().await.is_ok()
        {
            return Ok(watch.get(&key.name));
        }
        match site.fetch(key).await {
            Err(_) if site.lacks(&key.kind).await => Ok(None),
            found => found.map_err(|failure| failure.problem("RequestFailed", key)),
        }
    }

    /// Makes the planes hold exactly what `request` asks for, and records it. `Ok` once all of it is healthy.
    pub async fn sync<S: Spec<Details: AsMut<Inventory>>>(
        &self,
        cx: &mut Cx<S>,
        request: Request<'_>,
    ) -> Result<(), Problem> {
        let object = cx.object();
        let main = request.deliveries.first().map(|delivery| &delivery.plane);
        let mut ledger = self.ledger(cx, main);
        let mut unreached = Vec::new();
        let (mut jobs, mut urgent) = (Vec::new(), false);
        let name = Name::new(cx.namespace(), &label_value(object.name()));
        for (delivery, site) in
            request.deliveries.iter().zip(join_all(request.deliveries.iter().map(|d| self.open(cx, &d.plane))).await)
        {
            let Ok(site) = site.map_err(|problem| unreached.push(problem)) else { continue };
            let wants = wanted::prepare(self.profile, &name, object.uid(), delivery, &site.discovery());
            if !wants.unserved.is_empty() {
                site.rediscover();
            }
            if !ledger.contains_key(&delivery.plane) {
                match ledger.is_empty() {
                    true => cx.annotate(labels::FIRST_PLANE, Some(&plane_text(&delivery.plane))).await?,
                    false => urgent = true,
                }
            }
            let records = ledger.entry(delivery.plane.clone()).or_default();
            let fresh = wants
                .objects
                .iter()
                .map(|wanted| wanted.key.clone())
                .filter(|key| !records.contains_key(key))
                .collect();
            let searched = searched_kinds(&site, &wants).await;
            urgent |= plan::enter(records, &wants.objects, |kind| searched.contains(kind));
            jobs.push(Job { delivery, site, wants, fresh });
        }
        let ids: Vec<&str> =
            request.deliveries.iter().flat_map(|delivery| &delivery.objects).map(|(id, _)| id.as_str()).collect();
        if urgent {
            ledger::write(&ledger, main, &ids, cx.status.details.as_mut());
            cx.checkpoint().await?;
        }

        let token = object.annotation(labels::RECONCILE_AT).map(String::from);
        let full = token.is_some() && token != cx.status.details.as_mut().last_handled_reconcile_at;
        let memory = self.state.lock().holds.entry(identity(cx)).or_default().memory.clone();
        let findings = Mutex::new(Findings { failures: unreached, ..Default::default() });
        let run = Run { engine: self, cx, request: &request, name, full, memory: &memory, findings: &findings };
        run.converge(jobs, &mut ledger).await;

        let findings = findings.into_inner();
        report(cx, &findings, full);
        let Findings { failures, ailments, pods, due, has_news_of_an_end, .. } = findings;
        if let Some(hold) = self.state.lock().holds.get_mut(&identity(cx)) {
            hold.pods = pods;
            hold.gates
                .retain(|plane, _| ledger.contains_key(plane) || request.deliveries.iter().any(|d| d.plane == *plane));
        }
        let inventory = cx.status.details.as_mut();
        // An inventory that names no plane is kept until one is known for it.
        if !ledger.is_empty() || inventory.plane.is_some() {
            ledger::write(&ledger, main, &ids, inventory);
        }
        if full && failures.is_empty() {
            inventory.last_handled_reconcile_at = token;
        }
        if has_news_of_an_end {
            // It may be given its time to live only once this is safe.
            cx.checkpoint().await?;
            cx.recheck_after(Duration::ZERO);
        }
        due.inspect(|due| cx.recheck_after(due.saturating_duration_since(Instant::now())));
        Problem::join(if failures.is_empty() { ailments } else { failures })
    }

    /// Removes everything of a deleted owner. `expected` is where its spec puts things, if that can still be worked
    /// out, and `kinds` are those in its spec.
    pub async fn remove<S: Spec<Details: AsMut<Inventory>>>(
        &self,
        cx: &mut Cx<S>,
        expected: Option<PlaneRef>,
        kinds: &[GroupKind],
        request: Request<'_>,
    ) -> Result<(), Problem> {
        if orphans(cx) {
            return Ok(());
        }
        let mut ledger = self.ledger(cx, expected.as_ref());
        let inventory = cx.status.details.as_mut();
        if ledger.is_empty() && !inventory.resources.is_empty() {
            return Err(stuck(Problem::waiting(
                "PlaneUnknown",
                "its environment is gone, and its status does not name the plane",
            )));
        }
        // Nothing is known to have been applied, so this search is a favour, and a plane that is down is let be.
        if let Some(plane) = expected.filter(|_| ledger.is_empty())
            && self.open(cx, &plane).await.is_ok()
        {
            ledger.insert(plane, Default::default());
        }
        for plane in ledger.keys() {
            if let Ok(site) = self.open(cx, plane).await {
                kinds.iter().for_each(|kind| drop(site.watch(kind, false)));
            }
        }
        let main = cx.status.details.as_mut().plane.clone();
        let (memory, findings) = (Mutex::default(), Mutex::default());
        let name = Name::new(cx.namespace(), &label_value(&cx.outline.name));
        let run = Run { engine: self, cx, request: &request, name, full: false, memory: &memory, findings: &findings };
        let problems = run.vacate(&mut ledger, |_| true).await;
        report(cx, &findings.into_inner(), false);
        ledger::write(&ledger, main.as_ref(), &[], cx.status.details.as_mut());
        Problem::join(problems).map_err(stuck)
    }

    /// The inventory, with the first plane added if the status was lost or never written.
    fn ledger<S: Spec<Details: AsMut<Inventory>>>(&self, cx: &mut Cx<S>, expected: Option<&PlaneRef>) -> Ledger {
        let object = cx.object();
        let noted = hierarchy::first_plane(S::KIND, &object.metadata).filter(|plane| self.may_use(object.org(), plane));
        let inventory = cx.status.details.as_mut();
        // What is said to be on another organization's plane was never put there by us.
        inventory.other_planes.retain(|other| self.may_use(object.org(), &other.plane));
        if inventory.plane.take_if(|plane| !self.may_use(object.org(), plane)).is_some() {
            inventory.resources.clear();
        }
        ledger::read(inventory, noted.as_ref().or(expected.filter(|_| !inventory.resources.is_empty())))
    }
}

/// Lost data is reported until the owner is asked for a `full` apply.
fn report<S: Spec>(cx: &mut Cx<S>, findings: &Findings, full: bool) {
    findings.repairs.iter().for_each(|repair| cx.event(true, "DriftRepaired", repair));
    for claim in &findings.deleted_claims {
        cx.event(true, "ClaimDeleted", &format!("{claim} is not wanted any more, and is deleted with its data"));
    }
    if !findings.losses.is_empty() {
        let message = format!(
            "{} was deleted and is made again empty, so its data is lost; a new value of {} clears this",
            findings.losses.join(", "),
            labels::RECONCILE_AT
        );
        cx.status.set(DATA_KEPT, false, "DataLost", &message);
    } else if full {
        cx.status.unset(DATA_KEPT);
    }
}

/// Whether the object asks to be let go without its plane being touched.
pub fn orphans<S: Spec>(cx: &Cx<S>) -> bool {
    cx.object().annotation(labels::DELETION_POLICY) == Some("orphan")
}

/// Adds the way out to a problem that may last.
pub fn stuck(problem: Problem) -> Problem {
    let advice =
        format!("to let go without touching the plane, annotate this object with {}: orphan", labels::DELETION_POLICY);
    match problem.remedy {
        api_types::Remedy::Patience => problem,
        _ => Problem { message: format!("{}; {advice}", problem.message), ..problem },
    }
}

/// The wanted kinds in which a search by label would find an object that no record names.
async fn searched_kinds(site: &Site, wants: &Wants) -> BTreeSet<GroupKind> {
    let netted = wants.objects.iter().map(|wanted| &wanted.key.kind).filter(|kind| site.profile.net.contains(kind));
    let watches: Vec<_> =
        netted.collect::<BTreeSet<_>>().into_iter().filter_map(|kind| site.watch(kind, false)).collect();
    let mut searched = BTreeSet::new();
    for watch in watches {
        searched.extend(watch.progress.listed().await.ok().map(|()| watch.kind().clone()));
    }
    searched
}

struct Job<'a> {
    delivery: &'a Delivery,
    site: Arc<Site>,
    wants: Wants,
    /// What had no record before this reconcile.
    fresh: BTreeSet<ObjectKey>,
}

impl Job<'_> {
    /// Boxed, so that a pass is compiled here, and not in each controller.
    fn carry_out<'a>(&'a self, pass: Pass<'a>, records: &'a mut plan::Records) -> BoxFuture<'a, ()> {
        let delivery = self.delivery;
        Box::pin(async move {
            let mut problems = Vec::new();
            for (key, record) in records.iter().filter(|(_, record)| delivery.withheld.contains(&record.id)) {
                problems.extend(pass.dispose(key, Some(record), true).await.err());
            }
            if pass.deliver(&self.wants, &delivery.homes, delivery.keep_homes, records, &self.fresh).await {
                let pruning = Pruning {
                    wanted: &self.wants.objects,
                    frozen: &delivery.frozen,
                    spared: &BTreeSet::new(),
                    graceful: pass.owner.peers.is_some(),
                    is_moving: false,
                };
                problems.extend(pass.prune(pruning, records).await.err());
                for key in &delivery.discarded {
                    problems.extend(pass.discard(key).await.err());
                }
            }
            pass.findings.lock().ailments.extend(problems);
        })
    }
}

struct Run<'a, S: Spec> {
    engine: &'a Engine,
    cx: &'a Cx<S>,
    request: &'a Request<'a>,
    name: Name,
    full: bool,
    memory: &'a Mutex<Memory>,
    findings: &'a Mutex<Findings>,
}

impl<S: Spec> Run<'_, S> {
    fn pass<'a>(&'a self, site: Arc<Site>, plane: &'a PlaneRef) -> Pass<'a> {
        Pass {
            site,
            read: self.cx,
            owner: Owner { name: self.name.clone(), claim: self.request.claim, plane, peers: self.request.peers },
            uid: &self.cx.outline.uid,
            suspended: self.cx.object().annotation(labels::SUSPEND) == Some("true"),
            full: self.full,
            memory: self.memory,
            findings: self.findings,
        }
    }

    async fn converge(&self, jobs: Vec<Job<'_>>, ledger: &mut Ledger) {
        let work = ledger
            .iter_mut()
            .filter_map(|(plane, records)| Some((jobs.iter().find(|job| job.delivery.plane == *plane)?, records)));
        let work: Vec<_> = work
            .map(|(job, records)| job.carry_out(self.pass(job.site.clone(), &job.delivery.plane), records))
            .collect();
        join_all(work).await;
        if self.findings.lock().failures.is_empty() {
            let is_left = |plane: &PlaneRef| self.request.deliveries.iter().all(|delivery| delivery.plane != *plane);
            let problems = self.vacate(ledger, is_left).await;
            self.findings.lock().ailments.extend(problems.into_iter().map(stuck));
        }
    }

    /// Empties the planes that `is_left` picks, and strikes them from the ledger.
    async fn vacate(&self, ledger: &mut Ledger, is_left: impl Fn(&PlaneRef) -> bool) -> Vec<Problem> {
        let staying = ledger.iter().filter(|(plane, _)| !is_left(plane)).flat_map(|(_, records)| records.values());
        let spared: BTreeSet<String> = staying.filter_map(|record| record.uid.clone()).collect();
        let mut problems = Vec::new();
        for plane in ledger.keys().filter(|plane| is_left(plane)).cloned().collect::<Vec<_>>() {
            let records = ledger.entry(plane.clone()).or_default();
            let emptied = match self.engine.open(self.cx, &plane).await {
                Ok(site) => {
                    self.pass(site, &plane)
                        .prune(
                            Pruning {
                                wanted: &[],
                                frozen: &[],
                                spared: &spared,
                                graceful: false,
                                is_moving: !self.cx.outline.deleting,
                            },
                            records,
                        )
                        .await
                }
                Err(problem) if records.is_empty() && problem.reason == Problem::not_found(plane.kind(), "").reason => {
                    Ok(())
                }
                Err(_) if orphans(self.cx) => Ok(()),
                Err(problem) => Err(problem),
            };
            match emptied {
                Ok(()) => drop(ledger.remove(&plane)),
                Err(problem) => problems.push(problem),
            }
        }
        problems
    }
}
