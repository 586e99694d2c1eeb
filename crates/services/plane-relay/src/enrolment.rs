//! Who is a plane's agent, and who may become it. Pure.

use api_types::{Agent, AgentStatus, given};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Enrolment {
    pub invitation: Agent,
    pub known: AgentStatus,
}

/// A request to be known by a certificate. All three are digests.
pub struct Claim {
    pub certificate: String,
    pub token: String,
    /// The certificate with which the request was made.
    pub caller: Option<String>,
}

fn is_ahead(time: &Option<Time>, now: Timestamp) -> bool {
    time.as_ref().is_some_and(|time| now < time.0)
}

impl Enrolment {
    /// Whether the plane's present token has been used.
    pub fn is_used(&self) -> bool {
        given(&self.invitation.token_digest)
            .is_some_and(|token| given(&self.known.joined_with) == Some(token))
    }

    /// Whether this is the plane's certificate, and has not expired.
    pub fn knows(&self, certificate: &str, now: Timestamp) -> bool {
        self.is_used()
            && given(&self.known.certificate) == Some(certificate)
            && is_ahead(&self.known.expires, now)
    }

    /// Why a claim is refused. Only who has the token learns more than that it is wrong.
    pub fn check(&self, claim: &Claim, now: Timestamp) -> Result<(), &'static str> {
        if claim
            .caller
            .as_ref()
            .is_some_and(|caller| self.knows(caller, now))
        {
            Ok(())
        } else if given(&self.invitation.token_digest) != Some(&claim.token) {
            Err("the token is not this plane's, or was revoked")
        } else if self.is_used() {
            Err("the token has been used")
        } else if !is_ahead(&self.invitation.token_expires, now) {
            Err("the token has expired")
        } else {
            Ok(())
        }
    }

    /// Why no agent is there, as far as the plane's object tells.
    pub fn absence(&self, now: Timestamp) -> &'static str {
        if self.is_used() && is_ahead(&self.known.expires, now) {
            "its agent has no tunnel to the relay; see the log of plane-agent on that cluster, and the network between"
        } else if self.is_used() {
            "its agent's certificate was not renewed in time; pavane plane join gives it a new token"
        } else if self.invitation.token_digest.is_some()
            && is_ahead(&self.invitation.token_expires, now)
        {
            "its agent has not joined yet; run the Helm command that pavane plane join printed"
        } else {
            "its token has expired or was revoked; pavane plane join makes a new one"
        }
    }
}
