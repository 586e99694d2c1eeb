//! Requests to `api-server`.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
};

use axum::http::{Request, Response};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Console {
    pub url: String,
    pub token: String,
}

impl Console {
    /// As the administrator of the platform whose state is in `root`.
    pub fn of(root: &Path) -> Self {
        let [url, token] = ["console.url", "console.token"].map(|file| {
            std::fs::read_to_string(root.join(file))
                .unwrap()
                .trim()
                .to_owned()
        });
        crate::becomes(
            || crate::http(&format!("{url}/ready"), None),
            Ok((200, "Ready".to_owned())),
        );
        Self { url, token }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self {
            url: self.url.clone(),
            token: token.into(),
        }
    }

    /// The status of a page for a browser with this `name=value`.
    pub fn status_with_cookie(&self, cookie: &str) -> u16 {
        self.send("GET", "/token", &[("cookie", cookie)], "")
            .status()
            .as_u16()
    }

    /// Runs `pavane login` into `kubeconfig`, with its token.
    pub fn login_by_token(&self, kubeconfig: &Path) {
        let token = kubeconfig.with_extension("token");
        std::fs::write(&token, &self.token).unwrap();
        let mut command = crate::pavane(&["login", &self.url, "--write"]);
        crate::Ran::of(command.arg(kubeconfig).arg("--token-file").arg(token)).ok();
    }

    /// Runs `pavane login` into `kubeconfig`, and has `enter` enter the code that it shows.
    pub fn login_by_code(&self, kubeconfig: &Path, enter: impl FnOnce(&str)) {
        let mut command = crate::pavane(&["login", &self.url, "--no-browser", "--write"]);
        let mut login = command
            .arg(kubeconfig)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(login.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let first = lines.next().unwrap();
        crate::assert_has(&first, &["/device and enter the code "]);
        enter(first.rsplit(' ').next().unwrap());
        let rest = Vec::from_iter(lines);
        assert!(login.wait().unwrap().success(), "{rest:?}");
    }

    /// With these headers only. No redirect is followed.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<ureq::Body> {
        let agent = sandbox::http::agent()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .build()
            .new_agent();
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        match body {
            "" => agent.run(request.body(()).unwrap()).unwrap(),
            _ => agent.run(request.body(body).unwrap()).unwrap(),
        }
    }

    pub fn with_bearer(&self, method: &str, path: &str, body: &str) -> Response<ureq::Body> {
        self.send(
            method,
            path,
            &[
                ("authorization", &format!("Bearer {}", self.token)),
                ("content-type", "application/json"),
            ],
            body,
        )
    }

    /// The status and the text.
    pub fn ask(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let mut answer = self.with_bearer(method, path, body);
        (
            answer.status().as_u16(),
            answer.body_mut().read_to_string().unwrap(),
        )
    }

    /// A call below `/api/v1`. Gives the envelope, with the `status` put into it.
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, text) = self.ask(
            method,
            &format!("/api/v1{path}"),
            &if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        );
        let mut envelope: Value =
            serde_json::from_str(&text).unwrap_or_else(|_| panic!("{status}: {text}"));
        envelope["status"] = json!(status);
        envelope
    }

    /// The data of a call that succeeds.
    #[track_caller]
    pub fn data(&self, method: &str, path: &str, body: Value) -> Value {
        let mut envelope = self.call(method, path, body);
        assert_eq!(envelope["success"], true, "{path}: {envelope}");
        envelope["data"].take()
    }

    /// The data of each change from now on.
    pub fn changes(&self, organization: &str) -> impl Iterator<Item = Value> + use<> {
        let body = self
            .with_bearer("GET", &format!("/api/v1/orgs/{organization}/changes"), "")
            .into_body();
        let lines = BufReader::new(body.into_reader())
            .lines()
            .map(Result::unwrap);
        let mut all =
            lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok());
        assert_eq!(all.next(), Some(json!({})));
        all
    }
}
