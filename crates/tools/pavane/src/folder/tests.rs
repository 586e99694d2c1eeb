#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

use std::os::unix::fs::symlink;

use serde_json::Value;

use super::*;
use crate::{
    cluster::Target,
    deploy::manifests::{Addition, Manifests, Wishes},
};

type Files<'a> = &'a [(&'a str, &'a str)];

fn with_files(files: Files) -> (tempfile::TempDir, Folder) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("My_Shop");
    for (name, text) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    let folder = Folder::open(&root).unwrap();
    (scratch, folder)
}

fn sent(folder: &Folder) -> Result<String> {
    let all = archive::entries(
        folder,
        &folder.text(".dockerignore")?,
        Some(&folder.root.join("secrets.txt")),
    )?;
    Ok(Vec::from_iter(all.iter().map(|entry| entry.path.to_str().unwrap())).join(" "))
}

#[test]
fn what_is_ignored_and_what_is_secret_is_not_uploaded() {
    let mut files = vec![
        (".gitignore", "*.log\r\n"),
        (
            ".dockerignore",
            "\u{feff}# notes\r\n*.md\r\n./docs/\r\n!docs/kept.md\r\nDockerfile\r\n.*ignore\r\n",
        ),
    ];
    let names = ".git/config .env .env.local a/.env b/.git a/b.log a/b.md c.md docs/x docs/kept.md Dockerfile secrets.txt pavane.yaml";
    files.extend(names.split(' ').map(|name| (name, "")));
    let (_scratch, folder) = with_files(&files);
    assert_eq!(
        sent(&folder).unwrap(),
        ".dockerignore Dockerfile a/b.md docs/kept.md"
    );
}

#[test]
fn a_link_may_not_leave_the_folder_and_no_file_is_read_through_one() {
    let (scratch, folder) = with_files(&[("a", "")]);
    symlink("a", folder.root.join("b")).unwrap();
    symlink("nothing", folder.root.join(".#a")).unwrap();
    assert_eq!(sent(&folder).unwrap(), "a b");
    std::fs::write(scratch.path().join("key"), "web: hunter2").unwrap();
    symlink("../key", folder.root.join("Procfile")).unwrap();
    assert!(
        sent(&folder)
            .unwrap_err()
            .to_string()
            .starts_with("Procfile is a link that leaves")
    );
    assert!(
        folder
            .procfile()
            .unwrap_err()
            .to_string()
            .contains("leads out")
    );
}

#[test]
fn a_folder_past_the_limit_is_refused_by_its_largest_part() {
    let (_scratch, folder) = with_files(&[("a", ""), ("videos/one", "")]);
    std::fs::File::create(folder.root.join("videos/one"))
        .unwrap()
        .set_len(257 << 20)
        .unwrap();
    assert!(
        sent(&folder)
            .unwrap_err()
            .to_string()
            .contains("256 MiB or 50000 files, mostly by videos;")
    );
}

#[test]
fn only_the_archive_that_a_build_names_is_unpacked() {
    let (scratch, folder) = with_files(&[("a/b", "text")]);
    let packed = archive::pack(&folder, &archive::entries(&folder, "", None).unwrap()).unwrap();
    let (digest, to) = (archive::digest(&packed), scratch.path().join("to"));
    assert!(
        archive::unpack(&packed[1..], packed.len() as u64, &digest, &to).is_err() && !to.exists()
    );
    archive::unpack(&packed[..], packed.len() as u64, &digest, &to).unwrap();
    assert_eq!(std::fs::read_to_string(to.join("a/b")).unwrap(), "text");
}

