//! Helm, on the user's cluster.

use std::{ffi::OsString, process::Command};

use anyhow::{Context, Result};
use api_types::text;
use regex::Regex;
use sandbox::{output, programs};
use serde_json::Value;

use super::releases::{self, Release};
use crate::{charts::Charts, cluster::Target};

/// Runs it with the charts that are built in.
pub struct Helm {
    charts: Charts,
    connection: Vec<OsString>,
    /// Helm 4 refuses to write a field that somebody else has, unless it is told to. Helm 3 just writes it.
    forcing: &'static [&'static str],
}

impl Helm {
    /// It connects as `target` does.
    pub fn new(target: &Target) -> Result<Self> {
        let flags = [
            (
                "--kubeconfig",
                target.kubeconfig.clone().map(OsString::from),
            ),
            ("--kube-context", target.context.clone().map(OsString::from)),
            ("--kube-as-user", target.as_user.clone().map(OsString::from)),
        ];
        let groups = target
            .as_group
            .iter()
            .map(|group| ("--kube-as-group", Some(group.into())));
        let given = flags
            .into_iter()
            .chain(groups)
            .filter_map(|(flag, value)| Some([flag.into(), value?]));
        let version = output(Command::new(programs::find("helm")?).args(["version", "--short"]))?;
        Ok(Self {
            forcing: if version.starts_with("v3") {
                &[]
            } else {
                &["--server-side=true", "--force-conflicts"]
            },
            charts: Charts::unpack()?,
            connection: given.flatten().collect(),
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        output(
            Command::new(programs::find("helm")?)
                .args(arguments)
                .args(&self.connection),
        )
    }

    fn run_on(&self, release: &Release, arguments: &[&str]) -> Result<String> {
        self.run(
            &[
                arguments,
                &[&release.name, "--namespace", &release.namespace],
            ]
            .concat(),
        )
    }

    /// The releases of Pavane's charts in all namespaces, with the values that they were given.
    pub fn installed(&self) -> Result<Vec<Release>> {
        let states = ["--deployed", "--failed", "--pending", "--uninstalling"];
        let listed = self.run(
            &[
                &["list", "--all-namespaces", "--max=10000", "--output=json"],
                &states[..],
            ]
            .concat(),
        )?;
        // Other projects have a chart named gateway or crds too.
        let ours = Regex::new(r#"pavane\.dev|pavane:gateway|part-of"?: ?"?pavane"#)?;
        let mut all = Vec::new();
        for found in serde_json::from_str::<Vec<Value>>(&listed).context("helm list")? {
            let is_its_chart = |chart: &&str| {
                let version = text(&found["chart"]).strip_prefix(&format!("{chart}-"));
                version.is_some_and(|version| version.starts_with(char::is_numeric))
            };
            let Some(chart) = releases::charts().find(is_its_chart) else {
                continue;
            };
            let mut release = Release {
                name: text(&found["name"]).into(),
                namespace: text(&found["namespace"]).into(),
                chart,
                ..Default::default()
            };
            if ours.is_match(&self.run_on(&release, &["get", "manifest"])?) {
                release.values = serde_json::from_str(
                    &self.run_on(&release, &["get", "values", "--output=json"])?,
                )?;
                all.push(release);
            }
        }
        Ok(all)
    }

    /// Refuses values that the chart does not take.
    pub fn check(&self, release: &Release) -> Result<()> {
        let rendered = self
            .charts
            .render(release.chart, &release.namespace, &release.values);
        rendered
            .map(drop)
            .with_context(|| format!("the values of {}", release.name))
    }

    /// Writes a release's objects, and does not wait for its pods.
    pub fn apply(&self, release: &Release) -> Result<()> {
        // An install refuses to replace a stranger's release of this name.
        let verb: &[&str] = if release.is_new {
            &["install"]
        } else {
            &["upgrade", "--install"]
        };
        let arguments = [verb, &["--namespace", &release.namespace, &release.name]].concat();
        let mut helm = self
            .charts
            .helm(&arguments, release.chart, &release.values)?;
        output(helm.args(self.forcing).args(&self.connection)).map(drop)
    }

    /// Goes back to a revision.
    pub fn roll_back(&self, release: &Release, revision: &str) -> Result<()> {
        let arguments = [
            "rollback",
            &release.name,
            revision,
            "--namespace",
            &release.namespace,
        ];
        self.run(&[&arguments, self.forcing].concat()).map(drop)
    }

    /// Removes a release.
    pub fn uninstall(&self, release: &Release) -> Result<()> {
        self.run_on(release, &["uninstall"]).map(drop)
    }
}
