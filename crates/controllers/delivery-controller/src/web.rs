//! Calls to git hosts.

use controller_runtime::web::{self, HeaderMap, Method};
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
    client: web::Client,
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
        Self {
            client: web::Client::new(TIMEOUT),
            limited: Arc::default(),
            tagged: Arc::default(),
        }
    }
}

/// How long a host asks us to wait, as GitHub, GitLab and proxies say it.
fn pause(headers: &HeaderMap) -> Option<Duration> {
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
        headers: Vec<(String, String)>,
        body: Option<Value>,
    ) -> Result<Answer, String> {
        const LIMITED: &str = "it limits our requests";
        let caller = api_types::names::digest(&format!("{:?}{headers:?}", url.origin()), 32);
        self.limited
            .lock()
            .retain(|_, until| *until > Instant::now());
        if self.limited.lock().contains_key(&caller) {
            return Err(LIMITED.into());
        }
        let request_id = format!("{caller}{url}");
        let is_a_get = body.is_none();
        let known = if is_a_get {
            self.tagged.lock().get(&request_id).cloned()
        } else {
            None
        };
        let method = if is_a_get { Method::GET } else { Method::POST };
        let sent = self.client.send(method, url.as_str(), |mut request| {
            for (name, value) in headers {
                request = request.header(name, value);
            }
            if let Some((tag, _)) = &known {
                request = request.header("if-none-match", tag);
            }
            if let Some(body) = body {
                request = request
                    .header("content-type", "application/json")
                    .body(body.to_string());
            }
            request
        });
        let answer = sent.await.map_err(|failure| failure.to_string())?;

        let status = answer.status.as_u16();
        if let (403 | 429 | 503, Some(pause)) = (status, pause(&answer.headers)) {
            self.limited.lock().insert(caller, Instant::now() + pause);
            return Err(LIMITED.into());
        }
        if let (304, Some((_, body))) = (status, known) {
            return Ok(Answer { status: 200, body });
        }
        let body = String::from_utf8_lossy(&answer.body).into_owned();
        if let Some(Ok(tag)) = answer.headers.get("etag").map(|tag| tag.to_str())
            && is_a_get
            && status == 200
        {
            self.remember(request_id, tag.into(), &body);
        }
        Ok(Answer { status, body })
    }
}
