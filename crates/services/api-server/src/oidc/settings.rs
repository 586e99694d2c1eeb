//! The provider's flags, and whom its claims name.

use api_types::{items, text};
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

use crate::Failure;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "OpenID Connect")]
pub struct Settings {
    /// The provider, as its tokens name it [default: none; only the control plane's tokens count]
    #[arg(
        long,
        env = "PAVANE_OIDC_ISSUER",
        value_name = "URL",
        requires = "oidc_client_id"
    )]
    pub(super) oidc_issuer: Option<String>,
    /// This service's client there, which is the audience of the tokens
    #[arg(long, env = "PAVANE_OIDC_CLIENT_ID")]
    pub(super) oidc_client_id: Option<String>,
    /// The client's secret, if it has one; give it as the variable
    #[arg(long, env = "PAVANE_OIDC_CLIENT_SECRET", hide_env_values = true)]
    pub(super) oidc_client_secret: Option<String>,
    /// The scopes to ask for [default: openid, profile, email, and groups and offline_access if the provider has them]
    #[arg(long, env = "PAVANE_OIDC_SCOPES", value_delimiter = ',')]
    oidc_scopes: Vec<String>,
    /// The claim that names the user; an `email` must be verified
    #[arg(long, env = "PAVANE_OIDC_USERNAME_CLAIM", default_value = "email")]
    oidc_username_claim: String,
    /// Take an `email` that the provider does not call verified; only if nobody can choose their own address there
    #[arg(long, env = "PAVANE_OIDC_ALLOW_UNVERIFIED_EMAIL", num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    oidc_allow_unverified_email: bool,
    /// The claim that lists the user's groups
    #[arg(long, env = "PAVANE_OIDC_GROUPS_CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// Put before each user's and group's name, to keep them apart from the cluster's own
    #[arg(long, env = "PAVANE_OIDC_PREFIX", default_value = "oidc:")]
    oidc_prefix: String,
}

impl Settings {
    /// The scopes to ask of a provider whose `scopes_supported` are these. Many refuse one that they don't know.
    pub(super) fn scopes(&self, supported: &[String]) -> String {
        if !self.oidc_scopes.is_empty() {
            return self.oidc_scopes.join(" ");
        }
        let mut scopes = vec!["openid", "profile", "email"];
        let optional = ["groups", "offline_access"];
        scopes.extend(
            optional
                .iter()
                .filter(|scope| supported.iter().any(|known| known == *scope)),
        );
        scopes.join(" ")
    }

    /// Whether the claims name a user and their groups.
    pub(super) fn is_complete(&self, claims: &Value) -> bool {
        self.user(claims).is_ok() && !claims[&self.oidc_groups_claim].is_null()
    }

    /// The user and the groups that verified claims name.
    pub fn user(&self, claims: &Value) -> Result<UserInfo, Failure> {
        let claim = &self.oidc_username_claim;
        let stated = text(&claims[claim]);
        if stated.is_empty() {
            return Err(Failure::unauthenticated(format!(
                "the provider gives no claim {claim}"
            )));
        }
        // Cognito sends it as text.
        let is_verified = claims["email_verified"] == true || claims["email_verified"] == "true";
        if claim == "email" && !is_verified && !self.oidc_allow_unverified_email {
            return Err(Failure::unauthenticated(
                "the provider does not say that your email is verified; an administrator can name another \
                 --oidc-username-claim, or pass --oidc-allow-unverified-email",
            ));
        }
        // Entra ID leaves the claim out for more than 200 groups, and says so here.
        if claims[&self.oidc_groups_claim].is_null()
            && !claims["_claim_names"][&self.oidc_groups_claim].is_null()
        {
            return Err(Failure::unauthenticated(
                "the provider left your groups out, since they are too many; an administrator can have it \
                 name only those that are assigned to this application",
            ));
        }
        // A header loses the space around its value.
        let named = |name: &str| {
            Some(format!("{}{name}", self.oidc_prefix))
                .filter(|name| !name.starts_with("system:") && name.trim() == name)
        };
        let name = named(stated)
            .ok_or_else(|| Failure::unauthenticated("a provider's user can't have that name"))?;
        let groups = &claims[&self.oidc_groups_claim];
        let groups = items(groups)
            .iter()
            .chain([groups])
            .filter_map(Value::as_str)
            .filter_map(named);
        let groups = groups.chain(["system:authenticated".into()]).collect();
        Ok(UserInfo {
            username: Some(name),
            groups: Some(groups),
            ..Default::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use fixtures::{with, yaml};

    use crate::Options;

    /// The user and the groups of a verified address, with this patch on its claims.
    fn named(flag: &str, patch: &str) -> Option<String> {
        let claims = with(yaml("{email: a@b, email_verified: true}"), patch);
        let user = Options::parse_from(["", flag]).oidc.user(&claims).ok()?;
        Some([vec![user.username?], user.groups?].concat().join(" "))
    }

    #[test]
    fn no_claim_makes_a_system_name() {
        let bare = |patch| named("--oidc-prefix=", patch);
        assert_eq!(
            bare("groups: ['system:masters', ' system:masters', team]").unwrap(),
            "a@b team system:authenticated"
        );
        assert_eq!(
            named("--oidc-prefix=oidc:", "groups: one").unwrap(),
            "oidc:a@b oidc:one system:authenticated"
        );
        for patch in [
            "email: 'system:serviceaccount:a:b'",
            "email: ' system:admin'",
            "email: ''",
        ] {
            assert_eq!(bare(patch), None);
        }
        assert_eq!(named("--oidc-prefix=sys", "email: 'tem:admin'"), None);
    }

    #[test]
    fn an_address_must_be_called_verified_and_groups_may_not_be_left_out() {
        for (patch, expected) in [
            ("email_verified: 'true'", [true, true]),
            ("email_verified: 'false'", [false, true]),
            ("email_verified: false", [false, true]),
            ("email_verified: null", [false, true]),
            ("_claim_names: {groups: src1}", [false, false]),
        ] {
            let flags = ["--oidc-prefix=", "--oidc-allow-unverified-email"];
            assert_eq!(
                flags.map(|flag| named(flag, patch).is_some()),
                expected,
                "{patch}"
            );
        }
    }

    #[test]
    fn only_scopes_that_the_provider_has_are_asked_for() {
        let scopes =
            |flags: &[&str], known: &str| Options::parse_from(flags).oidc.scopes(&[known.into()]);
        assert_eq!(scopes(&[""], "email"), "openid profile email");
        assert_eq!(scopes(&[""], "groups"), "openid profile email groups");
        assert_eq!(
            scopes(&["", "--oidc-scopes=openid,own"], "groups"),
            "openid own"
        );
    }
}
