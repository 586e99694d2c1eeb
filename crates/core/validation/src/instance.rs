//! One environment's instance of a Resource: its objects and its outputs, from its class.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{
    Connection, DeletionPolicy, EnvVar, KeyRef, Problem, ProjectSpec, Resource, ResourceClass,
    ResourceClassSpec, ValueFrom, given, items, labels, names,
};
use hierarchy::View;
use render::{
    SECRET_PART, manifest, overlay,
    placeholder::{self, Piece},
};
use serde_json::{Value, json};

use templates::{Dialect, Expression, Variables, template};

use crate::{parameters, schema::suggestion};

/// The longest name that leaves a StatefulSet, and an operator, room for their suffixes.
const NAME_LIMIT: usize = 40;

/// A Resource in one environment, with its class.
pub struct Instance<'a> {
    resource: &'a Resource,
    pub(crate) class: Arc<ResourceClass>,
    name: String,
    labels: render::Labels,
    /// Whether its data goes when it does.
    is_disposable: bool,
    is_of_a_preview: bool,
    /// What the class's expressions see.
    pub(crate) variables: Value,
    /// The same, with what is left of their budget.
    pub(crate) context: Variables<'static>,
}

/// A piece of a variable's value.
enum Part {
    Text(String),
    /// With the name of its output.
    Secret(String, KeyRef),
}

/// Whether a value between `before` and `after` is a URL's user or password, or is in its query.
fn needs_encoding(before: &str, after: &[Part]) -> bool {
    let Some((_, before)) = before.rsplit_once("://") else {
        return false;
    };
    let mut texts = after.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text),
        Part::Secret(..) => None,
    });
    let next = texts.find_map(|text| text.chars().find(|sign| "@/?".contains(*sign)));
    before.contains('?') || (!before.contains(['@', '/']) && next == Some('@'))
}

/// The parameters that a Resource states for an environment, and the field that is likeliest to be at fault.
pub fn stated_parameters(
    view: &View,
    resource: &api_types::ResourceSpec,
    environment: &str,
) -> (String, Value) {
    let own = resource
        .overrides
        .iter()
        .find(|(name, _)| view.is_same_environment(name, environment));
    let all = BTreeMap::from_iter(
        resource
            .parameters
            .iter()
            .chain(own.iter().flat_map(|(_, values)| *values)),
    );
    (
        own.map_or("spec.parameters".into(), |(name, _)| {
            format!("spec.overrides.{name}")
        }),
        json!(all),
    )
}

impl<'a> Instance<'a> {
    /// The environment's own instance, and no preview's.
    pub fn of(view: &View, resource: &'a Resource, environment: &str) -> Result<Self, Problem> {
        Self::new(view, resource, environment, None)
    }

    /// With the name of a `preview`, it is that one's own instance, beside the environment's.
    pub fn new(
        view: &View,
        resource: &'a Resource,
        environment: &str,
        preview: Option<&str>,
    ) -> Result<Self, Problem> {
        let class = view.named::<ResourceClassSpec>(&resource.spec.class_name)?;
        let (field, stated) = stated_parameters(view, &resource.spec, environment);
        let parameters = parameters::of(&field, &class.spec, stated)?;
        let project = view.project_name(&resource.spec.owner.project_name);
        let environment = view.environment_name(environment);
        // No Resource can have a name with `_`.
        let own_name = preview.map_or(resource.logical_name().into(), |preview| {
            format!("{}_{preview}", resource.logical_name())
        });
        let name = Some(names::service(NAME_LIMIT, &[&own_name, "resource"]))
            .filter(|name| name.len() <= NAME_LIMIT)
            .unwrap_or_else(|| format!("resource-{}", names::digest(&own_name, 8)));
        let labels = labels::of([
            ("organization-name", resource.org()),
            ("project-name", &project),
            ("environment-name", &environment),
            ("resource-name", &own_name),
        ]);
        let instance = json!({
            "name": name,
            "namespace": names::project_namespace(resource.org(), &project, &environment),
            "project": project,
            "environment": environment,
            "secret": format!("{name}-passwords"),
            "labels": labels,
        });
        let variables = json!({ "instance": instance, "parameters": parameters });
        Ok(Self {
            resource,
            class,
            name,
            labels,
            is_disposable: preview.is_some()
                || resource.spec.deletion_policy == Some(DeletionPolicy::Delete),
            is_of_a_preview: preview.is_some(),
            context: Variables::new(Dialect::Class, &variables),
            variables,
        })
    }

    /// Whether its class makes anything besides passwords.
    pub fn has_templates(&self) -> bool {
        !self.class.spec.templates.is_empty()
    }

