use std::collections::BTreeMap;

use super::{BuildTrigger, Connection, NamedValue, Owner, WorkloadEndpoint};
use crate::Inventory;

model! {
    /// One run that turns a revision of a repository, or an uploaded folder, into an image.
    pub struct BuildSpec {
        /// The component.
        pub owner: Owner,
        /// The source, unless that is a folder.
        #[serde(default, skip_serializing_if = "Repository::is_unset")]
        pub repository: Repository,
        /// The source, if `pavane deploy` uploads it.
        pub folder: Option<UploadedFolder>,
        /// How to build it.
        pub template_ref: TemplateRef,
        /// Values for the Dockerfile's `ARG`s. They can be read from the image.
        pub args: BTreeMap<String, String>,
        /// What a `RUN --mount=type=secret,id=<key>` can read.
        pub secrets: Vec<BuildSecret>,
        /// What the built Workload has beside the image.
        pub workload: Option<BuiltWorkload>,
    }

    /// A folder that is sent to the run as a compressed tar archive.
    pub struct UploadedFolder {
        /// The archive's SHA-256, in hexadecimal. The run takes no other.
        #[schemars(regex(pattern = r"^[0-9a-f]{64}$"))]
        pub digest: String,
        /// The archive's size.
        #[schemars(range(min = 1))]
        pub bytes: i64,
        /// The commit that the folder had checked out, as its sender says.
        #[schemars(regex(pattern = r"^[0-9a-f]{40,64}$"))]
        pub commit: Option<String>,
        /// Whether its files differed from that commit's.
        pub modified: bool,
    }

    /// A key of one of the project's Secrets.
    pub struct BuildSecret {
        /// The Secret.
        pub name: String,
        /// The key, which is also the secret's `id` in the Dockerfile.
        #[schemars(regex(pattern = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$"))]
        pub key: String,
    }

    /// What a Workload has whatever its source holds.
    pub struct BuiltWorkload {
        /// Its name. Default: that in `workload.yaml`, or else the component's.
        pub name: Option<String>,
        /// The one of the Component's two names by which what runs it refers to it. Default: its logical name.
        pub component_name: Option<String>,
        /// Its ports, unless `workload.yaml` lists some.
        pub endpoints: BTreeMap<String, WorkloadEndpoint>,
        /// Its connections, beside those of `workload.yaml`.
        pub connections: BTreeMap<String, Connection>,
    }

    /// How a Component is built.
    pub struct ComponentBuild {
        /// The source. Without it, only `pavane deploy` builds the component.
        #[serde(default, skip_serializing_if = "Repository::is_unset")]
        pub repository: Repository,
        /// How to build it.
        pub template_ref: TemplateRef,
        /// Values for the Dockerfile's `ARG`s. They can be read from the image.
        pub args: BTreeMap<String, String>,
        /// What a `RUN --mount=type=secret,id=<key>` can read.
        pub secrets: Vec<BuildSecret>,
        /// What the built Workload has beside the image.
        pub workload: Option<BuiltWorkload>,
        /// What starts a Build by itself.
        pub trigger: Option<BuildTrigger>,
    }

    /// Where the source is.
    pub struct Repository {
        /// The git URL.
        pub url: String,
        /// What to check out.
        pub revision: Revision,
        /// The application's folder in the repository.
        pub app_path: String,
        /// A Secret with the project's label that holds `token`, or `ssh-privatekey` and `known_hosts`.
        pub secret_ref: Option<String>,
    }

    /// A branch or a commit.
    pub struct Revision {
        /// The branch. Default: the repository's default branch.
        pub branch: Option<String>,
        /// A commit, which wins over the branch.
        pub commit: Option<String>,
    }

    /// The engine and the template that run a build.
    pub struct TemplateRef {
        /// `argo`, `tekton` or `job`. Default: `argo`, or `job` where the plane has no Argo and that engine has the template.
        pub engine: Option<String>,
        /// The template.
        pub name: String,
        /// The template's own parameters.
        pub parameters: Vec<NamedValue>,
    }

    /// What a Build made.
    pub struct BuildDetails {
        /// What was built.
        pub image_status: Option<ImageStatus>,
        /// The commit that was built, if the template gives a result named `commit`.
        pub commit: Option<String>,
        /// The Workload that the run printed, until it has been used.
        pub printed_workload: Option<String>,
        #[serde(flatten)]
        pub inventory: Inventory,
    }

    /// The image that was built.
    pub struct ImageStatus {
        /// The image.
        pub image: String,
    }

    /// One commit to make in a git repository.
    pub struct GitCommitRequestSpec {
        /// The git URL.
        #[serde(rename = "repoURL")]
        pub repo_url: String,
        /// The branch. Default: `main`.
        pub branch: Option<String>,
        /// The commit's message.
        pub message: String,
        /// The commit's author.
        pub author: Option<GitAuthor>,
        /// A Secret with a project's label that holds `username` and `password`, or `ssh-privatekey` and `known_hosts`.
        pub auth_secret_ref: Option<String>,
        /// The files to write.
        pub files: Vec<FileEdit>,
    }

    /// Who a commit is by.
    pub struct GitAuthor {
        /// The name.
        pub name: Option<String>,
        /// The address.
        pub email: Option<String>,
    }

    /// One file's change in a commit.
    pub struct FileEdit {
        /// The path in the repository.
        pub path: String,
        /// The new content.
        pub content: Option<String>,
        /// A JSON patch for the JSON or YAML that is there.
        pub patch: Option<String>,
    }

    /// What became of a commit.
    pub struct GitCommitDetails {
        /// Pending, Succeeded or Failed.
        pub phase: Option<String>,
        /// The commit.
        #[serde(rename = "observedSHA")]
        pub observed_sha: Option<String>,
        /// The branch that it is on.
        pub observed_branch: Option<String>,
        /// What happened.
        pub message: Option<String>,
    }
}

