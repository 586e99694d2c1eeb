//! What an object refers to.

use std::collections::BTreeSet;

use api_types::{Connection, DEFAULT, Kind, decode, labels};
use hierarchy::{Scope, Summary};
use serde_json::Value;

/// A field that names another object.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub field: String,
    pub kind: Kind,
    /// It is met by an object of that name in any of these.
    pub scopes: Vec<Scope>,
    pub name: String,
}

/// Each value below `value` with its path.
pub(crate) fn walk<'a>(
    path: &mut String,
    value: &'a Value,
    visit: &mut impl FnMut(&str, &'a Value),
) {
    visit(path, value);
    let length = path.len();
    for (key, field) in value.as_object().into_iter().flatten() {
        path.extend([".", key]);
        walk(path, field, visit);
        path.truncate(length);
    }
    for (index, item) in api_types::items(value).iter().enumerate() {
        path.extend(["[", &index.to_string(), "]"]);
        walk(path, item, visit);
        path.truncate(length);
    }
}

/// Each connection in a spec, with its field.
pub(crate) fn each_connection(spec: &Value, mut visit: impl FnMut(&str, Connection)) {
    walk(&mut "spec".into(), spec, &mut |path, value| {
        let named = if path.ends_with(".connections") && !path.starts_with("spec.resources[") {
            value.as_object()
        } else {
            None
        };
        for (name, connection) in named.into_iter().flatten() {
            if let Ok(connection) = decode(connection) {
                visit(&format!("{path}.{name}"), connection);
            }
        }
    });
}

/// Each reference in a manifest, whether or not it resolves.
pub fn references(summary: &Summary, manifest: &Value) -> Vec<Reference> {
    let mut found = Finder {
        summary,
        manifest,
        references: Vec::new(),
    };
    found.parents();
    found.main_reference();
    found.classes_and_environments();
    found.connections();
    found.definitions();
    if !holds_templates(summary.kind) {
        found.nested();
    }
    found.references
}

/// Whether a spec of this kind holds other programs' objects, or values for those, whose fields mean nothing here.
pub(crate) fn holds_templates(kind: Kind) -> bool {
    [Kind::Release, Kind::ResourceClass, Kind::Resource].contains(&kind)
        || Kind::DEFINITIONS.contains(&kind)
}

struct Finder<'a> {
    summary: &'a Summary,
    manifest: &'a Value,
    references: Vec<Reference>,
}

fn or_default(name: &Value) -> &str {
    name.as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or(DEFAULT)
}

