//! A Restore that takes data out of its environment is for those who may read that data.

use api_types::{GROUP, Kind, Problem, Reason, RestoreSpec, Role, decode};
use controller_runtime::Writer;
use k8s_openapi::api::authorization::v1::ResourceAttributes;
use validation::isolation::{ADMINISTER, check_access};

use crate::{approval, review::Review};

/// Asks of a new copy or download what a command in the source's pods would take.
pub async fn check(review: &Review, write: &Writer) -> Result<(), Problem> {
    let (None, Some(new)) = (&review.old, &review.new) else {
        return Ok(());
    };
    if new.summary.kind != Kind::Restore {
        return Ok(());
    }
    let read = &review.read;
    let spec: RestoreSpec = decode(&new.manifest["spec"]).unwrap_or_default();
    let (project, source) = (&spec.owner.project_name, spec.source());
    if !spec.download && read.is_same_environment(source, &spec.environment) {
        return Ok(());
    }
    let administers = ResourceAttributes {
        verb: Some(ADMINISTER.into()),
        group: Some(GROUP.into()),
        resource: Some(Kind::Project.plural().into()),
        namespace: Some(read.namespace().into()),
        ..Default::default()
    };
    let context = format!("to read the data of {source}");
    if !write.may(&review.user, administers).await? {
        check_access(read, &review.user, project, source, Role::Developer)
            .map_err(|problem| problem.within(&context))?;
    }
    let pipeline = read.pipeline_of(project)?;
    let is_guarded = read
        .environment_names(source)
        .iter()
        .any(|name| pipeline.spec.requires_approval(name));
    if is_guarded
        && !approval::may(review, write, "approve", &approval::own_name(read, source)).await?
    {
        let message = format!(
            "{context}, {} needs the verb approve on that Environment",
            review.user_name()
        );
        return Err(Problem::stalled(Reason::ApprovalRequired, message));
    }
    Ok(())
}
