//! From a Deployment to its objects and its Endpoints.

use api_types::{DeploymentSpec, Endpoint, PlaneRef, Problem, Reason, labels};
use fixtures::*;
use hierarchy::View;

use super::{kinds, main_container, one, summary, view};
use crate::{DeploymentPlan, DesiredState, ProjectNamespace};

/// The plan of `cart` on a track. Each patch is for the object of that kind.
pub fn planned(
    patches: &[(&str, &str)],
    own: Vec<Value>,
) -> (View, Result<DeploymentPlan, Problem>) {
    let patched = |part: Value| {
        patches.iter().fold(part, |part, (kind, patch)| {
            if part["kind"] == *kind {
                with(part, patch)
            } else {
                part
            }
        })
    };
    let parts = tracked("cart", "cart:1").map(patched);
    let view = view(parts.iter().cloned().chain(own));
    let plan = DeploymentPlan::resolve(
        &view,
        &Default::default(),
        &summary(&parts[3]),
        &typed::<DeploymentSpec>(parts[3].clone()),
    );
    (view, plan)
}

fn delivered(
    patches: &[(&str, &str)],
    own: Vec<Value>,
) -> Result<(DesiredState, Vec<String>), Problem> {
    let (view, plan) = planned(patches, own);
    let next = plan?.next_state(&view, false)?;
    Ok((next.desired_state, next.notes))
}

fn endpoints(patches: &[(&str, &str)], own: Vec<Value>) -> Result<Vec<Endpoint>, Problem> {
    let (view, plan) = planned(patches, own);
    plan?.endpoints(&view)
}

pub fn endpoint() -> Value {
    endpoints(&[], vec![]).unwrap()[0].to_value()
}

#[test]
fn it_runs_its_artifact_in_the_projects_namespace() {
    let (desired_state, notes) = delivered(&[], vec![]).unwrap();
    assert_eq!(
        (kinds(&desired_state.objects), notes),
        (vec!["Deployment", "Service"], vec![])
    );
    assert_eq!(
        (desired_state.plane, desired_state.own_namespaces),
        (
            PlaneRef::data(ORG, "default"),
            vec![ProjectNamespace::new(ORG, "default", "development")]
        )
    );
    assert_eq!(main_container(&desired_state.objects)["image"], "cart:1");
    let marks = &one(&desired_state.objects, "Deployment")["metadata"]["labels"];
    assert_eq!(
        json!([
            marks["deployment-name"],
            marks["environment-name"],
            marks["component-type"]
        ]),
        json!(["first", "development", "Service"])
    );
    assert_eq!(desired_state.shared[0]["kind"], "NetworkPolicy");
}

#[test]
fn the_components_type_and_the_state_decide_what_runs() {
    let scheduled = (
        "Deployment",
        "spec: {configurationOverrides: {application: {task: {schedule: {cron: '@daily'}}}}}",
    );
    for (patches, expected) in [
        (
            &[("Component", "spec: {type: ScheduledTask}"), scheduled][..],
            &["CronJob"][..],
        ),
        (&[("Component", "spec: {type: ManualTask}")], &["CronJob"]),
        (&[("Component", "spec: {type: APIProxy}")], &[]),
        (&[("Deployment", "spec: {releaseState: Undeploy}")], &[]),
    ] {
        assert_eq!(
            kinds(&delivered(patches, vec![]).unwrap().0.objects),
            expected,
            "{patches:?}"
        );
    }
    let replicas = |state: &str| {
        let (desired_state, _) = delivered(
            &[("Deployment", &format!("spec: {{releaseState: {state}}}"))],
            vec![],
        )
        .unwrap();
        one(&desired_state.objects, "Deployment")["spec"]["replicas"].clone()
    };
    assert!(replicas("Suspend") == 0 && replicas("Active") != 0);
    assert_eq!(
        endpoints(&[("Deployment", "spec: {releaseState: Undeploy}")], vec![]),
        Ok(vec![])
    );
}

#[test]
fn a_field_that_is_not_acted_on_is_noted() {
    let template = |metadata: &str| {
        format!(
            "spec: {{configuration: {{endpointTemplates: [{{metadata: {metadata}, spec: {{type: TCP, backendRef: {{type: target}}}}}}]}}}}"
        )
    };
    let configured = (
        "DeployableArtifact",
        "spec: {configuration: {application: {args: [a]}}}",
    );
    let proxy = ("Component", "spec: {type: APIProxy}");
    for (patches, count) in [
        (
            &[(
                "Deployment",
                "spec: {configurationOverrides: {endpointTemplates: [{}]}}",
            )][..],
            1,
        ),
        (
            &[("DeployableArtifact", &template("{namespace: other}"))],
            1,
        ),
        (&[("DeployableArtifact", &template("{finalizers: [f]}"))], 1),
        (&[proxy, configured], 1),
        (&[proxy], 0),
        (&[configured], 0),
    ] {
        assert_eq!(
            delivered(patches, vec![]).unwrap().1.len(),
            count,
            "{patches:?}"
        );
    }
}

#[test]
fn it_waits_for_its_artifact_its_image_and_its_values() {
    let reason = |patches: &[(&str, &str)]| delivered(patches, vec![]).unwrap_err().reason;
    let built = (
        "DeployableArtifact",
        "spec: {targetArtifact: {fromImageRef: null, fromBuildRef: {name: b}}}",
    );
    let using = (
        "Deployment",
        "spec: {configurationOverrides: {application: {envFrom: [{configurationGroupRef: {name: g}}]}}}",
    );
    assert_eq!(
        reason(&[("Deployment", "spec: {deploymentArtifactRef: unknown}")]),
        Reason::ArtifactNotFound
    );
    assert_eq!(reason(&[built]), Reason::ArtifactBuildNotFound);
    assert_eq!(reason(&[using]), "ConfigurationGroupNotFound");
    let (view, plan) = planned(
        &[
            built,
            ("DeployableArtifact", "status: {image: 'cart:7'}"),
            using,
        ],
        vec![group("g", "k", "v")],
    );
    let crate::NextState {
        desired_state,
        groups,
        ..
    } = plan.unwrap().next_state(&view, false).unwrap();
    assert_eq!(
        main_container(&desired_state.objects)["image"],
        "registry.test/cart:7"
    );
    assert!(groups.digest.is_some() && groups.found.contains_key("g"));
}

