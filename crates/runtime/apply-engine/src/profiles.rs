//! The profiles of the controllers whose objects `pavane render` shows.

use controller_runtime::Topic;

use crate::{GroupKind, Labels, Profile, kinds::*};

/// The profile of `release-controller`.
pub static RELEASES: Profile = Profile::new(
    "release-controller",
    "release",
    &[
        SERVICE,
        CONFIG_MAP,
        SECRET,
        SERVICE_ACCOUNT,
        NAMESPACE,
        CLAIM,
        DEPLOYMENT,
        STATEFUL_SET,
        JOB,
        CRON_JOB,
        AUTOSCALER,
        DISRUPTION_BUDGET,
        NETWORK_POLICY,
        INGRESS,
        ROLE,
        ROLE_BINDING,
        CLUSTER_ROLE,
        CLUSTER_ROLE_BINDING,
        HTTP_ROUTE,
        GATEWAY,
        SECURITY_POLICY,
        TRAFFIC_POLICY,
        ROUTE_FILTER,
        MIDDLEWARE,
        AUTH_POLICY,
        CILIUM_POLICY,
        SECRET_PROVIDER,
    ],
);

/// The kinds that an Endpoint may have on a plane.
pub const ENDPOINT_KINDS: &[GroupKind] = &[
    HTTP_ROUTE,
    GRPC_ROUTE,
    SECURITY_POLICY,
    TRAFFIC_POLICY,
    MIDDLEWARE,
    AUTH_POLICY,
    GATEWAY,
    CERTIFICATE,
    ACME_CERTIFICATE,
    BACKEND_TLS_POLICY,
    SERVICE,
    ENDPOINT_SLICE,
];

/// The profile of `endpoint-controller`.
pub static ENDPOINTS: Profile = Profile::new("endpoint-controller", "endpoint", ENDPOINT_KINDS);

/// The kinds that a Deployment may have on a plane.
pub const DEPLOYMENT_KINDS: &[GroupKind] = &[
    CONFIG_MAP,
    SECRET_PROVIDER,
    CRON_JOB,
    DEPLOYMENT,
    SERVICE,
    AUTOSCALER,
    CLAIM,
    JOB,
    DISRUPTION_BUDGET,
    SERVICE_ACCOUNT,
];

/// The profile of `deployment-controller`.
pub static DEPLOYMENTS: Profile = Profile {
    selector: Some(|organization| {
        format!(
            "managed-by={},organization-name={organization}",
            plan::MANAGED_BY
        )
    }),
    claim,
    ..Profile::new("deployment-controller", "deployment", DEPLOYMENT_KINDS)
};

/// An object with a Deployment's labels is that Deployment's, whoever made it.
fn claim(labels: &Labels) -> Option<Topic> {
    const KEYS: [&str; 8] = [
        "organization-name",
        "project-name",
        "environment-name",
        "component-name",
        "deployment-track-name",
        "deployment-name",
        "belong-to",
        "managed-by",
    ];
    KEYS.iter()
        .map(|key| labels.get(*key))
        .collect::<Option<Vec<_>>>()
        .map(Topic::of)
}
