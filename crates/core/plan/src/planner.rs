//! What a Release asks of which plane.

use api_types::{EnvironmentSpec, PlaneRef, Problem, Release, labels};
use hierarchy::{Target, View};
use validation::ReleaseLimits;

use crate::{DesiredState, ProjectNamespace};

/// Works out where a Release's objects go.
#[derive(Clone, Debug, Default)]
pub struct Planner {
    /// Where to look for an Environment that a Release's own namespace lacks.
    pub fallback: Option<String>,
}

impl Planner {
    /// The Release's target, and its project's namespace there.
    pub fn target(
        &self,
        view: &View,
        release: &Release,
    ) -> Result<(Target, ProjectNamespace), Problem> {
        let name = &release.spec.environment_name;
        let fallback = if view.named::<EnvironmentSpec>(name).is_err() {
            self.fallback.as_ref()
        } else {
            None
        };
        let target = fallback
            .map_or(view.clone(), |namespace| view.in_namespace(namespace))
            .main_target(name)?;
        let namespace = ProjectNamespace::new(
            release.org(),
            &view.project_name(&release.spec.owner.project_name),
            target.environment.logical_name(),
        );
        Ok((target, namespace))
    }

    /// The Release's plane, if that can be worked out.
    pub fn plane(&self, view: &View, release: &Release) -> Option<PlaneRef> {
        self.target(view, release)
            .ok()
            .map(|(target, _)| target.plane_ref())
    }

    /// What the plane must hold for a Release.
    pub fn desired_state(&self, view: &View, release: &Release) -> Result<DesiredState, Problem> {
        release.spec.check_limits()?;
        let (target, namespace) = self.target(view, release)?;
        let mut objects = release.spec.objects();
        // A controller marks the claims that it renders by their `deletionPolicy`.
        if release.controller().is_none() {
            for (_, object) in &mut objects {
                let is_a_claim =
                    object["kind"] == "PersistentVolumeClaim" && object["metadata"].is_object();
                if is_a_claim && validation::prune_mark(object) != Some("enabled") {
                    render::overlay(
                        &mut object["metadata"],
                        serde_json::json!({ "annotations": { labels::PRUNE: "disabled" } }),
                    );
                }
            }
        }
        Ok(DesiredState {
            plane: target.plane_ref(),
            own_namespaces: vec![namespace],
            confined: target
                .plane
                .spec
                .policy
                .as_ref()
                .is_some_and(|policy| policy.confine_to_project),
            objects,
            withheld: crate::pipeline::closing::withheld_by(release),
            ..Default::default()
        })
    }
}
