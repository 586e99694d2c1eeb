//! A Compose file's services as components.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, anyhow, ensure};
use api_types::duration;
use render::expansion::escape;
use serde_json::{Value, json};

use super::{
    Imported,
    draft::{Draft, SECRET_IN_A_PROBE, plain_name},
    postgres::Database,
    secrets::{holds_a_secret, is_secret_name},
    source::{Notes, Source, scalar},
    variables::{self, Filled, Variables},
};
use crate::{cluster::Target, manifests};

const VOLUME_SIZE: &str = "1Gi";
const LARGEST_FILE: u64 = 64 << 10;
const WIDEST_RANGE: usize = 20;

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
    let listed = api_types::items(&service["depends_on"]).iter().filter_map(scalar).map(|name| (name, String::new()));
    let mapped = service["depends_on"].as_object().into_iter().flatten();
    listed.chain(mapped.map(|(name, how)| (name.clone(), api_types::text(&how["condition"]).into()))).collect()
}

/// Makes the command of `once` the `preDeploy` hook of `draft`, if it has the same image and no such hook yet.
fn as_hook(once: &Draft, draft: &mut Draft, has_its_image: bool) -> bool {
    let main = &once.containers["main"];
    let has_a_command = main["command"].is_array() || main["args"].is_array();
    if !has_its_image || !has_a_command || !once.arguments.is_empty() || draft.application["hooks"].is_object() {
        return false;
    }
    draft.application["hooks"] = json!({ "preDeploy": { "command": main["command"], "args": main["args"] } });
    draft.add_variables("main", api_types::items(&main["env"]).into());
    for (name, connection) in once.application["connections"].as_object().into_iter().flatten() {
        let own = &mut draft.application["connections"][name];
        let mut merged = connection.clone();
        render::overlay(&mut merged, own.take());
        *own = merged;
    }
    true
}

/// `outer` are the variables of this program's own environment, which win over those of `.env`.
pub fn import(file: &Path, document: Value, outer: Variables, target: &Target) -> Result<Imported> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut reader = Reader {
        folder,
        variables: outer,
        secret_fields: BTreeSet::new(),
        volumes: BTreeSet::new(),
        databases: Vec::new(),
    };
    if folder.join(".env").is_file() {
        let own =
            Variables::from_iter(reader.file_of_variables(".env")?.into_iter().map(|(key, filled)| (key, filled.text)));
        reader.variables = own.into_iter().chain(reader.variables).collect();
    }
    let notes = Notes::default();
    let start = format!("{}: ", file.display());
    let mut document = document;
    reader.interpolate(&start, &mut document, &notes)?;
    let mut top = Source::new(start, document, &notes);
    top.skip(&["version", "name"]);
    let manifests = reader.services(top.take("services"), target)?;
    ensure!(!manifests.is_empty(), "{}: there is no service in it", file.display());
    top.take("volumes").entries().into_iter().for_each(drop);
    top.take("networks").refuse("a project's components share one network");
    drop(top);
    Ok(Imported::new(manifests, &notes))
}

/// A health check's command with `localhost` where it calls its own service, whose name leads only to pods that are ready.
fn calling_localhost(command: &[String], name: &str) -> Vec<String> {
    let name = regex::escape(name);
    let as_a_host = format!(r"(?<before>-h[\s\x00]*|--host(name)?[=\s\x00]|://|@){name}(?<after>$|[\s\x00:/;'\x22])");
    let with_a_port = format!(r"(?<before>[\s\x00=]){name}(?<after>:\d)");
    let mut line = command.join("\0");
    for pattern in [as_a_host, with_a_port].iter().filter_map(|pattern| regex::Regex::new(pattern).ok()) {
        line = pattern.replace_all(&line, "${before}localhost${after}").into();
    }
    line.split('\0').map(String::from).collect()
}

/// A size such as `512m` or `1.5GB` as a quantity.
fn bytes(source: Source) -> Option<String> {
    let stated = scalar(source.peek())?.to_lowercase();
    let stated = stated.trim_end_matches('b').trim_end_matches('i');
    let (number, unit) = stated.split_at(stated.find(|sign: char| sign.is_alphabetic()).unwrap_or(stated.len()));
    let unit = [("", ""), ("k", "Ki"), ("m", "Mi"), ("g", "Gi")].into_iter().find(|(short, _)| *short == unit)?.1;
    number.trim().parse::<f64>().ok().and_then(|number| source.text().map(|_| format!("{number}{unit}")))
}

