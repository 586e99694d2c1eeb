//! An installation as objects for git, and the Secrets that may not go there.

use anyhow::Result;
use api_types::DEFAULT;
use serde_json::Value;

use super::{organization, releases, survey::Survey, wishes::Wishes};
use crate::{
    charts::Charts,
    cluster::Cluster,
    defaults,
    output::{Format, note, say},
};

/// All objects for an empty cluster, in the order of an installation.
fn render(wishes: &Wishes) -> Result<Vec<Value>> {
    let planned = releases::plan(wishes, &Survey::default())?;
    let charts = Charts::unpack()?;
    let mut all = Vec::new();
    for release in &planned {
        let namespace = defaults::namespace(&release.namespace);
        if !all.contains(&namespace) {
            all.push(namespace);
        }
        all.extend(charts.render(release.chart, &release.namespace, &release.values)?);
    }
    all.extend(defaults::of(DEFAULT));
    all.extend(organization::planes(
        wishes,
        releases::of_the_plane(&planned).unwrap_or(&Value::Null),
    ));
    Ok(all)
}

/// `--print`.
pub fn objects(
    wishes: &Wishes,
    gateway_definitions: impl FnOnce() -> Result<Vec<Value>>,
) -> Result<bool> {
    let mut all = render(wishes)?;
    all.retain(|object| object["kind"] != "Secret");
    if Survey::default().needs_a_gateway(wishes) {
        all.splice(..0, gateway_definitions()?);
    }
    Format::Yaml.print_objects(&all)?;
    note(
        "The Secrets are left out. Make them with the same command, with --only-secrets in place of --print.",
    );
    Ok(true)
}

/// `--only-secrets`. Those that exist stay, so that no authority changes.
pub async fn make_secrets(cluster: &Cluster, wishes: &Wishes) -> Result<bool> {
    for object in render(wishes)? {
        if object["kind"] == "Secret" || object["kind"] == "Namespace" {
            cluster.create_missing(&object).await?;
        }
    }
    organization::store_credential(cluster, &wishes.namespace).await?;
    say("The Secrets are there.");
    Ok(true)
}
