use std::collections::{BTreeMap, BTreeSet};

use super::{Analysis, AutoPromote, DEFAULT, Freeze, given};

choice! {
    /// What somebody may do in a project.
    #[serde(rename_all = "lowercase")]
    pub enum Role {
        #[default]
        Viewer,
        Oncall,
        Developer,
        Admin,
    }

    /// The form of a notification's body.
    #[serde(rename_all = "lowercase")]
    pub enum NotificationFormat {
        #[default]
        Json,
        Slack,
    }
}

model! {
    /// A tenant. Its objects live in the namespace of its name.
    pub struct OrganizationSpec {
        /// Only a project's `access` entries and the organization's administrators may write its objects and Secrets.
        pub isolate_projects: bool,
    }

    /// What an Organization has been given.
    pub struct OrganizationDetails {
        /// The organization's namespace.
        pub namespace: Option<String>,
    }

    /// A group of components that share a namespace in each environment.
    pub struct ProjectSpec {
        /// The pipeline that names the project's environments.
        pub deployment_pipeline_ref: String,
        /// Who may do what in the project's namespaces, where in production each entry may only read, and with
        /// `isolateProjects` on the control plane too.
        pub access: Vec<Access>,
        /// Where to post warnings, and finished builds and rollouts.
        pub notifications: Vec<Notification>,
    }

    /// Who has a role.
    pub struct Access {
        /// Kubernetes' `view`, `edit` or `admin`.
        pub role: Role,
        /// Users, as the clusters know them.
        pub users: Vec<String>,
        /// Groups, as the clusters know them.
        pub groups: Vec<String>,
    }

    /// A receiver of a project's news.
    pub struct Notification {
        /// A Secret with this project's label, whose key `url` is the receiver.
        pub secret_ref: String,
        /// The form of the message. Default: `json`.
        pub format: Option<NotificationFormat>,
    }

    /// A stage that components are deployed to, on one data plane.
    pub struct EnvironmentSpec {
        /// The DataPlane. Default: `default`.
        pub data_plane_ref: Option<String>,
        /// Guards what runs here against deletion, and limits projects' own access to reading.
        pub is_production: bool,
        /// Host names and keys for routes.
        pub gateway: Option<EnvironmentGateway>,
        /// Who may do what in every project's namespace in this environment.
        pub access: Vec<Access>,
        /// Limits for each project's namespace in this environment.
        pub quota: Option<Quota>,
        /// The times in which nothing changes here but by a rollback.
        pub freezes: Vec<Freeze>,
        /// How Resources and volumes here are backed up, unless they say otherwise.
        pub backup: Option<super::BackupPolicy>,
    }

    /// An environment's part in hosts and policies.
    pub struct EnvironmentGateway {
        /// The first label of host names. Default: the environment's name.
        pub dns_prefix: Option<String>,
        /// How tokens are verified.
        pub security: Option<GatewaySecurity>,
    }

    /// What an environment's gateways trust.
    pub struct GatewaySecurity {
        /// The keys for Endpoints' `oauth2` policies.
        pub remote_jwks: Option<RemoteJwks>,
    }

    /// An issuer's key set.
    pub struct RemoteJwks {
        /// The key set's URL.
        pub uri: String,
    }

    /// What each project may use in an environment.
    pub struct Quota {
        /// A ResourceQuota's `hard` limits.
        pub hard: BTreeMap<String, k8s_openapi::apimachinery::pkg::util::intstr::IntOrString>,
        /// What a container gets that asks for nothing.
        pub defaults: Option<QuotaDefaults>,
    }

    /// The amounts of a container that states none.
    pub struct QuotaDefaults {
        /// Default requests, by resource.
        pub requests: BTreeMap<String, k8s_openapi::apimachinery::pkg::util::intstr::IntOrString>,
        /// Default limits, by resource.
        pub limits: BTreeMap<String, k8s_openapi::apimachinery::pkg::util::intstr::IntOrString>,
    }

    /// The order of environments, and which promotions need approval.
    pub struct DeploymentPipelineSpec {
        /// The allowed promotions. The source that is no path's target is the first environment.
        pub promotion_paths: Vec<PromotionPath>,
    }

    /// The environments that one environment promotes to.
    pub struct PromotionPath {
        /// The environment to promote from.
        pub source_environment_ref: String,
        /// The environments to promote to.
        pub target_environment_refs: Vec<PromotionTarget>,
    }

    /// An environment that is promoted to, with its rules.
    pub struct PromotionTarget {
        /// The environment.
        pub name: String,
        /// Only a user with the verb `approve` on that Environment may deploy there.
        pub requires_approval: bool,
        /// The same as `requiresApproval`.
        pub is_manual_approval_required: bool,
        /// Asks for a Promotion of each version that is Ready in the source.
        pub auto_promote: Option<AutoPromote>,
        /// What must pass in the source before a Promotion moves anything.
        pub verify: Option<Analysis>,
        /// Undoes a promotion whose version is Degraded before it is Ready, or in the ten minutes after.
        pub auto_rollback: bool,
    }
}

