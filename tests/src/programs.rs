//! The workspace's own binaries, and plain HTTP on loopback.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use rustix::process::{Pid, Signal, kill_process};

pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Without it, rustup would follow the `rust-toolchain.toml` that a dependency ships.
    cargo.envs(option_env!("RUSTUP_TOOLCHAIN").map(|toolchain| ("RUSTUP_TOOLCHAIN", toolchain)));
    // Cargo's variables for this package would make build scripts look stale.
    let is_own = |name: &str| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    for (name, _) in std::env::vars().filter(|(name, _)| is_own(name)) {
        cargo.env_remove(name);
    }
    cargo
}

/// The folder of the binaries, in the profile of the running program. `cargo test` builds none of them by itself.
pub fn binaries() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let own = std::env::current_exe().unwrap();
        // The benchmark and the fault run are built with the others, and lie beside them.
        if own.with_file_name("pavane").is_file() {
            return own.parent().unwrap().into();
        }
        let mut cargo = cargo();
        // Naming a test gives the features of `cargo test`, so that no library is built again.
        let programs = ["--bin=pavane", "--bin=pavane-services", "--bin=fixture"];
        cargo
            .args(["build", "--quiet", "--workspace"])
            .args(programs)
            .args(if own.ancestors().any(|folder| folder.ends_with("debug")) {
                &["--test", "behaviour"][..]
            } else {
                &["--release"]
            });
        Ran::of(cargo.current_dir(crate::repository(""))).ok();
        own.ancestors()
            .find(|folder| folder.join("pavane").is_file())
            .unwrap()
            .into()
    });
    &FOLDER
}

pub fn pavane(arguments: &[&str]) -> Command {
    let mut command = Command::new(binaries().join("pavane"));
    command
        .args(arguments)
        .stdin(Stdio::null())
        .env("KUBECONFIG", "/dev/null");
    command
}

/// Runs Helm in `charts`, with its own files beside the kubeconfig.
pub fn helm(kubeconfig: &Path, namespace: &str, arguments: &str) -> Ran {
    let mut helm = Command::new(sandbox::programs::find("helm").unwrap());
    helm.args(arguments.split(' '))
        .args(["--namespace", namespace]);
    helm.env("KUBECONFIG", kubeconfig)
        .env("HOME", kubeconfig.with_file_name("helm"));
    Ran::of(helm.current_dir(crate::repository("charts")))
}

/// A program that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// Its results, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts that it exited with 1 and printed each of these.
    #[track_caller]
    pub fn fails(self, parts: &[&str]) {
        assert_eq!(self.code, Some(1), "{}\n{}", self.out, self.err);
        crate::assert_has(self.out + &self.err, parts);
    }
}

pub fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process.cast_signed()).unwrap(), signal).unwrap();
}

/// The status and body of a GET.
pub fn http(url: &str, host: Option<&str>) -> Result<(u16, String), String> {
    let agent = sandbox::http::agent()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .new_agent();
    let request = host
        .into_iter()
        .fold(agent.get(url), |request, host| request.header("host", host));
    let mut response = request.call().map_err(|error| error.to_string())?;
    Ok((
        response.status().as_u16(),
        response
            .body_mut()
            .read_to_string()
            .map_err(|error| error.to_string())?,
    ))
}

/// Serves on a free port of loopback for the rest of the run. Gives the host and port.
pub fn serve(router: axum::Router) -> String {
    crate::block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, router).into_future());
        address
    })
}
