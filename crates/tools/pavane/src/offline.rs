//! What is assumed where there is no cluster to ask.

use std::collections::BTreeSet;

use api_types::DEFAULT;
use serde_json::Value;

use crate::defaults;

/// The manifests, after the defaults of each organization that they are in.
pub fn with_defaults(manifests: Vec<Value>) -> Vec<Value> {
    let organizations: BTreeSet<String> = manifests
        .iter()
        .filter_map(|manifest| manifest["metadata"]["namespace"].as_str().map(String::from))
        .collect();
    let of = |organization: &String| {
        [
            defaults::of(organization),
            vec![defaults::plane(
                organization,
                DEFAULT,
                false,
                &Default::default(),
            )],
        ]
        .concat()
    };
    organizations.iter().flat_map(of).chain(manifests).collect()
}
