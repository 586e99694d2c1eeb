//! Users' files as manifests that know where they came from.

mod schema;
mod yaml;

use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use api_types::Kind;
pub use operations::identity;
use serde_json::Value;
pub use yaml::STACK_BYTES;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, clap::Args)]
pub struct Files {
    /// A file, a folder of .yaml, .yml and .json files at any depth, or - for standard input; repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub file: String,
    pub value: Value,
    /// The line of each field, by a path such as `spec.env[0].key`.
    lines: HashMap<String, u64>,
}

impl Manifest {
    /// Its `kind`.
    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// The line of a field, or of the nearest one around it.
    pub fn line(&self, field: &str) -> u64 {
        let ends = [field.len()]
            .into_iter()
            .chain(field.rmatch_indices(['.', '[']).map(|(end, _)| end))
            .chain([0]);
        ends.into_iter()
            .find_map(|end| self.lines.get(&field[..end]).copied())
            .unwrap_or(1)
    }

    /// The file, the line and the object, to put before a message that starts with a field.
    pub fn locate(&self, message: &str) -> String {
        let place = format!(
            "{}:{}",
            self.file,
            self.line(message.split(": ").next().unwrap_or_default())
        );
        format!(
            "{place}: {}",
            format!("{} {}", self.kind(), self.name()).trim()
        )
        .trim_end_matches([':', ' '])
        .into()
    }

    /// Puts an object of one of our kinds that names no namespace into this one.
    pub fn settle(mut self, namespace: &str) -> Self {
        let meta = &self.value["metadata"];
        if Kind::of(&self.value).is_some_and(Kind::is_namespaced)
            && meta.is_object()
            && meta["namespace"].as_str().is_none_or(str::is_empty)
        {
            self.value["metadata"]["namespace"] = namespace.into();
        }
        self
    }

    /// What an API server would refuse, each as "field: cause".
    pub fn schema_errors(&self) -> Vec<String> {
        schema::errors(&self.value)
    }
}

/// The files that `paths` stand for.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    fn gather(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
        let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries
            .iter()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let is_manifest = entry.path().extension().is_some_and(|ending| {
                ["yaml", "yml", "json"]
                    .iter()
                    .any(|known| ending.eq_ignore_ascii_case(known))
            });
            // A link to a folder is not followed, so there can be no loop.
            if entry.file_type()?.is_dir() {
                gather(&entry.path(), found)?
            } else {
                found.extend(is_manifest.then(|| entry.path()))
            }
        }
        Ok(())
    }
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        if path.is_dir() {
            gather(path, &mut found).with_context(|| format!("can't read {}", path.display()))?
        } else {
            found.push(path.clone())
        }
        ensure!(
            found.len() > before,
            "{} holds no .yaml, .yml or .json file",
            path.display()
        );
    }
    Ok(found)
}

/// A file's text, from UTF-8 or UTF-16, with plain line ends.
pub fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> = if path == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "{}: it is above the limit of 16 MiB",
        path.display()
    );
    // Without a mark, UTF-16 shows by the zero beside its first letter.
    let guess = match bytes.as_slice() {
        [0, _, ..] => encoding_rs::UTF_16BE,
        [_, 0, ..] => encoding_rs::UTF_16LE,
        _ => encoding_rs::UTF_8,
    };
    let (text, _, garbled) = guess.decode(&bytes);
    if garbled {
        let line = text
            .split('\u{fffd}')
            .next()
            .unwrap_or_default()
            .matches('\n')
            .count()
            + 1;
        bail!(
            "{}:{line}: it is neither UTF-8 nor UTF-16; save it as UTF-8",
            path.display()
        );
    }
    // Files that were joined with `cat` have a mark at the start of each.
    Ok(text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace("\n\u{feff}", "\n"))
}

fn documents<T: serde::de::DeserializeOwned>(
    file: &str,
    text: &str,
    options: serde_saphyr::Options,
) -> Result<Vec<T>> {
    yaml::documents(text, options)
        .map_err(|(line, cause)| anyhow::anyhow!("{file}:{line}: {cause}"))
}

