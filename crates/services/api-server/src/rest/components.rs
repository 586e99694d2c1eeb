//! Components, their Workloads and their Builds, with OpenChoreo's bodies.

use std::collections::BTreeMap;

use api_types::{
    BUILD_COMPLETED, Kind, NamedValue, Owner, Revision, WorkloadSpec, WorkloadTemplate, decode,
    names, text,
};
use axum::http::{Method, StatusCode};
use operations::{Blueprint, Change, ControlPlane};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    COMPONENT, Call, Nothing, Operation, PROJECT,
    objects::{self, About, NewObject},
    paging::{Page, Paging},
};
use crate::Failure;

/// The operations on components and Builds.
pub fn all() -> Vec<Operation> {
    [on_components(), on_builds()]
        .into_iter()
        .flatten()
        .collect()
}

fn on_components() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [PROJECT, "/components"],
            "list_components",
            "A project's components",
            components,
        ),
        Operation::new(
            Method::POST,
            [PROJECT, "/components"],
            "create_component",
            "New Component, with nothing to run yet",
            create,
        )
        .creating(),
        Operation::new(
            Method::POST,
            [PROJECT, "/init"],
            "init_component",
            "New component",
            init,
        )
        .creating(),
        Operation::new(
            Method::GET,
            [COMPONENT, ""],
            "get_component",
            "One component",
            component,
        ),
        Operation::new(
            Method::GET,
            [COMPONENT, "/workloads"],
            "get_workload",
            "A component's Workload",
            workload,
        ),
        Operation::new(
            Method::POST,
            [COMPONENT, "/workloads"],
            "set_workload",
            "Create or replace a component's Workload, and run it",
            set_workload,
        )
        .creating(),
    ]
}

