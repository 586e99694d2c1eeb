//! Deployments, with their Services, Ingresses, ConfigMaps and claims, as components.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use api_types::{items, labels, text};
use serde_json::{Value, json};

use super::{
    Imported,
    draft::{Draft, SECRET_IN_A_PROBE, plain_name},
    secrets::{holds_a_secret, is_secret_name},
    source::{Notes, Source, opened, scalar},
};
use crate::{cluster::Target, manifests::Manifest};

struct Component<'a> {
    draft: Draft<'a>,
    pod_labels: Value,
    named_ports: BTreeMap<String, u16>,
}

fn number(value: &Value) -> Option<u16> {
    scalar(value)?.parse().ok().filter(|port| *port > 0)
}

/// Converts the Deployments among `all`.
pub fn import(all: &[Manifest], target: &Target) -> Result<Imported> {
    let notes = Notes::default();
    let of_kind = |kind: &'static str| {
        all.iter().filter(move |manifest| {
            manifest.kind() == kind && api_types::Kind::of(&manifest.value).is_none()
        })
    };
    let claims =
        BTreeMap::from_iter(of_kind("PersistentVolumeClaim").map(|claim| (claim.name(), claim)));
    let mut components = Vec::from_iter(
        of_kind("Deployment").map(|found| component(found, &claims, target, &notes)),
    );
    ensure!(
        !components.is_empty(),
        "there is no Compose file, Kubernetes Deployment or component of OpenChoreo 1.2 among the files"
    );
    let services = BTreeMap::from_iter(
        of_kind("Service")
            .filter_map(|found| Some((found.name(), service(found, &mut components, &notes)?))),
    );
    for found in of_kind("Ingress") {
        ingress(opened(found, &notes), &services, &mut components);
    }
    let mut manifests =
        Vec::from_iter(of_kind("ConfigMap").map(|found| group(found, target, &notes)));
    for other in all {
        let is_ours = api_types::Kind::of(&other.value).is_some();
        let is_mounted = |component: &Component| {
            items(&component.draft.application["volumes"])
                .iter()
                .any(|volume| volume["name"] == plain_name(other.name()))
        };
        let whole = Source::new(other.locate(""), true.into(), &notes);
        match other.kind() {
            "Deployment" | "Service" | "Ingress" | "ConfigMap" if !is_ours => drop(whole.value()),
            "PersistentVolumeClaim" if components.iter().any(is_mounted) => drop(whole.value()),
            "Secret" => whole.refuse(format!(
                "no password is copied; for each key, run {}",
                Draft::secret_command(target, other.name(), "KEY")
            )),
            _ => whole.refuse("a Release can hold it as it is"),
        }
    }
    manifests.extend(
        components
            .into_iter()
            .flat_map(|component| component.draft.manifests()),
    );
    Ok(Imported::new(manifests, &notes))
}

fn group(manifest: &Manifest, target: &Target, notes: &Notes) -> Value {
    let entry = |(key, value): (String, Source)| {
        let stated = scalar(value.peek()).unwrap_or_default();
        if is_secret_name(&key) || holds_a_secret(&stated) {
            value.refuse("it may hold a password; put it into a Secret, and refer to that");
            return None;
        }
        value
            .text()
            .map(|value| json!({ "key": key, "values": [{ "value": value }] }))
    };
    let entries = Vec::from_iter(
        opened(manifest, notes)
            .take("data")
            .entries()
            .into_iter()
            .filter_map(entry),
    );
    let mut group = target
        .naming(manifest.name(), false)
        .object("ConfigurationGroup", json!({ "configurations": entries }));
    group["metadata"]["labels"] = json!(labels::of([
        (labels::PROJECT, target.offline_project()),
        (labels::NAME, manifest.name())
    ]));
    group
}

