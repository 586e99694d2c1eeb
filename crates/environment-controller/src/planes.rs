//! The one reconciler of DataPlanes and BuildPlanes.

use std::marker::PhantomData;

use api_types::{
    BuildPlaneSpec, DataPlaneSpec, INLINE_CREDENTIAL, Kind, KubernetesCluster, Object, Observer, PlaneDetails,
    PlaneRef, Problem, Spec, names,
};
use apply_engine::{Engine, GroupKind, kinds::*, orphans, stuck};
use controller_kit::{Cx, Name, Ready, Reconciler};
use hierarchy::Scope;

use crate::USERS;

const OPTIONAL: &[GroupKind] = &[
    HTTP_ROUTE,
    GRPC_ROUTE,
    BACKEND_TLS_POLICY,
    SECURITY_POLICY,
    TRAFFIC_POLICY,
    CILIUM_POLICY,
    SECRET_PROVIDER,
    WORKFLOW,
    PIPELINE_RUN,
];
const PROTECTED: &str = "CredentialProtected";

pub trait Plane: Spec<Details = PlaneDetails> {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>);
}

impl Plane for DataPlaneSpec {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>) {
        (&self.kubernetes_cluster, &self.observer)
    }
}

impl Plane for BuildPlaneSpec {
    fn parts(&self) -> (&KubernetesCluster, &Option<Observer>) {
        (&self.kubernetes_cluster, &self.observer)
    }
}

pub struct Planes<S>(Engine, PhantomData<S>);

impl<S> Planes<S> {
    pub fn new(engine: &Engine) -> Self {
        Self(engine.clone(), PhantomData)
    }
}

fn reference<S: Plane>(plane: &Object<S>) -> PlaneRef {
    PlaneRef { build: S::KIND == Kind::BuildPlane, ..PlaneRef::data(plane.org(), plane.name()) }
}

impl<S: Plane> Reconciler for Planes<S> {
    type Spec = S;

    async fn reconcile(&self, cx: &mut Cx<S>, plane: &Object<S>) -> Result<Ready, Problem> {
        let (cluster, observer) = plane.spec.parts();
        cx.status.set("Created", true, &format!("{}Created", S::KIND), "the plane is registered");
        cx.ignoring(observer.as_ref().map(|_| "spec.observer: Pavane calls no observability service"));
        match cluster.has_inline_secret() {
            true => cx.status.set(PROTECTED, false, "InlineCredential", INLINE_CREDENTIAL),
            false => cx.status.unset(PROTECTED),
        }
        let site = self.0.open(cx, &reference(plane)).await?;
        site.obstacle().map_or(Ok(()), Err)?;
        site.reachable().await?;
        let version = site.ask("read the version", site.client().apiserver_version()).await?.git_version;
        let served_kinds = OPTIONAL.iter().filter(|kind| site.serves(kind)).map(ToString::to_string).collect();
        cx.status.details = PlaneDetails { version: Some(version), served_kinds };
        Ok(Ready::new("PlaneReachable", format!("{} answers", cluster.server)))
    }

    async fn finalize(&self, cx: &mut Cx<S>, object: &Object<S>) -> Result<(), Problem> {
        let plane = reference(object);
        cx.delete_children().await?;
        if orphans(cx) {
            return Ok(());
        }
        cx.await_absence(USERS, &Scope::on_plane(&plane)).await?;
        // The organization's other BuildPlanes may be the same cluster.
        if plane.build && cx.outlines(Kind::BuildPlane, &Scope::organization()).iter().all(|other| other.deleting) {
            let namespace = names::build_namespace(object.org());
            match self.0.open(cx, &plane).await {
                Ok(site) => site.remove_namespaces(cx, |home, _| home.namespace == namespace).await.map_err(stuck)?,
                Err(_) if cx.status.details.version.is_none() => {}
                Err(problem) => return Err(stuck(problem)),
            }
        }
        Ok(())
    }

    fn forget(&self, name: &Name) {
        self.0.forget(S::KIND, name);
    }
}
