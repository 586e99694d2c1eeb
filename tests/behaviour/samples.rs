use std::path::Path;

use api_types::{Kind, crd};
use pavane::manifests;

use crate::prelude::*;

/// Each way in which `ours` takes less than `theirs`, or fills in something else.
fn narrower(path: &str, theirs: &Value, ours: &Value, found: &mut Vec<String>) {
    if ours.is_null()
        || (ours["x-kubernetes-preserve-unknown-fields"] == true && ours["properties"].is_null())
    {
        // Inside a class's template, a default is Kubernetes' own, and is filled in on the plane.
        return found.extend(ours.is_null().then(|| format!("{path} is missing")));
    }
    let mut differ = |what: &str, differs: bool| {
        found
            .extend(differs.then(|| format!("{path}: {what}: {} and {}", theirs[what], ours[what])))
    };
    differ("type", theirs["type"] != ours["type"]);
    differ("default", theirs["default"] != ours["default"]);
    differ(
        "x-kubernetes-preserve-unknown-fields",
        theirs["x-kubernetes-preserve-unknown-fields"] == true,
    );
    differ(
        "required",
        items(&ours["required"])
            .iter()
            .any(|field| !items(&theirs["required"]).contains(field)),
    );
    differ(
        "enum",
        ours["enum"].is_array()
            && (theirs["enum"].is_null()
                || items(&theirs["enum"])
                    .iter()
                    .any(|value| !items(&ours["enum"]).contains(value))),
    );
    for bound in [
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "maxItems",
        "minItems",
    ] {
        differ(
            bound,
            !ours[bound].is_null() && ours[bound].as_f64() != theirs[bound].as_f64(),
        );
    }
    differ(
        "pattern",
        ours["pattern"].is_string() && theirs["pattern"].is_null(),
    );
    for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
        narrower(
            &format!("{path}.{name}"),
            field,
            &ours["properties"][name],
            found,
        );
    }
    for inner in ["items", "additionalProperties"]
        .into_iter()
        .filter(|inner| theirs[inner].is_object())
    {
        narrower(&format!("{path}[]"), &theirs[inner], &ours[inner], found);
    }
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn our_crds_take_everything_that_openchoreos_do() {
    let folder = outside("openchoreo/crds").unwrap();
    let theirs = std::thread::Builder::new()
        .stack_size(manifests::STACK_BYTES)
        .spawn(|| manifests::read(&[folder], ""))
        .unwrap()
        .join()
        .unwrap()
        .unwrap();
    let mut found = Vec::new();
    assert_eq!(
        theirs.len(),
        Kind::ALL.iter().filter(|kind| kind.is_inherited()).count()
    );
    for theirs in theirs.iter().map(|manifest| &manifest.value["spec"]) {
        let kind = Kind::from_name(text(&theirs["names"]["kind"])).unwrap();
        let ours = &crd::definition(kind)["spec"];
        for path in &[
            "/scope",
            "/names/plural",
            "/names/singular",
            "/names/shortNames",
            "/versions/0/name",
        ] {
            assert_eq!(theirs.pointer(path), ours.pointer(path), "{kind}");
        }
        narrower(
            kind.name(),
            &theirs["versions"][0]["schema"]["openAPIV3Schema"],
            &crd::schema(kind),
            &mut found,
        );
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Whether `kept` has all that `stated` has. An empty value may be left out.
fn holds(kept: &Value, stated: &Value) -> bool {
    match stated {
        Value::Object(fields) => fields.iter().all(|(key, value)| holds(&kept[key], value)),
        Value::Array(values) => {
            values.len() == items(kept).len()
                && values
                    .iter()
                    .zip(items(kept))
                    .all(|(value, kept)| holds(kept, value))
        }
        _ => kept == stated || (kept.is_null() && *stated == false),
    }
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn every_sample_is_accepted_by_admission_under_strict_validation_and_survives_our_types() {
    let folder = outside("openchoreo").unwrap();
    let lab = Lab::shared();
    let all = manifests::read(
        &[folder.join("samples"), folder.join("defaults")],
        "default",
    )
    .unwrap();
    assert!(all.len() > 80);
    lab.apply(all.iter().filter_map(|manifest| {
        Some(object(
            "v1",
            "Namespace",
            manifest.value["metadata"]["namespace"].as_str()?,
            "{}",
        ))
    }));
    for manifest in all {
        let api = block_on(lab.control.cluster.api_for(&manifest.value)).unwrap();
        let params = kube::api::PatchParams::apply("test")
            .dry_run()
            .validation_strict();
        let stored = block_on(api.patch(
            manifest.name(),
            &params,
            &kube::api::Patch::Apply(&manifest.value),
        ))
        .unwrap_or_else(|error| panic!("{}: {error}", manifest.file));
        let kept = Kind::of(&manifest.value)
            .unwrap()
            .round_trip(&json!(stored))
            .unwrap();
        assert!(holds(&kept, &manifest.value), "{}: {kept}", manifest.file);
    }
}

/// Applies files, waits until all is Ready, and asserts that `pavane render` printed exactly what the plane then holds.
pub fn runs_as_rendered(lab: &Lab, files: &[&Path]) {
    let all: Vec<Value> = files.iter().flat_map(|path| lab.load(path)).collect();
    lab.apply(all.clone());
    lab.all_ready(&all);
    // What a build makes is in no file until it has run.
    let built = lab.control.select("Workload", "").into_iter().map(|found| {
        with(
            found,
            "{apiVersion: openchoreo.dev/v1alpha1, kind: Workload}",
        )
    });
    assert_eq!(lab.departures(&[all, built.collect()].concat()), [""; 0]);
}

#[test]
fn our_examples_run_as_rendered() {
    runs_as_rendered(&Lab::shared(), &[&repository("deploy/examples")]);
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn the_samples_from_images_and_for_api_management_run_as_rendered_on_their_own_defaults() {
    let folder = outside("openchoreo").unwrap();
    runs_as_rendered(
        &Lab::shared(),
        &[
            &folder.join("defaults"),
            &folder.join("samples/from-image"),
            &folder.join("samples/apim-samples"),
        ],
    );
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn the_samples_from_source_and_the_microservices_demo_run_as_rendered() {
    let folder = outside("openchoreo/samples").unwrap();
    runs_as_rendered(
        &Lab::shared(),
        &[
            &folder.join("from-source"),
            &folder.join("gcp-microservices-demo"),
        ],
    );
}
