//! The order of kinds.

use crate::GroupKind;

/// Objects are applied in this order, and deleted in the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wave {
    Foundation,
    Configuration,
    /// Only an administrator may bind a role that does not exist yet.
    Binding,
    Workload,
    Route,
}

impl Wave {
    pub const ALL: [Wave; 5] = [Wave::Foundation, Wave::Configuration, Wave::Binding, Wave::Workload, Wave::Route];

    pub fn of(kind: &GroupKind) -> Self {
        match (&*kind.group, &*kind.kind) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Wave::Foundation,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Wave::Binding,
            ("", "ServiceAccount" | "ConfigMap" | "Secret" | "ResourceQuota" | "LimitRange" | "PersistentVolume")
            | ("", "PersistentVolumeClaim")
            | ("rbac.authorization.k8s.io" | "scheduling.k8s.io" | "storage.k8s.io" | "policy", _)
            | (_, "SecretProviderClass" | "HTTPRouteFilter" | "ReferenceGrant")
            | ("traefik.io", "Middleware") => Wave::Configuration,
            (_, kind) if kind.ends_with("Policy") => Wave::Configuration,
            ("networking.k8s.io", "Ingress") => Wave::Route,
            ("gateway.networking.k8s.io", kind) if kind.ends_with("Route") => Wave::Route,
            _ => Wave::Workload,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::*;

    #[test]
    fn a_policy_precedes_its_route_and_configuration_its_workload() {
        let waves = [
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
        .map(|k| Wave::of(&k) as u8);
        assert_eq!(waves, [0, 0, 1, 1, 1, 2, 3, 3, 4, 4]);
        assert_eq!(Wave::of(&GroupKind::new("example.com", "Widget")), Wave::Workload);
    }
}
