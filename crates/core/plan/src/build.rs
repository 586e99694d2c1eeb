//! A Build from a Component's `spec.build`.

use api_types::{Build, BuildSpec, Component, Revision};

/// `revision` takes the place of the Component's own. `None` if it has no `spec.build`.
pub fn build_of(component: &Component, name: &str, revision: Option<Revision>) -> Option<Build> {
    let mut source = component.spec.build.clone()?;
    source.repository.revision = revision.unwrap_or(source.repository.revision);
    let owner = component.owner_of_builds();
    Some(Build::new(
        component.org(),
        name,
        BuildSpec {
            owner,
            repository: source.repository,
            folder: None,
            template_ref: source.template_ref,
            args: source.args,
            secrets: source.secrets,
            workload: source.workload,
        },
    ))
}
