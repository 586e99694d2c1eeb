//! An AdmissionReview, and the answer to it.

use api_types::{
    Kind, OrganizationSpec, Problem, Reason,
    audit::{Action, Entry},
};
use controller_runtime::{Reader, Store, Trail, Writer, trail};
use hierarchy::Summary;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::{
    api::{DynamicObject, ObjectMeta},
    core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use serde_json::{Value, json};

/// The kinds that put something into an environment.
pub const DEPLOYING: [Kind; 6] = [
    Kind::ServiceBinding,
    Kind::WebApplicationBinding,
    Kind::ScheduledTaskBinding,
    Kind::ComponentBinding,
    Kind::Deployment,
    Kind::Release,
];

#[derive(Clone)]
pub struct Version {
    pub summary: Summary,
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
    /// The old and the new version of a Secret, without their values.
    secret_outlines: [Option<Value>; 2],
    /// The keys of each.
    pub secret_keys: [Option<std::collections::BTreeSet<String>>; 2],
    /// Whether `new` has been given the levels that an upgrade wrote into `old`, and that the write left out.
    pub keeps_levels: bool,
    /// Whether it is a deletion that takes the object's dependents first.
    pub is_in_the_foreground: bool,
}

#[derive(Default)]
pub struct Allowed {
    pub warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
}

impl Version {
    /// The value of an annotation, unless it is blank.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.manifest["metadata"]["annotations"][key]
            .as_str()
            .filter(|text| !text.trim().is_empty())
    }
}

impl Review {
    /// Who sent the request.
    pub fn user_name(&self) -> &str {
        self.user.username.as_deref().unwrap_or_default()
    }

    /// Whether what is asked for is new: the spec, or the environment that it is for.
    pub fn changes_spec(&self, new: &Version) -> bool {
        self.old.as_ref().is_none_or(|old| {
            old.manifest["spec"] != new.manifest["spec"]
                || old.summary.lineage.environment != new.summary.lineage.environment
        })
    }

    /// Both versions of an update that leaves the object's labels, owners and finalizers as they are.
    pub fn update_in_place(&self) -> Option<(&Version, &Version)> {
        let place = |Version { summary, manifest }: &Version| {
            let mut metadata = manifest["metadata"].clone();
            // What a controller has made gets these with a person's first write.
            for (key, value) in validation::default_labels(summary, manifest) {
                metadata["labels"][key] = value.into();
            }
            ["labels", "ownerReferences", "finalizers"].map(|field| metadata[field].take())
        };
        let (old, new) = self.old.as_ref().zip(self.new.as_ref())?;
        (place(old) == place(new)).then_some((old, new))
    }

    /// Reads a request, with a view of its organization.
    pub fn of(store: &Store, request: AdmissionRequest<DynamicObject>) -> Self {
        let namespace = organization_of(&request);
        let secrets = if request.kind.kind == "Secret" {
            [request.old_object.as_ref(), request.object.as_ref()]
        } else {
            [None, None]
        };
        let secret = secrets
            .iter()
            .flatten()
            .map(|secret| secret.metadata.clone())
            .collect();
        let secret_outlines = secrets.map(|version| {
            let secret = version?;
            Some(json!({ "kind": "Secret", "metadata": secret.metadata, "type": secret.data["type"] }))
        });
        let secret_keys = secrets.map(|version| {
            let secret = version?;
            Some(
                secret.data["data"]
                    .as_object()
                    .into_iter()
                    .flat_map(|data| data.keys().cloned())
                    .collect(),
            )
        });
        let version = |object: DynamicObject| {
            let manifest = json!(object);
            let kind = Kind::of(&manifest)?;
            let meta = ObjectMeta {
                namespace: kind.is_namespaced().then(|| namespace.clone()),
                ..object.metadata
            };
            Some(Version {
                summary: Summary::of(kind, &meta, &manifest),
                manifest,
            })
        };
        let old = request.old_object.and_then(version);
        let mut new = request.object.and_then(version);
        let mut keeps_levels = false;
        if let (Some(old), Some(new)) = (&old, &mut new)
            && let Some(kept) = plan::upgrade::keep_public(&old.manifest, &new.manifest)
        {
            new.manifest = kept;
            keeps_levels = true;
        }
        Self {
            read: Reader::detached(store, &namespace),
            user: request.user_info,
            old,
            new,
            secret,
            secret_outlines,
            secret_keys,
            keeps_levels,
            is_in_the_foreground: request
                .options
                .is_some_and(|options| options.0["propagationPolicy"] == "Foreground"),
        }
    }

