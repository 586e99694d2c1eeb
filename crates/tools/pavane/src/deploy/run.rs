//! The run of a folder's Build: it is sent the archive, and its output is printed.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use api_types::{Build, BuildSpec};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{AttachParams, ListParams, LogParams},
};
use operations::{
    ControlPlane,
    logs::{self, Container},
};
use tokio::io::AsyncWriteExt;

use crate::{
    cluster::{Target, refused},
    output::{note, printable},
};

/// A login lets nobody watch a plane.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// Waits until the step of this name has begun, or with no name the first that the status lists. `false` if it
/// never will.
async fn begun(pods: &Api<Pod>, selector: &str, step: Option<&str>) -> Result<bool> {
    let mut told = None;
    loop {
        let found = pods
            .list(&ListParams::default().labels(selector))
            .await
            .map_err(refused)?;
        let status = found
            .items
            .into_iter()
            .find_map(|pod| pod.status)
            .unwrap_or_default();
        let mut steps = status
            .init_container_statuses
            .iter()
            .chain(&status.container_statuses)
            .flatten();
        let state = steps
            .find(|found| step.is_none_or(|name| name == found.name))
            .and_then(|step| step.state.clone())
            .unwrap_or_default();
        if state.running.is_some() || state.terminated.is_some() {
            return Ok(true);
        }
        if status.phase.as_deref() == Some("Failed") {
            return Ok(false);
        }
        let unplaced = status
            .conditions
            .into_iter()
            .flatten()
            .find(|found| found.type_ == "PodScheduled");
        let cause = state
            .waiting
            .and_then(|waiting| waiting.message)
            .or(unplaced.and_then(|found| found.message));
        if let Some(cause) = cause.filter(|cause| told.as_ref() != Some(cause)) {
            note(format!("… {}", printable(told.insert(cause))));
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

/// The Build, if it has a run.
pub fn with_run(plane: &ControlPlane, name: &str) -> Option<Arc<Build>> {
    let build = plane.read.get::<BuildSpec>(name);
    build.filter(|build| build.status.details.inventory.plane.is_some())
}

async fn started(plane: &ControlPlane, name: &str) -> Arc<Build> {
    loop {
        if let Some(build) = with_run(plane, name) {
            return build;
        }
        plane.change().await;
    }
}

async fn print(step: &Container) -> Result<()> {
    let following = LogParams {
        follow: true,
        ..Default::default()
    };
    let print = |line: &str| {
        if !line.starts_with("pavane-result ") {
            note(format!("  {}", printable(line.trim_end())));
        }
    };
    step.read(following, print).await
}

/// Ends with the run's last step. It fails only if the archive could not be sent.
pub async fn serve(
    target: &Target,
    plane: &ControlPlane,
    build: &str,
    archive: &[u8],
) -> Result<()> {
    let run = logs::of_build(plane, &*started(plane, build).await)?;
    let client = target
        .connect_to(&run.server)
        .await
        .context("sign in with pavane login, which takes the folder to the build plane")?
        .client;
    let pods = Api::<Pod>::namespaced(client.clone(), &run.namespace);
    if !begun(&pods, &run.selector, None).await? {
        return Ok(());
    }
    let steps = run.containers(plane, client, &plane.client).await?;
    let first = steps.first().context("the run has no step")?;
    if !begun(&pods, &run.selector, Some(&first.name)).await? {
        return Ok(());
    }
    let input = AttachParams::default()
        .container(&first.name)
        .stdin(true)
        .stdout(false)
        .stderr(false)
        .max_stdin_buf_size(1 << 20);
    // The connection stays open until the step has read all of it.
    let mut attached = pods
        .attach(&first.pod, &input)
        .await
        .map_err(refused)
        .context("can't upload the folder")?;
    let mut input = attached.stdin().context("the step takes no input")?;
    input
        .write_all(archive)
        .await
        .context("the upload was cut off")?;
    for step in &steps {
        let printed = async {
            if begun(&pods, &run.selector, Some(&step.name)).await? {
                print(step).await
            } else {
                Ok(())
            }
        };
        if let Err(error) = printed.await {
            note(format!("warning: {error:#}"));
        }
    }
    Ok(())
}
