//! CEL expressions, and the templates of a class, which hold them as `${…}`.
//!
//! An expression is compiled once and then cached by its source, so an unchanged class compiles nothing again. Each
//! evaluation has limits on its cost, since one process serves every tenant.

mod expression;
pub mod template;

pub use expression::Expression;
