//! The manifests of a folder's component: the file's, or the stored ones, or new ones, with the flags and the Procfile laid over them.

use anyhow::{Context, Result, ensure};
use api_types::{Kind, items, labels, names, text};
use operations::{ControlPlane, Reach};
use render::expansion::escape;
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    folder::{Folder, MANIFESTS, dockerfile, shell_command},
    import, manifests,
    output::yaml,
};

/// What a component can be given.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Addition {
    /// A PostgreSQL database, as `DATABASE_URL`
    Postgres,
}

/// What the user has stated. The rest stays as it is.
#[derive(Debug, Default, clap::Args)]
#[group(skip)]
pub struct Wishes {
    /// The component [default: that of the folder's pavane.yaml, or else the folder's name]
    #[arg(long)]
    pub name: Option<String>,
    /// The port that the program listens on, which it gets as PORT [default: the Dockerfile's EXPOSE, or 8080]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    pub port: Option<u16>,
    /// Who may reach it [default: organization]
    #[arg(long)]
    pub expose: Option<Reach>,
    /// Give it this; repeatable
    #[arg(long, value_name = "WHAT")]
    pub with: Vec<Addition>,
}

/// The objects, with one Component among them.
pub struct Manifests {
    objects: Vec<Value>,
    /// What the file holds, if there is one.
    saved: Option<Vec<Value>>,
    /// Whether they are those of a component that this folder has never deployed.
    pub are_adopted: bool,
}

fn new(target: &Target, name: &str) -> Vec<Value> {
    let naming = target.naming(name, true);
    let runnable = json!({ "owner": naming.owner(), "workloadName": naming.object_name(), "exposeLevel": "Organization" });
    vec![
        naming.component("WebApplication", None),
        naming.object("WebApplication", runnable),
    ]
}

/// What the folder's file holds, if that is valid, and for this organization.
fn saved(folder: &Folder, plane: Option<&ControlPlane>) -> Result<Vec<Value>> {
    let all = manifests::parse(MANIFESTS, &folder.text(MANIFESTS)?)?;
    let faults = |found: &manifests::Manifest| {
        Vec::from_iter(
            found
                .schema_errors()
                .iter()
                .map(|fault| format!("{}: {fault}", found.locate(fault))),
        )
    };
    let faults = Vec::from_iter(all.iter().flat_map(faults));
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    for found in &all {
        if let (Some(stated), Some(plane)) = (found.value["metadata"]["namespace"].as_str(), plane)
        {
            let own = plane.read.namespace();
            ensure!(
                stated == own,
                "{MANIFESTS} is for the organization {stated}, not {own}; pass -n {stated}"
            );
        }
    }
    Ok(all.into_iter().map(|found| found.value).collect())
}

/// The Component of this name and what runs it, as somebody would write them.
fn stored(plane: &ControlPlane, project: &str, name: &str) -> Option<Vec<Value>> {
    let component = plane
        .read
        .resolve(Kind::Component, &hierarchy::Scope::project(project), name)
        .ok()?;
    let runnables = plane.parts(&component, &Kind::RUNNABLES);
    let plain = |found: &std::sync::Arc<hierarchy::Summary>| {
        let whole = plane.manifest(found);
        let metadata = json!({ "name": found.name, "labels": whole["metadata"]["labels"] });
        render::tidy(
            json!({ "apiVersion": whole["apiVersion"], "kind": whole["kind"], "metadata": metadata, "spec": whole["spec"] }),
        )
    };
    Some(
        [&component]
            .into_iter()
            .chain(&runnables)
            .map(plain)
            .collect(),
    )
}

/// Whether it is a Component that has a `componentType`, and so an `application` of its own.
fn is_typed(object: &Value) -> bool {
    object["spec"]["componentType"].is_object()
}

/// Puts an entry into a list, in place of one that `is_it` picks.
fn set_entry(list: &mut Value, entry: Value, is_it: impl Fn(&Value) -> bool) {
    let mut entries = items(list).to_vec();
    match entries.iter_mut().find(|found| is_it(found)) {
        Some(found) => *found = entry,
        None => entries.push(entry),
    }
    *list = entries.into();
}