    /// Whether its class makes anything, as one for an outside service does not.
    pub fn has_objects(&self) -> bool {
        self.has_templates() || !self.class.spec.passwords.is_empty()
    }

    pub(crate) fn in_class(&self, problem: Problem) -> Problem {
        problem.within(format!("ResourceClass {}", self.class.name()))
    }

    fn mark_as_data(&self, object: &mut Value) {
        if !self.is_disposable {
            render::mark_as_data(object, self.resource.logical_name());
        }
    }

    /// Renders the class's templates.
    pub fn objects(&self) -> Result<Vec<render::Manifest>, Problem> {
        let class = &self.class.spec;
        let made = class
            .templates
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| self.object(index, entry).transpose());
        let mut objects = made
            .collect::<Result<Vec<_>, _>>()
            .map_err(|problem| self.in_class(problem))?;
        if objects.is_empty() && !class.templates.is_empty() {
            return Err(self.in_class(Problem::invalid(
                "spec.templates",
                "none is included, so it would render nothing",
            )));
        }
        let mut add_data = |id: &str, mut object: Value| {
            self.mark_as_data(&mut object);
            objects.push((id.into(), object));
        };
        if !class.passwords.is_empty() {
            let mut secret = manifest(
                "v1",
                "Secret",
                api_types::text(&self.variables["instance"]["secret"]),
                &self.labels,
                json!({}),
            );
            secret["metadata"]["annotations"][labels::GENERATED_KEYS] =
                class.passwords.join(",").into();
            add_data("pavane-passwords", secret);
        }
        // Those who delete namespaces can't list every kind, so this tells them.
        if class.templates.iter().any(|entry| entry.holds_data) {
            add_data(
                "pavane-data",
                manifest(
                    "v1",
                    "ConfigMap",
                    &format!("{}-data", self.name),
                    &self.labels,
                    json!({}),
                ),
            );
        }
        Ok(objects)
    }

    fn object(
        &self,
        index: usize,
        entry: &api_types::ResourceTemplate,
    ) -> Result<Option<render::Manifest>, Problem> {
        let field = format!("spec.templates[{index}]");
        let is_included = |source| {
            Expression::parse(source)?
                .is_true(&self.context)
                .map_err(|failure| failure.cause)
        };
        let included = given(&entry.include_when).map_or(Ok(true), is_included);
        if !included.map_err(|cause| Problem::invalid(format!("{field}.includeWhen"), cause))? {
            return Ok(None);
        }
        let mut object = render::tidy(template::fill(
            &format!("{field}.object"),
            &entry.object.value(),
            &self.context,
        )?);
        let is_whole = [
            &object["apiVersion"],
            &object["kind"],
            &object["metadata"]["name"],
        ]
        .into_iter()
        .all(Value::is_string);
        render::check::require(
            is_whole,
            format!("{field}.object"),
            "it needs an apiVersion, a kind and metadata.name",
        )?;
        let health = json!({ labels::READY_WHEN: given(&entry.ready_when), labels::FAILED_WHEN: given(&entry.failed_when) });
        overlay(
            &mut object["metadata"],
            json!({ "labels": self.labels, "annotations": health }),
        );
        if entry.holds_data || object["kind"] == "PersistentVolumeClaim" {
            self.mark_as_data(&mut object);
        }
        if !items(&object["spec"]["volumeClaimTemplates"]).is_empty() {
            let claims = object["spec"]["volumeClaimTemplates"]
                .as_array_mut()
                .into_iter()
                .flatten();
            // A StatefulSet's claim templates can't change, so they are marked under either policy.
            for claim in claims.filter(|claim| claim.is_object() && !self.is_of_a_preview) {
                render::mark_as_data(claim, self.resource.logical_name());
            }
            let goes = self
                .is_disposable
                .then(|| json!({ "whenDeleted": "Delete" }));
            overlay(
                &mut object["spec"],
                json!({ "persistentVolumeClaimRetentionPolicy": goes }),
            );
        }
        Ok(Some((entry.id.clone(), render::tidy(object))))
    }

    /// The Secrets that its outputs come from.
    pub fn secrets(&self) -> Vec<String> {
        let references = self
            .class
            .spec
            .outputs
            .values()
            .filter_map(|output| output.secret_ref.as_ref());
        references
            .filter_map(|secret| template::fill_text("", &secret.name, &self.context).ok())
            .collect()
    }

    /// Fails if any output can't be worked out.
    pub fn check_outputs(&self) -> Result<(), Problem> {
        self.class
            .spec
            .outputs
            .keys()
            .try_for_each(|name| self.output("", &format!(".{name}"), false).map(drop))
    }

    /// An output may hold others, and those no further ones.
    fn output(
        &self,
        asker: &str,
        placeholder: &str,
        is_nested: bool,
    ) -> Result<Vec<Part>, Problem> {
        let outputs = &self.class.spec.outputs;
        let Some((name, output)) = placeholder
            .strip_prefix('.')
            .and_then(|name| outputs.get_key_value(name))
        else {
            let known = Vec::from_iter(outputs.keys().map(|name| format!(".{name}")));
            let nearest = suggestion(placeholder, known.iter().map(String::as_str));
            let cause = format!(
                "ResourceClass {} has no output {placeholder:?}, only {}{nearest}",
                self.class.name(),
                known.join(", ")
            );
            return Err(Problem::invalid(asker, cause));
        };
        let field = format!("ResourceClass {}: spec.outputs.{name}", self.class.name());
        let fill = |text: &str| template::fill_text(&field, text, &self.context);
        if let Some(secret) = &output.secret_ref {
            return Ok(vec![Part::Secret(
                name.clone(),
                KeyRef {
                    name: fill(&secret.name)?,
                    key: fill(&secret.key)?,
                },
            )]);
        }
        // The placeholders are found first, so that no parameter can bring one in.
        let mut parts = Vec::new();
        for piece in placeholder::parse(&field, output.value.as_deref().unwrap_or_default())? {
            match piece {
                Piece::Text(text) => parts.push(Part::Text(fill(text)?.replace('$', "$$"))),
                Piece::Placeholder(_) if is_nested => {
                    return Err(Problem::invalid(
                        field,
                        "another output holds it, so it may hold none itself",
                    ));
                }
                Piece::Placeholder(inner) => parts.extend(self.output(&field, inner, true)?),
            }
        }
        Ok(parts)
    }

    /// The Secret that holds the values of `secret` percent-encoded, if that is one of the project's. A password that
    /// the class asks for needs no encoding.
    fn percent_encoded(&self, view: &View, secret: &str) -> Option<String> {
        let [passwords, environment] = ["secret", "environment"]
            .map(|field| api_types::text(&self.variables["instance"][field]));
        if secret == passwords {
            return None;
        }
        let project = view
            .named::<ProjectSpec>(&self.resource.spec.owner.project_name)
            .ok()?;
        let record = project
            .status
            .details
            .secret(secret, |own| view.is_same_environment(own, environment))?;
        record
            .percent_encoded
            .then(|| names::percent_encoded_secret(secret))
    }

    /// The variables of the connection `name`. A secret within a longer value gets a variable of its own, which
    /// Kubernetes expands in the pod.
    pub fn inject(
        &self,
        view: &View,
        field: &str,
        name: &str,
        connection: &Connection,
    ) -> Result<Vec<EnvVar>, Problem> {
        let by_reference = |key: String, secret: KeyRef| EnvVar {
            key,
            value: None,
            value_from: Some(ValueFrom {
                secret_ref: Some(secret),
                configuration_group_ref: None,
            }),
        };
        let mut variables = Vec::new();
        for (index, variable) in connection.inject.env.iter().enumerate() {
            let field = format!("{field}.inject.env[{index}].value");
            let mut parts = Vec::new();
            for piece in placeholder::parse(&field, &variable.value)? {
                match piece {
                    Piece::Text(text) => parts.push(Part::Text(text.into())),
                    Piece::Placeholder(output) => parts.extend(self.output(&field, output, false)?),
                }
            }
            if let [Part::Secret(_, secret)] = parts.as_slice() {
                variables.push(by_reference(variable.name.clone(), secret.clone()));
                continue;
            }
            let mut value = String::new();
            for (index, part) in parts.iter().enumerate() {
                match part {
                    Part::Text(text) => value += text,
                    Part::Secret(output, secret) => {
                        // The hash keeps `a-b` and `a_b` apart.
                        let mut key = render::variable_name(&names::dns_label(&[name, output]));
                        let mut secret = secret.clone();
                        if needs_encoding(&value, &parts[index + 1..])
                            && let Some(encoded) = self.percent_encoded(view, &secret.name)
                        {
                            key += "_ENCODED";
                            secret.name = encoded;
                        }
                        value += &format!("$({SECRET_PART}{key})");
                        variables.push(by_reference(format!("{SECRET_PART}{key}"), secret));
                    }
                }
            }
            variables.push(EnvVar {
                key: variable.name.clone(),
                value: Some(value),
                value_from: None,
            });
        }
        Ok(variables)
    }
}
