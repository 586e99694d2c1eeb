//! Reads what a Binding keeps of a Release that OpenChoreo wrote.

use api_types::{BindingSpec, FormerHost, Object, Release, items, labels, text};
use render::Manifest;
use serde_json::Value;

use crate::takeover::{Takeover, is_inherited};

/// Whether a Binding's Release still holds what OpenChoreo rendered.
pub fn is_not_taken_over(release: &Release) -> bool {
    release
        .controller()
        .is_some_and(|maker| maker.kind.ends_with("Binding"))
        && release
            .spec
            .objects()
            .iter()
            .any(|(_, object)| is_inherited(object))
}

fn hosts(route: &Value) -> impl Iterator<Item = FormerHost> {
    let public = route["spec"]["parentRefs"][0]["name"] != "gateway-internal";
    items(&route["spec"]["hostnames"])
        .iter()
        .map(move |host| FormerHost {
            host: text(host).into(),
            public,
        })
}

/// What a Binding keeps. `old` is what the `current` Release holds.
pub fn of<S: BindingSpec>(
    binding: &Object<S>,
    current: Option<&Release>,
    old: &[Manifest],
) -> Takeover {
    let mut takeover = match current {
        Some(release) => release
            .annotation(labels::TAKEN_OVER)
            .and_then(|note| serde_json::from_str(note).ok())
            .unwrap_or_default(),
        // It was undeployed meanwhile.
        None => Takeover {
            hosts: binding.status.details.former_hosts.clone(),
            pods: None,
        },
    };
    let routes = old
        .iter()
        .map(|(_, object)| object)
        .filter(|object| object["kind"] == "HTTPRoute" && is_inherited(object));
    takeover.hosts.extend(routes.flat_map(hosts));
    if binding.annotation(labels::TAKEOVER_FINISHED) == Some("true") {
        takeover.hosts.clear();
    }
    takeover.hosts.sort();
    takeover.hosts.dedup();
    takeover
}
