use crate::{FORWARDED, prelude::*};

#[test]
fn a_plane_that_dials_in_deploys_repairs_and_serves_logs_and_a_cut_costs_no_request() {
    let Some(up) = shared() else { return };
    let remote::Remote {
        control,
        data,
        network,
    } = up.add_remote_organization("remote", FORWARDED[3]);
    control.apply_all(public_service("afar", FIXTURE, ""));
    control.apply_all(scripted("talker", "echo from afar; sleep 3600"));
    let load = up.gateway.load(&address(&control, "ServiceBinding/afar"));
    let logs =
        "/api/v1/orgs/remote/projects/default/components/talker/environments/development/logs";
    eventually(|| {
        Some(Console::of(&up.root).ask("GET", logs, "").1)
            .filter(|said| !said.contains("from afar"))
            .map_or(Ok(()), Err)
    });
    let talker = name_of(&with(
        data.one("Deployment", "component-name=talker"),
        "kind: Deployment",
    ));
    let drift = || data.patch(&talker, json!({ "spec": { "replicas": 0 } }));
    let await_repair = || data.until(&talker, |found| found["spec"]["replicas"] == 1);
    drift();
    await_repair();

    network.cut(true);
    control.reports("DataPlane/default", "AgentDisconnected", &["no tunnel"]);
    drift();
    control.apply_all(public_service("meanwhile", FIXTURE, ""));
    control.reports("Release/meanwhile", "AgentDisconnected", &["no tunnel"]);
    load.go_on_for(100);
    network.cut(false);
    await_repair();
    up.gateway
        .curl(&address(&control, "ServiceBinding/meanwhile"));
    load.assert_no_error();
}
