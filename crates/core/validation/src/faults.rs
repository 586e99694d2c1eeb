//! What can never work, whatever else exists.

use std::collections::BTreeSet;

use api_types::*;
use hierarchy::Summary;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use render::{
    Backend, Level,
    check::{self, require},
    placeholder,
    policy::Policy,
};
use serde_json::Value;

use templates::Expression;

const MAX_RESOURCES: usize = 1000;
const MAX_WORKLOAD_ENTRIES: usize = 100;
const MAX_RELEASE_BYTES: usize = 1 << 20;

pub(crate) type Findings = Vec<Result<(), Problem>>;

/// A spec that has rules.
pub trait Checked {
    fn findings(&self) -> Findings;

    fn check(&self) -> Result<(), Problem> {
        Problem::join(
            self.findings()
                .into_iter()
                .filter_map(Result::err)
                .collect(),
        )
    }
}

fn of_its_kind(summary: &Summary, manifest: &Value) -> Findings {
    fn of<S: Spec + Checked>(manifest: &Value) -> Findings {
        decode::<Object<S>>(manifest).map_or_else(
            |cause| vec![Err(Problem::stalled(Reason::InvalidObject, cause))],
            |object| object.spec.findings(),
        )
    }
    match summary.kind {
        Kind::Release => of::<ReleaseSpec>(manifest),
        Kind::Workload => of::<WorkloadSpec>(manifest),
        Kind::Service => of::<ServiceSpec>(manifest),
        Kind::WebApplication => of::<WebApplicationSpec>(manifest),
        Kind::ScheduledTask => of::<ScheduledTaskSpec>(manifest),
        Kind::ServiceBinding => of::<ServiceBindingSpec>(manifest),
        Kind::WebApplicationBinding => of::<WebApplicationBindingSpec>(manifest),
        Kind::ScheduledTaskBinding => of::<ScheduledTaskBindingSpec>(manifest),
        Kind::ComponentBinding => of::<ComponentBindingSpec>(manifest),
        Kind::ComponentType => of::<ComponentTypeSpec>(manifest),
        Kind::ClusterComponentType => of::<ClusterComponentTypeSpec>(manifest),
        Kind::Trait => of::<TraitSpec>(manifest),
        Kind::ClusterTrait => of::<ClusterTraitSpec>(manifest),
        Kind::ComponentSettings => of::<ComponentSettingsSpec>(manifest),
        Kind::ResourceClass => of::<ResourceClassSpec>(manifest),
        Kind::DataPlane => of::<DataPlaneSpec>(manifest),
        Kind::Resource => of::<ResourceSpec>(manifest),
        Kind::Backup => of::<BackupSpec>(manifest),
        Kind::Restore => of::<RestoreSpec>(manifest),
        Kind::Component => of::<ComponentSpec>(manifest),
        Kind::API => of::<ApiSpec>(manifest),
        Kind::APIClass => of::<ApiClassSpec>(manifest),
        Kind::ScheduledTaskClass => of::<ScheduledTaskClassSpec>(manifest),
        Kind::DeployableArtifact => of::<DeployableArtifactSpec>(manifest),
        Kind::Deployment => of::<DeploymentSpec>(manifest),
        Kind::DeploymentTrack => of::<DeploymentTrackSpec>(manifest),
        Kind::Endpoint => of::<EndpointSpec>(manifest),
        Kind::DeploymentPipeline => of::<DeploymentPipelineSpec>(manifest),
        Kind::Environment => of::<EnvironmentSpec>(manifest),
        Kind::Organization => {
            vec![require(
                names::is_dns_label(&summary.name),
                "metadata.name",
                "it must also do as a namespace's name",
            )]
        }
        _ => Vec::new(),
    }
}

/// Every fault of a manifest of one of our kinds.
pub fn faults(summary: &Summary, manifest: &Value) -> Vec<Problem> {
    let mut findings = of_its_kind(summary, manifest);
    findings.push(summary.check_parents());
    if !crate::references::holds_templates(summary.kind) {
        findings.extend(crate::addresses::credentials(&manifest["spec"]));
    }
    let stated = decode(&manifest["metadata"]["labels"]).unwrap_or_default();
    if let Some(organization) = labels::get(&stated, labels::ORGANIZATION) {
        let cause = format!(
            "{organization:?} is not this object's organization; write {:?}",
            summary.org()
        );
        findings.push(require(
            organization == summary.org(),
            format!("metadata.labels.{}", labels::ORGANIZATION),
            cause,
        ));
    }
    findings.into_iter().filter_map(Result::err).collect()
}

fn at_most(field: &str, count: usize, limit: usize) -> Result<(), Problem> {
    require(
        count <= limit,
        field,
        format!("there are {count}, and the limit is {limit}; split them up"),
    )
}

