//! Tokens for the ServiceAccount that each controller has on a plane.

use std::{sync::LazyLock, time::Duration};

use api_types::{Problem, Reason};
use broker_proto::Grant;
use controller_kit::{describe, is_status, watch};
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::{Namespace, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding},
};
use kube::{
    Api, Client,
    api::{ApiResource, Patch, PatchParams},
};
use serde_json::{Value, json};

use crate::stored::invalid;

const NAMESPACE: &str = "pavane-system";
const TIMEOUT: Duration = Duration::from_secs(10);

/// The rules that a controller has on planes.
pub fn role(controller: &str) -> Option<&'static Value> {
    static ROLES: LazyLock<Value> = LazyLock::new(|| {
        serde_saphyr::from_str(include_str!("../../../deploy/rbac/planes.yaml")).expect("a test reads this file")
    });
    ROLES.get(controller)
}

/// Trades the stored credential for a token of `controller`'s account, or checks it and passes it on.
pub async fn grant(stored: Grant, controller: &str, lifetime: Option<Duration>) -> Result<Grant, Problem> {
    let config = dataplane_client::config_of(&stored).map_err(invalid)?;
    let client = Client::try_from(config).map_err(|error| invalid(format!("auth: {}", describe(&error))))?;
    let server = stored.server.clone();
    let attempt = async {
        let Some(lifetime) = lifetime else {
            // Unlike the version, the groups are shown only to a caller that the server knows.
            return client.list_core_api_versions().await.map(|_| stored);
        };
        ensure_account(&client, controller).await?;
        let spec =
            TokenRequestSpec { expiration_seconds: Some(lifetime.as_secs().cast_signed()), ..Default::default() };
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), NAMESPACE);
        let request = TokenRequest { spec, ..Default::default() };
        let minted = accounts.create_token_request(controller, &Default::default(), &request).await?.status;
        let no_token = || kube::Error::Service("the server's answer holds no token".into());
        let minted = minted.ok_or_else(no_token)?;
        let expires_at = minted.expiration_timestamp.0.as_second();
        Ok(Grant { server: stored.server, ca: stored.ca, token: minted.token, expires_at, ..Default::default() })
    };
    let silent = |_| Problem::retry(Reason::PlaneUnreachable, format!("{server} gave no answer in {TIMEOUT:?}"));
    tokio::time::timeout(TIMEOUT, attempt).await.map_err(silent)?.map_err(|error| match describe(&error) {
        _ if is_status(&error, 401) => {
            Problem::retry(Reason::CredentialRefused, format!("{server} does not accept the stored credential"))
        }
        cause if is_status(&error, 403) => Problem::retry(
            Reason::CredentialRefused,
            format!("{cause}; give the stored credential more rights, or set spec.kubernetesCluster.passthrough"),
        ),
        cause => Problem::retry(Reason::PlaneUnreachable, format!("can't reach {server}: {cause}")),
    })
}

async fn ensure_account(client: &Client, controller: &str) -> kube::Result<()> {
    let role_name = format!("pavane:{controller}");
    let binding = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role_name },
        "subjects": [{ "kind": "ServiceAccount", "name": controller, "namespace": NAMESPACE }],
    });
    ensure(client, watch::resource::<Namespace>(), "", NAMESPACE, json!({})).await?;
    let unmounted = json!({ "automountServiceAccountToken": false });
    ensure(client, watch::resource::<ServiceAccount>(), NAMESPACE, controller, unmounted).await?;
    ensure(client, watch::resource::<ClusterRole>(), "", &role_name, json!({ "rules": role(controller) })).await?;
    ensure(client, watch::resource::<ClusterRoleBinding>(), "", &role_name, binding).await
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
    if found.is_none_or(|found| fields.as_object().into_iter().flatten().any(|(key, value)| found.data[key] != *value))
    {
        fields["apiVersion"] = json!(resource.api_version);
        fields["kind"] = json!(resource.kind);
        fields["metadata"] = json!({ "name": name, "labels": { "app.kubernetes.io/managed-by": "pavane" } });
        api.patch(name, &PatchParams::apply("credential-broker").force(), &Patch::Apply(fields)).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::rbac::v1::PolicyRule;

    use super::*;

    #[test]
    fn only_the_release_controller_has_every_right() {
        for controller in ["release", "deployment", "endpoint", "project", "environment", "build"] {
            let rules: Vec<PolicyRule> = api_types::decode(role(&format!("{controller}-controller")).unwrap()).unwrap();
            let open = rules.iter().filter(|rule| json!(rule).to_string().contains('*'));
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
