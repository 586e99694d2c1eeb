//! One owner's reconcile across its planes: record, apply, prune, and report.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use api_types::{Inventory, Kind, PlaneRef, Problem, Reason, Spec, labels, names::label_value};
use controller_runtime::{Cx, Kit, Name, Reader, Topic};
use dataplane_client::Broker;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Cluster, DesiredState, GroupKind, Live, ObjectKey, Peers, Profile,
    connector::{Connector, Settings},
    decide,
    pass::{Findings, Memory},
    pods::PodWatch,
    records_by_plane::{self, RecordsByPlane},
    run::{Job, Run},
    wanted::{self, DesiredObjects},
};

/// What one owner asks of its planes.
#[derive(Default)]
pub struct Request<'a> {
    /// Any other plane in the inventory is emptied once these are complete.
    pub desired_states: Vec<DesiredState>,
    pub peers: Option<&'a dyn Peers>,
    /// What the profile's `claim` gives for this owner's labels.
    pub claim: Option<Topic>,
}

impl Request<'_> {
    /// Whether it asks anything of this plane.
    pub(crate) fn wants(&self, plane: &PlaneRef) -> bool {
        self.desired_states
            .iter()
            .any(|wanted| wanted.plane == *plane)
    }

    fn main_plane(&self) -> Option<&PlaneRef> {
        self.desired_states.first().map(|wanted| &wanted.plane)
    }

    /// Writes an inventory in the order of this request.
    fn write(&self, records_by_plane: &RecordsByPlane, inventory: &mut Inventory) {
        let objects = self
            .desired_states
            .iter()
            .flat_map(|wanted| &wanted.objects);
        let ids: Vec<&str> = objects.map(|(id, _)| id.as_str()).collect();
        records_by_plane::write(records_by_plane, self.main_plane(), &ids, inventory);
    }
    /// A request for one plane, of an owner that shares its objects with no other.
    pub fn of(desired_state: DesiredState) -> Self {
        Self {
            desired_states: vec![desired_state],
            ..Default::default()
        }
    }
}

/// What keeps an owner's watches open.
#[derive(Default)]
struct OpenWatches {
    connectors: BTreeMap<PlaneRef, Arc<Connector>>,
    pods: Vec<Arc<PodWatch>>,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Default)]
struct State {
    connectors: HashMap<(PlaneRef, String), Weak<Connector>>,
    open: HashMap<(Kind, Name), OpenWatches>,
}

/// Makes planes hold exactly what their owners ask for. One controller has one.
#[derive(Clone)]
pub struct Engine {
    profile: &'static Profile,
    settings: Settings,
    /// A namespace whose planes every organization may use.
    shared_namespace: Option<String>,
    state: Arc<Mutex<State>>,
}

fn identity<S: Spec>(cx: &Cx<S>) -> (Kind, Name) {
    (S::KIND, Name::new(&cx.summary.namespace, &cx.summary.name))
}

fn plane_text(plane: &PlaneRef) -> String {
    format!("{}/{}", plane.namespace, plane.name)
}

impl Engine {
    /// An engine that gets its credentials from `broker`.
    pub fn new(profile: &'static Profile, broker: Broker, kit: &Kit) -> Self {
        let spacing = Duration::from_secs(1)
            .checked_div(kit.flags.plane_rate)
            .unwrap_or_default();
        let settings = Settings {
            broker,
            spacing,
            hub: kit.store.hub.clone(),
            plane_client: kit.plane_client(),
        };
        Self {
            profile,
            settings,
            shared_namespace: None,
            state: Arc::default(),
        }
    }

    /// Lets every organization use the planes in this namespace.
    pub fn sharing(self, shared_namespace: Option<String>) -> Self {
        Self {
            shared_namespace,
            ..self
        }
    }

    /// Whoever may write an owner's status or annotations could name any plane there.
    fn may_use(&self, organization: &str, plane: &PlaneRef) -> bool {
        plane.namespace == organization || self.shared_namespace.as_ref() == Some(&plane.namespace)
    }