pub(crate) fn distinct<'a>(
    field: impl Fn(usize) -> String,
    names: impl Iterator<Item = &'a str>,
) -> Findings {
    let mut seen = BTreeSet::new();
    names
        .enumerate()
        .map(|(index, name)| {
            require(
                seen.insert(name),
                field(index),
                format!("{name:?} is used twice; give each its own"),
            )
        })
        .collect()
}

fn application(field: &str, application: &Option<Application>) -> Findings {
    let Some(application) = application else {
        return Vec::new();
    };
    let mut findings = vec![render::check_application(field, application, false)];
    for (name, stated) in &application.connections {
        let field = format!("{field}.connections.{name}");
        let cause =
            "only a resource is connected to here; put any other connection into the Workload";
        findings.push(require(
            stated.r#type == ConnectionType::Resource,
            format!("{field}.type"),
            cause,
        ));
        findings.extend(connection(&field, stated));
    }
    findings
}

/// Settings that a promotion carries.
fn common_application(field: &str, common: &Option<Application>) -> Findings {
    let has_domains = common
        .as_ref()
        .is_some_and(|common| !common.domains.is_empty());
    let cause = "a domain is for one environment; move it to that environment's own settings";
    let mut findings = application(field, common);
    findings.push(require(!has_domains, format!("{field}.domains"), cause));
    for (name, process) in common.iter().flat_map(|common| &common.processes) {
        findings.push(require(
            process.has_a_command(),
            format!("{field}.processes.{name}.command"),
            "it is missing; give a command, or args",
        ));
    }
    findings
}

fn timeout(field: &str, timeout: &Option<IntOrString>) -> Findings {
    vec![check::timeout(&format!("{field}.timeout"), timeout).map(drop)]
}

impl ReleaseLimits for ReleaseSpec {
    fn limits(&self) -> Findings {
        let bytes: usize = self
            .resources
            .iter()
            .map(|resource| resource.object.text().len())
            .sum();
        let durations = [
            ("spec.interval", &self.interval),
            ("spec.progressingInterval", &self.progressing_interval),
        ];
        let durations = durations.into_iter().filter_map(|(field, text)| {
            Some(
                duration::parse(given(text)?)
                    .map(drop)
                    .map_err(|cause| Problem::invalid(field, cause)),
            )
        });
        let size = require(
            bytes <= MAX_RELEASE_BYTES,
            "spec.resources",
            format!("they take {bytes} bytes, and the limit is 1 MiB; split them up"),
        );
        durations
            .chain([
                at_most("spec.resources", self.resources.len(), MAX_RESOURCES),
                size,
            ])
            .collect()
    }
}

/// The rules that stop a whole Release. A fault of one entry holds back that entry alone.
pub trait ReleaseLimits {
    fn limits(&self) -> Findings;

    fn check_limits(&self) -> Result<(), Problem> {
        self.limits().into_iter().collect()
    }
}

/// The wave that a manifest asks for. The error starts with the field.
pub fn wave_of(manifest: &Value) -> Result<i32, String> {
    let refusal = || {
        format!(
            "metadata.annotations.{}: give a whole number in quotes, such as \"1\"",
            labels::WAVE
        )
    };
    match &manifest["metadata"]["annotations"][labels::WAVE] {
        Value::Null => Ok(0),
        stated => text(stated).parse().map_err(|_| refusal()),
    }
}

impl Checked for ReleaseSpec {
    fn findings(&self) -> Findings {
        let ids = self.resources.iter().map(|resource| resource.id.as_str());
        let expressions = self.resources.iter().enumerate().map(|(index, resource)| {
            let object = resource.object.value();
            Expression::check_annotations(&object)
                .and(wave_of(&object).map(drop))
                .map_err(|cause| {
                    Problem::stalled(
                        Reason::InvalidResource,
                        format!("spec.resources[{index}].object.{cause}"),
                    )
                })
        });
        [
            self.limits(),
            distinct(|index| format!("spec.resources[{index}].id"), ids),
            expressions.collect(),
        ]
        .concat()
    }
}

fn workload(field: &str, template: &WorkloadTemplate) -> Findings {
    let counts = [
        ("containers", template.containers.len()),
        ("endpoints", template.endpoints.len()),
        ("connections", template.connections.len()),
    ];
    let mut findings: Findings = counts
        .iter()
        .map(|(part, count)| at_most(&format!("{field}.{part}"), *count, MAX_WORKLOAD_ENTRIES))
        .collect();
    findings.extend(template.containers.iter().map(|(name, container)| {
        check::variables(&format!("{field}.containers.{name}.env"), &container.env)
    }));
    findings.extend(
        template
            .connections
            .iter()
            .flat_map(|(name, stated)| connection(&format!("{field}.connections.{name}"), stated)),
    );
    findings
}

