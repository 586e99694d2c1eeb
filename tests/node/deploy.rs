//! `pavane deploy`, from folders to answers.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use sandbox::{Child, image::Image};
use tests::{
    applications::{self, NODE, PYTHON, edit, write},
    base_images::{self, Mirror},
};

use crate::prelude::*;

const ORGANIZATION: &str = "folders";

/// An organization with a mirror, and a developer who has a login and no credential of a plane.
struct Desk {
    up: &'static Up,
    control: Plane,
    mirror: Mirror,
    login: PathBuf,
}

fn desk() -> Option<&'static Desk> {
    static DESK: LazyLock<Option<Desk>> = LazyLock::new(|| {
        let up = shared()?;
        let control = up.add_plain_organization(ORGANIZATION);
        let mirror = Mirror::of(up, &control);
        mirror.push("busybox:1", &Image::busybox().unwrap());
        let console = Console::of(&up.root);
        let login = up.scratch.path.join("desk-login");
        console.login_by_token(&login);
        Some(Desk {
            up,
            control,
            mirror,
            login,
        })
    });
    DESK.as_ref()
}

impl Desk {
    fn folder(&self, name: &str) -> PathBuf {
        let folder = self.up.scratch.path.join("folders").join(name);
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn run(&self, folder: &Path, arguments: &[&str]) -> Ran {
        Ran::of(
            pavane(&["-n", ORGANIZATION])
                .args(arguments)
                .env("KUBECONFIG", &self.login)
                .current_dir(folder),
        )
    }

    /// Gives the address, and what the command said beside it.
    fn deploy(&self, folder: &Path, flags: &[&str]) -> (String, String) {
        let ran = self.run(folder, &[&["deploy", "--timeout=3m"], flags].concat());
        let said = ran.err.clone();
        let address = ran.ok().trim().to_owned();
        assert!(
            address.starts_with("https://") && !address.contains('\n'),
            "{address}\n{said}"
        );
        (address, said)
    }

    /// What a new folder answers after one command.
    fn answer_of(&self, name: &str, files: &[(&str, &str)]) -> String {
        let folder = self.folder(name);
        write(&folder, files);
        self.up
            .gateway
            .curl(&self.deploy(&folder, &["--expose=public"]).0)
    }
}

#[test]
fn a_python_application_with_postgresql_answers_after_one_command() {
    let Some(desk) = desk() else { return };
    desk.up.load_image(POSTGRES, &database_images::postgres());
    desk.mirror
        .push("python:3.12-slim", &base_images::with_packages(PYTHON));
    let folder = desk.folder("visits");
    applications::python(&folder);
    let procfile = "web: gunicorn --bind :$PORT app:app\r\nrelease: python migrate.py\r\nworker: trap exit TERM INT; sleep 999d & wait\r\n";
    let migration =
        "import app\napp.database().run('CREATE TABLE IF NOT EXISTS visits (id serial)')\n";
    write(
        &folder,
        &[
            ("Procfile", procfile),
            ("migrate.py", migration),
            (".env", "GREETING='Hello $you'\n"),
            (".gitignore", "*.log\n"),
            ("a.log", ""),
        ],
    );

    let (address, said) = desk.deploy(
        &folder,
        &["--with=postgres", "--env-file=.env", "--expose=public"],
    );
    assert_has(
        &said,
        &["one is written for Python", "Successfully installed"],
    );
    let files = "['.gitignore', '.python-version', 'Procfile', '__pycache__', 'app.py', 'migrate.py', 'requirements.txt', 'wheels']";
    assert_has(
        desk.up.gateway.curl(&address),
        &[
            "Hello $you, visitor ",
            &format!("from user 10001 with {files}"),
        ],
    );
    assert_has(desk.run(&folder, &["status", "visits"]).ok(), &["worker"]);
    assert!(
        !(std::fs::read_to_string(folder.join("pavane.yaml")).unwrap() + &said).contains("Hello")
    );

    // The file remembers the flags, and the cache the dependencies.
    edit(&folder.join("app.py"), "visitor {", "guest {");
    let (again, said) = desk.deploy(&folder, &[]);
    assert!(
        again == address && !said.contains("Successfully installed"),
        "{said}"
    );
    becomes(
        || {
            desk.up
                .gateway
                .curl(&address)
                .starts_with("Hello $you, guest ")
        },
        true,
    );
}

#[test]
fn a_node_application_answers_after_one_command_and_a_wrong_port_is_named() {
    let Some(desk) = desk() else { return };
    desk.mirror.push(
        "node:22-slim",
        &base_images::with_packages(NODE).with_variable("NPM_CONFIG_OFFLINE", "true"),
    );
    let folder = desk.folder("hello");
    applications::node(&folder);
    let (address, _) = desk.deploy(&folder, &["--expose=public", "--port=3000"]);
    assert_eq!(desk.up.gateway.curl(&address), "HELLO");

    edit(&folder.join("server.js"), "process.env.PORT", "4000");
    desk.run(&folder, &["deploy"]).fails(&[
        "listens on port 4000, and requests go to 3000",
        "--port 4000",
    ]);
    assert_eq!(desk.up.gateway.curl(&address), "HELLO");
}

#[test]
fn a_site_is_deployed_on_each_save_and_history_says_whose_folder_it_was() {
    let Some(desk) = desk() else { return };
    let folder = desk.folder("pages");
    write(&folder, &[("index.html", "one"), (".npmrc", "token")]);
    let git = |arguments: &str| {
        Ran::of(
            Command::new("git")
                .args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
                .args(arguments.split(' '))
                .current_dir(&folder),
        )
        .ok()
    };
    let commit = ["init", "add .", "commit -m one", "rev-parse HEAD"].map(git)[3][..8].to_owned();
    desk.control.apply(&ours(
        "Project",
        "web",
        json!({ "deploymentPipelineRef": "default" }),
    ));
    desk.control.ready("Project/web");
    let (address, _) = desk.deploy(&folder, &["--expose=public", "--project=web"]);
    assert_eq!(desk.up.gateway.curl(&address), "one");
    for hidden in [".npmrc", ".git/HEAD", "pavane.yaml"] {
        assert_eq!(
            desk.up
                .gateway
                .ask(&format!("{address}/{hidden}"), &[])
                .status,
            404
        );
    }

    let log = desk.up.scratch.path.join("watch.log");
    let login = [("KUBECONFIG".into(), desk.login.display().to_string())];
    let arguments = [
        "-n",
        ORGANIZATION,
        "deploy",
        "--watch",
        folder.to_str().unwrap(),
    ];
    let watch = Child::spawn(&binaries().join("pavane"), arguments, &login, &log).unwrap();
    let rounds = || {
        std::fs::read_to_string(&log)
            .unwrap()
            .matches("Waiting for a file")
            .count()
    };
    becomes(rounds, 1);
    write(&folder, &[("index.html", "two")]);
    becomes(
        || (desk.up.gateway.curl(&address), rounds()),
        ("two".into(), 2),
    );
    drop(watch);
    let history = desk
        .run(
            &folder,
            &["history", "pages", "--env=development", "-o", "json"],
        )
        .ok();
    assert_has(
        history,
        &[
            "of system:serviceaccount:",
            &format!("'s folder, at {commit}\""),
            &format!("at {commit} with changes"),
        ],
    );
}

#[test]
fn a_build_gets_its_arguments_and_secrets_and_shows_no_secret() {
    let Some(desk) = desk() else { return };
    let folder = desk.folder("own");
    write(&folder, &[("index.html", "")]);
    desk.run(&folder, &["init", "--expose=public"]).ok();
    let steps = "USER 0\nARG COLOUR\nRUN --mount=type=secret,id=token echo \"it is $(cat /run/secrets/token)\" && echo $COLOUR $(wc -c </run/secrets/token) >colour\nUSER 10001\nENV";
    edit(&folder.join("Dockerfile"), "ENV", steps);
    edit(
        &folder.join("pavane.yaml"),
        "  build:\n",
        "  build:\n    args: { COLOUR: $(blue) }\n    secrets: [{ name: index, key: token }]\n",
    );
    desk.run(&folder, &["secret", "set", "index", "token=hunter2*"])
        .ok();
    let (address, said) = desk.deploy(&folder, &[]);
    assert_eq!(
        desk.up.gateway.curl(&format!("{address}/colour")),
        "$(blue) 8\n"
    );
    assert!(
        said.contains("it is ***") && !said.contains("hunter2"),
        "{said}"
    );
    let search = "grep -rls hunter2 /app /run /etc /tmp; echo nowhere else";
    assert_eq!(
        desk.run(&folder, &["exec", "own", "--", "sh", "-c", search])
            .ok(),
        "nowhere else\n"
    );
}

#[test]
fn a_freeze_holds_a_folder_back_and_an_image_that_nothing_needs_is_deleted() {
    let Some(desk) = desk() else { return };
    // What is built in a freeze waits, so no revision ever has its image.
    let own = desk.up.add_plain_organization("frozen");
    drop(Mirror::of(desk.up, &own));
    let folder = desk.folder("ice");
    let deploy = |text: &str| {
        write(&folder, &[("index.html", text)]);
        desk.up.pavane(&[
            "-n",
            "frozen",
            "deploy",
            "--expose=public",
            folder.to_str().unwrap(),
        ])
    };
    let address = deploy("one").ok();
    let freeze = |freezes: Value| {
        own.patch(
            "Environment/development",
            json!({ "metadata": { "annotations": { api_types::labels::FREEZE_OVERRIDE: format!("to {freezes}") } }, "spec": { "freezes": freezes } }),
        )
    };
    freeze(json!([{ "cron": "* * * * *", "duration": "2m" }]));
    deploy("two").fails(&["Frozen"]);
    assert_eq!(desk.up.gateway.curl(address.trim()), "one");
    own.remove("Build/ice-build-1");
    deploy("three").fails(&["Frozen"]);
    own.remove("Build/ice-build-2");
    freeze(Value::Null);
    assert_has(deploy("four").err, &["which nothing needs"]);
    let tags = desk.mirror.tags("default-ice");
    assert!(
        tags.contains("ice-build-1-")
            && !tags.contains("ice-build-2-")
            && tags.contains("ice-build-3-"),
        "{tags}"
    );
}

#[test]
fn a_folder_replaces_a_canarys_candidate_and_lifts_the_pin_of_a_rollback() {
    let Some(desk) = desk() else { return };
    let folder = desk.folder("shelf");
    let deploy = |text: &str| {
        write(&folder, &[("index.html", text)]);
        desk.deploy(&folder, &["--expose=public"])
    };
    let change = |words: &[&str]| {
        desk.run(
            &folder,
            &[words, &["shelf", "--env=development", "--yes"]].concat(),
        )
        .ok()
    };
    let (address, _) = deploy("one");
    let answers = || BTreeSet::from_iter((0..16).map(|_| desk.up.gateway.curl(&address)));
    let comes_to = |texts: &[&str]| becomes(|| Vec::from_iter(answers()), texts);
    desk.control.patch(
        "WebApplicationBinding/shelf",
        yaml("spec: {application: {rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}}}"),
    );
    assert_has(deploy("two").1, &["paused"]);
    comes_to(&["one", "two"]);
    deploy("third");
    comes_to(&["one", "third"]);
    change(&["rollout", "advance"]);
    comes_to(&["third"]);

    change(&["rollback"]);
    comes_to(&["one"]);
    deploy("quarter");
    comes_to(&["one", "quarter"]);
}

#[test]
fn a_step_that_is_killed_fails_its_build_and_ends_those_that_wait_for_it() {
    let Some(desk) = desk() else { return };
    let folder = desk.folder("killed");
    let dockerfile = "ARG BASE_IMAGES\nFROM ${BASE_IMAGES}/busybox:1\nRUN echo begun && sleep 1d\n";
    write(&folder, &[("Dockerfile", dockerfile)]);
    let namespace = api_types::names::build_namespace(ORGANIZATION);
    let kubectl = |words: &[&str]| Ran::of(desk.up.kubectl(&["-n", &namespace]).args(words));
    let (runs, selector) = (desk.up.data.within(&namespace), "build-name=killed-build-1");
    std::thread::scope(|scope| {
        let deploy = scope.spawn(|| desk.run(&folder, &["deploy"]));
        becomes(
            || {
                kubectl(&["logs", "-l", selector, "-c", "build"])
                    .out
                    .contains("\nbegun")
            },
            true,
        );
        let pod = runs.one("Pod", selector);
        // As the kernel does to a container that is out of memory.
        kubectl(&[
            "exec",
            text(&pod["metadata"]["name"]),
            "-c",
            "build",
            "--",
            "bash",
            "-c",
            "kill -9 -1",
        ]);
        deploy.join().unwrap().fails(&["step build: exit code 137"]);
    });
    assert_eq!(runs.one("Pod", selector)["status"]["phase"], "Failed");
}

#[test]
fn a_program_that_crashes_or_listens_on_loopback_is_told_with_its_cause() {
    let Some(desk) = desk() else { return };
    for (name, command, cause) in [
        ("crashing", "echo no $((6 * 7)) here; exit 3", "no 42 here"),
        (
            "shy",
            "httpd -f -p 127.0.0.1:$PORT",
            "listens only on 127.0.0.1, port 8080",
        ),
    ] {
        let folder = desk.folder(name);
        write(
            &folder,
            &[("index.html", ""), ("Procfile", &format!("web: {command}"))],
        );
        desk.run(&folder, &["deploy", "--timeout=2m"])
            .fails(&[cause]);
    }
}

#[test]
#[ignore = "it fetches a compiler; just languages"]
fn a_go_application_is_built() {
    let Some(desk) = desk() else { return };
    desk.mirror.push(
        "golang:1.24",
        &base_images::with_packages("go-nocgo=1.24/go"),
    );
    desk.mirror.push("alpine:3", &base_images::plain());
    let main = "package main\nimport (\"net/http\"; \"os\")\nfunc main() { http.ListenAndServe(\":\"+os.Getenv(\"PORT\"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(\"Go\")) })) }\n";
    assert_eq!(
        desk.answer_of(
            "gopher",
            &[
                ("go.mod", "module example.com/gopher\n\ngo 1.24\n"),
                ("main.go", main)
            ]
        ),
        "Go"
    );
}

#[test]
#[ignore = "it fetches a compiler; just languages"]
fn a_rust_application_is_built() {
    let Some(desk) = desk() else { return };
    let arch = std::env::consts::ARCH;
    let linker = format!(
        "CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER",
        arch.to_uppercase()
    );
    desk.mirror.push(
        "rust:1-bookworm",
        &base_images::with_packages("rust/cargo")
            .with_variable(&linker, &format!("{arch}-conda-linux-gnu-gcc")),
    );
    desk.mirror
        .push("buildpack-deps:bookworm-curl", &base_images::plain());
    let main = r#"use std::io::*;
        fn main() {
            for mut caller in std::net::TcpListener::bind(format!("0.0.0.0:{}", std::env::var("PORT").unwrap())).unwrap().incoming().flatten() {
                let _ = (caller.read(&mut [0; 4096]), caller.write_all(b"HTTP/1.0 200 OK\r\n\r\nRust"));
            }
        }"#;
    let manifest = "[package]\nname = 'crab'\nversion = '0.1.0'\nedition = '2021'\n";
    assert_eq!(
        desk.answer_of("crab", &[("Cargo.toml", manifest), ("src/main.rs", main)]),
        "Rust"
    );
}

/// A Maven repository of Debian's plugins, and a `pom.xml`'s entries that name their versions.
fn maven_plugins(folder: &Path) -> (PathBuf, String) {
    const PLUGINS: [&str; 8] = [
        "clean",
        "compiler",
        "dependency",
        "deploy",
        "install",
        "jar",
        "resources",
        "site",
    ];
    let unpacked = folder.join("debian");
    if !unpacked.exists() {
        let packages = PLUGINS
            .map(|name| format!("libmaven-{name}-plugin-java"))
            .join(" ");
        sandbox::debian::unpack(&format!("{packages} libsurefire-java"), &unpacked).unwrap();
        // What the machine has already is not unpacked.
        for own in ["/usr/share/java", "/usr/share/maven-repo"]
            .into_iter()
            .filter(|own| Path::new(own).exists())
        {
            Ran::of(
                Command::new("cp")
                    .args(["-a", own])
                    .arg(unpacked.join("usr/share")),
            )
            .ok();
        }
    }
    let repository = unpacked.join("usr/share/maven-repo");
    let entry = |name: &&str| {
        let all = repository.join(format!("org/apache/maven/plugins/maven-{name}-plugin"));
        let versions = all
            .read_dir()
            .unwrap()
            .map(|found| found.unwrap().file_name().into_string().unwrap());
        let newest = versions
            .max_by_key(|version| {
                Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()))
            })
            .unwrap();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{newest}</version></plugin>"
        )
    };
    let entries = PLUGINS.iter().chain(&["surefire"]).map(entry).collect();
    (repository, entries)
}

