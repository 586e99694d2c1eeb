//! A client that records each write, for tests.
//!
//! It gives back what it was given or sent, and that is all: it has no selectors, conflicts, validation, finalizers or
//! watch events. Whatever depends on those is tested against a real API server.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{Kind, text};
use http::{Method, Request, Response, StatusCode};
use kube::{
    Client,
    api::{ApiResource, GroupVersionKind},
    client::Body,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The kinds that discovery shows, by API version.
const SERVED: [(&str, &[&str]); 7] = [
    (
        "v1",
        &[
            "Namespace",
            "ConfigMap",
            "Secret",
            "Service",
            "ServiceAccount",
        ],
    ),
    ("apps/v1", &["Deployment"]),
    ("batch/v1", &["Job", "CronJob"]),
    ("networking.k8s.io/v1", &["NetworkPolicy"]),
    ("rbac.authorization.k8s.io/v1", &["RoleBinding"]),
    ("gateway.networking.k8s.io/v1", &["HTTPRoute"]),
    ("example.com/v1", &["Widget"]),
];

/// A write that was recorded.
#[derive(Clone, Debug)]
pub struct Write {
    /// `create`, `apply`, `patch` or `delete`.
    pub verb: &'static str,
    /// As RBAC spells it, such as `releases/status`.
    pub resource: String,
    pub body: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    resource: String,
    namespace: String,
    name: String,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<Path, Value>,
    writes: Vec<Write>,
    version: u64,
    /// How many more writes are taken, if not all.
    allowance: Option<usize>,
}

/// A stand-in for an API server, which records writes and gives them back.
#[derive(Clone, Default)]
pub struct Recorder {
    state: Arc<Mutex<State>>,
}

fn plural(kind: &str) -> String {
    let guessed = || ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural;
    Kind::from_name(kind).map_or_else(guessed, |kind| kind.plural().into())
}

impl Recorder {
    /// Adds or replaces an object.
    pub fn put(&self, manifest: Value) {
        let path = Path {
            resource: plural(text(&manifest["kind"])),
            namespace: text(&manifest["metadata"]["namespace"]).into(),
            name: text(&manifest["metadata"]["name"]).into(),
        };
        self.state.lock().store(path, manifest);
    }

    /// Removes an object, given as `Kind/name`.
    pub fn remove(&self, object: &str) {
        let mut state = self.state.lock();
        let is_it = |found: &Value| {
            format!(
                "{}/{}",
                text(&found["kind"]),
                text(&found["metadata"]["name"])
            ) == object
        };
        assert_eq!(
            state
                .objects
                .extract_if(.., |_, found| is_it(found))
                .count(),
            1,
            "there is no {object}"
        );
    }

    /// The objects of a kind, as they were given and then written.
    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.state.lock().list(&Path {
            resource: plural(kind),
            ..Path::default()
        })
    }

    /// The writes since the last call, refused ones too.
    pub fn take_writes(&self) -> Vec<Write> {
        std::mem::take(&mut self.state.lock().writes)
    }

    /// Answers each write with an error, or stops that.
    pub fn refuse_writes(&self, is_refusing: bool) {
        self.state.lock().allowance = is_refusing.then_some(0);
    }

    /// Takes this many writes and no more, which leaves the objects as a crash at that point would.
    pub fn refuse_writes_after(&self, count: usize) {
        self.state.lock().allowance = Some(count);
    }

    /// A client that talks to it.
    pub fn client(&self) -> Client {
        let state = self.state.clone();
        let answer = move |request: Request<Body>| {
            let state = state.clone();
            async move {
                let (head, body) = request.into_parts();
                if head
                    .uri
                    .query()
                    .is_some_and(|query| query.contains("watch=true"))
                {
                    std::future::pending::<()>().await;
                }
                let body = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
                let (code, answer) = state.lock().answer(&head, body);
                let mut response = Response::new(Body::from(answer.to_string().into_bytes()));
                *response.status_mut() = code;
                Ok::<_, kube::Error>(response)
            }
        };
        Client::new(tower::service_fn(answer), "default")
    }
}

fn failure(code: StatusCode, reason: &str) -> (StatusCode, Value) {
    (
        code,
        json!({ "kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": reason }),
    )
}

