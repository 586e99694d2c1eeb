//! The two Jobs that carry a dump between a project and the store of its backups.
//!
//! ```text
//! the project's namespace                       the namespace for backups
//! dump ─ pipe ─▶ send    ────── TCP ──────▶     store ─▶ restic
//! load ◀─ pipe ─ receive ◀───── TCP ───────     fetch ◀─ restic
//! ```
//!
//! Only the store's side has the key and the bucket's credential. The project's side has a token for this one stream.

use std::collections::BTreeMap;

use api_types::{Hook, labels};
use k8s_openapi::{
    ByteString,
    api::core::v1::{
        Capabilities, Container, EmptyDirVolumeSource, EnvFromSource, EnvVar,
        PersistentVolumeClaimVolumeSource, PodSecurityContext, PodSpec, PodTemplateSpec,
        ResourceRequirements, SeccompProfile, Secret, SecretEnvSource, SecurityContext, Service,
        ServicePort, ServiceSpec, Volume, VolumeMount,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};

use crate::{Labels, Manifest, encode, hooks, manifest::metadata};

/// The program in the step image, and its first argument.
pub const PROGRAM: [&str; 2] = ["/service", "backup-step"];
/// The port on which the store's side listens.
pub const PORT: u16 = 7070;
/// The variable that holds the stream's token.
pub const TOKEN: &str = "PAVANE_TRANSFER_TOKEN";
/// The variable that tells the project's side where the store's is.
pub const PEER: &str = "PAVANE_TRANSFER_PEER";
/// The named pipe between the two containers of the project's side.
pub const PIPE: &str = "/pipe/data";
/// The file that says that the dump's command has succeeded. It is made before the pipe is closed.
pub const DUMPED: &str = "/pipe/dumped";
/// Where the store's claim is mounted.
pub const STORE_FOLDER: &str = "/store";
/// The id of the Job at the store, and the name of its container.
pub const STORE: &str = "store";
/// The id of the Job in the project, and the name of the container that talks to the store.
pub const TRANSFER: &str = "transfer";

const USER: i64 = 65532;
const TIMEOUT: &str = "12h";

/// What runs in the project's namespace.
#[derive(Clone, Debug)]
pub enum ProjectSide {
    /// A pod whose one container writes a dump to its standard output.
    Dump(PodSpec),
    /// A pod whose one container reads one from its standard input.
    Load(PodSpec),
    /// Nothing, until the command line runs `send` or `receive` there.
    CommandLine,
}

/// One stream between a project and a store.
#[derive(Clone)]
pub struct Transfer {
    /// The name of each of its objects.
    pub name: String,
    pub store_namespace: String,
    pub project_namespace: String,
    /// The image with [`PROGRAM`], restic and tar.
    pub image: String,
    pub token: String,
    /// What follows [`PROGRAM`] at the store.
    pub store_arguments: Vec<String>,
    /// restic's variables: the repository, its key and any credential.
    pub store_variables: BTreeMap<String, ByteString>,
    /// The claim that holds the repository, unless a bucket does.
    pub store_claim: Option<String>,
    pub project_side: ProjectSide,
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.into(),
        value: Some(value.into()),
        value_from: None,
    }
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: name.into(),
        mount_path: path.into(),
        ..Default::default()
    }
}

fn scratch(name: &str) -> Volume {
    Volume {
        name: name.into(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Default::default()
    }
}

fn claimed(name: &str, claim: &str) -> Volume {
    Volume {
        name: name.into(),
        persistent_volume_claim: Some(PersistentVolumeClaimVolumeSource {
            claim_name: claim.into(),
            read_only: None,
        }),
        ..Default::default()
    }
}

fn memory(limit: &str) -> ResourceRequirements {
    let amount = |name: &str, text: &str| (name.to_owned(), Quantity(text.into()));
    ResourceRequirements {
        requests: Some([amount("cpu", "50m"), amount("memory", "32Mi")].into()),
        limits: Some([amount("memory", limit)].into()),
        claims: None,
    }
}

/// A container of this user, with only these capabilities.
fn confined(user: i64, capabilities: &[&str]) -> SecurityContext {
    SecurityContext {
        run_as_user: Some(user),
        run_as_non_root: Some(user != 0),
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities {
            drop: Some(strings(&["ALL"])),
            add: crate::manifest::listed(strings(capabilities)),
        }),
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    }
}

