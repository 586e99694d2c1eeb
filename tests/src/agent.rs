//! A plane's agent as a process, on a lab's data plane.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{Child, write_private};

use crate::{Lab, binaries, text};

/// What `pavane plane join` has printed.
pub struct Invitation {
    pub relay: String,
    pub token: String,
    folder: PathBuf,
    kubeconfig: PathBuf,
}

impl Invitation {
    /// `arguments` follow `pavane plane join`.
    pub fn of(lab: &Lab, arguments: &[&str]) -> Self {
        let values = lab
            .pavane(&[&["plane", "join", "--output=json"], arguments].concat())
            .json()["agent"]
            .take();
        let folder = lab
            .platform
            .folder
            .path
            .join(format!("agent-{:x}", fastrand::u32(..)));
        let authorities = [
            ("relay.crt", text(&values["relayCa"]).to_owned()),
            ("cluster.crt", lab.data.cluster.authority().unwrap()),
        ];
        for (file, encoded) in authorities {
            write_private(&folder.join(file), BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        }
        let kubeconfig = lab.platform.kubeconfigs[1].clone();
        Self {
            relay: text(&values["relay"]).into(),
            token: text(&values["token"]).into(),
            folder,
            kubeconfig,
        }
    }

    pub fn authority(&self) -> PathBuf {
        self.folder.join("relay.crt")
    }

    /// Agents with one `secret` are replicas of each other.
    pub fn start(&self, secret: &str) -> Child {
        let token = self.folder.join(format!("{secret}.token"));
        write_private(&token, &self.token).unwrap();
        let arguments = [
            "plane-agent".into(),
            format!("--relay-url={}", self.relay),
            format!("--relay-ca-file={}", self.authority().display()),
            format!(
                "--cluster-ca-file={}",
                self.folder.join("cluster.crt").display()
            ),
            format!("--token-file={}", token.display()),
            format!("--secret={secret}"),
        ];
        let cluster = [("KUBECONFIG".into(), self.kubeconfig.display().to_string())];
        Child::spawn(
            &binaries().join(pavane_services::PROGRAM),
            arguments,
            &cluster,
            &self.folder.join(secret),
        )
        .unwrap()
    }

    /// What the agents with this Secret have logged.
    pub fn log(&self, secret: &str) -> String {
        std::fs::read_to_string(self.folder.join(secret)).unwrap()
    }
}
