use std::{
    io::{Read, Write},
    net::TcpListener,
};

use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};

use super::*;

/// A private key, and its public half as a key set with the id `one`.
fn key_pair() -> (EncodingKey, Value) {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let private = EncodingKey::from_ec_der(&pair.serialize_der());
    let mut public = json!(Jwk::from_encoding_key(&private, Algorithm::ES256).unwrap());
    public["kid"] = "one".into();
    (private, json!({ "keys": [public] }))
}

fn token(key: &EncodingKey, claims: &Value) -> String {
    jsonwebtoken::encode(&Header::new(Algorithm::ES256), claims, key).unwrap()
}

#[test]
fn a_token_needs_the_right_key_issuer_audience_and_time() {
    let (key, set) = key_pair();
    let now = get_current_timestamp();
    let good = json!({ "iss": "id", "aud": "shop", "exp": now + 3600 });
    let check = |token: &str| verify(&usable(&set), token, Some("id"), &["shop".into()]);
    assert_eq!(check(&token(&key, &good)), Some(good.clone()));
    assert_eq!(check(&token(&key_pair().0, &good)), None);
    for (claim, value) in [
        ("iss", json!("other")),
        ("iss", Value::Null),
        ("aud", json!("other")),
        ("aud", Value::Null),
        ("exp", json!(now - 3600)),
        ("nbf", json!(now + 3600)),
    ] {
        let mut bad = good.clone();
        bad[claim] = value;
        assert_eq!(check(&token(&key, &bad)), None, "{bad}");
    }
}

#[test]
fn a_shared_secret_and_a_key_for_encryption_verify_nothing() {
    let (_, mut set) = key_pair();
    assert_eq!(usable(&set).len(), 1);
    set["keys"][0]["use"] = "enc".into();
    assert_eq!(usable(&set).len(), 0);
    let shared = json!({ "keys": [{ "kty": "oct", "k": "c2VjcmV0" }] });
    assert_eq!(usable(&shared).len(), 0);
}

#[tokio::test]
async fn the_last_keys_stay_while_their_server_is_down() {
    service_runtime::install_crypto();
    let body = key_pair().1.to_string();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    // It answers once, and is then gone.
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{body}"
        )
        .unwrap();
    });
    let set = KeySet::follow(url, Arc::default());
    assert_eq!(set.including(Some("one")).await.len(), 1);
    assert_eq!(set.latest().unwrap().failure, None);

    // An unknown id has it ask again.
    assert_eq!(set.including(Some("two")).await.len(), 1);
    assert!(set.latest().unwrap().failure.is_some());
}
