//! Laying one `application` over another.

use std::collections::BTreeMap;

use api_types::Process;
use api_types::{
    Application, FileMountsFrom, Hooks, Hpa, OwnAccount, Probes, ResourceLimits, Scaling, Sidecar,
    Task,
};

fn by_key<T: Clone, K: PartialEq>(base: &[T], over: &[T], key: impl Fn(&T) -> K) -> Vec<T> {
    let mut merged = base.to_vec();
    for item in over {
        match merged.iter_mut().find(|old| key(old) == key(item)) {
            Some(old) => *old = item.clone(),
            None => merged.push(item.clone()),
        }
    }
    merged
}

fn by_name<T: Clone>(
    base: &BTreeMap<String, T>,
    over: &BTreeMap<String, T>,
) -> BTreeMap<String, T> {
    base.clone().into_iter().chain(over.clone()).collect()
}

fn either<T: Clone>(base: &Option<T>, over: &Option<T>, both: impl FnOnce(T, T) -> T) -> Option<T> {
    match (base.clone(), over.clone()) {
        (Some(base), Some(over)) => Some(both(base, over)),
        (base, over) => over.or(base),
    }
}

fn probes(base: &Option<Probes>, over: &Option<Probes>) -> Option<Probes> {
    either(base, over, |base, over| Probes {
        liveness_probe: over.liveness_probe.or(base.liveness_probe),
        readiness_probe: over.readiness_probe.or(base.readiness_probe),
        startup_probe: over.startup_probe.or(base.startup_probe),
    })
}

fn amounts(base: &Option<ResourceLimits>, over: &Option<ResourceLimits>) -> Option<ResourceLimits> {
    either(base, over, |base, over| ResourceLimits {
        cpu: over.cpu.or(base.cpu),
        memory: over.memory.or(base.memory),
    })
}

/// An environment's own settings over the common ones: variables by key, mounts by path.
///
/// Each field is named, so that a new one does not compile until it is decided how it merges.
pub fn merge_application(base: Option<&Application>, over: Option<&Application>) -> Application {
    let (Some(base), Some(over)) = (base, over) else {
        return over.or(base).cloned().unwrap_or_default();
    };
    Application {
        args: if over.args.is_empty() {
            base.args.clone()
        } else {
            over.args.clone()
        },
        env: by_key(&base.env, &over.env, |variable| variable.key.clone()),
        env_from: by_key(&base.env_from, &over.env_from, Clone::clone),
        file_mounts: by_key(&base.file_mounts, &over.file_mounts, |mount| {
            mount.mount_path.clone()
        }),
        file_mounts_from: by_key(&base.file_mounts_from, &over.file_mounts_from, folder),
        probes: probes(&base.probes, &over.probes),
        resource_limits: amounts(&base.resource_limits, &over.resource_limits),
        resource_requests: amounts(&base.resource_requests, &over.resource_requests),
        replicas: over.replicas.or(base.replicas),
        availability: over.availability.clone().or(base.availability.clone()),
        sidecars: sidecars(&base.sidecars, &over.sidecars),
        service_account: either(&base.service_account, &over.service_account, account),
        rollout: over.rollout.clone().or(base.rollout.clone()),
        volumes: by_key(&base.volumes, &over.volumes, |volume| volume.name.clone()),
        hooks: either(&base.hooks, &over.hooks, |base, over| Hooks {
            pre_deploy: over.pre_deploy.or(base.pre_deploy),
            post_deploy: over.post_deploy.or(base.post_deploy),
        }),
        alerts: by_name(&base.alerts, &over.alerts),
        connections: by_name(&base.connections, &over.connections),
        aliases: by_key(&base.aliases, &over.aliases, Clone::clone),
        scaling: either(&base.scaling, &over.scaling, scaling),
        domains: by_key(&base.domains, &over.domains, |domain| {
            (domain.host.clone(), domain.path.clone())
        }),
        processes: processes(&base.processes, &over.processes),
        task: either(&base.task, &over.task, |base, over| Task {
            disabled: over.disabled.or(base.disabled),
            schedule: over.schedule.or(base.schedule),
        }),
    }
}

