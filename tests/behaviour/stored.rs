//! Objects as each released commit stored them, on both planes. `just compat record` makes such a recording.

use api_types::{Kind, crd};
use operations::{Offline, identity};
use tests::released::{FORMAT_1, FORMAT_2};

use crate::prelude::*;

/// Those of the control plane, and those of the data plane.
fn recording(commit: &str) -> (Vec<Value>, Vec<Value>) {
    let lines =
        std::fs::read_to_string(repository(&format!("tests/stored/{commit}.jsonl"))).unwrap();
    let objects = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    objects.partition(|object| Kind::of(object).is_some())
}

/// The spec of a shipped ResourceClass as format 2 stored it.
pub fn class_of_format_2(name: &str) -> Value {
    let (stored, _) = recording(FORMAT_2);
    let wanted = format!("ResourceClass/{name}");
    let class = stored.iter().find(|object| {
        format!(
            "{}/{}",
            text(&object["kind"]),
            text(&object["metadata"]["name"])
        ) == wanted
    });
    class.unwrap()["spec"].clone()
}

#[test]
fn a_shipped_class_of_format_2_gains_backups_and_keeps_its_pods() {
    for name in ["postgres", "valkey"] {
        let defaults = pavane::defaults::of("default");
        let shipped = defaults
            .iter()
            .find(|found| found["metadata"]["name"] == name);
        let upgrade = |stored: &Value| plan::upgrade::of_shipped_class(stored, shipped.unwrap());
        let stored = with(
            class_of_format_2(name),
            "{parameters: {size: {default: 9Mi}}, client: [own]}",
        );
        let upgraded = upgrade(&stored).unwrap()["spec"].take();
        let mut expected = stored.clone();
        expected["backup"] = shipped.unwrap()["spec"]["backup"].clone();
        assert_eq!(upgraded, expected);
        assert_eq!(upgrade(&upgraded), None);
        assert_eq!(upgrade(&with(stored, "templates: []")), None);
    }
}

#[test]
fn each_stored_object_fits_todays_schema_and_is_read_whole() {
    for commit in [FORMAT_1, FORMAT_2] {
        let (stored, _) = recording(commit);
        for kind in Kind::ALL.iter().filter(|kind| kind.is_inherited()) {
            assert!(
                stored.iter().any(|object| object["kind"] == kind.name()),
                "{commit} has no {kind}"
            );
        }
        let mut losses = Vec::new();
        for object in &stored {
            let kind = Kind::of(object).unwrap();
            let name = name_of(object);
            let definition = crd::definition(kind);
            let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            let body = render::tidy(json!({ "spec": object["spec"], "status": object["status"] }));
            losses.extend(validation::schema::check(
                &name,
                &body,
                schema,
                validation::schema::Unknown::Refused,
            ));
            losses.extend(mismatches(&name, &body, &kind.round_trip(object).unwrap()));
        }
        assert_eq!(losses, [""; 0], "{commit}");
    }
}

#[test]
fn stored_objects_are_planned_into_what_was_running() {
    for commit in [FORMAT_1, FORMAT_2] {
        let (mut stored, running) = recording(commit);
        // Its controller would look at the gateways anew, and format 1 did not record them.
        for plane in stored
            .iter_mut()
            .filter(|object| object["kind"] == "DataPlane")
        {
            plane.as_object_mut().unwrap().remove("status");
        }
        let rendering = Offline::new(stored).render();
        assert_eq!(rendering.problems, [], "{commit}");
        let planned = Vec::from_iter(
            rendering
                .outcomes
                .values()
                .flat_map(|outcome| &outcome.objects),
        );
        assert!(running.len() > 15, "{commit}");
        let mut changes = Vec::new();
        for old in &running {
            let name = name_of(old);
            match planned.iter().find(|new| identity(new) == identity(old)) {
                // It admits more since then, which restarts nothing.
                Some(_) if old["kind"] == "NetworkPolicy" => {}
                Some(new) => changes.extend(mismatches(
                    &name,
                    &json!({ "spec": new["spec"], "data": new["data"] }),
                    old,
                )),
                None => changes.push(format!("{name} would be deleted")),
            }
        }
        assert_eq!(changes, [""; 0], "{commit}");
    }
}
