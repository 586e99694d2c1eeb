//! What a deletion takes with it.

use api_types::Kind::{self, *};

use crate::{Scope, Summary};

/// Children that are deleted together.
#[derive(Clone, Debug, PartialEq)]
pub struct Children {
    pub kinds: &'static [Kind],
    pub scope: Scope,
}

const BINDINGS: &[Kind] = &Kind::BINDINGS;
const DEPLOYED: &[Kind] = &[Deployment, Endpoint, Release];
const OF_A_COMPONENT: &[&[Kind]] = &[
    &[
        DeploymentTrack,
        Build,
        Service,
        WebApplication,
        ScheduledTask,
        API,
    ],
    &[
        Workload,
        ServiceBinding,
        WebApplicationBinding,
        ScheduledTaskBinding,
        ComponentBinding,
    ],
    DEPLOYED,
    &[DeployableArtifact, ComponentSettings],
];

/// The children that refer to `parent` as `name`, in the order of their deletion. What makes an object goes before
/// that object, so that nothing is made again, and what uses an object goes no later than it, since that waits.
pub fn children(parent: &Summary, name: &str) -> Vec<Children> {
    let lineage = &parent.lineage;
    let (scope, waves): (Scope, &[&'static [Kind]]) = match parent.kind {
        Organization => (
            Scope::organization(),
            &[
                &[Project],
                &[Component],
                &[Environment, Build],
                &[DataPlane, BuildPlane],
            ],
        ),
        DataPlane => (Scope::referring("spec", name), &[&[Environment]]),
        Environment => (
            Scope::environment(name),
            &[&[APIBinding], BINDINGS, DEPLOYED],
        ),
        Project => (
            Scope::project(name),
            &[
                &[Component],
                BINDINGS,
                &[Deployment],
                &[Resource, Promotion, Backup, Restore],
                &[Endpoint, Release, Build],
            ],
        ),
        Component => (Scope::component(&lineage.project, name), OF_A_COMPONENT),
        API => (Scope::referring("spec", name), &[&[APIBinding]]),
        DeploymentTrack => (
            lineage.component_scope().track(name),
            &[&[Build, DeployableArtifact, Deployment]],
        ),
        Deployment => (lineage.environment_scope().deployment(name), &[&[Endpoint]]),
        _ => return Vec::new(),
    };
    waves
        .iter()
        .map(|kinds| Children {
            kinds,
            scope: scope.clone(),
        })
        .collect()
}
