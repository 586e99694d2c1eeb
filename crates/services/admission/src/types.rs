//! The checks of types and traits that take objects which this service does not cache.

use api_types::{Binding, Component, Kind, Owner, Problem, Workload, WorkloadSpec, decode};
use controller_runtime::{Turns, Writer};
use kube::api::ListParams;
use plan::Placement;
use serde_json::{Value, json};
use validation::types;

use crate::{
    review::{Review, Version},
    validate::in_turn,
};

/// A component's objects of one kind, as the server has them.
async fn parts(
    write: &Writer,
    namespace: &str,
    kind: Kind,
    owner: &Owner,
) -> Result<Vec<Value>, Problem> {
    let own = ListParams::default().fields(&owner.field_selector());
    let all = Writer::call(
        format!("list {}", kind.plural()),
        write.api(kind, namespace).list(&own),
    )
    .await?;
    let of_the_project = all
        .into_iter()
        .filter(|found| found.data["spec"]["owner"]["projectName"] == owner.project_name);
    Ok(of_the_project.map(|found| json!({ "apiVersion": kind.api_version(), "kind": kind.name(), "metadata": found.metadata, "spec": found.data["spec"] })).collect())
}

/// Refuses a Component or a Workload that a trait's patch does not fit. Only the two together can tell.
async fn check_patches(
    review: &Review,
    new: &Version,
    write: &Writer,
    turns: &Turns,
) -> Result<(), Problem> {
    let read = &review.read;
    let (composition, workload) = if new.summary.kind == Kind::Workload {
        let spec: WorkloadSpec = decode(&new.manifest["spec"]).unwrap_or_default();
        (
            types::composition_of(read, &spec.owner),
            Some(spec.template),
        )
    } else {
        let component: Component = decode(&new.manifest).unwrap_or_default();
        (
            types::composition(read, &component.spec.choice).unwrap_or_default(),
            None,
        )
    };
    let Some(composition) =
        composition.filter(|found| found.workload_type().is_some() && found.definitions.len() > 1)
    else {
        return Ok(());
    };
    let workload = match workload {
        Some(stated) => stated,
        None => {
            let owner = Owner::new(&new.summary.lineage.project, &new.summary.logical_name);
            let [only] = &parts(write, read.namespace(), Kind::Workload, &owner).await?[..] else {
                return Ok(());
            };
            decode::<Workload>(only).unwrap_or_default().spec.template
        }
    };
    in_turn(turns, &new.summary, move || {
        types::try_out(composition, Some(&workload))
    })
    .await?
}

fn holds(binding: &Value, key: &str, spec: &str) -> bool {
    binding["spec"]["composition"]["definitions"][key] == spec
}

/// Refuses a Binding with a type or a trait that no administrator has written: each copy must be of the stored one, or
/// come from a Binding of the component, or from one of this Binding's revisions.
async fn check_copies(review: &Review, new: &Version, write: &Writer) -> Result<(), Problem> {
    let binding: Binding = decode(&new.manifest["spec"]).unwrap_or_default();
    let is_stored = |key: &str, spec: &str| {
        let found = key.split_once('/').and_then(|(kind, name)| {
            types::definition(&review.read, Kind::from_name(kind)?, name).ok()
        });
        found.as_deref() == Some(spec)
    };
    let mut unknown = binding.composition.unwrap_or_default().definitions;
    unknown.retain(|key, spec| {
        !is_stored(key, spec) && !review.old.iter().any(|old| holds(&old.manifest, key, spec))
    });
    if unknown.is_empty() {
        return Ok(());
    }
    let mut known = parts(
        write,
        review.read.namespace(),
        new.summary.kind,
        &binding.owner,
    )
    .await?;
    if let Some(old) = review
        .old
        .as_ref()
        .and_then(|old| Placement::read(&old.manifest))
    {
        known.extend(
            controller_runtime::revisions_of(write, &old)
                .await?
                .iter()
                .map(|revision| revision.restored.to_value()),
        );
    }
    match unknown
        .iter()
        .find(|(key, spec)| !known.iter().any(|binding| holds(binding, key, spec)))
    {
        Some((key, _)) => Err(Problem::invalid(
            format!("spec.composition.definitions.{key}"),
            "it is a copy of no version that this component has had; edit the type or the trait itself",
        )),
        None => Ok(()),
    }
}

/// Runs the check for the request's kind.
pub async fn check(review: &Review, write: &Writer, turns: &Turns) -> Result<(), Problem> {
    match review.new.as_ref().filter(|new| review.changes_spec(new)) {
        Some(new) if [Kind::Component, Kind::Workload].contains(&new.summary.kind) => {
            check_patches(review, new, write, turns).await
        }
        Some(new) if Kind::BINDINGS.contains(&new.summary.kind) => {
            check_copies(review, new, write).await
        }
        _ => Ok(()),
    }
}
