//! Brings one object to what is wanted.

use std::sync::Arc;

use api_types::{Problem, Reason, ResourceRecord, labels};
use kube::api::{DynamicObject, PatchParams, PostParams};
use serde_json::{Value, json};
use tracing::Instrument;

use crate::{
    Live, ObjectKey,
    decide::Step,
    kinds,
    live::{SHARED_MANAGER, TIME_TO_LIVE},
    pass::Pass,
    requests::Failure,
    strategy,
    wanted::Wanted,
};

/// Each write is conditional on what was last seen. This many lost races in a row end the attempt.
pub const ATTEMPTS: usize = 5;
/// What became of one object.
pub enum ApplyOutcome {
    /// It is on the plane as it is wanted.
    Applied(Option<Arc<Live>>),
    /// It ran to its end, and is gone.
    Finished,
    WaitingForWave,
    /// Its namespace can't be made, which is reported by itself.
    NoNamespace,
    /// The write did not happen, and will not as things are.
    Rejected(Seen, Problem),
    /// The write may yet succeed, or may have.
    Failed(Seen, Problem),
}

/// What is known of an object whose apply did not succeed.
pub enum Seen {
    Ours(Arc<Live>),
    /// It is missing, or is another owner's.
    Absent,
    Unknown,
}

impl Seen {
    fn or_absent(live: Option<Arc<Live>>) -> Self {
        live.map_or(Self::Absent, Self::Ours)
    }

    fn or_unknown(live: Option<Arc<Live>>) -> Self {
        live.map_or(Self::Unknown, Self::Ours)
    }
}

impl ApplyOutcome {
    /// After a failure to read the object.
    fn unread(key: &ObjectKey, failure: Failure) -> Self {
        if matches!(failure, Failure::Refused(_)) {
            Self::Rejected(Seen::Unknown, failure.problem(Reason::ApplyFailed, key))
        } else {
            Self::Failed(Seen::Unknown, failure.problem(Reason::ApplyFailed, key))
        }
    }

    /// Why it was not applied, if something went wrong.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Rejected(_, problem) | Self::Failed(_, problem) => Some(problem),
            _ => None,
        }
    }

    /// Whether the wanted content is certainly not on the plane. A route whose policy is so gets deleted.
    pub fn is_surely_absent(&self) -> bool {
        matches!(self, Self::Rejected(..) | Self::Failed(Seen::Absent, _))
    }
}

/// One object, across the tries to apply it.
struct Attempt<'a> {
    wanted: &'a Wanted,
    record: Option<&'a ResourceRecord>,
    /// As it was last seen.
    live: Option<Arc<Live>>,
    /// Whether we have removed or changed it ourselves, so that its difference is no drift.
    has_replaced: bool,
}

impl Attempt<'_> {
    /// The live object, if it is the one that the inventory knows.
    fn ours(&self) -> Option<Arc<Live>> {
        let uid = self.record?.uid.as_ref()?;
        self.live.clone().filter(|live| live.uid == *uid)
    }
}

