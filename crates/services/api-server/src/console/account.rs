//! A user's own page, and how they let a command line in.

use std::{sync::Arc, time::Duration};

use axum::{Json, body::Body, extract::State};
use maud::html;
use serde_json::{Value, json};

use super::{Page, Visit, csrf::csrf_field, pairs};
use crate::{
    Failure,
    principal::Principal,
    server::{Server, read_body},
};

/// Where a user enters the code that `pavane login` shows.
pub const DEVICE_PATH: &str = "/device";
/// Where `pavane login` posts its `secret`, until it gets a `token`.
pub const REDEEM_PATH: &str = "/login/redeem";
/// The command asks every second, so it needs no longer once its code is entered.
const CODE_LIFETIME: Duration = Duration::from_secs(60);

/// Shows who the user is, and on request their session's token.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let principal = &visit.principal;
    let body = html! {
        div.card.narrow {
            dl {
                dt { "User" } dd { code { (principal.name()) } }
                dt { "Groups" } dd { @for group in principal.user.groups.iter().flatten() { code { (group) } " " } }
            }
            @if visit.form.is_some() {
                p { "This is for the REST API and " code { "pavane login --token-file" } ". Whoever has it is you, until you sign out." }
                pre.wrap id="own-token" { (principal.token) }
            } @else {
                form method="post" { (csrf_field(principal)) button.primary { "Show my token" } }
            }
        }
    };
    Ok(Page {
        title: "Your account".into(),
        body,
        ..Default::default()
    })
}

/// Asks for a command line's code, and gives its holder a session that stands on this one.
pub async fn device(visit: Visit) -> Result<Page, Failure> {
    let principal = &visit.principal;
    let typed = visit.form.as_ref().and_then(|form| form.get("code"));
    let mut failure = None;
    if let Some(code) = typed {
        let sessions = principal.server.sessions.lasting(CODE_LIFETIME);
        failure = sessions.allow(code.trim(), &principal.token).await.err();
    }
    let body = html! {
        div.card.narrow {
            @if typed.is_some() && failure.is_none() {
                p role="status" { "The command line with that code is now " code { (principal.name()) } ", until you sign out here." }
            } @else {
                @if let Some(failure) = &failure { p.notice.failing role="alert" { (failure.error) } }
                form method="post" {
                    (csrf_field(principal))
                    label for="code" { "Code" }
                    input id="code" name="code" value=[typed.map(String::as_str).or(visit.asked("code"))] autocomplete="off" required aria-describedby="code-help";
                    p.help id="code-help" {
                        "Go on only if you have just run " code { "pavane login" } " yourself, and it shows this code. "
                        "Whoever ran it can then do all that you can."
                    }
                    button.primary { "Let it in" }
                }
            }
        }
    };
    Ok(Page {
        status: failure.map(|failure| failure.status).unwrap_or_default(),
        title: "Sign in a command line".into(),
        body,
        ..Default::default()
    })
}

/// Gives a session's token for a secret whose code a user has entered.
pub async fn redeem(State(server): State<Arc<Server>>, body: Body) -> Result<Json<Value>, Failure> {
    let secret = pairs(&read_body(body).await?)
        .remove("secret")
        .unwrap_or_default();
    let proof = server.sessions.redeem(&secret).await?;
    Principal::by(&server, proof.clone())
        .await?
        .record_sign_in("on a command line")
        .await?;
    let token = server.sessions.begin(proof).await?;
    Ok(Json(json!({ "success": true, "data": { "token": token } })))
}
