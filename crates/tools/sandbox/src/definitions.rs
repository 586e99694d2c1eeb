//! Installs CRDs.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::wait::{await_condition, conditions},
};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Applies them, and waits until each is served.
pub async fn install_definitions(client: &Client, definitions: Vec<Value>) -> Result<()> {
    let installs = definitions
        .into_iter()
        .map(|definition| install(Api::all(client.clone()), definition));
    futures::stream::iter(Vec::from_iter(installs))
        .buffer_unordered(32)
        .try_collect()
        .await
}

async fn install(api: Api<CustomResourceDefinition>, definition: Value) -> Result<()> {
    let name = definition["metadata"]["name"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    api.patch(
        &name,
        &PatchParams::apply("pavane").force(),
        &Patch::Apply(definition),
    )
    .await
    .map_err(|error| anyhow!("can't install {name}: {}", kube_cache::describe(&error)))?;
    let established = tokio::time::timeout(
        TIMEOUT,
        await_condition(api, &name, conditions::is_crd_established()),
    );
    established
        .await
        .with_context(|| format!("{name} is not established"))??;
    Ok(())
}