    /// Closes the watches that only this owner needed.
    pub fn forget(&self, kind: Kind, name: &Name) {
        let mut state = self.state.lock();
        state.open.remove(&(kind, name.clone()));
        state
            .connectors
            .retain(|_, connector| connector.strong_count() > 0);
    }

    fn connector<S: Spec>(&self, cx: &Cx<S>, plane: &PlaneRef) -> Arc<Connector> {
        let mut state = self.state.lock();
        let slot = state
            .connectors
            .entry((plane.clone(), cx.namespace().into()))
            .or_default();
        let connector = slot.upgrade().unwrap_or_else(|| {
            Arc::new(Connector::new(
                self.profile,
                &self.settings,
                plane,
                cx.namespace(),
            ))
        });
        *slot = Arc::downgrade(&connector);
        state
            .open
            .entry(identity(cx))
            .or_default()
            .connectors
            .insert(plane.clone(), connector.clone());
        connector
    }

    /// The plane, once it answers. It stays open until the owner is forgotten, and its news wakes the owner.
    pub async fn open<S: Spec>(
        &self,
        cx: &Cx<S>,
        plane: &PlaneRef,
    ) -> Result<Arc<Cluster>, Problem> {
        if !self.may_use(cx.namespace(), plane) {
            return Err(Problem::waiting(
                Reason::NotPermitted,
                format!("{plane} is another organization's"),
            ));
        }
        self.connector(cx, plane).open(cx).await
    }

