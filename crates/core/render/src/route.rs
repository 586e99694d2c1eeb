//! A route: an address, and the backend that answers there.

use api_types::{Address, EndpointType, Problem, given, labels, names};
use k8s_openapi::api::{
    core::v1::{Service, ServicePort, ServiceSpec},
    discovery::v1::{Endpoint, EndpointConditions, EndpointPort, EndpointSlice},
};
use url::{Host, Url};

use crate::{
    BasePath, Labels, Level, Manifest, Place,
    address::address,
    domain::OwnDomain,
    encode,
    gateway::Dialect,
    manifest::{listed, metadata, with_spec},
    policy::{HeaderChanges, Policy},
    schemas::{
        Reference,
        gateway_api::{
            self, BackendRef, BackendTlsPolicySpec, Filter, Header, HeaderModifier, Match,
            PathMatch, PathModifier, RouteSpec, Rule, Timeouts, TlsValidation, UrlRewrite,
        },
    },
};

/// The names of a route and of its two policies.
#[derive(Clone, Debug, PartialEq)]
pub struct RouteNames {
    pub route: String,
    pub security: String,
    pub traffic: String,
}

impl RouteNames {
    /// The names for a Binding's API at one level.
    pub fn of_api(binding: &str, api: &str, level: Level) -> Self {
        let name =
            |last: &[&str]| names::limited(63, &[&[binding, api, level.word()], last].concat());
        Self {
            route: name(&["httproute"]),
            security: name(&[]),
            traffic: name(&["btp"]),
        }
    }

    /// One name for all three.
    pub fn alike(name: String) -> Self {
        Self {
            route: name.clone(),
            security: name.clone(),
            traffic: name,
        }
    }
}

/// What answers a route's requests.
#[derive(Clone, Debug, PartialEq)]
pub enum Backend {
    Service { name: String, port: i32 },
    Outside { host: String, port: u16, tls: bool },
}

impl Backend {
    /// A service outside the cluster, and the path that it serves under.
    pub fn outside(field: &str, text: &str) -> Result<(Self, BasePath), Problem> {
        // The URL is not quoted back, since it may hold a password.
        let invalid = |cause: &str| Problem::invalid(field, cause);
        let url = Url::parse(text)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or(invalid("give an http or https URL"))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(invalid("the URL may hold neither a credential nor a query"));
        }
        // The gateway may reach every project, so it must not be pointed at another's Service.
        // A pod's resolver completes `service.namespace`, and no top-level domain has a hyphen or a digit.
        let is_inside = |host: &str| {
            let Some((_, last)) = host.rsplit_once('.') else {
                return true;
            };
            let is_top_level =
                last.starts_with("xn--") || last.chars().all(|c| c.is_ascii_alphabetic());
            let mut domain = host.split('.').skip(1);
            !is_top_level
                || last == "default"
                || domain.any(|label| ["svc", "pod", "local", "localhost"].contains(&label))
        };
        match url.host() {
            Some(Host::Domain(host)) if names::is_subdomain(host) && !is_inside(host) => {
                let backend = Self::Outside {
                    host: host.into(),
                    port: url.port_or_known_default().unwrap_or(80),
                    tls: url.scheme() == "https",
                };
                Ok((backend, BasePath::parse(field, url.path())?))
            }
            _ => Err(invalid(
                "the host must be the domain name of a service outside the cluster",
            )),
        }
    }
}

/// An address, and the backend that answers there.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub names: RouteNames,
    pub level: Level,
    pub address: Address,
    /// A duration in Gateway API's form.
    pub timeout: Option<String>,
    /// For an address that the user chose.
    pub domain: Option<OwnDomain>,
    /// Further hosts, with the same path and policies.
    pub aliases: Vec<String>,
    pub(crate) grpc: bool,
    pub(crate) prefix: BasePath,
    /// What the prefix is rewritten to.
    pub(crate) served_at: BasePath,
    pub(crate) backend: Backend,
}

