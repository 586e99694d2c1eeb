//! The one input that both flows fill in, and the steps from it to a plan for one target.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use api_types::{
    Allowance, Application, Connection, Container, Digests, EndpointStatus, Fate, Object, Owner,
    Preview, Problem, Reason, ReleaseState, Spec, VersionRecord, labels, names,
};
use hierarchy::{Groups, Pins, Target, View};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use render::{
    App, BuiltInType, Composed, Labels, Manifest, Names, Place, Port, Routing, groups_used,
    hooks::When, image,
};

use super::{
    closing, connections,
    history::{History, Horizon},
    rollout::{self, Staged},
    routes::Exposure,
    workload::{Workload, groups_in_use},
};
use crate::{
    revisions,
    takeover::Takeover,
    versions::{self, Asked, Step},
};

/// What a Binding or a Deployment asks for, before anything that it refers to is looked up. It holds nothing of a plane.
pub struct DeploymentInput<'a> {
    /// The project and the component, by the names that the object gives them.
    pub owner: Owner,
    /// The environment, by the name that the object gives it.
    pub environment: String,
    pub names: Names,
    /// Labels for each object, beside those of its place.
    pub labels: Labels,
    /// `Err` if nothing can be rendered. The routes are still worked out, so that they can close.
    pub class: Result<Class, Problem>,
    /// Its ComponentType and traits, if it has any.
    pub composed: Option<Composed>,
    pub containers: BTreeMap<String, Container>,
    /// The name of the main container.
    pub main: String,
    /// The containers whose image a Build made. A plane pulls those from its own registry.
    pub built: BTreeSet<String>,
    /// A Workload's connections. Those of `application` are laid over them.
    pub connections: BTreeMap<String, Connection>,
    /// What is promoted, with the environment's own settings merged over it.
    pub application: Application,
    pub ports: BTreeSet<Port>,
    /// The routes that go with the pods. Empty where they have owners of their own.
    pub exposure: Exposure,
    /// A hash of what a promotion carries; see [`content`].
    pub content: String,
    pub pinned_groups: Pins,
    /// The digests that the containers are pinned to, by their names in the pod.
    pub digests: Digests,
    pub state: ReleaseState,
    pub restarted_at: Option<String>,
    pub missing_values: MissingValues,
    pub history: History,
    /// The preview that this is for. Its connections lead to its own instances.
    pub preview: Option<&'a Preview>,
}

/// What runs the pods, and what they may ask for.
#[derive(Clone)]
pub struct Class {
    pub component_type: Arc<dyn BuiltInType>,
    pub allows: Allowance,
}

/// What becomes of a reference to a group or a key that does not exist.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingValues {
    /// It is left out, unless that takes away a value that runs.
    LeftOut,
    /// What runs stays as it is.
    Refused,
}

/// What the owner last asked of the plane.
#[derive(Default)]
pub struct Previous {
    pub objects: Vec<Manifest>,
    /// The ids of routes whose deletion was asked for, and may not have happened yet.
    pub closing: Vec<String>,
    /// What is kept of OpenChoreo's objects. Planning brings it up to date.
    pub takeover: Takeover,
}

/// What one target should have.
pub struct Plan {
    pub routing: Routing,
    /// `None` where it stays as it is.
    pub record: Option<VersionRecord>,
    /// `Err` if what runs must stay as it is, but for the routes that close.
    pub version: Result<Version, Problem>,
}

/// A version that can be sent to the plane.
pub struct Version {
    /// The objects at the present stage of a rollout.
    pub staged: Staged,
    /// A hash of the objects as they are when the rollout has ended.
    pub digest: String,
    /// The main image of the version that serves, or is the first to start.
    pub image: Option<String>,
    pub endpoints: Vec<EndpointStatus>,
    /// The ConfigurationGroups that were read.
    pub groups: Groups,
    /// References that have never resolved.
    pub left_out: Vec<Problem>,
    /// Fields that are accepted but not acted on.
    pub notes: Vec<String>,
}

