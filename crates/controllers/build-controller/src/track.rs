//! After a success on a track: the artifact, and with `autoDeploy` the first environment's Deployment.

use std::{collections::BTreeMap, sync::Arc};

use api_types::*;
use controller_runtime::Cx;
use hierarchy::Scope;

use crate::workload;

const CREATED: &str = "ArtifactCreated";

fn templates(workload: &Workload, track: &DeploymentTrackSpec) -> Vec<EndpointTemplate> {
    let contexts: BTreeMap<String, String> = workload
        .annotation(labels::CONTEXTS)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let template = |(name, endpoint): (&String, &WorkloadEndpoint)| {
        let backend_ref = BackendRef {
            base_path: contexts.get(name).cloned(),
            component_ref: Some(ComponentBackend {
                port: endpoint.port,
            }),
            ..Default::default()
        };
        EndpointTemplate {
            metadata: TemplateMetadata {
                name: Some(name.clone()),
                ..Default::default()
            },
            spec: EndpointSpec {
                r#type: endpoint.r#type,
                backend_ref,
                network_visibilities: track.network_visibilities.get(name).cloned(),
                timeout: None,
            },
        }
    };
    workload
        .spec
        .template
        .endpoints
        .iter()
        .map(template)
        .collect()
}

/// Makes the artifact of a track's Build, once, and deploys it if the track asks for that.
pub async fn hand_on(cx: &mut Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
    let lineage = cx.summary.lineage.clone();
    if lineage.track.is_empty() || cx.status.condition(CREATED).is_some() {
        return Ok(());
    }
    cx.require_not_deleting(
        Kind::DeploymentTrack,
        &lineage.component_scope(),
        &lineage.track,
    )?;
    let track: Arc<DeploymentTrack> = cx.find(&lineage.component_scope(), &lineage.track)?;
    let workload = match &cx.status.details.printed_workload {
        Some(text) => plan::printed(build, text)?,
        None => workload::existing(cx, build)
            .as_deref()
            .cloned()
            .unwrap_or_default(),
    };
    ensure_artifact(cx, build, &track, &workload).await?;
    if track.spec.auto_deploy {
        deploy(cx, build).await?;
    }
    let unused = if workload.spec.template.connections.is_empty() {
        ""
    } else {
        ", without the Workload's connections, which the track flow does not have"
    };
    cx.status.set(
        CREATED,
        true,
        Reason::ArtifactCreated,
        &format!("DeployableArtifact {} has the image{unused}", build.name()),
    );
    Ok(())
}

/// Where the track's builds run at once. An edit of the pipeline does not turn that into another environment.
fn entry(cx: &Cx<BuildSpec>) -> Result<String, Problem> {
    let lineage = &cx.summary.lineage;
    let first = cx.first_environment(&lineage.project)?;
    let environment = |deployment: &Deployment| {
        deployment
            .label(labels::ENVIRONMENT)
            .unwrap_or_default()
            .to_owned()
    };
    let mut all = cx.list::<DeploymentSpec>(&lineage.track_scope());
    all.retain(|deployment| !deployment.is_deleting());
    // The one that builds have gone to, else the one that came first.
    all.sort_by_key(|found| {
        (
            found.annotation(labels::BUILD_ORDER).is_none(),
            api_types::first_created(&found.metadata),
        )
    });
    let unpromoted = all
        .iter()
        .find(|found| found.annotation(labels::PROMOTED_FROM).is_none());
    let is_in_first =
        |found: &&Arc<Deployment>| cx.is_same_environment(&environment(found), &first);
    let in_the_way = match unpromoted {
        Some(own) if cx.is_entry(&lineage.project, &environment(own))? => {
            return Ok(environment(own));
        }
        Some(own) if own.annotation(labels::BUILD_ORDER).is_some() => Some(own),
        _ if all.len() > 1 => all.iter().find(is_in_first),
        _ => None,
    };
    in_the_way.map_or(Ok(first.clone()), |other| {
        let message = format!(
            "autoDeploy waits, since the project's pipeline now begins in {first}; correct the pipeline, or delete Deployment {}",
            other.name()
        );
        Err(Problem::waiting(Reason::FirstEnvironmentChanged, message))
    })
}

async fn deploy(cx: &mut Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
    let mut lineage = cx.summary.lineage.clone();
    lineage.environment = entry(cx)?;
    cx.require_not_deleting(
        Kind::Environment,
        &Scope::organization(),
        &lineage.environment,
    )?;
    let current = cx
        .list::<DeploymentSpec>(&lineage.environment_scope())
        .into_iter()
        .next();
    if current
        .as_ref()
        .and_then(|current| current.annotation(labels::BUILD_ORDER))
        .is_some_and(|theirs| *theirs > *build.order())
    {
        return Ok(());
    }
    if let Err(frozen) = validation::freeze::check(cx, &lineage.environment, api_types::now().0) {
        cx.recheck_after(frozen.left);
        return Err(frozen.problem);
    }
    let mut deployment = current.as_deref().cloned().unwrap_or_else(|| {
        let mut new = Deployment::new(
            build.org(),
            &names::limited(
                63,
                &[&lineage.component, &lineage.track, &lineage.environment],
            ),
            Default::default(),
        );
        new.add_labels(lineage.labels());
        new
    });
    deployment.spec.deployment_artifact_ref = build.name().into();
    deployment.set_annotation(labels::BUILD_ORDER, Some(build.order()));
    deployment.set_annotation(labels::CHANGED_BY, Some(build.as_author()));
    cx.write
        .ensure(current.as_deref(), &deployment)
        .await
        .map(drop)
}

async fn ensure_artifact(
    cx: &Cx<BuildSpec>,
    build: &Build,
    track: &DeploymentTrack,
    workload: &api_types::Workload,
) -> Result<(), Problem> {
    let target_artifact = TargetArtifact {
        from_build_ref: Some(FromBuild {
            name: Some(build.name().into()),
            git_revision: None,
        }),
        from_image_ref: None,
    };
    let current = cx.get::<DeployableArtifactSpec>(build.name());
    let mut configuration = api_types::Configuration::default();
    if let Some(current) = &current {
        let is_anothers = current.controller().is_some() && !current.is_made_by(track);
        if current.spec.target_artifact != target_artifact || is_anothers {
            let message = format!(
                "DeployableArtifact {} exists and is not this Build's; rename one of the two",
                build.name()
            );
            return Err(Problem::waiting(Reason::ArtifactConflict, message));
        }
        // An artifact that was written by hand for this Build has the endpoints that its author wants.
        if !current.is_made_by(track) {
            return Ok(());
        }
        configuration = current.spec.configuration.clone().unwrap_or_default();
    }
    configuration.endpoint_templates = templates(workload, &track.spec);
    let spec = DeployableArtifactSpec {
        target_artifact,
        configuration: Some(configuration),
    };
    let mut artifact = Object::made_by(track, current.as_deref(), build.name(), spec);
    artifact.add_labels(cx.summary.lineage.labels());
    cx.write.ensure(current.as_deref(), &artifact).await?;
    Ok(())
}
