//! After a success: the component's Workload gets the result, directly or through a commit.

use std::sync::Arc;

use api_types::{
    Build, BuildSpec, FileEdit, GitCommitRequest, GitCommitRequestSpec, Kind, Object, Problem,
    Reason, Remedy, Workload, WorkloadSpec, labels, names,
};
use controller_runtime::Cx;
use hierarchy::Scope;
use plan::printed;
use serde_json::json;

const UPDATED: &str = "WorkloadUpdated";
const SUPERSEDED: &str = "a newer Build's result stays";

#[derive(Clone, Debug, clap::Args)]
pub struct GitOps {
    /// Commit each built Workload to this repository, and do not apply it
    #[arg(long, env = "PAVANE_GITOPS_REPOSITORY")]
    gitops_repository: Option<String>,
    /// The branch of those commits
    #[arg(long, env = "PAVANE_GITOPS_BRANCH", default_value = "main")]
    gitops_branch: String,
    /// The folder that gets `<organization>/<project>/<component>/workload.yaml`
    #[arg(long, env = "PAVANE_GITOPS_FOLDER", default_value = "workloads")]
    gitops_folder: String,
    /// The Secret, in each organization's namespace, with the repository's credential
    #[arg(long, env = "PAVANE_GITOPS_SECRET")]
    gitops_secret: Option<String>,
}

/// The component's Workload: the one of its name, else its only one.
pub fn existing(cx: &Cx<BuildSpec>, build: &Build) -> Option<Arc<Workload>> {
    let all = cx.list::<WorkloadSpec>(&Scope::owner(&build.spec.owner));
    all.iter()
        .find(|workload| all.len() == 1 || workload.name() == build.spec.owner.component_name)
        .cloned()
}

/// Gives the image to the component's Workload, once, and reports that in `WorkloadUpdated`.
pub async fn hand_on(
    cx: &mut Cx<BuildSpec>,
    build: &Build,
    image: &str,
    gitops: &GitOps,
) -> Result<(), Problem> {
    if cx
        .status
        .condition(UPDATED)
        .is_some_and(api_types::Condition::is_true)
    {
        return Ok(());
    }
    match update(cx, build, image, gitops).await {
        Ok(message) => cx
            .status
            .set(UPDATED, true, Reason::WorkloadUpdated, &message),
        Err(problem) if matches!(problem.remedy, Remedy::InProgress | Remedy::Retry) => {
            return Err(problem);
        }
        Err(problem) => {
            cx.status.set(
                UPDATED,
                false,
                Reason::WorkloadUpdateFailed,
                &problem.message,
            );
            return Err(problem.with_reason(Reason::WorkloadUpdateFailed));
        }
    }
    Ok(())
}

async fn update(
    cx: &Cx<BuildSpec>,
    build: &Build,
    image: &str,
    gitops: &GitOps,
) -> Result<String, Problem> {
    let owner = &build.spec.owner;
    let text = cx.status.details.printed_workload.as_deref();
    cx.require_component(&owner.project_name, &owner.component_name)?;
    let wanted = match (text, existing(cx, build)) {
        (Some(text), _) => printed(build, text)?,
        (None, Some(current)) => {
            let mut wanted = Workload::clone(&current);
            let main = wanted.spec.template.main().unwrap_or("main").to_owned();
            wanted
                .spec
                .template
                .containers
                .entry(main)
                .or_default()
                .image = image.into();
            wanted
        }
        (None, None) if build.label(labels::TRACK).is_some() => {
            return Ok("there is no Workload; the artifact has the image".into());
        }
        (None, None) => {
            return Err(Problem::waiting(
                Reason::WorkloadUpdateFailed,
                "the run printed no Workload, and the component has not exactly one; create it",
            ));
        }
    };
    store(cx, build, wanted, gitops).await
}

