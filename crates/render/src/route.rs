//! Routes, and what becomes of one whose policy can't be rendered.

use api_types::{Address, EndpointType, Problem, given, labels, names};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::{
    BasePath, Labels, Level, Place, Resource,
    address::address,
    envoy, manifest,
    policy::{HeaderChanges, Policy},
};

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

#[derive(Clone, Debug, PartialEq)]
pub struct RouteNames {
    pub route: String,
    pub security: String,
    pub traffic: String,
}

impl RouteNames {
    pub fn of_api(binding: &str, api: &str, level: Level) -> Self {
        let name = |last: &[&str]| names::limited(63, &[&[binding, api, level.word()], last].concat());
        Self { route: name(&["httproute"]), security: name(&[]), traffic: name(&["btp"]) }
    }

    pub fn alike(name: String) -> Self {
        Self { route: name.clone(), security: name.clone(), traffic: name }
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
            let Some((_, last)) = host.rsplit_once('.') else { return true };
            let is_top_level = last.starts_with("xn--") || last.chars().all(|c| c.is_ascii_alphabetic());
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
            _ => Err(invalid("the host must be the domain name of a service outside the cluster")),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub names: RouteNames,
    pub level: Level,
    pub address: Address,
    grpc: bool,
    prefix: BasePath,
    /// What the prefix is rewritten to.
    served_at: BasePath,
    backend: Backend,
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
        let prefix = if grpc { BasePath::default() } else { base_path.below(&place.project, &place.component) };
        let address = gateway_address(place, r#type, &place.api_host(level, grpc)?, &prefix);
        Ok(Self { names, level, address, grpc, prefix, served_at: served_at.clone(), backend })
    }

    /// A route for a web application, which has a whole host.
    pub fn web(place: &Place, names: RouteNames, level: Level, backend: Backend) -> Result<Self, Problem> {
        let root = BasePath::default();
        let address = gateway_address(place, EndpointType::HTTP, &place.web_host(level)?, &root);
        Ok(Self { names, level, address, grpc: false, prefix: root.clone(), served_at: root, backend })
    }

    fn kind(&self) -> &'static str {
        if self.grpc { "GRPCRoute" } else { "HTTPRoute" }
    }

    fn objects(&self, place: &Place, labels: &Labels, policy: &Policy) -> Vec<Resource> {
        let (service, port, outside) = match &self.backend {
            Backend::Service { name, port } => (name.clone(), *port, None),
            Backend::Outside { host, port, .. } => {
                (names::service(63, &[&self.names.route]), i32::from(*port), Some(host))
            }
        };
        let path = (self.prefix != self.served_at)
            .then(|| json!({ "type": "ReplacePrefixMatch", "replacePrefixMatch": self.served_at.or_root() }));
        let rewrite = (!self.grpc && (path.is_some() || outside.is_some()))
            .then(|| json!({ "type": "URLRewrite", "urlRewrite": { "path": path, "hostname": outside } }));
        let filters = [
            rewrite,
            header_filter("Request", &policy.request_headers),
            header_filter("Response", &policy.response_headers),
        ];
        let rule = json!({
            "matches": (!self.grpc).then(|| json!([{ "path": { "type": "PathPrefix", "value": self.prefix.or_root() } }])),
            "filters": Some(Vec::from_iter(filters.into_iter().flatten())).filter(|filters| !filters.is_empty()),
            "backendRefs": [{ "name": service, "port": port }],
        });
        let parent = json!({ "name": place.gateway(self.level), "namespace": place.plane.gateway.namespace() });
        let spec = json!({ "parentRefs": [parent], "hostnames": [self.address.host], "rules": [rule] });
        let mut route = manifest(GATEWAY_API, self.kind(), &self.names.route, labels, json!({ "spec": spec }));
        if let Some(class) = &policy.class {
            route["metadata"]["annotations"] = json!({ labels::API_CLASS: class });
        }
        [self.outside_objects(&service, labels), vec![(self.names.route.clone(), route)]].concat()
    }

