//! Somebody who has shown a token, and what they reach.

use std::sync::Arc;

use api_types::{
    BuildPlaneSpec, BuildSpec, DataPlane, DataPlaneSpec, Kind, PlaneRef, Role,
    audit::{Action, Entry},
    names,
};
use axum::{
    extract::FromRequestParts,
    http::{Method, request::Parts},
};
use hierarchy::{Scope, Summary};
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use operations::{AccessFilter, ControlPlane, logs::Pods, rights};

use crate::{Failure, identity, rest::Caller, server::Server, sessions::Proof};

#[derive(Clone)]
pub struct Principal {
    pub server: Arc<Server>,
    pub token: String,
    pub user: UserInfo,
    /// For the control plane, as the user.
    pub client: Client,
}

impl FromRequestParts<Arc<Server>> for Principal {
    type Rejection = Failure;

    /// Another site can make a browser send its cookie, so that counts only for reading.
    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        let session = || {
            if parts.method == Method::GET {
                identity::session(server, &parts.headers)
            } else {
                None
            }
        };
        Self::with(
            server,
            identity::bearer(&parts.headers)
                .or_else(session)
                .unwrap_or_default(),
        )
        .await
    }
}

/// Where some pods are, and which of them are meant.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub server: &'a str,
    pub namespace: &'a str,
    /// For a build plane: the selector of one Build's pods.
    pub selector: &'a str,
}

impl Place<'_> {
    /// The project and the environment whose namespace it is.
    pub fn home(&self, plane: &ControlPlane) -> Result<[Arc<Summary>; 2], Failure> {
        let (read, scope) = (&plane.read, Scope::organization());
        for project in read.summaries(Kind::Project, &scope) {
            for environment in read.summaries(Kind::Environment, &scope) {
                let namespace = names::project_namespace(
                    read.namespace(),
                    &project.logical_name,
                    &environment.logical_name,
                );
                if self.namespace == namespace
                    && read
                        .main_target(&environment.name)?
                        .plane
                        .spec
                        .kubernetes_cluster
                        .server
                        == self.server
                {
                    return Ok([project, environment]);
                }
            }
        }
        Err(Failure::forbidden(format!(
            "{} is the namespace of none of your projects",
            self.namespace
        )))
    }
}

impl Principal {
    /// Authenticates a token, and makes a client that acts as its user.
    pub async fn with(server: &Arc<Server>, token: String) -> Result<Self, Failure> {
        let found = Self::by(server, Proof::Token(token.clone())).await?;
        Ok(Self { token, ..found })
    }

    /// The same for somebody who has no token of ours yet.
    pub async fn by(server: &Arc<Server>, proof: Proof) -> Result<Self, Failure> {
        let (user, client) = identity::verify(server, proof).await?;
        Ok(Self {
            client,
            server: server.clone(),
            token: String::new(),
            user,
        })
    }

    /// The user's name.
    pub fn name(&self) -> &str {
        self.user.username.as_deref().unwrap_or_default()
    }

    /// This service's own client for a plane of the organization that has this address.
    pub async fn plane_client(
        &self,
        plane: &ControlPlane,
        address: &str,
        is_for_builds: bool,
    ) -> Result<Client, Failure> {
        let all = self
            .server
            .all
            .read
            .unwatched()
            .in_namespace(plane.read.namespace());
        let scope = Scope::organization();
        let name = if is_for_builds {
            all.list::<BuildPlaneSpec>(&scope)
                .iter()
                .find(|found| found.spec.kubernetes_cluster.server == address)
                .map(|found| found.name().to_owned())
        } else {
            all.list::<DataPlaneSpec>(&scope)
                .iter()
                .find(|found| found.spec.kubernetes_cluster.server == address)
                .map(|found| found.name().to_owned())
        };
        let name = name.ok_or_else(|| {
            Failure::unknown("plane", "the organization has no plane with that address")
        })?;
        let key = PlaneRef {
            build: is_for_builds,
            ..PlaneRef::data(all.namespace(), &name)
        };
        self.server
            .planes
            .client(key)
            .await
            .map_err(Failure::unavailable)
    }

