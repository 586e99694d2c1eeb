//! `pavane login`.

use std::{io::IsTerminal, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use api_server::{DEVICE_PATH, REDEEM_PATH, sessions};
use api_types::{items, text};
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    output::{note, printable, say},
};

/// How often, and for how long, the console is asked whether the code has been entered.
const POLL: Duration = Duration::from_secs(1);
const MOST_POLLS: u32 = 600;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The console's address
    url: url::Url,
    /// Read the token from here [default: open a browser, or read it from standard input if that is no terminal]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Show a code to enter in a browser elsewhere
    #[arg(long, conflicts_with = "token_file")]
    no_browser: bool,
    /// The kubeconfig to write [default: pavane/kubeconfig in your configuration folder]
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
}

fn agent() -> ureq::Agent {
    sandbox::http::agent()
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .new_agent()
}

fn envelope(mut answer: ureq::http::Response<ureq::Body>) -> Result<Value> {
    serde_json::from_slice(&answer.body_mut().read_to_vec()?).context("it is no console of Pavane")
}

/// Shows a code, and gives a session's token once somebody who is signed in has entered it.
fn token_for_a_code(console: &str, opens_browser: bool) -> Result<String> {
    let secret = sessions::random()?;
    let code = sessions::code_of(&secret);
    let agent = agent();
    for poll in 0..MOST_POLLS {
        let answer = envelope(
            agent
                .post(format!("{console}{REDEEM_PATH}"))
                .send_form([("secret", &secret)])?,
        )?;
        if let Some(token) = answer["data"]["token"].as_str() {
            return Ok(token.into());
        }
        ensure!(
            answer["code"] == "UNKNOWN_CODE",
            "{}",
            printable(text(&answer["error"]))
        );
        if poll == 0 {
            note(format!(
                "Open {console}{DEVICE_PATH} and enter the code {code}"
            ));
            if opens_browser
                && let Err(error) =
                    open::that_detached(format!("{console}{DEVICE_PATH}?code={code}"))
            {
                note(format!("No browser opened: {error}"));
            }
        }
        std::thread::sleep(POLL);
    }
    bail!("nobody entered the code in ten minutes")
}

fn organizations(console: &str, token: &str) -> Result<Vec<String>> {
    let request = agent().get(format!("{console}/api/v1/orgs"));
    let answer = envelope(
        request
            .header("authorization", format!("Bearer {token}"))
            .call()?,
    )?;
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
            None if self.no_browser || std::io::stdin().is_terminal() => {
                token_for_a_code(console, !self.no_browser).context(console.to_owned())?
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
            "You are signed in to the organization {}. Now run:",
            printable(organization)
        ));
        say(format!(
            "export KUBECONFIG={}",
            shlex::try_quote(&path.to_string_lossy())?
        ));
        Ok(true)
    }
}
