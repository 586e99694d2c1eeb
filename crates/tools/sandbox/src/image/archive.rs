//! Writes an image as one archive that is both an OCI layout and what `docker load` reads. The same files give the same
//! bytes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufWriter, Read, Seek, Write},
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use crate::download::ARCHITECTURE;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A program or a library of this machine.
    Copy(PathBuf),
    Text(String),
    Script(String),
    Link(PathBuf),
    /// A folder that every user may write to.
    Scratch,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer(BTreeMap<PathBuf, Entry>);

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

fn append(
    archive: &mut Builder<impl Write>,
    path: impl AsRef<Path>,
    mode: u32,
    text: &str,
) -> std::io::Result<()> {
    archive.append_data(
        &mut header(EntryType::Regular, mode, text.len() as u64),
        path,
        text.as_bytes(),
    )
}

impl Layer {
    /// Adds a file, folder or link.
    pub fn add(&mut self, path: impl AsRef<Path>, entry: Entry) {
        self.0.insert(
            path.as_ref()
                .components()
                .filter(|part| *part != Component::RootDir)
                .collect(),
            entry,
        );
    }

    fn write(&self, output: impl Write) -> Result<()> {
        let mut archive = Builder::new(output);
        let folders: BTreeSet<&Path> = self
            .0
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        for folder in folders
            .into_iter()
            .filter(|folder| *folder != Path::new(""))
        {
            archive.append_data(
                &mut header(EntryType::Directory, 0o755, 0),
                folder,
                std::io::empty(),
            )?;
        }
        for (path, entry) in &self.0 {
            match entry {
                Entry::Copy(source) => {
                    let file = File::open(source)
                        .with_context(|| format!("can't read {}", source.display()))?;
                    archive.append_data(
                        &mut header(EntryType::Regular, 0o755, file.metadata()?.len()),
                        path,
                        file,
                    )?;
                }
                Entry::Text(text) => append(&mut archive, path, 0o644, text)?,
                Entry::Script(text) => append(&mut archive, path, 0o755, text)?,
                Entry::Link(target) => {
                    archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)?
                }
                Entry::Scratch => archive.append_data(
                    &mut header(EntryType::Directory, 0o1777, 0),
                    path,
                    std::io::empty(),
                )?,
            }
        }
        Ok(archive.into_inner()?.flush()?)
    }
}

#[derive(Clone, Debug)]
pub struct Image {
    /// The lowest first.
    pub layers: Vec<Layer>,
    /// The `config` of an OCI image: `User`, `Env`, `Entrypoint` and so on.
    pub config: Value,
}

/// Adds content under its digest, and returns its descriptor.
fn add_blob(
    archive: &mut Builder<impl Write>,
    media_type: &str,
    mut content: impl Read + Seek,
) -> Result<Value> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    content.rewind()?;
    while let count @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    let size = content.stream_position()?;
    let digest = hex::encode(hasher.finalize());
    content.rewind()?;
    archive.append_data(
        &mut header(EntryType::Regular, 0o644, size),
        format!("blobs/sha256/{digest}"),
        content,
    )?;
    Ok(
        json!({ "mediaType": format!("application/vnd.oci.image.{media_type}"), "digest": format!("sha256:{digest}"), "size": size }),
    )
}

/// A name as a runtime stores it, with its registry.
fn whole_name(name: &str) -> String {
    match name.split_once('/') {
        Some((first, _)) if first.contains(['.', ':']) || first == "localhost" => name.into(),
        Some(_) => format!("docker.io/{name}"),
        None => format!("docker.io/library/{name}"),
    }
}

impl Image {
    /// `name` has a tag.
    pub fn write(&self, name: &str, path: &Path) -> Result<()> {
        Self::write_all(&[(name.into(), self.clone())], path)
    }

    /// Several images in one archive, which holds each layer once.
    pub fn write_all(images: &[(String, Self)], path: &Path) -> Result<()> {
        let file = File::create(path).with_context(|| format!("can't write {}", path.display()))?;
        let mut archive = Builder::new(BufWriter::with_capacity(1 << 20, file));
        let mut written = Vec::<(&Layer, Value)>::new();
        let mut manifests = Vec::new();
        let mut for_docker = Vec::new();
        for (name, image) in images {
            let mut layers = Vec::new();
            for layer in &image.layers {
                if written.iter().all(|(known, _)| *known != layer) {
                    let packed = tempfile::tempfile_in(path.with_file_name("."))?;
                    layer.write(BufWriter::with_capacity(1 << 20, &packed))?;
                    written.push((layer, add_blob(&mut archive, "layer.v1.tar", packed)?));
                }
                layers.extend(
                    written
                        .iter()
                        .find(|(known, _)| *known == layer)
                        .map(|(_, blob)| blob.clone()),
                );
            }
            let mut add_json = |kind: &str, value: Value| {
                add_blob(&mut archive, kind, std::io::Cursor::new(value.to_string()))
            };
            let rootfs = json!({ "type": "layers", "diff_ids": Vec::from_iter(layers.iter().map(|layer| &layer["digest"])) });
            // Without an entry for each layer, buildah caches nothing that is built on it.
            let history = vec![
                json!({ "created": "1970-01-01T00:00:00Z", "created_by": "pavane" });
                layers.len()
            ];
            let config = json!({ "architecture": ARCHITECTURE, "os": "linux", "config": image.config, "rootfs": rootfs, "history": history });
            let config = add_json("config.v1+json", config)?;
            let media_type = "application/vnd.oci.image.manifest.v1+json";
            let manifest = json!({ "schemaVersion": 2, "mediaType": media_type, "config": config, "layers": layers });
            let mut manifest = add_json("manifest.v1+json", manifest)?;
            let name = whole_name(name);
            manifest["annotations"] = json!({ "io.containerd.image.name": name, "org.opencontainers.image.ref.name": name });
            manifests.push(manifest);
            let place = |blob: &Value| {
                format!(
                    "blobs/{}",
                    blob["digest"]
                        .as_str()
                        .unwrap_or_default()
                        .replace(':', "/")
                )
            };
            for_docker.push(json!({ "Config": place(&config), "RepoTags": [name], "Layers": Vec::from_iter(layers.iter().map(place)) }));
        }
        for (file, content) in [
            ("oci-layout", json!({ "imageLayoutVersion": "1.0.0" })),
            (
                "index.json",
                json!({ "schemaVersion": 2, "manifests": manifests }),
            ),
            ("manifest.json", json!(for_docker)),
        ] {
            append(&mut archive, file, 0o644, &content.to_string())?;
        }
        Ok(archive.into_inner()?.flush()?)
    }
}