    /// A client for a plane, if the visitor has this role on these pods. It must be used for no others.
    pub async fn enter(
        &self,
        plane: &ControlPlane,
        place: Place<'_>,
        needed: Role,
    ) -> Result<Client, Failure> {
        let read = &plane.read;
        let scope = Scope::organization();
        if place.namespace == names::build_namespace(read.namespace()) {
            let is_seen = read
                .list::<BuildSpec>(&scope)
                .iter()
                .any(|build| place.selector == format!("uuid={}", build.uid()));
            return if is_seen && needed == Role::Viewer {
                self.plane_client(plane, place.server, true).await
            } else {
                Err(Failure::forbidden(
                    "on a build plane, only the logs of your projects' Builds are yours",
                ))
            };
        }
        let [project, environment] = place.home(plane)?;
        rights::check_access(plane, &self.user, &project.name, &environment.name, needed).await?;
        self.plane_client(plane, place.server, false).await
    }

    /// Puts a sign-in into the trail of each of the user's organizations.
    pub async fn record_sign_in(&self, how: &str) -> Result<(), Failure> {
        for plane in self.organizations().await? {
            let entry = Entry::new(self.name(), Action::SignIn, plane.read.namespace());
            self.server
                .trail
                .add(&Entry {
                    detail: Some(how.into()),
                    ..entry
                })
                .await?;
        }
        Ok(())
    }

    async fn access_filter(&self, organization: &str) -> Result<Option<AccessFilter>, Failure> {
        let served = &self.server.options.flags.namespaces;
        let all = self.server.all.read.unwatched().in_namespace(organization);
        if all.summary(Kind::Organization, organization).is_none()
            || !(served.is_empty() || served.iter().any(|name| name == organization))
        {
            return Ok(None);
        }
        Ok(AccessFilter::of(&self.client, &self.user, &all).await?)
    }
}

#[async_trait::async_trait]
impl Caller for Principal {
    fn client(&self) -> Client {
        self.client.clone()
    }

    fn trusted_client(&self) -> Client {
        self.server.all.client.clone()
    }

    async fn user(&self) -> Result<UserInfo, Failure> {
        Ok(self.user.clone())
    }

    async fn reach_stores(&self, of: &DataPlane) -> Result<Client, Failure> {
        let client = self
            .server
            .planes
            .client(PlaneRef::data(of.org(), of.name()))
            .await;
        client.map_err(Failure::unavailable)
    }

    async fn organizations(&self) -> Result<Vec<ControlPlane>, Failure> {
        let mut open = Vec::new();
        for found in self.server.all.store.summaries(Kind::Organization) {
            open.extend(self.access_filter(&found.name).await?.map(|access_filter| {
                self.server
                    .all
                    .share(self.client(), &found.name, access_filter)
            }));
        }
        Ok(open)
    }

    async fn open(&self, organization: &str) -> Result<ControlPlane, Failure> {
        let unknown = || {
            Failure::unknown(
                "organization",
                format!("you are in no organization {organization:?}"),
            )
        };
        Ok(self.server.all.share(
            self.client(),
            organization,
            self.access_filter(organization)
                .await?
                .ok_or_else(unknown)?,
        ))
    }

    async fn reach_as_developer(
        &self,
        plane: &ControlPlane,
        server: &str,
        namespace: &str,
    ) -> Result<Client, Failure> {
        let place = Place {
            server,
            namespace,
            selector: "",
        };
        self.enter(plane, place, Role::Developer).await
    }

    async fn reach(&self, plane: &ControlPlane, pods: &Pods) -> Result<Client, Failure> {
        self.enter(
            plane,
            Place {
                server: &pods.server,
                namespace: &pods.namespace,
                selector: &pods.selector,
            },
            Role::Viewer,
        )
        .await
    }
}
