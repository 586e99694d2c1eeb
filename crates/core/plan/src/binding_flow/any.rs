//! The three kinds of Binding as one type.

use api_types::{
    Binding, BindingSpec, Kind, Object, Published, Running, ScheduledTaskBindingSpec,
    ServiceBindingSpec, Status, WebApplicationBindingSpec,
};
use hierarchy::{Pins, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::pipeline::settings::OwnSettings;

/// A Binding of any of the three kinds.
#[derive(Clone, Debug, PartialEq)]
pub struct AnyBinding {
    pub kind: Kind,
    pub metadata: ObjectMeta,
    pub common: Binding,
    pub published: Published,
    pub status: Status<Running>,
}

impl<S: BindingSpec> From<&Object<S>> for AnyBinding {
    fn from(object: &Object<S>) -> Self {
        Self {
            kind: S::KIND,
            metadata: object.metadata.clone(),
            common: object.spec.common().clone(),
            published: object.spec.published(),
            status: object.status.clone(),
        }
    }
}

impl AnyBinding {
    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn own_settings(&self, view: &View) -> OwnSettings {
        let common = &self.common;
        OwnSettings::of(
            view,
            &common.owner,
            &common.environment,
            common.application.as_ref(),
        )
    }

    pub(crate) fn to_value(&self) -> Value {
        match self.kind {
            Kind::ServiceBinding => self.to_value_as::<ServiceBindingSpec>(),
            Kind::WebApplicationBinding => self.to_value_as::<WebApplicationBindingSpec>(),
            _ => self.to_value_as::<ScheduledTaskBindingSpec>(),
        }
    }

    fn to_value_as<S: BindingSpec>(&self) -> Value {
        let spec = S::new(self.common.clone(), self.published.clone());
        Object {
            metadata: self.metadata.clone(),
            spec,
            status: self.status.clone(),
        }
        .to_value()
    }

    /// One of the same kind, with nothing in it.
    pub(crate) fn blank(&self) -> Self {
        Self {
            kind: self.kind,
            metadata: Default::default(),
            common: Default::default(),
            published: Default::default(),
            status: Default::default(),
        }
    }

    /// Takes what a promotion copies. Each field is named, so that a new one does not compile until it is decided
    /// whether it travels.
    pub(crate) fn promote_from(&mut self, from: &Self) {
        let source = from.common.clone();
        let own = self.common.clone();
        self.common = Binding {
            class_name: source.class_name,
            workload_spec: source.workload_spec,
            inherited_application: source.inherited_application,
            timeout: source.timeout,

            owner: own.owner,
            environment: own.environment,
            release_state: own.release_state,
            overrides: own.overrides,
            application: own.application,
            revision_history_limit: own.revision_history_limit,
            pinned_groups: own.pinned_groups,
            restarted_at: own.restarted_at,
        };
        self.published = from.published.clone();
    }

    /// Takes a revision's spec, but for what a rollback leaves as it is.
    pub(crate) fn roll_back_to(&mut self, revision: Self, pins: Pins) {
        self.published = revision.published;
        self.common = Binding {
            release_state: self.common.release_state,
            revision_history_limit: self.common.revision_history_limit,
            pinned_groups: pins,
            restarted_at: self.common.restarted_at.take(),
            ..revision.common
        };
    }
}
