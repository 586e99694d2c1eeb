//! A pull request's version of a component: the first environment's Binding, under another name and with another image.
//!
//! It runs code that nobody has merged, so it gets databases of its own, and nothing that production has.

use std::collections::BTreeSet;

use api_types::{
    Application, Binding, Connection, DeletionPolicy, Object, Owner, Preview, Problem, ProjectSpec,
    Reason, Release, ReleaseResource, ReleaseSpec, ResourceSpec, Running, WorkloadTemplate, given,
    labels, names,
};
use hierarchy::{Scope, View};
use validation::{Instance, ReleaseLimits};

use super::input;
use crate::{
    AnyBinding, Placement,
    pipeline::{connections, settings::OwnSettings},
};

/// What is added to the waves of an instance's objects, so that they are healthy before any hook runs.
const INSTANCE_WAVE: i32 = -1000;

fn not_isolated(cause: String) -> Problem {
    Problem::waiting(Reason::PreviewNotIsolated, cause)
}

/// The environment in which a project's previews run.
pub fn environment(view: &View, project: &str) -> Result<String, Problem> {
    let first = view.first_environment(project)?;
    if view.is_protected(project, &first) {
        return Err(not_isolated(format!(
            "a preview runs in the pipeline's first environment, and {first} is production; begin the pipeline with another"
        )));
    }
    Ok(first)
}

/// `built` is the Workload that the build printed. Without one, `image` goes into the Binding's.
pub fn release(
    view: &View,
    preview: &Preview,
    image: &str,
    built: Option<WorkloadTemplate>,
    current: Option<&Release>,
) -> Result<(Release, Running), Problem> {
    let owner = &preview.spec.owner;
    if current.is_some_and(|release| !release.is_made_by(preview)) {
        return Err(Problem::waiting(
            Reason::ReleaseConflict,
            format!(
                "Release {} is not this Preview's; rename it",
                preview.name()
            ),
        ));
    }
    let environment = environment(view, &owner.project_name)?;
    let model = view
        .bindings_in(owner, &environment)
        .first()
        .and_then(|found| Placement::of(view, found));
    let (objects, mut running) = match model {
        Some(Placement::Binding(mut model)) if model.serves() => {
            let workload = &mut model.common.workload_spec;
            if let Some(built) = built {
                *workload = built;
            } else {
                let main = workload.main().unwrap_or("main").to_owned();
                workload.containers.entry(main).or_default().image = image.into();
            }
            render(view, preview, model)?
        }
        _ => {
            let cause = format!(
                "a preview is modelled on the component as it serves in {environment}, and it does not serve there"
            );
            return Err(Problem::waiting(Reason::InvalidConfiguration, cause));
        }
    };
    let spec = ReleaseSpec {
        // No Component can have this name, so its trouble is none of theirs.
        owner: Owner::new(&owner.project_name, &format!("preview_{}", preview.name())),
        environment_name: environment.clone(),
        resources: objects.into_iter().map(ReleaseResource::from).collect(),
        ..Default::default()
    };
    spec.check_limits()?;
    let mut release = Object::made_by(preview, current, preview.name(), spec);
    release.add_labels([
        (labels::PROJECT, &*owner.project_name),
        (labels::ENVIRONMENT, &environment),
    ]);
    release.set_annotation(labels::FORMAT, Some(api_types::FORMAT.to_string()));
    if let Some(current) = current {
        running.hide_addresses(&current.status.details.taken_addresses);
    }
    Ok((release, running))
}

/// The model's settings, without what would take the environment's requests or outlive the preview.
fn settings(view: &View, model: &AnyBinding) -> OwnSettings {
    let mut own = model.own_settings(view);
    own.application = Application {
        aliases: Vec::new(),
        domains: Vec::new(),
        rollout: None,
        scaling: None,
        availability: None,
        replicas: Some(1),
        ..crate::pipeline::merge::effective_application(
            model.common.inherited_application.as_ref(),
            &own.application,
        )
    };
    own.application
        .processes
        .retain(|_, process| process.has_a_command());
    for process in own.application.processes.values_mut() {
        process.scaling = None;
        // A schedule acts on the world by itself, which code that nobody has merged must not.
        if process.schedule.is_some() {
            process.disabled = Some(true);
        } else {
            process.replicas = Some(process.replicas.unwrap_or(1).min(1));
        }
    }
    for volume in &mut own.application.volumes {
        volume.deletion_policy = Some(DeletionPolicy::Delete);
    }
    own
}

