//! Finds a program, or fetches it into the user's cache folder.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use crate::download;

/// The conda-forge package that has a program.
fn package(program: &str) -> &str {
    match program {
        "kube-apiserver" | "kube-controller-manager" => "kubernetes-server=1.34",
        "kubectl" => "kubernetes-client=1.34",
        "helm" => "kubernetes-helm",
        "promtool" => "prometheus",
        other => other,
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn in_variable(variable: &str, program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?).map(|folder| folder.join(program)).find(|path| is_program(path))
}

/// Looks in `KUBEBUILDER_ASSETS`, `PATH` and the cache, then tries conda-forge, then the project's own download.
pub fn find(program: &str) -> Result<PathBuf> {
    if let Some(found) = in_variable("KUBEBUILDER_ASSETS", program).or_else(|| in_variable("PATH", program)) {
        return Ok(std::path::absolute(found)?);
    }
    let cache = dirs::cache_dir().unwrap_or_else(env::temp_dir).join("pavane");
    let (package, downloaded) = (package(program), cache.join("bin").join(program));
    let prefix = cache.join(package.replace('=', "-"));
    let installed = prefix.join("bin").join(program);
    std::fs::create_dir_all(cache.join("bin")).with_context(|| format!("can't write to {}", cache.display()))?;
    // Held until we return, so that nobody runs a program that is half there.
    let lock = std::fs::File::create(cache.join("lock"))?;
    lock.lock()?;
    if let Some(found) = [&downloaded, &installed].into_iter().find(|path| is_program(path)) {
        return Ok(found.clone());
    }
    let Err(conda) = install(package, &prefix, &installed) else { return Ok(installed) };
    let Err(official) = download::fetch(program, &downloaded) else { return Ok(downloaded) };
    bail!(
        "can't find or fetch {program}. Put it on PATH or in the folder KUBEBUILDER_ASSETS, or install micromamba, \
         which gets it as {package} from conda-forge (conda: {conda:#}; download: {official:#})"
    )
}

fn install(package: &str, prefix: &Path, program: &Path) -> Result<()> {
    let manager = ["micromamba", "mamba", "conda"]
        .iter()
        .find_map(|name| in_variable("PATH", name))
        .context("none is installed")?;
    let progress = download::progress(None, &format!("installing {package} from conda-forge"));
    let _ = std::fs::remove_dir_all(prefix);
    let mut command = Command::new(manager);
    command
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(package);
    let output = command.stdin(Stdio::null()).output()?;
    progress.finish_and_clear();
    ensure!(
        output.status.success() && is_program(program),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or("it failed")
    );
    Ok(())
}
