//! The one definition of each image. They are made of programs of this machine and the libraries that those load, so
//! that neither Docker nor a registry is needed.

mod archive;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
pub use archive::{Entry, Image, Layer};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::{output, programs::find};

/// A shell and its tools, which every node has. With no command it only waits, so it also holds each pod open.
pub const BUSYBOX: &str = "pavane/busybox:local";

/// Where the image of the build steps has the command line.
pub const PAVANE: &str = "/usr/local/bin/pavane";

const STEPS: &str = include_str!("../../../../../deploy/build-templates/pavane-step");
const AUTHORITIES: &str = "/etc/ssl/certs/ca-certificates.crt";
const SERVICE_USER: &str = "65532";

/// A certificate as text.
pub fn pem(der: &[u8]) -> String {
    let lines: Vec<String> = der
        .chunks(48)
        .map(|chunk| BASE64_STANDARD.encode(chunk))
        .collect();
    format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        lines.join("\n")
    )
}

/// A library's name and file, from a line that `ldd` prints.
fn library(line: &str) -> Option<(&str, &Path)> {
    let (found, _address) = line.trim().rsplit_once(" (")?;
    let (name, file) = found.split_once(" => ").unwrap_or((found, found));
    file.starts_with('/').then_some((name, file.as_ref()))
}

impl Layer {
    /// Adds a program as `path`, with its libraries. They all go beside the C library, where the loader looks.
    pub fn add_program(&mut self, path: &str, program: &Path) -> Result<()> {
        let program = program
            .canonicalize()
            .with_context(|| format!("can't read {}", program.display()))?;
        // It fails for a program that loads none.
        let listing = Command::new("ldd")
            .arg(&program)
            .env_remove("LD_LIBRARY_PATH")
            .output()
            .context("can't start ldd")?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        ensure!(
            !listing.contains("not found"),
            "{} lacks a library:\n{listing}",
            program.display()
        );
        let libraries: Vec<(&str, &Path)> = listing.lines().filter_map(library).collect();
        let home = libraries
            .iter()
            .find(|(name, _)| name.starts_with("libc."))
            .map(|(_, file)| file.with_file_name(""));
        for (name, file) in libraries {
            // The loader's name is its whole path.
            self.add(
                home.as_deref().unwrap_or("/lib".as_ref()).join(name),
                Entry::Copy(file.into()),
            );
        }
        self.add(path, Entry::Copy(program));
        Ok(())
    }

    fn add_tool(&mut self, name: &str) -> Result<()> {
        self.add_program(&format!("/usr/bin/{name}"), &find(name)?)
    }
}

/// Users, a place for temporary files, and the authorities that this machine trusts.
fn base() -> Layer {
    let mut layer = Layer::default();
    let users =
        format!("root:x:0:0::/tmp:/bin/sh\npavane:x:{SERVICE_USER}:{SERVICE_USER}::/tmp:/bin/sh\n");
    layer.add("/etc/passwd", Entry::Text(users));
    layer.add(
        "/etc/group",
        Entry::Text(format!("root:x:0:\npavane:x:{SERVICE_USER}:\n")),
    );
    let authorities = rustls_native_certs::load_native_certs().certs;
    layer.add(
        AUTHORITIES,
        Entry::Text(authorities.iter().map(|der| pem(der)).collect()),
    );
    layer.add("/tmp", Entry::Scratch);
    layer.add("/var/tmp", Entry::Scratch);
    layer
}

fn shell() -> Result<Layer> {
    let mut layer = Layer::default();
    let busybox = find("busybox")?;
    for name in output(Command::new(&busybox).arg("--list"))?.lines() {
        layer.add(format!("/bin/{name}"), Entry::Link("busybox".into()));
    }
    layer.add_program("/bin/busybox", &busybox)?;
    Ok(layer)
}

fn git() -> Result<Layer> {
    const HELPERS: &str = "/usr/libexec/git-core";
    let mut layer = Layer::default();
    layer.add_tool("git")?;
    layer.add_tool("ssh")?;
    let helpers = PathBuf::from(output(Command::new(find("git")?).arg("--exec-path"))?.trim());
    layer.add_program(
        &format!("{HELPERS}/git-remote-http"),
        &helpers.join("git-remote-http"),
    )?;
    layer.add(
        format!("{HELPERS}/git-remote-https"),
        Entry::Link("git-remote-http".into()),
    );
    layer.add(format!("{HELPERS}/git"), Entry::Link("/usr/bin/git".into()));
    for script in ["git-submodule", "git-sh-setup", "git-sh-i18n"] {
        layer.add(
            format!("{HELPERS}/{script}"),
            Entry::Script(std::fs::read_to_string(helpers.join(script))?),
        );
    }
    layer.add("/usr/share/git-core/templates", Entry::Scratch);
    // A build's steps may run as different users.
    layer.add(
        "/etc/gitconfig",
        Entry::Text("[safe]\n\tdirectory = *\n".into()),
    );
    Ok(layer)
}

