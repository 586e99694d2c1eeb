//! Triggers: polls, the Build of the newest commit, and which Previews exist.

use std::{collections::HashMap, time::Duration};

use crate::decisions::{
    pulls,
    pushes::{self, Push},
};
use api_types::{
    BuildSpec, Kind, Name, Preview, PreviewSpec, Problem, PullRequest, Reason, Trigger,
    TriggerSpec, WebhookEvents, given, labels, names, now,
};
use controller_runtime::{Cx, Ready, Reconciler};
use hierarchy::Scope;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    builds,
    git_host::{GitHost, GitHosts, Source},
    webhook_events,
};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
/// Where the host answers only few calls.
const SLOW_INTERVAL: Duration = Duration::from_secs(300);

/// The last time that the host answered. Forgetting it costs one more call.
struct Asked {
    at: Instant,
    /// The Component's generation, and the counts of webhooks about pull requests and of pushes that were out of order.
    after: [Option<i64>; 3],
    other_repository: Option<String>,
}

pub struct Triggers {
    hosts: GitHosts,
    asked: Mutex<HashMap<Name, Asked>>,
}

impl Triggers {
    /// A reconciler that calls these hosts.
    pub fn new(hosts: GitHosts) -> Self {
        Self {
            hosts,
            asked: Mutex::default(),
        }
    }

    /// Asks the host for the branch and the pull requests, if that is due.
    async fn ask(
        &self,
        cx: &mut Cx<TriggerSpec>,
        source: &Source,
        host: &GitHost<'_>,
        events: &mut WebhookEvents,
    ) -> Result<(), Problem> {
        let stated = &source.trigger;
        let polls =
            given(&stated.poll_interval).is_some() || given(&stated.webhook_secret_ref).is_none();
        let interval = poll_interval(stated, host)?;
        let name = Name::of(&cx.object().metadata);
        let after = [
            source.component.metadata.generation,
            events.pull_events,
            events.unordered,
        ];
        let other_repository = events.other_repository.clone();
        let is_current =
            |asked: &&Asked| asked.after == after && asked.other_repository == other_repository;
        let age = self
            .asked
            .lock()
            .get(&name)
            .filter(is_current)
            .map(|asked| asked.at.elapsed());
        if let Some(age) = age.filter(|age| !polls || *age < interval) {
            if polls {
                cx.recheck_after(interval - age);
            }
            return Ok(());
        }
        if let Some(other) = &other_repository {
            host.check_not_moved()
                .await
                .map_err(|problem| problem.within(format!("a delivery came from {other}")))?;
        }
        if (polls || events.unordered.is_some()) && stated.on_push {
            poll_branch(cx, source, host, events).await?;
        }
        // A host's kind may yet be told by its first webhook.
        let is_too_early = !polls && events.provider.is_none() && !host.takes_posts();
        if stated.previews.is_some() && !is_too_early {
            let (pulls, failed_posts) =
                open_pulls(&cx.status.details.pulls, source, host, &cx.object()).await?;
            cx.status.details.pulls = pulls;
            cx.checkpoint().await?;
            Problem::join(failed_posts)?;
        }
        self.asked.lock().insert(
            name,
            Asked {
                at: Instant::now(),
                after,
                other_repository,
            },
        );
        if polls {
            cx.recheck_after(interval);
        }
        Ok(())
    }
}

fn poll_interval(
    stated: &api_types::BuildTrigger,
    host: &GitHost<'_>,
) -> Result<Duration, Problem> {
    let usual = if host.is_scarce() && stated.previews.is_some() {
        SLOW_INTERVAL
    } else {
        DEFAULT_INTERVAL
    };
    let interval = render::check::duration(
        "spec.build.trigger.pollInterval",
        &stated.poll_interval,
        usual,
    )?;
    Ok(interval.max(Duration::from_secs(1)))
}

/// The open pull requests, and why a post about one has failed.
async fn open_pulls(
    known: &[PullRequest],
    source: &Source,
    host: &GitHost<'_>,
    trigger: &Trigger,
) -> Result<(Vec<PullRequest>, Vec<Problem>), Problem> {
    let mut failed_posts = Vec::new();
    let paths = &source.trigger.paths;
    let mut open = host.pulls().await?;
    for pull in &mut open {
        let is_it = |other: &&PullRequest| {
            (other.number, &other.commit, other.is_trusted)
                == (pull.number, &pull.commit, pull.is_trusted)
                && other.seen_at.is_some()
        };
        if let Some(same) = known.iter().find(is_it) {
            pull.clone_from(same);
            continue;
        }
        let files = if paths.is_empty() {
            None
        } else {
            host.files(pull.number).await
        };
        pull.is_relevant = validation::paths::touch(paths, files.as_deref())?;
        pull.seen_at = Some(now());
        let needs_a_label = pull.is_relevant && !pull.is_trusted && host.takes_posts();
        if needs_a_label
            && let Err(problem) = host
                .advise(pull, &builds::context(&trigger.spec.owner, true))
                .await
        {
            // So it is looked at again.
            pull.seen_at = None;
            failed_posts.push(problem);
        }
    }
    Ok((open, failed_posts))
}