#[test]
#[ignore = "it fetches a compiler and Maven's plugins; just languages"]
fn a_java_application_is_built() {
    const MAVEN: &str = "maven openjdk=21/mvn";
    let Some(desk) = desk() else { return };
    // The node has no way out, so the image brings the plugins.
    let prefix = base_images::prefix(MAVEN);
    let (repository, plugins) = maven_plugins(&prefix);
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>bean</artifactId><version>1</version>\
        <properties><maven.compiler.release>21</maven.compiler.release></properties><build>\
        <pluginManagement><plugins>{plugins}</plugins></pluginManagement><plugins><plugin><artifactId>maven-jar-plugin</artifactId>\
        <configuration><archive><manifest><mainClass>Bean</mainClass></manifest></archive></configuration></plugin></plugins></build></project>"
    );
    let main = r#"public class Bean { public static void main(String[] all) throws Exception {
        var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress(Integer.getInteger("server.port")), 0);
        server.createContext("/", call -> { call.sendResponseHeaders(200, 4); call.getResponseBody().write("Java".getBytes()); call.close(); });
        server.start(); } }"#;
    let files = [("pom.xml", &*pom), ("src/main/java/Bean.java", main)];
    let java = prefix.join("lib/jvm");
    let flags = format!("--offline -Dmaven.repo.local={}", repository.display());
    let image = base_images::with_packages(MAVEN)
        .with_variable("JAVA_HOME", java.to_str().unwrap())
        .with_variable("MAVEN_ARGS", &flags);
    for name in ["maven:3-eclipse-temurin-21", "eclipse-temurin:21-jre"] {
        desk.mirror.push(name, &image);
    }
    assert_eq!(desk.answer_of("bean", &files), "Java");
}
