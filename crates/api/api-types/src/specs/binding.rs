use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{
    Allowance, Application, Composition, EndpointType, EnvironmentConfigs, Owner, PinnedGroup,
    ReleaseResource, ServiceApi, VersionRecord, WorkloadTemplate, default_name,
};
use crate::{Json, Reason, Spec};

choice! {
    /// Whether something runs, is suspended or is undeployed.
    pub enum ReleaseState {
        #[default]
        Active,
        Suspend,
        Undeploy,
    }

    /// Who may reach a web application.
    pub enum ExposeLevel {
        #[default]
        Project,
        Organization,
        Public,
    }
}

impl ReleaseState {
    /// `Err` is how something in this state reports that it is stopped on purpose.
    pub fn check_active(self) -> Result<(), crate::Problem> {
        let (reason, state) = match self {
            Self::Active => return Ok(()),
            Self::Suspend => (Reason::ResourcesSuspended, "suspended"),
            Self::Undeploy => (Reason::ResourcesUndeployed, "undeployed"),
        };
        Err(crate::Problem::progressing(
            reason,
            format!("{state}; resume it, or set spec.releaseState to Active"),
        ))
    }
}

model! {
    /// The base of the Services that name it.
    pub struct ServiceClassSpec {
        #[serde(flatten)]
        pub templates: ServerTemplates,
    }

    /// The base of the WebApplications that name it.
    pub struct WebApplicationClassSpec {
        #[serde(flatten)]
        pub templates: ServerTemplates,
    }

    /// What a class gives to something that runs all the time.
    pub struct ServerTemplates {
        /// A Kubernetes Deployment's spec.
        pub deployment_template: Option<Json>,
        /// A Kubernetes Service's spec.
        pub service_template: Option<Json>,
        /// What `application` may ask for.
        pub allows: Option<Allowance>,
    }

    /// The base of the ScheduledTasks that name it.
    pub struct ScheduledTaskClassSpec {
        /// A Kubernetes CronJob's spec.
        pub cron_job_template: Option<Json>,
        /// What `application` may ask for.
        pub allows: Option<Allowance>,
    }

    /// The fields that Service, WebApplication and ScheduledTask share.
    pub struct Runnable {
        /// The component.
        pub owner: Owner,
        /// The Workload. If none has this name, the component's only one.
        pub workload_name: String,
        /// The class.
        #[serde(default = "default_name")]
        pub class_name: String,
        /// Not used; reported when set.
        pub overrides: BTreeMap<String, bool>,
        /// Probes, limits, scaling, mounts and schedule.
        pub application: Option<Application>,
        /// The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the gateway's.
        pub timeout: Option<IntOrString>,
    }

    /// Runs a Workload as a service in the first environment.
    pub struct ServiceSpec {
        #[serde(flatten)]
        pub common: Runnable,
        /// What the gateways expose, by name.
        pub apis: BTreeMap<String, ServiceApi>,
    }

    /// Runs a Workload as a web application, on a host of its own, in the first environment.
    pub struct WebApplicationSpec {
        #[serde(flatten)]
        pub common: Runnable,
        /// Who may reach it. Default: `Project`.
        pub expose_level: Option<ExposeLevel>,
    }

    /// Runs a Workload on a schedule in the first environment.
    pub struct ScheduledTaskSpec {
        #[serde(flatten)]
        pub common: Runnable,
    }

    /// The fields that the Binding kinds share.
    pub struct Binding {
        /// The component.
        pub owner: Owner,
        /// The environment.
        #[schemars(length(min = 1))]
        pub environment: String,
        /// The class.
        #[serde(default = "default_name")]
        pub class_name: String,
        /// The copy of the Workload that runs here.
        pub workload_spec: WorkloadTemplate,
        /// `Suspend` stops the pods; `Undeploy` removes the objects from the plane.
        #[serde(default)]
        pub release_state: ReleaseState,
        /// Not used; reported when set.
        pub overrides: BTreeMap<String, bool>,
        /// The copy of `application` that travels with the Workload.
        pub inherited_application: Option<Application>,
        /// The copy of the Component's type and traits.
        pub composition: Option<Composition>,
        /// The copy of `timeout`.
        pub timeout: Option<IntOrString>,
        /// This environment's own settings, merged over the copy and kept through promotions.
        pub application: Option<Application>,
        /// How many specs that became Ready are kept for rollbacks. Default: 10.
        #[schemars(range(min = 0))]
        pub revision_history_limit: Option<i32>,
        /// ConfigurationGroups' values that a rollback restored, by the group's name. Each goes when that group next changes here.
        pub pinned_groups: BTreeMap<String, PinnedGroup>,
        /// The digests that a promotion or a rollback carried, by the image's name. The pods pull exactly those.
        pub pinned_images: BTreeMap<String, String>,
        /// A new value replaces the pods, and tries a failed hook again.
        pub restarted_at: Option<String>,
    }

    /// A service in one environment.
    pub struct ServiceBindingSpec {
        #[serde(flatten)]
        pub common: Binding,
        /// What the gateways expose, by name.
        pub apis: BTreeMap<String, ServiceApi>,
    }

    /// A web application in one environment.
    pub struct WebApplicationBindingSpec {
        #[serde(flatten)]
        pub common: Binding,
        /// Who may reach it. Default: `Project`.
        pub expose_level: Option<ExposeLevel>,
    }

    /// A scheduled task in one environment.
    pub struct ScheduledTaskBindingSpec {
        #[serde(flatten)]
        pub common: Binding,
    }

    /// A component that has a `componentType`, in one environment.
    pub struct ComponentBindingSpec {
        #[serde(flatten)]
        pub common: Binding,
    }

    /// One environment's own settings for a component, in either flow. No promotion or rollback writes them.
    pub struct ComponentSettingsSpec {
        /// The component.
        pub owner: Owner,
        /// The environment.
        #[schemars(length(min = 1))]
        pub environment: String,
        /// The class, in place of the one that is promoted.
        pub class_name: Option<String>,
        /// Merged over the `application` that is promoted. A Binding's or Deployment's own is merged over this.
        pub application: Option<Application>,
        #[serde(flatten)]
        pub configs: EnvironmentConfigs,
    }

    /// What runs in one environment.
    pub struct Running {
        /// The main image of the version that serves.
        pub image: Option<String>,
        /// The widest address of the first endpoint that has one.
        pub address: Option<String>,
        /// Each endpoint's addresses, sorted by name.
        pub endpoints: Vec<EndpointStatus>,
        /// The newest spec that became Ready, and is kept for rollbacks.
        pub revision: Option<KeptRevision>,
        #[serde(flatten)]
        pub record: VersionRecord,
        /// A hash of the objects that the conditions speak of.
        pub rendered_digest: Option<String>,
        /// The objects of the stable version, while it is undeployed and another version waits or was aborted.
        pub parked: Vec<ReleaseResource>,
        /// The hosts under which OpenChoreo served it. They answer beside its own until `pavane migrate --finish`.
        pub former_hosts: Vec<FormerHost>,
        /// The Resources that it connects to, with those of an earlier version that may still run.
        pub resources_in_use: Vec<String>,
        /// The format of stored objects that its spec has been brought to.
        pub format: Option<i32>,
    }

    /// A host under which OpenChoreo served a component.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct FormerHost {
        /// The host.
        pub host: String,
        /// Whether it is on the public gateway, and not the organization's.
        pub public: bool,
    }

    /// A spec that became Ready.
    pub struct KeptRevision {
        /// Its number, from 1.
        pub number: i64,
        /// A hash of the spec, and one of the ConfigurationGroups' values in use.
        pub digest: String,
        /// When it became Ready.
        pub since: Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>,
    }

    /// One endpoint's addresses.
    pub struct EndpointStatus {
        /// The endpoint.
        pub name: String,
        /// Its protocol.
        #[schemars(with = "String")]
        pub r#type: EndpointType,
        /// Its address inside the project.
        pub project: Option<Address>,
        /// Its address for the organization.
        pub organization: Option<Address>,
        /// Its address for everyone.
        pub public: Option<Address>,
        /// Its addresses on the component's own domains.
        pub domains: Vec<Address>,
    }

    /// Where an endpoint is reached.
    pub struct Address {
        /// The host.
        pub host: String,
        /// The port.
        pub port: i32,
        /// The scheme; none for TCP and UDP.
        pub scheme: Option<String>,
        /// The path that requests start with.
        pub base_path: Option<String>,
        /// All of it in one.
        pub uri: Option<String>,
    }
}

