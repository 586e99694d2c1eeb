//! A Compose service's variables and commands, with what may be a password kept out.

use anyhow::{Result, anyhow};
use render::expansion::escape;
use serde_json::{Value, json};

use crate::import::{
    draft::Draft,
    secrets::is_secret_name,
    source::{Notes, Source, scalar},
    variables::{self, Filled},
};
use crate::manifests;

use super::{Reader, Stated, awaited};

impl Reader<'_> {
    pub(super) fn interpolate(
        &mut self,
        path: &str,
        value: &mut Value,
        notes: &Notes,
    ) -> Result<()> {
        let dot = if path.ends_with(' ') { "" } else { "." };
        match value {
            Value::Object(fields) => {
                let mut used = fields
                    .iter_mut()
                    .filter(|(key, _)| !(dot.is_empty() && key.starts_with("x-")));
                used.try_for_each(|(key, field)| {
                    self.interpolate(&format!("{path}{dot}{key}"), field, notes)
                })
            }
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.interpolate(&format!("{path}[{index}]"), item, notes)
            }),
            Value::String(text) => {
                let filled = Filled::of(text, &self.variables)
                    .map_err(|cause| anyhow!("{path}: {cause}"))?;
                notes.borrow_mut().extend(
                    filled
                        .unset
                        .iter()
                        .map(|name| format!("{path}: {name} is not set, and counts as empty")),
                );
                if filled.has_secret {
                    self.secret_fields.insert(path.into());
                }
                *text = filled.text;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_secret(&self, source: &Source) -> bool {
        self.secret_fields.iter().any(|field| {
            field
                .strip_prefix(&source.path)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        })
    }

    pub(super) fn file_of_variables(&self, name: &str) -> Result<Vec<(String, Filled)>> {
        let path = self.folder.join(name);
        variables::parse_file(&manifests::text(&path)?, &self.variables)
            .map_err(|cause| anyhow!("{}:{cause}", path.display()))
    }

    /// A command as a list, or as one line that a shell would split.
    pub(super) fn words(&self, draft: &mut Draft, source: Source) -> Result<Option<Vec<String>>> {
        let words = match source.peek() {
            Value::String(line) => shlex::split(line)
                .ok_or_else(|| anyhow!("{}: a quote is never closed", source.path))?,
            Value::Array(words) => words.iter().filter_map(scalar).collect(),
            _ => return Ok(None),
        };
        if words.is_empty() {
            source.refuse("the image's own can't be replaced by none");
            return Ok(None);
        }
        let words = words.iter().map(|word| escape(word)).collect();
        let words = draft.without_secrets(&source, words, |word| {
            self.is_secret(&source) && self.holds_a_variable(word)
        });
        source.value();
        Ok(Some(words))
    }

    /// Whether a word holds the value of a variable that is named like a password.
    fn holds_a_variable(&self, word: &str) -> bool {
        let mut secrets = self
            .variables
            .iter()
            .filter(|(name, value)| is_secret_name(name) && *name != "PWD" && !value.is_empty());
        secrets.any(|(_, value)| word.contains(value) || word.contains(&escape(value)))
    }

    /// Of two with one key, the later counts.
    pub(super) fn environment(&self, service: &mut Source) -> Result<Vec<Stated>> {
        let mut all: Vec<Stated> = Vec::new();
        let mut add = |source: &Source, key: &str, value: &str, is_secret: bool| {
            all.retain(|earlier| earlier.key != key);
            all.push(Stated {
                key: key.into(),
                value: value.into(),
                is_secret,
                source: source.marker(),
            });
        };
        for mut file in service.take("env_file").items() {
            let Some(name) = scalar(file.peek()).or_else(|| file.take("path").text()) else {
                continue;
            };
            file.skip(&["required"]);
            if !self.folder.join(&name).is_file() {
                file.note(format!("not carried over; there is no file {name}"));
            } else {
                for (key, filled) in self.file_of_variables(&name)? {
                    for unset in &filled.unset {
                        file.note(format!("{unset} is not set, and counts as empty"));
                    }
                    add(&file, &key, &filled.text, filled.has_secret);
                }
            }
            file.text();
        }
        let stated = service.take("environment");
        let entries = if stated.peek().is_object() {
            stated.entries()
        } else {
            stated
                .items()
                .into_iter()
                .map(|item| (String::new(), item))
                .collect()
        };
        for (key, entry) in entries {
            let text = scalar(entry.peek());
            let (key, value) = match (key.is_empty(), &text) {
                (true, Some(line)) => line
                    .split_once('=')
                    .map_or((line.as_str(), None), |(key, value)| (key, Some(value))),
                (true, None) => continue,
                (false, _) => (key.as_str(), text.as_deref()),
            };
            match value.or(self.variables.get(key).map(String::as_str)) {
                Some(value) => add(&entry, key, value, self.is_secret(&entry)),
                None => entry.note(format!(
                    "not carried over; {key} has no value, here or in .env"
                )),
            }
            entry.text();
        }
        Ok(all)
    }

    /// Turns the variables that lead to a database into a connection, and takes them out of `stated`.
    pub(super) fn connect(&self, draft: &mut Draft, service: &Source, stated: &mut Vec<Stated>) {
        for database in &self.databases {
            let names_it = stated
                .iter()
                .any(|variable| database.address_in(&variable.value).is_some());
            if !names_it
                && awaited(service.peek())
                    .iter()
                    .all(|(name, _)| *name != database.host)
            {
                continue;
            }
            let mut injected = Vec::new();
            stated.retain(|Stated { key, value, .. }| {
                let replaced = database
                    .setting_in(key, value)
                    .or_else(|| database.address_in(value));
                injected.extend(
                    replaced
                        .iter()
                        .map(|value| json!({ "name": key, "value": value })),
                );
                replaced.is_none()
            });
            if !names_it {
                injected.push(json!({ "name": "DATABASE_URL", "value": "{{ .url }}" }));
                service.note(format!(
                    "no variable leads to {}, which is no host here; it must read DATABASE_URL",
                    database.host
                ));
            }
            draft.application["connections"][database.name()] = json!({ "type": "resource", "params": { "name": database.name() }, "inject": { "env": injected } });
        }
    }
}
