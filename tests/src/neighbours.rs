//! What one project can do that is slow, and another project's push beside it.

use std::{collections::BTreeSet, io::Write, net::TcpStream, sync::Arc};

use axum::{Json, Router, http::Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Lab, becomes, objects::*, serve};

pub const NOISY: &str = "noisy";

/// Adds the project `noisy`, and the default project's component `quiet`, which is built on each push.
pub fn set_up(lab: &Lab) {
    let host = serve(Router::new().fallback(async || Json(json!([]))));
    let url = format!("http://{host}/shop/cart.git");
    lab.apply([
        ours("Project", NOISY, yaml("deploymentPipelineRef: default")),
        secret("git", json!({ "secret": "right" })),
        with(
            secret("noisy-git", json!({ "secret": "theirs" })),
            "metadata: {labels: {openchoreo.dev/project: noisy, openchoreo.dev/name: git}}",
        ),
        triggered("quiet", &url, "{onPush: true, webhookSecretRef: git}"),
    ]);
    lab.control.ready("Trigger/quiet");
    lab.control.ready("Project/noisy");
}

/// A class with these parameters and one ConfigMap that holds `expression`, and a Resource of it.
fn class_and_resource(
    name: &str,
    schema: Value,
    expression: &str,
    parameters: Value,
) -> [Value; 2] {
    let templates = json!([{ "id": "a", "object": config("${instance.name}", expression) }]);
    [
        ours(
            "ResourceClass",
            name,
            json!({ "parameters": schema, "templates": templates }),
        ),
        ours(
            "Resource",
            name,
            json!({ "owner": { "projectName": NOISY }, "className": name, "parameters": parameters }),
        ),
    ]
}

/// A class whose list has a pattern for its items, and a Resource with 600 of them.
pub fn long_list() -> [Value; 2] {
    let schema = json!({ "names": { "type": "array", "items": { "type": "string", "pattern": r"^\w[\w.-]{0,62}$" } } });
    let names = Value::from_iter((0..600).map(|index| format!("topic-{index}")));
    class_and_resource(
        "topics",
        schema,
        "${string(size(parameters.names))}",
        json!({ "names": names }),
    )
}

/// A class whose expression builds 230 MB on the way to a number, and a Resource of 12 KB that makes it.
pub fn costly_expression() -> [Value; 2] {
    let schema = json!({ "list": { "type": "array", "items": { "type": "integer" } }, "text": { "type": "string" } });
    let expression = "${string(size(parameters.list.map(x, parameters.list.map(y, parameters.text + parameters.text))))}";
    let parameters = json!({ "list": Vec::from_iter(0..99), "text": "x".repeat(12_000) });
    class_and_resource("squares", schema, expression, parameters)
}

/// Has components of `noisy` poll a git host that never answers. Gives the paths that it has been asked for.
pub fn poll_a_silent_host(lab: &Lab, components: usize) -> Arc<Mutex<BTreeSet<String>>> {
    let asked = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = asked.clone();
    let host = serve(Router::new().fallback(async move |uri: Uri| {
        noted.lock().insert(uri.path().to_owned());
        std::future::pending::<()>().await;
    }));
    for name in (0..components).map(|index| format!("polling-{index}")) {
        let component = triggered(
            &name,
            &format!("http://{host}/noisy/{name}.git"),
            "{onPush: true}",
        );
        lab.apply([with(component, "spec: {owner: {projectName: noisy}}")]);
    }
    becomes(
        || {
            lab.control
                .select("Trigger", "openchoreo.dev/project=noisy")
                .len()
        },
        components,
    );
    becomes(|| asked.lock().is_empty(), false);
    asked
}

/// A GitLab webhook whose body has no stated length, and has not ended yet.
pub struct Webhook(TcpStream);

impl Webhook {
    pub fn begin(lab: &Lab, project: &str, body: &Value) -> Self {
        let url = std::fs::read_to_string(lab.platform.folder.path.join("webhooks.url")).unwrap();
        let url: Uri = url.trim().parse().unwrap();
        let mut stream = TcpStream::connect(url.authority().unwrap().as_str()).unwrap();
        let body = body.to_string();
        let headers = "host: hooks\r\nconnection: close\r\nx-gitlab-event: Push Hook\r\nx-gitlab-token: right";
        let start = format!("POST {}/{}/{project} HTTP/1.1", url.path(), lab.org);
        write!(
            stream,
            "{start}\r\n{headers}\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n",
            body.len()
        )
        .unwrap();
        Self(stream)
    }

    /// Ends the body, and gives the status.
    pub fn finish(mut self) -> String {
        let _ = self.0.write_all(b"0\r\n\r\n");
        std::io::read_to_string(self.0)
            .unwrap_or_default()
            .split(' ')
            .nth(1)
            .unwrap_or("none")
            .into()
    }
}

/// Delivers a push to `quiet`, and waits until its commit has a Build.
pub fn push_and_await_build(lab: &Lab, commit: u8) {
    assert_eq!(
        Webhook::begin(lab, "default", &push(commit - 1, commit, "f")).finish(),
        "202"
    );
    let is_of_it =
        |build: &Value| build["spec"]["repository"]["revision"]["commit"] == hash(commit);
    becomes(
        || lab.control.select("Build", "").iter().any(is_of_it),
        true,
    );
}
