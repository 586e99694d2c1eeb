//! What one type, or one use of a trait, does to the objects.

use api_types::*;
use serde_json::{Value, json};
use templates::{Dialect, Failure, Variables, template};

use crate::{
    Object,
    definitions::Definition,
    object::{check_whole, pick},
    patch,
};

/// A type, or one use of a trait, with its own variables.
pub(crate) struct Author<'a> {
    pub name: String,
    is_confined: bool,
    pub variables: Variables<'a>,
    rules: Vec<PostRenderValidation>,
}

pub(crate) fn failed(field: impl std::fmt::Display, cause: impl Into<Failure>) -> Problem {
    cause.into().at(field, Dialect::Type)
}

pub(crate) fn holds(
    field: &str,
    source: Option<&str>,
    variables: &Variables,
) -> Result<bool, Problem> {
    let Some(source) = source else {
        return Ok(true);
    };
    template::expression(field, source)?
        .is_true(variables)
        .map_err(|failure| failed(field, failure))
}

/// Does `work` once, or for each item.
pub(crate) fn repeat(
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

impl<'a> Author<'a> {
    /// Fails with each of the contract's first rules that does not hold.
    pub(crate) fn new<S>(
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

    pub(crate) fn create(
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

    pub(crate) fn apply_trait(
        &self,
        spec: &TraitSpec,
        objects: &mut Vec<Object>,
    ) -> Result<(), Problem> {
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
    pub(crate) fn broken_rules(&self, objects: &[Object]) -> Vec<Problem> {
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
