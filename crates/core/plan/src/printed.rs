//! The Workload that a Build's run printed.

use api_types::{Build, Kind, Problem, Reason, Workload, decode, labels, names};
use serde_json::Value;
use validation::Checked;

/// It comes from the repository, so nothing but its name, spec and paths is taken. The Build's `workload` is added.
pub fn printed(build: &Build, text: &str) -> Result<Workload, Problem> {
    let refuse = |cause: String| {
        Problem::stalled(
            Reason::WorkloadUpdateFailed,
            format!("the printed Workload: {cause}"),
        )
    };
    let manifest: Value = serde_saphyr::from_str(text)
        .map_err(|error| refuse(error.to_string().lines().next().unwrap_or_default().into()))?;
    if Kind::of(&manifest) != Some(Kind::Workload) {
        return Err(refuse("it is not a Workload".into()));
    }
    let mut stated: Workload = decode(&manifest).map_err(refuse)?;
    if let Some(own) = build.spec.workload.clone() {
        let template = &mut stated.spec.template;
        if template.endpoints.is_empty() {
            template.endpoints = own.endpoints;
        }
        template.connections.extend(own.connections);
        stated.metadata.name = own.name.or(stated.metadata.name);
    }
    if stated.spec.owner != build.spec.owner
        || stated
            .metadata
            .namespace
            .as_ref()
            .is_some_and(|namespace| !["", build.org()].contains(&namespace.as_str()))
    {
        return Err(refuse(format!(
            "it is not that of {}, but another component's",
            build.spec.owner.component_name
        )));
    }
    if !names::is_subdomain(stated.name()) || stated.spec.template.containers.is_empty() {
        return Err(refuse(
            "it needs a valid metadata.name and a container".into(),
        ));
    }
    stated
        .spec
        .check()
        .map_err(|problem| refuse(problem.message))?;
    let mut workload = Workload::new(build.org(), stated.name(), stated.spec.clone());
    workload.set_annotation(
        labels::CONTEXTS,
        stated.annotation(labels::CONTEXTS).map(String::from),
    );
    Ok(workload)
}

#[cfg(test)]
mod tests {
    use api_types::{BuildSpec, Owner};

    use super::*;

    #[test]
    fn a_printed_workload_is_only_a_workload_and_only_this_components() {
        let build = Build::new(
            "org",
            "b",
            BuildSpec {
                owner: Owner::new("shop", "cart"),
                ..Default::default()
            },
        );
        let good = "apiVersion: openchoreo.dev/v1alpha1\nkind: Workload\nmetadata: {name: cart, namespace: org, finalizers: [x]}\n\
                    spec: {owner: {projectName: shop, componentName: cart}, containers: {main: {image: i}}}\n";
        assert_eq!(printed(&build, good).unwrap().metadata.finalizers, None);
        let edits = [
            ("kind: Workload", "kind: Release"),
            ("componentName: cart", "componentName: bank"),
            ("namespace: org", "namespace: x"),
            ("{image: i}", "["),
            ("name: cart,", ""),
        ];
        for (old, new) in edits {
            assert_eq!(
                printed(&build, &good.replace(old, new)).unwrap_err().reason,
                Reason::WorkloadUpdateFailed,
                "{new}"
            );
        }
    }
}
