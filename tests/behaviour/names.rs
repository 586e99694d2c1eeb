use operations::Offline;
use pavane::offline::with_defaults;

use crate::prelude::*;

/// A name that an API server takes for our kinds, often an awkward one.
fn name(random: &mut fastrand::Rng) -> String {
    let length = *random
        .choice(&[1, 3, 20, 44, 54, 63, 64, 130, 253])
        .unwrap();
    let letters = random.choice(["a0", "09", "ab-", "a1.", "a.-"]).unwrap();
    let mut candidates = std::iter::repeat_with(|| {
        (0..length)
            .map(|index| {
                if index % 2 == 0 || index + 1 == length {
                    letters.chars().next()
                } else {
                    random.choice(letters.chars().collect::<Vec<_>>())
                }
                .unwrap()
            })
            .collect::<String>()
    });
    candidates.find(|name| names::is_subdomain(name)).unwrap()
}

#[test]
fn any_names_render_to_objects_that_a_server_accepts_and_the_same_each_time() {
    let lab = Lab::shared();
    let mut checked = 0;
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [component, project, group_name, environment] =
            std::array::from_fn(|_| name(&mut random));
        let odd = random
            .choice(["Ünï code", "UPPER_case", "a/b", "..", "9", &"x".repeat(300)])
            .unwrap()
            .to_owned();
        let application = json!({ "envFrom": [{ "configurationGroupRef": { "name": group_name } }], "fileMountsFrom": [{ "configurationGroupRef": { "name": group_name, "mountPath": "/g" } }] });
        let mut scheduled = application.clone();
        scheduled["task"]["schedule"]["cron"] = json!("@daily");
        let owner = json!({ "projectName": project, "componentName": component });
        let (kind, runnable) = match seed % 3 {
            0 => (
                "Service",
                json!({ "application": application, "apis": { &odd: { "type": "REST", "rest": { "exposeLevels": ["Public"] } }, "rpc": { "type": "gRPC", "rest": { "backend": { "port": 1 }, "exposeLevels": ["Public"] } } } }),
            ),
            1 => (
                "WebApplication",
                json!({ "application": application, "exposeLevel": "Public" }),
            ),
            _ => ("ScheduledTask", json!({ "application": scheduled })),
        };
        let [_, track, mut artifact, deployment] =
            tracked(&component, "image:1").map(|mut part| {
                part["metadata"]["labels"][labels::PROJECT] = json!(names::label_value(&project));
                part
            });
        artifact["spec"]["configuration"]["application"] = runnable["application"].clone();
        artifact["spec"]["configuration"]["endpointTemplates"][0]["metadata"]["name"] = json!(odd);
        let manifests = [
            ours("Environment", &environment, json!({})),
            ours(
                "DeploymentPipeline",
                "default",
                json!({ "promotionPaths": [{ "sourceEnvironmentRef": environment }] }),
            ),
            ours("Project", &project, json!({ "deploymentPipelineRef": "default" })),
            ours("Component", &component, json!({ "owner": { "projectName": project }, "type": kind })),
            ours(
                "Workload",
                &component,
                json!({ "owner": owner, "containers": { &odd: { "image": "image:1" } }, "endpoints": { &odd: { "type": "HTTP", "port": 80 } } }),
            ),
            ours(kind, &component, with(runnable, &json!({ "owner": owner, "workloadName": "any" }).to_string())),
            group(&group_name, &odd, "value"),
            track,
            artifact,
            with(
                deployment,
                &json!({ "metadata": { "labels": { labels::ENVIRONMENT: names::label_value(&environment) } } })
                    .to_string(),
            ),
        ];
        let render = || {
            Offline::new(with_defaults(
                manifests
                    .clone()
                    .map(|manifest| with(manifest, "metadata: {namespace: org}"))
                    .into(),
            ))
            .render()
        };
        let rendering = render();
        assert_eq!(
            (rendering.problems.len(), format!("{rendering:?}")),
            (0, format!("{:?}", render())),
            "seed {seed}: {:?}",
            rendering.problems
        );
        for mut object in rendering
            .outcomes
            .into_values()
            .flat_map(|outcome| outcome.objects)
        {
            assert!(names::is_dns_label(text(&object["metadata"]["namespace"])));
            object["metadata"]["namespace"] = json!(lab.home);
            let api = lab.data.api(text(&object["kind"]), &lab.home);
            let params = kube::api::PatchParams::apply("test")
                .dry_run()
                .validation_strict();
            block_on(api.patch(
                text(&object["metadata"]["name"]),
                &params,
                &kube::api::Patch::Apply(&object),
            ))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            checked += 1;
        }
    }
    assert!(checked > 200);
}

#[test]
fn the_longest_name_deploys_in_both_flows() {
    let lab = Lab::shared();
    let bound = format!("9.{}", "a".repeat(251));
    let tracked_name = format!("8.{}", "b".repeat(251));
    lab.apply(
        service(&bound, "image:1")
            .into_iter()
            .chain(tracked(&tracked_name, "image:1")),
    );
    for name in &[&bound, &tracked_name] {
        lab.control.ready(&format!("Component/{name}"));
    }
    for name in &[&bound, &tracked_name] {
        lab.control.remove(&format!("Component/{name}"));
    }
    assert_eq!(
        lab.data.names(&["Deployment", "Service", "HTTPRoute"]),
        [""; 0]
    );
}
