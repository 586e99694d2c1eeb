//! The Secrets that are on the build plane while a run is.

use api_types::{Build, BuildSpec, PlaneRef, Problem, PushRegistry, Reason, given};
use controller_runtime::{Cx, RegistrySecrets};
use k8s_openapi::ByteString;
use render::manifest;
use serde_json::{Value, json};

use crate::{Builds, parameters::Run};

impl Builds {
    /// The Secrets with which a run reads the repository, builds, and pushes its image.
    pub(crate) fn credentials(
        &self,
        cx: &Cx<BuildSpec>,
        build: &Build,
        run: &Run,
        registry: Option<&PushRegistry>,
        plane: &PlaneRef,
    ) -> Result<Vec<render::Manifest>, Problem> {
        const GIT_KEYS: [&str; 5] = [
            "token",
            "username",
            "password",
            "ssh-privatekey",
            "known_hosts",
        ];
        let secret =
            |name: &str, data| manifest("v1", "Secret", name, &run.labels, json!({ "data": data }));
        let mut objects = Vec::new();
        if let (Some(source), Some(name)) = (given(&build.spec.repository.secret_ref), &run.secret)
        {
            let project = &build.spec.owner.project_name;
            let mut data = self.secrets.for_builds(cx, project, source)?.data;
            data.retain(|key, _| GIT_KEYS.contains(&key.as_str()));
            objects.push(("git".into(), secret(name, json!(data))));
        }
        if let (Some(registry), Some(name)) = (registry, &run.registry_secret) {
            let data = self
                .registry_files(cx, registry)
                .map_err(|problem| problem.within(plane))?;
            objects.push(("registry".into(), secret(name, json!(data))));
        }
        if let Some(name) = &run.build_secret {
            objects.push((
                "secrets".into(),
                secret(name, self.build_secrets(cx, build)?),
            ));
        }
        Ok(objects)
    }

    /// What the step that builds finds in `/secrets/build`.
    fn build_secrets(&self, cx: &Cx<BuildSpec>, build: &Build) -> Result<Value, Problem> {
        let mut files = json!({});
        for (index, wanted) in build.spec.secrets.iter().enumerate() {
            let field = format!("spec.secrets[{index}]");
            let secret = self
                .secrets
                .for_builds(cx, &build.spec.owner.project_name, &wanted.name);
            let secret = secret.map_err(|problem| problem.within(&field))?;
            let value = secret.data.get(&wanted.key).ok_or_else(|| {
                let cause = format!(
                    "{field}.key: Secret {:?} has no key {:?}",
                    wanted.name, wanted.key
                );
                Problem::waiting(Reason::SecretNotFound, cause)
            })?;
            files[&wanted.key] = json!(value);
        }
        Ok(files)
    }

    /// What the step that pushes finds in `/secrets/registry`.
    fn registry_files(
        &self,
        cx: &Cx<BuildSpec>,
        registry: &PushRegistry,
    ) -> Result<Value, Problem> {
        let credential = |name: &str| {
            self.registries.get(cx, name).ok_or_else(|| {
                let cause = format!(
                    "spec.registry.secretRef: there is no Secret {name:?} of type {} without a project's label; \
                     kubectl create secret docker-registry makes one",
                    RegistrySecrets::TYPE
                );
                Problem::waiting(Reason::SecretNotFound, cause)
            })
        };
        let authority = given(&registry.ca).map(|pem| ByteString(pem.into()));
        Ok(render::tidy(
            json!({ "config.json": given(&registry.secret_ref).map(credential).transpose()?, "ca.crt": authority }),
        ))
    }
}