    /// Gateways don't route to an `ExternalName` Service, but do to one whose only endpoint is a name.
    fn outside_objects(&self, service: &str, labels: &Labels) -> Vec<Resource> {
        let Backend::Outside { host, port, tls } = &self.backend else { return Vec::new() };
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
            Some(("service", manifest("v1", "Service", service, labels, json!({ "spec": { "ports": ports } })))),
            Some(("slice", manifest("discovery.k8s.io/v1", "EndpointSlice", service, &slice_labels, slice))),
            tls.then(|| ("tls", manifest(GATEWAY_API, "BackendTLSPolicy", service, labels, verified))),
        ];
        objects.into_iter().flatten().map(|(what, object)| (format!("{service}-{what}"), object)).collect()
    }

    /// One of Envoy Gateway's policies for this route, unless it would say nothing.
    fn attach(&self, kind: &str, name: &str, labels: &Labels, spec: Value) -> Option<Resource> {
        let mut spec = Some(crate::tidy(spec)).filter(|spec| *spec != json!({}))?;
        spec["targetRefs"] =
            json!([{ "group": "gateway.networking.k8s.io", "kind": self.kind(), "name": self.names.route }]);
        let id = if name == self.names.route { format!("{name}-{}", kind.to_lowercase()) } else { name.into() };
        Some((id, manifest("gateway.envoyproxy.io/v1alpha1", kind, name, labels, json!({ "spec": spec }))))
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
    address(Some(scheme), host, place.plane.gateway.port.unwrap_or(if secure { 443 } else { 80 }), path)
}

fn header_filter(side: &str, changes: &HeaderChanges) -> Option<Value> {
    let listed = |items: Vec<Value>| Some(items).filter(|items| !items.is_empty());
    let pairs = |headers: &Labels| {
        listed(headers.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect())
    };
    let modifier = json!({ "add": pairs(&changes.add), "set": pairs(&changes.set), "remove": listed(changes.remove.iter().map(|name| json!(name)).collect()) });
    (*changes != HeaderChanges::default())
        .then(|| json!({ "type": format!("{side}HeaderModifier"), format!("{}HeaderModifier", side.to_lowercase()): modifier }))
}

/// One owner's routes with their policies.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    pub objects: Vec<Resource>,
    /// The policies that protect a route, each with that route's id. They apply even if something else has a fault.
    pub guards: Vec<(String, Resource)>,
    /// The ids of routes that may not be published, and why.
    pub withheld: Vec<String>,
    pub refusals: Vec<Problem>,
    /// While there are any, what runs must stay as it is.
    pub faults: Vec<Problem>,
    pub notes: Vec<String>,
}

impl Routing {
    pub fn add(&mut self, place: &Place, labels: &Labels, route: &Route, policy: &Policy) {
        self.notes.extend(policy.notes.iter().cloned());
        self.faults.extend(policy.faults.iter().cloned());
        let protection = match &policy.protection {
            Ok(protection) => protection,
            Err(problem) => return self.withhold(&route.names.route, problem.clone()),
        };
        let mut security = envoy::security(protection, &route.prefix);
        let protects = crate::tidy(security.clone()) != json!({});
        security["cors"] = json!(policy.cors.as_ref().map(envoy::cors));
        let security = route.attach("SecurityPolicy", &route.names.security, labels, security);
        let traffic =
            route.attach("BackendTrafficPolicy", &route.names.traffic, labels, envoy::traffic(policy, &route.prefix));
        self.guards.extend(security.clone().filter(|_| protects).map(|guard| (route.names.route.clone(), guard)));
        self.objects.extend(security.into_iter().chain(traffic).chain(route.objects(place, labels, policy)));
    }

    pub fn withhold(&mut self, route: &str, problem: Problem) {
        self.withheld.push(route.into());
        self.refusals.push(problem.within("a route is not published"));
    }

    /// Takes note of a route that can't be worked out at all. An earlier version of it may stay only if it is open.
    pub fn fail(&mut self, route: &str, policy: &Policy, problem: Problem) {
        if policy.protection.as_ref().map_or(true, |protection| *protection != Default::default()) {
            self.withheld.push(route.into());
        }
        self.faults.push(problem);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_must_be_outside_the_cluster() {
        let (backend, path) = Backend::outside("f", "https://api.example.com/v1/").unwrap();
        assert_eq!(
            (backend, path.as_str()),
            (Backend::Outside { host: "api.example.com".into(), port: 443, tls: true }, "/v1")
        );
        for url in [
            "http://cart",
            "http://cart.other.svc",
            "http://a.b.svc.cluster.local",
            "http://10.0.0.1",
            "ftp://a.b",
            "http://u:secret@a.b",
        ] {
            assert!(!Backend::outside("f", url).unwrap_err().message.contains("secret"), "{url}");
        }
    }
}
