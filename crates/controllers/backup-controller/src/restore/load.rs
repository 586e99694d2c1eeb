//! The steps of a Restore that move dumps.

use api_types::{
    BackupCause, BackupSpec, BackupStore, Object, Problem, Reason, Remedy, Restore, given, names,
};
use render::transfer::ProjectSide;

use super::{Step, own_claim};
use crate::{
    claims::create_unless_there,
    store,
    transfer::{Stream, failure},
};

/// The name of the Backup that a Restore takes of the old data, once that is stopped or while it is served.
pub fn own_backup(restore: &Restore, is_stopped: bool) -> String {
    let unique = names::digest(api_types::first_uid(&restore.metadata), 4);
    names::limited(
        63,
        &[
            restore.name(),
            &unique,
            if is_stopped { "before" } else { "trial" },
        ],
    )
}

impl Step<'_> {
    /// `Ok` once the data that is there is backed up.
    pub async fn back_up(&mut self, is_stopped: bool) -> Result<(), Problem> {
        let name = own_backup(self.restore, is_stopped);
        let Some(backup) = self.cx.get::<BackupSpec>(&name) else {
            let spec = &self.restore.spec;
            let spec = BackupSpec {
                owner: spec.owner.clone(),
                environment: spec.environment.clone(),
                data: spec.data.clone(),
                cause: Some(BackupCause::BeforeRestore),
                stopped_claim: is_stopped.then(|| own_claim(self.restore, "old")),
            };
            self.cx
                .write
                .ensure(None, &Object::new(self.restore.org(), &name, spec))
                .await?;
            return Err(crate::claims::waiting(format!("Backup {name}")));
        };
        // No person can give a Backup that cause, so none can slip an upload in under this name.
        if backup.spec.cause != Some(BackupCause::BeforeRestore) {
            return Err(failure(format!("somebody else has made a Backup {name}")));
        }
        let run = &backup.status.details;
        match &run.failure {
            _ if !run.has_ended() => Err(Problem::progressing(
                Reason::BackupInProgress,
                format!("waiting for Backup {name}"),
            )),
            Some(cause) => Err(failure(format!("Backup {name} failed: {cause}"))),
            None => Ok(()),
        }
    }

    /// After the switch a failure here fails nothing: the old claim then stays.
    pub async fn back_up_old(&mut self) -> Result<(), Problem> {
        let is_needed = self.restore.spec.current;
        if self.cx.status.details.old_volume.is_none() && !is_needed {
            return Ok(());
        }
        match self.back_up(true).await {
            Err(problem) if problem.remedy == Remedy::Edit && !is_needed => {
                self.cx.status.details.old_not_backed_up = Some(problem.message);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The store to read, and the snapshot there unless it is the newest.
    fn source(&self, is_a_trial: bool) -> Result<(BackupStore, Option<String>), Problem> {
        let spec = &self.restore.spec;
        let project = &spec.owner.project_name;
        let own = spec.current.then(|| own_backup(self.restore, !is_a_trial));
        let Some(name) = own.as_deref().or(given(&spec.backup)) else {
            return Ok((
                store::of(self.cx, project, spec.source(), &spec.data).map_err(failure)?,
                None,
            ));
        };
        // Admission has checked who may read that environment's data, so the Backup must be of that.
        let all = plan::backup::backups(self.cx, project, spec.source(), &spec.data);
        let found = all
            .iter()
            .find(|backup| backup.name() == name && backup.status.details.has_succeeded());
        let cause = format!(
            "{} in {} has no Backup {name:?} that has succeeded",
            spec.data,
            spec.source()
        );
        let run = found
            .ok_or(Problem::invalid("spec.backup", cause))?
            .status
            .details
            .clone();
        Ok((
            run.store.unwrap_or_default(),
            run.snapshot.map(|snapshot| snapshot.id),
        ))
    }

    async fn fetch(&mut self, is_a_trial: bool, project_side: ProjectSide) -> Result<(), Problem> {
        let (store, snapshot) = self.source(is_a_trial)?;
        let snapshot = snapshot.map(|id| format!("--snapshot={id}"));
        self.cx.status.details.run.store = Some(store.clone());
        let stream = Stream {
            purpose: if is_a_trial { "trial" } else { "restore" },
            store,
            store_arguments: ["fetch".to_owned()].into_iter().chain(snapshot).collect(),
            project_side,
            backs_up: None,
        };
        self.cx.status.details.run.snapshot =
            Some(self.transfers.run(self.cx, &self.site, stream).await?);
        Ok(())
    }

    /// `Ok` once the command line has read the dump.
    pub async fn download(&mut self) -> Result<(), Problem> {
        self.fetch(false, ProjectSide::CommandLine).await
    }

    /// `Ok` once a new claim holds the data.
    pub async fn load(&mut self, is_a_trial: bool) -> Result<(), Problem> {
        let data = self.data()?;
        let name = own_claim(self.restore, "new");
        let pod = data.load(
            self.cx,
            &self.transfers.image,
            &name,
            &self.restore.spec.parameters,
        )?;
        self.source(is_a_trial)?;
        let claim = self.claim_beside(&self.model(&data.claim).await?, &name);
        let created =
            create_unless_there(&self.site.cluster, &self.site.home.namespace, &claim).await;
        // A quota may leave no room for it, and the data may be stopped.
        created.map_err(|problem| {
            if problem.reason == Reason::RequestFailed {
                failure(problem)
            } else {
                problem
            }
        })?;
        self.fetch(is_a_trial, ProjectSide::Load(pod)).await?;
        let loaded = self.site.claims().get(&name).await?.unwrap_or_default();
        let volume = self.site.claims().volume(&loaded).await?;
        self.cx.status.details.new_volume =
            Some(volume.ok_or(failure(format!("the claim {name} has no volume")))?);
        Ok(())
    }
}