fn variables(with_git: bool) -> Vec<String> {
    let mut variables = vec![
        "PATH=/usr/local/bin:/usr/bin:/bin".into(),
        format!("SSL_CERT_FILE={AUTHORITIES}"),
    ];
    if with_git {
        variables.extend([
            "GIT_EXEC_PATH=/usr/libexec/git-core".into(),
            "GIT_TEMPLATE_DIR=/usr/share/git-core/templates".into(),
            "GIT_CONFIG_SYSTEM=/etc/gitconfig".into(),
            format!("GIT_SSL_CAINFO={AUTHORITIES}"),
        ]);
    }
    variables
}

impl Image {
    /// A shell, which sleeps by default.
    pub fn busybox() -> Result<Self> {
        let config = json!({ "Env": variables(false), "Cmd": ["sleep", "2147483647"] });
        Ok(Self {
            layers: vec![base(), shell()?],
            config,
        })
    }

    /// One program of another project, such as `registry` or `traefik`.
    pub fn of_program(name: &str) -> Result<Self> {
        let mut layer = Layer::default();
        layer.add_program(&format!("/bin/{name}"), &find(name)?)?;
        // It brings the loader, which ldd does not list for a program that needs that and no library.
        layer.add_tool("true")?;
        let config = json!({ "Env": variables(false), "Entrypoint": [name], "User": SERVICE_USER });
        Ok(Self {
            layers: vec![base(), layer],
            config,
        })
    }

    /// A program as `/service`.
    pub fn service(program: &Path) -> Result<Self> {
        let mut own = Layer::default();
        own.add_program("/service", program)?;
        let config =
            json!({ "Env": variables(false), "Entrypoint": ["/service"], "User": SERVICE_USER });
        Ok(Self {
            layers: vec![base(), own],
            config,
        })
    }

    /// The same with a shell and git. They go on top, since a runtime shares only layers whose lower ones are the same.
    pub fn with_git(mut self) -> Result<Self> {
        self.layers.extend([shell()?, git()?]);
        self.config["Env"] = json!(variables(true));
        Ok(self)
    }

    /// The same with restic and GNU tar, for the Jobs of backups. An image of a service also gets a shell. In one that
    /// has a shell, `program` becomes `/service`.
    pub fn with_backup_tools(mut self, program: Option<&str>) -> Result<Self> {
        let mut tools = Layer::default();
        tools.add_tool("restic")?;
        tools.add_tool("tar")?;
        match program {
            Some(program) => tools.add("/service", Entry::Link(program.into())),
            None => self.layers.push(shell()?),
        }
        self.layers.push(tools);
        Ok(self)
    }

    /// Adds an environment variable.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        if let Some(all) = self.config["Env"].as_array_mut() {
            all.push(json!(format!("{name}={value}")));
        }
        self
    }

    /// The steps of the build templates. They run as root, which buildah needs to unpack an image.
    pub fn build_steps(pavane: &Path) -> Result<Self> {
        let mut tools = Layer::default();
        tools.add_tool("bash")?;
        tools.add_tool("buildah")?;
        tools.add("/usr/bin/env", Entry::Link("/bin/busybox".into()));
        let policy = json!({ "default": [{ "type": "insecureAcceptAnything" }] });
        tools.add(
            "/etc/containers/policy.json",
            Entry::Text(policy.to_string()),
        );
        tools.add(
            "/etc/containers/registries.conf",
            Entry::Text("unqualified-search-registries = [\"docker.io\"]\n".into()),
        );
        // buildah looks for it, though a build in a chroot uses the pod's network.
        tools.add(
            "/usr/libexec/podman/netavark",
            Entry::Script("#!/bin/sh\nexit 1\n".into()),
        );
        let mut own = Layer::default();
        own.add_program(PAVANE, pavane)?;
        own.add("/usr/local/bin/pavane-step", Entry::Script(STEPS.into()));
        Ok(Self {
            layers: vec![base(), shell()?, git()?, tools, own],
            config: json!({ "Env": variables(true) }),
        })
    }
}
