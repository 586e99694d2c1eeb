use super::{BuildTrigger, NamedValue, Owner};
use crate::Inventory;

model! {
    /// One run that turns a revision of a repository into an image.
    pub struct BuildSpec {
        /// The component.
        pub owner: Owner,
        /// The source.
        pub repository: Repository,
        /// How to build it.
        pub template_ref: TemplateRef,
    }

    /// How a Component is built.
    pub struct ComponentBuild {
        /// The source.
        pub repository: Repository,
        /// How to build it.
        pub template_ref: TemplateRef,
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
        /// The branch. Default: `main`.
        pub branch: Option<String>,
        /// A commit, which wins over the branch.
        pub commit: Option<String>,
    }

    /// The engine and the template that run a build.
    pub struct TemplateRef {
        /// `argo`, `tekton` or `job`. Default: `argo`.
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
