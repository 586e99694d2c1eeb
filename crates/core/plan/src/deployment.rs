//! The track flow's adapter: a Deployment and its artifact as a [`DeploymentInput`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use api_types::{
    Application, BackendType, Component, Container, DeployableArtifact, Deployment, EndpointSpec,
    EndpointTemplate, Kind, Owner, PlaneRef, Problem, Reason, ReleaseState, labels,
};
use hierarchy::{Groups, Scope, Summary, View};
use render::{Labels, Names, Place, Port, Shape, image, merge_application, network};

use crate::{
    DesiredState, ProjectNamespace,
    settings::OwnSettings,
    workload::{DeploymentInput, Workload, skipped_hooks},
};

pub const MANAGED_BY: &str = "choreo-deployment-controller";

pub struct DeploymentPlan {
    pub deployment: Deployment,
    pub plane: PlaneRef,
    pub image: String,
    pub state: ReleaseState,
    /// Where its Endpoints are found.
    pub scope: Scope,
    pub(crate) summary: Summary,
    /// On each of its objects.
    pub labels: Labels,
    pub(crate) templates: Vec<EndpointTemplate>,
    place: Place,
    names: Names,
    component_type: String,
    application: Application,
    notes: Vec<String>,
}

/// The labels that tell a Deployment's objects from any other's. They need no parent to exist.
pub fn identity_labels(view: &View, summary: &Summary) -> Labels {
    let lineage = &summary.lineage;
    labels::of([
        ("organization-name", summary.org()),
        ("project-name", &view.project_name(&lineage.project)),
        (
            "environment-name",
            &view.environment_name(&lineage.environment),
        ),
        ("component-name", &lineage.component),
        ("deployment-track-name", &lineage.track),
        ("deployment-name", &summary.logical_name),
        ("belong-to", "user-workloads"),
        ("managed-by", MANAGED_BY),
    ])
}

pub(crate) fn own_settings(view: &View, summary: &Summary, deployment: &Deployment) -> OwnSettings {
    let lineage = &summary.lineage;
    let stated = deployment
        .spec
        .configuration_overrides
        .as_ref()
        .and_then(|overrides| overrides.application.as_ref());
    OwnSettings::of(
        view,
        &Owner::new(&lineage.project, &lineage.component),
        &lineage.environment,
        stated,
    )
}

fn image_of(artifact: &DeployableArtifact, place: &Place) -> Result<String, Problem> {
    let unbuilt = || {
        let cause = artifact
            .ready()
            .map_or("it has no image yet", |ready| &ready.message);
        Problem::waiting(Reason::ArtifactBuildNotFound, cause)
    };
    match &artifact.spec.target_artifact.from_image_ref {
        Some(from) => image::named(from),
        None => Ok(image::in_registry(
            artifact.status.details.image.as_ref().ok_or_else(unbuilt)?,
            &place.plane.registry.prefix,
        )),
    }
}

