//! What the relay reads of a plane, and writes into its status.

use std::time::Duration;

use api_types::{
    AgentStatus, BuildPlaneSpec, DataPlaneSpec, KubernetesCluster, Object, PlaneDetails, PlaneRef,
    Problem, Spec, merge_patch,
};
use controller_runtime::{Backoff, Reader, Writer};
use futures::FutureExt;
use kube::api::Patch;
use serde_json::json;

use crate::enrolment::Enrolment;

/// A plane that is reached through an agent.
pub struct Plane {
    reference: PlaneRef,
    version: Option<String>,
    pub enrolment: Enrolment,
}

impl Plane {
    fn of<S: Spec<Details = PlaneDetails>>(
        object: &Object<S>,
        cluster: &KubernetesCluster,
    ) -> Option<Self> {
        let build = S::KIND == api_types::Kind::BuildPlane;
        let known = object.status.details.agent.clone().unwrap_or_default();
        Some(Self {
            reference: PlaneRef {
                build,
                ..PlaneRef::data(object.org(), object.name())
            },
            version: object.metadata.resource_version.clone(),
            enrolment: Enrolment {
                invitation: cluster.agent.clone()?,
                known,
            },
        })
    }

    /// The plane that has this agent host name.
    pub fn find(read: &Reader, host: &str) -> Option<Self> {
        let PlaneRef {
            namespace,
            name,
            build,
        } = PlaneRef::of_agent_host(host)?;
        let read = read.in_namespace(&namespace);
        if build {
            read.get::<BuildPlaneSpec>(&name)
                .and_then(|found| Self::of(&found, &found.spec.kubernetes_cluster))
        } else {
            read.get::<DataPlaneSpec>(&name)
                .and_then(|found| Self::of(&found, &found.spec.kubernetes_cluster))
        }
    }

    fn all(read: &Reader) -> Vec<Self> {
        let data = read.everywhere::<DataPlaneSpec>();
        let build = read.everywhere::<BuildPlaneSpec>();
        let data = data
            .iter()
            .map(|found| Self::of(found, &found.spec.kubernetes_cluster));
        data.chain(
            build
                .iter()
                .map(|found| Self::of(found, &found.spec.kubernetes_cluster)),
        )
        .flatten()
        .collect()
    }

    /// Only if the plane is as it was read, so that of two who come with one token only one joins.
    pub async fn store(&self, write: &Writer, known: &AgentStatus) -> Result<(), Problem> {
        let Some(change) = merge_patch(&json!(self.enrolment.known), &json!(known)) else {
            return Ok(());
        };
        let patch = Patch::Merge(
            json!({ "metadata": { "resourceVersion": self.version }, "status": { "agent": change } }),
        );
        let PlaneRef {
            namespace, name, ..
        } = &self.reference;
        let api = write.api(self.reference.kind(), namespace);
        Writer::call(
            "write the status",
            api.patch_status(name, &write.patch_params(), &patch),
        )
        .await
        .map(drop)
    }
}

/// Tells each plane that waits for its agent where that is to dial, and forgets an agent that was revoked.
pub async fn publish(write: Writer, url: Option<String>, authority: String) {
    let (read, changed) = Reader::signalling(&write.store, "");
    let mut backoff = Backoff::up_to(Duration::from_secs(30));
    loop {
        let mut problems = Vec::new();
        for plane in Plane::all(&read)
            .iter()
            .filter(|plane| !plane.enrolment.is_used())
        {
            let known = &plane.enrolment.known;
            // Replicas with different flags, as during an upgrade, must not take turns.
            let waiting = AgentStatus {
                relay: known.relay.clone().or(url.clone()),
                relay_ca: known.relay_ca.clone().or(Some(authority.clone())),
                joined_with: known.joined_with.clone(),
                ..Default::default()
            };
            problems.extend(plane.store(&write, &waiting).await.err());
        }
        match Problem::join(problems) {
            Ok(()) => changed.notified().map(|()| backoff.reset()).await,
            Err(problem) => {
                tracing::debug!(%problem);
                tokio::time::sleep(backoff.fail()).await;
            }
        }
    }
}
