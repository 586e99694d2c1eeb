//! `${…}` in the strings of a JSON value. A string that is one expression becomes that expression's value, whatever its
//! type; in any other, each value becomes part of that one string. No value is ever read again as a template.

use std::fmt::{self, Display};

use api_types::Problem;
use serde_json::{Map, Value};

use crate::{Dialect, Expression, Failure, Variables, expression::excerpt};

/// A part of a string.
#[derive(Debug)]
pub enum Piece<'a> {
    Text(&'a str),
    Code(Expression),
}

/// Where a value is. It is written out only for an error.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root(&'a str),
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Root(field) => f.write_str(field),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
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

/// Splits a string into its texts and its expressions.
pub fn parse(mut rest: &str, dialect: Dialect) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once("${") {
        if dialect == Dialect::Class && before.ends_with('$') {
            pieces.extend([Piece::Text(before), Piece::Text("{")]);
            rest = after;
            continue;
        }
        let end = match (end_of(after), dialect) {
            (Some(end), _) => end,
            (None, Dialect::Type) => break,
            (None, Dialect::Class) => {
                return Err("a ${ is never closed; add }, or write $${ for a plain one".into());
            }
        };
        let source = &after[..end];
        let code = Expression::parse(source).map_err(|cause| match dialect {
            Dialect::Type => format!("${{{}}}: {cause}", excerpt(source)),
            Dialect::Class => cause,
        });
        pieces.extend([Piece::Text(before), Piece::Code(code?)]);
        rest = &after[end + 1..];
    }
    pieces.push(Piece::Text(rest));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    Ok(pieces)
}

/// The expression that is all of a string. In a type, white space around it does not count.
fn whole<'a>(pieces: &'a [Piece], dialect: Dialect) -> Option<&'a Expression> {
    let is_space = |piece: &&Piece| {
        dialect == Dialect::Type && matches!(piece, Piece::Text(text) if text.trim().is_empty())
    };
    let mut others = pieces.iter().filter(|piece| !is_space(piece));
    match (others.next(), others.next()) {
        (Some(Piece::Code(code)), None) => Some(code),
        _ => None,
    }
}

/// A field of a type that must be one `${…}`.
pub fn expression(field: &str, template: &str) -> Result<Expression, Problem> {
    let pieces = parse(template, Dialect::Type).map_err(|cause| Problem::invalid(field, cause))?;
    whole(&pieces, Dialect::Type)
        .cloned()
        .ok_or_else(|| Problem::invalid(field, "it must be one expression, as ${…}"))
}

