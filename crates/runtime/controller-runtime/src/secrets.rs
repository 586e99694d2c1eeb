//! The only Secrets that a controller may use: those labelled for a project that are not a plane's credential, and those
//! of the registries that planes name.

use std::collections::BTreeMap;

use api_types::{
    BuildPlaneSpec, DataPlaneSpec, Kind, Problem, Reason, SecretChange, decode, labels,
    names::{self, label_value},
};
use hierarchy::Scope;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::api::DynamicObject;

use crate::{Cache, Kit, Name, Reader, watch};

/// It has no `Debug`, so that it can't reach a log.
#[derive(Clone)]
pub struct ProjectSecret {
    pub name: String,
    /// What its copies on the planes are called: its label `openchoreo.dev/name`, or else its name.
    pub logical_name: String,
    /// Its name on the control plane, also where this is a copy under another.
    pub stored_as: String,
    pub project: String,
    /// The one environment that it is for.
    pub environment: Option<String>,
    pub r#type: Option<String>,
    pub data: BTreeMap<String, ByteString>,
    /// Known only to those who may read the Secret.
    pub uid: String,
    /// The UID that it had before any restore of the platform.
    pub first_uid: String,
    /// Its `resourceVersion`.
    pub version: String,
}

impl ProjectSecret {
    /// A key's value as text.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.data.get(key)?.0).into())
    }

    /// Like `text`, but a missing key is a problem.
    pub fn require(&self, key: &str) -> Result<String, Problem> {
        self.text(key).ok_or_else(|| {
            Problem::waiting(
                Reason::SecretKeyNotFound,
                format!("Secret {:?} has no key {key}; add it", self.name),
            )
        })
    }
}

/// The Secrets that carry a project's label.
#[derive(Clone)]
pub struct ProjectSecrets {
    cache: Cache,
}

impl ProjectSecrets {
    /// Starts to cache them.
    pub fn watch(kit: &mut Kit) -> Self {
        kit.watch(&[Kind::DataPlane, Kind::BuildPlane]);
        Self {
            cache: kit.cache(
                &watch::resource::<Secret>(),
                kit.namespaces(),
                Some(labels::PROJECT),
            ),
        }
    }

    fn usable(read: &Reader, secret: &DynamicObject) -> Option<ProjectSecret> {
        if SecretChange::of(&secret.metadata) == Ok(None) {
            Self::read(read, secret)
        } else {
            None
        }
    }

    fn read(read: &Reader, secret: &DynamicObject) -> Option<ProjectSecret> {
        let name = secret.metadata.name.clone()?;
        let all = Scope::organization();
        let data = read.list::<DataPlaneSpec>(&all);
        let build = read.list::<BuildPlaneSpec>(&all);
        let clusters = data
            .iter()
            .map(|plane| &plane.spec.kubernetes_cluster)
            .chain(build.iter().map(|plane| &plane.spec.kubernetes_cluster));
        let label = |key| labels::get(&secret.metadata.labels, key).map(String::from);
        clusters
            .flat_map(|cluster| cluster.secret_names())
            .all(|credential| credential != name)
            .then_some(())?;
        Some(ProjectSecret {
            logical_name: label(labels::NAME)
                .filter(|name| names::is_subdomain(name))
                .unwrap_or(name.clone()),
            stored_as: name.clone(),
            name,
            project: label(labels::PROJECT)?,
            environment: label(labels::ENVIRONMENT),
            r#type: secret.data["type"].as_str().map(String::from),
            data: decode(&secret.data["data"]).unwrap_or_default(),
            uid: secret.metadata.uid.clone().unwrap_or_default(),
            first_uid: api_types::first_uid(&secret.metadata).into(),
            version: secret.metadata.resource_version.clone().unwrap_or_default(),
        })
    }

    /// Those of one project.
    pub fn of_project(&self, read: &Reader, project: &str) -> Vec<ProjectSecret> {
        self.cache
            .group(read, &label_value(project))
            .iter()
            .filter_map(|secret| Self::usable(read, secret))
            .collect()
    }

    /// The requests to change one of the project's Secrets, the oldest first.
    pub fn requests(&self, read: &Reader, project: &str) -> Vec<(SecretChange, ProjectSecret)> {
        let mut all = self.cache.group(read, &label_value(project));
        all.sort_by_key(|secret| api_types::version_of(&secret.metadata));
        all.iter()
            .filter_map(|secret| {
                SecretChange::of(&secret.metadata)
                    .ok()?
                    .zip(Self::read(read, secret))
            })
            .collect()
    }

    /// A project's Secret for a git host or a build. Its developers choose where it goes, so it may not be one that they can't read.
    pub fn for_builds(
        &self,
        read: &Reader,
        project: &str,
        name: &str,
    ) -> Result<ProjectSecret, Problem> {
        let secret = self.get(read, Some(project), name)?;
        match secret
            .environment
            .as_ref()
            .filter(|environment| read.is_production(environment))
        {
            Some(environment) => Err(Problem::waiting(
                Reason::SecretNotFound,
                format!(
                    "Secret {name:?} is for {environment} alone, and is sent to no git host and no build; use one for all environments"
                ),
            )),
            None => Ok(secret),
        }
    }

    /// A Secret of `project`, or of any project if that is `None`. A project's also answers to its logical name.
    pub fn get(
        &self,
        read: &Reader,
        project: Option<&str>,
        name: &str,
    ) -> Result<ProjectSecret, Problem> {
        let found = self
            .cache
            .get(read, &Name::new(read.namespace(), name))
            .and_then(|secret| Self::usable(read, &secret));
        let found = found
            .filter(|secret| project.is_none_or(|project| label_value(project) == secret.project));
        let is_it =
            |secret: &ProjectSecret| secret.logical_name == name && secret.environment.is_none();
        found.or_else(|| self.of_project(read, project?).into_iter().find(is_it)).ok_or_else(|| {
            let label = project
                .map_or(labels::PROJECT.into(), |project| format!("{}={}", labels::PROJECT, label_value(project)));
            Problem::waiting(
                Reason::SecretNotFound,
                format!("no Secret {name:?} has the label {label}; a plane's credential is never used"),
            )
        })
    }
}

/// Secrets of the one type that holds a registry's credential, and nothing else.
#[derive(Clone)]
pub struct RegistrySecrets {
    cache: Cache,
}

impl RegistrySecrets {
    /// The type of a Secret for a registry.
    pub const TYPE: &str = "kubernetes.io/dockerconfigjson";
    /// Its key.
    pub const KEY: &str = ".dockerconfigjson";

    /// Starts to cache them.
    pub fn watch(kit: &mut Kit) -> Self {
        Self {
            cache: kit.cache_where(
                &watch::resource::<Secret>(),
                kit.namespaces(),
                None,
                &format!("type={}", Self::TYPE),
            ),
        }
    }

    /// The credential in the Secret of this name. One that is labelled for a project is that project's alone.
    pub fn get(&self, read: &Reader, name: &str) -> Option<ByteString> {
        let secret = self.cache.get(read, &Name::new(read.namespace(), name))?;
        labels::get(&secret.metadata.labels, labels::PROJECT)
            .is_none()
            .then_some(())?;
        decode(&secret.data["data"][Self::KEY]).ok()
    }
}
