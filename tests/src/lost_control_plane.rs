//! A control plane is lost twice and restored: from a current backup, and from one that is two versions old.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use api_types::{Kind, labels, names};
use pavane::dev::{Platform, Settings};
use serde_json::{Value, json};

use crate::{
    objects::*,
    up::{Gateway, address, public_service},
    *,
};

/// The versions of the image, which has a shell and serves port 8080.
pub const IMAGES: [&str; 3] = ["tests/site:1", "tests/site:2", "tests/site:3"];

struct Control {
    platform: Arc<Platform>,
    api: Plane,
}

impl Control {
    fn empty(data: &Path, organization: &str) -> Self {
        let settings = Settings {
            data: Some(data.into()),
            ..Default::default()
        };
        let platform = Arc::new(block_on(Platform::start(&settings)).unwrap());
        Self {
            api: Plane::of(&platform.control, organization),
            platform,
        }
    }

    fn pavane(&self, arguments: &str) -> Ran {
        let kubeconfigs = std::env::join_paths(&self.platform.kubeconfigs).unwrap();
        Ran::of(
            pavane(&["-n", &self.api.cluster.namespace])
                .args(arguments.split(' '))
                .env("KUBECONFIG", kubeconfigs),
        )
    }

    /// What a person knows of the past.
    fn memory(&self) -> Value {
        let histories = [
            "notes --env=development",
            "auto --env=staging",
            "canary --env=development",
        ];
        let histories =
            histories.map(|which| self.pavane(&format!("history {which} -o json")).json());
        let people = self.api.get("ServiceBinding/auto-production")["metadata"]["annotations"]
            [labels::APPROVED_BY]
            .take();
        assert_eq!(people, "lead");
        json!([histories, self.pavane("promotions -o json").json()])
    }

    /// Ends the freeze, and promotes nothing more by itself.
    fn thaw(&self) {
        let thawed = "{metadata: {annotations: {pavane.dev/freeze-override: it is over}}, spec: {freezes: null}}";
        self.api.patch("Environment/production", yaml(thawed));
        let pipeline = pipeline_with("requiresApproval: false", "requiresApproval: true");
        eventually(|| self.api.try_apply(&pipeline));
    }

    /// Waits until the controllers have dealt with each object that goes on.
    fn settle(&self) {
        for kind in ["Project", "Release", "Deployment"] {
            for object in self.api.select(kind, "") {
                if object["metadata"]["annotations"][labels::HELD].is_null() {
                    let name = format!("{kind}/{}", text(&object["metadata"]["name"]));
                    // An annotation's echo shows that the controller has looked.
                    let mark = fastrand::u64(..).to_string();
                    self.api
                        .annotate(&name, labels::RECONCILE_AT, mark.as_str());
                    self.api.until(&name, |found| {
                        found["status"]["lastHandledReconcileAt"] == mark
                    });
                }
            }
        }
    }
}

fn notes(version: usize) -> Vec<Value> {
    let [component, workload, service] = public_service("notes", IMAGES[version - 1], "");
    let mut application = yaml(&format!(
        "{{{}, hooks: {{preDeploy: {{command: ['true']}}}}, envFrom: [{{secretRef: {{name: token}}}}]}}",
        connection_to("db")
    ));
    if version > 1 {
        application["volumes"] =
            yaml("[{name: cache, mountPath: /cache, size: 1Mi, deletionPolicy: Delete}]");
        application["envFrom"] = yaml("[{secretRef: {name: token}}, {secretRef: {name: mail}}]");
    }
    vec![
        component,
        workload,
        with(
            service,
            &json!({ "spec": { "application": application } }).to_string(),
        ),
    ]
}

fn track(version: usize) -> Vec<Value> {
    let mut all = tracked("track", IMAGES[0]);
    all[2]["spec"]["configuration"]["application"] =
        json!({ "env": [{ "key": "VERSION", "value": version.to_string() }] });
    all.into()
}

/// Each object that runs or holds something, by its name, with its UID.
fn identities(data: &Plane, organization: &str) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for environment in ["development", "staging", "production"] {
        let home = data.within(&names::project_namespace(
            organization,
            "default",
            environment,
        ));
        for kind in ["Pod", "Job", "PersistentVolumeClaim", "Secret", "HTTPRoute"] {
            for object in home.select(kind, "") {
                let metadata = &object["metadata"];
                all.insert(
                    format!("{environment}/{kind}/{}", text(&metadata["name"])),
                    json!([metadata["uid"], metadata["deletionTimestamp"]]),
                );
            }
        }
    }
    all
}

