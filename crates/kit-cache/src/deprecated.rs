//! Earlier names.

use std::sync::Arc;

use api_types::{Kind, Problem};
use hierarchy::{Destination, Scope, Summary};

use crate::{Reader, Store};

impl Reader {
    #[deprecated = "use summary"]
    pub fn outline(&self, kind: Kind, name: &str) -> Option<Arc<Summary>> {
        self.summary(kind, name)
    }

    #[deprecated = "use summaries"]
    pub fn outlines(&self, kind: Kind, scope: &Scope) -> Vec<Arc<Summary>> {
        self.summaries(kind, scope)
    }

    #[deprecated = "use summaries_of"]
    pub fn outlines_of(&self, kinds: &[Kind], scope: &Scope) -> Vec<Arc<Summary>> {
        self.summaries_of(kinds, scope)
    }

    #[deprecated = "use destination"]
    pub fn stage(&self, environment: &str) -> Result<Destination, Problem> {
        self.destination(environment)
    }

    #[deprecated = "use living_destination"]
    pub fn living_stage(&self, environment: &str) -> Result<Destination, Problem> {
        self.living_destination(environment)
    }
}

impl Store {
    #[deprecated = "use summaries"]
    pub fn outlines(&self, kind: Kind) -> Vec<Arc<Summary>> {
        self.summaries(kind)
    }
}
