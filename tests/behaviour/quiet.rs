use std::collections::BTreeMap;

use crate::prelude::*;

const RECONCILES: &str = "pavane_reconcile_duration_seconds_count";
const COUNT: usize = 200;

/// The requests since `before`, less a server's own upkeep of its address ranges and node ports.
fn ours_since(plane: &Plane, before: &BTreeMap<String, u64>) -> BTreeMap<String, u64> {
    let mut made = plane.requests_since(before);
    made.retain(|request, _| {
        !["ipaddresses", "servicecidrs", "LIST services"]
            .iter()
            .any(|own| request.ends_with(own))
    });
    made
}

#[test]
fn settled_releases_cost_no_request_a_restart_no_write_and_a_change_one_apply() {
    let lab = Lab::alone();
    let make = |index: usize, value: &str| {
        let objects = [
            config(&format!("a{index}"), value),
            config(&format!("b{index}"), "1"),
            object(
                "v1",
                "Service",
                &format!("s{index}"),
                "spec: {ports: [{port: 80}]}",
            ),
        ];
        with(
            release(&format!("r{index}"), &objects),
            "spec: {interval: 1s}",
        )
    };
    let replica = lab.restart("release-controller", &[]);
    lab.apply((0..COUNT).map(|index| make(index, "1")));
    for index in 0..COUNT {
        lab.control.ready(&format!("Release/r{index}"));
    }
    becomes(|| lab.events("ResourcesActive").len(), COUNT);
    let await_rechecks = |replica: &Replica, rounds: usize| {
        let goal = replica.metric(RECONCILES) + (rounds * COUNT) as f64;
        becomes(|| replica.metric(RECONCILES) >= goal, true);
    };
    await_rechecks(&replica, 1);
    let planes = [&lab.control, &lab.data];
    let since = |before: &[BTreeMap<String, u64>; 2]| {
        Vec::from_iter(
            planes
                .iter()
                .zip(before)
                .flat_map(|(plane, before)| ours_since(plane, before)),
        )
    };
    let writes = |before| {
        since(before)
            .into_iter()
            .filter(|(request, _)| !request.starts_with("GET") && !request.starts_with("LIST"))
            .collect::<Vec<_>>()
    };

    let before = planes.map(Plane::requests);
    await_rechecks(&replica, 3);
    assert_eq!(since(&before), []);

    // Only the broker's checks and its token, none of which is stored.
    drop(replica);
    let replica = lab.restart("release-controller", &[]);
    await_rechecks(&replica, 2);
    let unstored = [
        "POST subjectaccessreviews",
        "POST tokenreviews",
        "POST serviceaccounts",
    ]
    .map(|request| (request.to_owned(), 1));
    assert_eq!(writes(&before), unstored);

    let before = lab.data.requests();
    lab.apply([make(7, "2")]);
    lab.control.ready("Release/r7");
    assert_eq!(
        ours_since(&lab.data, &before),
        [("APPLY configmaps".into(), 1)].into()
    );

    let before = lab.data.requests();
    lab.control
        .annotate("Release/r7", labels::RECONCILE_AT, "now");
    lab.control.until("Release/r7", |found| {
        found["status"]["lastHandledReconcileAt"] == "now"
    });
    assert_eq!(
        ours_since(&lab.data, &before),
        [("APPLY configmaps".into(), 2), ("APPLY services".into(), 1)].into()
    );
}

#[test]
fn a_burst_writes_fewer_progress_reports_than_it_has_releases_and_none_stays_unreported() {
    let lab = Lab::alone();
    let make = |name: &str, r#type: &str| {
        release(
            name,
            &[object(
                "v1",
                "Service",
                name,
                &format!("spec: {{type: {type}, ports: [{{port: 80}}]}}"),
            )],
        )
    };
    lab.apply([make("first", "ClusterIP")]);
    becomes(|| lab.events("ResourcesActive").len(), 1);
    // Nothing here gives a load balancer an address, so each is progressing until the test does.
    let names = Vec::from_iter((0..60).map(|index| format!("r{index}")));
    lab.platform.services.kill("release-controller");
    lab.apply(names.iter().map(|name| make(name, "LoadBalancer")));
    let _replica = lab.spawn("release-controller", &[], &[]);
    becomes(|| lab.data.names(&["Service"]).len(), names.len() + 1);
    let (slow, quick) = names.split_at(5);
    for name in quick.iter().rev() {
        lab.data.set_status(
            &format!("Service/{name}"),
            yaml("loadBalancer: {ingress: [{ip: 192.0.2.1}]}"),
        );
    }
    for name in quick {
        lab.control.ready(&format!("Release/{name}"));
    }
    for name in slow {
        lab.control.reports(
            &format!("Release/{name}"),
            "ResourceHealthProgressing",
            &[name],
        );
    }
    becomes(|| lab.events("ResourcesActive").len(), quick.len() + 1);
    assert!(lab.events("ResourceHealthProgressing").len() < names.len());
}
