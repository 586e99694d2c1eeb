//! What a Project says of its Secrets, who may read which, and their percent-encoded copies. Pure.

use std::collections::BTreeSet;

use api_types::{Project, ResourceSpec, SecretRecord, names};
use controller_runtime::ProjectSecret;
use hierarchy::{Scope, View};
use k8s_openapi::ByteString;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use validation::Instance;

/// All but what RFC 3986 calls unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// `earlier` are the records that the status holds.
pub fn records(secrets: &[ProjectSecret], earlier: &[SecretRecord]) -> Vec<SecretRecord> {
    let record = |secret: &ProjectSecret| {
        // Before format 3 people had to encode a value themselves, so such a one is taken as it is until it changes.
        let is_as_before = earlier.iter().any(|was| {
            was.stored_as == secret.stored_as
                && !was.percent_encoded
                && was
                    .version
                    .as_ref()
                    .is_none_or(|version| *version == secret.version)
        });
        SecretRecord {
            name: secret.logical_name.clone(),
            stored_as: secret.stored_as.clone(),
            environment: secret.environment.clone(),
            keys: secret.data.keys().cloned().collect(),
            version: Some(secret.version.clone()),
            percent_encoded: !is_as_before,
        }
    };
    let mut records = Vec::from_iter(secrets.iter().map(record));
    records.sort_by_key(|record| record.stored_as.clone());
    records
}

/// Whether the Secret is for an environment in which the project's developers can read it on the plane anyway.
pub fn is_readable(view: &View, project: &Project, record: &SecretRecord) -> bool {
    let is_open = |name: &str| view.environment(name).is_ok() && !view.is_production(name);
    match &record.environment {
        Some(own) => is_open(own),
        None => view
            .pipeline_of(project.name())
            .is_ok_and(|pipeline| pipeline.spec.environments().any(is_open)),
    }
}

/// The percent-encoded copies of those `secrets` that the outputs of the project's Resources come from.
pub fn percent_encoded(
    view: &View,
    project: &Project,
    environment: &str,
    secrets: &[ProjectSecret],
) -> Vec<ProjectSecret> {
    let mut used = BTreeSet::new();
    for name in BTreeSet::from([project.name(), project.logical_name()]) {
        for resource in view.spec_only().list::<ResourceSpec>(&Scope::project(name)) {
            used.extend(
                Instance::of(view, &resource, environment)
                    .iter()
                    .flat_map(Instance::secrets),
            );
        }
    }
    let encoded = |secret: &ProjectSecret| {
        let encode =
            |value: &ByteString| ByteString(percent_encode(&value.0, RESERVED).to_string().into());
        ProjectSecret {
            name: names::percent_encoded_secret(&secret.name),
            r#type: None,
            data: secret
                .data
                .iter()
                .map(|(key, value)| (key.clone(), encode(value)))
                .collect(),
            ..secret.clone()
        }
    };
    secrets
        .iter()
        .filter(|secret| used.contains(&secret.name))
        .map(encoded)
        .collect()
}