fn component<'a>(
    manifest: &Manifest,
    claims: &BTreeMap<&str, &Manifest>,
    target: &'a Target,
    notes: &Notes,
) -> Component<'a> {
    let mut draft = Draft::new(target, manifest.name());
    let mut spec = opened(manifest, notes).take("spec");
    spec.skip(&["selector", "revisionHistoryLimit"]);
    spec.skip_if("progressDeadlineSeconds", &[600.into()]);
    let mut template = spec.take("template");
    let pod_labels = template.take("metadata").take("labels").value();
    let mut pod = template.take("spec");
    skip_usual(&mut pod);
    // Each is reported where it is mounted.
    let mut volumes = BTreeMap::from_iter(
        items(&pod.take("volumes").value())
            .iter()
            .map(|volume| (text(&volume["name"]).into(), volume.clone())),
    );
    let mut named_ports = BTreeMap::new();
    for (index, mut source) in pod.take("containers").items().into_iter().enumerate() {
        let stated = source.take("name").text().unwrap_or_default();
        let name = if index == 0 {
            "main".into()
        } else if stated == "main" {
            "main-2".into()
        } else {
            stated
        };
        let earlier = draft.arguments.len();
        let container = container(&mut draft, &mut source);
        draft.containers.insert(name.clone(), container);
        draft.add_variables(&name, draft.arguments[earlier..].into());
        for mut port in source.take("ports").items() {
            let Some(found) = number(&port.take("containerPort").value()) else {
                continue;
            };
            draft.add_port(
                found,
                port.take("protocol").text().as_deref() == Some("UDP"),
            );
            named_ports.extend(port.take("name").text().map(|name| (name, found)));
        }
        let settings = settings(&mut source, &named_ports);
        if index > 0 {
            if settings != json!({}) {
                let sidecar = json!({ "sidecars": { name: settings } });
                render::overlay(&mut draft.application, sidecar);
            }
            continue;
        }
        render::overlay(&mut draft.application, settings);
        import_env_from(&mut draft, &mut source);
        for entry in source.take("volumeMounts").items() {
            mount(&mut draft, entry, &mut volumes, claims, notes);
        }
    }
    import_replicas(&mut draft, spec.take("replicas"));
    draft.application = render::tidy(draft.application.take());
    Component {
        draft,
        pod_labels,
        named_ports,
    }
}

fn container(draft: &mut Draft, source: &mut Source) -> Value {
    source.skip(&["terminationMessagePath", "terminationMessagePolicy"]);
    source.skip_if("imagePullPolicy", &["IfNotPresent".into()]);
    let [command, args] = ["command", "args"].map(|key| {
        let words = source.take(key);
        let marker = words.marker();
        let stated = words.value();
        stated.as_array().map(|words| {
            draft.without_secrets(&marker, words.iter().filter_map(scalar).collect(), |_| {
                false
            })
        })
    });
    let variable = |mut entry: Source| {
        let key = entry.take("name").text()?;
        let mut from = entry.take("valueFrom");
        if from.peek().is_null() {
            let value = entry.take("value").text().unwrap_or_default();
            return Some(draft.variable(&entry, &key, &value, false));
        }
        [("configMapKeyRef", "configurationGroupRef"), ("secretKeyRef", "secretRef")].into_iter().find_map(|(theirs, ours)| {
            let mut to = from.take(theirs);
            Some(json!({ "key": key, "valueFrom": { ours: { "name": to.take("name").text()?, "key": to.take("key").text()? } } }))
        })
    };
    let env = Some(Vec::from_iter(
        source.take("env").items().into_iter().filter_map(variable),
    ))
    .filter(|variables| !variables.is_empty());
    json!({ "image": source.take("image").text(), "command": command, "args": args, "env": env })
}

