use api_types::PlaneRef;
use broker_proto::{Grant, watch_credential_response::Outcome};
use dataplane_client::Broker;
use tonic::{Code, transport};

use crate::prelude::*;

fn broker(lab: &Lab, token: &str) -> Broker {
    let flags = lab.platform.services.arguments("endpoint-controller");
    let flag = |name: &str| {
        flags
            .iter()
            .find_map(|flag| flag.strip_prefix(name))
            .unwrap()
            .to_owned()
    };
    let file = lab.platform.folder.path.join(format!("{}.token", lab.org));
    std::fs::write(&file, token).unwrap();
    Broker {
        broker_url: flag("--broker-url="),
        broker_ca_file: flag("--broker-ca-file=").into(),
        broker_token_file: file,
    }
}

fn ask(lab: &Lab, token: &str, plane: &PlaneRef) -> Result<Grant, Code> {
    match block_on(async { broker(lab, token).call(plane, None).await?.message().await })
        .map_err(|status| status.code())?
        .and_then(|message| message.outcome)
    {
        Some(Outcome::Grant(grant)) => Ok(grant),
        _ => Err(Code::Unknown),
    }
}

#[test]
fn a_caller_needs_a_token_of_the_right_audience_and_the_right_to_connect() {
    let lab = Lab::shared();
    let system = lab.control.within("pavane-system");
    let plane = PlaneRef::data(&lab.org, "default");
    let refusal = |token: &str, plane: &PlaneRef| ask(&lab, token, plane).err();
    let token = system.token("endpoint-controller", &["pavane-broker"]);
    assert_eq!(refusal("", &plane), Some(Code::Unauthenticated));
    assert_eq!(
        refusal(&system.token("endpoint-controller", &[]), &plane),
        Some(Code::Unauthenticated)
    );
    assert_eq!(
        refusal(
            &system.token("component-controller", &["pavane-broker"]),
            &plane
        ),
        Some(Code::PermissionDenied)
    );
    assert_eq!(
        refusal(
            &token,
            &PlaneRef {
                build: true,
                ..plane.clone()
            }
        ),
        Some(Code::PermissionDenied)
    );

    let grant = ask(&lab, &token, &plane).unwrap();
    assert!((840..=960).contains(&(grant.expires_at - api_types::now().0.as_second())));
    let granted = lab.data.with_token(Some(&grant.token));
    granted.apply(&route("allowed"));
    assert_has(
        granted
            .try_apply(&tests::objects::grant("anyone", true, "[]")[1])
            .unwrap_err(),
        &["may not patch", "pavane-system:endpoint-controller"],
    );
}

#[test]
fn it_serves_health_and_reflection() {
    use tonic_reflection::pb::v1::{
        ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
        server_reflection_request::MessageRequest,
    };
    let lab = Lab::shared();
    let broker = broker(&lab, "");
    let tls = transport::ClientTlsConfig::new().ca_certificate(transport::Certificate::from_pem(
        std::fs::read(broker.broker_ca_file).unwrap(),
    ));
    let answers = block_on(async {
        let channel = transport::Endpoint::from_shared(broker.broker_url)
            .unwrap()
            .tls_config(tls)
            .unwrap()
            .connect()
            .await
            .unwrap();
        let health = tonic_health::pb::health_client::HealthClient::new(channel.clone())
            .check(tonic_health::pb::HealthCheckRequest::default())
            .await
            .unwrap();
        let list = ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        };
        let mut services = ServerReflectionClient::new(channel)
            .server_reflection_info(futures::stream::iter([list]))
            .await
            .unwrap()
            .into_inner();
        format!(
            "{:?} {:?}",
            health.into_inner().status(),
            services.message().await
        )
    });
    assert_has(answers, &["Serving", "pavane.broker.v1.CredentialBroker"]);
}

#[test]
fn no_rollout_is_interrupted_by_a_dead_token_a_new_credential_or_a_missing_broker() {
    let lab = Lab::alone();
    let mut round = 0;
    let mut roll = |meanwhile: &dyn Fn()| {
        round += 1;
        lab.apply([release(
            "r",
            &[pods("Deployment", "web", &format!("web:{round}"))],
        )]);
        meanwhile();
        lab.control.ready("Release/r");
        assert_eq!(
            lab.data.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"],
            format!("web:{round}")
        );
    };
    let log = || {
        std::fs::read_to_string(lab.platform.folder.path.join("logs/credential-broker.log"))
            .unwrap()
    };
    let grants = || {
        log()
            .lines()
            .filter(|line| {
                [
                    "granted",
                    "release-controller",
                    "DataPlane default/default",
                    "expires",
                ]
                .iter()
                .all(|part| line.contains(part))
            })
            .count()
    };
    let await_grants = |more: usize, before: usize| becomes(|| grants() >= before + more, true);
    roll(&|| ());
    lab.platform.services.kill("credential-broker");
    roll(&|| ());
    roll(&|| {
        lab.platform
            .services
            .start("credential-broker", &["--renew-after=300ms"])
            .unwrap()
    });
    roll(&|| await_grants(3, grants()));
    lab.platform
        .services
        .start("credential-broker", &[])
        .unwrap();
    await_grants(1, grants());

    let before = grants();
    let new = Plane::connect(
        &lab.kubeconfig_of(1, "successor", "system:masters"),
        "default",
    );
    roll(&|| {
        lab.apply([new
            .cluster
            .as_plane("default", "default-plane-credential")
            .unwrap()
            .1])
    });
    await_grants(1, before);
    assert_eq!(
        lab.control
            .select("Event", "")
            .iter()
            .filter(
                |event| event["involvedObject"]["kind"] == "Release" && event["type"] == "Warning"
            )
            .count(),
        0
    );

    // Kubernetes issues no token for under ten minutes. To the plane, one whose account is gone is just as dead.
    let doomed = lab
        .data
        .with_token(Some(
            &lab.data
                .within("pavane-system")
                .token("release-controller", &[]),
        ))
        .cluster
        .client;
    lab.data
        .remove("ServiceAccount/pavane-system/release-controller");
    becomes(|| block_on(doomed.list_core_api_versions()).is_err(), true);
    roll(&|| ());

    assert_eq!(
        ask(&lab, "forged", &PlaneRef::data("default", "default")).err(),
        Some(Code::Unauthenticated)
    );
    assert_has(log(), &["refused"]);
    assert!(!log().contains("eyJ") && !log().contains("PRIVATE KEY"));
}
