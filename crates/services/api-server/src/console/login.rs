//! Signing in and out.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{RawQuery, State},
    http::{HeaderMap, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use cookie::{Cookie, SameSite, time::Duration};
use maud::html;

use super::{DEVICE_PATH, Page, pairs, urls};
use crate::{
    Failure,
    identity::{self, SESSION},
    oidc::{CALLBACK, Provider, Verifier, error_code},
    principal::Principal,
    server::{Server, read_body},
    sessions::{self, Proof},
};

/// The cookie that a browser has while it is at the provider.
const PENDING: &str = "pavane-login";

/// What that cookie holds.
#[derive(serde::Serialize, serde::Deserialize)]
struct Pending {
    verifier: String,
    next: String,
    with_consent: bool,
}

/// An empty value removes it.
fn set_cookie(server: &Server, name: &str, value: &str) -> (header::HeaderName, String) {
    let mut cookie = Cookie::build((identity::cookie_name(server, name), value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(identity::is_secure(server))
        .build();
    cookie.set_max_age(value.is_empty().then_some(Duration::ZERO));
    (header::SET_COOKIE, cookie.encoded().to_string())
}

/// Where to go after signing in, which is never another site.
fn way_back(asked: Option<&str>) -> &str {
    let is_ours = |path: &&str| {
        ["/orgs/", "/token", DEVICE_PATH]
            .iter()
            .any(|start| path.starts_with(start))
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
                input type="hidden" name="code";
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

/// A session that the browser had ends, so that signing out leaves none behind.
async fn begin_session(
    server: &Arc<Server>,
    headers: &HeaderMap,
    proof: Proof,
    next: &str,
) -> Result<Response, Failure> {
    Principal::by(server, proof.clone())
        .await?
        .record_sign_in("in a browser")
        .await?;
    let token = server.sessions.begin(proof).await?;
    if let Some(earlier) = identity::session(server, headers) {
        server.sessions.end(&earlier).await?;
    }
    let cookies = [
        set_cookie(server, SESSION, &token),
        set_cookie(server, PENDING, ""),
    ];
    Ok((AppendHeaders(cookies), Redirect::to(next)).into_response())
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

/// These two forms have no CSRF token: one has no session yet, and the other must work from a page of an earlier session.
fn check_same_site(headers: &HeaderMap) -> Result<(), Failure> {
    let stated = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_foreign = match stated("sec-fetch-site") {
        Some(site) => site != "same-origin",
        None => stated("origin")
            .is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != stated("host")),
    };
    if is_foreign {
        return Err(Failure::forbidden("another site can't sign you in or out"));
    }
    Ok(())
}

async fn with_token_or_code(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    check_same_site(&headers)?;
    let posted = pairs(&read_body(body).await?);
    let next = way_back(posted.get("next").map(String::as_str));
    let field = |name| posted.get(name).map_or("", |value| value.trim());
    let sign_in = async {
        let proof = match field("code") {
            "" => Proof::Token(field("token").into()),
            secret => server.sessions.redeem(secret).await?,
        };
        begin_session(&server, &headers, proof, next).await
    };
    Ok(sign_in
        .await
        .unwrap_or_else(|failure| form(&server, next, Some(failure))))
}

fn provider(server: &Server) -> Result<&Provider, Failure> {
    server
        .provider
        .as_deref()
        .ok_or_else(|| Failure::unauthenticated("no identity provider is set; see --oidc-issuer"))
}

async fn leave(server: &Server, next: &str, with_consent: bool) -> Result<Response, Failure> {
    let verifier = Verifier(sessions::random().map_err(Failure::unavailable)?);
    let url = provider(server)?
        .authorization_url(&verifier, with_consent)
        .await?;
    let pending = serde_json::json!(Pending {
        verifier: verifier.0,
        next: next.into(),
        with_consent
    });
    Ok((
        [set_cookie(server, PENDING, &pending.to_string())],
        Redirect::to(url.as_str()),
    )
        .into_response())
}

async fn start(State(server): State<Arc<Server>>, RawQuery(query): RawQuery) -> Response {
    let query = pairs(query.unwrap_or_default().as_bytes());
    let next = way_back(query.get("next").map(String::as_str));
    leave(&server, next, false)
        .await
        .unwrap_or_else(|failure| form(&server, next, Some(failure)))
}

async fn callback(
    State(server): State<Arc<Server>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let query = pairs(query.unwrap_or_default().as_bytes());
    let pending = identity::cookie(&server, &headers, PENDING)
        .and_then(|text| serde_json::from_str::<Pending>(&text).ok())
        .filter(|pending| query.get("state") == Some(&Verifier(pending.verifier.clone()).state()));
    let Some(pending) = pending else {
        let failure =
            Failure::unauthenticated("this sign-in was not begun in this browser; try again");
        return form(&server, "/", Some(failure));
    };
    let next = way_back(Some(&pending.next));
    let sign_in = async {
        let code = query.get("code").ok_or_else(|| {
            let code = error_code(query.get("error").map_or("", String::as_str));
            Failure::unauthenticated(format!("the provider did not let you in: {code}"))
        })?;
        let provider = provider(&server)?;
        let grant = provider
            .exchange(code, &Verifier(pending.verifier.clone()))
            .await?;
        // Some give a refresh token only with `prompt=consent`. Others then demand an administrator, so it comes second.
        if grant.refresh_token.is_none() && !pending.with_consent && provider.can_refresh().await? {
            return leave(&server, next, true).await;
        }
        begin_session(&server, &headers, Proof::Provider(grant), next).await
    };
    sign_in
        .await
        .unwrap_or_else(|failure| form(&server, next, Some(failure)))
}

async fn logout(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    check_same_site(&headers)?;
    if let Some(token) = identity::session(&server, &headers) {
        server.sessions.end(&token).await?;
    }
    Ok(([set_cookie(&server, SESSION, "")], Redirect::to("/login")).into_response())
}

/// The routes for signing in and out.
pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/login", get(show).post(with_token_or_code))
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
