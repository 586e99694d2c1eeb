//! A real git repository, served over HTTP on loopback by git's own backend.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use axum::{
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use tempfile::TempDir;

use crate::Ran;

pub struct GitServer {
    pub url: String,
    /// A clone, for making commits.
    pub work: PathBuf,
    pub bare: PathBuf,
    _folder: TempDir,
}

impl GitServer {
    /// With a `token`, every request must carry it as the password of the user `git`.
    pub fn start(token: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_owned();
        let expected =
            token.map(|token| format!("Basic {}", BASE64_STANDARD.encode(format!("git:{token}"))));
        let work = root.join("work");
        let bare = root.join("repo.git");
        git(
            &root,
            &["init", "--bare", "--initial-branch=main", "repo.git"],
        );
        git(&root, &["init", "--initial-branch=main", "work"]);
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            if expected.as_ref().is_some_and(|expected| {
                headers
                    .get("authorization")
                    .is_none_or(|given| given != expected)
            }) {
                return Response::builder()
                    .status(StatusCode::UNAUTHORIZED)
                    .header("www-authenticate", "Basic")
                    .body(Default::default())
                    .unwrap();
            }
            tokio::task::spawn_blocking(move || backend(&root, &method, &uri, &headers, &body))
                .await
                .unwrap()
        };
        Self {
            url: format!(
                "http://{}/repo.git",
                crate::serve(axum::Router::new().fallback(answer))
            ),
            work,
            bare,
            _folder: folder,
        }
    }

    /// Commits these files, with whatever else is in `work`, and pushes to `branch`. Gives the commit.
    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            sandbox::write_private(&self.work.join(path), content).unwrap();
        }
        git(&self.work, &["add", "--all"]);
        git(&self.work, &["commit", "--allow-empty", "--message=test"]);
        git(
            &self.work,
            &["push", "../repo.git", &format!("HEAD:refs/heads/{branch}")],
        );
        git(&self.work, &["rev-parse", "HEAD"])
    }

    /// Runs git in the served repository.
    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.bare, arguments)
    }
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
    Ran::of(
        Command::new("git")
            .current_dir(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .args(identity)
            .args(arguments),
    )
    .ok()
    .trim()
    .into()
}

fn backend(root: &Path, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
    let header = |name: &str| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let mut command = Command::new("git");
    command
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "git"),
            ("REQUEST_METHOD", method.as_str()),
            ("PATH_INFO", uri.path()),
            ("QUERY_STRING", uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(body).unwrap();
    let output = child.wait_with_output().unwrap().stdout;
    let end = output
        .windows(4)
        .position(|window| window == b"\r\n\r\n")
        .unwrap();
    let head = String::from_utf8_lossy(&output[..end]);
    let fields = head.lines().filter_map(|line| line.split_once(": "));
    let response = fields.fold(Response::builder(), |response, (name, value)| {
        if name == "Status" {
            response.status(&value[..3])
        } else {
            response.header(name, value)
        }
    });
    response.body(output[end + 4..].to_vec().into()).unwrap()
}
