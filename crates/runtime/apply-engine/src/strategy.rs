//! Changes a workload's strategy to one without a rolling update. The server has filled in `rollingUpdate`, which
//! nobody owns, so no apply can remove it.

use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::{Cluster, Live, requests::Failure, wanted::Wanted};

const MANAGER: &str = "pavane-strategy";

/// The field of the spec whose `rollingUpdate` was refused, though it is not in the manifest.
pub fn obstacle(wanted: &Wanted, failure: &Failure) -> Option<&'static str> {
    let Failure::Refused(status) = failure else {
        return None;
    };
    ["strategy", "updateStrategy"].into_iter().find(|field| {
        let stated = &wanted.body["spec"][field];
        let is_refused = status
            .message
            .contains(&format!("spec.{field}.rollingUpdate"));
        wanted.key.kind.group == "apps"
            && is_refused
            && stated["type"].is_string()
            && stated["rollingUpdate"].is_null()
    })
}

impl Cluster {
    pub(crate) async fn change_strategy(
        &self,
        wanted: &Wanted,
        field: &str,
        live: &Live,
    ) -> Result<(), Failure> {
        let api = self.api(&wanted.key, Some(&wanted.version))?;
        let params = PatchParams {
            field_manager: Some(MANAGER.into()),
            ..Default::default()
        };
        let patch = async |body| {
            self.call(api.patch(&wanted.key.name.name, &params, &Patch::Merge(body)))
                .await
        };
        let strategy = json!({ "type": wanted.body["spec"][field]["type"], "rollingUpdate": null });
        let changed =
            patch(json!({ "metadata": { "uid": live.uid }, "spec": { field: strategy } }))
                .await?
                .metadata;
        // If this manager kept the type, the manifest could never drop it again.
        let mut managers = changed.managed_fields.unwrap_or_default();
        managers.retain(|entry| entry.manager.as_deref() != Some(MANAGER));
        patch(json!({ "metadata": { "uid": live.uid, "managedFields": managers } }))
            .await
            .map(drop)
    }
}
