//! Whole objects of our kinds: applied, deleted, created, and what every answer says of one.

use api_types::{API_VERSION, DEFAULT, Kind, labels, text};
use axum::http::Method;
use controller_runtime::{is_status, watch};
use hierarchy::Summary;
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, ObjectMeta, PatchParams},
};
use operations::{Change, ControlPlane, Difference, MANAGER};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Call, ORG, Operation,
    input::{self, check_name},
};
use crate::Failure;

/// The operations on whole objects.
pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::POST,
            ["/apply", ""],
            "apply",
            "Apply one object of Pavane's kinds",
            apply,
        ),
        Operation::new(
            Method::DELETE,
            ["/delete", ""],
            "delete",
            "Delete one object of Pavane's kinds",
            delete,
        ),
        Operation::new(
            Method::POST,
            [ORG, "/diff"],
            "diff",
            "What applying some objects would change on the planes",
            diff,
        ),
    ]
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = example())]
struct Manifest {
    api_version: String,
    kind: String,
    metadata: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spec: Option<Map<String, Value>>,
    /// An object that was saved from a cluster has one. The server does not store it.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Map<String, Value>>,
}

fn example() -> Value {
    let spec = json!({ "owner": { "projectName": DEFAULT }, "type": "WebApplication" });
    json!({ "apiVersion": API_VERSION, "kind": "Component", "metadata": { "name": "cart" }, "spec": spec })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Applied {
    api_version: String,
    kind: String,
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    /// `created`, `updated`, `deleted` or `not_found`.
    operation: &'static str,
}

/// An object that was sent, and the way to it.
struct Sent {
    value: Value,
    about: Applied,
    api: Api<DynamicObject>,
}

impl Sent {
    /// Where the call names an organization, the object is put into that one, and may name no other.
    fn read(call: &Call, manifest: Manifest) -> Result<Self, Failure> {
        let mut value = json!(manifest);
        let foreign = || {
            Failure::invalid(
                "kind",
                "only the kinds of openchoreo.dev and pavane.dev are accepted",
            )
            .with_code("INVALID_INPUT")
        };
        let kind = Kind::of(&value).ok_or_else(foreign)?;
        let name = text(&value["metadata"]["name"]).to_owned();
        check_name("metadata.name", &name)?;
        let stated = value["metadata"]["namespace"]
            .as_str()
            .filter(|stated| !stated.is_empty());
        let only = call.names.get("org").map(String::as_str);
        let namespace = stated.or(only).unwrap_or(DEFAULT).to_owned();
        let (field, organization) = if kind.is_namespaced() {
            ("metadata.namespace", &namespace)
        } else {
            ("metadata.name", &name)
        };
        if let Some(only) = only.filter(|only| only != organization || kind.is_shared()) {
            return Err(Failure::invalid(
                field,
                format!("{organization:?} is not {only}, the organization that is served here"),
            ));
        }
        check_name("metadata.namespace", &namespace)?;
        let namespace = if kind.is_namespaced() {
            namespace
        } else {
            String::new()
        };
        value["metadata"]["namespace"] = namespace.as_str().into();
        let api = watch::api(&call.caller.client(), &kind.resource(), &namespace);
        Ok(Self {
            value,
            api,
            about: Applied {
                api_version: manifest.api_version,
                kind: manifest.kind,
                name,
                namespace,
                operation: "",
            },
        })
    }

    async fn apply(&self, dry_run: bool) -> Result<Value, Failure> {
        let params = PatchParams {
            dry_run,
            ..PatchParams::apply(MANAGER).force().validation_strict()
        };
        Ok(json!(
            self.api
                .patch(
                    &self.about.name,
                    &params,
                    &controller_runtime::applying(&self.value)
                )
                .await?
        ))
    }

    /// So that the caller's next request sees it. One who may write and not read has nothing to wait for.
    async fn settle(&self, call: &Call, written: &Value) {
        let organization = if self.about.namespace.is_empty() {
            &self.about.name
        } else {
            &self.about.namespace
        };
        if let Ok(plane) = call.caller.open(organization).await {
            plane.catch_up(written).await;
        }
    }
}

async fn apply(call: Call, manifest: Manifest) -> Result<Applied, Failure> {
    let sent = Sent::read(&call, manifest)?;
    let existed = sent.api.get_metadata_opt(&sent.about.name).await?.is_some();
    let written = sent.apply(call.dry_run).await?;
    if !call.dry_run {
        sent.settle(&call, &written).await;
    }
    Ok(Applied {
        operation: if existed { "updated" } else { "created" },
        ..sent.about
    })
}

/// The server never sees the manifest of a deletion, so it would not refuse a misspelt `namespace`.
fn is_metadata(field: &str) -> bool {
    input::schema::<ObjectMeta>()["properties"]
        .get(field)
        .is_some()
}

async fn delete(call: Call, manifest: Manifest) -> Result<Applied, Failure> {
    let sent = Sent::read(&call, manifest)?;
    if let Some(unknown) = sent.value["metadata"]
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .find(|name| !is_metadata(name))
    {
        return Err(Failure::invalid(
            &format!("metadata.{unknown}"),
            "there is no such field",
        ));
    }
    let params = DeleteParams {
        dry_run: call.dry_run,
        ..Default::default()
    };
    match sent.api.delete(&sent.about.name, &params).await {
        Err(error) if is_status(&error, 404) => Ok(Applied {
            operation: "not_found",
            ..sent.about
        }),
        outcome => Ok(outcome.map(|_| Applied {
            operation: "deleted",
            ..sent.about
        })?),
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "items": [example()] }))]
struct Manifests {
    items: Vec<Manifest>,
}

