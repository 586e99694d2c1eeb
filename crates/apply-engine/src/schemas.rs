//! Which custom kinds have an operator to wait for: those whose schema has conditions.

use api_types::items;
use controller_kit::watch;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ListParams;

use crate::{GroupKind, Site};

impl Site {
    pub(crate) async fn has_conditions(&self, kind: &GroupKind) -> bool {
        let Some(name) = self.discovery().find(kind).map(|served| format!("{}.{}", served.plural, kind.group)) else {
            return false;
        };
        if self.definitions_listed.listed().await.is_err() {
            return false;
        }
        match self.definitions.lock().get(&name) {
            None => return false,
            Some(Some(known)) => return *known,
            Some(None) => {}
        }
        // Every controller may list CRDs, but not get one.
        let api = watch::api(self.client(), &watch::resource::<CustomResourceDefinition>(), "");
        let Ok(found) = self.call(api.list(&ListParams::default().fields(&format!("metadata.name={name}")))).await
        else {
            return true;
        };
        let mut versions = found.iter().flat_map(|definition| items(&definition.data["spec"]["versions"]));
        let has = versions.any(|version| {
            version.pointer("/schema/openAPIV3Schema/properties/status/properties/conditions").is_some()
        });
        self.definitions.lock().entry(name).and_modify(|known| *known = Some(has));
        has
    }
}
