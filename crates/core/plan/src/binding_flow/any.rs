//! The kinds of Binding as one type.

use api_types::{
    Application, Binding, BindingSpec, ComponentBindingSpec, Digests, Kind, Object, Published,
    Running, ScheduledTaskBindingSpec, ServiceBindingSpec, Status, WebApplicationBindingSpec,
    WorkloadType, names,
};
use hierarchy::View;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::pipeline::{input, settings::OwnSettings};

/// A Binding of any kind.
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

    /// A hash of what a promotion carries.
    pub(crate) fn content(&self) -> String {
        let Binding {
            workload_spec,
            inherited_application,
            ..
        } = &self.common;
        match &self.common.composition {
            Some(composition) => input::content(
                &(workload_spec, composition),
                inherited_application.as_ref(),
            ),
            None => input::content(workload_spec, inherited_application.as_ref()),
        }
    }

    /// Whether its pods run all the time.
    pub fn serves(&self) -> bool {
        let of_a_type = self
            .common
            .composition
            .as_ref()
            .and_then(|composition| composition.workload_type());
        of_a_type.map_or(
            self.kind != Kind::ScheduledTaskBinding,
            WorkloadType::serves,
        )
    }

    /// Each container's name in the pod, with the key of its pin.
    pub(crate) fn images(&self) -> Vec<(String, String)> {
        let containers = self.common.workload_spec.containers.iter();
        let unpinned = containers.filter(|(_, container)| !container.image.contains('@'));
        unpinned
            .map(|(name, container)| (names::as_dns_label(name), container.image.clone()))
            .collect()
    }

    /// The digests that its containers are pinned to, by their names in the pod.
    pub(crate) fn pinned_digests(&self) -> Digests {
        let pinned = |(name, image): (String, String)| {
            Some((name, self.common.pinned_images.get(&image)?.clone()))
        };
        self.images().into_iter().filter_map(pinned).collect()
    }

    /// Gives what is promoted the operating settings of `other`.
    pub(crate) fn operate_like(&mut self, other: Option<&Application>) {
        let inherited = &mut self.common.inherited_application;
        inherited
            .get_or_insert_default()
            .operate_like(&other.cloned().unwrap_or_default());
        inherited.take_if(|inherited| *inherited == Application::default());
    }

    pub(crate) fn to_value(&self) -> Value {
        match self.kind {
            Kind::ServiceBinding => self.to_value_as::<ServiceBindingSpec>(),
            Kind::WebApplicationBinding => self.to_value_as::<WebApplicationBindingSpec>(),
            Kind::ComponentBinding => self.to_value_as::<ComponentBindingSpec>(),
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
            composition: source.composition,
            pinned_images: source.pinned_images,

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
    pub(crate) fn roll_back_to(&mut self, revision: Self, pinned_images: Digests) {
        let now = std::mem::take(&mut self.common);
        self.published = revision.published;
        self.common = Binding {
            release_state: now.release_state,
            revision_history_limit: now.revision_history_limit,
            pinned_groups: now.pinned_groups,
            restarted_at: now.restarted_at,
            pinned_images,
            ..revision.common
        };
        self.operate_like(now.inherited_application.as_ref());
    }
}