/// A hash of what a promotion carries: `workload`, and `application` without its operating settings.
pub fn content(workload: &impl serde::Serialize, application: Option<&Application>) -> String {
    let mut application = application.cloned().unwrap_or_default();
    application.operate_like(&Application::default());
    names::digest(&serde_json::json!([workload, application]).to_string(), 10)
}

/// What an owner with this metadata asks for, as far as that is known with nothing rendered.
pub fn wish(metadata: &ObjectMeta, content: String, image: String) -> Asked {
    let note = |key| labels::get(&metadata.annotations, key).map(String::from);
    let rollback = note(labels::ROLLBACK).and_then(|generation| generation.parse().ok());
    Asked {
        content,
        image,
        author: note(labels::CHANGED_BY),
        rollback: rollback.filter(|generation| Some(*generation) == metadata.generation),
        rollback_cause: note(labels::ROLLED_BACK),
        turned_down: revisions::turned_down(metadata),
        ..Default::default()
    }
}

impl DeploymentInput<'_> {
    /// Plans the objects of one target. `maker` is the object that the input was read from, which owns the Rollout.
    pub fn plan<S: Spec>(
        &self,
        view: &View,
        target: &Target,
        maker: &Object<S>,
        previous: &mut Previous,
    ) -> Plan {
        let place = self.place(view, target);
        let mut routes = self.exposure.routes(view, &place);
        routes.keep_hosts(&mut previous.takeover.hosts);
        let mut routing = routes.routing(view, &place.labels(), &previous.objects);
        let of_a_type = self
            .composed
            .iter()
            .flat_map(|composed| render::unpublished(composed, &previous.objects));
        let unwanted = Vec::from_iter(self.exposure.unwanted.iter().cloned().chain(of_a_type));
        closing::unpublish(
            &mut routing,
            &unwanted,
            &previous.closing,
            &previous.objects,
        );

        let mut record = None;
        let version = Problem::join(routing.faults.clone()).and_then(|()| {
            let mut workload = self.render(view, &place)?;
            let Previous {
                objects: old,
                takeover,
                ..
            } = previous;
            let left_out = self.left_out(&workload, old)?;
            // A type may publish an endpoint whatever its visibility.
            routing
                .withheld
                .retain(|route| workload.rendered.objects.iter().all(|(id, _)| id != route));
            let record = record.insert(self.history.record());
            workload.identify(old, takeover);
            workload.pin(&self.digests, record, old, takeover)?;
            workload.choose_hooks(record, &self.history, old, takeover)?;
            let staged = self.stage(view, maker, &workload, &routing, old, record)?;
            let is_as_asked = self.history.horizon == Horizon::End
                || (workload.app.suspended && !staged.keeps_stable);
            Ok(Version {
                staged,
                digest: crate::desired_state::digest(&workload.with_routes(&routing)),
                image: if is_as_asked {
                    Some(workload.image())
                } else {
                    versions::shown(record).and_then(|version| version.image.clone())
                },
                endpoints: [
                    routes.statuses(&routing.withheld),
                    workload.rendered.endpoints,
                ]
                .concat(),
                left_out,
                groups: workload.groups,
                notes: workload.rendered.notes,
            })
        });
        Plan {
            version,
            record,
            routing,
        }
    }

    /// The objects of the present step, or of the change's end.
    fn stage<S: Spec>(
        &self,
        view: &View,
        maker: &Object<S>,
        workload: &Workload,
        routing: &Routing,
        old: &[Manifest],
        record: &mut VersionRecord,
    ) -> Result<Staged, Problem> {
        if self.history.horizon == Horizon::End {
            return Ok(Staged {
                objects: workload.with_routes(routing),
                ..Default::default()
            });
        }
        let (seen, step) = self.decide(maker, workload, record, old);
        let change = rollout::Change {
            workload,
            routing,
            old,
            history: &self.history,
            record,
            seen: &seen,
            step,
        };
        change.stage(view, maker, &self.owner, &self.environment)
    }

    /// Asks [`versions::decide`] about a workload.
    fn decide<S: Spec>(
        &self,
        maker: &Object<S>,
        workload: &Workload,
        record: &mut VersionRecord,
        old: &[Manifest],
    ) -> (versions::Seen, Step) {
        let asked = Asked {
            id: workload.id.clone(),
            settings: content(&(), Some(&self.application)),
            values: workload.groups.digest.clone(),
            digests: self.digests.clone(),
            needs_hook: workload.needs_hook(),
            has_steps: !workload.steps().is_empty(),
            is_suspended: workload.app.suspended,
            ..wish(&maker.metadata, self.content.clone(), workload.image())
        };
        let hook = workload.hook(When::PreDeploy).map(|job| job.name.as_str());
        let seen = self.history.seen(record, old, hook);
        let step = versions::decide(record, &asked, &seen);

        // A postDeploy starts only once the pods are healthy, and they serve even if it fails.
        let after = workload
            .hook(When::PostDeploy)
            .filter(|job| !job.has_succeeded);
        let has_begun = after
            .and_then(|job| self.history.job(&job.name))
            .is_some_and(|job| job.health_status.is_some());
        if has_begun
            && record
                .asked()
                .is_some_and(|last| last.fate == Fate::Starting)
        {
            versions::serve(record, &Digests::new());
        }
        (seen, step)
    }

    /// The component on one target.
    pub fn place(&self, view: &View, target: &Target) -> Place {
        super::routes::place(view, &self.owner, target)
    }

    /// Checks the class's limits, resolves connections and groups, and renders all but the routes.
    pub fn render<'p>(&self, view: &View, place: &'p Place) -> Result<Workload<'p>, Problem> {
        let class = self.class.clone()?;
        validation::allowance::check(&class.allows, &self.application, place)?;
        if let Some(composed) = &self.composed {
            validation::allowance::check_traits(&class.allows, &composed.composition.choice)?;
        }

        let project = &self.owner.project_name;
        let connections = connections::all(&self.connections, &self.application);
        let injected = connections::variables(
            view,
            project,
            &place.environment,
            &connections,
            self.preview,
        )?;
        let mut containers = self.containers.clone();
        for (name, container) in &mut containers {
            container.env.extend(injected.iter().cloned());
            if self.built.contains(name) {
                container.image =
                    image::in_registry(&container.image, &place.plane.registry.prefix);
            }
        }
        let used = groups_used(&containers, &self.application);
        let mut groups = view.groups(project, &place.environment, used, &self.pinned_groups);

        let app = App {
            place,
            names: self.names.clone(),
            labels: place
                .labels()
                .into_iter()
                .chain(self.labels.clone())
                .collect(),
            component_type: class.component_type,
            composed: self.composed.clone().map(|composed| {
                Arc::new(Composed {
                    connections: connections.clone(),
                    is_disposable: self.preview.is_some(),
                    ..composed
                })
            }),
            groups: groups_in_use(&groups),
            containers,
            main: self.main.clone(),
            application: self.application.clone(),
            ports: self.ports.clone(),
            suspended: self.state != ReleaseState::Active,
            restarted_at: self.restarted_at.clone(),
            hook_jobs: BTreeMap::new(),
            digests: Digests::new(),
        };
        let rendered = render::workload(&app)?;
        groups.digest.clone_from(&rendered.values);
        Ok(Workload {
            app,
            rendered,
            groups,
            databases: connections::databases(view, project, &place.environment, &connections),
            id: String::new(),
            hooks: Vec::new(),
        })
    }

    /// The references that the workload runs without. Fails if it may not.
    fn left_out(&self, workload: &Workload, old: &[Manifest]) -> Result<Vec<Problem>, Problem> {
        let mut left_out = Vec::new();
        let mut refused = Vec::new();
        for missing in &workload.rendered.missing {
            let problem = missing.problem.clone();
            if self.missing_values == MissingValues::Refused {
                refused.push(problem);
            } else if missing.takes_away(old, &workload.rendered.objects) {
                refused.push(problem.with_reason(Reason::InvalidConfiguration));
            } else {
                left_out.push(problem);
            }
        }
        Problem::join(refused)?;
        Ok(left_out)
    }
}
