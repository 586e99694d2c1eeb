//! What the controllers would make of some manifests, worked out by their own plans and with no cluster.

use std::collections::BTreeMap;

use api_types::*;
use apply_engine::{preview, profiles};
use hierarchy::Summary;
use kube_cache::{Reader, Store};
use plan::{Horizon, Placement, promotion, upgrade};
use serde_json::Value;

use crate::{identity, suggestion};

/// What one Release, Deployment or Endpoint puts on its plane.
#[derive(Debug, Default)]
pub struct Delivered {
    pub environment: String,
    pub objects: Vec<Value>,
}

/// What the controllers would put on the planes.
#[derive(Debug, Default)]
pub struct Rendering {
    /// By the owner's kind, namespace and name.
    pub outcomes: BTreeMap<[String; 3], Delivered>,
    /// A hash of each owner's objects, and of each Binding's. A status has it once its controller has taken them up.
    pub digests: BTreeMap<[String; 3], String>,
    /// Each with the object that it is of.
    pub problems: Vec<([String; 3], Problem)>,
    pub warnings: Vec<([String; 3], String)>,
    /// The references that do not resolve. Each is among the warnings too.
    pub left_out: Vec<([String; 3], Problem)>,
}

impl Rendering {
    /// The warning for a reference that is left out.
    pub fn warning_of(left_out: &Problem) -> String {
        format!("left out: {left_out}")
    }
}

/// Manifests, on which the controllers' plans run with no cluster.
pub struct Offline {
    pub store: Store,
    rendering: Rendering,
}

impl Offline {
    /// Of two manifests of one object, the later counts. Services and their likes get their Bindings.
    pub fn new(manifests: Vec<Value>) -> Self {
        let mut offline = Self {
            store: Store::of([]),
            rendering: Rendering::default(),
        };
        for manifest in manifests
            .into_iter()
            .filter(|manifest| Kind::of(manifest) != Some(Kind::Rollout))
        {
            offline.put(manifest);
        }
        offline.upgrade();
        offline.bind::<ServiceSpec>();
        offline.bind::<WebApplicationSpec>();
        offline.bind::<ScheduledTaskSpec>();
        offline.each::<ComponentSpec>(|offline, read, summary, component| {
            let Some(runnable) = component.as_runnable() else {
                return Ok(());
            };
            offline.put_binding(
                read,
                summary,
                plan::binding_of_component(read, component, &runnable)?,
            );
            Ok(())
        });
        offline
    }

    /// Adds or replaces a manifest.
    pub fn put(&self, mut manifest: Value) {
        if manifest["metadata"].is_object() && manifest["metadata"]["uid"].is_null() {
            manifest["metadata"]["uid"] = identity(&manifest).join("/").into();
        }
        if let Ok(plane) = decode::<DataPlane>(&manifest)
            && Kind::of(&manifest) == Some(Kind::DataPlane)
            && plane.status.details.version.is_none()
        {
            manifest["status"]["gateways"] =
                serde_json::json!(render::gateway::assumed(&plane.spec));
        }
        self.store.put(manifest);
    }

    /// Makes the edits that the controllers would make to objects of an earlier format.
    fn upgrade(&mut self) {
        self.upgrade_with::<ServiceBindingSpec>(|read, _, binding| {
            upgrade::of_binding(read, binding)
        });
        self.upgrade_with::<WebApplicationBindingSpec>(|read, _, binding| {
            upgrade::of_binding(read, binding)
        });
        self.upgrade_with::<DeploymentSpec>(|read, summary, _| {
            upgrade::of_deployment(read, summary)
        });
        self.upgrade_with::<EndpointSpec>(|_, _, endpoint| {
            upgrade::of_endpoint(endpoint).into_iter().collect()
        });
    }

    fn upgrade_with<S: Spec>(
        &mut self,
        edits: impl Fn(&Reader, &Summary, &Object<S>) -> Vec<upgrade::Edit>,
    ) {
        for summary in self.store.summaries(S::KIND) {
            let read = Reader::detached(&self.store, &summary.namespace);
            let needed = read
                .full_object::<S>(&summary)
                .map(|object| edits(&read, &summary, &object));
            for edit in needed.into_iter().flatten() {
                self.put(edit.wanted);
            }
        }
    }

