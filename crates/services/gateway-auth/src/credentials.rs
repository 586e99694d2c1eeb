//! API keys and passwords, from a Secret on the plane. Only their hashes are kept.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use api_types::{Name, auth_policy::USERS_KEY, decode};
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube_cache::watch::{Event, Target, resource};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

/// What a Secret lets in.
#[derive(Default)]
pub struct Known {
    /// Why it lets nobody in.
    pub failure: Option<String>,
    /// Each client's name, by its key's hash.
    clients: HashMap<[u8; 32], String>,
    /// The hash of each line of the file of users.
    users: Vec<[u8; 32]>,
}

fn hash(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes.trim_ascii()).into()
}

impl Known {
    /// Reads a Secret's data.
    pub fn of(mut data: BTreeMap<String, ByteString>) -> Self {
        let file = data.remove(USERS_KEY).unwrap_or_default().0;
        let keys = data
            .into_iter()
            .filter(|(_, key)| !key.0.trim_ascii().is_empty());
        Self {
            failure: None,
            clients: keys.map(|(client, key)| (hash(&key.0), client)).collect(),
            users: file.split(|byte| *byte == b'\n').map(hash).collect(),
        }
    }

    fn failed(cause: impl Into<String>) -> Self {
        Self {
            failure: Some(cause.into()),
            ..Default::default()
        }
    }

    /// The client whose API key this is.
    pub fn client_with(&self, key: &str) -> Option<&str> {
        self.clients.get(&hash(key.as_bytes())).map(String::as_str)
    }

    /// `encoded` is what follows `Basic`.
    pub fn has_user(&self, encoded: &str) -> bool {
        let pair = BASE64_STANDARD
            .decode(encoded)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or_default();
        let line = |(user, password): (&str, &str)| {
            format!(
                "{user}:{{SHA}}{}",
                BASE64_STANDARD.encode(Sha1::digest(password))
            )
        };
        pair.split_once(':')
            .is_some_and(|pair| self.users.contains(&hash(line(pair).as_bytes())))
    }
}

pub struct Credentials {
    pub name: Name,
    /// `None` until the server has answered.
    known: watch::Receiver<Option<Arc<Known>>>,
    _task: AbortOnDropHandle<()>,
}

impl Credentials {
    /// What was last seen holds while the API server is down.
    pub fn follow(client: &kube::Client, name: Name, changed: Arc<Notify>) -> Self {
        const ABSENT: &str =
            "it is not in the project's namespace; create it, with the project's label";
        let (sender, known) = watch::channel(None);
        let target = Target::new(client, resource::<Secret>(), &name.namespace)
            .fields(&format!("metadata.name={}", name.name));
        let mut is_listed = false;
        let task = target.follow(move |event| {
            let known = match event {
                Ok(Event::Init) => return is_listed = false,
                Ok(Event::InitApply(secret) | Event::Apply(secret)) => {
                    Known::of(decode(&secret.data["data"]).unwrap_or_default())
                }
                Ok(Event::InitDone) if is_listed => return,
                Ok(Event::InitDone | Event::Delete(_)) => Known::failed(ABSENT),
                Err(_) if sender.borrow().is_some() => return,
                Err(error) => Known::failed(kube_cache::describe(&error)),
            };
            is_listed = true;
            sender.send_replace(Some(Arc::new(known)));
            changed.notify_one();
        });
        Self {
            name,
            known,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// `None` until the Secret has been read once.
    pub fn latest(&self) -> Option<Arc<Known>> {
        self.known.borrow().clone()
    }

    /// Waits until the Secret has been read once.
    pub async fn known(&self) -> Arc<Known> {
        let _ = self.known.clone().wait_for(Option::is_some).await;
        self.latest().unwrap_or_default()
    }
}
