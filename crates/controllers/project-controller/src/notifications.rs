//! Posts a project's warnings, and its finished builds and rollouts, to its receivers. No reconcile waits for it.

use controller_runtime::web;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use api_types::{
    API_VERSION, Kind, Notification, NotificationFormat, OWN_API_VERSION, Problem, Project,
    ProjectSpec, READY, Reason,
};
use controller_runtime::{
    Kit, Name, ProjectSecrets, Reader, Store,
    hosts::is_allowed,
    watch::{self, Event, Target},
};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::api::DynamicObject;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(5);
/// The same news is not posted twice in this time.
const MEMORY: Duration = Duration::from_secs(600);
const POSTS_A_MINUTE: usize = 20;
/// How long a warning waits for the Alert that may tell of the same.
const HEAD_START: Duration = Duration::from_secs(5);
/// The pauses before a failed post is tried again.
const RETRIES: [Duration; 3] = [
    Duration::from_secs(5),
    Duration::from_secs(30),
    Duration::from_secs(120),
];

#[derive(Clone)]
pub struct Receivers {
    pub secrets: ProjectSecrets,
    pub hosts: Vec<String>,
}

impl Receivers {
    /// The receiver's URL, which is a secret: no message quotes it.
    pub fn url(
        &self,
        read: &Reader,
        project: &Project,
        entry: &Notification,
    ) -> Result<Url, Problem> {
        let text = self
            .secrets
            .get(read, Some(project.logical_name()), &entry.secret_ref)?
            .require("url")?;
        Url::parse(text.trim()).ok().filter(|url| is_allowed(&self.hosts, url)).ok_or_else(|| {
            let cause = "is not an http or https URL of a host in project-controller's --notification-hosts";
            Problem::waiting(
                Reason::ReceiverNotAllowed,
                format!("spec.notifications: the url in Secret {:?} {cause}", entry.secret_ref),
            )
        })
    }
}

struct Post {
    at: Instant,
    component: String,
    news: String,
}

/// What was lately reported to one project.
#[derive(Default)]
struct Reported {
    posts: VecDeque<Post>,
}

impl Reported {
    /// Whether to post. One cause climbs through several objects, each of which puts its name in front.
    fn admits(&mut self, now: Instant, component: &str, news: &str, warning: bool) -> bool {
        self.posts
            .retain(|post| now.duration_since(post.at) < MEMORY);
        let mut earlier = self
            .posts
            .iter()
            .rev()
            .filter(|post| post.component == component);
        let repeats = |post: &Post| post.news.ends_with(news) || news.ends_with(post.news.as_str());
        // Good news after bad is news, however lately it was reported.
        let repeated = if warning {
            earlier.any(repeats)
        } else {
            earlier.next().is_some_and(repeats)
        };
        let recent = self
            .posts
            .iter()
            .filter(|post| now.duration_since(post.at).as_secs() < 60)
            .count();
        let admitted = !repeated && recent < POSTS_A_MINUTE;
        if admitted {
            self.posts.push_back(Post {
                at: now,
                component: component.into(),
                news: news.into(),
            });
        }
        admitted
    }
}

/// Watches Pavane's events, and posts those that count to the receivers.
pub fn forward(kit: &mut Kit, receivers: Receivers) {
    let (sender, mut events) = mpsc::channel::<DynamicObject>(1024);
    for (namespace, version) in kit
        .namespaces()
        .iter()
        .flat_map(|name| [(name, API_VERSION), (name, OWN_API_VERSION)])
    {
        let target = Target::new(
            &kit.write.client,
            watch::resource::<k8s_openapi::api::core::v1::Event>(),
            namespace,
        );
        let sender = sender.clone();
        // What a list shows is old news.
        kit.follow(
            target
                .fields(&format!("involvedObject.apiVersion={version}"))
                .detail(watch::Detail::Unmanaged),
            move |event| {
                let Event::Apply(event) = event else { return };
                let sender = sender.clone();
                if alerts_reason(&event.data).is_some() {
                    tokio::spawn(async move {
                        tokio::time::sleep(HEAD_START).await;
                        sender.try_send(event)
                    });
                } else {
                    let _ = sender.try_send(event);
                }
            },
        );
    }
    let store = kit.store.clone();
    let shards = kit.shards.clone();
    let shutdown = kit.shutdown.clone();
    kit.spawn(async move {
        let mut reported = HashMap::new();
        while let Some(Some(event)) = shutdown.run_until_cancelled(events.recv()).await {
            for (secret, url, body) in
                posts(&store, &shards, &receivers, &mut reported, &event).unwrap_or_default()
            {
                tokio::spawn(async move {
                    let mut pauses = RETRIES.into_iter();
                    while post(&secret, url.clone(), body.clone()).await.is_err()
                        && let Some(pause) = pauses.next()
                    {
                        tokio::time::sleep(pause).await;
                    }
                });
            }
        }
        Ok(())
    });
}

