use std::process::Stdio;

use crate::prelude::*;

fn run(command: &[&str], content: impl AsRef<[u8]>) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("app.yaml"), content).unwrap();
    Ran::of(
        pavane(command)
            .args(["-f", "app.yaml"])
            .current_dir(folder.path()),
    )
}

fn shop() -> String {
    std::fs::read_to_string(repository("deploy/examples/shop.yaml")).unwrap()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = shop();
    let objects = Vec::from_iter(
        pavane::manifests::parse("", &shop())
            .unwrap()
            .into_iter()
            .map(|manifest| manifest.value),
    );
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<u8>>()
    };
    let anchored = clean.replace(
        "main: { image: \"valkey/valkey:8-alpine\" }",
        "main: { <<: &base { image: \"valkey/valkey:8-alpine\" } }",
    );
    let expected = run(&["render"], &clean).ok();
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!(
            "---\n# nothing\n---\n{}\n---\n...\n",
            clean.replace("---\n", "--- # next\n\n---\n")
        )
        .into(),
        anchored.into(),
        json!({ "apiVersion": "v1", "kind": "List", "items": objects })
            .to_string()
            .into(),
        format!("{:#}", json!(objects)).replace("  ", "\t").into(),
    ] {
        assert_eq!(
            run(&["render"], &saved).ok(),
            expected,
            "{}",
            String::from_utf8_lossy(&saved)
        );
    }
    let piped = pavane(&["render", "-f", "-"])
        .stdin(std::fs::File::open(repository("deploy/examples/shop.yaml")).unwrap())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), expected);
}

#[test]
fn a_mistake_gets_its_file_line_and_cause() {
    let line = |text: &str| {
        format!(
            "app.yaml:{}:",
            shop().lines().position(|line| line.contains(text)).unwrap() + 1
        )
    };
    for (old, new, cause) in [
        ("    web: { type", "\tweb: { type", "tab"),
        ("  workloadName: stock", "  owner: {}", "owner"),
        (
            "value: EUR",
            "value: 978",
            "spec.containers.main.env[0].value: it must be a string, and is a whole number; put it in quotes",
        ),
        (
            "  workloadName: orders",
            "  workloadNmae: orders",
            "did you mean workloadName?",
        ),
        ("type: TCP", "type: tcp", "did you mean TCP?"),
        ("30 2 * * *", "30 25 * * *", "not a cron line"),
    ] {
        run(&["validate"], shop().replace(old, new)).fails(&[&line(old), cause]);
    }
    let typo = shop().replace(
        "componentName: stock, endpoint",
        "componentName: stok, endpoint",
    );
    assert_has(
        run(&["validate"], &typo).ok(),
        &[
            &line("componentName: stock, endpoint"),
            "did you mean stock?",
        ],
    );
    run(&["validate", "--strict"], typo).fails(&["warning"]);
    run(
        &["validate"],
        shop().replace("cron: \"30 2 * * *\"", "cron: '@daily', timezone: X"),
    )
    .fails(&["time zone"]);
    assert_eq!(
        run(&["validate", "--strict"], shop()).ok(),
        "12 objects, 0 errors, 0 warnings\n"
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |depth: usize| {
        format!(
            "apiVersion: v1\nkind: X\nmetadata: {{name: x}}\nspec: {}{}",
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };
    let laughs: String = (1..12)
        .map(|level| {
            format!(
                "a{level}: &a{level} [{}]\n",
                vec![format!("*a{}", level - 1); 9].join(", ")
            )
        })
        .collect();
    run(&["validate"], nested(128)).ok();
    run(&["validate"], nested(129)).fails(&["app.yaml:4", "128 levels"]);
    run(&["validate"], nested(100_000)).fails(&["128 levels"]);
    run(&["validate"], format!("a0: &a0 x\n{laughs}")).fails(&["aliases expand to too much"]);
    run(&["validate"], vec![b'#'; (16 << 20) + 1]).fails(&["16 MiB"]);
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(
        pavane(&["render", "-f"])
            .arg(repository("deploy/examples"))
            .stdout(Stdio::from(writer)),
    );
    assert_eq!((ran.code, ran.err.as_str()), (Some(141), ""));
}

#[test]
fn init_writes_what_validates_and_render_shows_a_later_environment() {
    for flags in [
        ["--type=service", "--image=a:1"],
        ["--type=web", "--image=a:1"],
        ["--type=task", "--image=a:1"],
        ["--type=service", "--repo=https://git.example/r"],
    ] {
        let written = Ran::of(pavane(&["init", "true"]).args(flags)).ok();
        assert_has(run(&["validate"], &written).ok(), &["0 errors"]);
    }
    let staged = run(&["render", "--env=staging", "-ojson"], shop()).json();
    assert!(
        items(&staged["items"])
            .iter()
            .all(|object| object["metadata"]["labels"]["environment-name"] == "staging")
    );
    assert_has(
        staged,
        &[
            "staging.openchoreoapis.localhost",
            &names::name(&["stock-staging"]),
        ],
    );
    run(&["render", "--env=stagign"], shop()).fails(&["did you mean staging?"]);
}

#[test]
fn render_finds_an_environment_by_either_of_its_names() {
    let renamed = with(
        ours("Environment", "first", json!({})),
        "metadata: {labels: {openchoreo.dev/name: development}}",
    );
    let moved = with(
        ours("Environment", "development", json!({})),
        "metadata: {labels: {openchoreo.dev/name: old}}",
    );
    let file = json!([&service("cart", "image:1")[..], &[renamed, moved]].concat()).to_string();
    let [own, logical] =
        ["--env=first", "--env=development"].map(|flag| run(&["render", flag], &file).ok());
    assert_has(&own, &[&names::name(&["cart"])]);
    assert_eq!(own, logical);
}

#[test]
fn a_workload_is_generated_from_its_descriptor_and_no_file_outside_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, content: &str| {
        sandbox::write_private(&folder.path().join(path), content).unwrap()
    };
    let generate = || {
        Ran::of(
            pavane(&[
                "workload",
                "generate",
                "--image=a:1",
                "--component=cart",
                "--repository=repo",
                "--app-path=/app",
                "-ojson",
            ])
            .current_dir(folder.path()),
        )
    };
    let descriptor = |file: &str| {
        format!(
            "metadata: {{name: till}}\nendpoints:\n  - {{name: api, port: 80, type: REST, context: /v1, schemaFile: {file}}}\nconnections: [{{name: c, type: api, params: {{componentName: a, endpoint: b}}}}]\n"
        )
    };
    write("outside", "secret");
    write("repo/app/main.go", "");
    assert_eq!(
        generate().json(),
        ours(
            "Workload",
            "cart",
            json!({ "owner": owner("cart"), "containers": { "main": { "image": "a:1" } } })
        )
    );
    write("repo/api.yaml", "openapi");
    write("repo/app/workload.yaml", &descriptor("../api.yaml"));
    assert_has(
        generate().json(),
        &[
            r#""name":"till""#,
            r#""content":"openapi""#,
            "/v1",
            r#""endpoint":"b""#,
        ],
    );
    std::os::unix::fs::symlink("../../outside", folder.path().join("repo/app/link")).unwrap();
    for file in ["../../outside", "link"] {
        write("repo/app/workload.yaml", &descriptor(file));
        generate().fails(&[
            "workload.yaml:3: endpoints[0].schemaFile",
            "leads out of the repository",
        ]);
    }
}
