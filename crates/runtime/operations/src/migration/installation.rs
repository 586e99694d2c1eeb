//! How far the control plane has got.

use anyhow::{Context, Result, ensure};
use api_types::{GROUP, Kind, VERSION, crd, items, text};
use k8s_openapi::{
    api::{
        admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
        apps::v1::Deployment,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{Client, api::ListParams};
use kube_cache::watch::{self, resource};
use serde_json::Value;

use super::survey::all;
use crate::{
    check::{Report, SERVICES},
    refused,
};

/// The fields of `theirs` that would be dropped under `ours`.
fn unknown_fields(path: &str, theirs: &Value, ours: &Value) -> Vec<String> {
    if ours["x-kubernetes-preserve-unknown-fields"] == true {
        return Vec::new();
    }
    let named = theirs["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(name, inner)| {
            let path = format!("{path}.{name}");
            ours["properties"]
                .get(name)
                .map_or(vec![path.clone()], |known| {
                    unknown_fields(&path, inner, known)
                })
        });
    let entries = ["items", "additionalProperties"]
        .into_iter()
        .filter(|place| theirs[place].is_object());
    named
        .chain(entries.flat_map(|place| unknown_fields(path, &theirs[place], &ours[place])))
        .collect()
}

/// How some CRDs differ from those that Pavane can take over.
fn departures(definitions: &[Value]) -> Vec<String> {
    let theirs = Vec::from_iter(
        definitions
            .iter()
            .map(|definition| &definition["spec"])
            .filter(|spec| spec["group"] == GROUP),
    );
    let inherited = || Kind::ALL.iter().copied().filter(|kind| kind.is_inherited());
    let missing = inherited().filter(|kind| {
        theirs
            .iter()
            .all(|spec| spec["names"]["kind"] != kind.name())
    });
    let mut found = Vec::from_iter(missing.map(|kind| format!("{kind} is missing")));
    for spec in theirs {
        let name = text(&spec["names"]["kind"]);
        // The way back leaves the CRDs of types and traits there.
        let mut known = inherited().chain(Kind::DEFINITIONS);
        let Some(kind) = known.find(|kind| kind.name() == name) else {
            found.push(format!("{name} is unknown"));
            continue;
        };
        for version in items(&spec["versions"]) {
            if version["name"] != VERSION {
                found.push(format!("{name} has the version {}", version["name"]));
            }
            let [theirs, ours] = [&version["schema"]["openAPIV3Schema"], &crd::schema(kind)]
                .map(|schema| schema["properties"]["spec"].clone());
            found.extend(
                unknown_fields(&format!("{name}.spec"), &theirs, &ours)
                    .iter()
                    .map(|field| format!("{field} is unknown")),
            );
        }
    }
    found
}

/// Fails unless the CRDs are those of a version that can be taken over, and all of their objects may be read.
pub async fn check_version(client: &Client) -> Result<()> {
    let definitions = all(client, &resource::<CustomResourceDefinition>(), "").await?;
    ensure!(
        definitions
            .iter()
            .any(|found| found["spec"]["group"] == GROUP),
        "it has no CRD of {GROUP}; is that the control plane?"
    );
    let found = departures(&definitions);
    ensure!(
        found.is_empty(),
        "its CRDs are of another version than OpenChoreo a577e969, the one that can be taken over: {}{}",
        found[..found.len().min(10)].join(", "),
        if found.len() > 10 { ", and more" } else { "" }
    );
    for kind in Kind::ALL.iter().filter(|kind| kind.is_inherited()) {
        let listed = watch::api(client, &kind.resource(), "")
            .list_metadata(&ListParams::default().limit(1))
            .await;
        listed
            .map_err(refused)
            .with_context(|| format!("can't list {}", kind.plural()))?;
    }
    Ok(())
}

/// What is left to do before the last step, in order. `namespace` is that of Pavane's services.
pub async fn remaining_commands(client: &Client, namespace: &str) -> Result<Vec<String>> {
    let mut commands = Vec::new();
    for found in all(
        client,
        &resource::<Deployment>(),
        "app.kubernetes.io/part-of=openchoreo",
    )
    .await?
    {
        let [name, namespace] = ["name", "namespace"].map(|field| text(&found["metadata"][field]));
        if name.ends_with("controller-manager") && found["spec"]["replicas"] != 0 {
            commands.push(format!(
                "kubectl scale deployments.apps/{name} --namespace {namespace} --replicas 0"
            ));
        }
    }
    for kind in [
        resource::<MutatingWebhookConfiguration>(),
        resource::<ValidatingWebhookConfiguration>(),
    ] {
        for found in all(client, &kind, "").await? {
            let name = text(&found["metadata"]["name"]);
            let mut rules = items(&found["webhooks"])
                .iter()
                .flat_map(|webhook| items(&webhook["rules"]));
            if name != "pavane"
                && rules.any(|rule| items(&rule["apiGroups"]).contains(&GROUP.into()))
            {
                commands.push(format!("kubectl delete {}/{name}", kind.plural));
            }
        }
    }
    let [mut definitions, mut services] = [Report::default(), Report::default()];
    definitions.definitions(client).await;
    services.services(client, namespace, &SERVICES).await;
    let install = |chart: &str| {
        format!(
            "helm upgrade --install {chart} charts/{chart} --namespace {namespace} --create-namespace"
        )
    };
    if !definitions.passed() {
        commands.push(install("crds") + " --take-ownership --force-conflicts");
    }
    if !services.passed() {
        commands.push(install("pavane") + " --set crds.enabled=false");
    }
    Ok(commands)
}
