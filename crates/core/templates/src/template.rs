//! `${…}` in the strings of a JSON value. A string that is one expression becomes that expression's value, whatever its
//! type; in any other, each value becomes part of that one string. `$${` is a plain `${`.

use std::cell::Cell;

use api_types::Problem;
use serde_json::Value;

use crate::Expression;

const MAX_VALUE_BYTES: usize = 256 << 10;

/// What the expressions of one instance may give together, which is what a Release holds.
pub const MAX_TOTAL_BYTES: usize = 1 << 20;

enum Piece {
    Text(String),
    Code(Expression),
}

/// Where the brace that closes an expression is.
fn end_of(code: &str) -> Option<usize> {
    let mut depth = 0;
    let mut quote = None;
    let mut is_escaped = false;
    for (index, sign) in code.char_indices() {
        match (quote, sign) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|open| *open != sign),
            (None, '"' | '\'') => quote = Some(sign),
            (None, '{') => depth += 1,
            (None, '}') if depth == 0 => return Some(index),
            (None, '}') => depth -= 1,
            _ => {}
        }
    }
    None
}

fn parse(mut rest: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once("${") {
        rest = after;
        if before.ends_with('$') {
            pieces.push(Piece::Text(format!("{before}{{")));
            continue;
        }
        let end =
            end_of(after).ok_or("a ${ is never closed; add }, or write $${ for a plain one")?;
        if !before.is_empty() {
            pieces.push(Piece::Text(before.into()));
        }
        pieces.push(Piece::Code(Expression::parse(&after[..end])?));
        rest = &after[end + 1..];
    }
    if !rest.is_empty() {
        pieces.push(Piece::Text(rest.into()));
    }
    Ok(pieces)
}

/// Works out an expression, and takes its size from `room`.
fn evaluate(code: &Expression, variables: &Value, room: &Cell<usize>) -> Result<Value, String> {
    let value = code.evaluate(variables)?;
    let bytes = value.to_string().len();
    if bytes > MAX_VALUE_BYTES {
        return Err("it gives more than 256 KiB".into());
    }
    room.set(
        room.get()
            .checked_sub(bytes)
            .ok_or("with those before it, it gives more than 1 MiB")?,
    );
    Ok(value)
}

fn joined(pieces: &[Piece], variables: &Value, room: &Cell<usize>) -> Result<String, String> {
    let text = |piece: &Piece| match piece {
        Piece::Text(text) => Ok(text.clone()),
        Piece::Code(code) => match evaluate(code, variables, room)? {
            Value::String(text) => Ok(text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(scalar.to_string()),
            _ => Err("only a string, a number, true or false can be part of a text".into()),
        },
    };
    pieces.iter().map(text).collect()
}

/// Fills in a string that stays one.
pub fn fill_text(
    field: &str,
    template: &str,
    variables: &Value,
    room: &Cell<usize>,
) -> Result<String, Problem> {
    parse(template)
        .and_then(|pieces| joined(&pieces, variables, room))
        .map_err(|cause| Problem::invalid(field, cause))
}

/// Changes each string below `value`. Maps' keys stay as they are.
fn each_string(
    field: &str,
    value: &Value,
    change: &impl Fn(&str) -> Result<Value, String>,
) -> Result<Value, Problem> {
    match value {
        Value::String(text) => change(text).map_err(|cause| Problem::invalid(field, cause)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| each_string(&format!("{field}[{index}]"), item, change))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, inner)| Ok((key, each_string(&format!("{field}.{key}"), inner, change)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// Fills in each string below `template`, and takes what the expressions give from `room`.
pub fn fill(
    field: &str,
    template: &Value,
    variables: &Value,
    room: &Cell<usize>,
) -> Result<Value, Problem> {
    let value = |text: &str| match parse(text)?.as_slice() {
        [Piece::Code(code)] => evaluate(code, variables, room),
        pieces => joined(pieces, variables, room).map(Value::from),
    };
    each_string(field, template, &value)
}

/// Fails if an expression does not compile.
pub fn check(field: &str, template: &Value) -> Result<(), Problem> {
    each_string(field, template, &|text| parse(text).map(|_| Value::Null)).map(drop)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_keeps_its_type_and_is_never_read_as_structure_or_as_an_expression() {
        let variables = json!({ "n": 2, "evil": "x\nkind: Pod ${n}", "tags": { "a": "b" } });
        let template = json!({ "n": "${n}", "text": "${n}: ${evil}", "map": "${tags}", "gone": "${null}", "kept": "$${n} ${{'}': 'é'}['}']}" });
        let filled = json!({ "n": 2, "text": "2: x\nkind: Pod ${n}", "map": { "a": "b" }, "gone": null, "kept": "${n} é" });
        assert_eq!(
            fill("f", &template, &variables, &MAX_TOTAL_BYTES.into()),
            Ok(filled)
        );
    }

    #[test]
    fn a_fault_names_its_field() {
        let fault = |text: &str| {
            fill(
                "f",
                &json!({ "a": [text] }),
                &json!({ "list": [] }),
                &MAX_TOTAL_BYTES.into(),
            )
            .unwrap_err()
            .message
        };
        assert!(fault("${1 +}").starts_with("f.a[0]: it is not CEL"));
        assert!(fault("${list").starts_with("f.a[0]: a ${ is never closed"));
        assert!(fault("a${list}").contains("can be part of a text"));
        assert_eq!(fault("${lost}"), "f.a[0]: there is no lost");
    }
}