model! {
    /// What a project has on its planes.
    pub struct ProjectDetails {
        #[serde(flatten)]
        pub inventory: crate::Inventory,
        /// Whether its organization has `isolateProjects`.
        pub isolated: bool,
        /// The project's Secrets that hold a certificate.
        pub certificates: Vec<CertificateRecord>,
        /// The project's Secrets, without their values.
        pub secrets: Vec<SecretRecord>,
    }

    /// One of a project's Secrets, without its values.
    pub struct SecretRecord {
        /// Its name on the plane.
        pub name: String,
        /// Its name on the control plane.
        pub stored_as: String,
        /// The one environment that it is for.
        pub environment: Option<String>,
        /// Its keys.
        pub keys: Vec<String>,
        /// Its `resourceVersion`.
        pub version: Option<String>,
        /// Whether URLs take its values from a percent-encoded copy. One that was last written before format 3 has none.
        pub percent_encoded: bool,
    }

    /// What a Secret's certificate is for.
    pub struct CertificateRecord {
        /// The Secret's name on the plane.
        pub name: String,
        /// The environment.
        pub environment: String,
        /// The hosts that it is for.
        pub hosts: Vec<String>,
        /// Why it can't be used.
        pub fault: Option<String>,
    }
}

impl std::ops::Deref for ProjectDetails {
    type Target = crate::Inventory;

    fn deref(&self) -> &crate::Inventory {
        &self.inventory
    }
}

impl std::ops::DerefMut for ProjectDetails {
    fn deref_mut(&mut self) -> &mut crate::Inventory {
        &mut self.inventory
    }
}

impl AsMut<crate::Inventory> for ProjectDetails {
    fn as_mut(&mut self) -> &mut crate::Inventory {
        &mut self.inventory
    }
}

impl ProjectDetails {
    /// The Secret that has this name on the plane, in the environment that `is_here` picks.
    pub fn secret(&self, name: &str, is_here: impl Fn(&str) -> bool) -> Option<&SecretRecord> {
        let named = || self.secrets.iter().filter(|record| record.name == name);
        let own = named().find(|record| record.environment.as_deref().is_some_and(&is_here));
        own.or_else(|| named().find(|record| record.environment.is_none()))
    }
}

impl ProjectSpec {
    /// The name of its DeploymentPipeline.
    pub fn pipeline(&self) -> &str {
        if self.deployment_pipeline_ref.is_empty() {
            DEFAULT
        } else {
            &self.deployment_pipeline_ref
        }
    }
}

impl Role {
    /// As a manifest spells it.
    pub fn word(self) -> &'static str {
        match self {
            Role::Viewer => "viewer",
            Role::Oncall => "oncall",
            Role::Developer => "developer",
            Role::Admin => "admin",
        }
    }
}

impl EnvironmentSpec {
    /// The names of the DataPlanes that it is on, the main one first. Today there is always one.
    pub fn data_planes(&self) -> Vec<&str> {
        vec![given(&self.data_plane_ref).unwrap_or(DEFAULT)]
    }
}

impl DeploymentPipelineSpec {
    /// Each allowed promotion, as its source and its target.
    pub fn edges(&self) -> impl Iterator<Item = (&str, &PromotionTarget)> {
        let paths = self.promotion_paths.iter();
        paths.flat_map(|path| {
            path.target_environment_refs
                .iter()
                .map(|to| (path.source_environment_ref.as_str(), to))
        })
    }

    fn sources(&self) -> impl Iterator<Item = &str> {
        self.promotion_paths
            .iter()
            .map(|path| path.source_environment_ref.as_str())
    }

    /// The first environment that nothing is promoted to.
    pub fn first_environment(&self) -> Option<&str> {
        self.entries().next()
    }

    /// The environments that nothing is promoted to, where a Workload or a build may run at once.
    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.sources()
            .filter(|source| self.edges().all(|(_, target)| target.name != *source))
    }

    /// Every environment, each after those that promote to it. `Err` holds those on or behind a cycle.
    pub fn ordered(&self) -> Result<Vec<&str>, Vec<&str>> {
        let mut seen = BTreeSet::new();
        let mut left: Vec<&str> = self
            .environments()
            .filter(|name| seen.insert(*name))
            .collect();
        let mut ordered = Vec::new();
        while !left.is_empty() {
            let blocked: BTreeSet<&str> = self
                .edges()
                .filter(|(from, _)| seen.contains(from))
                .map(|(_, to)| to.name.as_str())
                .collect();
            let (behind, free): (Vec<&str>, Vec<&str>) =
                left.iter().partition(|name| blocked.contains(**name));
            if free.is_empty() {
                return Err(left);
            }
            seen.retain(|name| blocked.contains(name));
            ordered.extend(free);
            left = behind;
        }
        Ok(ordered)
    }

    /// Every environment that a path names, some more than once.
    pub fn environments(&self) -> impl Iterator<Item = &str> {
        self.sources()
            .chain(self.edges().map(|(_, target)| target.name.as_str()))
    }

    /// Whether any path into this environment asks for approval.
    pub fn requires_approval(&self, environment: &str) -> bool {
        self.edges().any(|(_, to)| {
            to.name == environment && (to.requires_approval || to.is_manual_approval_required)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pipeline(edges: &[(&str, &str)]) -> DeploymentPipelineSpec {
        let path = |(from, to): &(&str, &str)| PromotionPath {
            source_environment_ref: from.to_string(),
            target_environment_refs: vec![PromotionTarget {
                name: to.to_string(),
                ..Default::default()
            }],
        };
        DeploymentPipelineSpec {
            promotion_paths: edges.iter().map(path).collect(),
        }
    }

    #[test]
    fn the_order_comes_from_the_paths_and_not_from_the_list() {
        let pipeline = pipeline(&[("staging", "production"), ("dev", "staging")]);
        assert_eq!(pipeline.first_environment(), Some("dev"));
        assert_eq!(pipeline.ordered(), Ok(vec!["dev", "staging", "production"]));
    }

    #[test]
    fn a_cycle_is_named() {
        assert_eq!(
            pipeline(&[("a", "b"), ("b", "c"), ("c", "b")]).ordered(),
            Err(vec!["b", "c"])
        );
    }
}
