//! Earlier names.

use std::sync::Arc;

use api_types::{Problem, Reason};
use controller_kit::Reader;

use crate::{Cluster, Live, ProjectNamespace};

#[deprecated = "use Cluster"]
pub type Site = Cluster;

#[deprecated = "use ProjectNamespace"]
pub type Home = ProjectNamespace;

#[deprecated = "use Reason::ResourceHealthProgressing"]
pub const PROGRESSING: &str = Reason::ResourceHealthProgressing.as_str();

impl Cluster {
    #[deprecated = "use project_namespaces"]
    pub async fn homes(&self, read: &Reader) -> Result<Vec<(ProjectNamespace, Arc<Live>)>, Problem> {
        self.project_namespaces(read).await
    }
}
