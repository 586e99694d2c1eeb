//! The steps from a Composition to its objects.

use api_types::*;
use serde_json::{Value, json};
use templates::{Dialect, Variables, on_a_deep_stack, template};

use crate::{
    Context, Object,
    author::{Author, failed},
    checksum,
    definitions::{Definition, check_traits, the_trait, the_type},
    object::check_whole,
    patch,
};

/// What a Composition gives.
#[derive(Debug, Default)]
pub struct Output {
    /// Those for the data plane, by kind, API version, namespace and name.
    pub objects: Vec<Object>,
    /// What is left out.
    pub notes: Vec<String>,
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

/// The traits that the Component itself names.
fn chosen_traits<'a>(
    composition: &'a Composition,
    configs: &'a EnvironmentConfigs,
) -> impl Iterator<Item = Use<'a>> {
    composition
        .choice
        .traits
        .iter()
        .enumerate()
        .map(|(index, used)| {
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
        })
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
        uses.extend(chosen_traits(composition, configs));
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
