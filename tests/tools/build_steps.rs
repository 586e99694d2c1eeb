//! The `docker` template's own steps, outside a container: real git, buildah and registry.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use pavane::manifests;
use sandbox::{Child, Folder, programs::find, write_private};
use serde_json::{Value, json};
use tests::{objects::yaml, *};

const BRANCH: &str = "-x$(touch${IFS}owned)'\"";
const APP: &str = "-a pp $(touch owned) \"'";

fn template(file: &str) -> Vec<Value> {
    manifests::read_file(&repository(&format!("deploy/build-templates/{file}.yaml")))
        .unwrap()
        .into_iter()
        .map(|manifest| manifest.value)
        .collect()
}

/// The steps of the job engine's template, which but for the cache's must also be those of the other two.
fn steps() -> Vec<Value> {
    let commands = |steps: &[Value]| {
        Vec::from_iter(
            steps
                .iter()
                .map(|step| step["command"].clone())
                .filter(Value::is_array),
        )
    };
    let pod = template("job-docker")[0]["template"]["spec"].clone();
    let steps = commands(items(&pod["containers"]));
    let common = Vec::from_iter(steps.iter().filter(|step| step[1] != "pull").cloned());
    assert_eq!(
        commands(&Vec::from_iter(
            items(&template("argo")[0]["spec"]["templates"])
                .iter()
                .map(|step| step["container"].clone())
        )),
        common
    );
    assert_eq!(
        commands(items(
            &template("tekton")[0]["spec"]["tasks"][0]["taskSpec"]["steps"]
        )),
        common
    );
    steps
}