fn connection(field: &str, connection: &Connection) -> Findings {
    let is_to_an_api = connection.r#type == ConnectionType::Api;
    let needed: &[&str] = if is_to_an_api {
        &["componentName", "endpoint"]
    } else {
        &["name"]
    };
    let is_given = |key: &str| {
        connection
            .params
            .get(key)
            .is_some_and(|value| !value.is_empty())
    };
    let mut findings = Findings::from_iter(needed.iter().map(|key| {
        require(
            is_given(key),
            format!("{field}.params"),
            format!("add {key}"),
        )
    }));
    let cause = "a Resource is its own project's alone; remove it";
    findings.push(require(
        is_to_an_api || !is_given("projectName"),
        format!("{field}.params.projectName"),
        cause,
    ));
    for (index, variable) in connection.inject.env.iter().enumerate() {
        findings.push(check::variable_name(
            &format!("{field}.inject.env[{index}].name"),
            &variable.name,
        ));
        let field = format!("{field}.inject.env[{index}].value");
        findings.push(if is_to_an_api {
            placeholder::fill(&field, &variable.value, &Address::default()).map(drop)
        } else {
            placeholder::parse(&field, &variable.value).map(drop)
        });
    }
    findings
}

impl Checked for WorkloadSpec {
    fn findings(&self) -> Findings {
        workload("spec", &self.template)
    }
}

fn apis(apis: &std::collections::BTreeMap<String, ServiceApi>) -> Findings {
    apis.iter()
        .map(|(name, api)| render::Api::parse(&format!("spec.apis.{name}"), api).map(drop))
        .collect()
}

fn runnable(spec: &impl RunnableSpec) -> Findings {
    let common = spec.common();
    [
        common_application("spec.application", &common.application),
        timeout("spec", &common.timeout),
        apis(&spec.published().apis),
    ]
    .concat()
}

fn binding<S: BindingSpec>(spec: &S) -> Findings {
    let common = spec.common();
    [
        application("spec.application", &common.application),
        common_application("spec.inheritedApplication", &common.inherited_application),
        timeout("spec", &common.timeout),
        workload("spec.workloadSpec", &common.workload_spec),
        apis(&spec.published().apis),
        vec![crate::types::check_binding(S::KIND, common)],
    ]
    .concat()
}

macro_rules! checked {
    ($findings:ident: $($spec:ty),*) => {$(
        impl Checked for $spec {
            fn findings(&self) -> Findings {
                $findings(self)
            }
        }
    )*};
}

checked!(runnable: ServiceSpec, WebApplicationSpec, ScheduledTaskSpec);
checked!(binding: ServiceBindingSpec, WebApplicationBindingSpec, ScheduledTaskBindingSpec, ComponentBindingSpec);

impl Checked for ComponentSettingsSpec {
    fn findings(&self) -> Findings {
        application("spec.application", &self.application)
    }
}

impl Checked for ComponentSpec {
    fn findings(&self) -> Findings {
        let mut findings = [
            crate::types::of_component(self),
            common_application("spec.application", &self.application),
        ]
        .concat();
        let Some(trigger) = self.build.as_ref().and_then(|build| build.trigger.as_ref()) else {
            return findings;
        };
        let field = "spec.build.trigger.pollInterval";
        let interval = check::duration(field, &trigger.poll_interval, std::time::Duration::MAX);
        findings.extend([
            crate::paths::touch(&trigger.paths, None).map(drop),
            interval.and_then(|interval| {
                require(interval.as_secs() >= 1, field, "it must be at least 1s")
            }),
        ]);
        findings
    }
}

impl Checked for ApiSpec {
    fn findings(&self) -> Findings {
        vec![render::Api::parse("spec", &self.api).map(drop)]
    }
}

impl Checked for ApiClassSpec {
    fn findings(&self) -> Findings {
        let mut problems: Vec<Problem> = Level::ALL
            .iter()
            .flat_map(|level| Policy::of_class("", self, *level).problems())
            .collect();
        problems.dedup();
        problems.into_iter().map(Err).collect()
    }
}

impl Checked for ScheduledTaskClassSpec {
    fn findings(&self) -> Findings {
        let template = self.cron_job_template.clone().unwrap_or_default().value();
        let schedule = template["schedule"]
            .as_str()
            .filter(|line| !line.is_empty())
            .map(|line| check::cron("spec.cronJobTemplate.schedule", line));
        let zone = template["timeZone"]
            .as_str()
            .map(|zone| check::time_zone("spec.cronJobTemplate.timeZone", zone));
        schedule.into_iter().chain(zone).collect()
    }
}

