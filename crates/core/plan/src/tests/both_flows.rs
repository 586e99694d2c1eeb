//! One table of cases, which each flow must plan alike.

use std::sync::Arc;

use api_types::{
    AnyObject, DeploymentSpec, Kind, Name, Problem, Reason, Release, Rollout, RolloutPhase,
    ServiceBindingSpec, text,
};
use fixtures::*;
use hierarchy::{Scope, Source, Summary, View};
use render::Manifest;

use super::{kinds, main_container, one, summary};
use crate::{
    DeploymentPlan,
    reads::{self, Reads},
    release_of,
};

#[derive(Clone, Copy, Debug)]
pub enum Flow {
    Binding,
    Track,
}

/// A source that, like a controller's cache, has only the kinds that `plan` says it reads.
struct Watched(View, Reads);

impl Source for Watched {
    fn summary(&self, kind: Kind, name: &Name) -> Option<Arc<Summary>> {
        assert!(
            self.1.objects.contains(&kind) || self.1.summaries.contains(&kind),
            "{kind} is not listed"
        );
        self.0.summary(kind, &name.name)
    }

    fn summaries(&self, kind: Kind, _: &str, scope: &Scope) -> Vec<Arc<Summary>> {
        assert!(
            self.1.objects.contains(&kind) || self.1.summaries.contains(&kind),
            "{kind} is not listed"
        );
        self.0.summaries(kind, scope)
    }

    fn object(&self, of: &Summary) -> Option<AnyObject> {
        assert!(
            self.1.objects.contains(&of.kind),
            "{} is not listed whole",
            of.kind
        );
        of.kind.decode(&self.0.manifest(of.kind, &of.name)?).ok()
    }
}

/// One component in one flow, with what its controller would have stored so far.
pub struct Component {
    flow: Flow,
    others: Vec<Value>,
    status: Value,
    release: Option<Release>,
    rollout: Option<Rollout>,
}

impl Component {
    pub fn new(flow: Flow, others: Vec<Value>) -> Self {
        Self {
            flow,
            others,
            status: json!({}),
            release: None,
            rollout: None,
        }
    }

    fn view(&self, reads: Reads, own: impl IntoIterator<Item = Value>) -> View {
        let rollout = self.rollout.iter().map(Rollout::to_value);
        let all = super::view(own.into_iter().chain(self.others.clone()).chain(rollout));
        View::new(Arc::new(Watched(all, reads)), ORG)
    }

    /// Plans this image and `application`, and stores the result. Gives the objects, but for routes.
    pub fn deploy(&mut self, image: &str, application: &str) -> Result<Vec<Manifest>, Problem> {
        let application = yaml(&format!("{{{application}}}"));
        let (objects, rollout) = match self.flow {
            Flow::Binding => {
                let mut manifest = binding("cart", "development", image);
                manifest["spec"]["inheritedApplication"] = application;
                manifest["status"] = self.status.clone();
                let view = self.view(reads::BINDINGS, [manifest.clone()]);
                let plan = release_of(
                    &view,
                    &typed::<ServiceBindingSpec>(manifest),
                    self.release.as_ref(),
                )?;
                Problem::join(plan.problems)?;
                self.release = plan.release;
                self.remember(plan.record);
                (self.release.as_ref().unwrap().spec.objects(), plan.rollout)
            }
            Flow::Track => {
                let mut parts = tracked("cart", image);
                parts[2]["spec"]["configuration"]["application"] = application;
                parts[3]["status"] = self.status.clone();
                let view = self.view(reads::DEPLOYMENTS, parts.clone());
                let mut deployment = typed::<DeploymentSpec>(parts[3].clone());
                let plan = DeploymentPlan::resolve(
                    &view,
                    &Default::default(),
                    &summary(&parts[3]),
                    &deployment,
                )?;
                let mut record = None;
                let next = plan.state_at(&view, false, crate::Horizon::Now, &mut record)?;
                crate::record(
                    &mut deployment.status.details,
                    &next.desired_state.objects,
                    next.trial,
                );
                self.status = json!(deployment.status);
                self.remember(record);
                (next.desired_state.objects, next.rollout)
            }
        };
        if let Some(rollout) = rollout {
            let status = self.rollout.take().unwrap_or_default().status;
            self.rollout = Some(Rollout { status, ..rollout });
        }
        Ok(objects)
    }