    /// Does `work` for each object of a kind, and notes what fails.
    fn each<S: Spec>(
        &mut self,
        work: impl Fn(&mut Self, &Reader, &Summary, &Object<S>) -> Result<(), Problem>,
    ) {
        for summary in self
            .store
            .summaries(S::KIND)
            .iter()
            .filter(|summary| !summary.deleting)
        {
            let read = Reader::detached(&self.store, &summary.namespace);
            let unreadable =
                || Problem::stalled(Reason::InvalidObject, "it can't be read as its kind");
            let done = summary.check_parents().and_then(|()| {
                work(
                    self,
                    &read,
                    summary,
                    &*read.get::<S>(&summary.name).ok_or_else(unreadable)?,
                )
            });
            self.rendering
                .problems
                .extend(done.err().map(|problem| (key(summary), problem)));
        }
    }

    fn bind<S: RunnableSpec>(&mut self) {
        self.each::<S>(|offline, read, summary, object| {
            offline.put_binding(read, summary, plan::binding_of(read, object)?);
            Ok(())
        });
    }

    fn put_binding<S: BindingSpec>(
        &mut self,
        read: &Reader,
        maker: &Summary,
        mut binding: Object<S>,
    ) {
        if let Some(stored) = read.get::<S>(binding.name()) {
            binding.status = stored.status.clone();
            binding.metadata.generation = stored
                .metadata
                .generation
                .map(|generation| generation + i64::from(stored.spec != binding.spec));
        }
        let binding = binding.to_value();
        self.warn(maker, validation::port_cautions(&binding["spec"]));
        self.put(binding);
    }

    fn release<S: BindingSpec>(&mut self) {
        self.each::<S>(|offline, read, summary, binding| {
            let current = read.get::<ReleaseSpec>(binding.name());
            if binding.spec.common().release_state == ReleaseState::Undeploy {
                let emptied =
                    current
                        .filter(|release| release.is_made_by(binding))
                        .map(|release| Release {
                            spec: ReleaseSpec {
                                resources: Vec::new(),
                                ..release.spec.clone()
                            },
                            ..Release::clone(&release)
                        });
                if let Some(release) = emptied {
                    offline.put(release.to_value());
                }
                return Ok(());
            }
            // What is shown is where a change ends, and not its canary's first step.
            let plan = plan::release_at(read, binding, current.as_deref(), Horizon::End)?;
            offline
                .rendering
                .digests
                .extend(plan.digest.map(|digest| (key(summary), digest)));
            if let Some(release) = plan.release {
                offline.put(release.to_value());
            }
            offline.warn(
                summary,
                plan.notes
                    .into_iter()
                    .chain(plan.left_out.iter().map(Rendering::warning_of)),
            );
            offline.rendering.left_out.extend(
                plan.left_out
                    .into_iter()
                    .map(|problem| (key(summary), problem)),
            );
            Problem::join(plan.problems)
        });
    }

    fn warn(&mut self, about: &Summary, warnings: impl IntoIterator<Item = String>) {
        self.rendering
            .warnings
            .extend(warnings.into_iter().map(|warning| (key(about), warning)));
    }

    fn deliver(
        &mut self,
        profile: &apply_engine::Profile,
        owner: &Summary,
        desired_state: &apply_engine::DesiredState,
    ) -> Result<(), Problem> {
        let objects = preview(profile, &owner.namespace, &owner.name, desired_state)?;
        self.rendering.outcomes.insert(
            key(owner),
            Delivered {
                environment: owner.lineage.environment.clone(),
                objects,
            },
        );
        self.rendering
            .digests
            .insert(key(owner), desired_state.digest());
        Ok(())
    }