/// A container's probes, requests and limits.
fn settings(source: &mut Source, named_ports: &BTreeMap<String, u16>) -> Value {
    let mut settings = json!({});
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let stated = source.take(name);
        let command = Vec::from_iter(
            items(&stated.peek()["exec"]["command"])
                .iter()
                .filter_map(scalar),
        )
        .join(" ");
        let is_a_login = |header: &Value| {
            is_secret_name(text(&header["name"]))
                || text(&header["name"]).eq_ignore_ascii_case("authorization")
        };
        let request = &stated.peek()["httpGet"];
        if holds_a_secret(&command)
            || holds_a_secret(text(&request["path"]))
            || items(&request["httpHeaders"]).iter().any(is_a_login)
        {
            stated.refuse(SECRET_IN_A_PROBE);
            continue;
        }
        let mut probe = stated.value();
        // Ports get other names here.
        for port in probe
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter_map(|(_, handler)| handler.get_mut("port"))
        {
            if let Some(number) = named_ports.get(text(port)) {
                *port = json!(number);
            }
        }
        render::overlay(
            &mut settings,
            json!(
                probe
                    .is_object()
                    .then(|| json!({ "probes": { name: probe } }))
            ),
        );
    }
    let mut resources = source.take("resources");
    for (theirs, ours) in [
        ("limits", "resourceLimits"),
        ("requests", "resourceRequests"),
    ] {
        let mut amounts = resources.take(theirs);
        for name in ["cpu", "memory"] {
            if let Some(amount) = amounts.take(name).text() {
                settings[ours][name] = amount.into();
            }
        }
    }
    settings
}

fn mount(
    draft: &mut Draft,
    mut entry: Source,
    volumes: &mut BTreeMap<String, Value>,
    claims: &BTreeMap<&str, &Manifest>,
    notes: &Notes,
) {
    let name = text(&entry.peek()["name"]).to_owned();
    let volume = volumes.get(&name).cloned().unwrap_or_default();
    let path = entry.take("mountPath").text();
    let held = [
        ("configurationGroupRef", &volume["configMap"], "name"),
        ("secretRef", &volume["secret"], "secretName"),
    ];
    // One with `items` maps its keys to other paths.
    if let Some((ours, from, field)) = held
        .into_iter()
        .find(|(_, from, _)| from.is_object() && from["items"].is_null())
    {
        entry.skip(&["name", "readOnly"]);
        match entry.take("subPath").text() {
            Some(key) => draft.add(
                "fileMounts",
                json!({ "mountPath": path, "valueFrom": { ours: { "name": from[field], "key": key } } }),
            ),
            None => draft.add("fileMountsFrom", json!({ ours: { "name": from[field], "mountPath": path } })),
        }
        let is_extra = |(key, value): &(&String, &Value)| {
            *key != field && (*key != "defaultMode" || **value != 420)
        };
        for (key, _) in from.as_object().into_iter().flatten().filter(is_extra) {
            entry.note(format!("its volume's {key} is not carried over"));
        }
    } else if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
        let mut spec = claims
            .get(claim)
            .map(|claim| opened(claim, notes).take("spec"));
        let size = spec
            .as_mut()
            .and_then(|spec| {
                spec.take("resources")
                    .take("requests")
                    .take("storage")
                    .text()
            })
            .unwrap_or("1Gi".into());
        let class = spec
            .as_mut()
            .and_then(|spec| spec.take("storageClassName").text());
        if let Some(spec) = &mut spec {
            spec.skip_if("accessModes", &[json!(["ReadWriteOnce"])]);
        }
        draft.add(
            "volumes",
            json!({ "name": plain_name(claim), "mountPath": path, "size": size, "storageClass": class }),
        );
        entry.skip(&["name"]);
        entry.note(format!("it starts empty, with {size}"));
        volumes.remove(&name);
    } else {
        entry.skip(&["name", "readOnly", "subPath"]);
        entry.note(
            "not carried over; only a ConfigMap, a Secret or a claim can be mounted, and only once if it is a claim",
        );
    }
}

/// The component that a Service leads to, and the container's port for each name and number of its own.
type Leads = (usize, BTreeMap<String, u16>);