    /// The note that must be stored before anything is first applied to `plane`, if that is about to happen.
    pub fn first_annotations<S: Spec>(
        &self,
        cx: &Cx<S>,
        plane: Option<PlaneRef>,
    ) -> BTreeMap<&'static str, String> {
        let plane = plane.filter(|plane| self.connector(cx, plane).is_connected());
        plane
            .map(|plane| (labels::FIRST_PLANE, plane_text(&plane)))
            .into_iter()
            .collect()
    }

    /// One of the owner's objects, as the watch last showed it or, if `certain`, as the server has it now.
    pub async fn look(
        &self,
        read: &Reader,
        cluster: &Cluster,
        key: &ObjectKey,
        certain: bool,
    ) -> Result<Option<Arc<Live>>, Problem> {
        read.follow(cluster.topics.object(key));
        if let Some(watch) = cluster.watch(&key.kind, false)
            && !certain
            && watch.progress.listed().await.is_ok()
        {
            return Ok(watch.get(&key.name));
        }
        match cluster.fetch(key).await {
            Err(_) if cluster.lacks(&key.kind).await => Ok(None),
            found => found.map_err(|failure| failure.problem(Reason::RequestFailed, key)),
        }
    }

    /// Makes the planes hold exactly what `request` asks for, and records it. `Ok` once all of it is healthy.
    pub async fn sync<S: Spec<Details: AsMut<Inventory>>>(
        &self,
        cx: &mut Cx<S>,
        request: Request<'_>,
    ) -> Result<(), Problem> {
        let object = cx.object();
        let name = Name::new(cx.namespace(), &label_value(object.name()));
        let mut records_by_plane = self.records_by_plane(cx, request.main_plane());
        let mut findings = Findings::default();
        let jobs = self
            .prepare(cx, &request, &name, &mut records_by_plane, &mut findings)
            .await?;

        let token = object.annotation(labels::RECONCILE_AT).map(String::from);
        let full = token.is_some() && token != cx.status.details.as_mut().last_handled_reconcile_at;
        let memory = self
            .state
            .lock()
            .open
            .entry(identity(cx))
            .or_default()
            .memory
            .clone();
        let findings = Mutex::new(findings);
        let run = Run {
            engine: self,
            cx,
            request: &request,
            name,
            full,
            memory: &memory,
            findings: &findings,
        };
        run.converge(jobs, &mut records_by_plane).await;
        let mut findings = findings.into_inner();
        report(cx, &findings, full);

        if let Some(open) = self.state.lock().open.get_mut(&identity(cx)) {
            open.pods = std::mem::take(&mut findings.pods);
            open.connectors
                .retain(|plane, _| records_by_plane.contains_key(plane) || request.wants(plane));
        }
        let inventory = cx.status.details.as_mut();
        // An inventory that names no plane is kept until one is known for it.
        if !records_by_plane.is_empty() || inventory.plane.is_some() {
            request.write(&records_by_plane, inventory);
        }
        if full && findings.is_delivered() {
            inventory.last_handled_reconcile_at = token;
        }
        if findings.has_news_of_a_run {
            // It may be given its time to live only once this is safe.
            cx.checkpoint().await?;
            cx.recheck_after(Duration::ZERO);
        }
        if let Some(due) = findings.due {
            cx.recheck_after(due.saturating_duration_since(Instant::now()));
        }
        Problem::join(if findings.failures.is_empty() {
            findings.unhealthy
        } else {
            findings.failures
        })
    }

    /// Gives a job for each plane that answers, and enters its objects in the inventory. What a crash could otherwise
    /// leave behind is stored first.
    async fn prepare<'a, S: Spec<Details: AsMut<Inventory>>>(
        &self,
        cx: &mut Cx<S>,
        request: &'a Request<'_>,
        owner: &Name,
        records_by_plane: &mut RecordsByPlane,
        findings: &mut Findings,
    ) -> Result<Vec<Job<'a>>, Problem> {
        let planes = request.desired_states.iter().map(|wanted| &wanted.plane);
        let clusters = join_all(planes.map(|plane| self.open(cx, plane))).await;
        let mut taken = Vec::new();
        let mut jobs = Vec::new();
        let mut urgent = false;
        for (desired_state, cluster) in request.desired_states.iter().zip(clusters) {
            let narrowed = async {
                let cluster = cluster?;
                let (uid, discovery) = (cx.first_uid(), cluster.discovery());
                let mut desired =
                    wanted::prepare(self.profile, owner, uid, desired_state, &discovery);
                if !desired_state.isolates_inherited {
                    let spared = cluster.spare_inherited(&mut desired).await?;
                    findings.ignored.extend(spared);
                }
                let clashes = cluster.yield_addresses(cx, owner, &mut desired, &mut taken);
                findings.unhealthy.extend(clashes.await?);
                Ok((cluster, desired))
            };
            let (cluster, desired) = match narrowed.await {
                Ok(found) => found,
                Err(problem) => {
                    findings.failures.push(problem);
                    continue;
                }
            };
            if !desired.unserved.is_empty() {
                cluster.rediscover();
            }
            let plane = &desired_state.plane;
            if records_by_plane.is_empty() {
                cx.annotate(labels::FIRST_PLANE, Some(&plane_text(plane)))
                    .await?;
            } else if !records_by_plane.contains_key(plane) {
                urgent = true;
            }
            let records = records_by_plane.entry(plane.clone()).or_default();
            let keys = desired.objects.iter().map(|wanted| wanted.key.clone());
            let fresh = keys.filter(|key| !records.contains_key(key)).collect();
            let searched = searched_kinds(&cluster, &desired).await;
            urgent |= decide::enter(records, &desired.objects, |kind| searched.contains(kind));
            jobs.push(Job {
                desired_state,
                cluster,
                desired,
                fresh,
            });
        }
        if findings.failures.is_empty() {
            cx.status.details.as_mut().taken_addresses = taken;
        }
        if urgent {
            request.write(records_by_plane, cx.status.details.as_mut());
            cx.checkpoint().await?;
        }
        Ok(jobs)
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
        let mut records_by_plane = self.records_by_plane(cx, expected.as_ref());
        let inventory = cx.status.details.as_mut();
        if records_by_plane.is_empty() && !inventory.resources.is_empty() {
            return Err(stuck(Problem::waiting(
                Reason::PlaneUnknown,
                "its environment is gone, and its status does not name the plane",
            )));
        }
        // Nothing is known to have been applied, so this search is a favour, and a plane that is down is let be.
        if let Some(plane) = expected
            && records_by_plane.is_empty()
            && self.open(cx, &plane).await.is_ok()
        {
            records_by_plane.insert(plane, Default::default());
        }
        for plane in records_by_plane.keys() {
            if let Ok(cluster) = self.open(cx, plane).await {
                for kind in kinds {
                    cluster.watch(kind, false);
                }
            }
        }
        let main = cx.status.details.as_mut().plane.clone();
        let memory = Mutex::default();
        let findings = Mutex::default();
        let name = Name::new(cx.namespace(), &label_value(&cx.summary.name));
        let run = Run {
            engine: self,
            cx,
            request: &request,
            name,
            full: false,
            memory: &memory,
            findings: &findings,
        };
        let problems = run.vacate(&mut records_by_plane, |_| true).await;
        report(cx, &findings.into_inner(), false);
        records_by_plane::write(
            &records_by_plane,
            main.as_ref(),
            &[],
            cx.status.details.as_mut(),
        );
        Problem::join(problems).map_err(stuck)
    }

    /// The inventory, with the first plane added if the status was lost or never written.
    fn records_by_plane<S: Spec<Details: AsMut<Inventory>>>(
        &self,
        cx: &mut Cx<S>,
        expected: Option<&PlaneRef>,
    ) -> RecordsByPlane {
        let object = cx.object();
        let noted = hierarchy::first_plane(S::KIND, &object.metadata)
            .filter(|plane| self.may_use(object.org(), plane));
        let inventory = cx.status.details.as_mut();
        // What is said to be on another organization's plane was never put there by us.
        inventory
            .other_planes
            .retain(|other| self.may_use(object.org(), &other.plane));
        if inventory
            .plane
            .take_if(|plane| !self.may_use(object.org(), plane))
            .is_some()
        {
            inventory.resources.clear();
        }
        let assumed = if inventory.resources.is_empty() {
            None
        } else {
            expected
        };
        records_by_plane::read(inventory, noted.as_ref().or(assumed))
    }
}

