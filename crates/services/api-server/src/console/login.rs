//! Signing in and out. The session is the token itself, so any replica serves it and nothing is stored.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{RawQuery, Request, State},
    http::{HeaderMap, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use cookie::{Cookie, SameSite, time::Duration};
use maud::html;

use super::{
    Page, Visit,
    csrf::{CSRF, csrf_field, csrf_of},
    pairs, urls,
};
use crate::{
    Failure,
    identity::{self, SESSION},
    oidc::{CALLBACK, Provider, Verifier},
    principal::Principal,
    server::{Server, read_body},
};

/// The cookie with the verifier and the way back, while the browser is at the provider.
const PENDING: &str = "pavane-login";
/// Browsers drop a cookie of more than 4,096 bytes.
const MOST_TOKEN_BYTES: usize = 4000;

/// An empty value removes it.
fn set_cookie(server: &Server, name: &str, value: &str) -> (header::HeaderName, String) {
    let is_secure = server
        .options
        .public_url
        .as_ref()
        .is_some_and(|url| url.scheme() == "https");
    let mut cookie = Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_secure)
        .build();
    cookie.set_max_age(value.is_empty().then_some(Duration::ZERO));
    (header::SET_COOKIE, cookie.encoded().to_string())
}

/// Where to go after signing in, which is never another site.
fn way_back(asked: Option<&str>) -> &str {
    let is_ours = |path: &&str| {
        (path.starts_with("/orgs/") || *path == "/token")
            && path.bytes().all(|byte| byte.is_ascii_graphic())
    };
    asked.filter(is_ours).unwrap_or("/")
}

fn form(server: &Server, next: &str, failure: Option<Failure>) -> Response {
    let body = html! {
        div.card.narrow {
            @if let Some(failure) = &failure { p.notice.failing role="alert" { (failure.error) } }
            @if server.provider.is_some() {
                p { a.button.primary href=(urls::with_query("/login/start", [("next", next)])) { "Sign in with your identity provider" } }
            }
            form id="sign-in" method="post" action="/login" {
                input type="hidden" name="next" value=(next);
                label for="token" { "Token" }
                input id="token" name="token" type="password" autocomplete="off" required aria-describedby="token-help";
                p.help id="token-help" { "A token of the control plane. " code { "pavane up" } " writes one to " code { "console.token" } "." }
                button.primary[server.provider.is_none()] { "Sign in with the token" }
            }
        }
    };
    let status = failure.map(|failure| failure.status).unwrap_or_default();
    Page {
        status,
        title: "Sign in".into(),
        body,
        ..Default::default()
    }
    .show(None)
}

async fn begin_session(
    server: &Arc<Server>,
    token: Result<String, Failure>,
    next: &str,
) -> Response {
    let principal = match token {
        Ok(token) if token.len() > MOST_TOKEN_BYTES => Err(Failure::invalid(
            "token",
            "it is past 4,000 bytes; have the provider name fewer groups",
        )),
        Ok(token) => Principal::with(server, token).await,
        Err(failure) => Err(failure),
    };
    match principal {
        Ok(principal) => (
            AppendHeaders([
                set_cookie(server, SESSION, &principal.token),
                set_cookie(server, PENDING, ""),
            ]),
            Redirect::to(next),
        )
            .into_response(),
        Err(failure) => form(server, next, Some(failure)),
    }
}

async fn show(State(server): State<Arc<Server>>, RawQuery(query): RawQuery) -> Response {
    form(
        &server,
        way_back(
            pairs(query.unwrap_or_default().as_bytes())
                .get("next")
                .map(String::as_str),
        ),
        None,
    )
}

