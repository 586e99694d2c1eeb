//! Counts what an evaluation costs. The library has no such count, so calls of these meters are put into each expression.

use std::cell::Cell;

use cel::{
    DeclarationError, Env, ExecutionError,
    common::{
        ast::{EntryExpr, Expr},
        functions::Function,
        types::{CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE},
        value::{CowVal, Val},
    },
    parser::Expression as Syntax,
};

use crate::macros::{ACCUMULATOR, call};

/// The turns of all its loops together.
const MAX_STEPS: usize = 10_000;
/// The bytes of all the texts, lists and maps that it builds on the way.
const MAX_BUILT_BYTES: usize = 2 << 20;
/// What compiling a pattern counts as.
const PATTERN_BYTES: usize = MAX_BUILT_BYTES / 100;
/// How many comparisons of two items count as a turn.
const COMPARISONS: usize = 100;

// No source can spell these names.
const RANGE: &str = "@range";
const BUILD: &str = "@build";
const PATTERN: &str = "@pattern";
const PAIRS: &str = "@pairs";
const COUNT: &str = "@count";

/// What an evaluation has cost so far.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    steps: usize,
    bytes: usize,
}

thread_local! {
    static SPENT: Cell<Spent> = Cell::default();
}

impl Spent {
    /// Gives the count of this thread, and starts a new one.
    pub fn take() -> Self {
        SPENT.take()
    }

    /// Both counts in one, as turns.
    pub fn work(self) -> usize {
        self.steps + self.bytes / (MAX_BUILT_BYTES / MAX_STEPS)
    }

    /// `Err` past a limit.
    pub fn check(self) -> Result<(), String> {
        if self.bytes > MAX_BUILT_BYTES {
            Err("it runs past its cost limit of 2 MiB of values, or 100 matches".into())
        } else if self.steps > MAX_STEPS {
            Err(format!(
                "it runs past its cost limit of {MAX_STEPS} turns of its loops"
            ))
        } else {
            Ok(())
        }
    }
}

/// Adds to the count, and fails past a limit.
pub fn spend(steps: usize, bytes: usize) -> Result<(), ExecutionError> {
    let before = SPENT.get();
    let now = Spent {
        steps: before.steps.saturating_add(steps),
        bytes: before.bytes.saturating_add(bytes),
    };
    SPENT.set(now);
    now.check()
        .map_err(|cause| ExecutionError::function_error("cost", cause))
}

/// Counts the comparison of each of so many items with each of so many others.
pub fn compare(items: usize, others: usize) -> Result<(), ExecutionError> {
    spend(items.saturating_mul(others) / COMPARISONS, 0)
}

/// Roughly the bytes that a value takes.
fn size(value: &dyn Val) -> usize {
    const OVERHEAD: usize = 16;
    let own = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| size(&**item)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner()
            .iter()
            .map(|(key, field)| size(key.inner()) + size(&**field))
            .sum()
    } else {
        value
            .downcast_ref::<CelOptional>()
            .and_then(CelOptional::inner)
            .map_or(0, size)
    };
    OVERHEAD + own
}

fn length(value: &dyn Val) -> usize {
    value
        .as_sizer()
        .map_or(0, |sized| *sized.size().inner() as usize)
}

/// Counts a loop's turns. A map gives its keys in order, so that the same input always gives the same result.
fn range<'b, 'v>(mut given: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let range = given.remove(0);
    // The library copies each item for its turn.
    spend(length(range.as_ref()), size(range.as_ref()) / COMPARISONS)?;
    let Some(map) = range.downcast_ref::<CelMap>() else {
        return Ok(range);
    };
    let mut keys = Vec::from_iter(map.inner().keys());
    keys.sort();
    Ok(CowVal::owned(CelList::from(Vec::from_iter(
        keys.into_iter().map(|key| key.inner().clone_as_boxed()),
    ))))
}

/// Declares the meters. Each gives back what it is given.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    let meters: [(&str, Function); 5] = [
        (RANGE, range),
        (BUILD, |mut given| {
            spend(0, size(given[0].as_ref())).map(|()| given.remove(0))
        }),
        (PATTERN, |mut given| {
            spend(0, size(given[0].as_ref()) + PATTERN_BYTES).map(|()| given.remove(0))
        }),
        (PAIRS, |mut given| {
            compare(length(given[0].as_ref()), length(given[0].as_ref())).map(|()| given.remove(0))
        }),
        (COUNT, |mut given| {
            let count = given[0]
                .downcast_ref::<CelInt>()
                .map_or(0, |count| count.inner().unsigned_abs());
            spend(count as usize, 0).map(|()| given.remove(0))
        }),
    ];
    meters
        .into_iter()
        .try_for_each(|(name, meter)| env.add_overload(name, name, vec![DYN_TYPE], meter))
}

fn pass_through(meter: &str, operand: &mut Syntax) {
    *operand = call(meter, vec![std::mem::take(operand)]);
}

/// The expressions directly below one.
pub fn parts(syntax: &mut Syntax) -> Vec<&mut Syntax> {
    match &mut syntax.expr {
        Expr::Comprehension(looping) => vec![
            &mut looping.iter_range,
            &mut looping.accu_init,
            &mut looping.loop_step,
            &mut looping.result,
        ],
        Expr::Call(call) => call
            .target
            .as_deref_mut()
            .into_iter()
            .chain(&mut call.args)
            .collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Map(map) => {
            let entries = map
                .entries
                .iter_mut()
                .flat_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                    EntryExpr::StructField(_) => Vec::new(),
                });
            entries.collect()
        }
        // No message type is declared, so one of those fails before its fields are worked out.
        Expr::Struct(_) | Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

/// Has the turns of each loop counted, and all that is built.
pub fn meter(syntax: &mut Syntax) {
    let holds_its_parts = matches!(syntax.expr, Expr::List(_) | Expr::Map(_));
    for part in parts(syntax) {
        meter(part);
        if holds_its_parts {
            pass_through(BUILD, part);
        }
    }
    let call = match &mut syntax.expr {
        Expr::Comprehension(looping) => return pass_through(RANGE, &mut looping.iter_range),
        Expr::Call(call) => call,
        _ => return,
    };
    let gathers = matches!(call.args.first(), Some(Syntax { expr: Expr::Ident(name), .. }) if name == ACCUMULATOR);
    let (meter, operands) = match call.func_name.as_str() {
        "_+_" if !gathers => (BUILD, &mut call.args[..]),
        "matches" => (PATTERN, &mut call.args[..]),
        "range" => (COUNT, &mut call.args[..]),
        "distinct" => (
            PAIRS,
            call.target
                .as_deref_mut()
                .map_or(&mut [][..], std::slice::from_mut),
        ),
        // An operator builds nothing, or no more than a number.
        name if name.starts_with(['_', '!', '-', '@']) => return,
        _ => (BUILD, std::slice::from_mut(syntax)),
    };
    for operand in operands {
        pass_through(meter, operand);
    }
}
