//! CEL expressions, the templates that hold them as `${…}`, and the schemas of what those take.
//!
//! An expression is compiled once and then cached by its source, so an unchanged class or type compiles nothing again.
//! Each evaluation has limits on its cost, since one process serves every tenant.

mod cost;
mod expression;
mod functions;
mod macros;
mod memo;
pub mod schema;
pub mod template;
mod variables;

pub use expression::{Expression, Failure, on_a_deep_stack};
pub use functions::fnv;
pub use macros::helper;
pub use memo::Memo;
pub use variables::{Dialect, Variables};
