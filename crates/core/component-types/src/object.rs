//! One rendered object, and which objects a trait's target picks.

use api_types::*;
use serde_json::Value;
use templates::{Failure, Variables};

use crate::author::{failed, holds};

/// One object, and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Object {
    pub value: Value,
    /// Its id, if it was there before any type or trait.
    pub id: Option<String>,
    /// Whether it runs the component's main pods.
    pub is_workload: bool,
    /// Whether a type or a trait that is not the cluster's has made or changed it.
    pub is_confined: bool,
    pub plane: TargetPlane,
}

impl Object {
    pub(crate) fn identity(&self) -> [&str; 4] {
        let (value, metadata) = (&self.value, &self.value["metadata"]);
        [
            &value["kind"],
            &value["apiVersion"],
            &metadata["namespace"],
            &metadata["name"],
        ]
        .map(text)
    }

    pub(crate) fn is_among(&self, target: &ObjectTarget, plane: Option<TargetPlane>) -> bool {
        let [kind, api_version, ..] = self.identity();
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let pairs = [
            (&target.kind, kind),
            (&target.group, group),
            (&target.version, version),
        ];
        self.plane == plane.unwrap_or_default()
            && pairs
                .iter()
                .all(|(wanted, own)| wanted.is_empty() || wanted == own)
    }

    /// Whether an expression that sees it as `resource` holds.
    pub(crate) fn meets(
        &self,
        field: &str,
        source: Option<&str>,
        variables: &Variables,
    ) -> Result<bool, Problem> {
        if source.is_none() {
            return Ok(true);
        }
        variables
            .spend(self.value.to_string().len() / 100, 0)
            .map_err(|cause| failed(field, Failure::costly(cause)))?;
        holds(field, source, &variables.with([("resource", &self.value)]))
    }
}

/// The positions of the objects that a target picks.
pub(crate) fn pick(
    field: &str,
    each: &Repetition,
    target: &ObjectTarget,
    variables: &Variables,
    objects: &[Object],
) -> Result<Vec<usize>, Problem> {
    let field = format!("{field}.target.where");
    variables
        .spend(objects.len(), 0)
        .map_err(|cause| failed(&field, Failure::costly(cause)))?;
    let mut picked = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        if object.is_among(target, each.target_plane)
            && object.meets(&field, given(&target.r#where), variables)?
        {
            picked.push(index);
        }
    }
    Ok(picked)
}

pub(crate) fn check_whole(object: &Object) -> Result<(), &'static str> {
    let [kind, api_version, _, name] = object.identity();
    if [kind, api_version, name].contains(&"") {
        return Err("an object needs an apiVersion, a kind and a metadata.name");
    }
    Ok(())
}
