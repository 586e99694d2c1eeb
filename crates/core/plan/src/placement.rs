//! A Binding or a Deployment: what places a component in one environment. It passes each question to its flow's adapter.

use api_types::{
    Application, BindingSpec, ComponentBindingSpec, Deployment, Digests, Fate, Inventory,
    KeptRevision, Kind, Object, Problem, ReleaseSpec, ReleaseState, Running,
    ScheduledTaskBindingSpec, ServiceBindingSpec, Version, WebApplicationBindingSpec, decode,
    labels, names, revision_digest, revision_of,
};
use hierarchy::{Pins, Summary, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use crate::{AnyBinding, binding_flow::input, effective::Promoted, track_flow::versions};

/// What places a component in one environment, in either flow.
#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "both are large, and few exist at a time"
)]
pub enum Placement {
    Binding(AnyBinding),
    Deployment(Deployment),
}

impl Placement {
    /// `None` for an object of another kind, or one that can't be read.
    pub fn of(view: &View, summary: &Summary) -> Option<Self> {
        fn binding<S: BindingSpec>(view: &View, summary: &Summary) -> Option<Placement> {
            Some(Placement::Binding(
                (&*view.full_object::<S>(summary)?).into(),
            ))
        }
        match summary.kind {
            Kind::ServiceBinding => binding::<ServiceBindingSpec>(view, summary),
            Kind::WebApplicationBinding => binding::<WebApplicationBindingSpec>(view, summary),
            Kind::ScheduledTaskBinding => binding::<ScheduledTaskBindingSpec>(view, summary),
            Kind::ComponentBinding => binding::<ComponentBindingSpec>(view, summary),
            Kind::Deployment => view
                .full_object(summary)
                .as_deref()
                .cloned()
                .map(Self::Deployment),
            _ => None,
        }
    }

    /// `None` for a manifest of another kind, or one that can't be read.
    pub fn read(manifest: &Value) -> Option<Self> {
        Self::decode(Kind::of(manifest)?, manifest).ok()
    }

    fn decode(kind: Kind, manifest: &Value) -> Result<Self, String> {
        fn binding<S: BindingSpec>(manifest: &Value) -> Result<Placement, String> {
            Ok(Placement::Binding((&decode::<Object<S>>(manifest)?).into()))
        }
        match kind {
            Kind::ServiceBinding => binding::<ServiceBindingSpec>(manifest),
            Kind::WebApplicationBinding => binding::<WebApplicationBindingSpec>(manifest),
            Kind::ScheduledTaskBinding => binding::<ScheduledTaskBindingSpec>(manifest),
            Kind::ComponentBinding => binding::<ComponentBindingSpec>(manifest),
            Kind::Deployment => decode(manifest).map(Self::Deployment),
            _ => Err(format!("a {kind} places no component")),
        }
    }

    /// One of [`Kind::PLACEMENTS`].
    pub fn kind(&self) -> Kind {
        match self {
            Self::Binding(binding) => binding.kind,
            Self::Deployment(_) => Kind::Deployment,
        }
    }

    /// Whether it is a Binding whose pods run to their end, or that has none.
    pub fn is_a_task(&self) -> bool {
        matches!(self, Self::Binding(binding) if !binding.serves())
    }