/// What runs: an environment's `own` settings over what is `promoted`. Only that can bring a process, so one that a
/// version drops does not live on in the command that an environment gave it.
pub fn effective_application(promoted: Option<&Application>, own: &Application) -> Application {
    let mut merged = merge_application(promoted, Some(own));
    for (name, process) in &mut merged.processes {
        if promoted.is_none_or(|promoted| !promoted.processes.contains_key(name)) {
            process.command.clear();
            process.args.clear();
        }
    }
    merged
}

fn folder(from: &FileMountsFrom) -> Option<String> {
    let folder = from
        .configuration_group_ref
        .as_ref()
        .or(from.secret_ref.as_ref())?;
    Some(folder.mount_path.clone())
}

fn sidecars(
    base: &BTreeMap<String, Sidecar>,
    over: &BTreeMap<String, Sidecar>,
) -> BTreeMap<String, Sidecar> {
    let mut merged = base.clone();
    for (name, over) in over {
        let sidecar = merged.entry(name.clone()).or_default();
        *sidecar = Sidecar {
            probes: probes(&sidecar.probes, &over.probes),
            resource_limits: amounts(&sidecar.resource_limits, &over.resource_limits),
            resource_requests: amounts(&sidecar.resource_requests, &over.resource_requests),
        };
    }
    merged
}

fn processes(
    base: &BTreeMap<String, Process>,
    over: &BTreeMap<String, Process>,
) -> BTreeMap<String, Process> {
    let mut merged = base.clone();
    for (name, over) in over.clone() {
        let base = merged.remove(&name).unwrap_or_default();
        let keeps_args = !over.has_a_command();
        let process = Process {
            command: if over.command.is_empty() {
                base.command
            } else {
                over.command
            },
            args: if keeps_args { base.args } else { over.args },
            env: by_key(&base.env, &over.env, |variable| variable.key.clone()),
            resource_limits: amounts(&base.resource_limits, &over.resource_limits),
            resource_requests: amounts(&base.resource_requests, &over.resource_requests),
            replicas: over.replicas.or(base.replicas),
            scaling: either(&base.scaling, &over.scaling, scaling),
            schedule: over.schedule.or(base.schedule),
            timezone: over.timezone.or(base.timezone),
            timeout: over.timeout.or(base.timeout),
            disabled: over.disabled.or(base.disabled),
            restarted_at: over.restarted_at.or(base.restarted_at),
        };
        merged.insert(name, process);
    }
    merged
}

fn account(mut base: OwnAccount, over: OwnAccount) -> OwnAccount {
    base.annotations.extend(over.annotations);
    base
}

fn scaling(base: Scaling, over: Scaling) -> Scaling {
    Scaling {
        hpa: either(&base.hpa, &over.hpa, |base, over| Hpa {
            min_replicas: over.min_replicas.or(base.min_replicas),
            max_replicas: over.max_replicas.or(base.max_replicas),
            cpu_threshold: over.cpu_threshold.or(base.cpu_threshold),
            memory_threshold: over.memory_threshold.or(base.memory_threshold),
        }),
        s2z: over.s2z.or(base.s2z),
    }
}

#[cfg(test)]
mod tests {
    use api_types::decode;
    use serde_json::json;

    use super::*;

    #[test]
    fn overrides_merge_variables_by_key_and_mounts_by_path() {
        let application = |value| decode::<Application>(&value).unwrap();
        let base = application(json!({
            "env": [{ "key": "A", "value": "1" }, { "key": "B", "value": "2" }],
            "fileMounts": [{ "mountPath": "/a", "value": "old" }],
            "resourceLimits": { "cpu": "1", "memory": "1Gi" },
        }));
        let over = application(json!({
            "env": [{ "key": "A", "value": "" }],
            "fileMounts": [{ "mountPath": "/a", "value": "new" }],
            "resourceLimits": { "cpu": "2" },
        }));
        let expected = application(json!({
            "env": [{ "key": "A", "value": "" }, { "key": "B", "value": "2" }],
            "fileMounts": [{ "mountPath": "/a", "value": "new" }],
            "resourceLimits": { "cpu": "2", "memory": "1Gi" },
        }));
        assert_eq!(merge_application(Some(&base), Some(&over)), expected);
    }
}
