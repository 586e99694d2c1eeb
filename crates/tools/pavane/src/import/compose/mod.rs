//! A Compose file's services as components.

mod environment;
mod processes;
mod service;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    Imported,
    draft::{Draft, plain_name},
    postgres::Database,
    source::{Notes, Source, scalar},
    variables::Variables,
};
use crate::cluster::Target;

struct Reader<'a> {
    folder: &'a Path,
    variables: Variables,
    /// The fields that took in a variable which is named like a password.
    secret_fields: BTreeSet<String>,
    /// The named volumes that a service has.
    volumes: BTreeSet<String>,
    databases: Vec<Database>,
}

/// A variable of a service.
struct Stated {
    key: String,
    value: String,
    is_secret: bool,
    source: Source,
}

/// The services that a service waits for, each with its `condition`.
fn awaited(service: &Value) -> Vec<(String, String)> {
    let listed = api_types::items(&service["depends_on"])
        .iter()
        .filter_map(scalar)
        .map(|name| (name, String::new()));
    let mapped = service["depends_on"].as_object().into_iter().flatten();
    listed
        .chain(mapped.map(|(name, how)| (name.clone(), api_types::text(&how["condition"]).into())))
        .collect()
}

/// The services that start only once `name` has run to its end.
fn waiting_for<'a>(services: &'a BTreeMap<String, Value>, name: &str) -> Vec<&'a String> {
    let end = (name.to_owned(), "service_completed_successfully".to_owned());
    services
        .iter()
        .filter(|(_, other)| awaited(other).contains(&end))
        .map(|(name, _)| name)
        .collect()
}

/// Makes the command of `once` the `preDeploy` hook of `draft`, if it has the same image and no such hook yet.
fn as_hook(once: &Draft, draft: &mut Draft, has_its_image: bool) -> bool {
    let main = &once.containers["main"];
    let has_a_command = main["command"].is_array() || main["args"].is_array();
    if !has_its_image
        || !has_a_command
        || !once.arguments.is_empty()
        || draft.application["hooks"].is_object()
    {
        return false;
    }
    draft.application["hooks"] =
        json!({ "preDeploy": { "command": main["command"], "args": main["args"] } });
    draft.add_variables("main", api_types::items(&main["env"]).into());
    for (name, connection) in once.application["connections"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let own = &mut draft.application["connections"][name];
        let mut merged = connection.clone();
        render::overlay(&mut merged, own.take());
        *own = merged;
    }
    true
}

/// `outer` are the variables of this program's own environment, which win over those of `.env`.
pub fn import(file: &Path, document: Value, outer: Variables, target: &Target) -> Result<Imported> {
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut reader = Reader {
        folder,
        variables: outer,
        secret_fields: BTreeSet::new(),
        volumes: BTreeSet::new(),
        databases: Vec::new(),
    };
    if folder.join(".env").is_file() {
        let own = Variables::from_iter(
            reader
                .file_of_variables(".env")?
                .into_iter()
                .map(|(key, filled)| (key, filled.text)),
        );
        reader.variables = own.into_iter().chain(reader.variables).collect();
    }
    let notes = Notes::default();
    let start = format!("{}: ", file.display());
    let mut document = document;
    reader.interpolate(&start, &mut document, &notes)?;
    let mut top = Source::new(start, document, &notes);
    top.skip(&["version", "name"]);
    let manifests = reader.services(top.take("services"), target)?;
    ensure!(
        !manifests.is_empty(),
        "{}: there is no service in it",
        file.display()
    );
    top.take("volumes").entries().into_iter().for_each(drop);
    top.take("networks")
        .refuse("a project's components share one network");
    drop(top);
    Ok(Imported::new(manifests, &notes))
}

impl Reader<'_> {
    /// Whether Compose would start it: it has no profile, or one that `COMPOSE_PROFILES` names.
    fn is_started(&self, service: &mut Source) -> bool {
        let profiles = Vec::from_iter(
            service
                .take("profiles")
                .items()
                .into_iter()
                .filter_map(Source::text),
        );
        let active = self
            .variables
            .get("COMPOSE_PROFILES")
            .map_or("", String::as_str);
        profiles.is_empty()
            || active
                .split(',')
                .map(str::trim)
                .any(|name| name == "*" || profiles.iter().any(|own| own == name))
    }

    /// Notes the services that become Resources, and gives the others that Compose would start.
    fn sort_out(&mut self, services: Source) -> Result<Vec<(String, Source)>> {
        let mut names = BTreeSet::new();
        let mut others = Vec::new();
        for (name, mut service) in services.entries() {
            ensure!(
                service.peek().is_object(),
                "{}: it must be a map",
                service.path
            );
            ensure!(
                names.insert(plain_name(&name)),
                "{}: another service would have the same name here; rename one",
                service.path
            );
            if !self.is_started(&mut service) {
                service.refuse("Compose starts it only with one of its profiles; name that in COMPOSE_PROFILES");
            } else if Database::can_replace(service.peek()) {
                let stated = self.environment(&mut service)?;
                let variable = |key: &str| {
                    stated
                        .iter()
                        .find(|found| found.key == key)
                        .map(|found| found.value.clone())
                };
                self.databases
                    .push(Database::new(&name, &service, variable));
                service.value();
            } else {
                others.push((name, service));
            }
        }
        Ok(others)
    }

    fn services(&mut self, services: Source, target: &Target) -> Result<Vec<Value>> {
        let others = self.sort_out(services)?;
        let stated = BTreeMap::from_iter(
            others
                .iter()
                .map(|(name, service)| (name.clone(), service.peek().clone())),
        );
        let mut drafts = BTreeMap::new();
        let mut once = Vec::new();
        let mut sources = BTreeMap::new();
        for (name, service) in others {
            let waiting = waiting_for(&stated, &name);
            sources.insert(name.clone(), service.marker());
            if !waiting.is_empty() {
                once.push((name.clone(), waiting, service.marker()));
            }
            let mut draft = Draft::new(target, &name);
            if let Some(main) = processes::main_of(&stated, &name)
                && processes::have_same_variables(&stated[main], &stated[&name])
            {
                draft.secret = plain_name(main);
            }
            drafts.insert(name.clone(), self.service(draft, &name, service)?);
        }
        for (name, waiting, source) in once {
            let Some(mut draft) = drafts.remove(&name) else {
                continue;
            };
            let has_its_image = |other: &str| {
                ["image", "build"]
                    .iter()
                    .all(|field| stated[other][field] == stated[&name][field])
            };
            let owner = waiting.into_iter().find(|other| {
                drafts
                    .get_mut(*other)
                    .is_some_and(|waiter| as_hook(&draft, waiter, has_its_image(other)))
            });
            if let Some(owner) = owner {
                source.note(format!(
                    "it runs once, so it becomes the preDeploy hook of {owner}, which gets its variables"
                ));
                continue;
            }
            source.note(format!(
                "it runs once, and can't be another's hook, so it becomes a task; start it with pavane run {}",
                draft.name
            ));
            draft.is_task = true;
            draft.application["aliases"] = Value::Null;
            drafts.insert(name, draft);
        }
        processes::gather(&stated, &sources, &mut drafts);
        let resources = self
            .databases
            .iter()
            .map(|database| database.manifest(target));
        Ok(resources
            .chain(drafts.into_values().flat_map(Draft::manifests))
            .collect())
    }
}