/// `model` is the environment's Binding, with the preview's Workload.
fn render(
    view: &View,
    preview: &Preview,
    mut model: AnyBinding,
) -> Result<(Vec<render::Manifest>, Running), Problem> {
    let mut own = settings(view, &model);
    model.metadata.name = Some(preview.name().into());
    model.common.inherited_application = Some(Application {
        processes: own.application.processes.clone(),
        ..Default::default()
    });
    model.common.pinned_images.clear();
    model.common.release_state = Default::default();
    let Binding {
        owner, environment, ..
    } = &model.common;
    let connections = connections::all(&model.common.workload_spec.connections, &own.application);
    let instances = instances(view, preview, environment, connections.values())?;
    // With no database of its own, a migration could only change the environment's.
    if instances.is_empty() {
        own.application.hooks = None;
    }

    let mut input = input::read(view, &model, &own);
    input.preview = Some(preview);
    input.owner.component_name = format!("{}-pr-{}", owner.component_name, preview.spec.number);
    let plan = input.plan(
        view,
        &view.require_target(environment)?,
        preview,
        &mut Default::default(),
    );
    Problem::join([plan.routing.faults, plan.routing.refusals].concat())?;
    let version = plan.version?;
    let objects = [instances, version.staged.objects].concat();
    check_secrets(
        view,
        &owner.project_name,
        environment,
        &objects,
        &version.groups,
    )?;
    let mut running = Running::default();
    running.show(version.image, version.endpoints);
    Ok((objects, running))
}

/// An empty instance of each Resource that is connected to. It goes with the preview.
fn instances<'a>(
    view: &View,
    preview: &Preview,
    environment: &str,
    connections: impl Iterator<Item = &'a Connection>,
) -> Result<Vec<render::Manifest>, Problem> {
    let project = Scope::project(&preview.spec.owner.project_name);
    let mut seen = BTreeSet::new();
    let mut objects = Vec::new();
    for name in connections.filter_map(Connection::resource) {
        let resource = view.find::<ResourceSpec>(&project, name)?;
        if !seen.insert(resource.name().to_owned()) {
            continue;
        }
        let instance = Instance::new(view, &resource, environment, Some(preview.name()))?;
        if !instance.has_templates() {
            return Err(not_isolated(format!(
                "the class of Resource {name} makes no instance, so a preview would use that of {environment}"
            )));
        }
        for (id, mut object) in instance.objects()? {
            let wave = validation::wave_of(&object)
                .unwrap_or_default()
                .saturating_add(INSTANCE_WAVE);
            object["metadata"]["annotations"][labels::WAVE] = wave.to_string().into();
            objects.push((format!("resource-{}-{id}", resource.name()), object));
        }
    }
    Ok(objects)
}

/// Refuses a Secret, or a path in Vault, that a protected environment of the project gets too.
fn check_secrets(
    view: &View,
    project: &str,
    environment: &str,
    objects: &[render::Manifest],
    groups: &hierarchy::Groups,
) -> Result<(), Problem> {
    let pipeline = view.pipeline_of(project)?;
    let details = &view.named::<ProjectSpec>(project)?.status.details;
    let everything = serde_json::json!(objects);
    let named = validation::secrets_named(&everything);
    let pulled_with = view
        .main_target(environment)?
        .plane
        .spec
        .registry
        .secret_ref
        .clone();
    let text = everything.to_string();
    for protected in pipeline
        .spec
        .environments()
        .filter(|name| view.is_protected(project, name))
    {
        for record in details
            .secrets
            .iter()
            .filter(|record| Some(&record.name) != pulled_with.as_ref())
        {
            let is_used = named.contains(&*record.name)
                || named.contains(&*names::percent_encoded_secret(&record.name));
            let is_in = |place: &str| {
                details.secret(&record.name, |own| view.is_same_environment(own, place))
                    == Some(record)
            };
            if is_used && is_in(environment) && is_in(protected) {
                return Err(not_isolated(format!(
                    "Secret {0} is that of {protected} too; give {environment} its own, with pavane secret set {0} --env {environment}",
                    record.name
                )));
            }
        }
        for name in groups.found.keys() {
            let theirs = view.group_values(project, &view.environment_name(protected), name);
            let mut paths = theirs
                .iter()
                .flat_map(|entry| &entry.values)
                .filter_map(|value| given(&value.vault_key));
            let ours = || {
                groups.found[name]
                    .values
                    .iter()
                    .flat_map(|entry| &entry.values)
            };
            if paths.any(|path| {
                text.contains(path.split('#').next().unwrap_or(path))
                    && ours().any(|value| given(&value.vault_key) == Some(path))
            }) {
                return Err(not_isolated(format!(
                    "ConfigurationGroup {name} has a vaultKey that is that of {protected} too; give {environment} its own"
                )));
            }
        }
    }
    Ok(())
}
