//! What a run is told. Pure.

use api_types::{Build, BuildPlaneSpec, Problem, PushRegistry, given, labels, names};
use render::{Labels, image};

/// The Secrets on the plane with a private repository's credential, and with what reaches the registry.
const GIT_SECRET: &str = "git-secret";
const REGISTRY_SECRET: &str = "registry-secret";
const REGISTRY: &str = "registry-prefix";
const PLAIN_HTTP: &str = "registry-plain-http";
const BASE_IMAGES: &str = "base-images";
const WRITE_CACHE: &str = "write-cache";
const UNNEEDED_IMAGES: &str = "unneeded-images";
/// Only we may set these, or a Build could take any Secret, send ours elsewhere, or have it used on what is not its own.
const RESERVED: [&str; 7] = [
    GIT_SECRET,
    REGISTRY,
    REGISTRY_SECRET,
    PLAIN_HTTP,
    BASE_IMAGES,
    WRITE_CACHE,
    UNNEEDED_IMAGES,
];

/// A run, as every engine starts it.
#[derive(Debug)]
pub struct Run {
    pub name: String,
    pub template: String,
    pub labels: Labels,
    pub parameters: Vec<(String, String)>,
    pub secret: Option<String>,
    /// The BuildPlane's.
    pub registry: Option<String>,
    pub registry_secret: Option<String>,
    /// The Secret with the Build's `secrets`.
    pub build_secret: Option<String>,
    /// Whether the source comes on the first step's standard input.
    pub is_uploaded: bool,
}

/// The name of a Build's run on the build plane.
pub fn run_name(build: &Build) -> String {
    names::limited(63, &[build.name()])
}

impl Run {
    /// A Build's parameters. Fails if its repository's address is refused.
    pub fn of(build: &Build, registry: Option<&PushRegistry>) -> Result<Self, Problem> {
        let owner = &build.spec.owner;
        let repository = &build.spec.repository;
        let name = run_name(build);
        check_source(build)?;
        let secret = given(&repository.secret_ref).map(|_| format!("{name}-git"));
        let mut parameters = fixed_parameters(build);
        let prefix = registry.map(|registry| registry.prefix.trim_end_matches('/').to_owned());
        parameters.extend(prefix.clone().map(|prefix| (REGISTRY.into(), prefix)));
        for (index, own) in build.spec.template_ref.parameters.iter().enumerate() {
            let is_taken = RESERVED
                .into_iter()
                .chain(parameters.iter().map(|(name, _)| name.as_str()))
                .any(|name| variable(name) == variable(&own.name));
            if is_taken {
                return Err(Problem::invalid(
                    format!("spec.templateRef.parameters[{index}]"),
                    format!("{:?} is set already; remove it", own.name),
                ));
            }
            parameters.push((own.name.clone(), own.value.clone()));
        }
        parameters.extend(secret.clone().map(|secret| (GIT_SECRET.into(), secret)));
        let needs_secret = |registry: &&PushRegistry| {
            given(&registry.secret_ref)
                .or(given(&registry.ca))
                .is_some()
        };
        let registry_secret = registry
            .filter(needs_secret)
            .map(|_| format!("{name}-registry"));
        parameters.extend(
            registry_secret
                .clone()
                .map(|secret| (REGISTRY_SECRET.into(), secret)),
        );
        parameters.extend(
            registry
                .filter(|registry| registry.plain_http)
                .map(|_| (PLAIN_HTTP.into(), "true".into())),
        );
        let labels = api_types::labels::of([
            ("organization-name", build.org()),
            ("project-name", &owner.project_name),
            ("component-name", &owner.component_name),
            ("build-name", build.name()),
            ("uuid", build.uid()),
            ("target", "build"),
        ]);
        Ok(Self {
            build_secret: (!build.spec.secrets.is_empty()).then(|| format!("{name}-secrets")),
            is_uploaded: build.spec.folder.is_some(),
            name,
            template: build.spec.template_ref.name.clone(),
            labels,
            parameters,
            secret,
            registry: prefix,
            registry_secret,
        })
    }

    /// Adds what only the job engine's steps take. `unneeded` has the digests of the images that they are to delete.
    pub fn add_job_parameters(
        &mut self,
        build: &Build,
        plane: &BuildPlaneSpec,
        unneeded: &[String],
    ) {
        let mut add = |name: &str, value: String| self.parameters.push((name.into(), value));
        if let Some(folder) = &build.spec.folder {
            add("folder-digest", folder.digest.clone());
            add("folder-bytes", folder.bytes.to_string());
        }
        for (index, (name, value)) in build.spec.args.iter().enumerate() {
            add(&format!("build-arg-{index}"), format!("{name}={value}"));
        }
        if let Some(prefix) = given(&plane.base_images) {
            add(BASE_IMAGES, prefix.into());
        }
        // What a pull request has built must not get into another build.
        if build.label(labels::PREVIEW).is_none() {
            add(WRITE_CACHE, "true".into());
            add(UNNEEDED_IMAGES, unneeded.join(" "));
        }
    }

    /// The parameters for an engine that would read any of `marks` as one of its own variables, and has no escape.
    pub fn listed(&self, marks: &[&str]) -> Result<serde_json::Value, Problem> {
        let entry = |(name, value): &(String, String)| match marks
            .iter()
            .chain(&["$(PARAM_"])
            .find(|mark| value.contains(**mark))
        {
            Some(mark) => Err(Problem::invalid(
                format!("the parameter {name}"),
                format!("this engine would expand {mark:?}; use the job engine"),
            )),
            None => Ok(serde_json::json!({ "name": name, "value": value })),
        };
        self.parameters.iter().map(entry).collect()
    }
}

