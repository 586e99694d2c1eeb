//! A request for a page, and what answers it.

use std::collections::BTreeMap;

use super::layout::Page;
use crate::{principal::Principal, rest::Call};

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
