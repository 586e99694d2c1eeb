use super::*;

fn judge(kind: &str, spec: Value, status: Value) -> Verdict {
    let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
    Verdict::of(
        &GroupKind::new(group, kind),
        Some(2),
        "app",
        &json!({ "spec": spec, "status": status }),
    )
}

fn with(r#type: &str, status: &str) -> Value {
    json!({ "conditions": [{ "type": r#type, "status": status, "reason": "Why", "message": "ReplicaSet \"app-1\" said" }] })
}

fn rolled(seen: i64, updated: i64, available: i64, total: i64) -> Value {
    json!({ "observedGeneration": seen, "updatedReplicas": updated, "availableReplicas": available, "replicas": total })
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is a table")]
fn each_kind_is_judged_by_its_own_rule() {
    let two = || json!({ "replicas": 2 });
    let none = || json!({});
    let seen = |mut status: Value| {
        status["observedGeneration"] = json!(2);
        status
    };
    let begun = |mut status: Value| {
        status["updatedReplicas"] = json!(1);
        status
    };
    let daemons = |available| json!({ "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": available });
    let partitioned =
        json!({ "replicas": 2, "updateStrategy": { "rollingUpdate": { "partition": 1 } } });
    let stale_rejection = json!({ "conditions": [{ "type": "Accepted", "status": "False", "observedGeneration": 1 }] });
    let route = "HTTPRoute.gateway.networking.k8s.io";
    let attached = || json!({ "parentRefs": [{ "name": "public" }] });
    let accepted = |by: &str, generation: i64| {
        let answer =
            json!({ "type": "Accepted", "status": "True", "observedGeneration": generation });
        json!({ "parents": [{ "parentRef": { "name": by }, "conditions": [answer] }] })
    };
    for (kind, spec, status, health) in [
        ("Deployment.apps", two(), rolled(2, 2, 2, 2), Healthy),
        ("Deployment.apps", two(), rolled(1, 2, 2, 2), Progressing),
        ("Deployment.apps", two(), rolled(2, 2, 2, 3), Progressing),
        ("Deployment.apps", two(), rolled(2, 1, 2, 2), Progressing),
        ("Deployment.apps", two(), none(), Progressing),
        (
            "Deployment.apps",
            json!({ "replicas": 0 }),
            seen(none()),
            Suspended,
        ),
        (
            "Deployment.apps",
            json!({ "replicas": 0 }),
            rolled(1, 2, 2, 2),
            Progressing,
        ),
        (
            "Deployment.apps",
            json!({ "paused": true }),
            seen(none()),
            Suspended,
        ),
        (
            "Deployment.apps",
            two(),
            begun(seen(with("Progressing", "False"))),
            Degraded,
        ),
        (
            "Deployment.apps",
            two(),
            seen(with("Progressing", "False")),
            Progressing,
        ),
        (
            "Deployment.apps",
            two(),
            seen(with("ReplicaFailure", "True")),
            Degraded,
        ),
        ("StatefulSet.apps", two(), rolled(2, 1, 2, 2), Progressing),
        ("StatefulSet.apps", partitioned, rolled(2, 1, 2, 2), Healthy),
        ("DaemonSet.apps", none(), seen(daemons(1)), Progressing),
        ("DaemonSet.apps", none(), seen(daemons(2)), Healthy),
        ("Job.batch", none(), none(), Progressing),
        ("Job.batch", none(), with("Complete", "True"), Healthy),
        ("Job.batch", none(), with("Failed", "True"), Degraded),
        ("CronJob.batch", none(), none(), Healthy),
        (
            "CronJob.batch",
            json!({ "suspend": true }),
            none(),
            Suspended,
        ),
        ("Pod", none(), json!({ "phase": "Pending" }), Progressing),
        ("Pod", none(), json!({ "phase": "Failed" }), Degraded),
        ("Pod", none(), with("Ready", "True"), Healthy),
        (
            "PersistentVolumeClaim",
            none(),
            json!({ "phase": "Pending" }),
            Progressing,
        ),
        (
            "PersistentVolumeClaim",
            none(),
            json!({ "phase": "Bound" }),
            Healthy,
        ),
        (
            "Service",
            json!({ "type": "LoadBalancer" }),
            none(),
            Progressing,
        ),
        (
            "Service",
            json!({ "type": "LoadBalancer" }),
            json!({ "loadBalancer": { "ingress": [{}] } }),
            Healthy,
        ),
        (route, none(), none(), Healthy),
        (route, attached(), none(), Progressing),
        (route, attached(), accepted("public", 2), Healthy),
        (route, attached(), accepted("public", 1), Progressing),
        (route, attached(), accepted("another", 2), Progressing),
        (
            route,
            none(),
            json!({ "parents": [with("Accepted", "False")] }),
            Degraded,
        ),
        (
            route,
            none(),
            json!({ "parents": [stale_rejection] }),
            Healthy,
        ),
        (
            "SecurityPolicy.gateway.envoyproxy.io",
            none(),
            json!({ "ancestors": [with("Accepted", "False")] }),
            Degraded,
        ),
        ("AuthPolicy.pavane.dev", none(), none(), Progressing),
        (
            "AuthPolicy.pavane.dev",
            none(),
            with("Ready", "False"),
            Degraded,
        ),
        (
            "AuthPolicy.pavane.dev",
            none(),
            with("Ready", "True"),
            Healthy,
        ),
        ("Widget.example.com", none(), none(), Healthy),
        (
            "Widget.example.com",
            none(),
            json!({ "observedGeneration": 1 }),
            Progressing,
        ),
        (
            "Widget.example.com",
            none(),
            with("Ready", "False"),
            Progressing,
        ),
        (
            "Widget.example.com",
            none(),
            with("Stalled", "True"),
            Degraded,
        ),
    ] {
        assert_eq!(
            judge(kind, spec.clone(), status.clone()).health,
            health,
            "{kind} {spec} {status}"
        );
    }
}

#[test]
fn only_a_missing_backend_is_waited_for_and_only_from_the_last_write_of_the_spec() {
    let written = "2026-01-01T00:00:00Z";
    let rejected = |reason: &str| {
        let writes = json!([{ "time": written }, { "time": "2026-01-02T00:00:00Z", "subresource": "status" }]);
        let conditions = json!([{ "type": "ResolvedRefs", "status": "False", "reason": reason }]);
        let route = json!({ "metadata": { "managedFields": writes }, "status": { "parents": [{ "conditions": conditions }] } });
        let kind = GroupKind::new("gateway.networking.k8s.io", "HTTPRoute");
        let verdict = Verdict::of_object(&kind, &serde_json::from_value(route).unwrap());
        (verdict.health, verdict.unresolved_since)
    };
    assert_eq!(
        rejected("BackendNotFound"),
        (Degraded, written.parse().ok())
    );
    assert_eq!(rejected("RefNotPermitted"), (Degraded, None));
}

#[test]
fn a_rollout_points_at_its_newest_pods_once_it_has_one() {
    let mut status = with("Progressing", "True");
    status["observedGeneration"] = json!(2);
    assert_eq!(
        judge("Deployment.apps", json!({}), status.clone()).pods,
        None
    );
    status["updatedReplicas"] = json!(1);
    assert_eq!(
        judge("Deployment.apps", json!({}), status)
            .pods
            .unwrap()
            .name,
        "app-1"
    );
}
