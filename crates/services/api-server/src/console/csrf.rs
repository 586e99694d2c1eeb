//! The token that ties a form to a session.

use maud::{Markup, html};
use sha2::{Digest, Sha256};

use crate::principal::Principal;

pub const CSRF: &str = "csrf";

/// The form token of a user's session.
pub fn csrf(principal: &Principal) -> String {
    hex::encode(Sha256::digest(format!("csrf {}", principal.token)))
}

/// The hidden field that each form carries.
pub fn csrf_field(principal: &Principal) -> Markup {
    html! { input type="hidden" name=(CSRF) value=(csrf(principal)); }
}