/// As Go's `%g` writes a double.
pub fn as_go_writes(number: f64) -> String {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// The text of one piece.
pub fn text_of(piece: &Piece, variables: &Variables) -> Result<String, Failure> {
    let code = match piece {
        Piece::Text(text) => return Ok((*text).into()),
        Piece::Code(code) => code,
    };
    let is_a_type = variables.dialect == Dialect::Type;
    match code.evaluate_typed(variables)? {
        (Some(Value::String(text)), _) => Ok(text),
        (Some(Value::Number(number)), true) if is_a_type => {
            Ok(as_go_writes(number.as_f64().unwrap_or_default()))
        }
        (Some(value), _) if is_a_type || value.is_number() || value.is_boolean() => {
            Ok(value.to_string())
        }
        (None, _) => Err(code.explain("oc_omit() can't be part of a text".into(), variables)),
        _ => Err("only a string, a number, true or false can be part of a text".into()),
    }
}

fn joined(pieces: &[Piece], variables: &Variables) -> Result<String, Failure> {
    pieces
        .iter()
        .map(|piece| text_of(piece, variables))
        .collect()
}

/// Fills in a string that stays one.
pub fn fill_text(field: &str, template: &str, variables: &Variables) -> Result<String, Problem> {
    let filled = || joined(&parse(template, variables.dialect)?, variables);
    filled().map_err(|failure| failure.at(field, variables.dialect))
}

/// Changes each string below `value`, and in a type each key. Where `change` gives `None`, the key or item is left out.
fn each_string(
    path: Path,
    value: &Value,
    dialect: Dialect,
    change: &impl Fn(&str) -> Result<Option<Value>, Failure>,
) -> Result<Option<Value>, Problem> {
    let fields = match value {
        Value::String(text) => return change(text).map_err(|failure| failure.at(path, dialect)),
        Value::Array(items) => {
            let changed = items
                .iter()
                .enumerate()
                .map(|(index, item)| each_string(Path::Index(&path, index), item, dialect, change));
            return changed
                .filter_map(Result::transpose)
                .collect::<Result<_, _>>()
                .map(Some);
        }
        Value::Object(fields) => fields,
        other => return Ok(Some(other.clone())),
    };
    let mut changed = Map::new();
    for (key, inner) in fields {
        let path = Path::Key(&path, key);
        let key = match dialect {
            Dialect::Type => change(key).map_err(|failure| failure.at(path, dialect))?,
            Dialect::Class => Some(key.as_str().into()),
        };
        let Some(Value::String(key)) = key else {
            return Err(Failure::from("a key must give a string").at(path, dialect));
        };
        changed.extend(each_string(path, inner, dialect, change)?.map(|inner| (key, inner)));
    }
    Ok(Some(changed.into()))
}

/// Fills in each string below `template`. It is null where all of it is omitted.
pub fn fill(field: &str, template: &Value, variables: &Variables) -> Result<Value, Problem> {
    let dialect = variables.dialect;
    let value = |text: &str| {
        // In a loop, a template's own text counts each time too.
        variables.spend(0, text.len()).map_err(Failure::costly)?;
        let pieces = parse(text, dialect)?;
        match whole(&pieces, dialect) {
            Some(code) => code.evaluate(variables),
            None => Ok(Some(joined(&pieces, variables)?.into())),
        }
    };
    each_string(Path::Root(field), template, dialect, &value).map(Option::unwrap_or_default)
}

/// Fails if an expression does not compile.
pub fn check(field: &str, template: &Value, dialect: Dialect) -> Result<(), Problem> {
    each_string(Path::Root(field), template, dialect, &|text| {
        Ok(parse(text, dialect).map(|_| Some("".into()))?)
    })
    .map(drop)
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
            fill("f", &template, &Variables::new(Dialect::Class, &variables)),
            Ok(filled)
        );
    }

    #[test]
    fn a_fault_names_its_field() {
        let fault = |text: &str| {
            fill(
                "f",
                &json!({ "a": [text] }),
                &Variables::new(Dialect::Class, &json!({ "list": [] })),
            )
            .unwrap_err()
            .message
        };
        assert!(fault("${1 +}").starts_with("f.a[0]: it is not CEL"));
        assert!(fault("${list").starts_with("f.a[0]: a ${ is never closed"));
        assert!(fault("a${list}").contains("can be part of a text"));
        assert_eq!(fault("${lost}"), "f.a[0]: there is no lost");
    }

    #[test]
    fn a_types_template_follows_openchoreos_rules() {
        let values =
            json!({ "n": 8080, "big": 1_000_000, "key": "k", "list": [1], "evil": "${n}" });
        let template = json!({
            "whole": " ${n}\n", "text": "${n} ${big} ${int(big)} ${0.00001} ${list} $${n}", "${key}": "${evil}",
            "gone": "${oc_omit()}", "items": ["${oc_omit()}", "${[]}"], "open": "${n", "quoted": "${\"${x}\"}",
        });
        let filled = json!({ "whole": 8080, "text": "8080 1e+06 1000000 1e-05 [1] $8080", "k": "${n}", "items": [[]], "open": "${n", "quoted": "${x}" });
        let variables = Variables::new(Dialect::Type, &values);
        assert_eq!(fill("f", &template, &variables), Ok(filled));
        let fault = |template| fill("f", &template, &variables).unwrap_err().message;
        assert_eq!(
            fault(json!({ "${n}": 1 })),
            "f.${n}: a key must give a string"
        );
        assert!(fault(json!("${a + ${b}}")).starts_with("f: ${a + ${b}}: it is not CEL"));
    }
}
