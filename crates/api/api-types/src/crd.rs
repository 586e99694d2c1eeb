//! CustomResourceDefinitions, generated from the types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{Kind, VERSION};

fn generator() -> schemars::SchemaGenerator {
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
}

/// The schema of a type, as a CRD states it.
pub(crate) fn schema_of<T: schemars::JsonSchema>() -> Value {
    structural(generator().subschema_for::<T>().to_value())
}

/// The OpenAPI schema of a whole object of this kind.
pub fn schema(kind: Kind) -> Value {
    let [spec, status] = kind
        .schemas(&mut generator())
        .map(|schema| structural(schema.to_value()));
    json!({
        "type": "object",
        "description": spec["description"],
        "properties": {
            "apiVersion": { "type": "string" },
            "kind": { "type": "string" },
            "metadata": { "type": "object" },
            "spec": spec,
            "status": status,
        },
    })
}

/// Every CustomResourceDefinition of the control plane.
pub fn definitions() -> Vec<Value> {
    let of_kinds = Kind::ALL.iter().copied().map(definition);
    of_kinds.chain([crate::audit::definition()]).collect()
}

/// The CustomResourceDefinition of a kind.
pub fn definition(kind: Kind) -> Value {
    let categories: &[&str] = match kind {
        Kind::ConfigurationGroup => &["choreo", "all", "pavane"],
        _ => &["pavane"],
    };
    let mut names = json!({
        "kind": kind.name(),
        "listKind": format!("{kind}List"),
        "plural": kind.plural(),
        "singular": kind.name().to_lowercase(),
        "categories": categories,
    });
    // By these, a cascade lists only one component's children, and the command line only one project's objects.
    let selectable = [
        kind.names_its_component()
            .then_some(".spec.owner.componentName"),
        kind.is_selectable_by_project()
            .then_some(".spec.owner.projectName"),
    ];
    let selectable = Vec::from_iter(
        selectable
            .iter()
            .flatten()
            .map(|path| json!({ "jsonPath": path })),
    );
    if !kind.short_names().is_empty() {
        names["shortNames"] = json!(kind.short_names());
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{}", kind.plural(), kind.group()) },
        "spec": {
            "group": kind.group(),
            "names": names,
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "subresources": { "status": {} },
                "additionalPrinterColumns": columns(kind),
                "selectableFields": selectable,
                "schema": { "openAPIV3Schema": schema(kind) },
            }],
        },
    })
}

/// The columns of `kubectl get` that are particular to a kind: each one's name and path.
fn own_columns(kind: Kind) -> &'static [(&'static str, &'static str)] {
    use Kind::*;
    const IMAGE: (&str, &str) = ("Image", ".status.image");
    const ADDRESS: (&str, &str) = ("Address", ".status.address");
    const DATA: (&str, &str) = ("Data", ".spec.data");
    const PHASE: (&str, &str) = ("Phase", ".status.phase");
    const ENVIRONMENT: (&str, &str) = ("Environment", ".spec.environment");
    match kind {
        DataPlane | BuildPlane => &[("Version", ".status.version")],
        Environment => &[
            ("Plane", ".spec.dataPlaneRef"),
            ("Production", ".spec.isProduction"),
        ],
        ConfigurationGroup => &[(
            "DisplayName",
            r".metadata.annotations.openchoreo\.dev/display-name",
        )],
        Project => &[("Pipeline", ".spec.deploymentPipelineRef")],
        Component => &[
            ("Project", ".spec.owner.projectName"),
            ("Type", ".spec.type"),
            ("ComponentType", ".spec.componentType.name"),
        ],
        ComponentType | ClusterComponentType => &[("Workload", ".spec.workloadType")],
        ComponentSettings => &[("Component", ".spec.owner.componentName"), ENVIRONMENT],
        Resource => &[
            ("Project", ".spec.owner.projectName"),
            ("Class", ".spec.className"),
        ],
        Workload => &[
            ("Component", ".spec.owner.componentName"),
            ("Image", ".spec.containers.*.image"),
        ],
        Service | WebApplication => &[IMAGE, ADDRESS],
        ScheduledTask | DeployableArtifact => &[IMAGE],
        ServiceBinding | WebApplicationBinding | ComponentBinding => &[ENVIRONMENT, IMAGE, ADDRESS],
        ScheduledTaskBinding => &[ENVIRONMENT, IMAGE],
        API | APIBinding => &[("Environment", ".spec.environmentName"), ADDRESS],
        Release => &[("Environment", ".spec.environmentName")],
        Promotion => &[("From", ".spec.from"), ("To", ".spec.to"), PHASE],
        Rollout => &[ENVIRONMENT, PHASE, ("Candidate", ".spec.candidate.image")],
        Alert => &[
            ENVIRONMENT,
            ("Rule", ".spec.rule"),
            ("Ended", ".spec.ended"),
        ],
        Trigger => &[("Commit", ".status.started")],
        BackupSchedule => &[ENVIRONMENT, DATA, ("Last", ".status.lastSuccess")],
        Backup => &[ENVIRONMENT, DATA, ("Cause", ".spec.cause")],
        Restore => &[ENVIRONMENT, DATA, ("Step", ".status.step")],
        Preview => &[ADDRESS],
        Build => &[("Image", ".status.imageStatus.image")],
        GitCommitRequest => &[PHASE, ("Commit", ".status.observedSHA")],
        Deployment => &[
            ("Environment", ".status.environment"),
            ("Artifact", ".spec.deploymentArtifactRef"),
            IMAGE,
        ],
        Endpoint => &[("Environment", ".status.environment"), ADDRESS],
        _ => &[],
    }
}

fn columns(kind: Kind) -> Vec<Value> {
    let own = own_columns(kind);
    let ready = [
        ("Ready", ".status.conditions[?(@.type=='Ready')].status"),
        ("Reason", ".status.conditions[?(@.type=='Ready')].reason"),
    ];
    let ready: &[_] = if kind.is_reconciled() { &ready } else { &[] };
    let named = ready.iter().chain(own);
    named
        .map(|(name, path)| json!({ "name": name, "type": "string", "jsonPath": path }))
        .chain([
            json!({ "name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp" }),
        ])
        .collect()
}

/// Rewrites a JSON Schema as the structural kind that Kubernetes asks for, in which an optional field is never null.
fn structural(mut schema: Value) -> Value {
    let Some(map) = schema.as_object_mut() else {
        return schema;
    };
    map.remove("title");
    if let Some(Value::Array(options)) = map.remove("anyOf") {
        for (key, value) in options
            .iter()
            .filter(|option| option["type"] != "null")
            .filter_map(Value::as_object)
            .flatten()
        {
            map.entry(key).or_insert_with(|| value.clone());
        }
    }
    if let Some(Value::Array(types)) = map.get("type") {
        map["type"] = types[0].clone();
    }
    if let Some(Value::Array(values)) = map.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = map.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = map.get_mut(key) {
            *inner = structural(inner.take());
        }
    }
    for (name, property) in map
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        *property = structural(property.take());
        // Kubernetes defaults a gRPC probe's service, which `k8s-openapi`'s schema leaves out.
        if let Some(service) = property.pointer_mut("/properties/service")
            && name == "grpc"
        {
            service["default"] = json!("");
        }
    }
    schema
}
