//! A bare client that makes only the writes which can't be avoided.

use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::{Value, json};
use tests::{Lab, items, text};

use crate::{Figures, PHASES, each, releases, seconds};

fn bare() -> Lab {
    let lab = Lab::alone();
    pavane::dev::NAMES.iter().for_each(|name| lab.platform.services.kill(name));
    ["Mutating", "Validating"]
        .iter()
        .for_each(|kind| lab.control.remove(&format!("{kind}WebhookConfiguration/pavane")));
    lab
}

fn phases(lab: &Lab, count: usize, at_once: usize) -> [f64; 3] {
    let (owners, apply, plain) =
        (lab.control.api("Release", &lab.org), PatchParams::apply("floor").force(), PatchParams::default());
    let versions = [1, 2].map(|version| releases(count, version));
    let objects = |release: &Value| {
        Vec::from_iter(items(&release["spec"]["resources"]).iter().map(|resource| resource["object"].clone()))
    };
    let apis =
        Vec::from_iter(objects(&versions[0][0]).iter().map(|object| lab.data.api(text(&object["kind"]), &lab.home)));
    let hold = async |name: &str, finalizers: Value| {
        owners.patch(name, &plain, &Patch::Merge(json!({ "metadata": { "finalizers": finalizers } }))).await.unwrap()
    };
    let write = |releases: &[Value], is_new: bool| {
        seconds(|| {
            each(releases, at_once, async |release| {
                let name = text(&release["metadata"]["name"]);
                let stored = owners.patch(name, &apply, &Patch::Apply(release)).await.unwrap();
                if is_new {
                    hold(name, json!(["openchoreo.dev/dataplane-cleanup"])).await;
                }
                for (api, object) in apis.iter().zip(objects(release)) {
                    api.patch(name, &apply, &Patch::Apply(object)).await.unwrap();
                }
                owners
                    .patch_status(
                        name,
                        &plain,
                        &Patch::Merge(json!({ "status": { "observedGeneration": stored.metadata.generation } })),
                    )
                    .await
                    .unwrap();
            })
        })
    };
    let delete = async |release: &Value| {
        let name = text(&release["metadata"]["name"]);
        for api in [&owners].into_iter().chain(&apis) {
            api.delete(name, &DeleteParams::background()).await.unwrap();
        }
        hold(name, Value::Null).await;
    };
    [write(&versions[0], true), write(&versions[1], false), seconds(|| each(&versions[1], at_once, delete))]
}

pub fn best_concurrency(count: usize) -> usize {
    let lab = bare();
    let timed = [4, 16, 64].map(|at_once| (phases(&lab, count, at_once).iter().sum::<f64>(), at_once));
    timed.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, at_once)| at_once)
}

pub fn measure(count: usize, at_once: usize) -> Figures {
    PHASES.iter().map(|phase| format!("{phase}: floor, s")).zip(phases(&bare(), count, at_once)).collect()
}