    /// Puts each component that is not in this environment there, as a promotion would. Gives each name that the
    /// environment answers to, after its organization.
    pub fn promote_all(&self, environment: &str) -> anyhow::Result<Vec<[String; 2]>> {
        let known = self.store.summaries(Kind::Environment);
        let mut names = Vec::new();
        for found in &known {
            let read = Reader::detached(&self.store, &found.namespace);
            let own = read.names_of(found);
            if own.contains(&environment) {
                names.extend(
                    own.into_iter()
                        .map(|name| [found.namespace.clone(), name.into()]),
                );
            }
        }
        if names.is_empty() {
            anyhow::bail!(
                "--env: Environment {environment:?} is neither in the files nor a default{}",
                suggestion(environment, known.iter().map(|found| found.name.as_str()))
            );
        }
        for source in Kind::PLACEMENTS
            .into_iter()
            .flat_map(|kind| self.store.summaries(kind))
        {
            let read = Reader::detached(&self.store, &source.namespace);
            let mut there = names
                .iter()
                .filter(|[namespace, _]| *namespace == source.namespace)
                .flat_map(|[_, name]| {
                    read.summaries(source.kind, &source.lineage.component_scope().within(name))
                });
            if there.all(|found| found.lineage.track != source.lineage.track)
                && let Some(placement) = Placement::of(&read, &source)
            {
                self.put(promotion::promoted(&source, &placement, None, environment).to_value());
            }
        }
        Ok(names)
    }

    /// Each instance counts as healthy, so that its consumers are rendered.
    fn provision(&mut self) {
        self.each::<ResourceSpec>(|offline, read, _, resource| {
            let mut provisioned = resource.clone();
            let environments = plan::resource::environments(read, resource);
            let stored = &resource.status.details;
            let instance = |name: &String| ResourceInstance {
                data_id: stored
                    .instance(name)
                    .and_then(|stored| stored.data_id.clone()),
                environment: name.clone(),
                provisioned: true,
                cause: None,
            };
            provisioned.status.details.instances = environments.iter().map(instance).collect();
            offline.put(provisioned.to_value());
            environments.iter().try_for_each(|environment| {
                let current =
                    read.get::<ReleaseSpec>(&plan::resource::release_name(resource, environment));
                let release =
                    plan::resource::release(read, resource, environment, current.as_deref())?;
                if let Some(release) = release {
                    offline.put(release.to_value());
                }
                Ok(())
            })
        });
    }

    /// Plans every object.
    pub fn render(mut self) -> Rendering {
        self.provision();
        self.each::<DeploymentSpec>(|offline, read, summary, deployment| {
            // What is shown is where a change ends, and not its canary's first step.
            let mut settled = deployment.clone();
            settled.status.details.trial = None;
            offline.put(settled.to_value());
            let plan = plan::DeploymentPlan::resolve(read, &Default::default(), summary, &settled)?;
            let plan::NextState {
                desired_state,
                notes,
                ..
            } = plan.state_at(read, false, Horizon::End, &mut None)?;
            let wanted = plan.endpoints(read)?;
            for old in plan.stale_endpoints(read, &wanted) {
                let mut going = Endpoint::clone(&old);
                going.metadata.deletion_timestamp = Some(now());
                offline.put(going.to_value());
            }
            for endpoint in &wanted {
                offline.put(endpoint.to_value());
            }
            plan.check_domains(read)?;
            offline.warn(summary, notes);
            offline.deliver(&profiles::DEPLOYMENTS, summary, &desired_state)
        });
        self.each::<EndpointSpec>(|offline, read, summary, endpoint| {
            let plan = plan::routes_of(read, summary, endpoint, |_| true)?;
            offline.warn(summary, plan.notes);
            if let Some(status) = plan.status {
                // A connection finds an Endpoint's address in its status.
                let mut shown = endpoint.clone();
                shown.status.details.running.show(None, vec![status]);
                shown
                    .status
                    .details
                    .running
                    .hide_addresses(&endpoint.status.details.inventory.taken_addresses);
                offline.put(shown.to_value());
                offline.deliver(&profiles::ENDPOINTS, summary, &plan.desired_state)?;
            }
            Problem::join(plan.problems)
        });
        self.release::<ServiceBindingSpec>();
        self.release::<WebApplicationBindingSpec>();
        self.release::<ScheduledTaskBindingSpec>();
        self.release::<ComponentBindingSpec>();
        self.each::<ReleaseSpec>(|offline, read, summary, release| {
            offline.deliver(
                &profiles::RELEASES,
                summary,
                &plan::Planner::default().desired_state(read, release)?,
            )
        });
        self.rendering
    }
}

pub(crate) fn key(summary: &Summary) -> [String; 3] {
    [
        summary.kind.name().into(),
        summary.namespace.clone(),
        summary.name.clone(),
    ]
}
