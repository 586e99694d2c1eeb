//! The ServiceAccount that each controller has on a plane, and its tokens. The broker mints them, or the plane's agent.

use std::{sync::LazyLock, time::Duration};

use api_types::{Problem, Reason};
use broker_proto::Grant;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::{Namespace, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding},
};
use kube::{
    Api, Client,
    api::{ApiResource, Patch, PatchParams},
};
use kube_cache::{describe, is_status, watch};
use serde_json::{Value, json};

const NAMESPACE: &str = "pavane-system";
/// Shorter than a call of the relay may take.
const TIMEOUT: Duration = Duration::from_secs(8);

/// The rules that a controller has on planes.
pub fn role(controller: &str) -> Option<&'static Value> {
    static ROLES: LazyLock<Value> = LazyLock::new(|| {
        serde_saphyr::from_str(include_str!("../../../../deploy/rbac/planes.yaml"))
            .expect("a test reads this file")
    });
    ROLES.get(controller)
}

/// A grant that holds only a token of `controller`'s account, which is made if need be.
pub async fn mint(client: &Client, controller: &str, lifetime: Duration) -> kube::Result<Grant> {
    ensure_account(client, controller).await?;
    token(client, NAMESPACE, controller, &[], lifetime).await
}

/// A grant that holds only a token of an account that exists.
pub async fn token(
    client: &Client,
    namespace: &str,
    account: &str,
    audiences: &[&str],
    lifetime: Duration,
) -> kube::Result<Grant> {
    let spec = TokenRequestSpec {
        audiences: audiences.iter().map(ToString::to_string).collect(),
        expiration_seconds: Some(lifetime.as_secs().cast_signed()),
        bound_object_ref: None,
    };
    let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
    let request = TokenRequest {
        spec,
        ..Default::default()
    };
    let minted = accounts
        .create_token_request(account, &Default::default(), &request)
        .await?
        .status;
    let minted =
        minted.ok_or_else(|| kube::Error::Service("the server's answer holds no token".into()))?;
    Ok(Grant {
        token: minted.token,
        expires_at: minted.expiration_timestamp.0.as_second(),
        ..Default::default()
    })
}

/// Bounds some requests to `server`, and says what their failure means. `fix` is the advice for too few rights.
pub async fn attempt<T>(
    server: &str,
    fix: &str,
    work: impl Future<Output = kube::Result<T>>,
) -> Result<T, Problem> {
    let silent = |_| {
        Problem::retry(
            Reason::PlaneUnreachable,
            format!("{server} gave no answer in {TIMEOUT:?}"),
        )
    };
    tokio::time::timeout(TIMEOUT, work)
        .await
        .map_err(silent)?
        .map_err(|error| match describe(&error) {
            _ if is_status(&error, 401) => Problem::retry(
                Reason::CredentialRefused,
                format!("{server} does not accept the stored credential"),
            ),
            cause if is_status(&error, 403) => {
                Problem::retry(Reason::CredentialRefused, format!("{cause}; {fix}"))
            }
            cause => Problem::retry(
                Reason::PlaneUnreachable,
                format!("can't reach {server}: {cause}"),
            ),
        })
}

async fn ensure_account(client: &Client, controller: &str) -> kube::Result<()> {
    let role_name = format!("pavane:{controller}");
    let binding = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role_name },
        "subjects": [{ "kind": "ServiceAccount", "name": controller, "namespace": NAMESPACE }],
    });
    ensure(
        client,
        watch::resource::<Namespace>(),
        "",
        NAMESPACE,
        json!({}),
    )
    .await?;
    // Where the control plane is on this cluster, it is the account of the controller's pods, and stays as it is.
    ensure(
        client,
        watch::resource::<ServiceAccount>(),
        NAMESPACE,
        controller,
        json!({}),
    )
    .await?;
    ensure(
        client,
        watch::resource::<ClusterRole>(),
        "",
        &role_name,
        json!({ "rules": role(controller) }),
    )
    .await?;
    ensure(
        client,
        watch::resource::<ClusterRoleBinding>(),
        "",
        &role_name,
        binding,
    )
    .await
}

/// Writes only where the object lacks `fields`, so that a renewal changes nothing on the plane.
async fn ensure(
    client: &Client,
    resource: ApiResource,
    namespace: &str,
    name: &str,
    mut fields: Value,
) -> kube::Result<()> {
    let api = watch::api(client, &resource, namespace);
    let found = api.get_opt(name).await?;
    if found.is_none_or(|found| {
        fields
            .as_object()
            .into_iter()
            .flatten()
            .any(|(key, value)| found.data[key] != *value)
    }) {
        fields["apiVersion"] = json!(resource.api_version);
        fields["kind"] = json!(resource.kind);
        fields["metadata"] =
            json!({ "name": name, "labels": { "app.kubernetes.io/managed-by": "pavane" } });
        api.patch(
            name,
            &PatchParams::apply("credential-broker").force(),
            &Patch::Apply(fields),
        )
        .await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::rbac::v1::PolicyRule;

    use super::*;

    #[test]
    fn only_the_release_controller_has_every_right() {
        for controller in [
            "release",
            "deployment",
            "endpoint",
            "project",
            "environment",
            "build",
        ] {
            let rules: Vec<PolicyRule> =
                api_types::decode(role(&format!("{controller}-controller")).unwrap()).unwrap();
            let open = rules
                .iter()
                .filter(|rule| json!(rule).to_string().contains('*'));
            let verbs = Vec::from_iter(open.flat_map(|rule| &rule.verbs));
            match controller {
                "release" => assert!(verbs.iter().any(|verb| *verb == "*")),
                // To see what a namespace holds before it is deleted.
                "project" => assert_eq!(verbs, ["list"]),
                _ => assert_eq!(verbs, [""; 0], "{controller}"),
            }
        }
        assert!(role("component-controller").is_none());
    }
}
