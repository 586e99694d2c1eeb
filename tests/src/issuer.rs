//! An identity provider on the host's loopback: it signs tokens, and serves its keys.

use std::sync::Arc;

use axum::{Json, Router, http::StatusCode, routing::get};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub struct Issuer {
    pub port: u16,
    /// Each key with its id. With none, its server fails.
    keys: Arc<Mutex<Vec<(String, EncodingKey)>>>,
}

impl Issuer {
    pub const NAME: &str = "https://id.test";

    pub fn start() -> Self {
        let keys = Arc::<Mutex<Vec<(String, EncodingKey)>>>::default();
        let served = keys.clone();
        let set = async move || {
            let public = |(id, key): &(String, EncodingKey)| {
                let mut public = json!(Jwk::from_encoding_key(key, Algorithm::ES256).unwrap());
                public["kid"] = json!(id);
                public
            };
            let all = Vec::from_iter(served.lock().iter().map(public));
            if all.is_empty() {
                Err(StatusCode::BAD_GATEWAY)
            } else {
                Ok(Json(json!({ "keys": all })))
            }
        };
        let address = crate::serve(Router::new().route("/keys", get(set)));
        let issuer = Self {
            port: address.parse::<std::net::SocketAddr>().unwrap().port(),
            keys,
        };
        issuer.rotate();
        issuer
    }

    /// Its key set, as pods reach it once its port is forwarded.
    pub fn url(&self) -> String {
        format!("http://{}:{}/keys", sandbox::node::HOST, self.port)
    }

    /// Replaces its key.
    pub fn rotate(&self) {
        let key = EncodingKey::from_ec_der(
            &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
                .unwrap()
                .serialize_der(),
        );
        *self.keys.lock() = vec![(fastrand::u64(..).to_string(), key)];
    }

    pub fn fail(&self) {
        self.keys.lock().clear();
    }

    /// A token for the audience `shop`, with the scope `read`, and with this merge patch laid over its claims.
    pub fn token(&self, patch: &str) -> String {
        let claims = json!({ "iss": Self::NAME, "aud": "shop", "scope": "read", "sub": "u1", "exp": get_current_timestamp() + 3600 });
        let claims: Value = crate::objects::with(claims, patch);
        let (id, key) = self.keys.lock()[0].clone();
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(id);
        jsonwebtoken::encode(&header, &claims, &key).unwrap()
    }

    /// An APIClass that asks for such a token.
    pub fn class(&self, name: &str) -> Value {
        let jwt = json!({ "jwks": self.url(), "issuer": Self::NAME, "audience": ["shop"] });
        let authentication = json!({ "type": "oauth2", "jwt": jwt, "oauth2": { "tokenUrl": "u", "scopes": ["read"] } });
        crate::objects::ours(
            "APIClass",
            name,
            json!({ "restPolicy": { "defaults": { "authentication": authentication } } }),
        )
    }
}
