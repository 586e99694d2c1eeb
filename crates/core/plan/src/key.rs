//! What identifies an object on a plane.

use std::borrow::Cow;

use api_types::{Name, ResourceRecord};
use serde_json::Value;

/// A kind with its API group, which is empty for the core group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: Cow<'static, str>,
    pub kind: Cow<'static, str>,
}

/// The kinds that the engine or a controller has to name.
pub mod kinds {
    use std::borrow::Cow::Borrowed;

    use super::GroupKind;

    macro_rules! kinds {
        ($($group:literal: $($name:ident = $kind:literal),*;)*) => {
            $($(pub const $name: GroupKind = GroupKind { group: Borrowed($group), kind: Borrowed($kind) };)*)*
        };
    }

    kinds! {
        "": NAMESPACE = "Namespace", SERVICE = "Service", CONFIG_MAP = "ConfigMap", SECRET = "Secret";
        "": SERVICE_ACCOUNT = "ServiceAccount", CLAIM = "PersistentVolumeClaim";
        "": RESOURCE_QUOTA = "ResourceQuota", LIMIT_RANGE = "LimitRange";
        "apiextensions.k8s.io": DEFINITION = "CustomResourceDefinition";
        "apps": DEPLOYMENT = "Deployment", STATEFUL_SET = "StatefulSet";
        "batch": JOB = "Job", CRON_JOB = "CronJob";
        "autoscaling": AUTOSCALER = "HorizontalPodAutoscaler";
        "policy": DISRUPTION_BUDGET = "PodDisruptionBudget";
        "discovery.k8s.io": ENDPOINT_SLICE = "EndpointSlice";
        "networking.k8s.io": NETWORK_POLICY = "NetworkPolicy", INGRESS = "Ingress";
        "rbac.authorization.k8s.io": ROLE = "Role", ROLE_BINDING = "RoleBinding";
        "rbac.authorization.k8s.io": CLUSTER_ROLE = "ClusterRole", CLUSTER_ROLE_BINDING = "ClusterRoleBinding";
        "gateway.networking.k8s.io": HTTP_ROUTE = "HTTPRoute", GRPC_ROUTE = "GRPCRoute", GATEWAY = "Gateway";
        "gateway.networking.k8s.io": BACKEND_TLS_POLICY = "BackendTLSPolicy";
        "gateway.envoyproxy.io": SECURITY_POLICY = "SecurityPolicy", TRAFFIC_POLICY = "BackendTrafficPolicy";
        "gateway.envoyproxy.io": ROUTE_FILTER = "HTTPRouteFilter";
        "gateway.networking.k8s.io": GATEWAY_CLASS = "GatewayClass";
        "traefik.io": MIDDLEWARE = "Middleware";
        "pavane.dev": AUTH_POLICY = "AuthPolicy", ACME_CERTIFICATE = "AcmeCertificate";
        "cert-manager.io": CERTIFICATE = "Certificate";
        "cilium.io": CILIUM_POLICY = "CiliumNetworkPolicy";
        "secrets-store.csi.x-k8s.io": SECRET_PROVIDER = "SecretProviderClass";
        "argoproj.io": WORKFLOW = "Workflow";
        "tekton.dev": PIPELINE_RUN = "PipelineRun";
    }
}

impl GroupKind {
    /// The kind of this name in this group.
    pub fn new(group: &str, kind: &str) -> Self {
        Self {
            group: group.to_owned().into(),
            kind: kind.to_owned().into(),
        }
    }

    /// The kind that a manifest names, and its version.
    pub fn of(manifest: &Value) -> Option<(Self, &str)> {
        let api_version = manifest["apiVersion"]
            .as_str()
            .filter(|text| !text.is_empty())?;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Some((
            Self::new(
                group,
                manifest["kind"].as_str().filter(|text| !text.is_empty())?,
            ),
            version,
        ))
    }
}

impl std::fmt::Display for GroupKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.group.is_empty() {
            f.write_str(&self.kind)
        } else {
            write!(f, "{}.{}", self.kind, self.group)
        }
    }
}

/// An object's identity, in which neither its id nor its API version has a part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub kind: GroupKind,
    pub name: Name,
}

impl ObjectKey {
    /// The namespace is empty for an object that has none.
    pub fn new(kind: GroupKind, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            name: Name::new(namespace, name),
        }
    }

    /// The key of an inventory's record.
    pub fn of(record: &ResourceRecord) -> Self {
        Self::new(
            GroupKind::new(&record.group, &record.kind),
            &record.namespace,
            &record.name,
        )
    }

    /// A new record for an inventory.
    pub fn record(&self, id: &str, version: &str) -> ResourceRecord {
        ResourceRecord {
            id: id.into(),
            group: self.kind.group.to_string(),
            version: version.into(),
            kind: self.kind.kind.to_string(),
            namespace: self.name.namespace.to_string(),
            name: self.name.name.to_string(),
            ..Default::default()
        }
    }
}

impl std::fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.name)
    }
}
