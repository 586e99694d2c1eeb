//! Planes and their observers, with OpenChoreo's bodies. No answer holds a credential.

use api_types::{Kind, Observer, items, names, text};
use axum::http::Method;
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::{PodTemplate, Secret};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    COMPONENT, Call, Nothing, ORG, Operation, PLACED,
    objects::{About, NewObject, stored},
    paging::{Page, Paging},
};
use crate::Failure;

/// The operations on planes.
pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [ORG, "/dataplanes"],
            "list_data_planes",
            "The data planes",
            data_planes,
        ),
        Operation::new(
            Method::POST,
            [ORG, "/dataplanes"],
            "create_data_plane",
            "New data plane; its credential goes into a Secret",
            create,
        )
        .creating(),
        Operation::new(
            Method::GET,
            [ORG, "/dataplanes/{name}"],
            "get_data_plane",
            "One data plane",
            data_plane,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/buildplanes"],
            "list_build_planes",
            "The build planes",
            build_planes,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/build-templates"],
            "list_build_templates",
            "The templates of the job engine",
            templates,
        ),
        Operation::new(
            Method::GET,
            [COMPONENT, "/observer-url"],
            "get_build_observer",
            "The build plane's observer",
            observer,
        ),
        Operation::new(
            Method::GET,
            [PLACED, "/observer-url"],
            "get_observer",
            "The observer of an environment's plane",
            observer,
        ),
    ]
}

/// A build plane has no registry prefix and no hosts.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Plane {
    #[serde(flatten)]
    about: About,
    namespace: String,
    kubernetes_cluster_name: String,
    #[serde(rename = "apiServerURL")]
    api_server_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    registry_prefix: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    public_virtual_host: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    organization_virtual_host: String,
    #[serde(rename = "observerURL", skip_serializing_if = "String::is_empty")]
    observer_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    observer_username: String,
}

impl Plane {
    fn of(manifest: &Value) -> Self {
        let at = |path| {
            manifest
                .pointer(path)
                .map(text)
                .unwrap_or_default()
                .to_owned()
        };
        Self {
            about: About::of(manifest),
            namespace: at("/metadata/namespace"),
            kubernetes_cluster_name: at("/metadata/name"),
            api_server_url: at("/spec/kubernetesCluster/server"),
            registry_prefix: at("/spec/registry/prefix"),
            public_virtual_host: at("/spec/gateway/publicVirtualHost"),
            organization_virtual_host: at("/spec/gateway/organizationVirtualHost"),
            observer_url: at("/spec/observer/url"),
            observer_username: at("/spec/observer/authentication/basicAuth/username"),
        }
    }
}

async fn data_planes(call: Call, paging: Paging) -> Result<Page<Plane>, Failure> {
    Ok(paging.of(stored(&call.open().await?, Kind::DataPlane)
        .iter()
        .map(Plane::of)))
}

async fn data_plane(call: Call, _: Nothing) -> Result<Plane, Failure> {
    let plane = call.open().await?;
    Ok(Plane::of(&plane.manifest(
        &*plane.named(Kind::DataPlane, call.name("name"))?,
    )))
}

async fn build_planes(call: Call, _: Nothing) -> Result<Vec<Plane>, Failure> {
    Ok(stored(&call.open().await?, Kind::BuildPlane)
        .iter()
        .map(Plane::of)
        .collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({
    "name": "east", "registryPrefix": "registry.example.com", "apiServerURL": "https://localhost:6443",
    "caCert": "…", "clientCert": "…", "clientKey": "…",
    "publicVirtualHost": "example.com", "organizationVirtualHost": "internal.example.com",
}))]
#[schemars(transform = cluster_name)]
struct NewPlane {
    #[serde(flatten)]
    object: NewObject,
    registry_prefix: String,
    registry_secret_ref: Option<String>,
    #[serde(rename = "apiServerURL")]
    api_server_url: String,
    /// PEM, or that in base64; so are the next two
    ca_cert: String,
    client_cert: String,
    client_key: String,
    public_virtual_host: String,
    organization_virtual_host: String,
    #[serde(rename = "observerURL")]
    observer_url: Option<String>,
    observer_username: Option<String>,
    observer_password: Option<String>,
}

/// OpenChoreo's clients send this field.
fn cluster_name(schema: &mut schemars::Schema) {
    let field = json!({ "type": "string", "description": "Not used: the cluster is known by the plane's name" });
    schema.ensure_object()["properties"]["kubernetesClusterName"] = field;
}

