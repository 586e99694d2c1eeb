//! CRDs, flags, chart values and the broker's interface: each may only have grown.

use std::{collections::BTreeSet, path::Path};

use api_types::{Kind, crd, items};
use serde_json::Value;
use tests::{
    objects::yaml,
    released::{self, FORMAT_2},
    repository,
};

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// What the `old` schema takes and the `new` one does not.
fn narrowed(path: &str, old: &Value, new: &Value) -> Vec<String> {
    if new.is_null() {
        return vec![format!("{path} is gone")];
    }
    let mut breaks = Vec::new();
    for key in [
        "type",
        "default",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "maxItems",
        "$ref",
    ] {
        let is_wider = key == "type"
            && old[key]
                .as_array()
                .is_some_and(|types| types.iter().all(|one| items(&new[key]).contains(one)));
        if old[key] != new[key] && !is_wider && (!new[key].is_null() || key == "default") {
            breaks.push(format!("{path}: its {key} is now {}", new[key]));
        }
    }
    let required = items(&new["required"])
        .iter()
        .filter(|field| !items(&old["required"]).contains(field));
    breaks.extend(required.map(|field| format!("{path}: {field} is now required")));
    if new["enum"].is_array()
        && (old["enum"].is_null()
            || items(&old["enum"])
                .iter()
                .any(|value| !items(&new["enum"]).contains(value)))
    {
        breaks.push(format!("{path}: it takes only {}", new["enum"]));
    }
    for group in ["properties", "definitions", "$defs"] {
        for (name, field) in old[group].as_object().into_iter().flatten() {
            breaks.extend(narrowed(
                &format!("{path}.{name}"),
                field,
                &new[group][name],
            ));
        }
    }
    for inner in ["items", "additionalProperties"]
        .into_iter()
        .filter(|inner| old[inner].is_object())
    {
        breaks.extend(narrowed(&format!("{path}[]"), &old[inner], &new[inner]));
    }
    breaks
}

/// Each command in a generated reference page, and each of its flags and variables.
fn flags(page: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for section in page.split("\n## ").skip(1) {
        let command = section.lines().next().unwrap_or_default();
        let words = section.split([' ', ',', '\n', '[', ']', '=', ';', '.']);
        let flags = words.filter(|word| {
            word.starts_with("PAVANE_") || (word.starts_with('-') && word.len() > 1)
        });
        found.extend(flags.chain([""]).map(|flag| format!("{command} {flag}")));
    }
    found
}

fn keys(path: &str, values: &Value) -> Vec<String> {
    let fields = values.as_object().into_iter().flatten();
    fields
        .flat_map(|(key, value)| keys(&format!("{path}.{key}"), value))
        .chain([path.into()])
        .collect()
}

#[test]
fn crds_flags_and_chart_values_of_the_last_release_still_work() {
    if !released::is_in_history(FORMAT_2) {
        eprintln!("skipped: this checkout lacks the commit {FORMAT_2}");
        return;
    }
    let released = released::export(FORMAT_2, "surface");
    let mut breaks = Vec::new();
    for file in released.join("deploy/crds").read_dir().unwrap() {
        let old = yaml(&read(&file.unwrap().path()));
        let name = api_types::text(&old["spec"]["names"]["kind"]);
        let new = Kind::from_name(name)
            .map(crd::definition)
            .unwrap_or_default();
        let [old_schema, new_schema] = [&old, &new]
            .map(|definition| &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        breaks.extend(narrowed(name, old_schema, new_schema));
        breaks.extend(tests::mismatches(
            name,
            &old["spec"]["names"],
            &new["spec"]["names"],
        ));
    }
    let mut count = 0;
    let mut compare = |file: &str, names: &dyn Fn(&str) -> BTreeSet<String>| {
        let old = names(&read(&released.join(file)));
        count += old.len();
        breaks.extend(
            old.difference(&names(&read(&repository(file))))
                .map(|name| format!("{file}: {name} is gone")),
        );
    };
    compare("docs/reference/commands.md", &flags);
    compare("docs/reference/services.md", &flags);
    compare("proto/pavane/broker/v1/broker.proto", &|text| {
        text.lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("//"))
            .map(String::from)
            .collect()
    });
    let charts = Vec::from_iter(
        released
            .join("charts")
            .read_dir()
            .unwrap()
            .map(|chart| format!("charts/{}", chart.unwrap().file_name().display())),
    );
    for chart in &charts {
        compare(&format!("{chart}/values.yaml"), &|text| {
            keys("", &yaml(text)).into_iter().collect()
        });
    }
    for schema in charts
        .iter()
        .map(|chart| format!("{chart}/values.schema.json"))
        .filter(|schema| released.join(schema).is_file())
    {
        breaks.extend(narrowed(
            &schema,
            &yaml(&read(&released.join(&schema))),
            &yaml(&read(&repository(&schema))),
        ));
    }
    assert!(count > 100, "only {count} flags and values were found");
    assert_eq!(breaks, [""; 0]);
}