/// Starts the Build of `commit` once, and cancels those of earlier pushes.
async fn build(
    cx: &mut Cx<TriggerSpec>,
    source: &Source,
    host: &GitHost<'_>,
    events: &WebhookEvents,
    commit: &str,
) -> Result<(), Problem> {
    let mut build = builds::new(
        source,
        &pushes::build_stem(source.component.name(), events, commit),
        commit,
    );
    let scope = Scope::owner(&build.spec.owner);
    if cx.status.details.started.as_deref() != Some(commit) {
        if let [only] = cx.summaries(Kind::DeploymentTrack, &scope).as_slice() {
            build.add_labels([(labels::TRACK, only.logical_name.as_str())]);
        }
        if cx.summary(Kind::Build, build.name()).is_none() {
            cx.write.ensure(None, &build).await?;
        }
        cx.status.details.started = Some(commit.into());
    }
    for other in cx.list::<BuildSpec>(&scope) {
        let is_of_a_push =
            other.label(labels::TRIGGERED).is_some() && other.label(labels::PREVIEW).is_none();
        let runs = other
            .status
            .condition(api_types::BUILD_COMPLETED)
            .is_none_or(|end| end.reason == Reason::BuildInProgress);
        if is_of_a_push && runs && pushes::commit_of(&other) != commit {
            builds::remove(cx, &cx.write, host, &other).await?;
        }
    }
    Ok(())
}

async fn sync_previews(
    cx: &mut Cx<TriggerSpec>,
    trigger: &Trigger,
    source: &Source,
) -> Result<(), Problem> {
    let owner = &trigger.spec.owner;
    let scope = Scope::owner(owner);
    let is_tracked = cx.any(&[Kind::DeploymentTrack], &scope) && !cx.any(&Kind::RUNNABLES, &scope);
    if is_tracked && source.trigger.previews.is_some() {
        cx.ignoring(["spec.build.trigger.previews: they are for the binding flow"]);
    }
    let running = cx.list::<PreviewSpec>(&scope);
    let open = cx.status.details.pulls.clone();
    let previews = if is_tracked {
        None
    } else {
        source.trigger.previews.as_ref()
    };
    let (chosen, first_end) = match previews {
        Some(stated) => pulls::chosen(
            &open,
            &Vec::from_iter(running.iter().map(|preview| preview.spec.number)),
            stated,
            now().0,
        )?,
        None => Default::default(),
    };
    if let Some(left) = first_end {
        cx.recheck_after(left);
    }
    let unwanted = running
        .iter()
        .filter(|preview| chosen.iter().all(|pull| pull.number != preview.spec.number));
    for preview in
        Vec::from_iter(unwanted.filter_map(|preview| cx.summary(Kind::Preview, preview.name())))
    {
        cx.write.delete(&preview).await?;
    }
    for pull in chosen {
        let name = names::as_name(&format!("{}-pr-{}", trigger.name(), pull.number));
        let spec = PreviewSpec {
            owner: owner.clone(),
            repository: source.remote.identity(),
            number: pull.number,
            commit: pull.commit.clone(),
        };
        let current = cx.get::<PreviewSpec>(&name);
        let mut preview = Preview::made_by(trigger, current.as_deref(), &name, spec);
        preview.add_labels([(labels::PROJECT, owner.project_name.as_str())]);
        cx.write.ensure(current.as_deref(), &preview).await?;
    }
    Ok(())
}

impl Reconciler for Triggers {
    type Spec = TriggerSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<TriggerSpec>,
        trigger: &Trigger,
    ) -> Result<Ready, Problem> {
        let owner = &trigger.spec.owner;
        let source = Source::of(cx, owner)?;
        let host = self.hosts.of(cx, &source)?;
        let mut events = trigger.status.details.heard.clone().unwrap_or_default();
        // A host that is down holds up nothing that has been heard already.
        let mut outcomes = vec![self.ask(cx, &source, &host, &mut events).await];
        if let Some(commit) = &events.wanted
            && source.trigger.on_push
        {
            outcomes.push(build(cx, &source, &host, &events, commit).await);
        }
        outcomes.push(sync_previews(cx, trigger, &source).await);
        for build in cx
            .list::<BuildSpec>(&Scope::owner(owner))
            .iter()
            .filter(|build| build.label(labels::TRIGGERED).is_some())
        {
            outcomes.push(builds::report(cx, &cx.write, &host, build).await);
        }
        let secret = given(&source.trigger.webhook_secret_ref).map(|name| {
            self.hosts
                .secrets
                .get(cx, Some(&owner.project_name), name)?
                .require("secret")
        });
        outcomes.push(
            secret
                .transpose()
                .map(drop)
                .map_err(|problem| problem.within("spec.build.trigger.webhookSecretRef")),
        );
        Problem::join(outcomes.into_iter().filter_map(Result::err).collect())?;
        let silent = if host.takes_posts() {
            ""
        } else {
            ", and posts nothing there until it has a token and knows the host's kind"
        };
        let other = events.other_repository.map(|name| {
            format!("; the last delivery came from {name}, which no component is built from")
        });
        Ok(Ready::new(
            Reason::TriggerActive,
            format!(
                "it follows {}{silent}{}",
                source.remote.identity(),
                other.unwrap_or_default()
            ),
        ))
    }

    fn forget(&self, name: &Name) {
        self.asked.lock().remove(name);
    }
}

/// Enters the branch's head as a push, unless it is the last known commit.
async fn poll_branch(
    cx: &Cx<TriggerSpec>,
    source: &Source,
    host: &GitHost<'_>,
    events: &mut WebhookEvents,
) -> Result<(), Problem> {
    let paths = &source.trigger.paths;
    let head = host.head(source.branch()).await?;
    if events.commits.last() == Some(&head) {
        return Ok(());
    }
    let before = events.commits.last().cloned();
    let files = match &before {
        Some(before) if !paths.is_empty() => host.compare(before, &head).await?,
        _ => None,
    };
    let push = Push {
        before,
        after: head,
        files,
    };
    *events = webhook_events::change(&cx.write, &cx.object(), |events| {
        push.enter_as_head(events, paths)
    })
    .await?;
    Ok(())
}
