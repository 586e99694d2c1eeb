//! The way into the console of `pavane dev` and `pavane up`.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow};
use api_server::sessions::{self, Sessions};
use sandbox::write_private;
use serde_json::json;

use super::services::{self, token};
use crate::cluster::Cluster;

/// It is not the services' namespace, since nobody may act as an account of that.
const NAMESPACE: &str = "pavane-console";
const ACCOUNT: &str = "administrator";
const LINK_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Makes an administrator of every organization, and writes their token and the URL. Gives a link that signs them in once.
pub async fn open(control: &Cluster, root: &Path, address: &str) -> Result<String> {
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": { "name": NAMESPACE },
        "roleRef": { "kind": "ClusterRole", "name": "pavane-admin" },
        "subjects": [{ "kind": "ServiceAccount", "name": ACCOUNT, "namespace": NAMESPACE }],
    });
    for manifest in [
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE } }),
        json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": ACCOUNT, "namespace": NAMESPACE } }),
        binding,
    ] {
        control.apply(&manifest).await?;
    }
    let token = token(control, NAMESPACE, ACCOUNT, &[]).await?;
    write_private(&root.join("console.token"), format!("{token}\n"))?;
    write_private(&root.join("console.url"), format!("http://{address}\n"))?;
    let secret = &sessions::random()?[..16];
    Sessions::new(control.client.clone(), services::NAMESPACE, LINK_LIFETIME)
        .allow(&sessions::code_of(secret), &token)
        .await
        .map_err(|failure| anyhow!(failure.error))?;
    Ok(format!("http://{address}/login#code={secret}"))
}