/// Turns what the passes found into events and conditions.
fn report<S: Spec<Details: AsMut<Inventory>>>(cx: &mut Cx<S>, findings: &Findings, full: bool) {
    for repair in &findings.repairs {
        cx.event(true, Reason::DriftRepaired, repair);
    }
    cx.ignoring(&findings.ignored);
    for claim in &findings.deleted_claims {
        cx.event(
            true,
            Reason::ClaimDeleted,
            &format!("{claim} is not wanted any more, and is deleted with its data"),
        );
    }
    crate::losses::report(cx, findings, full);
}

/// Whether the object asks to be let go without its plane being touched.
pub fn orphans<S: Spec>(cx: &Cx<S>) -> bool {
    cx.object().annotation(labels::DELETION_POLICY) == Some("orphan")
}

/// Adds the way out to a problem that may last.
pub fn stuck(problem: Problem) -> Problem {
    let advice = format!(
        "to let go without touching the plane, annotate this object with {}: orphan",
        labels::DELETION_POLICY
    );
    match problem.remedy {
        api_types::Remedy::InProgress => problem,
        _ => Problem {
            message: format!("{}; {advice}", problem.message),
            ..problem
        },
    }
}

/// The wanted kinds in which a search by label would find an object that no record names.
async fn searched_kinds(cluster: &Cluster, desired: &DesiredObjects) -> BTreeSet<GroupKind> {
    let wanted = desired
        .objects
        .iter()
        .map(|wanted| &wanted.key.kind)
        .filter(|kind| cluster.profile.searched_kinds().contains(kind));
    let watches: Vec<_> = wanted
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(|kind| cluster.watch(kind, false))
        .collect();
    let mut searched = BTreeSet::new();
    for watch in watches {
        searched.extend(
            watch
                .progress
                .listed()
                .await
                .ok()
                .map(|()| watch.kind().clone()),
        );
    }
    searched
}
