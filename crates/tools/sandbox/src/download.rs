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
    let release = |project: &str, tag: &str, file: String, checksums: &str| {
        let checksums = if checksums.starts_with('.') {
            format!("{file}{checksums}")
        } else {
            checksums.into()
        };
        (
            "https://github.com",
            format!("{project}/releases/download/{tag}"),
            file,
            checksums,
        )
    };
    let (origin, folder, file, checksums) = match program {
        _ if program.starts_with("kube") => (
            "https://dl.k8s.io",
            format!("release/v1.34.3/bin/{os}/{arch}"),
            program.into(),
            format!("{program}.sha256"),
        ),
        "helm" => (
            "https://get.helm.sh",
            String::new(),
            format!("helm-v3.19.0-{os}-{arch}.tar.gz"),
            format!("helm-v3.19.0-{os}-{arch}.tar.gz.sha256sum"),
        ),
        "etcd" => release(
            "etcd-io/etcd",
            "v3.6.5",
            format!("etcd-v3.6.5-{os}-{arch}.tar.gz"),
            "SHA256SUMS",
        ),
        "traefik" => {
            let file = format!("traefik_v3.7.1_{os}_{arch}.tar.gz");
            release(
                "traefik/traefik",
                "v3.7.1",
                file,
                "traefik_v3.7.1_checksums.txt",
            )
        }
        "containerd" | "containerd-shim-runc-v2" | "ctr" => {
            let file = format!("containerd-static-1.7.27-linux-{arch}.tar.gz");
            release("containerd/containerd", "v1.7.27", file, ".sha256sum")
        }
        "runc" => release(
            "opencontainers/runc",
            "v1.2.6",
            format!("runc.{arch}"),
            "runc.sha256sum",
        ),
        "bridge" | "host-local" | "loopback" => release(
            "containernetworking/plugins",
            "v1.3.0",
            format!("cni-plugins-linux-{arch}-v1.3.0.tgz"),
            ".sha256",
        ),
        "coredns" => release(
            "coredns/coredns",
            "v1.12.1",
            format!("coredns_1.12.1_linux_{arch}.tgz"),
            ".sha256",
        ),
        "registry" => release(
            "distribution/distribution",
            "v2.8.3",
            format!("registry_2.8.3_linux_{arch}.tar.gz"),
            ".sha256",
        ),
        "slirp4netns" => {
            let file = format!("slirp4netns-{}", std::env::consts::ARCH);
            release(
                "rootless-containers/slirp4netns",
                "v1.3.1",
                file,
                "SHA256SUMS",
            )
        }
        _ => bail!("no download is known"),
    };
    let [file, checksums] = [file, checksums].map(|name| {
        format!("{folder}/{name}")
            .trim_start_matches('/')
            .to_owned()
    });
    Ok(Source {
        origin,
        file,
        checksums,
    })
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

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn fetch(program: &str, destination: &Path) -> Result<()> {
    let source = source(program)?;
    let origin = std::env::var(MIRROR).unwrap_or(source.origin.into());
    let agent = service_runtime::tls::agent()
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
        expected == Some(&hex(&Sha256::digest(&bytes))),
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
