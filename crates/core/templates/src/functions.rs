//! OpenChoreo's `oc_` functions, cel-go's for sets, and those that the macros call.

use std::{collections::HashMap, sync::Arc};

use api_types::names;
use cel::{
    Context, DeclarationError, ExecutionError, ResolveResult, Value,
    extractors::Arguments,
    objects::{Key, Map},
};

use crate::cost::{compare, spend};

pub const ENTRIES: &str = "@entries";
pub const TO_MAP: &str = "@toMap";
pub const JOINED_MAPS: &str = "@joinedMaps";
pub const REPLACE: &str = "@replace";
pub const JOIN: &str = "@join";

/// What `oc_omit()` gives. JSON has no bytes, so no parameter can pass for it.
pub const OMITTED: &[u8] = b"\0omit";

/// The 32-bit FNV-1a hash.
pub fn fnv(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

/// Our own errors quote no value, and so may be shown.
pub const OURS: &str = "pavane";

fn takes(function: &str, what: &str) -> ExecutionError {
    ExecutionError::function_error(OURS, format!("{function} takes {what}"))
}

fn map(fields: HashMap<Key, Value>) -> Value {
    Value::Map(Map {
        map: Arc::new(fields),
    })
}

fn strings<'a>(function: &str, values: &'a [Value]) -> Result<Vec<&'a str>, ExecutionError> {
    let text = |value: &'a Value| match value {
        Value::String(text) => Ok(text.as_str()),
        _ => Err(takes(function, "only strings")),
    };
    values.iter().map(text).collect()
}

fn entries(range: Value) -> ResolveResult {
    let pair = |key: Value, value: &Value| Value::from(vec![key, value.clone()]);
    let entries: Vec<Value> = match range {
        Value::List(items) => (0_i64..)
            .zip(items.iter())
            .map(|(index, item)| pair(index.into(), item))
            .collect(),
        Value::Map(fields) => {
            let sorted = std::collections::BTreeMap::from_iter(fields.map.iter());
            sorted
                .into_iter()
                .map(|(key, field)| pair(key.into(), field))
                .collect()
        }
        _ => return Err(takes("a loop", "a list or a map")),
    };
    Ok(entries.into())
}

fn to_map(pairs: Arc<Vec<Value>>) -> ResolveResult {
    let entry = |pair: &Value| match pair {
        Value::List(pair) => Some((pair[0].clone().try_into().ok()?, pair[1].clone())),
        _ => None,
    };
    Ok(map(pairs.iter().filter_map(entry).collect()))
}

/// With `may_repeat`, the later of two equal keys wins.
fn merge(function: &str, maps: &[Value], may_repeat: bool) -> ResolveResult {
    let mut merged = HashMap::new();
    for one in maps {
        let Value::Map(fields) = one else {
            return Err(takes(function, "only maps"));
        };
        for (key, field) in fields.map.iter() {
            if merged.insert(key.clone(), field.clone()).is_some() && !may_repeat {
                return Err(takes(function, "each key once"));
            }
        }
    }
    Ok(map(merged))
}

fn replace(Arguments(given): Arguments) -> ResolveResult {
    let (texts, most) = match given.as_slice() {
        [texts @ .., Value::Int(most)] => (texts, usize::try_from(*most).unwrap_or(usize::MAX)),
        texts => (texts, usize::MAX),
    };
    let [text, old, new] = strings("replace", texts)?[..] else {
        return Err(takes("replace", "two strings, and perhaps a count"));
    };
    spend(
        0,
        text.len()
            + text
                .matches(old)
                .take(most)
                .count()
                .saturating_mul(new.len()),
    )?;
    Ok(text.replacen(old, new, most).into())
}

fn join(Arguments(given): Arguments) -> ResolveResult {
    let (items, separator) = match given.as_slice() {
        [Value::List(items)] => (items, ""),
        [Value::List(items), Value::String(separator)] => (items, separator.as_str()),
        _ => return Err(takes("join", "a list, and perhaps a string")),
    };
    let items = strings("join", items)?;
    spend(
        0,
        items.iter().map(|item| item.len() + separator.len()).sum(),
    )?;
    Ok(items.join(separator).into())
}

fn generate_name(function: &str, limit: usize, given: &[Value]) -> ResolveResult {
    let parts = match given {
        [Value::List(parts)] => parts.as_slice(),
        parts => parts,
    };
    Ok(names::hashed(limit, &strings(function, parts)?, None).into())
}

fn contains(all: &[Value], some: &[Value]) -> Result<bool, ExecutionError> {
    compare(all.len(), some.len())?;
    Ok(some.iter().all(|item| all.contains(item)))
}

/// Declares them all.
pub fn declare(context: &mut Context) -> Result<(), DeclarationError> {
    type List = Arc<Vec<Value>>;
    context.add_function(ENTRIES, entries)?;
    context.add_function(TO_MAP, to_map)?;
    context.add_function(JOINED_MAPS, |maps: List| {
        merge("transformMapEntry", &maps, false)
    })?;
    context.add_function(REPLACE, replace)?;
    context.add_function(JOIN, join)?;
    context.add_function("oc_omit", || -> ResolveResult {
        Ok(Value::Bytes(OMITTED.to_vec().into()))
    })?;
    context.add_function("oc_merge", |Arguments(maps): Arguments| {
        merge("oc_merge", &maps, true)
    })?;
    context.add_function("oc_hash", |text: Arc<String>| format!("{:08x}", fnv(&text)))?;
    for (name, limit) in [("oc_generate_name", 253), ("oc_dns_label", 63)] {
        context.add_function(name, move |Arguments(parts): Arguments| {
            generate_name(name, limit, &parts)
        })?;
    }
    context.add_function("sets.contains", |all: List, some: List| {
        contains(&all, &some)
    })?;
    context.add_function(
        "sets.equivalent",
        |one: List, other: List| -> Result<bool, ExecutionError> {
            Ok(contains(&one, &other)? && contains(&other, &one)?)
        },
    )?;
    context.add_function("sets.intersects", |one: List, other: List| {
        compare(one.len(), other.len()).map(|()| one.iter().any(|item| other.contains(item)))
    })
}