impl DeploymentPlan {
    pub fn of(view: &View, summary: &Summary, deployment: &Deployment) -> Result<Self, Problem> {
        let lineage = &summary.lineage;
        view.require_component(&lineage.project, &lineage.component)?;
        let component: Arc<Component> =
            view.find(&Scope::project(&lineage.project), &lineage.component)?;
        let track = view.require_not_deleting(
            Kind::DeploymentTrack,
            &lineage.component_scope(),
            &lineage.track,
        )?;
        let destination = view.require_destination(&lineage.environment)?;
        // Two of one track in one environment would want the same objects.
        let first = view
            .summaries(Kind::Deployment, &lineage.environment_scope())
            .into_iter()
            .min_by_key(|other| (!other.uses_a_plane(), other.created, other.name.clone()));
        if let Some(first) = first.filter(|first| first.name != summary.name) {
            return Err(Problem::waiting(
                Reason::DeploymentConflict,
                format!(
                    "{first} already runs this track in {}; change that one instead",
                    lineage.environment
                ),
            ));
        }
        let place = Place::new(
            &view.project_name(&lineage.project),
            &lineage.component,
            &destination.environment,
            &destination.plane,
        );
        let artifact: Arc<DeployableArtifact> = view
            .find(
                &lineage.track_scope(),
                &deployment.spec.deployment_artifact_ref,
            )
            .map_err(|problem| problem.with_reason(Reason::ArtifactNotFound))?;
        let configuration = artifact.spec.configuration.clone().unwrap_or_default();
        let overrides = deployment
            .spec
            .configuration_overrides
            .clone()
            .unwrap_or_default();
        let own = own_settings(view, summary, deployment);
        let state = deployment.spec.release_state.unwrap_or_default();
        let mut labels = identity_labels(view, summary);
        labels.extend(labels::of([("component-type", &*component.spec.r#type)]));
        let is_odd = |template: &EndpointTemplate| {
            template.metadata.namespace.is_some() || !template.metadata.finalizers.is_empty()
        };
        let notes = [
            (
                own.application.rollout.is_some()
                    || configuration
                        .application
                        .iter()
                        .any(|stated| stated.rollout.is_some()),
                "application.rollout: canaries are for the binding flow",
            ),
            (
                own.class_name.is_some(),
                "its ComponentSettings' className: the track flow has no classes",
            ),
            (
                !overrides.endpoint_templates.is_empty(),
                "spec.configurationOverrides.endpointTemplates: its entries have no fields",
            ),
            (
                configuration.endpoint_templates.iter().any(is_odd),
                "the artifact's endpointTemplates: metadata.namespace and finalizers are not used",
            ),
            (
                component.spec.r#type == "APIProxy" && configuration.application.is_some(),
                "the artifact's application: an APIProxy runs no container",
            ),
        ];
        Ok(Self {
            deployment: deployment.clone(),
            plane: destination.plane_ref(),
            image: image_of(&artifact, &place).map_err(|problem| {
                problem.within(format!("DeployableArtifact {}", artifact.name()))
            })?,
            state,
            scope: lineage
                .environment_scope()
                .deployment(&summary.logical_name),
            summary: summary.clone(),
            labels,
            templates: if state == ReleaseState::Undeploy {
                Vec::new()
            } else {
                configuration.endpoint_templates
            },
            place,
            names: Names::of_track(component.name(), &track.name),
            component_type: component.spec.r#type.clone(),
            application: merge_application(
                configuration.application.as_ref(),
                Some(&own.application),
            ),
            notes: notes
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, note)| note.into())
                .chain(own.notes)
                .collect(),
        })
    }

    /// What the plane must hold, and the fields that are not acted on.
    pub fn desired_state(
        &self,
        view: &View,
        cilium: bool,
    ) -> Result<(DesiredState, Vec<String>), Problem> {
        self.render(view, cilium)
            .map(|(desired_state, notes, _)| (desired_state, notes))
    }

    /// What the plane must hold, the fields that are not acted on, and the groups that were read.
    pub fn render(
        &self,
        view: &View,
        cilium: bool,
    ) -> Result<(DesiredState, Vec<String>, Groups), Problem> {
        let place = &self.place;
        let mut desired_state = DesiredState {
            plane: self.plane.clone(),
            own_namespaces: vec![ProjectNamespace::new(
                &place.organization,
                &place.project,
                &place.environment,
            )],
            shared: Vec::from_iter(network::policy(&place.plane, &place.namespace(), cilium)),
            ..Default::default()
        };
        let shape = match self.component_type.as_str() {
            _ if self.state == ReleaseState::Undeploy => {
                return Ok((desired_state, Vec::new(), Groups::default()));
            }
            "APIProxy" => return Ok((desired_state, self.notes.clone(), Groups::default())),
            "ScheduledTask" => Shape::Task {
                template: None,
                manual: false,
            },
            "ManualTask" => Shape::Task {
                template: None,
                manual: true,
            },
            _ => Shape::Server(Default::default()),
        };
        // The track flow has no classes, and is no way round their limits.
        let class = view
            .named::<api_types::ServiceClassSpec>(api_types::DEFAULT)
            .unwrap_or_default();
        let status = &self.deployment.status.details;
        let job_exists = |name: &str| {
            status
                .inventory
                .resources
                .iter()
                .any(|record| record.name == name)
        };
        let input = DeploymentInput {
            place,
            project: &self.summary.lineage.project,
            names: self.names.clone(),
            labels: self.labels.clone(),
            shape,
            allows: class.spec.templates.allows.clone(),
            containers: [(
                "main".into(),
                Container {
                    image: self.image.clone(),
                    ..Default::default()
                },
            )]
            .into(),
            main: "main",
            connections: &BTreeMap::new(),
            application: self.application.clone(),
            ports: self.ports(view),
            pinned_groups: &self.deployment.spec.pinned_groups,
            state: self.state,
            restarted_at: self.deployment.spec.restarted_at.clone(),
            skipped_hooks: skipped_hooks(&status.running, job_exists),
            preview: None,
        };
        let Workload {
            rendered, groups, ..
        } = input.render(view)?;
        Problem::join(
            rendered
                .missing
                .into_iter()
                .map(|missing| missing.problem)
                .collect(),
        )?;
        desired_state.objects = rendered.objects;
        Ok((
            desired_state,
            [rendered.notes, self.notes.clone()].concat(),
            groups,
        ))
    }

    /// The ports that its templates, and any Endpoints written by hand, lead to.
    fn ports(&self, view: &View) -> BTreeSet<Port> {
        let mut specs: Vec<EndpointSpec> = self
            .templates
            .iter()
            .map(|template| template.spec.clone())
            .collect();
        for endpoint in view.list::<EndpointSpec>(&self.scope) {
            if endpoint.controller().is_none() && !endpoint.is_deleting() {
                specs.push(endpoint.spec.clone());
            }
        }
        specs
            .into_iter()
            .filter(|spec| spec.backend_ref.r#type == BackendType::ComponentRef)
            .filter_map(|spec| Some(Port::of(spec.r#type, spec.backend_ref.component_ref?.port)))
            .collect()
    }
}
