//! OpenChoreo 1.2's own types, samples and golden renders.

use std::path::Path;

use api_types::{Kind, decode};
use component_types::{Configurations, Context, RemoteRef, Setting};
use kube::api::{Patch, PatchParams};
use pavane::manifests;

use crate::prelude::*;

fn read(path: &Path) -> Vec<Value> {
    let files = manifests::files(&[path.into()]).unwrap();
    files
        .iter()
        .flat_map(|file| manifests::read_file(file).unwrap())
        .map(|manifest| manifest.value)
        .collect()
}

/// The golden files' inner lists are not in the order of rendering.
fn sort_lists(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(sort_lists);
            items.sort_by_key(|item| [&item["name"], &item["secretKey"]].map(Value::to_string));
        }
        Value::Object(fields) => fields.values_mut().for_each(sort_lists),
        _ => {}
    }
}

/// A Workload's variables and files, with a binding's laid over them and the SecretReferences looked up.
fn configurations(container: &Value, overrides: &Value, references: &Value) -> Configurations {
    let mut all: Vec<Setting> = Vec::new();
    for entry in ["env", "files"]
        .iter()
        .flat_map(|list| [&container[list], &overrides[list]])
        .flat_map(items)
    {
        let to = &entry["valueFrom"]["secretKeyRef"];
        let reference = items(references)
            .iter()
            .find(|found| found["metadata"]["name"] == to["name"]);
        let remote = reference.and_then(|found| {
            items(&found["spec"]["data"])
                .iter()
                .find(|key| key["secretKey"] == to["key"])
        });
        let setting = Setting {
            name: text(&entry["key"]).into(),
            value: text(&entry["value"]).into(),
            mount_path: entry["mountPath"].as_str().map(String::from),
            remote_ref: remote.map(|key| {
                RemoteRef::parse(
                    &["key", "property"]
                        .map(|part| text(&key["remoteRef"][part]))
                        .join("#"),
                )
            }),
        };
        match all.iter_mut().find(|other| other.name == setting.name) {
            Some(other) => *other = setting,
            None => all.push(setting),
        }
    }
    Configurations(all)
}

#[test]
fn the_golden_renders_match() {
    let Some(golden) = outside("openchoreo-1.2/golden") else {
        return;
    };
    let file = |name: &str| yaml(&std::fs::read_to_string(golden.join(name)).unwrap());
    let pair = |name: &str| file(&format!("render/configurations-and-secrets/{name}.yaml"));
    for variant in ["", "-with-config-helpers"] {
        let (snapshot, settings) = (
            pair(&format!("snapshot{variant}"))["spec"].take(),
            pair("settings")["spec"].take(),
        );
        let mut expected = pair(&format!("expected-resources{variant}"));
        let metadata = json!({
            "name": "test-component-dev-12345678", "namespace": "test-namespace", "componentName": "test-app", "environmentName": "dev",
            "labels": expected[0]["metadata"]["labels"],
        });
        let container = &snapshot["workload"]["spec"]["container"];
        let context = Context {
            place: json!({ "metadata": metadata, "dataplane": { "secretStore": "dev-vault-store" } }),
            container: json!({ "image": container["image"] }),
            configurations: configurations(
                container,
                &settings["workloadOverrides"]["container"],
                &pair("secret-references"),
            ),
            ..Default::default()
        };
        let choice = decode(&json!({ "componentType": { "name": "deployment/golden" } })).unwrap();
        let composition = component_types::compose(&choice, |_, _| {
            Ok(snapshot["componentType"]["spec"].to_string())
        })
        .unwrap();
        let output = component_types::render(
            &composition,
            &decode(&settings).unwrap(),
            &context,
            Vec::new(),
        )
        .unwrap();
        let mut rendered = Value::from_iter(output.objects.into_iter().map(|object| object.value));
        sort_lists(&mut rendered);
        sort_lists(&mut expected);
        assert_eq!(rendered, expected, "{variant}");
    }
    for name in [
        "simple_openapiv3",
        "with_refs_openapiv3",
        "nested_openapiv3",
        "invalid_circular_ref",
    ] {
        let inlined = validation::schema::inline("", &file(&format!("schema/{name}.yaml")));
        assert_eq!(
            inlined.is_err_and(|problem| problem.message.contains("cycle")),
            name.starts_with("invalid"),
            "{name}"
        );
    }
}

/// What a sample leaves to a build, or to a sample beside it.
fn complete(manifests: &mut Vec<Value>) {
    for component in manifests
        .clone()
        .iter()
        .filter(|found| found["kind"] == "Component")
    {
        let name = text(&component["metadata"]["name"]);
        if !manifests.iter().any(|found| {
            found["kind"] == "Workload" && found["spec"]["owner"]["componentName"] == name
        }) {
            let [_, mut built] = of_a_type(name, "built:1", "{}");
            built["spec"]["owner"]["projectName"] =
                component["spec"]["owner"]["projectName"].clone();
            manifests.push(built);
        }
    }
}

