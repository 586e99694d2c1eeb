//! Each public item still has its path, and each released crate still compiles against today's others.

use std::{collections::BTreeSet, path::Path};

use api_types::{items, text};
use serde_json::Value;
use tests::repository;

use crate::cargo;

/// rustdoc's JSON is not stable yet. Every run has this, so that none makes the others' builds stale.
const UNSTABLE: (&str, &str) = ("RUSTC_BOOTSTRAP", "1");
/// A member of the first type may be found through `Deref` in the second, which a link does not follow.
const DEREF: (&str, &str) = ("controller_kit::Reader::", "hierarchy::View::");

/// Adds the paths below an item of rustdoc's JSON.
fn walk(index: &Value, id: &Value, path: &str, paths: &mut BTreeSet<String>) {
    let item = |id: &Value| &index[id.to_string()];
    let inner = &item(id)["inner"];
    let lists = [
        &inner["module"]["items"],
        &inner["trait"]["items"],
        &inner["enum"]["variants"],
        &inner["struct"]["kind"]["plain"]["fields"],
    ];
    let blocks = items(&inner["struct"]["impls"])
        .iter()
        .chain(items(&inner["enum"]["impls"]))
        .map(|id| &item(id)["inner"]["impl"]);
    let inherent = blocks.filter(|block| block["trait"].is_null()).map(|block| &block["items"]);
    for member in lists.into_iter().chain(inherent).flat_map(items) {
        let import = &item(member)["inner"]["use"];
        if import["is_glob"] == true {
            walk(index, &import["id"], path, paths);
            continue;
        }
        let (id, name) =
            if import.is_null() { (member, &item(member)["name"]) } else { (&import["id"], &import["name"]) };
        let path = format!("{path}::{}", text(name));
        if name.is_string() && paths.insert(path.clone()) {
            walk(index, id, &path, paths);
        }
    }
}

fn public_paths(sources: &Path, crates: &[String]) -> BTreeSet<String> {
    let json = ("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    cargo(sources, "doc --locked --no-deps --lib --workspace --exclude tests", &[UNSTABLE, json]).ok();
    let mut paths = BTreeSet::new();
    for name in crates.iter().map(|name| name.replace('-', "_")) {
        let docs: Value =
            serde_json::from_slice(&std::fs::read(sources.join(format!("target/doc/{name}.json"))).unwrap()).unwrap();
        walk(&docs["index"], &docs["root"], &name, &mut paths);
    }
    paths
}

/// Makes each released crate depend on today's, and adds a crate whose documentation has these links.
fn rewire(sources: &Path, crates: &[String], links: &[String]) {
    let manifest = std::fs::read_to_string(sources.join("Cargo.toml")).unwrap();
    let manifest = manifest.split("[profile.release.package]").next().unwrap();
    let today = format!("path = \"{}/", repository("crates").display());
    let manifest =
        manifest.replace("path = \"crates/", &today).replacen("version = \"0.1.0\"", "version = \"0.0.0\"", 1);
    std::fs::write(sources.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(repository("Cargo.lock"), sources.join("Cargo.lock")).unwrap();

    let probe = sources.join("crates/probe");
    std::fs::create_dir_all(probe.join("src")).unwrap();
    let dependencies = String::from_iter(crates.iter().map(|name| format!("{name}.workspace = true\n")));
    std::fs::write(
        probe.join("Cargo.toml"),
        format!("[package]\nname = \"probe\"\nedition = \"2024\"\n[dependencies]\n{dependencies}"),
    )
    .unwrap();
    let documentation = String::from_iter(links.iter().map(|link| format!("//! [`{link}`]\n")));
    let uses = String::from_iter(crates.iter().map(|name| format!("use {} as _;\n", name.replace('-', "_"))));
    std::fs::write(probe.join("src/lib.rs"), documentation + &uses).unwrap();
}

pub fn check(sources: &Path) -> (String, Vec<String>) {
    let _ = std::fs::remove_dir_all(sources.join("crates/probe"));
    let crates = Vec::from_iter(
        sources.join("crates").read_dir().unwrap().map(|entry| entry.unwrap().file_name().display().to_string()),
    );
    let paths = public_paths(sources, &crates);
    let through_deref = |path: &String| path.replace(DEREF.0, DEREF.1);
    let links = Vec::from_iter(paths.iter().flat_map(|path| [path.clone(), through_deref(path)]));
    rewire(sources, &crates, &links);

    let documented = cargo(sources, "doc --no-deps --package probe --message-format=short", &[UNSTABLE]);
    assert_eq!(documented.code, Some(0), "{}", documented.err);
    let is_gone = |path: &String| documented.err.contains(&format!("unresolved link to `{path}`"));
    let gone = paths.iter().filter(|path| is_gone(path) && is_gone(&through_deref(path)));
    let mut breaks = Vec::from_iter(gone.map(|path| format!("{path} is gone")));

    let compiled = cargo(sources, "check --workspace --all-targets --keep-going --message-format=short", &[UNSTABLE]);
    // Kinds gain fields, and so do the structs that hold them. Only a literal that lists every field notices.
    let is_a_new_field = |line: &str| line.contains("error[E0063]");
    let is_a_break = |line: &&str| {
        (line.starts_with("error") || line.contains(": error"))
            && !is_a_new_field(line)
            && !line.contains("could not compile")
    };
    breaks.extend(compiled.err.lines().filter(is_a_break).map(String::from));
    (format!("{} public items, and the code of {} crates", paths.len(), crates.len()), breaks)
}