fn posts(
    store: &Store,
    shards: &controller_runtime::Shards,
    receivers: &Receivers,
    reported: &mut HashMap<Name, Reported>,
    event: &DynamicObject,
) -> Option<Vec<(String, Url, Value)>> {
    let body = &event.data;
    let about = &event.data["involvedObject"];
    let kind = Kind::from_name(about["kind"].as_str()?)?;
    let reason = body["reason"].as_str()?;
    let message = body["message"].as_str()?;
    let warning = body["type"] == "Warning";
    let times = [&body["series"]["lastObservedTime"], &body["eventTime"]];
    let time = times
        .into_iter()
        .find_map(|time| time.as_str()?.parse::<Timestamp>().ok())
        .map(Time);
    let read = Reader::detached(store, event.metadata.namespace.as_deref()?);
    if !is_news(kind, reason, warning, api_types::text(&body["action"])) {
        return None;
    }
    let summary = read.summary(kind, about["name"].as_str()?)?;
    if alerts_reason(body).is_some_and(|reason| has_an_alert(&read, &summary, reason)) {
        return None;
    }
    let project: Arc<Project> = read.named::<ProjectSpec>(project_of(&summary)).ok()?;
    let message = message
        .split_once(": ")
        .filter(|(condition, _)| !condition.contains(' '))
        .map_or(message, |(_, rest)| rest);
    let news = if warning {
        message.into()
    } else {
        format!(
            "{} {} {message}",
            summary.uid,
            event.metadata.name.as_deref().unwrap_or_default()
        )
    };
    let component = &summary.lineage.component;
    let name = Name::of(&project.metadata);
    if project.spec.notifications.is_empty()
        || !shards.holds(&name)
        || !reported
            .entry(name)
            .or_default()
            .admits(Instant::now(), component, &news, warning)
    {
        return None;
    }
    let news = News {
        project: &project,
        about: &summary,
        is_warning: warning,
        reason,
        message,
        time,
    };
    let post = |entry: &Notification| {
        Some((
            entry.secret_ref.clone(),
            receivers.url(&read, &project, entry).ok()?,
            news.body(entry.format.unwrap_or_default()),
        ))
    };
    Some(project.spec.notifications.iter().filter_map(post).collect())
}

/// One thing to tell a project's receivers.
pub struct News<'a> {
    pub project: &'a Project,
    pub about: &'a hierarchy::Summary,
    pub is_warning: bool,
    pub reason: &'a str,
    pub message: &'a str,
    pub time: Option<Time>,
}

impl News<'_> {
    /// What is posted, in the receiver's format.
    pub fn body(&self, format: NotificationFormat) -> Value {
        let Self {
            project,
            about,
            reason,
            message,
            time,
            ..
        } = self;
        match format {
            NotificationFormat::Json => json!({
                "organization": project.org(),
                "project": project.logical_name(),
                "component": about.lineage.component,
                "environment": about.lineage.environment,
                "kind": about.kind.name(),
                "name": about.name,
                "type": if self.is_warning { "Warning" } else { "Normal" },
                "reason": reason,
                "message": message,
                "time": time,
            }),
            NotificationFormat::Slack => {
                // Slack reads these three as the start of a link or a mention.
                let text = format!("{}: {about}: {reason}: {message}", project.logical_name());
                json!({ "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false })
            }
        }
    }
}

/// Posts once. `secret` is the name of the one that holds the URL.
pub async fn post(secret: &str, url: Url, body: Value) -> Result<(), Problem> {
    let client = web::Client::new(TIMEOUT);
    let sent = client.send(web::Method::POST, url.as_str(), |request| {
        request
            .header("content-type", "application/json")
            .body(body.to_string())
    });
    let Err(cause) = sent.await.and_then(web::Answer::success) else {
        return Ok(());
    };
    tracing::warn!(secret, "a notification was not delivered: {cause}");
    Err(Problem::retry(
        Reason::RequestFailed,
        format!("the receiver in Secret {secret:?}: {cause}"),
    ))
}

/// Whether an event about this `condition` is worth a notification.
fn is_news(kind: Kind, reason: &str, is_warning: bool, condition: &str) -> bool {
    let is_done = matches!(
        Reason::parse(reason),
        Some(Reason::ResourcesActive | Reason::DeploymentReady | Reason::BuildCompleted)
    );
    let has_finished =
        is_done && condition == READY && (Kind::PLACEMENTS.contains(&kind) || kind == Kind::Build);
    // A Component only repeats what its parts have said, and an analysis is told by what asked for it.
    let is_repeated = [Kind::Component, Kind::AnalysisRun].contains(&kind);
    // Requests for approval are told by `announcements`.
    let asks_approval = kind == Kind::Promotion && reason == Reason::ApprovalRequired.as_str();
    (is_warning || has_finished) && kind.is_reconciled() && !is_repeated && !asks_approval
}

/// The reason of the Alert that may tell of the same as an event. A pod's trouble is only in the message.
fn alerts_reason(event: &Value) -> Option<Reason> {
    let is_it = |reason: &Reason| {
        event["reason"] == reason.as_str()
            || api_types::text(&event["message"]).contains(&format!(": {reason}: "))
    };
    [
        Reason::CrashLoopBackOff,
        Reason::OOMKilled,
        Reason::RunFailed,
        Reason::RunMissed,
    ]
    .into_iter()
    .find(is_it)
}

/// Whether an Alert with this reason is about the same component, and the same environment if the object has one.
fn has_an_alert(read: &Reader, object: &hierarchy::Summary, reason: Reason) -> bool {
    let lineage = &object.lineage;
    read.list::<api_types::AlertSpec>(&lineage.component_scope())
        .iter()
        .any(|alert| {
            let is_there = lineage.environment.is_empty()
                || read.is_same_environment(&alert.spec.environment, &lineage.environment);
            alert.spec.reason == reason && alert.spec.ended.is_none() && is_there
        })
}

fn project_of(object: &hierarchy::Summary) -> &str {
    if object.kind == Kind::Project {
        &object.logical_name
    } else {
        &object.lineage.project
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cause_is_reported_once_and_a_flood_is_cut() {
        let mut reported = Reported::default();
        let now = Instant::now();
        assert!(reported.admits(now, "cart", "can't pull", true));
        assert!(!reported.admits(now, "cart", "Release cart: can't pull", true));
        assert!(reported.admits(now + MEMORY, "cart", "can't pull", true));
        let admitted = (0..100)
            .filter(|n| reported.admits(now + MEMORY, &n.to_string(), "down", true))
            .count();
        assert_eq!(admitted, POSTS_A_MINUTE - 1);
    }
}
