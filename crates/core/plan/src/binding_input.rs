//! The binding flow's adapter: a Binding as a [`DeploymentInput`].

use api_types::{
    Allowance, BindingSpec, Kind, Object, Problem, ScheduledTaskClassSpec, ServiceClassSpec,
    WebApplicationClassSpec, WorkloadSpec,
};
use hierarchy::View;
use render::{Names, Shape, image, merge_application};
use validation::Checked;

use crate::{exposure::Exposure, workload::DeploymentInput};

/// The shape and the limits that a class gives to a Binding of this kind.
fn read_class(view: &View, kind: Kind, name: &str) -> Result<(Shape, Option<Allowance>), Problem> {
    let templates = match kind {
        Kind::ServiceBinding => view.named::<ServiceClassSpec>(name)?.spec.templates.clone(),
        Kind::WebApplicationBinding => view
            .named::<WebApplicationClassSpec>(name)?
            .spec
            .templates
            .clone(),
        _ => {
            let class = view.named::<ScheduledTaskClassSpec>(name)?.spec.clone();
            return Ok((
                Shape::Task {
                    template: class.cron_job_template,
                    manual: false,
                },
                class.allows,
            ));
        }
    };
    let allows = templates.allows.clone();
    Ok((Shape::Server(templates), allows))
}

impl<'a> DeploymentInput<'a> {
    /// The input of a Binding that is no preview, and that has run no hook.
    pub fn from_binding<S: BindingSpec>(
        view: &View,
        object: &'a Object<S>,
        exposure: &'a Exposure,
    ) -> Result<Self, Problem> {
        let binding = object.spec.common();
        let place = &exposure.place;
        let workload = WorkloadSpec {
            owner: binding.owner.clone(),
            template: binding.workload_spec.clone(),
        };
        workload
            .check()
            .map_err(|problem| problem.within("the Workload"))?;

        let class_name = exposure
            .own
            .class_name
            .as_ref()
            .unwrap_or(&binding.class_name);
        let (shape, allows) = read_class(view, S::KIND, class_name)?;
        let mut containers = workload.template.containers;
        for container in containers.values_mut() {
            if image::is_built_for(&container.image, &binding.owner) {
                container.image =
                    image::in_registry(&container.image, &place.plane.registry.prefix);
            }
        }
        Ok(Self {
            place,
            project: &binding.owner.project_name,
            names: Names::of_binding(object.name()),
            labels: place.labels(),
            shape,
            allows,
            containers,
            main: binding.workload_spec.main().unwrap_or_default(),
            connections: &binding.workload_spec.connections,
            application: merge_application(
                binding.inherited_application.as_ref(),
                Some(&exposure.own.application),
            ),
            ports: exposure.ports(),
            pinned_groups: &binding.pinned_groups,
            state: binding.release_state,
            restarted_at: binding.restarted_at.clone(),
            skipped_hooks: Default::default(),
            preview: None,
        })
    }
}