impl AsMut<Running> for Running {
    fn as_mut(&mut self) -> &mut Running {
        self
    }
}

impl Running {
    /// Takes `now` as what runs, and keeps what is remembered of earlier versions.
    pub fn replace(&mut self, now: Running) {
        *self = Self {
            image: now.image,
            address: now.address,
            endpoints: now.endpoints,
            ..std::mem::take(self)
        };
    }

    /// Notes the Resources that the spec connects to. Those of earlier versions stay until the spec is all that runs.
    pub fn use_resources(&mut self, wanted: BTreeSet<String>, is_rolled_out: bool) {
        let mut in_use = wanted;
        if !is_rolled_out {
            in_use.extend(self.resources_in_use.iter().cloned());
        }
        self.resources_in_use = in_use.into_iter().collect();
    }

    /// Drops the addresses that another owner has. Each of `taken` is a host with its path.
    pub fn hide_addresses(&mut self, taken: &[String]) {
        let mut endpoints = std::mem::take(&mut self.endpoints);
        for endpoint in &mut endpoints {
            endpoint.hide_addresses(taken);
        }
        let image = self.image.take();
        self.show(image, endpoints);
    }

    /// Sets what runs. The address is that of the first public endpoint, else the widest of the first.
    pub fn show(&mut self, image: Option<String>, endpoints: Vec<EndpointStatus>) {
        let first = endpoints
            .iter()
            .find(|endpoint| endpoint.public.is_some())
            .or(endpoints.first());
        self.address = first.and_then(EndpointStatus::widest);
        self.image = image;
        self.endpoints = endpoints;
    }
}