#[track_caller]
fn assert_same(now: &BTreeMap<String, Value>, before: &BTreeMap<String, Value>) {
    let changed = now
        .keys()
        .chain(before.keys())
        .filter(|name| now.get(*name) != before.get(*name));
    assert_eq!(Vec::from_iter(changed), [""; 0]);
}

/// The same, once no pod is on its way out.
fn at_rest(data: &Plane, organization: &str) -> BTreeMap<String, Value> {
    eventually(|| {
        let all = identities(data, organization);
        let deployments = data.select("Deployment", &format!("organization-name={organization}"));
        let is_rolled_out = |found: &Value| {
            let status = &found["status"];
            status["observedGeneration"] == found["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "readyReplicas"]
                    .iter()
                    .all(|count| status[count] == found["spec"]["replicas"])
        };
        (deployments.iter().all(is_rolled_out) && all.values().all(|object| object[1].is_null()))
            .then_some(all.clone())
            .ok_or(format!("{all:?}"))
    })
}

/// An aborted canary, a rollback after `autoPromote`, and an approved Promotion that waits for a freeze to end.
fn make_history(control: &Control) {
    let api = &control.api;
    let canary = service_with(
        "canary",
        IMAGES[0],
        "rollout: {canary: {steps: [{weight: 20}, {pause: manual}]}}",
    );
    api.apply_all([
        resource_class(),
        resource("db", "{}"),
        secret("token", json!({ "key": "1" })),
        role_for("lead", "pavane-admin"),
    ]);
    api.apply_all([notes(1), track(1), canary.into()].concat());
    for name in ["notes", "track", "canary"] {
        api.ready(&format!("Component/{name}"));
    }
    api.apply(&workload("canary", IMAGES[1]));
    api.reports("ServiceBinding/canary", "AwaitingAdvance", &[]);
    control
        .pavane("rollout abort canary --env=development")
        .ok();

    api.apply(&pipeline_with(
        "requiresApproval: false",
        "requiresApproval: true",
    ));
    for object in ["DeploymentPipeline/default", "Project/default"] {
        api.ready(object);
    }
    let pipeline = with(
        pipeline_with("autoPromote: {}", "requiresApproval: true"),
        "metadata: {name: default}",
    );
    api.apply_all(service("auto", IMAGES[0]));
    api.apply(&pipeline);
    let serves = |image: &str| {
        drop(api.until("ServiceBinding/auto-staging", |found| {
            found["status"]["image"] == image && condition(found, "Ready")["status"] == "True"
        }))
    };
    serves(IMAGES[0]);
    control
        .pavane("--as=lead promote auto --to=production")
        .ok();
    api.apply(&workload("auto", IMAGES[1]));
    serves(IMAGES[1]);
    let have_ended = || {
        api.select("Promotion", "")
            .iter()
            .all(|found| found["status"]["endedAt"].is_string())
    };
    becomes(have_ended, true);
    control.pavane("rollback auto --env=staging").ok();

    api.patch("Environment/production", yaml(FROZEN));
    api.ready("ServiceBinding/notes-staging");
    api.apply(&promotion(
        "late",
        "{components: [notes], from: staging, to: production}",
    ));
    api.reports("Promotion/late", "ApprovalRequired", &[]);
    control.pavane("--as=lead approve late --no-wait").ok();
    api.reports("Promotion/late", "Frozen", &[]);
}

/// `data` is the kubeconfig of a plane that outlives the control planes. With a `gateway`, requests go on throughout.
pub fn run(data: &Path, gateway: Option<&Gateway>) {
    let organization = &format!("lost-{:05x}", fastrand::u32(..1 << 20));
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name).display().to_string();
    let (archive, passphrase) = (file("platform.age"), file("passphrase"));
    std::fs::write(&passphrase, "\u{feff}a long enough passphrase\r\n").unwrap();
    let restore = format!("restore platform {archive} --passphrase-file={passphrase}");

    let first = Control::empty(data, organization);
    let plane = Lab::on(first.platform.clone(), organization, false)
        .data
        .within("");
    make_history(&first);
    let load = gateway.map(|gateway| {
        let client = gateway.client(&address(&first.api, "ServiceBinding/notes"), None);
        becomes(&client, Ok(200));
        gateway.steady(&address(&first.api, "ServiceBinding/notes"))
    });
    let before = at_rest(&plane, organization);
    let memory = first.memory();
    first
        .pavane(&format!(
            "backup platform --to={archive} --passphrase-file={passphrase}"
        ))
        .ok();
    assert!(!String::from_utf8_lossy(&std::fs::read(&archive).unwrap()).contains("ServiceBinding"));
    let whole = std::fs::read(&archive).unwrap();
    std::fs::write(file("cut"), &whole[..whole.len() - 100]).unwrap();
    std::fs::write(file("wrong"), "another long passphrase").unwrap();
    first
        .pavane(&restore.replace(&archive, &file("cut")))
        .fails(&["damaged or cut short"]);
    first
        .pavane(&restore.replace(&passphrase, &file("wrong")))
        .fails(&["the passphrase is wrong"]);
    drop(first);

    let second = Control::empty(data, organization);
    let shown = second.pavane(&restore).ok();
    assert!(
        shown.contains("Unchanged") && !shown.contains("Differs") && !shown.contains("Missing"),
        "{shown}"
    );
    assert_has(second.pavane("status notes").ok(), &["Held"]);
    second.pavane(&restore).ok();
    second.pavane("restore resume --all").ok();
    second.settle();
    second.api.ready("Resource/db");
    second
        .api
        .reports("ServiceBinding/canary", "RolloutAborted", &[]);
    assert_eq!(second.memory(), memory);
    assert_same(&identities(&plane, organization), &before);
    let told = second.api.select("Event", "");
    let told = Vec::from_iter(told.iter().filter(|event| {
        Kind::from_name(text(&event["involvedObject"]["kind"]))
            .is_some_and(|kind| !kind.is_of_tenancy())
    }));
    assert_eq!(told, [&Value::Null; 0]);
    second.thaw();
    second.api.ready("Promotion/late");
    assert_eq!(
        second.api.get("ServiceBinding/auto-staging")["status"]["image"],
        IMAGES[0]
    );
    if let Some(load) = load {
        load.go_on_for(100);
        load.assert_no_error();
    }

    // The plane moves on by two versions, a new and a changed Secret, a claim and a component.
    let newer = [
        ["mail", "token"]
            .map(|name| secret(name, json!({ "key": "2" })))
            .into(),
        notes(3),
        track(3),
        service("search", IMAGES[0]).into(),
    ]
    .concat();
    for manifests in [[&newer[..2], &notes(2), &track(2)].concat(), newer.clone()] {
        std::fs::write(file("newer.json"), json!(manifests).to_string()).unwrap();
        second
            .pavane(&format!("apply -f {} --yes", file("newer.json")))
            .ok();
    }
    let load = gateway.map(|gateway| {
        let address = address(&second.api, "ServiceBinding/notes");
        becomes(
            || gateway.reader(&address, None)().map(|(_, body)| body),
            Ok(IMAGES[2].to_owned()),
        );
        gateway.steady(&address)
    });
    second.settle();
    let before = at_rest(&plane, organization);
    drop(second);

    let third = Control::empty(data, organization);
    let shown = Vec::from_iter(third.pavane(&restore).ok().split_whitespace()).join(" ");
    let changed = format!("it runs {}, and {} is asked for", IMAGES[2], IMAGES[0]);
    assert_has(
        shown,
        &[
            &changed,
            "/mail is newer than the backup, and would be deleted",
            "PersistentVolumeClaim",
            "Release search: ",
        ],
    );
    third.pavane("restore resume --all").fails(&[
        "component/notes",
        "component/track",
        "project/default",
        "These stay held",
    ]);
    third.settle();
    assert_same(&identities(&plane, organization), &before);
    third.thaw();
    third
        .pavane(&format!("apply -f {} --yes --no-wait", file("newer.json")))
        .ok();
    eventually(|| {
        let ran = third.pavane("restore resume --all");
        (ran.code == Some(0)).then_some(()).ok_or(ran.err)
    });
    third
        .pavane("wait notes track search --env=development")
        .ok();
    third.settle();
    assert_eq!(
        third.api.get("ServiceBinding/notes")["status"]["image"],
        IMAGES[2]
    );
    assert_same(&identities(&plane, organization), &before);
    third
        .api
        .reports("Promotion/late", "PromotionDropped", &["ask again"]);
    // What the backup did not know of production runs on, and is named.
    assert_has(
        third.pavane("restore status").ok(),
        &["Nothing is held", "Release notes-production: "],
    );
    if let Some(load) = load {
        load.go_on_for(100);
        load.assert_no_error();
    }
}
