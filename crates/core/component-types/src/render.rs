//! The steps from a Composition to its objects.

use api_types::*;
use serde_json::{Value, json};
use templates::{Dialect, Failure, Variables, on_a_deep_stack, template};

use crate::{
    Context, checksum,
    definitions::{Definition, check_traits, the_trait, the_type},
    patch,
};

/// One object, and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Object {
    pub value: Value,
    /// Its id, if it was there before any type or trait.
    pub id: Option<String>,
    /// Whether it runs the component's main pods.
    pub is_workload: bool,
    /// Whether a type or a trait that is not the cluster's has made or changed it.
    pub is_confined: bool,
    pub plane: TargetPlane,
}

/// What a Composition gives.
#[derive(Debug, Default)]
pub struct Output {
    /// Those for the data plane, by kind, API version, namespace and name.
    pub objects: Vec<Object>,
    /// What is left out.
    pub notes: Vec<String>,
}

/// A type, or one use of a trait, with its own variables.
struct Author<'a> {
    name: String,
    is_confined: bool,
    variables: Variables<'a>,
    rules: Vec<PostRenderValidation>,
}

fn failed(field: impl std::fmt::Display, cause: impl Into<Failure>) -> Problem {
    cause.into().at(field, Dialect::Type)
}

fn holds(field: &str, source: Option<&str>, variables: &Variables) -> Result<bool, Problem> {
    let Some(source) = source else {
        return Ok(true);
    };
    template::expression(field, source)?
        .is_true(variables)
        .map_err(|failure| failed(field, failure))
}

/// Does `work` once, or for each item.
fn repeat(
    field: &str,
    each: &Repetition,
    variables: &Variables,
    mut work: impl FnMut(&Variables) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let Some((source, name)) = given(&each.for_each).zip(given(&each.var)) else {
        return work(variables);
    };
    let field = format!("{field}.forEach");
    let items = match template::expression(&field, source)?
        .evaluate(variables)
        .map_err(|failure| failed(&field, failure))?
    {
        Some(Value::Array(items)) => items,
        Some(Value::Object(fields)) => fields
            .into_iter()
            .map(|(key, value)| json!({ "key": key, "value": value }))
            .collect(),
        _ => return Err(failed(field, "it must give a list or a map")),
    };
    items.iter().try_for_each(|item| {
        variables
            .spend(1, 0)
            .map_err(|cause| failed(&field, Failure::costly(cause)))?;
        work(&variables.with([(name, item)]))
    })
}

impl Object {
    fn identity(&self) -> [&str; 4] {
        let (value, metadata) = (&self.value, &self.value["metadata"]);
        [
            &value["kind"],
            &value["apiVersion"],
            &metadata["namespace"],
            &metadata["name"],
        ]
        .map(text)
    }

    fn is_among(&self, target: &ObjectTarget, plane: Option<TargetPlane>) -> bool {
        let [kind, api_version, ..] = self.identity();
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let pairs = [
            (&target.kind, kind),
            (&target.group, group),
            (&target.version, version),
        ];
        self.plane == plane.unwrap_or_default()
            && pairs
                .iter()
                .all(|(wanted, own)| wanted.is_empty() || wanted == own)
    }

    /// Whether an expression that sees it as `resource` holds.
    fn meets(
        &self,
        field: &str,
        source: Option<&str>,
        variables: &Variables,
    ) -> Result<bool, Problem> {
        if source.is_none() {
            return Ok(true);
        }
        variables
            .spend(self.value.to_string().len() / 100, 0)
            .map_err(|cause| failed(field, Failure::costly(cause)))?;
        holds(field, source, &variables.with([("resource", &self.value)]))
    }
}

