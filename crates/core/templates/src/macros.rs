//! What the library lacks of cel-go's macros: the loops with two variables. And the helpers of a type's context.

use cel::{
    DeclarationError, Env,
    common::ast::{CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue, operators},
    parser::{Expression as Syntax, Macro},
};

use crate::functions::{ENTRIES, JOIN, JOINED_MAPS, REPLACE, TO_MAP};

/// The variable in which a loop gathers its result.
pub const ACCUMULATOR: &str = "@result";
/// A key or an index, with its value.
const ENTRY: &str = "@entry";

/// Each helper that takes nothing, after its variable.
const HELPERS: [(&str, &str); 11] = [
    ("configurations", "toConfigEnvsByContainer"),
    ("configurations", "toSecretEnvsByContainer"),
    ("configurations", "toContainerEnvFrom"),
    ("configurations", "toConfigFileList"),
    ("configurations", "toSecretFileList"),
    ("configurations", "toContainerVolumeMounts"),
    ("configurations", "toVolumes"),
    ("dependencies", "toContainerEnvs"),
    ("dependencies", "toContainerVolumeMounts"),
    ("dependencies", "toVolumes"),
    ("workload", "toServicePorts"),
];

/// The hidden variable that holds the result of `variable.name()`. For one that takes a key, it is a map.
pub fn helper(variable: &str, name: &str) -> String {
    format!("@{variable}_{name}")
}

fn node(expr: Expr) -> Syntax {
    Syntax { id: 0, expr }
}

pub fn call(function: &str, args: Vec<Syntax>) -> Syntax {
    node(Expr::Call(CallExpr {
        func_name: function.into(),
        target: None,
        args,
    }))
}

fn variable(name: &str) -> Syntax {
    node(Expr::Ident(name.into()))
}

fn list(items: Vec<Syntax>) -> Syntax {
    node(Expr::List(ListExpr::new(items)))
}

fn truth(value: bool) -> Syntax {
    node(Expr::Literal(LiteralValue::Boolean(value.into())))
}

fn name_of(syntax: &Syntax) -> Option<String> {
    match &syntax.expr {
        Expr::Ident(name) => Some(name.clone()),
        _ => None,
    }
}

/// `body`, in which `names` are the two parts of the entry. A loop over nothing is CEL's way to name a value.
fn with_names(names: &[String; 2], body: Syntax) -> Syntax {
    names
        .iter()
        .zip(0_i64..)
        .fold(body, |result, (name, index)| {
            let part = call(
                operators::INDEX,
                vec![
                    variable(ENTRY),
                    node(Expr::Literal(LiteralValue::Int(index.into()))),
                ],
            );
            node(Expr::Comprehension(Box::new(ComprehensionExpr {
                iter_range: list(Vec::new()),
                iter_var: "@nothing".into(),
                iter_var2: None,
                accu_var: name.clone(),
                accu_init: part,
                loop_cond: truth(false),
                loop_step: truth(false),
                result,
            })))
        })
}

/// The loop `range.function(key, value, filter, body)`.
fn expand(
    function: &str,
    range: Syntax,
    names: &[String; 2],
    filter: Option<Syntax>,
    body: Syntax,
) -> Syntax {
    let so_far = || variable(ACCUMULATOR);
    let fold = |accu_init, loop_cond, loop_step| {
        node(Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: call(ENTRIES, vec![range]),
            iter_var: ENTRY.into(),
            iter_var2: None,
            accu_var: ACCUMULATOR.into(),
            accu_init,
            loop_cond,
            loop_step,
            result: so_far(),
        })))
    };
    let (item, filter) = match function {
        "all" => {
            let goes_on = call(operators::NOT_STRICTLY_FALSE, vec![so_far()]);
            return fold(
                truth(true),
                goes_on,
                call(
                    operators::LOGICAL_AND,
                    vec![so_far(), with_names(names, body)],
                ),
            );
        }
        "exists" => {
            let goes_on = call(
                operators::NOT_STRICTLY_FALSE,
                vec![call(operators::LOGICAL_NOT, vec![so_far()])],
            );
            return fold(
                truth(false),
                goes_on,
                call(
                    operators::LOGICAL_OR,
                    vec![so_far(), with_names(names, body)],
                ),
            );
        }
        "existsOne" | "exists_one" => (truth(true), Some(body)),
        "transformMap" => (list(vec![variable(&names[0]), body]), filter),
        _ => (body, filter),
    };
    let mut step = call(
        operators::ADD,
        vec![so_far(), list(vec![with_names(names, item)])],
    );
    if let Some(filter) = filter {
        step = call(
            operators::CONDITIONAL,
            vec![with_names(names, filter), step, so_far()],
        );
    }
    let gathered = fold(list(Vec::new()), truth(true), step);
    match function {
        "transformList" => gathered,
        "transformMap" => call(TO_MAP, vec![gathered]),
        "transformMapEntry" => call(JOINED_MAPS, vec![gathered]),
        _ => call(operators::EQUALS, vec![gathered, list(vec![truth(true)])]),
    }
}

fn two_variables(function: &'static str, count: usize) -> Macro {
    Macro::receiver(function, count, move |errors, target, args| {
        let names = match (name_of(&args[0]), name_of(&args[1])) {
            (Some(key), Some(value)) if key != value => [key, value],
            _ => {
                return Err(errors.new_error(
                    args[0].id,
                    format!("{function} starts with the names of two variables"),
                ));
            }
        };
        let body = args.pop().unwrap_or_default();
        let filter = (count == 4).then(|| args.pop().unwrap_or_default());
        Ok(Some(expand(
            function,
            target.take().unwrap_or_default(),
            &names,
            filter,
            body,
        )))
    })
}

/// Declares them all.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    for function in ["all", "exists", "existsOne", "exists_one"] {
        env.add_macro(two_variables(function, 3))?;
    }
    for function in ["transformList", "transformMap", "transformMapEntry"] {
        env.add_macro(two_variables(function, 3))?;
        env.add_macro(two_variables(function, 4))?;
    }
    for name in std::collections::BTreeSet::from(HELPERS.map(|(_, name)| name)) {
        env.add_macro(Macro::receiver(name, 0, move |_, target, _| {
            let of = target
                .as_ref()
                .and_then(name_of)
                .filter(|of| HELPERS.contains(&(of, name)));
            Ok(of.map(|of| variable(&helper(&of, name))))
        }))?;
    }
    env.add_macro(Macro::receiver(
        "toEndpointResources",
        1,
        |_, target, args| {
            let of = target
                .as_ref()
                .and_then(name_of)
                .filter(|of| of == "workload");
            Ok(of.map(|of| {
                call(
                    operators::OPT_INDEX,
                    vec![
                        variable(&helper(&of, "toEndpointResources")),
                        args.remove(0),
                    ],
                )
            }))
        },
    ))?;
    // The library's own two could build far more than they are given before any meter saw it.
    for (name, own) in [("replace", REPLACE), ("join", JOIN)] {
        env.add_macro(Macro::receiver_var_arg(name, move |_, target, args| {
            Ok(Some(call(
                own,
                target.take().into_iter().chain(args.drain(..)).collect(),
            )))
        }))?;
    }
    Ok(())
}
