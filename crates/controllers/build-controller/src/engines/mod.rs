//! The engines that can run a build. A new one is a module and a line in [`REGISTRY`].

mod argo;
mod engine;
mod job;
mod tekton;

use api_types::{Problem, Reason, TemplateRef, given};
pub use engine::{ACCOUNT, BuildEngine, Ended, Outcome, Surroundings};
pub use job::{BUILT_IN, Job};

static REGISTRY: &[&dyn BuildEngine] = &[&argo::Argo, &tekton::Tekton, &job::Job];

/// The engine that a template names, or else Argo.
pub fn find(template: &TemplateRef) -> Result<&'static dyn BuildEngine, Problem> {
    let name = given(&template.engine).unwrap_or("argo");
    REGISTRY
        .iter()
        .copied()
        .find(|engine| engine.name() == name)
        .ok_or_else(|| {
            let known: Vec<&str> = REGISTRY.iter().map(|engine| engine.name()).collect();
            Problem::stalled(
                Reason::UnknownEngine,
                format!(
                    "spec.templateRef.engine: {name:?} is not one of {}",
                    known.join(", ")
                ),
            )
        })
}
