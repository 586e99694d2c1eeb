//! Carries a dump between the caller and the pod of an upload or a download, as a command in that pod.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use api_types::{Kind, Transferred, decode, labels, names};
use hierarchy::Summary;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, ResourceExt,
    api::{AttachParams, AttachedProcess, ListParams},
};
use render::transfer::{PROGRAM, TRANSFER};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use crate::{Change, ControlPlane, Outcome, refused, rights};

/// Where the dump of an upload or a download passes.
pub struct Passage {
    /// The address of the plane.
    pub server: String,
    /// The project's namespace there.
    pub namespace: String,
}

impl Passage {
    /// Fails where the environment needs an approval that the caller can't give, as a command there does.
    pub async fn of(plane: &ControlPlane, about: &Summary) -> Result<Self> {
        let (read, lineage) = (&plane.read, &about.lineage);
        let environment = plane.named(Kind::Environment, &lineage.environment)?;
        rights::check_approver(plane, &lineage.project, &environment).await?;
        Ok(Self {
            server: read
                .main_target(&lineage.environment)?
                .plane
                .spec
                .kubernetes_cluster
                .server
                .clone(),
            namespace: names::project_namespace(
                read.namespace(),
                &lineage.project,
                &environment.logical_name,
            ),
        })
    }

    /// Waits for the pod of the Backup or the Restore, and starts the step there.
    async fn enter(
        &self,
        plane: &ControlPlane,
        client: &Client,
        about: &Summary,
        step: &[&str],
    ) -> Result<AttachedProcess> {
        let pods = Api::<Pod>::namespaced(client.clone(), &self.namespace);
        let mut was_known = false;
        let pod = loop {
            let run: Transferred = decode(&plane.manifest(about)["status"]).unwrap_or_default();
            if let Some(cause) = run.failure {
                bail!("{about} failed: {cause}");
            }
            ensure!(
                !run.has_ended(),
                "{about} has ended with no pod to pass the dump through, as a simulated one does"
            );
            let is_known = !plane.manifest(about).is_null();
            ensure!(is_known || !was_known, "{about} was deleted");
            was_known = is_known;
            if let Some(job) = run
                .inventory
                .resources
                .iter()
                .find(|record| record.id == TRANSFER)
            {
                let own = format!("{}={}", labels::TRANSFER, job.name);
                let running = ListParams::default()
                    .labels(&own)
                    .fields("status.phase=Running");
                if let Some(pod) = pods.list(&running).await.map_err(refused)?.items.pop() {
                    break pod;
                }
            }
            let _ = tokio::time::timeout(Duration::from_secs(1), plane.change()).await;
        };
        let params = AttachParams::default()
            .container(TRANSFER)
            .stdin(true)
            .max_stdout_buf_size(1 << 20)
            .max_stdin_buf_size(1 << 20);
        pods.exec(&pod.name_any(), [&PROGRAM, step].concat(), &params)
            .await
            .map_err(refused)
    }

    /// Sends the dump of an upload, which has this many bytes. `Ok` once it counts as a backup.
    pub async fn send(
        &self,
        plane: &ControlPlane,
        client: &Client,
        upload: &Change,
        mut dump: impl AsyncRead + Unpin,
        bytes: u64,
    ) -> Result<String> {
        let mut step = self
            .enter(
                plane,
                client,
                &upload.about,
                &["upload", &format!("--bytes={bytes}")],
            )
            .await?;
        let mut input = step.stdin().context("the step takes no input")?;
        let streamed = match tokio::io::copy(&mut dump, &mut input).await {
            Ok(sent) if sent == bytes => finish(step).await,
            outcome => {
                drop((input, step));
                Err(anyhow!(
                    "the upload was cut off: {}",
                    outcome
                        .err()
                        .map_or("it was too short".into(), |error| error.to_string())
                ))
            }
        };
        conclude(plane, upload, streamed).await
    }

    /// Writes the dump of a download. It is whole only if this succeeds.
    pub async fn receive(
        &self,
        plane: &ControlPlane,
        client: &Client,
        download: &Change,
        mut to: impl AsyncWrite + Unpin,
    ) -> Result<String> {
        let mut step = self
            .enter(plane, client, &download.about, &["download"])
            .await?;
        tokio::io::copy(
            &mut step.stdout().context("the step has no output")?,
            &mut to,
        )
        .await?;
        conclude(plane, download, finish(step).await).await
    }
}

async fn finish(mut step: AttachedProcess) -> Result<()> {
    let status = step.take_status().context("the plane gave no status")?;
    let mut said = String::new();
    if let Some(mut errors) = step.stderr() {
        errors.read_to_string(&mut said).await?;
    }
    let status = status
        .await
        .context("the connection ended before the dump did")?;
    ensure!(
        status.status.as_deref() == Some("Success"),
        "{}",
        said.trim()
    );
    Ok(())
}

/// The message of the object's end. After a failure it knows more of the cause than the stream does.
async fn conclude(plane: &ControlPlane, change: &Change, streamed: Result<()>) -> Result<String> {
    let patience = Duration::from_secs(if streamed.is_ok() { 3600 } else { 20 });
    match change.follow(plane, patience, |_| ()).await {
        Outcome::Done(message) => streamed.map(|()| message),
        Outcome::Stalled(problem) => Err(problem.within(&change.about).into()),
        Outcome::TimedOut(last) => {
            streamed.and(Err(anyhow!("{} has not ended: {last}", change.about)))
        }
    }
}
