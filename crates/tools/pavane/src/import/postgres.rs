//! A Compose file's PostgreSQL as a Resource, and the variables that lead to it as connections.

use serde_json::{Value, json};

use super::{draft::plain_name, source::Source};
use crate::cluster::Target;

/// The versions that the class `postgres` has.
const VERSIONS: [u64; 3] = [16, 17, 18];

pub struct Database {
    /// The service's name, by which the others call it.
    pub host: String,
    version: Option<u64>,
    /// What it was started with, by the Resource's output that takes each one's place.
    settings: [(&'static str, String); 4],
}

/// The tag of PostgreSQL's own image. `None` for any other.
fn tag(image: &str) -> Option<&str> {
    let image = image
        .split('@')
        .next()?
        .trim_start_matches("docker.io/")
        .trim_start_matches("library/");
    let (name, tag) = image.split_once(':').unwrap_or((image, ""));
    (name == "postgres").then_some(tag)
}

/// A Resource of the class `postgres`.
pub fn resource(target: &Target, name: &str, version: Option<u64>) -> Value {
    let parameters = version.map(|version| json!({ "version": version }));
    let spec = json!({ "owner": { "projectName": target.offline_project() }, "className": "postgres", "parameters": parameters });
    let mut resource = target.naming(name, false).object("Resource", spec);
    resource["apiVersion"] = api_types::OWN_API_VERSION.into();
    if resource["metadata"]["name"] != name {
        resource["metadata"]["labels"] = json!({ api_types::labels::NAME: name });
    }
    resource
}

impl Database {
    /// Whether a service is a plain server, which the class can replace. One with its own command or scripts is not.
    pub fn can_replace(service: &Value) -> bool {
        tag(api_types::text(&service["image"])).is_some()
            && ["command", "entrypoint", "build"]
                .iter()
                .all(|field| service[field].is_null())
            && !service["volumes"]
                .to_string()
                .contains("docker-entrypoint-initdb.d")
    }

    /// `variable` gives the service's variables.
    pub fn new(host: &str, service: &Source, variable: impl Fn(&str) -> Option<String>) -> Self {
        let tag = tag(api_types::text(&service.peek()["image"])).unwrap_or_default();
        let stated = tag
            .split(['.', '-'])
            .next()
            .and_then(|major| major.parse().ok());
        let version = stated.filter(|major| VERSIONS.contains(major));
        let other = if stated == version {
            ""
        } else {
            ", and the class's own version"
        };
        service.note(format!("it becomes a Resource of the class postgres, which starts empty, with a user, a password and a database of its own{other}"));
        let user = variable("POSTGRES_USER").unwrap_or("postgres".into());
        let settings = [
            (
                "password",
                variable("POSTGRES_PASSWORD").unwrap_or_default(),
            ),
            ("database", variable("POSTGRES_DB").unwrap_or(user.clone())),
            ("username", user),
            ("port", "5432".into()),
        ];
        Self {
            host: host.into(),
            version,
            settings,
        }
    }

    /// The Resource's name.
    pub fn name(&self) -> String {
        plain_name(&self.host)
    }

    /// The Resource.
    pub fn manifest(&self, target: &Target) -> Value {
        resource(target, &self.name(), self.version)
    }

    /// The value to inject in place of one that is this database's host or URL.
    pub fn address_in(&self, value: &str) -> Option<String> {
        let is_its_host = |host: &str| host.strip_suffix(":5432").unwrap_or(host) == self.host;
        let Some((scheme, rest)) = value.split_once("://") else {
            return is_its_host(value).then(|| value.replacen(&self.host, "{{ .host }}", 1));
        };
        let (login, rest) = rest.rsplit_once('@').map_or(("", rest), |(_, rest)| {
            ("{{ .username }}:{{ .password }}@", rest)
        });
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        if !is_its_host(place.split('/').next()?) {
            return None;
        }
        let option = |pair: &str| match pair.split_once('=') {
            Some(("user", _)) => "user={{ .username }}".into(),
            Some(("password", _)) => "password={{ .password }}".into(),
            _ => render::expansion::escape(pair),
        };
        let options = Vec::from_iter(query.split('&').map(option)).join("&");
        let mark = if options.is_empty() { "" } else { "?" };
        Some(format!(
            "{scheme}://{login}{{{{ .host }}}}:{{{{ .port }}}}/{{{{ .database }}}}{mark}{options}"
        ))
    }

    /// The value to inject in place of a caller's variable that repeats the database's user, password, name or port.
    pub fn setting_in(&self, key: &str, value: &str) -> Option<String> {
        let key = key.to_uppercase();
        let is_of_a_database = ["PG", "POSTGRES", "DB", "DATA", "SQL"]
            .iter()
            .any(|word| key.contains(word));
        let output = [
            ("PASS", "password"),
            ("PWD", "password"),
            ("USER", "username"),
            ("PORT", "port"),
        ]
        .into_iter()
        .find(|(word, _)| key.contains(word))
        .map_or("database", |(_, output)| output);
        let repeats_it = self
            .settings
            .iter()
            .any(|(name, own)| *name == output && own == value);
        (is_of_a_database && repeats_it).then(|| format!("{{{{ .{output} }}}}"))
    }
}