fn ports_in(range: &str) -> Option<Vec<u16>> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some(Vec::from_iter(first.parse().ok()?..=last.parse().ok()?))
        .filter(|ports| (1..=WIDEST_RANGE).contains(&ports.len()) && ports[0] > 0)
}

fn port(draft: &mut Draft, mut source: Source, is_published: bool) {
    let (address, range, protocol) = match scalar(source.peek()) {
        Some(short) => {
            let (ports, protocol) = short.split_once('/').unwrap_or((&short, ""));
            let (address, range) = ports.rsplit_once(':').unwrap_or(("", ports));
            (address.to_owned(), range.to_owned(), protocol.to_owned())
        }
        None => {
            source.skip(&["published", "mode", "name"]);
            let [address, range, protocol] =
                ["host_ip", "target", "protocol"].map(|key| source.take(key).text().unwrap_or_default());
            (address, range, protocol)
        }
    };
    let Some(ports) = ports_in(&range) else {
        return source.note(format!("not carried over; it is no port, nor a range of up to {WIDEST_RANGE}"));
    };
    let is_local = ["127.", "[::1]", "::1", "localhost"].iter().any(|local| address.starts_with(local));
    for port in ports {
        if is_published && !is_local && protocol != "udp" {
            draft.publish(&source, port);
        } else {
            draft.add_port(port, protocol == "udp");
            is_published.then(|| source.note(format!("port {port} stays inside the project")));
        }
    }
    source.text();
}