fn endpoint(field: &str, spec: &EndpointSpec) -> Findings {
    let mut findings = vec![Backend::of_endpoint(field, spec, "").map(drop)];
    findings.extend(timeout(field, &spec.timeout));
    findings.extend(policies(&format!("{field}.networkVisibilities"), spec));
    findings
}

/// `field` is that of the Endpoint's visibilities.
fn policies(field: &str, spec: &EndpointSpec) -> Findings {
    let mut findings = Vec::new();
    for (level, visibility) in Level::of_endpoint(spec) {
        // Whether the Environment has keys is not this object's fault.
        let policy = Policy::of_endpoint(
            &format!("{field}.{}", level.word()),
            &visibility,
            Some("https://keys"),
            "",
        );
        findings.extend(policy.problems().into_iter().map(Err));
    }
    findings
}

impl Checked for EndpointSpec {
    fn findings(&self) -> Findings {
        endpoint("spec", self)
    }
}

impl Checked for DeploymentTrackSpec {
    fn findings(&self) -> Findings {
        let mut findings = Vec::new();
        for (name, stated) in &self.network_visibilities {
            let endpoint = EndpointSpec {
                network_visibilities: Some(stated.clone()),
                ..Default::default()
            };
            findings.extend(policies(
                &format!("spec.networkVisibilities.{name}"),
                &endpoint,
            ));
        }
        findings
    }
}

impl Checked for DeployableArtifactSpec {
    fn findings(&self) -> Findings {
        let configuration = self.configuration.clone().unwrap_or_default();
        let target = &self.target_artifact;
        let templates = &configuration.endpoint_templates;
        let field = |index: usize| format!("spec.configuration.endpointTemplates[{index}]");
        let one = target.from_build_ref.is_some() != target.from_image_ref.is_some();
        let mut findings = vec![require(
            one,
            "spec.targetArtifact",
            "give one of fromBuildRef and fromImageRef",
        )];
        findings.extend(
            target
                .from_image_ref
                .iter()
                .map(|from| render::image::named(from).map(drop)),
        );
        findings.extend(common_application(
            "spec.configuration.application",
            &configuration.application,
        ));
        findings.extend(distinct(
            |index| field(index) + ".metadata.name",
            templates.iter().map(EndpointTemplate::name),
        ));
        findings.extend(
            templates
                .iter()
                .enumerate()
                .flat_map(|(index, template)| endpoint(&(field(index) + ".spec"), &template.spec)),
        );
        findings
    }
}

impl Checked for DeploymentSpec {
    fn findings(&self) -> Findings {
        self.configuration_overrides
            .iter()
            .flat_map(|own| {
                application("spec.configurationOverrides.application", &own.application)
            })
            .collect()
    }
}

impl Checked for DeploymentPipelineSpec {
    fn findings(&self) -> Findings {
        let cycle = |left: Vec<&str>| {
            Problem::invalid(
                "spec.promotionPaths",
                format!(
                    "{} are on or behind a cycle; remove a path",
                    left.join(", ")
                ),
            )
        };
        let mut findings = vec![self.ordered().map(drop).map_err(cycle)];
        for (path, stated) in self.promotion_paths.iter().enumerate() {
            for (index, target) in stated.target_environment_refs.iter().enumerate() {
                let field =
                    format!("spec.promotionPaths[{path}].targetEnvironmentRefs[{index}].verify");
                findings.extend(
                    target
                        .verify
                        .iter()
                        .map(|analysis| render::analysis::check(&field, analysis)),
                );
            }
        }
        findings
    }
}

impl Checked for EnvironmentSpec {
    fn findings(&self) -> Findings {
        let quota = self.quota.clone().unwrap_or_default();
        let defaults = quota.defaults.unwrap_or_default();
        let parts = [
            ("hard", quota.hard),
            ("defaults.requests", defaults.requests),
            ("defaults.limits", defaults.limits),
        ];
        let amounts = parts.iter().flat_map(|(part, amounts)| {
            amounts
                .iter()
                .map(move |(name, amount)| (part, name, serde_json::json!(amount)))
        });
        let text = |amount: Value| amount.as_str().map_or(amount.to_string(), String::from);
        let freezes = self.freezes.iter().enumerate();
        let freezes = freezes.map(|(index, freeze)| {
            crate::freeze::end_of(
                &format!("spec.freezes[{index}]"),
                freeze,
                Default::default(),
            )
            .map(drop)
        });
        amounts
            .map(|(part, name, amount)| {
                check::quantity(&format!("spec.quota.{part}.{name}"), &text(amount)).map(drop)
            })
            .chain(freezes)
            .chain([check::backup_policy("spec.backup", &self.backup)])
            .collect()
    }
}
