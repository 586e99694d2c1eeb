//! A pull request's version of a component: the first environment's Binding, under another name and with another image.

use api_types::{
    Application, Binding, BindingSpec, DeletionPolicy, EndpointStatus, Object, Owner, Preview, PreviewSpec, Problem,
    Reason, Release, ReleaseResource, ReleaseSpec, Running, WorkloadTemplate, labels,
};
use hierarchy::{Scope, View};
use rules::ReleaseLimits;

use crate::{Placement, exposure::Exposure, settings::OwnSettings, workload::Workload};

/// The endpoints of the same pull request's previews of these components.
pub(crate) fn offers(view: &View, own: &PreviewSpec, components: &[Scope]) -> Vec<EndpointStatus> {
    let all = components.iter().flat_map(|scope| view.list::<PreviewSpec>(scope));
    let alike = all.filter(|other| {
        (&other.spec.repository, other.spec.number) == (&own.repository, own.number) && !other.is_deleting()
    });
    alike.flat_map(|other| other.status.details.endpoints.clone()).collect()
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
            format!("Release {} is not this Preview's; rename it", preview.name()),
        ));
    }
    let environment = view.first_environment(&owner.project_name)?;
    let template = |binding: &Binding| {
        built.unwrap_or_else(|| {
            let mut template = binding.workload_spec.clone();
            let main = template.main().unwrap_or("main").to_owned();
            template.containers.entry(main).or_default().image = image.into();
            template
        })
    };
    let (objects, running) = match view
        .bindings_in(owner, &environment)
        .first()
        .and_then(|found| Placement::of(view, found))
    {
        Some(Placement::Service(model)) => render(view, preview, &model, template(&model.spec.common))?,
        Some(Placement::WebApplication(model)) => render(view, preview, &model, template(&model.spec.common))?,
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
    release.add_labels([(labels::PROJECT, &*owner.project_name), (labels::ENVIRONMENT, &environment)]);
    Ok((release, running))
}

fn render<S: BindingSpec>(
    view: &View,
    preview: &Preview,
    model: &Object<S>,
    workload_spec: WorkloadTemplate,
) -> Result<(Vec<render::Resource>, Running), Problem> {
    let stated = model.spec.common();
    let mut own = OwnSettings::of(view, &stated.owner, &stated.environment, stated.application.as_ref());
    // A migration would change the environment's database, and a name or a domain would take its requests.
    own.application = Application {
        hooks: None,
        aliases: Vec::new(),
        domains: Vec::new(),
        rollout: None,
        scaling: None,
        availability: None,
        replicas: Some(1),
        ..render::merge_application(stated.inherited_application.as_ref(), Some(&own.application))
    };
    own.application.volumes.iter_mut().for_each(|volume| volume.deletion_policy = Some(DeletionPolicy::Delete));
    let common =
        Binding { workload_spec, inherited_application: None, release_state: Default::default(), ..stated.clone() };
    let object = Object::new(model.org(), preview.name(), S::new(common, model.spec.apis()));
    let component = format!("{}-pr-{}", stated.owner.component_name, preview.spec.number);
    let exposure = Exposure::under(view, &object, &view.living_destination(&stated.environment)?, &component, own);
    let routing = exposure.routing(view, &[]);
    Problem::join([routing.faults, routing.refusals].concat())?;
    let workload = Workload::lower(view, &object, &exposure, Some(&preview.spec))?;
    let mut running = Running::default();
    running.show(Some(workload.image), exposure.statuses(&[]));
    Ok(([render::workload(&workload.app)?.objects, routing.objects].concat(), running))
}
