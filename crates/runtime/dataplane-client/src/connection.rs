//! One plane's stream of grants, reopened whenever it ends.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use api_types::{PlaneRef, Problem, Reason};
use broker_proto::watch_credential_response::Outcome;
use kube::Client;
use serde_json::json;
use service_runtime::{Backoff, admin::Note, telemetry};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{Code, Status};

use crate::{Broker, client::Link};

/// A broker that starts at the same time as we do is not reported as down for this long.
const START_UP: Duration = Duration::from_secs(5);
/// How long the first answer may take: longer than the broker waits for a plane.
const FIRST_ANSWER: Duration = Duration::from_secs(15);

#[derive(Default)]
struct State {
    link: Option<Link>,
    obstacle: Option<Problem>,
}

/// One plane's client, kept current by a call to the broker.
pub struct Connection {
    plane: PlaneRef,
    state: watch::Receiver<State>,
    opened: Instant,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    pub(crate) fn open(
        broker: Broker,
        plane: PlaneRef,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let (sender, state) = watch::channel(State::default());
        let opened = Instant::now();
        let note = Note::new("planes", || json!({ "plane": plane.to_string() }));
        let follower = Follower {
            note,
            broker,
            plane: plane.clone(),
            state: sender,
            refused: Arc::default(),
            changed,
            opened,
        };
        Self {
            plane,
            state,
            opened,
            _task: Some(AbortOnDropHandle::new(tokio::spawn(
                follower.run(telemetry::current()),
            ))),
        }
    }

    /// A connection that needs no broker, for a test.
    pub fn fixed(plane: PlaneRef, client: Client) -> Self {
        let (_, state) = watch::channel(State {
            link: Some(Link::fixed(client)),
            obstacle: None,
        });
        Self {
            plane,
            state,
            opened: Instant::now(),
            _task: None,
        }
    }

    /// The client, for as long as its token lasts, whatever becomes of the broker. It is the same `Arc` until the
    /// plane's address, authority or certificate changes.
    pub async fn client(&self) -> Result<Arc<Client>, Problem> {
        let mut state = self.state.clone();
        let answered = async {
            state
                .wait_for(|state| state.link.is_some() || state.obstacle.is_some())
                .await
                .map(drop)
        };
        let _ = tokio::time::timeout_at(self.opened + FIRST_ANSWER, answered).await;
        let silent = || {
            Problem::retry(
                Reason::BrokerUnavailable,
                format!("{}: the credential broker has not answered", self.plane),
            )
        };
        self.ready_client()
            .ok_or_else(|| self.obstacle().unwrap_or_else(silent))
    }

    /// The client, if there is one right now.
    pub fn ready_client(&self) -> Option<Arc<Client>> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_secs().cast_signed());
        let state = self.state.borrow();
        let link = state
            .link
            .as_ref()
            .filter(|link| link.grant.expires_at == 0 || link.grant.expires_at > now)?;
        Some(link.client.clone())
    }

    /// Why the latest attempt at a grant failed, even if an earlier one still works.
    pub fn obstacle(&self) -> Option<Problem> {
        self.state
            .borrow()
            .obstacle
            .clone()
            .map(|problem| problem.within(&self.plane))
    }
}

struct Follower<F> {
    broker: Broker,
    plane: PlaneRef,
    state: watch::Sender<State>,
    refused: Arc<Notify>,
    changed: F,
    note: Note,
    opened: Instant,
}

impl<F: Fn()> Follower<F> {
    /// The first call is part of the `trace` of whatever needed the plane.
    async fn run(self, mut trace: Option<String>) {
        let mut backoff = Backoff::up_to(Duration::from_secs(5));
        loop {
            let began = Instant::now();
            match self.follow(trace.take()).await {
                Ok(()) => {}
                Err(status)
                    if status.code() == Code::Unavailable && self.opened.elapsed() < START_UP => {}
                Err(status) => {
                    let denied = matches!(
                        status.code(),
                        Code::Unauthenticated | Code::PermissionDenied
                    );
                    let reason = if denied {
                        Reason::BrokerRefused
                    } else {
                        Reason::BrokerUnavailable
                    };
                    self.obstruct(
                        Problem::waiting(
                            reason,
                            format!("the credential broker: {}", status.message()),
                        ),
                        |_| true,
                    );
                }
            }
            if began.elapsed() > START_UP {
                backoff.reset();
            }
            tokio::time::sleep(backoff.fail()).await;
        }
    }

    /// Ends when the stream does, or when the plane refuses the token, as after its ServiceAccount was deleted.
    async fn follow(&self, trace: Option<String>) -> Result<(), Status> {
        let mut stream = self.broker.call(&self.plane, trace.as_deref()).await?;
        loop {
            let message = tokio::select! {
                message = stream.message() => message?,
                () = self.refused.notified() => None,
            };
            match message.map(|message| message.outcome) {
                None => return Ok(()),
                Some(None) => {}
                Some(Some(Outcome::Obstacle(obstacle))) => {
                    self.obstruct(
                        Problem::waiting(obstacle.reason, obstacle.message),
                        |link| link.grant.server == obstacle.server,
                    );
                }
                Some(Some(Outcome::Grant(grant))) => {
                    let old = self.state.borrow().link.clone();
                    match Link::renew(old, grant, self.refused.clone()) {
                        Ok(link) => {
                            self.note.set(|| json!({ "server": link.grant.server, "tokenExpires": link.grant.expires_at, "obstacle": null }));
                            self.state.send_replace(State {
                                link: Some(link),
                                obstacle: None,
                            });
                            (self.changed)();
                        }
                        Err(cause) => self
                            .obstruct(Problem::waiting(Reason::InvalidCredential, cause), |_| {
                                false
                            }),
                    }
                }
            }
        }
    }

    fn obstruct(&self, problem: Problem, still_good: impl Fn(&Link) -> bool) {
        let news = self.state.send_if_modified(|state| {
            let dropped = state.link.take_if(|link| !still_good(link)).is_some();
            state.obstacle.replace(problem.clone()).as_ref() != Some(&problem) || dropped
        });
        if news {
            self.note.set(|| json!({ "obstacle": problem.message }));
            tracing::warn!(plane = %self.plane, "{problem}");
            (self.changed)();
        }
    }
}
