//! Finds a program, or fetches it into the user's cache folder.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{debian, download, output};

/// Another version of these would not do, so the machine's own is the last choice and not the first.
const PINNED: &[&str] = &[
    "bridge",
    "buildah",
    "busybox",
    "containerd",
    "containerd-shim-runc-v2",
    "ctr",
    "host-local",
    "loopback",
    "prometheus",
    "registry",
    "runc",
    "tar",
];

#[derive(Clone, Copy)]
enum Manager {
    Conda,
    Apt,
}

struct Package<'a> {
    manager: Manager,
    /// There may be several, with spaces between.
    name: &'a str,
    /// Where the program is, once the package is unpacked.
    file: String,
}

impl<'a> Package<'a> {
    fn of(program: &'a str) -> Self {
        let conda = |name, folder: &str| Self {
            manager: Manager::Conda,
            name,
            file: format!("{folder}/{program}"),
        };
        let apt = |name, file: &str| Self {
            manager: Manager::Apt,
            name,
            file: file.into(),
        };
        match program {
            "kubectl" => conda("kubernetes-client=1.34", "bin"),
            _ if program.starts_with("kube") => conda("kubernetes-server=1.34", "bin"),
            "helm" => conda("kubernetes-helm", "bin"),
            // Debian's build can't find targets in Kubernetes, and conda-forge's has no promtool.
            "prometheus" => conda("prometheus=2", "bin"),
            "promtool" => apt("prometheus", "bin/promtool"),
            "pebble" => apt("pebble", "bin/pebble"),
            "opensearch" => conda("opensearch=3", "bin"),
            "rsyslogd" => apt(
                "rsyslog rsyslog-kubernetes rsyslog-elasticsearch",
                "sbin/rsyslogd",
            ),
            "weed" => conda("seaweedfs", "bin"),
            "ssh" => conda("openssh", "bin"),
            "bridge" | "host-local" | "loopback" => conda("cni-plugins", "lib/cni"),
            "containerd" | "containerd-shim-runc-v2" | "ctr" => {
                apt("containerd", &format!("bin/{program}"))
            }
            // conda-forge's build names its library by a path that the node may not reach.
            "runc" => apt("runc", "sbin/runc"),
            "busybox" => apt("busybox-static", "bin/busybox"),
            "registry" => apt("docker-registry", "bin/docker-registry"),
            "iptables" | "iptables-restore" | "iptables-save" => {
                apt("iptables", "sbin/xtables-nft-multi")
            }
            // A package's name, its version and one of its programs, as in `postgresql=18/postgres`.
            _ if let Some((name, file)) = program.split_once('/') => Self {
                manager: Manager::Conda,
                name,
                file: format!("bin/{file}"),
            },
            other => conda(other, "bin"),
        }
    }

    fn prefix(&self) -> PathBuf {
        let first = self.name.split(' ').next().unwrap_or_default();
        cache().join(first.replace('=', "-"))
    }

    fn installed(&self) -> Option<PathBuf> {
        let prefix = self.prefix();
        [prefix.join(&self.file), prefix.join("usr").join(&self.file)]
            .into_iter()
            .find(|path| is_program(path))
    }

    fn install(&self) -> Result<PathBuf> {
        let prefix = self.prefix();
        let _ = std::fs::remove_dir_all(&prefix);
        match self.manager {
            Manager::Conda => from_conda(self.name, &prefix)?,
            Manager::Apt => debian::unpack(self.name, &prefix)?,
        }
        self.installed().context("the package does not hold it")
    }
}

pub(crate) fn cache() -> PathBuf {
    dirs::cache_dir()
        .unwrap_or_else(env::temp_dir)
        .join("pavane")
}

fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn in_variable(variable: &str, program: &str) -> Option<PathBuf> {
    let found = env::split_paths(&env::var_os(variable)?)
        .map(|folder| folder.join(program))
        .find(|path| is_program(path));
    std::path::absolute(found?).ok()
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    in_variable("PATH", program)
}

/// Looks in `KUBEBUILDER_ASSETS`, `PATH` and the cache, then tries conda-forge or Debian, then the project's own download.
pub fn find(program: &str) -> Result<PathBuf> {
    let own = on_path(program);
    let preferred = if !PINNED.contains(&program) {
        own.clone()
    } else {
        None
    };
    match in_variable("KUBEBUILDER_ASSETS", program).or(preferred) {
        Some(found) => Ok(found),
        None => fetch(program).or_else(|error| own.ok_or(error)),
    }
}

/// A program that is on this machine already.
pub fn at_hand(program: &str) -> Option<PathBuf> {
    on_path(program).or_else(|| Package::of(program).installed())
}

/// A program in the cache, whatever else the machine has.
pub fn fetch(program: &str) -> Result<PathBuf> {
    let cache = cache();
    let package = Package::of(program);
    let downloaded = cache.join("bin").join(program);
    std::fs::create_dir_all(cache.join("bin"))
        .with_context(|| format!("can't write to {}", cache.display()))?;
    // Held until we return, so that nobody runs a program that is half there.
    let lock = std::fs::File::create(cache.join("lock"))?;
    lock.lock()?;
    if is_program(&downloaded) {
        return Ok(downloaded);
    }
    let packaged = match package.installed().map_or_else(|| package.install(), Ok) {
        Ok(installed) => return Ok(installed),
        Err(error) => error,
    };
    let Err(official) = download::fetch(program, &downloaded) else {
        return Ok(downloaded);
    };
    let name = package.name;
    let (advice, manager) = match package.manager {
        Manager::Conda => (
            format!("install micromamba, which gets it as {name} from conda-forge"),
            "conda",
        ),
        Manager::Apt => (
            format!("install your system's package, which Debian calls {name}"),
            "apt",
        ),
    };
    bail!(
        "can't find or fetch {program}. Put it on PATH or in the folder KUBEBUILDER_ASSETS, or {advice} \
         ({manager}: {packaged:#}; download: {official:#})"
    )
}

fn from_conda(package: &str, prefix: &Path) -> Result<()> {
    let manager = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(on_path)
        .context("none is installed")?;
    let progress = download::progress(None, &format!("installing {package} from conda-forge"));
    let mut command = Command::new(manager);
    command.args([
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    let outcome = output(command.arg(prefix).args(package.split(' ')));
    progress.finish_and_clear();
    let failure = outcome.err().map(|error| error.to_string());
    ensure!(
        failure.is_none(),
        "{}",
        failure
            .iter()
            .flat_map(|text| text.lines())
            .last()
            .unwrap_or("it failed")
    );
    Ok(())
}
