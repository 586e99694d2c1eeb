//! A read-only view of one organization's objects, and what a reference there means.

use std::sync::Arc;

use api_types::{AnyObject, Kind, Name, Object, Problem, Reason, Spec};

use crate::{Scope, Summary, pick};

/// Where a [`View`] gets its objects.
pub trait Source: Send + Sync {
    fn summary(&self, kind: Kind, name: &Name) -> Option<Arc<Summary>>;

    /// By name.
    fn summaries(&self, kind: Kind, namespace: &str, scope: &Scope) -> Vec<Arc<Summary>>;

    /// Like `summaries`, but a change of status does not requeue the caller.
    fn summaries_ignoring_status(
        &self,
        kind: Kind,
        namespace: &str,
        scope: &Scope,
    ) -> Vec<Arc<Summary>> {
        self.summaries(kind, namespace, scope)
    }

    fn any(&self, kind: Kind, namespace: &str, scope: &Scope) -> bool {
        !self.summaries(kind, namespace, scope).is_empty()
    }

    /// The whole of an object that one of the above has shown. `None` if it can't be read as its kind.
    fn object(&self, of: &Summary) -> Option<AnyObject>;
}

/// It shows one namespace, so that no reference can cross into another by mistake.
#[derive(Clone)]
pub struct View {
    source: Arc<dyn Source>,
    namespace: Arc<str>,
    reads_statuses: bool,
}

impl View {
    /// A view of one namespace of a source.
    pub fn new(source: Arc<dyn Source>, namespace: &str) -> Self {
        Self {
            source,
            namespace: namespace.into(),
            reads_statuses: true,
        }
    }

    /// The namespace that it shows.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// A view of another namespace of the same source.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            namespace: namespace.into(),
            ..self.clone()
        }
    }

    /// A view for callers that read only metadata and spec. A change of status then does not requeue them.
    pub fn spec_only(&self) -> Self {
        Self {
            reads_statuses: false,
            ..self.clone()
        }
    }

    /// The summary of the object with this `metadata.name`.
    pub fn summary(&self, kind: Kind, name: &str) -> Option<Arc<Summary>> {
        self.source.summary(
            kind,
            &Name::new(
                if kind.is_namespaced() {
                    &self.namespace
                } else {
                    ""
                },
                name,
            ),
        )
    }

    /// The object with this `metadata.name`.
    pub fn get<S: Spec>(&self, name: &str) -> Option<Arc<Object<S>>> {
        self.full_object(&*self.summary(S::KIND, name)?)
    }

    /// The object with this `metadata.name` as JSON, for a caller that treats several kinds alike.
    pub fn manifest(&self, kind: Kind, name: &str) -> Option<serde_json::Value> {
        kind.encode(&self.source.object(&*self.summary(kind, name)?)?)
    }

    /// The object of a summary that this view has given.
    pub fn full_object<S: Spec>(&self, of: &Summary) -> Option<Arc<Object<S>>> {
        self.source.object(of)?.downcast().ok()
    }

    /// The summaries in a scope, by name.
    pub fn summaries(&self, kind: Kind, scope: &Scope) -> Vec<Arc<Summary>> {
        let namespace = if kind.is_shared() {
            ""
        } else {
            &self.namespace
        };
        if self.reads_statuses {
            self.source.summaries(kind, namespace, scope)
        } else {
            self.source
                .summaries_ignoring_status(kind, namespace, scope)
        }
    }

    /// Like `summaries`, for several kinds in turn.
    pub fn summaries_of(&self, kinds: &[Kind], scope: &Scope) -> Vec<Arc<Summary>> {
        kinds
            .iter()
            .flat_map(|kind| self.summaries(*kind, scope))
            .collect()
    }

    /// The objects in a scope, by name.
    pub fn list<S: Spec>(&self, scope: &Scope) -> Vec<Arc<Object<S>>> {
        self.summaries(S::KIND, scope)
            .iter()
            .filter_map(|found| self.full_object(found))
            .collect()
    }

    /// Whether a scope holds anything.
    pub fn any(&self, kinds: &[Kind], scope: &Scope) -> bool {
        kinds
            .iter()
            .any(|kind| self.source.any(*kind, &self.namespace, scope))
    }

    /// The summary that a reference means.
    pub fn resolve(
        &self,
        kind: Kind,
        siblings: &Scope,
        name: &str,
    ) -> Result<Arc<Summary>, Problem> {
        pick(name, self.summaries(kind, &siblings.named(name)))
            .ok_or_else(|| Problem::not_found(kind, name))
    }

    /// The object that a reference means.
    pub fn find<S: Spec>(&self, siblings: &Scope, name: &str) -> Result<Arc<Object<S>>, Problem> {
        let found = self.resolve(S::KIND, siblings, name)?;
        let unreadable = || {
            Problem::waiting(
                Reason::InvalidObject,
                format!("{found} can't be read; its own status says why"),
            )
        };
        self.full_object(&found).ok_or_else(unreadable)
    }

    /// The object that a reference to something of the whole organization means.
    pub fn named<S: Spec>(&self, name: &str) -> Result<Arc<Object<S>>, Problem> {
        self.find(&Scope::organization(), name)
    }

    /// The parent with this name. Fails if it is missing or being deleted, since no child may then be made.
    pub fn require_not_deleting(
        &self,
        kind: Kind,
        siblings: &Scope,
        name: &str,
    ) -> Result<Arc<Summary>, Problem> {
        match self.resolve(kind, siblings, name)? {
            found if found.deleting => Err(Problem::progressing(
                Reason::Finalizing(kind),
                format!("{found} is being deleted"),
            )),
            found => Ok(found),
        }
    }

    /// The Component that an object names, if both it and its Project exist and stay. Its status is not followed.
    pub fn require_component(
        &self,
        project: &str,
        component: &str,
    ) -> Result<Arc<Summary>, Problem> {
        let stated = self.spec_only();
        stated.require_not_deleting(Kind::Project, &Scope::organization(), project)?;
        stated.require_not_deleting(Kind::Component, &Scope::project(project), component)
    }

    /// The names by which references reach this object and no other.
    pub fn names_of<'a>(&self, summary: &'a Summary) -> Vec<&'a str> {
        let is_ours = |name: &&str| {
            let found = self
                .spec_only()
                .resolve(summary.kind, &summary.siblings(), name);
            !summary.kind.is_namespaced() || found.map_or(true, |found| found.uid == summary.uid)
        };
        summary.names().filter(is_ours).collect()
    }

    /// The name that a project's namespaces are made from, whichever of its names a reference uses.
    pub fn project_name(&self, reference: &str) -> String {
        self.spec_only()
            .resolve(Kind::Project, &Scope::organization(), reference)
            .map_or(reference.into(), |project| project.logical_name.clone())
    }

    /// Everything of these kinds that names a component, by any of its names.
    pub fn parts_of(&self, component: &Summary, kinds: &[Kind]) -> Vec<Arc<Summary>> {
        let named =
            |name| self.summaries_of(kinds, &Scope::component(&component.lineage.project, name));
        self.names_of(component)
            .into_iter()
            .flat_map(named)
            .collect()
    }
}
