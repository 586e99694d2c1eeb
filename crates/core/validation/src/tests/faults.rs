use api_types::{ReleaseSpec, WorkloadSpec};
use fixtures::*;

use super::{fields, summary};
use crate::{Checked, ReleaseLimits, faults};

fn faulty(manifest: Value) -> Vec<String> {
    fields(faults(&summary(&manifest), &manifest))
}

const BAD_APPLICATION: &str = "{resourceLimits: {cpu: lots}}";

#[test]
#[expect(clippy::too_many_lines, reason = "it is a table")]
fn each_kinds_faults_are_found_by_their_fields() {
    let [_, _, artifact, deployment] = tracked("cart", "image");
    let [_, _, runnable] = service("cart", "image");
    let endpoint = with(
        deployment.clone(),
        "{kind: Endpoint, metadata: {labels: {openchoreo.dev/deployment: d}}, spec: {type: REST, backendRef: {type: componentRef, componentRef: {port: 80}}}}",
    );
    let application = format!("spec: {{application: {BAD_APPLICATION}}}");
    let overrides = format!("spec: {{configurationOverrides: {{application: {BAD_APPLICATION}}}}}");
    let mut cases = vec![
        (
            workload("cart", "i"),
            "spec: {containers: {main: {env: [{key: 'a=b'}]}}}",
            "spec.containers.main.env[0].key",
        ),
        (
            with(
                workload("cart", "i"),
                "spec: {connections: {c: {type: api, params: {endpoint: e, componentName: c}, inject: {}}}}",
            ),
            "spec: {connections: {c: {params: {componentName: ''}}}}",
            "spec.connections.c.params",
        ),
        (
            runnable.clone(),
            "spec: {apis: {a: {type: Smoke}}}",
            "spec.apis.a.type",
        ),
        (
            ours(
                "API",
                "a",
                json!({ "owner": owner("cart"), "environmentName": "e", "type": "REST" }),
            ),
            "spec: {type: Smoke}",
            "spec.type",
        ),
        (
            ours("APIClass", "c", json!({})),
            "spec: {restPolicy: {defaults: {rateLimit: {requests: 1, window: often}}}}",
            "spec.restPolicy.defaults.rateLimit",
        ),
        (
            ours(
                "ScheduledTaskClass",
                "c",
                yaml("cronJobTemplate: {schedule: ''}"),
            ),
            "spec: {cronJobTemplate: {schedule: often}}",
            "spec.cronJobTemplate.schedule",
        ),
        (
            ours("ScheduledTaskClass", "c", json!({})),
            "spec: {cronJobTemplate: {timeZone: Nowhere}}",
            "spec.cronJobTemplate.timeZone",
        ),
        (
            artifact.clone(),
            "spec: {targetArtifact: {fromBuildRef: {name: b}}}",
            "spec.targetArtifact",
        ),
        (
            deployment.clone(),
            &overrides,
            "spec.configurationOverrides.application.resourceLimits.cpu",
        ),
        (
            deployment,
            "metadata: {labels: {openchoreo.dev/deployment-track: null}}",
            "metadata.labels",
        ),
        (
            endpoint.clone(),
            "spec: {backendRef: {componentRef: null}}",
            "spec.backendRef",
        ),
        (
            endpoint,
            "spec: {networkVisibilities: {public: {enable: true, policies: [{name: p, type: api-key, policySpec: {}}]}}}",
            "spec.networkVisibilities.public.policies[0].policySpec.apiKeyAuth",
        ),
        (
            pipeline(&[("a", "b")]),
            "spec: {promotionPaths: [{sourceEnvironmentRef: a, targetEnvironmentRefs: [{name: a}]}]}",
            "spec.promotionPaths",
        ),
        (
            ours("Environment", "e", yaml("quota: {hard: {pods: 3}}")),
            "spec: {quota: {hard: {cpu: lots}}}",
            "spec.quota.hard.cpu",
        ),
        (
            ours("Organization", "acme", json!({})),
            "metadata: {name: a.b}",
            "metadata.name",
        ),
        (
            with(
                component("cart", "Service"),
                "metadata: {labels: {openchoreo.dev/organization: default}}",
            ),
            "metadata: {labels: {openchoreo.dev/organization: other}}",
            "metadata.labels.openchoreo.dev/organization",
        ),
        (release("r", &[]), "spec: {interval: soon}", "spec.interval"),
        (
            release("r", &[]),
            "spec: {resources: [{id: a, object: {}}, {id: a, object: {}}]}",
            "spec.resources[1].id",
        ),
        (
            release("r", &[]),
            "spec: {resources: [{id: a, object: {metadata: {annotations: {pavane.dev/ready-when: '1 +'}}}}]}",
            "spec.resources[0].object.metadata.annotations.pavane.dev/ready-when",
        ),
    ];
    for kind in ["Service", "WebApplication", "ScheduledTask"] {
        let bound = with(
            binding("cart", "development", "i"),
            &format!("kind: {kind}Binding"),
        );
        cases.push((
            with(runnable.clone(), &format!("kind: {kind}")),
            &application,
            "spec.application.resourceLimits.cpu",
        ));
        cases.push((bound, &application, "spec.application.resourceLimits.cpu"));
    }
    for (good, damage, field) in cases {
        assert_eq!(faulty(good.clone()), [""; 0], "{}", name_of(&good));
        assert_eq!(faulty(with(good, damage)), [field], "{damage}");
    }

    let mut twice = artifact;
    let templates = &mut twice["spec"]["configuration"]["endpointTemplates"];
    *templates = json!([
        templates[0],
        with(
            templates[0].clone(),
            "spec: {backendRef: {componentRef: null}}"
        )
    ]);
    let second = "spec.configuration.endpointTemplates[1]";
    assert_eq!(
        faulty(twice),
        [
            format!("{second}.metadata.name"),
            format!("{second}.spec.backendRef")
        ]
    );
}

#[test]
fn a_limit_may_be_reached_but_not_passed() {
    let checked = |count: usize, bytes: usize| {
        let resources =
            (0..count).map(|id| json!({ "id": id.to_string(), "object": "x".repeat(bytes - 2) }));
        let mut manifest = release("r", &[]);
        manifest["spec"]["resources"] = resources.collect();
        typed::<ReleaseSpec>(manifest).spec.check_limits().is_ok()
    };
    assert_eq!(
        [
            checked(1000, 2),
            checked(1001, 2),
            checked(1, 1 << 20),
            checked(1, (1 << 20) + 1)
        ],
        [true, false, true, false]
    );

    let with_containers = |count: usize| {
        let mut manifest = workload("cart", "i");
        for name in 1..count {
            manifest["spec"]["containers"][name.to_string()] = json!({ "image": "i" });
        }
        typed::<WorkloadSpec>(manifest)
            .spec
            .check()
            .map_err(|problem| problem.message)
    };
    assert_eq!(with_containers(100), Ok(()));
    assert_eq!(
        with_containers(101).unwrap_err(),
        "spec.containers: there are 101, and the limit is 100; split them up"
    );
}
