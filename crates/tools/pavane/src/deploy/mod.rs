//! The steps of `pavane deploy`: the folder's manifests, the run that it is sent to, and why a pod takes no requests.

pub mod manifests;
pub mod run;
pub mod start;