fn on_builds() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [COMPONENT, "/builds"],
            "list_builds",
            "A component's Builds",
            builds,
        ),
        Operation::new(
            Method::POST,
            [COMPONENT, "/builds"],
            "build",
            "Start a build",
            build,
        )
        .creating(),
        Operation::new(
            Method::POST,
            [COMPONENT, "/builds/{name}/cancel"],
            "cancel_build",
            "Cancel the build",
            cancel,
        ),
    ]
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
struct BuildConfig {
    repo_url: String,
    repo_branch: String,
    component_path: String,
    build_template_ref: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    build_template_params: Vec<NamedValue>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Component {
    #[serde(flatten)]
    about: About,
    r#type: String,
    project_name: String,
    org_name: String,
    build_config: BuildConfig,
    /// The specs that `include` asks for: `workload`, and `service`, `webApplication` or `scheduledTask`.
    #[serde(flatten)]
    included: BTreeMap<String, Value>,
}

impl Component {
    fn of(manifest: &Value) -> Self {
        let at = |path| {
            manifest
                .pointer(path)
                .map(text)
                .unwrap_or_default()
                .to_owned()
        };
        let build_config = BuildConfig {
            repo_url: at("/spec/build/repository/url"),
            repo_branch: at("/spec/build/repository/revision/branch"),
            component_path: at("/spec/build/repository/appPath"),
            build_template_ref: at("/spec/build/templateRef/name"),
            build_template_params: decode(&manifest["spec"]["build"]["templateRef"]["parameters"])
                .unwrap_or_default(),
        };
        Self {
            about: About::of(manifest),
            r#type: at("/spec/type"),
            project_name: at("/spec/owner/projectName"),
            org_name: at("/metadata/namespace"),
            build_config,
            included: BTreeMap::new(),
        }
    }
}

/// A kind as the name of a field.
pub fn field_of(kind: Kind) -> String {
    kind.name()[..1].to_lowercase() + &kind.name()[1..]
}

async fn components(call: Call, paging: Paging) -> Result<Page<Component>, Failure> {
    let plane = call.open().await?;
    Ok(paging.of(plane
        .components()?
        .iter()
        .map(|found| Component::of(&plane.manifest(found)))))
}

#[derive(Deserialize, JsonSchema)]
struct Include {
    /// `type`, `workload`, or both with a comma
    include: Option<String>,
}

async fn component(call: Call, Include { include }: Include) -> Result<Component, Failure> {
    let plane = call.open().await?;
    let found = call.component(&plane)?;
    let kinds = include
        .iter()
        .flat_map(|list| list.split(','))
        .flat_map(|word| match word.trim() {
            "type" => &Kind::RUNNABLES[..],
            "workload" => &[Kind::Workload],
            _ => &[],
        });
    let parts = plane.parts(&found, &Vec::from_iter(kinds.copied()));
    let included = parts
        .iter()
        .map(|part| (field_of(part.kind), plane.manifest(part)["spec"].take()))
        .collect();
    Ok(Component {
        included,
        ..Component::of(&plane.manifest(&found))
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(example = json!({ "name": "basket", "type": "Service" }))]
struct NewComponent {
    #[serde(flatten)]
    object: NewObject,
    r#type: String,
    build_config: Option<BuildConfig>,
}

async fn create(call: Call, new: NewComponent) -> Result<Component, Failure> {
    let plane = call.open().await?;
    let planes = objects::stored(&plane, Kind::BuildPlane);
    let has_argo = planes.iter().any(|found| {
        found["status"]["servedKinds"]
            .to_string()
            .contains("argoproj.io")
    });
    let build = new.build_config.filter(|config| !config.repo_url.is_empty()).map(|config| {
        let repository = json!({ "url": config.repo_url, "revision": { "branch": config.repo_branch }, "appPath": config.component_path });
        json!({ "repository": repository, "templateRef": { "engine": (!has_argo).then_some("job"), "name": config.build_template_ref, "parameters": config.build_template_params } })
    });
    let spec = json!({ "owner": { "projectName": call.name("project") }, "type": new.r#type, "build": build });
    Ok(Component::of(
        &new.object
            .create(&call, &plane, Kind::Component, spec)
            .await?,
    ))
}

/// Makes all of its objects, or none if the server would refuse one. One from a repository is built at once.
async fn init(call: Call, blueprint: Blueprint) -> Result<Component, Failure> {
    let plane = call.open().await?;
    let project = call.name("project");
    if plane.named(Kind::Component, &blueprint.name).is_ok() {
        let message = format!(
            "name: the project has a component {} already",
            blueprint.name
        );
        return Err(
            Failure::new(StatusCode::CONFLICT, "COMPONENT_EXISTS", message).in_field("name"),
        );
    }
    let is_marked =
        operations::projects::needs_a_mark(&plane, project, Kind::Component, &blueprint.name);
    let of_type = blueprint
        .is_typed()
        .then(|| operations::types::find(&plane.read, &blueprint.r#type))
        .transpose()?;
    let manifests = blueprint.manifests(
        Some(plane.read.namespace()),
        project,
        is_marked,
        of_type.as_ref(),
    )?;
    for manifest in &manifests {
        Change::creating(manifest.clone())?
            .write(&plane, true)
            .await?;
    }
    let mut stored = Vec::new();
    for manifest in manifests {
        stored.push(objects::create(&call, &plane, manifest).await?);
    }
    let component = Component::of(&stored[0]);
    if !component.build_config.repo_url.is_empty() && !call.dry_run {
        objects::write(
            &call,
            &plane,
            operations::build(&plane, &component.about.name, None, None)?,
        )
        .await?;
    }
    Ok(component)
}

fn stored_workload(call: &Call, plane: &ControlPlane) -> Result<Option<Value>, Failure> {
    Ok(plane
        .parts(&*call.component(plane)?, &[Kind::Workload])
        .first()
        .map(|found| plane.manifest(found)))
}

async fn workload(call: Call, _: Nothing) -> Result<WorkloadSpec, Failure> {
    let found = stored_workload(&call, &call.open().await?)?
        .and_then(|manifest| decode(&manifest["spec"]).ok());
    found.ok_or_else(|| Failure::unknown("workload", "the component has no Workload yet"))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "containers": { "main": { "image": "shop/cart:2" } } }))]
struct NewWorkload {
    /// If it is given, it must be the component of the path
    owner: Option<Owner>,
    #[serde(flatten)]
    template: WorkloadTemplate,
}

async fn set_workload(
    call: Call,
    NewWorkload { owner, template }: NewWorkload,
) -> Result<WorkloadSpec, Failure> {
    let plane = call.open().await?;
    let component = call.component(&plane)?;
    let is_another = |owner: Owner| {
        plane.read.project_name(&owner.project_name)
            != plane.read.project_name(&component.lineage.project)
            || component.names().all(|name| name != owner.component_name)
    };
    if owner.is_some_and(is_another) {
        return Err(Failure::invalid(
            "owner",
            format!("it is not {component}, which the path names"),
        ));
    }
    if template.containers.is_empty() {
        return Err(Failure::invalid("containers", "it is missing"));
    }
    let spec = WorkloadSpec {
        owner: Owner::new(&component.lineage.project, &component.name),
        template,
    };
    let called =
        |end: &str| NewObject::called(names::as_name(&format!("{}-{end}", component.name)));
    let stored = match plane.parts(&component, &[Kind::Workload]).first() {
        Some(current) => {
            let patch = api_types::merge_patch(&plane.manifest(current)["spec"], &json!(spec));
            objects::write(
                &call,
                &plane,
                Change::patching(&plane, current, patch.unwrap_or(json!({})))?,
            )
            .await?
        }
        None => {
            called("workload")
                .create(&call, &plane, Kind::Workload, json!(spec))
                .await?
        }
    };
    let kind = Kind::from_name(text(&plane.manifest(&component)["spec"]["type"]))
        .filter(|kind| Kind::RUNNABLES.contains(kind));
    if let Some(kind) = kind
        && plane.parts(&component, &Kind::RUNNABLES).is_empty()
    {
        let runnable = json!({ "owner": spec.owner, "workloadName": stored["metadata"]["name"] });
        NewObject::called(component.name.clone())
            .create(&call, &plane, kind, runnable)
            .await?;
    }
    Ok(spec)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Build {
    name: String,
    uuid: String,
    component_name: String,
    project_name: String,
    org_name: String,
    /// `latest` for the head of its branch, until that is known.
    commit: String,
    /// `Created`, and then the reason of the condition `BuildCompleted`.
    status: String,
    created_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
}

impl Build {
    fn of(build: &api_types::Build) -> Self {
        let said = build.status.condition(BUILD_COMPLETED).or(build.ready());
        Self {
            name: build.name().into(),
            uuid: build.uid().into(),
            component_name: build.spec.owner.component_name.clone(),
            project_name: build.spec.owner.project_name.clone(),
            org_name: build.org().into(),
            commit: build
                .status
                .details
                .commit
                .clone()
                .or(build.spec.repository.revision.commit.clone())
                .unwrap_or("latest".into()),
            status: said.map_or("Created".into(), |condition| condition.reason.clone()),
            created_at: build
                .metadata
                .creation_timestamp
                .as_ref()
                .map(|time| time.0.to_string())
                .unwrap_or_default(),
            image: build.image().map(String::from),
        }
    }
}

async fn builds(call: Call, paging: Paging) -> Result<Page<Build>, Failure> {
    let plane = call.open().await?;
    Ok(
        paging.of(operations::builds(&plane, &*call.component(&plane)?)
            .iter()
            .map(|build| Build::of(build))),
    )
}

#[derive(Deserialize, JsonSchema)]
struct NewBuild {
    /// A commit's hash; without it, the head of the branch
    commit: Option<String>,
    /// Without it, the component's own
    branch: Option<String>,
    /// The track that gets the image, where the component has several
    track: Option<String>,
}

async fn build(
    call: Call,
    NewBuild {
        commit,
        branch,
        track,
    }: NewBuild,
) -> Result<Build, Failure> {
    let plane = call.open().await?;
    let revision =
        Some(Revision { branch, commit }).filter(|stated| *stated != Revision::default());
    let stored = objects::write(
        &call,
        &plane,
        operations::build(&plane, call.name("component"), revision, track.as_deref())?,
    )
    .await?;
    Ok(Build::of(&decode(&stored).map_err(Failure::unavailable)?))
}

async fn cancel(call: Call, _: Nothing) -> Result<Build, Failure> {
    let plane = call.open().await?;
    let change = operations::cancel_build(&plane, &*call.part(&plane, "Build", &[Kind::Build])?)?;
    let stored = objects::write(&call, &plane, change).await?;
    Ok(Build::of(&decode(&stored).map_err(Failure::unavailable)?))
}