async fn with_token(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    // There is no session yet to tie a CSRF token to.
    let stated = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_foreign = match stated("sec-fetch-site") {
        Some(site) => site != "same-origin",
        None => stated("origin")
            .is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != stated("host")),
    };
    if is_foreign {
        return Err(Failure::forbidden("another site can't sign you in"));
    }
    let mut form = pairs(&read_body(body).await?);
    let token = form.remove("token").unwrap_or_default().trim().into();
    Ok(begin_session(
        &server,
        Ok(token),
        way_back(form.get("next").map(String::as_str)),
    )
    .await)
}

fn provider(server: &Server) -> Result<&Provider, Failure> {
    server
        .provider
        .as_ref()
        .ok_or_else(|| Failure::unauthenticated("no identity provider is set; see --oidc-issuer"))
}

async fn start(State(server): State<Arc<Server>>, RawQuery(query): RawQuery) -> Response {
    let query = pairs(query.unwrap_or_default().as_bytes());
    let next = way_back(query.get("next").map(String::as_str));
    let leave = async {
        let verifier = Verifier::new()?;
        let url = provider(&server)?.authorization_url(&verifier).await?;
        Ok((
            [set_cookie(
                &server,
                PENDING,
                &format!("{} {next}", verifier.0),
            )],
            Redirect::to(url.as_str()),
        )
            .into_response())
    };
    leave
        .await
        .unwrap_or_else(|failure| form(&server, next, Some(failure)))
}

async fn callback(
    State(server): State<Arc<Server>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let query = pairs(query.unwrap_or_default().as_bytes());
    let pending = identity::cookie(&headers, PENDING).unwrap_or_default();
    let (verifier, next) = pending.split_once(' ').unzip();
    let token = async {
        let verifier = verifier
            .map(|text| Verifier(text.into()))
            .filter(|verifier| query.get("state") == Some(&verifier.state()));
        let verifier = verifier.ok_or_else(|| {
            Failure::unauthenticated("this sign-in was not begun in this browser; try again")
        })?;
        let code = query
            .get("code")
            .ok_or_else(|| Failure::unauthenticated("the provider did not let you in"))?;
        provider(&server)?.exchange(code, &verifier).await
    };
    begin_session(&server, token.await, way_back(next)).await
}

async fn logout(State(server): State<Arc<Server>>, request: Request) -> Result<Response, Failure> {
    let expected = identity::cookie(request.headers(), SESSION).map(|token| csrf_of(&token));
    if expected.is_none()
        || pairs(&read_body(request.into_body()).await?).get(CSRF) != expected.as_ref()
    {
        return Ok(Redirect::to("/").into_response());
    }
    Ok(([set_cookie(&server, SESSION, "")], Redirect::to("/login")).into_response())
}

/// Shows the session's token, for `pavane login`.
pub async fn token(visit: Visit) -> Result<Page, Failure> {
    let principal = &visit.principal;
    let body = html! {
        div.card.narrow {
            dl {
                dt { "User" } dd { code { (principal.name()) } }
                dt { "Groups" } dd { @for group in principal.user.groups.iter().flatten() { code { (group) } " " } }
            }
            @if visit.form.is_some() {
                p { "Paste this where " code { "pavane login" } " asks. Whoever has it is you, until it ends." }
                pre.wrap id="own-token" { (principal.token) }
            } @else {
                form method="post" { (csrf_field(principal)) button.primary { "Show my token, for the command line" } }
            }
        }
    };
    Ok(Page {
        title: "Your account".into(),
        body,
        ..Default::default()
    })
}

/// The routes for signing in and out.
pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/login", get(show).post(with_token))
        .route("/login/start", get(start))
        .route(CALLBACK, get(callback))
        .route("/logout", post(logout))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_way_back_never_leaves_the_site() {
        for foreign in [
            "//other.test",
            "https://other.test/orgs/",
            "/\\other.test",
            "/orgs/a\nb",
            "",
        ] {
            assert_eq!(super::way_back(Some(foreign)), "/");
        }
        assert_eq!(super::way_back(Some("/orgs/a?b=c")), "/orgs/a?b=c");
    }
}
