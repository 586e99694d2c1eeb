//! Whom a token stands for, and a client that acts as them.

use axum::http::{HeaderMap, HeaderValue, Request, header};
use cookie::Cookie;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use kube::{Api, Client, client::Body};

use crate::{Failure, server::Server};

/// The cookie that holds a browser's token.
pub const SESSION: &str = "pavane-session";

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let found = lines.flat_map(Cookie::split_parse_encoded).flatten().find(|cookie| cookie.name() == name)?;
    Some(found.value().into())
}

pub fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}

pub async fn user(server: &Server, token: &str) -> Result<UserInfo, Failure> {
    if token.is_empty() {
        return Err(Failure::unauthenticated("a bearer token is needed"));
    }
    if let Some(provider) = server.provider.as_ref().filter(|provider| provider.is_named_by(token)) {
        return provider.user(token).await;
    }
    let review =
        TokenReview { spec: TokenReviewSpec { token: Some(token.into()), audiences: None }, ..Default::default() };
    let reviewed = Api::all(server.all.client.clone()).create(&Default::default(), &review).await?;
    let valid = reviewed.status.filter(|status| status.authenticated == Some(true));
    let user =
        valid.and_then(|status| status.user).ok_or_else(|| Failure::unauthenticated("the token is not valid"))?;
    // The webhooks let these past their rules.
    let name = user.username.as_deref().unwrap_or_default();
    let is_account_in = |namespace: &str| name.starts_with(&format!("system:serviceaccount:{namespace}:"));
    if is_account_in(&server.options.flags.lease_namespace)
        || is_account_in("kube-system")
        || name == "system:kube-controller-manager"
    {
        return Err(Failure::forbidden(format!("{name} is a controller's account, and nobody acts as one here")));
    }
    Ok(user)
}

/// It shares the connections of `own`.
pub fn impersonating(own: &Client, user: &UserInfo) -> Result<Client, Failure> {
    let mut headers = HeaderMap::new();
    let name = ("impersonate-user", user.username.as_deref().unwrap_or_default());
    for (header, name) in
        [name].into_iter().chain(user.groups.iter().flatten().map(|group| ("impersonate-group", group.as_str())))
    {
        let value = HeaderValue::from_bytes(name.as_bytes()).ok().filter(|value| !value.is_empty());
        headers.append(header, value.ok_or_else(|| Failure::unauthenticated(format!("{name:?} can't be a name")))?);
    }
    let own = own.clone();
    let send = move |mut request: Request<Body>| {
        request.headers_mut().extend(headers.clone());
        let own = own.clone();
        async move { own.send(request).await }
    };
    Ok(Client::new(tower::service_fn(send), api_types::DEFAULT))
}
