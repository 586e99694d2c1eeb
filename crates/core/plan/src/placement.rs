//! A Binding or a Deployment: what places a component in one environment.

use api_types::{
    Application, Deployment, KeptRevision, Kind, Object, ReleaseState, Running,
    ScheduledTaskBinding, ServiceBinding, Spec, WebApplicationBinding, decode, revision_of,
};
use hierarchy::{Pins, Summary, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Service(ServiceBinding),
    WebApplication(WebApplicationBinding),
    ScheduledTask(ScheduledTaskBinding),
    Deployment(Deployment),
}

/// One expression for the three Binding kinds and another for a Deployment, or one for all four.
macro_rules! by_kind {
    ($placement:expr, $object:ident => $any:expr) => {
        by_kind!($placement, $object => $any, $any)
    };
    ($placement:expr, $object:ident => $binding:expr, $deployment:expr) => {
        match $placement {
            Placement::Service($object) => $binding,
            Placement::WebApplication($object) => $binding,
            Placement::ScheduledTask($object) => $binding,
            Placement::Deployment($object) => $deployment,
        }
    };
}
pub(crate) use by_kind;

impl Placement {
    /// `None` for an object of another kind, or one that can't be read.
    pub fn of(view: &View, summary: &Summary) -> Option<Self> {
        fn whole<S: Spec>(view: &View, summary: &Summary) -> Option<Object<S>> {
            view.full_object(summary).as_deref().cloned()
        }
        match summary.kind {
            Kind::ServiceBinding => whole(view, summary).map(Self::Service),
            Kind::WebApplicationBinding => whole(view, summary).map(Self::WebApplication),
            Kind::ScheduledTaskBinding => whole(view, summary).map(Self::ScheduledTask),
            Kind::Deployment => whole(view, summary).map(Self::Deployment),
            _ => None,
        }
    }

    /// `None` for a manifest of another kind, or one that can't be read.
    pub fn read(manifest: &Value) -> Option<Self> {
        match Kind::of(manifest)? {
            Kind::ServiceBinding => decode(manifest).ok().map(Self::Service),
            Kind::WebApplicationBinding => decode(manifest).ok().map(Self::WebApplication),
            Kind::ScheduledTaskBinding => decode(manifest).ok().map(Self::ScheduledTask),
            Kind::Deployment => decode(manifest).ok().map(Self::Deployment),
            _ => None,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        by_kind!(self, object => object.annotation(key))
    }

    pub fn set_annotation(&mut self, key: &str, value: Option<String>) {
        by_kind!(self, object => object.set_annotation(key, value))
    }

    /// The name of its Service on the plane.
    pub fn service(&self) -> Option<&str> {
        self.running()
            .endpoints
            .iter()
            .find_map(|endpoint| Some(endpoint.project.as_ref()?.host.as_str()))
    }

    pub fn to_value(&self) -> Value {
        by_kind!(self, object => object.to_value())
    }

    pub fn metadata(&self) -> &ObjectMeta {
        by_kind!(self, object => &object.metadata)
    }

    pub fn annotate(&mut self, key: &str, value: String) {
        self.set_annotation(key, Some(value));
    }

    pub fn running(&self) -> &Running {
        by_kind!(self, object => &object.status.details, &object.status.details.running)
    }

    pub fn revision(&self) -> Option<&KeptRevision> {
        self.running().revision.as_ref()
    }

    /// A Binding's main image, or a Deployment's artifact.
    pub fn runs(&self) -> Option<&str> {
        by_kind!(self, object => object.spec.common.workload_spec.image(), Some(&object.spec.deployment_artifact_ref))
    }

    pub fn release_state(&self) -> ReleaseState {
        by_kind!(self, object => object.spec.common.release_state, object.spec.release_state.unwrap_or_default())
    }

    pub fn set_release_state(&mut self, state: ReleaseState) {
        by_kind!(self, object => object.spec.common.release_state = state, object.spec.release_state = Some(state))
    }

    /// This environment's own settings, as it states them itself.
    pub fn own_application(&self) -> Option<&Application> {
        by_kind!(self, object => object.spec.common.application.as_ref(), object.spec.configuration_overrides.as_ref()?.application.as_ref())
    }

    pub fn change_own_application(&mut self, change: impl FnOnce(&mut Application)) {
        let own = by_kind!(self, object => &mut object.spec.common.application, &mut object.spec.configuration_overrides.get_or_insert_default().application);
        change(own.get_or_insert_default());
        own.take_if(|own| *own == Application::default());
        if let Self::Deployment(deployment) = self {
            deployment
                .spec
                .configuration_overrides
                .take_if(|overrides| *overrides == Default::default());
        }
    }

    pub fn restart(&mut self, time: String) {
        by_kind!(self, object => object.spec.common.restarted_at = Some(time), object.spec.restarted_at = Some(time))
    }

    pub fn pins(&self) -> &Pins {
        by_kind!(self, object => &object.spec.common.pinned_groups, &object.spec.pinned_groups)
    }

    /// Its spec as a revision keeps it.
    pub fn as_revision(&self) -> Value {
        by_kind!(self, object => revision_of(&object.spec))
    }

    /// The same object with a revision's spec, and with `pins`. What a revision leaves out stays as it is.
    pub fn at_revision(&self, spec: &Value, pins: Pins) -> Result<Self, String> {
        let mut restored = self.clone();
        by_kind!(
            &mut restored,
            object => {
                let now = std::mem::replace(&mut object.spec, decode(spec)?).common;
                object.spec.common.release_state = now.release_state;
                object.spec.common.revision_history_limit = now.revision_history_limit;
                object.spec.common.pinned_groups = pins;
                object.spec.common.restarted_at = now.restarted_at;
            },
            {
                let now = std::mem::replace(&mut object.spec, decode(spec)?);
                object.spec.release_state = now.release_state;
                object.spec.revision_history_limit = now.revision_history_limit;
                object.spec.pinned_groups = pins;
                object.spec.restarted_at = now.restarted_at;
            }
        );
        restored.change_own_application(|then| {
            keep_lasting(then, self.own_application().cloned().unwrap_or_default())
        });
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
