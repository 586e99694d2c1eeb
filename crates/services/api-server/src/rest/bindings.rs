//! Bindings, with OpenChoreo's bodies.

use std::collections::BTreeMap;

use api_types::{EndpointStatus, Kind, Reason, ReleaseState, Remedy};
use axum::http::Method;
use hierarchy::Summary;
use operations::{ControlPlane, Promotion};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    COMPONENT, Call, Operation,
    components::field_of,
    objects,
    paging::{Page, Paging},
};
use crate::Failure;

/// The operations on Bindings.
pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [COMPONENT, "/bindings"],
            "list_bindings",
            "A component's Bindings",
            list,
        ),
        Operation::new(
            Method::PATCH,
            [COMPONENT, "/bindings/{name}"],
            "set_release_state",
            "Run, suspend or undeploy a Binding",
            set_state,
        ),
        Operation::new(
            Method::POST,
            [COMPONENT, "/promote"],
            "promote_binding",
            "Copy a Binding to the next environment, Ready or not",
            promote,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Binding {
    name: String,
    r#type: String,
    component_name: String,
    project_name: String,
    org_name: String,
    environment: String,
    status: BindingStatus,
    /// One of `serviceBinding`, `webApplicationBinding` and `scheduledTaskBinding`.
    #[serde(flatten)]
    running: BTreeMap<String, Running>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BindingStatus {
    reason: String,
    message: String,
    status: Phase,
    last_transitioned: String,
}

#[derive(Serialize, JsonSchema)]
enum Phase {
    InProgress,
    Active,
    Failed,
    Suspended,
    NotYetDeployed,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Running {
    endpoints: Vec<EndpointStatus>,
    image: String,
    release_state: ReleaseState,
}

impl Binding {
    fn of(manifest: &Value) -> Option<Self> {
        let summary = Summary::of_manifest(manifest)?;
        let placement = plan::Placement::read(manifest)?;
        let phase = match summary.readiness() {
            Ok(()) => Phase::Active,
            Err(problem) if problem.reason == Reason::ResourcesSuspended => Phase::Suspended,
            Err(problem) if problem.reason == Reason::ResourcesUndeployed => Phase::NotYetDeployed,
            Err(problem) if problem.remedy == Remedy::InProgress => Phase::InProgress,
            Err(_) => Phase::Failed,
        };
        let ready = summary.ready.clone().unwrap_or_default();
        let since = ready
            .last_transition_time
            .map_or(summary.created.unwrap_or_default(), |time| time.0);
        let mut endpoints = placement.running().endpoints.clone();
        for public in endpoints
            .iter_mut()
            .filter_map(|endpoint| endpoint.public.as_mut())
        {
            public.base_path.get_or_insert("/".into());
        }
        let running = Running {
            endpoints,
            image: placement.runs().unwrap_or_default().into(),
            release_state: placement.release_state(),
        };
        Some(Self {
            r#type: summary.kind.name().trim_end_matches("Binding").into(),
            status: BindingStatus {
                reason: ready.reason,
                message: ready.message,
                status: phase,
                last_transitioned: since.to_string(),
            },
            running: [(field_of(summary.kind), running)].into(),
            name: summary.name,
            component_name: summary.lineage.component,
            project_name: summary.lineage.project,
            org_name: summary.namespace,
            environment: summary.lineage.environment,
        })
    }
}

/// In the order of `environments`, or with none in that of the pipeline.
fn bindings(
    call: &Call,
    plane: &ControlPlane,
    environments: &[&str],
) -> Result<Vec<Binding>, Failure> {
    let pipeline = plane
        .read
        .pipeline_of(call.name("project"))
        .unwrap_or_default();
    let order = if environments.is_empty() {
        pipeline.spec.ordered().unwrap_or_default()
    } else {
        environments.into()
    };
    let place = |found: &Summary| {
        order.iter().position(|name| {
            plane
                .read
                .is_same_environment(name, &found.lineage.environment)
        })
    };
    let mut all = plane.parts(&*call.component(plane)?, &Kind::BINDINGS);
    all.retain(|found| environments.is_empty() || place(found).is_some());
    all.sort_by_key(|found| place(found).unwrap_or(usize::MAX));
    Ok(all
        .iter()
        .filter_map(|found| Binding::of(&plane.manifest(found)))
        .collect())
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// Only the one in this environment
    environment: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list(call: Call, filter: Filter) -> Result<Page<Binding>, Failure> {
    Ok(filter.paging.of(bindings(
        &call,
        &call.open().await?,
        filter.environment.as_deref().as_slice(),
    )?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = serde_json::json!({ "releaseState": "Suspend" }))]
struct State {
    release_state: ReleaseState,
    /// The component's name, to let a volume with deletionPolicy Delete go
    drop_data: Option<String>,
}

async fn set_state(call: Call, state: State) -> Result<Binding, Failure> {
    let plane = call.open().await?;
    let found = call.part(&plane, "Binding", &Kind::BINDINGS)?;
    let mut change = operations::set_state(
        &plane,
        &call.which(Some(found.name.clone())),
        &found.lineage.environment,
        state.release_state,
    )?;
    change.consent.give_up_data(state.drop_data.as_deref());
    Binding::of(&objects::write(&call, &plane, change).await?)
        .ok_or_else(|| Failure::unavailable(format!("{found} can't be read")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = serde_json::json!({ "sourceEnv": "development", "targetEnv": "staging" }))]
struct PromotionRequest {
    source_env: String,
    target_env: String,
    /// The component's name, to let a volume with deletionPolicy Delete go
    drop_data: Option<String>,
}

async fn promote(
    call: Call,
    PromotionRequest {
        source_env,
        target_env,
        drop_data,
    }: PromotionRequest,
) -> Result<Page<Binding>, Failure> {
    let plane = call.open().await?;
    let pipeline = plane.read.pipeline_of(call.name("project"))?;
    if !plan::promotion::paths_to(&plane.read, &pipeline.spec, &target_env)
        .iter()
        .any(|(from, _)| plane.read.is_same_environment(from, &source_env))
    {
        let cause = format!("the project's pipeline has no path to it from {source_env}");
        return Err(Failure::invalid("targetEnv", cause).with_code("INVALID_PROMOTION_PATH"));
    }
    let asked = Promotion {
        which: call.which(None),
        to: target_env.clone(),
        from: Some(source_env.clone()),
        force: true,
    };
    let mut change = operations::promote(&plane, &asked)?;
    change.consent.give_up_data(drop_data.as_deref());
    objects::write(&call, &plane, change).await?;
    Ok(Paging::ALL.of(bindings(&call, &plane, &[&source_env, &target_env])?))
}