/// The positions of the objects that a target picks.
fn pick(
    field: &str,
    each: &Repetition,
    target: &ObjectTarget,
    variables: &Variables,
    objects: &[Object],
) -> Result<Vec<usize>, Problem> {
    let field = format!("{field}.target.where");
    variables
        .spend(objects.len(), 0)
        .map_err(|cause| failed(&field, Failure::costly(cause)))?;
    let mut picked = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        if object.is_among(target, each.target_plane)
            && object.meets(&field, given(&target.r#where), variables)?
        {
            picked.push(index);
        }
    }
    Ok(picked)
}

impl<'a> Author<'a> {
    /// Fails with each of the contract's first rules that does not hold.
    fn new<S>(
        of: &Definition<S>,
        contract: &Contract,
        name: String,
        variables: Variables<'a>,
    ) -> Result<Self, Problem> {
        let mut broken = Vec::new();
        for (list, rules) in [
            ("validations", &contract.validations),
            ("preRenderValidations", &contract.pre_render_validations),
        ] {
            for (index, rule) in rules.iter().enumerate() {
                match holds(
                    &format!("spec.{list}[{index}].rule"),
                    Some(&rule.rule),
                    &variables,
                ) {
                    Ok(true) => {}
                    Ok(false) => {
                        broken.push(Problem::stalled(Reason::RenderingFailed, &rule.message))
                    }
                    Err(problem) => broken.push(problem),
                }
            }
        }
        Problem::join(broken).map_err(|problem| problem.within(&name))?;
        Ok(Self {
            name,
            is_confined: !of.kind.is_shared(),
            variables,
            rules: contract.post_render_validations.clone(),
        })
    }

    fn create(
        &self,
        field: &str,
        entry: &ObjectTemplate,
        objects: &mut Vec<Object>,
    ) -> Result<(), Problem> {
        if !holds(
            &format!("{field}.includeWhen"),
            given(&entry.include_when),
            &self.variables,
        )? {
            return Ok(());
        }
        repeat(field, &entry.each, &self.variables, |variables| {
            let field = format!("{field}.template");
            let value = template::fill(&field, &entry.template.value(), variables)?;
            let object = Object {
                value,
                is_confined: self.is_confined,
                plane: entry.each.target_plane.unwrap_or_default(),
                ..Default::default()
            };
            check_whole(&object).map_err(|cause| failed(&field, cause))?;
            objects.push(object);
            Ok(())
        })
    }

    fn patch(
        &self,
        field: &str,
        entry: &TraitPatch,
        objects: &mut [Object],
    ) -> Result<(), Problem> {
        let Selection { each, target } = &entry.selection;
        repeat(field, each, &self.variables, |variables| {
            for index in pick(field, each, target, variables, objects)? {
                objects[index].is_confined |= self.is_confined;
                for (number, operation) in entry.operations.iter().enumerate() {
                    operate(
                        &format!("{field}.operations[{number}]"),
                        operation,
                        variables,
                        &mut objects[index],
                    )?;
                }
            }
            Ok(())
        })
    }

    fn apply_trait(&self, spec: &TraitSpec, objects: &mut Vec<Object>) -> Result<(), Problem> {
        for (index, entry) in spec.creates.iter().enumerate() {
            self.create(&format!("spec.creates[{index}]"), entry, objects)?;
        }
        for (index, entry) in spec.patches.iter().enumerate() {
            self.patch(&format!("spec.patches[{index}]"), entry, objects)?;
        }
        for (index, Selection { each, target }) in spec.removes.iter().enumerate() {
            let field = format!("spec.removes[{index}]");
            repeat(&field, each, &self.variables, |variables| {
                for index in pick(&field, each, target, variables, objects)?
                    .into_iter()
                    .rev()
                {
                    if objects.remove(index).is_workload {
                        return Err(failed(&field, "a trait can't remove a workload"));
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Each of its rules for the finished objects that does not hold.
    fn broken_rules(&self, objects: &[Object]) -> Vec<Problem> {
        let check = |(index, entry): (usize, &PostRenderValidation)| {
            let field = format!("spec.postRenderValidations[{index}]");
            if !holds(
                &format!("{field}.when"),
                given(&entry.when),
                &self.variables,
            )? {
                return Ok(());
            }
            let broken = |detail: String| {
                Err(Problem::stalled(
                    Reason::RenderingFailed,
                    format!("{} ({detail})", entry.rule.message),
                ))
            };
            repeat(&field, &entry.each, &self.variables, |variables| {
                let target = &entry.target.objects;
                let picked = pick(&field, &entry.each, target, variables, objects)?;
                if picked.is_empty() && entry.target.must_match != Some(false) {
                    return broken(format!("there is no {}", target.kind));
                }
                for object in picked.into_iter().map(|index| &objects[index]) {
                    if !object.meets(&format!("{field}.rule"), Some(&entry.rule.rule), variables)? {
                        return broken(format!("{} {}", target.kind, object.identity()[3]));
                    }
                }
                Ok(())
            })
        };
        self.rules
            .iter()
            .enumerate()
            .filter_map(|rule| check(rule).err())
            .map(|problem| problem.within(&self.name))
            .collect()
    }
}

fn operate(
    field: &str,
    operation: &PatchOperation,
    variables: &Variables,
    object: &mut Object,
) -> Result<(), Problem> {
    let value = template::fill(
        &format!("{field}.value"),
        &operation.value.as_ref().map_or(Value::Null, Json::value),
        variables,
    )?;
    if value.is_null() && operation.op != PatchOp::Remove {
        return Ok(());
    }
    let field = format!("{field}.path");
    let path =
        patch::fill_path(&operation.path, variables).map_err(|failure| failed(&field, failure))?;
    let copy = || {
        variables
            .spend(1, value.to_string().len())
            .map(|()| value.clone())
            .map_err(Failure::costly)
    };
    patch::apply(operation.op, &path, &mut object.value, &copy).map_err(|failure| {
        let reason = if failure.is_too_costly {
            Reason::TemplateTooCostly
        } else {
            Reason::PatchFailed
        };
        Problem::stalled(
            reason,
            format!(
                "{field}: {} in the {}: {}",
                operation.path,
                object.identity()[0],
                failure.cause
            ),
        )
    })
}

fn check_whole(object: &Object) -> Result<(), &'static str> {
    let [kind, api_version, _, name] = object.identity();
    if [kind, api_version, name].contains(&"") {
        return Err("an object needs an apiVersion, a kind and a metadata.name");
    }
    Ok(())
}

/// One use of a trait, with the values that it is given. Each is after the field that gives it.
struct Use<'a> {
    used: &'a TraitUse,
    within: Kind,
    values: [(String, Option<Value>); 2],
}

impl Use<'_> {
    fn apply<'v>(
        self,
        composition: &Composition,
        shared: &'v Variables,
        output: &mut Output,
    ) -> Result<Author<'v>, Problem> {
        let found = the_trait(composition, &self.used.of, self.within)?;
        let name = format!("{found}, as {}", self.used.instance_name);
        let [(of_parameters, parameters), (of_configs, configs)] = self.values;
        let (parameters, configs) = (
            found.parameters(&of_parameters, parameters)?,
            found.configs(&of_configs, configs)?,
        );
        let itself = json!({ "name": found.name, "instanceName": self.used.instance_name });
        let variables = shared.with([
            ("parameters", &parameters),
            ("environmentConfigs", &configs),
            ("trait", &itself),
        ]);
        let spec = &found.read.spec;
        let author = Author::new(&found, &spec.contract, name, variables)?;
        author
            .apply_trait(spec, &mut output.objects)
            .map_err(|problem| problem.within(&author.name))?;
        output.note_other_plane(&author.name, spec.creates.iter());
        Ok(author)
    }
}

impl Output {
    fn note_other_plane<'a>(
        &mut self,
        author: &str,
        mut entries: impl Iterator<Item = &'a ObjectTemplate>,
    ) {
        if entries.any(|entry| entry.each.target_plane == Some(TargetPlane::ObservabilityPlane)) {
            self.notes.push(format!("{author}: what it has for an observability plane is left out; for alerts, use application.alerts"));
        }
    }

    /// Renders the type's own objects. Gives the uses of its traits too.
    fn add_type<'v, 't>(
        &mut self,
        found: &'t Definition<ComponentTypeSpec>,
        variables: Variables<'v>,
    ) -> Result<(Author<'v>, Vec<Use<'t>>), Problem> {
        let spec = &found.read.spec;
        let author = Author::new(found, &spec.contract, found.to_string(), variables)?;
        for (index, entry) in spec.resources.iter().enumerate() {
            author
                .create(
                    &format!("spec.resources[{index}]"),
                    &entry.object,
                    &mut self.objects,
                )
                .map_err(|problem| problem.within(found))?;
        }
        if let Some(kind) = spec.workload_type.kind() {
            let workload = self
                .objects
                .iter_mut()
                .find(|object| object.value["kind"] == kind);
            workload
                .ok_or_else(|| failed(found, format!("it renders no {kind}")))?
                .is_workload = true;
        }
        self.note_other_plane(
            &author.name,
            spec.resources.iter().map(|entry| &entry.object),
        );
        let embedded = |(index, used): (usize, &'t EmbeddedTrait)| {
            let fill = |key: &str, given: &Option<Json>| {
                let field = format!("{found}: spec.traits[{index}].{key}");
                let filled = given
                    .as_ref()
                    .map(|given| template::fill(&field, &given.value(), &author.variables));
                Ok::<_, Problem>((field, filled.transpose()?))
            };
            let values = [
                fill("parameters", &used.common.parameters)?,
                fill("environmentConfigs", &used.environment_configs)?,
            ];
            Ok(Use {
                used: &used.common,
                within: found.kind,
                values,
            })
        };
        let uses = spec
            .traits
            .iter()
            .enumerate()
            .map(embedded)
            .collect::<Result<_, Problem>>()?;
        Ok((author, uses))
    }

    fn finish(&mut self, labels: &Value) -> Result<(), Problem> {
        self.objects
            .retain(|object| object.plane == TargetPlane::DataPlane);
        for object in &mut self.objects {
            check_whole(object).map_err(|cause| failed("after the patches", cause))?;
            let own = &mut object.value["metadata"]["labels"];
            *own = templates::schema::entries(own)
                .chain(templates::schema::entries(labels))
                .map(|(key, value)| (key, value.clone()))
                .collect();
        }
        self.objects
            .sort_by(|one, other| one.identity().cmp(&other.identity()));
        let serves = |object: &Object| {
            object.is_workload && ["Deployment", "StatefulSet"].contains(&object.identity()[0])
        };
        let Some(workload) = self.objects.iter().position(serves) else {
            return Ok(());
        };
        let others = self.objects.iter().filter(|object| {
            object.id.is_none() && object.value["kind"] != self.objects[workload].value["kind"]
        });
        let others = Vec::from_iter(others.map(|object| &object.value));
        if others.is_empty() {
            return Ok(());
        }
        let checksum = json!(checksum::of(&others));
        let path = [
            "spec",
            "template",
            "metadata",
            "annotations",
            checksum::ANNOTATION,
        ]
        .map(|key| patch::Step::Key(key.into()));
        patch::apply(
            PatchOp::Add,
            &path,
            &mut self.objects[workload].value,
            &|| Ok(checksum.clone()),
        )
        .map_err(|failure| failed("the workload's spec.template", failure))
    }
}

/// Renders the type, if there is one, and applies each trait. `base` are the objects of a built-in type.
pub fn render(
    composition: &Composition,
    configs: &EnvironmentConfigs,
    context: &Context,
    base: Vec<Object>,
) -> Result<Output, Problem> {
    on_a_deep_stack(|| {
        let choice = &composition.choice;
        let of_type = the_type(composition)?;
        check_traits(choice, of_type.as_ref())?;
        let reads_schemas = composition
            .definitions
            .values()
            .any(|text| text.contains("toEndpointResources"));
        let shared = Variables::new(Dialect::Type, &context.variables(reads_schemas));
        let mut output = Output {
            objects: base,
            notes: Vec::new(),
        };
        let (mut authors, mut uses) = (Vec::new(), Vec::new());
        if let Some(found) = &of_type {
            let parameters = found.parameters(
                "spec.parameters",
                choice.parameters.as_ref().map(Json::value),
            )?;
            let given = configs
                .component_type_environment_configs
                .as_ref()
                .map(Json::value);
            let configs = found.configs("componentTypeEnvironmentConfigs", given)?;
            let (author, embedded) = output.add_type(
                found,
                shared.with([
                    ("parameters", &parameters),
                    ("environmentConfigs", &configs),
                ]),
            )?;
            authors.push(author);
            uses = embedded;
        }
        uses.extend(choice.traits.iter().enumerate().map(|(index, used)| {
            let name = &used.instance_name;
            let parameters = (
                format!("spec.traits[{index}].parameters"),
                used.parameters.as_ref().map(Json::value),
            );
            let configs = (
                format!("traitEnvironmentConfigs.{name}"),
                configs.trait_environment_configs.get(name).map(Json::value),
            );
            Use {
                used,
                within: Kind::Component,
                values: [parameters, configs],
            }
        }));
        for one in uses {
            authors.push(one.apply(composition, &shared, &mut output)?);
        }
        Problem::join(
            authors
                .iter()
                .flat_map(|author| author.broken_rules(&output.objects))
                .collect(),
        )?;
        output.finish(&context.place["metadata"]["labels"])?;
        Ok(output)
    })
}
