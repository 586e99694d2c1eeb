//! `POST /hooks/<organization>/<project>`. A push is stored before it is answered; the rest is a reconcile's work.

use std::{sync::Arc, time::Duration};

use api_types::{Provider, TriggerSpec, given};
use axum::{
    Router,
    body::Body,
    extract::Path,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use controller_kit::{ProjectSecrets, Reader, Writer};
use delivery::pushes::{self, Push};
use hierarchy::Scope;
use ring::hmac;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{git_host::Source, heard};

const MAX_BYTES: usize = 25 << 20;
const READING: Duration = Duration::from_secs(30);
/// The bytes that may be held at a time.
const MEMORY: usize = 4 * MAX_BYTES;

type Answer = (StatusCode, String);

/// What a request's headers say.
pub(crate) struct Claim {
    provider: Provider,
    event: String,
    proof: String,
}

impl Claim {
    /// Gitea also sends GitHub's headers.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let dialects = [
            (Provider::Gitea, "x-gitea-event", "x-gitea-signature"),
            (Provider::GitLab, "x-gitlab-event", "x-gitlab-token"),
            (Provider::GitHub, "x-github-event", "x-hub-signature-256"),
        ];
        dialects
            .into_iter()
            .find_map(|(provider, event, proof)| Some(Self { provider, event: header(event)?, proof: header(proof)? }))
    }

    /// Compares in constant time. GitLab sends the secret itself.
    pub fn is_proved_by(&self, secret: &str, body: &[u8]) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let verified = match self.provider {
            Provider::GitLab => hmac::verify(&key, self.proof.as_bytes(), hmac::sign(&key, secret.as_bytes()).as_ref()),
            _ => hmac::verify(&key, body, &hex::decode(self.proof.trim_start_matches("sha256=")).unwrap_or_default()),
        };
        verified.is_ok() && !secret.is_empty()
    }
}

pub fn router(write: Writer, secrets: ProjectSecrets) -> Router {
    let memory = Arc::new(Semaphore::new(MEMORY));
    let hook = async move |Path((organization, project)): Path<(String, String)>, headers: HeaderMap, body: Body| {
        let too_large =
            || (StatusCode::PAYLOAD_TOO_LARGE, "the body is above 25 MiB, or did not arrive whole\n".to_owned());
        let stated = headers
            .get("content-length")
            .and_then(|length| length.to_str().ok()?.parse::<usize>().ok())
            .unwrap_or(MAX_BYTES);
        let length = u32::try_from(stated).ok().filter(|_| stated <= MAX_BYTES).ok_or_else(too_large)?;
        let claim = Claim::of(&headers).ok_or_else(unsigned)?;
        let receive = async {
            Some((memory.acquire_many(length).await.ok()?, axum::body::to_bytes(body, MAX_BYTES).await.ok()?))
        };
        let late = |_| (StatusCode::REQUEST_TIMEOUT, "the body took too long\n".to_owned());
        let (_held, body) = tokio::time::timeout(READING, receive).await.map_err(late)?.ok_or_else(too_large)?;
        take(&write, &secrets, &Reader::detached(&write.store, &organization), &project, &claim, &body).await
    };
    Router::new().route("/hooks/{organization}/{project}", post(hook))
}

/// Also for a project that does not exist, so that a stranger learns no name.
fn unsigned() -> Answer {
    (StatusCode::UNAUTHORIZED, "the signature is missing, or is not by a webhookSecretRef of this project\n".into())
}

async fn take(
    write: &Writer,
    secrets: &ProjectSecrets,
    read: &Reader,
    project: &str,
    claim: &Claim,
    body: &[u8],
) -> Result<Answer, Answer> {
    let triggers = read.list::<TriggerSpec>(&Scope::project(project));
    let mut proved = std::collections::BTreeMap::new();
    let mut sources = Vec::from_iter(
        triggers.iter().filter_map(|trigger| Some((trigger, Source::of(read, &trigger.spec.owner).ok()?))),
    );
    sources.retain(|(_, source)| {
        let secret = given(&source.trigger.webhook_secret_ref)
            .and_then(|name| secrets.get(read, Some(project), name).ok()?.text("secret"));
        secret.is_some_and(|secret| {
            *proved.entry(secret).or_insert_with_key(|secret| claim.is_proved_by(secret.trim(), body))
        })
    });
    sources.first().ok_or_else(unsigned)?;
    let unreadable = |_| {
        (
            StatusCode::BAD_REQUEST,
            "the body is not JSON; set the webhook's content type to application/json\n".to_owned(),
        )
    };
    let payload: Value = serde_json::from_slice(body).map_err(unreadable)?;
    sources.retain(|(_, source)| source.remote.is_called(pushes::repository(claim.provider, &payload)));
    for (trigger, source) in &sources {
        let is_a_push = ["push", "Push Hook"].contains(&claim.event.as_str());
        let push = Push::of(&payload, source.branch()).filter(|_| is_a_push && source.trigger.on_push);
        let is_about_a_pull = ["pull_request", "Merge Request Hook"].contains(&claim.event.as_str());
        let enter = |heard: &mut api_types::Heard| {
            heard.provider = Some(claim.provider);
            heard.pull_events = Some(heard.pull_events.unwrap_or_default() + i64::from(is_about_a_pull));
            push.as_ref().map_or(Ok(()), |push| push.enter(heard, &source.trigger.paths))
        };
        heard::change(write, trigger, enter)
            .await
            .map_err(|problem| (StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n")))?;
    }
    Ok((StatusCode::ACCEPTED, format!("components of this repository: {}\n", sources.len())))
}
