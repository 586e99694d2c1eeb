//! Node, by npm, pnpm or Yarn. One that is built and has no server is a static site.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Folder, Recipe, SOURCE, copy_present, fetch, site, stated};

const VERSION: &str = "24";
/// What decides an install, beside the lock file.
const SETTINGS: [&str; 6] = [
    "package.json",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".yarn",
    "patches",
];
/// These run during an install, and may need the source.
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

struct Manager {
    lock: &'static str,
    program: &'static str,
    install: &'static str,
    /// Leaves only what is needed to run.
    prune: &'static str,
}

fn manager(folder: &Folder) -> Result<Manager> {
    let is_modern_yarn = folder.text("yarn.lock")?.contains("\n__metadata:");
    let lock = folder
        .first_of(&[
            "pnpm-lock.yaml",
            "yarn.lock",
            "npm-shrinkwrap.json",
            "package-lock.json",
        ])
        .unwrap_or_default();
    let (program, install, prune) = match lock {
        "pnpm-lock.yaml" => (
            "corepack pnpm",
            "install --frozen-lockfile",
            "prune --prod --ignore-scripts",
        ),
        "yarn.lock" if is_modern_yarn => (
            "YARN_NODE_LINKER=node-modules corepack yarn",
            "install --immutable",
            "workspaces focus --all --production",
        ),
        "yarn.lock" => (
            "yarn",
            "install --frozen-lockfile",
            "install --frozen-lockfile --production --ignore-scripts",
        ),
        "" => (
            "npm",
            "install --no-audit --no-fund",
            "prune --omit=dev --no-audit --no-fund",
        ),
        _ => (
            "npm",
            "ci --no-audit --no-fund",
            "prune --omit=dev --no-audit --no-fund",
        ),
    };
    Ok(Manager {
        lock,
        program,
        install,
        prune,
    })
}

/// The files that an install reads.
fn inputs(folder: &Folder, package: &Value, lock: &str) -> Vec<String> {
    let has_scripts = INSTALL_SCRIPTS
        .iter()
        .any(|script| package["scripts"][script].is_string());
    let needs_all =
        has_scripts || !package["workspaces"].is_null() || folder.has("pnpm-workspace.yaml");
    let versions = ["dependencies", "devDependencies"]
        .into_iter()
        .filter_map(|list| package[list].as_object())
        .flat_map(|list| list.values());
    let local = versions.filter_map(|version| version.as_str()?.strip_prefix("file:"));
    copy_present(
        folder,
        SETTINGS
            .into_iter()
            .chain([lock])
            .chain(local)
            .chain(needs_all.then_some(".")),
    )
}

pub fn recipe(folder: &Folder) -> Result<Recipe> {
    let package: Value =
        serde_json::from_str(&folder.text("package.json")?).context("can't read package.json")?;
    let pinned = r"(?m)^\s*v?(\d+(?:\.\d+){0,2})\s*$";
    // A bare lower bound states no version.
    let engine = r#""engines"\s*:\s*\{[^}]*"node"\s*:\s*"[\^~v]?(\d+)"#;
    let version = stated(
        folder,
        &[
            (".nvmrc", pinned),
            (".node-version", pinned),
            ("package.json", engine),
        ],
    )?;
    let image = format!("node:{}-slim", version.unwrap_or(VERSION.into()));
    let Manager {
        lock,
        program,
        install,
        prune,
    } = manager(folder)?;
    let [install, prune] = [install, prune].map(|command| format!("{program} {command}"));
    let is_built = package["scripts"]["build"].is_string();
    let file = folder
        .first_of(&["server.js", "index.js", "app.js"])
        .map(|file| format!("node {file}"));
    let command = package["scripts"]["start"]
        .is_string()
        .then(|| "npm start".into())
        .or(file);
    let mut steps = inputs(folder, &package, lock);
    let copies = if is_built {
        steps.extend([
            fetch("npmrc", &install),
            format!("COPY {SOURCE}"),
            format!("RUN {program} run build"),
        ]);
        if command.is_none() && !folder.has("Procfile") {
            return Ok(Recipe {
                build: Some((image, steps)),
                ignored: "**/node_modules\n",
                ..site::serving("--from=build /app/dist .")
            });
        }
        steps.push(fetch("npmrc", &prune));
        vec!["--from=build /app .".into()]
    } else {
        steps.push(fetch("npmrc", &format!("{install} && {prune}")));
        vec!["--from=build /app .".into(), SOURCE.into()]
    };
    Ok(Recipe {
        build: Some((image.clone(), steps)),
        image: Some(image),
        variables: "PATH=/app/node_modules/.bin:$PATH NODE_ENV=production NPM_CONFIG_UPDATE_NOTIFIER=false",
        copies,
        command,
        ignored: "**/node_modules\n",
    })
}
