//! Pushes the images of an OCI archive, with the credentials that `docker login` stored.

use std::{collections::HashMap, fs::File, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use api_types::{items, text};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol},
    secrets::RegistryAuth,
};
use serde_json::Value;
use tempfile::TempDir;

fn credential(image: &Reference) -> Result<RegistryAuth> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, NoCredentialConfigured};
    match docker_credential::get_credential(image.resolve_registry()) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            bail!("Docker has an identity token for it; log in with a name and a password")
        }
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured) => {
            Ok(RegistryAuth::Anonymous)
        }
        // Its text may hold what a credential helper printed.
        Err(_) => bail!(
            "Docker's credential for it can't be read; run docker login {}",
            image.registry()
        ),
    }
}

/// Pushes archives. A layer that several images share is sent once.
#[derive(Default)]
pub struct Pusher {
    /// An image that each blob has been pushed for, by its digest.
    pushed: HashMap<String, Reference>,
}

/// The content that a descriptor names in an unpacked archive.
fn blob(layout: &Path, descriptor: &Value) -> Result<Vec<u8>> {
    let digest = text(&descriptor["digest"]);
    let name = digest
        .strip_prefix("sha256:")
        .filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let name = name.with_context(|| format!("{digest:?} is no digest"))?;
    std::fs::read(layout.join("blobs/sha256").join(name))
        .with_context(|| format!("it lacks {digest}"))
}

/// An OCI archive, unpacked.
pub struct Archive {
    layout: TempDir,
    index: Value,
}

impl Archive {
    /// Unpacks it.
    pub fn open(path: &Path) -> Result<Self> {
        let layout = tempfile::tempdir()?;
        tar::Archive::new(File::open(path)?)
            .unpack(&layout)
            .map_err(|_| anyhow!("it is no whole tar archive"))?;
        let index =
            std::fs::read(layout.path().join("index.json")).context("it is no OCI archive")?;
        let index = serde_json::from_slice(&index).context("its index.json")?;
        Ok(Self { layout, index })
    }

    /// A short hash of all its images.
    pub fn digest(&self) -> String {
        api_types::names::digest(&self.index.to_string(), 12)
    }
}

/// As Docker does, it speaks plain HTTP only on loopback.
fn client_for(image: &Reference) -> Result<Client> {
    controller_runtime::install_crypto();
    let is_local =
        controller_runtime::hosts::is_private(&format!("http://{}", image.registry()).parse()?);
    let protocol = if is_local {
        ClientProtocol::Http
    } else {
        ClientProtocol::Https
    };
    Ok(Client::try_from(ClientConfig {
        protocol,
        use_monolithic_push: true,
        ..Default::default()
    })?)
}

/// Fails unless the registry has this image.
pub async fn check_present(name: &str) -> Result<()> {
    let image = name.parse()?;
    let found = client_for(&image)?
        .fetch_manifest_digest(&image, &credential(&image)?)
        .await;
    let fix = || {
        format!(
            "the registry does not give {name}; push it with just images, or run docker login {}",
            image.registry()
        )
    };
    found.map(drop).with_context(fix)
}

impl Pusher {
    /// Pushes each image under the name that it has in the archive, with `tag` if one is given. Gives those names.
    pub async fn push(&mut self, archive: &Archive, tag: Option<&str>) -> Result<Vec<String>> {
        let Archive { layout, index } = archive;
        let mut names = Vec::new();
        for descriptor in items(&index["manifests"]) {
            let name = text(&descriptor["annotations"]["io.containerd.image.name"]);
            ensure!(
                !name.is_empty(),
                "an image in it has no name; write it with pavane image build"
            );
            let mut image: Reference = name.parse()?;
            if let Some(tag) = tag {
                image = Reference::with_tag(
                    image.registry().into(),
                    image.repository().into(),
                    tag.into(),
                );
            }
            self.push_image(layout.path(), descriptor, &image)
                .await
                .with_context(|| image.whole())?;
            names.push(image.whole());
        }
        Ok(names)
    }

    async fn push_image(
        &mut self,
        layout: &Path,
        descriptor: &Value,
        image: &Reference,
    ) -> Result<()> {
        let client = client_for(image)?;
        let refused = || {
            format!(
                "the registry does not take it; check the name, or run docker login {}",
                image.registry()
            )
        };
        client
            .auth(image, &credential(image)?, RegistryOperation::Push)
            .await
            .with_context(refused)?;
        let bytes = blob(layout, descriptor)?;
        let manifest: Value = serde_json::from_slice(&bytes).context("its manifest")?;
        for part in items(&manifest["layers"])
            .iter()
            .chain([&manifest["config"]])
        {
            let digest = text(&part["digest"]);
            let is_there = client
                .blob_exists(image, digest)
                .await
                .with_context(refused)?
                || match self.pushed.get(digest) {
                    Some(other) => client.mount_blob(image, other, digest).await.is_ok(),
                    None => false,
                };
            if !is_there {
                client
                    .push_blob(image, blob(layout, part)?, digest)
                    .await
                    .with_context(refused)?;
            }
            self.pushed.insert(digest.into(), image.clone());
        }
        // The tag moves last, so an interrupted push leaves it on the old image.
        let media_type = text(&descriptor["mediaType"]).parse()?;
        client
            .push_manifest_raw(image, bytes, media_type)
            .await
            .with_context(refused)
            .map(drop)
    }
}
