//! From applying a new image to its first answer through the gateway, on a real node.

use std::time::Duration;

use api_types::labels;
use sandbox::image::Image;
use serde_json::json;
use tests::{
    binaries,
    objects::{name_of, with, workload},
    up::{Up, address, public_service},
};

use crate::{
    report::Figures,
    rig::{STALL, seconds},
};

/// The two ways take turns.
const TURNS: usize = 7;

fn image(version: usize) -> String {
    format!("tests/version:{version}")
}

pub fn measure(figures: &mut Figures) {
    let up = Up::start(&["--empty"]);
    for version in 0..=TURNS {
        let fixture = Image::service(&binaries().join("fixture")).unwrap();
        up.load_image(
            &image(version),
            &fixture.with_variable("VERSION", &format!("version-{version}")),
        );
    }
    let [direct, ours] = ["direct", "ours"].map(|name| {
        up.apply(public_service(name, &image(0), ""));
        let address = address(&up.control, &format!("ServiceBinding/{name}"));
        up.gateway.curl(&address);
        up.gateway.reader(&address, None)
    });
    up.control
        .annotate("Release/direct", labels::SUSPEND, "true");
    let deployment = name_of(&with(
        up.data.one("Deployment", "component-name=direct"),
        "kind: Deployment",
    ));
    let mut containers = up.data.get(&deployment)["spec"]["template"]["spec"]["containers"].take();
    let mut times = [Vec::new(), Vec::new()];
    for version in 1..=TURNS {
        containers[0]["image"] = json!(image(version));
        let patch = || {
            drop(up.data.patch(
                &deployment,
                json!({ "spec": { "template": { "spec": { "containers": containers } } } }),
            ))
        };
        let apply = || up.apply([workload("ours", &image(version))]);
        let ways: [(&str, &dyn Fn(), _); 2] =
            [("direct", &patch, &direct), ("ours", &apply, &ours)];
        for ((name, change, ask), times) in ways.into_iter().zip(&mut times) {
            times.push(seconds(|| {
                change();
                let pace = Duration::from_millis(10);
                let mut answers = (0..STALL.as_millis() / pace.as_millis())
                    .inspect(|_| std::thread::sleep(pace))
                    .flat_map(|_| ask());
                assert!(answers.any(|(_, said)| said.contains(&format!("version-{version}"))));
            }));
            up.data.one("Pod", &format!("component-name={name}"));
            // Traefik takes up changes at most every two seconds, so the next must not follow this one's.
            std::thread::sleep(Duration::from_secs(3));
        }
    }
    let [direct, ours] = times.map(|all| crate::rig::median(all) * 1e3);
    figures.note("rollout: the Deployment changed directly, ms", direct);
    figures.note("rollout: the Workload applied, ms", ours);
    figures.note("rollout: the difference, ms", ours - direct);
}
