//! A project's access, Secrets' keys and Resources; a component's name and source; and deleting each.

use api_types::audit::{Action, Entry};
use api_types::{Kind, Role};
use axum::http::Method;
use operations::{
    Source,
    projects::{self, Member},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    COMPONENT, Call, Operation, PROJECT,
    changes::{Asked, Changed},
    objects,
};
use crate::Failure;

/// These operations.
pub fn all() -> Vec<Operation> {
    [
        Operation::new(
            Method::POST,
            [PROJECT, "/access"],
            "set_role",
            "Give a role",
            set_role,
        ),
        Operation::new(
            Method::DELETE,
            [PROJECT, "/access"],
            "remove_role",
            "Take the role away",
            remove_role,
        ),
        Operation::new(
            Method::POST,
            [PROJECT, "/secrets"],
            "set_secret_key",
            "Set a secret",
            set_key,
        ),
        Operation::new(
            Method::POST,
            [PROJECT, "/resources"],
            "create_resource",
            "New Resource",
            create,
        )
        .creating(),
        Operation::new(
            Method::POST,
            [COMPONENT, "/repository"],
            "set_repository",
            "Set the repository",
            set_source,
        ),
        Operation::new(
            Method::POST,
            [COMPONENT, "/name"],
            "rename",
            "Rename",
            rename,
        ),
    ]
    .into_iter()
    .chain(deletions())
    .collect()
}

fn deletions() -> [Operation; 4] {
    [
        Operation::new(
            Method::DELETE,
            [PROJECT, "/kept-data"],
            "delete_kept_data",
            "Delete kept data",
            purge,
        ),
        Operation::new(
            Method::DELETE,
            [PROJECT, ""],
            "delete_project",
            "Delete the project",
            |call, asked| remove(call, asked, Kind::Project, "project"),
        ),
        Operation::new(
            Method::DELETE,
            [COMPONENT, ""],
            "delete_component",
            "Delete the component",
            |call, asked| remove(call, asked, Kind::Component, "component"),
        ),
        Operation::new(
            Method::DELETE,
            [PROJECT, "/resources/{resource}"],
            "delete_resource",
            "Delete the Resource",
            |call, asked| remove(call, asked, Kind::Resource, "resource"),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "role": "viewer", "user": "oidc:lead@example.com" }))]
struct Grant {
    #[serde(flatten)]
    member: Member,
    /// It takes the place of the one that they have
    role: Role,
}

async fn set_role(call: Call, Grant { member, role }: Grant) -> Result<(), Failure> {
    let plane = call.open().await?;
    let change = projects::set_role(&plane, call.name("project"), &member, Some(role))?;
    objects::write(&call, &plane, change).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "user": "oidc:lead@example.com" }))]
struct Leaver {
    #[serde(flatten)]
    member: Member,
}

async fn remove_role(call: Call, Leaver { member }: Leaver) -> Result<(), Failure> {
    let plane = call.open().await?;
    let change = projects::set_role(&plane, call.name("project"), &member, None)?;
    objects::write(&call, &plane, change).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "secret": "payments", "key": "token", "secretValue": "s3cret" }))]
#[serde(rename_all = "camelCase")]
struct Key {
    /// The Secret's name
    secret: String,
    /// One of its keys; the others stay as they are
    key: String,
    /// It is never shown again
    secret_value: String,
    /// Without it, for all environments
    environment: Option<String>,
}

async fn set_key(call: Call, asked: Key) -> Result<(), Failure> {
    let which = operations::secrets::Which {
        project: call.name("project"),
        name: &asked.secret,
        environment: asked.environment.as_deref(),
        dry_run: call.dry_run,
    };
    let data = [(
        asked.key.clone(),
        k8s_openapi::ByteString(asked.secret_value.clone().into()),
    )];
    Ok(which.set(&call.open().await?, data.into()).await?)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "name": "cache", "className": "valkey" }))]
#[serde(rename_all = "camelCase")]
struct NewResource {
    /// Lower-case letters, digits and -
    name: String,
    /// What it is, such as postgres or valkey
    class_name: String,
}

async fn create(call: Call, new: NewResource) -> Result<(), Failure> {
    let plane = call.open().await?;
    let change = projects::new_resource(&plane, call.name("project"), &new.name, &new.class_name)?;
    objects::write(&call, &plane, change).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "url": "https://git.example.com/shop.git" }))]
struct Repository {
    #[serde(flatten)]
    source: Source,
}

async fn set_source(call: Call, asked: Asked<Repository>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = operations::set_source(&plane, call.name("component"), &asked.own.source)?;
    asked.make(&call, &plane, change, Value::Null).await
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "name": "basket" }))]
struct NewName {
    /// The old one goes on working, and no address changes
    name: String,
}

async fn rename(call: Call, NewName { name }: NewName) -> Result<(), Failure> {
    Ok(operations::rename(
        &call.open().await?,
        call.name("component"),
        &name,
        call.dry_run,
    )
    .await?)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "confirm": "cart" }))]
struct Confirmed {
    /// Type its name. It goes from every environment, with all that is below it; data is kept unless its deletionPolicy is Delete
    confirm: String,
}

async fn remove(call: Call, asked: Confirmed, kind: Kind, part: &str) -> Result<(), Failure> {
    let plane = call.open().await?;
    let object = plane.named(kind, call.name(part))?;
    Ok(projects::delete(&plane, &object, &asked.confirm, call.dry_run).await?)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = json!({ "owner": "old", "environment": "development", "confirm": "old" }))]
struct KeptData {
    /// The deleted Resource, or the component whose volumes were dropped
    owner: String,
    /// The environment whose data goes
    environment: String,
    /// Type the owner's name again. Only a backup can bring the data back
    confirm: String,
}

async fn purge(
    call: Call,
    KeptData {
        owner,
        environment,
        confirm,
    }: KeptData,
) -> Result<Vec<String>, Failure> {
    if confirm != owner {
        return Err(Failure::invalid(
            "confirm",
            format!("type {owner} to delete its data"),
        ));
    }
    let plane = call.open().await?;
    let purge =
        operations::purge::purge(&plane, call.name("project"), &owner, &environment).await?;
    let client = call
        .caller
        .reach_as_developer(&plane, &purge.server, &purge.namespace)
        .await?;
    let mut deleted = Vec::new();
    for kept in purge.find(&client, true).await? {
        kept.delete(call.dry_run).await?;
        let entry = Entry {
            environment: Some(environment.clone()),
            kind: Some(kept.kind.to_string()),
            name: Some(kept.name.clone()),
            ..call
                .entry(Action::Delete, format!("kept data of {owner}"))
                .await?
        };
        call.record(&entry).await?;
        deleted.push(format!("{} {}", kept.kind, kept.name));
    }
    Ok(deleted)
}
