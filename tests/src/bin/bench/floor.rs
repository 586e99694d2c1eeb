//! A bare client that stores what Pavane would, with only the writes that can't be avoided.

use std::collections::BTreeMap;

use api_types::{Kind, audit, decode};
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};
use tests::{Lab, items, objects::name_of};

use crate::{
    rig::{each, kind, name, seconds},
    work::{self, SAMPLE},
};

const ENTRY: &str = "AuditEntry";

/// What one item comes to.
#[derive(Clone)]
pub struct Stored {
    /// With their finalizers and statuses.
    control: Vec<Value>,
    data: Vec<Value>,
    /// One for each object that the user writes.
    audit: Vec<Value>,
    /// Beyond the first thousand: its namespace on the plane, as each thousand Releases have one.
    home: Option<String>,
}

impl Stored {
    /// What Pavane made of the sample, which came from these manifests.
    pub fn of_sample(lab: &Lab, manifests: &[Value]) -> Self {
        let mut control = Vec::new();
        for kind in Kind::ALL
            .iter()
            .map(|kind| kind.name())
            .chain(["ControllerRevision"])
        {
            for mut found in lab
                .control
                .select(kind, "")
                .into_iter()
                .filter(|found| name(found).starts_with(SAMPLE))
            {
                let kept = ["name", "labels", "annotations", "finalizers"];
                found["metadata"]
                    .as_object_mut()
                    .unwrap()
                    .retain(|key, _| kept.contains(&key.as_str()));
                found["apiVersion"] =
                    json!(Kind::from_name(kind).map_or("apps/v1", Kind::api_version));
                found["kind"] = kind.into();
                control.push(found);
            }
        }
        let entries = lab.control.within("").select(ENTRY, "");
        let entry_of = |manifest: &Value| {
            let is_about = |entry: &&Value| {
                entry["spec"]["kind"] == kind(manifest) && entry["spec"]["name"] == name(manifest)
            };
            let mut entry = entries
                .iter()
                .find(is_about)
                .expect("it is recorded")
                .clone();
            let old = entry["metadata"].take();
            entry["metadata"] = json!({ "generateName": "floor-", "labels": old["labels"], "annotations": old["annotations"] });
            entry["apiVersion"] = audit::resource().api_version.into();
            entry["kind"] = ENTRY.into();
            entry
        };
        let own = manifests
            .iter()
            .filter(|manifest| name(manifest).starts_with(SAMPLE));
        Self {
            control,
            audit: own.map(entry_of).collect(),
            data: items(&lab.render(manifests)["items"]).into(),
            home: None,
        }
    }

    /// The writes of one install.
    pub fn writes(&self) -> usize {
        let further = |object: &Value| {
            [&object["metadata"]["finalizers"], &object["status"]]
                .map(|part| usize::from(!part.is_null()))
        };
        self.control.len()
            + self.control.iter().flat_map(further).sum::<usize>()
            + self.data.len()
            + self.audit.len()
    }

    fn copies(&self, count: usize) -> Vec<Self> {
        let texts =
            [&self.control, &self.data, &self.audit].map(|objects| json!(objects).to_string());
        let copy = |index| {
            let [control, data, audit] = texts.each_ref().map(|text| {
                serde_json::from_str(&text.replace(SAMPLE, &work::name(index))).unwrap()
            });
            Self {
                control,
                data,
                audit,
                home: Some(index / 1000)
                    .filter(|thousand| *thousand > 0)
                    .map(|thousand| format!("project{thousand}")),
            }
        };
        (0..count).map(copy).collect()
    }
}

pub struct Floor {
    pub lab: Lab,
    pub at_once: usize,
    /// By plane and kind.
    apis: BTreeMap<(usize, String), Api<DynamicObject>>,
}

impl Floor {
    /// Takes Pavane and its webhooks off fresh servers, and stores the sample.
    pub fn start(sample: &Stored, at_once: usize) -> Self {
        let lab = Lab::alone();
        for name in pavane::dev::NAMES {
            lab.platform.services.kill(name);
        }
        for name in lab.control.names(&[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ]) {
            lab.control.remove(&name);
        }
        let control = sample.control.iter().chain(&sample.audit).map(|object| {
            (
                (0, kind(object).into()),
                lab.control.api(kind(object), &lab.org),
            )
        });
        let data = sample.data.iter().map(|object| {
            (
                (1, kind(object).into()),
                lab.data.api(kind(object), &lab.home),
            )
        });
        let floor = Self {
            apis: control.chain(data).collect(),
            lab,
            at_once,
        };
        floor.store(std::slice::from_ref(sample), true);
        floor
    }

