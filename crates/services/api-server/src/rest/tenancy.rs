//! Organizations, environments, projects and pipelines, with OpenChoreo's bodies.

use api_types::{DEFAULT, Kind, PromotionPath, decode, text};
use axum::http::Method;
use operations::ControlPlane;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Call, Nothing, ORG, Operation, PROJECT,
    objects::{About, NewObject, stored},
    paging::{Page, Paging},
};
use crate::Failure;

/// The operations on organizations and projects.
pub fn all() -> Vec<Operation> {
    [on_organizations(), on_projects()]
        .into_iter()
        .flatten()
        .collect()
}

fn on_organizations() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            ["/orgs", ""],
            "list_organizations",
            "The organizations that you are in",
            organizations,
        ),
        Operation::new(
            Method::GET,
            [ORG, ""],
            "get_organization",
            "One organization",
            organization,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/environments"],
            "list_environments",
            "The environments",
            environments,
        ),
        Operation::new(
            Method::GET,
            [ORG, "/component-types"],
            "list_component_types",
            "The ComponentTypes, with their schemas",
            component_types,
        ),
        Operation::new(
            Method::POST,
            [ORG, "/environments"],
            "create_environment",
            "New environment",
            create_environment,
        )
        .creating(),
        Operation::new(
            Method::GET,
            [ORG, "/environments/{environment}"],
            "get_environment",
            "One environment",
            environment,
        ),
    ]
}

fn on_projects() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [ORG, "/projects"],
            "list_projects",
            "The projects that you see",
            projects,
        ),
        Operation::new(
            Method::POST,
            [ORG, "/projects"],
            "create_project",
            "New project",
            create_project,
        )
        .creating(),
        Operation::new(
            Method::GET,
            [PROJECT, ""],
            "get_project",
            "One project",
            project,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/deployment-pipeline"],
            "get_pipeline",
            "A project's pipeline",
            pipeline,
        ),
    ]
}

fn about_organization(plane: &ControlPlane) -> Option<About> {
    Some(About::of(
        &plane.manifest(
            &*plane
                .read
                .summary(Kind::Organization, plane.read.namespace())?,
        ),
    ))
}

async fn organizations(call: Call, paging: Paging) -> Result<Page<About>, Failure> {
    Ok(paging.of(call
        .caller
        .organizations()
        .await?
        .iter()
        .filter_map(about_organization)))
}

async fn organization(call: Call, _: Nothing) -> Result<About, Failure> {
    about_organization(&call.open().await?)
        .ok_or_else(|| Failure::unknown("organization", "there is no such Organization"))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Environment {
    #[serde(flatten)]
    about: About,
    namespace: String,
    data_plane_ref: String,
    is_production: bool,
    dns_prefix: String,
}

impl Environment {
    fn of(manifest: &Value) -> Self {
        let spec = &manifest["spec"];
        Self {
            about: About::of(manifest),
            namespace: text(&manifest["metadata"]["namespace"]).into(),
            data_plane_ref: spec["dataPlaneRef"].as_str().unwrap_or(DEFAULT).into(),
            is_production: spec["isProduction"] == true,
            dns_prefix: text(&spec["gateway"]["dnsPrefix"]).into(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({ "name": "qa" }))]
struct NewEnvironment {
    #[serde(flatten)]
    object: NewObject,
    data_plane_ref: Option<String>,
    is_production: Option<bool>,
    dns_prefix: Option<String>,
}

async fn environments(call: Call, paging: Paging) -> Result<Page<Environment>, Failure> {
    Ok(paging.of(stored(&call.open().await?, Kind::Environment)
        .iter()
        .map(Environment::of)))
}

async fn component_types(
    call: Call,
    paging: Paging,
) -> Result<Page<operations::types::Offer>, Failure> {
    Ok(paging.of(operations::types::all(&call.open().await?.read)))
}

async fn environment(call: Call, _: Nothing) -> Result<Environment, Failure> {
    let plane = call.open().await?;
    Ok(Environment::of(&plane.manifest(
        &*plane.named(Kind::Environment, call.name("environment"))?,
    )))
}

async fn create_environment(call: Call, new: NewEnvironment) -> Result<Environment, Failure> {
    let spec = json!({ "dataPlaneRef": new.data_plane_ref, "isProduction": new.is_production, "gateway": { "dnsPrefix": new.dns_prefix } });
    Ok(Environment::of(
        &new.object
            .create(&call, &call.open().await?, Kind::Environment, spec)
            .await?,
    ))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Project {
    #[serde(flatten)]
    about: About,
    org_name: String,
    deployment_pipeline: String,
}

impl Project {
    fn of(manifest: &Value) -> Self {
        Self {
            about: About::of(manifest),
            org_name: text(&manifest["metadata"]["namespace"]).into(),
            deployment_pipeline: text(&manifest["spec"]["deploymentPipelineRef"]).into(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({ "name": "shop" }))]
struct NewProject {
    #[serde(flatten)]
    object: NewObject,
    /// The environments that it goes through; without it, the pipeline default
    deployment_pipeline: Option<String>,
}

async fn projects(call: Call, paging: Paging) -> Result<Page<Project>, Failure> {
    Ok(paging.of(stored(&call.open().await?, Kind::Project)
        .iter()
        .map(Project::of)))
}

async fn project(call: Call, _: Nothing) -> Result<Project, Failure> {
    let plane = call.open().await?;
    Ok(Project::of(&plane.manifest(
        &*plane.named(Kind::Project, call.name("project"))?,
    )))
}

async fn create_project(call: Call, new: NewProject) -> Result<Project, Failure> {
    let pipeline = new
        .deployment_pipeline
        .as_deref()
        .filter(|name| !name.is_empty())
        .unwrap_or(DEFAULT);
    let plane = call.open().await?;
    let found = plane.named(Kind::DeploymentPipeline, pipeline);
    found.map_err(|error| Failure::invalid("deploymentPipeline", error))?;
    let spec = json!({ "deploymentPipelineRef": pipeline });
    Ok(Project::of(
        &new.object
            .create(&call, &plane, Kind::Project, spec)
            .await?,
    ))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Pipeline {
    #[serde(flatten)]
    about: About,
    org_name: String,
    promotion_paths: Vec<PromotionPath>,
}

async fn pipeline(call: Call, _: Nothing) -> Result<Pipeline, Failure> {
    let found = call.open().await?.read.pipeline_of(call.name("project"));
    let manifest = found
        .map_err(|problem| Failure::unknown("deployment_pipeline", problem))?
        .to_value();
    let promotion_paths = decode(&manifest["spec"]["promotionPaths"]).unwrap_or_default();
    Ok(Pipeline {
        about: About::of(&manifest),
        org_name: call.name("org").into(),
        promotion_paths,
    })
}
