//! What expressions see, and what is left of the budget that they share.

use std::{cell::Cell, collections::HashMap, rc::Rc};

use cel::{Context, objects::Key};
use serde_json::Value;

use crate::{expression::FUNCTIONS, functions::OMITTED};

/// What the expressions of one render may give together, which is what a Release holds.
const MAX_TOTAL_BYTES: usize = 1 << 20;
/// The turns of their loops together, with one for each expression.
const MAX_TOTAL_WORK: usize = 200_000;

/// Whose rules a template follows. The two differ only in these ways.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// A ResourceClass's, and Kubernetes' own: a whole number is an `int`, `$${` is a plain `${`, and keys are plain.
    /// Since its values may be secret, no error quotes one.
    Class,
    /// OpenChoreo's, for types and traits: every number is a `double`, and keys are templates too.
    Type,
}

struct Budget {
    bytes: Cell<usize>,
    work: Cell<usize>,
}

/// The variables of one render.
pub struct Variables<'a> {
    pub(crate) context: Context<'a, 'static>,
    pub(crate) dialect: Dialect,
    budget: Rc<Budget>,
}

impl Variables<'static> {
    /// `values` is a map. The budget is new.
    pub fn new(dialect: Dialect, values: &Value) -> Self {
        let budget = Budget {
            bytes: MAX_TOTAL_BYTES.into(),
            work: MAX_TOTAL_WORK.into(),
        };
        let mut variables = Self {
            context: FUNCTIONS.new_inner_scope(),
            dialect,
            budget: budget.into(),
        };
        variables.add(
            values
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.as_str(), value)),
        );
        variables
    }
}

impl Variables<'_> {
    fn add<'v>(&mut self, values: impl IntoIterator<Item = (&'v str, &'v Value)>) {
        for (name, value) in values {
            self.context
                .add_variable_from_value(name, from_json(value, self.dialect));
        }
    }

    /// These variables and some more, with the same budget.
    pub fn with<'v>(
        &self,
        values: impl IntoIterator<Item = (&'v str, &'v Value)>,
    ) -> Variables<'_> {
        let mut inner = Variables {
            context: self.context.new_inner_scope(),
            dialect: self.dialect,
            budget: self.budget.clone(),
        };
        inner.add(values);
        inner
    }

    /// Takes from the budget.
    pub fn spend(&self, work: usize, bytes: usize) -> Result<(), &'static str> {
        let take =
            |left: &Cell<usize>, amount| left.get().checked_sub(amount).map(|rest| left.set(rest));
        take(&self.budget.bytes, bytes).ok_or("with those before it, it gives more than 1 MiB")?;
        take(&self.budget.work, work)
            .ok_or("with those before it, it runs past the cost limit of 200000 turns")
    }
}

fn from_json(value: &Value, dialect: Dialect) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) if dialect == Dialect::Class => whole.into(),
            _ => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => {
            Vec::from_iter(items.iter().map(|item| from_json(item, dialect))).into()
        }
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| (key.clone(), from_json(field, dialect)));
            fields.collect::<HashMap<_, _>>().into()
        }
    }
}

/// `None` for `oc_omit()`, which is left out of a list or a map.
pub fn to_json(value: &cel::Value, dialect: Dialect) -> Result<Option<Value>, &'static str> {
    const NO_JSON: &str = "it gives something that JSON does not have";
    const WHOLE: f64 = (1_u64 << 53) as f64;
    Ok(Some(match value {
        cel::Value::Bytes(bytes) if **bytes == OMITTED => return Ok(None),
        cel::Value::Null => Value::Null,
        cel::Value::Bool(truth) => (*truth).into(),
        cel::Value::Int(number) => (*number).into(),
        cel::Value::UInt(number) => (*number).into(),
        cel::Value::Float(number)
            if dialect == Dialect::Type && number.fract() == 0.0 && number.abs() <= WHOLE =>
        {
            (*number as i64).into()
        }
        cel::Value::Float(number) => serde_json::Number::from_f64(*number).ok_or(NO_JSON)?.into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::List(items) => {
            let items = items
                .iter()
                .filter_map(|item| to_json(item, dialect).transpose());
            items.collect::<Result<_, _>>()?
        }
        cel::Value::Map(fields) => {
            let mut object = serde_json::Map::new();
            for (key, field) in fields.map.iter() {
                let Key::String(key) = key else {
                    return Err(NO_JSON);
                };
                object.extend(to_json(field, dialect)?.map(|field| (key.to_string(), field)));
            }
            object.into()
        }
        _ => return Err(NO_JSON),
    }))
}
