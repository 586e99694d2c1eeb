//! `POST /hooks/<organization>/<project>`. A push is stored before it is answered; the rest is a reconcile's work.

use std::time::Duration;

use crate::decisions::pushes::{self, Push};
use api_types::{Kind, Provider, TriggerSpec, given};
use axum::{
    Router,
    body::Body,
    extract::Path,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::{ProjectSecrets, Reader, Writer};
use hierarchy::Scope;
use ring::hmac;
use serde_json::Value;

use crate::{
    bodies::{Bodies, MAX_BYTES},
    git_host::Source,
    webhook_events,
};
const READING: Duration = Duration::from_secs(30);

type Answer = (StatusCode, String);

/// What a request's headers say.
pub(crate) struct Claim {
    provider: Provider,
    event: String,
    proof: Proof,
}

enum Proof {
    /// GitHub's and Gitea's: an HMAC of the body, in hex.
    Signature(String),
    /// GitLab's secret token, as it is.
    Token(String),
    /// GitLab's signing token, as Standard Webhooks has it: HMACs of `start` and the body, each as `v1,<base64>`.
    Standard { start: String, signatures: String },
}

impl Claim {
    /// Gitea also sends GitHub's headers.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let standard = || {
            let start = format!(
                "{}.{}.",
                header("webhook-id")?,
                header("webhook-timestamp")?
            );
            Some(Proof::Standard {
                start,
                signatures: header("webhook-signature")?,
            })
        };
        let dialects = [
            (
                Provider::Gitea,
                "x-gitea-event",
                header("x-gitea-signature").map(Proof::Signature),
            ),
            (
                Provider::GitLab,
                "x-gitlab-event",
                header("x-gitlab-token").map(Proof::Token).or_else(standard),
            ),
            (
                Provider::GitHub,
                "x-github-event",
                header("x-hub-signature-256").map(Proof::Signature),
            ),
        ];
        dialects.into_iter().find_map(|(provider, event, proof)| {
            Some(Self {
                provider,
                event: header(event)?,
                proof: proof?,
            })
        })
    }

    /// Compares in constant time.
    pub fn is_proved_by(&self, secret: &str, body: &[u8]) -> bool {
        let verifies = |key: &[u8], signed: &[u8], signature: &[u8]| {
            !key.is_empty()
                && hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, key), signed, signature).is_ok()
        };
        match &self.proof {
            Proof::Signature(signature) => verifies(
                secret.as_bytes(),
                body,
                &hex::decode(signature.trim_start_matches("sha256=")).unwrap_or_default(),
            ),
            Proof::Token(token) => {
                let expected = hmac::sign(
                    &hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
                    secret.as_bytes(),
                );
                verifies(secret.as_bytes(), token.as_bytes(), expected.as_ref())
            }
            Proof::Standard { start, signatures } => {
                let key = BASE64_STANDARD
                    .decode(secret.trim_start_matches("whsec_"))
                    .unwrap_or_default();
                let signed = [start.as_bytes(), body].concat();
                // There are two while a key is being replaced.
                let mut all = signatures
                    .split(' ')
                    .take(2)
                    .filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok());
                all.any(|signature| verifies(&key, &signed, &signature))
            }
        }
    }
}

fn refusal(status: StatusCode) -> Answer {
    let cause = match status {
        StatusCode::PAYLOAD_TOO_LARGE => "the body is above 25 MiB",
        StatusCode::TOO_MANY_REQUESTS => "too many bodies are arriving at once; deliver it again",
        StatusCode::REQUEST_TIMEOUT => "the body took too long",
        _ => "the body did not arrive whole",
    };
    (status, format!("{cause}\n"))
}

/// The route that takes git hosts' webhooks.
pub fn router(write: Writer, secrets: ProjectSecrets) -> Router {
    let bodies = Bodies::default();
    let hook = async move |Path((organization, project)): Path<(String, String)>,
                           headers: HeaderMap,
                           body: Body| {
        let stated = headers
            .get("content-length")
            .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if stated > Some(MAX_BYTES) {
            return Err(refusal(StatusCode::PAYLOAD_TOO_LARGE));
        }
        let claim = Claim::of(&headers).ok_or_else(unsigned)?;
        let read = Reader::detached(&write.store, &organization);
        // All the names that mean no project share one room, or a stranger could make up any number.
        let room = if read.any(&[Kind::Trigger], &Scope::project(&project)) {
            format!("{organization}/{project}")
        } else {
            String::new()
        };
        let received = tokio::time::timeout(READING, bodies.read(room, body)).await;
        let body = received
            .unwrap_or(Err(StatusCode::REQUEST_TIMEOUT))
            .map_err(refusal)?;
        take(&write, &secrets, &read, &project, &claim, &body.bytes).await
    };
    Router::new().route("/hooks/{organization}/{project}", post(hook))
}

/// Also for a project that does not exist, so that a stranger learns no name.
fn unsigned() -> Answer {
    (
        StatusCode::UNAUTHORIZED,
        "the signature is missing, or is not by a webhookSecretRef of this project\n".into(),
    )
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
        triggers
            .iter()
            .filter_map(|trigger| Some((trigger, Source::of(read, &trigger.spec.owner).ok()?))),
    );
    sources.retain(|(_, source)| {
        let secret = given(&source.trigger.webhook_secret_ref)
            .and_then(|name| secrets.get(read, Some(project), name).ok()?.text("secret"));
        secret.is_some_and(|secret| {
            *proved
                .entry(secret)
                .or_insert_with_key(|secret| claim.is_proved_by(secret.trim(), body))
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
    let repository = pushes::repository(claim.provider, &payload);
    let unavailable = |problem| (StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n"));
    let (sources, others): (Vec<_>, Vec<_>) = sources
        .into_iter()
        .partition(|(_, source)| source.remote.is_called(repository));
    // It may be the new name of one that was renamed, so each Trigger asks its host.
    if sources.is_empty() && !repository.is_empty() {
        let name = &repository[..repository.floor_char_boundary(200)];
        for (trigger, _) in &others {
            let enter = |events: &mut api_types::WebhookEvents| {
                events.provider = Some(claim.provider);
                events.other_repository = Some(name.into());
                Ok(())
            };
            webhook_events::change(write, trigger, enter)
                .await
                .map_err(unavailable)?;
        }
        return Ok((
            StatusCode::ACCEPTED,
            format!("no component of this project is built from {name}\n"),
        ));
    }
    for (trigger, source) in &sources {
        let enter =
            |events: &mut api_types::WebhookEvents| enter_event(events, claim, &payload, source);
        webhook_events::change(write, trigger, enter)
            .await
            .map_err(unavailable)?;
    }
    Ok((
        StatusCode::ACCEPTED,
        format!("components of this repository: {}\n", sources.len()),
    ))
}

/// Notes a push or a change of a pull request, for the Trigger of `source`.
fn enter_event(
    events: &mut api_types::WebhookEvents,
    claim: &Claim,
    payload: &Value,
    source: &Source,
) -> Result<(), api_types::Problem> {
    let event = claim.event.as_str();
    let is_about_a_pull = ["pull_request", "Merge Request Hook"].contains(&event);
    events.provider = Some(claim.provider);
    events.other_repository = None;
    events.pull_events = Some(events.pull_events.unwrap_or_default() + i64::from(is_about_a_pull));
    if ["push", "Push Hook"].contains(&event)
        && source.trigger.on_push
        && let Some(push) = Push::of(payload, source.branch())
    {
        push.enter(events, &source.trigger.paths)?;
    }
    Ok(())
}
