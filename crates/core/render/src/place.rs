//! Where a component runs, and the hosts and labels that follow from that.

use std::collections::BTreeMap;

use api_types::{
    DataPlane, DataPlaneSpec, Environment, EnvironmentSpec, PlaneDetails, Problem, given, labels,
    names,
};

/// An object's labels.
pub type Labels = BTreeMap<String, String>;

/// How far beyond its project a route reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Organization,
    Public,
}

impl Level {
    /// Both levels, the narrower first.
    pub const ALL: [Level; 2] = [Level::Organization, Level::Public];

    /// As manifests and generated names spell it.
    pub fn word(self) -> &'static str {
        match self {
            Level::Organization => "organization",
            Level::Public => "public",
        }
    }
}

/// One component in one environment.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub organization: String,
    pub project: String,
    pub component: String,
    pub environment: String,
    pub settings: EnvironmentSpec,
    pub plane: DataPlaneSpec,
    /// What the plane was found to have.
    pub found: PlaneDetails,
}

impl Place {
    /// The place of a component in an environment on a plane.
    pub fn new(
        project: &str,
        component: &str,
        environment: &Environment,
        plane: &DataPlane,
    ) -> Self {
        Self {
            organization: environment.org().into(),
            project: project.into(),
            component: component.into(),
            environment: environment.logical_name().into(),
            settings: environment.spec.clone(),
            plane: plane.spec.clone(),
            found: plane.status.details.clone(),
        }
    }

    /// The project's namespace on the plane.
    pub fn namespace(&self) -> String {
        names::project_namespace(&self.organization, &self.project, &self.environment)
    }

    /// The four labels that select the component's pods.
    pub fn labels(&self) -> Labels {
        labels::of([
            ("organization-name", &*self.organization),
            ("project-name", &self.project),
            ("environment-name", &self.environment),
            ("component-name", &self.component),
        ])
    }

    /// The name of the Gateway for a level.
    pub fn gateway(&self, level: Level) -> &str {
        match level {
            Level::Organization => {
                given(&self.plane.gateway.organization_name).unwrap_or("gateway-internal")
            }
            Level::Public => given(&self.plane.gateway.public_name).unwrap_or("gateway-external"),
        }
    }

    pub(crate) fn domain(&self, level: Level) -> &str {
        match level {
            Level::Organization => &self.plane.gateway.organization_virtual_host,
            Level::Public => &self.plane.gateway.public_virtual_host,
        }
    }

    /// The host that the environment's APIs share. `own` puts the component's name in front.
    pub(crate) fn api_host(&self, level: Level, own: bool) -> Result<String, Problem> {
        let prefix = self
            .settings
            .gateway
            .as_ref()
            .and_then(|gateway| given(&gateway.dns_prefix))
            .unwrap_or(&self.environment);
        host(
            &if own {
                format!("{}-{prefix}", self.component)
            } else {
                prefix.into()
            },
            self.domain(level),
        )
    }

    fn web_domain(&self) -> &str {
        given(&self.plane.gateway.web_app_virtual_host).unwrap_or(WEB_DOMAIN)
    }

    /// The domains below which hosts are generated.
    pub(crate) fn generated_domains(&self) -> [&str; 3] {
        [
            self.domain(Level::Public),
            self.domain(Level::Organization),
            self.web_domain(),
        ]
    }

    pub(crate) fn web_host(&self, level: Level) -> Result<String, Problem> {
        let domain = match level {
            Level::Public => self.web_domain(),
            Level::Organization => self.domain(level),
        };
        host(
            &names::as_dns_label(&format!("{}-{}", self.component, self.environment)),
            domain,
        )
    }
}

/// The domain of web applications on a plane that names none.
pub const WEB_DOMAIN: &str = "choreoapps.localhost";

fn host(first: &str, domain: &str) -> Result<String, Problem> {
    let domain = domain.to_ascii_lowercase();
    let plain = first
        .split('.')
        .all(names::is_dns_label)
        .then(|| format!("{first}.{domain}"));
    let mended = format!("{}.{domain}", names::dns_label(&[first]));
    let invalid = || {
        Problem::invalid(
            "the DataPlane's spec.gateway",
            format!("{domain:?} is not a domain name"),
        )
    };
    plain
        .into_iter()
        .chain([mended])
        .find(|host| names::is_subdomain(host))
        .ok_or_else(invalid)
}