impl Pass<'_> {
    /// The object as last seen, and what is wrong with its kind's watch.
    async fn look(&self, wanted: &Wanted) -> Result<(Option<Arc<Live>>, Option<Problem>), Failure> {
        self.read.follow(self.cluster.topics.object(&wanted.key));
        let Some(watch) = self.cluster.watch(&wanted.key.kind, wanted.shared) else {
            return Ok((self.cluster.fetch(&wanted.key).await?, None));
        };
        match watch.progress.listed().await {
            Ok(()) => Ok((watch.get(&wanted.key.name), None)),
            Err(failure) => {
                let blind = Problem::retry(
                    Reason::WatchFailed,
                    format!(
                        "can't watch {} for changes: {}",
                        wanted.key.kind, failure.cause
                    ),
                );
                Ok((self.cluster.fetch(&wanted.key).await?, Some(blind)))
            }
        }
    }

    /// While it is `held`, it is repaired if it has this content already, and else left as it is.
    pub(crate) async fn apply(
        &self,
        wanted: &Wanted,
        record: Option<&ResourceRecord>,
        all: &[Wanted],
        held: bool,
    ) -> ApplyOutcome {
        let key = &wanted.key;
        let live = match self.look(wanted).await {
            Ok((live, blind)) => {
                self.findings.lock().unhealthy.extend(blind);
                live
            }
            Err(failure) => return ApplyOutcome::unread(key, failure),
        };
        let mut attempt = Attempt {
            wanted,
            record,
            live,
            has_replaced: false,
        };
        for _ in 0..ATTEMPTS {
            if let Some(outcome) = self.try_once(&mut attempt, all, held).await {
                return outcome;
            }
        }
        let message = format!("{key} keeps changing while it is applied");
        ApplyOutcome::Failed(Seen::Unknown, Problem::retry(Reason::ApplyFailed, message))
    }

    /// `None` asks for another try, with what `attempt` then holds.
    async fn try_once(
        &self,
        attempt: &mut Attempt<'_>,
        all: &[Wanted],
        held: bool,
    ) -> Option<ApplyOutcome> {
        let Attempt { wanted, record, .. } = *attempt;
        let key = &wanted.key;
        let live = attempt.live.clone();
        let has_this_content = live
            .as_ref()
            .is_some_and(|live| live.digest.as_ref() == Some(&wanted.digest));
        Some(
            match self.owner.step(wanted, live.as_deref(), record, self.full) {
                Step::Keep => {
                    // Not inside the lock, which it takes too.
                    let contention = self.contention(wanted);
                    self.findings.lock().unhealthy.extend(contention);
                    self.note_size(wanted, live.as_deref());
                    ApplyOutcome::Applied(live)
                }
                Step::Done => ApplyOutcome::Finished,
                Step::Wait if live.as_ref().is_some_and(|live| live.is_moving) => {
                    ApplyOutcome::Failed(Seen::Unknown, crate::losses::being_restored(key))
                }
                Step::Wait => {
                    self.note_loss(wanted, record);
                    let message = format!("{key} is being deleted, and is then made again");
                    ApplyOutcome::Failed(
                        Seen::Absent,
                        Problem::progressing(Reason::ResourceHealthProgressing, message),
                    )
                }
                Step::Refuse(whose) => {
                    let message = format!("{key} exists and {whose}");
                    ApplyOutcome::Rejected(
                        Seen::Absent,
                        Problem::retry(Reason::OwnershipConflict, message),
                    )
                }
                _ if held && !has_this_content => ApplyOutcome::WaitingForWave,
                Step::Replace => match self.dispose(key, record, true).await {
                    Ok(()) => {
                        attempt.has_replaced = true;
                        attempt.live = None;
                        return None;
                    }
                    Err(problem) => ApplyOutcome::Failed(Seen::or_absent(live), problem),
                },
                Step::Apply { drift } => {
                    let is_a_repair = drift && !attempt.has_replaced;
                    return self.send(attempt, all, is_a_repair).await;
                }
            },
        )
    }

    /// Writes the object. `None` asks for another try.
    async fn send(
        &self,
        attempt: &mut Attempt<'_>,
        all: &[Wanted],
        is_a_repair: bool,
    ) -> Option<ApplyOutcome> {
        let Attempt { wanted, record, .. } = *attempt;
        let key = &wanted.key;
        let mut allowed = self.may_write(key);
        if allowed.is_ok() {
            allowed = self.check_unlocked(key).await;
        }
        if allowed.is_ok() && is_a_repair {
            allowed = self.may_repair(wanted);
        }
        if let Err(problem) = allowed {
            // Without its UID the record would forget that there is anything to repair.
            return Some(ApplyOutcome::Failed(
                Seen::or_unknown(attempt.ours()),
                problem,
            ));
        }
        let writing = self.write(wanted, attempt.live.as_deref(), record, all);
        let failure = match writing
            .instrument(tracing::info_span!("apply", object = %key))
            .await
        {
            Ok(written) => {
                let is_new = record.is_none_or(|record| record.uid.as_ref() != Some(&written.uid));
                let is_about_data = is_new && self.note_successor(wanted, record, &written);
                if is_a_repair && !is_about_data {
                    self.note_repair(wanted, attempt.live.as_deref());
                }
                self.note_size(wanted, Some(&written));
                return Some(ApplyOutcome::Applied(Some(written)));
            }
            Err(failure) => failure,
        };
        if let Some(outcome) = self.clear_the_way(attempt, failure).await {
            return Some(outcome);
        }
        match self.cluster.fetch(key).await {
            Ok(live) => attempt.live = live,
            Err(failure) => return Some(ApplyOutcome::unread(key, failure)),
        }
        None
    }

    /// Removes the cause of a failed write, where that is allowed. `None` if another try may succeed.
    async fn clear_the_way(
        &self,
        attempt: &mut Attempt<'_>,
        failure: Failure,
    ) -> Option<ApplyOutcome> {
        let wanted = attempt.wanted;
        let key = &wanted.key;
        let ours = attempt.ours();
        let immutable =
            failure.is(422) && attempt.live.is_some() && self.is_valid_as_new(wanted).await;
        match (&attempt.live, strategy::obstacle(wanted, &failure)) {
            (Some(old), Some(field)) => {
                if let Err(failure) = self.cluster.change_strategy(wanted, field, old).await
                    && !failure.is(409)
                {
                    return Some(rejection(wanted, ours, failure, false));
                }
            }
            (Some(old), None) if immutable && wanted.asks(labels::FORCE) => {
                if let Err(problem) = self.check_empty(key, false).await {
                    return Some(ApplyOutcome::Failed(Seen::or_absent(ours), problem));
                }
                if let Err(failure) = self.cluster.delete(key, old).await
                    && !failure.is(409)
                {
                    let problem = failure.problem(Reason::DeleteFailed, key);
                    return Some(ApplyOutcome::Failed(Seen::or_absent(ours), problem));
                }
            }
            _ if failure.is(409) => return None,
            _ => return Some(rejection(wanted, ours, failure, immutable)),
        }
        attempt.has_replaced = true;
        None
    }

    /// Leaves a route unapplied because its policy is not in place, and deletes it if it would be `exposed`.
    pub(crate) async fn withhold(
        &self,
        route: &Wanted,
        record: Option<&ResourceRecord>,
        exposed: bool,
    ) -> ApplyOutcome {
        if exposed && let Err(problem) = self.dispose(&route.key, record, true).await {
            return ApplyOutcome::Failed(Seen::Unknown, problem);
        }
        let seen = if exposed { Seen::Absent } else { Seen::Unknown };
        let message = format!("{} is not published until its policy is applied", route.key);
        ApplyOutcome::Failed(seen, Problem::waiting(Reason::RouteWithheld, message))
    }

    /// Applies on condition that the object is still as `live`. Version 1 fits only a missing object, so a
    /// stranger that our watch does not select is never taken over.
    async fn write(
        &self,
        wanted: &Wanted,
        live: Option<&Live>,
        record: Option<&ResourceRecord>,
        all: &[Wanted],
    ) -> Result<Arc<Live>, Failure> {
        let cluster = &self.cluster;
        let key = &wanted.key;
        let api = cluster.api(key, Some(&wanted.version))?;
        let send = async |mut body: Value, version: String, params: PatchParams| {
            body["metadata"]["resourceVersion"] = json!(version);
            let patch = controller_runtime::applying(&body);
            cluster
                .call(api.patch(&key.name.name, &params, &patch))
                .await
        };
        let mut version = live.map_or(1, |live| live.version).to_string();
        // If we merely stopped setting the count, it would fall to 1 before the autoscaler first wrote it.
        if let Some(replicas) = live
            .and_then(|live| live.replicas)
            .filter(|replicas| *replicas > 0)
            && wanted.body["spec"]["replicas"].is_null()
            && all.iter().any(|other| scales(other, key))
        {
            let api_version = &wanted.body["apiVersion"];
            let kind = &wanted.body["kind"];
            let count = json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": &*key.name.name }, "spec": { "replicas": replicas } });
            version = send(count, version, PatchParams::apply("pavane-handover"))
                .await?
                .metadata
                .resource_version
                .unwrap_or_default();
        }
        let manager = if wanted.shared {
            SHARED_MANAGER
        } else {
            cluster.profile.manager
        };
        let mut body = wanted.body.clone();
        if wanted.expires()
            && !wanted.has_ended(record)
            && let Some(spec) = body["spec"].as_object_mut()
        {
            spec.remove(TIME_TO_LIVE);
        }
        if let Some(size) = larger_size(wanted, live) {
            body["spec"]["resources"]["requests"]["storage"] = size.into();
        }
        let mut written = Live::of(
            cluster.profile,
            &key.kind,
            send(body, version, PatchParams::apply(manager).force()).await?,
        );
        if !written.ungenerated.is_empty() {
            written = Live::of(
                cluster.profile,
                &key.kind,
                cluster.generate(key, &written).await?,
            );
        }
        let written = Arc::new(written);
        if let Some(watch) = cluster.watch(&key.kind, wanted.shared) {
            watch.record(&key.name, written.clone());
        }
        Ok(written)
    }

    /// Whether only the existing object stands in the way. The server validates before it notices a name is taken.
    async fn is_valid_as_new(&self, wanted: &Wanted) -> bool {
        let (Ok(api), Ok(object)) = (
            self.cluster.api(&wanted.key, Some(&wanted.version)),
            serde_json::from_value::<DynamicObject>(wanted.body.clone()),
        ) else {
            return false;
        };
        self.cluster
            .call(api.create(
                &PostParams {
                    dry_run: true,
                    field_manager: None,
                },
                &object,
            ))
            .await
            .is_err_and(|failure| failure.is(409))
    }

    fn note_size(&self, wanted: &Wanted, live: Option<&Live>) {
        let note = |size| {
            format!(
                "{}: a volume can't shrink, so it stays at {size}",
                wanted.key
            )
        };
        self.findings
            .lock()
            .ignored
            .extend(larger_size(wanted, live).map(note));
    }
}

