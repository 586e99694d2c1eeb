//! One module for each command, and one that several share.

pub mod apply;
pub mod build;
pub mod can_i;
mod change;
pub mod check;
pub mod diff;
pub mod events;
pub mod history;
pub mod image;
pub mod init;
pub mod logs;
pub mod plane;
pub mod promote;
pub mod render;
pub mod state;
pub mod status;
pub mod tree;
pub mod validate;
pub mod wait;
pub mod workload;
