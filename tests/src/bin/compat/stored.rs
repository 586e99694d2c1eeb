//! Objects of every kind, stored by the released services and then served by today's.

use std::{collections::BTreeMap, path::Path};

use api_types::{DEFAULT, Kind, labels};
use rustix::process::Signal;
use tests::{GitServer, Plane, becomes, binaries, mismatches, objects::*};

const ON_THE_PLANE: [&str; 6] = [
    "Deployment",
    "CronJob",
    "Service",
    "ConfigMap",
    "HTTPRoute",
    "Workflow",
];

/// `pavane dev` of one version or the other.
struct Sandbox {
    process: std::process::Child,
    control: Plane,
    data: Plane,
}

impl Sandbox {
    fn start(program: &Path, folder: &Path) -> Self {
        let mut command = std::process::Command::new(program);
        let mut process = command
            .args(["dev", "--empty", "--dir"])
            .arg(folder)
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        becomes(
            || folder.join("ready").exists() || process.try_wait().unwrap().is_some(),
            true,
        );
        let connect = |plane: &str, namespace| {
            Plane::connect(&folder.join(format!("{plane}.kubeconfig")), namespace)
        };
        Self {
            process,
            control: connect("control", DEFAULT),
            data: connect("data", ""),
        }
    }

    /// By `Kind/name`.
    fn ours(&self) -> BTreeMap<String, Value> {
        let of = |kind: &Kind| {
            let found = self.control.select(kind.name(), "").into_iter();
            let whole = found.map(|object| {
                with(
                    object,
                    &format!("{{apiVersion: {}, kind: {kind}}}", kind.api_version()),
                )
            });
            Vec::from_iter(whole.map(|object| (name_of(&object), object)))
        };
        let served = self.control.names(&["CustomResourceDefinition"]);
        let is_served = |kind: &&Kind| {
            served.contains(&format!(
                "CustomResourceDefinition/{}.{}",
                kind.plural(),
                kind.group()
            ))
        };
        Kind::ALL.iter().filter(is_served).flat_map(of).collect()
    }

    /// Each object's UID and pod template, by its kind, namespace and name.
    fn on_the_plane(&self) -> BTreeMap<String, Value> {
        let mut all = BTreeMap::new();
        for kind in ON_THE_PLANE {
            for object in self.data.select(kind, labels::MANAGED_BY) {
                let [_, namespace, name] = operations::identity(&object);
                let kept = json!([
                    object["metadata"]["uid"],
                    object["spec"]["template"],
                    object["spec"]["jobTemplate"]
                ]);
                all.insert(format!("{kind} {namespace}/{name}"), kept);
            }
        }
        all
    }

    /// Waits until each object's controller has looked at it anew. Gives the causes of those that are not Ready then.
    fn settle(&self) -> Vec<String> {
        let mut reported = self.ours();
        reported.retain(|_, object| Kind::of(object).is_some_and(Kind::is_reconciled));
        for name in reported.keys() {
            self.control
                .set_status(name, json!({ "observedGeneration": 0 }));
        }
        let cause = |name: &String| {
            let object = self.control.until(name, |found| {
                found["status"]["observedGeneration"] == found["metadata"]["generation"]
            });
            hierarchy::Summary::of_manifest(&object)?
                .readiness()
                .err()
                .map(|problem| format!("not Ready: {problem}"))
        };
        reported.keys().filter_map(cause).collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        tests::signal(self.process.id(), Signal::INT);
        let _ = self.process.wait();
    }
}

/// The released examples, and what they lack.
fn manifests(released: &Path, git: &GitServer) -> Vec<Value> {
    let examples = pavane::manifests::read(&[released.join("deploy/examples")], DEFAULT).unwrap();
    let [component, workload, runnable] = service("compat", "compat:1");
    let configured = "spec: {application: {envFrom: [{configurationGroupRef: {name: compat}}, {secretRef: {name: compat}}]}}";
    let commit =
        json!({ "repoURL": git.url, "message": "m", "files": [{ "path": "a", "content": "b" }] });
    let own = [
        group("compat", "KEY", "value"),
        secret("compat", json!({ "TOKEN": "value" })),
        component,
        workload,
        with(runnable, configured),
        binding("compat", "staging", "compat:0"),
        ours(
            "API",
            "api",
            json!({ "owner": owner("compat"), "environmentName": "development", "type": "REST" }),
        ),
        ours(
            "APIBinding",
            "api",
            yaml("{apiName: api, apiClassName: default, environmentName: development}"),
        ),
        release(
            "by-hand",
            &[
                config("by-hand", "1"),
                pods("Deployment", "by-hand", "image:1"),
            ],
        ),
        tests::objects::component("built", "Service"),
        ours(
            "Service",
            "built",
            json!({ "owner": owner("built"), "workloadName": "built" }),
        ),
        build("built", "built", "argo", "app"),
        ours("GitCommitRequest", "commit", commit),
    ];
    let mut all: Vec<Value> = examples
        .into_iter()
        .map(|manifest| manifest.value)
        .chain(own)
        .collect();
    if released.join("docs/rollouts.md").exists() {
        let application =
            "rollout: {canary: {steps: [{weight: 10}]}}, hooks: {preDeploy: {command: [migrate]}}";
        all.extend([
            resource_class(),
            resource("db", "{}"),
            settings("kept", "development", "application: {replicas: 2}"),
        ]);
        all.extend(service_with(
            "kept",
            "kept:1",
            &format!("{application}, {}", connection_to("db")),
        ));
    }
    all
}