async fn create(call: Call, new: NewPlane) -> Result<Plane, Failure> {
    let plane = call.open().await?;
    let name = names::as_name(&format!("{}-plane-credential", new.object.name));
    let named = json!({ "secretRef": name });
    let login = json!({ "username": new.observer_username.unwrap_or_default(), "password": new.observer_password.unwrap_or_default() });
    let spec = json!({
        "kubernetesCluster": { "server": new.api_server_url, "tls": { "ca": named }, "auth": { "mtls": { "clientCert": named, "clientKey": named } } },
        "gateway": { "publicVirtualHost": new.public_virtual_host, "organizationVirtualHost": new.organization_virtual_host },
        "registry": { "prefix": new.registry_prefix, "secretRef": new.registry_secret_ref },
        "observer": new.observer_url.map(|url| json!({ "url": url, "authentication": { "basicAuth": login } })),
    });
    let files = [
        ("ca.crt", new.ca_cert),
        ("tls.crt", new.client_cert),
        ("tls.key", new.client_key),
    ];
    let data = files.map(|(key, text)| {
        (
            key.into(),
            k8s_openapi::ByteString(BASE64_STANDARD.decode(&text).unwrap_or(text.into())),
        )
    });
    let mut secret = Secret {
        metadata: ObjectMeta {
            name: Some(name),
            ..Default::default()
        },
        data: Some(data.into()),
        ..Default::default()
    };
    let params = |dry_run| PostParams {
        dry_run,
        field_manager: None,
    };
    let secrets = Api::namespaced(plane.client.clone(), plane.read.namespace());
    if plane
        .read
        .summary(Kind::DataPlane, &new.object.name)
        .is_none()
    {
        secrets.create(&params(true), &secret).await?;
    }
    let stored = new
        .object
        .create(&call, &plane, Kind::DataPlane, spec)
        .await?;
    let owner = json!({ "apiVersion": stored["apiVersion"], "kind": stored["kind"], "name": new.object.name, "uid": stored["metadata"]["uid"] });
    secret.metadata.owner_references = api_types::decode(&json!([owner])).ok();
    secrets.create(&params(call.dry_run), &secret).await?;
    Ok(Plane::of(&stored))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Template {
    name: String,
    /// Each has a `name`.
    parameters: Vec<Value>,
    created_at: String,
}

async fn templates(call: Call, paging: Paging) -> Result<Page<Template>, Failure> {
    let plane = call.open().await?;
    let organization = plane
        .read
        .summary(Kind::Organization, plane.read.namespace());
    let built_in = Template {
        name: "docker".into(),
        parameters: ["docker-context", "dockerfile-path"]
            .map(|name| json!({ "name": name }))
            .into(),
        created_at: organization
            .and_then(|found| found.created)
            .unwrap_or_default()
            .to_string(),
    };
    let own = match Api::<PodTemplate>::namespaced(plane.client.clone(), plane.read.namespace())
        .list(&Default::default())
        .await
    {
        Err(error) if controller_runtime::is_status(&error, 403) => Value::Null,
        listed => json!(listed?.items),
    };
    let template = |found: &Value| Template {
        name: text(&found["metadata"]["name"]).into(),
        parameters: Vec::new(),
        created_at: text(&found["metadata"]["creationTimestamp"]).into(),
    };
    let mut all = Vec::from_iter(items(&own).iter().map(template));
    if all.iter().all(|other| other.name != built_in.name) {
        all.insert(0, built_in);
    }
    Ok(paging.of(all))
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum ObserverAddress {
    Set {
        observer_url: String,
        connection_method: Login,
    },
    Unset {
        message: &'static str,
    },
}

#[derive(Serialize, JsonSchema)]
struct Login {
    r#type: &'static str,
    username: String,
}

async fn observer(call: Call, _: Nothing) -> Result<ObserverAddress, Failure> {
    let plane = call.open().await?;
    let found = match call.names.get("environment") {
        Some(environment) => plane
            .read
            .main_target(environment)?
            .plane
            .spec
            .observer
            .clone(),
        None => stored(&plane, Kind::BuildPlane)
            .first()
            .and_then(|first| api_types::decode(&first["spec"]["observer"]).ok()),
    };
    Ok(
        match found.filter(|observer: &Observer| !observer.url.is_empty()) {
            Some(Observer {
                url,
                authentication,
            }) => ObserverAddress::Set {
                observer_url: url,
                connection_method: Login {
                    r#type: "basic",
                    username: authentication.basic_auth.username,
                },
            },
            None => ObserverAddress::Unset {
                message: "observability-logs have not been configured",
            },
        },
    )
}
