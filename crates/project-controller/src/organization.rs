//! Organizations and their namespaces on the control plane.

use api_types::{Organization, OrganizationSpec, Problem, Reason, labels, names};
use controller_kit::{Cache, Cx, Kit, Name, Ready, Reconciler, Writer, watch};
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, Preconditions},
};

pub struct Organizations {
    namespaces: Cache,
}

impl Organizations {
    pub fn new(kit: &mut Kit) -> Self {
        Self { namespaces: kit.cache(&watch::resource::<Namespace>(), [String::new()].into(), None) }
    }
}

fn is_ours(meta: &ObjectMeta) -> bool {
    labels::get(&meta.labels, labels::CREATED_BY) == Some(crate::PROFILE.manager)
}

impl Reconciler for Organizations {
    type Spec = OrganizationSpec;

    async fn reconcile(&self, cx: &mut Cx<OrganizationSpec>, organization: &Organization) -> Result<Ready, Problem> {
        let name = organization.name();
        if !names::is_dns_label(name) {
            return Err(Problem::invalid("metadata.name", "it must also do as a namespace's name"));
        }
        match self.namespaces.get(cx, &Name::new("", name)) {
            Some(found) if found.metadata.deletion_timestamp.is_some() => {
                return Err(Problem::progressing(
                    Reason::NamespaceFinalizing,
                    format!("namespace {name} is being deleted, and is then made again"),
                ));
            }
            Some(_) => {}
            None => {
                let marks = labels::of([(labels::CREATED_BY, crate::PROFILE.manager), (labels::ORGANIZATION, name)]);
                let namespace = Namespace {
                    metadata: ObjectMeta { name: Some(name.into()), labels: Some(marks), ..Default::default() },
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
        Ok(Ready::new(Reason::OrganizationReady, format!("its objects go into the namespace {name}")))
    }

    async fn finalize(&self, cx: &mut Cx<OrganizationSpec>, organization: &Organization) -> Result<(), Problem> {
        let name = organization.name();
        let api = Api::<Namespace>::all(cx.write.client.clone());
        if !names::is_dns_label(name) {
            return Ok(());
        }
        cx.delete_children().await?;
        // The cache is read to be woken, and the server to be sure.
        self.namespaces.get(cx, &Name::new("", name));
        let Some(found) =
            Writer::call("read the namespace", api.get_opt(name)).await?.filter(|found| is_ours(&found.metadata))
        else {
            return Ok(());
        };
        if found.metadata.deletion_timestamp.is_none() {
            let params = DeleteParams::default()
                .preconditions(Preconditions { uid: found.metadata.uid, resource_version: None });
            Writer::call("delete the namespace", api.delete(name, &params)).await?;
        }
        Err(Problem::progressing(Reason::CleanupInProgress, format!("waiting for the namespace {name} to be deleted")))
    }
}