impl Manifests {
    /// With no `plane`, no stored component is looked for.
    pub fn of(
        folder: &Folder,
        target: &Target,
        plane: Option<&ControlPlane>,
        wishes: &Wishes,
    ) -> Result<Self> {
        let name = wishes.name.clone().unwrap_or(folder.name());
        ensure!(
            names::is_dns_label(&name),
            "--name: {name:?} is not a name; use lower-case letters, digits and -"
        );
        let saved = folder
            .has(MANIFESTS)
            .then(|| saved(folder, plane))
            .transpose()?;
        let stored = plane
            .filter(|_| saved.is_none())
            .and_then(|plane| stored(plane, target.offline_project(), &name));
        let are_adopted = stored.is_some();
        let mut all = Self {
            objects: saved
                .clone()
                .or(stored)
                .unwrap_or_else(|| new(target, &name)),
            saved,
            are_adopted,
        };
        let components = all
            .objects
            .iter()
            .filter(|found| found["kind"] == "Component")
            .count();
        ensure!(
            components == 1,
            "{MANIFESTS}: it must have exactly one Component; delete it to start anew"
        );
        for (flag, stated, own) in [
            ("name", &wishes.name, all.name()),
            ("project", &target.project, all.project()),
        ] {
            ensure!(
                stated.as_ref().is_none_or(|stated| *stated == own),
                "--{flag}: {MANIFESTS} is for {own}; edit it, or delete it to start anew"
            );
        }
        let target = Target {
            project: Some(all.project()),
            ..target.clone()
        };
        all.add_build(folder, plane, wishes.port)?;
        if let Some(reach) = wishes.expose {
            all.expose(reach)?;
        }
        for Addition::Postgres in &wishes.with {
            all.add_postgres(&target);
        }
        all.add_procfile(&folder.procfile()?)?;
        Ok(all)
    }

    fn component(&self) -> &Value {
        self.objects
            .iter()
            .find(|found| found["kind"] == "Component")
            .unwrap_or(&Value::Null)
    }

    fn build(&mut self) -> &mut Value {
        let index = self
            .objects
            .iter()
            .position(|found| found["kind"] == "Component");
        &mut self.objects[index.unwrap_or_default()]["spec"]["build"]
    }

    fn runnable(&mut self) -> Result<&mut Value> {
        let found = self.objects.iter_mut().find(|found| {
            is_typed(found) || Kind::of(found).is_some_and(|kind| Kind::RUNNABLES.contains(&kind))
        });
        found.context("the component has no WebApplication, Service or ScheduledTask; build it with pavane build")
    }

    /// The name by which commands know the component.
    pub fn name(&self) -> String {
        let metadata = &self.component()["metadata"];
        metadata["labels"][labels::NAME]
            .as_str()
            .unwrap_or(text(&metadata["name"]))
            .into()
    }

    /// The component's project.
    pub fn project(&self) -> String {
        self.component()["spec"]["owner"]["projectName"]
            .as_str()
            .unwrap_or(api_types::DEFAULT)
            .into()
    }

    fn add_build(
        &mut self,
        folder: &Folder,
        plane: Option<&ControlPlane>,
        port: Option<u16>,
    ) -> Result<()> {
        let runnable = self.runnable()?.clone();
        let name = text(
            runnable["spec"]
                .get("workloadName")
                .unwrap_or(&runnable["metadata"]["name"]),
        );
        let component = runnable["spec"]["owner"]
            .get("componentName")
            .cloned()
            .unwrap_or(self.name().into());
        let has_one_port = runnable["kind"] == "WebApplication" || is_typed(&runnable);
        let build = self.build();
        if build.is_null() {
            *build = json!({ "templateRef": { "engine": "job", "name": "docker" } });
        }
        let is_first = build["workload"].is_null();
        let current = plane.and_then(|plane| plane.read.get::<api_types::WorkloadSpec>(name));
        if is_first {
            // A Workload that exists keeps what it has.
            let spec = json!(current.as_ref().map(|current| &current.spec));
            build["workload"] = render::tidy(
                json!({ "name": name, "componentName": component, "endpoints": spec["endpoints"], "connections": spec["connections"] }),
            );
        }
        let is_new = is_first && current.is_none() && has_one_port;
        let default = dockerfile::exposed_port(folder)?.unwrap_or(dockerfile::PORT);
        let Some(port) = port.or(is_new.then_some(default)) else {
            return Ok(());
        };
        ensure!(
            has_one_port,
            "--port: it is no web application; set its ports in {MANIFESTS}"
        );
        render::overlay(
            &mut build["workload"]["endpoints"]["http"],
            json!({ "type": "HTTP", "port": port }),
        );
        let variables = &mut self.runnable()?["spec"]["application"]["env"];
        set_entry(
            variables,
            json!({ "key": "PORT", "value": port.to_string() }),
            |found| found["key"] == "PORT",
        );
        Ok(())
    }

