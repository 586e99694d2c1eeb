//! The token that ties a form to a session.

use maud::{Markup, html};
use sha2::{Digest, Sha256};

use crate::principal::Principal;

pub const CSRF: &str = "csrf";

pub fn csrf_of(token: &str) -> String {
    hex::encode(Sha256::digest(format!("csrf {token}")))
}

pub fn csrf(principal: &Principal) -> String {
    csrf_of(&principal.token)
}

pub fn csrf_field(principal: &Principal) -> Markup {
    html! { input type="hidden" name=(CSRF) value=(csrf(principal)); }
}
