//! `pavane up`: the control plane of `pavane dev`, with a node that really runs containers.

mod data_plane;
mod tour;

use std::{
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use api_types::DEFAULT;
use sandbox::{
    Folder,
    image::{BUSYBOX, Image},
    in_background,
    node::{MOST_NODES, Machine, Network, Node, load_image},
    programs,
};

use crate::{
    cluster::Target,
    defaults,
    dev::{Platform, Run, Settings},
    manifests::Manifest,
    output::{note, say},
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("data", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    settings: Settings,
    /// The port of the public gateway, for HTTPS on loopback; 0 takes a free one
    #[arg(long, default_value_t = 8443, value_name = "N")]
    port: u16,
    /// The port on loopback at which own domains redirect from HTTP to HTTPS [default: none]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    http_port: Option<u16>,
    /// Give the node no way out
    #[arg(long)]
    offline: bool,
    /// Let pods reach this port of the host's loopback as host.pavane.internal:N; repeatable
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    forward: Vec<u16>,
    /// Load this Docker or OCI image archive into the node; repeatable
    #[arg(long, value_name = "FILE")]
    load: Vec<PathBuf>,
    /// How many nodes the cluster has, each in namespaces of its own
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_NODES)))]
    nodes: u8,
    /// Store the pods' logs in OpenSearch, which takes about 1 GiB of memory; needs apt
    #[arg(long, conflicts_with_all = ["nodes", "bare"])]
    logs: bool,
    /// Run only the cluster, with no Pavane and no gateway in it, to try pavane install
    #[arg(long, conflicts_with_all = ["paths", "empty", "once", "control", "crds", "separate", "console_port"])]
    bare: bool,
}

fn with_alternative(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}. Or run pavane dev, which needs no node: it simulates the pods")
}

fn fetch(offline: bool, has_logs: bool) -> Result<()> {
    Node::fetch(offline)?;
    if has_logs {
        programs::fetch("opensearch")?;
        programs::fetch("rsyslogd")?;
    }
    [
        "helm",
        "traefik",
        "registry",
        "buildah",
        "bash",
        "git",
        "ssh",
        "restic",
        "tar",
        "prometheus",
    ]
    .into_iter()
    .try_for_each(|name| programs::find(name).map(drop))
}

/// Writes the images that the node always has into `folder`.
fn write_images(folder: &Path, is_bare: bool) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder)?;
    let mut images = vec![
        (BUSYBOX.into(), Image::busybox()?),
        (
            data_plane::TRAEFIK_IMAGE.into(),
            Image::of_program("traefik")?,
        ),
    ];
    if !is_bare {
        let steps = Image::build_steps(&std::env::current_exe()?)?;
        let for_backups = steps
            .clone()
            .with_backup_tools(Some(sandbox::image::PAVANE))?;
        images.extend([
            (
                data_plane::REGISTRY_IMAGE.into(),
                Image::of_program("registry")?,
            ),
            (
                data_plane::PROMETHEUS_IMAGE.into(),
                Image::of_program("prometheus")?,
            ),
            (backup_controller::STEP_IMAGE.into(), for_backups),
            (build_controller::STEP_IMAGE.into(), steps),
        ]);
    }
    // One archive holds the layers that they share once.
    let path = folder.join("images.tar");
    Image::write_all(&images, &path)?;
    Ok(vec![path])
}

impl Args {
    /// Runs the sandbox and its node until it is interrupted.
    pub async fn run(self, target: &Target) -> Result<bool> {
        ensure!(
            self.settings.data.is_none(),
            "--data: the node is the data plane; for your own cluster, run pavane dev"
        );
        for archive in &self.load {
            std::fs::File::open(archive)
                .with_context(|| format!("--load: can't read {}", archive.display()))?;
        }
        let manifests = self.run.manifests(target, tour::manifests)?;
        self.run.until_interrupted(self.serve(manifests)).await
    }

