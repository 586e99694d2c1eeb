//! The faults of a type or a trait by itself.

use std::collections::BTreeSet;

use api_types::*;
use serde_json::{Value, json};
use templates::{Dialect, template};

use crate::{definitions::schema_of, patch};

/// Each of a component's Bindings and revisions holds a copy.
const MAX_BYTES: usize = 64 << 10;
const MAX_EXPRESSIONS: usize = 500;

type Findings = Vec<Result<(), Problem>>;

fn check_size(spec: &impl serde::Serialize) -> Result<(), Problem> {
    let text = json!(spec).to_string();
    require(
        text.len() <= MAX_BYTES,
        "spec",
        format!("it takes {} bytes, and the limit is 64 KiB", text.len()),
    )?;
    let count = text.matches("${").count();
    require(
        count <= MAX_EXPRESSIONS,
        "spec",
        format!("it has {count} expressions, and the limit is {MAX_EXPRESSIONS}"),
    )
}

fn expression(field: String, source: Option<&str>) -> Result<(), Problem> {
    source.map_or(Ok(()), |source| {
        template::expression(&field, source).map(drop)
    })
}

fn value(field: String, stated: Option<&Json>) -> Result<(), Problem> {
    stated.map_or(Ok(()), |stated| {
        template::check(&field, &stated.value(), Dialect::Type)
    })
}

fn repetition(field: &str, each: &Repetition) -> Result<(), Problem> {
    expression(format!("{field}.forEach"), given(&each.for_each))?;
    let is_a_name = |name: &str| {
        !name.starts_with(|sign: char| sign.is_ascii_digit())
            && name
                .chars()
                .all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
    };
    require(
        given(&each.for_each).is_none() || given(&each.var).is_some_and(is_a_name),
        format!("{field}.var"),
        "forEach needs the name of a variable here",
    )
}

