//! `pavane migrate`.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use api_types::{BuildPlaneSpec, DataPlaneSpec, Name};
use kube::Client;
use operations::{
    ControlPlane,
    migration::{self, Finding, Survey},
    refused,
};
use serde_json::json;

use crate::{
    cluster::Target,
    output::{Format, either, note, records, table},
};

const TIMEOUT: Duration = Duration::from_secs(60);
const COLUMNS: &[&str] = &[
    "organization",
    "component",
    "environment",
    "change",
    "breaks",
    "detail",
];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The last step: list the former hosts and drop them, and isolate the namespaces that OpenChoreo made
    #[arg(long)]
    finish: bool,
    /// The way back, once Pavane's services are uninstalled: take its finalizers off every object
    #[arg(long, conflicts_with = "finish")]
    revert: bool,
    /// Finish though a connection would be cut
    #[arg(long, requires = "finish")]
    force: bool,
    /// Your kubeconfig's context for a plane, given by its name or its server; repeatable [default: the one that leads to the plane's server]
    #[arg(long, value_name = "PLANE=CONTEXT", value_parser = plane_context)]
    plane: Vec<(String, String)>,
    /// The namespace of Pavane's services
    #[arg(long, default_value = "pavane-system", value_name = "NAMESPACE")]
    system_namespace: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

fn plane_context(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(plane, context)| (plane.into(), context.into()))
        .ok_or("write PLANE=CONTEXT")
}

/// `planes` are names and servers. Organizations often give their planes one name, and a context leads to one cluster.
fn contexts_by_server(
    flags: &[(String, String)],
    planes: &[(&str, &str)],
) -> Result<BTreeMap<String, String>> {
    let mut contexts = BTreeMap::new();
    for (plane, context) in flags {
        let named = planes
            .iter()
            .filter(|(name, server)| name == plane || server == plane);
        let servers = Vec::from_iter(BTreeSet::from_iter(named.map(|(_, server)| *server)));
        match servers[..] {
            [] => bail!("--plane {plane}: no plane has that name or server"),
            [server] => contexts.insert(server.to_owned(), context.clone()),
            _ => bail!(
                "--plane {plane}: the planes of that name are at {}; write --plane SERVER=CONTEXT",
                servers.join(" and ")
            ),
        };
    }
    Ok(contexts)
}

