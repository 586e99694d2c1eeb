//! A crate uses only those below it.

use crate::prelude::*;

/// The crates that a build of this one alone would link.
fn linked(package: &str) -> Vec<String> {
    let arguments = ["tree", "--offline", "--edges=normal", "--prefix=none", "--package", package];
    let tree = Ran::of(cargo().args(arguments).current_dir(repository(""))).ok();
    tree.lines().skip(1).filter_map(|line| line.split(' ').next().map(String::from)).collect()
}

#[test]
fn decisions_need_no_runtime_the_broker_no_reconcile_loop_and_no_service_another() {
    let links = |package: &str, other: &str| linked(package).iter().any(|name| name == other);
    assert!(links("release-controller", "tokio") && links("release-controller", "kit-reconcile"));
    assert!(!links("plan", "tokio") && !links("credential-broker", "kit-reconcile"));
    assert_eq!(pavane::dev::NAMES, [&operations::check::SERVICES[..], &["plane-relay"]].concat());
    for package in pavane::dev::NAMES.iter().chain(&["operations"]) {
        let services =
            Vec::from_iter(linked(package).into_iter().filter(|name| pavane::dev::NAMES.contains(&name.as_str())));
        assert_eq!(services, [""; 0], "{package}");
    }
}