impl Reader<'_> {
    /// Whether Compose would start it: it has no profile, or one that `COMPOSE_PROFILES` names.
    fn is_started(&self, service: &mut Source) -> bool {
        let profiles = Vec::from_iter(service.take("profiles").items().into_iter().filter_map(Source::text));
        let active = self.variables.get("COMPOSE_PROFILES").map_or("", String::as_str);
        profiles.is_empty()
            || active.split(',').map(str::trim).any(|name| name == "*" || profiles.iter().any(|own| own == name))
    }

    fn services(&mut self, services: Source, target: &Target) -> Result<Vec<Value>> {
        let mut names = BTreeSet::new();
        let mut others = Vec::new();
        for (name, mut service) in services.entries() {
            ensure!(service.peek().is_object(), "{}: it must be a map", service.path);
            ensure!(
                names.insert(plain_name(&name)),
                "{}: another service would have the same name here; rename one",
                service.path
            );
            if !self.is_started(&mut service) {
                service.refuse("Compose starts it only with one of its profiles; name that in COMPOSE_PROFILES");
            } else if Database::can_replace(service.peek()) {
                let stated = self.environment(&mut service)?;
                let variable =
                    |key: &str| stated.iter().find(|found| found.key == key).map(|found| found.value.clone());
                self.databases.push(Database::new(&name, &service, variable));
                service.value();
            } else {
                others.push((name, service));
            }
        }
        let stated = BTreeMap::from_iter(others.iter().map(|(name, service)| (name.clone(), service.peek().clone())));
        let mut drafts = BTreeMap::new();
        let mut once = Vec::new();
        for (name, service) in others {
            let awaited_end = (name.clone(), "service_completed_successfully".to_owned());
            let waiting = Vec::from_iter(
                stated.iter().filter(|(_, other)| awaited(other).contains(&awaited_end)).map(|(name, _)| name),
            );
            if !waiting.is_empty() {
                once.push((name.clone(), waiting, service.marker()));
            }
            drafts.insert(name.clone(), self.service(Draft::new(target, &name), &name, service)?);
        }
        for (name, waiting, source) in once {
            let Some(mut draft) = drafts.remove(&name) else { continue };
            let has_its_image =
                |other: &str| ["image", "build"].iter().all(|field| stated[other][field] == stated[&name][field]);
            let owner = waiting.into_iter().find(|other| {
                drafts.get_mut(*other).is_some_and(|waiter| as_hook(&draft, waiter, has_its_image(other)))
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
        let resources = self.databases.iter().map(|database| database.manifest(target));
        Ok(resources.chain(drafts.into_values().flat_map(Draft::manifests)).collect())
    }
    fn interpolate(&mut self, path: &str, value: &mut Value, notes: &Notes) -> Result<()> {
        let dot = if path.ends_with(' ') { "" } else { "." };
        match value {
            Value::Object(fields) => {
                let mut used = fields.iter_mut().filter(|(key, _)| !(dot.is_empty() && key.starts_with("x-")));
                used.try_for_each(|(key, field)| self.interpolate(&format!("{path}{dot}{key}"), field, notes))
            }
            Value::Array(items) => items
                .iter_mut()
                .enumerate()
                .try_for_each(|(index, item)| self.interpolate(&format!("{path}[{index}]"), item, notes)),
            Value::String(text) => {
                let filled = Filled::of(text, &self.variables).map_err(|cause| anyhow!("{path}: {cause}"))?;
                notes
                    .borrow_mut()
                    .extend(filled.unset.iter().map(|name| format!("{path}: {name} is not set, and counts as empty")));
                self.secret_fields.extend(filled.has_secret.then(|| path.into()));
                *text = filled.text;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn is_secret(&self, source: &Source) -> bool {
        self.secret_fields
            .iter()
            .any(|field| field.strip_prefix(&source.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('[')))
    }

    fn file_of_variables(&self, name: &str) -> Result<Vec<(String, Filled)>> {
        let path = self.folder.join(name);
        variables::parse_file(&manifests::text(&path)?, &self.variables)
            .map_err(|cause| anyhow!("{}:{cause}", path.display()))
    }

    /// A command as a list, or as one line that a shell would split.
    fn words(&self, draft: &mut Draft, source: Source) -> Result<Option<Vec<String>>> {
        let words = match source.peek() {
            Value::String(line) => {
                shlex::split(line).ok_or_else(|| anyhow!("{}: a quote is never closed", source.path))?
            }
            Value::Array(words) => words.iter().filter_map(scalar).collect(),
            _ => return Ok(None),
        };
        if words.is_empty() {
            source.refuse("the image's own can't be replaced by none");
            return Ok(None);
        }
        let words = words.iter().map(|word| escape(word)).collect();
        let words =
            draft.without_secrets(&source, words, |word| self.is_secret(&source) && self.holds_a_variable(word));
        source.value();
        Ok(Some(words))
    }

    /// Whether a word holds the value of a variable that is named like a password.
    fn holds_a_variable(&self, word: &str) -> bool {
        let mut secrets =
            self.variables.iter().filter(|(name, value)| is_secret_name(name) && *name != "PWD" && !value.is_empty());
        secrets.any(|(_, value)| word.contains(value) || word.contains(&escape(value)))
    }

    /// Of two with one key, the later counts.
    fn environment(&self, service: &mut Source) -> Result<Vec<Stated>> {
        let mut all: Vec<Stated> = Vec::new();
        let mut add = |source: &Source, key: &str, value: &str, is_secret: bool| {
            all.retain(|earlier| earlier.key != key);
            all.push(Stated { key: key.into(), value: value.into(), is_secret, source: source.marker() });
        };
        for mut file in service.take("env_file").items() {
            let Some(name) = scalar(file.peek()).or_else(|| file.take("path").text()) else { continue };
            file.skip(&["required"]);
            if !self.folder.join(&name).is_file() {
                file.note(format!("not carried over; there is no file {name}"));
            } else {
                for (key, filled) in self.file_of_variables(&name)? {
                    filled.unset.iter().for_each(|unset| file.note(format!("{unset} is not set, and counts as empty")));
                    add(&file, &key, &filled.text, filled.has_secret);
                }
            }
            file.text();
        }
        let stated = service.take("environment");
        let entries = if stated.peek().is_object() {
            stated.entries()
        } else {
            stated.items().into_iter().map(|item| (String::new(), item)).collect()
        };
        for (key, entry) in entries {
            let text = scalar(entry.peek());
            let (key, value) = match (key.is_empty(), &text) {
                (true, Some(line)) => {
                    line.split_once('=').map_or((line.as_str(), None), |(key, value)| (key, Some(value)))
                }
                (true, None) => continue,
                (false, _) => (key.as_str(), text.as_deref()),
            };
            match value.or(self.variables.get(key).map(String::as_str)) {
                Some(value) => add(&entry, key, value, self.is_secret(&entry)),
                None => entry.note(format!("not carried over; {key} has no value, here or in .env")),
            }
            entry.text();
        }
        Ok(all)
    }

    /// Turns the variables that lead to a database into a connection, and takes them out of `stated`.
    fn connect(&self, draft: &mut Draft, service: &Source, stated: &mut Vec<Stated>) {
        for database in &self.databases {
            let names_it = stated.iter().any(|variable| database.address_in(&variable.value).is_some());
            if !names_it && awaited(service.peek()).iter().all(|(name, _)| *name != database.host) {
                continue;
            }
            let mut injected = Vec::new();
            stated.retain(|Stated { key, value, .. }| {
                let replaced = database.setting_in(key, value).or_else(|| database.address_in(value));
                injected.extend(replaced.iter().map(|value| json!({ "name": key, "value": value })));
                replaced.is_none()
            });
            if !names_it {
                injected.push(json!({ "name": "DATABASE_URL", "value": "{{ .url }}" }));
                service.note(format!(
                    "no variable leads to {}, which is no host here; it must read DATABASE_URL",
                    database.host
                ));
            }
            draft.application["connections"][database.name()] =
                json!({ "type": "resource", "params": { "name": database.name() }, "inject": { "env": injected } });
        }
    }

    fn mount(&mut self, draft: &mut Draft, mut source: Source) {
        let (from, to, is_read_only) = match scalar(source.peek()) {
            Some(short) => match Vec::from_iter(short.split(':'))[..] {
                [from, to] => (from.into(), to.into(), false),
                [from, to, mode] => (from.into(), to.into(), mode.split(',').any(|option| option == "ro")),
                _ => (String::new(), short.clone(), false),
            },
            None => {
                source.skip(&["type"]);
                let [from, to, read_only] =
                    ["source", "target", "read_only"].map(|key| source.take(key).text().unwrap_or_default());
                (from, to, read_only == "true")
            }
        };
        if from.is_empty() || !to.starts_with('/') {
            source.note("not carried over; the container's own files are used there, and go with it");
        } else if from.starts_with(['.', '/', '~']) {
            match self.small_file(&from) {
                Some(content) if !holds_a_secret(&content) => {
                    draft.add("fileMounts", json!({ "mountPath": to, "value": content }));
                    source.note(format!("{from} is copied into the manifest, and is read-only there"));
                }
                Some(_) => source.note(format!(
                    "not carried over; {from} may hold a password, so put it into a Secret and mount that"
                )),
                None => source.note(format!(
                    "not carried over; {from} is on this machine, so put it into the image or use a volume"
                )),
            }
        } else {
            let mut name = plain_name(&from);
            if !self.volumes.insert(from.clone()) {
                name = api_types::names::dns_label(&[&from, &to]);
                source.note(format!("volumes are not shared, so this is another than the other {from}"));
            }
            draft.add("volumes", json!({ "name": name, "mountPath": to, "size": VOLUME_SIZE }));
            source.note(format!(
                "it starts empty, with {VOLUME_SIZE}{}",
                if is_read_only { ", and can be written to" } else { "" }
            ));
        }
        source.text();
    }

    /// The text of a file in the Compose file's own folder, or below it.
    fn small_file(&self, path: &str) -> Option<String> {
        let path = self
            .folder
            .join(path)
            .canonicalize()
            .ok()
            .filter(|path| self.folder.canonicalize().is_ok_and(|own| path.starts_with(own)))?;
        path.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
        std::fs::read_to_string(path).ok()
    }

    fn health_check(&self, name: &str, mut check: Source) -> Option<Value> {
        let test = check.take("test");
        let words = Vec::from_iter(api_types::items(test.peek()).iter().filter_map(scalar));
        let in_a_shell = |line: String| vec!["sh".into(), "-c".into(), line];
        let command = match (scalar(test.peek()), words.split_first()) {
            (Some(line), _) => in_a_shell(line),
            (_, Some((form, words))) if form == "CMD-SHELL" => in_a_shell(words.join(" ")),
            (_, Some((form, words))) if form == "CMD" => words.into(),
            _ => return None,
        };
        if self.is_secret(&test) || holds_a_secret(&command.join(" ")) {
            test.refuse(SECRET_IN_A_PROBE);
            check.value();
            return None;
        }
        let (stated, command) = (command.clone(), calling_localhost(&command, name));
        if command != stated {
            test.note(format!("it calls localhost, since the name {name} leads only to pods that are ready"));
        }
        test.value();
        let mut seconds = |key: &str| {
            let length = duration::parse(&scalar(&check.peek()[key])?).ok()?;
            check.take(key).text().map(|_| length.as_secs().max(1))
        };
        let period = seconds("interval");
        // Compose's own default, where Kubernetes has one second.
        let timeout = seconds("timeout").unwrap_or(30);
        let retries = check.take("retries").text().and_then(|count| count.parse::<u32>().ok());
        // A pod that is not ready yet is not restarted, so it needs no time of grace.
        check.skip(&["start_period", "start_interval"]);
        let command = Vec::from_iter(command.iter().map(|word| escape(word)));
        Some(
            json!({ "exec": { "command": command }, "periodSeconds": period, "timeoutSeconds": timeout, "failureThreshold": retries }),
        )
    }

    fn service<'a>(&mut self, mut draft: Draft<'a>, name: &str, mut service: Source) -> Result<Draft<'a>> {
        let image = service.take("image").text().filter(|image| !image.is_empty());
        if image.is_none() {
            service.note(format!("it names no image, so {} stands in for one", draft.name));
        }
        service.take("build").refuse("push the image, or give the Component a spec.build with its repository");
        let command = self.words(&mut draft, service.take("entrypoint"))?;
        let args = self.words(&mut draft, service.take("command"))?;
        let mut stated = self.environment(&mut service)?;
        self.connect(&mut draft, &service, &mut stated);
        let variable =
            |found: &Stated| draft.variable(&found.source, &found.key, &escape(&found.value), found.is_secret);
        let variables = stated.iter().map(variable).chain(draft.arguments.clone()).collect();
        draft.containers.insert(
            "main".into(),
            json!({ "image": image.unwrap_or(draft.name.clone()), "command": command, "args": args }),
        );
        draft.add_variables("main", variables);

        draft.add_alias(&service, name);
        let other_name = service.take("container_name");
        scalar(other_name.peek()).inspect(|alias| draft.add_alias(&other_name, alias));
        other_name.text();
        service.take("ports").items().into_iter().for_each(|entry| port(&mut draft, entry, true));
        service.take("expose").items().into_iter().for_each(|entry| port(&mut draft, entry, false));
        service.take("volumes").items().into_iter().for_each(|entry| self.mount(&mut draft, entry));
        let probe = self.health_check(name, service.take("healthcheck"));
        if probe.is_some() && stated.iter().any(|variable| variable.value.contains(&format!("{name}:"))) {
            service.note(format!(
                "the name {name} leads only to pods that are ready; if it calls itself to start, give it localhost"
            ));
        }

        let mut deploy = service.take("deploy");
        let replicas =
            deploy.take("replicas").text().or(service.take("scale").text()).and_then(|count| count.parse::<u16>().ok());
        let is_one_too_many = replicas > Some(1) && draft.application["volumes"].is_array();
        is_one_too_many.then(|| service.note("it has a volume, so it runs as one replica"));
        let mut resources = deploy.take("resources");
        let mut amounts = |side: &str, cpu: Option<String>, memory: Option<String>| {
            let mut stated = resources.take(side);
            let cpu = stated.take("cpus").text().or(cpu);
            let memory = bytes(stated.take("memory")).or(memory);
            (cpu.is_some() || memory.is_some()).then(|| json!({ "cpu": cpu, "memory": memory }))
        };
        let settings = json!({
            "replicas": if is_one_too_many { None } else { replicas },
            "resourceLimits": amounts("limits", service.take("cpus").text(), bytes(service.take("mem_limit"))),
            "resourceRequests": amounts("reservations", None, bytes(service.take("mem_reservation"))),
            "probes": probe.map(|probe| json!({ "readinessProbe": probe })),
        });
        render::overlay(&mut draft.application, render::tidy(settings));

        service.skip_if("restart", &["always".into(), "unless-stopped".into()]);
        service.take("restart").refuse("a component is always restarted; a ScheduledTask or a hook runs to its end");
        service.take("depends_on").refuse("components start together, and one that ends is started again");
        service.take("networks").refuse("a project's components share one network");
        service.take("secrets").refuse("use pavane secret set, and application.fileMounts");
        Ok(draft)
    }
}
