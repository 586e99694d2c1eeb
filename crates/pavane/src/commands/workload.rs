//! `pavane workload generate`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use api_types::{
    Connection, Container, EndpointSchema, EndpointType, Injection, Owner, Workload, WorkloadEndpoint, WorkloadSpec,
    decode, labels, names,
};
use rules::Checked;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{manifests, output::Format};

const DESCRIPTOR: &str = "workload.yaml";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the Workload of an image and the optional workload.yaml in the application's folder
    Generate(Generate),
}

#[derive(Debug, clap::Args)]
pub struct Generate {
    /// The image
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: String,
    /// The project
    #[arg(long, default_value = "default")]
    project: String,
    /// The component
    #[arg(long)]
    component: String,
    /// The repository's root. No file outside it is read
    #[arg(long, default_value = ".", value_name = "DIR")]
    repository: PathBuf,
    /// The application's folder, from the repository's root
    #[arg(long, default_value = ".", value_name = "DIR")]
    app_path: String,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Descriptor {
    #[serde(rename = "apiVersion")]
    _api_version: Value,
    #[serde(rename = "kind")]
    _kind: Value,
    metadata: Metadata,
    endpoints: Vec<Served>,
    connections: Vec<Called>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Served {
    name: String,
    port: std::num::NonZeroU16,
    r#type: EndpointType,
    schema_file: Option<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Called {
    name: String,
    #[serde(default)]
    r#type: api_types::ConnectionType,
    params: BTreeMap<String, String>,
    #[serde(default)]
    inject: Injection,
}

/// Where a path really is, links followed, if that is inside the repository.
fn inside(root: &Path, path: &Path) -> Result<PathBuf> {
    let real = path
        .canonicalize()
        .with_context(|| format!("can't find {}", path.strip_prefix(root).unwrap_or(path).display()))?;
    let is_inside = real.strip_prefix(root).is_ok_and(|rest| !rest.starts_with(".git"));
    ensure!(is_inside, "{} leads out of the repository", path.strip_prefix(root).unwrap_or(path).display());
    Ok(real)
}

impl Command {
    pub fn run(self) -> Result<bool> {
        let Self::Generate(args) = self;
        let root =
            args.repository.canonicalize().with_context(|| format!("can't find {}", args.repository.display()))?;
        let folder = inside(&root, &root.join(args.app_path.trim_start_matches('/')))?;
        let documents = match folder.join(DESCRIPTOR).symlink_metadata() {
            Ok(_) => manifests::parse(DESCRIPTOR, &manifests::text(&inside(&root, &folder.join(DESCRIPTOR))?)?)?,
            Err(_) => Vec::new(),
        };
        ensure!(documents.len() <= 1, "{DESCRIPTOR}: it may describe only one workload");
        let at = |cause: String| {
            anyhow!(
                "{DESCRIPTOR}:{}: {cause}",
                documents.first().map_or(1, |found| found.line(cause.split(": ").next().unwrap_or_default()))
            )
        };
        let descriptor: Descriptor =
            documents.first().map_or(Ok(Descriptor::default()), |found| decode(&found.value)).map_err(at)?;

        let mut spec = WorkloadSpec { owner: Owner::new(&args.project, &args.component), ..Default::default() };
        spec.template.containers.insert("main".into(), Container { image: args.image, ..Default::default() });
        let mut contexts = BTreeMap::new();
        for (index, served) in descriptor.endpoints.into_iter().enumerate() {
            let content =
                served.schema_file.map(|file| manifests::text(&inside(&root, &folder.join(file))?)).transpose();
            let content = content.map_err(|error| at(format!("endpoints[{index}].schemaFile: {error:#}")))?;
            let schema = content.map(|content| EndpointSchema {
                r#type: json!(served.r#type).as_str().map(String::from),
                content: Some(content),
            });
            contexts.extend(served.context.map(|context| (served.name.clone(), context)));
            let earlier = spec.template.endpoints.insert(
                served.name,
                WorkloadEndpoint { r#type: served.r#type, port: served.port.get().into(), schema },
            );
            ensure!(earlier.is_none(), at(format!("endpoints[{index}].name: it is used twice; give each its own")));
        }
        for (index, Called { name, r#type, params, inject }) in descriptor.connections.into_iter().enumerate() {
            let earlier = spec.template.connections.insert(name, Connection { r#type, params, inject });
            ensure!(earlier.is_none(), at(format!("connections[{index}].name: it is used twice; give each its own")));
        }
        spec.check().context(DESCRIPTOR)?;
        let mut workload =
            Workload::new("", &names::as_name(&descriptor.metadata.name.unwrap_or(args.component)), spec);
        workload.metadata.namespace = None;
        workload.set_annotation(labels::CONTEXTS, (!contexts.is_empty()).then(|| json!(contexts).to_string()));
        args.output.print(&workload.to_value())
    }
}