fn check_source(build: &Build) -> Result<(), Problem> {
    let repository = &build.spec.repository;
    match &build.spec.folder {
        None => crate::git::check_url("spec.repository.url", &repository.url),
        Some(_) if repository.is_unset() => Ok(()),
        Some(_) => Err(Problem::invalid(
            "spec.folder",
            "a Build has a repository or a folder; remove one",
        )),
    }
}

/// Fails for a Build that states what only the job engine can do.
pub fn check_needs_no_job(build: &Build) -> Result<(), Problem> {
    let spec = &build.spec;
    let stated = [
        ("spec.folder", spec.folder.is_some()),
        ("spec.args", !spec.args.is_empty()),
        ("spec.secrets", !spec.secrets.is_empty()),
    ];
    match stated.iter().find(|(_, is_stated)| *is_stated) {
        Some((field, _)) => Err(Problem::invalid(
            field,
            "only the job engine takes this; set spec.templateRef.engine to job",
        )),
        None => Ok(()),
    }
}

/// The variable that holds a parameter.
pub fn variable(parameter: &str) -> String {
    format!(
        "PARAM_{}",
        parameter
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    )
}

/// The parameters that every run gets.
fn fixed_parameters(build: &Build) -> Vec<(String, String)> {
    let owner = &build.spec.owner;
    let repository = &build.spec.repository;
    let (commit, branch) = match given(&repository.revision.commit) {
        Some(commit) => (commit, ""),
        None => ("", given(&repository.revision.branch).unwrap_or("main")),
    };
    let tag = names::limited(63, &[build.name(), &names::digest(build.uid(), 8)]);
    let fixed = [
        ("project-name", owner.project_name.clone()),
        ("component-name", owner.component_name.clone()),
        ("git-repo", repository.url.clone()),
        ("app-path", repository.app_path.clone()),
        ("image-name", image::built_name(owner)),
        ("image-tag", tag),
        ("commit", commit.into()),
        ("branch", branch.into()),
    ];
    // A template that doesn't heed this has `main` as its branch.
    let follows_the_default = commit.is_empty() && given(&repository.revision.branch).is_none();
    let default = follows_the_default.then(|| ("default-branch", "true".into()));
    Vec::from_iter(
        fixed
            .into_iter()
            .chain(default)
            .map(|(name, value)| (name.into(), value)),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn run(uid: &str, revision: Value, parameters: Value) -> Result<Run, Problem> {
        let spec = json!({
            "owner": { "projectName": "Shop", "componentName": "cart" },
            "repository": { "url": "https://git.example/r", "appPath": ".", "revision": revision },
            "templateRef": { "name": "docker", "parameters": parameters },
        });
        Run::of(
            &api_types::decode(
                &json!({ "metadata": { "name": "b", "namespace": "o", "uid": uid }, "spec": spec }),
            )
            .unwrap(),
            Some(&PushRegistry {
                prefix: "r.example/team/".into(),
                ..Default::default()
            }),
        )
    }

    fn value(run: &Run, name: &str) -> String {
        run.parameters
            .iter()
            .find(|(key, _)| key == name)
            .unwrap()
            .1
            .clone()
    }

    #[test]
    fn a_commit_empties_the_branch_and_each_build_has_its_own_tag() {
        let plain = run("1", json!({}), json!([])).unwrap();
        let pinned = run("2", json!({ "branch": "b", "commit": "c" }), json!([])).unwrap();
        assert_eq!(
            [
                value(&plain, "branch"),
                value(&pinned, "branch"),
                value(&pinned, "commit")
            ],
            ["main", "", "c"]
        );
        assert_ne!(value(&plain, "image-tag"), value(&pinned, "image-tag"));
        assert_eq!(value(&plain, "registry-prefix"), "r.example/team");
        assert!(value(&plain, "image-name").starts_with("shop-"));
    }

    #[test]
    fn a_preview_neither_writes_the_cache_nor_deletes_an_image() {
        let added = |marks: &[(&str, &str)]| {
            let (mut run, mut build) = (run("1", json!({}), json!([])).unwrap(), Build::default());
            build.add_labels(marks.iter().copied());
            run.parameters.clear();
            run.add_job_parameters(&build, &Default::default(), &["sha256:1".into()]);
            Vec::from_iter(run.parameters.into_iter().map(|(name, _)| name))
        };
        assert_eq!(added(&[]), [WRITE_CACHE, UNNEEDED_IMAGES]);
        assert_eq!(added(&[(labels::PREVIEW, "p")]), [""; 0]);
    }

    #[test]
    fn no_two_projects_push_to_one_image() {
        let name =
            |(project, component)| image::built_name(&api_types::Owner::new(project, component));
        assert_eq!(
            [("billing", "eu-api"), ("billing-eu", "api")].map(name),
            ["billing-eu-api", "billing-eu_api"]
        );
    }

    #[test]
    fn a_templates_parameter_may_not_replace_ours_in_any_spelling() {
        for name in [
            "git-repo",
            "GIT_REPO",
            "git-secret",
            "registry-prefix",
            "registry-secret",
            "REGISTRY_PLAIN_HTTP",
            "write-cache",
            "base-images",
            "unneeded-images",
        ] {
            assert!(
                run("1", json!({}), json!([{ "name": name, "value": "x" }])).is_err(),
                "{name}"
            );
        }
    }

    #[test]
    fn what_an_engine_would_expand_is_refused_and_the_rest_stays_text() {
        let listed = |branch: &str| {
            run("1", json!({ "branch": branch }), json!([]))
                .unwrap()
                .listed(&["{{"])
        };
        assert_eq!(listed("-$(id)'\"").unwrap()[7]["value"], "-$(id)'\"");
        assert!(listed("{{workflow.uid}}").is_err());
    }
}
