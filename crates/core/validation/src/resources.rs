//! The faults of ResourceClasses, of Resources, and of connections to those.

use api_types::{
    Connection, Kind, Problem, Resource, ResourceClassSpec, ResourceSpec, decode, given,
};
use hierarchy::{Scope, Summary, View};
use render::check::require;
use serde_json::{Value, json};

use templates::{Dialect, Expression, template};

use crate::{
    Checked, Instance,
    faults::{Findings, distinct},
    parameters, references,
};

/// Each is compiled and worked out for each instance.
const MAX_EXPRESSIONS: usize = 500;
/// Admission renders a Resource once for each.
const MAX_OVERRIDES: usize = 50;

fn of_template(field: &str, entry: &api_types::ResourceTemplate) -> Findings {
    let mut findings = vec![template::check(
        &format!("{field}.object"),
        &entry.object.value(),
        Dialect::Class,
    )];
    for (name, source) in [
        ("includeWhen", &entry.include_when),
        ("readyWhen", &entry.ready_when),
        ("failedWhen", &entry.failed_when),
    ] {
        let parsed = given(source).map(Expression::parse).transpose();
        findings.push(
            parsed
                .map(drop)
                .map_err(|cause| Problem::invalid(format!("{field}.{name}"), cause)),
        );
    }
    findings
}

impl Checked for ResourceClassSpec {
    fn findings(&self) -> Findings {
        let expressions = json!(self).to_string().matches("${").count() + self.templates.len();
        if expressions > MAX_EXPRESSIONS {
            return vec![Err(Problem::invalid(
                "spec",
                format!(
                    "it has {expressions} templates and expressions, and the limit is {MAX_EXPRESSIONS}"
                ),
            ))];
        }
        let mut findings = distinct(
            |index| format!("spec.templates[{index}].id"),
            self.templates.iter().map(|entry| entry.id.as_str()),
        );
        findings.extend(self.parameters.iter().map(|(name, schema)| {
            parameters::check_schema(&format!("spec.parameters.{name}"), &schema.value())
        }));
        findings.extend(self.required.iter().map(|name| {
            require(
                self.parameters.contains_key(name),
                "spec.required",
                format!("there is no parameter {name:?}"),
            )
        }));
        for key in &self.passwords {
            let is_fit = !key.is_empty()
                && key
                    .chars()
                    .all(|sign| sign.is_ascii_alphanumeric() || "-_".contains(sign));
            findings.push(require(
                is_fit,
                "spec.passwords",
                format!("{key:?} is not a key; use letters, digits, - and _"),
            ));
        }
        for (index, entry) in self.templates.iter().enumerate() {
            findings.extend(of_template(&format!("spec.templates[{index}]"), entry));
        }
        for (name, output) in &self.outputs {
            let field = format!("spec.outputs.{name}");
            findings.push(require(
                output.value.is_some() != output.secret_ref.is_some(),
                &field,
                "give one of value and secretRef",
            ));
            findings.push(template::check(&field, &json!(output), Dialect::Class));
        }
        findings.extend(crate::backups::of_class(self));
        findings
    }
}

impl Checked for ResourceSpec {
    fn findings(&self) -> Findings {
        vec![render::check::backup_policy("spec.backup", &self.backup)]
    }
}

/// Renders a Resource with its parameters, and with each environment's.
fn try_out(view: &View, resource: &Resource) -> Findings {
    if resource.spec.overrides.len() > MAX_OVERRIDES {
        return vec![Err(Problem::invalid(
            "spec.overrides",
            format!("it may name at most {MAX_OVERRIDES} environments"),
        ))];
    }
    let mut environments = Vec::from_iter(resource.spec.overrides.keys().map(String::as_str));
    // Its own parameters need not be complete if every environment adds to them.
    let pipeline = view
        .pipeline_of(&resource.spec.owner.project_name)
        .unwrap_or_default();
    let is_plain = |name: &&str| {
        environments
            .iter()
            .all(|other| !view.is_same_environment(other, name))
    };
    let plain = pipeline
        .spec
        .environments()
        .find(is_plain)
        .or(environments.is_empty().then_some("any"));
    environments.splice(0..0, plain);
    let render = |environment| {
        let instance = Instance::of(view, resource, environment)?;
        instance.objects()?;
        instance.dumpable()?;
        instance.check_outputs()
    };
    // One fault is enough, since the next environment would repeat it.
    vec![environments.into_iter().try_for_each(render)]
}

/// Whether finding a manifest's faults may compile or evaluate expressions, which takes far longer than the rest.
pub fn involves_expressions(kind: Kind, manifest: &Value) -> bool {
    let mut connects = false;
    references::each_connection(&manifest["spec"], |_, connection| {
        connects |= connection.resource().is_some()
    });
    let spec = &manifest["spec"];
    let is_composed = [
        "componentType",
        "traits",
        "composition",
        "componentTypeEnvironmentConfigs",
        "traitEnvironmentConfigs",
    ]
    .iter()
    .any(|field| !spec[field].is_null());
    connects
        || is_composed
        || Kind::DEFINITIONS.contains(&kind)
        || [Kind::Resource, Kind::ResourceClass, Kind::Release].contains(&kind)
}

/// The faults of a manifest that show only beside the objects that it refers to. A missing one is no fault.
pub fn faults_among(view: &View, summary: &Summary, manifest: &Value) -> Vec<Problem> {
    let mut findings = crate::types::faults_among(view, summary.kind, manifest);
    match summary.kind {
        Kind::Resource => findings.extend(
            decode::<Resource>(manifest)
                .iter()
                .flat_map(|resource| try_out(view, resource)),
        ),
        Kind::ResourceClass => {
            for resource in view.list::<ResourceSpec>(&Scope::organization()) {
                if summary.names().any(|name| name == resource.spec.class_name) {
                    let pipeline = view
                        .pipeline_of(&resource.spec.owner.project_name)
                        .map(|found| found.to_value());
                    let project = view
                        .named::<api_types::ProjectSpec>(&resource.spec.owner.project_name)
                        .map(|found| found.to_value());
                    let mut class = manifest.clone();
                    class["metadata"]["namespace"] = view.namespace().into();
                    let then = View::of(
                        view.namespace(),
                        [class].into_iter().chain(pipeline).chain(project),
                    );
                    let within = |problem: Problem| {
                        problem.within(format!("for Resource {}", resource.name()))
                    };
                    findings.extend(
                        try_out(&then, &resource)
                            .into_iter()
                            .map(|finding| finding.map_err(within)),
                    );
                }
            }
        }
        _ => references::each_connection(&manifest["spec"], |field, connection: Connection| {
            let resource = connection.resource().and_then(|name| {
                view.find::<ResourceSpec>(&Scope::project(&summary.lineage.project), name)
                    .ok()
            });
            let instance = resource.as_ref().and_then(|resource| {
                Instance::of(view, resource, &summary.lineage.environment).ok()
            });
            findings.extend(
                instance.map(|instance| instance.inject(view, field, "", &connection).map(drop)),
            );
        }),
    }
    findings
        .into_iter()
        .filter_map(Result::err)
        .filter(|problem| problem.remedy == api_types::Remedy::Edit)
        .collect()
}
