use std::collections::BTreeMap;

use super::{
    Application, Empty, EndpointSpec, ReleaseResource, ReleaseState, Running, Visibilities,
};
use crate::Inventory;

model! {
    /// One line of a component's versions, usually a branch.
    pub struct DeploymentTrackSpec {
        /// Deploy each successful Build to the first environment.
        pub auto_deploy: bool,
        /// Who may reach the endpoints of the artifacts that Builds make, by endpoint. Default: the project only.
        pub network_visibilities: BTreeMap<String, Visibilities>,
        /// Not used, as each Build names its own source; reported when set.
        pub build_template_spec: Option<BuildTemplate>,
    }

    /// How a track's Builds would be made. It is not used.
    pub struct BuildTemplate {
        /// The branch.
        pub branch: String,
        /// The application's folder.
        pub path: String,
        /// How it is built.
        pub build_configuration: Option<BuildConfiguration>,
    }

    /// A buildpack or a Dockerfile.
    pub struct BuildConfiguration {
        /// With a buildpack.
        pub buildpack: Option<Buildpack>,
        /// With a Dockerfile.
        pub docker: Option<DockerBuild>,
    }

    /// A buildpack, by name and version.
    pub struct Buildpack {
        /// Its name.
        pub name: String,
        /// Its version.
        pub version: Option<String>,
    }

    /// A Dockerfile with its context.
    pub struct DockerBuild {
        /// The build context.
        pub context: String,
        /// The Dockerfile.
        pub dockerfile_path: String,
    }

    /// An image with its configuration, ready for any environment.
    pub struct DeployableArtifactSpec {
        /// Where the image comes from.
        pub target_artifact: TargetArtifact,
        /// How it runs.
        pub configuration: Option<Configuration>,
    }

    /// Where an artifact's image comes from.
    pub struct TargetArtifact {
        /// From a Build of the same track.
        pub from_build_ref: Option<FromBuild>,
        /// From a registry.
        pub from_image_ref: Option<FromImage>,
    }

    /// A Build, by name or by revision.
    pub struct FromBuild {
        /// The Build.
        pub name: Option<String>,
        /// The newest successful Build of this commit or branch.
        pub git_revision: Option<String>,
    }

    /// An image in a registry.
    pub struct FromImage {
        /// The image. If absent, `tag` must be a whole image reference.
        pub image: Option<String>,
        /// Replaces the image's tag.
        pub tag: Option<String>,
        /// Tags are never checked for a version's form, whatever this says.
        pub skip_version_validation: bool,
    }

    /// How an artifact runs, and what it serves.
    pub struct Configuration {
        /// How the container runs.
        pub application: Option<Application>,
        /// The Endpoints that each Deployment gets.
        pub endpoint_templates: Vec<EndpointTemplate>,
        /// Has no fields.
        pub dependencies: Option<Empty>,
    }

    /// An Endpoint that each Deployment gets.
    pub struct EndpointTemplate {
        /// The Endpoint's name and description.
        pub metadata: TemplateMetadata,
        /// The Endpoint's spec.
        pub spec: EndpointSpec,
    }

    /// The metadata of that Endpoint.
    pub struct TemplateMetadata {
        /// The Endpoint's logical name. Default: `endpoint`.
        pub name: Option<String>,
        /// Not used; reported when set.
        pub namespace: Option<String>,
        /// Labels for the Endpoint.
        pub labels: BTreeMap<String, String>,
        /// Annotations for the Endpoint.
        pub annotations: BTreeMap<String, String>,
        /// Not used; reported when set.
        pub finalizers: Vec<String>,
    }

    /// The image that an artifact has recorded.
    pub struct ArtifactDetails {
        /// The image, which is kept when its Build is deleted.
        pub image: Option<String>,
        /// The Build that the image is from.
        pub build: Option<String>,
        /// That Build's place in the order of Builds.
        pub build_order: Option<String>,
    }

    /// An artifact running in one environment.
    pub struct DeploymentSpec {
        /// The DeployableArtifact, of the same track.
        pub deployment_artifact_ref: String,
        /// This environment's own settings, merged over the artifact's.
        pub configuration_overrides: Option<ConfigurationOverrides>,
        /// How many specs that became Ready are kept for rollbacks. Default: 10.
        pub revision_history_limit: Option<i32>,
        /// `Suspend` stops the pods; `Undeploy` removes the objects from the plane. Default: `Active`.
        pub release_state: Option<ReleaseState>,
        /// ConfigurationGroups' values that a rollback restored, by the group's name. Each goes when that group next changes here.
        pub pinned_groups: BTreeMap<String, super::PinnedGroup>,
        /// The image digest that a promotion or a rollback carried, by the artifact's name. The pods pull exactly that.
        pub pinned_images: BTreeMap<String, String>,
        /// A new value replaces the pods, and tries a failed hook again.
        pub restarted_at: Option<String>,
    }

    /// One environment's own settings.
    pub struct ConfigurationOverrides {
        /// Variables are merged by key, mounts by path.
        pub application: Option<Application>,
        /// Its entries have no fields.
        pub endpoint_templates: Vec<Empty>,
        /// Has no fields.
        pub dependencies: Option<Empty>,
    }

    /// What a Deployment or an Endpoint has on its plane.
    pub struct Deployed {
        /// The environment.
        pub environment: Option<String>,
        /// The objects that were last sent to the plane, unless they take more than 512 KiB. They are kept in repair while
        /// the spec has a fault, and are the stable version during a rollout.
        pub applied: Vec<ReleaseResource>,
        /// The stage of its Rollout, while a new version is tried.
        pub trial: Option<Trial>,
        #[serde(flatten)]
        pub running: Running,
        #[serde(flatten)]
        pub inventory: Inventory,
    }

    /// One stage of a rollout.
    pub struct Trial {
        /// The Rollout's attempt, phase and weight.
        pub stage: String,
        /// The Service that leads to the candidate alone.
        pub service: String,
        /// The candidate's percent of the requests.
        pub weight: i32,
        /// The port on which the candidate serves each Endpoint, by the Endpoint's `metadata.name`.
        pub ports: BTreeMap<String, i32>,
        /// Whether the plane has been sent this stage.
        pub sent: bool,
        /// Why this stage is not healthy yet.
        pub pending: Option<String>,
    }
}

impl EndpointTemplate {
    /// The logical name of its Endpoint.
    pub fn name(&self) -> &str {
        super::given(&self.metadata.name).unwrap_or("endpoint")
    }
}

impl AsMut<Inventory> for Deployed {
    fn as_mut(&mut self) -> &mut Inventory {
        &mut self.inventory
    }
}

impl AsMut<Running> for Deployed {
    fn as_mut(&mut self) -> &mut Running {
        &mut self.running
    }
}

impl Deployed {
    /// Each of the `applied` objects with its id.
    pub fn applied_objects(&self) -> Vec<(String, serde_json::Value)> {
        self.applied.iter().map(ReleaseResource::to_pair).collect()
    }
}

impl Trial {
    /// Takes the outcome of sending this stage to the plane. After a failure that is retried, it may not have arrived.
    pub fn note(&mut self, outcome: &Result<(), crate::Problem>) {
        let problem = outcome.as_ref().err();
        self.sent |= problem.is_none_or(|problem| problem.remedy != crate::Remedy::Retry);
        self.pending = problem.map(|problem| problem.message.clone());
    }
}
