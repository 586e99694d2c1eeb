//! The Endpoints that a Deployment's templates give.

use api_types::{Deployment, DeploymentSpec, Endpoint, EndpointSpec, EndpointTemplate, Kind, Problem, labels, names};
use controller_kit::{Cx, Reader};

use crate::Context;

impl Context {
    /// Each Endpoint as it should be.
    pub fn endpoints(&self, read: &Reader) -> Result<Vec<Endpoint>, Problem> {
        let mut endpoints: Vec<Endpoint> = Vec::new();
        for template in &self.templates {
            let name = names::name(&[self.deployment.name(), template.name()]);
            let current = read.get::<EndpointSpec>(&name);
            if endpoints.iter().any(|earlier| earlier.name() == name) {
                return Err(Problem::invalid(
                    "the artifact's endpointTemplates",
                    format!("{:?} is used twice; give each its own name", template.name()),
                ));
            }
            if current
                .as_ref()
                .is_some_and(|current| current.controller().is_some() && !current.is_made_by(&self.deployment))
            {
                return Err(Problem::waiting(
                    "EndpointConflict",
                    format!("Endpoint {name} is another Deployment's; rename the template"),
                ));
            }
            endpoints.push(self.endpoint(&name, template, current.as_deref()));
        }
        Ok(endpoints)
    }

    fn endpoint(&self, name: &str, template: &EndpointTemplate, current: Option<&Endpoint>) -> Endpoint {
        let (mut endpoint, from) =
            (Endpoint::made_by(&self.deployment, current, name, template.spec.clone()), &self.deployment.metadata);
        let is_older = |key: &str| labels::OLDER_SPELLINGS.iter().any(|(_, older)| *older == key);
        let inherited = from.labels.iter().flatten().chain(&template.metadata.labels).filter(|(key, _)| !is_older(key));
        endpoint.metadata.labels = Some(inherited.map(|(key, value)| (key.clone(), value.clone())).collect());
        let own = [
            (labels::ORGANIZATION, self.deployment.org()),
            (labels::DEPLOYMENT, &self.outline.logical_name),
            (labels::NAME, template.name()),
        ];
        endpoint.add_labels(self.outline.lineage.labels().chain(own));

        // Pavane's own annotations speak of the one object that has them.
        let is_ours = |key: &str| key.starts_with("pavane.dev/");
        let passes = |key: &str| {
            !is_ours(key)
                && !key.starts_with("kubectl.kubernetes.io/")
                && ![labels::DISPLAY_NAME, labels::DESCRIPTION].contains(&key)
        };
        let inherited = from.annotations.iter().flatten().filter(|(key, _)| passes(key));
        let annotations = endpoint.metadata.annotations.get_or_insert_default();
        annotations.retain(|key, _| is_ours(key));
        annotations.extend(
            inherited
                .chain(template.metadata.annotations.iter().filter(|(key, _)| !is_ours(key)))
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        endpoint.metadata.annotations.take_if(|annotations| annotations.is_empty());
        endpoint
    }
}

/// Makes the templates' Endpoints, and deletes those of templates that are gone.
pub async fn keep(cx: &Cx<DeploymentSpec>, context: &Context) -> Result<(), Problem> {
    let wanted = context.endpoints(cx)?;
    for endpoint in &wanted {
        cx.write.ensure(cx.get(endpoint.name()).as_deref(), endpoint).await?;
    }
    for endpoint in cx.list::<EndpointSpec>(&context.outline.lineage.track_scope()) {
        if endpoint.is_made_by(&context.deployment)
            && wanted.iter().all(|kept| kept.name() != endpoint.name())
            && let Some(outline) = cx.outline(Kind::Endpoint, endpoint.name())
        {
            cx.write.delete(&outline).await?;
        }
    }
    Ok(())
}

/// While the rest stays as it is, gives the Endpoints that exist any authentication that they have newly asked for.
pub async fn protect(cx: &Cx<DeploymentSpec>, context: &Context) -> Result<(), Problem> {
    for wanted in context.endpoints(cx).unwrap_or_default() {
        let levels = render::Level::of_endpoint(&wanted.spec);
        let asks = levels
            .iter()
            .flat_map(|(_, level)| &level.policies)
            .any(|policy| !["cors", "rate-limit"].contains(&policy.r#type.as_str()));
        if let Some(current) = cx.get::<EndpointSpec>(wanted.name()).filter(|_| asks) {
            let mut guarded = Endpoint::clone(&current);
            guarded.spec.network_visibilities = wanted.spec.network_visibilities;
            cx.write.ensure(Some(&current), &guarded).await?;
        }
    }
    Ok(())
}

/// Passes on the wish to leave the plane untouched.
pub async fn orphan(cx: &Cx<DeploymentSpec>, deployment: &Deployment) -> Result<(), Problem> {
    for current in cx.list::<EndpointSpec>(&cx.outline.lineage.stage_scope().deployment(deployment.logical_name())) {
        let mut orphaned = Endpoint::clone(&current);
        orphaned.set_annotation(labels::DELETION_POLICY, Some("orphan".into()));
        cx.write.ensure(Some(&current), &orphaned).await?;
    }
    Ok(())
}
