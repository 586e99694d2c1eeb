//! Earlier names.

use crate::{Children, Destination, Lineage, Scope, Summary};

#[deprecated = "use Summary"]
pub type Outline = Summary;

#[deprecated = "use Children"]
pub type Brood = Children;

impl Lineage {
    #[deprecated = "use environment_scope"]
    pub fn stage_scope(&self) -> Scope {
        self.environment_scope()
    }
}

impl Destination {
    #[deprecated = "use View::is_same_environment"]
    pub fn answers_to(&self, name: &str) -> bool {
        let own = [self.environment.logical_name(), self.environment.name()];
        own.into_iter().any(|own| Scope::environment(own) == Scope::environment(name))
    }
}
