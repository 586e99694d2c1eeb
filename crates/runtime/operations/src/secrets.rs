//! A project's Secrets on the control plane. Their values are written, and never read.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use api_types::{Kind, ProjectSpec, SecretChange, SecretRecord, labels, names, version_of};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams},
};
use serde_json::json;

use crate::{
    ControlPlane, MANAGER, refused,
    rights::{self, Question},
};

type Data = BTreeMap<String, ByteString>;

/// One Secret name, in one environment or for all.
pub struct Which<'a> {
    pub project: &'a str,
    pub name: &'a str,
    pub environment: Option<&'a str>,
    /// Have the server check a change, but do not make it.
    pub dry_run: bool,
}

/// From the Project's status, so it takes no right to Secrets.
pub fn list(plane: &ControlPlane, project: &str) -> Result<Vec<SecretRecord>> {
    let project = plane.named(Kind::Project, project)?;
    Ok(plane
        .read
        .full_object::<ProjectSpec>(&project)
        .map(|found| found.status.details.secrets.clone())
        .unwrap_or_default())
}

impl Which<'_> {
    fn stored(&self, plane: &ControlPlane) -> Result<Option<SecretRecord>> {
        if let Some(name) = self.environment {
            plane.named(Kind::Environment, name)?;
        }
        let place = |name: Option<&str>| name.map(|name| plane.read.environment_name(name));
        let is_it = |record: &SecretRecord| {
            record.name == self.name
                && place(record.environment.as_deref()) == place(self.environment)
        };
        Ok(list(plane, self.project)?.into_iter().find(is_it))
    }

    async fn explained<T>(
        &self,
        plane: &ControlPlane,
        verb: &str,
        outcome: kube::Result<T>,
    ) -> Result<T> {
        let asked = Question {
            verb: verb.into(),
            project: Some(self.project.into()),
            ..Default::default()
        };
        match outcome {
            Ok(answer) => Ok(answer),
            Err(error) => Err(rights::explain(plane, &asked, refused(error)).await),
        }
    }

    /// Waits until the Project shows the write, from when its developers may also change what is new.
    async fn await_record(
        &self,
        plane: &ControlPlane,
        shows: impl Fn(Option<SecretRecord>) -> bool,
    ) -> Result<()> {
        while !self.dry_run && !shows(self.stored(plane)?) {
            let changed =
                tokio::time::timeout(std::time::Duration::from_secs(60), plane.change()).await;
            changed.context(
                "it is sent, but the Project has not taken it up; pavane check says more",
            )?;
        }
        Ok(())
    }

    /// Waits until the Project shows a version of the Secret that is no older than `written`.
    async fn await_version(&self, plane: &ControlPlane, written: &ObjectMeta) -> Result<()> {
        let version = |record: SecretRecord| {
            version_of(&ObjectMeta {
                resource_version: record.version,
                ..Default::default()
            })
        };
        self.await_record(plane, |record| {
            record.is_some_and(|record| version(record) >= version_of(written))
        })
        .await
    }

    fn api(plane: &ControlPlane) -> Api<Secret> {
        Api::namespaced(plane.client.clone(), plane.read.namespace())
    }

    /// Creates the Secret, or with a `change` the request for that.
    async fn create(
        &self,
        plane: &ControlPlane,
        data: Data,
        change: Option<SecretChange>,
    ) -> Result<ObjectMeta> {
        let project = plane.read.project_name(self.project);
        let marks = [
            (labels::PROJECT, Some(project.as_str())),
            (labels::NAME, Some(self.name)),
            (labels::ENVIRONMENT, self.environment),
        ];
        let marks = Vec::from_iter(
            marks
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?))),
        );
        // Dots keep `a-b` and `c` apart from `a` and `b-c`.
        let name = names::as_name(&Vec::from_iter(marks.iter().map(|(_, value)| *value)).join("."));
        let mut metadata = ObjectMeta {
            labels: Some(labels::of(marks)),
            ..Default::default()
        };
        match change {
            Some(change) => {
                metadata.generate_name = Some(format!("{}-change-", self.name));
                metadata.annotations =
                    Some([(labels::SECRET_CHANGE.into(), change.word().into())].into());
            }
            None => metadata.name = Some(name),
        }
        let secret = Secret {
            metadata,
            data: Some(data),
            ..Default::default()
        };
        let params = PostParams {
            field_manager: Some(MANAGER.into()),
            dry_run: self.dry_run,
        };
        Ok(self
            .explained(
                plane,
                "create",
                Self::api(plane).create(&params, &secret).await,
            )
            .await?
            .metadata)
    }

    /// Changes the Secret itself, or asks for that if the caller may not. Gives the metadata of what was written.
    async fn change(
        &self,
        plane: &ControlPlane,
        stored_as: &str,
        change: SecretChange,
        data: Data,
    ) -> Result<ObjectMeta> {
        let verb = if change == SecretChange::Delete {
            "delete"
        } else {
            "patch"
        };
        if !rights::may(
            &plane.client,
            plane.read.namespace(),
            verb,
            None,
            Some(stored_as),
        )
        .await?
        {
            return self.create(plane, data, Some(change)).await;
        }
        let api = Self::api(plane);
        let data = match change {
            SecretChange::Set => json!(data),
            SecretChange::DeleteKeys => {
                json!(BTreeMap::from_iter(data.keys().map(|key| (key, ()))))
            }
            SecretChange::Delete => {
                let params = DeleteParams {
                    dry_run: self.dry_run,
                    ..Default::default()
                };
                return self
                    .explained(plane, verb, api.delete(stored_as, &params).await)
                    .await
                    .map(|_| ObjectMeta::default());
            }
        };
        let params = PatchParams {
            field_manager: Some(MANAGER.into()),
            dry_run: self.dry_run,
            ..Default::default()
        };
        let patched = api
            .patch_metadata(stored_as, &params, &Patch::Merge(json!({ "data": data })))
            .await;
        Ok(self.explained(plane, verb, patched).await?.metadata)
    }

    /// Other keys stay as they are.
    pub async fn set(&self, plane: &ControlPlane, data: Data) -> Result<()> {
        ensure!(
            names::is_dns_label(self.name),
            "{:?} is not a name; use lower-case letters, digits and -",
            self.name
        );
        let written = match self.stored(plane)? {
            Some(record) => {
                self.change(plane, &record.stored_as, SecretChange::Set, data)
                    .await?
            }
            None => self.create(plane, data, None).await?,
        };
        self.await_version(plane, &written).await
    }

    /// With no `keys`, the whole Secret.
    pub async fn delete(&self, plane: &ControlPlane, keys: &[String]) -> Result<()> {
        let place = self
            .environment
            .map_or("all environments".into(), String::from);
        let record = self.stored(plane)?.with_context(|| {
            format!(
                "{} has no Secret {:?} for {place}; pavane secret list shows them",
                self.project, self.name
            )
        })?;
        if let Some(key) = keys.iter().find(|key| !record.keys.contains(key)) {
            anyhow::bail!(
                "Secret {} has no key {key:?}, only {}",
                self.name,
                record.keys.join(", ")
            );
        }
        if keys.is_empty() {
            self.change(plane, &record.stored_as, SecretChange::Delete, Data::new())
                .await?;
            return self
                .await_record(plane, |now| now.as_ref() != Some(&record))
                .await;
        }
        let data = keys
            .iter()
            .map(|key| (key.clone(), ByteString::default()))
            .collect();
        let written = self
            .change(plane, &record.stored_as, SecretChange::DeleteKeys, data)
            .await?;
        self.await_version(plane, &written).await
    }
}