impl EndpointStatus {
    /// Drops the addresses that another owner has. Each of `taken` is a host with its path.
    pub fn hide_addresses(&mut self, taken: &[String]) {
        let is_taken = |address: &Address| {
            let path = address
                .base_path
                .as_deref()
                .unwrap_or_default()
                .trim_end_matches('/');
            taken.contains(&format!("{}{path}", address.host))
        };
        self.public.take_if(|address| is_taken(address));
        self.organization.take_if(|address| is_taken(address));
        self.domains.retain(|address| !is_taken(address));
    }
    /// The URI with the widest reach.
    pub fn widest(&self) -> Option<String> {
        [&self.public, &self.organization, &self.project]
            .into_iter()
            .flatten()
            .next()?
            .uri
            .clone()
    }
}

/// What a component publishes: a service its APIs, and a web application its host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Published {
    pub apis: BTreeMap<String, ServiceApi>,
    pub expose_level: Option<ExposeLevel>,
}

/// What Service, WebApplication and ScheduledTask have in common.
pub trait RunnableSpec: Spec<Details = Running> {
    type Binding: BindingSpec;
    fn common(&self) -> &Runnable;
    fn published(&self) -> Published;
}

/// What the Binding kinds have in common.
pub trait BindingSpec: Spec<Details = Running> {
    fn new(common: Binding, published: Published) -> Self;
    fn common(&self) -> &Binding;
    fn published(&self) -> Published;
}

macro_rules! flow {
    ($runnable:ty => $binding:ty $(, $field:ident)?) => {
        impl RunnableSpec for $runnable {
            type Binding = $binding;

            fn common(&self) -> &Runnable {
                &self.common
            }

            fn published(&self) -> Published {
                Published { $($field: self.$field.to_owned(),)? ..Default::default() }
            }
        }

                flow!($binding $(, $field)?);
    };
    ($binding:ty $(, $field:ident)?) => {
        impl BindingSpec for $binding {
            fn new(common: Binding, _published: Published) -> Self {
                Self { common, $($field: _published.$field)? }
            }

            fn common(&self) -> &Binding {
                &self.common
            }

            fn published(&self) -> Published {
                Published { $($field: self.$field.to_owned(),)? ..Default::default() }
            }
        }
    };
}

flow!(ServiceSpec => ServiceBindingSpec, apis);
flow!(WebApplicationSpec => WebApplicationBindingSpec, expose_level);
flow!(ScheduledTaskSpec => ScheduledTaskBindingSpec);
flow!(ComponentBindingSpec);

/// A spec as it is kept for rollbacks: without what says whether it runs, and how much history it has.
pub fn revision_of(spec: &impl serde::Serialize) -> serde_json::Value {
    let mut spec = serde_json::json!(spec);
    if let Some(spec) = spec.as_object_mut() {
        spec.retain(|key, _| {
            ![
                "releaseState",
                "revisionHistoryLimit",
                "pinnedGroups",
                "pinnedImages",
                "restartedAt",
            ]
            .contains(&key.as_str())
        });
    }
    spec
}

/// The hash with which a [`KeptRevision`]'s digest starts.
pub fn revision_digest(spec: &impl serde::Serialize) -> String {
    crate::names::digest(&revision_of(spec).to_string(), 16)
}
