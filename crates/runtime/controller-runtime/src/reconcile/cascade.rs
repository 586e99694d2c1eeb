//! Deleting an object's children, and knowing that they are gone.

use std::sync::Arc;

use api_types::{Kind, Problem, Reason, Spec, labels, names};
use futures::{StreamExt, TryStreamExt, future::try_join_all};
use hierarchy::{Children, Scope, Summary};
use kube::api::ListParams;
use kube_cache::Writer;

use crate::reconcile::Cx;

impl<S: Spec> Cx<S> {
    /// Deletes the object's children, wave by wave. `Ok` once none is left.
    pub async fn delete_children(&self) -> Result<(), Problem> {
        self.delete_children_of(&self.summary).await
    }

    /// Deletes a parent's children, wave by wave. `Ok` once all are gone.
    pub async fn delete_children_of(&self, parent: &Summary) -> Result<(), Problem> {
        let waves: Vec<Children> = self
            .names_of(parent)
            .into_iter()
            .flat_map(|name| hierarchy::children(parent, name))
            .collect();
        for wave in &waves {
            let children = self.summaries_of(wave.kinds, &wave.scope);
            let deletions: Vec<_> = children
                .iter()
                .map(|child| self.write.delete(child))
                .collect();
            futures::stream::iter(deletions)
                .buffer_unordered(8)
                .try_collect::<()>()
                .await?;
            waiting_for(&children)?;
        }
        try_join_all(
            waves
                .iter()
                .map(|wave| self.confirm_empty(wave.kinds, &wave.scope)),
        )
        .await
        .map(drop)
    }

    /// `Ok` once nothing of these kinds is in `scope`.
    pub async fn await_absence(&self, kinds: &[Kind], scope: &Scope) -> Result<(), Problem> {
        waiting_for(&self.summaries_of(kinds, scope))?;
        self.confirm_empty(kinds, scope).await
    }

    /// `Ok` if there are no `users`. A deleted object stays for as long as one of them needs it.
    pub fn await_users(&self, users: &[Arc<Summary>]) -> Result<(), Problem> {
        let Some(user) = users.iter().find(|user| !user.deleting) else {
            return waiting_for(users);
        };
        let message = format!(
            "{user} uses it in {}, so it stays until that has another version, or is deleted",
            user.lineage.environment
        );
        Err(Problem::waiting(Reason::InUse, message))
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
                let summaries = listed
                    .iter()
                    .map(|object| Summary::of(kind, &object.metadata, &object.data));
                let inside =
                    summaries.filter(|found| found.scopes().iter().any(|(_, of)| of == scope));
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
        Some(component) if names::label_value(component) == component => {
            if kind.names_its_component() {
                vec![all.fields(&format!("spec.owner.componentName={component}"))]
            } else {
                let spellings = labels::OLDER_SPELLINGS
                    .iter()
                    .filter(|(new, _)| *new == labels::COMPONENT);
                spellings
                    .flat_map(|(new, old)| [new, old])
                    .map(|key| all.clone().labels(&format!("{key}={component}")))
                    .collect()
            }
        }
        _ => vec![all],
    }
}

/// Says which objects are still there, with the cause of one whose deletion is blocked.
fn waiting_for(children: &[Arc<Summary>]) -> Result<(), Problem> {
    let blocked = children.iter().find(|child| child.is_blocked);
    let Some(first) = blocked.or(children.first()) else {
        return Ok(());
    };
    let others = if children.len() > 1 {
        format!(" and {} more", children.len() - 1)
    } else {
        String::new()
    };
    let message = format!("waiting for {first}{others} to be deleted");
    Err(match blocked.and_then(|child| child.ready.as_ref()) {
        Some(ready) => Problem::progressing(
            Reason::CleanupBlocked,
            format!("{message}: {}", ready.message),
        ),
        None => Problem::progressing(Reason::CleanupInProgress, message),
    })
}

#[cfg(test)]
mod tests {
    use fixtures::*;

    use super::*;

    #[test]
    fn a_blocked_child_is_named_first_and_quoted() {
        let going = |name: &str| reporting(Reason::CleanupFailed, deleting(release(name, &[])));
        let mut blocked = going("b");
        let condition = "{type: DeletionBlocked, status: 'True', reason: PlaneUnreachable, message: '', observedGeneration: 1}";
        blocked["status"]["conditions"]
            .as_array_mut()
            .unwrap()
            .push(yaml(condition));
        let children =
            [going("a"), blocked].map(|child| Arc::new(Summary::of_manifest(&child).unwrap()));
        assert_eq!(
            waiting_for(&children),
            Err(Problem::progressing(
                Reason::CleanupBlocked,
                "waiting for Release b and 1 more to be deleted: why"
            ))
        );
        assert_eq!(
            waiting_for(&children[..1]),
            Err(Problem::progressing(
                Reason::CleanupInProgress,
                "waiting for Release a to be deleted"
            ))
        );
        assert_eq!(waiting_for(&[]), Ok(()));
    }
}
