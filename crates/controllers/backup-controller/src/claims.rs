//! Claims on a plane, the pods that use them, and moving a volume from one claim to another.
//!
//! A restore keeps the claim's name and changes the volume behind it, so nothing that is rendered has to change. A pod
//! can't be scheduled while its claim is missing or being deleted, which is what keeps consumers stopped meanwhile.
//! Each function here may be called again after a crash at any point.

use api_types::{MovedVolume, Problem, Reason, labels};
use apply_engine::Cluster;
use controller_runtime::is_status;
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{PersistentVolume, PersistentVolumeClaim as Claim, Pod, PodSpec, Secret},
};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::PROFILE;

/// What is said while a step waits for the plane.
pub fn waiting(what: impl std::fmt::Display) -> Problem {
    Problem::progressing(Reason::RestoreInProgress, format!("waiting for {what}"))
}

/// Creates an object, and leaves one of that name as it is.
pub async fn create_unless_there<K>(
    cluster: &Cluster,
    namespace: &str,
    object: &K,
) -> Result<(), Problem>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
        + Clone
        + Serialize
        + DeserializeOwned
        + std::fmt::Debug,
{
    let api = Api::<K>::namespaced(cluster.client().clone(), namespace);
    let params = PostParams {
        field_manager: Some(PROFILE.manager.into()),
        ..Default::default()
    };
    let create = async {
        // A quota refuses even the creation of what exists.
        if api.get_opt(&object.name_any()).await?.is_some() {
            return Ok(());
        }
        match api.create(&params, object).await {
            Err(error) if is_status(&error, 409) => Ok(()),
            created => created.map(drop),
        }
    };
    cluster
        .ask(
            &format!("create {} {}", K::kind(&()), object.name_any()),
            create,
        )
        .await
}

/// The name of a claim's volume, once it has one.
pub fn volume_of(claim: &Claim) -> Option<&str> {
    claim.spec.as_ref()?.volume_name.as_deref()
}

/// Whether a pod's spec mounts this claim.
pub fn mounts(pod: &PodSpec, claim: &str) -> bool {
    let mut sources = pod
        .volumes
        .iter()
        .flatten()
        .filter_map(|volume| volume.persistent_volume_claim.as_ref());
    sources.any(|source| source.claim_name == claim)
}

fn uses_claim(pod: &Pod, claim: &str) -> bool {
    pod.spec.as_ref().is_some_and(|spec| mounts(spec, claim))
}

fn reads(pod: &Pod, secret: &str) -> bool {
    apply_engine::secrets_read_by(&json!(pod.spec)).contains(secret)
}

fn is_running(pod: &Pod) -> bool {
    pod.status
        .as_ref()
        .and_then(|status| status.phase.as_deref())
        == Some("Running")
}

fn is_of_a_job(pod: &Pod) -> bool {
    pod.owner_references()
        .iter()
        .any(|owner| owner.kind == "Job")
}

/// One namespace of a plane.
pub struct Claims<'a> {
    cluster: &'a Cluster,
    namespace: &'a str,
}

