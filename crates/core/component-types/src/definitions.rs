//! The types and traits of a Composition, read and ready to use, and the values that they take.

use std::{collections::BTreeSet, sync::Arc};

use api_types::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use templates::{
    Memo,
    schema::{self, Unknown},
};

const MAX_TRAITS: usize = 32;

/// A type's or a trait's spec, with its schemas inlined.
pub struct Read<S> {
    pub spec: S,
    parameters: Option<Value>,
    configs: Option<Value>,
}

/// One of a Composition's types or traits.
pub struct Definition<S> {
    pub kind: Kind,
    pub name: String,
    pub read: Arc<Read<S>>,
}

/// The schema of one section, inlined.
pub fn schema_of(field: &str, section: &Option<SchemaSection>) -> Result<Option<Value>, Problem> {
    let stated = section
        .as_ref()
        .and_then(|section| section.open_api_v3_schema.as_ref());
    stated
        .map(|stated| schema::inline(&format!("spec.{field}.openAPIV3Schema"), &stated.value()))
        .transpose()
}

impl<S: DeserializeOwned> Definition<S> {
    fn of(
        composition: &Composition,
        kind: Kind,
        name: &str,
        known: &Memo<Arc<Read<S>>>,
        contract: fn(&S) -> &Contract,
    ) -> Result<Self, Problem> {
        let text = composition.definitions.get(&Composition::key(kind, name));
        let read = known.get(
            text.ok_or_else(|| Problem::not_found(kind, name))?,
            |text| {
                let spec: S =
                    serde_json::from_str(text).map_err(|error| Problem::invalid("spec", error))?;
                Ok(Arc::new(Read {
                    parameters: schema_of("parameters", &contract(&spec).parameters)?,
                    configs: schema_of("environmentConfigs", &contract(&spec).environment_configs)?,
                    spec,
                }))
            },
        );
        let read = read.map_err(|problem: Problem| problem.within(format!("{kind} {name}")))?;
        Ok(Self {
            kind,
            name: name.into(),
            read,
        })
    }
}

/// With no schema, the value is empty whatever was given.
fn values(field: &str, schema: &Option<Value>, given: Option<Value>) -> Result<Value, Problem> {
    let given = given.filter(|given| !given.is_null()).unwrap_or(json!({}));
    match schema {
        Some(_) if !given.is_object() => Err(Problem::invalid(field, "it must be a map")),
        Some(schema) => schema::completed(field, given, schema, Unknown::Allowed),
        None => Ok(json!({})),
    }
}

impl<S> Definition<S> {
    /// `given`, which is at `field`, with its defaults.
    pub fn parameters(&self, field: &str, given: Option<Value>) -> Result<Value, Problem> {
        values(field, &self.read.parameters, given)
    }

    /// The same for an environment's values.
    pub fn configs(&self, field: &str, given: Option<Value>) -> Result<Value, Problem> {
        values(field, &self.read.configs, given)
    }
}

impl<S> std::fmt::Display for Definition<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

pub fn the_type(
    composition: &Composition,
) -> Result<Option<Definition<ComponentTypeSpec>>, Problem> {
    static KNOWN: Memo<Arc<Read<ComponentTypeSpec>>> = Memo::new(64);
    let of = composition.choice.component_type.as_ref();
    of.map(|of| {
        Definition::of(composition, of.kind(), of.object_name(), &KNOWN, |spec| {
            &spec.contract
        })
    })
    .transpose()
}

/// The trait that `of` names in an object of the kind `within`.
pub fn the_trait(
    composition: &Composition,
    of: &TraitRef,
    within: Kind,
) -> Result<Definition<TraitSpec>, Problem> {
    static KNOWN: Memo<Arc<Read<TraitSpec>>> = Memo::new(64);
    Definition::of(composition, of.kind_in(within), &of.name, &KNOWN, |spec| {
        &spec.contract
    })
}

