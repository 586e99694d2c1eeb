//! An AdmissionReview, and the answer to it.

use api_types::{DeploymentPipelineSpec, Kind, Problem, decode};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_kit::{Reader, Store};
use hierarchy::Outline;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

/// The kinds that put something into an environment.
pub const DEPLOYING: [Kind; 5] =
    [Kind::ServiceBinding, Kind::WebApplicationBinding, Kind::ScheduledTaskBinding, Kind::Deployment, Kind::Release];

pub struct Version {
    pub outline: Outline,
    pub manifest: Value,
}

pub struct Review {
    pub read: Reader,
    pub user: UserInfo,
    /// `None` for a creation.
    pub old: Option<Version>,
    /// `None` for a deletion.
    pub new: Option<Version>,
    /// For a Secret, which is none of our kinds: the metadata of its old and its new version.
    pub secret: Vec<ObjectMeta>,
}

#[derive(Default)]
pub struct Allowed {
    pub warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
}

impl Review {
    /// Whether what is asked for is new: the spec, or the environment that it is for.
    pub fn changes_spec(&self, new: &Version) -> bool {
        self.old.as_ref().is_none_or(|old| {
            old.manifest["spec"] != new.manifest["spec"]
                || old.outline.lineage.environment != new.outline.lineage.environment
        })
    }

    /// The pipeline of an object that deploys to an environment, and that environment's names.
    pub fn pipeline(&self, outline: &Outline) -> Option<(DeploymentPipelineSpec, Vec<String>)> {
        DEPLOYING.contains(&outline.kind).then_some(())?;
        let pipeline = self.read.pipeline_of(&outline.lineage.project).ok()?;
        Some((pipeline.spec.clone(), environment_names(&self.read, &outline.lineage.environment)))
    }
}

/// The name of the Environment that a reference means, and then its logical name.
pub fn environment_names(read: &Reader, reference: &str) -> Vec<String> {
    let found = read.resolve(Kind::Environment, &hierarchy::Scope::organization(), reference);
    found.map_or(vec![reference.into()], |found| vec![found.name.clone(), found.logical_name.clone()])
}

pub async fn answer(
    store: &Store,
    mut body: Value,
    decide: impl AsyncFnOnce(&Review) -> Result<Allowed, Problem>,
) -> Value {
    let mut request =
        body.get_mut("request").filter(|request| request.is_object()).map(Value::take).unwrap_or_default();
    // An Organization has no namespace, and is looked at in its own.
    let place = if request["kind"]["kind"] == Kind::Organization.name() { "name" } else { "namespace" };
    let namespace =
        request[place].as_str().filter(|name| !name.is_empty()).or(request["oldObject"]["metadata"][place].as_str());
    let namespace = namespace.unwrap_or_default().to_owned();
    let secrets =
        ["oldObject", "object"].iter().map(|key| &request[key]).filter(|manifest| manifest["kind"] == "Secret");
    let secret: Vec<ObjectMeta> = secrets.filter_map(|manifest| decode(&manifest["metadata"]).ok()).collect();
    let [old, new] = ["oldObject", "object"].map(|key| {
        let manifest = request[key].take();
        let (kind, mut meta): (_, ObjectMeta) = (Kind::of(&manifest)?, decode(&manifest["metadata"]).ok()?);
        meta.namespace = kind.is_namespaced().then(|| namespace.clone());
        Some(Version { outline: Outline::of(kind, &meta, &manifest), manifest })
    });
    let review = Review {
        read: Reader::detached(store, &namespace),
        user: decode(&request["userInfo"]).unwrap_or_default(),
        old,
        new,
        secret,
    };
    let mut response = match decide(&review).await {
        Ok(Allowed { warnings, patch: None }) => json!({ "allowed": true, "warnings": warnings }),
        Ok(Allowed { patch: Some(patch), .. }) => {
            json!({ "allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string()) })
        }
        Err(problem) => {
            let about = review
                .new
                .as_ref()
                .or(review.old.as_ref())
                .map(|version| format!("{}: ", version.outline))
                .or_else(|| Some(format!("Secret {}: ", review.secret.first()?.name.as_ref()?)))
                .unwrap_or_default();
            json!({ "allowed": false, "status": { "code": 403, "message": format!("{about}{problem}") } })
        }
    };
    response["uid"] = request["uid"].take();
    json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
}
