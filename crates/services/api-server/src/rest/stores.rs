//! Who may read a project's part of a plane's Prometheus and OpenSearch, and for which time.

use std::time::Duration;

use api_types::{Kind, Role, duration, names};
use hierarchy::Target;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use monitoring::Way;
use operations::{ControlPlane, rights};

use super::Call;
use crate::Failure;

/// A project in an environment, which the caller may look at.
pub struct Tenant {
    pub target: Target,
    pub namespace: String,
    /// What is older belongs to an earlier project of its name.
    pub created: Timestamp,
}

impl Tenant {
    /// The one that a call's path names.
    pub async fn of(call: &Call, plane: &ControlPlane) -> Result<Self, Failure> {
        let project = plane.named(Kind::Project, call.name("project"))?;
        let target = plane.read.main_target(call.name("environment"))?;
        let user = call.caller.user().await?;
        rights::check_access(
            plane,
            &user,
            &project.name,
            target.environment.name(),
            Role::Viewer,
        )
        .await?;
        Ok(Self {
            namespace: names::project_namespace(
                plane.read.namespace(),
                &project.logical_name,
                target.environment.logical_name(),
            ),
            created: project.created.unwrap_or_default(),
            target,
        })
    }

    /// The way to its plane's stores.
    pub fn way<'a>(
        &'a self,
        call: &'a Call,
    ) -> Way<impl Future<Output = Result<Client, String>> + 'a> {
        let plane = async {
            call.caller
                .reach_stores(&self.target.plane)
                .await
                .map_err(|failure| failure.error)
        };
        Way {
            control: call.caller.trusted_client(),
            plane,
        }
    }
}

/// A time in RFC 3339, or how long ago it was, such as `6h`. It may be `most_days` ago.
pub fn time(field: &str, text: &str, most_days: u64) -> Result<Timestamp, Failure> {
    let now = Timestamp::now();
    let ago = match text.parse::<Timestamp>() {
        Ok(time) => now.duration_since(time).try_into().unwrap_or_default(),
        Err(_) => duration::parse_with_days(text).map_err(|_| {
            Failure::invalid(field, "write it like 30m, 6h, 7d or 2030-01-31T12:00:00Z")
        })?,
    };
    if ago > Duration::from_hours(24 * most_days) {
        return Err(Failure::invalid(
            field,
            format!("the limit is {most_days}d"),
        ));
    }
    Ok(text.parse().unwrap_or(now - ago))
}

/// Refuses a page's size that is past `most`.
pub fn limit(stated: Option<u16>, usual: u16, most: u16) -> Result<usize, Failure> {
    let limit = Some(stated.unwrap_or(usual)).filter(|limit| (1..=most).contains(limit));
    limit
        .map(usize::from)
        .ok_or_else(|| Failure::invalid("limit", format!("give from 1 to {most}")))
}
