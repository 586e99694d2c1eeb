//! A request for a page, and what answers it.

use std::collections::BTreeMap;

use operations::{ControlPlane, Selector};

use super::{layout::Page, offers::Offers};
use crate::{Failure, principal::Principal, rest::Call};

pub type Pairs = BTreeMap<String, String>;

/// The pairs of a query or a form.
pub fn pairs(encoded: &[u8]) -> Pairs {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// A request for a page, by somebody who has signed in.
pub struct Visit {
    pub principal: Principal,
    pub call: Call,
    pub query: Pairs,
    /// What was posted, with a CSRF token that has been checked.
    pub form: Option<Pairs>,
}

impl Visit {
    /// What the visitor may do.
    pub fn offers<'a>(&'a self, plane: &'a ControlPlane) -> Offers<'a> {
        Offers { visit: self, plane }
    }

    /// The component's track that the query names, and its environment there, or else its first.
    pub fn placed(&self, plane: &ControlPlane) -> Result<(Selector, String), Failure> {
        let which = self.call.which(self.asked("track").map(String::from));
        let environment = which.environment(plane, self.asked("environment"))?;
        plane.named(api_types::Kind::Environment, &environment)?;
        Ok((which, environment))
    }

    /// A value of the query, unless it is empty.
    pub fn asked(&self, name: &str) -> Option<&str> {
        self.query
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }
}

pub enum Answer {
    Page(Page),
    Go(String),
    File(axum::response::Response),
}

impl From<Page> for Answer {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}