impl<'a> Claims<'a> {
    /// The claims of this namespace.
    pub fn new(cluster: &'a Cluster, namespace: &'a str) -> Self {
        Self { cluster, namespace }
    }

    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.cluster.client().clone(), self.namespace)
    }

    /// The claim with this name.
    pub async fn get(&self, name: &str) -> Result<Option<Claim>, Problem> {
        self.cluster
            .ask("read a claim", self.api().get_opt(name))
            .await
    }

    async fn pods(&self) -> Result<Vec<Pod>, Problem> {
        Ok(self
            .cluster
            .ask("list the pods", self.api().list(&Default::default()))
            .await?
            .items)
    }

    /// Deletes an object, if it is there.
    pub async fn delete<K>(&self, name: &str, params: &DeleteParams) -> Result<(), Problem>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
            + Clone
            + DeserializeOwned
            + std::fmt::Debug,
    {
        let delete = async {
            match self.api::<K>().delete(name, params).await {
                Err(error) if is_status(&error, 404) => Ok(()),
                outcome => outcome.map(drop),
            }
        };
        self.cluster
            .ask(&format!("delete {} {name}", K::kind(&())), delete)
            .await
    }

    /// A volume is on one node at a time, so a pod that mounts one must run where its user does.
    pub async fn place_beside_users(&self, pod: &mut PodSpec) -> Result<(), Problem> {
        let sources = pod
            .volumes
            .iter()
            .flatten()
            .filter_map(|volume| volume.persistent_volume_claim.as_ref());
        let Some(claim) = sources.map(|source| source.claim_name.clone()).next() else {
            return Ok(());
        };
        let mut users = self.pods().await?.into_iter();
        let user = users.find(|user| is_running(user) && uses_claim(user, &claim));
        if let Some(user) = user.and_then(|user| user.spec) {
            pod.node_name = user.node_name;
            pod.tolerations = user.tolerations;
        }
        Ok(())
    }

    /// `Ok` once no hook, task or backup runs with this claim or one of these Secrets.
    pub async fn await_jobs(&self, claim: &str, secrets: &[String]) -> Result<(), Problem> {
        let uses =
            |pod: &Pod| uses_claim(pod, claim) || secrets.iter().any(|secret| reads(pod, secret));
        match self
            .pods()
            .await?
            .iter()
            .find(|pod| is_of_a_job(pod) && is_running(pod) && uses(pod))
        {
            Some(pod) => Err(waiting(format!("the pod {} to end", pod.name_any()))),
            None => Ok(()),
        }
    }

    /// `Ok` once each pod that serves from this claim is ready.
    pub async fn await_servers(&self, claim: &str) -> Result<(), Problem> {
        let is_ready = |pod: &Pod| {
            let mut conditions = pod
                .status
                .iter()
                .flat_map(|status| status.conditions.iter().flatten());
            conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
        };
        match self
            .pods()
            .await?
            .iter()
            .find(|pod| uses_claim(pod, claim) && !is_of_a_job(pod) && !is_ready(pod))
        {
            Some(pod) => Err(waiting(format!("the pod {} to be ready", pod.name_any()))),
            None => Ok(()),
        }
    }

    /// Replaces the pods that started before this Secret was made, and so hold the passwords of one that was lost.
    pub async fn replace_readers(&self, name: &str) -> Result<(), Problem> {
        let Some(secret) = self
            .cluster
            .ask("read a Secret", self.api::<Secret>().get_opt(name))
            .await?
        else {
            return Ok(());
        };
        for pod in self.pods().await? {
            if reads(&pod, name)
                && !is_of_a_job(&pod)
                && pod.creation_timestamp() < secret.creation_timestamp()
            {
                self.delete::<Pod>(&pod.name_any(), &Default::default())
                    .await?;
            }
        }
        Ok(())
    }

    /// Deletes a claim as it was seen, and the pods that hold it. `Ok` once it is gone.
    pub async fn remove(&self, claim: &Claim) -> Result<(), Problem> {
        let name = claim.name_any();
        if claim.metadata.deletion_timestamp.is_none() {
            let seen = Preconditions {
                uid: claim.uid(),
                resource_version: claim.resource_version(),
            };
            self.delete::<Claim>(&name, &DeleteParams::default().preconditions(seen))
                .await?;
        }
        for pod in self.pods().await? {
            let is_scheduled = pod
                .spec
                .as_ref()
                .is_some_and(|spec| spec.node_name.is_some());
            if is_scheduled && uses_claim(&pod, &name) && pod.metadata.deletion_timestamp.is_none()
            {
                self.delete::<Pod>(&pod.name_any(), &Default::default())
                    .await?;
            }
        }
        match self.get(&name).await? {
            Some(_) => Err(waiting(format!("the pods of the claim {name} to stop"))),
            None => Ok(()),
        }
    }

    /// Like `remove`, for a claim whose owner must not take that for a loss.
    pub async fn vacate(&self, claim: &Claim) -> Result<(), Problem> {
        let marks = json!({ "resourceVersion": claim.resource_version(), "annotations": { labels::MOVING: "true" } });
        self.remove(&self.patch(claim, json!({ "metadata": marks })).await?)
            .await
    }

    async fn patch(&self, claim: &Claim, patch: serde_json::Value) -> Result<Claim, Problem> {
        let (api, name) = (self.api::<Claim>(), claim.name_any());
        self.cluster
            .ask(
                "change a claim",
                api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)),
            )
            .await
    }

    /// What must be stored before a claim's volume is moved. `None` if it has none.
    pub async fn volume(&self, claim: &Claim) -> Result<Option<MovedVolume>, Problem> {
        let Some(name) = volume_of(claim) else {
            return Ok(None);
        };
        let volumes = Api::<PersistentVolume>::all(self.cluster.client().clone());
        let found = self
            .cluster
            .ask("read a volume", volumes.get_opt(name))
            .await?;
        Ok(found.map(|volume| MovedVolume {
            name: name.into(),
            reclaim_policy: volume
                .spec
                .and_then(|spec| spec.persistent_volume_reclaim_policy)
                .unwrap_or("Retain".into()),
        }))
    }

    async fn patch_volume(
        &self,
        volume: &MovedVolume,
        spec: serde_json::Value,
    ) -> Result<(), Problem> {
        let volumes = Api::<PersistentVolume>::all(self.cluster.client().clone());
        let patch = Patch::Merge(json!({ "spec": spec }));
        let patched = self
            .cluster
            .ask(
                "change a volume",
                volumes.patch(&volume.name, &PatchParams::default(), &patch),
            )
            .await;
        patched.map(drop)
    }

    /// Takes a volume from the claim `from`, and gives it to a new claim `to`. `Ok` once that is bound.
    pub async fn move_volume(
        &self,
        volume: &MovedVolume,
        from: &str,
        mut to: Claim,
    ) -> Result<(), Problem> {
        let name = to.name_any();
        let has_it = |claim: &Claim| volume_of(claim) == Some(&volume.name);
        let Some(made) = self.get(&name).await? else {
            self.patch_volume(volume, json!({ "persistentVolumeReclaimPolicy": "Retain" }))
                .await?;
            if let Some(source) = self.get(from).await?.filter(has_it) {
                self.vacate(&source).await?;
            }
            let reserved = json!({ "namespace": self.namespace, "name": name, "uid": null, "resourceVersion": null });
            self.patch_volume(volume, json!({ "claimRef": reserved }))
                .await?;
            to.spec.get_or_insert_default().volume_name = Some(volume.name.clone());
            create_unless_there(self.cluster, self.namespace, &to).await?;
            return Err(waiting(format!("the claim {name} to be bound")));
        };
        if !has_it(&made) {
            let message = format!(
                "somebody else has made the claim {name}; delete it, so that it can get the volume {}",
                volume.name
            );
            return Err(Problem::waiting(Reason::OwnershipConflict, message));
        }
        if made
            .status
            .as_ref()
            .and_then(|status| status.phase.as_deref())
            != Some("Bound")
        {
            return Err(waiting(format!("the claim {name} to be bound")));
        }
        // Fields that we held could not be removed by the claim's owner.
        let mut managers = made.managed_fields().to_vec();
        managers.retain(|entry| entry.manager.as_deref() != Some(PROFILE.manager));
        let metadata =
            json!({ "resourceVersion": made.resource_version(), "managedFields": managers });
        self.patch(&made, json!({ "metadata": metadata })).await?;
        self.patch_volume(
            volume,
            json!({ "persistentVolumeReclaimPolicy": volume.reclaim_policy }),
        )
        .await
    }
}
