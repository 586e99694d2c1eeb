//! Earlier names.

use api_types::Kind;

use crate::Kit;

#[deprecated = "use hierarchy::Destination"]
pub type Stage = hierarchy::Destination;

impl Kit {
    #[deprecated = "use watch_summaries"]
    pub fn watch_outlines(&mut self, kinds: &[Kind]) -> &mut Self {
        self.watch_summaries(kinds)
    }
}
