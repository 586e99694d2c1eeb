//! The namespaces that objects go into: made when missing, never used when they are another tenant's.

use std::sync::Arc;

use api_types::{Problem, Reason, labels, names::label_value};
use controller_runtime::{Name, Reader};
use kube::api::{DynamicObject, PostParams};

use crate::{
    Cluster, Live, ObjectKey, ProjectNamespace,
    kind_watch::KindWatch,
    kinds,
    pass::Pass,
    wanted::{DesiredObjects, Wanted},
};

fn key(namespace: &str) -> ObjectKey {
    ObjectKey::new(kinds::NAMESPACE, "", namespace)
}

/// Refuses a namespace that is labelled for someone else. `meant` is what we mean it to be, if it is a project's.
fn check(
    name: &str,
    live: &Live,
    organization: &str,
    meant: Option<&ProjectNamespace>,
) -> Result<(), Problem> {
    let conflict = |whose: String| {
        Err(Problem::waiting(
            Reason::NamespaceConflict,
            format!("namespace {name} belongs to {whose}; rename one of the two"),
        ))
    };
    match (&live.project_namespace, meant) {
        _ if live
            .organization
            .as_ref()
            .is_some_and(|other| other != organization) =>
        {
            conflict("another organization".into())
        }
        (Some(found), Some(meant)) if **found != *meant => conflict(format!(
            "project {} in {}",
            found.project, found.environment
        )),
        _ if live.terminating => Err(Problem::progressing(
            Reason::ResourceHealthProgressing,
            format!("namespace {name} is being deleted"),
        )),
        _ => Ok(()),
    }
}

impl Cluster {
    /// The watch of namespaces. Every controller has the right to it, so its failure is the plane's.
    pub(crate) async fn namespaces(&self) -> Result<Arc<KindWatch>, Problem> {
        let watch = self
            .watch(&kinds::NAMESPACE, false)
            .ok_or_else(|| self.unreachable("it serves no namespaces"))?;
        watch
            .progress
            .listed()
            .await
            .map_err(|failure| self.unreachable(failure.cause))?;
        Ok(watch)
    }

    /// Takes out of `wants` each network policy that would be the first in a namespace of OpenChoreo's, where it might
    /// cut a connection. Gives a note on each.
    pub(crate) async fn spare_inherited(
        &self,
        desired: &mut DesiredObjects,
    ) -> Result<Vec<String>, Problem> {
        let is_policy =
            |wanted: &&Wanted| wanted.shared && *wanted.key.name.name == *render::network::NAME;
        let mut spared = Vec::new();
        for ObjectKey { kind, name } in desired
            .objects
            .iter()
            .filter(is_policy)
            .map(|wanted| &wanted.key)
        {
            if self
                .namespaces()
                .await?
                .get(&Name::new("", &name.namespace))
                .is_some_and(|live| live.is_inherited)
                && let Some(watch) = self.watch(kind, true)
                && (watch.progress.listed().await.is_err() || watch.get(name).is_none())
            {
                spared.push(name.clone());
            }
        }
        desired
            .objects
            .retain(|wanted| !wanted.shared || !spared.contains(&wanted.key.name));
        let note = |name: &Name| {
            format!(
                "networkIsolation: {} was OpenChoreo's, and is isolated by pavane migrate --finish",
                name.namespace
            )
        };
        Ok(spared.iter().map(note).collect())
    }

    /// Fails while the plane does not answer our watch.
    pub async fn reachable(&self) -> Result<(), Problem> {
        self.namespaces().await.map(drop)
    }

    /// The namespaces that were made for the organization. Fails while the plane can't be reached.
    pub async fn project_namespaces(
        &self,
        read: &Reader,
    ) -> Result<Vec<(ProjectNamespace, Arc<Live>)>, Problem> {
        read.follow(self.topics.namespaces_of(&self.organization));
        let ours = self
            .namespaces()
            .await?
            .filter(|live| live.organization.as_ref() == Some(&self.organization));
        Ok(ours
            .into_iter()
            .filter_map(|live| Some((live.project_namespace.as_deref()?.clone(), live)))
            .collect())
    }

