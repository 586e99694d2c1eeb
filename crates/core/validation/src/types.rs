//! Types and traits: which a Component has, and the faults of those and of its values for them.

use std::{collections::BTreeMap, sync::Arc};

use api_types::*;
use hierarchy::{Scope, View};
use render::{App, Composed, Names, Place, check::require, types::Server};
use serde_json::{Value, json};

use crate::{Checked, faults::Findings};

/// The spec of a type or a trait, as a Binding holds it.
pub fn definition(view: &View, kind: Kind, name: &str) -> Result<String, Problem> {
    fn text<S: Spec>(view: &View, name: &str) -> Option<String> {
        serde_json::to_string(&view.get::<S>(name)?.spec).ok()
    }
    let found = match kind {
        Kind::ComponentType => text::<ComponentTypeSpec>(view, name),
        Kind::ClusterComponentType => text::<ClusterComponentTypeSpec>(view, name),
        Kind::Trait => text::<TraitSpec>(view, name),
        Kind::ClusterTrait => text::<ClusterTraitSpec>(view, name),
        _ => None,
    };
    found.ok_or_else(|| Problem::not_found(kind, name))
}

/// A Component's type and traits as they are now. `None` if it has neither.
pub fn composition(view: &View, choice: &TypeChoice) -> Result<Option<Composition>, Problem> {
    if choice.component_type.is_none() && choice.traits.is_empty() {
        return Ok(None);
    }
    component_types::compose(choice, |kind, name| definition(view, kind, name)).map(Some)
}

impl Checked for ComponentTypeSpec {
    fn findings(&self) -> Findings {
        component_types::check_type(Kind::ComponentType, self)
    }
}

impl Checked for ClusterComponentTypeSpec {
    fn findings(&self) -> Findings {
        component_types::check_type(Kind::ClusterComponentType, &self.common)
    }
}

impl Checked for TraitSpec {
    fn findings(&self) -> Findings {
        component_types::check_trait(self)
    }
}

impl Checked for ClusterTraitSpec {
    fn findings(&self) -> Findings {
        self.common.findings()
    }
}

pub(crate) fn of_component(spec: &ComponentSpec) -> Findings {
    let Some(of) = &spec.choice.component_type else {
        return vec![
            require(
                !spec.r#type.is_empty(),
                "spec.type",
                "it is missing; give a type, or a componentType",
            ),
            require(
                spec.choice.parameters.is_none(),
                "spec.parameters",
                "they are for a componentType; remove them",
            ),
            require(
                spec.application.is_none(),
                "spec.application",
                "it is for a componentType; move it to the Service, WebApplication or ScheduledTask",
            ),
        ];
    };
    let cause = format!(
        "{:?} must be a workload type and a name, such as deployment/service; pavane types lists them",
        of.name
    );
    vec![
        require(
            spec.r#type.is_empty(),
            "spec.type",
            "give either a type or a componentType",
        ),
        require(
            of.workload_type().is_some(),
            "spec.componentType.name",
            cause,
        ),
    ]
}

/// Only a ComponentBinding has a type, and it always has.
pub fn check_binding(kind: Kind, binding: &Binding) -> Result<(), Problem> {
    let has_a_type = binding
        .composition
        .as_ref()
        .is_some_and(|composition| composition.choice.component_type.is_some());
    require(
        has_a_type == (kind == Kind::ComponentBinding),
        "spec.composition.componentType",
        "a ComponentBinding has one, and no other Binding",
    )
}

/// Renders a component on a stand-in for a plane, and gives the faults that no environment's settings are likely to mend.
/// With no `workload`, or with a built-in type, whose class is not known here, a patch can't be judged.
pub fn try_out(
    composition: Composition,
    workload: Option<&WorkloadTemplate>,
) -> Result<(), Problem> {
    let judges_patches = workload.is_some() && composition.choice.component_type.is_some();
    let stand_in = json!({ "containers": { "main": { "image": "image" } }, "endpoints": { "http": { "type": "HTTP", "port": 8080 } } });
    let workload = workload
        .cloned()
        .or(decode(&stand_in).ok())
        .unwrap_or_default();
    let name = || "any".to_owned();
    let mut place = Place {
        organization: name(),
        project: name(),
        component: name(),
        environment: name(),
        ..Default::default()
    };
    place.plane.gateway.public_virtual_host = name();
    place.plane.gateway.organization_virtual_host = name();
    place.found.gateways = render::gateway::assumed(&place.plane).into();
    let app = App {
        place: &place,
        names: Names::of_binding("any"),
        labels: place.labels(),
        component_type: Arc::new(Server::default()),
        composed: Some(Arc::new(Composed {
            composition,
            endpoints: workload.endpoints.clone(),
            ..Default::default()
        })),
        main: workload.main().unwrap_or_default().into(),
        containers: workload.containers,
        application: Application::default(),
        ports: Default::default(),
        groups: BTreeMap::new(),
        suspended: false,
        restarted_at: None,
        hook_jobs: BTreeMap::new(),
        digests: Digests::new(),
    };
    match render::workload(&app) {
        Err(problem)
            if problem.reason == Reason::TemplateTooCostly
                || (judges_patches && problem.reason == Reason::PatchFailed) =>
        {
            Err(problem)
        }
        _ => Ok(()),
    }
}

/// The type and traits of the Component that an owner names, if all of them exist.
pub fn composition_of(view: &View, owner: &Owner) -> Option<Composition> {
    let component = view
        .find::<ComponentSpec>(&Scope::project(&owner.project_name), &owner.component_name)
        .ok()?;
    composition(view, &component.spec.choice).ok()?
}

/// A type or a trait by itself, with its defaults.
fn alone(kind: Kind, manifest: &Value) -> Option<Composition> {
    let name = text(&manifest["metadata"]["name"]);
    let choice = match manifest["spec"]["workloadType"].as_str() {
        Some(workload) => {
            json!({ "componentType": { "kind": kind.name(), "name": format!("{workload}/{name}") } })
        }
        None => json!({ "traits": [{ "kind": kind.name(), "name": name, "instanceName": name }] }),
    };
    Some(Composition {
        choice: decode(&choice).ok()?,
        definitions: [(Composition::key(kind, name), manifest["spec"].to_string())].into(),
    })
}

/// The faults of a manifest that show only when types and traits are looked up, or rendered.
pub(crate) fn faults_among(view: &View, kind: Kind, manifest: &Value) -> Findings {
    let spec = &manifest["spec"];
    let finding = match kind {
        Kind::Component => decode::<TypeChoice>(spec)
            .ok()
            .and_then(|choice| composition(view, &choice).transpose())
            .map(|composition| {
                let composition = composition?;
                component_types::check_choice(&composition)?;
                try_out(composition, None)
            }),
        Kind::ComponentSettings => decode::<ComponentSettingsSpec>(spec)
            .ok()
            .filter(|settings| settings.configs != Default::default())
            .and_then(|settings| {
                Some(component_types::check_configs(
                    &composition_of(view, &settings.owner)?,
                    &settings.configs,
                ))
            }),
        _ if Kind::DEFINITIONS.contains(&kind) => {
            alone(kind, manifest).map(|composition| try_out(composition, None))
        }
        _ => None,
    };
    finding.into_iter().collect()
}
