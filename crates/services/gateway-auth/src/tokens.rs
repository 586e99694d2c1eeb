//! Bearer tokens: who signed one, whom it is for, and what it allows.

use std::{collections::HashMap, sync::Arc};

use api_types::{auth_policy::Jwt, items};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use jsonwebtoken::get_current_timestamp;
use jwks::{Key, KeySet};
use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::request::{Operation, Refusal, Request, after_scheme};

const MOST_REMEMBERED: usize = 4096;
const MISSING: Refusal = Refusal::Unauthenticated {
    challenge: "Bearer",
    cause: "a token is needed",
};
const INVALID: Refusal = Refusal::Unauthenticated {
    challenge: r#"Bearer error="invalid_token""#,
    cause: "the token is not valid",
};

/// The claims of tokens that these keys have verified, by each token's hash.
#[derive(Default)]
struct Verified {
    keys: Arc<Vec<Key>>,
    claims: HashMap<[u8; 32], Arc<Value>>,
}

pub struct Tokens {
    pub rules: Jwt,
    pub keys: Arc<KeySet>,
    operations: Vec<(Operation, Vec<String>)>,
    verified: Mutex<Verified>,
}

/// A name with dots is a claim's own, or else a path.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims
        .get(name)
        .unwrap_or_else(|| name.split('.').fold(claims, |inner, step| &inner[step]))
}

/// A claim's one value, or those of its list.
fn texts(claim: &Value) -> Vec<String> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    };
    items(claim)
        .iter()
        .chain([claim])
        .filter_map(text)
        .collect()
}

impl Tokens {
    /// Fails if an operation's pattern is invalid.
    pub fn compile(rules: Jwt, keys: Arc<KeySet>) -> Result<Self, String> {
        let operations = rules.operations.iter().map(|scoped| {
            Ok((
                Operation::compile(&scoped.operation)?,
                scoped.scopes.clone(),
            ))
        });
        Ok(Self {
            operations: operations.collect::<Result<_, String>>()?,
            rules,
            keys,
            verified: Mutex::default(),
        })
    }

    /// Gives the headers that are filled from claims.
    pub async fn judge(&self, request: &Request<'_>) -> Result<HeaderMap, Refusal> {
        let token = request
            .header("authorization")
            .and_then(|value| after_scheme("Bearer", value))
            .ok_or(MISSING)?;
        let claims = self.verify(token).await?;
        let holds = |wanted: &api_types::Claim| {
            texts(claim(&claims, &wanted.key))
                .iter()
                .any(|value| wanted.values.contains(value))
        };
        if !self.rules.claims.iter().all(holds) {
            return Err(Refusal::Forbidden("the token lacks a claim"));
        }
        let granted = [texts(&claims["scope"]), texts(&claims["scp"])]
            .concat()
            .join(" ");
        let of_operation = |path: &String| {
            self.operations
                .iter()
                .find(|(operation, _)| operation.matches(request, path))
        };
        let mut needed = request
            .paths
            .iter()
            .filter_map(of_operation)
            .flat_map(|(_, scopes)| scopes)
            .chain(&self.rules.scopes);
        if !needed.all(|scope| granted.split_whitespace().any(|held| held == scope)) {
            return Err(Refusal::Forbidden("the token lacks a scope"));
        }
        let header = |pair: &api_types::ClaimToHeader| {
            let value = Some(texts(claim(&claims, &pair.name)).join(","))
                .filter(|value| !value.is_empty())?;
            Some((
                HeaderName::try_from(&pair.header).ok()?,
                HeaderValue::try_from(value).ok()?,
            ))
        };
        Ok(self.rules.headers.iter().filter_map(header).collect())
    }

    async fn verify(&self, token: &str) -> Result<Arc<Value>, Refusal> {
        let hash: [u8; 32] = Sha256::digest(token).into();
        if let Some(claims) = self.remembered(&hash) {
            return Ok(claims);
        }
        let header = jsonwebtoken::decode_header(token).map_err(|_| INVALID)?;
        let keys = self.keys.including(header.kid.as_deref()).await;
        if keys.is_empty() {
            return Err(Refusal::Unable);
        }
        let claims = jwks::verify(
            &keys,
            token,
            self.rules.issuer.as_deref(),
            &self.rules.audiences,
        );
        let claims = Arc::new(claims.ok_or(INVALID)?);
        let mut verified = self.verified.lock();
        if !Arc::ptr_eq(&verified.keys, &keys) || verified.claims.len() >= MOST_REMEMBERED {
            *verified = Verified {
                keys,
                claims: HashMap::new(),
            };
        }
        verified.claims.insert(hash, claims.clone());
        Ok(claims)
    }

    fn remembered(&self, hash: &[u8; 32]) -> Option<Arc<Value>> {
        let keys = self.keys.latest()?.keys;
        let verified = self.verified.lock();
        if !Arc::ptr_eq(&verified.keys, &keys) {
            return None;
        }
        let claims = verified.claims.get(hash)?;
        claims["exp"]
            .as_f64()
            .is_none_or(|end| end > get_current_timestamp() as f64)
            .then(|| claims.clone())
    }
}
