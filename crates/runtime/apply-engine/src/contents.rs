//! What a namespace or a CRD would take with it.

use api_types::{Problem, Reason, labels};
use controller_runtime::{Name, watch};
use kube::api::{DynamicObject, ListParams};

use crate::{
    Cluster, GroupKind, Live, ObjectKey, discovery::Discovery, kinds, live::SHARED_BY, pass::Pass,
    phase::Phase,
};

/// What a cluster keeps in a namespace by itself: whole kinds, and single objects.
const AUTOMATIC: [&str; 3] = ["Event", "Endpoints", "Lease"];
const BUILT_IN: [(&str, &str); 3] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "istio-ca-root-cert"),
];
/// On any other cluster, objects with these names are somebody's own.
const BUILT_INTO_OPENSHIFT: [(&str, &str); 6] = [
    ("ConfigMap", "openshift-service-ca.crt"),
    ("ServiceAccount", "builder"),
    ("ServiceAccount", "deployer"),
    ("RoleBinding", "system:deployers"),
    ("RoleBinding", "system:image-builders"),
    ("RoleBinding", "system:image-pullers"),
];

/// One object in a container.
pub(crate) struct Content {
    pub key: ObjectKey,
    pub live: Live,
    /// Whether it goes with another object, or is made again wherever it is needed.
    is_dependent: bool,
}

impl Content {
    /// Whether `owner` may not delete it by the way: it is a claim, is to be kept, or is somebody else's.
    pub fn is_precious(&self, owner: &Name) -> bool {
        let is_own = self.live.holder.as_ref() == Some(owner);
        self.key.kind == kinds::CLAIM || (!self.is_dependent && (self.live.keep || !is_own))
    }
}

/// The kinds that a container holds, the claims first, and the namespace to look in.
fn inside<'a>(discovery: &Discovery, container: &'a ObjectKey) -> (Vec<GroupKind>, &'a str) {
    let name = &*container.name.name;
    let is_namespace = container.kind == kinds::NAMESPACE;
    let held = discovery.kinds().filter(|(kind, served)| {
        if is_namespace {
            served.namespaced && served.is_stored && !AUTOMATIC.contains(&&*kind.kind)
        } else {
            name.split_once('.') == Some((&served.plural, &kind.group))
        }
    });
    let mut held = Vec::from_iter(held.map(|(kind, _)| kind.clone()));
    held.sort_by_key(|kind| *kind != kinds::CLAIM);
    (held, if is_namespace { name } else { "" })
}

impl Cluster {
    fn content(
        &self,
        kind: &crate::GroupKind,
        metadata: kube::api::ObjectMeta,
        is_in_a_namespace: bool,
        built_in: &[(&str, &str)],
    ) -> Content {
        let name = Name::of(&metadata);
        let has_owners = metadata
            .owner_references
            .as_ref()
            .is_some_and(|owners| !owners.is_empty());
        let is_dependent = (has_owners && is_in_a_namespace)
            || labels::get(&metadata.labels, SHARED_BY).is_some()
            || built_in.contains(&(&kind.kind, &name.name));
        let object = DynamicObject {
            types: None,
            metadata,
            data: Default::default(),
        };
        Content {
            key: ObjectKey {
                kind: kind.clone(),
                name,
            },
            live: Live::of(self.profile, kind, object),
            is_dependent,
        }
    }

    /// Fails while a namespace or CRD holds something that `stays`, or can't be looked into. Any other object holds nothing.
    pub(crate) async fn check_empty(
        &self,
        container: &ObjectKey,
        stays: impl Fn(&Content) -> bool,
    ) -> Result<(), Problem> {
        if Phase::of(&container.kind) != Phase::Foundation {
            return Ok(());
        }
        // What is known of the kinds may be a moment old, and one that is left out would be lost unseen.
        let discovery = self
            .call(Discovery::fetch(self.client()))
            .await
            .map_err(|failure| failure.problem(Reason::DeleteFailed, container))?;
        let (held, namespace) = inside(&discovery, container);
        let mut built_in = BUILT_IN.to_vec();
        if discovery
            .kinds()
            .any(|(kind, _)| &*kind.group == "project.openshift.io")
        {
            built_in.extend(BUILT_INTO_OPENSHIFT);
        }
        for kind in held {
            let Some(resource) = discovery.resource(&kind, None) else {
                continue;
            };
            let listed = self
                .call(
                    watch::api(self.client(), &resource, namespace)
                        .list_metadata(&ListParams::default()),
                )
                .await;
            let listed = listed.map_err(|failure| {
                failure.problem(
                    Reason::DeleteFailed,
                    format!("can't see what {container} holds"),
                )
            })?;
            let is_a_namespace = !namespace.is_empty();
            let mut contents = listed
                .into_iter()
                .map(|found| self.content(&kind, found.metadata, is_a_namespace, &built_in));
            if let Some(Content { key, .. }) =
                contents.find(|content| !content.live.terminating && stays(content))
            {
                let message = format!(
                    "{container} is not deleted while it holds {key}; delete or move that first"
                );
                return Err(Problem::retry(Reason::NotEmpty, message));
            }
        }
        Ok(())
    }
}

impl Pass<'_> {
    /// When the owner is `swept_away`, only what another owner still wants holds a container back.
    pub(crate) async fn check_empty(
        &self,
        container: &ObjectKey,
        swept_away: bool,
    ) -> Result<(), Problem> {
        let owner = &self.owner;
        let is_wanted = |Content { key, live, .. }: &Content| {
            live.organization
                .as_deref()
                .is_some_and(|organization| *organization != *owner.name.namespace)
                || owner
                    .peers
                    .is_some_and(|peers| !peers.wanting(owner.plane, key).is_empty())
        };
        let stays = |content: &Content| {
            if swept_away {
                is_wanted(content)
            } else {
                content.is_precious(&owner.name)
            }
        };
        self.cluster.check_empty(container, stays).await
    }
}
