//! One branch of a remote repository, through the `git` program. Nothing is checked out, so no link is ever followed.

use std::{process::Stdio, time::Duration};

use api_types::{GitAuthor, Problem, Reason, given};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::ProjectSecret;
use tempfile::TempDir;
use tokio::{
    io::AsyncWriteExt,
    process::Command,
    sync::{Semaphore, SemaphorePermit},
};

const TIMEOUT: Duration = Duration::from_secs(120);
/// How far back a commit that was pushed just before a crash is looked for.
const DEPTH: &str = "--depth=200";
/// Runs git with files of at most 256 MiB, in blocks of 512 bytes. A fetch is kept as one file.
const BOUNDED_GIT: &str = r#"ulimit -f 524288; exec git -c fetch.unpackLimit=1 "$@""#;
/// One for each repository that is held at a time.
static PLACES: Semaphore = Semaphore::const_new(4);

/// Refuses what is not a remote's address, and one that holds a password, which would end up in messages.
pub fn check_url(field: &str, text: &str) -> Result<(), Problem> {
    let valid = match url::Url::parse(text) {
        Ok(url) if text.contains("://") => match url.scheme() {
            "http" | "https" | "git" => url.username().is_empty() && url.password().is_none(),
            scheme => scheme == "ssh" && url.password().is_none(),
        },
        _ => text.split_once(':').is_some_and(|(host, path)| {
            !host.starts_with('-') && !host.contains('/') && !path.starts_with(':')
        }),
    };
    valid.then_some(()).ok_or_else(|| {
        Problem::invalid(
            field,
            "give an https, http, git or ssh address with no credential in it; that goes into a Secret",
        )
    })
}

pub struct Repository {
    folder: TempDir,
    url: String,
    reference: String,
    variables: Vec<(&'static str, String)>,
    _place: SemaphorePermit<'static>,
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::retry(Reason::GitFailed, cause)
}

impl Repository {
    /// Prepares an empty local repository for this branch, with the Secret's credential.
    pub async fn new(
        url: &str,
        branch: &str,
        secret: Option<&ProjectSecret>,
        author: &GitAuthor,
    ) -> Result<Self, Problem> {
        check_url("spec.repoURL", url)?;
        let _place = PLACES.acquire().await.map_err(failed)?;
        let folder = tempfile::tempdir().map_err(failed)?;
        let name = given(&author.name).unwrap_or("Pavane");
        let email = given(&author.email).unwrap_or("pavane@localhost");
        let fixed = [
            ("GIT_AUTHOR_NAME", name),
            ("GIT_AUTHOR_EMAIL", email),
            ("GIT_COMMITTER_NAME", name),
            ("GIT_COMMITTER_EMAIL", email),
            ("GIT_DIR", "."),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_ALLOW_PROTOCOL", "https:http:git:ssh"),
            (
                "GIT_SSH_COMMAND",
                "ssh -F /dev/null -i key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts",
            ),
        ];
        let mut variables: Vec<_> = fixed.map(|(name, value)| (name, value.to_owned())).into();
        #[cfg(test)]
        variables.extend(crate::tests::local_remotes());
        match secret {
            Some(secret) if secret.data.contains_key("ssh-privatekey") => {
                write_ssh_files(folder.path(), secret).await?
            }
            Some(secret) => variables.extend(password_settings(secret)?),
            None => {}
        }
        let repository = Self {
            folder,
            url: url.into(),
            reference: format!("refs/heads/{branch}"),
            variables,
            _place,
        };
        repository.git(&["init", "--quiet", "--bare"], "").await?;
        let named = repository
            .git(&["check-ref-format", &repository.reference], "")
            .await;
        named.map(|_| repository).map_err(|_| {
            Problem::invalid("spec.branch", format!("{branch:?} is not a branch's name"))
        })
    }

