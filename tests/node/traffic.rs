use std::{net::TcpStream, sync::Arc};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Uri};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::prelude::*;

fn at_version(workload: &Value, version: &str) -> Value {
    with(
        workload.clone(),
        &format!("spec: {{containers: {{main: {{env: [{{key: VERSION, value: {version}}}]}}}}}}"),
    )
}

#[test]
fn rest_is_rewritten_a_web_application_has_its_host_and_a_connection_leads_to_its_target() {
    let Some(up) = shared() else { return };
    let mut stock = public_service("stock", FIXTURE, "/v1");
    stock[1] = at_version(&stock[1], "stock");
    up.apply(stock);
    let connection = "{type: api, params: {componentName: stock, endpoint: api}, inject: {env: [{name: PEER, value: '{{ .url }}/count'}]}}";
    let page = with(
        workload("page", FIXTURE),
        &format!(
            "spec: {{endpoints: {{api: {{type: HTTP}}}}, connections: {{stock: {connection}}}}}"
        ),
    );
    let application = ours(
        "WebApplication",
        "page",
        json!({ "owner": owner("page"), "workloadName": "page", "exposeLevel": "Public" }),
    );
    up.apply([
        component("page", "WebApplication"),
        at_version(&page, "page"),
        application,
    ]);

    let api = address(&up.control, "ServiceBinding/stock");
    assert_eq!(
        api,
        format!(
            "https://dev.openchoreoapis.localhost:{}/default/stock/v1",
            up.gateway.port
        )
    );
    assert_eq!(
        up.gateway.curl(&format!("{api}/items?colour=red")),
        "stock at /v1/items?colour=red"
    );
    let page = address(&up.control, "WebApplicationBinding/page");
    assert_eq!(up.gateway.curl(&format!("{page}/about")), "page at /about");
    becomes(
        || up.gateway.curl(&format!("{page}/call")),
        "stock at /v1/count",
    );
}

/// The public address of the fixture's port for another protocol, as a track's Endpoint.
fn exposed(up: &Up, name: &str, r#type: &str, port: u16) -> Uri {
    let mut all = tracked(name, FIXTURE);
    all[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"] = json!({
        "type": r#type,
        "backendRef": { "type": "componentRef", "componentRef": { "port": port } },
        "networkVisibilities": { "public": { "enable": true } },
    });
    up.apply(all);
    let endpoint = up.control.one(
        "Endpoint",
        &format!("{}={name}", api_types::labels::COMPONENT),
    );
    up.control.ready(&format!("Deployment/{name}"));
    address(
        &up.control,
        &format!("Endpoint/{}", text(&endpoint["metadata"]["name"])),
    )
    .parse()
    .unwrap()
}

#[test]
fn grpc_is_served() {
    let Some(up) = shared() else { return };
    let address = exposed(up, "rpc", "gRPC", 8082);
    let authority = Certificate::from_pem(std::fs::read(&up.gateway.authority).unwrap());
    let tls = ClientTlsConfig::new()
        .ca_certificate(authority)
        .domain_name(address.host().unwrap());
    let loopback =
        Channel::from_shared(format!("https://127.0.0.1:{}", address.port().unwrap())).unwrap();
    let endpoint = loopback.origin(address).tls_config(tls).unwrap();
    let check = async || {
        let mut client = HealthClient::new(endpoint.connect().await?);
        anyhow::Ok(
            client
                .check(HealthCheckRequest::default())
                .await?
                .into_inner()
                .status(),
        )
    };
    assert_eq!(
        eventually(|| block_on(check()).map_err(|error| format!("{error:#}"))),
        ServingStatus::Serving
    );
}

#[test]
fn a_websocket_carries_messages_both_ways() {
    let Some(up) = shared() else { return };
    let address = exposed(up, "chat", "Websocket", 8081);
    assert_eq!(address.scheme_str(), Some("wss"));
    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(&up.gateway.authority).unwrap())
        .unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(controller_runtime::install_crypto());
    let config = Arc::new(
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth(),
    );
    let (mut socket, _) = eventually(|| {
        let tls = rustls::ClientConnection::new(
            config.clone(),
            address.host().unwrap().to_owned().try_into().unwrap(),
        );
        let stream = TcpStream::connect(("127.0.0.1", address.port_u16().unwrap())).unwrap();
        tungstenite::client(&address, rustls::StreamOwned::new(tls.unwrap(), stream))
            .map_err(|error| error.to_string())
    });
    for word in ["one", "two"] {
        socket.send(word.into()).unwrap();
        assert_eq!(
            socket.read().unwrap().into_text().unwrap(),
            format!("echo: {word}")
        );
    }
}

