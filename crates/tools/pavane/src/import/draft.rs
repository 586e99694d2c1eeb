//! A component that is being imported, and what keeps passwords out of its manifests.

use std::collections::BTreeMap;

use api_types::{DEFAULT, names};
use serde_json::{Value, json};

use super::{
    secrets::{ends_with_a_secret, holds_a_secret, is_secret_name},
    source::{Notes, Source},
};
use crate::cluster::Target;

/// The ports of well-known servers that are not for browsers.
const NOT_FOR_THE_WEB: [u16; 22] = [
    21, 22, 25, 53, 389, 443, 587, 1025, 1433, 1521, 1883, 2181, 3306, 4222, 5432, 5672, 6379,
    9092, 9200, 9300, 11211, 27017,
];

/// Where PostgreSQL's images keep their data, unless `PGDATA` says otherwise.
const POSTGRES_DATA: &str = "/var/lib/postgresql/data";

pub struct Imported {
    pub manifests: Vec<Value>,
    pub notes: Vec<String>,
}

pub struct Draft<'a> {
    target: &'a Target,
    pub name: String,
    /// The Secret that holds the passwords of its variables.
    pub secret: String,
    pub containers: BTreeMap<String, Value>,
    endpoints: BTreeMap<String, Value>,
    pub application: Value,
    is_web: bool,
    /// Whether it runs to its end, and only when somebody starts it.
    pub is_task: bool,
    /// The variables that stand in for passwords in its commands.
    pub arguments: Vec<Value>,
}

/// A name that the author chose, as a DNS label that starts with a letter.
pub fn plain_name(stated: &str) -> String {
    let name = stated.to_lowercase().replace(['_', '.'], "-");
    if names::is_dns_label(&name) && name.starts_with(char::is_alphabetic) {
        name
    } else {
        names::service(63, &[stated])
    }
}

impl<'a> Draft<'a> {
    /// An empty component of this name.
    pub fn new(target: &'a Target, name: &str) -> Self {
        Self {
            target,
            name: plain_name(name),
            secret: plain_name(name),
            containers: BTreeMap::new(),
            endpoints: BTreeMap::new(),
            application: json!({}),
            is_web: false,
            is_task: false,
            arguments: Vec::new(),
        }
    }

    /// Adds an entry to a list of `application`, unless it is there.
    pub fn add(&mut self, list: &str, entry: Value) {
        let mut entries = api_types::items(&self.application[list]).to_vec();
        if !entries.contains(&entry) {
            entries.push(entry);
        }
        self.application[list] = entries.into();
    }

    /// Adds a host name by which others call it, and notes one that had to change.
    pub fn add_alias(&mut self, source: &Source, stated: &str) {
        let alias = plain_name(stated);
        if alias != stated {
            source.note(format!(
                "{stated} is no host name here; callers must use {alias}"
            ));
        }
        self.add("aliases", alias.into());
    }

    /// A port that the project can call.
    pub fn add_port(&mut self, port: u16, is_udp: bool) {
        let protocol = if is_udp { "UDP" } else { "TCP" };
        if is_udp
            || self
                .endpoints
                .get("http")
                .is_none_or(|http| http["port"] != port)
        {
            self.endpoints.insert(
                format!("{}-{port}", protocol.to_lowercase()),
                json!({ "type": protocol, "port": port }),
            );
        }
    }

    /// Makes it a web application on that port, if it is fit for that and the first.
    pub fn publish(&mut self, source: &Source, port: u16) {
        match self.endpoints.get("http") {
            Some(http) if http["port"] == port => {}
            None if !NOT_FOR_THE_WEB.contains(&port) => {
                self.endpoints.remove(&format!("tcp-{port}"));
                self.endpoints
                    .insert("http".into(), json!({ "type": "HTTP", "port": port }));
                self.is_web = true;
                source.note(format!(
                    "port {port} becomes public over HTTPS, on a host of its own"
                ));
            }
            _ => {
                self.add_port(port, false);
                source.note(format!(
                    "port {port} stays inside the project; pavane port-forward reaches it"
                ));
            }
        }
    }

    /// The command that sets a key of one of the project's Secrets.
    pub fn secret_command(target: &Target, secret: &str, key: &str) -> String {
        let project = Some(target.offline_project()).filter(|project| *project != DEFAULT);
        format!(
            "pavane secret set {secret} {key}{}",
            project
                .map(|project| format!(" --project {project}"))
                .unwrap_or_default()
        )
    }

    /// A variable of a container. What may be a password becomes a reference to a Secret.
    pub fn variable(
        &self,
        source: &Source,
        key: &str,
        value: &str,
        is_known_secret: bool,
    ) -> Value {
        let is_a_switch =
            ["", "true", "false", "yes", "no", "0", "1"].contains(&value.to_lowercase().as_str());
        if is_known_secret || holds_a_secret(value) || (is_secret_name(key) && !is_a_switch) {
            source.note(format!(
                "{key} may be a password, and is not copied; run {}",
                Self::secret_command(self.target, &self.secret, key)
            ));
            return json!({ "key": key, "valueFrom": { "secretRef": { "name": self.secret, "key": key } } });
        }
        json!({ "key": key, "value": value })
    }

