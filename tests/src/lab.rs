//! One organization on a running platform.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use api_types::{labels, names};
use pavane::{
    defaults::{ORGANIZATION_HOST, PUBLIC_HOST},
    dev::{Platform, Settings},
    manifests,
};
use serde_json::{Value, json};

use crate::{Plane, Ran, binaries, block_on, http, objects, outside, repository, text};

pub struct Lab {
    pub platform: Arc<Platform>,
    pub org: String,
    /// The default project's namespace in `development`, which `data` looks into.
    pub home: String,
    pub control: Plane,
    pub data: Plane,
    is_shared: bool,
}

fn start(settings: Settings) -> Arc<Platform> {
    Arc::new(block_on(Platform::start(&settings)).unwrap())
}

/// Each address has one owner on a plane, so an organization other than `default` has virtual hosts of its own.
fn hosts(org: &str) -> Value {
    let host = |domain: &str| {
        if org == "default" {
            domain.into()
        } else {
            format!("{org}.{domain}")
        }
    };
    render::tidy(json!({ "gateway": {
        "publicVirtualHost": host(PUBLIC_HOST),
        "organizationVirtualHost": host(ORGANIZATION_HOST),
        "webAppVirtualHost": (org != "default").then(|| host(render::WEB_DOMAIN)),
    } }))
}

impl Lab {
    /// An organization on the platform that all tests share. It has the real third-party CRDs, if those are present.
    pub fn shared() -> Self {
        static SHARED: LazyLock<Arc<Platform>> = LazyLock::new(|| {
            start(Settings {
                crds: outside("crds"),
                ..Default::default()
            })
        });
        Self::on(
            SHARED.clone(),
            &format!("org-{:05x}", fastrand::u32(..1 << 20)),
            true,
        )
    }

    /// A platform that the test may break, with each service as a process.
    pub fn alone() -> Self {
        Self::on(
            start(Settings {
                separate: true,
                binaries: Some(binaries().into()),
                ..Default::default()
            }),
            "default",
            false,
        )
    }

    pub fn on(platform: Arc<Platform>, org: &str, is_shared: bool) -> Self {
        block_on(platform.add_organization_with(org, &[], [hosts(org), Value::Null])).unwrap();
        let home = names::project_namespace(org, "default", "development");
        let lab = Self {
            control: Plane::of(&platform.control, org),
            data: Plane::of(&platform.data, &home),
            platform,
            org: org.into(),
            home,
            is_shared,
        };
        lab.control.ready("Project/default");
        lab
    }

    /// An address as the manual has it, with this organization's virtual host.
    pub fn at(&self, address: &str) -> String {
        address.replacen('.', &format!(".{}.", self.org), 1)
    }

    /// Lets roles that are written by hand reach every project.
    pub fn share_projects(&self) {
        self.control.patch(
            &format!("Organization/{}", self.org),
            json!({ "spec": { "isolateProjects": false } }),
        );
        self.control
            .until(&format!("Namespace/{}", self.org), |found| {
                found["metadata"]["labels"][labels::ISOLATED] != "true"
            });
    }

    pub fn home_in(&self, environment: &str) -> Plane {
        self.data
            .within(&names::project_namespace(&self.org, "default", environment))
    }

    #[track_caller]
    pub fn apply(&self, manifests: impl IntoIterator<Item = Value>) {
        self.control.apply_all(manifests);
    }

    /// The objects of files, moved into this organization.
    pub fn load(&self, path: &Path) -> Vec<Value> {
        let moved = |mut manifest: Value| {
            manifest["metadata"]["namespace"] = self.org.as_str().into();
            if let Some(label) =
                manifest.pointer_mut("/metadata/labels/openchoreo.dev~1organization")
            {
                *label = self.org.as_str().into();
            }
            manifest
        };
        let found = manifests::read(&[path.into()], &self.org)
            .unwrap()
            .into_iter()
            .map(|manifest| manifest.value);
        found
            .filter(|manifest| manifest["kind"] != "Organization")
            .map(moved)
            .collect()
    }

    pub fn example(&self, name: &str) -> Vec<Value> {
        self.load(&repository(&format!("deploy/examples/{name}.yaml")))
    }

    #[track_caller]
    pub fn all_ready(&self, manifests: &[Value]) {
        let reported = manifests.iter().filter(|manifest| {
            api_types::Kind::of(manifest).is_some_and(api_types::Kind::is_reconciled)
        });
        for manifest in reported {
            self.control.ready(&objects::name_of(manifest));
        }
    }

