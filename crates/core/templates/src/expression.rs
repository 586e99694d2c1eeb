//! CEL, within limits on its size and its cost.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use api_types::{
    Problem, Reason,
    labels::{FAILED_WHEN, READY_WHEN},
};
use cel::{
    Context, Env, ExecutionError, common::ast::Expr, extensions, parser::Expression as Syntax,
};
use serde_json::Value;

use crate::{
    Dialect, Memo, Variables,
    cost::{self, Spent},
    functions, macros,
    variables::to_json,
};

const MAX_BYTES: usize = 4096;
/// Each link of a chain such as `a + b + c` counts too.
const MAX_DEPTH: u16 = 64;
const MAX_VALUE_BYTES: usize = 256 << 10;
/// The parser and the evaluator recurse, and the deepest expression within those bounds overflows a usual stack.
const STACK_BYTES: usize = 64 << 20;
/// The variables whose values an error may quote. The others may hold a container's configuration.
const QUOTED: [&str; 4] = ["parameters", "environmentConfigs", "trait", "metadata"];
/// How much of an expression or a value an error quotes.
const QUOTED_CHARACTERS: usize = 120;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [
        extensions::strings,
        extensions::lists,
        extensions::math,
        extensions::encoders,
        cost::declare,
        macros::declare,
    ] {
        env.add_extension(extension)
            .expect("no name is declared twice");
    }
    Arc::new(env)
});

/// What every expression can call.
pub(crate) static FUNCTIONS: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut context = Context::with_env(ENV.clone());
    functions::declare(&mut context).expect("no name is declared twice");
    context
});

/// A compiled expression. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Expression(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: String,
    syntax: Syntax,
}

/// Why an expression has no value.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub cause: String,
    pub is_too_costly: bool,
}

impl From<&str> for Failure {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self {
            cause,
            is_too_costly: false,
        }
    }
}

impl Failure {
    /// One that is past a limit.
    pub fn costly(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            is_too_costly: true,
        }
    }

    /// As the fault of a field.
    pub fn at(self, field: impl std::fmt::Display, dialect: Dialect) -> Problem {
        let problem = Problem::invalid(field, self.cause);
        match dialect {
            Dialect::Class => problem,
            Dialect::Type if self.is_too_costly => problem.with_reason(Reason::TemplateTooCostly),
            Dialect::Type => problem.with_reason(Reason::RenderingFailed),
        }
    }
}

/// Runs `work` on this thread, with a stack of its own unless it has one. Many expressions are faster on the same one.
pub fn on_a_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES * 3 / 4, STACK_BYTES, work)
}

/// A panic in the library becomes `None`.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    on_a_deep_stack(|| catch_unwind(AssertUnwindSafe(work)).ok())
}

/// `text` on one line, and cut short.
pub(crate) fn excerpt(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// What the library's error says, without any value that it holds.
fn describe(error: &ExecutionError, dialect: Dialect) -> String {
    match error {
        ExecutionError::UndeclaredReference(name) => format!("there is no {name}"),
        ExecutionError::FunctionError { function, message } if function == functions::OURS => {
            message.clone()
        }
        ExecutionError::NoSuchKey(_) if dialect == Dialect::Class => {
            "a field that it reads is missing".into()
        }
        _ if dialect == Dialect::Class => "it can't be worked out for this object".into(),
        ExecutionError::NoSuchKey(key) => format!(
            "there is no key {:?}; give it a value or a default, or ask has() first",
            excerpt(key)
        ),
        ExecutionError::NoSuchOverload(_) | ExecutionError::UnexpectedType { .. } => {
            error.to_string()
        }
        ExecutionError::UnsupportedBinaryOperator(operator, left, right) => {
            format!(
                "it can't {operator} {} and {}; a variable's number is a double, and int() makes it whole",
                left.type_of(),
                right.type_of()
            )
        }
        ExecutionError::FunctionError { function, .. } => {
            format!("{function} can't take what it is given")
        }
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
            "it divides by zero".into()
        }
        ExecutionError::IndexOutOfBounds(_) => "a list has no such index".into(),
        _ => "it can't be worked out for these values".into(),
    }
}

