//! Whom a token stands for, and a client that acts as them.

use axum::http::{HeaderMap, HeaderValue, Request, header};
use cookie::Cookie;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use kube::{Api, Client, client::Body};

use crate::{
    Failure,
    server::Server,
    sessions::{self, Proof},
};

/// The cookie that holds the token of a browser's session.
pub const SESSION: &str = "pavane-session";
/// A session may stand on another, as a command line's does on a browser's.
const LONGEST_CHAIN: usize = 4;

/// Whether browsers reach the console over HTTPS.
pub fn is_secure(server: &Server) -> bool {
    let url = server.options.public_url.as_ref();
    url.is_some_and(|url| url.scheme() == "https")
}

/// A cookie's whole name. With the prefix, a browser lets no component on a neighbouring host set it.
pub fn cookie_name(server: &Server, name: &str) -> String {
    let prefix = if is_secure(server) { "__Host-" } else { "" };
    format!("{prefix}{name}")
}

/// The value of a request's cookie.
pub fn cookie(server: &Server, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = cookie_name(server, name);
    let lines = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok());
    let found = lines
        .flat_map(Cookie::split_parse_encoded)
        .flatten()
        .find(|cookie| cookie.name() == name)?;
    Some(found.value().into())
}

/// The token in a request's cookie. Only a session's counts there, since no other can be ended by signing out.
pub fn session(server: &Server, headers: &HeaderMap) -> Option<String> {
    cookie(server, headers, SESSION).filter(|token| token.starts_with(sessions::PREFIX))
}

/// The token in `Authorization`.
pub fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| token.trim().into())
}

/// The user whom a proof names, and a client that acts as them.
pub async fn verify(server: &Server, mut proof: Proof) -> Result<(UserInfo, Client), Failure> {
    for _ in 0..LONGEST_CHAIN {
        let (user, token) = match proof {
            Proof::Token(token) if token.starts_with(sessions::PREFIX) => {
                proof = server
                    .sessions
                    .open(&token, server.provider.as_ref())
                    .await?;
                continue;
            }
            Proof::Token(token) => (user(server, &token).await?, token),
            Proof::Provider(grant) => (server.options.oidc.user(&grant.claims)?, String::new()),
        };
        let client = client_for(server, &token, &user)?;
        return Ok((user, client));
    }
    Err(Failure::unauthenticated(
        "the session stands on too many others; sign in anew",
    ))
}

/// The user of a token, by the provider that issued it or else by the control plane.
async fn user(server: &Server, token: &str) -> Result<UserInfo, Failure> {
    if token.is_empty() {
        return Err(Failure::unauthenticated("a bearer token is needed"));
    }
    if let Some(provider) = server
        .provider
        .as_ref()
        .filter(|provider| provider.is_named_by(token))
    {
        return provider.user(token).await;
    }
    let review = TokenReview {
        spec: TokenReviewSpec {
            token: Some(token.into()),
            audiences: None,
        },
        ..Default::default()
    };
    let reviewed = Api::all(server.all.client.clone())
        .create(&Default::default(), &review)
        .await?;
    let valid = reviewed
        .status
        .filter(|status| status.authenticated == Some(true));
    let user = valid
        .and_then(|status| status.user)
        .ok_or_else(|| Failure::unauthenticated("the token is not valid"))?;
    // The webhooks let these past their rules.
    let name = user.username.as_deref().unwrap_or_default();
    let is_account_in =
        |namespace: &str| name.starts_with(&format!("system:serviceaccount:{namespace}:"));
    if is_account_in(&server.options.flags.lease_namespace)
        || is_account_in("kube-system")
        || name == "system:kube-controller-manager"
    {
        return Err(Failure::forbidden(format!(
            "{name} is a controller's account, and nobody acts as one here"
        )));
    }
    Ok(user)
}

/// A client that acts as the holder of `token`, who is `user`. It shares the connections of this service's own.
fn client_for(server: &Server, token: &str, user: &UserInfo) -> Result<Client, Failure> {
    let value = |text: &str| {
        let value = HeaderValue::from_bytes(text.as_bytes())
            .ok()
            .filter(|value| !value.is_empty());
        value.ok_or_else(|| Failure::unauthenticated("the token gives a name that can't be one"))
    };
    let mut headers = HeaderMap::new();
    // A token of the control plane goes on as it is. Impersonation would drop its `extra`, by which Azure authorizes.
    if user.extra.is_some() {
        let mut bearer = value(&format!("Bearer {token}"))?;
        bearer.set_sensitive(true);
        headers.append(header::AUTHORIZATION, bearer);
        return Ok(sending(&server.anonymous, headers));
    }
    headers.append(
        "impersonate-user",
        value(user.username.as_deref().unwrap_or_default())?,
    );
    for group in user.groups.iter().flatten() {
        headers.append("impersonate-group", value(group)?);
    }
    Ok(sending(&server.all.client, headers))
}

/// `own`, with these headers on each request.
fn sending(own: &Client, headers: HeaderMap) -> Client {
    let own = own.clone();
    let send = move |mut request: Request<Body>| {
        request.headers_mut().extend(headers.clone());
        let own = own.clone();
        async move { own.send(request).await }
    };
    Client::new(tower::service_fn(send), api_types::DEFAULT)
}