/// Each document as Compose reads it: nulls stay, and `yes` and `no` are text.
pub(crate) fn parse_plain(file: &str, text: &str) -> Result<Vec<Value>> {
    let mut options = serde_saphyr::Options::default();
    options.strict_booleans = true;
    documents(file, text, options)
}

/// Each object in `text`, with a `List` unpacked.
pub fn parse(file: &str, text: &str) -> Result<Vec<Manifest>> {
    let objects = documents(file, text, Default::default())?
        .into_iter()
        .flat_map(yaml::Node::objects)
        .map(yaml::Node::flatten);
    Ok(objects
        .map(|(value, lines)| Manifest {
            file: file.into(),
            value,
            lines,
        })
        .collect())
}

/// The manifests in one file.
pub fn read_file(path: &Path) -> Result<Vec<Manifest>> {
    parse(&display(path), &text(path)?)
}

fn display(path: &Path) -> String {
    if path == "-" {
        "<stdin>".into()
    } else {
        path.display().to_string()
    }
}

/// In an order in which a server takes them. Admission refuses a Binding for an environment that the stored pipeline does
/// not have, and settings come first so that nothing runs without them.
pub fn in_order(manifests: &[Manifest]) -> Vec<&Manifest> {
    const FIRST: [&str; 13] = [
        "Namespace",
        "Organization",
        "DeploymentPipeline",
        "Project",
        "Secret",
        "ConfigurationGroup",
        "ResourceClass",
        "ClusterTrait",
        "Trait",
        "ClusterComponentType",
        "ComponentType",
        "Resource",
        "ComponentSettings",
    ];
    let mut ordered = Vec::from_iter(manifests);
    ordered.sort_by_key(|manifest| {
        FIRST
            .iter()
            .position(|kind| *kind == manifest.kind())
            // A hook or a canary must be in place before the image that needs it.
            .unwrap_or(FIRST.len() + usize::from(["Workload", "Build"].contains(&manifest.kind())))
    });
    ordered
}

/// Every object in these files, if all fit their schemas.
pub fn read(paths: &[PathBuf], namespace: &str) -> Result<Vec<Manifest>> {
    let manifests = files(paths)?
        .iter()
        .map(|path| read_file(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    checked(manifests, paths, namespace)
}

/// Like [`read`], for a prune. A blank file is what a failed generator leaves, and would prune all that it had held.
pub fn read_whole(paths: &[PathBuf], namespace: &str) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for path in files(paths)? {
        let (name, text) = (display(&path), text(&path)?);
        ensure!(
            !text.trim().is_empty(),
            "{name}: it is empty, so nothing is pruned; delete the file, or write it again"
        );
        manifests.extend(parse(&name, &text)?);
    }
    checked(manifests, paths, namespace)
}

fn checked(manifests: Vec<Manifest>, paths: &[PathBuf], namespace: &str) -> Result<Vec<Manifest>> {
    let errors = manifests.iter().flat_map(|manifest| {
        manifest
            .schema_errors()
            .into_iter()
            .map(|error| format!("{}: {error}", manifest.locate(&error)))
    });
    let errors: Vec<String> = errors.take(20).collect();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    ensure!(
        !manifests.is_empty(),
        "there is no object in {}",
        paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(", ")
    );
    Ok(manifests
        .into_iter()
        .map(|manifest| manifest.settle(namespace))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let values = |text: &str| {
            Vec::from_iter(
                parse("file", text)
                    .unwrap()
                    .into_iter()
                    .map(|found| found.value),
            )
        };
        let clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
        let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
        let list = format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{json}]}}"#);
        for saved in [
            &clean.replace('\n', "\r\n"),
            &format!("# note\n---\n---\n{clean}---\n"),
            json,
            &list,
        ] {
            assert_eq!(values(saved), values(clean), "{saved}");
        }
        assert_eq!(
            parse("file", clean).unwrap()[0].locate("metadata.name: it is taken"),
            "file:4: ConfigMap a"
        );
    }
}
