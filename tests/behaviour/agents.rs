//! Planes that dial in.

use std::io::{BufRead, BufReader, Write};

use api_types::PlaneRef;
use broker_proto::tunnel::{AttachRequest, MintRequest, SERVER_NAME, relay_client::RelayClient};
use tonic::{
    Code,
    transport::{ClientTlsConfig, Identity},
};

use crate::prelude::*;

fn certificate(lab: &Lab) -> Value {
    lab.control.get("DataPlane/default")["status"]["agent"]["certificate"].take()
}

fn deploy(lab: &Lab, version: &str) {
    lab.apply([release("r", &[config("c", version)])]);
    lab.control.ready("Release/r");
    assert_eq!(lab.data.get("ConfigMap/c")["data"]["key"], version);
}

#[test]
#[ignore = "slow, with real renewals: just partners"]
fn a_tunnel_outlives_the_loss_of_either_replica_at_either_end_and_each_renewal() {
    let lab = Lab::alone();
    let [agents, proxies] = [(); 2].map(|()| {
        Vec::from_iter((0..2).map(|_| format!("127.0.0.1:{}", sandbox::free_port().unwrap())))
    });
    let [outside, inside, proxy] =
        [&agents, &agents, &proxies].map(|servers| Balancer::start(0, servers.clone()));
    lab.platform.services.kill("plane-relay");
    let relay = |index: usize| {
        let flags = [
            format!("--identity={index}"),
            format!("--listen={}", agents[index]),
            format!("--public-url=https://{}", outside.address),
            format!("--proxy-listen={}", proxies[index]),
            format!("--proxy-address={}", proxy.address),
            "--certificate-lifetime=90s".into(),
        ];
        lab.spawn("plane-relay", &flags.each_ref().map(String::as_str), &[])
    };
    let [first_relay, _second_relay] = [relay(0), relay(1)];
    let _broker = lab.restart(
        "credential-broker",
        &[&format!("--relay-url=https://{}", inside.address)],
    );

    lab.control.ready("DataPlane/default");
    lab.pavane(&["plane", "join", "default"])
        .fails(&["--replace"]);
    let invitation = Invitation::of(&lab, &["default", "--replace"]);
    lab.control.reports(
        "DataPlane/default",
        "AgentDisconnected",
        &["has not joined"],
    );
    let [first_agent, _second_agent] = [(); 2].map(|()| invitation.start("agent"));
    let plane = lab.control.ready("DataPlane/default");
    assert_eq!(plane["spec"]["kubernetesCluster"]["auth"], json!({}));
    becomes(
        || invitation.log("agent").matches("opened a tunnel").count() >= 4,
        true,
    );
    deploy(&lab, "1");
    lab.data
        .patch("ConfigMap/c", json!({ "data": { "key": "edited" } }));
    lab.data
        .until("ConfigMap/c", |found| found["data"]["key"] == "1");

    drop((first_relay, first_agent));
    deploy(&lab, "2");
    let before = certificate(&lab);
    becomes(|| certificate(&lab) != before, true);
    deploy(&lab, "3");

    outside.cut(true);
    lab.control
        .reports("DataPlane/default", "AgentDisconnected", &["no tunnel"]);
    lab.apply([release("r", &[config("c", "4")])]);
    lab.control
        .reports("Release/r", "AgentDisconnected", &["no tunnel"]);
    assert_eq!(lab.data.get("ConfigMap/c")["data"]["key"], "3");
    outside.cut(false);
    deploy(&lab, "4");
    let secret = invitation.token.split('/').nth(1).unwrap();
    let logs = std::fs::read_dir(lab.platform.folder.path.join("logs")).unwrap();
    let logs =
        String::from_iter(logs.flat_map(|file| std::fs::read_to_string(file.unwrap().path())));
    assert!(
        ![logs, invitation.log("agent"), plane.to_string()]
            .concat()
            .contains(secret)
    );
}

#[test]
fn a_used_expired_or_revoked_token_joins_nothing_and_no_agent_passes_for_another() {
    let lab = Lab::shared();
    let secret = |name: &str| format!("{}-{name}", lab.org);
    let refused = |invitation: &Invitation, name: &str, cause: &str| {
        let _agent = invitation.start(&secret(name));
        eventually(|| {
            Some(invitation.log(&secret(name)))
                .filter(|log| !log.contains(cause))
                .map_or(Ok(()), Err)
        });
    };
    let mut own = Invitation::of(&lab, &["default", "--replace"]);
    let _agent = own.start(&secret("own"));
    lab.control.ready("DataPlane/default");
    let known = certificate(&lab);
    refused(&own, "second", "has been used");
    let late = Invitation::of(&lab, &["late", "--valid-for=0s"]);
    lab.control
        .reports("DataPlane/late", "AgentDisconnected", &["expired"]);
    refused(&late, "late", "has expired");
    let withdrawn = Invitation::of(&lab, &["other"]);
    lab.pavane(&["plane", "revoke", "other"]).ok();
    lab.control
        .reports("DataPlane/other", "AgentDisconnected", &["revoked"]);
    refused(&withdrawn, "withdrawn", "was revoked");
    Invitation::of(&lab, &["other"]);
    own.token = own.token.replace("data.default.", "data.other.");
    refused(&own, "renamed", "not this plane's");
    assert_eq!(certificate(&lab), known);
    assert_eq!(
        lab.control.get("DataPlane/other")["status"]["agent"]["certificate"],
        Value::Null
    );

    let stored = lab
        .data
        .within("default")
        .get(&format!("Secret/{}", secret("own")));
    let stored: k8s_openapi::ByteString = api_types::decode(&stored["data"]["identity"]).unwrap();
    let pair = serde_json::from_slice::<Value>(&stored.0).unwrap()["current"].take();
    let tls = ClientTlsConfig::new()
        .domain_name(SERVER_NAME)
        .identity(Identity::from_pem(
            text(&pair["certificate"]),
            text(&pair["key"]),
        ));
    let mut relay =
        RelayClient::new(block_on(broker_proto::dial(&own.relay, &own.authority(), tls)).unwrap());
    let host = |name: &str| PlaneRef::data(&lab.org, name).agent_host();
    let mint = MintRequest {
        plane: host("default"),
        controller: "release-controller".into(),
        lifetime_seconds: 600,
    };
    assert_eq!(
        block_on(relay.mint(mint)).unwrap_err().code(),
        Code::Unauthenticated
    );
    // Its ticket is looked at only once its certificate has passed.
    let mut attach = |plane: &str| {
        block_on(relay.attach(AttachRequest {
            plane: host(plane),
            ..Default::default()
        }))
        .unwrap_err()
        .code()
    };
    assert_eq!(
        [attach("default"), attach("other")],
        [Code::InvalidArgument, Code::Unauthenticated]
    );

    let mut proxy = std::net::TcpStream::connect(lab.flag("plane-relay", "proxy-listen")).unwrap();
    write!(
        proxy,
        "CONNECT {0}:443 HTTP/1.1\r\nHost: {0}\r\n\r\n",
        host("default")
    )
    .unwrap();
    assert_has(
        BufReader::new(proxy).lines().next().unwrap().unwrap(),
        &["407"],
    );

    lab.pavane(&["plane", "revoke", "default"]).ok();
    lab.control
        .reports("DataPlane/default", "AgentDisconnected", &["revoked"]);
    becomes(|| attach("default"), Code::Unauthenticated);
    // The organization can then be deleted.
    block_on(lab.platform.add_organization(&lab.org, &[])).unwrap();
}
