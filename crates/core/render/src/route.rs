//! A route: an address, and the backend that answers there.

use api_types::{Address, EndpointType, Problem, given, labels, names};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::{
    BasePath, Labels, Level, Place, Resource,
    address::address,
    domain::OwnDomain,
    gateway::Dialect,
    manifest,
    policy::{HeaderChanges, Policy},
};

pub(crate) const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

#[derive(Clone, Debug, PartialEq)]
pub struct RouteNames {
    pub route: String,
    pub security: String,
    pub traffic: String,
}

impl RouteNames {
    pub fn of_api(binding: &str, api: &str, level: Level) -> Self {
        let name =
            |last: &[&str]| names::limited(63, &[&[binding, api, level.word()], last].concat());
        Self {
            route: name(&["httproute"]),
            security: name(&[]),
            traffic: name(&["btp"]),
        }
    }

    pub fn alike(name: String) -> Self {
        Self {
            route: name.clone(),
            security: name.clone(),
            traffic: name,
        }
    }
}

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

    pub(crate) fn matches(&self) -> Option<Value> {
        (!self.grpc)
            .then(|| json!([{ "path": { "type": "PathPrefix", "value": self.prefix.or_root() } }]))
    }

    /// The route comes last. `attached` are the filters that its policies need.
    pub(crate) fn objects(
        &self,
        place: &Place,
        labels: &Labels,
        policy: &Policy,
        attached: Vec<Value>,
    ) -> Vec<Resource> {
        let (service, port, outside) = match &self.backend {
            Backend::Service { name, port } => (name.clone(), *port, None),
            Backend::Outside { host, port, .. } => (
                names::service(63, &[&self.names.route]),
                i32::from(*port),
                Some(host),
            ),
        };
        let path = (self.prefix != self.served_at)
            .then(|| json!({ "type": "ReplacePrefixMatch", "replacePrefixMatch": self.served_at.or_root() }));
        let rewrite = (!self.grpc && (path.is_some() || outside.is_some())).then(
            || json!({ "type": "URLRewrite", "urlRewrite": { "path": path, "hostname": outside } }),
        );
        let is_envoy = place.dialect(self.level) == Dialect::Envoy;
        let headers = [
            ("Request", &policy.request_headers),
            ("Response", &policy.response_headers),
        ];
        let headers = headers
            .into_iter()
            .filter_map(|(side, changes)| header_filter(side, changes, is_envoy));
        let filters = Vec::from_iter(rewrite.into_iter().chain(attached).chain(headers));
        let rule = json!({
            "matches": self.matches(),
            "filters": (!filters.is_empty()).then_some(filters),
            "timeouts": if self.grpc { None } else { self.timeout.as_ref().map(|timeout| json!({ "request": timeout })) },
            "backendRefs": [{ "name": service, "port": port }],
        });
        let parent = match &self.domain {
            Some(domain) => domain.listener("https"),
            None => {
                json!({ "name": place.gateway(self.level), "namespace": place.plane.gateway.namespace() })
            }
        };
        let hosts = Vec::from_iter([&self.address.host].into_iter().chain(&self.aliases));
        let spec = json!({ "parentRefs": [parent], "hostnames": hosts, "rules": [rule] });
        let mut route = manifest(
            GATEWAY_API,
            self.kind(),
            &self.names.route,
            labels,
            json!({ "spec": spec }),
        );
        if let Some(class) = &policy.class {
            route["metadata"]["annotations"] = json!({ labels::API_CLASS: class });
        }
        [
            self.outside_objects(&service, labels),
            vec![(self.names.route.clone(), route)],
        ]
        .concat()
    }

    /// Gateways don't route to an `ExternalName` Service, but do to one whose only endpoint is a name.
    fn outside_objects(&self, service: &str, labels: &Labels) -> Vec<Resource> {
        let Backend::Outside { host, port, tls } = &self.backend else {
            return Vec::new();
        };
        let ports = json!([{ "name": "target", "port": port, "protocol": "TCP" }]);
        let mut slice_labels = labels.clone();
        slice_labels.extend(labels::of([
            ("kubernetes.io/service-name", service),
            ("endpointslice.kubernetes.io/managed-by", "pavane.dev"),
        ]));
        let slice = json!({ "addressType": "FQDN", "ports": ports, "endpoints": [{ "addresses": [host], "conditions": { "ready": true } }] });
        let verified = json!({ "spec": {
            "targetRefs": [{ "group": "", "kind": "Service", "name": service }],
            "validation": { "hostname": host, "wellKnownCACertificates": "System" },
        } });
        let objects = [
            Some((
                "service",
                manifest(
                    "v1",
                    "Service",
                    service,
                    labels,
                    json!({ "spec": { "ports": ports } }),
                ),
            )),
            Some((
                "slice",
                manifest(
                    "discovery.k8s.io/v1",
                    "EndpointSlice",
                    service,
                    &slice_labels,
                    slice,
                ),
            )),
            tls.then(|| {
                (
                    "tls",
                    manifest(GATEWAY_API, "BackendTLSPolicy", service, labels, verified),
                )
            }),
        ];
        objects
            .into_iter()
            .flatten()
            .map(|(what, object)| (format!("{service}-{what}"), object))
            .collect()
    }

    /// This route, as a policy's `targetRefs`.
    pub(crate) fn as_targets(&self) -> Value {
        json!([{ "group": "gateway.networking.k8s.io", "kind": self.kind(), "name": self.names.route }])
    }
}

fn gateway_address(place: &Place, r#type: EndpointType, host: &str, path: &BasePath) -> Address {
    let secure = given(&place.plane.gateway.scheme) != Some("http");
    let scheme = match (r#type, secure) {
        (EndpointType::Websocket, true) => "wss",
        (EndpointType::Websocket, false) => "ws",
        (_, true) => "https",
        (_, false) => "http",
    };
    address(
        Some(scheme),
        host,
        place
            .plane
            .gateway
            .port
            .unwrap_or(if secure { 443 } else { 80 }),
        path,
    )
}

fn header_filter(side: &str, changes: &HeaderChanges, is_envoy: bool) -> Option<Value> {
    // Envoy reads `%NAME%` in a header's value as a command.
    let as_text = |value: &String| {
        if is_envoy {
            value.replace('%', "%%")
        } else {
            value.clone()
        }
    };
    let listed = |items: Vec<Value>| Some(items).filter(|items| !items.is_empty());
    let pairs = |headers: &Labels| {
        listed(
            headers
                .iter()
                .map(|(name, value)| json!({ "name": name, "value": as_text(value) }))
                .collect(),
        )
    };
    let modifier = json!({ "add": pairs(&changes.add), "set": pairs(&changes.set), "remove": listed(changes.remove.iter().map(|name| json!(name)).collect()) });
    (*changes != HeaderChanges::default())
        .then(|| json!({ "type": format!("{side}HeaderModifier"), format!("{}HeaderModifier", side.to_lowercase()): modifier }))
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
            header_filter("Request", &changes, is_envoy).unwrap()["requestHeaderModifier"]["set"][0]
                ["value"]
                .take()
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
