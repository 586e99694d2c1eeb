//! Decisions that need no gateway. The tests on a real node cover tokens and Secrets.

use std::{sync::Arc, time::Duration};

use api_types::decode;
use axum::http::HeaderMap;
use fixtures::*;
use jwks::KeySet;

use crate::{
    credentials::{Credentials, Known},
    guard::{Guard, Sources},
    request::{Refusal, Request},
};

struct Nothing;

impl Sources for Nothing {
    fn key_set(&mut self, _: &str) -> Arc<KeySet> {
        unreachable!("these policies name no key set")
    }

    fn secret(&mut self, _: &str) -> Arc<Credentials> {
        unreachable!("these policies name no Secret")
    }
}

fn guard(spec: &str, former: Option<&Guard>) -> Result<Guard, String> {
    Guard::compile(decode(&yaml(spec))?, &mut Nothing, former)
}

async fn ask(guard: &Guard, client: &str, method: &str, uri: &str) -> Result<(), Refusal> {
    let pairs = [
        ("x-forwarded-for", client),
        ("x-forwarded-method", method),
        ("x-forwarded-uri", uri),
    ];
    let headers = HeaderMap::from_iter(
        pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())),
    );
    guard.judge(&Request::forwarded(&headers)?).await.map(drop)
}

#[tokio::test]
async fn a_block_wins_over_an_allow_and_an_unknown_address_is_refused() {
    let guard = guard("{allowed: [10.0.0.0/8], blocked: [10.0.0.1/32]}", None).unwrap();
    for (client, passes) in [
        ("10.0.0.2", true),
        ("10.0.0.1", false),
        ("::ffff:10.0.0.1", false),
        ("11.0.0.1", false),
        ("10.0.0.2, 10.0.0.1", false),
    ] {
        assert_eq!(
            ask(&guard, client, "GET", "/").await.is_ok(),
            passes,
            "{client}"
        );
    }
}

#[tokio::test]
async fn only_what_a_trusted_proxy_added_names_the_client() {
    let guard = guard(
        "{allowed: [10.0.0.0/8], trustedProxies: [192.0.2.0/24]}",
        None,
    )
    .unwrap();
    for (hops, passes) in [
        ("10.0.0.1, 192.0.2.1", true),
        ("junk, 10.0.0.1:4711, 192.0.2.2, 192.0.2.1", true),
        ("10.0.0.1, 11.0.0.1, 192.0.2.1", false),
        ("10.0.0.1, 192.0.2.1, 11.0.0.1", false),
        ("10.0.0.1, junk, 192.0.2.1", false),
        ("192.0.2.1", false),
    ] {
        assert_eq!(
            ask(&guard, hops, "GET", "/").await.is_ok(),
            passes,
            "{hops}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_operation_counts_against_both_limits_and_a_new_rule_keeps_the_counts() {
    let limits = "limits: [{requests: 3, windowMillis: 10000}, {requests: 1, windowMillis: 60000, operation: {methods: [POST], pattern: ^/a$}}]";
    let first = guard(limits, None).unwrap();
    let wait = |seconds| {
        Err(Refusal::TooMany {
            wait: Duration::from_secs(seconds),
        })
    };
    assert_eq!(ask(&first, "::1", "POST", "/a").await, Ok(()));
    assert_eq!(ask(&first, "::1", "post", "/x/../%61").await, wait(60));
    assert_eq!(
        [
            ask(&first, "::1", "GET", "/a").await,
            ask(&first, "::1", "GET", "/b").await
        ],
        [Ok(()), Ok(())]
    );
    let second = guard(
        &format!("{{{limits}, blocked: [10.0.0.0/8]}}"),
        Some(&first),
    )
    .unwrap();
    assert_eq!(ask(&second, "::1", "GET", "/").await, wait(10));
    tokio::time::advance(Duration::from_secs(10)).await;
    assert_eq!(
        [
            ask(&second, "::1", "GET", "/").await,
            ask(&second, "::1", "POST", "/a").await
        ],
        [Ok(()), wait(50)]
    );
}

#[test]
fn a_rule_that_is_not_known_is_never_skipped() {
    assert!(
        guard("{mutualTls: {}}", None)
            .err()
            .unwrap()
            .contains("mutualTls")
    );
}

#[test]
fn an_empty_key_or_line_lets_nobody_in() {
    let data = [
        ("app", "key\n"),
        ("blank", ""),
        (".htpasswd", "foo:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\n"),
    ];
    let known = Known::of(
        data.map(|(name, value)| (name.into(), k8s_openapi::ByteString(value.into())))
            .into(),
    );
    assert_eq!(
        ["key", "", data[2].1].map(|key| known.client_with(key)),
        [Some("app"), None, None]
    );
    assert_eq!(
        ["Zm9vOnBhc3N3b3Jk", "Zm9vOg==", "Og==", ""].map(|pair| known.has_user(pair)),
        [true, false, false, false]
    );
}
