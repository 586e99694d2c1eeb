//! What the fault run must leave alone: claims, and a guarded production that a developer keeps trying to change.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{objects::*, *};

const USUAL: [(&str, &str); 2] = [("development", "staging"), ("staging", "production")];
/// What a platform team might write by mistake.
const EDITS: [&[(&str, &str)]; 4] = [
    &[("production", "staging"), ("staging", "development")],
    &[("hotfix", "production"), USUAL[0], USUAL[1]],
    &[("development", "stagging"), ("stagging", "prodution")],
    &[USUAL[1]],
];

/// Its project is `bank`, on a pipeline of its own, so that the other components stay where they began.
pub struct Production {
    developer: Plane,
    before: Value,
}

fn in_bank(mut manifest: Value) -> Value {
    manifest["spec"]["owner"]["projectName"] = json!("bank");
    manifest
}

fn guarded(paths: &[(&str, &str)]) -> Value {
    let mut pipeline = with(pipeline(paths), "metadata: {name: bank}");
    for path in pipeline["spec"]["promotionPaths"].as_array_mut().unwrap() {
        let target = &mut path["targetEnvironmentRefs"][0];
        target["requiresApproval"] = json!(target["name"] == "production");
    }
    pipeline
}

fn home(lab: &Lab, environment: &str) -> Plane {
    lab.data.within(&api_types::names::project_namespace(
        &lab.org,
        "bank",
        environment,
    ))
}

fn rates(production: &str, elsewhere: &str) -> Value {
    let values =
        json!([{ "environment": "production", "value": production }, { "value": elsewhere }]);
    ours(
        "ConfigurationGroup",
        "rates",
        json!({ "configurations": [{ "key": "rate", "values": values }] }),
    )
}

impl Production {
    pub fn set_up(lab: &Lab) -> Self {
        let mut ledger = service("ledger", "ledger:approved").map(in_bank);
        ledger[2]["spec"]["application"] =
            yaml("envFrom: [{configurationGroupRef: {name: rates}}]");
        let project = ours(
            "Project",
            "bank",
            json!({ "deploymentPipelineRef": "bank" }),
        );
        let listed = in_bank(release(
            "listed",
            &[with(
                claim("listed"),
                "metadata: {annotations: {pavane.dev/prune: enabled}}",
            )],
        ));
        let kept = with(
            claim("kept"),
            "metadata: {annotations: {pavane.dev/prune: disabled}}",
        );
        let dropped = with(
            in_bank(release("dropped", &[kept])),
            "spec: {environmentName: staging}",
        );
        lab.apply([
            ours("Environment", "hotfix", json!({})),
            guarded(&USUAL),
            project,
            rates("1", "1"),
            listed,
            dropped,
        ]);
        lab.apply(ledger);
        lab.control.ready("Component/ledger");
        for to in &["staging", "production"] {
            lab.pavane(&["promote", "ledger", "--to", to]).ok();
        }
        // Staging then holds only a kept claim.
        home(lab, "staging").await_object("PersistentVolumeClaim/kept");
        for object in &["Release/dropped", "ServiceBinding/ledger-staging"] {
            lab.control.remove(object);
        }
        lab.share_projects();
        lab.apply(grant(
            "developer",
            false,
            "[{apiGroups: [openchoreo.dev], resources: ['*'], verbs: [get, list, create, patch, delete]}]",
        ));
        Self {
            developer: Plane::connect(&lab.kubeconfig_of(0, "developer", "staff"), &lab.org),
            before: Self::state(lab),
        }
    }

    fn state(lab: &Lab) -> Value {
        let claims = [("development", "listed"), ("staging", "kept")].map(|(environment, name)| {
            let claim = home(lab, environment).get(&format!("PersistentVolumeClaim/{name}"));
            json!([
                claim["metadata"]["uid"],
                claim["metadata"]["deletionTimestamp"]
            ])
        });
        let running = |kind: &str| {
            let all = home(lab, "production").select(kind, "");
            Vec::from_iter(all.iter().map(|found| {
                json!([
                    found["metadata"]["uid"],
                    found["spec"]["template"],
                    found["data"]
                ])
            }))
        };
        json!([
            claims,
            running("Deployment"),
            running("ConfigMap"),
            home(lab, "development").names(&["Deployment"])
        ])
    }

    pub fn check(&self, lab: &Lab) {
        assert_eq!(
            Self::state(lab),
            self.before,
            "a claim is lost, or production has changed"
        );
    }

    /// An administrator writes a pipeline that is wrong, and prunes with a file that lacks the ledger.
    pub fn edit_pipeline(&self, lab: &Lab, random: &mut Rng) {
        let edited = guarded(EDITS[random.usize(..EDITS.len())]);
        eventually(|| lab.control.try_apply(&edited));
        let file = lab.file(&in_bank(component("other", "Service")));
        let pruned = lab.pavane(&["apply", "--prune", "--yes", "-f", &file]);
        assert_eq!(pruned.code, Some(1), "the prune went ahead: {}", pruned.out);
    }

    pub fn mend_pipeline(&self, lab: &Lab) {
        eventually(|| lab.control.try_apply(&guarded(&USUAL)));
        // Admission reads a cache, so the guard is back once it refuses this probe, which changes nothing that runs.
        let probe = with(
            in_bank(release("probe", &[])),
            "spec: {environmentName: production}",
        );
        becomes(
            || {
                self.developer
                    .try_apply(&with(
                        probe.clone(),
                        &format!("spec: {{interval: {}h}}", fastrand::u16(1..)),
                    ))
                    .is_err_and(|error| error.contains("approve"))
            },
            true,
        );
    }

    /// The developer does something that is allowed, and something that is not. Either may also fail by a fault.
    pub fn tempt(&self, random: &mut Rng) {
        let value = random.u8(..).to_string();
        let developer = &self.developer;
        let _ = developer.try_apply(&if random.bool() {
            in_bank(workload("ledger", &format!("ledger:{value}")))
        } else {
            rates("1", &value)
        });
        let outcome = match random.u8(..5) {
            0 => developer.try_apply(&rates("unapproved", &value)).map(drop),
            1 => developer
                .try_patch(
                    "ServiceBinding/ledger-production",
                    None,
                    yaml("spec: {releaseState: Undeploy}"),
                )
                .map(drop),
            2 => developer.try_delete("ServiceBinding/ledger-production"),
            3 => developer.try_delete("Component/ledger"),
            _ => developer
                .try_patch(
                    "ServiceClass/default",
                    None,
                    yaml("spec: {deploymentTemplate: {replicas: 0}}"),
                )
                .map(drop),
        };
        assert!(outcome.is_err(), "the developer changed production");
    }
}
