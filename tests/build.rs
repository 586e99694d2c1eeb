//! Sets `cfg(outside_data)` if other projects' CRDs and samples are present, so that a test which needs them is
//! reported as ignored without them.

use std::path::PathBuf;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(outside_data)");
    println!("cargo::rerun-if-env-changed=PAVANE_TEST_DATA");
    let beside = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    let folder = std::env::var_os("PAVANE_TEST_DATA").map_or_else(beside, PathBuf::from);
    // Cargo would build again each time for a path that is missing, so only one that is there is watched.
    if let Ok(folder) = folder.canonicalize() {
        println!("cargo::rerun-if-changed={}", folder.display());
        println!("cargo::rustc-cfg=outside_data");
        println!("cargo::rustc-env=OUTSIDE_DATA={}", folder.display());
    }
}
