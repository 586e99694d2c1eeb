//! The Resource's instance or the volume that a Backup or a Restore names, and the pods that dump and load it.

use std::sync::Arc;

use api_types::{
    BackupSchedule, BackupScheduleSpec, Problem, Release, ReleaseSpec, Resource, ResourceSpec,
    given,
};
use hierarchy::View;
use k8s_openapi::api::core::v1::PodSpec;
use plan::data_format::{self, DataFormat};
use render::transfer;
use validation::{Dumpable, Instance};

/// Some data that is in use.
pub struct Data {
    pub schedule: Arc<BackupSchedule>,
    pub claim: String,
    /// `None` for a volume.
    resource: Option<Arc<Resource>>,
    environment: String,
}

impl Data {
    /// Fails for good if nothing has that name in that environment.
    pub fn find(
        view: &View,
        project: &str,
        environment: &str,
        name: &str,
    ) -> Result<Self, Problem> {
        let unknown = || {
            let cause = format!(
                "{project} has no data {name:?} in {environment}; pavane backup status lists what has"
            );
            Problem::invalid("spec.data", cause)
        };
        let schedule = view.get::<BackupScheduleSpec>(&plan::backup::schedule_name(
            view,
            project,
            environment,
            name,
        ));
        let schedule = schedule.ok_or_else(unknown)?;
        let resource = given(&schedule.spec.resource)
            .map(|name| view.get::<ResourceSpec>(name).ok_or_else(unknown));
        Ok(Self {
            claim: schedule.spec.claim.clone().ok_or_else(unknown)?,
            resource: resource.transpose()?,
            environment: view.environment_name(environment),
            schedule,
        })
    }

    /// The Release of a Resource's instance.
    pub fn release(&self, view: &View) -> Option<Arc<Release>> {
        view.get::<ReleaseSpec>(&plan::resource::release_name(
            self.resource.as_ref()?,
            &self.environment,
        ))
    }

    /// A Resource's instance as it is with the parameters of `format`, or with those that it runs with.
    fn dumpable(&self, view: &View, format: &DataFormat) -> Result<Option<Dumpable>, Problem> {
        let Some(resource) = &self.resource else {
            return Ok(None);
        };
        let mut all = self
            .release(view)
            .and_then(|release| data_format::of(&release))
            .unwrap_or_default();
        all.extend(format.clone());
        let resource = data_format::with(view, resource, &self.environment, &all);
        let dumpable = Instance::of(view, &resource, &self.environment)?.dumpable()?;
        let lacking = || Problem::invalid("its ResourceClass", "it has no spec.backup");
        dumpable.map(Some).ok_or_else(lacking)
    }

    /// The Secrets that a Resource's consumers read.
    pub fn secrets(&self, view: &View) -> Vec<String> {
        let instance = self
            .resource
            .as_ref()
            .and_then(|resource| Instance::of(view, resource, &self.environment).ok());
        instance
            .map(|instance| instance.secrets())
            .unwrap_or_default()
    }

    /// The text that ends a whole dump. It is empty where any may.
    pub fn ends_with(&self, view: &View) -> Result<String, Problem> {
        let dumpable = self.dumpable(view, &DataFormat::new())?;
        Ok(dumpable
            .and_then(|dumpable| dumpable.commands.ends_with)
            .unwrap_or_default())
    }

    /// The pod that dumps it while it is served, or else from the `stopped` claim.
    pub fn dump(
        &self,
        view: &View,
        image: &str,
        stopped: Option<&str>,
    ) -> Result<PodSpec, Problem> {
        Ok(match self.dumpable(view, &DataFormat::new())? {
            Some(instance) => {
                transfer::in_place_of(&instance.server, &instance.commands.dump, stopped)
            }
            None => transfer::archive(image, stopped.unwrap_or(&self.claim)),
        })
    }

    /// The pod that loads a dump into `claim`.
    pub fn load(
        &self,
        view: &View,
        image: &str,
        claim: &str,
        format: &DataFormat,
    ) -> Result<PodSpec, Problem> {
        Ok(match self.dumpable(view, format)? {
            Some(instance) => {
                transfer::in_place_of(&instance.server, &instance.commands.load, Some(claim))
            }
            None => transfer::unpack(image, claim),
        })
    }
}
