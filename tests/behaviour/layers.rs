//! A crate uses only those of its own folder and of the folders below it.

use std::collections::BTreeMap;

use crate::prelude::*;

/// The folders of `crates`, the lowest first.
const LAYERS: [&str; 6] = ["api", "core", "runtime", "controllers", "services", "tools"];

/// The crates that a build of this one alone would link.
fn linked(package: &str) -> Vec<String> {
    let arguments = [
        "tree",
        "--offline",
        "--edges=normal",
        "--prefix=none",
        "--package",
        package,
    ];
    let tree = Ran::of(cargo().args(arguments).current_dir(repository(""))).ok();
    tree.lines()
        .skip(1)
        .filter_map(|line| line.split(' ').next().map(String::from))
        .collect()
}

#[test]
fn no_crate_uses_one_of_a_higher_layer() {
    let mut layers = BTreeMap::new();
    for (layer, folder) in LAYERS.iter().enumerate() {
        for entry in repository("crates").join(folder).read_dir().unwrap() {
            layers.insert(entry.unwrap().file_name().into_string().unwrap(), layer);
        }
    }
    assert_eq!(
        repository("crates").read_dir().unwrap().count(),
        LAYERS.len()
    );

    let metadata = ["metadata", "--offline", "--no-deps", "--format-version=1"];
    let metadata = Ran::of(cargo().args(metadata).current_dir(repository(""))).json();
    let mut checked = 0;
    for package in items(&metadata["packages"]) {
        for used in items(&package["dependencies"]) {
            let [user, used] = [package, used].map(|entry| text(&entry["name"]));
            if let (Some(own), Some(theirs)) = (layers.get(user), layers.get(used)) {
                assert!(theirs <= own, "{user} uses {used}");
                checked += 1;
            }
        }
    }
    assert!(checked > layers.len());
}

#[test]
fn decisions_need_no_async_runtime() {
    let has_tokio = |package| linked(package).iter().any(|name| name == "tokio");
    assert_eq!(["plan", "release-controller"].map(has_tokio), [false, true]);
}

#[test]
fn no_service_links_another() {
    assert_eq!(
        pavane::dev::NAMES,
        [&operations::check::SERVICES[..], &["plane-relay"]].concat()
    );
    for package in pavane::dev::NAMES.iter().chain(&["operations"]) {
        let mut services = linked(package);
        services.retain(|name| pavane::dev::NAMES.contains(&name.as_str()));
        assert_eq!(services, [""; 0], "{package}");
    }
}