    /// Its manifest.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Binding(binding) => binding.to_value(),
            Self::Deployment(deployment) => deployment.to_value(),
        }
    }

    /// Its name, labels and annotations.
    pub fn metadata(&self) -> &ObjectMeta {
        match self {
            Self::Binding(binding) => &binding.metadata,
            Self::Deployment(deployment) => &deployment.metadata,
        }
    }

    pub(crate) fn metadata_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Binding(binding) => &mut binding.metadata,
            Self::Deployment(deployment) => &mut deployment.metadata,
        }
    }

    /// The value of an annotation, unless it is empty.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        labels::get(&self.metadata().annotations, key)
    }

    /// Sets an annotation, or with `None` removes it.
    pub fn set_annotation(&mut self, key: &str, value: Option<String>) {
        labels::set(&mut self.metadata_mut().annotations, key, value);
    }

    /// Sets an annotation.
    pub fn annotate(&mut self, key: &str, value: String) {
        self.set_annotation(key, Some(value));
    }

    /// What its status says of the version that runs.
    pub fn running(&self) -> &Running {
        match self {
            Self::Binding(binding) => &binding.status.details,
            Self::Deployment(deployment) => &deployment.status.details.running,
        }
    }

    /// One of its conditions.
    pub fn condition(&self, r#type: &str) -> Option<&api_types::Condition> {
        match self {
            Self::Binding(binding) => binding.status.condition(r#type),
            Self::Deployment(deployment) => deployment.status.condition(r#type),
        }
    }

    /// The name of its Service on the plane.
    pub fn service(&self) -> Option<&str> {
        let endpoints = &self.running().endpoints;
        endpoints
            .iter()
            .find_map(|endpoint| Some(endpoint.project.as_ref()?.host.as_str()))
    }

    /// The newest revision that became Ready.
    pub fn revision(&self) -> Option<&KeptRevision> {
        self.running().revision.as_ref()
    }

    /// A Binding's main image, or a Deployment's artifact.
    pub fn runs(&self) -> Option<&str> {
        match self {
            Self::Binding(binding) => binding.common.workload_spec.image(),
            Self::Deployment(deployment) => Some(&deployment.spec.deployment_artifact_ref),
        }
    }

    /// Whether it should run, be suspended or be undeployed.
    pub fn release_state(&self) -> ReleaseState {
        match self {
            Self::Binding(binding) => binding.common.release_state,
            Self::Deployment(deployment) => deployment.spec.release_state.unwrap_or_default(),
        }
    }

    /// Asks for it to run, be suspended or be undeployed.
    pub fn set_release_state(&mut self, state: ReleaseState) {
        match self {
            Self::Binding(binding) => binding.common.release_state = state,
            Self::Deployment(deployment) => deployment.spec.release_state = Some(state),
        }
    }

    /// This environment's own settings, as it states them itself.
    pub fn own_application(&self) -> Option<&Application> {
        match self {
            Self::Binding(binding) => binding.common.application.as_ref(),
            Self::Deployment(deployment) => deployment
                .spec
                .configuration_overrides
                .as_ref()?
                .application
                .as_ref(),
        }
    }

    /// Edits this environment's own settings. Settings that end up empty are removed.
    pub fn change_own_application(&mut self, change: impl FnOnce(&mut Application)) {
        let mut own = self.own_application().cloned().unwrap_or_default();
        change(&mut own);
        let own = (own != Application::default()).then_some(own);
        match self {
            Self::Binding(binding) => binding.common.application = own,
            Self::Deployment(deployment) => {
                let overrides = &mut deployment.spec.configuration_overrides;
                overrides.get_or_insert_default().application = own;
                overrides.take_if(|overrides| *overrides == Default::default());
            }
        }
    }

    /// Asks for new pods.
    pub fn restart(&mut self, time: String) {
        match self {
            Self::Binding(binding) => binding.common.restarted_at = Some(time),
            Self::Deployment(deployment) => deployment.spec.restarted_at = Some(time),
        }
    }

    /// The groups' values that a rollback restored.
    pub fn pins(&self) -> &Pins {
        match self {
            Self::Binding(binding) => &binding.common.pinned_groups,
            Self::Deployment(deployment) => &deployment.spec.pinned_groups,
        }
    }

    /// Sets the groups' values that a rollback restores.
    pub fn set_pins(&mut self, pins: Pins) {
        match self {
            Self::Binding(binding) => binding.common.pinned_groups = pins,
            Self::Deployment(deployment) => deployment.spec.pinned_groups = pins,
        }
    }

    /// The image digests that a promotion or a rollback carried.
    pub fn pinned_images(&self) -> &Digests {
        match self {
            Self::Binding(binding) => &binding.common.pinned_images,
            Self::Deployment(deployment) => &deployment.spec.pinned_images,
        }
    }

    /// The same object, pinned to the digests that its pods run, as far as its status knows them.
    pub fn as_it_runs(&self) -> Self {
        let observed = match self {
            Self::Binding(binding) => binding.status.observed_generation,
            Self::Deployment(deployment) => deployment.status.observed_generation,
        };
        let is_serving = |asked: &&Version| {
            observed == self.metadata().generation && asked.fate == Fate::Serving
        };
        let pins = self.pins_for(self.running().record.asked().filter(is_serving));
        let mut pinned = self.clone();
        match &mut pinned {
            Self::Binding(binding) => binding.common.pinned_images = pins,
            Self::Deployment(deployment) => deployment.spec.pinned_images = pins,
        }
        pinned
    }

    /// Its pins for the images that it names, and for any other the digest that `version` ran.
    pub(crate) fn pins_for(&self, version: Option<&Version>) -> Digests {
        let images = match self {
            Self::Binding(binding) => binding.images(),
            Self::Deployment(deployment) => vec![(
                "main".into(),
                deployment.spec.deployment_artifact_ref.clone(),
            )],
        };
        let pin = |(container, image): (String, String)| {
            let ran = version.and_then(|version| version.digests.get(&container));
            let digest = self.pinned_images().get(&image).or(ran)?.clone();
            Some((image, digest))
        };
        images.into_iter().filter_map(pin).collect()
    }

    /// A hash of its spec without the operating settings, which are no part of a version.
    pub fn version_digest(&self) -> String {
        let mut bare = self.clone();
        bare.change_own_application(|own| own.operate_like(&Application::default()));
        if let Self::Binding(binding) = &mut bare {
            binding.operate_like(None);
        }
        revision_digest(&bare.to_value()["spec"])
    }

    /// An object of the same kind with nothing in it.
    pub(crate) fn blank(&self) -> Self {
        match self {
            Self::Binding(binding) => Self::Binding(binding.blank()),
            Self::Deployment(_) => Self::Deployment(Deployment::default()),
        }
    }

    /// Puts it into an environment, for the component of `other`. A Deployment says that by its labels alone.
    pub(crate) fn place_like(&mut self, other: &Self, environment: &str) {
        if let (Self::Binding(own), Self::Binding(other)) = (self, other) {
            own.common.owner = other.common.owner.clone();
            own.common.environment = environment.into();
        }
    }

    /// Takes what a promotion carries of `source`, if that is of the same kind.
    pub(crate) fn promote_from(&mut self, source: &Self) {
        match (source, self) {
            (Self::Binding(from), Self::Binding(to)) if from.kind == to.kind => {
                to.promote_from(from)
            }
            (Self::Deployment(from), Self::Deployment(to)) => versions::promote(from, to),
            _ => {}
        }
    }

    /// The groups' values that it would run without. A Deployment does not run without one.
    pub(crate) fn values_left_out(&self, view: &View) -> Vec<Problem> {
        match self {
            Self::Binding(binding) => input::left_out(view, binding).unwrap_or_default(),
            Self::Deployment(_) => Vec::new(),
        }
    }

    /// What has been promoted to it, without the environment's own settings.
    pub(crate) fn promoted(&self, view: &View, summary: &Summary) -> Promoted {
        match self {
            Self::Binding(binding) => input::promoted(binding),
            Self::Deployment(deployment) => versions::promoted(view, summary, deployment),
        }
    }

    /// What it has on its plane. A Binding has that through its Release.
    pub fn inventory(&self, view: &View) -> Inventory {
        match self {
            Self::Binding(binding) => {
                let release =
                    view.get::<ReleaseSpec>(binding.metadata.name.as_deref().unwrap_or_default());
                release.unwrap_or_default().status.details.clone()
            }
            Self::Deployment(deployment) => deployment.status.details.inventory.clone(),
        }
    }

    /// What its objects on the plane are named after.
    pub fn names(&self, view: &View, summary: &Summary) -> Result<render::Names, Problem> {
        let lineage = &summary.lineage;
        let Self::Deployment(_) = self else {
            return Ok(render::Names::of_binding(&summary.name));
        };
        let component = view.require_component(&lineage.project, &lineage.component)?;
        let track = view.resolve(
            Kind::DeploymentTrack,
            &lineage.component_scope(),
            &lineage.track,
        )?;
        Ok(render::Names::of_track(&component.name, &track.name))
    }

    /// Its spec as a revision keeps it.
    pub fn as_revision(&self) -> Value {
        revision_of(&self.to_value()["spec"])
    }

    /// The same object with a revision's spec and digests. The operating settings stay as they are.
    pub fn at_revision(&self, spec: &Value, pins: Digests) -> Result<Self, String> {
        let mut restored = self.clone();
        match (
            &mut restored,
            Self::decode(self.kind(), &json!({ "spec": spec }))?,
        ) {
            (Self::Binding(now), Self::Binding(then)) => now.roll_back_to(then, pins),
            (Self::Deployment(now), Self::Deployment(then)) => versions::roll_back(now, then, pins),
            _ => unreachable!("both are of one kind"),
        }
        let now = self.own_application().cloned().unwrap_or_default();
        restored.change_own_application(|then| then.operate_like(&now));
        Ok(restored)
    }
}

/// The name of the Rollout of a Binding or a Deployment. The two may have the same name.
pub fn rollout_name(kind: Kind, name: &str) -> String {
    if kind == Kind::Deployment {
        names::name(&[name, "rollout"])
    } else {
        name.into()
    }
}

/// Whether a version of either flow is made from objects of this kind.
pub(crate) fn is_source(kind: Kind) -> bool {
    crate::BINDING_SOURCES.contains(&kind) || crate::DEPLOYMENT_SOURCES.contains(&kind)
}
