//! CEL, within limits on its size and its cost.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use api_types::labels::{FAILED_WHEN, READY_WHEN};
use cel::{
    Context,
    common::ast::{CallExpr, EntryExpr, Expr},
    objects::Key,
    parser::{Expression as Syntax, Parser},
};
use serde_json::Value;

const MAX_BYTES: usize = 512;
const MAX_DEPTH: u16 = 16;
const MAX_LOOPS: usize = 3;
/// The turns of all its loops together.
const MAX_STEPS: usize = 10_000;
/// The functions that count them, one by one or for a whole list. No source can spell these names.
const STEP: &str = "@step";
const ALL_STEPS: &str = "@steps";
/// The bytes of all the texts, lists and maps that it builds on the way.
const MAX_BUILT_BYTES: usize = 2 << 20;
/// The functions that count those.
const BUILD: &str = "@build";
const PATTERN: &str = "@pattern";
/// What compiling a pattern counts as.
const PATTERN_BYTES: usize = MAX_BUILT_BYTES / 100;
/// The variable in which a loop gathers its result.
const ACCUMULATOR: &str = "@result";
const LOOPS: [&str; 6] = ["all", "exists", "exists_one", "existsOne", "filter", "map"];

/// The parser and the evaluator recurse, and the deepest expression within those bounds overflows a usual stack.
const STACK_BYTES: usize = 64 << 20;

/// How many compiled expressions are cached. That is room for several classes of the largest size.
const CACHE_SIZE: usize = 2000;

/// A compiled expression. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Expression(Arc<Syntax>);

/// Runs `work` on this thread, with a stack of its own. A panic in the library becomes an error.
fn on_a_deep_stack<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    stacker::grow(STACK_BYTES, || catch_unwind(AssertUnwindSafe(work)))
        .unwrap_or(Err("it can't be worked out".into()))
}

impl Expression {
    /// Compiles `source`, or takes it from the cache.
    pub fn parse(source: &str) -> Result<Self, String> {
        static CACHE: Mutex<BTreeMap<String, Expression>> = Mutex::new(BTreeMap::new());
        let lock = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = lock().get(source) {
            return Ok(cached.clone());
        }
        let compiled = Self::compile(source)?;
        let mut cache = lock();
        if cache.len() >= CACHE_SIZE {
            cache.clear();
        }
        cache.insert(source.into(), compiled.clone());
        Ok(compiled)
    }

    fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
        if words.filter(|word| LOOPS.contains(word)).count() > MAX_LOOPS {
            return Err(format!(
                "it has more than {MAX_LOOPS} of {}",
                LOOPS.join(", ")
            ));
        }
        on_a_deep_stack(|| {
            let parsed = Parser::default()
                .max_recursion_depth(MAX_DEPTH)
                .parse(source);
            let mut parsed = parsed.map_err(|errors| {
                let said = errors.to_string();
                // The parser gives this error only in its debug form.
                if said.contains("Recursion limit") {
                    return format!("it is nested more than {MAX_DEPTH} deep");
                }
                format!("it is not CEL: {}", said.lines().next().unwrap_or_default())
            })?;
            count_cost(&mut parsed);
            Ok(Self(Arc::new(parsed)))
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

    /// It sees the object as `self`, and by its fields `metadata`, `spec` and `status`.
    pub fn holds(&self, object: &Value) -> Result<bool, String> {
        let part = |field| {
            (
                field,
                object.get(field).cloned().unwrap_or(serde_json::json!({})),
            )
        };
        let variables = Value::from_iter(
            ["metadata", "spec", "status"]
                .map(part)
                .into_iter()
                .chain([("self", object.clone())]),
        );
        self.evaluate(&variables)?
            .as_bool()
            .ok_or("it gives neither true nor false".into())
    }

    /// `variables` is a map. The error never quotes a value, since one may be a secret.
    pub fn evaluate(&self, variables: &Value) -> Result<Value, String> {
        on_a_deep_stack(|| {
            let mut context = Context::default();
            for (name, value) in variables.as_object().into_iter().flatten() {
                context.add_variable_from_value(name, converted(value));
            }
            let steps = Arc::new(AtomicUsize::new(0));
            let built = Arc::new(AtomicUsize::new(0));
            let (counter, meter) = (steps.clone(), built.clone());
            let step = move |goes_on: bool| {
                counter.fetch_add(1, Ordering::Relaxed) < MAX_STEPS
                    && meter.load(Ordering::Relaxed) <= MAX_BUILT_BYTES
                    && goes_on
            };
            context
                .add_function(STEP, step)
                .map_err(|error| error.to_string())?;
            let counter = steps.clone();
            let all_steps = move |range: cel::Value| {
                let turns = match &range {
                    cel::Value::List(items) => items.len(),
                    cel::Value::Map(fields) => fields.map.len(),
                    _ => 0,
                };
                spend(&counter, turns, MAX_STEPS).map(|()| range)
            };
            context
                .add_function(ALL_STEPS, all_steps)
                .map_err(|error| error.to_string())?;
            for (name, surcharge) in [(BUILD, 0), (PATTERN, PATTERN_BYTES)] {
                let meter = built.clone();
                let charge = move |value: cel::Value| {
                    spend(&meter, size(&value) + surcharge, MAX_BUILT_BYTES).map(|()| value)
                };
                context
                    .add_function(name, charge)
                    .map_err(|error| error.to_string())?;
            }
            match context.resolve(&self.0) {
                _ if built.load(Ordering::Relaxed) > MAX_BUILT_BYTES => {
                    Err("it runs past its cost limit of 2 MiB of values, or 100 matches".into())
                }
                _ if steps.load(Ordering::Relaxed) > MAX_STEPS => Err(format!(
                    "it runs past its cost limit of {MAX_STEPS} turns of its loops"
                )),
                Ok(value) => {
                    as_json(&value).ok_or("it gives something that JSON does not have".into())
                }
                Err(cel::ExecutionError::NoSuchKey(_)) => {
                    Err("a field that it reads is missing".into())
                }
                Err(cel::ExecutionError::UndeclaredReference(name)) => {
                    Err(format!("there is no {name}"))
                }
                Err(_) => Err("it can't be worked out for this object".into()),
            }
        })
    }
}

/// Adds to what is `spent`, and fails past the `limit`.
fn spend(spent: &AtomicUsize, amount: usize, limit: usize) -> Result<(), cel::ExecutionError> {
    if spent.fetch_add(amount, Ordering::Relaxed) + amount > limit {
        return Err(cel::ExecutionError::function_error(
            "cost",
            "past the limit",
        ));
    }
    Ok(())
}

/// Roughly the bytes that a value takes.
fn size(value: &cel::Value) -> usize {
    const OVERHEAD: usize = 16;
    OVERHEAD
        + match value {
            cel::Value::String(text) => text.len(),
            cel::Value::Bytes(bytes) => bytes.len(),
            cel::Value::List(items) => items.iter().map(size).sum(),
            cel::Value::Map(fields) => fields
                .map
                .iter()
                .map(|(key, field)| key.to_string().len() + size(field))
                .sum(),
            _ => 0,
        }
}

/// Passes an operand through the function `meter`, before anything is built from it.
fn charge(operand: &mut Syntax, meter: &str) {
    count_cost(operand);
    let args = vec![std::mem::take(operand)];
    operand.expr = Expr::Call(CallExpr {
        func_name: meter.into(),
        target: None,
        args,
    });
}

/// Has the turns of each loop counted, and all that goes into a sum, a list or a map.
fn count_cost(syntax: &mut Syntax) {
    match &mut syntax.expr {
        Expr::Comprehension(looping) => {
            count_cost(&mut looping.loop_step);
            // With a condition, `map` and `filter` would copy their result at each turn. They never stop early anyway.
            if matches!(looping.accu_init.expr, Expr::List(_)) {
                return charge(&mut looping.iter_range, ALL_STEPS);
            }
            count_cost(&mut looping.iter_range);
            let args = vec![std::mem::take(&mut looping.loop_cond)];
            looping.loop_cond.expr = Expr::Call(CallExpr {
                func_name: STEP.into(),
                target: None,
                args,
            });
        }
        Expr::Call(call) => {
            let gathers = matches!(call.args.first(), Some(Syntax { expr: Expr::Ident(name), .. }) if name == ACCUMULATOR);
            if let Some(target) = &mut call.target {
                count_cost(target);
            }
            for operand in &mut call.args {
                match call.func_name.as_str() {
                    "_+_" if !gathers => charge(operand, BUILD),
                    "matches" => charge(operand, PATTERN),
                    _ => count_cost(operand),
                }
            }
        }
        Expr::List(list) => {
            for element in &mut list.elements {
                charge(element, BUILD);
            }
        }
        Expr::Select(select) => count_cost(&mut select.operand),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    charge(&mut entry.key, BUILD);
                    charge(&mut entry.value, BUILD);
                }
            }
        }
        // No message type is declared, so one of those fails before its fields are worked out.
        Expr::Struct(_) | Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
    }
}

