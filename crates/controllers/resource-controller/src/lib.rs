//! Gives each Resource an instance in the environments that use it. It never reaches a plane, nor sees a password.
//!
//! Watches Resources, their classes and Releases, whatever may connect to one, and the Restores that upgrade one.
//!
//! ```text
//! a connection in an environment ─▶ Resource + ResourceClass ─▶ a Release for that environment
//! ```

#[cfg(test)]
mod tests;

use api_types::{
    Cause, DATA_KEPT, Kind, Problem, Reason, ReleaseSpec, Resource, ResourceClassSpec,
    ResourceInstance, ResourceSpec,
};
use controller_runtime::{Cx, Flags, Kit, Ready, Reconciler, Service};
use hierarchy::Scope;
use plan::data_format;
use serde_json::{Value, json};

/// Gives each Resource an instance in the environments that use it.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "resource-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

impl Service for Options {
    const NAME: &'static str = "resource-controller";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        for kind in Kind::PLACEMENTS {
            kit.trim(kind, |placement| {
                placement["status"] =
                    json!({ "resourcesInUse": api_types::items(&placement["status"]["resourcesInUse"]) });
            });
        }
        kit.watch(plan::reads::RESOURCES.objects)
            .watch_summaries(plan::reads::RESOURCES.summaries)
            .trim(Kind::Release, trim)
            .control(Resources);
        std::future::ready(Ok(()))
    }
}

/// Keeps the spec and the claims of a Resource's Release, and of any other only the name.
fn trim(release: &mut Value) {
    let meta = &release["metadata"];
    *release = if meta["ownerReferences"][0]["kind"] == Kind::Resource.name() {
        let records = api_types::items(&release["status"]["resources"]).iter();
        let claims = records.filter(|record| record["kind"] == "PersistentVolumeClaim");
        let claims = Vec::from_iter(claims.map(|claim| json!({ "id": "", "version": "", "kind": claim["kind"], "name": claim["name"], "uid": claim["uid"], "dataId": claim["dataId"] })));
        let conditions = api_types::items(&release["status"]["conditions"]);
        json!({ "metadata": meta, "spec": release["spec"], "status": { "resources": claims, "conditions": conditions } })
    } else {
        json!({ "metadata": { "name": meta["name"], "namespace": meta["namespace"] } })
    };
}

struct Resources;

/// A hash of what tells the data of an instance's claims from other data, once all are known.
fn data_id(cx: &Cx<ResourceSpec>, resource: &Resource, environment: &str) -> Option<String> {
    let release = cx.get::<ReleaseSpec>(&plan::resource::release_name(resource, environment))?;
    let claims = release
        .status
        .details
        .resources
        .iter()
        .filter(|record| record.kind == "PersistentVolumeClaim");
    let mut uids: Vec<String> = claims
        .map(|claim| claim.data_id.clone().or(claim.uid.clone()))
        .collect::<Option<_>>()?;
    uids.sort();
    (!uids.is_empty()).then(|| api_types::names::digest(&uids.concat(), 10))
}

/// `Ok` once the instance in this environment is healthy.
async fn ensure_instance(
    cx: &Cx<ResourceSpec>,
    resource: &Resource,
    environment: &str,
) -> Result<(), Problem> {
    let name = plan::resource::release_name(resource, environment);
    let current = cx.get::<ReleaseSpec>(&name);
    let waiting = |what: &str| {
        Problem::progressing(
            Reason::ResourceHealthProgressing,
            format!("Release {name} {what}"),
        )
    };
    if current
        .as_ref()
        .is_some_and(|release| release.is_deleting())
    {
        return Err(waiting("is being deleted, and is then made again"));
    }
    let instance = cx.status.details.instance(environment);
    let upgrade = match &current {
        Some(release) if release.is_ready() || instance.is_some_and(|was| was.provisioned) => {
            data_format::upgrade(cx, resource, release)?
        }
        _ => None,
    };
    let runs = match &upgrade {
        Some(upgrade) => &data_format::with(cx, resource, environment, &upgrade.runs),
        None => resource,
    };
    let Some(release) = plan::resource::release(cx, runs, environment, current.as_deref())? else {
        return Ok(());
    };
    cx.write.ensure(current.as_deref(), &release).await?;
    if let Some(upgrade) = upgrade {
        if let Some(restore) = upgrade.start {
            cx.write.ensure(None, &restore).await?;
        }
        return Err(upgrade.problem);
    }
    let kept = current
        .as_ref()
        .and_then(|release| release.status.condition(DATA_KEPT));
    if let Some(lost) = kept.filter(|kept| !kept.is_true()) {
        return Err(Problem::waiting(&lost.reason, &lost.message).within(format!("Release {name}")));
    }
    cx.summary(Kind::Release, &name)
        .ok_or_else(|| waiting("is being made"))?
        .readiness()
}

impl Reconciler for Resources {
    type Spec = ResourceSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<ResourceSpec>,
        resource: &Resource,
    ) -> Result<Ready, Problem> {
        cx.require_not_deleting(
            Kind::Project,
            &Scope::organization(),
            &resource.spec.owner.project_name,
        )?;
        cx.named::<ResourceClassSpec>(&resource.spec.class_name)?;
        let environments = plan::resource::environments(cx, resource);
        let mut instances = Vec::new();
        let mut problems = Vec::new();
        for environment in &environments {
            let problem = ensure_instance(cx, resource, environment).await.err();
            let before = cx.status.details.instance(environment);
            let provisioned = before.filter(|before| before.provisioned);
            // Hooks run again for other data, so that counts only once it is served.
            let data_id = match provisioned {
                Some(before) if problem.is_some() => before.data_id.clone(),
                _ => data_id(cx, resource, environment),
            };
            instances.push(ResourceInstance {
                environment: environment.clone(),
                provisioned: provisioned.is_some() || problem.is_none(),
                data_id,
                cause: problem.clone().map(|problem| Cause {
                    reason: problem.reason,
                    message: problem.message,
                }),
            });
            problems.extend(problem.map(|problem| problem.within(format!("in {environment}"))));
        }
        cx.status.details.instances = instances;
        Problem::join(problems)?;
        let message = if environments.is_empty() {
            "nothing connects to it yet".into()
        } else {
            format!(
                "it has an instance in {}",
                Vec::from_iter(environments).join(", ")
            )
        };
        Ok(Ready::new(Reason::ResourceReady, message))
    }

    /// A deleted Resource serves on for as long as something uses it. Its instances then go with their Releases.
    async fn finalize(
        &self,
        cx: &mut Cx<ResourceSpec>,
        resource: &Resource,
    ) -> Result<(), Problem> {
        let users = plan::resource::users(cx, &cx.summary);
        if users.iter().any(|user| !user.deleting) {
            // Each instance's trouble is in the status.
            let _ = self.reconcile(cx, resource).await;
        }
        cx.await_users(&users)
    }
}
