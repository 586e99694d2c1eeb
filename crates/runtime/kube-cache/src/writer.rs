//! Writes to the control plane. Each answer goes into the caches.

use std::time::{Duration, Instant};

use api_types::{Kind, Name, Object, Problem, Reason, Spec, merge_patch};
use hierarchy::Summary;
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec, UserInfo},
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Value, json};

use crate::{Store, own_write::OwnWrite, watch, wire::Unmanaged};

/// How long one request may take.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Whether the server answered with this status.
pub fn is_status(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// The server's own words, or the deepest cause of a failure to reach it.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => std::iter::successors(Some(other as &dyn std::error::Error), |error| {
            error.source()
        })
        .last()
        .map_or_else(String::new, ToString::to_string),
    }
}

/// Writes to the control plane, and caches each answer at once.
#[derive(Clone)]
pub struct Writer {
    pub client: Client,
    pub store: Store,
    /// The service's name, which is its field manager.
    pub manager: &'static str,
    /// The trace of the reconcile that writes, as a `traceparent`.
    pub trace: Option<String>,
}

impl Writer {
    /// A writer with an empty cache, under the field manager `manager`.
    pub fn new(client: Client, manager: &'static str) -> Self {
        Self {
            client,
            store: Store::default(),
            manager,
            trace: None,
        }
    }

    /// A client for one of our kinds.
    pub fn api(&self, kind: Kind, namespace: &str) -> Api<DynamicObject> {
        watch::api(&self.client, &kind.resource(), namespace)
    }

    /// For writes, whose answers go into the caches.
    fn recorded(&self, kind: Kind, namespace: &str) -> Api<Unmanaged> {
        watch::api_of(&self.client, &kind.resource(), namespace)
    }

