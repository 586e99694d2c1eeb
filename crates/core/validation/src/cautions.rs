//! What an object does that its author may not expect.

use std::collections::BTreeSet;

use api_types::{ApiClassSpec, Kind, KubernetesCluster, decode, items, text};
use render::{Level, policy::Policy};
use serde_json::Value;
use templates::schema::entries;

/// Warnings, each as "field: why".
pub fn cautions(kind: Kind, manifest: &Value) -> Vec<String> {
    let spec = &manifest["spec"];
    let mut found = Vec::new();
    let templates = spec["configuration"]["endpointTemplates"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let templates = templates.map(|(index, template)| {
        (
            format!("spec.configuration.endpointTemplates[{index}].spec"),
            &template["spec"],
        )
    });
    for (field, endpoint) in
        templates.chain((kind == Kind::Endpoint).then(|| ("spec".into(), spec)))
    {
        for (level, visibility) in decode(endpoint).iter().flat_map(Level::of_endpoint) {
            let bursts = Policy::of_endpoint(&field, &visibility, None, "").bursts();
            found.extend(
                bursts
                    .iter()
                    .map(|burst| format!("{field}.networkVisibilities.{}: {burst}", level.word())),
            );
        }
    }
    if let Some(class) = (kind == Kind::APIClass)
        .then(|| decode::<ApiClassSpec>(spec).ok())
        .flatten()
    {
        let bursts = BTreeSet::from_iter(
            Level::ALL
                .into_iter()
                .flat_map(|level| Policy::of_class("", &class, level).bursts()),
        );
        found.extend(
            bursts
                .iter()
                .map(|burst| format!("spec.restPolicy: {burst}")),
        );
    }
    if decode::<KubernetesCluster>(&spec["kubernetesCluster"])
        .is_ok_and(|cluster| cluster.has_inline_secret())
    {
        found.push(format!(
            "spec.kubernetesCluster.auth: {}",
            api_types::INLINE_CREDENTIAL
        ));
    }
    found.extend(
        render::unknown_fields(spec)
            .iter()
            .map(|field| format!("{field}: Kubernetes has no such field")),
    );
    found.extend(port_cautions(spec));
    found
}

/// The ports that a Binding's or an artifact's spec uses, and that none of its endpoints declares.
pub fn port_cautions(spec: &Value) -> Vec<String> {
    let configuration = &spec["configuration"];
    let of_workload =
        entries(&spec["workloadSpec"]["endpoints"]).map(|(_, endpoint)| &endpoint["port"]);
    let templates = items(&configuration["endpointTemplates"]).iter();
    let of_artifact =
        templates.map(|template| &template["spec"]["backendRef"]["componentRef"]["port"]);
    let declared: BTreeSet<i64> = of_workload
        .chain(of_artifact)
        .filter_map(Value::as_i64)
        .collect();

    let backend = |(name, api): (&String, &Value)| {
        (
            format!("spec.apis.{name}.rest.backend.port"),
            api["rest"]["backend"]["port"].as_i64(),
        )
    };
    let mut used: Vec<(String, Option<i64>)> = entries(&spec["apis"]).map(backend).collect();
    let applications = [
        ("spec.application", &spec["inheritedApplication"]),
        ("spec.application", &spec["application"]),
        (
            "spec.configuration.application",
            &configuration["application"],
        ),
    ];
    for (field, application) in applications {
        for (name, probe) in entries(&application["probes"]) {
            let port = |(handler, settings): (&String, &Value)| {
                (
                    format!("{field}.probes.{name}.{handler}.port"),
                    settings["port"].as_i64(),
                )
            };
            used.extend(entries(probe).map(port));
        }
    }
    // Something with no endpoint at all has nothing to compare with.
    let ports = Vec::from_iter(declared.iter().map(i64::to_string)).join(", ");
    let undeclared = |(field, port): (String, Option<i64>)| {
        let port = port.filter(|port| !declared.is_empty() && !declared.contains(port))?;
        Some(format!(
            "{field}: no endpoint has the port {port}, only {ports}"
        ))
    };
    used.into_iter().filter_map(undeclared).collect()
}

/// A warning for each claim that a hand-written Release lists in `old` and not in `new`, and that asks to go with it.
pub fn dropped_claims<'a>(
    old: impl IntoIterator<Item = &'a Value>,
    new: impl IntoIterator<Item = &'a Value>,
) -> Vec<String> {
    let is_claim = |object: &&Value| object["kind"] == "PersistentVolumeClaim";
    let place = |claim: &'a Value| {
        (
            text(&claim["metadata"]["namespace"]),
            text(&claim["metadata"]["name"]),
        )
    };
    let staying: BTreeSet<_> = new.into_iter().filter(is_claim).map(place).collect();
    let goes = |claim: &&'a Value| {
        prune_mark(claim) == Some("enabled") && !staying.contains(&place(claim))
    };
    let warning = |claim| {
        format!(
            "PersistentVolumeClaim {} is deleted, with its data",
            place(claim).1
        )
    };
    old.into_iter()
        .filter(is_claim)
        .filter(goes)
        .map(warning)
        .collect()
}

/// What an object's annotation or label `pavane.dev/prune` says.
pub fn prune_mark(object: &Value) -> Option<&str> {
    ["annotations", "labels"]
        .iter()
        .find_map(|place| object["metadata"][place][api_types::labels::PRUNE].as_str())
}
