use fixtures::*;

use super::{fields, summary};
use crate::{cautions, dropped_claims, references, secrets_named};

#[test]
fn what_its_author_may_not_expect_is_warned_of() {
    let [_, _, artifact, _] = tracked("cart", "image");
    let bound = binding("cart", "development", "i");
    let api = |port: i32| {
        format!(
            "spec: {{apis: {{a: {{rest: {{exposeLevels: [Public], backend: {{port: {port}}}}}}}}}}}"
        )
    };
    let probed =
        "spec: {configuration: {application: {probes: {livenessProbe: {tcpSocket: {port: 1}}}}}}";
    for (manifest, expected) in [
        (with(bound.clone(), &api(8080)), &[][..]),
        (
            with(bound.clone(), &api(9090)),
            &["spec.apis.a.rest.backend.port"],
        ),
        (
            with(with(bound, &api(9090)), "spec: {workloadSpec: null}"),
            &[],
        ),
        (
            with(artifact, probed),
            &["spec.configuration.application.probes.livenessProbe.tcpSocket.port"],
        ),
        (plane("DataPlane", "p"), &[]),
        (
            with(
                plane("DataPlane", "p"),
                "spec: {kubernetesCluster: {auth: {bearerToken: {value: t}}}}",
            ),
            &["spec.kubernetesCluster.auth"],
        ),
        (
            ours(
                "ServiceClass",
                "c",
                yaml("deploymentTemplate: {replica: 3}"),
            ),
            &["spec.deploymentTemplate.replica"],
        ),
    ] {
        assert_eq!(
            fields(cautions(summary(&manifest).kind, &manifest)),
            expected,
            "{manifest}"
        );
    }
}

#[test]
fn a_dropped_claim_is_warned_of_if_it_asks_to_be_deleted() {
    let goes = |name| {
        with(
            claim(name),
            "metadata: {annotations: {pavane.dev/prune: enabled}}",
        )
    };
    let old = [
        goes("dropped"),
        goes("stays"),
        claim("kept"),
        config("other", ""),
    ];
    let warnings = dropped_claims(&old, &[claim("stays"), config("dropped", "")]);
    assert!(
        matches!(&warnings[..], [only] if only.starts_with("PersistentVolumeClaim dropped is deleted")),
        "{warnings:?}"
    );
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is a table")]
fn each_reference_is_found_with_its_field() {
    let found = |manifest: Value| {
        let all = references(&summary(&manifest), &manifest).into_iter();
        Vec::from_iter(all.map(|found| format!("{}: {} {}", found.field, found.kind, found.name)))
    };
    let [_, _, _, deployment] = tracked("cart", "image");
    let uses = "spec: {apis: {a: {}}, application: {envFrom: [{configurationGroupRef: {name: g}}], other: {params: {componentName: no}}},
        workloadSpec: {connections: {c: {type: api, params: {componentName: stock}, inject: {componentName: no}}}}}";
    assert_eq!(
        found(with(
            binding("cart", "staging", "i"),
            &uses.replace('\n', "")
        )),
        [
            "spec.owner.projectName: Project default",
            "spec.owner.componentName: Component cart",
            "spec.environment: Environment staging",
            "spec.className: ServiceClass default",
            "spec.apis.a.className: APIClass default",
            "spec.workloadSpec.connections.c.params.componentName: Component stock",
            "spec.application.envFrom[0].configurationGroupRef.name: ConfigurationGroup g",
        ]
    );
    assert_eq!(
        found(deployment)[2..],
        [
            "metadata.labels.openchoreo.dev/deployment-track: DeploymentTrack main",
            "metadata.labels.openchoreo.dev/environment: Environment development",
            "spec.deploymentArtifactRef: DeployableArtifact cart",
        ]
    );
    assert_eq!(
        found(pipeline(&[("a", "b")])),
        [
            "spec.promotionPaths[0].sourceEnvironmentRef: Environment a",
            "spec.promotionPaths[0].targetEnvironmentRefs[0].name: Environment b"
        ]
    );
    assert_eq!(
        found(release("r", &[yaml("configurationGroupRef: {name: g}")])),
        ["spec.environmentName: Environment development"]
    );
    for (kind, spec, expected) in [
        (
            "Project",
            "{}",
            "spec.deploymentPipelineRef: DeploymentPipeline default",
        ),
        (
            "Environment",
            "dataPlaneRef: ''",
            "spec.dataPlaneRef: DataPlane default",
        ),
        (
            "WebApplication",
            "className: c",
            "spec.className: WebApplicationClass c",
        ),
        (
            "ScheduledTask",
            "{}",
            "spec.className: ScheduledTaskClass default",
        ),
        ("API", "{}", "spec.className: APIClass default"),
        (
            "APIBinding",
            "apiClassName: c",
            "spec.apiClassName: APIClass c",
        ),
    ] {
        assert_eq!(found(ours(kind, "o", yaml(spec))), [expected]);
    }
}

#[test]
fn a_secret_is_named_by_a_variable_a_volume_or_a_pull() {
    let pod = yaml(
        "{name: no, env: [{secretKeyRef: {name: a}}], volumes: [{secret: {secretName: b}}], imagePullSecrets: [{name: c, other: no}]}",
    );
    assert_eq!(Vec::from_iter(secrets_named(&pod)), ["a", "b", "c"]);
}