    async fn git(&self, arguments: &[&str], input: &str) -> Result<String, Problem> {
        let mut command = Command::new("sh");
        command
            .args(["-c", BOUNDED_GIT, "git"])
            .args(arguments)
            .envs(self.variables.clone())
            .current_dir(self.folder.path())
            .kill_on_drop(true);
        let run = async {
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                stdin.write_all(input.as_bytes()).await?;
            }
            child.wait_with_output().await
        };
        let fail = |cause: &dyn std::fmt::Display| failed(format!("git {}: {cause}", arguments[0]));
        let output = tokio::time::timeout(TIMEOUT, run)
            .await
            .map_err(|error| fail(&error))?
            .map_err(|error| fail(&error))?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into())
        } else {
            Err(fail(&String::from_utf8_lossy(&output.stderr).trim()))
        }
    }

    async fn line(&self, arguments: &[&str], input: &str) -> Result<String, Problem> {
        Ok(self.git(arguments, input).await?.trim().into())
    }

    /// Fills the index from the branch's tip, else from the default branch's. `None` in an empty repository.
    pub async fn fetch(&self) -> Result<Option<String>, Problem> {
        let listed = self
            .git(&["ls-remote", "--", &self.url, &self.reference, "HEAD"], "")
            .await?;
        let exists = |name: &&str| {
            listed
                .lines()
                .any(|line| line.split('\t').nth(1) == Some(name))
        };
        let Some(source) = [self.reference.as_str(), "HEAD"].into_iter().find(exists) else {
            return self.git(&["read-tree", "--empty"], "").await.map(|_| None);
        };
        self.git(
            &[
                "fetch",
                "--quiet",
                "--no-tags",
                DEPTH,
                "--",
                &self.url,
                source,
            ],
            "",
        )
        .await?;
        self.git(&["read-tree", "FETCH_HEAD"], "").await?;
        self.line(&["rev-parse", "FETCH_HEAD"], "").await.map(Some)
    }

    /// The commit behind `tip` whose message holds `text`.
    pub async fn find(&self, tip: Option<&str>, text: &str) -> Result<Option<String>, Problem> {
        let Some(tip) = tip else { return Ok(None) };
        Ok(Some(
            self.line(
                &[
                    "rev-list",
                    "-1",
                    "--fixed-strings",
                    &format!("--grep={text}"),
                    tip,
                ],
                "",
            )
            .await?,
        )
        .filter(|sha| !sha.is_empty()))
    }

    /// A file's mode and content. A path that is, or leads through, anything but a plain file or folder is refused.
    pub async fn read(&self, field: &str, path: &str) -> Result<Option<(String, String)>, Problem> {
        let listed = self
            .git(
                &[
                    "ls-files",
                    "--stage",
                    "-z",
                    "--",
                    path.split('/').next().unwrap_or(path),
                ],
                "",
            )
            .await?;
        for (about, name) in listed
            .split('\0')
            .filter_map(|entry| entry.split_once('\t'))
        {
            let is_below = |inner: &str, outer: &str| {
                inner
                    .strip_prefix(outer)
                    .is_some_and(|rest| rest.starts_with('/'))
            };
            match about.split(' ').collect::<Vec<_>>()[..] {
                [mode, object, _] if name == path && mode.starts_with("100") => {
                    return Ok(Some((
                        mode.into(),
                        self.git(&["cat-file", "blob", object], "").await?,
                    )));
                }
                _ if name == path || is_below(path, name) || is_below(name, path) => {
                    return Err(Problem::invalid(
                        format!("{field}.path"),
                        format!("{name:?} is in the way; links and folders are never replaced"),
                    ));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Stages a file with this mode and content.
    pub async fn write(&self, path: &str, mode: &str, content: &str) -> Result<(), Problem> {
        let object = self
            .line(&["hash-object", "-w", "--stdin"], content)
            .await?;
        self.git(
            &[
                "update-index",
                "--add",
                "--cacheinfo",
                &format!("{mode},{object},{path}"),
            ],
            "",
        )
        .await
        .map(drop)
    }

    /// Commits the index. If nothing has changed, that is `parent`.
    pub async fn commit(&self, parent: Option<&str>, message: &str) -> Result<String, Problem> {
        let tree = self.line(&["write-tree"], "").await?;
        match parent {
            Some(parent)
                if self
                    .line(&["rev-parse", &format!("{parent}^{{tree}}")], "")
                    .await?
                    == tree =>
            {
                Ok(parent.into())
            }
            Some(parent) => {
                self.line(&["commit-tree", &tree, "-p", parent], message)
                    .await
            }
            None => self.line(&["commit-tree", &tree], message).await,
        }
    }

    /// Moves the remote branch to `commit`. Fails if it has moved on meanwhile.
    pub async fn push(&self, commit: &str) -> Result<(), Problem> {
        self.git(
            &[
                "push",
                "--quiet",
                "--",
                &self.url,
                &format!("{commit}:{}", self.reference),
            ],
            "",
        )
        .await
        .map(drop)
    }
}

async fn write_ssh_files(folder: &std::path::Path, secret: &ProjectSecret) -> Result<(), Problem> {
    for (name, key) in [("key", "ssh-privatekey"), ("known_hosts", "known_hosts")] {
        let mut file = tokio::fs::OpenOptions::new()
            .create_new(true)
            .write(true)
            .mode(0o600)
            .open(folder.join(name))
            .await
            .map_err(failed)?;
        file.write_all((secret.require(key)? + "\n").as_bytes())
            .await
            .map_err(failed)?;
        file.flush().await.map_err(failed)?;
    }
    Ok(())
}

/// The variables that make git send a token or a password.
fn password_settings(secret: &ProjectSecret) -> Result<[(&'static str, String); 5], Problem> {
    let password = secret
        .text("token")
        .map_or_else(|| secret.require("password"), Ok)?;
    let user = secret.text("username").unwrap_or("git".into());
    let pair = BASE64_STANDARD.encode(format!("{}:{}", user.trim(), password.trim()));
    Ok([
        ("GIT_CONFIG_KEY_0", "http.extraHeader".into()),
        ("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {pair}")),
        // A redirect would take the header to another host.
        ("GIT_CONFIG_KEY_1", "http.followRedirects".into()),
        ("GIT_CONFIG_VALUE_1", "false".into()),
        ("GIT_CONFIG_COUNT", "2".into()),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_remote_without_a_credential_is_an_address() {
        for good in [
            "https://git.example/r.git",
            "ssh://git@git.example/r",
            "git@git.example:team/r.git",
        ] {
            assert_eq!(check_url("f", good), Ok(()), "{good}");
        }
        for bad in [
            "file:///etc",
            "/srv/repo",
            "ext::sh -c id",
            "-oProxyCommand=x:y",
            "https://u:secret@git.example/r",
            "https://token@git.example/r",
        ] {
            assert!(check_url("f", bad).is_err(), "{bad}");
        }
    }
}
