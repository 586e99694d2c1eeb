//! The variables that a component's main container gets in an environment, and where each comes from.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use api_types::{EnvVar, ProjectSpec, items, names, text};
use hierarchy::Summary;
use plan::Effective;
use render::canary::pod_template;
use serde_json::{Value, json};

use crate::{ControlPlane, Offline, Selector, offline::key};

const HIDDEN: &str = "***";

/// One variable, with where it comes from.
#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Variable {
    pub name: String,
    /// As the pod gets it. A secret is `***`, and is never read.
    pub value: String,
    pub source: String,
    /// Whether its value, or a part of that, is masked.
    pub secret: bool,
}

/// A component as it is asked to run in one environment.
pub(crate) struct Rendered {
    pub placed: std::sync::Arc<Summary>,
    pub effective: Effective,
    /// What its plane must hold.
    pub objects: Vec<Value>,
}

impl Rendered {
    /// Gathers it for a component in one environment.
    pub fn of(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Self> {
        let placed = which.get(plane, environment)?;
        let effective = Effective::of(&plane.read, &placed, &plane.placement(&placed)?);
        let mut rendering = Offline::new(plane.manifests()).render();
        if let Some((_, problem)) = rendering
            .problems
            .iter()
            .find(|(about, _)| *about == key(&placed))
        {
            anyhow::bail!("{placed} can't be rendered: {problem}");
        }
        let mut owner = key(&placed);
        if placed.kind != api_types::Kind::Deployment {
            owner[0] = api_types::Kind::Release.name().into();
        }
        let objects = rendering
            .outcomes
            .remove(&owner)
            .unwrap_or_default()
            .objects;
        Ok(Self {
            placed,
            effective,
            objects,
        })
    }

    /// The Deployment or CronJob of its main process.
    pub fn workload(&self) -> Result<&Value> {
        self.workload_of(None)
    }

    /// The Deployment or CronJob of one of its processes.
    pub fn workload_of(&self, process: Option<&str>) -> Result<&Value> {
        let process = crate::processes::named(&self.effective, process)?;
        let is_it = |object: &&Value| {
            render::canary::is_workload(object) && render::processes::name_of(object) == process
        };
        self.objects
            .iter()
            .find(is_it)
            .with_context(|| format!("{} runs no container; it may be undeployed", self.placed))
    }

    /// The main container's name in the pod.
    pub fn main(&self) -> String {
        names::as_dns_label(self.effective.workload.main().unwrap_or_default())
    }

    fn container(&self) -> Result<&Value> {
        let containers = items(&pod_template(self.workload()?)["spec"]["containers"]);
        containers
            .iter()
            .find(|container| container["name"] == self.main())
            .context("it has no main container")
    }

    /// The strongest object that sets a variable.
    fn source(&self, name: &str) -> Option<String> {
        let effective = &self.effective;
        let among = |source: &str, variables: &[EnvVar]| {
            let from = variables
                .iter()
                .rfind(|variable| variable.key == name)?
                .value_from
                .clone()
                .unwrap_or_default();
            let group = from
                .configuration_group_ref
                .map(|to| format!("ConfigurationGroup {}, key {}, by ", to.name, to.key));
            Some(format!("{}{source}", group.unwrap_or_default()))
        };
        let injected = || {
            let mut all = effective.connections().into_iter();
            let (connection, _) = all.rfind(|(_, connection)| {
                connection
                    .inject
                    .env
                    .iter()
                    .any(|variable| variable.name == name)
            })?;
            Some(format!("connection {connection}"))
        };
        let stated = effective
            .layers
            .iter()
            .rev()
            .find_map(|(source, application)| among(source, &application.env));
        stated.or_else(injected).or_else(|| {
            among(
                "the Workload",
                &effective.workload.containers[effective.workload.main()?].env,
            )
        })
    }

    fn variable(&self, plane: &ControlPlane, entry: &Value) -> Variable {
        let name = text(&entry["name"]);
        let lineage = &self.placed.lineage;
        let of_a_group = || {
            let groups = self
                .effective
                .application
                .env_from
                .iter()
                .filter_map(|from| from.configuration_group_ref.clone());
            let environment = plane.read.environment_name(&lineage.environment);
            let has_it = |group: &api_types::NameRef| {
                plane
                    .read
                    .group_values(&lineage.project, &environment, &group.name)
                    .iter()
                    .any(|entry| render::variable_name(&entry.key) == name)
            };
            groups
                .rev()
                .find(has_it)
                .map(|group| format!("ConfigurationGroup {}", group.name))
        };
        let source = self
            .source(name)
            .or_else(of_a_group)
            .unwrap_or("the class".into());
        let from = &entry["valueFrom"];
        let (value, source) = match (&from["secretKeyRef"], &from["configMapKeyRef"]) {
            (secret @ Value::Object(_), _) => (
                HIDDEN.into(),
                format!(
                    "Secret {}, key {}, by {source}",
                    text(&secret["name"]),
                    text(&secret["key"])
                ),
            ),
            (_, to @ Value::Object(_)) => {
                let map = self.objects.iter().find(|object| {
                    object["kind"] == "ConfigMap" && object["metadata"]["name"] == to["name"]
                });
                (
                    map.map_or("(on the plane)", |map| text(&map["data"][text(&to["key"])]))
                        .into(),
                    source,
                )
            }
            _ if from.is_object() => ("(on the plane)".into(), source),
            _ => (text(&entry["value"]).into(), source),
        };
        Variable {
            name: name.into(),
            value,
            source,
            secret: from["secretKeyRef"].is_object(),
        }
    }

    /// The variables in a ConfigMap or an ExternalSecret that a ComponentType has made, and an entry of `envFrom` names.
    fn variables_of_the_type(
        &self,
        plane: &ControlPlane,
        from: &Value,
    ) -> impl Iterator<Item = Variable> {
        let named = |kind: &str, name: &Value| {
            self.objects
                .iter()
                .find(|object| object["kind"] == kind && object["metadata"]["name"] == *name)
                .unwrap_or(&Value::Null)
        };
        let plain =
            validation::schema::entries(&named("ConfigMap", &from["configMapRef"]["name"])["data"]);
        let plain = plain.map(|(key, value)| json!({ "name": key, "value": value }));
        let secret =
            items(&named("ExternalSecret", &from["secretRef"]["name"])["spec"]["data"]).iter();
        let secret = secret.map(|entry| json!({ "name": entry["secretKey"], "valueFrom": { "secretKeyRef": { "name": from["secretRef"]["name"], "key": entry["secretKey"] } } }));
        plain
            .chain(secret)
            .map(|entry| self.variable(plane, &entry))
    }

    fn variables(&self, plane: &ControlPlane) -> Result<Vec<Variable>> {
        let container = self.container()?;
        let lineage = &self.placed.lineage;
        let mut secrets = plane
            .read
            .named::<ProjectSpec>(&lineage.project)?
            .status
            .details
            .secrets
            .clone();
        secrets.retain(|secret| {
            secret
                .environment
                .as_ref()
                .is_none_or(|name| plane.read.is_same_environment(name, &lineage.environment))
        });
        secrets.sort_by_key(|secret| secret.environment.is_none());
        let mut all = BTreeMap::new();
        for from in items(&container["envFrom"]) {
            all.extend(
                self.variables_of_the_type(plane, from)
                    .map(|variable| (variable.name.clone(), variable)),
            );
            let name = text(&from["secretRef"]["name"]);
            for key in secrets
                .iter()
                .find(|secret| secret.name == name)
                .iter()
                .flat_map(|secret| &secret.keys)
            {
                all.insert(
                    key.clone(),
                    Variable {
                        name: key.clone(),
                        value: HIDDEN.into(),
                        source: format!("Secret {name}"),
                        secret: true,
                    },
                );
            }
        }
        for entry in items(&container["env"]) {
            let mut variable = self.variable(plane, entry);
            if entry["value"].is_string() {
                let holds_a_secret = std::cell::Cell::new(false);
                variable.value = render::expansion::expand(&variable.value, |name| {
                    let earlier: &Variable = all.get(name)?;
                    holds_a_secret.set(holds_a_secret.get() || earlier.secret);
                    Some(earlier.value.clone())
                });
                variable.secret = holds_a_secret.get();
            }
            all.insert(variable.name.clone(), variable);
        }
        Ok(all
            .into_values()
            .filter(|variable| !variable.name.starts_with(render::SECRET_PART))
            .collect())
    }
}

/// By name. Before the first deployment, those that are set for it.
pub fn variables(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
) -> Result<Vec<Variable>> {
    let settings = crate::Settings::of(plane, which, environment)?;
    let waiting = if settings.is_deployed() {
        Vec::new()
    } else {
        settings.effective()?.env
    };
    if waiting.is_empty() {
        return Rendered::of(plane, which, environment)?.variables(plane);
    }
    let shown = |variable: EnvVar| Variable {
        secret: variable.value.is_none(),
        value: variable.value.map_or(HIDDEN.into(), |value| {
            render::expansion::expand(&value, |_| None)
        }),
        name: variable.key,
        source: "its settings for the first deployment".into(),
    };
    Ok(waiting.into_iter().map(shown).collect())
}

/// All that may differ between a component's environments, without what always does, such as its objects' names.
/// `None` where it runs no container.
pub fn outline(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Option<Value>> {
    let rendered = which
        .find(plane, environment)?
        .map(|_| Rendered::of(plane, which, environment))
        .transpose()?;
    let Some(rendered) = rendered.filter(|rendered| rendered.workload().is_ok()) else {
        return Ok(None);
    };
    let containers = items(&pod_template(rendered.workload()?)["spec"]["containers"]).iter();
    let images = Value::from_iter(
        containers.map(|container| (text(&container["name"]), container["image"].clone())),
    );
    let variables = Value::from_iter(
        rendered
            .variables(plane)?
            .into_iter()
            .map(|variable| (variable.name, variable.value)),
    );
    let application = api_types::Application {
        env: Vec::new(),
        ..rendered.effective.application.clone()
    };
    let placement = plane.placement(&rendered.placed)?;
    let state = placement.release_state();
    let composition = placement.to_value()["spec"]["composition"].take();
    // A type is too long to show, and its hash still tells whether two environments have the same.
    let definitions = validation::schema::entries(&composition["definitions"])
        .map(|(key, spec)| (key, names::digest(text(spec), 8)));
    let of_the_type = composition.is_object().then(|| json!({ "parameters": composition["parameters"], "traits": composition["traits"], "definitions": Value::from_iter(definitions) }));
    Ok(Some(render::tidy(
        json!({ "images": images, "composition": of_the_type, "className": rendered.effective.class_name, "releaseState": state, "variables": variables, "application": application }),
    )))
}
