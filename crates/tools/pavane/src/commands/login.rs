//! `pavane login`.

use std::{io::IsTerminal, path::PathBuf};

use anyhow::{Context, Result, ensure};
use api_types::{items, text};
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    output::{note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The console's address
    url: url::Url,
    /// Read the token from here [default: ask for it, or read it from standard input]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The kubeconfig to write [default: pavane/kubeconfig in your configuration folder]
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
}

fn organizations(console: &str, token: &str) -> Result<Vec<String>> {
    let agent = sandbox::http::agent()
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .new_agent();
    let mut answer = agent
        .get(format!("{console}/api/v1/orgs"))
        .header("authorization", format!("Bearer {token}"))
        .call()?;
    let answer: Value = serde_json::from_slice(&answer.body_mut().read_to_vec()?)
        .context("it is no console of Pavane")?;
    ensure!(
        answer["success"] == true,
        "{}",
        printable(text(&answer["error"]))
    );
    Ok(items(&answer["data"]["items"])
        .iter()
        .map(|found| text(&found["name"]).into())
        .collect())
}

impl Args {
    fn token(&self, console: &str) -> Result<String> {
        let token = match &self.token_file {
            Some(path) => std::fs::read_to_string(path)
                .with_context(|| format!("can't read {}", path.display()))?,
            None if std::io::stdin().is_terminal() => {
                note(format!(
                    "Sign in at {console}/token, and paste the token that it shows:"
                ));
                console::Term::stderr().read_secure_line()?
            }
            None => std::io::read_to_string(std::io::stdin())?,
        };
        Ok(token.trim_start_matches('\u{feff}').trim().into())
    }

    /// Gets a token, and writes the kubeconfig.
    pub fn run(self, target: &Target) -> Result<bool> {
        ensure!(
            controller_runtime::hosts::is_private(&self.url),
            "{}: it must be https, or on loopback",
            self.url
        );
        let console = self.url.to_string().trim_end_matches('/').to_owned();
        let token = self.token(&console)?;
        let all = organizations(&console, &token).context(console.clone())?;
        let organization = all.iter().find(|name| {
            target
                .namespace
                .as_ref()
                .is_none_or(|wanted| wanted == *name)
        });
        let organization = organization
            .context("you are in no such organization; ask a project's admin for a role")?;
        let cluster = json!({ "server": format!("{console}{}", api_server::CONTROL_PATH) });
        let context = json!({ "cluster": "pavane", "user": "pavane", "namespace": organization });
        let file = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "pavane",
            "clusters": [{ "name": "pavane", "cluster": cluster }],
            "users": [{ "name": "pavane", "user": { "token": token } }],
            "contexts": [{ "name": "pavane", "context": context }],
        });
        let path = self
            .write
            .or(dirs::config_dir().map(|folder| folder.join("pavane/kubeconfig")))
            .context("pass --write")?;
        let path = std::path::absolute(path)?;
        sandbox::write_private(&path, file.to_string())?;
        note(format!(
            "You are signed in to the organization {}, until the token ends. Now run:",
            printable(organization)
        ));
        say(format!(
            "export KUBECONFIG={}",
            shlex::try_quote(&path.to_string_lossy())?
        ));
        Ok(true)
    }
}
