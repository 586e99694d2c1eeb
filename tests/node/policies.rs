//! Each row of the manual's table of policies, by real requests, in each flow that has it.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::{ISSUER, prelude::*};

/// One running component, whose policies a test changes.
struct Api {
    up: &'static Up,
    name: &'static str,
    address: String,
}

impl Api {
    fn bound(name: &'static str) -> Option<Self> {
        let up = shared()?;
        up.apply(
            [ours("APIClass", name, json!({}))]
                .into_iter()
                .chain(of_class(name, name)),
        );
        Some(Self::answering(up, "ServiceBinding", name))
    }

    fn tracked(name: &'static str) -> Option<Self> {
        let up = shared()?;
        trust(up, &ISSUER);
        up.apply(with_policies(name, &[]));
        Some(Self::answering(up, "Deployment", name))
    }

    /// The gateway may hear of a new pod a moment after its owner is Ready.
    fn answering(up: &'static Up, kind: &str, name: &'static str) -> Self {
        let address = address(&up.control, &format!("{kind}/{name}"));
        up.gateway.curl(&address);
        Self { up, name, address }
    }

    /// Makes a change, and waits until the object that it reaches is Ready again.
    fn change(&self, reached: &str, change: Value) {
        let generation = self.up.control.get(reached)["metadata"]["generation"].clone();
        self.up.apply([change]);
        self.up.control.until(reached, |found| {
            found["metadata"]["generation"] != generation
        });
        self.up.control.ready(reached);
    }

    fn set_class(&self, class: Value) {
        self.change(&format!("Release/{}", self.name), class);
    }

    fn set_defaults(&self, policy: &str) {
        self.set_class(ours(
            "APIClass",
            self.name,
            yaml(&format!("restPolicy: {{defaults: {{{policy}}}}}")),
        ));
    }

    fn set_policies(&self, policies: &[&str]) {
        let endpoint = format!("Endpoint/{}", api_types::names::name(&[self.name, "api"]));
        self.change(&endpoint, with_policies(self.name, policies)[2].clone());
    }

    fn ask(&self, path: &str, flags: &[&str]) -> Answer {
        self.up
            .gateway
            .ask(&format!("{}{path}", self.address), flags)
    }

    fn with_token(&self, path: &str, claims: &str) -> u16 {
        self.ask(path, &["--oauth2-bearer", &ISSUER.token(claims)])
            .status
    }

    fn check_tokens(&self) {
        assert_eq!(self.with_token("/books/1", "{}"), 200);
        assert_has(
            self.ask("/books/1", &[]).text,
            &["401", "www-authenticate: Bearer"],
        );
        for (claims, status) in [
            ("exp: 1000", 401),
            ("nbf: 99999999999", 401),
            ("scope: other", 403),
            ("scope: null", 403),
        ] {
            assert_eq!(self.with_token("/books/1", claims), status, "{claims}");
        }
        let good = ISSUER.token("{}");
        let [head, claims, signature] = good.split('.').collect::<Vec<_>>()[..] else {
            panic!()
        };
        let other = ISSUER.token("sub: u2");
        let forged = [
            format!(
                "{}.{claims}.",
                BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#)
            ),
            format!(
                "{}.{claims}.{signature}",
                BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256"}"#)
            ),
            format!("{head}.{}.{signature}", other.split('.').nth(1).unwrap()),
            Issuer::start().token("{}"),
        ];
        for token in forged {
            assert_eq!(
                self.ask("/books/1", &["--oauth2-bearer", &token]).status,
                401,
                "{token}"
            );
        }
    }

