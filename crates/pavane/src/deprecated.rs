//! What has moved to other crates.

use hierarchy::Summary;
use serde_json::Value;

#[deprecated = "use operations::Offline"]
pub type Offline = operations::Offline;

#[deprecated = "use operations::Delivered"]
pub type Outcome = operations::Delivered;

#[deprecated = "use operations::Rendering"]
pub type Rendering = operations::Rendering;

#[deprecated = "use hierarchy::Summary::of_manifest"]
pub fn outline(manifest: &Value) -> Option<Summary> {
    Summary::of_manifest(manifest)
}
