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

/// The steps of the job engine's template, which must also be those of the other two.
fn steps() -> Vec<Value> {
    let commands =
        |steps: &[Value]| Vec::from_iter(steps.iter().map(|step| step["command"].clone()).filter(Value::is_array));
    let pod = template("job-docker")[0]["template"]["spec"].clone();
    let steps = commands(&[items(&pod["initContainers"]), items(&pod["containers"])].concat());
    assert_eq!(
        commands(&Vec::from_iter(
            items(&template("argo")[0]["spec"]["templates"]).iter().map(|step| step["container"].clone())
        )),
        steps
    );
    assert_eq!(commands(items(&template("tekton")[0]["spec"]["tasks"][0]["taskSpec"]["steps"])), steps);
    steps
}

/// Runs the steps in order, until one fails.
fn build(registry: &str, token: Option<&str>, parameters: &[(&str, &str)]) -> Ran {
    let folder = Folder::open(None).unwrap();
    token.iter().for_each(|token| write_private(&folder.path.join("git/token"), token).unwrap());
    // As in the image, buildah must find this, and never runs it.
    std::os::unix::fs::symlink("/bin/false", folder.path.join("netavark")).unwrap();
    let policy = json!({ "default": [{ "type": "insecureAcceptAnything" }] });
    write_private(&folder.path.join(".config/containers/policy.json"), policy.to_string()).unwrap();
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
            command.envs(defaults.iter().chain(parameters).map(|(name, value)| (format!("PARAM_{name}"), value))),
        ));
        if ran.code != Some(0) {
            break;
        }
    }
    assert_eq!(Ran::of(Command::new("find").arg(&folder.path).args(["-name", "owned"])).ok(), "");
    last.unwrap()
}

#[test]
fn a_public_and_a_private_repository_become_an_image_in_a_registry_and_a_workload() {
    let folder = Folder::open(None).unwrap();
    let registry = format!("127.0.0.1:{}", sandbox::free_port().unwrap());
    let config = folder.path.join("registry.yaml");
    let settings = json!({ "version": 0.1, "http": { "addr": registry }, "storage": { "filesystem": { "rootdirectory": folder.path } } });
    write_private(&config, settings.to_string()).unwrap();
    let _registry =
        Child::spawn(&find("registry").unwrap(), ["serve".as_ref(), config.as_os_str()], &[], &folder.path.join("log"))
            .unwrap();
    eventually(|| http(&format!("http://{registry}/v2/"), None));
    let schema = "x".repeat(100_000);
    for (tag, token) in [("public", None), ("private", Some("s3cret"))] {
        let server = GitServer::start(token);
        let files = [
            ("Dockerfile", "FROM scratch\nCOPY api.yaml /\n"),
            ("api.yaml", &schema),
            ("workload.yaml", "endpoints: [{name: api, port: 80, type: REST, schemaFile: api.yaml}]"),
        ];
        let files = files.map(|(name, content)| (format!("{APP}/{name}"), content));
        let commit = server.push(BRANCH, &files.each_ref().map(|(path, content)| (path.as_str(), *content)));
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
                        printed.lines().find_map(|line| line.strip_prefix(&format!("pavane-result {name}="))).unwrap(),
                    )
                    .unwrap(),
            )
            .unwrap()
        };
        let workload = yaml(&result("workload-cr"));
        assert!(result("image").starts_with(&format!("shop-cart:{tag}@sha256:")));
        assert_eq!(workload["spec"]["containers"]["main"]["image"], result("image"));
        assert_eq!(workload["spec"]["endpoints"]["api"]["schema"]["content"], schema);
        assert_has(http(&format!("http://{registry}/v2/shop-cart/tags/list"), None).unwrap().1, &[tag]);

        build(&registry, token, &[&parameters[..], &[("DOCKER_CONTEXT", "..")]].concat())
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