    fn api(&self, plane: usize, object: &Value) -> &Api<DynamicObject> {
        &self.apis[&(plane, kind(object).into())]
    }

    async fn record(&self, entries: &[Value]) {
        for entry in entries {
            self.api(0, entry)
                .create(&Default::default(), &decode(entry).unwrap())
                .await
                .unwrap();
        }
    }

    async fn hold(&self, object: &Value, finalizers: &Value) {
        let patch = Patch::Merge(json!({ "metadata": { "finalizers": finalizers } }));
        self.api(0, object)
            .patch(name(object), &PatchParams::default(), &patch)
            .await
            .unwrap();
    }

    /// The seconds that the writes take, and those until Kubernetes has also rolled out what they describe.
    fn store(&self, all: &[Stored], is_new: bool) -> [f64; 2] {
        let apply = PatchParams::apply("floor").force();
        let mut elsewhere = BTreeMap::new();
        for (home, data) in all
            .iter()
            .step_by(1000)
            .filter_map(|stored| Some((stored.home.as_ref()?, &stored.data)))
        {
            self.lab
                .data
                .apply(&tests::objects::object("v1", "Namespace", home, "{}"));
            elsewhere.extend(
                data.iter()
                    .map(|object| ((home, kind(object)), self.lab.data.api(kind(object), home))),
            );
        }
        let writes = seconds(|| {
            each(
                all,
                self.at_once,
                async |Stored {
                           control,
                           data,
                           audit,
                           home,
                       }| {
                    self.record(audit).await;
                    for object in control {
                        let mut stated = object.clone();
                        stated.as_object_mut().unwrap().remove("status");
                        let finalizers = stated["metadata"]
                            .as_object_mut()
                            .unwrap()
                            .remove("finalizers");
                        self.api(0, object)
                            .patch(name(object), &apply, &Patch::Apply(stated))
                            .await
                            .unwrap();
                        if let Some(finalizers) = finalizers
                            && is_new
                        {
                            self.hold(object, &finalizers).await;
                        }
                    }
                    for object in data {
                        let api = home.as_ref().map_or(self.api(1, object), |home| {
                            &elsewhere[&(home, kind(object))]
                        });
                        let mut object = object.clone();
                        object["metadata"]["namespace"] = json!(api.namespace());
                        api.patch(name(&object), &apply, &Patch::Apply(&object))
                            .await
                            .unwrap();
                    }
                    for object in control.iter().filter(|object| object["status"].is_object()) {
                        let status = Patch::Merge(json!({ "status": object["status"] }));
                        self.api(0, object)
                            .patch_status(name(object), &PatchParams::default(), &status)
                            .await
                            .unwrap();
                    }
                },
            );
        });
        // Kubernetes works in order, so it is enough to ask after the last ones.
        let last = all
            .iter()
            .rev()
            .take(self.at_once)
            .flat_map(|stored| &stored.data);
        let home = all
            .last()
            .and_then(|stored| stored.home.as_deref())
            .unwrap_or(&self.lab.home);
        let rollout = seconds(|| {
            for deployment in last.filter(|object| kind(object) == "Deployment") {
                self.lab
                    .data
                    .within(home)
                    .until(&name_of(deployment), |found| {
                        found["status"]["observedGeneration"] == found["metadata"]["generation"]
                            && found["spec"]["replicas"]
                                == found["status"]["availableReplicas"]
                                    .as_u64()
                                    .unwrap_or_default()
                    });
            }
        });
        [writes, writes + rollout]
    }

    pub fn install(&self, sample: &Stored, count: usize) -> [f64; 2] {
        self.store(&sample.copies(count), true)
    }

    pub fn upgrade(&self, sample: &Stored, count: usize) -> [f64; 2] {
        self.store(&sample.copies(count), false)
    }

    pub fn delete(&self, sample: &Stored, count: usize) -> f64 {
        let all = sample.copies(count);
        seconds(|| {
            each(
                &all,
                self.at_once,
                async |Stored {
                           control,
                           data,
                           audit,
                           ..
                       }| {
                    self.record(audit).await;
                    for (plane, object) in control
                        .iter()
                        .map(|object| (0, object))
                        .chain(data.iter().map(|object| (1, object)))
                    {
                        self.api(plane, object)
                            .delete(name(object), &DeleteParams::background())
                            .await
                            .unwrap();
                    }
                    for object in control {
                        self.hold(object, &Value::Null).await;
                    }
                },
            );
        })
    }

    pub fn settle(&self) {
        crate::rig::settle(&self.lab);
    }
}
