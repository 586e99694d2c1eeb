//! A pull request's version of a component: the first environment's Binding, under another name and with another image.
//!
//! It runs code that nobody has merged, so it gets databases of its own, and nothing that production has.

use std::collections::BTreeSet;

use api_types::{
    Application, Binding, BindingSpec, Connection, DeletionPolicy, EndpointStatus, Object, Owner,
    Preview, PreviewSpec, Problem, ProjectSpec, Reason, Release, ReleaseResource, ReleaseSpec,
    ResourceSpec, Running, WorkloadTemplate, given, labels, names,
};
use hierarchy::{Scope, View};
use validation::{Instance, ReleaseLimits};

use crate::{
    Placement, connections, exposure::Exposure, settings::OwnSettings, workload::DeploymentInput,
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

/// The endpoints of the same pull request's previews of these components.
pub(crate) fn offers(view: &View, own: &PreviewSpec, components: &[Scope]) -> Vec<EndpointStatus> {
    let all = components
        .iter()
        .flat_map(|scope| view.list::<PreviewSpec>(scope));
    let alike = all.filter(|other| {
        (&other.spec.repository, other.spec.number) == (&own.repository, own.number)
            && !other.is_deleting()
    });
    alike
        .flat_map(|other| other.status.details.endpoints.clone())
        .collect()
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
    let template = |binding: &Binding| {
        built.unwrap_or_else(|| {
            let mut template = binding.workload_spec.clone();
            let main = template.main().unwrap_or("main").to_owned();
            template.containers.entry(main).or_default().image = image.into();
            template
        })
    };
    let (objects, mut running) = match view
        .bindings_in(owner, &environment)
        .first()
        .and_then(|found| Placement::of(view, found))
    {
        Some(Placement::Service(model)) => {
            render(view, preview, &model, template(&model.spec.common))?
        }
        Some(Placement::WebApplication(model)) => {
            render(view, preview, &model, template(&model.spec.common))?
        }
        _ => {
            let cause = format!(
                "a preview is modelled on the component's Service or WebApplication in {environment}, and none runs there"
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

fn render<S: BindingSpec>(
    view: &View,
    preview: &Preview,
    model: &Object<S>,
    workload_spec: WorkloadTemplate,
) -> Result<(Vec<render::Resource>, Running), Problem> {
    let stated = model.spec.common();
    let mut own = OwnSettings::of(
        view,
        &stated.owner,
        &stated.environment,
        stated.application.as_ref(),
    );
    // A name or a domain would take the environment's requests.
    own.application = Application {
        aliases: Vec::new(),
        domains: Vec::new(),
        rollout: None,
        scaling: None,
        availability: None,
        replicas: Some(1),
        ..render::merge_application(
            stated.inherited_application.as_ref(),
            Some(&own.application),
        )
    };
    for volume in &mut own.application.volumes {
        volume.deletion_policy = Some(DeletionPolicy::Delete);
    }
    let connections = connections::all(&workload_spec.connections, &own.application);
    let instances = instances(view, preview, &stated.environment, connections.values())?;
    // With no database of its own, a migration could only change the environment's.
    if instances.is_empty() {
        own.application.hooks = None;
    }
    let common = Binding {
        workload_spec,
        inherited_application: None,
        release_state: Default::default(),
        ..stated.clone()
    };
    let object = Object::new(
        model.org(),
        preview.name(),
        S::new(common, model.spec.published()),
    );
    let component = format!("{}-pr-{}", stated.owner.component_name, preview.spec.number);
    let exposure = Exposure::under(
        view,
        &object,
        &view.require_destination(&stated.environment)?,
        &component,
        own,
    );
    let routing = exposure.routing(view, &[]);
    Problem::join([routing.faults, routing.refusals].concat())?;
    let input = DeploymentInput::from_binding(view, &object, &exposure)?;
    let workload = DeploymentInput {
        preview: Some(preview),
        ..input
    }
    .render(view)?;
    let objects = [instances, workload.rendered.objects, routing.objects].concat();
    check_secrets(
        view,
        &stated.owner.project_name,
        &stated.environment,
        &objects,
        &workload.groups,
    )?;
    let mut running = Running::default();
    running.show(Some(workload.image), exposure.statuses(&[]));
    Ok((objects, running))
}

/// An empty instance of each Resource that is connected to. It goes with the preview.
fn instances<'a>(
    view: &View,
    preview: &Preview,
    environment: &str,
    connections: impl Iterator<Item = &'a Connection>,
) -> Result<Vec<render::Resource>, Problem> {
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
    objects: &[render::Resource],
    groups: &hierarchy::Groups,
) -> Result<(), Problem> {
    let pipeline = view.pipeline_of(project)?;
    let details = &view.named::<ProjectSpec>(project)?.status.details;
    let everything = serde_json::json!(objects);
    let named = validation::secrets_named(&everything);
    let pulled_with = view
        .destination(environment)?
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
                text.contains(path) && ours().any(|value| given(&value.vault_key) == Some(path))
            }) {
                return Err(not_isolated(format!(
                    "ConfigurationGroup {name} has a vaultKey that is that of {protected} too; give {environment} its own"
                )));
            }
        }
    }
    Ok(())
}