    /// Bounds a request, and turns its failure into a problem. `what` completes "can't …".
    pub async fn call<T>(
        what: impl std::fmt::Display,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Problem> {
        let began = Instant::now();
        let answer = tokio::time::timeout(TIMEOUT, request).await;
        service_runtime::batching::note_answer(began.elapsed());
        let error = match answer {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error,
            Err(_) => {
                return Err(Problem::retry(
                    Reason::RequestFailed,
                    format!("can't {what}: no answer in {TIMEOUT:?}"),
                ));
            }
        };
        let reason = if is_status(&error, 409) || is_status(&error, 404) {
            Reason::Superseded
        } else {
            Reason::RequestFailed
        };
        Err(Problem::retry(
            reason,
            format!("can't {what}: {}", describe(&error)),
        ))
    }

    /// The parameters of a patch under our field manager.
    pub fn patch_params(&self) -> PatchParams {
        PatchParams {
            field_manager: Some(self.manager.into()),
            ..Default::default()
        }
    }

    /// The parameters of a creation under our field manager.
    pub fn post_params(&self) -> PostParams {
        PostParams {
            field_manager: Some(self.manager.into()),
            ..Default::default()
        }
    }

    /// Whose a token is, if it is valid for this audience.
    pub async fn holder_of(
        &self,
        token: &str,
        audience: &str,
    ) -> Result<Option<UserInfo>, Problem> {
        let spec = TokenReviewSpec {
            audiences: Some(vec![audience.into()]),
            token: Some(token.into()),
        };
        let api = Api::all(self.client.clone());
        let review = TokenReview {
            spec,
            ..Default::default()
        };
        let reviewed = Self::call("review the token", api.create(&self.post_params(), &review))
            .await?
            .status;
        // An authenticator that knows nothing of audiences leaves them out of its answer.
        let valid = reviewed.filter(|status| {
            status.authenticated == Some(true)
                && status
                    .audiences
                    .iter()
                    .flatten()
                    .any(|found| found == audience)
        });
        Ok(valid.and_then(|status| status.user))
    }

    /// Whether the API server would let `user` do this.
    pub async fn may(
        &self,
        user: &UserInfo,
        attributes: ResourceAttributes,
    ) -> Result<bool, Problem> {
        let UserInfo {
            extra,
            groups,
            uid,
            username: user,
        } = user.clone();
        let spec = SubjectAccessReviewSpec {
            extra,
            groups,
            uid,
            user,
            resource_attributes: Some(attributes),
            ..Default::default()
        };
        let api = Api::all(self.client.clone());
        let review = SubjectAccessReview {
            spec,
            ..Default::default()
        };
        let reviewed = Self::call(
            "review the access",
            api.create(&self.post_params(), &review),
        )
        .await?;
        Ok(reviewed.status.is_some_and(|status| status.allowed))
    }

    /// Creates `wanted`, or changes `current` into it if the two differ. Says whether it wrote.
    pub async fn ensure<S: Spec>(
        &self,
        current: Option<&Object<S>>,
        wanted: &Object<S>,
    ) -> Result<bool, Problem> {
        if let Some(current) = current
            && current.spec == wanted.spec
            && current.metadata == wanted.metadata
        {
            return Ok(false);
        }
        let current = current.map(Object::to_value);
        self.ensure_manifest(S::KIND, current.as_ref(), wanted.to_value())
            .await
    }

    /// Like [`Writer::ensure`], for a caller that treats several kinds alike.
    pub async fn ensure_manifest(
        &self,
        kind: Kind,
        current: Option<&Value>,
        wanted: Value,
    ) -> Result<bool, Problem> {
        let [namespace, name] =
            ["namespace", "name"].map(|key| api_types::text(&wanted["metadata"][key]).to_owned());
        let Some(current) = current else {
            return self
                .create(kind, &namespace, self.traced(wanted, 1))
                .await
                .map(|()| true);
        };
        let body = |manifest: &Value| {
            let meta = &manifest["metadata"];
            let metadata = json!({ "labels": meta["labels"], "annotations": meta["annotations"], "ownerReferences": meta["ownerReferences"] });
            json!({ "metadata": metadata, "spec": manifest["spec"] })
        };
        let Some(mut patch) = merge_patch(&body(current), &body(&wanted)) else {
            return Ok(false);
        };
        patch["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"].clone();
        let generation = current["metadata"]["generation"]
            .as_i64()
            .unwrap_or_default();
        let patch = self.traced(patch, generation + 1);
        self.merge(kind, &namespace, &name, &patch, true)
            .await
            .map(|()| true)
    }

    /// Sets an annotation, or with `None` removes it. Fails if the object has been made anew meanwhile.
    pub async fn annotate(
        &self,
        object: &Summary,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Problem> {
        let patch = json!({ "metadata": { "uid": object.uid, "annotations": { key: value } } });
        self.merge(object.kind, &object.namespace, &object.name, &patch, false)
            .await
    }

    /// Changes a stored manifest into `wanted`, unless it has changed meanwhile.
    pub async fn edit(&self, stored: &Value, wanted: &Value) -> Result<(), Problem> {
        let Some((kind, mut patch)) = Kind::of(stored).zip(merge_patch(stored, wanted)) else {
            return Ok(());
        };
        let [namespace, name] =
            ["namespace", "name"].map(|field| api_types::text(&stored["metadata"][field]));
        patch["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
        self.merge(kind, namespace, name, &patch, true).await
    }

    /// Lets the trace ride on a write of a spec that is made anyway, for the one generation that the write makes.
    fn traced(&self, mut body: Value, generation: i64) -> Value {
        if let Some(trace) = self.trace.as_ref()
            && body["spec"].is_object()
        {
            body["metadata"]["annotations"][service_runtime::telemetry::ANNOTATION] =
                json!(format!("{generation}:{trace}"));
        }
        body
    }

    async fn create(&self, kind: Kind, namespace: &str, manifest: Value) -> Result<(), Problem> {
        let what = format!(
            "create {kind} {}",
            manifest["metadata"]["name"].as_str().unwrap_or_default()
        );
        let object =
            serde_json::from_value(manifest).map_err(|error| Problem::invalid(&what, error))?;
        let created = Self::call(
            what,
            self.recorded(kind, namespace)
                .create(&self.post_params(), &object),
        )
        .await?;
        self.store.record(kind, created.0, true);
        Ok(())
    }

    /// `wake` is false where the object's own reconcile writes.
    pub async fn merge(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        patch: &Value,
        wake: bool,
    ) -> Result<(), Problem> {
        let api = self.recorded(kind, namespace);
        let own = (!wake).then(|| OwnWrite::begin(&self.store, kind, Name::new(namespace, name)));
        let changed = Self::call(
            format!("update {kind} {name}"),
            api.patch(name, &self.patch_params(), &Patch::Merge(patch)),
        )
        .await?;
        match own {
            Some(own) => own.end(changed.0),
            None => self.store.record(kind, changed.0, true),
        }
        Ok(())
    }

    /// Patches the status of this very object: the server refuses the UID of an earlier one.
    pub async fn status(&self, of: &Summary, status: Value) -> Result<(), Problem> {
        let patch = Patch::Merge(json!({ "metadata": { "uid": of.uid }, "status": status }));
        let api = self.recorded(of.kind, &of.namespace);
        let own = OwnWrite::begin(&self.store, of.kind, Name::new(&of.namespace, &of.name));
        let written = Self::call(
            "write the status",
            api.patch_status(&of.name, &self.patch_params(), &patch),
        )
        .await?;
        own.end(written.0);
        Ok(())
    }

    /// Applies a manifest server-side, with force.
    pub async fn apply(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        manifest: &Value,
    ) -> Result<(), Problem> {
        let api = self.recorded(kind, namespace);
        let params = self.patch_params().force();
        let applied = Self::call(
            format!("apply {kind} {name}"),
            api.patch(name, &params, &applying(manifest)),
        )
        .await?;
        self.store.record(kind, applied.0, true);
        Ok(())
    }

    /// Deletes this very object, and not a later one of its name.
    pub async fn delete(&self, target: &Summary) -> Result<(), Problem> {
        if target.deleting {
            return Ok(());
        }
        let params = DeleteParams::background().preconditions(Preconditions {
            uid: Some(target.uid.clone()),
            resource_version: None,
        });
        match Self::call(
            format!("delete {target}"),
            self.api(target.kind, &target.namespace)
                .delete(&target.name, &params),
        )
        .await
        {
            Ok(answer) => {
                if let Some(going) = answer.left() {
                    self.store.record(target.kind, going, true);
                }
            }
            Err(problem) if problem.reason == Reason::Superseded => {}
            Err(problem) => return Err(problem),
        }
        Ok(())
    }
}

/// A server-side apply. The server reads its JSON as YAML, which refuses or folds some characters unless they are escaped.
pub fn applying(object: &impl serde::Serialize) -> Patch<Box<serde_json::value::RawValue>> {
    let text = serde_json::to_string(object).unwrap_or_default();
    let mut escaped = String::with_capacity(text.len());
    for sign in text.chars() {
        match sign {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}' => {
                escaped += &format!("\\u{:04x}", u32::from(sign))
            }
            _ => escaped.push(sign),
        }
    }
    Patch::Apply(serde_json::value::RawValue::from_string(escaped).unwrap_or_default())
}
