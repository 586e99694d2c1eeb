//! Moving from OpenChoreo: what it would change, what is left to do, its last step, and the way back.
//!
//! ```text
//! the control plane ── installation ──▶ its version, and the remaining commands
//! each data plane ──── Survey ──▶ foresee (pure), with the stored objects ──▶ Findings
//! ```

mod endings;
mod findings;
mod installation;
mod survey;

pub use endings::{finish, former_hosts, revert};
pub use findings::{Finding, foresee};
pub use installation::{check_version, remaining_commands};
pub use survey::Survey;
