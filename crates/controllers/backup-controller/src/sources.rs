//! Gives each Resource's instance and each volume a BackupSchedule, and each plane with a bucket one for the platform.

use std::time::Duration;

use api_types::{BackupSchedule, BackupScheduleSpec, Kind, Problem, VERSION, items};
use controller_runtime::{Kit, Observed, Observer};
use hierarchy::{Scope, Summary};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use plan::backup;
use serde_json::{Value, json};

/// Starts to observe each kind that has data.
pub fn observe(kit: &mut Kit) {
    for kind in crate::SOURCES {
        kit.observe(kind, Sources);
    }
    for kind in Kind::BINDINGS {
        kit.trim(kind, |binding| {
            binding["spec"]["workloadSpec"] = json!({});
            binding["status"] = json!({});
        });
    }
    kit.trim(Kind::Deployment, keep_claims)
        .trim(Kind::Release, |release| {
            keep_claims(release);
            release["spec"]["resources"] = json!([]);
        });
}

/// Cuts a status down to its conditions and what it says of claims.
fn keep_claims(owner: &mut Value) {
    let status = &owner["status"];
    let records = items(&status["resources"]).iter();
    let claims: Vec<&Value> = records
        .filter(|record| record["kind"] == "PersistentVolumeClaim")
        .collect();
    let conditions = items(&status["conditions"]);
    owner["status"] =
        json!({ "conditions": conditions, "resources": claims, "lost": items(&status["lost"]) });
}

struct Sources;

fn wanted(source: &Observed) -> Result<Vec<BackupSchedule>, Problem> {
    let Observed { read, summary, .. } = source;
    match summary.kind {
        Kind::Resource => {
            backup::schedules_of_resource(read, &read.full_object(summary).unwrap_or_default())
        }
        Kind::DataPlane => Ok(backup::schedule_of_platform(
            &read.full_object(summary).unwrap_or_default(),
        )
        .into_iter()
        .collect()),
        _ => Ok(backup::schedules_of_placement(read, summary)),
    }
}

fn as_owner(source: &Summary) -> OwnerReference {
    OwnerReference {
        api_version: format!("{}/{VERSION}", source.kind.group()),
        kind: source.kind.name().into(),
        name: source.name.clone(),
        uid: source.uid.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    }
}

impl Observer for Sources {
    async fn observe(&self, source: &Observed) -> Result<Option<Duration>, Problem> {
        let Observed {
            read,
            write,
            summary,
            ..
        } = source;
        let wanted = wanted(source)?;
        for mut schedule in wanted.clone() {
            let current = read.get::<BackupScheduleSpec>(schedule.name());
            if let Some(current) = &current {
                // Of two Bindings in one environment, only one runs.
                if current
                    .controller()
                    .is_some_and(|maker| maker.name != summary.name)
                {
                    continue;
                }
                schedule.metadata.clone_from(&current.metadata);
            }
            schedule.metadata.owner_references = Some(vec![as_owner(summary)]);
            schedule.add_labels(summary.lineage.labels());
            write.ensure(current.as_deref(), &schedule).await?;
        }
        let lineage = &summary.lineage;
        let siblings = match summary.kind {
            Kind::DataPlane => Scope::organization(),
            Kind::Resource => Scope::project(&read.project_name(&lineage.project)),
            _ => Scope::component(&read.project_name(&lineage.project), &lineage.component),
        };
        for made in read.spec_only().summaries(Kind::BackupSchedule, &siblings) {
            let is_own = made.controller.as_ref() == Some(&summary.uid);
            if is_own && wanted.iter().all(|schedule| schedule.name() != made.name) {
                write.delete(&made).await?;
            }
        }
        Ok(None)
    }
}