impl Route {
    /// A route for an API. `served_at` is the backend's own path, which is `base_path` unless the backend is outside.
    pub fn api(
        place: &Place,
        names: RouteNames,
        level: Level,
        r#type: EndpointType,
        paths: [&BasePath; 2],
        backend: Backend,
    ) -> Result<Self, Problem> {
        let [base_path, served_at] = paths;
        let grpc = r#type == EndpointType::Grpc;
        let prefix = if grpc {
            BasePath::default()
        } else {
            base_path.below(&place.project, &place.component)
        };
        let address = gateway_address(place, r#type, &place.api_host(level, grpc)?, &prefix);
        Ok(Self {
            names,
            level,
            address,
            timeout: None,
            domain: None,
            aliases: Vec::new(),
            grpc,
            prefix,
            served_at: served_at.clone(),
            backend,
        })
    }

    /// A route for a web application, which has a whole host.
    pub fn web(
        place: &Place,
        names: RouteNames,
        level: Level,
        backend: Backend,
    ) -> Result<Self, Problem> {
        let root = BasePath::default();
        let address = gateway_address(place, EndpointType::HTTP, &place.web_host(level)?, &root);
        Ok(Self {
            names,
            level,
            address,
            timeout: None,
            domain: None,
            aliases: Vec::new(),
            grpc: false,
            prefix: root.clone(),
            served_at: root,
            backend,
        })
    }

    /// Whether it is an HTTPRoute on one of the plane's two Gateways.
    pub fn is_on_a_generated_host(&self) -> bool {
        !self.grpc && self.domain.is_none()
    }

    fn kind(&self) -> &'static str {
        if self.grpc { "GRPCRoute" } else { "HTTPRoute" }
    }

    pub(crate) fn matches(&self) -> Option<Vec<Match>> {
        let path = PathMatch {
            r#type: "PathPrefix",
            value: self.prefix.or_root().into(),
        };
        (!self.grpc).then(|| vec![Match { path }])
    }

    fn backend_ref(&self) -> BackendRef {
        let (name, port) = match &self.backend {
            Backend::Service { name, port } => (name.clone(), *port),
            Backend::Outside { port, .. } => {
                (names::service(63, &[&self.names.route]), i32::from(*port))
            }
        };
        BackendRef {
            name,
            port,
            weight: None,
        }
    }

    fn rewrite(&self) -> Option<Filter> {
        let mut url_rewrite = UrlRewrite::default();
        if self.prefix != self.served_at {
            url_rewrite.path = Some(PathModifier {
                r#type: "ReplacePrefixMatch",
                replace_prefix_match: self.served_at.or_root().into(),
            });
        }
        if let Backend::Outside { host, .. } = &self.backend {
            url_rewrite.hostname = Some(host.clone());
        }
        (!self.grpc && url_rewrite != UrlRewrite::default())
            .then_some(Filter::UrlRewrite { url_rewrite })
    }

    fn rule(&self, place: &Place, policy: &Policy, attached: Vec<Filter>) -> Rule {
        let is_envoy = place.dialect(self.level) == Dialect::Envoy;
        let mut filters: Vec<Filter> = self.rewrite().into_iter().chain(attached).collect();
        if let Some(request_header_modifier) = header_modifier(&policy.request_headers, is_envoy) {
            filters.push(Filter::RequestHeaderModifier {
                request_header_modifier,
            });
        }
        if let Some(response_header_modifier) = header_modifier(&policy.response_headers, is_envoy)
        {
            filters.push(Filter::ResponseHeaderModifier {
                response_header_modifier,
            });
        }
        Rule {
            matches: self.matches(),
            filters: listed(filters),
            timeouts: if self.grpc {
                None
            } else {
                self.timeout.clone().map(|request| Timeouts { request })
            },
            backend_refs: Some(vec![self.backend_ref()]),
        }
    }

    /// The route comes last. `attached` are the filters that its policies need.
    pub(crate) fn objects(
        &self,
        place: &Place,
        labels: &Labels,
        policy: &Policy,
        attached: Vec<Filter>,
    ) -> Vec<Manifest> {
        let parent = match &self.domain {
            Some(domain) => domain.listener("https"),
            None => Reference {
                namespace: Some(place.plane.gateway.namespace().into()),
                ..Reference::named(place.gateway(self.level))
            },
        };
        let spec = RouteSpec {
            parent_refs: vec![parent],
            hostnames: [&self.address.host]
                .into_iter()
                .chain(&self.aliases)
                .cloned()
                .collect(),
            rules: vec![self.rule(place, policy, attached)],
        };
        let mut route = with_spec(
            gateway_api::API_VERSION,
            self.kind(),
            &self.names.route,
            labels,
            spec,
        );
        if let Some(class) = &policy.class {
            route["metadata"]["annotations"][labels::API_CLASS] = class.as_str().into();
        }
        let mut objects = self.outside_objects(labels);
        objects.push((self.names.route.clone(), route));
        objects
    }