/// Writes or commits the Workload, unless a newer Build has. Says what became of it.
async fn store(
    cx: &Cx<BuildSpec>,
    build: &Build,
    mut wanted: Workload,
    gitops: &GitOps,
) -> Result<String, Problem> {
    let owner = &build.spec.owner;
    let order = build.order();
    let current = cx.get::<WorkloadSpec>(wanted.name());
    if current
        .as_ref()
        .is_some_and(|current| current.spec.owner != *owner)
    {
        return Err(Problem::waiting(
            Reason::WorkloadUpdateFailed,
            format!(
                "Workload {} is another component's; give this one another name",
                wanted.name()
            ),
        ));
    }
    let is_newer = |other: &Arc<Workload>| {
        other
            .annotation(labels::BUILD_ORDER)
            .is_some_and(|theirs| *theirs > *order)
    };
    let superseded = cx.list(&Scope::owner(owner)).iter().any(is_newer);
    wanted.set_annotation(labels::BUILD_ORDER, Some(order.clone()));
    wanted.set_annotation(labels::CHANGED_BY, Some(build.as_author()));
    match &gitops.gitops_repository {
        Some(repository) => {
            return commit(cx, build, &wanted, (repository, gitops), superseded).await;
        }
        None if superseded => return Ok(SUPERSEDED.into()),
        None if cx.status.details.printed_workload.is_none() => {
            cx.write.ensure(current.as_deref(), &wanted).await?;
        }
        None => {
            // The write fails if another Build's has come between; version 1 fits only a missing object.
            wanted.metadata.resource_version = current.map_or(Some("1".into()), |current| {
                current.metadata.resource_version.clone()
            });
            cx.write
                .apply(
                    Kind::Workload,
                    build.org(),
                    wanted.name(),
                    &wanted.to_value(),
                )
                .await?;
        }
    }
    Ok(format!("Workload {} has the image", wanted.name()))
}

async fn commit(
    cx: &Cx<BuildSpec>,
    build: &Build,
    workload: &Workload,
    (repository, gitops): (&String, &GitOps),
    superseded: bool,
) -> Result<String, Problem> {
    let owner = &build.spec.owner;
    let name = names::name(&[build.name(), api_types::first_uid(&build.metadata)]);
    let request = cx.summary(Kind::GitCommitRequest, &name);
    if let Some(sha) = cx
        .get::<GitCommitRequestSpec>(&name)
        .and_then(|request| request.status.details.observed_sha.clone())
    {
        return Ok(format!(
            "Workload {} is committed as {sha}",
            workload.name()
        ));
    }
    let is_newer = |other: &Arc<Build>| {
        other.image().is_some()
            && other.label(labels::PREVIEW).is_none()
            && other.order() > build.order()
    };
    if superseded || cx.list(&Scope::owner(owner)).iter().any(is_newer) {
        if let Some(request) = request {
            cx.write.delete(&request).await?;
        }
        return Ok(SUPERSEDED.into());
    }
    if request.is_none() {
        let mut plain = Workload::new(build.org(), workload.name(), workload.spec.clone());
        plain.set_annotation(labels::BUILD_ORDER, Some(build.order()));
        let content = serde_saphyr::to_string(&json!(plain))
            .map_err(|error| Problem::invalid("the Workload", error))?;
        let folders = [build.org(), &owner.project_name, &owner.component_name]
            .map(names::as_name)
            .join("/");
        let spec = GitCommitRequestSpec {
            repo_url: repository.clone(),
            branch: Some(gitops.gitops_branch.clone()),
            message: format!(
                "Update {} from Build {}",
                owner.component_name,
                build.name()
            ),
            auth_secret_ref: gitops.gitops_secret.clone(),
            files: vec![FileEdit {
                path: format!("./{}/{folders}/workload.yaml", gitops.gitops_folder),
                content: Some(content),
                patch: None,
            }],
            author: None,
        };
        let request: GitCommitRequest = Object::made_by(build, None, &name, spec);
        cx.write.ensure(None, &request).await?;
    }
    request.map_or(Ok(()), |request| request.readiness())?;
    Err(Problem::progressing(
        Reason::CommitInProgress,
        format!("waiting for GitCommitRequest {name}"),
    ))
}
