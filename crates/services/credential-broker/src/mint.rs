//! Grants for a plane whose credential is stored.

use std::time::Duration;

use api_types::Problem;
use broker_proto::Grant;
use controller_runtime::describe;
use kube::Client;

use crate::stored::invalid;

/// Trades the stored credential for a token of `controller`'s account, or checks it and passes it on.
pub async fn grant(
    stored: Grant,
    controller: &str,
    lifetime: Option<Duration>,
) -> Result<Grant, Problem> {
    let config = dataplane_client::config_of(&stored).map_err(invalid)?;
    let client =
        Client::try_from(config).map_err(|error| invalid(format!("auth: {}", describe(&error))))?;
    let server = stored.server.clone();
    let work = async {
        let Some(lifetime) = lifetime else {
            // Unlike the version, the groups are shown only to a caller that the server knows.
            return client.list_core_api_versions().await.map(|_| stored);
        };
        let minted = dataplane_client::accounts::mint(&client, controller, lifetime).await?;
        Ok(Grant {
            server: stored.server,
            ca: stored.ca,
            ..minted
        })
    };
    let fix = "give the stored credential more rights, or set spec.kubernetesCluster.passthrough";
    dataplane_client::accounts::attempt(&server, fix, work).await
}
