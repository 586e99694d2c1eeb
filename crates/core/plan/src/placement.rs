//! A Binding or a Deployment: what places a component in one environment.

use api_types::{
    Application, BindingSpec, Deployment, KeptRevision, Kind, Object, ReleaseState, Running,
    ScheduledTaskBindingSpec, ServiceBindingSpec, WebApplicationBindingSpec, decode, labels,
    revision_of,
};
use hierarchy::{Pins, Summary, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use crate::{AnyBinding, track_flow::versions};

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

    /// Its spec as a revision keeps it.
    pub fn as_revision(&self) -> Value {
        revision_of(&self.to_value()["spec"])
    }

    /// The same object with a revision's spec, and with `pins`. What a revision leaves out stays as it is.
    pub fn at_revision(&self, spec: &Value, pins: Pins) -> Result<Self, String> {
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
        restored.change_own_application(|then| keep_lasting(then, now));
        Ok(restored)
    }
}

/// A rollback takes no address away and brings none back, and it neither shrinks a volume nor lets go of its data.
fn keep_lasting(restored: &mut Application, now: Application) {
    restored.domains = now.domains;
    for volume in &mut restored.volumes {
        if let Some(now) = now.volumes.iter().find(|now| now.name == volume.name) {
            volume.size.clone_from(&now.size);
            volume.deletion_policy = now.deletion_policy;
        }
    }
}