impl Repository {
    /// Whether nothing of it is stated.
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

impl crate::Component {
    /// The owner of its Builds, and so of the Workload that they make.
    pub fn owner_of_builds(&self) -> Owner {
        let stated = self
            .spec
            .build
            .as_ref()
            .and_then(|build| build.workload.as_ref()?.component_name.as_deref());
        let name = stated
            .filter(|name| *name == self.name())
            .unwrap_or(self.logical_name());
        Owner::new(&self.spec.owner.project_name, name)
    }
}

impl BuildSpec {
    /// The branch by which an artifact can follow it, where `main` stands for the default one. A folder is on none.
    pub fn followed_as(&self) -> Option<&str> {
        let branch = crate::given(&self.repository.revision.branch).unwrap_or("main");
        self.folder.is_none().then_some(branch)
    }
}

/// The condition that says whether a Build's run has ended, and how.
pub const BUILD_COMPLETED: &str = "BuildCompleted";

impl crate::Status<BuildDetails> {
    /// That condition, once the run has succeeded, failed or been cancelled.
    pub fn end(&self) -> Option<&crate::Condition> {
        self.condition(BUILD_COMPLETED).filter(|end| {
            end.is_true()
                || end.reason == crate::Reason::BuildFailed
                || end.reason == crate::Reason::BuildCancelled
        })
    }
}

impl crate::Object<BuildSpec> {
    /// Text that sorts Builds by age. Creation times are in whole seconds, so the first version breaks a tie.
    pub fn order(&self) -> String {
        let created = crate::first_created(&self.metadata)
            .map(|time| time.0.to_string())
            .unwrap_or_default();
        let stamp = || {
            format!(
                "{created}/{:0>20}",
                self.metadata
                    .resource_version
                    .as_deref()
                    .unwrap_or_default()
            )
        };
        // A copy of an older Build comes with that one's annotation.
        self.annotation(crate::labels::BUILD_ORDER)
            .filter(|order| order.starts_with(&created))
            .map_or_else(stamp, String::from)
    }

    /// Who history names for what it changes. For a folder, that includes whose it was, and its commit.
    pub fn as_author(&self) -> String {
        let Some(folder) = &self.spec.folder else {
            return format!("Build {}", self.name());
        };
        let sender = self
            .annotation(crate::labels::CHANGED_BY)
            .unwrap_or("somebody");
        let changes = if folder.modified { " with changes" } else { "" };
        let commit = folder
            .commit
            .as_ref()
            .map(|commit| format!(", at {commit:.8}{changes}"));
        format!(
            "Build {} of {sender}'s folder{}",
            self.name(),
            commit.unwrap_or_default()
        )
    }

    /// The image, once the run has succeeded.
    pub fn image(&self) -> Option<&str> {
        self.status
            .condition(BUILD_COMPLETED)
            .filter(|completed| completed.is_true())?;
        Some(self.status.details.image_status.as_ref()?.image.as_str())
            .filter(|image| !image.is_empty())
    }
}

impl AsMut<Inventory> for BuildDetails {
    fn as_mut(&mut self) -> &mut Inventory {
        &mut self.inventory
    }
}