fn discovery(is_core: bool) -> Value {
    let resource = |kind: &&str| {
        let scope = if *kind == "Namespace" {
            "Cluster"
        } else {
            "Namespaced"
        };
        json!({ "resource": plural(kind), "responseKind": { "kind": kind }, "scope": scope, "verbs": ["list", "delete"] })
    };
    let group = |(api_version, kinds): &(&str, &[&str])| {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let versions = json!([{ "version": version, "resources": Vec::from_iter(kinds.iter().map(resource)) }]);
        (group.is_empty() == is_core)
            .then(|| json!({ "metadata": { "name": group }, "versions": versions }))
    };
    json!({ "items": Vec::from_iter(SERVED.iter().filter_map(group)) })
}

impl State {
    fn store(&mut self, path: Path, mut object: Value) -> Value {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.objects.insert(path, object.clone());
        object
    }

    fn list(&self, of: &Path) -> Vec<Value> {
        let is_in = |path: &Path| {
            path.resource == of.resource && ["", &path.namespace].contains(&of.namespace.as_str())
        };
        self.objects
            .iter()
            .filter(|(path, _)| is_in(path))
            .map(|(_, object)| object.clone())
            .collect()
    }

    fn answer(&mut self, head: &http::request::Parts, body: Value) -> (StatusCode, Value) {
        let segments = Vec::from_iter(head.uri.path().split('/').skip(1));
        let rest = match segments[..] {
            ["version"] => {
                let version = k8s_openapi::apimachinery::pkg::version::Info::default();
                return (StatusCode::OK, json!(version));
            }
            [root] => return (StatusCode::OK, discovery(root == "api")),
            ["api", _, ref rest @ ..] | [_, _, _, ref rest @ ..] => rest,
            _ => return failure(StatusCode::NOT_FOUND, "NotFound"),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let name = rest
            .get(1)
            .copied()
            .unwrap_or(text(&body["metadata"]["name"]));
        let path = Path {
            resource: rest[0].into(),
            namespace: namespace.into(),
            name: name.into(),
        };
        let is_apply = head
            .headers
            .get("content-type")
            .is_some_and(|value| value == "application/apply-patch+yaml");
        let verb = match head.method {
            Method::GET => return self.read(&path),
            Method::POST => "create",
            Method::DELETE => "delete",
            _ if is_apply => "apply",
            _ => "patch",
        };
        let resource = rest
            .iter()
            .step_by(2)
            .copied()
            .collect::<Vec<_>>()
            .join("/");
        self.writes.push(Write {
            verb,
            resource,
            body: body.clone(),
        });
        let is_refused = self.allowance == Some(0);
        self.allowance = self.allowance.map(|left| left.saturating_sub(1));
        if is_refused {
            return failure(StatusCode::INTERNAL_SERVER_ERROR, "InternalError");
        }
        let answer = if verb == "delete" {
            self.objects.remove(&path);
            json!({ "kind": "Status", "status": "Success" })
        } else {
            let query = is_apply.then(|| head.uri.query().unwrap_or_default());
            self.echo(path, &body, query)
        };
        (StatusCode::OK, answer)
    }

    fn read(&self, path: &Path) -> (StatusCode, Value) {
        match self.objects.get(path) {
            Some(object) => (StatusCode::OK, object.clone()),
            None if path.name.is_empty() => {
                let metadata = json!({ "resourceVersion": self.version.to_string() });
                (
                    StatusCode::OK,
                    json!({ "metadata": metadata, "items": self.list(path) }),
                )
            }
            None => failure(StatusCode::NOT_FOUND, "NotFound"),
        }
    }

    /// `applied_with` is the query of a server-side apply, which names its manager.
    fn echo(&mut self, path: Path, body: &Value, applied_with: Option<&str>) -> Value {
        let new =
            json!({ "metadata": { "uid": format!("uid-{}", self.version), "generation": 1 } });
        let mut object = self.objects.get(&path).cloned().unwrap_or(new);
        json_patch::merge(&mut object, body);
        if !path.namespace.is_empty() {
            object["metadata"]["namespace"] = path.namespace.as_str().into();
        }
        if let Some(query) = applied_with {
            let manager = query
                .split('&')
                .find_map(|pair| pair.strip_prefix("fieldManager="));
            object["metadata"]["managedFields"] =
                json!([{ "manager": manager, "operation": "Apply", "fieldsV1": {} }]);
        }
        self.store(path, object)
    }
}
