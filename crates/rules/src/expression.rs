//! CEL over one object, which it sees as `self`, and by its fields `metadata`, `spec` and `status`.

use api_types::labels::{FAILED_WHEN, READY_WHEN};
use cel::{
    Context,
    parser::{Expression as Syntax, Parser},
};
use serde_json::Value;

// Nothing stops an expression once it runs, so these bound its cost.
const MAX_BYTES: usize = 512;
const MAX_DEPTH: u16 = 16;
const MAX_LOOPS: usize = 3;
const LOOPS: [&str; 6] = ["all", "exists", "exists_one", "existsOne", "filter", "map"];

/// The parser and the evaluator recurse, and the deepest expression within those bounds overflows a usual stack.
const STACK_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Expression(Syntax);

fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Err("it can't be worked out".into()))
    })
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
        if words.filter(|word| LOOPS.contains(word)).count() > MAX_LOOPS {
            return Err(format!("it has more than {MAX_LOOPS} of {}", LOOPS.join(", ")));
        }
        on_a_deep_stack(|| {
            let parsed = Parser::default().max_recursion_depth(MAX_DEPTH).parse(source);
            parsed
                .map(Self)
                .map_err(|errors| format!("it is not CEL: {}", errors.to_string().lines().next().unwrap_or_default()))
        })
    }

    /// Checks the expressions in a manifest's annotations. The error starts with the field.
    pub fn check_annotations(manifest: &Value) -> Result<(), String> {
        [READY_WHEN, FAILED_WHEN].into_iter().try_for_each(|key| {
            let source = manifest["metadata"]["annotations"][key].as_str();
            source
                .map(Self::parse)
                .transpose()
                .map(drop)
                .map_err(|cause| format!("metadata.annotations.{key}: {cause}"))
        })
    }

    /// The error never quotes a value, since the object may be a Secret.
    pub fn holds(&self, object: &Value) -> Result<bool, String> {
        on_a_deep_stack(|| self.evaluate(object))
    }

    fn evaluate(&self, object: &Value) -> Result<bool, String> {
        let mut context = Context::default();
        context.add_variable_from_value("self", converted(object));
        for field in ["metadata", "spec", "status"] {
            let part = object.get(field).map_or_else(|| converted(&serde_json::json!({})), converted);
            context.add_variable_from_value(field, part);
        }
        match context.resolve(&self.0) {
            Ok(cel::Value::Bool(truth)) => Ok(truth),
            Ok(_) => Err("it gives neither true nor false".into()),
            Err(cel::ExecutionError::NoSuchKey(_)) => Err("a field that it reads is missing".into()),
            Err(_) => Err("it can't be worked out for this object".into()),
        }
    }
}

/// As in Kubernetes, a whole number is an `int`.
fn converted(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(converted)).into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), converted(field)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_seen_whole_and_by_its_fields() {
        let object =
            json!({ "metadata": { "generation": 2 }, "status": { "seen": 1, "conditions": [{ "type": "Synced" }] } });
        let holds = |source: &str| Expression::parse(source).unwrap().holds(&object);
        assert_eq!(holds("status.seen + 1 == self.metadata.generation"), Ok(true));
        assert_eq!(holds("status.conditions.exists(c, c.type == 'Ready')"), Ok(false));
        assert_eq!(holds("has(spec.size)"), Ok(false));
        assert_eq!(holds("status.phase == 'Up'"), Err("a field that it reads is missing".into()));
        assert!(holds("status.seen").is_err());
    }

    #[test]
    fn what_could_take_long_or_is_no_cel_is_refused() {
        let nested = format!("{}1{}", "(".repeat(200), ")".repeat(200));
        let loops = "a.all(w, a.all(x, a. map (y, a.exists(z, true))))";
        for source in [&nested, loops, &"1 + ".repeat(200), "status.phase =="] {
            assert!(Expression::parse(source).is_err(), "{source}");
        }
        for at_the_limit in [
            format!("{}true", " ".repeat(508)),
            "a.all(x, a.all(y, a.all(z, true)))".into(),
            "map_1 + all_2 + map_3 + all_4".into(),
        ] {
            assert!(Expression::parse(&at_the_limit).is_ok(), "{at_the_limit}");
        }
        assert!(Expression::parse(&format!("{}true", " ".repeat(509))).is_err());
        let longest = format!("{}true", "1<2&&".repeat(100));
        assert_eq!(Expression::parse(&longest).unwrap().holds(&json!({})), Ok(true));
        let deepest = Expression::parse(&format!("{}1==251", "1+".repeat(250)));
        assert!(deepest.is_err() || deepest.unwrap().holds(&json!({})) == Ok(true));
    }
}