#[test]
fn each_language_gets_its_version_its_installer_and_its_command() {
    let web = ("Procfile", "web: serve \"$PORT\"\n");
    let cases: [(Files, &[&str]); 13] = [
        (
            &[
                ("requirements.txt", "-r more/a.txt\nflask"),
                ("more/a.txt", ""),
                ("app.py", ""),
                ("package.json", ""),
            ],
            &[
                "python:3.13-slim AS",
                "COPY requirements.txt ./\nCOPY more more\nRUN",
                "\nFROM build\nRUN chown 10001:10001 /app\nUSER 10001:10001",
                "exec python app.py",
            ],
        ),
        (
            &[
                ("requirements.txt", "psycopg2==2.9"),
                (".python-version", "3.12\r\n"),
                web,
            ],
            &["python:3.12 AS", r#"exec serve \"$PORT\""#],
        ),
        (
            &[
                (
                    "pyproject.toml",
                    "[project]\nrequires-python = '~=3.11'\ndependencies = ['psycopg2-binary']",
                ),
                ("uv.lock", ""),
                web,
            ],
            &[
                "python:3.11-slim",
                "COPY pyproject.toml uv.lock ./",
                "uv sync",
            ],
        ),
        (
            &[
                (
                    "package.json",
                    r#"{"engines": {"node": "22.x"}, "scripts": {"start": "a"}}"#,
                ),
                ("package-lock.json", ""),
            ],
            &["node:22-slim", "npm ci", "exec npm start"],
        ),
        (
            &[
                (
                    "package.json",
                    r#"{"engines": {"node": ">=12"}, "scripts": {"build": "a"}}"#,
                ),
                ("pnpm-lock.yaml", ""),
            ],
            &["node:24-slim", "pnpm run build", "busybox:1", "/app/dist ."],
        ),
        (
            &[
                ("package.json", r#"{"dependencies": {"a": "file:a b"}}"#),
                ("a b/c", ""),
                ("index.js", ""),
            ],
            &["COPY . .\nRUN", "node index.js"],
        ),
        (
            &[
                ("go.mod", "module example.com/shop/v2\n\ngo 1.24.1\n"),
                ("main.go", "package main"),
            ],
            &[
                "golang:1.24 AS",
                "go mod download\nCOPY . .",
                "exec bin/shop\"",
            ],
        ),
        (
            &[("go.mod", "module shop"), ("cmd/api/main.go", "")],
            &["exec bin/api"],
        ),
        (
            &[
                ("Cargo.toml", "[package]\nname = 'shop'"),
                ("Cargo.lock", ""),
                ("src/main.rs", ""),
            ],
            &[
                "rust:1-bookworm",
                "--locked\nCOPY . .",
                "exec target/release/shop",
            ],
        ),
        (
            &[("pom.xml", "<java.version>1.8</java.version>")],
            &[
                "maven:3-eclipse-temurin-8 AS",
                "eclipse-temurin:8-jre",
                "go-offline\nCOPY . .",
            ],
        ),
        (
            &[
                ("build.gradle.kts", "JavaLanguageVersion.of(22)"),
                ("gradlew", ""),
            ],
            &["gradle:jdk25", "sh gradlew --no-daemon assemble"],
        ),
        (&[("index.html", "")], &["httpd", " . .\n"]),
        (&[("public/index.html", "")], &[" public .\n"]),
    ];
    for (files, parts) in cases {
        let written = dockerfile::write(&with_files(files).1).unwrap().dockerfile;
        for part in parts.iter().chain(&["\nUSER 10001", "ENV PORT=8080"]) {
            assert!(written.contains(part), "{part:?} is not in\n{written}");
        }
    }
}

#[test]
fn what_cannot_be_built_is_refused_with_the_fix() {
    let cases: [(Files, &str); 5] = [
        (&[("main.c", "")], "add a Dockerfile, or one of go.mod"),
        (&[("requirements.txt", "")], "add a Procfile"),
        (&[("package.json", "{")], "can't read package.json"),
        (
            &[("index.html", ""), ("Procfile", "# a\nnode a.js")],
            "Procfile:2: write a name",
        ),
        (
            &[("index.html", ""), ("Procfile", "a_b: c\na-b: c")],
            "Procfile:2: a-b is there twice",
        ),
    ];
    for (files, cause) in cases {
        let error = dockerfile::write(&with_files(files).1)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_manifests_follow_the_flags_and_the_procfile_and_keep_what_the_user_wrote() {
    let (_scratch, folder) = with_files(&[
        ("Dockerfile", "FROM a\nEXPOSE 3000"),
        (
            "Procfile",
            "web: a\nrelease: migrate $(date)\nworker: b\nclock: c",
        ),
    ]);
    let write = |name: &str, text: String| std::fs::write(folder.root.join(name), text).unwrap();
    let save =
        |wishes: Wishes| Manifests::of(&folder, &Target::default(), None, &wishes)?.save(&folder);
    let saved = || {
        Value::from_iter(
            manifests::read(&[folder.root.join(MANIFESTS)], "o")
                .unwrap()
                .into_iter()
                .map(|found| found.value),
        )
    };
    assert!(
        save(Wishes {
            with: vec![Addition::Postgres],
            ..Default::default()
        })
        .unwrap()
    );
    let all = saved();
    assert_eq!(
        [&all[0]["metadata"]["name"], &all[1]["metadata"]["name"]],
        ["my-shop-db", "my-shop"]
    );
    assert_eq!(
        all[1]["spec"]["build"]["workload"]["endpoints"]["http"]["port"],
        3000
    );
    assert_eq!(
        all[2]["spec"]["application"]["hooks"]["preDeploy"]["command"][2],
        "migrate $$(date)"
    );
    assert!(
        !save(Wishes {
            with: vec![Addition::Postgres],
            ..Default::default()
        })
        .unwrap()
    );

    write(
        MANIFESTS,
        folder
            .text(MANIFESTS)
            .unwrap()
            .replace("      worker:\n", "      worker:\n        replicas: 3\n"),
    );
    write("Procfile", "web: a\nworker: other".into());
    assert!(save(Wishes::default()).unwrap());
    let application = saved()[2]["spec"]["application"].take();
    assert_eq!(
        application["processes"],
        serde_json::json!({ "worker": { "command": ["sh", "-c", "exec other"], "replicas": 3 } })
    );
    assert!(application["hooks"]["preDeploy"].is_null());

    let commented = format!("# mine\n{}", folder.text(MANIFESTS).unwrap());
    write(MANIFESTS, commented.clone());
    assert!(!save(Wishes::default()).unwrap());
    assert!(
        save(Wishes {
            port: Some(1),
            ..Default::default()
        })
        .unwrap_err()
        .to_string()
        .contains("has comments")
    );
    assert!(
        save(Wishes {
            name: Some("other".into()),
            ..Default::default()
        })
        .unwrap_err()
        .to_string()
        .contains("is for my-shop")
    );
    assert_eq!(folder.text(MANIFESTS).unwrap(), commented);
}
