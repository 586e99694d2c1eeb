//! What may not change, and the labels that are filled in.

use api_types::{Kind, Problem, items, labels, names::label_value, text};
use hierarchy::Summary;
use serde_json::Value;

/// The fields of a spec that stay as they were created.
fn fixed_fields(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Build => &[
            "repository",
            "folder",
            "templateRef",
            "args",
            "secrets",
            "workload",
        ],
        Kind::DeployableArtifact => &["targetArtifact"],
        Kind::Backup => &["environment", "data", "cause", "stoppedClaim"],
        Kind::Restore => &[
            "environment",
            "data",
            "fromEnvironment",
            "backup",
            "current",
            "parameters",
            "download",
        ],
        Kind::Resource => &["className"],
        Kind::ComponentType | Kind::ClusterComponentType => &["workloadType"],
        _ => &[],
    }
}

/// The changes from `old` to `new` that are refused.
pub fn changes(old: (&Summary, &Value), new: (&Summary, &Value)) -> Vec<Problem> {
    let refuse =
        |field: &str| Problem::invalid(field, "it can't be changed; create a new object instead");
    let mut problems = Vec::new();
    for (key, was) in old
        .0
        .lineage
        .labels()
        .filter(|(key, _)| *key != labels::ENVIRONMENT)
    {
        if new.0.lineage.labels().all(|now| now != (key, was))
            && old.0.kind != Kind::ConfigurationGroup
        {
            let in_spec = new.1["spec"]["owner"].is_object()
                && [labels::PROJECT, labels::COMPONENT].contains(&key);
            problems.push(refuse(&if in_spec {
                "spec.owner".into()
            } else {
                format!("metadata.labels.{key}")
            }));
        }
    }
    problems.extend(
        fixed_fields(new.0.kind)
            .iter()
            .filter(|part| old.1["spec"][part] != new.1["spec"][part])
            .map(|part| refuse(&format!("spec.{part}"))),
    );
    let type_of = |manifest: &Value| {
        let stated: api_types::TypeRef =
            api_types::decode(&manifest["spec"]["componentType"]).ok()?;
        Some((stated.kind(), stated.name))
    };
    if type_of(old.1) != type_of(new.1) {
        problems.push(refuse("spec.componentType"));
    }
    problems.dedup();
    problems
}

/// The volumes that would get smaller.
pub fn shrinking(old: &Value, new: &Value) -> Vec<Problem> {
    let size = |volume: &Value| render::check::quantity("", text(&volume["size"])).ok();
    let mut problems = Vec::new();
    for field in [
        "spec.application",
        "spec.configuration.application",
        "spec.configurationOverrides.application",
    ] {
        let path = format!("/{}/volumes", field.replace('.', "/"));
        let [before, after] =
            [old, new].map(|manifest| manifest.pointer(&path).map(items).unwrap_or_default());
        for (index, volume) in after.iter().enumerate() {
            let is_larger = |was: &&Value| {
                was["name"] == volume["name"]
                    && size(was)
                        .zip(size(volume))
                        .is_some_and(|(was, now)| was > now)
            };
            let cause =
                |was: &Value| format!("a volume can't shrink; keep {} or more", text(&was["size"]));
            problems.extend(
                before.iter().find(is_larger).map(|was| {
                    Problem::invalid(format!("{field}.volumes[{index}].size"), cause(was))
                }),
            );
        }
    }
    problems
}

/// The hierarchy labels that an object should have, in their newer spelling.
pub fn default_labels(summary: &Summary, manifest: &Value) -> Vec<(String, String)> {
    // The newer spelling wins, so one added beside the older would hide later changes to that.
    let is_free = |key: &str| {
        labels::OLDER_SPELLINGS
            .iter()
            .all(|(new, old)| *new != key || manifest["metadata"]["labels"][old].is_null())
    };
    // A generated name is not known yet, and one that is too long for a label would not be the same name.
    let named = Some(summary.logical_name.as_str())
        .filter(|name| !name.is_empty() && label_value(name) == *name);
    // A wrong organization is left as it is, to be refused.
    let organization = Some(summary.org()).filter(|name| {
        !name.is_empty() && manifest["metadata"]["labels"][labels::ORGANIZATION].is_null()
    });
    let own = [(labels::ORGANIZATION, organization), (labels::NAME, named)];
    let own = own
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    own.chain(summary.lineage.labels())
        .filter(|(key, _)| is_free(key))
        .map(|(key, value)| (key.into(), label_value(value)))
        .collect()
}