fn service(manifest: &Manifest, components: &mut [Component], notes: &Notes) -> Option<Leads> {
    let mut spec = opened(manifest, notes).take("spec");
    let selector = spec.take("selector").value();
    let selects = |component: &Component| {
        selector.as_object().is_some_and(|labels| {
            labels
                .iter()
                .all(|(key, value)| component.pod_labels[key] == *value)
        })
    };
    let Some(index) = components.iter().position(selects) else {
        spec.note("not carried over; it selects none of the Deployments");
        spec.value();
        return None;
    };
    let Component {
        draft, named_ports, ..
    } = &mut components[index];
    draft.add_alias(&spec, manifest.name());
    let is_published = spec
        .take("type")
        .text()
        .is_some_and(|r#type| r#type != "ClusterIP");
    spec.skip(&["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]);
    spec.skip_if("sessionAffinity", &["None".into()]);
    spec.skip_if("internalTrafficPolicy", &["Cluster".into()]);
    let mut ports = BTreeMap::new();
    for mut entry in spec.take("ports").items() {
        let Some(own) = number(&entry.take("port").value()) else {
            continue;
        };
        let stated = entry.take("targetPort").value();
        let port = number(&stated)
            .or(named_ports.get(text(&stated)).copied())
            .unwrap_or(own);
        match entry.take("protocol").text().as_deref() == Some("UDP") {
            false if is_published => draft.publish(&entry, port),
            is_udp => draft.add_port(port, is_udp),
        }
        if port != own {
            entry.note(format!("callers must use port {port} in place of {own}"));
        }
        ports.extend(
            entry
                .take("name")
                .text()
                .into_iter()
                .chain([own.to_string()])
                .map(|name| (name, port)),
        );
    }
    Some((index, ports))
}

fn ingress(mut object: Source, services: &BTreeMap<&str, Leads>, components: &mut [Component]) {
    let mut spec = object.take("spec");
    spec.skip(&["ingressClassName"]);
    let mut backends = vec![spec.take("defaultBackend")];
    for mut rule in spec.take("rules").items() {
        rule.take("host").refuse(
            "a domain is for one environment, so put it into that one's application.domains",
        );
        for mut path in rule.take("http").take("paths").items() {
            path.skip(&["pathType"]);
            path.skip_if("path", &["/".into()]);
            backends.push(path.take("backend"));
        }
    }
    for backend in backends
        .into_iter()
        .filter(|backend| !backend.peek().is_null())
    {
        let service = &backend.peek()["service"];
        let port = scalar(&service["port"]["number"])
            .or(scalar(&service["port"]["name"]))
            .unwrap_or_default();
        match services
            .get(text(&service["name"]))
            .and_then(|(index, ports)| Some((*index, *ports.get(&port)?)))
        {
            Some((index, port)) => {
                components[index].draft.publish(&backend, port);
                backend.value();
            }
            None => backend.refuse("it leads to none of the Deployments"),
        }
    }
}

/// Passes over the fields of a pod that have Kubernetes' own defaults.
fn skip_usual(pod: &mut Source) {
    pod.skip_if("restartPolicy", &["Always".into()]);
    pod.skip_if("dnsPolicy", &["ClusterFirst".into()]);
    pod.skip_if("schedulerName", &["default-scheduler".into()]);
    pod.skip_if("terminationGracePeriodSeconds", &[30.into()]);
}

fn import_env_from(draft: &mut Draft, container: &mut Source) {
    for mut from in container.take("envFrom").items() {
        for (theirs, ours) in [
            ("configMapRef", "configurationGroupRef"),
            ("secretRef", "secretRef"),
        ] {
            if let Some(name) = from.take(theirs).take("name").text() {
                draft.add("envFrom", json!({ ours: { "name": name } }));
            }
        }
    }
}

fn import_replicas(draft: &mut Draft, replicas: Source) {
    if draft.application["volumes"].is_array() && replicas.peek().as_u64() > Some(1) {
        replicas.refuse("it has a volume, so it runs as one replica");
    } else {
        let count = json!({ "replicas": replicas.value() });
        render::overlay(&mut draft.application, count);
    }
}