    fn expose(&mut self, reach: Reach) -> Result<()> {
        let runnable = self.runnable()?;
        if is_typed(runnable)
            && let Some(endpoint) = runnable.pointer_mut("/spec/build/workload/endpoints/http")
        {
            endpoint["visibility"] = json!([reach.visibility()]);
            return Ok(());
        }
        ensure!(
            runnable["kind"] == "WebApplication",
            "--expose: it is no web application; set each API's exposeLevels in {MANIFESTS}"
        );
        runnable["spec"]["exposeLevel"] = format!("{reach:?}").into();
        Ok(())
    }

    fn add_postgres(&mut self, target: &Target) {
        let name = format!("{}-db", self.name());
        let connection = &mut self.build()["workload"]["connections"]["postgres"];
        if connection.is_null() {
            let inject = json!({ "env": [{ "name": "DATABASE_URL", "value": "{{ .url }}" }] });
            *connection =
                json!({ "type": "resource", "params": { "name": name }, "inject": inject });
            self.objects
                .insert(0, import::postgres(target, &name, None));
        }
    }

    /// Gives it each key of a Secret as a variable.
    pub fn add_secret(&mut self, name: &str) -> Result<()> {
        let sources = &mut self.runnable()?["spec"]["application"]["envFrom"];
        if items(sources)
            .iter()
            .all(|found| found["secretRef"]["name"] != name)
        {
            set_entry(sources, json!({ "secretRef": { "name": name } }), |_| false);
        }
        Ok(())
    }

    /// Only the commands are the Procfile's: a process keeps its other settings, and goes when its line does.
    fn add_procfile(&mut self, lines: &[(String, String)]) -> Result<()> {
        let runnable = self.runnable()?;
        let lines = Vec::from_iter(lines.iter().filter(|(name, _)| name != "web"));
        let earlier = text(&runnable["metadata"]["annotations"][labels::PROCFILE]).to_owned();
        let gone = earlier
            .split_terminator(',')
            .filter(|name| lines.iter().all(|(kept, _)| kept != name));
        let own = lines.iter().map(|(name, line)| {
            (
                name.as_str(),
                json!({ "command": shell_command(line).map(|word| escape(&word)) }),
            )
        });
        for (name, process) in gone.map(|name| (name, Value::Null)).chain(own) {
            let application = if name == "release" {
                json!({ "hooks": { "preDeploy": process } })
            } else {
                json!({ "processes": { name: process } })
            };
            json_patch::merge(runnable, &json!({ "spec": { "application": application } }));
        }
        let names = Vec::from_iter(lines.iter().map(|(name, _)| name.as_str())).join(",");
        if names != earlier {
            runnable["metadata"]["annotations"][labels::PROCFILE] = names.into();
        }
        Ok(())
    }

    /// Writes the file, if it would change. `true` if it did.
    pub fn save(&self, folder: &Folder) -> Result<bool> {
        if self.saved.as_ref() == Some(&self.objects) {
            return Ok(false);
        }
        let documents = self
            .objects
            .iter()
            .map(yaml)
            .collect::<Result<Vec<_>>>()?
            .join("---\n");
        if let Some(saved) = &self.saved {
            let has_comments = folder.text(MANIFESTS)?.matches('#').count()
                > json!(saved).to_string().matches('#').count();
            let change = crate::output::difference(
                MANIFESTS,
                Some(&json!(saved)),
                Some(&json!(self.objects)),
            )?;
            ensure!(
                !has_comments,
                "{MANIFESTS} has comments, which writing it would lose; make this change in it:\n{change}"
            );
        }
        std::fs::write(folder.root.join(MANIFESTS), documents)
            .with_context(|| format!("can't write {MANIFESTS}"))?;
        Ok(true)
    }
}
