//! A change of a parameter that decides whether a server can read its data, such as a database's major version.
//!
//! The instance's Release keeps the old values until a Restore has loaded the data with the new ones.

use std::collections::BTreeMap;

use api_types::{
    Json, Object, Problem, Reason, Release, Resource, Restore, RestoreSpec, RestoreStep, labels,
    names,
};
use hierarchy::View;
use serde_json::json;
use validation::Instance;

/// The values of a class's `upgradeOn` parameters.
pub type DataFormat = BTreeMap<String, Json>;

/// An instance whose data is not yet in the format that is asked for.
#[derive(Debug)]
pub struct Upgrade {
    /// The format that its Release must have now.
    pub runs: DataFormat,
    /// The Restore to create, if there is none yet.
    pub start: Option<Restore>,
    /// What the Resource reports meanwhile.
    pub problem: Problem,
}

/// The format of the data of an instance's Release.
pub fn of(release: &Release) -> Option<DataFormat> {
    serde_json::from_str(release.annotation(labels::DATA_FORMAT)?).ok()
}

/// The Resource as it would be with these values in one environment.
pub fn with(view: &View, resource: &Resource, environment: &str, format: &DataFormat) -> Resource {
    let mut resource = resource.clone();
    let mut stated = resource.spec.overrides.keys();
    let own = stated.find(|name| view.is_same_environment(name, environment));
    let own = own.cloned().unwrap_or(environment.into());
    let values = resource.spec.overrides.entry(own).or_default();
    values.extend(format.clone());
    resource
}

/// The upgrade of an instance that has been healthy, if it needs one or is in one.
pub fn upgrade(
    view: &View,
    resource: &Resource,
    release: &Release,
) -> Result<Option<Upgrade>, Problem> {
    let environment = &release.spec.environment_name;
    let wanted = Instance::of(view, resource, environment)?.data_format();
    let Some(runs) = of(release).filter(|runs| runs.keys().eq(wanted.keys())) else {
        return Ok(None);
    };
    let owner = &resource.spec.owner;
    let all = crate::backup::restores(
        view,
        &owner.project_name,
        environment,
        resource.logical_name(),
    );
    if let Some(restore) = all.iter().find(|restore| restore.spec.is_an_upgrade()) {
        return Ok(Some(under_way(restore, runs)));
    }
    if runs == wanted {
        return Ok(None);
    }
    // Any edit of the Resource tries a failed upgrade again.
    let attempt = json!([
        wanted,
        release.uid(),
        release.metadata.generation,
        resource.metadata.generation
    ]);
    let attempt = names::digest(&attempt.to_string(), 6);
    let name = names::limited(
        63,
        &[resource.logical_name(), environment, "upgrade", &attempt],
    );
    if let Some(ended) = view.get::<RestoreSpec>(&name) {
        let message = format!(
            "it still runs with {}, since Restore {name} failed: {}; delete that to try again",
            json!(runs),
            ended
                .status
                .details
                .run
                .failure
                .as_deref()
                .unwrap_or_default()
        );
        return Ok(Some(Upgrade {
            runs,
            start: None,
            problem: Problem::stalled(Reason::UpgradeFailed, message),
        }));
    }
    let spec = RestoreSpec {
        owner: owner.clone(),
        environment: environment.clone(),
        data: resource.logical_name().into(),
        current: true,
        parameters: wanted,
        ..Default::default()
    };
    let restore = Object::new(resource.org(), &name, spec);
    Ok(Some(Upgrade {
        start: Some(restore.clone()),
        ..under_way(&restore, runs)
    }))
}

fn under_way(restore: &Restore, old: DataFormat) -> Upgrade {
    let details = &restore.status.details;
    let has_switched = details.run.failure.is_none()
        && details.step.is_some_and(|step| {
            crate::backup::has_reached(&restore.spec, step, RestoreStep::Switch)
        });
    let progress = restore
        .ready()
        .map_or("waiting for backup-controller", |ready| &ready.message);
    let message = format!(
        "Restore {} upgrades it to {}: {progress}",
        restore.name(),
        json!(restore.spec.parameters)
    );
    Upgrade {
        runs: if has_switched {
            restore.spec.parameters.clone()
        } else {
            old
        },
        start: None,
        problem: Problem::progressing(Reason::UpgradeInProgress, message),
    }
}