    /// Takes the public gateway's port, and that for plain HTTP if one is asked for.
    fn listen(&self) -> Result<(TcpListener, Option<TcpListener>)> {
        let port = if self.port == 0 {
            sandbox::free_port()?
        } else {
            self.port
        };
        let public = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            anyhow!(
                "can't listen on port {port}: {error}; pass another --port, or 0 for a free one"
            )
        })?;
        let listen = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                .with_context(|| format!("--http-port: can't listen on port {port}"))
        };
        Ok((public, self.http_port.map(listen).transpose()?))
    }

    async fn serve(&self, manifests: Vec<Manifest>) -> Result<bool> {
        let machine = Machine::examine().map_err(with_alternative)?;
        let folder = Folder::open_for("up", self.settings.dir.as_deref())?;
        let root = folder.path.clone();
        let (public, http) = self.listen()?;
        let port = public.local_addr()?.port();
        let (offline, has_logs) = (self.offline, self.logs);
        in_background(move || fetch(offline, has_logs))
            .await
            .map_err(with_alternative)?;

        note("Starting the clusters.");
        let (scratch, is_bare) = (root.join("archives"), self.bare);
        let images = in_background(move || write_images(&scratch, is_bare));
        let repository = (self.run.is_example() && !is_bare)
            .then(|| tour::Repository::serve(&root))
            .transpose()?;
        let network = Network {
            public,
            http,
            internal_domain: defaults::ORGANIZATION_HOST.into(),
            forwards: self.forward.clone(),
            git: repository.as_ref().map(|repository| repository.port),
            offline,
            nodes: self.nodes,
            is_bare,
        };
        let node = async |folder: &Folder| {
            let started = Node::start(&machine, folder, network).await;
            started.map_err(with_alternative)
        };
        let load = async {
            let archives = [images.await?, self.load.clone()].concat();
            let state = root.clone();
            in_background(move || load_images(&state, &archives)).await
        };
        if is_bare {
            let node = node(&folder).await?;
            load.await?;
            return serve_bare(node, &root, port).await;
        }
        let node = async |folder: &Folder| node(folder).await.map(Some);
        let platform = Platform::start_in(folder, &self.settings, node).await?;
        let work = async {
            load.await?;
            self.serve_platform(&platform, &manifests, port).await
        };
        platform.supervising(work).await
    }

    async fn serve_platform(
        &self,
        platform: &Platform,
        manifests: &[Manifest],
        port: u16,
    ) -> Result<bool> {
        let root = &platform.folder.path;
        let auth_host = data_plane::install(&platform.data, root, self.nodes, self.logs).await?;
        platform
            .add_organization_with(
                DEFAULT,
                manifests,
                data_plane::specs(port, auth_host, self.logs),
            )
            .await?;
        let then = async || {
            if self.run.is_example() {
                tour::ask(&platform.control, root, port).await?;
            }
            if !self.run.once {
                say(format!(
                    "\nThe public gateway is on port {port}; curl --cacert {} trusts it.",
                    root.join("ca.crt").display()
                ));
            }
            Ok(())
        };
        self.run.serve(platform, manifests, then).await
    }
}

async fn serve_bare(mut node: Node, root: &Path, port: u16) -> Result<bool> {
    say(format!(
        "The cluster runs, with nothing in it. Its balancer is on port {port}, and its nodes have the image {}.\n\
         In another terminal:\n  export KUBECONFIG={}\nLogs are in {}. Ctrl-C stops everything.",
        data_plane::TRAEFIK_IMAGE,
        node.kubeconfig.display(),
        root.join("logs").display()
    ));
    loop {
        node.check()?;
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
}

fn load_images(state: &std::path::Path, archives: &[std::path::PathBuf]) -> Result<()> {
    for archive in archives {
        load_image(state, archive)?;
    }
    Ok(std::fs::remove_dir_all(state.join("archives"))?)
}
