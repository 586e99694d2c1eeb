//! Folders as a developer has them: with no Dockerfile and no repository. The node has no way out, so each brings its
//! dependencies along.

use std::{path::Path, process::Command};

use sandbox::programs::find;

use crate::{Ran, base_images};

pub const PYTHON: &str = "python=3.12/python";
pub const NODE: &str = "nodejs=22/node";

/// Packs what is installed as wheels.
const WHEELS: &str = r#"
import importlib.metadata, sys, zipfile
for package in importlib.metadata.distributions():
    name = package.name.replace("-", "_")
    if name not in ("pip", "setuptools", "wheel") and package.read_text("WHEEL"):
        with zipfile.ZipFile(f"{sys.argv[1]}/{name}-{package.version}-py3-none-any.whl", "w") as wheel:
            for file in package.files:
                if ".." not in file.parts and file.suffix != ".pyc" and file.name != "direct_url.json":
                    wheel.write(file.locate(), str(file))
"#;

const VISITS: &str = r#"
import os, urllib.parse
import flask, pg8000.native

app = flask.Flask(__name__)

def database():
    url = urllib.parse.urlparse(os.environ["DATABASE_URL"])
    return pg8000.native.Connection(url.username, url.hostname, url.path[1:], url.port, url.password)

@app.get("/version")
def version():
    return "version 1"

@app.get("/")
def visit():
    with database() as connection:
        [[number]] = connection.run("INSERT INTO visits DEFAULT VALUES RETURNING id")
    return f"{os.environ['GREETING']}, visitor {number}, from user {os.getuid()} with {sorted(os.listdir('.'))}"
"#;

pub fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
}

/// Replaces a piece of a file.
pub fn edit(file: &Path, old: &str, new: &str) {
    let text = std::fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{text}");
    std::fs::write(file, text.replace(old, new)).unwrap();
}

/// Flask under gunicorn, which counts visits in PostgreSQL.
pub fn python(folder: &Path) {
    let files = [
        ("app.py", VISITS),
        ("Procfile", "web: gunicorn --bind :$PORT app:app\n"),
        (".python-version", "3.12\n"),
        (
            "requirements.txt",
            "--no-index\n--find-links wheels\nflask\ngunicorn\npg8000\n",
        ),
    ];
    write(folder, &files);
    wheels("flask gunicorn pg8000", &folder.join("wheels"));
}

/// Makes a folder with wheels of these packages of conda-forge's, and of those that they need.
pub fn wheels(packages: &str, folder: &Path) {
    std::fs::create_dir(folder).unwrap();
    let python = find(&format!("{packages} {PYTHON}")).unwrap();
    Ran::of(Command::new(python).args(["-I", "-c", WHEELS]).arg(folder)).ok();
}

/// A server with one dependency, and npm's lock file.
pub fn node(folder: &Path) {
    let server = "require('http').createServer((_, out) => out.end(require('shout')('hello'))).listen(process.env.PORT);\nprocess.on('SIGTERM', process.exit);\n";
    let files = [
        ("server.js", server),
        (
            "package.json",
            r#"{"name": "hello", "engines": {"node": "22.x"}, "scripts": {"start": "exec node server.js"}, "dependencies": {"shout": "file:shout"}}"#,
        ),
        (
            "shout/package.json",
            r#"{"name": "shout", "version": "1.0.0"}"#,
        ),
        (
            "shout/index.js",
            "module.exports = text => text.toUpperCase();\n",
        ),
    ];
    write(folder, &files);
    let programs = base_images::prefix(NODE).join("bin");
    let mut npm = Command::new(programs.join("npm"));
    Ran::of(
        npm.args(["install", "--offline", "--no-audit"])
            .env("PATH", &programs)
            .current_dir(folder),
    )
    .ok();
}
