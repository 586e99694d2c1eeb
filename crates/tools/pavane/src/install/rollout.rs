//! Applies the releases of one stage, waits for their pods, and takes back an upgrade whose pods don't come.

use std::time::Duration;

use anyhow::{Result, bail};
use apply_engine::Trouble;
use k8s_openapi::{
    api::{
        apps::v1::Deployment,
        core::v1::{Pod, Secret},
    },
    jiff::Timestamp,
};
use kube::{Api, ResourceExt, api::ListParams, core::Selector};
use serde_json::json;
use tokio::time::Instant;

use super::{helm::Helm, releases::Release};
use crate::{
    cluster::{Cluster, refused},
    output::{note, printable},
};

const POLL: Duration = Duration::from_secs(1);
/// Helm needs a few seconds for a release, since it waits for no pod here.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

/// Gives the revision that is in force. Helm refuses a release that it was killed in, until that revision's record is gone.
async fn recover(cluster: &Cluster, release: &Release) -> Result<Option<String>> {
    let records = Api::<Secret>::namespaced(cluster.client.clone(), &release.namespace);
    let with = async |status: &str| {
        let selector = format!("owner=helm,name={},status in ({status})", release.name);
        records
            .list_metadata(&ListParams::default().labels(&selector))
            .await
            .map_err(refused)
    };
    while let Some(record) = with("pending-install,pending-upgrade,pending-rollback")
        .await?
        .items
        .pop()
    {
        let began = record
            .creation_timestamp()
            .map_or(Timestamp::MIN, |time| time.0);
        if began + ABANDONED_AFTER < Timestamp::now() {
            records
                .delete(&record.name_any(), &Default::default())
                .await
                .map_err(refused)?;
        }
        tokio::time::sleep(POLL).await;
    }
    let deployed = with("deployed").await?.items.pop();
    Ok(deployed.and_then(|record| record.labels().get("version").cloned()))
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    let wanted = deployment
        .spec
        .as_ref()
        .and_then(|spec| spec.replicas)
        .unwrap_or(1);
    deployment.status.as_ref().is_some_and(|status| {
        let counts = [
            status.replicas,
            status.updated_replicas,
            status.available_replicas,
        ];
        status.observed_generation >= deployment.metadata.generation
            && counts.map(Option::unwrap_or_default) == [wanted; 3]
    })
}

async fn cause(cluster: &Cluster, deployment: &Deployment) -> Result<String> {
    let pods = Api::<Pod>::namespaced(
        cluster.client.clone(),
        &deployment.namespace().unwrap_or_default(),
    );
    let selector = Selector::try_from(deployment.spec.clone().unwrap_or_default().selector)?;
    let listed = pods
        .list(&ListParams::default().labels_from(&selector))
        .await
        .map_err(refused)?;
    let troubled = listed.iter().find_map(|pod| {
        let trouble = Trouble::in_status(&json!(pod.status))?;
        let pod = format!("-n {} {}", pod.namespace()?, pod.name_any());
        Some(format!(
            "{}: {} (kubectl logs {pod})",
            trouble.reason,
            printable(&trouble.message)
        ))
    });
    Ok(format!(
        "{}: {}",
        deployment.name_any(),
        troubled.unwrap_or("its pods are not ready".into())
    ))
}

/// Each release that has a Deployment which is not rolled out, with the cause.
async fn unready<'a>(
    cluster: &Cluster,
    stage: &'a [Release],
) -> Result<Vec<(&'a Release, String)>> {
    let by_helm = ListParams::default().labels("app.kubernetes.io/managed-by=Helm");
    let deployments = Api::<Deployment>::all(cluster.client.clone())
        .list(&by_helm)
        .await
        .map_err(refused)?;
    let mut all = Vec::new();
    for deployment in deployments
        .iter()
        .filter(|deployment| !is_rolled_out(deployment))
    {
        let owner = ["name", "namespace"].map(|part| {
            deployment
                .annotations()
                .get(&format!("meta.helm.sh/release-{part}"))
        });
        if let Some(release) = stage
            .iter()
            .find(|release| owner == [Some(&release.name), Some(&release.namespace)])
        {
            all.push((release, cause(cluster, deployment).await?));
        }
    }
    Ok(all)
}

/// The old pods serve until the new ones are ready, so they still do when this fails.
pub async fn run(
    cluster: &Cluster,
    helm: &Helm,
    stage: &[Release],
    timeout: Duration,
) -> Result<()> {
    let mut earlier = Vec::new();
    let mut failed = Vec::new();
    for release in stage {
        earlier.push((release, recover(cluster, release).await?));
        if let Err(error) = helm.apply(release) {
            failed.push((release, format!("{}: {error:#}", release.name)));
            break;
        }
    }
    let deadline = Instant::now() + timeout;
    if failed.is_empty() {
        failed = unready(cluster, stage).await?;
        while !failed.is_empty() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
            failed = unready(cluster, stage).await?;
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    for (release, revision) in earlier {
        if let Some(revision) =
            revision.filter(|_| failed.iter().any(|(found, _)| *found == release))
        {
            note(match helm.roll_back(release, &revision) {
                Ok(()) => format!("{} is back at its revision {revision}.", release.name),
                Err(error) => format!(
                    "{} could not go back to its revision {revision}: {error:#}",
                    release.name
                ),
            });
        }
    }
    let causes = String::from_iter(failed.iter().map(|(_, cause)| format!("\n  {cause}")));
    bail!(
        "it stopped here, and what served before still does. Mend this, and run it again:{causes}"
    )
}
