//! Every object of the platform at one moment, as one JSON document.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use api_types::{FORMAT, Kind, text};
use k8s_openapi::{
    api::{
        apps::v1::ControllerRevision,
        core::v1::{Namespace, PodTemplate, Secret},
        rbac::v1::{Role, RoleBinding},
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Client,
    api::{ApiResource, ListParams, VersionMatch},
};
use kube_cache::watch;
use serde_json::{Value, json};

use crate::call;

const PAGE: u32 = 250;

/// A backup of the platform.
#[derive(Debug, serde::Deserialize)]
pub struct Archive {
    /// The format of stored objects that the writer had.
    pub format: i32,
    pub taken: Time,
    pub items: Vec<Value>,
}

impl Archive {
    /// Reads what [`capture`] gave.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let archive: Self = serde_json::from_slice(bytes)
            .context("it is cut short, or is no backup of the platform")?;
        ensure!(
            archive.format <= FORMAT,
            "it is of format {}, and this version reads up to {FORMAT}; use a newer pavane",
            archive.format
        );
        Ok(archive)
    }
}

/// What the organizations' namespaces hold beside our own kinds.
pub(super) fn other_kinds() -> [ApiResource; 5] {
    [
        watch::resource::<Secret>(),
        watch::resource::<PodTemplate>(),
        watch::resource::<ControllerRevision>(),
        watch::resource::<Role>(),
        watch::resource::<RoleBinding>(),
    ]
}

/// Lists at one version of the control plane, and keeps only the text of what it has read.
struct Capture<'a> {
    client: &'a Client,
    version: String,
    items: Vec<u8>,
    namespaces: BTreeSet<String>,
}

impl Capture<'_> {
    /// An empty `namespace` stands for all.
    async fn add(&mut self, kind: &ApiResource, namespace: &str, name: Option<&str>) -> Result<()> {
        let api = watch::api(self.client, kind, namespace);
        let named = name
            .map(|name| format!("metadata.name={name}"))
            .unwrap_or_default();
        let page = ListParams::default().limit(PAGE).fields(&named);
        let mut params = page.clone().at(&self.version).matching(VersionMatch::Exact);
        loop {
            let listed = call(format!("list the {}", kind.plural), api.list(&params)).await?;
            for object in listed
                .items
                .iter()
                .filter(|object| object.metadata.deletion_timestamp.is_none())
            {
                let mut object = json!(object);
                // A cluster makes these itself, for accounts that the next one does not have.
                if object["type"] == "kubernetes.io/service-account-token" {
                    continue;
                }
                object["apiVersion"] = kind.api_version.as_str().into();
                object["kind"] = kind.kind.as_str().into();
                let metadata = &object["metadata"];
                self.namespaces.insert(
                    metadata["namespace"]
                        .as_str()
                        .unwrap_or(text(&metadata["name"]))
                        .into(),
                );
                if !self.items.is_empty() {
                    self.items.extend(b",\n");
                }
                serde_json::to_writer(&mut self.items, &object)?;
            }
            match listed.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => params = page.clone().continue_token(&token),
                None => return Ok(()),
            }
        }
    }
}

/// The objects of one organization, or of all, with their Secrets, revisions and rights. It is not encrypted.
pub async fn capture(client: &Client, organization: Option<&str>) -> Result<Vec<u8>> {
    let organizations = watch::api(client, &Kind::Organization.resource(), "");
    let now = call(
        "list the organizations".into(),
        organizations.list_metadata(&ListParams::default().limit(1)),
    )
    .await?;
    let mut capture = Capture {
        client,
        version: now.metadata.resource_version.unwrap_or_default(),
        items: Vec::new(),
        namespaces: BTreeSet::new(),
    };
    for kind in Kind::ALL {
        if kind.is_namespaced() {
            capture
                .add(&kind.resource(), organization.unwrap_or_default(), None)
                .await?;
        } else {
            capture
                .add(
                    &kind.resource(),
                    "",
                    organization.filter(|_| !kind.is_shared()),
                )
                .await?;
        }
    }
    for namespace in capture.namespaces.clone() {
        capture
            .add(&watch::resource::<Namespace>(), "", Some(&namespace))
            .await?;
        for kind in other_kinds() {
            capture.add(&kind, &namespace, None).await?;
        }
    }
    let head = format!(
        "{{\"format\":{FORMAT},\"taken\":{},\"items\":[\n",
        json!(api_types::now())
    );
    Ok([head.as_bytes(), &capture.items, b"\n]}\n"].concat())
}
