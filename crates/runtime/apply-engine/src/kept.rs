//! The kept data in a namespace, which holds up its deletion.

use api_types::{Problem, Reason, labels, text};
use controller_runtime::Reader;
use kube::{ResourceExt, api::DynamicObject};

use crate::{Cluster, Facts, GroupKind, ProjectNamespace, Subject, kinds};

const fn subject(kind: GroupKind) -> Subject {
    Subject {
        kind,
        labels: labels::DATA_OF,
        fields: "",
        read,
    }
}

/// A ConfigMap stands for data of any other kind.
static SUBJECTS: [Subject; 2] = [subject(kinds::CLAIM), subject(kinds::CONFIG_MAP)];

fn read(object: &DynamicObject) -> Facts {
    let namespace = if object.metadata.deletion_timestamp.is_none() {
        object.namespace()
    } else {
        None
    };
    Facts {
        keys: Vec::from_iter(namespace),
        value: labels::get(&object.metadata.labels, labels::DATA_OF).into(),
    }
}

impl Cluster {
    pub(crate) async fn check_no_kept_data(
        &self,
        read: &Reader,
        home: &ProjectNamespace,
    ) -> Result<(), Problem> {
        let ProjectNamespace {
            namespace,
            project,
            environment,
        } = home;
        for subject in &SUBJECTS {
            if let Some(owner) = self
                .survey(read, subject, namespace)
                .await?
                .first()
                .map(text)
            {
                let message = format!(
                    "{project} has kept data of {owner} in {environment}; pavane resource purge {owner} --project {project} --env {environment} deletes it"
                );
                return Err(Problem::waiting(Reason::HoldsData, message));
            }
        }
        Ok(())
    }
}
