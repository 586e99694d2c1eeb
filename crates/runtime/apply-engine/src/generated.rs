//! Passwords that are made on the plane, and are never anywhere else.

use api_types::{Problem, Reason};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use crate::{Cluster, Live, ObjectKey, requests::Failure};

/// Not the owner's manager, whose next apply would remove the keys.
const MANAGER: &str = "pavane-generator";

/// 192 random bits in hex, which needs no escaping in a URL or a file.
fn password() -> Result<String, getrandom::Error> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

impl Cluster {
    /// Gives each lacking key a value, if the Secret is still as `live`.
    pub(crate) async fn generate(
        &self,
        key: &ObjectKey,
        live: &Live,
    ) -> Result<DynamicObject, Failure> {
        let entry = |name: &String| {
            Ok((
                name.clone(),
                Value::from(BASE64_STANDARD.encode(password()?)),
            ))
        };
        let data: Result<serde_json::Map<_, _>, getrandom::Error> =
            live.ungenerated.iter().map(entry).collect();
        let data = data
            .map_err(|error| Failure::Unreachable(Problem::retry(Reason::InternalError, error)))?;
        let patch = Patch::Merge(
            json!({ "metadata": { "resourceVersion": live.version.to_string() }, "data": data }),
        );
        let params = PatchParams {
            field_manager: Some(MANAGER.into()),
            ..Default::default()
        };
        self.call(self.api(key, None)?.patch(&key.name.name, &params, &patch))
            .await
    }
}
