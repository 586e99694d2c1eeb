//! What a data plane holds, read with the caller's own client.

use anyhow::{Context, Result};
use api_types::{DataPlaneSpec, PlaneDetails, decode, items};
use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, Deployment, StatefulSet},
        batch::v1::CronJob,
        core::v1::{Namespace, Service},
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Client,
    api::{ApiResource, GroupVersionKind, ListParams},
};
use kube_cache::{
    is_status,
    watch::{self, resource},
};
use serde_json::{Value, json};

use crate::refused;

/// What a plane holds before a takeover.
#[derive(Debug, Default)]
pub struct Survey {
    /// What environment-controller would find.
    pub details: PlaneDetails,
    pub definitions: Vec<Value>,
    /// Its namespaces, and the workloads, Services and routes in them.
    pub objects: Vec<Value>,
}

/// In every namespace. A kind that is not served has none.
pub(super) async fn all(client: &Client, kind: &ApiResource, labels: &str) -> Result<Vec<Value>> {
    let listed = match watch::api(client, kind, "")
        .list(&ListParams::default().labels(labels))
        .await
    {
        Err(error) if is_status(&error, 404) => return Ok(Vec::new()),
        listed => listed
            .map_err(refused)
            .with_context(|| format!("can't list {}", kind.plural))?,
    };
    let whole = |object| {
        let mut manifest = json!(object);
        manifest["kind"] = json!(kind.kind);
        manifest
    };
    Ok(listed.iter().map(whole).collect())
}

fn of_gateway_api(kind: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", kind),
        plural,
    )
}

impl Survey {
    /// Reads it from the plane.
    pub async fn take(client: &Client, plane: &DataPlaneSpec) -> Result<Self> {
        let version = Some(
            client
                .apiserver_version()
                .await
                .map_err(refused)?
                .git_version,
        );
        let definitions = all(client, &resource::<CustomResourceDefinition>(), "").await?;
        let gateways = find_gateways(client, plane).await?;
        let of_envoy = definitions
            .iter()
            .filter(|found| found["spec"]["group"] == "gateway.envoyproxy.io");
        let missing_fields = of_envoy
            .flat_map(|found| render::missing_fields(&found["spec"]))
            .collect();
        let mut objects = Vec::new();
        for kind in [
            resource::<Deployment>(),
            resource::<StatefulSet>(),
            resource::<DaemonSet>(),
            resource::<CronJob>(),
            resource::<Service>(),
            resource::<Namespace>(),
            of_gateway_api("HTTPRoute", "httproutes"),
        ] {
            objects.extend(all(client, &kind, "").await?);
        }
        let details = PlaneDetails {
            version,
            gateways,
            missing_fields,
            ..Default::default()
        };
        Ok(Self {
            details,
            definitions,
            objects,
        })
    }

    /// Why the plane's CRDs would refuse an object. Their rules in CEL are not run.
    pub(super) fn refusals(&self, object: &Value) -> Vec<String> {
        let Some((kind, version)) = plan::GroupKind::of(object) else {
            return Vec::new();
        };
        if !kind.group.contains('.')
            || (kind.group.ends_with(".k8s.io") && !kind.group.starts_with("gateway."))
        {
            return Vec::new();
        }
        let specs = self
            .definitions
            .iter()
            .map(|definition| &definition["spec"]);
        let of_kind = specs
            .filter(|spec| spec["group"] == *kind.group && spec["names"]["kind"] == *kind.kind);
        let served = of_kind
            .flat_map(|spec| items(&spec["versions"]))
            .find(|found| found["name"] == version && found["served"] == true);
        let Some(served) = served else {
            return vec![format!(
                "the plane does not serve {kind} in version {version}"
            )];
        };
        let mut errors = Vec::new();
        let schema = &served["schema"]["openAPIV3Schema"]["properties"]["spec"];
        if let Some(spec) = object.get("spec") {
            errors.extend(validation::schema::check(
                "spec",
                &render::tidy((*spec).clone()),
                schema,
                validation::schema::Unknown::Refused,
            ));
        }
        errors
    }
}

/// The two Gateways that a plane names, each with the controller of its class.
async fn find_gateways(
    client: &Client,
    plane: &DataPlaneSpec,
) -> Result<Vec<api_types::FoundGateway>> {
    let gateways = all(client, &of_gateway_api("Gateway", "gateways"), "").await?;
    let classes = all(
        client,
        &of_gateway_api("GatewayClass", "gatewayclasses"),
        "",
    )
    .await?;
    let read = |found: &Value| {
        Some(render::gateway::found(
            &decode(&found["metadata"]).ok()?,
            &found["spec"],
        ))
    };
    let mut both = Vec::new();
    for named in render::gateway::named(plane) {
        let mut all = gateways.iter().filter_map(read);
        let found =
            all.find(|found| (&found.namespace, &found.name) == (&named.namespace, &named.name));
        let mut found = found.unwrap_or(named);
        let class = classes
            .iter()
            .find(|class| class["metadata"]["name"].as_str() == found.class_name.as_deref());
        found.controller_name =
            class.and_then(|class| decode(&class["spec"]["controllerName"]).ok());
        both.push(found);
    }
    Ok(both)
}
