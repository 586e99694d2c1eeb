//! What a deletion takes with it.

use api_types::Kind::{self, *};

use crate::{Outline, Scope};

/// Children that are deleted together.
#[derive(Clone, Debug, PartialEq)]
pub struct Brood {
    pub kinds: &'static [Kind],
    pub scope: Scope,
}

/// The children that refer to `parent` as `name`, in the order of their deletion. What makes an object goes before
/// that object, so that nothing is made again.
pub fn children(parent: &Outline, name: &str) -> Vec<Brood> {
    const BINDINGS: &[Kind] = &[ServiceBinding, WebApplicationBinding, ScheduledTaskBinding];
    const DEPLOYED: &[Kind] = &[Deployment, Endpoint, Release];
    let lineage = &parent.lineage;
    let (scope, waves): (Scope, &[&'static [Kind]]) = match parent.kind {
        Organization => {
            (Scope::organization(), &[&[Project], &[Component], &[Environment, Build], &[DataPlane, BuildPlane]])
        }
        DataPlane => (Scope::referring("spec", name), &[&[Environment]]),
        Environment => (Scope::environment(name), &[&[APIBinding], BINDINGS, DEPLOYED]),
        Project => (Scope::project(name), &[&[Component], BINDINGS, &[Deployment, Endpoint, Release, Build]]),
        Component => (
            Scope::component(&lineage.project, name),
            &[
                &[DeploymentTrack, Build, Service, WebApplication, ScheduledTask, API],
                &[Workload, ServiceBinding, WebApplicationBinding, ScheduledTaskBinding, DeployableArtifact],
                DEPLOYED,
            ],
        ),
        API => (Scope::referring("spec", name), &[&[APIBinding]]),
        DeploymentTrack => (lineage.component_scope().track(name), &[&[Build, DeployableArtifact, Deployment]]),
        DeployableArtifact => (lineage.track_scope().artifact(name), &[&[Deployment]]),
        Deployment => (lineage.stage_scope().deployment(name), &[&[Endpoint]]),
        _ => return Vec::new(),
    };
    waves.iter().map(|kinds| Brood { kinds, scope: scope.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use api_types::labels;
    use serde_json::json;

    use super::*;
    use crate::outline::tests::outline;

    fn is_child(parent: &Outline, child: &Outline) -> bool {
        let scopes = child.scopes();
        children(parent, &parent.logical_name)
            .iter()
            .any(|brood| brood.kinds.contains(&child.kind) && scopes.iter().any(|(_, scope)| *scope == brood.scope))
    }

    #[test]
    fn a_track_takes_its_own_deployments_and_not_those_of_a_namesake() {
        let under = |component| json!({ labels::PROJECT: "shop", labels::COMPONENT: component, labels::TRACK: "main" });
        let track = outline(DeploymentTrack, "main", under("cart"), json!({}));
        assert!(is_child(&track, &outline(Deployment, "d", under("cart"), json!({}))));
        assert!(!is_child(&track, &outline(Deployment, "d", under("web"), json!({}))));
    }

    #[test]
    fn a_plane_takes_the_environments_that_name_it_or_default_to_it() {
        let plane = outline(DataPlane, "default", json!({}), json!({}));
        assert!(is_child(&plane, &outline(Environment, "e", json!({}), json!({}))));
        assert!(!is_child(&plane, &outline(Environment, "e", json!({}), json!({ "dataPlaneRef": "other" }))));
    }
}
