//! What an object refers to.

use std::collections::BTreeSet;

use api_types::{Connection, DEFAULT, Kind, decode, labels};
use hierarchy::{Scope, Summary};
use serde_json::Value;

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

pub fn references(summary: &Summary, manifest: &Value) -> Vec<Reference> {
    let lineage = &summary.lineage;
    let spec = &manifest["spec"];
    let all = Scope::organization;
    let mut found = Vec::new();
    let mut add = |field: &str, kind: Kind, scopes: Vec<Scope>, name: &str| {
        if !name.is_empty() {
            found.push(Reference {
                field: field.into(),
                kind,
                scopes,
                name: name.into(),
            });
        }
    };
    let field =
        |own: &str, label: &str| match manifest.pointer(&format!("/{}", own.replace('.', "/"))) {
            Some(_) => own.to_owned(),
            None => format!("metadata.labels.{label}"),
        };
    let text = |value: &Value, default: &str| {
        value
            .as_str()
            .filter(|text| !text.is_empty())
            .unwrap_or(default)
            .to_owned()
    };
    // A Release needs no parents.
    if summary.kind != Kind::Release {
        add(
            &field("spec.owner.projectName", labels::PROJECT),
            Kind::Project,
            vec![all()],
            &lineage.project,
        );
        add(
            &field("spec.owner.componentName", labels::COMPONENT),
            Kind::Component,
            vec![Scope::project(&lineage.project)],
            &lineage.component,
        );
    }
    add(
        &field("none", labels::TRACK),
        Kind::DeploymentTrack,
        vec![lineage.component_scope()],
        &lineage.track,
    );
    let environment = if spec["environment"].is_null() {
        "spec.environmentName"
    } else {
        "spec.environment"
    };
    add(
        &field(environment, labels::ENVIRONMENT),
        Kind::Environment,
        vec![all()],
        &lineage.environment,
    );
    let (key, kind, scope, default) = match summary.kind {
        Kind::Project => (
            "deploymentPipelineRef",
            Kind::DeploymentPipeline,
            all(),
            DEFAULT,
        ),
        Kind::Environment => ("dataPlaneRef", Kind::DataPlane, all(), DEFAULT),
        Kind::Deployment => (
            "deploymentArtifactRef",
            Kind::DeployableArtifact,
            lineage.track_scope(),
            "",
        ),
        Kind::Service | Kind::ServiceBinding => ("className", Kind::ServiceClass, all(), DEFAULT),
        Kind::WebApplication | Kind::WebApplicationBinding => {
            ("className", Kind::WebApplicationClass, all(), DEFAULT)
        }
        Kind::ScheduledTask | Kind::ScheduledTaskBinding => {
            ("className", Kind::ScheduledTaskClass, all(), DEFAULT)
        }
        Kind::Resource => ("className", Kind::ResourceClass, all(), ""),
        Kind::API => ("className", Kind::APIClass, all(), DEFAULT),
        Kind::APIBinding => ("apiClassName", Kind::APIClass, all(), ""),
        _ => ("", summary.kind, all(), ""),
    };
    add(
        &format!("spec.{key}"),
        kind,
        vec![scope],
        &text(&spec[key], default),
    );
    for (name, api) in spec["apis"].as_object().into_iter().flatten() {
        add(
            &format!("spec.apis.{name}.className"),
            Kind::APIClass,
            vec![all()],
            &text(&api["className"], DEFAULT),
        );
    }
    if summary.kind == Kind::Resource {
        for name in spec["overrides"]
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys())
        {
            add(
                &format!("spec.overrides.{name}"),
                Kind::Environment,
                vec![all()],
                name,
            );
        }
    }
    if summary.kind == Kind::Promotion {
        for key in ["from", "to"] {
            add(
                &format!("spec.{key}"),
                Kind::Environment,
                vec![all()],
                &text(&spec[key], ""),
            );
        }
    }
    each_connection(spec, |field, connection| {
        let parameter = |key: &str| connection.params.get(key).filter(|value| !value.is_empty());
        let project = vec![Scope::project(
            parameter("projectName").unwrap_or(&lineage.project),
        )];
        let (key, kind) = connection
            .resource()
            .map_or(("componentName", Kind::Component), |_| {
                ("name", Kind::Resource)
            });
        add(
            &format!("{field}.params.{key}"),
            kind,
            project,
            parameter(key).map_or("", String::as_str),
        );
    });
    if ![Kind::Release, Kind::ResourceClass, Kind::Resource].contains(&summary.kind) {
        walk(&mut "spec".into(), spec, &mut |path, value| {
            if path.ends_with(".configurationGroupRef.name") {
                add(
                    path,
                    Kind::ConfigurationGroup,
                    Scope::of_groups(&lineage.project).into(),
                    &text(value, ""),
                );
            } else if path.ends_with(".sourceEnvironmentRef")
                || (path.contains(".targetEnvironmentRefs[") && path.ends_with(".name"))
            {
                add(path, Kind::Environment, vec![all()], &text(value, ""));
            }
        });
    }
    found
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