/// The size of a claim that is larger than is wanted.
fn larger_size<'a>(wanted: &Wanted, live: Option<&'a Live>) -> Option<&'a str> {
    if wanted.key.kind != kinds::CLAIM {
        return None;
    }
    let size = live?.size.as_deref()?;
    let amount = |text: &str| render::check::quantity("", text).ok();
    (amount(size)? > amount(wanted.body["spec"]["resources"]["requests"]["storage"].as_str()?)?)
        .then_some(size)
}

fn rejection(
    wanted: &Wanted,
    live: Option<Arc<Live>>,
    failure: Failure,
    immutable: bool,
) -> ApplyOutcome {
    let Failure::Refused(status) = failure else {
        return ApplyOutcome::Failed(
            Seen::or_unknown(live),
            failure.problem(Reason::ApplyFailed, &wanted.key),
        );
    };
    // The server answers a manifest that does not fit its schema with a 500.
    let invalid = [400, 422].contains(&status.code)
        || status
            .message
            .contains("failed to create typed patch object");
    let message = format!(
        "resource {:?} ({}): {}",
        wanted.id,
        wanted.key,
        wanted.redact(status.message.clone())
    );
    let problem = match (invalid, immutable) {
        (_, true) => Problem::stalled(
            Reason::ImmutableField,
            format!(
                "{message}; to recreate it, annotate it with {}: \"true\"",
                labels::FORCE
            ),
        ),
        (true, _) => Problem::stalled(Reason::ApplyFailed, message),
        _ => Problem::retry(Reason::ApplyFailed, message),
    };
    if invalid || (status.code < 500 && status.code != 429) {
        ApplyOutcome::Rejected(Seen::or_absent(live), problem)
    } else {
        ApplyOutcome::Failed(Seen::or_absent(live), problem)
    }
}

fn scales(autoscaler: &Wanted, workload: &ObjectKey) -> bool {
    autoscaler.key.kind == kinds::AUTOSCALER
        && autoscaler.targets().any(|target| target == *workload)
}
