use api_types::{Agent, AgentStatus, PlaneRef};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::enrolment::{Claim, Enrolment};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// Its token is good until 100.
fn invited() -> Enrolment {
    let invitation = Agent {
        token_digest: Some("token".into()),
        token_expires: Some(Time(at(100))),
    };
    Enrolment {
        invitation,
        known: AgentStatus::default(),
    }
}

/// Its certificate is good until 1,000.
fn joined() -> Enrolment {
    let known = AgentStatus {
        joined_with: Some("token".into()),
        certificate: Some("first".into()),
        expires: Some(Time(at(1000))),
        ..Default::default()
    };
    Enrolment { known, ..invited() }
}

fn with_token(token: Option<&str>, enrolment: Enrolment) -> Enrolment {
    Enrolment {
        invitation: Agent {
            token_digest: token.map(String::from),
            ..enrolment.invitation
        },
        ..enrolment
    }
}

#[test]
fn only_an_unused_token_or_the_present_certificate_enrols_another() {
    let cases = [
        (invited(), "token", None, 99, "ok"),
        (invited(), "token", None, 100, "expired"),
        (invited(), "other", None, 0, "not this plane's"),
        (with_token(None, invited()), "token", None, 0, "revoked"),
        (with_token(Some(""), invited()), "", None, 0, "revoked"),
        (
            Enrolment::default(),
            "token",
            Some("first"),
            0,
            "not this plane's",
        ),
        (joined(), "token", None, 0, "used"),
        (joined(), "token", Some("stranger"), 0, "used"),
        (joined(), "", Some("first"), 999, "ok"),
        (joined(), "token", Some("first"), 1000, "used"),
        (
            with_token(None, joined()),
            "token",
            Some("first"),
            0,
            "revoked",
        ),
        (
            with_token(Some("new"), joined()),
            "token",
            Some("first"),
            0,
            "revoked",
        ),
        (with_token(Some("new"), joined()), "new", None, 0, "ok"),
    ];
    for (enrolment, token, caller, now, expected) in cases {
        let claim = Claim {
            certificate: "second".into(),
            token: token.into(),
            caller: caller.map(String::from),
        };
        let verdict = enrolment.check(&claim, at(now)).err().unwrap_or("ok");
        assert!(
            verdict.contains(expected),
            "{verdict}: {token} with {caller:?} at {now} on {enrolment:?}"
        );
    }
}

#[test]
fn a_missing_agent_is_explained_by_how_far_it_got() {
    let cases = [
        (invited(), 0, "not joined yet"),
        (invited(), 100, "expired"),
        (joined(), 999, "no tunnel"),
        (joined(), 1000, "not renewed"),
        (with_token(None, joined()), 0, "revoked"),
    ];
    for (enrolment, now, expected) in cases {
        assert!(
            enrolment.absence(at(now)).contains(expected),
            "{enrolment:?} at {now}"
        );
    }
}

#[test]
fn a_host_names_one_plane_whatever_dots_its_name_has() {
    for plane in [
        PlaneRef::data("acme", "eu.west"),
        PlaneRef {
            build: true,
            ..PlaneRef::data("west", "data.acme")
        },
    ] {
        assert_eq!(PlaneRef::of_agent_host(&plane.agent_host()), Some(plane));
    }
    assert_eq!(
        [
            "other.a.b.agent.invalid",
            "data.a.agent.invalid",
            "data.a.b"
        ]
        .map(PlaneRef::of_agent_host),
        [None, None, None]
    );
}