#[test]
fn a_task_runs_on_its_schedule_and_reaches_the_organizations_gateway_which_the_host_does_not() {
    let Some(up) = shared() else { return };
    let mut inner = public_service("inner", FIXTURE, "");
    inner[1] = at_version(&inner[1], "inner");
    inner[2]["spec"]["apis"]["api"]["rest"]["exposeLevels"] = json!(["Organization"]);
    up.apply(inner);
    let address = address(&up.control, "ServiceBinding/inner");
    assert_has(&address, &["dev.openchoreoapis.internal"]);
    let public = format!("dev.openchoreoapis.internal:{}:127.0.0.1", up.gateway.port);
    let mut curl = std::process::Command::new("curl");
    curl.args([
        "-s",
        "--noproxy",
        "*",
        "--resolve",
        &public,
        &address,
        "--cacert",
    ])
    .arg(&up.gateway.authority);
    assert_eq!(Ran::of(&mut curl).ok(), "404 page not found\n");

    let main = json!({ "image": FIXTURE, "args": [address] });
    let schedule = json!({ "task": { "schedule": { "cron": "* * * * *" } } });
    up.apply([
        component("ticker", "ScheduledTask"),
        secret("authority", json!({ "SSL_CERT_PEM": std::fs::read_to_string(&up.gateway.authority).unwrap() })),
        ours("Workload", "ticker", json!({ "owner": owner("ticker"), "containers": { "main": main } })),
        with(
            ours(
                "ScheduledTask",
                "ticker",
                json!({ "owner": owner("ticker"), "workloadName": "ticker", "application": schedule }),
            ),
            "spec: {application: {envFrom: [{secretRef: {name: authority}}]}}",
        ),
    ]);
    becomes(
        || {
            Ran::of(&mut up.kubectl(&["logs", "--selector=component-name=ticker"]))
                .out
                .lines()
                .next()
                .map(String::from)
        },
        Some("inner at /".into()),
    );
}

#[test]
fn ten_rollouts_and_a_rollback_under_load_return_no_error() {
    let Some(up) = shared() else { return };
    let all = public_service("busy", FIXTURE, "");
    up.apply([all[0].clone(), at_version(&all[1], "v0"), all[2].clone()]);
    let address = address(&up.control, "ServiceBinding/busy");
    let load = up.gateway.load(&address);
    for round in 1..=10 {
        up.apply([at_version(&all[1], &format!("v{round}"))]);
        becomes(|| up.gateway.curl(&address), format!("v{round} at /"));
        up.control.ready("ServiceBinding/busy");
    }
    up.pavane(&["rollback", "busy", "--env=development"]).ok();
    up.data.one("Pod", "component-name=busy");
    assert_eq!(up.gateway.curl(&address), "v9 at /");
    load.assert_no_error();
}

#[test]
fn a_route_is_not_ready_until_its_gateway_accepts_it() {
    let Some(up) = shared() else { return };
    up.apply([release(
        "early",
        &[object(
            "gateway.networking.k8s.io/v1",
            "HTTPRoute",
            "early",
            "spec: {parentRefs: [{name: late}], hostnames: [early.test], rules: [{}]}",
        )],
    )]);
    up.control.reports(
        "Release/early",
        "ResourceHealthProgressing",
        &["Gateway late has not accepted it"],
    );
    let listener = "spec: {gatewayClassName: traefik, listeners: [{name: http, protocol: HTTP, port: 8444, hostname: early.test}]}";
    up.data.apply(&object(
        "gateway.networking.k8s.io/v1",
        "Gateway",
        "late",
        listener,
    ));
    up.control.ready("Release/early");
    up.data.remove("Gateway/late");
}
