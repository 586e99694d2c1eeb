//! A `preDeploy` hook in production starts only once the data that it uses is backed up.

use api_types::{BackupSpec, Problem, Spec, labels, text};
use controller_runtime::Cx;
use render::hooks::When;

use crate::{DesiredState, Engine, ObjectKey, kinds};

impl Engine {
    /// Asks for the backups that a hook among these objects needs, and holds its Job back until they have succeeded.
    /// The caller watches Backups and BackupSchedules.
    pub async fn back_up_before_hooks<S: Spec>(
        &self,
        cx: &Cx<S>,
        desired_state: &mut DesiredState,
    ) -> Result<(), Problem> {
        let Some(home) = desired_state.own_namespaces.first() else {
            return Ok(());
        };
        for (_, job) in &desired_state.objects {
            let is_a_hook = job["kind"] == "Job"
                && job["metadata"]["annotations"][labels::ONCE] == "true"
                && When::of_object(job) == Some(When::PreDeploy);
            if !is_a_hook {
                continue;
            }
            let key = ObjectKey::new(kinds::JOB, &home.namespace, text(&job["metadata"]["name"]));
            let occasion = format!(
                "{key}/{}/{:?}",
                cx.summary.uid, cx.status.observed_generation
            );
            let backups = plan::backup::before_hook(cx, &cx.summary, job, &occasion);
            if backups.is_empty() {
                continue;
            }
            let cluster = self.open(cx, &desired_state.plane).await?;
            if self.look(cx, &cluster, &key, false).await?.is_some() {
                continue;
            }
            let mut waits = Vec::new();
            for backup in backups {
                if cx.get::<BackupSpec>(backup.name()).is_none() {
                    cx.write.ensure(None, &backup).await?;
                }
                waits.extend(plan::backup::check_backed_up(cx, &backup).err());
            }
            if let Err(problem) = Problem::join(waits) {
                desired_state.waiting.push((key, problem));
            }
        }
        Ok(())
    }
}
