//! A component's own domain: a Gateway of the public one's class that holds its certificate, and a redirect from HTTP.

use api_types::{Domain, DomainTls, FoundGateway, Problem, Reason, given, names};
use serde_json::Value;

use crate::{
    BasePath, Labels, Level, Manifest, Place, Route, RouteNames, acme,
    address::address,
    gateway::Dialect,
    manifest::with_spec,
    schemas::{
        CertificateSpec, Reference,
        gateway_api::{
            API_VERSION, AllowedRoutes, Filter, GatewaySpec, Listener, ListenerTls, Redirect,
            RouteSpec, Rule,
        },
    },
};

/// The Gateway and the certificate of a user's own host.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnDomain {
    gateway: String,
    tls: DomainTls,
}

impl OwnDomain {
    pub(crate) fn listener(&self, name: &'static str) -> Reference {
        Reference {
            section_name: Some(name),
            ..Reference::named(&self.gateway)
        }
    }

    fn is_by_acme(&self) -> bool {
        given(&self.tls.secret_ref).is_none() && self.tls.issuer_ref.is_none()
    }

    fn secret(&self) -> String {
        if self.is_by_acme() {
            return acme::name_for(&self.gateway);
        }
        given(&self.tls.secret_ref).unwrap_or(&self.gateway).into()
    }

    fn certificate(&self, host: &str) -> Option<CertificateSpec> {
        let issuer = self.tls.issuer_ref.as_ref()?;
        Some(CertificateSpec {
            secret_name: self.secret(),
            dns_names: vec![host.into()],
            issuer_ref: Reference {
                kind: Some(given(&issuer.kind).unwrap_or("ClusterIssuer").into()),
                ..Reference::named(&issuer.name)
            },
        })
    }

    fn gateway_spec(&self, place: &Place, host: &str, public: &FoundGateway) -> GatewaySpec {
        // The challenge's route is in the Gateways' namespace.
        let own = place.namespace();
        let challengers = AllowedRoutes::from_namespaces(&[&own, place.plane.gateway.namespace()]);
        gateway_spec(
            host,
            &self.secret(),
            public,
            self.is_by_acme().then_some(challengers),
        )
    }
}

/// A Gateway for one host, with the class and the ports of the `public` one.
pub(crate) fn gateway_spec(
    host: &str,
    secret: &str,
    public: &FoundGateway,
    on_http: Option<AllowedRoutes>,
) -> GatewaySpec {
    let https = Listener {
        name: "https",
        protocol: "HTTPS",
        hostname: host.into(),
        port: public.https_port.unwrap_or(443),
        tls: Some(ListenerTls {
            certificate_refs: vec![Reference::named(secret)],
        }),
        allowed_routes: None,
    };
    let http = Listener {
        name: "http",
        protocol: "HTTP",
        hostname: host.into(),
        port: public.http_port.unwrap_or(80),
        tls: None,
        allowed_routes: on_http,
    };
    GatewaySpec {
        gateway_class_name: public.class_name.clone(),
        listeners: vec![https, http],
    }
}

fn path_of(field: &str, domain: &Domain) -> Result<BasePath, Problem> {
    BasePath::parse(
        &format!("{field}.path"),
        domain.path.as_deref().unwrap_or_default(),
    )
}

/// What can never work among the domains of the application in `field`.
pub(crate) fn check(field: &str, domains: &[Domain]) -> Result<(), Problem> {
    for (index, domain) in domains.iter().enumerate() {
        let field = format!("{field}.domains[{index}]");
        let Domain { host, tls, .. } = domain;
        if !names::is_subdomain(host)
            || !host.contains('.')
            || host.parse::<std::net::IpAddr>().is_ok()
        {
            let cause = format!(
                "{host:?} is not a host; write one such as shop.example.com, in lower case"
            );
            return Err(Problem::invalid(format!("{field}.host"), cause));
        }
        if given(&tls.secret_ref).is_some() && tls.issuer_ref.is_some() {
            return Err(Problem::invalid(
                format!("{field}.tls"),
                "give only one of secretRef and issuerRef",
            ));
        }
        let path = path_of(&field, domain)?;
        for earlier in domains[..index]
            .iter()
            .filter(|earlier| earlier.host == *host)
        {
            if path_of(&field, earlier)? == path {
                return Err(Problem::invalid(
                    field,
                    format!("{host}{} is listed twice; remove one", path.as_str()),
                ));
            }
            if earlier.tls != *tls {
                return Err(Problem::invalid(
                    format!("{field}.tls"),
                    format!("{host} can have only one certificate"),
                ));
            }
        }
    }
    Ok(())
}