/// Gathers a choice's type and traits, and the type's own traits. `look_up` gives a spec as JSON text.
pub fn compose(
    choice: &TypeChoice,
    look_up: impl Fn(Kind, &str) -> Result<String, Problem>,
) -> Result<Composition, Problem> {
    let mut composition = Composition {
        choice: choice.clone(),
        ..Default::default()
    };
    if choice.traits.len() > MAX_TRAITS {
        return Err(Problem::invalid(
            "spec.traits",
            format!("there may be at most {MAX_TRAITS}"),
        ));
    }
    let entry =
        |kind, name: &str| Ok::<_, Problem>((Composition::key(kind, name), look_up(kind, name)?));
    let mut traits = Vec::from_iter(
        choice
            .traits
            .iter()
            .map(|used| (used.of.kind_in(Kind::Component), used.of.name.clone())),
    );
    composition.definitions.extend(
        choice
            .component_type
            .as_ref()
            .map(|of| entry(of.kind(), of.object_name()))
            .transpose()?,
    );
    if let Some(found) = the_type(&composition)? {
        let embedded = found.read.spec.traits.iter().map(|used| &used.common.of);
        traits.extend(embedded.map(|of| (of.kind_in(found.kind), of.name.clone())));
    }
    for (kind, name) in traits {
        composition.definitions.extend([entry(kind, &name)?]);
    }
    Ok(composition)
}

/// Refuses a trait that is not among those `allowed` by `list`, which is in an object of the kind `within`.
pub fn check_allowed(
    traits: &[TraitUse],
    within: Kind,
    allowed: &[TraitRef],
    list: &str,
) -> Result<(), Problem> {
    let known = Vec::from_iter(
        allowed
            .iter()
            .map(|of| format!("{} {}", of.kind_in(within), of.name)),
    );
    for (index, used) in traits.iter().enumerate() {
        let wanted = format!("{} {}", used.of.kind_in(Kind::Component), used.of.name);
        if !known.contains(&wanted) {
            let others = if known.is_empty() {
                "is empty".into()
            } else {
                format!("has {}", known.join(", "))
            };
            return Err(Problem::invalid(
                format!("spec.traits[{index}]"),
                format!("{wanted} is not in {list}, which {others}"),
            ));
        }
    }
    Ok(())
}

/// Refuses traits that may not be used together, or with this type.
pub fn check_traits(
    choice: &TypeChoice,
    of_type: Option<&Definition<ComponentTypeSpec>>,
) -> Result<(), Problem> {
    let mut names = BTreeSet::new();
    if let Some((found, of)) = of_type.zip(choice.component_type.as_ref()) {
        let spec = &found.read.spec;
        if of.workload_type() != Some(spec.workload_type) {
            return Err(Problem::invalid(
                "spec.componentType.name",
                format!("write {}/{}", spec.workload_type.word(), found.name),
            ));
        }
        check_allowed(
            &choice.traits,
            found.kind,
            &spec.allowed_traits,
            &format!("the allowedTraits of {found}"),
        )?;
        names.extend(spec.traits.iter().map(|used| &used.common.instance_name));
    }
    match choice
        .traits
        .iter()
        .position(|used| !names.insert(&used.instance_name))
    {
        Some(index) => Err(Problem::invalid(
            format!("spec.traits[{index}].instanceName"),
            "another trait of the component has it; give each its own",
        )),
        None => Ok(()),
    }
}

/// Refuses what a Component states, if its type and traits don't take it.
pub fn check_choice(composition: &Composition) -> Result<(), Problem> {
    let choice = &composition.choice;
    let of_type = the_type(composition)?;
    check_traits(choice, of_type.as_ref())?;
    if let Some(found) = of_type {
        found.parameters(
            "spec.parameters",
            choice.parameters.as_ref().map(Json::value),
        )?;
    }
    for (index, used) in choice.traits.iter().enumerate() {
        let found = the_trait(composition, &used.of, Kind::Component)?;
        found.parameters(
            &format!("spec.traits[{index}].parameters"),
            used.parameters.as_ref().map(Json::value),
        )?;
    }
    Ok(())
}

/// The same for what an environment states.
pub fn check_configs(
    composition: &Composition,
    configs: &EnvironmentConfigs,
) -> Result<(), Problem> {
    if let Some((found, given)) =
        the_type(composition)?.zip(configs.component_type_environment_configs.as_ref())
    {
        found.configs("spec.componentTypeEnvironmentConfigs", Some(given.value()))?;
    }
    for used in &composition.choice.traits {
        if let Some(given) = configs.trait_environment_configs.get(&used.instance_name) {
            let field = format!("spec.traitEnvironmentConfigs.{}", used.instance_name);
            the_trait(composition, &used.of, Kind::Component)?
                .configs(&field, Some(given.value()))?;
        }
    }
    Ok(())
}
