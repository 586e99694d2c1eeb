//! Which kinds a plane serves.

use std::collections::{BTreeMap, BTreeSet};

use kube::{Client, api::ApiResource};

use crate::GroupKind;

/// How a plane serves one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub plural: String,
    pub namespaced: bool,
    /// Whether its objects are stored: they can be listed and deleted.
    pub is_stored: bool,
    /// The preferred one first.
    pub versions: Vec<String>,
}

/// The kinds that a plane serves.
#[derive(Debug, Default, PartialEq)]
pub struct Discovery {
    kinds: BTreeMap<GroupKind, Served>,
    /// Groups whose server did not answer, so that a kind's absence proves nothing.
    doubtful: BTreeSet<String>,
}

impl Discovery {
    /// Asks the plane.
    pub async fn fetch(client: &Client) -> kube::Result<Self> {
        let (core, others) = futures::try_join!(
            client.list_core_api_versions_aggregated(),
            client.list_api_groups_aggregated()
        )?;
        let mut discovery = Self::default();
        for group in core.items.into_iter().chain(others.items) {
            let name = group
                .metadata
                .and_then(|meta| meta.name)
                .unwrap_or_default();
            for version in group.versions {
                if version.freshness.as_deref() == Some("Stale") {
                    discovery.doubtful.insert(name.clone());
                }
                for resource in version.resources {
                    let (Some(plural), Some(kind)) = (
                        resource.resource,
                        resource.response_kind.and_then(|gvk| gvk.kind),
                    ) else {
                        continue;
                    };
                    let served = Served {
                        plural,
                        namespaced: resource.scope.as_deref() == Some("Namespaced"),
                        is_stored: ["list", "delete"]
                            .iter()
                            .all(|verb| resource.verbs.iter().any(|served| served == verb)),
                        versions: Vec::new(),
                    };
                    discovery
                        .kinds
                        .entry(GroupKind::new(&name, &kind))
                        .or_insert(served)
                        .versions
                        .extend(version.version.clone());
                }
            }
        }
        Ok(discovery)
    }

    /// A plane that serves these manifests' kinds, for when none can be asked.
    pub fn assuming<'a>(manifests: impl Iterator<Item = &'a serde_json::Value>) -> Self {
        const GLOBAL: [&str; 10] = [
            "Namespace",
            "PersistentVolume",
            "CustomResourceDefinition",
            "StorageClass",
            "PriorityClass",
            "IngressClass",
            "GatewayClass",
            "RuntimeClass",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ];
        let mut discovery = Self::default();
        for (kind, version) in manifests.filter_map(GroupKind::of) {
            let namespaced = !kind.kind.starts_with("Cluster") && !GLOBAL.contains(&&*kind.kind);
            discovery
                .kinds
                .entry(kind)
                .or_insert(Served {
                    plural: String::new(),
                    namespaced,
                    is_stored: true,
                    versions: Vec::new(),
                })
                .versions
                .push(version.into());
        }
        discovery
    }

    /// Each kind that is served.
    pub fn kinds(&self) -> impl Iterator<Item = (&GroupKind, &Served)> {
        self.kinds.iter()
    }

    /// `None` for a kind that is not served.
    pub fn find(&self, kind: &GroupKind) -> Option<&Served> {
        self.kinds.get(kind)
    }

    /// How to address a kind, in `version` or else the preferred one.
    pub fn resource(&self, kind: &GroupKind, version: Option<&str>) -> Option<ApiResource> {
        let served = self.find(kind)?;
        let gvk = kube::core::GroupVersionKind::gvk(
            &kind.group,
            version.or(served.versions.first().map(String::as_str))?,
            &kind.kind,
        );
        Some(ApiResource::from_gvk_with_plural(&gvk, &served.plural))
    }

    /// Whether a kind is surely not served. A server that has just started leaves out CRDs that it has, so each of
    /// the group's `definitions` (`plural.group`) must be accounted for.
    pub fn lacks<'a>(
        &self,
        kind: &GroupKind,
        definitions: impl IntoIterator<Item = &'a str>,
    ) -> bool {
        let is_served = |plural: &str| {
            self.kinds
                .iter()
                .any(|(other, served)| other.group == kind.group && served.plural == plural)
        };
        let mut of_group = definitions
            .into_iter()
            .filter_map(|name| name.split_once('.'))
            .filter(|(_, group)| *group == kind.group);
        self.find(kind).is_none()
            && !self.doubtful.contains(&*kind.group)
            && of_group.all(|(plural, _)| is_served(plural))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_not_gone_while_its_definition_may_exist() {
        let discovery = Discovery::default();
        let widget = GroupKind::new("example.com", "Widget");
        assert!(discovery.lacks(&widget, ["gadgets.other.com"]));
        assert!(!discovery.lacks(&widget, ["widgets.example.com"]));
    }
}
