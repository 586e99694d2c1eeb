//! The hash of a component's other objects, by which a changed one replaces the pods. It is the same as OpenChoreo's.

use serde_json::{Map, Value};
use templates::{fnv, template::as_go_writes};

/// On the pod template.
pub const ANNOTATION: &str = "openchoreo.dev/dp-resource-hash";

fn spaced(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(" ")
}

fn fields(map: &Map<String, Value>, is_kept: impl Fn(&str) -> bool) -> String {
    let kept = map.iter().filter(|(key, _)| is_kept(key));
    format!(
        "map[{}]",
        spaced(kept.map(|(key, field)| format!("{key}:{}", dump(field))))
    )
}

/// As Go prints a value with its type.
fn dump(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::Bool(truth) => format!("(bool){truth}"),
        Value::Number(number) => format!(
            "(float64){}",
            as_go_writes(number.as_f64().unwrap_or_default())
        ),
        Value::String(text) => format!("(string){text}"),
        Value::Array(items) => format!("([]interface {{}})[{}]", spaced(items.iter().map(dump))),
        Value::Object(map) => format!("(map[string]interface {{}}){}", fields(map, |_| true)),
    }
}

/// `objects` are in order.
pub fn of(objects: &[&Value]) -> String {
    let bodies = objects
        .iter()
        .filter_map(|object| Some(fields(object.as_object()?, |key| key != "metadata")));
    let hash = fnv(&format!(
        "([]map[string]interface {{}})[{}]",
        spaced(bodies)
    ))
    .to_string();
    hash.bytes()
        .map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')]))
        .collect()
}