    /// A kubeconfig of this user, for plane 0 (control) or 1 (data).
    pub fn kubeconfig_of(&self, plane: usize, user: &str, group: &str) -> PathBuf {
        let path = self.platform.folder.path.join(format!(
            "users/{}-{plane}-{}",
            self.org,
            names::dns_label(&[user, group])
        ));
        sandbox::write_private(
            &path,
            self.platform.servers.lock()[plane]
                .as_ref()
                .unwrap()
                .kubeconfig_of(user, group)
                .unwrap(),
        )
        .unwrap();
        path
    }

    pub fn console(&self) -> crate::Console {
        crate::Console::of(&self.platform.folder.path)
    }

    /// The control plane as a caller whom the webhooks do not see, to show what the controllers do by themselves.
    pub fn unchecked(&self) -> Plane {
        Plane::connect(
            &self.kubeconfig_of(0, "system:kube-controller-manager", "system:masters"),
            &self.org,
        )
    }

    /// A further DataPlane and an Environment on it, both of this name.
    pub fn add_plane(&self, name: &str, through: &Plane, change: impl FnOnce(&mut Value)) {
        let (cluster, secret) = through
            .cluster
            .as_plane(&self.org, &format!("{name}-credential"))
            .unwrap();
        let mut plane = pavane::defaults::plane(&self.org, name, false, &cluster);
        render::overlay(&mut plane["spec"], hosts(&self.org));
        change(&mut plane["spec"]);
        self.apply([
            secret,
            plane,
            objects::ours("Environment", name, json!({ "dataPlaneRef": name })),
        ]);
    }

