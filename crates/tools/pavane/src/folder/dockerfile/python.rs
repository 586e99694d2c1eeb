//! Python, by uv, Poetry, Pipenv or pip, into a virtual environment.

use anyhow::Result;

use super::{Folder, Recipe, SOURCE, copy_present, fetch, stated, toml};

const VERSION: &str = "3.13";
/// These are compiled against libraries that the slim image lacks.
const COMPILED: &str = r#"(?mi)(?:^|["'\s])(psycopg2|mysqlclient|uwsgi)(?:$|["'\s=<>~])"#;

/// A lock file, its tool, and the command that installs its packages into the active environment.
type Lock = (&'static str, &'static str, &'static str);

const LOCKS: [Lock; 3] = [
    (
        "uv.lock",
        "uv",
        "uv sync --active --frozen --no-cache --no-dev --no-install-project",
    ),
    (
        "poetry.lock",
        "poetry",
        "poetry install --no-cache --only main --no-root",
    ),
    ("Pipfile", "pipenv", "pipenv install --deploy"),
];

fn dependencies(folder: &Folder, lock: Option<Lock>) -> Result<Vec<String>> {
    let pip = "/venv/bin/pip install --no-cache-dir --disable-pip-version-check";
    let requirements = folder.text("requirements.txt")?;
    let (files, install) = match lock {
        Some((lock, tool, command)) => (
            vec!["pyproject.toml", "Pipfile.lock", lock],
            format!("pip install --no-cache-dir {tool} && VIRTUAL_ENV=/venv {command}"),
        ),
        None if folder.has("requirements.txt") => {
            // It may name other files, a folder of wheels, or the application itself.
            let lines = requirements
                .lines()
                .filter_map(|line| line.split('#').next());
            let named = lines
                .filter(|line| line.trim_start().starts_with(['-', '.']) || line.contains('/'))
                .flat_map(|line| line.split([' ', '=']));
            // And such a file may name its neighbours.
            let tops = named.map(|path| {
                path.trim_start_matches("./")
                    .split('/')
                    .next()
                    .filter(|top| !top.is_empty())
                    .unwrap_or(path)
            });
            (
                Vec::from_iter(tops.chain(["requirements.txt"])),
                format!("{pip} -r requirements.txt"),
            )
        }
        None if toml(folder, "pyproject.toml")?["project"]["dependencies"].is_array() => (
            vec!["pyproject.toml"],
            format!(
                r#"python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' >/tmp/requirements.txt && {pip} -r /tmp/requirements.txt"#
            ),
        ),
        None => (vec!["."], format!("{pip} .")),
    };
    let mut steps = copy_present(folder, files);
    steps.push(fetch(
        "netrc",
        &format!("python -m venv /venv && {install}"),
    ));
    Ok(steps)
}

pub fn recipe(folder: &Folder) -> Result<Recipe> {
    let places = [
        (".python-version", r"(?m)^\s*(3\.\d+(?:\.\d+)?)"),
        ("runtime.txt", r"python-(3\.\d+(?:\.\d+)?)"),
        ("Pipfile", r#"python_version\s*=\s*["'](3\.\d+)"#),
        // A bare lower bound states no version.
        (
            "pyproject.toml",
            r#"requires-python\s*=\s*["'](?:==|~=)\s*(3\.\d+)"#,
        ),
        (
            "pyproject.toml",
            r#"requires-python\s*=\s*["']>=\s*(3\.\d+)[\d.]*\s*,\s*<\s*3"#,
        ),
        (
            "pyproject.toml",
            r#"requires-python\s*=\s*["']>=\s*(3\.(?:1[4-9]|[2-9]\d))"#,
        ),
    ];
    let version = stated(folder, &places)?.unwrap_or(VERSION.into());
    let lists = ["requirements.txt", "pyproject.toml", "Pipfile"].map(|file| (file, COMPILED));
    let image = format!(
        "python:{version}{}",
        stated(folder, &lists)?.map_or("-slim", |_| "")
    );
    let lock = LOCKS.into_iter().find(|(file, ..)| folder.has(file));
    // pip leaves no tool behind, and a copy of the environment would double what each build pulls from the cache.
    let has_a_tool = lock.is_some();
    let environment = has_a_tool.then(|| "--from=build /venv /venv".into());
    Ok(Recipe {
        build: Some((image.clone(), dependencies(folder, lock)?)),
        image: has_a_tool.then_some(image),
        variables: "PATH=/venv/bin:$PATH PYTHONUNBUFFERED=1",
        copies: environment.into_iter().chain([SOURCE.into()]).collect(),
        command: folder
            .first_of(&["main.py", "app.py", "server.py"])
            .map(|file| format!("python {file}")),
        ignored: ".venv\nvenv\nnode_modules\n**/__pycache__\n",
    })
}
