//! Backs up an organization's own objects to a plane's bucket, by a schedule.

use std::path::PathBuf;

use api_types::{
    BackupCause, BackupSchedule, BackupScheduleSpec, DataPlaneSpec, Problem, Reason, first_created,
    given, now,
};
use controller_runtime::{Cx, Ready};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::{restic::Restic, schedule::has_come, store};

/// No project can have this name.
const FOLDER: &str = "_platform";

pub struct Platform {
    pub restic: PathBuf,
    pub loopback_host: Option<String>,
}

impl Platform {
    /// Takes a backup if one is due. A failure is tried again with the usual backoff.
    pub async fn reconcile(
        &self,
        cx: &mut Cx<BackupScheduleSpec>,
        schedule: &BackupSchedule,
    ) -> Result<Ready, Problem> {
        let line = given(&schedule.spec.policy.schedule).unwrap_or_default();
        let due = |last: &Option<Time>| {
            let since = last.clone().or(first_created(&schedule.metadata))?;
            render::cron::next(line, "Etc/UTC", since.0)
        };
        cx.status.details.off_cluster = true;
        while let Some(next) = due(&cx.status.details.last_success) {
            cx.status.details.next = Some(Time(next));
            if !has_come(cx, next) {
                break;
            }
            let taken = self.back_up(cx, schedule).await;
            taken.map_err(|cause| Problem::retry(Reason::BackupFailed, format!("{cause:#}")))?;
            cx.status.details.last_success = Some(now());
        }
        Ok(Ready::new(
            Reason::BackupsOnSchedule,
            "the organization's objects go to the plane's bucket",
        ))
    }

    async fn back_up(
        &self,
        cx: &Cx<BackupScheduleSpec>,
        schedule: &BackupSchedule,
    ) -> anyhow::Result<()> {
        let maker = schedule.controller().map(|maker| maker.name.as_str());
        let plane = cx.named::<DataPlaneSpec>(maker.unwrap_or_default())?;
        let Some(mut bucket) = plane.spec.bucket().cloned() else {
            anyhow::bail!("DataPlane {} has no backups.s3", plane.name());
        };
        if let Some(host) = &self.loopback_host {
            bucket.endpoint = bucket
                .endpoint
                .replacen(&format!("//{host}:"), "//127.0.0.1:", 1);
        }
        let key = store::key(cx, None).await?;
        let path = format!("{}/{FOLDER}", cx.namespace());
        let restic = Restic {
            program: self.restic.clone(),
            variables: store::variables(cx, Some(&bucket), &path, &key).await?,
        };
        let objects = operations::platform::capture(&cx.write.client, Some(cx.namespace())).await?;
        let keep = schedule.spec.policy.keep.clone().unwrap_or_default();
        let save = move || {
            restic.open_or_create()?;
            restic.save(objects.as_slice(), BackupCause::Scheduled, &keep)
        };
        tokio::task::spawn_blocking(save).await?.map(drop)
    }
}
