//! What a person sees of an organization whose objects somebody else watches.

use std::collections::BTreeSet;

use anyhow::Result;
use api_types::{EnvironmentSpec, GROUP, Kind, OWN_GROUP, ProjectSpec, Role};
use futures::future::try_join_all;
use hierarchy::{Scope, Summary, View};
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use validation::isolation::{self, ADMINISTER};

use crate::rights::{may, may_on};

/// By default, everything.
#[derive(Debug, Default, PartialEq)]
pub struct AccessFilter {
    hidden_kinds: BTreeSet<Kind>,
    /// The only projects that are shown, by each of their names.
    projects: Option<BTreeSet<String>>,
}

async fn approves_anywhere(client: &Client, all: &View) -> Result<bool> {
    let environments = all.list::<EnvironmentSpec>(&Scope::organization());
    let mut approvals = Vec::new();
    for environment in &environments {
        approvals.push(may(
            client,
            all.namespace(),
            "approve",
            Some(Kind::Environment),
            Some(environment.name()),
        ));
    }
    Ok(try_join_all(approvals).await?.contains(&true))
}

impl AccessFilter {
    /// The kinds that `user` may list, and where projects are isolated only those in which they have a role.
    /// Administrators and approvers see every project. `None` if they may not list Components. `client` acts as `user`.
    pub async fn of(client: &Client, user: &UserInfo, all: &View) -> Result<Option<Self>> {
        let namespace = all.namespace();
        let lists = |kind: Kind| may(client, namespace, "list", Some(kind), None);
        let (is_member, inherited, own, administers) = futures::try_join!(
            lists(Kind::Component),
            may_on(client, Some(namespace), "list", Some(GROUP), "*", None),
            may_on(client, Some(namespace), "list", Some(OWN_GROUP), "*", None),
            may(client, namespace, ADMINISTER, Some(Kind::Project), None),
        )?;
        if !is_member {
            return Ok(None);
        }
        let reads_its_group = |kind: &Kind| {
            if kind.group() == GROUP {
                inherited
            } else {
                own
            }
        };
        let is_doubtful = |kind: &Kind| kind.is_namespaced() && !reads_its_group(kind);
        let doubtful = Vec::from_iter(Kind::ALL.iter().copied().filter(is_doubtful));
        let answers = try_join_all(doubtful.iter().copied().map(lists)).await?;
        let hidden_kinds = doubtful
            .into_iter()
            .zip(answers)
            .filter(|(_, may)| !may)
            .map(|(kind, _)| kind)
            .collect();

        let projects = all.list::<ProjectSpec>(&Scope::organization());
        if administers
            || projects
                .iter()
                .all(|project| !project.status.details.isolated)
        {
            return Ok(Some(Self {
                hidden_kinds,
                projects: None,
            }));
        }
        let approves = approves_anywhere(client, all).await?;
        let mut own = all.summaries(Kind::Project, &Scope::organization());
        own.retain(|project| isolation::check_role(all, user, &project.name, Role::Viewer).is_ok());
        let names = own
            .iter()
            .flat_map(|project| all.names_of(project))
            .map(String::from);
        Ok(Some(Self {
            hidden_kinds,
            projects: (!approves).then(|| names.collect()),
        }))
    }

    /// Whether no project is hidden.
    pub fn shows_every_project(&self) -> bool {
        self.projects.is_none()
    }

    /// Whether the user may list this kind.
    pub fn shows_kind(&self, kind: Kind) -> bool {
        !self.hidden_kinds.contains(&kind)
    }

    /// Whether the user may see an object.
    pub fn shows(&self, object: &Summary) -> bool {
        let project = if object.kind == Kind::Project {
            &object.name
        } else {
            &object.lineage.project
        };
        self.shows_kind(object.kind)
            && (project.is_empty()
                || self
                    .projects
                    .as_ref()
                    .is_none_or(|own| own.contains(project)))
    }
}
