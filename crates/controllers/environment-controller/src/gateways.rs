//! Finds out which gateway a data plane runs, and what its version lacks.

use api_types::{DataPlaneSpec, FoundGateway, Problem, decode};
use apply_engine::{Cluster, Facts, Subject, kinds};
use controller_runtime::Reader;
use kube::api::DynamicObject;
use serde_json::{Value, json};

static GATEWAYS: Subject = Subject {
    kind: kinds::GATEWAY,
    labels: "",
    fields: "",
    read: gateway,
};
static CLASSES: Subject = Subject {
    kind: kinds::GATEWAY_CLASS,
    labels: "",
    fields: "",
    read: class,
};
static DEFINITIONS: [Subject; 2] = [
    definition("metadata.name=securitypolicies.gateway.envoyproxy.io"),
    definition("metadata.name=backendtrafficpolicies.gateway.envoyproxy.io"),
];

const fn definition(fields: &'static str) -> Subject {
    Subject {
        kind: kinds::DEFINITION,
        labels: "",
        fields,
        read: lacking,
    }
}

fn gateway(object: &DynamicObject) -> Facts {
    let found = render::gateway::found(&object.metadata, &object.data["spec"]);
    Facts {
        keys: vec![key(&found)],
        value: json!(found),
    }
}

fn key(gateway: &FoundGateway) -> String {
    format!("{}/{}", gateway.namespace, gateway.name)
}

fn class(object: &DynamicObject) -> Facts {
    Facts {
        keys: Vec::from_iter(object.metadata.name.clone()),
        value: object.data["spec"]["controllerName"].clone(),
    }
}

fn lacking(definition: &DynamicObject) -> Facts {
    Facts {
        keys: vec![String::new()],
        value: render::missing_fields(&definition.data["spec"]).into(),
    }
}

/// Each Gateway that the plane's spec names, as the cluster has it.
pub async fn find(
    read: &Reader,
    cluster: &Cluster,
    plane: &DataPlaneSpec,
) -> Result<Vec<FoundGateway>, Problem> {
    let first = |found: Vec<Value>| found.into_iter().next().unwrap_or_default();
    let mut all = Vec::new();
    for named in render::gateway::named(plane) {
        let mut found =
            decode(&first(cluster.survey(read, &GATEWAYS, &key(&named)).await?)).unwrap_or(named);
        if let Some(class) = &found.class_name {
            found.controller_name =
                decode(&first(cluster.survey(read, &CLASSES, class).await?)).ok();
        }
        all.push(found);
    }
    Ok(all)
}

/// The fields that the cluster's gateway CRDs lack.
pub async fn missing_fields(read: &Reader, cluster: &Cluster) -> Result<Vec<String>, Problem> {
    let mut missing = Vec::new();
    for subject in &DEFINITIONS {
        missing.extend(
            cluster
                .survey(read, subject, "")
                .await?
                .iter()
                .flat_map(decode::<Vec<String>>)
                .flatten(),
        );
    }
    Ok(missing)
}