    /// Fails while a project's namespace holds a claim, or anything but what the project itself put there.
    pub async fn check_unused(
        &self,
        project_namespace: &ProjectNamespace,
        project: &str,
    ) -> Result<(), Problem> {
        let owner = Name::new(&self.organization, &label_value(project));
        self.check_empty(&key(&project_namespace.namespace), |content| {
            content.is_precious(&owner)
        })
        .await
    }

    /// Deletes those of [`Cluster::project_namespaces`] that `unwanted` picks, unless they hold kept data. `Ok` once they are gone.
    pub async fn remove_namespaces(
        &self,
        read: &Reader,
        unwanted: impl Fn(&ProjectNamespace, &Live) -> bool,
    ) -> Result<(), Problem> {
        let mut waits = Vec::new();
        for (project_namespace, live) in self.project_namespaces(read).await? {
            let key = key(&project_namespace.namespace);
            if !unwanted(&project_namespace, &live) {
                continue;
            }
            if !live.terminating {
                if let Err(problem) = self.check_no_kept_data(read, &project_namespace).await {
                    waits.push(problem);
                    continue;
                }
                self.remove(&key, &live).await?;
            }
            waits.push(Problem::progressing(
                Reason::CleanupInProgress,
                format!("waiting for {key} to go from {}", self.plane),
            ));
        }
        Problem::join(waits)
    }
}

impl Pass<'_> {
    /// Makes sure that objects may go into a namespace.
    pub(crate) async fn ensure_namespace(
        &self,
        name: &str,
        own: &[ProjectNamespace],
    ) -> Result<(), Problem> {
        let cluster = &self.cluster;
        let key = key(name);
        let project_namespace = own
            .iter()
            .find(|project_namespace| project_namespace.namespace == name);
        self.read.follow(cluster.topics.object(&key));
        let watch = cluster.namespaces().await?;
        if let Some(live) = watch.get(&Name::new("", name)) {
            return check(name, &live, &cluster.organization, project_namespace);
        }
        self.may_write(&key)?;
        let mut marks = cluster.profile.marks(&self.owner.name, self.uid);
        marks.extend(labels::of([
            (labels::CREATED_BY, cluster.profile.manager),
            (labels::ORGANIZATION, &cluster.organization),
        ]));
        if let Some(project_namespace) = project_namespace
            .or(own.first())
            .filter(|project_namespace| !project_namespace.project.is_empty())
        {
            marks.extend(labels::of([
                (labels::PROJECT, &*project_namespace.project),
                (labels::ENVIRONMENT, &project_namespace.environment),
            ]));
        }
        let mut namespace = DynamicObject::new(name, &watch.resource);
        namespace.metadata.labels = Some(marks);
        let params = PostParams {
            field_manager: Some(cluster.profile.manager.into()),
            ..Default::default()
        };
        let created = async {
            match cluster
                .call(cluster.api(&key, None)?.create(&params, &namespace))
                .await
            {
                Err(failure) if failure.is(409) => cluster.fetch(&key).await,
                created => Ok(Some(Arc::new(Live::of(
                    cluster.profile,
                    &key.kind,
                    created?,
                )))),
            }
        };
        let live = created
            .await
            .map_err(|failure| failure.problem(Reason::ApplyFailed, &key))?
            .unwrap_or_default();
        watch.record(&key.name, live.clone());
        check(name, &live, &cluster.organization, project_namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_parts_that_give_one_name_are_told_apart() {
        let first = ProjectNamespace::new("acme", "a-b", "c");
        let second = ProjectNamespace::new("acme", "a", "b-c");
        assert_eq!(first.namespace, second.namespace);
        let live = Live {
            organization: Some("acme".into()),
            project_namespace: Some(Box::new(first.clone())),
            ..Default::default()
        };
        assert!(check("n", &live, "acme", Some(&first)).is_ok());
        assert_eq!(
            check("n", &live, "acme", Some(&second)).unwrap_err().reason,
            "NamespaceConflict"
        );
        assert_eq!(
            check("n", &live, "other", None).unwrap_err().reason,
            "NamespaceConflict"
        );
    }
}
