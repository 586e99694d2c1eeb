use api_types::{Kind, Reason, ServiceBindingSpec};
use controller_runtime::{
    Reader, Store,
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;
use futures::FutureExt;

use crate::Options;

const SCHEDULE: &str = "spec: {application: {task: {schedule: {cron: '@daily'}}}}";

fn runnable(kind: &str) -> Vec<Value> {
    let [component, workload, runnable] = service("cart", "cart:1");
    organization([
        component,
        workload,
        with(runnable, &format!("kind: {kind}")),
    ])
}

fn bound(kind: &str, patch: &str) -> Vec<Value> {
    let binding = with(
        binding("cart", "development", "cart:1"),
        &format!("kind: {kind}Binding"),
    );
    organization([component("cart", "Service"), with(binding, patch)])
}

fn exposed() -> Vec<Value> {
    let api = ours(
        "API",
        "api",
        json!({ "owner": owner("cart"), "environmentName": "development", "type": "REST" }),
    );
    let binding = ours(
        "APIBinding",
        "api",
        yaml("{apiName: api, apiClassName: default, environmentName: development}"),
    );
    [bound("Service", "{}"), [api, binding].map(stored).into()].concat()
}

lifecycle_tests!(
    components,
    Lifecycle {
        harness: Harness::of(exposed()),
        object: "Component/cart",
        reason: Reason::ResourceHealthProgressing,
        changes: &["patch components"],
        without: |harness| harness.control.remove("Project/default"),
        missing: Reason::NotFound(Kind::Project),
        cleanup: &[
            "delete apibindings",
            "delete apis",
            "delete servicebindings",
            "patch components"
        ],
    }
);

lifecycle_tests!(
    workloads,
    Lifecycle {
        harness: Harness::of(runnable("Service")),
        object: "Workload/cart",
        reason: Reason::WorkloadAccepted,
        changes: &[],
        without: |harness| harness.control.remove("Component/cart"),
        missing: Reason::NotFound(Kind::Component),
        cleanup: &[],
    }
);

lifecycle_tests!(
    services,
    Lifecycle {
        harness: Harness::of(runnable("Service")),
        object: "Service/cart",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create servicebindings"],
        without: |harness| harness.control.remove("Workload/cart"),
        missing: Reason::NotFound(Kind::Workload),
        cleanup: &[],
    }
);

lifecycle_tests!(
    service_bindings,
    Lifecycle {
        harness: Harness::of(bound("Service", "{}")),
        object: "ServiceBinding/cart-development",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create releases"],
        without: |harness| harness.control.remove("ServiceClass/default"),
        missing: Reason::NotFound(Kind::ServiceClass),
        cleanup: &[],
    }
);

lifecycle_tests!(
    web_applications,
    Lifecycle {
        harness: Harness::of(runnable("WebApplication")),
        object: "WebApplication/cart",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create webapplicationbindings"],
        without: |harness| harness.control.remove("Workload/cart"),
        missing: Reason::NotFound(Kind::Workload),
        cleanup: &[],
    }
);

lifecycle_tests!(
    web_application_bindings,
    Lifecycle {
        harness: Harness::of(bound("WebApplication", "{}")),
        object: "WebApplicationBinding/cart-development",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create releases"],
        without: |harness| harness.control.remove("WebApplicationClass/default"),
        missing: Reason::NotFound(Kind::WebApplicationClass),
        cleanup: &[],
    }
);

lifecycle_tests!(
    scheduled_tasks,
    Lifecycle {
        harness: Harness::of(runnable("ScheduledTask")),
        object: "ScheduledTask/cart",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create scheduledtaskbindings"],
        without: |harness| harness.control.remove("Workload/cart"),
        missing: Reason::NotFound(Kind::Workload),
        cleanup: &[],
    }
);

lifecycle_tests!(
    scheduled_task_bindings,
    Lifecycle {
        harness: Harness::of(bound("ScheduledTask", SCHEDULE)),
        object: "ScheduledTaskBinding/cart-development",
        reason: Reason::ResourceHealthProgressing,
        changes: &["create releases"],
        without: |harness| harness.control.remove("ScheduledTaskClass/default"),
        missing: Reason::NotFound(Kind::ScheduledTaskClass),
        cleanup: &[],
    }
);

lifecycle_tests!(
    apis,
    Lifecycle {
        harness: Harness::of(exposed()),
        object: "API/api",
        reason: Reason::APIAccepted,
        changes: &[],
        without: |harness| harness.control.remove("Component/cart"),
        missing: Reason::NotFound(Kind::Component),
        cleanup: &[],
    }
);

lifecycle_tests!(
    api_bindings,
    Lifecycle {
        harness: Harness::of(exposed()),
        object: "APIBinding/api",
        reason: Reason::ResourceHealthProgressing,
        changes: &[],
        without: |harness| harness.control.remove("API/api"),
        missing: Reason::NotFound(Kind::API),
        cleanup: &[],
    }
);

#[test]
fn a_binding_follows_its_release_and_keeps_a_revision_once_that_is_ready() {
    let harness = Harness::of(bound("Service", "{}"));
    let reconcile = || harness.reconcile::<Options>("ServiceBinding/cart-development");
    let release_reports = |reason| {
        harness
            .control
            .put(reporting(reason, harness.get("Release/cart-development")))
    };
    reconcile();
    release_reports(Reason::ImagePullBackOff);
    assert_eq!(reconcile().reason(), "ResourceHealthDegraded");
    release_reports(Reason::ResourcesActive);
    let ready = reconcile();
    assert_eq!(
        (ready.reason(), ready.changes()),
        ("ResourcesActive", vec!["apply controllerrevisions".into()])
    );
    assert!(reconcile().writes.is_empty());

    harness
        .control
        .put(with(ready.object, "spec: {releaseState: Undeploy}"));
    assert_eq!(reconcile().changes(), ["delete releases"]);
    assert_eq!(reconcile().reason(), "ResourcesUndeployed");
}

/// Which of these objects wake a reader of `reads` with a new status, in a component that runs.
fn waking(reads: impl Fn(&Reader), objects: [&str; 4]) -> Vec<&str> {
    let harness = Harness::of(runnable("Service"));
    for object in ["Service/cart", "ServiceBinding/cart"] {
        harness.reconcile::<Options>(object);
    }
    let made = ["ServiceBinding/cart", "Release/cart"].map(|object| harness.get(object));
    let wakes = |object: &&str| {
        let store = Store::of(runnable("Service").into_iter().chain(made.clone()));
        let (read, changed) = Reader::signalling(&store, ORG);
        reads(&read);
        let mut manifest = harness.get(object);
        manifest["status"] = reporting(Reason::ImagePullBackOff, manifest.clone())["status"].take();
        store.put(manifest);
        changed.notified().now_or_never().is_some()
    };
    objects.into_iter().filter(wakes).collect()
}

#[test]
fn a_component_and_a_binding_are_each_woken_only_by_the_status_below_them() {
    let objects = [
        "Component/cart",
        "Service/cart",
        "ServiceBinding/cart",
        "Release/cart",
    ];
    let component = |read: &Reader| {
        assert_eq!(
            crate::component::parts(
                read,
                &read.unwatched().summary(Kind::Component, "cart").unwrap()
            )
            .len(),
            3
        );
    };
    assert_eq!(waking(component, objects), ["Service/cart"]);
    let binding = |read: &Reader| {
        let own = read.unwatched().get::<ServiceBindingSpec>("cart").unwrap();
        assert!(
            plan::release_of(read, &own, read.get("cart").as_deref())
                .unwrap()
                .running
                .is_some()
        );
    };
    assert_eq!(waking(binding, objects), ["Release/cart"]);
}
