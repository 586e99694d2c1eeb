//! A change to one object: shown, confirmed, written, and followed.

use std::{io::IsTerminal, time::Duration};

use anyhow::{Context, Result, bail};
use api_types::{Kind, Remedy, duration};
use controller_kit::Writer;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};

use crate::{
    cluster::MANAGER,
    manifests::outline,
    output::{difference, note, printable, say},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Change {
    /// Show the change and have the server check it, but do not make it
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first; without a terminal nothing is asked anyway
    #[arg(short, long)]
    yes: bool,
    /// Do not follow the change
    #[arg(long)]
    no_wait: bool,
    /// How long to follow it; exits 1 after that [default: 5m, or 1h for a build]
    #[arg(long, value_parser = duration::parse)]
    timeout: Option<Duration>,
}

impl Change {
    /// `old` is null for a new object.
    pub async fn make(&self, view: &View, old: &Value, new: Value) -> Result<bool> {
        let about = outline(&new).context("the object can't be read")?;
        let [before, after] = [old, &new].map(|manifest| manifest.get("spec").map(|spec| json!({ "spec": spec })));
        let shown = difference(&about.to_string(), before.as_ref(), after.as_ref())?;
        let mut written = old.clone();
        if shown.is_empty() {
            say(format!("{about} is as asked already."));
        } else {
            say(shown);
            if !(self.yes || self.dry_run) && std::io::stdin().is_terminal() && !confirmed()? {
                bail!("nothing was changed");
            }
            let (api, object) = (view.cluster.api(about.kind), serde_json::from_value::<DynamicObject>(new)?);
            let params = PostParams { dry_run: self.dry_run, field_manager: Some(MANAGER.into()) };
            written = json!(match old.is_null() {
                true => Writer::call(format!("create {about}"), api.create(&params, &object)).await?,
                false => Writer::call(format!("update {about}"), replace_spec(&api, &params, old, object)).await?,
            });
        }
        if self.dry_run {
            note("Nothing was changed: this is a dry run.");
        } else if !self.no_wait {
            let timeout =
                self.timeout.unwrap_or(Duration::from_secs(if about.kind == Kind::Build { 3600 } else { 300 }));
            follow(view, &written, rest_of(&written["spec"]).as_deref(), timeout).await?;
        }
        Ok(true)
    }
}

/// Writes over any newer status, but not over a spec that has changed since it was shown.
async fn replace_spec(
    api: &kube::Api<DynamicObject>,
    params: &PostParams,
    old: &Value,
    new: DynamicObject,
) -> kube::Result<DynamicObject> {
    let patch = json!([
        { "op": "test", "path": "/metadata/generation", "value": old["metadata"]["generation"] },
        { "op": "add", "path": "/spec", "value": new.data["spec"] },
        { "op": "add", "path": "/metadata/annotations", "value": new.metadata.annotations.unwrap_or_default() },
    ]);
    let params = kube::api::PatchParams {
        dry_run: params.dry_run,
        field_manager: params.field_manager.clone(),
        ..Default::default()
    };
    let patch = serde_json::from_value(patch).map_err(kube::Error::SerdeError)?;
    api.patch(&new.metadata.name.unwrap_or_default(), &params, &kube::api::Patch::Json::<()>(patch)).await
}

fn confirmed() -> Result<bool> {
    note("Go ahead? [y/N]");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

async fn follow(view: &View, written: &Value, rest: Option<&str>, timeout: Duration) -> Result<()> {
    let about = outline(written).context("the object can't be read")?;
    let (deadline, mut last) = (tokio::time::Instant::now() + timeout, String::new());
    loop {
        let seen = view.manifest(&about);
        let is_ours = seen["metadata"]["generation"].as_i64() >= written["metadata"]["generation"].as_i64();
        if let Some(now) = outline(&seen).filter(|_| is_ours) {
            let message = now.ready.as_ref().map(|ready| printable(&ready.message)).unwrap_or_default();
            match now.readiness() {
                Err(problem) if problem.remedy == Remedy::Edit => {
                    // It may quote a program's output.
                    bail!("{}: {}", problem.reason, Vec::from_iter(problem.message.lines().map(printable)).join("\n  "))
                }
                Err(problem) if Some(problem.reason.as_str()) != rest => {
                    if problem.message != last {
                        note(format!("… {}", printable(&problem.message)));
                    }
                    last = problem.message;
                }
                _ => {
                    say(format!("{about}: {message}"));
                    return Ok(());
                }
            }
        }
        tokio::time::timeout_at(deadline, view.change())
            .await
            .ok()
            .with_context(|| format!("not done after {timeout:?}: {}", printable(&last)))?;
    }
}

/// The reason that an object with this spec ends with, if it is not meant to run.
fn rest_of(spec: &Value) -> Option<String> {
    Some(api_types::decode::<api_types::ReleaseState>(&spec["releaseState"]).ok()?.check_active().err()?.reason)
}