    /// Deploys a version, and lets it become Ready.
    pub fn serve(&mut self, image: &str, application: &str) {
        let objects = self.deploy(image, application).unwrap();
        let mut record = api_types::decode(&self.status).unwrap();
        for (_, job) in objects.iter().filter(|(_, object)| object["kind"] == "Job") {
            crate::versions::hook_succeeded(&mut record, text(&job["metadata"]["name"]));
        }
        crate::versions::serve(
            &mut record,
            &[("main".into(), format!("sha256:{}", image.len()))].into(),
        );
        self.remember(Some(record));
    }

    fn remember(&mut self, record: Option<api_types::VersionRecord>) {
        render::overlay(&mut self.status, json!(record.unwrap()));
    }

    pub fn enter(&mut self, phase: RolloutPhase) {
        let rollout = self.rollout.as_mut().unwrap();
        rollout.status.details = rollout.status.details.of_attempt(rollout.spec.attempt);
        rollout.status.details.phase = Some(phase);
    }
}

fn images(objects: &[Manifest]) -> Vec<&str> {
    let deployments = objects
        .iter()
        .filter(|(_, object)| object["kind"] == "Deployment");
    deployments
        .map(|(_, object)| text(&object["spec"]["template"]["spec"]["containers"][0]["image"]))
        .collect()
}

const FLOWS: [Flow; 2] = [Flow::Binding, Flow::Track];
const CANARY: &str = "rollout: {canary: {steps: [{weight: 10}]}}";
const HOOK: &str = "hooks: {preDeploy: {command: [migrate]}}";
const FROM_GROUP: &str = "envFrom: [{configurationGroupRef: {name: g}}]";

#[test]
fn each_part_of_an_application_gives_the_same_objects() {
    let provisioned = with(
        resource("db", "{}"),
        "status: {instances: [{environment: development, provisioned: true}]}",
    );
    let others = vec![group("g", "k", "v"), resource_class(), provisioned];
    for (application, expected) in [
        ("", &["Deployment", "Service"][..]),
        (
            "args: [a], env: [{key: K, value: v}], resourceLimits: {cpu: '1'}",
            &["Deployment", "Service"],
        ),
        (FROM_GROUP, &["ConfigMap", "Deployment", "Service"]),
        (&connection_to("db"), &["Deployment", "Service"]),
        (
            "volumes: [{name: v, mountPath: /v, size: 1Gi}]",
            &["PersistentVolumeClaim", "Deployment", "Service"],
        ),
        (
            "scaling: {hpa: {maxReplicas: 3}}",
            &[
                "Deployment",
                "Service",
                "HorizontalPodAutoscaler",
                "PodDisruptionBudget",
            ],
        ),
        (
            "availability: {}, aliases: [other]",
            &["Deployment", "Service", "Service", "PodDisruptionBudget"],
        ),
        (
            "serviceAccount: {}",
            &["Deployment", "Service", "ServiceAccount"],
        ),
        (HOOK, &["Deployment", "Service", "Job"]),
    ] {
        let [bound, tracked] = FLOWS.map(|flow| {
            let objects = Component::new(flow, others.clone())
                .deploy("cart:1", application)
                .unwrap();
            assert_eq!(kinds(&objects), expected, "{flow:?}: {application}");
            let main = main_container(&objects);
            let variables = api_types::items(&main["env"])
                .iter()
                .map(|variable| json!([variable["name"], variable["value"]]));
            json!([
                main["args"],
                main["resources"]["limits"]["cpu"],
                Value::from_iter(variables),
                one(&objects, "Deployment")["spec"]["replicas"]
            ])
        });
        assert_eq!(bound, tracked, "{application}");
    }
}

