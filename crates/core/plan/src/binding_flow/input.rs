//! A Binding as a [`DeploymentInput`].

use std::sync::Arc;

use api_types::{
    Kind, Problem, ScheduledTaskClassSpec, ServerTemplates, ServiceClassSpec,
    WebApplicationClassSpec, WorkloadSpec,
};
use hierarchy::View;
use render::{
    Composed, Names, image,
    types::{Server, Task},
};
use validation::Checked;

use super::exposure;
use crate::{
    AnyBinding,
    effective::Promoted,
    pipeline::{
        input::{Class, DeploymentInput, MissingValues},
        merge::effective_application,
        settings::OwnSettings,
    },
};

/// The input of a Binding that has these settings, is no preview, and has no history.
pub fn read(view: &View, binding: &AnyBinding, own: &OwnSettings) -> DeploymentInput<'static> {
    let common = &binding.common;
    let workload = &common.workload_spec;
    let (exposure, ports) = exposure::read(view, binding, &own.application);
    let built = workload
        .containers
        .iter()
        .filter(|(_, container)| image::is_built_for(&container.image, &common.owner));
    DeploymentInput {
        owner: common.owner.clone(),
        environment: common.environment.clone(),
        names: Names::of_binding(binding.name()),
        labels: Default::default(),
        class: class(view, binding, own),
        composed: common.composition.clone().map(|composition| Composed {
            composition,
            configs: own.configs.clone(),
            endpoints: workload.endpoints.clone(),
            ..Default::default()
        }),
        containers: workload.containers.clone(),
        main: workload.main().unwrap_or_default().into(),
        built: built.map(|(name, _)| name.clone()).collect(),
        connections: workload.connections.clone(),
        application: effective_application(common.inherited_application.as_ref(), &own.application),
        ports,
        exposure,
        content: binding.content(),
        pinned_groups: common.pinned_groups.clone(),
        digests: binding.pinned_digests(),
        state: common.release_state,
        restarted_at: common.restarted_at.clone(),
        // Only the type knows where a value went, so none can be left out safely.
        missing_values: if binding.kind == Kind::ComponentBinding {
            MissingValues::Refused
        } else {
            MissingValues::LeftOut
        },
        history: Default::default(),
        preview: None,
    }
}

/// The Binding's class, if its Workload can be run at all.
fn class(view: &View, binding: &AnyBinding, own: &OwnSettings) -> Result<Class, Problem> {
    let common = &binding.common;
    let workload = WorkloadSpec {
        owner: common.owner.clone(),
        template: common.workload_spec.clone(),
    };
    workload
        .check()
        .map_err(|problem| problem.within("the Workload"))?;

    validation::types::check_binding(binding.kind, common)?;

    let name = own.class_name.as_ref().unwrap_or(&common.class_name);
    let server = |templates: &ServerTemplates| Class {
        component_type: Arc::new(Server(templates.clone())),
        allows: templates.allows.clone().unwrap_or_default(),
    };
    Ok(match binding.kind {
        Kind::ServiceBinding => server(&view.named::<ServiceClassSpec>(name)?.spec.templates),
        // The class only limits its `application`, and need not exist.
        Kind::ComponentBinding => {
            let class = view.named::<ServiceClassSpec>(name).unwrap_or_default();
            server(&ServerTemplates {
                allows: class.spec.templates.allows.clone(),
                ..Default::default()
            })
        }
        Kind::WebApplicationBinding => {
            server(&view.named::<WebApplicationClassSpec>(name)?.spec.templates)
        }
        _ => {
            let class = view.named::<ScheduledTaskClassSpec>(name)?.spec.clone();
            let task = Task {
                template: class.cron_job_template,
                is_manual: false,
            };
            Class {
                component_type: Arc::new(task),
                allows: class.allows.unwrap_or_default(),
            }
        }
    })
}

/// What a Binding renders, whatever its connections wait for.
pub fn unconnected(view: &View, binding: &AnyBinding) -> Result<render::Rendered, Problem> {
    let mut input = read(view, binding, &binding.own_settings(view));
    input.connections.clear();
    input.application.connections.clear();
    let place = input.place(view, &view.main_target(&input.environment)?);
    Ok(input.render(view, &place)?.rendered)
}

/// The references that have no value.
pub fn left_out(view: &View, binding: &AnyBinding) -> Result<Vec<Problem>, Problem> {
    Ok(unconnected(view, binding)?
        .missing
        .into_iter()
        .map(|missing| missing.problem)
        .collect())
}

/// What has been promoted to a Binding.
pub fn promoted(binding: &AnyBinding) -> Promoted {
    let binding = binding.common.clone();
    Promoted {
        workload: binding.workload_spec,
        class_name: Some(binding.class_name),
        application: (
            "the promoted application".into(),
            binding.inherited_application,
        ),
    }
}
