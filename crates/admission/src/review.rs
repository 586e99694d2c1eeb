//! An AdmissionReview, and the answer to it.

use api_types::{DeploymentPipelineSpec, Kind, Problem, ProjectSpec, decode};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_kit::{Reader, Store};
use hierarchy::Outline;
use k8s_openapi::api::authentication::v1::UserInfo;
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
        let project = self.read.named::<ProjectSpec>(&outline.lineage.project).ok()?;
        Some((
            self.read.named::<DeploymentPipelineSpec>(project.spec.pipeline()).ok()?.spec.clone(),
            self.environment_names(outline),
        ))
    }

    fn environment_names(&self, outline: &Outline) -> Vec<String> {
        let stated = &outline.lineage.environment;
        let found = self.read.resolve(Kind::Environment, &hierarchy::Scope::organization(), stated);
        found.map_or(vec![stated.clone()], |found| vec![found.name.clone(), found.logical_name.clone()])
    }

    /// The Environment on which the verb `approve` is needed to write this object.
    pub fn guard(&self, outline: &Outline) -> Option<String> {
        DEPLOYING.contains(&outline.kind).then_some(())?;
        let names = self.environment_names(outline);
        // An object that names no known pipeline gets the strictest of the organization's, or that would be a way round.
        let own = self
            .pipeline(outline)
            .map(|(own, _)| own)
            .filter(|own| own.environments().any(|name| names.iter().any(|ours| ours == name)));
        let all = || {
            self.read
                .list::<DeploymentPipelineSpec>(&hierarchy::Scope::organization())
                .iter()
                .map(|found| found.spec.clone())
                .collect()
        };
        let pipelines: Vec<DeploymentPipelineSpec> = own.map_or_else(all, |own| vec![own]);
        pipelines
            .iter()
            .any(|pipeline| names.iter().any(|name| pipeline.requires_approval(name)))
            .then(|| names[0].clone())
    }
}

pub async fn answer(
    store: &Store,
    mut body: Value,
    decide: impl AsyncFnOnce(&Review) -> Result<Allowed, Problem>,
) -> Value {
    let mut request =
        body.get_mut("request").filter(|request| request.is_object()).map(Value::take).unwrap_or_default();
    let namespace = request["namespace"].as_str().unwrap_or_default().to_owned();
    let [old, new] = ["oldObject", "object"].map(|key| {
        let manifest = request[key].take();
        let (kind, mut meta): (_, kube::api::ObjectMeta) = (Kind::of(&manifest)?, decode(&manifest["metadata"]).ok()?);
        meta.namespace = kind.is_namespaced().then(|| namespace.clone());
        Some(Version { outline: Outline::of(kind, &meta, &manifest), manifest })
    });
    let review = Review {
        read: Reader::detached(store, &namespace),
        user: decode(&request["userInfo"]).unwrap_or_default(),
        old,
        new,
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
                .unwrap_or_default();
            json!({ "allowed": false, "status": { "code": 403, "message": format!("{about}{problem}") } })
        }
    };
    response["uid"] = request["uid"].take();
    json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
}
