use std::{path::PathBuf, process::Command};

use api_types::labels;
use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{Authority, Child, Folder, node::HOST, programs::find, write_private};

use crate::{FORWARDED, prelude::*};

const USER: &str = "builder";
const PASSWORD: &str = "pa55-of-the-builder";
const ORGANIZATION: &str = "forge";

/// Gitea on loopback: a private repository, and a registry that demands a password.
struct Gitea {
    _process: Child,
    work: PathBuf,
    _folder: Folder,
}

impl Gitea {
    fn start(port: u16) -> Self {
        let folder = Folder::open(None).unwrap();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://{HOST}:{port}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [service]\nREQUIRE_SIGNIN_VIEW = true\n[repository]\nENABLE_PUSH_CREATE_USER = true\nFORCE_PRIVATE = true\n\
             [cron.update_checker]\nENABLED = false\n"
        );
        write_private(&folder.path.join("custom/conf/app.ini"), settings).unwrap();
        let gitea = find("gitea").unwrap();
        let place = format!("--work-path={}", folder.path.display());
        let account = format!(
            "admin user create --username={USER} --password={PASSWORD} --email=b@example.test --must-change-password=false"
        );
        for arguments in ["migrate", &account] {
            Ran::of(Command::new(&gitea).arg(&place).args(arguments.split(' '))).ok();
        }
        let mut process = Child::spawn(&gitea, [&place, "web"], &[], &folder.path.join("log")).unwrap();
        let status = eventually(|| {
            process.check().unwrap();
            http(&format!("http://127.0.0.1:{port}/v2/"), None)
        });
        assert_eq!(status.0, 401);
        git(&folder.path, &["init", "--initial-branch=main", "work"]);
        let work = folder.path.join("work");
        git(&work, &["remote", "add", "origin", &format!("http://{USER}:{PASSWORD}@127.0.0.1:{port}/{USER}/app.git")]);
        std::fs::copy(find("busybox").unwrap(), work.join("busybox")).unwrap();
        Self { _process: process, work, _folder: folder }
    }

    fn push(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(name, content)| std::fs::write(self.work.join(name), content).unwrap());
        git(&self.work, &["add", "--all"]);
        git(&self.work, &["commit", "--message=test"]);
        git(&self.work, &["push", "origin", "main"]);
        git(&self.work, &["rev-parse", "HEAD"])
    }
}

fn greeter(file: &str) -> String {
    std::fs::read_to_string(repository("deploy/tour/greeter").join(file)).unwrap()
}

/// A further organization on the node, whose planes have these registries.
fn organization(up: &Up, pull: Value, push: Value) -> Plane {
    let control = up.control.within(ORGANIZATION);
    let (cluster, credential) = up.data.cluster.as_plane(ORGANIZATION, "credential").unwrap();
    let mut planes = [false, true].map(|build| pavane::defaults::plane(ORGANIZATION, "default", build, &cluster));
    planes[0]["spec"]["gateway"]["port"] = json!(up.gateway.port);
    planes[0]["spec"]["registry"] = pull;
    planes[1]["spec"]["registry"] = push;
    for manifest in pavane::defaults::of(ORGANIZATION).iter().chain([&credential]).chain(&planes) {
        eventually(|| control.try_apply(manifest));
    }
    control
}

