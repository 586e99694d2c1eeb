//! Makes sure that a new leader's caches are no older than what the last one acted on.

use std::{collections::HashMap, time::Duration};

use api_types::{Kind, Problem};
use kube::api::ListParams;
use kube_cache::{
    Name, Store, Writer, version_of,
    watch::{self, Target},
};
use service_runtime::Backoff;

const SOON: Duration = Duration::from_millis(50);

/// The watch of a kind that is reconciled.
#[derive(Clone)]
pub struct OwnWatch {
    pub kind: Kind,
    /// The namespace that it is for, or empty for all.
    pub watched: String,
    pub target: Target,
}

pub(crate) async fn catch_up(store: Store, own: Vec<OwnWatch>) {
    for OwnWatch {
        kind,
        watched,
        target,
    } in &own
    {
        let mut backoff = Backoff::up_to(Duration::from_secs(8));
        let (listed, version) = loop {
            match versions(target).await {
                Ok(found) => break found,
                Err(problem) => tracing::warn!(%kind, %problem),
            }
            tokio::time::sleep(backoff.fail()).await;
        };
        while !store.has_caught_up(*kind, watched, &listed, version + 1) {
            tokio::time::sleep(SOON).await;
        }
    }
}

/// Each object's version, and that of the list.
async fn versions(target: &Target) -> Result<(HashMap<Name, u64>, u64), Problem> {
    let api = watch::api(&target.client, &target.resource, &target.namespace);
    let mut params = ListParams {
        label_selector: target.config.label_selector.clone(),
        field_selector: target.config.field_selector.clone(),
        limit: Some(500),
        ..Default::default()
    };
    let mut listed = HashMap::new();
    loop {
        let page = Writer::call("catch up", api.list_metadata(&params)).await?;
        listed.extend(
            page.iter()
                .map(|found| (Name::of(&found.metadata), version_of(&found.metadata))),
        );
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok((
                listed,
                page.metadata
                    .resource_version
                    .and_then(|version| version.parse().ok())
                    .unwrap_or_default(),
            ));
        }
    }
}
