use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

fn objects() -> Vec<Value> {
    organization([plane("BuildPlane", "default"), release("r", &[])])
}

lifecycle_tests!(
    environments,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "Environment/development",
        reason: Reason::EnvironmentReady,
        changes: &["patch environments"],
        without: |harness| harness.control.remove("DataPlane/default"),
        missing: Reason::NotFound(Kind::DataPlane),
        cleanup: &["delete releases", "patch environments"],
    }
);

lifecycle_tests!(
    data_planes,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "DataPlane/default",
        reason: Reason::PlaneReachable,
        changes: &["patch dataplanes"],
        without: |harness| harness.plane = None,
        missing: Reason::BrokerUnavailable,
        cleanup: &[
            "delete environments",
            "delete environments",
            "delete environments",
            "patch dataplanes"
        ],
    }
);

lifecycle_tests!(
    build_planes,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "BuildPlane/default",
        reason: Reason::PlaneReachable,
        changes: &["patch buildplanes"],
        without: |harness| harness.plane = None,
        missing: Reason::BrokerUnavailable,
        cleanup: &["patch buildplanes"],
    }
);
