//! What the controllers would make of some manifests, worked out by their own decisions and with no cluster.

use std::collections::{BTreeMap, BTreeSet};

use api_types::*;
use apply_engine::preview;
use controller_kit::{Reader, Store};
use serde_json::Value;

use crate::{defaults, manifests::identity};

/// Starts the warning of a reference that does not resolve.
pub(crate) const LEFT_OUT: &str = "left out: ";

/// What one Release, Deployment or Endpoint puts on its plane.
#[derive(Debug, Default)]
pub struct Outcome {
    pub environment: String,
    pub objects: Vec<Value>,
}

#[derive(Debug, Default)]
pub struct Rendering {
    /// By the owner's kind, namespace and name.
    pub outcomes: BTreeMap<[String; 3], Outcome>,
    /// Each with the object that it is of.
    pub problems: Vec<([String; 3], Problem)>,
    pub warnings: Vec<([String; 3], String)>,
}

/// The manifests, after the defaults of each organization that they are in.
pub fn with_defaults(manifests: Vec<Value>) -> Vec<Value> {
    let organizations: BTreeSet<String> =
        manifests.iter().filter_map(|manifest| manifest["metadata"]["namespace"].as_str().map(String::from)).collect();
    let of = |organization: &String| {
        [defaults::of(organization), vec![defaults::plane(organization, DEFAULT, false, &Default::default())]].concat()
    };
    organizations.iter().flat_map(of).chain(manifests).collect()
}

pub struct Offline {
    pub store: Store,
    rendering: Rendering,
}

impl Offline {
    /// Of two manifests of one object, the later counts. Services and their likes get their Bindings.
    pub fn new(manifests: Vec<Value>) -> Self {
        let mut offline = Self { store: Store::of([]), rendering: Rendering::default() };
        manifests.into_iter().for_each(|manifest| offline.put(manifest));
        offline.bind::<ServiceSpec>();
        offline.bind::<WebApplicationSpec>();
        offline.bind::<ScheduledTaskSpec>();
        offline
    }

    pub fn put(&self, mut manifest: Value) {
        if manifest["metadata"].is_object() && manifest["metadata"]["uid"].is_null() {
            manifest["metadata"]["uid"] = identity(&manifest).join("/").into();
        }
        self.store.put(manifest);
    }

    /// Does `work` for each object of a kind, and notes what fails.
    fn each<S: Spec>(
        &mut self,
        work: impl Fn(&mut Self, &Reader, &hierarchy::Outline, &Object<S>) -> Result<(), Problem>,
    ) {
        for outline in self.store.outlines(S::KIND).iter().filter(|outline| !outline.deleting) {
            let read = Reader::detached(&self.store, &outline.namespace);
            let unreadable = || Problem::stalled("InvalidObject", "it can't be read as its kind");
            let done = outline
                .check_parents()
                .and_then(|()| work(self, &read, outline, &*read.get::<S>(&outline.name).ok_or_else(unreadable)?));
            self.rendering.problems.extend(done.err().map(|problem| (key(outline), problem)));
        }
    }

    fn bind<S: RunnableSpec>(&mut self) {
        self.each::<S>(|offline, read, outline, object| {
            let binding = component_controller::binding_of(read, object)?.to_value();
            offline.warn(outline, rules::port_cautions(&binding["spec"]));
            offline.put(binding);
            Ok(())
        });
    }

    fn release<S: BindingSpec>(&mut self) {
        self.each::<S>(|offline, read, outline, binding| {
            let current = read.get::<ReleaseSpec>(binding.name());
            if binding.spec.common().release_state == ReleaseState::Undeploy {
                let emptied = current.filter(|release| release.is_made_by(binding)).map(|release| Release {
                    spec: ReleaseSpec { resources: Vec::new(), ..release.spec.clone() },
                    ..Release::clone(&release)
                });
                emptied.into_iter().for_each(|release| offline.put(release.to_value()));
                return Ok(());
            }
            let plan = component_controller::plan(read, binding, current.as_deref())?;
            plan.release.into_iter().for_each(|release| offline.put(release.to_value()));
            offline.warn(
                outline,
                plan.notes.into_iter().chain(plan.left_out.iter().map(|problem| format!("{LEFT_OUT}{problem}"))),
            );
            Problem::join(plan.problems)
        });
    }

    fn warn(&mut self, about: &hierarchy::Outline, warnings: impl IntoIterator<Item = String>) {
        self.rendering.warnings.extend(warnings.into_iter().map(|warning| (key(about), warning)));
    }

    fn deliver(
        &mut self,
        profile: &apply_engine::Profile,
        owner: &hierarchy::Outline,
        delivery: &apply_engine::Delivery,
    ) -> Result<(), Problem> {
        let objects = preview(profile, &owner.namespace, &owner.name, delivery)?;
        self.rendering.outcomes.insert(key(owner), Outcome { environment: owner.lineage.environment.clone(), objects });
        Ok(())
    }

    pub fn render(mut self) -> Rendering {
        self.each::<DeploymentSpec>(|offline, read, outline, deployment| {
            let context = deployment_controller::Context::of(read, outline, deployment)?;
            let ((delivery, notes), wanted) = (context.delivery(read, false)?, context.endpoints(read)?);
            for old in read
                .list::<EndpointSpec>(&context.scope)
                .iter()
                .filter(|old| old.is_made_by(deployment) && wanted.iter().all(|new| new.name() != old.name()))
            {
                let mut going = Endpoint::clone(old);
                going.metadata.deletion_timestamp = Some(now());
                offline.put(going.to_value());
            }
            wanted.iter().for_each(|endpoint| offline.put(endpoint.to_value()));
            offline.warn(outline, notes);
            offline.deliver(&deployment_controller::PROFILE, outline, &delivery)
        });
        self.each::<EndpointSpec>(|offline, read, outline, endpoint| {
            let plan = endpoint_controller::plan(read, outline, endpoint, |_| true)?;
            offline.warn(outline, plan.notes);
            if let Some(status) = plan.status {
                // A connection finds an Endpoint's address in its status.
                let mut shown = endpoint.clone();
                shown.status.details.running.show(None, vec![status]);
                offline.put(shown.to_value());
                offline.deliver(&endpoint_controller::PROFILE, outline, &plan.delivery)?;
            }
            Problem::join(plan.problems)
        });
        self.release::<ServiceBindingSpec>();
        self.release::<WebApplicationBindingSpec>();
        self.release::<ScheduledTaskBindingSpec>();
        self.each::<ReleaseSpec>(|offline, read, outline, release| {
            offline.deliver(
                &release_controller::PROFILE,
                outline,
                &release_controller::Planner::default().delivery(read, release)?,
            )
        });
        self.rendering
    }
}

fn key(outline: &hierarchy::Outline) -> [String; 3] {
    [outline.kind.name().into(), outline.namespace.clone(), outline.name.clone()]
}
