//! Backups and restores. [`super::dumps`] has the two routes that carry a dump.

use api_types::BackupCause;
use axum::http::Method;
use operations::backups::{self, Listed, Schedule, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Call, Operation, PROJECT,
    changes::{Asked, Changed},
};
use crate::Failure;

pub(super) const IN_AN_ENVIRONMENT: &str =
    "/orgs/{org}/projects/{project}/environments/{environment}";

/// The operations on backups.
pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [PROJECT, "/backupschedules"],
            "list_backup_schedules",
            "Show how each Resource and volume is backed up",
            schedules,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/backups"],
            "list_backups",
            "List the backups",
            list,
        ),
        Operation::new(
            Method::POST,
            [IN_AN_ENVIRONMENT, "/backups"],
            "create_backup",
            "Back up now",
            create,
        )
        .creating(),
        Operation::new(
            Method::POST,
            [IN_AN_ENVIRONMENT, "/restores"],
            "restore_backup",
            "Restore",
            restore,
        )
        .creating(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// Only this environment
    environment: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = serde_json::json!({ "data": "db" }))]
struct Data {
    /// The Resource, the component, or component/volume
    data: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = serde_json::json!({ "data": "db" }))]
struct Restore {
    #[serde(flatten)]
    data: Data,
    #[serde(flatten)]
    source: Source,
}

async fn schedules(call: Call, filter: Filter) -> Result<Vec<Schedule>, Failure> {
    Ok(backups::schedules(
        &call.open().await?,
        filter.environment.as_deref(),
    )?)
}

async fn list(call: Call, filter: Filter) -> Result<Vec<Listed>, Failure> {
    Ok(backups::list(
        &call.open().await?,
        None,
        filter.environment.as_deref(),
    )?)
}

async fn create(call: Call, asked: Asked<Data>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = backups::create(
        &plane,
        &asked.own.data,
        call.name("environment"),
        BackupCause::Manual,
    )?;
    asked.make(&call, &plane, change, Value::Null).await
}

async fn restore(call: Call, asked: Asked<Restore>) -> Result<Changed, Failure> {
    let plane = call.open().await?;
    let change = backups::restore(
        &plane,
        &asked.own.data.data,
        call.name("environment"),
        &asked.own.source,
    )?;
    asked.make(&call, &plane, change, Value::Null).await
}
