//! What a component is asked to run in one environment, and which object asks for each part.

use std::collections::BTreeMap;

use api_types::{
    Application, Connection, Container, DeployableArtifactSpec, Owner, WorkloadTemplate,
};
use hierarchy::{Summary, View};
use render::merge_application;

use crate::{Placement, pipeline::settings::OwnSettings};

pub struct Effective {
    /// In the track flow: one container, whose image is not given.
    pub workload: WorkloadTemplate,
    pub class_name: Option<String>,
    /// Each `application` with the object that states it, the weakest first.
    pub layers: Vec<(String, Application)>,
}

impl Effective {
    pub fn of(view: &View, summary: &Summary, placement: &Placement) -> Self {
        let lineage = &summary.lineage;
        let (workload, class_name, promoted) = match placement {
            Placement::Binding(binding) => {
                let binding = binding.common.clone();
                (
                    binding.workload_spec,
                    Some(binding.class_name),
                    (
                        "the promoted application".to_owned(),
                        binding.inherited_application,
                    ),
                )
            }
            Placement::Deployment(deployment) => {
                let name = &deployment.spec.deployment_artifact_ref;
                let artifact = view
                    .find::<DeployableArtifactSpec>(&lineage.track_scope(), name)
                    .ok();
                let application =
                    artifact.and_then(|artifact| artifact.spec.configuration.clone()?.application);
                let workload = WorkloadTemplate {
                    containers: [("main".into(), Container::default())].into(),
                    ..Default::default()
                };
                (
                    workload,
                    None,
                    (format!("DeployableArtifact {name}"), application),
                )
            }
        };
        let own = OwnSettings::of(
            view,
            &Owner::new(&lineage.project, &lineage.component),
            &lineage.environment,
            None,
        );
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
            workload,
            class_name: class_name.map(|promoted| own.class_name.unwrap_or(promoted)),
            layers: layers
                .into_iter()
                .flatten()
                .filter_map(|(source, application)| Some((source, application?)))
                .collect(),
        }
    }

    pub fn application(&self) -> Application {
        self.layers
            .iter()
            .fold(Application::default(), |base, (_, over)| {
                merge_application(Some(&base), Some(over))
            })
    }

    /// The names by which it refers to Resources.
    pub fn resources(&self) -> std::collections::BTreeSet<String> {
        self.connections()
            .values()
            .filter_map(Connection::resource)
            .map(String::from)
            .collect()
    }

    pub fn connections(&self) -> BTreeMap<String, Connection> {
        crate::pipeline::connections::all(&self.workload.connections, &self.application())
    }
}