#[test]
fn each_fault_has_the_same_reason() {
    let unprovisioned = vec![resource_class(), resource("db", "{}")];
    for (application, reason) in [
        ("scaling: {hpa: {}}", Reason::InvalidConfiguration),
        (
            "serviceAccount: {annotations: {a: b}}",
            Reason::InvalidConfiguration,
        ),
        (&connection_to("absent"), Reason::NotFound(Kind::Resource)),
        (&connection_to("db"), Reason::ResourceNotReady),
    ] {
        for flow in FLOWS {
            let problem = Component::new(flow, unprovisioned.clone())
                .deploy("cart:1", application)
                .unwrap_err();
            assert_eq!(problem.reason, reason, "{flow:?}: {application}");
        }
    }
}

#[test]
fn only_a_binding_runs_without_a_value_that_it_never_had() {
    let runs = FLOWS.map(|flow| {
        Component::new(flow, vec![])
            .deploy("cart:1", FROM_GROUP)
            .is_ok()
    });
    assert_eq!(runs, [true, false]);
}

#[test]
fn a_canary_goes_through_the_same_stages() {
    for flow in FLOWS {
        let mut cart = Component::new(flow, vec![]);
        cart.serve("cart:1", CANARY);
        assert_eq!(
            images(&cart.deploy("cart:2", CANARY).unwrap()),
            ["cart:1", "cart:2"],
            "{flow:?}"
        );
        for (phase, expected) in [
            (RolloutPhase::Progressing, &["cart:1", "cart:2"][..]),
            (RolloutPhase::Replacing, &["cart:2", "cart:2"]),
            (RolloutPhase::Complete, &["cart:2"]),
        ] {
            cart.enter(phase);
            assert_eq!(
                images(&cart.deploy("cart:2", CANARY).unwrap()),
                expected,
                "{flow:?}: {phase:?}"
            );
        }
        assert_eq!(
            images(&cart.deploy("cart:1", CANARY).unwrap()),
            ["cart:1"],
            "{flow:?}"
        );
    }
}

#[test]
fn the_stable_version_stays_until_a_hook_has_succeeded_and_takes_a_scale() {
    for flow in FLOWS {
        let mut cart = Component::new(flow, vec![]);
        cart.serve("cart:1", HOOK);
        for image in ["cart:failed", "cart:3"] {
            let objects = cart.deploy(image, &format!("{HOOK}, replicas: 3")).unwrap();
            assert_eq!(images(&objects), ["cart:1"], "{flow:?}");
            assert_eq!(one(&objects, "Deployment")["spec"]["replicas"], 3);
            assert_eq!(
                one(&objects, "Job")["spec"]["template"]["spec"]["containers"][0]["image"],
                image
            );
        }
    }
}

#[test]
fn an_aborted_image_stays_away_when_a_value_or_the_steps_change() {
    for flow in FLOWS {
        let mut cart = Component::new(flow, vec![group("g", "k", "old")]);
        cart.serve("cart:1", &format!("{CANARY}, {FROM_GROUP}"));
        cart.deploy("cart:2", &format!("{CANARY}, {FROM_GROUP}"))
            .unwrap();
        cart.enter(RolloutPhase::Aborted);
        cart.others = vec![group("g", "k", "new")];
        for rollout in [
            CANARY,
            "rollout: {canary: {steps: [{weight: 50}]}}",
            "rollout: {}",
        ] {
            assert_eq!(
                images(
                    &cart
                        .deploy("cart:2", &format!("{rollout}, {FROM_GROUP}"))
                        .unwrap()
                ),
                ["cart:1"],
                "{flow:?}"
            );
        }
    }
}

#[test]
fn a_deployments_pods_drain_once_it_has_a_rollout_but_none_is_replaced_for_that() {
    let mut cart = Component::new(Flow::Track, vec![]);
    let drains = |objects: Vec<Manifest>| {
        let deployments = objects
            .into_iter()
            .filter(|(_, object)| object["kind"] == "Deployment");
        Vec::from_iter(
            deployments.map(|deployment| main_container(&[deployment])["lifecycle"].is_object()),
        )
    };
    cart.serve("cart:1", "");
    assert_eq!(drains(cart.deploy("cart:1", CANARY).unwrap()), [false]);
    assert_eq!(
        drains(cart.deploy("cart:2", CANARY).unwrap()),
        [false, true]
    );
}
