//! A Deployment and its artifact as a [`DeploymentInput`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use api_types::{
    Application, BackendType, Component, Container, DeployableArtifact, Deployment, Endpoint,
    EndpointSpec, EndpointTemplate, Kind, Owner, PlaneRef, Problem, Reason, ReleaseState, Rollout,
    ServiceClassSpec, Trial, VersionRecord, labels, names,
};
use hierarchy::{Groups, Scope, Summary, Target, View};
use render::{
    BuiltInType, Labels, Manifest, Names, Port, canary, check, image, network,
    types::{BuiltInTypes, Draining},
};

use crate::{
    DesiredState,
    pipeline::{
        held,
        history::{History, Horizon, a_hook_runs},
        input::{self, Class, DeploymentInput, MissingValues, Previous},
        merge::effective_application,
        rollout::{Delay, rollout_of},
        routes,
        settings::OwnSettings,
    },
};

/// The label `managed-by` of a Deployment's objects, as OpenChoreo has it.
pub const MANAGED_BY: &str = "choreo-deployment-controller";

/// A Deployment whose parents and artifact have been found.
pub struct DeploymentPlan {
    pub(super) deployment: Deployment,
    pub(super) summary: Summary,
    pub(super) templates: Vec<EndpointTemplate>,
    pub plane: PlaneRef,
    /// As the plane pulls it.
    pub image: String,
    pub state: ReleaseState,
    /// Where its Endpoints are found.
    pub scope: Scope,
    /// On each of its objects.
    pub labels: Labels,
    target: Target,
    names: Names,
    /// `None` where no pod runs.
    component_type: Option<Arc<dyn BuiltInType>>,
    pub artifact: Arc<DeployableArtifact>,
    application: Application,
    notes: Vec<String>,
}

