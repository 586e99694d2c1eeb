//! Organizations and their namespaces on the control plane.

use api_types::{Organization, OrganizationSpec, Problem, Reason, labels, names};
use controller_runtime::{Cx, Name, Ready, Reconciler, Writer};
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, Patch, Preconditions},
};
use serde_json::json;

use crate::access::Grants;

pub struct Organizations {
    pub grants: Grants,
}

fn is_ours(meta: &ObjectMeta) -> bool {
    labels::get(&meta.labels, labels::CREATED_BY) == Some(crate::PROFILE.manager)
}

impl Reconciler for Organizations {
    type Spec = OrganizationSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<OrganizationSpec>,
        organization: &Organization,
    ) -> Result<Ready, Problem> {
        let name = organization.name();
        if !names::is_dns_label(name) {
            return Err(Problem::invalid(
                "metadata.name",
                "it must also do as a namespace's name",
            ));
        }
        let isolates = organization.spec.isolate_projects;
        match self.grants.namespaces.get(cx, &Name::new("", name)) {
            Some(found) if found.metadata.deletion_timestamp.is_some() => {
                return Err(Problem::progressing(
                    Reason::NamespaceFinalizing,
                    format!("namespace {name} is being deleted, and is then made again"),
                ));
            }
            Some(found) => {
                // The label goes only after the rights that it keeps narrow.
                let wanted = isolates || self.grants.any_left(&cx.in_namespace(name));
                if wanted != (labels::get(&found.metadata.labels, labels::ISOLATED) == Some("true"))
                {
                    let patch = Patch::Merge(
                        json!({ "metadata": { "labels": { labels::ISOLATED: wanted.then_some("true") } } }),
                    );
                    let api = Api::<Namespace>::all(cx.write.client.clone());
                    Writer::call(
                        "label the namespace",
                        api.patch(name, &cx.write.patch_params(), &patch),
                    )
                    .await?;
                }
            }
            None => {
                let manager = crate::PROFILE.manager;
                let mut marks =
                    labels::of([(labels::CREATED_BY, manager), (labels::ORGANIZATION, name)]);
                if isolates {
                    marks.insert(labels::ISOLATED.into(), "true".into());
                }
                let namespace = Namespace {
                    metadata: ObjectMeta {
                        name: Some(name.into()),
                        labels: Some(marks),
                        ..Default::default()
                    },
                    ..Default::default()
                };
                Writer::call(
                    "create the namespace",
                    Api::all(cx.write.client.clone()).create(&cx.write.post_params(), &namespace),
                )
                .await?;
            }
        }
        cx.status.details.namespace = Some(name.into());
        Ok(Ready::new(
            Reason::OrganizationReady,
            format!("its objects go into the namespace {name}"),
        ))
    }

    async fn finalize(
        &self,
        cx: &mut Cx<OrganizationSpec>,
        organization: &Organization,
    ) -> Result<(), Problem> {
        let name = organization.name();
        let api = Api::<Namespace>::all(cx.write.client.clone());
        if !names::is_dns_label(name) {
            return Ok(());
        }
        cx.delete_children().await?;
        // The cache is read to be woken, and the server to be sure.
        self.grants.namespaces.get(cx, &Name::new("", name));
        let Some(found) = Writer::call("read the namespace", api.get_opt(name))
            .await?
            .filter(|found| is_ours(&found.metadata))
        else {
            return Ok(());
        };
        if found.metadata.deletion_timestamp.is_none() {
            let params = DeleteParams::default().preconditions(Preconditions {
                uid: found.metadata.uid,
                resource_version: None,
            });
            Writer::call("delete the namespace", api.delete(name, &params)).await?;
        }
        Err(Problem::progressing(
            Reason::CleanupInProgress,
            format!("waiting for the namespace {name} to be deleted"),
        ))
    }
}
