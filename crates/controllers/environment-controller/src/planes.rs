//! The one reconciler of DataPlanes and BuildPlanes.

use std::{marker::PhantomData, time::Duration};

use api_types::{
    BuildPlaneSpec, DataPlaneSpec, INLINE_CREDENTIAL, Kind, KubernetesCluster, Object, Observer,
    PlaneDetails, PlaneRef, Problem, Reason, Spec, names,
};
use apply_engine::{Engine, GroupKind, kinds::*, orphans, stuck};
use controller_runtime::{Cx, Name, Ready, Reconciler};
use hierarchy::Scope;

use crate::{USERS, domains, gateways};

const OPTIONAL: &[GroupKind] = &[
    HTTP_ROUTE,
    GRPC_ROUTE,
    BACKEND_TLS_POLICY,
    SECURITY_POLICY,
    TRAFFIC_POLICY,
    MIDDLEWARE,
    AUTH_POLICY,
    CERTIFICATE,
    ACME_CERTIFICATE,
    CILIUM_POLICY,
    SECRET_PROVIDER,
    WORKFLOW,
    PIPELINE_RUN,
];
const PROTECTED: &str = "CredentialProtected";
/// How often a plane is asked for its version. A watch does not notice a server that has only stopped answering.
const HEARTBEAT: Duration = Duration::from_secs(30);

pub trait Plane: Spec<Details = PlaneDetails> {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>);

    fn as_data_plane(&self) -> Option<&DataPlaneSpec> {
        None
    }
}

impl Plane for DataPlaneSpec {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>) {
        (&self.kubernetes_cluster, &self.observer)
    }

    fn as_data_plane(&self) -> Option<&DataPlaneSpec> {
        Some(self)
    }
}

impl Plane for BuildPlaneSpec {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>) {
        (&self.kubernetes_cluster, &self.observer)
    }
}

pub struct Planes<S> {
    engine: Engine,
    kind: PhantomData<S>,
}

impl<S> Planes<S> {
    /// A reconciler that reaches planes through this engine.
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            kind: PhantomData,
        }
    }
}

fn reference<S: Plane>(plane: &Object<S>) -> PlaneRef {
    PlaneRef {
        build: S::KIND == Kind::BuildPlane,
        ..PlaneRef::data(plane.org(), plane.name())
    }
}

impl<S: Plane> Reconciler for Planes<S> {
    type Spec = S;

    async fn reconcile(&self, cx: &mut Cx<S>, plane: &Object<S>) -> Result<Ready, Problem> {
        let (settings, observer) = plane.spec.parts();
        cx.recheck_after(HEARTBEAT);
        cx.status.set(
            "Created",
            true,
            Reason::Created(S::KIND),
            "the plane is registered",
        );
        if observer.is_some() {
            cx.ignoring(["spec.observer: Pavane calls no observability service"]);
        }
        if settings.has_inline_secret() {
            cx.status.set(
                PROTECTED,
                false,
                Reason::InlineCredential,
                INLINE_CREDENTIAL,
            )
        } else {
            cx.status.unset(PROTECTED)
        }
        let cluster = self.engine.open(cx, &reference(plane)).await?;
        cluster.obstacle().map_or(Ok(()), Err)?;
        cluster.reachable().await?;
        let version = cluster
            .ask("read the version", cluster.client().apiserver_version())
            .await?
            .git_version;
        let served_kinds = OPTIONAL
            .iter()
            .filter(|kind| cluster.serves(kind))
            .map(ToString::to_string)
            .collect();
        let agent = cx.status.details.agent.clone();
        // The credential that the agent replaces works until the broker has seen the change.
        let has_joined = agent
            .as_ref()
            .is_some_and(|agent| agent.certificate.is_some());
        if settings.agent.is_some() && !has_joined {
            let message = "its agent has not joined yet";
            return Err(Problem::waiting(Reason::AgentDisconnected, message));
        }
        let mut details = PlaneDetails {
            version: Some(version),
            served_kinds,
            agent,
            ..Default::default()
        };
        if let Some(spec) = plane.spec.as_data_plane() {
            details.domains_restricted =
                domains::restrict(cx, spec, cx.status.details.domains_restricted).await?;
            details.gateways = gateways::find(cx, &cluster, spec).await?;
            details.missing_fields = gateways::missing_fields(cx, &cluster).await?;
        }
        cx.status.details = details;
        Ok(Ready::new(
            Reason::PlaneReachable,
            format!("{} answers", settings.server),
        ))
    }

    async fn finalize(&self, cx: &mut Cx<S>, object: &Object<S>) -> Result<(), Problem> {
        let plane = reference(object);
        cx.delete_children().await?;
        if orphans(cx) {
            return Ok(());
        }
        cx.await_absence(USERS, &Scope::on_plane(&plane)).await?;
        // The organization's other BuildPlanes may be the same settings.
        if plane.build
            && cx
                .summaries(Kind::BuildPlane, &Scope::organization())
                .iter()
                .all(|other| other.deleting)
        {
            let namespace = names::build_namespace(object.org());
            match self.engine.open(cx, &plane).await {
                Ok(cluster) => cluster
                    .remove_namespaces(cx, |found, _| found.namespace == namespace)
                    .await
                    .map_err(stuck)?,
                Err(_) if cx.status.details.version.is_none() => {}
                Err(problem) => return Err(stuck(problem)),
            }
        }
        Ok(())
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(S::KIND, name);
    }
}