    fn check_keys(&self) {
        let status = |flags: &[&str]| self.ask("", flags).status;
        assert_eq!(
            [
                status(&[]),
                status(&["-H", "X-Key: wrong"]),
                status(&["-H", "X-Key;"])
            ],
            [401; 3]
        );
        let passed = self
            .ask(
                "/headers",
                &["-H", "X-Key: opens", "-H", "X-Client-Id: forged"],
            )
            .text;
        assert!(
            passed.contains(r#""x-client-id": "app""#)
                && !passed.contains("opens")
                && !passed.contains("forged"),
            "{passed}"
        );
    }

    /// For a route that also needs a token.
    fn check_cors(&self) {
        let preflight = |origin: &str| {
            self.ask(
                "",
                &[
                    "-X",
                    "OPTIONS",
                    "-H",
                    &format!("Origin: {origin}"),
                    "-H",
                    "Access-Control-Request-Method: PUT",
                ],
            )
            .text
        };
        assert_has(
            preflight("https://a.example.com"),
            &[
                "200",
                "allow-origin: https://a.example.com",
                "allow-methods: PUT",
            ],
        );
        assert!(!preflight("https://a.exampleXcom").contains("allow-origin"));
        assert_eq!(self.ask("", &["-X", "OPTIONS"]).status, 401);
    }
}

const CORS: &str = "cors: {allowOrigins: ['https://*.example.com'], allowMethods: [PUT]}";

#[test]
fn a_class_has_each_of_its_policies_enforced() {
    let Some(api) = Api::bound("classy") else {
        return;
    };
    api.set_class(with(
        ISSUER.class("classy"),
        &format!("spec: {{restPolicy: {{defaults: {{{CORS}}}}}}}"),
    ));
    api.check_tokens();
    api.check_cors();
    for claims in [
        "iss: 'https://other.test'",
        "iss: null",
        "aud: other",
        "aud: null",
    ] {
        assert_eq!(api.with_token("", claims), 401, "{claims}");
    }
    assert_eq!(
        api.with_token("", "{aud: [other, shop], scope: null, scp: [read]}"),
        200
    );

    api.up
        .apply([secret("classy-keys", json!({ "app": "opens" }))]);
    api.set_defaults(
        "authentication: {type: apikey, apikey: {header: X-Key, queryParam: key, secretRefs: [classy-keys]}}",
    );
    api.check_keys();
    assert_eq!(
        [
            api.ask("?key=opens", &[]).status,
            api.ask("?key=wrong", &[]).status
        ],
        [200, 401]
    );
    api.up.control.remove("Secret/classy-keys");
    api.up.control.reports(
        "ServiceBinding/classy",
        "ResourceHealthDegraded",
        &["SecretNotFound", "classy-keys"],
    );
    assert_eq!(api.ask("?key=opens", &[]).status, 401);

    // The host's requests come from the node's own address.
    for (security, status) in [
        ("allowedIPs: [192.0.2.0/24]", 200),
        ("allowedIPs: [10.0.0.0/8]", 403),
        (
            "allowedIPs: [192.0.2.0/24, 10.0.0.0/8], blockedIPs: [192.0.2.1]",
            403,
        ),
        ("blockedIPs: [10.0.0.0/8]", 200),
    ] {
        api.set_defaults(&format!("security: {{{security}}}"));
        assert_eq!(
            api.ask("", &["-H", "X-Forwarded-For: 10.0.0.1"]).status,
            status,
            "{security}"
        );
    }

    api.set_defaults("rateLimit: {requests: 3, window: 15m}");
    assert_eq!(
        [(); 4].map(|()| api.ask("", &[]).status),
        [200, 200, 200, 429]
    );
    assert_has(api.ask("", &[]).text, &["retry-after"]);

    let change = |header: &str| {
        format!("[{{type: header, action: set, headerName: {header}, headerValue: '100%'}}]")
    };
    api.set_defaults(&format!(
        "circuitBreaker: {{enabled: true, maxParallelRequests: 1}}, mediation: {{requestTransformations: {}, responseTransformations: {}}}",
        change("X-In"),
        change("X-Out")
    ));
    assert_has(
        api.ask("/headers", &[]).text,
        &[r#""x-in": "100%""#, "x-out: 100%\r"],
    );
    let at_once = || {
        let mut statuses = std::thread::scope(|scope| {
            [(); 2]
                .map(|()| scope.spawn(|| api.ask("/hold", &[]).status))
                .map(|client| client.join().unwrap())
        });
        statuses.sort();
        statuses
    };
    // Traefik counts anew when another test changes a route.
    becomes(at_once, [200, 429]);
}

#[test]
fn an_endpoint_has_each_of_its_policies_enforced() {
    let Some(api) = Api::tracked("strict") else {
        return;
    };
    let rest = "{claimsToHeaders: [{name: sub, header: X-User}, {name: absent, header: X-Role}], operations: [
        {method: GET, target: '/books/{id}', scopes: [read]}, {method: DELETE, target: '/books/{id}', scopes: [write]}]}";
    let issuer = format!("{{key: iss, values: ['{}']}}", Issuer::NAME);
    api.set_policies(&[
        &format!("{{type: oauth2, policySpec: {{oauth2: {{jwt: {{claims: [{issuer}, {{key: aud, values: [shop]}}], authorization: {{apiType: REST, rest: {rest}}}}}}}}}}}"),
        &format!("{{type: cors, policySpec: {{{CORS}}}}}"),
    ]);
    api.check_tokens();
    api.check_cors();
    for (claims, status) in [
        ("iss: other", 403),
        ("aud: other", 403),
        ("aud: [other, shop]", 200),
        ("scope: null", 200),
    ] {
        assert_eq!(api.with_token("/other", claims), status, "{claims}");
    }
    for path in [
        "/books/1",
        "/Books//1",
        "/x/../books/%31",
        "/books;a=b/1",
        "/b%6Foks/1/",
        "/x/..;/books/1",
        "/books%2F1?a=b",
    ] {
        assert_eq!(
            [
                api.with_token(path, "{}"),
                api.with_token(path, "scope: other")
            ],
            [200, 403],
            "{path}"
        );
    }
    let token = ISSUER.token("{}");
    let disguised = [
        "-X",
        "DELETE",
        "-H",
        "X-Forwarded-Method: GET",
        "-H",
        "X-Forwarded-Uri: /v1/other",
        "--oauth2-bearer",
        &token,
    ];
    assert_eq!(api.ask("/books/1", &disguised).status, 403);
    let own_copies = [
        "-H",
        "X-User: forged",
        "-H",
        "X_User: forged",
        "-H",
        "X-Role: forged",
        "--oauth2-bearer",
        &token,
    ];
    let passed = api.ask("/headers", &own_copies).text;
    assert!(
        passed.contains(r#""x-user": "u1""#) && !passed.contains("forged"),
        "{passed}"
    );

    api.up.apply([
        secret("strict-keys", json!({ "app": "opens" })),
        secret("reader", json!({ "password": "word" })),
    ]);
    api.set_policies(&[
        "{type: api-key, policySpec: {apiKeyAuth: {keySource: {header: X-Key}, secretRefs: [strict-keys]}}}",
    ]);
    api.check_keys();

    api.set_policies(&["{type: basic-auth, policySpec: {basicAuth: {header: '', headerAuthScheme: '', users: [{username: reader, passwordFromSecret: reader}]}}}"]);
    assert_eq!(
        ["reader:word", "reader:wrong", "other:word"]
            .map(|user| api.ask("", &["--user", user]).status),
        [200, 401, 401]
    );
    assert_has(api.ask("", &[]).text, &["401", "www-authenticate: Basic"]);

    api.set_policies(&["{type: rate-limit, policySpec: {rateLimit: {apiLevel: {requestLimit: 3, timeUnit: day},
        operationLevel: {rest: [{method: GET, target: '/books/{id}', requestLimit: 2, timeUnit: hour}]}}}}"]);
    let paths = [
        "/books/1",
        "/Books//1",
        "/x/../books/%31",
        "/other",
        "/other",
    ];
    assert_eq!(
        paths.map(|path| api.ask(path, &[]).status),
        [200, 200, 429, 200, 429]
    );
}
