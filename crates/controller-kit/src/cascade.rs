//! Deleting an object's children, and knowing that they are gone.

use std::sync::Arc;

use api_types::{Kind, Problem, Spec, labels, names};
use futures::{StreamExt, TryStreamExt, future::try_join_all};
use hierarchy::{Brood, Outline, Scope};
use kube::api::ListParams;

use crate::{Cx, Writer};

impl<S: Spec> Cx<S> {
    /// Deletes the object's children, wave by wave. `Ok` once none is left.
    pub async fn delete_children(&self) -> Result<(), Problem> {
        self.delete_children_of(&self.outline).await
    }

    pub async fn delete_children_of(&self, parent: &Outline) -> Result<(), Problem> {
        let broods: Vec<Brood> =
            self.names_of(parent).into_iter().flat_map(|name| hierarchy::children(parent, name)).collect();
        for brood in &broods {
            let children = self.outlines_of(brood.kinds, &brood.scope);
            let deletions: Vec<_> = children.iter().map(|child| self.write.delete(child)).collect();
            futures::stream::iter(deletions).buffer_unordered(8).try_collect::<()>().await?;
            waiting_for(&children)?;
        }
        try_join_all(broods.iter().map(|brood| self.confirm_empty(brood.kinds, &brood.scope))).await.map(drop)
    }

    /// `Ok` once nothing of these kinds is in `scope`.
    pub async fn await_absence(&self, kinds: &[Kind], scope: &Scope) -> Result<(), Problem> {
        waiting_for(&self.outlines_of(kinds, scope))?;
        self.confirm_empty(kinds, scope).await
    }

    /// Asks the server, since a cache may not have heard of a child yet. When it does, it wakes us.
    async fn confirm_empty(&self, kinds: &[Kind], scope: &Scope) -> Result<(), Problem> {
        for kind in kinds.iter().copied() {
            for params in narrowings(kind, scope) {
                let listed = Writer::call(
                    format!("list {}", kind.plural()),
                    self.write.api(kind, self.namespace()).list(&params),
                )
                .await?;
                let outlines = listed.iter().map(|object| Outline::of(kind, &object.metadata, &object.data));
                let inside = outlines.filter(|found| found.scopes().iter().any(|(_, of)| of == scope));
                waiting_for(&inside.map(Arc::new).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }
}

/// Lists that together show everything of `kind` in `scope`, and little else.
fn narrowings(kind: Kind, scope: &Scope) -> Vec<ListParams> {
    let all = ListParams::default();
    match scope.component_name() {
        // Only a name that is a label value needs no escaping, and is spelt the same in fields and labels.
        Some(component) if names::label_value(component) == component => match kind.names_its_component() {
            true => vec![all.fields(&format!("spec.owner.componentName={component}"))],
            false => {
                let spellings = labels::OLDER_SPELLINGS.iter().filter(|(new, _)| *new == labels::COMPONENT);
                spellings
                    .flat_map(|(new, old)| [new, old])
                    .map(|key| all.clone().labels(&format!("{key}={component}")))
                    .collect()
            }
        },
        _ => vec![all],
    }
}

/// Says which objects are still there, with the trouble of one that has some.
fn waiting_for(children: &[Arc<Outline>]) -> Result<(), Problem> {
    let troubled = children.iter().find(|child| {
        child.deleting && child.ready.as_ref().is_some_and(|r| r.message.contains(labels::DELETION_POLICY))
    });
    let Some(first) = troubled.or(children.first()) else { return Ok(()) };
    let others = if children.len() > 1 { format!(" and {} more", children.len() - 1) } else { String::new() };
    let cause =
        troubled.and_then(|child| child.ready.as_ref()).map(|ready| format!(": {}", ready.message)).unwrap_or_default();
    Err(Problem::progressing("CleanupInProgress", format!("waiting for {first}{others} to be deleted{cause}")))
}