/// The names in a chain such as `parameters.disk.size`.
fn chain(syntax: &Syntax) -> Option<Vec<&str>> {
    match &syntax.expr {
        Expr::Ident(name) => Some(vec![name]),
        Expr::Select(select) if !select.test => {
            Some([chain(&select.operand)?, vec![&select.field]].concat())
        }
        _ => None,
    }
}

/// Adds "`name` is `value`" for each value that the expression reads and an error may quote, or for the map that lacks it.
fn quote_values(syntax: &mut Syntax, variables: &Variables, quotes: &mut Vec<String>) {
    if let Some(names) = chain(syntax) {
        if !QUOTED.contains(&names[0]) {
            return;
        }
        if let Ok(Ok(Some(value))) = variables
            .context
            .resolve(syntax)
            .map(|value| to_json(&value, variables.dialect))
        {
            let quote = format!("{} is {}", names.join("."), excerpt(&value.to_string()));
            return quotes.extend(Some(quote).filter(|quote| !quotes.contains(quote)));
        }
    }
    for part in cost::parts(syntax) {
        quote_values(part, variables, quotes);
    }
}

impl Expression {
    /// Compiles `source`, or takes it from the cache, which has room for several classes of the largest size.
    pub fn parse(source: &str) -> Result<Self, String> {
        static COMPILED: Memo<Expression> = Memo::new(2000);
        COMPILED.get(source, |source| {
            guarded(|| Self::compile(source)).unwrap_or(Err("it is not CEL".into()))
        })
    }

    fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let parsed = ENV.parser().max_recursion_depth(MAX_DEPTH).parse(source);
        let mut syntax = parsed.map_err(|errors| {
            let said = errors.to_string();
            // The parser gives this error only in its debug form.
            if said.contains("Recursion limit") {
                return format!("it is nested more than {MAX_DEPTH} deep");
            }
            format!("it is not CEL: {}", said.lines().next().unwrap_or_default())
        })?;
        cost::meter(&mut syntax);
        Ok(Self(Arc::new(Compiled {
            source: source.into(),
            syntax,
        })))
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
        self.is_true(&Variables::new(Dialect::Class, &variables))
            .map_err(|failure| failure.cause)
    }

    /// Fails unless it gives true or false.
    pub fn is_true(&self, variables: &Variables) -> Result<bool, Failure> {
        let truth = self.evaluate(variables)?.and_then(|value| value.as_bool());
        truth.ok_or_else(|| self.explain("it gives neither true nor false".into(), variables))
    }

    /// Its value, or `None` for `oc_omit()`.
    pub fn evaluate(&self, variables: &Variables) -> Result<Option<Value>, Failure> {
        self.evaluate_typed(variables).map(|(value, _)| value)
    }

    /// The same, and whether the value was a double.
    pub(crate) fn evaluate_typed(
        &self,
        variables: &Variables,
    ) -> Result<(Option<Value>, bool), Failure> {
        self.run(variables)
            .map_err(|failure| self.explain(failure, variables))
    }

    fn run(&self, variables: &Variables) -> Result<(Option<Value>, bool), Failure> {
        let outcome = guarded(|| variables.context.resolve(&self.0.syntax));
        let spent = Spent::take();
        spent.check().map_err(Failure::costly)?;
        let result = outcome
            .ok_or("it can't be worked out")?
            .map_err(|error| describe(&error, variables.dialect))?;
        let value = to_json(&result, variables.dialect)?;
        let bytes = value.as_ref().map_or(0, |value| value.to_string().len());
        if bytes > MAX_VALUE_BYTES {
            return Err(Failure::costly("it gives more than 256 KiB"));
        }
        variables
            .spend(1 + spent.work(), bytes)
            .map_err(Failure::costly)?;
        Ok((value, matches!(result, cel::Value::Float(_))))
    }

    /// Adds the expression and its values, for the author of a type.
    pub(crate) fn explain(&self, failure: Failure, variables: &Variables) -> Failure {
        if variables.dialect == Dialect::Class {
            return failure;
        }
        let mut parts = vec![format!(
            "${{{}}}: {}",
            excerpt(&self.0.source),
            failure.cause
        )];
        on_a_deep_stack(|| quote_values(&mut self.0.syntax.clone(), variables, &mut parts));
        parts.truncate(4);
        Failure {
            cause: parts.join("; "),
            ..failure
        }
    }
}

#[cfg(test)]
mod tests;
