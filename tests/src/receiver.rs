//! A receiver of a project's notifications.

use std::sync::Arc;

use axum::{Json, Router, routing::post};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Plane, objects, serve, text};

#[derive(Clone)]
pub struct Receiver {
    /// For `--notification-hosts`.
    pub host: String,
    posts: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    pub fn start() -> Self {
        let posts = Arc::<Mutex<Vec<Value>>>::default();
        let received = posts.clone();
        let take = post(async move |Json(body): Json<Value>| received.lock().push(body));
        Self {
            host: serve(Router::new().route("/", take)).to_string(),
            posts,
        }
    }

    /// Makes it the default project's.
    pub fn subscribe(&self, control: &Plane) {
        control.apply(&objects::secret(
            "receiver",
            json!({ "url": format!("http://{}/", self.host) }),
        ));
        control.patch(
            "Project/default",
            objects::yaml("spec: {notifications: [{secretRef: receiver}]}"),
        );
        control.ready("Project/default");
    }

    /// The posts so far whose JSON holds this text, each as its reason and its message.
    pub fn heard(&self, part: &str) -> Vec<String> {
        let posts = self.posts.lock();
        let matching = posts.iter().filter(|post| post.to_string().contains(part));
        matching
            .map(|post| format!("{}: {}", text(&post["reason"]), text(&post["message"])))
            .collect()
    }
}
