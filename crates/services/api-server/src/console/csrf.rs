//! The token that ties a form to a session.

use maud::{Markup, html};
use sha2::{Digest, Sha256};

use crate::principal::Principal;

pub const CSRF: &str = "csrf";

/// The form token of the session that has this bearer token.
pub fn csrf_of(token: &str) -> String {
    hex::encode(Sha256::digest(format!("csrf {token}")))
}

/// The form token of a user's session.
pub fn csrf(principal: &Principal) -> String {
    csrf_of(&principal.token)
}

/// The hidden field that each form carries.
pub fn csrf_field(principal: &Principal) -> Markup {
    html! { input type="hidden" name=(CSRF) value=(csrf(principal)); }
}