#[test]
fn a_private_commit_is_built_pushed_with_a_password_pulled_and_served() {
    let Some(up) = shared() else { return };
    let [port, tls_port] = *FORWARDED;
    let gitea = Gitea::start(port);
    let files = [("Dockerfile", greeter("Dockerfile")), ("workload.yaml", greeter("workload.yaml"))];
    gitea.push(&files.each_ref().map(|(name, content)| (*name, content.as_str())));
    let first = gitea.push(&[("greeting.txt", "the first")]);
    gitea.push(&[("greeting.txt", "the second")]);

    let prefix = format!("{HOST}:{port}/{USER}");
    let control = organization(
        up,
        json!({ "prefix": prefix, "secretRef": "registry" }),
        json!({ "prefix": prefix, "secretRef": "registry", "plainHttp": true }),
    );
    let [mut component, _, service] = public_service("app", "", "");
    let source = json!({ "url": format!("http://{HOST}:{port}/{USER}/app.git"), "appPath": ".", "revision": {}, "secretRef": "git" });
    component["spec"]["build"] = json!({ "repository": source, "templateRef": { "engine": "job", "name": "docker" } });
    for manifest in [component, service, secret("git", json!({ "username": USER, "password": PASSWORD }))] {
        control.apply(&manifest);
    }
    let build = |flags: &[&str]| up.pavane(&[&["-n", ORGANIZATION, "build", "app", "--timeout=4m"], flags].concat());
    build(&["--no-wait", "--commit", &first]).ok();
    control.reports("Build/app-build-1", "SecretNotFound", &["BuildPlane", "spec.registry.secretRef", "\"registry\""]);
    let auths = json!({ "auths": { format!("{HOST}:{port}"): { "auth": BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")) } } });
    let mut login = object("v1", "Secret", "registry", "type: kubernetes.io/dockerconfigjson");
    login["stringData"] = json!({ ".dockerconfigjson": auths.to_string() });
    control.apply(&login);
    control.ready("Build/app-build-1");
    let address = address(&control, "ServiceBinding/app");
    assert_eq!(up.gateway.curl(&address), "the first");
    let home = up.data.within(&api_types::names::project_namespace(ORGANIZATION, "default", "development"));
    let pod = home.one("Pod", "component-name=app");
    assert_has(&pod["spec"]["containers"][0]["image"], &[&prefix, "@sha256:"]);
    assert_has(build(&[]).ok(), &["built default-app"]);
    becomes(|| up.gateway.curl(&address), "the second");
    let runs = up.data.within(&api_types::names::build_namespace(ORGANIZATION));
    becomes(|| runs.names(&["Secret"]), [""; 0]);

    // The step that runs the repository's own commands has no credential.
    let steps = runs.one("Job", "build-name=app-build-2")["spec"]["template"]["spec"]["initContainers"].clone();
    assert_eq!(
        json!([steps[1]["name"], steps[1]["volumeMounts"]]),
        yaml("[build, [{name: workspace, mountPath: /workspace}]]")
    );

    // A long output keeps its end.
    let failing = "RUN seq 3000; echo the compiler says $((6 * 7)); exit 9\n";
    gitea.push(&[("Dockerfile", &(greeter("Dockerfile") + failing))]);
    build(&[]).fails(&["BuildFailed", "step build: exit code 9", "\n  the compiler says 42\n"]);
    assert_eq!(up.gateway.curl(&address), "the second");

    let folder = Folder::open(None).unwrap();
    let authority = Authority::open(&folder.path).unwrap();
    let (certificate, key) = authority.issue_for("registry", "servers", &[HOST]).unwrap();
    let settings = json!({
        "version": 0.1,
        "http": { "addr": format!("127.0.0.1:{tls_port}"), "tls": { "certificate": "tls.crt", "key": "tls.key" } },
        "storage": { "inmemory": {} },
    });
    for (name, content) in [("tls.crt", certificate), ("tls.key", key), ("registry.yaml", settings.to_string())] {
        write_private(&folder.path.join(name), content).unwrap();
    }
    let _registry = Child::spawn_in(
        &folder.path,
        &find("registry").unwrap(),
        ["serve", "registry.yaml"],
        &[],
        &folder.path.join("log"),
    )
    .unwrap();
    let push_to = |ca: Option<&str>| {
        let registry =
            json!({ "prefix": format!("{HOST}:{tls_port}"), "secretRef": null, "plainHttp": null, "ca": ca });
        control.patch("BuildPlane/default", json!({ "spec": { "registry": registry } }));
        control.ready("BuildPlane/default");
        build(&["--commit", &first])
    };
    push_to(None).fails(&["step push", "unknown authority"]);
    push_to(Some(&authority.pem)).ok();
    let told = json!(["Build", "Event"].map(|kind| control.select(kind, "")));
    assert!(!told.to_string().contains(PASSWORD));
    assert_eq!(control.select("Build", &format!("{}=app", labels::COMPONENT)).len(), 5);
}
