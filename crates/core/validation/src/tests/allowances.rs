use api_types::decode;
use render::Place;

use super::*;

#[test]
fn a_class_limits_what_an_application_asks_for() {
    let allows = "{maxReplicas: 3, maxResources: {memory: 1Gi}, maxVolumeSize: 2Gi, storageClasses: [fast], \
                  serviceAccountAnnotations: {role: 'r/{project}-*'}}";
    let place = Place {
        project: "shop".into(),
        ..Default::default()
    };
    let refused = |application: &str| {
        fields(
            crate::allowance::check(
                &decode(&yaml(allows)).unwrap(),
                &decode(&yaml(application)).unwrap(),
                &place,
            )
            .err(),
        )
    };
    let volume = |rest: &str| format!("volumes: [{{name: v, mountPath: /v, {rest}}}]");
    for fitting in [
        "replicas: 3",
        "resourceLimits: {cpu: '9', memory: 1024Mi}",
        "serviceAccount: {annotations: {role: r/shop-a}}",
        &volume("size: 2Gi, storageClass: fast"),
    ] {
        assert_eq!(refused(fitting), [""; 0]);
    }
    for (application, field) in [
        ("replicas: 4", "replicas"),
        (
            "scaling: {hpa: {maxReplicas: 4}}",
            "scaling.hpa.maxReplicas",
        ),
        (
            "sidecars: {a: {resourceRequests: {memory: 2Gi}}}",
            "sidecars.a.resourceRequests.memory",
        ),
        (&volume("size: 3Gi"), "volumes[0].size"),
        (
            &volume("size: 1Gi, storageClass: slow"),
            "volumes[0].storageClass",
        ),
        (
            "serviceAccount: {annotations: {role: r/billing-a}}",
            "serviceAccount.annotations.role",
        ),
        (
            "serviceAccount: {annotations: {other: a}}",
            "serviceAccount.annotations.other",
        ),
    ] {
        assert_eq!(refused(application), [format!("application.{field}")]);
    }
}
