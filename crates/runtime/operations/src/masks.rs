//! The secret values that a Build's steps hold, so that its output is shown without them.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, anyhow};
use api_types::{Build, BuildPlaneSpec, ProjectSpec, given};
use hierarchy::View;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, Client};
use kube_cache::is_status;
use serde_json::json;

use crate::refused;

/// It has no `Debug`, so that it can't reach a log.
#[derive(Clone, Default)]
pub struct Masks(Arc<Vec<String>>);

/// A caller who may not read a Secret has a kubeconfig for the plane, and so can read the plain log anyway.
async fn values(client: &Client, namespace: &str, names: BTreeSet<String>) -> Result<Vec<String>> {
    let api = Api::<Secret>::namespaced(client.clone(), namespace);
    let mut values = Vec::new();
    for name in names {
        match api.get(&name).await {
            Ok(secret) => {
                let secrets = secret
                    .data
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| key != "username");
                values.extend(
                    secrets.map(|(_, value)| String::from_utf8_lossy(&value.0).into_owned()),
                );
            }
            Err(error) if is_status(&error, 404) || is_status(&error, 403) => {}
            Err(error) => return Err(anyhow!("can't mask its secrets: {}", refused(error))),
        }
    }
    Ok(values)
}

impl Masks {
    /// A run's credentials leave the build plane when it ends, so those are read from the control plane.
    pub async fn of_build(
        view: &View,
        build: &Build,
        pods: &[Pod],
        control: &Client,
        plane: &Client,
    ) -> Result<Self> {
        let mut stored = BTreeSet::new();
        if let Some(name) = given(&build.spec.repository.secret_ref) {
            let project = view
                .named::<ProjectSpec>(&build.spec.owner.project_name)
                .unwrap_or_default();
            let records = project.status.details.secrets.iter();
            stored.extend(
                records
                    .filter(|record| record.name == name || record.stored_as == name)
                    .map(|record| record.stored_as.clone()),
            );
        }
        let ran_on = build
            .status
            .details
            .inventory
            .plane
            .as_ref()
            .and_then(|plane| view.get::<BuildPlaneSpec>(&plane.name));
        stored.extend(ran_on.and_then(|plane| plane.spec.registry.clone()?.secret_ref));
        let mut mounted = BTreeSet::new();
        for pod in pods {
            mounted.extend(
                apply_engine::secrets_read_by(&json!(pod.spec))
                    .into_iter()
                    .map(String::from),
            );
        }
        let mut all = values(control, build.org(), stored).await?;
        all.extend(
            values(
                plane,
                &api_types::names::build_namespace(build.org()),
                mounted,
            )
            .await?,
        );
        Ok(Self(all.into()))
    }

    /// A line with each secret hidden.
    pub fn apply(&self, line: &str) -> String {
        apply_engine::masked(line, &self.0)
    }
}
