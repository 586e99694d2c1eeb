//! The example of `pavane up`, which needs nothing from outside: its files, its git repository, and its answers.

use std::{path::Path, process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use api_types::{Kind, text};
use sandbox::{Child, free_port, in_background, output, programs};

use crate::{
    cluster::{Cluster, refused},
    defaults,
    manifests::Manifest,
    output::{printable, say},
};

const COMPONENTS: &str = include_str!("../../../../../deploy/tour/components.yaml");
const GREETER: [(&str, &str); 3] = [
    (
        "Dockerfile",
        include_str!("../../../../../deploy/tour/greeter/Dockerfile"),
    ),
    (
        "greeting.txt",
        include_str!("../../../../../deploy/tour/greeter/greeting.txt"),
    ),
    (
        "workload.yaml",
        include_str!("../../../../../deploy/tour/greeter/workload.yaml"),
    ),
];
/// The Bindings that have a public address.
const PUBLIC: [(Kind, &str); 3] = [
    (Kind::ServiceBinding, "greeter"),
    (Kind::ServiceBinding, "orders"),
    (Kind::WebApplicationBinding, "storefront"),
];
/// The gateway and the node's firewall hear of a pod a moment after it is ready.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The example's objects.
pub fn manifests(organization: &str) -> Vec<Manifest> {
    defaults::built_in("the example", COMPONENTS, organization)
}

/// `git daemon` on loopback, serving `example/greeter`.
pub struct Repository {
    pub port: u16,
    _daemon: Child,
}

fn create(git: &Path, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (name, content) in GREETER {
        std::fs::write(folder.join(name), content)?;
    }
    std::fs::copy(programs::find("busybox")?, folder.join("busybox"))?;
    for arguments in [
        &["init", "--initial-branch=main"][..],
        &["add", "."],
        &["commit", "--message=Greet"],
    ] {
        // The user's own settings, such as signing and hooks, are not for this commit.
        let mut command = Command::new(git);
        command.env_clear().args([
            "-c",
            "user.name=Pavane",
            "-c",
            "user.email=example@pavane.invalid",
        ]);
        output(command.current_dir(folder).args(arguments))?;
    }
    Ok(())
}

impl Repository {
    /// A repository that is there already keeps its commits.
    pub fn serve(root: &Path) -> Result<Self> {
        let git = programs::find("git")?;
        let folder = root.join("example");
        if !folder.exists() {
            let fresh = root.join("example.new");
            let _ = std::fs::remove_dir_all(&fresh);
            create(&git, &fresh.join("greeter"))?;
            std::fs::rename(fresh, &folder)?;
        }
        let port = free_port()?;
        let arguments = [
            "daemon",
            "--export-all",
            "--base-path=.",
            "--listen=127.0.0.1",
            &format!("--port={port}"),
        ];
        Ok(Self {
            port,
            _daemon: Child::spawn_in(&folder, &git, arguments, &[], &root.join("logs/git.log"))?,
        })
    }
}

/// Not every resolver knows that `*.localhost` is loopback, so the name goes only into the request.
fn get(address: &str, authority: &[u8], port: u16) -> Result<String> {
    let address: ureq::http::Uri = address.parse()?;
    let config = sandbox::http::agent_trusting(authority)?;
    let agent = config
        .proxy(None)
        .timeout_global(Some(Duration::from_secs(5)))
        .build()
        .new_agent();
    let request = agent.get(format!("https://localhost:{port}{}", address.path()));
    let answer = request
        .header("Host", address.host().unwrap_or_default())
        .call()?
        .body_mut()
        .read_to_string()?;
    ensure!(!answer.is_empty(), "the answer is empty");
    Ok(answer)
}

/// Prints what each public address answers.
pub async fn ask(control: &Cluster, root: &Path, port: u16) -> Result<()> {
    let authority = std::fs::read(root.join("ca.crt"))?;
    let began = tokio::time::Instant::now();
    say("");
    for (kind, name) in PUBLIC {
        // The user may have changed the example since its first start.
        let binding = control.api(kind).get_opt(name).await.map_err(refused)?;
        let Some(binding) = binding.filter(|found| found.metadata.generation == Some(1)) else {
            continue;
        };
        let address = text(&binding.data["status"]["address"]);
        let answer = loop {
            let asked = address.to_owned();
            let authority = authority.clone();
            match in_background(move || get(&asked, &authority, port)).await {
                Err(_) if began.elapsed() < TIMEOUT => {
                    tokio::time::sleep(Duration::from_millis(200)).await
                }
                outcome => break outcome.with_context(|| format!("{address} does not answer"))?,
            }
        };
        say(format!("{address} answers: {}", printable(answer.trim())));
    }
    Ok(())
}