/// Runs the steps in order, until one fails.
fn build(registry: &str, token: Option<&str>, parameters: &[(&str, &str)]) -> Ran {
    let folder = Folder::open(None).unwrap();
    for token in token.iter() {
        write_private(&folder.path.join("git/token"), token).unwrap();
    }
    // As in the image, buildah must find this, and never runs it.
    std::os::unix::fs::symlink("/bin/false", folder.path.join("netavark")).unwrap();
    let policy = json!({ "default": [{ "type": "insecureAcceptAnything" }] });
    write_private(
        &folder.path.join(".config/containers/policy.json"),
        policy.to_string(),
    )
    .unwrap();
    let path = format!(
        "{}:{}:{}:{}",
        find("buildah").unwrap().parent().unwrap().display(),
        repository("deploy/build-templates").display(),
        binaries().display(),
        std::env::var("PATH").unwrap()
    );
    let defaults = [
        ("PROJECT_NAME", "shop"),
        ("COMPONENT_NAME", "cart"),
        ("IMAGE_NAME", "shop-cart"),
        ("BRANCH", BRANCH),
        ("APP_PATH", APP),
    ];
    let mut last = None;
    for step in steps() {
        let mut command = Command::new(text(&step[0]));
        command
            .arg(text(&step[1]))
            .current_dir(&folder.path)
            .env("CONTAINERS_HELPER_BINARY_DIR", &folder.path)
            .env("HOME", &folder.path)
            .env("WORKSPACE", folder.path.join("workspace"))
            .env("GIT_CREDENTIALS", folder.path.join("git"));
        command.envs([
            ("PATH", &*path),
            ("REGISTRY", registry),
            ("REGISTRY_TLS_VERIFY", "false"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ]);
        let ran = last.insert(Ran::of(
            command.envs(
                defaults
                    .iter()
                    .chain(parameters)
                    .map(|(name, value)| (format!("PARAM_{name}"), value)),
            ),
        ));
        if ran.code != Some(0) {
            break;
        }
    }
    assert_eq!(
        Ran::of(
            Command::new("find")
                .arg(&folder.path)
                .args(["-name", "owned"])
        )
        .ok(),
        ""
    );
    last.unwrap()
}

/// Runs only the first step, and gives it with the folder of the sources.
fn clone(url: &str, token: &str) -> (Ran, Folder) {
    clone_with(url, token, &[])
}

fn clone_with(url: &str, token: &str, variables: &[(&str, &str)]) -> (Ran, Folder) {
    let folder = Folder::open(None).unwrap();
    write_private(&folder.path.join("git/token"), token).unwrap();
    let mut step = Command::new(repository("deploy/build-templates/pavane-step"));
    step.arg(text(&steps()[0][1]))
        .env("HOME", &folder.path)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    step.env("WORKSPACE", &folder.path)
        .env("GIT_CREDENTIALS", folder.path.join("git"));
    step.envs([
        ("PARAM_GIT_REPO", url),
        ("PARAM_BRANCH", "main"),
        ("PARAM_APP_PATH", "app"),
    ])
    .envs(variables.iter().copied());
    (
        Ran::of(step.envs([("PARAM_IMAGE_NAME", "i"), ("PARAM_IMAGE_TAG", "t")])),
        folder,
    )
}

/// Commits a submodule at `app/library`.
fn add_submodule(server: &GitServer, url: &str, commit: &str) {
    std::fs::create_dir_all(server.work.join("app/library")).unwrap();
    git(
        &server.work,
        &[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{commit},app/library"),
        ],
    );
    server.push(
        "main",
        &[(
            ".gitmodules",
            &format!("[submodule \"l\"]\npath = app/library\nurl = {url}\n"),
        )],
    );
}

#[test]
fn a_submodule_is_checked_out_and_only_its_own_host_gets_the_token() {
    let [server, other] = [(); 2].map(|()| GitServer::start(Some("s3cret")));
    add_submodule(
        &server,
        "../repo.git",
        &server.push("main", &[("inner", "text")]),
    );
    let (ran, folder) = clone(&server.url, "s3cret");
    ran.ok();
    assert_eq!(
        std::fs::read_to_string(folder.path.join("source/app/library/inner")).unwrap(),
        "text"
    );

    add_submodule(&server, &other.url, &other.push("main", &[]));
    clone(&server.url, "s3cret")
        .0
        .fails(&["could not read Username"]);
}

#[test]
fn a_file_in_git_lfs_fails_the_build_if_the_image_could_get_it() {
    let server = GitServer::start(None);
    server.push(
        "main",
        &[
            (".gitattributes", "*.bin filter=lfs\n"),
            ("docs/a.bin", "pointer"),
            ("app/a", ""),
        ],
    );
    clone(&server.url, "").0.ok();
    server.push("main", &[("app/model.bin", "pointer")]);
    clone(&server.url, "")
        .0
        .fails(&["app/model.bin is stored in Git LFS"]);
}

#[test]
fn with_no_revision_the_default_branch_is_built_whatever_its_name() {
    let server = GitServer::start(None);
    let other = server.push("main", &[("app/a", "main")]);
    let default = server.push("trunk", &[("app/a", "trunk")]);
    git(&server.bare, &["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    assert_has(clone(&server.url, "").0.ok(), &[&other]);
    let (ran, _) = clone_with(&server.url, "", &[("PARAM_DEFAULT_BRANCH", "true")]);
    assert_has(ran.ok(), &[&default]);
}

#[test]
fn a_sha_256_repository_is_cloned() {
    let server = GitServer::start(None);
    for (folder, flags) in [(&server.bare, &["--bare"][..]), (&server.work, &[])] {
        std::fs::remove_dir_all(folder).unwrap();
        std::fs::create_dir(folder).unwrap();
        git(
            folder,
            &[&["init", "--object-format=sha256"], flags].concat(),
        );
    }
    assert_eq!(server.push("main", &[("app/a", "")]).len(), 64);
    clone(&server.url, "").0.ok();
}

#[test]
fn a_public_and_a_private_repository_become_an_image_in_a_registry_and_a_workload() {
    let folder = Folder::open(None).unwrap();
    let registry = format!("127.0.0.1:{}", sandbox::free_port().unwrap());
    let config = folder.path.join("registry.yaml");
    let settings = json!({ "version": 0.1, "http": { "addr": registry }, "storage": { "filesystem": { "rootdirectory": folder.path } } });
    write_private(&config, settings.to_string()).unwrap();
    let _registry = Child::spawn(
        &find("registry").unwrap(),
        ["serve".as_ref(), config.as_os_str()],
        &[],
        &folder.path.join("log"),
    )
    .unwrap();
    eventually(|| http(&format!("http://{registry}/v2/"), None));
    let schema = "x".repeat(100_000);
    for (tag, token) in [("public", None), ("private", Some("s3cret"))] {
        let server = GitServer::start(token);
        let files = [
            ("Dockerfile", "FROM scratch\nCOPY api.yaml /\n"),
            ("api.yaml", &schema),
            (
                "workload.yaml",
                "endpoints: [{name: api, port: 80, type: REST, schemaFile: api.yaml}]",
            ),
        ];
        let files = files.map(|(name, content)| (format!("{APP}/{name}"), content));
        let commit = server.push(
            BRANCH,
            &files
                .each_ref()
                .map(|(path, content)| (path.as_str(), *content)),
        );
        let parameters = [
            ("GIT_REPO", &*server.url),
            ("IMAGE_TAG", tag),
            ("COMMIT", if token.is_some() { &commit[..8] } else { "" }),
        ];
        let printed = build(&registry, token, &parameters).ok();
        let result = |name: &str| {
            String::from_utf8(
                BASE64_STANDARD
                    .decode(
                        printed
                            .lines()
                            .find_map(|line| line.strip_prefix(&format!("pavane-result {name}=")))
                            .unwrap(),
                    )
                    .unwrap(),
            )
            .unwrap()
        };
        let workload = yaml(&result("workload-cr"));
        assert!(result("image").starts_with(&format!("shop-cart:{tag}@sha256:")));
        assert_eq!(
            workload["spec"]["containers"]["main"]["image"],
            result("image")
        );
        assert_eq!(
            workload["spec"]["endpoints"]["api"]["schema"]["content"],
            schema
        );
        assert_has(
            http(&format!("http://{registry}/v2/shop-cart/tags/list"), None)
                .unwrap()
                .1,
            &[tag],
        );

        build(
            &registry,
            token,
            &[&parameters[..], &[("DOCKER_CONTEXT", "..")]].concat(),
        )
        .fails(&["leads out of the repository"]);
        if token.is_some() {
            let refused = build(&registry, Some("wr0ng"), &parameters);
            assert!(
                refused.code != Some(0)
                    && refused.err.contains("Authentication failed")
                    && !refused.err.contains("wr0ng"),
                "{refused:?}"
            );
        }
    }
}