fn as_json(value: &cel::Value) -> Option<Value> {
    let field = |(key, field): (&Key, &cel::Value)| match key {
        Key::String(key) => Some((key.to_string(), as_json(field)?)),
        _ => None,
    };
    Some(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(truth) => (*truth).into(),
        cel::Value::Int(number) => (*number).into(),
        cel::Value::UInt(number) => (*number).into(),
        cel::Value::Float(number) => (*number).into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::List(items) => items.iter().map(as_json).collect::<Option<_>>()?,
        cel::Value::Map(fields) => {
            Value::Object(fields.map.iter().map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// As in Kubernetes, a whole number is an `int`.
fn converted(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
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
    fn an_expression_that_is_nested_too_deep_is_refused_in_plain_words() {
        let deep = format!("{}1{}", "(".repeat(40), ")".repeat(40));
        assert_eq!(
            Expression::parse(&deep).unwrap_err(),
            "it is nested more than 16 deep"
        );
    }

    #[test]
    fn an_object_is_seen_whole_and_by_its_fields() {
        let object = json!({ "metadata": { "generation": 2 }, "status": { "seen": 1, "conditions": [{ "type": "Synced" }] } });
        let holds = |source: &str| Expression::parse(source).unwrap().holds(&object);
        assert_eq!(
            holds("status.seen + 1 == self.metadata.generation"),
            Ok(true)
        );
        assert_eq!(
            holds("status.conditions.exists(c, c.type == 'Ready')"),
            Ok(false)
        );
        assert_eq!(holds("has(spec.size)"), Ok(false));
        assert_eq!(
            holds("status.phase == 'Up'"),
            Err("a field that it reads is missing".into())
        );
        assert!(holds("status.seen").is_err());
    }

    #[test]
    fn an_expression_is_compiled_once() {
        let [first, second] = [(); 2].map(|()| Expression::parse("1 + 1").unwrap());
        assert!(Arc::ptr_eq(&first.0, &second.0));
    }

    #[test]
    fn loops_are_stopped_at_the_cost_limit_wherever_they_are() {
        let run = |source: &str, length: usize| {
            Expression::parse(source)
                .unwrap()
                .evaluate(&json!({ "a": vec![1; length] }))
        };
        assert_eq!(run("a.map(x, x + 1)", 2), Ok(json!([2, 2])));
        assert_eq!(run("a.all(x, a.all(y, x == y))", 90), Ok(json!(true)));
        for source in [
            "a.all(x, a.all(y, a.all(z, true))) || true",
            "{'k': [size(a.map(x, a.map(y, y)))]}.k",
        ] {
            assert!(
                run(source, 1000).unwrap_err().contains("cost limit"),
                "{source}"
            );
        }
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
        assert_eq!(
            Expression::parse(&longest).unwrap().holds(&json!({})),
            Ok(true)
        );
        let deepest = Expression::parse(&format!("{}1==251", "1+".repeat(250)));
        assert!(deepest.is_err() || deepest.unwrap().holds(&json!({})) == Ok(true));
    }
}
