//! Own domains, each with a certificate that is its own authority.

use crate::{HTTP_PORT, ISSUER, prelude::*};

/// A client that trusts only the authority of this name, and a Secret with a certificate of that for `host`.
fn certified(up: &Up, authority: &str, name: &str, host: &str) -> (Gateway, Value) {
    // The sandbox's authorities always add localhost, which other tests ask the same gateway for.
    let mut params = rcgen::CertificateParams::new([host.to_owned()]).unwrap();
    params
        .distinguished_name
        .push(rcgen::DnType::CommonName, authority);
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap().pem();
    let file = up.scratch.path.join(format!("{authority}.crt"));
    std::fs::write(&file, &certificate).unwrap();
    let secret = secret(
        name,
        json!({ "tls.crt": certificate, "tls.key": key.serialize_pem() }),
    );
    (
        Gateway {
            authority: file,
            port: up.gateway.port,
        },
        with(secret, "type: kubernetes.io/tls"),
    )
}

#[test]
fn two_domains_answer_with_their_own_certificates_and_a_rotation_drops_no_request() {
    let Some(up) = shared() else { return };
    let allowed = "spec: {gateway: {allowedDomains: [{domain: shop.example.test}, {domain: api.books.test}]}}";
    up.control.patch("DataPlane/default", yaml(allowed));
    let (first, first_secret) = certified(up, "first", "shop-tls", "shop.example.test");
    let (second, second_secret) = certified(up, "second", "books-tls", "*.books.test");
    up.apply(
        [first_secret, second_secret, ISSUER.class("own")]
            .into_iter()
            .chain(of_class("own-api", "own")),
    );
    let mut site = tracked("own-site", FIXTURE);
    site[3]["spec"]["configurationOverrides"] =
        yaml("application: {domains: [{host: shop.example.test, tls: {secretRef: shop-tls}}]}");
    up.apply(site);
    up.control.await_object("ServiceBinding/own-api");
    let domains = "spec: {application: {domains: [{host: api.books.test, path: /books, endpoint: api, tls: {secretRef: books-tls}}]}}";
    up.control.patch("ServiceBinding/own-api", yaml(domains));

    let own = |object: &str| {
        text(&up.control.ready(object)["status"]["endpoints"][0]["domains"][0]["uri"]).to_owned()
    };
    let site = own("Deployment/own-site");
    let api = own("ServiceBinding/own-api");
    assert_eq!(
        api,
        format!("https://api.books.test:{}/books", up.gateway.port)
    );
    let token = ISSUER.token("{}");
    let book = || second.ask(&format!("{api}/1"), &["--oauth2-bearer", &token]);
    becomes(|| book().status, 200);
    assert_has(book().text, &[" at /v1/1"]);
    assert_eq!(
        [second.ask(&api, &[]).status, first.ask(&api, &[]).status],
        [401, 0]
    );
    becomes(|| first.ask(&site, &[]).status, 200);
    let generated = address(&up.control, "Deployment/own-site");
    assert_eq!(up.gateway.curl(&generated), " at /v1");
    let plain = |host_and_path: &str| {
        up.gateway.ask(
            &format!(
                "http://{}",
                host_and_path.replacen('/', &format!(":{}/", *HTTP_PORT), 1)
            ),
            &[],
        )
    };
    assert_has(
        plain("api.books.test/books/1?a=b").text,
        &["301", &format!("Location: {api}/1?a=b")],
    );
    assert_eq!(
        plain("dev.openchoreoapis.localhost/default/own-site/v1").status,
        404
    );

    let (renewed, renewed_secret) = certified(up, "renewed", "shop-tls", "shop.example.test");
    let either = Gateway {
        authority: up.scratch.path.join("either.crt"),
        ..first.clone()
    };
    std::fs::write(
        &either.authority,
        [&first, &renewed]
            .map(|client| std::fs::read(&client.authority).unwrap())
            .concat(),
    )
    .unwrap();
    let asked = site.clone();
    let load = Load::start(move || {
        Some(either.ask(&asked, &[]))
            .filter(|answer| answer.status != 200)
            .map_or(Ok(()), |answer| Err(answer.text))
    });
    load.go_on_for(50);
    up.apply([renewed_secret]);
    becomes(
        || [renewed.ask(&site, &[]).status, first.ask(&site, &[]).status],
        [200, 0],
    );
    load.go_on_for(50);
    load.assert_no_error();

    up.apply([certified(up, "renewed", "shop-tls", "other.example.test").1]);
    up.control.reports(
        "Deployment/own-site",
        "CertificateUnfit",
        &["other.example.test", "not for shop.example.test"],
    );
    becomes(|| renewed.ask(&site, &["--insecure"]).status, 404);
    assert_eq!(up.gateway.ask(&generated, &[]).status, 200);
}