impl Finder<'_> {
    /// An empty name is no reference.
    fn add_in(&mut self, scopes: Vec<Scope>, field: &str, kind: Kind, name: &str) {
        if !name.is_empty() {
            self.references.push(Reference {
                field: field.into(),
                kind,
                scopes,
                name: name.into(),
            });
        }
    }

    /// Adds a reference to something of the whole organization.
    fn add(&mut self, field: &str, kind: Kind, name: &str) {
        self.add_in(vec![Scope::organization()], field, kind, name);
    }

    fn parents(&mut self) {
        let (lineage, manifest) = (&self.summary.lineage, self.manifest);
        let field = |own: &str, label: &str| match manifest
            .pointer(&format!("/{}", own.replace('.', "/")))
        {
            Some(_) => own.to_owned(),
            None => format!("metadata.labels.{label}"),
        };
        // A Release needs no parents.
        if self.summary.kind != Kind::Release {
            self.add(
                &field("spec.owner.projectName", labels::PROJECT),
                Kind::Project,
                &lineage.project,
            );
            let field = field("spec.owner.componentName", labels::COMPONENT);
            self.add_in(
                vec![Scope::project(&lineage.project)],
                &field,
                Kind::Component,
                &lineage.component,
            );
        }
        let track = format!("metadata.labels.{}", labels::TRACK);
        self.add_in(
            vec![lineage.component_scope()],
            &track,
            Kind::DeploymentTrack,
            &lineage.track,
        );
        let environment = if manifest["spec"]["environment"].is_null() {
            "spec.environmentName"
        } else {
            "spec.environment"
        };
        self.add(
            &field(environment, labels::ENVIRONMENT),
            Kind::Environment,
            &lineage.environment,
        );
    }

    /// The class, plane, pipeline or artifact that the spec names.
    fn main_reference(&mut self) {
        let spec = &self.manifest["spec"];
        let (key, kind) = match self.summary.kind {
            Kind::Project => ("deploymentPipelineRef", Kind::DeploymentPipeline),
            Kind::Environment => ("dataPlaneRef", Kind::DataPlane),
            Kind::Deployment => ("deploymentArtifactRef", Kind::DeployableArtifact),
            Kind::Service | Kind::ServiceBinding | Kind::ComponentBinding => {
                ("className", Kind::ServiceClass)
            }
            Kind::WebApplication | Kind::WebApplicationBinding => {
                ("className", Kind::WebApplicationClass)
            }
            Kind::ScheduledTask | Kind::ScheduledTaskBinding => {
                ("className", Kind::ScheduledTaskClass)
            }
            Kind::Resource => ("className", Kind::ResourceClass),
            Kind::API => ("className", Kind::APIClass),
            Kind::APIBinding => ("apiClassName", Kind::APIClass),
            _ => return,
        };
        let field = format!("spec.{key}");
        match self.summary.kind {
            Kind::Deployment => self.add_in(
                vec![self.summary.lineage.track_scope()],
                &field,
                kind,
                api_types::text(&spec[key]),
            ),
            Kind::Resource | Kind::APIBinding => {
                self.add(&field, kind, api_types::text(&spec[key]))
            }
            _ => self.add(&field, kind, or_default(&spec[key])),
        }
    }

    fn classes_and_environments(&mut self) {
        let spec = &self.manifest["spec"];
        for (name, api) in spec["apis"].as_object().into_iter().flatten() {
            self.add(
                &format!("spec.apis.{name}.className"),
                Kind::APIClass,
                or_default(&api["className"]),
            );
        }
        if self.summary.kind == Kind::Resource {
            for (name, _) in spec["overrides"].as_object().into_iter().flatten() {
                self.add(&format!("spec.overrides.{name}"), Kind::Environment, name);
            }
        }
        if self.summary.kind == Kind::Promotion {
            for key in ["from", "to"] {
                self.add(
                    &format!("spec.{key}"),
                    Kind::Environment,
                    api_types::text(&spec[key]),
                );
            }
        }
    }

    /// The type and the traits of a Component, and the traits of a type.
    fn definitions(&mut self) {
        let choice: api_types::TypeChoice = decode(&self.manifest["spec"]).unwrap_or_default();
        if let Some(of) = &choice.component_type {
            self.add("spec.componentType.name", of.kind(), of.object_name());
        }
        for (index, used) in choice.traits.iter().enumerate() {
            self.add(
                &format!("spec.traits[{index}].name"),
                used.of.kind_in(self.summary.kind),
                &used.of.name,
            );
        }
    }

    fn connections(&mut self) {
        let own = &self.summary.lineage.project;
        each_connection(&self.manifest["spec"], |field, connection| {
            let parameter =
                |key: &str| connection.params.get(key).filter(|value| !value.is_empty());
            let project = Scope::project(parameter("projectName").unwrap_or(own));
            let (key, kind) = match connection.resource() {
                Some(_) => ("name", Kind::Resource),
                None => ("componentName", Kind::Component),
            };
            let name = parameter(key).map_or("", String::as_str);
            self.add_in(vec![project], &format!("{field}.params.{key}"), kind, name);
        });
    }

    /// Groups, and a pipeline's environments, at any depth.
    fn nested(&mut self) {
        let project = &self.summary.lineage.project;
        walk(
            &mut "spec".into(),
            &self.manifest["spec"],
            &mut |path, value| {
                let name = api_types::text(value);
                if path.ends_with(".configurationGroupRef.name") {
                    self.add_in(
                        Scope::of_groups(project).into(),
                        path,
                        Kind::ConfigurationGroup,
                        name,
                    );
                } else if path.ends_with(".sourceEnvironmentRef")
                    || (path.contains(".targetEnvironmentRefs[") && path.ends_with(".name"))
                {
                    self.add(path, Kind::Environment, name);
                }
            },
        );
    }
}

/// The Secrets on the plane that a spec names, in `application` or in a pod.
pub fn secrets_named(spec: &Value) -> BTreeSet<&str> {
    const FIELDS: [&str; 4] = [
        ".secretRef.name",
        ".secretKeyRef.name",
        ".secret.name",
        ".secretName",
    ];
    let mut names = BTreeSet::new();
    walk(&mut String::new(), spec, &mut |path, value| {
        let is_pulled_with = path.contains(".imagePullSecrets[") && path.ends_with(".name");
        if is_pulled_with || FIELDS.iter().any(|field| path.ends_with(field)) {
            names.extend(value.as_str());
        }
    });
    names
}

/// The single keys that a spec takes from those Secrets, each after its Secret.
pub fn secret_keys_named(spec: &Value) -> BTreeSet<(&str, &str)> {
    let mut keys = BTreeSet::new();
    walk(&mut String::new(), spec, &mut |path, value| {
        if path.ends_with(".secretRef") || path.ends_with(".secretKeyRef") {
            keys.extend(value["name"].as_str().zip(value["key"].as_str()));
        }
    });
    keys
}
