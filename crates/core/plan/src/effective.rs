//! What a component is asked to run in one environment, and which object asks for each part.

use std::collections::BTreeMap;

use api_types::{Application, Connection, Owner, WorkloadTemplate};
use hierarchy::{Summary, View};

use crate::{
    Placement,
    pipeline::{merge::effective_application, settings::OwnSettings},
};

/// What has been promoted to an environment.
pub struct Promoted {
    pub workload: WorkloadTemplate,
    pub class_name: Option<String>,
    /// After the name of what states it.
    pub application: (String, Option<Application>),
}

/// What a component is asked to run in one environment.
pub struct Effective {
    /// In the track flow: one container, whose image is not given.
    pub workload: WorkloadTemplate,
    pub class_name: Option<String>,
    /// Each `application` with the object that states it, the weakest first.
    pub layers: Vec<(String, Application)>,
    /// The layers, merged.
    pub application: Application,
}

impl Effective {
    /// Gathers it from a placement and its environment's settings.
    pub fn of(view: &View, summary: &Summary, placement: &Placement) -> Self {
        let lineage = &summary.lineage;
        let Promoted {
            workload,
            class_name,
            application: promoted,
        } = placement.promoted(view, summary);
        let owner = Owner::new(&lineage.project, &lineage.component);
        let own = OwnSettings::of(
            view,
            &owner,
            &lineage.environment,
            placement.own_application(),
        );
        let application = effective_application(promoted.1.as_ref(), &own.application);
        let settings = own.source.map(|found| {
            (
                format!("ComponentSettings {}", found.name()),
                found.spec.application.clone(),
            )
        });
        let layers = [
            Some(promoted),
            settings,
            Some((summary.to_string(), placement.own_application().cloned())),
        ];
        Self {
            application,
            workload,
            class_name: class_name.map(|promoted| own.class_name.unwrap_or(promoted)),
            layers: layers
                .into_iter()
                .flatten()
                .filter_map(|(source, application)| Some((source, application?)))
                .collect(),
        }
    }

    /// The names by which it refers to Resources.
    pub fn resources(&self) -> std::collections::BTreeSet<String> {
        self.connections()
            .values()
            .filter_map(Connection::resource)
            .map(String::from)
            .collect()
    }

    /// The Secrets that it refers to, each with the key if it names one.
    pub fn secrets(&self) -> std::collections::BTreeSet<(String, Option<String>)> {
        let application = &self.application;
        let containers = self
            .workload
            .containers
            .values()
            .flat_map(|container| &container.env);
        let variables = containers
            .chain(application.variables())
            .map(|variable| &variable.value_from);
        let values = variables.chain(application.file_mounts.iter().map(|file| &file.value_from));
        let keys = values.filter_map(|from| from.as_ref()?.secret_ref.clone());
        let as_variables = application
            .env_from
            .iter()
            .filter_map(|from| Some(from.secret_ref.clone()?.name));
        let as_files = application
            .file_mounts_from
            .iter()
            .filter_map(|from| Some(from.secret_ref.clone()?.name));
        let whole = as_variables.chain(as_files).map(|name| (name, None));
        keys.map(|to| (to.name, Some(to.key)))
            .chain(whole)
            .collect()
    }

    /// The Workload's connections, with those of `application` laid over them.
    pub fn connections(&self) -> BTreeMap<String, Connection> {
        crate::pipeline::connections::all(&self.workload.connections, &self.application)
    }
}
