//! The namespaces that objects go into: made when missing, never used when they are another tenant's.

use std::sync::Arc;

use api_types::{Problem, labels, names::label_value};
use controller_kit::{Name, Reader};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DynamicObject, PostParams};

use crate::{Live, ObjectKey, Site, kind_watch::KindWatch, kinds, pass::Pass};

/// The namespace of a project in an environment. A build namespace has neither.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Home {
    pub namespace: String,
    pub project: String,
    pub environment: String,
}

impl Home {
    pub fn new(organization: &str, project: &str, environment: &str) -> Self {
        let namespace = api_types::names::project_namespace(organization, project, environment);
        Self { namespace, project: label_value(project), environment: label_value(environment) }
    }

    /// What a namespace was made for, if one of our controllers or OpenChoreo's made it.
    pub(crate) fn of(meta: &ObjectMeta) -> Option<Self> {
        let label = |key| labels::get(&meta.labels, key);
        let made = label(labels::CREATED_BY).is_some() || label("managed-by") == Some("choreo-deployment-controller");
        made.then(|| Self {
            namespace: meta.name.clone().unwrap_or_default(),
            project: label(labels::PROJECT).or(label("project-name")).unwrap_or_default().into(),
            environment: label(labels::ENVIRONMENT).or(label("environment-name")).unwrap_or_default().into(),
        })
    }
}

fn key(namespace: &str) -> ObjectKey {
    ObjectKey::new(kinds::NAMESPACE, "", namespace)
}

/// Refuses a namespace that is labelled for someone else. `home` is what we mean it to be, if it is a project's.
fn check(name: &str, live: &Live, organization: &str, home: Option<&Home>) -> Result<(), Problem> {
    let conflict = |whose: String| {
        Err(Problem::waiting(
            "NamespaceConflict",
            format!("namespace {name} belongs to {whose}; rename one of the two"),
        ))
    };
    match (&live.home, home) {
        _ if live.organization.as_ref().is_some_and(|other| other != organization) => {
            conflict("another organization".into())
        }
        (Some(found), Some(home)) if **found != *home => {
            conflict(format!("project {} in {}", found.project, found.environment))
        }
        _ if live.terminating => {
            Err(Problem::progressing(crate::PROGRESSING, format!("namespace {name} is being deleted")))
        }
        _ => Ok(()),
    }
}

impl Site {
    /// The watch of namespaces. Every controller has the right to it, so its failure is the plane's.
    pub(crate) async fn namespaces(&self) -> Result<Arc<KindWatch>, Problem> {
        let unreachable = |cause: &str| Problem::retry("PlaneUnreachable", format!("{}: {cause}", self.plane));
        let watch = self.watch(&kinds::NAMESPACE, false).ok_or_else(|| unreachable("it serves no namespaces"))?;
        watch.progress.listed().await.map_err(|failure| unreachable(&failure.cause))?;
        Ok(watch)
    }

    /// Fails while the plane does not answer our watch.
    pub async fn reachable(&self) -> Result<(), Problem> {
        self.namespaces().await.map(drop)
    }

    /// The namespaces that were made for the organization. Fails while the plane can't be reached.
    pub async fn homes(&self, read: &Reader) -> Result<Vec<(Home, Arc<Live>)>, Problem> {
        read.follow(self.topics.namespaces_of(&self.organization));
        let ours = self.namespaces().await?.filter(|live| live.organization.as_ref() == Some(&self.organization));
        Ok(ours.into_iter().filter_map(|live| Some((live.home.as_deref()?.clone(), live))).collect())
    }

    /// Fails while a project's namespace holds a claim, or anything but what the project itself put there.
    pub async fn check_unused(&self, home: &Home, project: &str) -> Result<(), Problem> {
        let owner = Name::new(&self.organization, &label_value(project));
        self.check_empty(&key(&home.namespace), |content| content.is_precious(&owner)).await
    }

    /// Deletes those of [`Site::homes`] that `unwanted` picks. `Ok` once they are gone.
    pub async fn remove_namespaces(
        &self,
        read: &Reader,
        unwanted: impl Fn(&Home, &Live) -> bool,
    ) -> Result<(), Problem> {
        let mut waits = Vec::new();
        for (home, live) in self.homes(read).await? {
            let key = key(&home.namespace);
            if !unwanted(&home, &live) {
                continue;
            }
            if !live.terminating {
                self.remove(&key, &live).await?;
            }
            waits.push(Problem::progressing(
                "CleanupInProgress",
                format!("waiting for {key} to go from {}", self.plane),
            ));
        }
        Problem::join(waits)
    }
}

impl Pass<'_> {
    /// Makes sure that objects may go into a namespace.
    pub(crate) async fn ensure_namespace(&self, name: &str, homes: &[Home]) -> Result<(), Problem> {
        let (site, key) = (&self.site, key(name));
        let home = homes.iter().find(|home| home.namespace == name);
        self.read.follow(site.topics.object(&key));
        let watch = site.namespaces().await?;
        if let Some(live) = watch.get(&Name::new("", name)) {
            return check(name, &live, &site.organization, home);
        }
        self.may_write(&key)?;
        let mut marks = site.profile.marks(&self.owner.name, self.uid);
        marks.extend(labels::of([
            (labels::CREATED_BY, site.profile.manager),
            (labels::ORGANIZATION, &site.organization),
        ]));
        if let Some(home) = home.or(homes.first()).filter(|home| !home.project.is_empty()) {
            marks.extend(labels::of([(labels::PROJECT, &*home.project), (labels::ENVIRONMENT, &home.environment)]));
        }
        let mut namespace = DynamicObject::new(name, &watch.resource);
        namespace.metadata.labels = Some(marks);
        let params = PostParams { field_manager: Some(site.profile.manager.into()), ..Default::default() };
        let created = async {
            match site.call(site.api(&key, None)?.create(&params, &namespace)).await {
                Err(failure) if failure.is(409) => site.fetch(&key).await,
                created => Ok(Some(Arc::new(Live::of(site.profile, &key.kind, created?)))),
            }
        };
        let live = created.await.map_err(|failure| failure.problem("ApplyFailed", &key))?.unwrap_or_default();
        watch.record(&key.name, live.clone());
        check(name, &live, &site.organization, home)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_parts_that_give_one_name_are_told_apart() {
        let (first, second) = (Home::new("acme", "a-b", "c"), Home::new("acme", "a", "b-c"));
        assert_eq!(first.namespace, second.namespace);
        let live =
            Live { organization: Some("acme".into()), home: Some(Box::new(first.clone())), ..Default::default() };
        assert!(check("n", &live, "acme", Some(&first)).is_ok());
        assert_eq!(check("n", &live, "acme", Some(&second)).unwrap_err().reason, "NamespaceConflict");
        assert_eq!(check("n", &live, "other", None).unwrap_err().reason, "NamespaceConflict");
    }
}
