//! The projects' own downloads, each checked against its published SHA-256.

use std::{
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

/// Takes the place of `https://` and the host, for a machine that reaches only a mirror.
const MIRROR: &str = "PAVANE_DOWNLOAD_MIRROR";

/// This machine's, as Go and OCI name it.
pub const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") {
    "arm64"
} else {
    "amd64"
};

struct Source {
    origin: &'static str,
    file: String,
    checksums: String,
}

fn source(program: &str) -> Result<Source> {
    let os = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        "linux"
    };
    let arch = ARCHITECTURE;
    Ok(match program {
        _ if program.starts_with("kube") => {
            let file = format!("release/v1.34.3/bin/{os}/{arch}/{program}");
            Source::beside("https://dl.k8s.io", file, ".sha256")
        }
        "helm" => {
            let file = format!("helm-v3.19.0-{os}-{arch}.tar.gz");
            Source::beside("https://get.helm.sh", file, ".sha256sum")
        }
        "etcd" => {
            let file = format!("etcd-v3.6.5-{os}-{arch}.tar.gz");
            Source::release("etcd-io/etcd", "v3.6.5", &file, "SHA256SUMS")
        }
        "traefik" => {
            let file = format!("traefik_v3.7.1_{os}_{arch}.tar.gz");
            let checksums = "traefik_v3.7.1_checksums.txt";
            Source::release("traefik/traefik", "v3.7.1", &file, checksums)
        }
        "containerd" | "containerd-shim-runc-v2" | "ctr" => {
            let file = format!("containerd-static-1.7.27-linux-{arch}.tar.gz");
            Source::release("containerd/containerd", "v1.7.27", &file, ".sha256sum")
        }
        "runc" => {
            let file = format!("runc.{arch}");
            Source::release("opencontainers/runc", "v1.2.6", &file, "runc.sha256sum")
        }
        "bridge" | "host-local" | "loopback" => {
            let file = format!("cni-plugins-linux-{arch}-v1.3.0.tgz");
            Source::release("containernetworking/plugins", "v1.3.0", &file, ".sha256")
        }
        "coredns" => {
            let file = format!("coredns_1.12.1_linux_{arch}.tgz");
            Source::release("coredns/coredns", "v1.12.1", &file, ".sha256")
        }
        "registry" => {
            let file = format!("registry_2.8.3_linux_{arch}.tar.gz");
            Source::release("distribution/distribution", "v2.8.3", &file, ".sha256")
        }
        "slirp4netns" => {
            let file = format!("slirp4netns-{}", std::env::consts::ARCH);
            let project = "rootless-containers/slirp4netns";
            Source::release(project, "v1.3.1", &file, "SHA256SUMS")
        }
        _ => bail!("no download is known"),
    })
}

impl Source {
    /// A file whose checksum is in the file of the same name with `suffix`.
    fn beside(origin: &'static str, file: String, suffix: &str) -> Self {
        Self {
            origin,
            checksums: format!("{file}{suffix}"),
            file,
        }
    }

    /// A file of a release on GitHub. `checksums` is another file of it, or with a leading dot a suffix.
    fn release(project: &str, tag: &str, file: &str, checksums: &str) -> Self {
        let folder = format!("{project}/releases/download/{tag}");
        let mut source = Self::beside("https://github.com", format!("{folder}/{file}"), checksums);
        if !checksums.starts_with('.') {
            source.checksums = format!("{folder}/{checksums}");
        }
        source
    }
}

/// A bar on a terminal, and one line elsewhere.
pub fn progress(bytes: Option<u64>, message: &str) -> ProgressBar {
    let template = if bytes.is_some() {
        "{msg} {bar:30} {bytes}/{total_bytes}"
    } else {
        "{spinner} {msg}"
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = bytes
        .map_or_else(ProgressBar::new_spinner, ProgressBar::new)
        .with_style(style)
        .with_message(message.to_owned());
    if bar.is_hidden() {
        let _ = writeln!(std::io::stderr(), "{message}");
    }
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

/// Downloads a program, and checks it.
pub fn fetch(program: &str, destination: &Path) -> Result<()> {
    let source = source(program)?;
    let origin = std::env::var(MIRROR).unwrap_or(source.origin.into());
    let agent = crate::http::agent()
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_recv_response(Some(Duration::from_secs(30)))
        .build()
        .new_agent();
    let get = |path: &str| {
        let url = format!("{}/{path}", origin.trim_end_matches('/'));
        agent
            .get(&url)
            .call()
            .with_context(|| format!("can't get {url}"))
    };
    let listing = get(&source.checksums)?.body_mut().read_to_string()?;
    let name = source.file.rsplit('/').next().unwrap_or_default();
    let expected = listing
        .lines()
        .find(|line| line.trim().ends_with(name) || line.trim().len() == 64)
        .and_then(|line| line.split_whitespace().next());
    let body = get(&source.file)?.into_body();
    let bar = progress(body.content_length(), &format!("downloading {program}"));
    let mut bytes = Vec::new();
    bar.wrap_read(body.into_reader()).read_to_end(&mut bytes)?;
    bar.finish_and_clear();
    ensure!(
        expected == Some(&hex::encode(Sha256::digest(&bytes))),
        "{name} does not match its published checksum"
    );

    let mut file = tempfile::NamedTempFile::new_in(destination.parent().unwrap_or(Path::new(".")))?;
    if name.ends_with("gz") {
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(bytes.as_slice()));
        let entry = archive.entries()?.flatten().find(|entry| {
            entry.header().entry_type().is_file()
                && entry.path().is_ok_and(|path| path.ends_with(program))
        });
        std::io::copy(
            &mut entry.with_context(|| format!("{name} does not hold it"))?,
            &mut file,
        )?;
    } else {
        file.write_all(&bytes)?;
    }
    file.as_file()
        .set_permissions(PermissionsExt::from_mode(0o755))?;
    Ok(file.into_temp_path().persist(destination)?)
}