    /// For a caller who is no administrator of the organization, which the API server has made sure of.
    pub fn check_isolation(&self) -> Result<Allowed, Problem> {
        let organization = self.read.get::<OrganizationSpec>(self.read.namespace());
        if organization.is_none_or(|organization| organization.spec.isolate_projects) {
            let [old, new] = [&self.old, &self.new]
                .map(|version| version.as_ref().map(|version| &version.manifest));
            let [old_secret, new_secret] = self.secret_outlines.each_ref().map(Option::as_ref);
            validation::isolation::check_write(
                &self.read,
                &self.user,
                old.or(old_secret),
                new.or(new_secret),
            )?;
        }
        Ok(Allowed::default())
    }

    fn refusal(&self, problem: &Problem, refused_deletion_of: Option<String>) -> Entry {
        let entry = Entry {
            refused_deletion_of,
            detail: Some(problem.message.clone()),
            ..Entry::new(self.user_name(), Action::Refused, self.read.namespace())
        };
        match (self.old.as_ref().or(self.new.as_ref()), self.secret.first()) {
            (Some(version), _) => trail::about(entry, &version.summary),
            (_, Some(secret)) => trail::about_secret(entry, secret),
            _ => entry,
        }
    }

    /// What a refusal starts with.
    fn subject(&self) -> Option<String> {
        let ours = self
            .new
            .as_ref()
            .or(self.old.as_ref())
            .map(|version| version.summary.to_string());
        ours.or_else(|| Some(format!("Secret {}", self.secret.first()?.name.as_ref()?)))
    }
}

/// Answers an AdmissionReview with what `decide` says. A refusal goes into the audit trail.
pub async fn answer(
    write: &Writer,
    body: AdmissionReview<DynamicObject>,
    decide: impl AsyncFnOnce(&Review) -> Result<Allowed, Problem>,
) -> AdmissionReview<DynamicObject> {
    let request: AdmissionRequest<DynamicObject> = match body.try_into() {
        Ok(request) => request,
        Err(error) => return AdmissionResponse::invalid(error).into_review(),
    };
    let mut response = AdmissionResponse::from(&request);
    let is_dry_run = request.dry_run;
    let deleted = request
        .old_object
        .as_ref()
        .filter(|_| request.object.is_none() && !is_dry_run);
    let deleted = deleted.and_then(|old| old.metadata.resource_version.clone());
    let review = Review::of(&write.store, request);
    match decide(&review).await {
        Ok(Allowed {
            patch: Some(patch), ..
        }) => response
            .with_patch(patch)
            .unwrap_or_else(AdmissionResponse::invalid),
        Ok(Allowed { warnings, .. }) => {
            response.warnings = Some(warnings);
            response
        }
        Err(problem) => {
            // A command tries a change before it makes it, so most refusals come in a dry run.
            if !is_dry_run || problem.reason != Reason::InvalidConfiguration {
                Trail::new(&write.client).add_later(review.refusal(&problem, deleted));
            }
            response.result.code = 403;
            response.result.reason.clone_from(&problem.reason);
            response.deny(problem.within(review.subject().unwrap_or("the object".into())))
        }
    }
    .into_review()
}

/// The namespace in which a request is looked at. An Organization has none, and is looked at in its own.
fn organization_of(request: &AdmissionRequest<DynamicObject>) -> String {
    let old = request.old_object.as_ref().map(|old| &old.metadata);
    let (asked, of_old) = if request.kind.kind == Kind::Organization.name() {
        (Some(&request.name), old.and_then(|old| old.name.as_ref()))
    } else {
        (
            request.namespace.as_ref(),
            old.and_then(|old| old.namespace.as_ref()),
        )
    };
    asked
        .filter(|name| !name.is_empty())
        .or(of_old)
        .cloned()
        .unwrap_or_default()
}
