//! Gives a component a new name. It answers to the old ones too, so nothing that refers to it changes, and neither
//! does anything on a plane.

use anyhow::{Result, ensure};
use api_types::{Kind, labels, names};
use kube::api::{Patch, PatchParams};
use kube_cache::watch;
use serde_json::json;

use crate::{
    ControlPlane, MANAGER, call,
    rights::{self, Question},
};

/// To name it as it was once called makes that the name which is shown again.
pub async fn rename(plane: &ControlPlane, old: &str, new: &str, dry_run: bool) -> Result<()> {
    let component = plane.named(Kind::Component, old)?;
    ensure!(
        names::is_dns_label(new),
        "{new:?} is not a name; use at most 63 lower-case letters, digits and -"
    );
    ensure!(
        component.shown_name() != new,
        "{component} is called {new} already"
    );
    let mut given = component.new_names.clone();
    given.retain(|name| name != new);
    given.push(new.into());
    let patch = json!({ "metadata": { "uid": component.uid, "annotations": { labels::RENAMED_TO: given.join(",") } } });
    let params = PatchParams {
        dry_run,
        field_manager: Some(MANAGER.into()),
        ..Default::default()
    };
    let api = watch::api(
        &plane.client,
        &Kind::Component.resource(),
        &component.namespace,
    );
    match call(
        format!("rename {component}"),
        api.patch(&component.name, &params, &Patch::Merge(patch)),
    )
    .await
    {
        Ok(_) => Ok(()),
        Err(error) => Err(rights::explain(
            plane,
            &Question::about("patch", &plane.manifest(&component)),
            error,
        )
        .await),
    }
}
