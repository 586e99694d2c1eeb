//! Lowers a Binding into the model of what runs.

use api_types::{
    BindingSpec, Kind, Object, Preview, Problem, ReleaseState, ScheduledTaskClassSpec, ServiceClassSpec,
    WebApplicationClassSpec,
};
use hierarchy::{Groups, View};
use render::{App, Names, Rendered, Shape, groups_used, image, merge_application};

use crate::{connections, deployment::renderable, exposure::Exposure};

pub struct Workload<'a> {
    pub app: App<'a>,
    /// Empty until the caller has rendered `app`.
    pub rendered: Rendered,
    /// The main container's.
    pub image: String,
    pub groups: Groups,
}

impl<'a> Workload<'a> {
    pub fn lower<S: BindingSpec>(
        view: &View,
        object: &Object<S>,
        exposure: &'a Exposure,
        preview: Option<&Preview>,
    ) -> Result<Self, Problem> {
        let binding = object.spec.common();
        let place = &exposure.place;
        rules::Checked::check(&api_types::WorkloadSpec {
            owner: binding.owner.clone(),
            template: binding.workload_spec.clone(),
        })
        .map_err(|problem| problem.within("the Workload"))?;
        let class = exposure.own.class_name.as_ref().unwrap_or(&binding.class_name);
        let server =
            |templates: &api_types::ServerTemplates| (Shape::Server(templates.clone()), templates.allows.clone());
        let (shape, allows) = match S::KIND {
            Kind::ServiceBinding => server(&view.named::<ServiceClassSpec>(class)?.spec.templates),
            Kind::WebApplicationBinding => server(&view.named::<WebApplicationClassSpec>(class)?.spec.templates),
            _ => {
                let class = view.named::<ScheduledTaskClassSpec>(class)?.spec.clone();
                (Shape::Task { template: class.cron_job_template, manual: false }, class.allows)
            }
        };
        let application = merge_application(binding.inherited_application.as_ref(), Some(&exposure.own.application));
        rules::allowance::check(&allows.unwrap_or_default(), &application, place)?;
        let mut containers = binding.workload_spec.containers.clone();
        let connections = connections::all(&binding.workload_spec.connections, &application);
        let injected =
            connections::variables(view, &binding.owner.project_name, &binding.environment, &connections, preview)?;
        for container in containers.values_mut() {
            container.env.extend(injected.iter().cloned());
            if image::is_built_for(&container.image, &binding.owner) {
                container.image = image::in_registry(&container.image, &place.plane.registry.prefix);
            }
        }
        let used = groups_used(&containers, &application);
        let groups = view.groups(&binding.owner.project_name, &place.environment, used, &binding.pinned_groups);
        let main = binding.workload_spec.main().unwrap_or_default();
        let image = containers.get(main).map(|container| container.image.clone()).unwrap_or_default();
        let app = App {
            place,
            names: Names::of_binding(object.name()),
            labels: place.labels(),
            shape,
            groups: renderable(&groups),
            containers,
            main: main.into(),
            application,
            ports: exposure.ports(),
            suspended: binding.release_state == ReleaseState::Suspend,
            restarted_at: binding.restarted_at.clone(),
            skipped_hooks: Default::default(),
        };
        Ok(Self { app, rendered: Rendered::default(), image, groups })
    }
}
