//! Requests to a plane: spaced, bounded, counted, and failed at once while the plane is silent.

use std::{sync::Arc, time::Duration};

use api_types::{Problem, Reason};
use controller_runtime::{describe, metrics::METRICS, watch};
use kube::{Api, Client, api::DynamicObject};
use tokio::time::{Instant, timeout};

use crate::{Cluster, Live, ObjectKey};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// After a plane has been found silent, requests fail at once for this long, and their owners say why.
const SILENCE: Duration = Duration::from_secs(5);

/// How a request to a plane failed.
pub(crate) enum Failure {
    /// The server's answer.
    Refused(Box<kube::core::Status>),
    /// No answer, so a write may or may not have happened.
    Unreachable(Problem),
}

impl Failure {
    /// Whether the server answered with this status.
    pub fn is(&self, code: u16) -> bool {
        matches!(self, Self::Refused(status) if status.code == code)
    }

    /// As it is reported. A refusal gets `reason`, and names what it was `about`.
    pub fn problem(self, reason: Reason, about: impl std::fmt::Display) -> Problem {
        match self {
            Self::Refused(status) => Problem::retry(reason, format!("{about}: {}", status.message)),
            Self::Unreachable(problem) => problem,
        }
    }
}

impl Cluster {
    /// The plane's client, for a read that no watch can answer. Wrap its requests in [`Cluster::ask`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Sends a request. A failure reads "can't `what`".
    pub async fn ask<T>(
        &self,
        what: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Problem> {
        self.call(request)
            .await
            .map_err(|failure| failure.problem(Reason::RequestFailed, format!("can't {what}")))
    }

    pub(crate) fn api(
        &self,
        key: &ObjectKey,
        version: Option<&str>,
    ) -> Result<Api<DynamicObject>, Failure> {
        let unserved = || {
            Failure::Unreachable(Problem::retry(
                Reason::UnknownKind,
                format!("{} does not say whether it serves {}", self.plane, key.kind),
            ))
        };
        Ok(watch::api(
            &self.client,
            &self
                .discovery()
                .resource(&key.kind, version)
                .ok_or_else(unserved)?,
            &key.name.namespace,
        ))
    }

    /// Reads an object from the server, which also shows one that our watches do not select.
    pub(crate) async fn fetch(&self, key: &ObjectKey) -> Result<Option<Arc<Live>>, Failure> {
        let found = self
            .call(self.api(key, None)?.get_opt(&key.name.name))
            .await?;
        Ok(found.map(|object| Arc::new(Live::of(self.profile, &key.kind, object))))
    }

    pub(crate) async fn call<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Failure> {
        if !self.spacing.is_zero() {
            let turn = {
                let mut last = self.last_turn.lock();
                *last = (*last + self.spacing).max(Instant::now());
                *last
            };
            tokio::time::sleep_until(turn).await;
        }
        let answer = self.send(request).await;
        let outcome = match &answer {
            Ok(_) => "ok",
            Err(Failure::Refused(_)) => "refused",
            Err(Failure::Unreachable(_)) => "unreachable",
        };
        METRICS
            .plane_requests
            .get_or_create(&[
                (
                    "plane",
                    format!("{}/{}", self.plane.namespace, self.plane.name),
                ),
                ("outcome", outcome.into()),
            ])
            .inc();
        answer
    }

    async fn send<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        let unreachable = |cause: String| Failure::Unreachable(self.unreachable(cause));
        let silent = || unreachable(format!("no answer in {REQUEST_TIMEOUT:?}"));
        let _permit = self.permits.acquire().await;
        if self
            .silent_until
            .lock()
            .is_some_and(|until| Instant::now() < until)
        {
            return Err(silent());
        }
        match timeout(REQUEST_TIMEOUT, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) if status.code != 401 => {
                Err(Failure::Refused(status))
            }
            Ok(Err(error)) => Err(unreachable(describe(&error))),
            Err(_) => {
                // One slow webhook is no reason to give up on the whole plane.
                if timeout(Duration::from_secs(2), self.client.apiserver_version())
                    .await
                    .is_err()
                {
                    *self.silent_until.lock() = Some(Instant::now() + SILENCE);
                }
                Err(silent())
            }
        }
    }
}