    /// A variable of the main container of a component's Deployment on the plane.
    pub fn variable(&self, component: &str, name: &str) -> Value {
        let deployment = self
            .data
            .one("Deployment", &format!("component-name={component}"));
        crate::items(&deployment["spec"]["template"]["spec"]["containers"][0]["env"])
            .iter()
            .find(|found| found["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    /// The messages of the events with this reason, each as often as it happened.
    pub fn events(&self, reason: &str) -> Vec<String> {
        self.control
            .select("Event", "")
            .iter()
            .filter(|event| event["reason"] == reason)
            .flat_map(|event| {
                vec![
                    text(&event["message"]).into();
                    event["series"]["count"].as_u64().unwrap_or(1) as usize
                ]
            })
            .collect()
    }

    /// Runs the command line as this organization's administrator.
    pub fn pavane(&self, arguments: &[&str]) -> Ran {
        let kubeconfigs = std::env::join_paths(&self.platform.kubeconfigs).unwrap();
        Ran::of(
            crate::pavane(&["-n", &self.org])
                .args(arguments)
                .env("KUBECONFIG", kubeconfigs),
        )
    }

    /// The same as another user.
    pub fn pavane_as(&self, user: &str, arguments: &[&str]) -> Ran {
        self.pavane(&[&["--as", user], arguments].concat())
    }

    /// The control plane as this user.
    pub fn user(&self, user: &str) -> Plane {
        Plane::connect(&self.kubeconfig_of(0, user, "staff"), &self.org)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Ran {
        let mut command = std::process::Command::new(sandbox::programs::find("kubectl").unwrap());
        command
            .arg("--kubeconfig")
            .arg(&self.platform.kubeconfigs[0])
            .arg("--cache-dir")
            .arg(self.platform.folder.path.join("kubectl"));
        Ran::of(command.args(["-n", &self.org]).args(arguments))
    }

    /// A further process of a service, with its own metrics, once it is ready.
    pub fn spawn(&self, service: &str, flags: &[&str], variables: &[(&str, &str)]) -> Replica {
        let admin = format!("127.0.0.1:{}", sandbox::free_port().unwrap());
        let is_replaced = |usual: &&str| {
            flags
                .iter()
                .any(|flag| flag.split('=').next() == usual.split('=').next())
        };
        let usual = self
            .platform
            .services
            .arguments(service)
            .iter()
            .map(String::as_str)
            .filter(|usual| !is_replaced(usual));
        let variables: Vec<(String, String)> = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let log = self
            .platform
            .folder
            .path
            .join(format!("logs/{service}.log"));
        let child = sandbox::Child::spawn(
            &binaries().join(pavane_services::PROGRAM),
            [service]
                .into_iter()
                .chain(usual)
                .chain(flags.iter().copied())
                .chain(["--admin-listen", &admin]),
            &variables,
            &log,
        )
        .unwrap();
        crate::becomes(
            || http(&format!("http://{admin}/readyz"), None).map(|(status, _)| status),
            Ok(200),
        );
        Replica { child, admin }
    }

    /// A further `api-server` on this port. It runs until the result is dropped.
    pub fn further_console(&self, port: u16, flags: &[&str]) -> (Replica, crate::Console) {
        let listen = format!("--listen=127.0.0.1:{port}");
        let replica = self.spawn("api-server", &[flags, &[&listen]].concat(), &[]);
        let url = format!("http://127.0.0.1:{port}");
        (
            replica,
            crate::Console {
                url,
                ..self.console()
            },
        )
    }

    /// The value of a flag that a service is started with.
    pub fn flag(&self, service: &str, flag: &str) -> String {
        let prefix = format!("--{flag}=");
        self.platform
            .services
            .arguments(service)
            .iter()
            .find_map(|found| found.strip_prefix(&prefix))
            .unwrap()
            .into()
    }

    /// Ends a service as a crash would, and starts it again with these flags. It runs until the result is dropped.
    pub fn restart(&self, service: &str, flags: &[&str]) -> Replica {
        self.platform.services.kill(service);
        self.spawn(service, flags, &[])
    }

    /// The id of a service's process, on a platform of our own.
    pub fn process(&self, service: &str) -> u32 {
        crate::up::process_of(&self.platform.folder.path, service).unwrap()
    }

    /// The path of a file that holds this.
    pub fn file(&self, content: &Value) -> String {
        let file = self.platform.folder.path.join(format!("{}.json", self.org));
        std::fs::write(&file, content.to_string()).unwrap();
        file.display().to_string()
    }

    /// The List that `pavane render` gives for these manifests.
    pub fn render(&self, manifests: &[Value]) -> Value {
        let mut plane = pavane::defaults::plane(&self.org, "default", false, &Default::default());
        render::overlay(&mut plane["spec"], hosts(&self.org));
        self.pavane(&[
            "render",
            "-o",
            "json",
            "-f",
            &self.file(&json!([&[plane], manifests].concat())),
        ])
        .json()
    }

    /// The ways in which the plane differs from that.
    pub fn departures(&self, manifests: &[Value]) -> Vec<String> {
        let rendered = self.render(manifests);
        let mut live = std::collections::BTreeMap::new();
        for kind in [
            "Deployment",
            "Service",
            "CronJob",
            "ConfigMap",
            "HorizontalPodAutoscaler",
            "PodDisruptionBudget",
            "SecretProviderClass",
            "HTTPRoute",
            "GRPCRoute",
            "SecurityPolicy",
            "BackendTrafficPolicy",
        ] {
            let found = self.data.within("").select(
                kind,
                &format!("organization-name={},{}", self.org, labels::MANAGED_BY),
            );
            live.extend(found.into_iter().map(|object| {
                (
                    manifests::identity(&objects::with(object.clone(), &format!("kind: {kind}"))),
                    object,
                )
            }));
        }
        let mut departures = Vec::new();
        for object in crate::items(&rendered["items"]) {
            let name = objects::name_of(object);
            let Some(found) = live.remove(&manifests::identity(object)) else {
                departures.push(format!("{name} is missing"));
                continue;
            };
            // A list's items do not repeat their kind.
            let mut marked = objects::with(object.clone(), "{apiVersion: null, kind: null}");
            departures.extend(crate::mismatches(&name, &marked, &found));
            // The digest is of the whole manifest that was applied, so it also shows a field that should have gone.
            marked = object.clone();
            let manager = text(&object["metadata"]["labels"][labels::MANAGED_BY]);
            let uid = format!(
                "openchoreo.dev/{}-uid",
                manager.trim_end_matches("-controller")
            );
            marked["metadata"]["labels"][&uid] = found["metadata"]["labels"][&uid].clone();
            if found["metadata"]["annotations"]["pavane.dev/digest"]
                != names::digest(&marked.to_string(), 16)
            {
                departures.push(format!("{name} was applied otherwise"));
            }
        }
        departures
            .into_iter()
            .chain(
                live.keys()
                    .map(|[kind, _, name]| format!("{kind}/{name} is orphaned")),
            )
            .collect()
    }
}

pub struct Replica {
    pub child: sandbox::Child,
    pub admin: String,
}

impl Replica {
    /// The sum of the samples whose lines start with `prefix`.
    pub fn metric(&self, prefix: &str) -> f64 {
        let metrics = crate::eventually(|| http(&format!("http://{}/metrics", self.admin), None)).1;
        metrics
            .lines()
            .filter(|line| line.starts_with(prefix))
            .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .sum()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if self.is_shared {
            let _ = self
                .control
                .try_delete(&format!("Organization/{}", self.org));
        }
    }
}