impl Args {
    /// Reports on the takeover, or reverts it.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        if self.revert {
            let count = migration::revert(&cluster.client, &self.system_namespace).await?;
            return either(
                self.output,
                &json!({ "released": count }),
                format!("{count} objects had a finalizer of Pavane's, and none has now."),
            );
        }
        let checked =
            tokio::time::timeout(TIMEOUT, migration::check_version(&cluster.client)).await;
        checked
            .context("no answer")
            .flatten()
            .with_context(|| cluster.server())?;
        // CRDs are the whole cluster's, so a takeover is of every organization.
        let control = cluster.watch("").await?;
        let findings =
            migration::foresee(control.manifests(), &self.surveys(target, &control).await?);
        if self.finish {
            return self.finish(&control, &findings).await;
        }
        let mut commands =
            migration::remaining_commands(&cluster.client, &self.system_namespace).await?;
        let is_unfinished = !commands.is_empty() || !migration::former_hosts(&control).is_empty();
        if is_unfinished {
            commands.extend(["pavane check", "pavane migrate --finish"].map(String::from));
        }
        let breaking = findings.iter().filter(|finding| finding.breaks).count();
        let components = control.store.summaries(api_types::Kind::Component).len();
        let mut text = format!(
            "{components} components: {} changes, of which {breaking} would break something.\n",
            findings.len()
        );
        if !findings.is_empty() {
            text = format!("{}\n\n{text}", table(COLUMNS, &findings));
        }
        if is_unfinished {
            text += &format!(
                "\nWhat is left{}:\n  {}",
                if breaking > 0 {
                    ", once nothing would"
                } else {
                    ""
                },
                commands.join("\n  ")
            );
        }
        either(
            self.output,
            &json!({ "findings": findings, "commands": commands }),
            text,
        )
        .map(|_| breaking == 0)
    }

    async fn surveys(
        &self,
        target: &Target,
        control: &ControlPlane,
    ) -> Result<BTreeMap<Name, Survey>> {
        let data = control.read.everywhere::<DataPlaneSpec>();
        let build = control.read.everywhere::<BuildPlaneSpec>();
        let planes = data
            .iter()
            .map(|plane| (plane.name(), plane.spec.kubernetes_cluster.server.as_str()));
        let planes = planes.chain(
            build
                .iter()
                .map(|plane| (plane.name(), plane.spec.kubernetes_cluster.server.as_str())),
        );
        let contexts = contexts_by_server(&self.plane, &Vec::from_iter(planes))?;
        let reach = async |server: &str| -> Result<Client> {
            let cluster = match contexts.get(server) {
                Some(context) => {
                    Target {
                        context: Some(context.clone()),
                        ..target.clone()
                    }
                    .connect()
                    .await?
                }
                None => target
                    .connect_to(server)
                    .await
                    .with_context(|| format!("pass --plane {server}=CONTEXT"))?,
            };
            let answered = tokio::time::timeout(TIMEOUT, cluster.client.apiserver_version()).await;
            answered
                .context("no answer")?
                .map_err(refused)
                .with_context(|| cluster.server())?;
            Ok(cluster.client)
        };
        let mut surveys = BTreeMap::new();
        for plane in &data {
            let name = Name::of(&plane.metadata);
            let survey = async {
                Survey::take(
                    &reach(&plane.spec.kubernetes_cluster.server).await?,
                    &plane.spec,
                )
                .await
            };
            surveys.insert(
                name.clone(),
                survey
                    .await
                    .with_context(|| format!("can't read DataPlane {name}"))?,
            );
        }
        for plane in &build {
            let reached = reach(&plane.spec.kubernetes_cluster.server).await;
            reached
                .with_context(|| format!("can't read BuildPlane {}", Name::of(&plane.metadata)))?;
        }
        Ok(surveys)
    }

    async fn finish(&self, control: &ControlPlane, findings: &[Finding]) -> Result<bool> {
        let cut = Vec::from_iter(
            findings
                .iter()
                .filter(|finding| finding.change == "connection"),
        );
        ensure!(
            self.force || cut.is_empty(),
            "nothing is changed, since connections would be cut; --force goes ahead\n{}",
            table(COLUMNS, &cut)
        );
        let former = migration::former_hosts(control);
        let row = |(binding, hosts): &(std::sync::Arc<hierarchy::Summary>, _)| json!({ "organization": binding.namespace, "component": binding.lineage.component, "environment": binding.lineage.environment, "dropped": hosts });
        let rows = Vec::from_iter(former.iter().map(row));
        migration::finish(control).await?;
        note("The former hosts stop answering, and every project's namespaces are isolated.");
        records(
            self.output,
            &["organization", "component", "environment", "dropped"],
            &rows,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_context_is_given_to_one_cluster_only() {
        let planes = [
            ("default", "https://a"),
            ("default", "https://b"),
            ("edge", "https://c"),
            ("edge", "https://c"),
        ];
        let chosen = |plane: &str| contexts_by_server(&[(plane.into(), "mine".into())], &planes);
        for (plane, server) in [("edge", "https://c"), ("https://b", "https://b")] {
            assert_eq!(
                chosen(plane).unwrap(),
                [(server.into(), "mine".into())].into()
            );
        }
        for (plane, cause) in [
            ("default", "are at https://a and https://b"),
            ("egde", "no plane has that name"),
        ] {
            assert!(
                chosen(plane).unwrap_err().to_string().contains(cause),
                "{plane}"
            );
        }
    }
}