impl Place {
    fn check_allowed(&self, field: &str, host: &str) -> Result<(), Problem> {
        let is_below = |domain: &str| host.ends_with(&format!(".{}", domain.to_ascii_lowercase()));
        let allowed = &self.plane.gateway.allowed_domains;
        let is_granted = allowed.iter().any(|entry| {
            entry
                .domain
                .strip_prefix("*.")
                .map_or(entry.domain == host, is_below)
                && (entry.projects.is_empty() || entry.projects.contains(&self.project))
        });
        // A longer path on a generated host would take another component's requests.
        let is_open = allowed.is_empty() && !self.found.domains_restricted;
        if is_granted || (is_open && !self.generated_domains().into_iter().any(is_below)) {
            return Ok(());
        }
        let message = format!(
            "{field}.host: the project {} may not use {host}; ask for it in the DataPlane's spec.gateway.allowedDomains",
            self.project
        );
        Err(Problem::waiting(Reason::DomainNotAllowed, message))
    }
}

impl RouteNames {
    /// `owner` is the Binding or Endpoint.
    pub fn of_domain(owner: &str, domain: &Domain) -> Self {
        let path = path_of("", domain).unwrap_or_default();
        Self::alike(names::limited(
            63,
            &[owner, &domain.host, &names::digest(path.as_str(), 6)],
        ))
    }
}

impl Route {
    /// The same backend at one of `owner`'s own domains.
    pub fn on_domain(
        &self,
        place: &Place,
        owner: &str,
        field: &str,
        domain: &Domain,
    ) -> Result<Self, Problem> {
        place.check_allowed(field, &domain.host)?;
        let prefix = path_of(field, domain)?;
        if self.grpc && prefix != BasePath::default() {
            return Err(Problem::invalid(
                format!("{field}.path"),
                "gRPC needs a whole host",
            ));
        }
        if place
            .found_gateway(Level::Public)
            .is_none_or(|found| found.class_name.is_none())
        {
            return Err(match place.dialect(Level::Public) {
                Dialect::Unknown(problem) => problem,
                Dialect::Neither(cause) => Problem::waiting(Reason::GatewayUnsupported, cause),
                _ => Problem::waiting(
                    Reason::GatewayUnsupported,
                    "own domains need a newer environment-controller",
                ),
            });
        }
        let gateway = &place.plane.gateway;
        let port = if given(&gateway.scheme) == Some("http") {
            443
        } else {
            gateway.port.unwrap_or(443)
        };
        let is_websocket = self
            .address
            .scheme
            .as_ref()
            .is_some_and(|scheme| scheme.starts_with("ws"));
        Ok(Self {
            names: RouteNames::of_domain(owner, domain),
            address: address(
                Some(if is_websocket { "wss" } else { "https" }),
                &domain.host,
                port,
                &prefix,
            ),
            domain: Some(OwnDomain {
                gateway: names::limited(63, &[owner, &domain.host]),
                tls: domain.tls.clone(),
            }),
            prefix,
            ..self.clone()
        })
    }

    pub(crate) fn domain_objects(&self, place: &Place, labels: &Labels) -> Vec<Manifest> {
        let (Some(domain), Some(public)) = (&self.domain, place.found_gateway(Level::Public))
        else {
            return Vec::new();
        };
        let host = &self.address.host;
        let mut objects = Vec::new();
        if domain.is_by_acme() {
            objects.push(acme::certificate(&domain.gateway, host, labels));
        }
        if let Some(spec) = domain.certificate(host) {
            let mut certificate = with_spec(
                "cert-manager.io/v1",
                "Certificate",
                &domain.gateway,
                labels,
                spec,
            );
            // Only the domain's own Gateway listens for plain HTTP, so the challenge's route must go there.
            certificate["metadata"]["annotations"] = serde_json::json!({
                "acme.cert-manager.io/http01-parentrefkind": "Gateway",
                "acme.cert-manager.io/http01-parentrefname": domain.gateway,
            });
            objects.push(certificate);
        }
        objects.push(with_spec(
            API_VERSION,
            "Gateway",
            &domain.gateway,
            labels,
            domain.gateway_spec(place, host, public),
        ));
        if !self.grpc {
            let name = names::limited(63, &[&self.names.route, "redirect"]);
            objects.push(with_spec(
                API_VERSION,
                "HTTPRoute",
                &name,
                labels,
                self.redirect(domain),
            ));
        }
        let with_id = |object: Value| {
            let kind = api_types::text(&object["kind"]).to_lowercase();
            (
                format!("{}-{kind}", api_types::text(&object["metadata"]["name"])),
                object,
            )
        };
        objects.into_iter().map(with_id).collect()
    }

    fn redirect(&self, domain: &OwnDomain) -> RouteSpec {
        let port = self.address.port;
        let request_redirect = Redirect {
            scheme: "https",
            port: (port != 443).then_some(port),
            status_code: 301,
        };
        RouteSpec {
            parent_refs: vec![domain.listener("http")],
            hostnames: vec![self.address.host.clone()],
            rules: vec![Rule {
                matches: self.matches(),
                filters: Some(vec![Filter::RequestRedirect { request_redirect }]),
                ..Default::default()
            }],
        }
    }
}
