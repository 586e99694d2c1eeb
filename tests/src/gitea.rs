//! A real Gitea.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use sandbox::{Child, Folder, node::HOST, programs::find, write_private};
use serde_json::{Value, json};

use crate::{Ran, eventually, git, http, objects, repository, text};

pub const USER: &str = "builder";
/// A second user, with the same password.
pub const STRANGER: &str = "stranger";
pub const PASSWORD: &str = "pa55-of-the-builder";

/// Gitea on loopback: a private repository, and a registry that demands a password.
pub struct Gitea {
    port: u16,
    _process: Child,
    pub work: PathBuf,
    _folder: Folder,
}

impl Gitea {
    /// It calls itself as pods reach it.
    pub fn start(port: u16) -> Self {
        Self::start_as(HOST, port, &[USER, STRANGER])
    }

    pub fn start_as(host: &str, port: u16, users: &[&str]) -> Self {
        let folder = Folder::open(None).unwrap();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://{host}:{port}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [service]\nREQUIRE_SIGNIN_VIEW = true\n[repository]\nENABLE_PUSH_CREATE_USER = true\nFORCE_PRIVATE = true\n\
             [webhook]\nALLOWED_HOST_LIST = loopback\n[cron.update_checker]\nENABLED = false\n"
        );
        write_private(&folder.path.join("custom/conf/app.ini"), settings).unwrap();
        let gitea = find("gitea").unwrap();
        let place = format!("--work-path={}", folder.path.display());
        let account = |name: &str| {
            format!(
                "admin user create --username={name} --password={PASSWORD} --email={name}@example.test --must-change-password=false"
            )
        };
        for arguments in ["migrate".into()]
            .into_iter()
            .chain(users.iter().copied().map(account))
        {
            Ran::of(Command::new(&gitea).arg(&place).args(arguments.split(' '))).ok();
        }
        let mut process =
            Child::spawn(&gitea, [&place, "web"], &[], &folder.path.join("log")).unwrap();
        let status = eventually(|| {
            process.check().unwrap();
            http(&format!("http://127.0.0.1:{port}/v2/"), None)
        });
        assert_eq!(status.0, 401);
        git(&folder.path, &["init", "--initial-branch=main", "work"]);
        let work = folder.path.join("work");
        git(
            &work,
            &[
                "remote",
                "add",
                "origin",
                &format!("http://{USER}:{PASSWORD}@127.0.0.1:{port}/{USER}/app.git"),
            ],
        );
        std::fs::copy(find("busybox").unwrap(), work.join("busybox")).unwrap();
        Self {
            port,
            _process: process,
            work,
            _folder: folder,
        }
    }

    /// As pods reach it.
    pub fn url(&self) -> String {
        format!("http://{HOST}:{}/{USER}/app.git", self.port)
    }

    /// Commits these files and pushes the branch that is checked out. Gives the commit.
    pub fn push(&self, files: &[(&str, &str)]) -> String {
        for (name, content) in files {
            std::fs::create_dir_all(self.work.join(name).with_file_name("")).unwrap();
            std::fs::write(self.work.join(name), content).unwrap();
        }
        git(&self.work, &["add", "--all"]);
        git(&self.work, &["commit", "--message=test"]);
        git(&self.work, &["push", "origin", "HEAD"]);
        git(&self.work, &["rev-parse", "HEAD"])
    }

    /// The example that serves its `greeting.txt`.
    pub fn push_greeter(&self) -> String {
        let read = |file: &str| {
            std::fs::read_to_string(repository("deploy/tour/greeter").join(file)).unwrap()
        };
        self.push(&[
            ("Dockerfile", &read("Dockerfile")),
            ("workload.yaml", &read("workload.yaml")),
        ])
    }

    /// A call below `repos/`.
    pub fn call_as(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.api(user, method, &format!("repos/{path}"), body)
    }

    /// A call, once it succeeds.
    pub fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        eventually(|| {
            let mut curl = Command::new("curl");
            curl.args([
                "--silent",
                "--fail-with-body",
                "--noproxy",
                "*",
                "--user",
                &format!("{user}:{PASSWORD}"),
                "--request",
                method,
            ]);
            let ran = Ran::of(curl.args([
                "--json",
                &body.to_string(),
                &format!("http://127.0.0.1:{}/api/v1/{path}", self.port),
            ]));
            (ran.code == Some(0))
                .then(|| serde_json::from_str(&ran.out).unwrap_or_default())
                .ok_or(ran.out)
        })
    }

    /// A call about the repository, by its owner.
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        self.call_as(USER, method, &format!("{USER}/app/{path}"), body)
    }

    /// The state and the description of a commit's newest status.
    pub fn status_of(&self, commit: &str) -> String {
        let newest = self.call("GET", &format!("commits/{commit}/status"), Value::Null)["statuses"]
            [0]
        .clone();
        format!(
            "{}: {}",
            text(&newest["status"]),
            text(&newest["description"])
        )
    }

    /// Sends webhooks to a project on the platform whose state is in `root`. Gives the Secret `git` for it.
    pub fn hook_into(&self, root: &Path, organization: &str) -> Value {
        let url = format!(
            "{}/{organization}/default",
            std::fs::read_to_string(root.join("webhooks.url"))
                .unwrap()
                .trim()
        );
        let config = json!({ "url": url, "content_type": "json", "secret": "of the hook" });
        self.call(
            "POST",
            "hooks",
            json!({ "type": "gitea", "active": true, "events": ["push", "pull_request"], "config": config }),
        );
        objects::secret(
            "git",
            json!({ "username": USER, "password": PASSWORD, "secret": "of the hook" }),
        )
    }
}
