//! Earlier names.

use crate::Reason;

#[deprecated = "use Reason::ResourcesSuspended"]
pub const RESOURCES_SUSPENDED: &str = Reason::ResourcesSuspended.as_str();
#[deprecated = "use Reason::ResourcesUndeployed"]
pub const RESOURCES_UNDEPLOYED: &str = Reason::ResourcesUndeployed.as_str();