#[test]
fn the_default_types_apply_unchanged_and_each_sample_imports_renders_and_is_accepted() {
    let Some(data) = outside("openchoreo-1.2") else {
        return;
    };
    let defaults = [
        read(&data.join("defaults/component-types")),
        read(&data.join("defaults/component-traits")),
    ]
    .concat();
    let lab = Lab::shared();
    for manifest in &defaults {
        assert_eq!(
            lab.control.apply(manifest)["spec"],
            manifest["spec"],
            "{}",
            name_of(manifest)
        );
    }
    let samples = data.join("samples");
    let has_a_component =
        |file: &&std::path::PathBuf| read(file).iter().any(|found| found["kind"] == "Component");
    let all = manifests::files(std::slice::from_ref(&samples)).unwrap();
    let mut count = 0;
    // A project's components call each other, and the alerts are for those of another sample.
    let groups =
        std::collections::BTreeSet::from_iter(all.iter().filter(has_a_component).map(|file| {
            match file.parent().unwrap() {
                folder if folder.ends_with("component-alerts") => {
                    vec![samples.join("gcp-microservices-demo"), folder.to_owned()]
                }
                folder if folder.ends_with("components") => {
                    vec![folder.parent().unwrap().to_owned()]
                }
                folder => vec![folder.to_owned()],
            }
        }));
    for folders in groups {
        let arguments = folders
            .iter()
            .flat_map(|folder| ["-f", folder.to_str().unwrap()]);
        let imported = Ran::of(pavane(&["import", "-o", "json"]).args(arguments)).json();
        let mut manifests = items(&imported["items"]).to_vec();
        complete(&mut manifests);
        for manifest in &mut manifests {
            if Kind::of(manifest).is_some_and(Kind::is_namespaced) {
                manifest["metadata"]["namespace"] = lab.org.as_str().into();
            }
        }
        let rendered = lab.render(&[&defaults[..], &manifests].concat());
        let components = Vec::from_iter(
            manifests
                .iter()
                .filter(|found| found["kind"] == "Component"),
        );
        for component in &components {
            let is_its_workload = |object: &Value| {
                render::canary::is_workload(object)
                    && object["metadata"]["labels"]["component-name"]
                        == component["metadata"]["name"]
            };
            assert!(
                items(&rendered["items"]).iter().any(is_its_workload),
                "{folders:?}: {}",
                name_of(component)
            );
        }
        count += components.len();
        for (plane, objects) in [
            (&lab.control, &manifests[..]),
            (&lab.data, items(&rendered["items"])),
        ] {
            for object in objects {
                let (mut object, namespace) = (
                    object.clone(),
                    if std::ptr::eq(plane, &lab.data) {
                        "default"
                    } else {
                        &lab.org
                    },
                );
                if object["metadata"]["namespace"].is_string() {
                    object["metadata"]["namespace"] = namespace.into();
                }
                let api = plane.api(
                    text(&object["kind"]),
                    text(&object["metadata"]["namespace"]),
                );
                let strict = PatchParams::apply("test")
                    .dry_run()
                    .validation_strict()
                    .force();
                let accepted = block_on(api.patch(
                    text(&object["metadata"]["name"]),
                    &strict,
                    &Patch::Apply(&object),
                ));
                assert!(
                    accepted.is_ok(),
                    "{folders:?}: {}: {accepted:?}",
                    name_of(&object)
                );
            }
        }
    }
    assert!(count >= 43, "{count}");
}

#[test]
fn an_import_names_what_it_leaves_out_and_a_secret_reference_reaches_the_planes_store() {
    let Some(samples) = outside("openchoreo-1.2/samples") else {
        return;
    };
    let import =
        |folder: &str| Ran::of(pavane(&["import", "-o", "json", "-f"]).arg(samples.join(folder)));
    assert_has(
        import("from-source/services").err,
        &[
            "WorkflowRun greeting-service-build-01: not carried over; pavane build",
            "gcp-buildpacks-builder is not carried over",
        ],
    );

    let mut plane = pavane::defaults::plane("default", "default", false, &Default::default());
    plane["spec"]["secretStoreRef"] = json!({ "name": "vault" });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        json!(
            [
                &[plane],
                items(&import("component-types/component-with-configs").json()["items"])
            ]
            .concat()
        )
        .to_string(),
    )
    .unwrap();
    let rendered = Ran::of(pavane(&["render", "-o", "json", "-f"]).arg(file.path())).json();
    let secrets = Vec::from_iter(
        items(&rendered["items"])
            .iter()
            .filter(|object| object["kind"] == "ExternalSecret")
            .map(|object| object["spec"]["data"][0].clone()),
    );
    assert_eq!(
        json!(secrets),
        yaml(
            "[{secretKey: DATABASE_PASSWORD, remoteRef: {key: password, property: value}}, {secretKey: gitPAT, remoteRef: {key: github-pat, property: value}}]"
        )
    );
}
