//! Laying one description over another.

use std::collections::BTreeMap;

use api_types::{
    Application, FileMountsFrom, Hooks, Hpa, OwnAccount, Probes, Problem, ResourceLimits, Scaling,
    Sidecar, Task, decode,
};
use k8s_openapi::api::{apps::v1::DeploymentSpec, batch::v1::CronJobSpec, core::v1::ServiceSpec};
use serde_json::Value;

/// Drops every null field, at any depth.
pub fn tidy(mut value: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                for field in fields.values_mut() {
                    strip(field);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut value);
    value
}

/// The field by which the entries of a list are matched. Any other list is replaced whole.
fn merge_key(list: &str) -> Option<&'static [&'static str]> {
    Some(match list {
        "containers" | "env" | "volumes" | "imagePullSecrets" => &["name"],
        "volumeMounts" => &["mountPath"],
        "ports" => &["port", "containerPort", "protocol"],
        "envFrom" => &["secretRef", "configMapRef"],
        _ => return None,
    })
}

/// Merges `over` into `base`. A null in `over`, or an empty list, leaves `base` as it is.
pub fn overlay(base: &mut Value, over: Value) {
    overlay_field("", base, over);
}

fn overlay_field(name: &str, base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (_, Value::Array(items)) if items.is_empty() => {}
        // A probe has one handler, so two can't be blended.
        (base, Value::Object(fields)) if !name.ends_with("Probe") => {
            if !base.is_object() {
                *base = Value::Object(Default::default());
            }
            for (key, value) in fields {
                overlay_field(&key, &mut base[&key], value);
            }
        }
        (base, Value::Array(items)) if let Some(keys) = merge_key(name) => {
            let identity = |item: &Value| -> Vec<Value> {
                keys.iter()
                    .map(|key| {
                        if *key == "protocol" && item[key].is_null() {
                            "TCP".into()
                        } else {
                            item[key].clone()
                        }
                    })
                    .collect()
            };
            let mut merged = base.as_array_mut().map(std::mem::take).unwrap_or_default();
            for item in items {
                let index = merged
                    .iter()
                    .position(|old| identity(old) == identity(&item))
                    .unwrap_or_else(|| {
                        merged.push(Value::Null);
                        merged.len() - 1
                    });
                match name {
                    "containers" | "ports" => overlay(&mut merged[index], item),
                    _ => merged[index] = item,
                }
            }
            *base = merged.into();
        }
        (base, over) => *base = over,
    }
}

/// A class's template, once it is known to have the shape of `T`.
pub fn template<T: serde::de::DeserializeOwned>(
    field: &str,
    template: &Option<api_types::Json>,
) -> Result<Value, Problem> {
    let value = tidy(template.clone().unwrap_or_default().value());
    decode::<T>(&value)
        .map_err(|cause| Problem::invalid(format!("the class's spec.{field}"), cause))?;
    Ok(value)
}

/// The fields in the templates of a class's spec that Kubernetes does not have.
pub fn unknown_fields(class: &Value) -> Vec<String> {
    fn known<T: serde::de::DeserializeOwned + serde::Serialize>(template: &Value) -> Option<Value> {
        decode::<T>(template)
            .ok()
            .map(|typed| serde_json::json!(typed))
    }
    fn compare(path: String, stated: &Value, known: &Value) -> Vec<String> {
        match (stated, known) {
            (Value::Null, _) => Vec::new(),
            (_, Value::Null) => vec![path],
            (Value::Object(fields), _) => fields
                .iter()
                .flat_map(|(key, field)| compare(format!("{path}.{key}"), field, &known[key]))
                .collect(),
            (Value::Array(items), _) => items
                .iter()
                .enumerate()
                .flat_map(|(index, item)| compare(format!("{path}[{index}]"), item, &known[index]))
                .collect(),
            _ => Vec::new(),
        }
    }
    let templates = [
        (
            "deploymentTemplate",
            known::<DeploymentSpec>(&class["deploymentTemplate"]),
        ),
        (
            "serviceTemplate",
            known::<ServiceSpec>(&class["serviceTemplate"]),
        ),
        (
            "cronJobTemplate",
            known::<CronJobSpec>(&class["cronJobTemplate"]),
        ),
    ];
    let readable = templates
        .into_iter()
        .filter_map(|(name, known)| Some((name, known?)));
    readable
        .flat_map(|(name, known)| compare(format!("spec.{name}"), &class[name], &known))
        .collect()
}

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
        connections: base
            .connections
            .clone()
            .into_iter()
            .chain(over.connections.clone())
            .collect(),
        aliases: by_key(&base.aliases, &over.aliases, Clone::clone),
        scaling: either(&base.scaling, &over.scaling, scaling),
        domains: by_key(&base.domains, &over.domains, |domain| {
            (domain.host.clone(), domain.path.clone())
        }),
        task: either(&base.task, &over.task, |base, over| Task {
            disabled: over.disabled.or(base.disabled),
            schedule: over.schedule.or(base.schedule),
        }),
    }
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
    use serde_json::json;

    use super::*;

    #[test]
    fn containers_and_variables_merge_by_name_and_a_variable_has_one_source() {
        let mut base = json!({ "containers": [
            { "name": "main", "args": ["a"], "env": [{ "name": "A", "value": "1" }, { "name": "B", "value": "2" }] },
            { "name": "proxy", "image": "p" },
        ] });
        overlay(
            &mut base,
            json!({ "containers": [{ "name": "main", "args": [], "env": [{ "name": "A", "valueFrom": {} }] }] }),
        );
        let main = json!({ "name": "main", "args": ["a"], "env": [{ "name": "A", "valueFrom": {} }, { "name": "B", "value": "2" }] });
        assert_eq!(
            tidy(base),
            json!({ "containers": [main, { "name": "proxy", "image": "p" }] })
        );
    }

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