fn selection(field: &str, each: &Repetition, target: &ObjectTarget) -> Result<(), Problem> {
    repetition(field, each)?;
    expression(format!("{field}.target.where"), given(&target.r#where))
}

fn contract(contract: &Contract) -> Findings {
    let has_both = !contract.validations.is_empty() && !contract.pre_render_validations.is_empty();
    let mut findings = vec![
        schema_of("parameters", &contract.parameters).map(drop),
        schema_of("environmentConfigs", &contract.environment_configs).map(drop),
        require(
            !has_both,
            "spec.validations",
            "it is the older name of preRenderValidations; move its rules there",
        ),
    ];
    for (list, rules) in [
        ("validations", &contract.validations),
        ("preRenderValidations", &contract.pre_render_validations),
    ] {
        findings.extend(rules.iter().enumerate().map(|(index, rule)| {
            expression(format!("spec.{list}[{index}].rule"), Some(&rule.rule))
        }));
    }
    for (index, rule) in contract.post_render_validations.iter().enumerate() {
        let field = format!("spec.postRenderValidations[{index}]");
        findings.extend([
            expression(format!("{field}.when"), given(&rule.when)),
            expression(format!("{field}.rule"), Some(&rule.rule.rule)),
            selection(&field, &rule.each, &rule.target.objects),
        ]);
    }
    findings
}

fn object(field: &str, entry: &ObjectTemplate) -> Findings {
    let kind = entry.template.value()["kind"].clone();
    vec![
        expression(format!("{field}.includeWhen"), given(&entry.include_when)),
        repetition(field, &entry.each),
        require(
            kind.as_str().is_some_and(|kind| !kind.contains("${")),
            format!("{field}.template.kind"),
            "it must be written out, with no expression",
        ),
        value(format!("{field}.template"), Some(&entry.template)),
    ]
}

fn workload(spec: &ComponentTypeSpec) -> Result<(), Problem> {
    let count = |kind: &String| {
        spec.resources
            .iter()
            .filter(|entry| entry.object.template.value()["kind"] == *kind)
            .count()
    };
    let word = spec.workload_type.word();
    let Some(kind) = spec.workload_type.kind() else {
        let has_none = WorkloadType::ALL
            .iter()
            .filter_map(|other| other.kind())
            .all(|kind| count(&kind) == 0);
        return require(
            has_none && !spec.resources.is_empty(),
            "spec.resources",
            "a proxy has objects, and no workload among them",
        );
    };
    require(
        count(&kind) == 1,
        "spec.resources",
        format!("exactly one must be a {kind}, since the workloadType is {word}"),
    )?;
    require(
        spec.resources.iter().any(|entry| entry.id == word),
        "spec.resources",
        format!("the {kind} must have the id {word}"),
    )
}

/// Every fault of a ComponentType or a ClusterComponentType.
pub fn check_type(kind: Kind, spec: &ComponentTypeSpec) -> Findings {
    if let Err(problem) = check_size(spec) {
        return vec![Err(problem)];
    }
    let mut findings = [contract(&spec.contract), vec![workload(spec)]].concat();
    let mut ids = BTreeSet::new();
    for (index, entry) in spec.resources.iter().enumerate() {
        let field = format!("spec.resources[{index}]");
        findings.push(require(
            ids.insert(&entry.id),
            format!("{field}.id"),
            "it is used twice; give each its own",
        ));
        findings.extend(object(&field, &entry.object));
        let namespace = entry
            .object
            .template
            .value()
            .pointer("/metadata/namespace")
            .cloned()
            .unwrap_or(Value::Null);
        let stays = kind.is_shared()
            || namespace.is_null()
            || text(&namespace).trim() == "${metadata.namespace}";
        findings.push(require(
            stays,
            format!("{field}.template.metadata.namespace"),
            "write ${metadata.namespace}; only a ClusterComponentType may name another",
        ));
    }
    findings.extend(named_traits(kind, spec));
    findings
}

/// The traits that a type embeds or allows.
fn named_traits(kind: Kind, spec: &ComponentTypeSpec) -> Findings {
    let mut findings = Vec::new();
    let in_reach = |field: String, of: &TraitRef| {
        require(
            !kind.is_shared() || of.kind_in(kind).is_shared(),
            field,
            "a ClusterComponentType names only ClusterTraits",
        )
    };
    let mut names = BTreeSet::new();
    for (index, used) in spec.traits.iter().enumerate() {
        let field = format!("spec.traits[{index}]");
        findings.extend([
            in_reach(format!("{field}.kind"), &used.common.of),
            require(
                names.insert(&used.common.instance_name),
                format!("{field}.instanceName"),
                "it is used twice; give each its own",
            ),
            value(
                format!("{field}.parameters"),
                used.common.parameters.as_ref(),
            ),
            value(
                format!("{field}.environmentConfigs"),
                used.environment_configs.as_ref(),
            ),
        ]);
    }
    findings.extend(
        spec.allowed_traits
            .iter()
            .enumerate()
            .map(|(index, of)| in_reach(format!("spec.allowedTraits[{index}].kind"), of)),
    );
    findings
}

/// Every fault of a Trait or a ClusterTrait.
pub fn check_trait(spec: &TraitSpec) -> Findings {
    if let Err(problem) = check_size(spec) {
        return vec![Err(problem)];
    }
    let mut findings = contract(&spec.contract);
    for (index, entry) in spec.creates.iter().enumerate() {
        findings.extend(object(&format!("spec.creates[{index}]"), entry));
    }
    for (index, entry) in spec.patches.iter().enumerate() {
        let field = format!("spec.patches[{index}]");
        findings.push(selection(
            &field,
            &entry.selection.each,
            &entry.selection.target,
        ));
        for (index, operation) in entry.operations.iter().enumerate() {
            let field = format!("{field}.operations[{index}]");
            findings.extend([
                patch::check_path(&operation.path)
                    .map_err(|cause| Problem::invalid(format!("{field}.path"), cause)),
                require(
                    operation.op == PatchOp::Remove || operation.value.is_some(),
                    format!("{field}.value"),
                    "it is missing",
                ),
                value(format!("{field}.value"), operation.value.as_ref()),
            ]);
        }
    }
    for (index, entry) in spec.removes.iter().enumerate() {
        let field = format!("spec.removes[{index}]");
        let is_a_workload = WorkloadType::ALL
            .iter()
            .any(|known| known.kind().as_ref() == Some(&entry.target.kind));
        findings.push(selection(&field, &entry.each, &entry.target));
        findings.push(require(
            !is_a_workload,
            format!("{field}.target.kind"),
            "a trait can't remove a workload",
        ));
    }
    findings
}
