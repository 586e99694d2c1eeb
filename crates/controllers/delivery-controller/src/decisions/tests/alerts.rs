use api_types::{Alert, ResourceRecord, decode};
use monitoring::Figures;

use super::*;
use crate::decisions::{
    alerts::{self, Reading},
    automatic,
};

fn of(requests: f64, errors: f64) -> Figures {
    Figures {
        requests: Some(requests),
        errors: Some(errors),
        ..Default::default()
    }
}

fn world(environment: &str, application: &str) -> World {
    let spec = format!(
        "{{owner: {{projectName: default, componentName: cart}}, environment: {environment}, workloadSpec: {{}}, application: {application}}}"
    );
    World::of([ours("ServiceBinding", "cart", yaml(&spec))])
}

#[test]
fn an_alert_begins_once_outlasts_doubt_ends_and_is_dropped_after_a_day() {
    let mut world = world("development", "{}");
    let (maker, _) = world.placed("ServiceBinding/cart");
    let firing = Reading::Firing(Reason::AlertFiring, "m".into());
    let mut step = |seconds, reading: &Reading| {
        world.pass(seconds);
        let readings = [("errors".to_owned(), reading.clone())].into();
        let changes = alerts::changes(&world.view(), &maker, "development", &readings, world.now);
        for (_, alert) in &changes.writes {
            world.write(Alert::to_value(alert));
        }
        let ends = Vec::from_iter(
            changes
                .writes
                .iter()
                .map(|(_, alert)| alert.spec.ended.is_some()),
        );
        (ends, changes.expired.len())
    };
    assert_eq!(step(1, &Reading::Undecided), (vec![], 0));
    assert_eq!(step(1, &firing), (vec![false], 0));
    assert_eq!(step(1, &firing), (vec![], 0));
    assert_eq!(step(1, &Reading::Undecided), (vec![], 0));
    assert_eq!(step(1, &Reading::Calm), (vec![true], 0));
    assert_eq!(step(1, &Reading::Calm), (vec![], 0));
    assert_eq!(step(86_400, &firing), (vec![false], 1));
}

#[test]
fn production_has_three_alerts_unless_it_turns_them_off() {
    let names = |environment, application| {
        let world = world(environment, application);
        let (summary, placement) = world.placed("ServiceBinding/cart");
        Vec::from_iter(alerts::rules(&world.view(), &summary, &placement).into_keys()).join(" ")
    };
    assert_eq!(names("development", "{}"), "");
    assert_eq!(
        names("development", "{alerts: {crashLoop: {}}}"),
        "crashLoop"
    );
    assert_eq!(
        names("production", "{}"),
        "crashLoop failedTask outOfMemory"
    );
    assert_eq!(
        names("production", "{alerts: {failedTask: {disabled: true}}}"),
        "crashLoop outOfMemory"
    );
}

#[test]
fn a_crash_loop_lasts_through_its_ready_moments_and_one_kill_for_memory_is_enough() {
    let world = world("production", "{}");
    let (_, placement) = world.placed("ServiceBinding/cart");
    let read = |name, record: &str| {
        let record: ResourceRecord = decode(&with(
            yaml("{id: d, version: v1, kind: Deployment, name: d}"),
            record,
        ))
        .unwrap();
        match alerts::built_in(name, &placement, &[record], world.now).0 {
            Reading::Firing(reason, _) => reason.to_string(),
            other => format!("{other:?}"),
        }
    };
    let restarted = |time: &str, field: &str| {
        format!("restarts: {{count: 1, {field}: '2029-12-31T23:{time}:00Z'}}")
    };
    assert_eq!(
        read("crashLoop", "cause: {reason: CrashLoopBackOff, message: m}"),
        "CrashLoopBackOff"
    );
    assert_eq!(read("crashLoop", &restarted("51", "last")), "Undecided");
    assert_eq!(read("crashLoop", &restarted("50", "last")), "Calm");
    assert_eq!(read("outOfMemory", &restarted("59", "last")), "Calm");
    assert_eq!(
        read("outOfMemory", &restarted("59", "outOfMemory")),
        "OOMKilled"
    );
}

#[test]
fn a_figure_that_is_missing_is_not_calm() {
    let read =
        |rule: &str, figures| alerts::by_figures(&decode(&yaml(rule)).unwrap(), &figures, true);
    let message = "in the last 5m, 6 of 100 requests failed, which is above 5%";
    assert_eq!(
        read("errorRate: 5", of(100.0, 6.0)),
        Ok(Reading::Firing(Reason::AlertFiring, message.into()))
    );
    assert_eq!(read("errorRate: 5", of(100.0, 5.0)), Ok(Reading::Undecided));
    assert_eq!(read("errorRate: 5", of(100.0, 3.0)), Ok(Reading::Calm));
    assert_eq!(read("errorRate: 5", of(0.0, 0.0)), Ok(Reading::Calm));
    assert!(matches!(
        read(
            "latency: 1s",
            Figures {
                latency: Some(1.1),
                ..of(9.0, 0.0)
            }
        ),
        Ok(Reading::Firing(..))
    ));
    assert!(matches!(
        read(
            "restarts: 0",
            Figures {
                restarts: Some(1.0),
                ..of(0.0, 0.0)
            }
        ),
        Ok(Reading::Firing(..))
    ));
    for rule in ["errorRate: 5", "latency: 1s", "restarts: 1"] {
        assert!(read(rule, Figures::default()).is_err(), "{rule}");
    }
}

#[test]
fn a_soak_fails_what_is_worse_than_before_and_what_is_as_broken_as_before() {
    let fails = |own, before| automatic::fails_its_soak(&own, &before).is_some();
    assert!(fails(of(100.0, 20.0), of(1000.0, 0.0)));
    assert!(fails(of(100.0, 100.0), of(1000.0, 1000.0)));
    assert!(!fails(of(100.0, 4.0), of(1000.0, 40.0)));
    assert!(!fails(of(0.0, 0.0), Figures::default()));
}
