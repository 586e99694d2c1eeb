//! Deletes kept data, with the caller's own client for the plane.

use anyhow::{Result, ensure};
use api_types::{Inventory, Kind, decode, labels, names};
use hierarchy::Scope;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Secret};
use kube::api::ApiResource;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, DynamicObject, ListParams, Preconditions},
    discovery::{Discovery, Scope as Reach, verbs},
};
use kube_cache::{is_status, watch};

use crate::{ControlPlane, refused, rights};

/// Where the kept data of one Resource or component would be.
pub struct Purge {
    /// The address of the plane.
    pub server: String,
    pub namespace: String,
    owner: String,
    /// What the project still wants in this environment, each as its kind, its name and who wants it.
    wanted: Vec<(String, String, String)>,
}

/// A claim or a Secret that has outlived its owner.
#[derive(serde::Serialize)]
pub struct Kept {
    pub kind: String,
    pub name: String,
    #[serde(skip)]
    uid: Option<String>,
    #[serde(skip)]
    api: Api<DynamicObject>,
}

/// The kinds that hold the data of the built-in classes and of volumes.
pub fn usual_kinds() -> [ApiResource; 3] {
    [
        watch::resource::<Secret>(),
        watch::resource::<PersistentVolumeClaim>(),
        watch::resource::<ConfigMap>(),
    ]
}

async fn every_kind(client: &Client) -> Result<Vec<ApiResource>> {
    let discovery = Discovery::new(client.clone())
        .run_aggregated()
        .await
        .map_err(refused)?;
    let mut kinds = Vec::new();
    for (kind, about) in discovery
        .groups()
        .flat_map(|group| group.recommended_resources())
    {
        if about.scope == Reach::Namespaced
            && about.supports_operation(verbs::LIST)
            && about.supports_operation(verbs::DELETE)
        {
            kinds.push(kind);
        }
    }
    Ok(kinds)
}

/// What the organization still wants in a namespace on a plane, each as its kind, its name and who wants it.
pub fn wanted_in(plane: &ControlPlane, namespace: &str) -> Vec<(String, String, String)> {
    let mut wanted = Vec::new();
    for holder in plane
        .read
        .summaries_of(&[Kind::Release, Kind::Deployment], &Scope::organization())
    {
        let inventory: Inventory = decode(&plane.manifest(&holder)["status"]).unwrap_or_default();
        let here = inventory
            .planes()
            .flat_map(|(_, records)| records)
            .filter(|record| record.namespace == namespace);
        wanted.extend(
            here.map(|record| (record.kind.clone(), record.name.clone(), holder.to_string())),
        );
    }
    wanted
}

/// Finds the kept data of a Resource or a component in one environment.
pub async fn purge(
    plane: &ControlPlane,
    project: &str,
    owner: &str,
    environment: &str,
) -> Result<Purge> {
    let read = &plane.read;
    let project = plane.named(Kind::Project, project)?;
    let environment = plane.named(Kind::Environment, environment)?;
    rights::check_approver(plane, &project.name, &environment).await?;
    let namespace = names::project_namespace(
        read.namespace(),
        &project.logical_name,
        &environment.logical_name,
    );
    let wanted = wanted_in(plane, &namespace);
    let server = read
        .main_target(&environment.name)?
        .plane
        .spec
        .kubernetes_cluster
        .server
        .clone();
    Ok(Purge {
        server,
        namespace,
        owner: owner.into(),
        wanted,
    })
}

impl Purge {
    /// Fails if there is nothing, or if something of it is still in use. `client` leads to [`Purge::server`].
    /// A login reaches only the [`usual_kinds`].
    pub async fn find(&self, client: &Client, is_login: bool) -> Result<Vec<Kept>> {
        let own = ListParams::default().labels(&format!(
            "{}={}",
            labels::DATA_OF,
            names::label_value(&self.owner)
        ));
        let mut found = Vec::new();
        let kinds = if is_login {
            usual_kinds().into()
        } else {
            every_kind(client).await?
        };
        for kind in kinds {
            let api = watch::api(client, &kind, &self.namespace);
            let listed = match api.list_metadata(&own).await {
                // Nobody may list every kind, but whoever can't list claims can't say that there is no data.
                Err(error) if is_status(&error, 403) && kind.kind != "PersistentVolumeClaim" => {
                    continue;
                }
                listed => listed.map_err(refused)?,
            };
            let kept = |object: &kube::core::PartialObjectMeta<DynamicObject>| Kept {
                kind: kind.kind.clone(),
                name: object.name_any(),
                uid: object.uid(),
                api: api.clone(),
            };
            found.extend(listed.iter().map(kept));
        }
        // Such a ConfigMap stands for data of another kind.
        ensure!(
            !is_login || found.iter().all(|kept| kept.kind != "ConfigMap"),
            "some of that data is of a kind that a login does not reach; use a kubeconfig for the plane"
        );
        ensure!(
            !found.is_empty(),
            "there is no kept data of {} in {}",
            self.owner,
            self.namespace
        );
        for (kind, name, holder) in &self.wanted {
            let is_kept = found
                .iter()
                .any(|kept| (&kept.kind, &kept.name) == (kind, name));
            ensure!(
                !is_kept,
                "{kind} {name} is in use by {holder}; first delete the Resource, or undeploy the component"
            );
        }
        // Last, since they hold up the deletion of the namespace, and with it of the rest.
        found.sort_by_key(|kept| {
            ["PersistentVolumeClaim", "ConfigMap"].contains(&kept.kind.as_str())
        });
        Ok(found)
    }
}

impl Kept {
    /// Deletes it, unless it has been made anew meanwhile.
    pub async fn delete(&self, dry_run: bool) -> Result<()> {
        let seen = Preconditions {
            uid: self.uid.clone(),
            resource_version: None,
        };
        let params = DeleteParams {
            dry_run,
            ..DeleteParams::background().preconditions(seen)
        };
        self.api
            .delete(&self.name, &params)
            .await
            .map(drop)
            .map_err(refused)
    }
}
