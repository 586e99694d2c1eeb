//! The charts that are built in, and Helm to render them.

use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use sandbox::{output, programs, write_private};
use serde_json::Value;
use tempfile::TempDir;

use crate::manifests;

static CHARTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../../charts");

/// The namespace of the chart `gateway`, which the projects' network policy admits.
pub const GATEWAY_NAMESPACE: &str = "traefik";
/// The default namespace of the chart `data-plane`'s objects.
pub const PLANE_NAMESPACE: &str = "openchoreo-data-plane";

/// The values of the chart `data-plane` for Traefik's usual entry points.
pub fn for_traefik() -> Value {
    serde_json::json!({ "public": { "port": 8443, "httpPort": 8000 }, "organization": { "port": 8444 } })
}

/// A DataPlane's `prometheus` for that of the chart `data-plane` in a namespace.
pub fn prometheus_in(namespace: &str) -> Value {
    serde_json::json!({ "url": format!("http://prometheus.{namespace}:9090"), "onPlane": true })
}

/// The charts, in a private folder that goes when this is dropped.
pub struct Charts {
    folder: TempDir,
}

impl Charts {
    /// Writes them out.
    pub fn unpack() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        CHARTS.extract(&folder)?;
        Ok(Self { folder })
    }

    /// Helm, with these first arguments, then the chart and its values.
    pub fn helm(&self, arguments: &[&str], chart: &str, values: &Value) -> Result<Command> {
        let file = self.folder.path().join(format!("{chart}.json"));
        write_private(&file, values.to_string())?;
        let mut helm = Command::new(programs::find("helm")?);
        helm.args(arguments).arg(self.folder.path().join(chart));
        helm.arg("--values").arg(file);
        Ok(helm)
    }

    /// A chart's objects, as a cluster with nothing in it would get them.
    pub fn render(&self, chart: &str, namespace: &str, values: &Value) -> Result<Vec<Value>> {
        let arguments = [
            "template",
            "--kube-version=1.34.0",
            "--api-versions=openchoreo.dev/v1alpha1",
            "--namespace",
            namespace,
            chart,
        ];
        let rendered = output(&mut self.helm(&arguments, chart, values)?)?;
        let parsed = manifests::parse(&format!("charts/{chart}"), &rendered)?;
        Ok(parsed.into_iter().map(|manifest| manifest.value).collect())
    }
}
