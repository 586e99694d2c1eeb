//! Puts each `$ref`'s definition in its place.

use api_types::Problem;
use serde_json::{Map, Value};

use super::{entries, pattern};

const MAX_DEPTH: usize = 64;
/// A few definitions that each name the next one twice would otherwise make millions.
const MAX_SCHEMAS: usize = 5000;
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

struct Inliner<'a> {
    root: &'a Value,
    /// The definitions that are being put in, the outermost first.
    open: Vec<&'a str>,
    count: usize,
}

/// The schema without `$ref` and `$defs`. Fails for a cycle, and for a type or a pattern that is none.
pub fn inline(field: &str, schema: &Value) -> Result<Value, Problem> {
    Inliner {
        root: schema,
        open: Vec::new(),
        count: 0,
    }
    .schema(field, schema, 0)
}

impl<'a> Inliner<'a> {
    fn definition(
        &mut self,
        field: &str,
        reference: &'a Value,
        depth: usize,
    ) -> Result<Value, Problem> {
        let refuse = |cause: String| Problem::invalid(format!("{field}.$ref"), cause);
        let name = reference
            .as_str()
            .and_then(|reference| reference.strip_prefix("#/$defs/"));
        let name = name.ok_or_else(|| refuse("it must be #/$defs/ and a name".into()))?;
        let found = self.root["$defs"]
            .get(name)
            .ok_or_else(|| refuse(format!("$defs has no {name}")))?;
        if self.open.contains(&name) {
            return Err(refuse(format!(
                "it is a cycle: {} -> {name}",
                self.open.join(" -> ")
            )));
        }
        self.open.push(name);
        let inlined = self.schema(field, found, depth + 1);
        self.open.pop();
        inlined
    }

    fn schema(&mut self, field: &str, schema: &'a Value, depth: usize) -> Result<Value, Problem> {
        self.count += 1;
        if depth > MAX_DEPTH || self.count > MAX_SCHEMAS {
            let cause = format!("a schema may be {MAX_DEPTH} deep, and have {MAX_SCHEMAS} parts");
            return Err(Problem::invalid(field, cause));
        }
        let mut inlined = match schema {
            Value::Bool(_) => return Ok(schema.clone()),
            Value::Object(keywords) => match keywords
                .get("$ref")
                .map(|reference| self.definition(field, reference, depth))
                .transpose()?
            {
                Some(Value::Object(definition)) => definition,
                _ => Map::new(),
            },
            _ => return Err(Problem::invalid(field, "a schema is a map")),
        };
        for (keyword, stated) in entries(schema) {
            let field = format!("{field}.{keyword}");
            let value = match (keyword.as_str(), stated) {
                ("$ref" | "$defs", _) => continue,
                ("items" | "additionalProperties" | "not", _) => {
                    self.schema(&field, stated, depth + 1)?
                }
                ("properties", _) => {
                    let inline = |(name, inner)| {
                        Ok((
                            name,
                            self.schema(&format!("{field}.{name}"), inner, depth + 1)?,
                        ))
                    };
                    entries(stated)
                        .map(inline)
                        .collect::<Result<_, Problem>>()?
                }
                ("allOf" | "anyOf" | "oneOf", Value::Array(options)) => {
                    let inline = |(index, inner)| {
                        self.schema(&format!("{field}[{index}]"), inner, depth + 1)
                    };
                    options
                        .iter()
                        .enumerate()
                        .map(inline)
                        .collect::<Result<_, _>>()?
                }
                ("type", Value::String(name)) if !TYPES.contains(&name.as_str()) => {
                    return Err(Problem::invalid(
                        field,
                        format!("give one of {}", TYPES.join(", ")),
                    ));
                }
                ("pattern", Value::String(source)) if pattern(source).is_none() => {
                    return Err(Problem::invalid(field, "it is not a regular expression"));
                }
                _ => stated.clone(),
            };
            inlined.insert(keyword.clone(), value);
        }
        Ok(inlined.into())
    }
}