    /// A command in which each word that may be a password is taken from a Secret. `is_known_secret` picks further ones.
    pub fn without_secrets(
        &mut self,
        source: &Source,
        words: Vec<String>,
        is_known_secret: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut safe = words.clone();
        for (index, word) in words.iter().enumerate() {
            if is_known_secret(word) || ends_with_a_secret(&words[..=index]) {
                let key = format!("ARGUMENT_{}", self.arguments.len() + 1);
                let set = Self::secret_command(self.target, &self.name, &key);
                source.note(format!(
                    "word {} may hold a password, and is not copied; run {set} with the whole word",
                    index + 1
                ));
                self.arguments
                    .push(json!({ "key": key, "valueFrom": { "secretRef": { "name": self.name, "key": key } } }));
                safe[index] = format!("$({key})");
            }
        }
        safe
    }

    /// Adds variables to a container, unless it has their names.
    pub fn add_variables(&mut self, container: &str, variables: Vec<Value>) {
        let Some(container) = self.containers.get_mut(container) else {
            return;
        };
        let mut all = api_types::items(&container["env"]).to_vec();
        for variable in variables {
            if all.iter().all(|other| other["key"] != variable["key"]) {
                all.push(variable);
            }
        }
        container["env"] = json!((!all.is_empty()).then_some(all));
    }

    /// Whether a process can say all that `other` does, which has the same image.
    pub fn can_take_in(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|draft| &draft.containers["main"]);
        let is_same = |field: &&str| self.application[field] == other.application[field];
        let has_a_command =
            theirs["command"].is_array() || (theirs["args"].is_array() && own["command"].is_null());
        let is_a_twin = own["command"] == theirs["command"] && own["args"] == theirs["args"];
        let lacks = |field: &&str| other.application[field].is_null();
        let is_plain = other.endpoints.is_empty() && ["volumes", "probes"].iter().all(lacks);
        let shares_the_rest = ["fileMounts", "connections"].iter().all(is_same)
            && (lacks(&"hooks") || is_same(&"hooks"));
        let both_run_on = !self.is_task && !other.is_task;
        has_a_command
            && !is_a_twin
            && is_plain
            && shares_the_rest
            && both_run_on
            && other.name != api_types::MAIN_PROCESS
    }

    /// Takes in `other` as one of its processes.
    pub fn add_process(&mut self, other: &Self) {
        let [own, theirs] = [&*self, other].map(|draft| &draft.containers["main"]);
        let mut env = api_types::items(&theirs["env"]).to_vec();
        env.retain(|variable| !api_types::items(&own["env"]).contains(variable));
        let mut process = json!({ "command": theirs["command"], "args": theirs["args"], "env": (!env.is_empty()).then_some(env) });
        for field in ["replicas", "resourceLimits", "resourceRequests"] {
            process[field] = other.application[field].clone();
        }
        self.application["processes"][&other.name] = render::tidy(process);
        for volume in self
            .application
            .get_mut("volumes")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            volume["process"] = api_types::MAIN_PROCESS.into();
        }
    }

    /// Its Component, its Workload, and what runs that.
    pub fn manifests(mut self) -> [Value; 3] {
        // A disk's root has `lost+found`, and PostgreSQL starts only in an empty folder.
        let is_at_the_data = |volume: &Value| {
            api_types::text(&volume["mountPath"]).trim_end_matches('/') == POSTGRES_DATA
        };
        if api_types::items(&self.application["volumes"])
            .iter()
            .any(is_at_the_data)
        {
            self.add_variables(
                "main",
                vec![json!({ "key": "PGDATA", "value": format!("{POSTGRES_DATA}/pgdata") })],
            );
        }
        let naming = self.target.naming(&self.name, self.is_web);
        let mut kind = if self.is_web {
            "WebApplication"
        } else {
            "Service"
        };
        if self.is_task {
            kind = "ScheduledTask";
            self.application["task"] =
                json!({ "disabled": true, "schedule": { "cron": "0 0 1 1 *" } });
        }
        let owner = naming.owner();
        let application = Some(self.application).filter(|application| *application != json!({}));
        let endpoints = Some(self.endpoints).filter(|endpoints| !endpoints.is_empty());
        [
            naming.component(kind, None),
            naming.object("Workload", json!({ "owner": owner, "containers": self.containers, "endpoints": endpoints })),
            naming.object(
                kind,
                json!({ "owner": owner, "workloadName": naming.object_name(), "application": application, "exposeLevel": self.is_web.then_some("Public") }),
            ),
        ]
    }
}

/// What is said of a health check that may hold a password, which Kubernetes can't take from a Secret.
pub const SECRET_IN_A_PROBE: &str =
    "it may hold a password; write a probe that reads that from a variable";

impl Imported {
    /// The result, with its notes sorted.
    pub fn new(manifests: Vec<Value>, notes: &Notes) -> Self {
        let mut notes = notes.take();
        notes.sort();
        notes.dedup();
        Self { manifests, notes }
    }
}
