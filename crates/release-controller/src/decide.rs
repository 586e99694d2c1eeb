//! What a Release asks of which plane. Pure.

use api_types::{EnvironmentSpec, PlaneRef, Problem, Release, labels};
use apply_engine::{Delivery, Home};
use controller_kit::{Reader, Stage};
use rules::ReleaseLimits;

#[derive(Clone, Debug, Default)]
pub struct Planner {
    pub fallback: Option<String>,
}

impl Planner {
    pub(crate) fn destination(&self, read: &Reader, release: &Release) -> Result<(Stage, Home), Problem> {
        let name = &release.spec.environment_name;
        let fallback = self.fallback.as_ref().filter(|_| read.named::<EnvironmentSpec>(name).is_err());
        let stage = fallback.map_or(read.clone(), |namespace| read.in_namespace(namespace)).stage(name)?;
        let home = Home::new(
            release.org(),
            &read.project_name(&release.spec.owner.project_name),
            stage.environment.logical_name(),
        );
        Ok((stage, home))
    }

    pub(crate) fn plane(&self, read: &Reader, release: &Release) -> Option<PlaneRef> {
        self.destination(read, release).ok().map(|(stage, _)| stage.plane_ref())
    }

    pub fn delivery(&self, read: &Reader, release: &Release) -> Result<Delivery, Problem> {
        release.spec.check_limits()?;
        let (stage, home) = self.destination(read, release)?;
        Ok(Delivery {
            plane: stage.plane_ref(),
            homes: vec![home],
            confined: stage.plane.spec.policy.as_ref().is_some_and(|policy| policy.confine_to_project),
            objects: release.spec.objects(),
            withheld: release
                .annotation(labels::WITHHELD)
                .and_then(|ids| serde_json::from_str(ids).ok())
                .unwrap_or_default(),
            ..Default::default()
        })
    }
}