/// What a Deployment should have now.
#[derive(Debug, Default)]
pub struct NextState {
    pub desired_state: DesiredState,
    /// A hash of the objects as they are when a rollout has ended.
    pub digest: String,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
    /// The ConfigurationGroups that were read.
    pub groups: Groups,
    /// `None` where it has none, or where that stays as it is.
    pub rollout: Option<Rollout>,
    /// The stage that the objects are at, while a new version is tried.
    pub trial: Option<Trial>,
    /// Whether the stable pods, and so the Endpoints, are still those of the old version.
    pub keeps_stable: bool,
    /// Why the objects are not simply those of the version that is asked for.
    pub delay: Option<Delay>,
    /// The main image of the version that serves, or is the first to start.
    pub image: Option<String>,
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

pub(super) fn owner(summary: &Summary) -> Owner {
    Owner::new(&summary.lineage.project, &summary.lineage.component)
}

pub(super) fn own_settings(view: &View, summary: &Summary, deployment: &Deployment) -> OwnSettings {
    let overrides = deployment.spec.configuration_overrides.as_ref();
    let application = overrides.and_then(|overrides| overrides.application.as_ref());
    OwnSettings::of(
        view,
        &owner(summary),
        &summary.lineage.environment,
        application,
    )
}

/// Two Deployments of one track in one environment would want the same objects.
fn check_alone(view: &View, summary: &Summary) -> Result<(), Problem> {
    let lineage = &summary.lineage;
    let all = view.summaries(Kind::Deployment, &lineage.environment_scope());
    match all
        .iter()
        .min_by_key(|other| (!other.uses_a_plane(), other.created, &other.name))
    {
        Some(first) if first.name != summary.name => Err(Problem::waiting(
            Reason::DeploymentConflict,
            format!(
                "{first} already runs this track in {}; change that one instead",
                lineage.environment
            ),
        )),
        _ => Ok(()),
    }
}

/// An artifact's image, before a plane puts its registry in front of one that was built.
fn image_of(artifact: &DeployableArtifact) -> Result<String, Problem> {
    let image = match (
        &artifact.spec.target_artifact.from_image_ref,
        &artifact.status.details.image,
    ) {
        (Some(from), _) => image::named(from),
        (None, Some(built)) => Ok(built.clone()),
        (None, None) => {
            let cause = artifact
                .ready()
                .map_or("it has no image yet", |ready| &ready.message);
            Err(Problem::waiting(Reason::ArtifactBuildNotFound, cause))
        }
    };
    image.map_err(|problem| problem.within(format!("DeployableArtifact {}", artifact.name())))
}

/// While a hook runs, an undeploy only stops the pods.
fn state_of(deployment: &Deployment) -> ReleaseState {
    match deployment.spec.release_state.unwrap_or_default() {
        ReleaseState::Undeploy if a_hook_runs(&deployment.status.details.inventory.resources) => {
            ReleaseState::Suspend
        }
        asked => asked,
    }
}

fn is_built(artifact: &DeployableArtifact) -> bool {
    artifact.spec.target_artifact.from_image_ref.is_none()
}

fn ignored_fields(
    deployment: &Deployment,
    artifact: &DeployableArtifact,
    own: &OwnSettings,
    runs_pods: bool,
) -> Vec<String> {
    let configuration = artifact.spec.configuration.clone().unwrap_or_default();
    let overrides = deployment.spec.configuration_overrides.as_ref();
    let is_odd = |template: &EndpointTemplate| {
        template.metadata.namespace.is_some() || !template.metadata.finalizers.is_empty()
    };
    let mut notes = Vec::new();
    if own.class_name.is_some() {
        notes.push("its ComponentSettings' className: the track flow has no classes");
    }
    if overrides.is_some_and(|overrides| !overrides.endpoint_templates.is_empty()) {
        notes.push("spec.configurationOverrides.endpointTemplates: its entries have no fields");
    }
    if configuration.endpoint_templates.iter().any(is_odd) {
        notes.push(
            "the artifact's endpointTemplates: metadata.namespace and finalizers are not used",
        );
    }
    if !runs_pods && configuration.application.is_some() {
        notes.push("the artifact's application: an APIProxy runs no container");
    }
    notes
        .into_iter()
        .map(String::from)
        .chain(own.notes.clone())
        .collect()
}

impl DeploymentPlan {
    /// Looks up the Deployment's parents, its artifact, and among `types` its Component's type.
    pub fn resolve(
        view: &View,
        types: &BuiltInTypes,
        summary: &Summary,
        deployment: &Deployment,
    ) -> Result<Self, Problem> {
        let lineage = &summary.lineage;
        view.require_component(&lineage.project, &lineage.component)?;
        let component: Arc<Component> =
            view.find(&Scope::project(&lineage.project), &lineage.component)?;
        let track = view.require_not_deleting(
            Kind::DeploymentTrack,
            &lineage.component_scope(),
            &lineage.track,
        )?;
        let target = view.require_target(&lineage.environment)?;
        check_alone(view, summary)?;
        let artifact: Arc<DeployableArtifact> = view
            .find(
                &lineage.track_scope(),
                &deployment.spec.deployment_artifact_ref,
            )
            .map_err(|problem| problem.with_reason(Reason::ArtifactNotFound))?;
        let mut image = image_of(&artifact)?;
        if is_built(&artifact) {
            image = image::in_registry(&image, &target.plane.spec.registry.prefix);
        }

        let own = own_settings(view, summary, deployment);
        let state = state_of(deployment);
        let mut configuration = artifact.spec.configuration.clone().unwrap_or_default();
        let mut component_type = types.named(&component.spec.r#type);
        let mut notes = ignored_fields(deployment, &artifact, &own, component_type.is_some());
        if state == ReleaseState::Undeploy {
            configuration.endpoint_templates.clear();
            component_type = None;
            notes.clear();
        }
        let mut labels = identity_labels(view, summary);
        labels.extend(labels::of([("component-type", &*component.spec.r#type)]));
        Ok(Self {
            deployment: deployment.clone(),
            summary: summary.clone(),
            templates: configuration.endpoint_templates,
            plane: target.plane_ref(),
            image,
            state,
            scope: lineage
                .environment_scope()
                .deployment(&summary.logical_name),
            labels,
            target,
            names: Names::of_track(component.name(), &track.name),
            component_type,
            artifact,
            application: effective_application(
                configuration.application.as_ref(),
                &own.application,
            ),
            notes,
        })
    }

    pub(super) fn history(&self, view: &View, horizon: Horizon) -> History {
        let status = &self.deployment.status.details;
        History {
            horizon,
            running: status.running.clone(),
            records: status.inventory.resources.clone(),
            is_current: true,
            rollout: rollout_of(view, &self.deployment),
        }
    }

    /// A hash of what a promotion carries.
    pub(super) fn content(&self) -> Result<String, Problem> {
        let configuration = self.artifact.spec.configuration.as_ref();
        Ok(input::content(
            &image_of(&self.artifact)?,
            configuration.and_then(|stated| stated.application.as_ref()),
        ))
    }

    /// What the Deployment should have now. `cilium` says which kind of network policy the plane takes.
    pub fn next_state(&self, view: &View, cilium: bool) -> Result<NextState, Problem> {
        self.state_at(view, cilium, Horizon::Now, &mut None)
    }

    /// The same, now or when its change has ended. `record` is set unless that stays as it is, even after a failure.
    pub fn state_at(
        &self,
        view: &View,
        cilium: bool,
        horizon: Horizon,
        record: &mut Option<VersionRecord>,
    ) -> Result<NextState, Problem> {
        let place = routes::place(view, &owner(&self.summary), &self.target);
        let mut next = NextState {
            desired_state: DesiredState::empty(self.plane.clone(), &place),
            notes: self.notes.clone(),
            ..Default::default()
        };
        next.desired_state
            .shared
            .extend(network::policy(&place.plane, &place.namespace(), cilium));
        let Some(component_type) = self.component_type.clone() else {
            next.digest = next.desired_state.digest();
            return Ok(next);
        };

        let mut previous = Previous {
            objects: self.deployment.status.details.applied_objects(),
            ..Default::default()
        };
        if previous.objects.is_empty() {
            (_, previous.objects) = self.parked();
        }
        let mut input = self.input(view, component_type, horizon)?;
        if self.needs_draining(view, &input, &previous.objects)?
            && let Ok(class) = &mut input.class
        {
            class.component_type = Arc::new(Draining(class.component_type.clone()));
        }
        let plan = input.plan(view, &self.target, &self.deployment, &mut previous);
        *record = plan.record;
        let version = plan.version?;
        let staged = version.staged;
        let has_steps = staged
            .rollout
            .as_ref()
            .is_some_and(|rollout| !rollout.spec.steps.is_empty());
        check::require(
            !has_steps || held::fitted(&staged.objects).is_some(),
            "application.rollout",
            "the objects of both versions may take 512 KiB together; move large files into the image",
        )?;
        next.desired_state.objects = staged.objects;
        next.digest = version.digest;
        next.notes.extend(version.notes);
        next.groups = version.groups;
        next.rollout = staged.rollout;
        next.keeps_stable = staged.keeps_stable;
        next.delay = staged.delay;
        next.image = version.image;
        next.trial = staged.trial.map(|trial| Trial {
            ports: self
                .ports(view)
                .into_iter()
                .map(|(endpoint, port)| (endpoint, port.number))
                .collect(),
            ..trial
        });
        if self.is_routed_elsewhere(view, next.trial.as_ref()) {
            next.desired_state.freeze();
        }
        Ok(next)
    }

    /// A canary moves requests between pods, so those must drain. Pods that run already get that with their next change.
    fn needs_draining(
        &self,
        view: &View,
        input: &DeploymentInput,
        old: &[Manifest],
    ) -> Result<bool, Problem> {
        if self.application.rollout.is_none() {
            return Ok(false);
        }
        let place = input.place(view, &self.target);
        let plain = input.render(view, &place)?.rendered.objects;
        let Some(new) = canary::stable(&plain).filter(|workload| workload["kind"] == "Deployment")
        else {
            return Ok(false);
        };
        let status = &self.deployment.status.details;
        Ok(match canary::stable(old) {
            Some(old) => canary::version(old) != canary::version(new),
            // Format 2 recorded no objects.
            None => status.running.image.as_ref() != Some(&self.image),
        })
    }

    fn input(
        &self,
        view: &View,
        component_type: Arc<dyn BuiltInType>,
        horizon: Horizon,
    ) -> Result<DeploymentInput<'static>, Problem> {
        for (name, connection) in &self.application.connections {
            let field = format!("application.connections.{name}");
            check::require(
                connection.resource().is_some(),
                field,
                "it must be of the type resource, and name one",
            )?;
        }
        // The track flow has no classes, and is no way round their limits.
        let class = view
            .named::<ServiceClassSpec>(api_types::DEFAULT)
            .unwrap_or_default();
        let allows = class.spec.templates.allows.clone().unwrap_or_default();
        let main = Container {
            image: image_of(&self.artifact)?,
            ..Default::default()
        };
        let mut built = BTreeSet::new();
        if is_built(&self.artifact) {
            built.insert("main".into());
        }
        let spec = &self.deployment.spec;
        let digest = spec.pinned_images.get(&spec.deployment_artifact_ref);
        Ok(DeploymentInput {
            owner: owner(&self.summary),
            environment: self.summary.lineage.environment.clone(),
            names: self.names.clone(),
            labels: self.labels.clone(),
            class: Ok(Class {
                component_type,
                allows,
            }),
            content: self.content()?,
            digests: digest
                .map(|digest| ("main".into(), digest.clone()))
                .into_iter()
                .collect(),
            containers: [("main".into(), main)].into(),
            main: "main".into(),
            built,
            connections: BTreeMap::new(),
            application: self.application.clone(),
            ports: self.ports(view).into_iter().map(|(_, port)| port).collect(),
            composed: None,
            exposure: Default::default(),
            pinned_groups: self.deployment.spec.pinned_groups.clone(),
            state: self.state,
            restarted_at: self.deployment.spec.restarted_at.clone(),
            missing_values: MissingValues::Refused,
            history: self.history(view, horizon),
            preview: None,
        })
    }

    pub(super) fn endpoint_name(&self, template: &EndpointTemplate) -> String {
        names::name(&[self.deployment.name(), template.name()])
    }

    /// The port that each template's Endpoint leads to, and each that was written by hand, by the Endpoint's name.
    fn ports(&self, view: &View) -> Vec<(String, Port)> {
        let mut by_hand = view.list::<EndpointSpec>(&self.scope);
        by_hand.retain(|endpoint| endpoint.controller().is_none() && !endpoint.is_deleting());
        let of_templates = self
            .templates
            .iter()
            .map(|template| (self.endpoint_name(template), &template.spec));
        let mut ports = Vec::new();
        for (name, spec) in of_templates.chain(
            by_hand
                .iter()
                .map(|endpoint| (endpoint.name().into(), &endpoint.spec)),
        ) {
            if let Some(backend) = &spec.backend_ref.component_ref
                && spec.backend_ref.r#type == BackendType::ComponentRef
            {
                ports.push((name, Port::of(spec.r#type, backend.port)));
            }
        }
        ports
    }

    /// Whether a route may still send requests to a candidate that is to get none. That candidate is not pruned yet.
    fn is_routed_elsewhere(&self, view: &View, wanted: Option<&Trial>) -> bool {
        let is_wanted = |shown: &Trial| {
            wanted.is_some_and(|wanted| wanted.weight > 0 && wanted.service == shown.service)
        };
        let lags = |endpoint: &Arc<Endpoint>| {
            let shown = endpoint.status.details.trial.as_ref();
            shown.is_some_and(|shown| !is_wanted(shown) && (shown.weight > 0 || !shown.sent))
        };
        view.list::<EndpointSpec>(&self.scope).iter().any(lags)
    }

    /// `Ok` once each Endpoint has sent this stage to the plane.
    pub fn check_routed(&self, view: &View, trial: &Trial) -> Result<(), Problem> {
        for endpoint in view.list::<EndpointSpec>(&self.scope) {
            let shown = endpoint.status.details.trial.as_ref();
            if !shown.is_some_and(|shown| shown.stage == trial.stage && shown.sent) {
                return Err(Problem::progressing(
                    Reason::DeploymentProgressing,
                    format!("waiting for Endpoint {}", endpoint.name()),
                ));
            }
        }
        Ok(())
    }
}