/// A pod that runs `script` with a volume's claim at `/data`. It is root, since the files may be of any user.
fn with_files(image: &str, claim: &str, script: &str) -> PodSpec {
    let container = Container {
        image: Some(image.into()),
        command: Some(strings(&["sh", "-c", script])),
        resources: Some(memory("256Mi")),
        security_context: Some(confined(0, &["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID"])),
        volume_mounts: Some(vec![mount("data", "/data")]),
        ..Default::default()
    };
    PodSpec {
        containers: vec![container],
        volumes: Some(vec![claimed("data", claim)]),
        ..Default::default()
    }
}

/// A pod that writes a claim's files as a tar archive.
pub fn archive(image: &str, claim: &str) -> PodSpec {
    // GNU tar exits with 1 if a file changed meanwhile, and with 2 if one could not be read. Without its path, BusyBox's
    // shell would run a tar of its own.
    let script = "/usr/bin/tar -C /data --numeric-owner --sort=name -cf - . || test $? = 1";
    with_files(image, claim, script)
}

/// A pod that unpacks a tar archive into a claim.
pub fn unpack(image: &str, claim: &str) -> PodSpec {
    with_files(image, claim, "/usr/bin/tar -C /data --numeric-owner -xpf -")
}

/// A server's pod with only its first container, which runs `command`. `claim` takes the place of the server's own;
/// with none, nothing is mounted there.
pub fn in_place_of(server: &PodSpec, command: &[String], claim: Option<&str>) -> PodSpec {
    let mut pod = server.clone();
    pod.init_containers = None;
    pod.containers.truncate(1);
    let mut dropped = Vec::new();
    pod.volumes.get_or_insert_default().retain_mut(|volume| {
        match (&mut volume.persistent_volume_claim, claim) {
            (Some(source), Some(claim)) => source.claim_name = claim.into(),
            (Some(_), None) => dropped.push(volume.name.clone()),
            (None, _) => {}
        }
        !dropped.contains(&volume.name)
    });
    for container in &mut pod.containers {
        *container = Container {
            command: Some(command.into()),
            args: None,
            ports: None,
            lifecycle: None,
            liveness_probe: None,
            readiness_probe: None,
            startup_probe: None,
            ..container.clone()
        };
        let mounts = container.volume_mounts.get_or_insert_default();
        mounts.retain(|mount| !dropped.contains(&mount.name));
        let stopped = variable("STOPPED", &claim.is_some().to_string());
        container.env.get_or_insert_default().push(stopped);
    }
    pod
}

impl Transfer {
    /// Its objects on the plane.
    pub fn objects(&self) -> Vec<Manifest> {
        let token = BTreeMap::from([(TOKEN.to_owned(), ByteString(self.token.clone().into()))]);
        let mut variables = self.store_variables.clone();
        variables.extend(token.clone());
        let secret = |data| {
            encode(Secret {
                metadata: metadata(&self.name, &self.labels()),
                data: Some(data),
                ..Default::default()
            })
        };
        let (store, project) = (&self.store_namespace, &self.project_namespace);
        let all = [
            ("store-secret", store, secret(variables)),
            ("service", store, encode(self.service())),
            (STORE, store, self.job(self.store_pod())),
            ("token", project, secret(token)),
            (TRANSFER, project, self.job(self.project_pod())),
        ];
        let placed = all.into_iter().map(|(id, namespace, mut object)| {
            object["metadata"]["namespace"] = namespace.as_str().into();
            (id.to_owned(), object)
        });
        placed.collect()
    }

    /// None of them is one that a Service or a budget of the project selects by.
    fn labels(&self) -> Labels {
        labels::of([(labels::TRANSFER, self.name.as_str())])
    }

    fn service(&self) -> Service {
        Service {
            metadata: metadata(&self.name, &self.labels()),
            spec: Some(ServiceSpec {
                selector: Some(self.labels()),
                ports: Some(vec![ServicePort {
                    port: PORT.into(),
                    ..Default::default()
                }]),
                ..Default::default()
            }),
            status: None,
        }
    }

    fn job(&self, mut pod: PodSpec) -> serde_json::Value {
        pod.restart_policy = Some("Never".into());
        pod.automount_service_account_token = Some(false);
        for container in &mut pod.containers {
            container.termination_message_policy = Some("FallbackToLogsOnError".into());
        }
        let template = PodTemplateSpec {
            metadata: Some(ObjectMeta {
                labels: Some(self.labels()),
                ..Default::default()
            }),
            spec: Some(pod),
        };
        let limits = Hook {
            timeout: Some(TIMEOUT.into()),
            ..Default::default()
        };
        let spec = hooks::job_spec(encode(template), &limits);
        hooks::job(&self.name, &self.labels(), spec)
    }

