//! A project's Secrets on the control plane. Their values are written, and never read.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use api_types::{Kind, ProjectSpec, SecretRecord, labels, names};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use serde_json::json;

use crate::{
    ControlPlane, MANAGER, refused,
    rights::{self, Question},
};

/// One Secret name, in one environment or for all.
pub struct Which<'a> {
    pub project: &'a str,
    pub name: &'a str,
    pub environment: Option<&'a str>,
}

/// From the Project's status, so it takes no right to Secrets.
pub fn list(plane: &ControlPlane, project: &str) -> Result<Vec<SecretRecord>> {
    let project = plane.named(Kind::Project, project)?;
    Ok(plane.read.whole::<ProjectSpec>(&project).map(|found| found.status.details.secrets.clone()).unwrap_or_default())
}

impl Which<'_> {
    fn stored(&self, plane: &ControlPlane) -> Result<Option<SecretRecord>> {
        self.environment.map(|name| plane.named(Kind::Environment, name)).transpose()?;
        let place = |name: Option<&str>| name.map(|name| plane.read.environment_name(name));
        let is_it = |record: &SecretRecord| {
            record.name == self.name && place(record.environment.as_deref()) == place(self.environment)
        };
        Ok(list(plane, self.project)?.into_iter().find(is_it))
    }

    async fn explained<T>(&self, plane: &ControlPlane, verb: &str, outcome: kube::Result<T>) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        let asked = Question { verb: verb.into(), project: Some(self.project.into()), ..Default::default() };
        Err(rights::explain(plane, &asked, refused(error)).await)
    }

    /// Waits until the Project shows the write, from when its developers may also change what is new.
    async fn await_record(&self, plane: &ControlPlane, shows: impl Fn(Option<SecretRecord>) -> bool) -> Result<()> {
        while !shows(self.stored(plane)?) {
            let changed = tokio::time::timeout(std::time::Duration::from_secs(60), plane.change()).await;
            changed.context("it is saved, but the Project has not taken it up; pavane check says more")?;
        }
        Ok(())
    }

    fn api(plane: &ControlPlane) -> Api<Secret> {
        Api::namespaced(plane.client.clone(), plane.read.namespace())
    }

    /// Other keys stay as they are.
    pub async fn set(&self, plane: &ControlPlane, data: BTreeMap<String, ByteString>) -> Result<()> {
        ensure!(names::is_dns_label(self.name), "{:?} is not a name; use lower-case letters, digits and -", self.name);
        let keys = Vec::from_iter(data.keys().cloned());
        let field_manager = Some(MANAGER.into());
        match self.stored(plane)? {
            Some(record) => {
                let params = PatchParams { field_manager, ..Default::default() };
                let patched = Self::api(plane)
                    .patch_metadata(&record.stored_as, &params, &Patch::Merge(json!({ "data": data })))
                    .await;
                self.explained(plane, "patch", patched).await?;
            }
            None => {
                let project = plane.read.project_name(self.project);
                let marks = [
                    (labels::PROJECT, Some(project.as_str())),
                    (labels::NAME, Some(self.name)),
                    (labels::ENVIRONMENT, self.environment),
                ];
                let marks = Vec::from_iter(marks.into_iter().filter_map(|(key, value)| Some((key, value?))));
                // Dots keep `a-b` and `c` apart from `a` and `b-c`.
                let name = names::as_name(&Vec::from_iter(marks.iter().map(|(_, value)| *value)).join("."));
                let metadata = ObjectMeta { name: Some(name), labels: Some(labels::of(marks)), ..Default::default() };
                let secret = Secret { metadata, data: Some(data), ..Default::default() };
                let created = Self::api(plane).create(&PostParams { field_manager, dry_run: false }, &secret).await;
                self.explained(plane, "create", created).await?;
            }
        }
        self.await_record(plane, |record| record.is_some_and(|record| keys.iter().all(|key| record.keys.contains(key))))
            .await
    }

    /// With no `keys`, the whole Secret.
    pub async fn delete(&self, plane: &ControlPlane, keys: &[String]) -> Result<()> {
        let place = self.environment.map_or("all environments".into(), String::from);
        let record = self.stored(plane)?.with_context(|| {
            format!("{} has no Secret {:?} for {place}; pavane secret list shows them", self.project, self.name)
        })?;
        if let Some(key) = keys.iter().find(|key| !record.keys.contains(key)) {
            anyhow::bail!("Secret {} has no key {key:?}, only {}", self.name, record.keys.join(", "));
        }
        let api = Self::api(plane);
        let gone = Patch::Merge(json!({ "data": BTreeMap::from_iter(keys.iter().map(|key| (key, ()))) }));
        match keys.is_empty() {
            true => self.explained(plane, "delete", api.delete(&record.stored_as, &Default::default()).await).await?,
            false => {
                self.explained(plane, "patch", api.patch_metadata(&record.stored_as, &Default::default(), &gone).await)
                    .await?
            }
        }
        self.await_record(plane, |now| now.as_ref() != Some(&record)).await
    }
}