async fn diff(call: Call, Manifests { items }: Manifests) -> Result<Vec<Difference>, Failure> {
    let plane = call.open().await?;
    let mut checked = Vec::new();
    for manifest in items {
        let sent = Sent::read(&call, manifest)?;
        // Only one who could apply an object learns what it would replace.
        checked.push(sent.apply(true).await?);
    }
    Ok(operations::diff(plane.manifests(), checked)?.changes)
}

/// What is said of an object of any kind.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    created_at: String,
    /// `Ready`, `NotReady`, or `Unknown` until its controller has spoken.
    status: &'static str,
}

impl About {
    /// What answers say of this manifest.
    pub fn of(manifest: &Value) -> Self {
        let meta = &manifest["metadata"];
        let annotation = |key: &str| {
            meta["annotations"][key]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(String::from)
        };
        let ready = Summary::of_manifest(manifest).and_then(|summary| summary.ready);
        Self {
            name: text(&meta["name"]).into(),
            display_name: annotation(labels::DISPLAY_NAME),
            description: annotation(labels::DESCRIPTION),
            created_at: text(&meta["creationTimestamp"]).into(),
            status: ready.map_or("Unknown", |ready| {
                if ready.is_true() { "Ready" } else { "NotReady" }
            }),
        }
    }
}

/// What is asked for a new object of any kind.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewObject {
    /// Lower-case letters, digits and -
    pub name: String,
    /// The name for people
    display_name: Option<String>,
    /// What it is for
    description: Option<String>,
}

impl NewObject {
    /// A name with no display name or description.
    pub fn called(name: String) -> Self {
        Self {
            name,
            display_name: None,
            description: None,
        }
    }

    /// Gives it as it is stored.
    pub async fn create(
        &self,
        call: &Call,
        plane: &ControlPlane,
        kind: Kind,
        spec: Value,
    ) -> Result<Value, Failure> {
        check_name("name", &self.name)?;
        if self
            .display_name
            .as_ref()
            .is_some_and(|title| !title.is_empty() && title.trim().is_empty())
        {
            return Err(Failure::invalid(
                "displayName",
                "it is only spaces; write a name, or leave it out",
            ));
        }
        let annotations = json!({ labels::DISPLAY_NAME: self.display_name, labels::DESCRIPTION: self.description });
        let metadata = json!({ "name": self.name, "namespace": plane.read.namespace(), "annotations": annotations });
        create(
            call,
            plane,
            render::tidy(json!({ "apiVersion": API_VERSION, "kind": kind.name(), "metadata": metadata, "spec": spec })),
        )
        .await
    }
}

/// Stores a new object, and fails if it exists.
pub async fn create(call: &Call, plane: &ControlPlane, manifest: Value) -> Result<Value, Failure> {
    write(call, plane, Change::creating(manifest)?).await
}

/// Gives the object as it is stored, once the caller's next request would see it. In a dry run, as it would be.
pub async fn write(
    call: &Call,
    plane: &ControlPlane,
    mut change: Change,
) -> Result<Value, Failure> {
    if let Some(name) = change.consent.drop_data.first() {
        let cause = format!(
            "this deletes a volume of {name}, whose deletionPolicy is Delete; if that is meant, give {name} here"
        );
        return Err(Failure::invalid("dropData", cause));
    }
    change.write(plane, call.dry_run).await?;
    let written = change.written.unwrap_or_default();
    if !call.dry_run {
        plane.catch_up(&written).await;
    }
    Ok(written)
}

/// Every object of a kind that the caller sees.
pub fn stored(plane: &ControlPlane, kind: Kind) -> Vec<Value> {
    plane
        .read
        .summaries(kind, &hierarchy::Scope::organization())
        .iter()
        .map(|found| plane.manifest(found))
        .collect()
}
