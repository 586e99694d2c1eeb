//! Calls to git hosts and to Prometheus.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(20);
/// The bytes of all the answers that are remembered with their ETags.
const MOST_REMEMBERED: usize = 4 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Web {
    agent: ureq::Agent,
    /// Until when each host has asked each credential to wait.
    limited: Arc<Mutex<HashMap<String, Instant>>>,
    /// The last answer to each GET that came with an ETag, after that. GitHub does not count one that is still the same.
    tagged: Arc<Mutex<HashMap<String, (String, String)>>>,
}

pub struct Answer {
    pub status: u16,
    pub body: String,
}

impl Default for Web {
    fn default() -> Self {
        // A redirect would lead past the list of hosts.
        let config = controller_runtime::tls::agent()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false);
        Self {
            agent: config.build().new_agent(),
            limited: Arc::default(),
            tagged: Arc::default(),
        }
    }
}

/// How long a host asks us to wait, as GitHub, GitLab and proxies say it.
fn pause(headers: &ureq::http::HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        if number("x-ratelimit-remaining")? != 0 {
            return None;
        }
        Some(number("x-ratelimit-reset")? - api_types::now().0.as_second())
    };
    Some(
        Duration::from_secs(
            number("retry-after")
                .or_else(until_reset)?
                .try_into()
                .ok()?,
        )
        .min(LONGEST_PAUSE),
    )
}

impl Web {
    fn remember(&self, request_id: String, tag: String, body: &str) {
        let mut tagged = self.tagged.lock();
        tagged.insert(request_id, (tag, body.into()));
        if tagged
            .iter()
            .map(|(id, (_, body))| id.len() + body.len())
            .sum::<usize>()
            > MOST_REMEMBERED
        {
            tagged.clear();
        }
    }

    /// A POST if there is a `body`. `Err` says why there is no answer to read, and never quotes the request.
    pub async fn call(
        &self,
        url: Url,
        authorization: Option<String>,
        body: Option<Value>,
    ) -> Result<Answer, String> {
        const LIMITED: &str = "it limits our requests";
        let caller = api_types::names::digest(&format!("{:?}{authorization:?}", url.origin()), 32);
        self.limited
            .lock()
            .retain(|_, until| *until > Instant::now());
        if self.limited.lock().contains_key(&caller) {
            return Err(LIMITED.into());
        }
        let agent = self.agent.clone();
        let request_id = format!("{caller}{url}");
        let known = self.tagged.lock().get(&request_id).cloned();
        let tag = if body.is_none() {
            known.as_ref().map(|(tag, _)| tag.clone())
        } else {
            None
        };
        let is_a_get = body.is_none();
        let exchange = move || {
            let request = ureq::http::Request::builder().uri(url.as_str());
            let request = authorization.iter().fold(request, |request, value| {
                request.header("authorization", value)
            });
            let request = tag
                .iter()
                .fold(request, |request, tag| request.header("if-none-match", tag));
            let mut answer = match body {
                Some(body) => agent.run(
                    request
                        .method("POST")
                        .header("content-type", "application/json")
                        .body(body.to_string())?,
                ),
                None => agent.run(request.body(())?),
            }?;
            Ok((
                pause(answer.headers()),
                answer
                    .headers()
                    .get("etag")
                    .and_then(|tag| tag.to_str().ok())
                    .map(String::from),
                Answer {
                    status: answer.status().as_u16(),
                    body: answer.body_mut().read_to_string()?,
                },
            ))
        };
        match tokio::task::spawn_blocking(exchange)
            .await
            .map_err(|error| error.to_string())?
        {
            Ok((
                Some(pause),
                _,
                Answer {
                    status: 403 | 429 | 503,
                    ..
                },
            )) => {
                self.limited.lock().insert(caller, Instant::now() + pause);
                Err(LIMITED.into())
            }
            Ok((_, _, Answer { status: 304, .. })) if let Some((_, body)) = known => {
                Ok(Answer { status: 200, body })
            }
            Ok((_, tag, answer)) => {
                if let Some(tag) = tag
                    && is_a_get
                    && answer.status == 200
                {
                    self.remember(request_id, tag, &answer.body);
                }
                Ok(answer)
            }
            Err(ureq::Error::Timeout(_)) => Err(format!("no answer in {TIMEOUT:?}")),
            Err(ureq::Error::Io(cause)) => Err(cause.to_string()),
            Err(ureq::Error::BodyExceedsLimit(_)) => Err("its answer is above 10 MiB".into()),
            Err(_) => Err("it can't be reached".into()),
        }
    }
}
