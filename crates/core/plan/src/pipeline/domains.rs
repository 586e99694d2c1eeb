//! Which of an environment's own domains are served, in both flows.

use api_types::{Domain, Problem, ProjectSpec, Reason, given, names};
use hierarchy::View;
use render::{Place, Route};

use crate::kinds;

/// A domain with the field that states it.
#[derive(Clone)]
pub struct OwnDomain {
    field: String,
    domain: Domain,
}

/// Each of an application's `domains`.
pub fn all(domains: &[Domain]) -> impl Iterator<Item = OwnDomain> {
    domains.iter().enumerate().map(|(index, domain)| OwnDomain {
        field: format!("application.domains[{index}]"),
        domain: domain.clone(),
    })
}

impl OwnDomain {
    /// The id of its route. `owner` is the name of the Binding or Endpoint.
    pub fn route_id(&self, owner: &str) -> String {
        render::RouteNames::of_domain(owner, &self.domain).route
    }
    /// The endpoint that it means, of those that are `public`.
    pub fn endpoint<'a>(&self, public: &'a [String]) -> Result<&'a str, Problem> {
        let cause = match (given(&self.domain.endpoint), public) {
            (None, [only]) => return Ok(only),
            (Some(name), _) if let Some(found) = public.iter().find(|found| **found == name) => {
                return Ok(found);
            }
            (_, []) => "the component has no public endpoint; expose one".into(),
            _ => format!("name one of the public endpoints: {}", public.join(", ")),
        };
        Err(Problem::invalid(format!("{}.endpoint", self.field), cause))
    }

    /// `public` is the endpoint's route at its generated address.
    pub fn route(
        &self,
        view: &View,
        place: &Place,
        owner: &str,
        public: &Route,
    ) -> Result<Route, Problem> {
        let route = public.on_domain(place, owner, &self.field, &self.domain)?;
        match given(&self.domain.tls.secret_ref) {
            Some(secret) => self.check_certificate(view, place, secret)?,
            None if self.domain.tls.issuer_ref.is_none() => self.check_issuing(place)?,
            None => {}
        }
        Ok(route)
    }

    fn check_issuing(&self, place: &Place) -> Result<(), Problem> {
        let served = &place.found.served_kinds;
        // A plane that comes from a file lists none.
        if served.is_empty() || served.contains(&kinds::ACME_CERTIFICATE.to_string()) {
            return Ok(());
        }
        let fix = "set acme.enabled in its chart data-plane, or give secretRef or issuerRef";
        let message = format!(
            "{}.tls: the plane gets no certificates by itself; {fix}",
            self.field
        );
        Err(Problem::waiting(Reason::GatewayUnsupported, message))
    }

    fn check_certificate(&self, view: &View, place: &Place, secret: &str) -> Result<(), Problem> {
        let project = view.named::<ProjectSpec>(&place.project)?;
        // One that comes from a file has no status to ask.
        if project.ready().is_none() {
            return Ok(());
        }
        let host = &self.domain.host;
        let mut records = project.status.details.certificates.iter();
        let (reason, cause) = match records
            .find(|record| record.name == secret && record.environment == place.environment)
        {
            None => (
                Reason::SecretNotFound,
                "does not exist, or lacks the project's label or the key tls.crt".into(),
            ),
            Some(record) if let Some(fault) = &record.fault => {
                (Reason::CertificateUnfit, format!("is unfit: {fault}"))
            }
            Some(record)
                if record
                    .hosts
                    .iter()
                    .any(|name| names::is_certified_by(host, name)) =>
            {
                return Ok(());
            }
            Some(record) => (
                Reason::CertificateUnfit,
                format!("is for [{}], and not for {host}", record.hosts.join(", ")),
            ),
        };
        Err(Problem::waiting(
            reason,
            format!("{}.tls.secretRef: Secret {secret:?} {cause}", self.field),
        ))
    }
}
