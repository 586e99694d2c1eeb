//! The order of kinds within a wave.

use crate::GroupKind;

/// Objects are applied in this order, and deleted in the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Foundation,
    Configuration,
    /// Only an administrator may bind a role that does not exist yet.
    Binding,
    Workload,
    Route,
}

impl Phase {
    /// In the order of applying.
    pub const ALL: [Phase; 5] = [
        Phase::Foundation,
        Phase::Configuration,
        Phase::Binding,
        Phase::Workload,
        Phase::Route,
    ];

    /// The phase in which a kind is applied.
    pub fn of(kind: &GroupKind) -> Self {
        match (&*kind.group, &*kind.kind) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Phase::Foundation,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Phase::Binding,
            (
                "",
                "ServiceAccount" | "ConfigMap" | "Secret" | "ResourceQuota" | "LimitRange"
                | "PersistentVolume",
            )
            | ("", "PersistentVolumeClaim")
            | (
                "rbac.authorization.k8s.io" | "scheduling.k8s.io" | "storage.k8s.io" | "policy",
                _,
            )
            | (_, "SecretProviderClass" | "HTTPRouteFilter" | "ReferenceGrant")
            | ("traefik.io", "Middleware") => Phase::Configuration,
            (_, kind) if kind.ends_with("Policy") => Phase::Configuration,
            ("networking.k8s.io", "Ingress") => Phase::Route,
            ("gateway.networking.k8s.io", kind) if kind.ends_with("Route") => Phase::Route,
            _ => Phase::Workload,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::*;

    #[test]
    fn a_policy_precedes_its_route_and_configuration_its_workload() {
        let phases = [
            DEFINITION,
            NAMESPACE,
            ROLE,
            SECRET,
            SECURITY_POLICY,
            ROLE_BINDING,
            DEPLOYMENT,
            SERVICE,
            HTTP_ROUTE,
            INGRESS,
        ]
        .map(|k| Phase::of(&k) as u8);
        assert_eq!(phases, [0, 0, 1, 1, 1, 2, 3, 3, 4, 4]);
        assert_eq!(
            Phase::of(&GroupKind::new("example.com", "Widget")),
            Phase::Workload
        );
    }
}