/// Runs the released `pavane dev` in `folder`, until all of [`manifests`] is Ready.
fn fill(released: &Path, folder: &Path, git: &GitServer) -> Sandbox {
    let old = Sandbox::start(&tests::released::build_pavane(released), folder);
    for manifest in &manifests(released, git) {
        old.control.apply(manifest);
    }
    let unready = || {
        let all = old
            .ours()
            .into_values()
            .filter_map(|object| hierarchy::Summary::of_manifest(&object));
        let reported = all.filter(|found| found.kind.is_reconciled());
        Vec::from_iter(
            reported.filter_map(|found| found.readiness().err().map(|problem| problem.message)),
        )
    };
    becomes(unready, [""; 0]);
    if old.control.has("Component/kept") {
        old.control
            .apply(&promotion("kept", "{components: [kept]}"));
        becomes(unready, [""; 0]);
    }
    old
}

/// Writes what the released services store on both planes into `tests/stored`, one object on each line.
pub fn record(released: &Path, commit: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let old = fill(released, folder.path(), &GitServer::start(None));
    let mut objects: Vec<Value> = old.ours().into_values().collect();
    for kind in ["Deployment", "CronJob", "Service", "ConfigMap", "HTTPRoute"] {
        let found = old.data.select(kind, "component-name");
        objects.extend(
            found
                .into_iter()
                .map(|object| with(object, &format!("{{kind: {kind}, status: null}}"))),
        );
    }
    let line = |object: &Value| {
        format!(
            "{}\n",
            with(object.clone(), "metadata: {managedFields: null}")
        )
    };
    let file = tests::repository(&format!("tests/stored/{commit}.jsonl"));
    std::fs::write(file, objects.iter().map(line).collect::<String>()).unwrap();
    format!("{} objects", objects.len())
}

pub fn check(released: &Path) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let git = GitServer::start(None);
    let old = fill(released, folder.path(), &git);
    let stored = old.ours();
    let running = old.on_the_plane();
    for kind in Kind::ALL.iter().filter(|kind| kind.is_inherited()) {
        assert!(
            stored.values().any(|object| object["kind"] == kind.name()),
            "there is no {kind}"
        );
    }
    drop(old);

    let new = Sandbox::start(&binaries().join("pavane"), folder.path());
    // The planes have new addresses, which the services must first learn.
    for plane in &["DataPlane/default", "BuildPlane/default"] {
        new.control.ready(plane);
    }
    // The first round lets a parent change its children, and the second lets those change the plane.
    new.settle();
    let mut breaks = new.settle();
    let opened = new.ours();
    for (name, object) in &stored {
        let body = json!({ "spec": object["spec"], "status": object["status"] });
        match Kind::of(object).unwrap().round_trip(object) {
            Ok(read) => breaks.extend(mismatches(
                &format!("as it is read, {name}"),
                &render::tidy(body),
                &read,
            )),
            Err(cause) => breaks.push(format!("{name} can't be read: {cause}")),
        }
        let spec =
            |object: &Value| with(object["spec"].clone(), "kubernetesCluster: {server: null}");
        // A migration may add to a spec, and takes nothing from it.
        match opened.get(name) {
            Some(now) => breaks.extend(mismatches(name, &spec(object), &spec(now))),
            None => breaks.push(format!("{name} is gone")),
        }
    }
    let now = new.on_the_plane();
    let changed = running
        .iter()
        .filter(|(name, was)| now.get(*name) != Some(was));
    breaks
        .extend(changed.map(|(name, _)| {
            format!("{name} is gone, was made again or has another pod template")
        }));
    breaks.extend(
        now.keys()
            .filter(|name| !running.contains_key(*name))
            .map(|name| format!("{name} is new")),
    );
    (
        format!(
            "{} objects of {} kinds, and {} on the plane",
            stored.len(),
            Kind::ALL.iter().filter(|kind| kind.is_inherited()).count(),
            running.len()
        ),
        breaks,
    )
}