    /// Gateways don't route to an `ExternalName` Service, but do to one whose only endpoint is a name.
    fn outside_objects(&self, labels: &Labels) -> Vec<Manifest> {
        let Backend::Outside { host, tls, .. } = &self.backend else {
            return Vec::new();
        };
        let BackendRef { name, port, .. } = self.backend_ref();
        let service_port = ServicePort {
            name: Some("target".into()),
            port,
            protocol: Some("TCP".into()),
            ..Default::default()
        };
        let service = Service {
            metadata: metadata(&name, labels),
            spec: Some(ServiceSpec {
                ports: Some(vec![service_port]),
                ..Default::default()
            }),
            status: None,
        };
        let mut objects = vec![
            (format!("{name}-service"), encode(service)),
            (
                format!("{name}-slice"),
                encode(slice_to(host, port, &name, labels)),
            ),
        ];
        if *tls {
            let spec = BackendTlsPolicySpec {
                target_refs: vec![Reference::to("", "Service", &name)],
                validation: TlsValidation {
                    hostname: host.clone(),
                    well_known_ca_certificates: "System",
                },
            };
            let policy = with_spec(
                gateway_api::API_VERSION,
                "BackendTLSPolicy",
                &name,
                labels,
                spec,
            );
            objects.push((format!("{name}-tls"), policy));
        }
        objects
    }

    /// This route, as a policy's `targetRefs`.
    pub(crate) fn as_targets(&self) -> serde_json::Value {
        encode([Reference::to(
            gateway_api::GROUP,
            self.kind(),
            &self.names.route,
        )])
    }
}

/// The scheme and the port under which a plane's gateways are reached.
pub(crate) fn gateway_port(place: &Place) -> (&'static str, i32) {
    let gateway = &place.plane.gateway;
    let (scheme, usual) = if given(&gateway.scheme) == Some("http") {
        ("http", 80)
    } else {
        ("https", 443)
    };
    (scheme, gateway.port.unwrap_or(usual))
}

pub(crate) fn gateway_address(
    place: &Place,
    r#type: EndpointType,
    host: &str,
    path: &BasePath,
) -> Address {
    let (scheme, port) = gateway_port(place);
    let scheme = if r#type == EndpointType::Websocket {
        &scheme.replace("http", "ws")
    } else {
        scheme
    };
    address(Some(scheme), host, port, path)
}

fn slice_to(host: &str, port: i32, service: &str, labels: &Labels) -> EndpointSlice {
    let mut labels = labels.clone();
    labels.extend(labels::of([
        ("kubernetes.io/service-name", service),
        ("endpointslice.kubernetes.io/managed-by", "pavane.dev"),
    ]));
    let endpoint = Endpoint {
        addresses: vec![host.into()],
        conditions: Some(EndpointConditions {
            ready: Some(true),
            ..Default::default()
        }),
        ..Default::default()
    };
    EndpointSlice {
        metadata: metadata(service, &labels),
        address_type: "FQDN".into(),
        ports: Some(vec![EndpointPort {
            name: Some("target".into()),
            port: Some(port),
            protocol: Some("TCP".into()),
            app_protocol: None,
        }]),
        endpoints: vec![endpoint],
    }
}

fn header_modifier(changes: &HeaderChanges, is_envoy: bool) -> Option<HeaderModifier> {
    let header = |(name, value): (&String, &String)| Header {
        name: name.clone(),
        // Envoy reads `%NAME%` in a header's value as a command.
        value: if is_envoy {
            value.replace('%', "%%")
        } else {
            value.clone()
        },
    };
    (*changes != HeaderChanges::default()).then(|| HeaderModifier {
        add: listed(changes.add.iter().map(header)),
        set: listed(changes.set.iter().map(header)),
        remove: listed(changes.remove.clone()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headers_value_stays_text_on_either_gateway() {
        let changes = HeaderChanges {
            set: [("a".into(), "%REQ(cookie)%".into())].into(),
            ..Default::default()
        };
        let value = |is_envoy| {
            header_modifier(&changes, is_envoy)
                .unwrap()
                .set
                .unwrap()
                .remove(0)
                .value
        };
        assert_eq!(
            [true, false].map(value),
            ["%%REQ(cookie)%%", "%REQ(cookie)%"]
        );
    }

    #[test]
    fn a_target_must_be_outside_the_cluster() {
        let (backend, path) = Backend::outside("f", "https://api.example.com/v1/").unwrap();
        assert_eq!(
            (backend, path.as_str()),
            (
                Backend::Outside {
                    host: "api.example.com".into(),
                    port: 443,
                    tls: true
                },
                "/v1"
            )
        );
        for url in [
            "http://cart",
            "http://cart.other.svc",
            "http://a.b.svc.cluster.local",
            "http://10.0.0.1",
            "ftp://a.b",
            "http://u:secret@a.b",
        ] {
            assert!(
                !Backend::outside("f", url)
                    .unwrap_err()
                    .message
                    .contains("secret"),
                "{url}"
            );
        }
    }
}
