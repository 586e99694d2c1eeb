//! `pavane deploy` of a Django application until it answers, beside the same steps by hand in a pod that stays.

use std::path::Path;

use sandbox::{Child, programs::find};
use serde_json::json;
use tests::{
    Ran,
    applications::{self, PYTHON, edit},
    base_images::{self, Mirror, REGISTRY},
    becomes,
    up::Up,
};

use crate::{
    report::Figures,
    rig::{median, seconds},
};

const CHANGES: u32 = 3;
const PACKAGES: &str = "celery boto3 django djangorestframework gunicorn";
const APPLICATION: &str = r#"
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], INSTALLED_APPS=["rest_framework"])
urlpatterns = [path("version", lambda _: HttpResponse("version 1"))]
app = get_wsgi_application()
"#;

/// Serves the packages' wheels on this port of loopback, and writes a Django application that gets them there.
fn set_up_application(up: &Up, folder: &Path, port: u16) -> Child {
    let index = up.scratch.path.join("index");
    applications::wheels(PACKAGES, &index);
    let requirements = format!(
        "--no-index\n--trusted-host host.pavane.internal\n--find-links http://host.pavane.internal:{port}/\n{}\n",
        PACKAGES.replace(' ', "\n")
    );
    applications::write(
        folder,
        &[
            ("app.py", APPLICATION),
            ("Procfile", "web: gunicorn --bind :$PORT app:app\n"),
            (".python-version", "3.12\n"),
            ("requirements.txt", &requirements),
        ],
    );
    let arguments = ["-m", "http.server", "--bind=127.0.0.1", &port.to_string()];
    Child::spawn_in(
        &index,
        &find(PYTHON).unwrap(),
        arguments,
        &[],
        &up.scratch.path.join("index.log"),
    )
    .unwrap()
}

/// Changes one line. Gives what the application then answers.
fn change(folder: &Path, version: &mut u32) -> String {
    *version += 1;
    let new = format!("version {version}");
    edit(
        &folder.join("app.py"),
        &format!("version {}", *version - 1),
        &new,
    );
    new
}

fn median_of_changes(mut work: impl FnMut()) -> f64 {
    median((0..CHANGES).map(|_| seconds(&mut work)))
}

/// A pod with buildah, and a plain Deployment and Service with the probe that Pavane gave its own.
fn set_up_by_hand(up: &Up) {
    let job = up
        .data
        .within("openchoreo-ci-default")
        .one("Job", "build-name=visits-build-1");
    let step = &job["spec"]["template"]["spec"]["containers"][2];
    let own = up.data.one("Deployment", "component-name=visits");
    let own = &own["spec"]["template"]["spec"]["containers"][0];
    let (labels, named) = (
        json!({ "app": "plain" }),
        json!({ "name": "plain", "namespace": "default" }),
    );
    let bench = json!({ "name": "main", "image": step["image"], "command": ["sleep", "1d"], "securityContext": step["securityContext"], "volumeMounts": [{ "name": "work", "mountPath": "/work" }] });
    let main = json!({ "name": "main", "image": own["image"], "readinessProbe": own["readinessProbe"], "ports": own["ports"] });
    up.data.within("default").apply_all([
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": named, "spec": { "containers": [bench], "volumes": [{ "name": "work", "emptyDir": {} }] } }),
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": named, "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": { "containers": [main] } } } }),
        json!({ "apiVersion": "v1", "kind": "Service", "metadata": named, "spec": { "selector": labels, "ports": [{ "port": 8080 }] } }),
    ]);
    Ran::of(&mut up.kubectl(&[
        "-n",
        "default",
        "wait",
        "--for=condition=Ready",
        "pod/plain",
    ]))
    .ok();
}

/// `store` is where buildah keeps its layers.
fn by_hand(up: &Up, folder: &Path, answer: &str, store: &str, flags: &str) {
    let kubectl = |arguments: &[&str]| Ran::of(up.kubectl(&["-n", "default"]).args(arguments)).ok();
    let shell = |script: &str| {
        kubectl(&[
            "exec", "plain", "--", "timeout", "60", "bash", "-ec", script,
        ])
    };
    let image = format!("plain:{}", answer.replace(' ', "-"));
    kubectl(&[
        "cp",
        &format!("{}/.", folder.display()),
        "plain:/work/source",
    ]);
    let buildah = format!(
        "buildah --root /work/{store} --runroot /work/{store}-run --storage-driver overlay"
    );
    shell(&format!(
        "{buildah} build --layers --isolation chroot --tls-verify=false {flags} --build-arg BASE_IMAGES={REGISTRY}/library --tag {REGISTRY}/{image} /work/source
         {buildah} push --tls-verify=false {REGISTRY}/{image}"
    ));
    kubectl(&[
        "set",
        "image",
        "deployment/plain",
        &format!("main=localhost:{}/{image}", sandbox::node::REGISTRY_PORT),
    ]);
    let service = up.data.within("default").get("Service/plain");
    let address = tests::text(&service["spec"]["clusterIP"]);
    // A connection to a pod that has just gone is never answered.
    shell(&format!(
        r#"until timeout 0.2 bash -ec "exec 3<>/dev/tcp/{address}/8080; printf 'GET /version HTTP/1.0\r\n\r\n' >&3; grep -qx '{answer}' <&3"; do sleep 0.05; done"#
    ));
}

pub fn measure(figures: &mut Figures) {
    let port = sandbox::free_port().unwrap();
    let up = Up::start(&["--empty", &format!("--forward={port}")]);
    Mirror::of(&up, &up.control).push("python:3.12-slim", &base_images::with_packages(PYTHON));
    let folder = up.scratch.path.join("visits");
    let _index = set_up_application(&up, &folder, port);
    let deploy = || {
        let ran = up.pavane(&["deploy", "--expose=public", folder.to_str().unwrap()]);
        format!("{}/version", ran.ok().trim())
    };
    let answers = |url: &str, answer: &str| becomes(|| up.gateway.curl(url), answer);
    let (mut version, mut url) = (1, String::new());
    let first = seconds(|| {
        url = deploy();
        answers(&url, "version 1");
    });
    // As by hand, the clock stops at the first new answer.
    let ours = median((0..CHANGES).map(|_| {
        let answer = change(&folder, &mut version);
        std::thread::scope(|scope| {
            scope.spawn(deploy);
            seconds(|| answers(&url, &answer))
        })
    }));
    figures.note("deploy: the first, s", first);
    figures.note("deploy: a one-line change, s", ours);
    figures.note(
        "deploy: a one-line change, as a share of the first",
        ours / first,
    );

    set_up_by_hand(&up);
    Ran::of(tests::pavane(&["init"]).current_dir(&folder)).ok();
    let cache = format!("--cache-from {REGISTRY}/cache --cache-to {REGISTRY}/cache");
    by_hand(&up, &folder, &change(&folder, &mut version), "kept", &cache);
    let on_disk =
        median_of_changes(|| by_hand(&up, &folder, &change(&folder, &mut version), "kept", ""));
    let in_registry = median_of_changes(|| {
        let answer = change(&folder, &mut version);
        by_hand(&up, &folder, &answer, &format!("new-{version}"), &cache);
    });
    for (place, theirs) in [("on disk", on_disk), ("in the registry", in_registry)] {
        figures.note(
            &format!("deploy: by hand with the cache {place}, s"),
            theirs,
        );
        figures.note(
            &format!("deploy: times by hand with the cache {place}"),
            ours / theirs,
        );
    }
}
