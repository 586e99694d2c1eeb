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
    node::{Machine, Network, Node, load_image},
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
}

fn with_alternative(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}. Or run pavane dev, which needs no node: it simulates the pods")
}

fn fetch(offline: bool) -> Result<()> {
    Node::fetch(offline)?;
    [
        "helm", "registry", "buildah", "bash", "git", "ssh", "restic", "tar",
    ]
    .into_iter()
    .try_for_each(|name| programs::find(name).map(drop))
}

/// Writes the images that the node always has into `folder`.
fn write_images(folder: &Path) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder)?;
    let steps = Image::build_steps(&std::env::current_exe()?)?;
    let images = [
        (BUSYBOX, Image::busybox()?),
        (data_plane::REGISTRY_IMAGE, Image::registry()?),
        (
            backup_controller::STEP_IMAGE,
            steps
                .clone()
                .with_backup_tools(Some(sandbox::image::PAVANE))?,
        ),
        (build_controller::STEP_IMAGE, steps),
    ];
    // One archive holds the layers that they share once.
    let path = folder.join("images.tar");
    Image::write_all(&images.map(|(name, image)| (name.to_owned(), image)), &path)?;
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
        let offline = self.offline;
        in_background(move || fetch(offline))
            .await
            .map_err(with_alternative)?;

        note("Starting a control plane and a node.");
        let scratch = root.join("archives");
        let images = in_background(move || write_images(&scratch));
        let repository = self
            .run
            .is_example()
            .then(|| tour::Repository::serve(&root))
            .transpose()?;
        let network = Network {
            public,
            http,
            internal_domain: defaults::ORGANIZATION_HOST.into(),
            forwards: self.forward.clone(),
            git: repository.as_ref().map(|repository| repository.port),
            offline,
        };
        let node = async |folder: &Folder| {
            Node::start(&machine, folder, network)
                .await
                .map(Some)
                .map_err(with_alternative)
        };
        let platform = Platform::start_in(folder, &self.settings, node).await?;
        let work = async {
            let archives = [images.await?, self.load.clone()].concat();
            let state = root.clone();
            in_background(move || load_images(&state, &archives)).await?;
            std::fs::remove_dir_all(root.join("archives"))?;
            let auth_host = data_plane::install(&platform.data, &root).await?;
            platform
                .add_organization_with(DEFAULT, &manifests, data_plane::specs(port, auth_host))
                .await?;
            let then = async || {
                if self.run.is_example() {
                    tour::ask(&platform.control, &root, port).await?;
                }
                if !self.run.once {
                    say(format!(
                        "\nThe public gateway is on port {port}; curl --cacert {} trusts it.",
                        root.join("ca.crt").display()
                    ));
                }
                Ok(())
            };
            self.run.serve(&platform, &manifests, then).await
        };
        platform.supervising(work).await
    }
}

fn load_images(state: &std::path::Path, archives: &[std::path::PathBuf]) -> Result<()> {
    for archive in archives {
        load_image(state, archive)?;
    }
    Ok(())
}