    fn step(&self, name: &str, arguments: Vec<String>) -> Container {
        let secret = SecretEnvSource {
            name: self.name.clone(),
            optional: None,
        };
        Container {
            name: name.into(),
            image: Some(self.image.clone()),
            command: Some(strings(&PROGRAM)),
            args: Some(arguments),
            env_from: Some(vec![EnvFromSource {
                secret_ref: Some(secret),
                ..Default::default()
            }]),
            security_context: Some(confined(USER, &[])),
            ..Default::default()
        }
    }

    fn store_pod(&self) -> PodSpec {
        let mut volumes = vec![scratch("tmp")];
        let mut mounts = vec![mount("tmp", "/tmp")];
        if let Some(claim) = &self.store_claim {
            volumes.push(claimed(STORE, claim));
            mounts.push(mount(STORE, STORE_FOLDER));
        }
        let arguments = self.store_arguments.iter();
        let arguments = arguments.map(|text| crate::expansion::escape(text));
        let container = Container {
            resources: Some(memory("2Gi")),
            volume_mounts: Some(mounts),
            ..self.step(STORE, arguments.collect())
        };
        PodSpec {
            containers: vec![container],
            volumes: Some(volumes),
            security_context: Some(PodSecurityContext {
                fs_group: Some(USER),
                fs_group_change_policy: Some("OnRootMismatch".into()),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    fn project_pod(&self) -> PodSpec {
        let (mut pod, action, name, script) = match &self.project_side {
            ProjectSide::Dump(pod) => {
                let script = format!(r#"exec >{PIPE} && "$@" && : >{DUMPED}"#);
                (pod.clone(), "send", "dump", script)
            }
            ProjectSide::Load(pod) => {
                // tar stops reading at the archive's end, which may come before the stream's.
                let script = format!(r#"exec <{PIPE} && "$@" && cat >/dev/null"#);
                (pod.clone(), "receive", "load", script)
            }
            ProjectSide::CommandLine => (PodSpec::default(), "idle", "", String::new()),
        };
        for container in &mut pod.containers {
            let script = format!("until test -p {PIPE}; do sleep 1; done; {script}");
            let command = container.command.take().unwrap_or_default();
            container.name = name.into();
            container.command = Some([strings(&["sh", "-c", &script, name]), command].concat());
            let mounts = container.volume_mounts.get_or_insert_default();
            mounts.push(mount("pipe", "/pipe"));
        }
        let peer = format!("{}.{}.svc:{PORT}", self.name, self.store_namespace);
        let transfer = Container {
            env: Some(vec![variable(PEER, &peer)]),
            resources: Some(memory("128Mi")),
            volume_mounts: Some(vec![mount("pipe", "/pipe")]),
            ..self.step(TRANSFER, strings(&[action]))
        };
        // Containers start in their order, and this one makes the pipe.
        pod.containers.insert(0, transfer);
        pod.volumes.get_or_insert_default().push(scratch("pipe"));
        pod
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_in_the_projects_namespace_holds_the_key_or_reaches_the_stores_claim() {
        let key = ByteString("the key".into());
        let transfer = Transfer {
            name: "run".into(),
            store_namespace: "backups".into(),
            project_namespace: "shop".into(),
            image: "steps".into(),
            token: "token".into(),
            store_arguments: Vec::new(),
            store_variables: [("RESTIC_PASSWORD".into(), key.clone())].into(),
            store_claim: Some("repository".into()),
            project_side: ProjectSide::Dump(archive("steps", "files")),
        };
        let held_in = |namespace: &str| {
            let mut objects = transfer.objects();
            objects.retain(|(_, object)| object["metadata"]["namespace"] == namespace);
            json!(objects).to_string()
        };
        for secret in [json!(key).to_string(), "repository".into()] {
            assert!(held_in("backups").contains(&secret) && !held_in("shop").contains(&secret));
        }
    }

    #[test]
    fn a_dump_beside_a_server_that_runs_does_not_mount_its_claim() {
        let server = archive("server", "live");
        let mounted = |claim| {
            let pod = json!(in_place_of(&server, &[], claim));
            json!([
                pod["volumes"][0]["persistentVolumeClaim"]["claimName"],
                pod["containers"][0]["volumeMounts"][0]["mountPath"],
                pod["containers"][0]["env"][0]["value"]
            ])
        };
        assert_eq!(mounted(None), json!([null, null, "false"]));
        assert_eq!(mounted(Some("old")), json!(["old", "/data", "true"]));
    }
}