#[test]
fn of_two_on_one_track_the_one_that_runs_stays_and_then_the_older() {
    let [_, _, _, other] = tracked("cart", "i");
    let other = older(with(other, "metadata: {name: other}"));
    assert_eq!(
        delivered(&[], vec![other.clone()]).unwrap_err().reason,
        Reason::DeploymentConflict
    );
    assert!(
        delivered(
            &[(
                "Deployment",
                "status: {plane: {namespace: default, name: default}}"
            )],
            vec![other]
        )
        .is_ok()
    );
}

#[test]
fn the_service_also_has_the_ports_of_endpoints_made_by_hand() {
    let on_port = |manifest| {
        with(
            manifest,
            "{metadata: {name: extra}, spec: {backendRef: {componentRef: {port: 9}}}}",
        )
    };
    let by_hand = on_port(with(endpoint(), "metadata: {ownerReferences: null}"));
    let ports = |extra| {
        one(&delivered(&[], vec![extra]).unwrap().0.objects, "Service")["spec"]["ports"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(
        [by_hand.clone(), deleting(by_hand), on_port(endpoint())].map(ports),
        [2, 1, 1]
    );
}

#[test]
fn an_endpoint_inherits_all_but_what_speaks_of_one_object() {
    let marked =
        "metadata: {labels: {team: a, core.choreo.dev/name: first}, annotations: {note: a, pavane.dev/suspend: 'true',
        kubectl.kubernetes.io/x: a, openchoreo.dev/description: a}}";
    let template = "spec: {configuration: {endpointTemplates: [{metadata: {name: api, annotations: {own: a, pavane.dev/force: 'true'}}, spec: {type: TCP, backendRef: {type: target}}}]}}";
    let current = with(
        endpoint(),
        "metadata: {annotations: {stale: a, pavane.dev/reconcile-at: now}}",
    );
    let found = endpoints(
        &[
            ("Deployment", &marked.replace('\n', "")),
            ("DeployableArtifact", template),
        ],
        vec![current],
    )
    .unwrap()
    .remove(0);
    assert_eq!(
        json!(found.metadata.annotations),
        json!({ "note": "a", "own": "a", labels::RECONCILE_AT: "now" })
    );
    assert_eq!(
        ["team", labels::NAME, labels::DEPLOYMENT].map(|key| found.label(key).unwrap()),
        ["a", "api", "first"]
    );
    assert_eq!(found.label("core.choreo.dev/name"), None);
}

#[test]
fn an_endpoints_name_is_used_once_and_is_nobody_elses() {
    let template = "{metadata: {}, spec: {type: TCP, backendRef: {type: target}}}";
    let twice = format!("spec: {{configuration: {{endpointTemplates: [{template}, {template}]}}}}");
    assert_eq!(
        endpoints(&[("DeployableArtifact", &twice)], vec![])
            .unwrap_err()
            .reason,
        Reason::InvalidConfiguration
    );
    assert_eq!(
        endpoints(&[], vec![made_by(&workload("w", "i"), endpoint())])
            .unwrap_err()
            .reason,
        Reason::EndpointConflict
    );
    assert!(
        endpoints(
            &[],
            vec![with(endpoint(), "metadata: {ownerReferences: null}")]
        )
        .is_ok()
    );
}

#[test]
fn only_its_own_endpoints_of_templates_that_are_gone_are_stale() {
    let own = vec![
        endpoint(),
        with(endpoint(), "metadata: {name: old}"),
        with(
            endpoint(),
            "metadata: {name: by-hand, ownerReferences: null}",
        ),
    ];
    let (view, plan) = planned(&[], own);
    let plan = plan.unwrap();
    let stale = plan.stale_endpoints(&view, &plan.endpoints(&view).unwrap());
    assert_eq!(
        Vec::from_iter(stale.iter().map(|found| found.name())),
        ["old"]
    );
}

#[test]
fn with_a_fault_an_endpoint_that_exists_gets_new_protection_and_nothing_else() {
    let protected = |policy: &str, own| {
        let visibility = format!(
            "{{public: {{enable: true, policies: [{{name: p, type: {policy}, policySpec: {{}}}}]}}}}"
        );
        let spec = format!(
            "{{type: GraphQL, backendRef: {{type: target}}, networkVisibilities: {visibility}}}"
        );
        let (view, plan) = planned(
            &[(
                "DeployableArtifact",
                &format!(
                    "spec: {{configuration: {{endpointTemplates: [{{metadata: {{name: api}}, spec: {spec}}}]}}}}"
                ),
            )],
            own,
        );
        plan.unwrap().protected_endpoints(&view)
    };
    let spec = protected("oauth2", vec![endpoint()])[0].to_value()["spec"].take();
    assert_eq!(
        json!([
            spec["type"],
            spec["networkVisibilities"]["public"]["policies"][0]["type"]
        ]),
        json!(["REST", "oauth2"])
    );
    assert_eq!(
        (
            protected("cors", vec![endpoint()]),
            protected("oauth2", vec![])
        ),
        (vec![], vec![])
    );
}
