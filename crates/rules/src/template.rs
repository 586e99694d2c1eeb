//! `${…}` in the strings of a JSON value. A string that is one expression becomes that expression's value, whatever its
//! type; in any other, each value becomes part of that one string. `$${` is a plain `${`.

use api_types::Problem;
use serde_json::Value;

use crate::Expression;

/// A loop over a long list could otherwise fill the memory before the whole is measured.
const MAX_VALUE_BYTES: usize = 256 << 10;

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
        let end = end_of(after).ok_or("a ${ is never closed; add }, or write $${ for a plain one")?;
        pieces.extend((!before.is_empty()).then(|| Piece::Text(before.into())));
        pieces.push(Piece::Code(Expression::parse(&after[..end])?));
        rest = &after[end + 1..];
    }
    pieces.extend((!rest.is_empty()).then(|| Piece::Text(rest.into())));
    Ok(pieces)
}

fn joined(pieces: &[Piece], variables: &Value) -> Result<String, String> {
    let text = |piece: &Piece| match piece {
        Piece::Text(text) => Ok(text.clone()),
        Piece::Code(code) => match code.evaluate(variables)? {
            Value::String(text) => Ok(text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(scalar.to_string()),
            _ => Err("only a string, a number, true or false can be part of a text".into()),
        },
    };
    pieces.iter().map(text).collect()
}

/// Fills in a string that stays one.
pub fn fill_text(field: &str, template: &str, variables: &Value) -> Result<String, Problem> {
    parse(template).and_then(|pieces| joined(&pieces, variables)).map_err(|cause| Problem::invalid(field, cause))
}

/// Changes each string below `value`. Maps' keys stay as they are.
fn each_string(field: &str, value: &Value, change: &impl Fn(&str) -> Result<Value, String>) -> Result<Value, Problem> {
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

/// A field whose expression gives null is left out.
pub fn fill(field: &str, template: &Value, variables: &Value) -> Result<Value, Problem> {
    let value = |text: &str| {
        let value = match parse(text)?.as_slice() {
            [Piece::Code(code)] => code.evaluate(variables)?,
            pieces => joined(pieces, variables)?.into(),
        };
        (value.to_string().len() <= MAX_VALUE_BYTES).then_some(value).ok_or("it gives more than 256 KiB".into())
    };
    each_string(field, template, &value).map(render::tidy)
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
        let filled = json!({ "n": 2, "text": "2: x\nkind: Pod ${n}", "map": { "a": "b" }, "kept": "${n} é" });
        assert_eq!(fill("f", &template, &variables), Ok(filled));
    }

    #[test]
    fn a_fault_names_its_field() {
        let fault = |text: &str| fill("f", &json!({ "a": [text] }), &json!({ "list": [] })).unwrap_err().message;
        assert!(fault("${1 +}").starts_with("f.a[0]: it is not CEL"));
        assert!(fault("${list").starts_with("f.a[0]: a ${ is never closed"));
        assert!(fault("a${list}").contains("can be part of a text"));
        assert_eq!(fault("${lost}"), "f.a[0]: there is no lost");
    }
}
