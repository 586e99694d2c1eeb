//! A Binding whose Release OpenChoreo wrote.

use api_types::{Release, ReleaseResource, labels};
use fixtures::*;

use super::{JWT, cart, main_container, objects, one, plan};
use crate::ReleasePlan;

const FORMER: &str = "development.choreoapis.localhost";

fn exposed(patch: &str) -> Value {
    let variables =
        "workloadSpec: {containers: {main: {env: [{key: A, value: a}, {key: B, value: b}]}}}";
    with(
        cart(&format!(
            "spec: {{{variables}, apis: {{api: {{type: REST, className: jwt}}}}}}"
        )),
        patch,
    )
}

fn planned(binding: Value, current: Option<&Release>) -> ReleasePlan {
    plan(
        binding,
        [data_plane(ENVOY), ours("APIClass", "jwt", yaml(JWT))],
        current,
    )
    .unwrap()
}

/// It names its objects' namespace, has its own host, and lists the variables in another order.
fn inherited() -> Release {
    let mut release = planned(exposed("{}"), None).release.unwrap();
    let theirs = |(id, mut object): (String, Value)| {
        object["metadata"]["namespace"] = json!("home");
        if let Some(hosts) = object.pointer_mut("/spec/hostnames") {
            *hosts = json!([FORMER]);
        }
        if let Some(all) = object
            .pointer_mut("/spec/template/spec/containers/0/env")
            .and_then(Value::as_array_mut)
        {
            all.reverse();
        }
        ReleaseResource::from((id, object))
    };
    release.spec.resources = release.spec.objects().into_iter().map(theirs).collect();
    release
}

fn hosts(plan: &ReleasePlan) -> usize {
    api_types::items(&one(&objects(plan), "HTTPRoute")["spec"]["hostnames"]).len()
}

fn first_variable(plan: &ReleasePlan) -> Value {
    main_container(&objects(plan))["env"][0]["name"].take()
}

#[test]
fn its_hosts_stay_through_every_change_fault_and_undeployment_until_they_are_dropped() {
    for first in ["{}", "spec: {className: absent}"] {
        let interrupted = planned(exposed(first), Some(&inherited()));
        let taken = planned(
            exposed("spec: {workloadSpec: {containers: {main: {image: 'cart:2'}}}}"),
            interrupted.release.as_ref(),
        );
        assert_eq!(
            (hosts(&taken), taken.former_hosts[0].host.as_str()),
            (2, FORMER)
        );
        assert_eq!(
            one(&objects(&taken), "SecurityPolicy")["spec"]["targetRefs"][0]["name"],
            one(&objects(&taken), "HTTPRoute")["metadata"]["name"]
        );
        let finished = format!(
            "metadata: {{annotations: {{{}: 'true'}}}}",
            labels::TAKEOVER_FINISHED
        );
        let dropped = planned(exposed(&finished), taken.release.as_ref());
        assert_eq!(
            [&dropped, &planned(exposed("{}"), dropped.release.as_ref())].map(hosts),
            [1, 1]
        );
    }
    let undeployed = exposed(&format!(
        "status: {{formerHosts: [{{host: {FORMER}, public: true}}]}}"
    ));
    assert_eq!(hosts(&planned(undeployed, None)), 2);
}

#[test]
fn its_pods_stay_until_something_really_changes() {
    let taken = planned(exposed("{}"), Some(&inherited()));
    let again = planned(
        exposed("spec: {releaseState: Suspend}"),
        taken.release.as_ref(),
    );
    assert_eq!([&taken, &again].map(first_variable), ["B", "B"]);
    let newer = exposed("spec: {workloadSpec: {containers: {main: {image: 'cart:2'}}}}");
    for current in [inherited(), again.release.unwrap()] {
        let changed = planned(newer.clone(), Some(&current));
        assert_eq!(
            (
                first_variable(&changed),
                main_container(&objects(&changed))["image"].take()
            ),
            (json!("A"), json!("cart:2"))
        );
    }
}

#[test]
fn a_release_of_our_own_is_not_taken_for_one() {
    let own = planned(exposed("{}"), None);
    assert_eq!(
        planned(exposed("{}"), own.release.as_ref()).release,
        own.release
    );
    assert_eq!(own.release.unwrap().annotation(labels::TAKEN_OVER), None);
}
