//! A Dockerfile for a folder that has none. Each language is a module that gives a [`Recipe`].

mod go;
mod java;
mod node;
mod python;
mod rust;
mod site;

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde_json::json;

use super::{Folder, shell_command};

/// The port that a program is told to listen on, unless its component says another.
pub const PORT: u16 = 8080;
const USER: &str = "10001:10001";
/// What no image gets.
const IGNORED: &str = "**/.git\n**/.env\n**/.env.*\npavane.yaml\n";
/// The whole folder, as the last stage copies it.
const SOURCE: &str = ". .";

type Language = fn(&Folder) -> Result<Recipe>;

/// Each with the files that tell it. Node comes late, since the others' applications have a package.json for their pages.
const LANGUAGES: [(&str, &[&str], Language); 6] = [
    ("Go", &["go.mod"], go::recipe),
    ("Rust", &["Cargo.toml"], rust::recipe),
    (
        "Java",
        &["pom.xml", "build.gradle", "build.gradle.kts"],
        java::recipe,
    ),
    (
        "Python",
        &["requirements.txt", "pyproject.toml", "Pipfile"],
        python::recipe,
    ),
    ("Node", &["package.json"], node::recipe),
    (
        "a static site",
        &["index.html", "public/index.html"],
        site::recipe,
    ),
];

#[derive(Default)]
struct Recipe {
    /// The image of the stage `build`, and its instructions. Dependencies come before the source.
    build: Option<(String, Vec<String>)>,
    /// The image that runs. With none, the last stage goes on from `build`.
    image: Option<String>,
    /// What its `ENV` sets beside `PORT`.
    variables: &'static str,
    /// The arguments of each of its `COPY`s, with what changes most often last.
    copies: Vec<String>,
    /// What starts it, if the Procfile doesn't say.
    command: Option<String>,
    /// What the build makes anew, as lines of a `.dockerignore`.
    ignored: &'static str,
}

/// The two files.
pub struct Written {
    pub language: &'static str,
    pub dockerfile: String,
    /// The folder's own lines come last, so that they win.
    pub dockerignore: String,
}

/// The first group of `pattern` in the first of these files in which it matches.
fn stated(folder: &Folder, places: &[(&str, &str)]) -> Result<Option<String>> {
    for (file, pattern) in places {
        if let Some(found) = Regex::new(pattern)?.captures(&folder.text(file)?) {
            return Ok(Some(found[1].into()));
        }
    }
    Ok(None)
}

/// Copies those of these paths that exist, each to its own place. One that is not plain takes the whole folder.
fn copy_present<'a>(folder: &Folder, paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut paths = Vec::from_iter(
        paths
            .into_iter()
            .filter(|path| !path.is_empty() && !path.starts_with('/') && folder.has(path)),
    );
    paths.sort_unstable();
    paths.dedup();
    let is_plain = |path: &&str| {
        path.chars()
            .all(|sign| sign.is_ascii_alphanumeric() || "._-/".contains(sign))
            && !path.starts_with('-')
            && !path.contains("..")
    };
    if !paths.iter().all(is_plain)
        || paths
            .iter()
            .any(|path| path.trim_matches(['.', '/']).is_empty())
    {
        return vec![format!("COPY {SOURCE}")];
    }
    let (files, others): (Vec<_>, Vec<_>) = paths
        .into_iter()
        .partition(|path| !path.contains('/') && folder.root.join(path).is_file());
    let together = (!files.is_empty()).then(|| format!("COPY {} ./", files.join(" ")));
    Vec::from_iter(
        together
            .into_iter()
            .chain(others.iter().map(|path| format!("COPY {path} {path}"))),
    )
}

/// A command that fetches dependencies, with the build secret that holds a private index's credential, if there is one.
fn fetch(secret: &str, command: &str) -> String {
    format!("RUN --mount=type=secret,id={secret},target=/root/.{secret} {command}")
}

fn toml(folder: &Folder, file: &str) -> Result<serde_json::Value> {
    ::toml::from_str(&folder.text(file)?).with_context(|| format!("can't read {file}"))
}

/// Fails with what to add, if the language or the command can't be told.
pub fn write(folder: &Folder) -> Result<Written> {
    let Some((language, _, recipe)) = LANGUAGES
        .iter()
        .find(|(_, files, _)| folder.first_of(files).is_some())
    else {
        let files = LANGUAGES.map(|(_, files, _)| files[0]).join(", ");
        bail!("can't tell the folder's language; add a Dockerfile, or one of {files}");
    };
    let recipe = recipe(folder)?;
    let web = folder
        .procfile()?
        .into_iter()
        .find(|(name, _)| name == "web");
    let command = web.map(|(_, command)| command).or(recipe.command).with_context(|| {
        format!("can't tell what starts this {language} application; add a Procfile with a line such as web: <command>")
    })?;
    let mut lines = vec![
        "# A BuildPlane's baseImages takes the place of this.".into(),
        "ARG BASE_IMAGES=docker.io/library".to_owned(),
    ];
    if let Some((image, steps)) = recipe.build {
        lines.push(format!(
            "\nFROM ${{BASE_IMAGES}}/{image} AS build\nWORKDIR /app"
        ));
        lines.extend(steps);
    }
    lines.push(match recipe.image {
        Some(image) => format!("\nFROM ${{BASE_IMAGES}}/{image}\nWORKDIR /app"),
        None => format!("\nFROM build\nRUN chown {USER} /app"),
    });
    lines.push(format!("USER {USER}"));
    lines.push(
        format!("ENV PORT={PORT} HOME=/tmp {}", recipe.variables)
            .trim_end()
            .into(),
    );
    lines.push(format!("CMD {}", json!(shell_command(&command))));
    lines.extend(
        recipe
            .copies
            .iter()
            .map(|copy| format!("COPY --chown={USER} {copy}")),
    );
    Ok(Written {
        language,
        dockerfile: lines.join("\n") + "\n",
        dockerignore: format!(
            "{IGNORED}{}{}",
            recipe.ignored,
            folder.text(".dockerignore")?
        ),
    })
}

/// The port that the folder's own Dockerfile exposes last.
pub fn exposed_port(folder: &Folder) -> Result<Option<u16>> {
    let text = folder.text("Dockerfile")?;
    let last = Regex::new(r"(?mi)^\s*EXPOSE\s+(\d+)")?
        .captures_iter(&text)
        .last();
    Ok(last.and_then(|found| found[1].parse().ok()))
}
