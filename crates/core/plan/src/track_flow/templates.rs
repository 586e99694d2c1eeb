//! The Endpoints that a Deployment's templates give.

use api_types::{Endpoint, EndpointSpec, EndpointTemplate, Problem, Reason, ReleaseState, labels};
use hierarchy::View;

use super::{
    deployment::{DeploymentPlan, own_settings},
    endpoint::endpoint_of,
};
use crate::pipeline::{closing, domains};

impl DeploymentPlan {
    /// Each Endpoint as it should be.
    pub fn endpoints(&self, view: &View) -> Result<Vec<Endpoint>, Problem> {
        let mut endpoints: Vec<Endpoint> = Vec::new();
        for template in &self.templates {
            let name = self.endpoint_name(template);
            let current = view.get::<EndpointSpec>(&name);
            if endpoints.iter().any(|earlier| earlier.name() == name) {
                return Err(Problem::invalid(
                    "the artifact's endpointTemplates",
                    format!(
                        "{:?} is used twice; give each its own name",
                        template.name()
                    ),
                ));
            }
            if current.as_ref().is_some_and(|current| {
                current.controller().is_some() && !current.is_made_by(&self.deployment)
            }) {
                return Err(Problem::waiting(
                    Reason::EndpointConflict,
                    format!("Endpoint {name} is another Deployment's; rename the template"),
                ));
            }
            endpoints.push(self.endpoint(&name, template, current.as_deref()));
        }
        Ok(endpoints)
    }

    /// Refuses a domain that leads to none of its Endpoints. Each Endpoint reports on those that lead to it.
    pub fn check_domains(&self, view: &View) -> Result<(), Problem> {
        if self.state == ReleaseState::Undeploy {
            return Ok(());
        }
        let all = own_settings(view, &self.summary, &self.deployment)
            .application
            .domains;
        let unmet =
            domains::all(&all).filter_map(|domain| endpoint_of(view, &self.summary, &domain).err());
        Problem::join(unmet.collect())
    }

    /// The Endpoints that it made for templates that are gone.
    pub fn stale_endpoints(
        &self,
        view: &View,
        wanted: &[Endpoint],
    ) -> Vec<std::sync::Arc<Endpoint>> {
        let mut stale = view.list::<EndpointSpec>(&self.summary.lineage.track_scope());
        stale.retain(|found| {
            found.is_made_by(&self.deployment)
                && wanted.iter().all(|kept| kept.name() != found.name())
        });
        stale
    }

    /// While the old version must stay: each Endpoint that exists and has asked for protection or dropped a level, with
    /// only that changed.
    pub fn protected_endpoints(&self, view: &View) -> Vec<Endpoint> {
        let protected = |wanted: Endpoint| {
            let mut endpoint = Endpoint::clone(&*view.get::<EndpointSpec>(wanted.name())?);
            let closes = closing::asks_for_protection(&wanted.spec)
                || closing::drops_a_level(&endpoint.spec, &wanted.spec);
            endpoint.spec.network_visibilities = wanted.spec.network_visibilities;
            closes.then_some(endpoint)
        };
        self.endpoints(view)
            .unwrap_or_default()
            .into_iter()
            .filter_map(protected)
            .collect()
    }

    fn endpoint(
        &self,
        name: &str,
        template: &EndpointTemplate,
        current: Option<&Endpoint>,
    ) -> Endpoint {
        let mut endpoint =
            Endpoint::made_by(&self.deployment, current, name, template.spec.clone());
        let from = &self.deployment.metadata;
        let is_older = |key: &str| {
            labels::OLDER_SPELLINGS
                .iter()
                .any(|(_, older)| *older == key)
        };
        let inherited = from
            .labels
            .iter()
            .flatten()
            .chain(&template.metadata.labels)
            .filter(|(key, _)| !is_older(key));
        endpoint.metadata.labels = Some(
            inherited
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        );
        let own = [
            (labels::ORGANIZATION, self.deployment.org()),
            (labels::DEPLOYMENT, &self.summary.logical_name),
            (labels::NAME, template.name()),
        ];
        endpoint.add_labels(self.summary.lineage.labels().chain(own));

        // Pavane's own annotations speak of the one object that has them.
        let is_ours = |key: &str| key.starts_with("pavane.dev/");
        let passes = |key: &str| {
            !is_ours(key)
                && !key.starts_with("kubectl.kubernetes.io/")
                && ![labels::DISPLAY_NAME, labels::DESCRIPTION].contains(&key)
        };
        let inherited = from
            .annotations
            .iter()
            .flatten()
            .filter(|(key, _)| passes(key));
        let annotations = endpoint.metadata.annotations.get_or_insert_default();
        annotations.retain(|key, _| is_ours(key));
        annotations.extend(
            inherited
                .chain(
                    template
                        .metadata
                        .annotations
                        .iter()
                        .filter(|(key, _)| !is_ours(key)),
                )
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        endpoint
            .metadata
            .annotations
            .take_if(|annotations| annotations.is_empty());
        endpoint
    }
}
