//! A patch's path, and what its operation does there.

use api_types::{PatchOp, items};
use serde_json::{Value, json};
use templates::{
    Dialect, Failure, Variables,
    template::{self, Piece},
};

/// While a path is parsed, each of its expressions is one of the characters from here on, which have no meaning. So no
/// value can add a step to it.
const STAND_IN: u32 = 0xF_0000;
const MAX_STEPS: usize = 64;

/// One step of a path.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// A map's key, or a list's index.
    Key(String),
    Index(String),
    /// After a list's last item.
    End,
    Every,
    /// The items that have this text at these keys.
    Where(Vec<String>, String),
}

/// `text` gives what a part of the path stands for.
fn selector(inside: &str, text: &impl Fn(&str) -> String) -> Result<Step, String> {
    let Some(filter) = inside.strip_prefix("?(") else {
        return Ok(match inside {
            "*" => Step::Every,
            "-" => Step::End,
            index => Step::Index(text(index)),
        });
    };
    let parsed = || {
        let (keys, quoted) = filter
            .strip_suffix(')')?
            .trim()
            .strip_prefix("@.")?
            .split_once("==")?;
        let value = ['\'', '"']
            .into_iter()
            .find_map(|quote| quoted.trim().strip_prefix(quote)?.strip_suffix(quote))?;
        Some(Step::Where(
            keys.trim().split('.').map(text).collect(),
            text(value),
        ))
    };
    parsed().ok_or("a filter is written as [?(@.name=='main')]".into())
}

fn parse(path: &str, values: &[String]) -> Result<Vec<Step>, String> {
    let value_of = |sign: char| {
        values
            .get((sign as u32).checked_sub(STAND_IN)? as usize)
            .cloned()
    };
    let text = |part: &str| {
        let filled = String::from_iter(
            part.chars()
                .map(|sign| value_of(sign).unwrap_or(sign.into())),
        );
        filled.replace("~1", "/").replace("~0", "~")
    };
    let mut rest = path
        .trim()
        .strip_prefix('/')
        .ok_or("it must start with /")?;
    let mut steps = Vec::new();
    loop {
        let key;
        (key, rest) = rest.split_at(rest.find(['/', '[']).unwrap_or(rest.len()));
        match key {
            "-" => steps.push(Step::End),
            "" if rest.starts_with('[') => {}
            key => steps.push(Step::Key(text(key))),
        }
        while let Some(open) = rest.strip_prefix('[') {
            let end = if open.starts_with("?(") {
                open.find(")]").map(|end| end + 1)
            } else {
                open.find(']')
            };
            let end = end.ok_or("a [ is never closed")?;
            steps.push(selector(&open[..end], &text)?);
            rest = &open[end + 1..];
        }
        match rest.strip_prefix('/') {
            _ if steps.len() > MAX_STEPS => {
                return Err(format!("it has more than {MAX_STEPS} steps"));
            }
            Some(next) => rest = next,
            None if rest.is_empty() => return Ok(steps),
            None => return Err("after a ] comes a / or a [".into()),
        }
    }
}

fn steps(
    path: &str,
    value_of: impl Fn(&Piece) -> Result<String, Failure>,
) -> Result<Vec<Step>, Failure> {
    let (mut outline, mut values) = (String::new(), Vec::new());
    for piece in template::parse(path, Dialect::Type)? {
        match piece {
            Piece::Text(text) => outline += text,
            Piece::Code(_) => {
                outline.extend(char::from_u32(STAND_IN + values.len() as u32));
                values.push(value_of(&piece)?);
            }
        }
    }
    Ok(parse(&outline, &values)?)
}

/// Fails for a path that is none, whatever its expressions give.
pub fn check_path(path: &str) -> Result<(), String> {
    steps(path, |_| Ok(String::new()))
        .map(drop)
        .map_err(|failure| failure.cause)
}

/// A path's steps. An expression's value is one key, index or text, or a part of one.
pub fn fill_path(path: &str, variables: &Variables) -> Result<Vec<Step>, Failure> {
    steps(path, |piece| template::text_of(piece, variables))
}

/// The items of a list that a step leads to.
fn positions(step: &Step, list: &[Value]) -> Result<Vec<usize>, String> {
    let (found, lack) = match step {
        Step::End => return Err("- is only the last step of an add".into()),
        Step::Key(index) | Step::Index(index) => (
            Vec::from_iter(index.parse().ok().filter(|index| *index < list.len())),
            format!("the list has no index {index:?}"),
        ),
        Step::Every => ((0..list.len()).collect(), "the list is empty".into()),
        Step::Where(keys, wanted) => {
            let has_it =
                |index: &usize| match keys.iter().fold(&list[*index], |value, key| &value[key]) {
                    Value::String(text) => text == wanted,
                    other => !other.is_null() && other.to_string().eq(wanted),
                };
            (
                (0..list.len()).filter(has_it).collect(),
                format!("no item has the {} {wanted:?}", keys.join(".")),
            )
        }
    };
    if found.is_empty() {
        Err(lack)
    } else {
        Ok(found)
    }
}

fn change_list(
    op: PatchOp,
    step: &Step,
    list: &mut Vec<Value>,
    value: &dyn Fn() -> Result<Value, Failure>,
) -> Result<(), Failure> {
    match (op, step) {
        (PatchOp::Add, Step::End) => list.push(value()?),
        (PatchOp::Add, Step::Key(index) | Step::Index(index))
            if index.parse() == Ok(list.len()) =>
        {
            list.push(value()?)
        }
        _ => {
            for index in positions(step, list)?.into_iter().rev() {
                match (op, step) {
                    (PatchOp::Remove, _) => drop(list.remove(index)),
                    (PatchOp::Add, Step::Key(_) | Step::Index(_)) => list.insert(index, value()?),
                    _ => list[index] = value()?,
                }
            }
        }
    }
    Ok(())
}

/// Does `op` wherever `path` leads below `at`. `value` gives the new value each time.
pub fn apply(
    op: PatchOp,
    path: &[Step],
    at: &mut Value,
    value: &dyn Fn() -> Result<Value, Failure>,
) -> Result<(), Failure> {
    let Some((step, rest)) = path.split_first() else {
        return Err("it is empty".into());
    };
    if at.is_null() && op == PatchOp::Add {
        *at = if matches!(step, Step::Key(_)) {
            json!({})
        } else {
            json!([])
        };
    }
    match (at, step) {
        (Value::Object(fields), Step::Key(key)) => match (op, rest.is_empty()) {
            (PatchOp::Remove, true) => drop(fields.remove(key)),
            (PatchOp::Remove | PatchOp::Replace, _) if !fields.contains_key(key) => {
                return Err(format!("there is no key {key:?}").into());
            }
            (_, true) => drop(fields.insert(key.clone(), value()?)),
            (_, false) => apply(op, rest, fields.entry(key).or_insert(Value::Null), value)?,
        },
        (Value::Array(list), _) if rest.is_empty() => change_list(op, step, list, value)?,
        (list @ Value::Array(_), _) => {
            for index in positions(step, items(list))? {
                apply(op, rest, &mut list[index], value)?;
            }
        }
        (_, Step::Key(key)) => {
            return Err(format!("what should have the key {key:?} is no map").into());
        }
        _ => return Err("what should be a list is none".into()),
    }
    Ok(())
}
