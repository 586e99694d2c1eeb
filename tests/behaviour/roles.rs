//! Who may do what, where projects are isolated.

use std::collections::BTreeSet;

use api_types::Kind;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams};

use crate::prelude::*;

/// The columns of the manual's table. The first three are roles in the project `shop`.
const USERS: [&str; 5] = ["viewer", "developer", "lead", "approver", "administrator"];
const VERBS: [&str; 7] = [
    "get", "list", "watch", "create", "update", "patch", "delete",
];

fn two_teams() -> Lab {
    let lab = Lab::shared();
    let access = "[{role: viewer, users: [viewer]}, {role: developer, users: [developer]}, {role: admin, users: [lead]}]";
    for (name, access) in [
        ("shop", access),
        ("billing", "[{role: admin, users: [treasurer]}]"),
    ] {
        lab.apply([ours(
            "Project",
            name,
            yaml(&format!(
                "{{deploymentPipelineRef: default, access: {access}}}"
            )),
        )]);
        lab.control.ready(&format!("Project/{name}"));
    }
    lab.apply([
        role_for("approver", "pavane-approver"),
        role_for("administrator", "pavane-admin"),
    ]);
    lab
}

/// A valid object of a project, which nothing can run, since its component does not exist.
fn sample(lab: &Lab, kind: &str, project: &str, name: &str) -> Value {
    let owner = format!("owner: {{projectName: {project}, componentName: {name}}}");
    let spec = match kind {
        "Organization" => return ours(kind, &format!("{}-{name}", lab.org), json!({})),
        "Secret" => {
            return with(
                secret(name, json!({})),
                &format!("metadata: {{labels: {{{}: {project}}}}}", labels::PROJECT),
            );
        }
        "DataPlane" | "BuildPlane" => {
            lab.control.get(&format!("{kind}/default"))["spec"].to_string()
        }
        "Project" => "deploymentPipelineRef: default".into(),
        "Component" => format!("{{owner: {{projectName: {project}}}, type: Service}}"),
        "Resource" => format!("{{owner: {{projectName: {project}}}, className: none}}"),
        "Promotion" => {
            format!("{{owner: {{projectName: {project}}}, from: development, to: staging}}")
        }
        "BackupSchedule" => format!(
            "{{owner: {{projectName: {project}}}, environment: staging, data: none, policy: {{enabled: false}}}}"
        ),
        "Backup" | "Restore" => {
            format!("{{owner: {{projectName: {project}}}, environment: staging, data: none}}")
        }
        "Workload" | "Trigger" => owner,
        "Rollout" => format!("{{{owner}, environment: staging, attempt: 0}}"),
        "AnalysisRun" => format!("{{{owner}, environment: none, service: s, analysis: {{}}}}"),
        "Alert" => format!(
            "{{owner: {{projectName: {project}}}, environment: none, rule: r, reason: r, message: m}}"
        ),
        "Preview" => format!("{{{owner}, repository: r, number: 1, commit: c}}"),
        "Service" | "WebApplication" | "ScheduledTask" => format!("{{{owner}, workloadName: w}}"),
        "ComponentSettings" => format!("{{{owner}, environment: staging}}"),
        "Release" => format!("{{{owner}, environmentName: staging}}"),
        "API" => format!("{{{owner}, type: REST, environmentName: staging}}"),
        "APIBinding" => "{apiName: none, apiClassName: default, environmentName: staging}".into(),
        "Build" => with(build(name, name, "job", "r")["spec"].take(), &owner).to_string(),
        "GitCommitRequest" => {
            "{repoURL: 'https://git.example/r', message: m, authSecretRef: none}".into()
        }
        "DeployableArtifact" => "targetArtifact: {fromImageRef: {image: i}}".into(),
        "Deployment" => "deploymentArtifactRef: none".into(),
        "Endpoint" => {
            "{type: REST, backendRef: {type: componentRef, componentRef: {port: 80}}}".into()
        }
        "ComponentType" | "ClusterComponentType" => {
            "{workloadType: proxy, resources: [{id: a, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]}".into()
        }
        "ComponentBinding" => format!(
            "{{{owner}, environment: staging, workloadSpec: {{}}, composition: {{componentType: {{name: job/none}}}}}}"
        ),
        _ if kind.ends_with("Binding") => {
            format!("{{{owner}, environment: staging, workloadSpec: {{}}}}")
        }
        _ => "{}".into(),
    };
    let mut manifest = ours(kind, name, yaml(&spec));
    let parents = [
        labels::PROJECT,
        labels::COMPONENT,
        labels::TRACK,
        labels::ENVIRONMENT,
        labels::DEPLOYMENT,
    ];
    let named = [
        "DeploymentTrack",
        "DeployableArtifact",
        "Deployment",
        "Endpoint",
    ]
    .iter()
    .position(|other| *other == kind);
    let values = [project, name, "main", "staging", "first"];
    manifest["metadata"]["labels"] = json!(labels::of(
        parents
            .into_iter()
            .zip(values)
            .take(named.map_or(1, |index| index + 2))
    ));
    manifest
}

/// Tries a verb for real, but as a dry run.
fn is_allowed(lab: &Lab, user: &Plane, verb: &str, stored: &Value, new: &Value) -> bool {
    let api = user.api(text(&stored["kind"]), &lab.org);
    let name = text(&stored["metadata"]["name"]);
    let post = PostParams {
        dry_run: true,
        field_manager: None,
    };
    let typed = |manifest: Value| serde_json::from_value::<DynamicObject>(manifest).unwrap();
    let note = "metadata: {annotations: {note: tried}}";
    eventually(|| {
        let outcome = match verb {
            "get" => block_on(api.get(name)).map(drop),
            "list" => block_on(api.list(&Default::default())).map(drop),
            "watch" => block_on(async {
                use futures::TryStreamExt;
                std::pin::pin!(api.watch(&Default::default(), "0").await?)
                    .try_next()
                    .await
                    .map(drop)
            }),
            "create" => block_on(api.create(&post, &typed(new.clone()))).map(drop),
            "update" => block_on(api.replace(
                name,
                &post,
                &typed(with(lab.control.get(&name_of(stored)), note)),
            ))
            .map(drop),
            "patch" => block_on(api.patch(
                name,
                &PatchParams::default().dry_run(),
                &Patch::Merge(yaml(note)),
            ))
            .map(drop),
            _ => block_on(api.delete(name, &DeleteParams::default().dry_run())).map(drop),
        };
        let Err(error) = outcome else { return Ok(true) };
        let message = controller_runtime::describe(&error);
        let is_refusal = [
            "is forbidden: User",
            "needs the role",
            "only an administrator",
        ]
        .iter()
        .any(|part| message.contains(part));
        is_refusal
            .then_some(false)
            .ok_or(format!("{verb} {}: {message}", name_of(stored)))
    })
}

fn is_promised(cell: &str, verb: &str, is_own: bool) -> bool {
    let reads = ["get", "list", "watch"].contains(&verb);
    match cell {
        "none" => false,
        "read" => reads,
        "edit own" => reads || (is_own && ["update", "patch"].contains(&verb)),
        "create own" => reads || (is_own && verb == "create"),
        "ask own" => reads || (is_own && verb != "delete"),
        "write own" => reads || is_own,
        "own only" => is_own && !["list", "watch"].contains(&verb),
        "write all" => true,
        other => panic!("the table says {other:?}"),
    }
}

#[test]
fn each_role_may_do_to_each_kind_what_the_manual_says() {
    let lab = two_teams();
    let manual = std::fs::read_to_string(repository("docs/security.md")).unwrap();
    let rows = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Kind |"))
        .skip(2)
        .take_while(|line| !line.is_empty());
    let users = USERS.map(|name| lab.user(name));
    let mut tried = BTreeSet::new();
    let mut surprises = Vec::new();
    for row in rows {
        let cells = Vec::from_iter(row.trim_matches(['|', ' ']).split(" | "));
        for (kind, project) in cells[0]
            .split(", ")
            .flat_map(|kind| [(kind, "shop"), (kind, "billing")])
        {
            tried.insert(kind);
            let name = format!("{project}-{}", kind.to_lowercase());
            let stored = match kind {
                "Organization" => lab.control.get(&format!("Organization/{}", lab.org)),
                "Project" => lab.control.get(&format!("Project/{project}")),
                _ => lab.control.apply(&sample(&lab, kind, project, &name)),
            };
            let new = sample(&lab, kind, project, &format!("{name}-new"));
            if kind == "Secret" && project == "shop" {
                becomes(|| is_allowed(&lab, &users[1], "get", &stored, &new), true);
            }
            for ((user, plane), cell) in USERS.iter().zip(&users).zip(&cells[1..]) {
                let differs = |verb: &&str| {
                    is_allowed(&lab, plane, verb, &stored, &new)
                        != is_promised(cell, verb, project == "shop")
                };
                surprises.extend(
                    VERBS
                        .into_iter()
                        .filter(differs)
                        .map(|verb| format!("{user}: {verb} {kind} of {project}")),
                );
            }
        }
    }
    assert_eq!(surprises, [""; 0]);
    assert_eq!(
        tried,
        Kind::ALL
            .iter()
            .map(|kind| kind.name())
            .chain(["Secret"])
            .collect()
    );
}

#[test]
fn a_developer_reaches_no_other_project_and_a_refusal_says_who_can_help() {
    let lab = two_teams();
    let developer = lab.user("developer");
    let theirs = lab.control.apply(&sample(&lab, "API", "billing", "ledger"));
    lab.control.ready("Project/billing");
    let own = |kind: &str| sample(&lab, kind, "shop", "cart");
    eventually(|| developer.try_apply(&own("Component")));
    let adopted = json!([{ "apiVersion": theirs["apiVersion"], "kind": "API", "name": "ledger", "uid": theirs["metadata"]["uid"] }]);
    let ways = [
        with(own("Workload"), "spec: {owner: {projectName: billing}}"),
        with(
            own("ConfigurationGroup"),
            "metadata: {labels: {core.choreo.dev/project-name: billing}}",
        ),
        with(own("APIBinding"), "spec: {apiName: ledger}"),
        with(
            own("Workload"),
            &format!("metadata: {{ownerReferences: {adopted}}}"),
        ),
    ];
    for manifest in ways {
        assert_has(
            developer.try_apply(&manifest).unwrap_err(),
            &[
                "needs the role developer in the project billing",
                "treasurer",
            ],
        );
    }
    let mislabelled = developer.apply(&with(
        own("Workload"),
        "metadata: {labels: {openchoreo.dev/project: billing}}",
    ));
    assert_eq!(mislabelled["metadata"]["labels"][labels::PROJECT], "shop");
    assert_has(
        developer
            .try_apply(&group("everybodys", "k", "v"))
            .unwrap_err(),
        &["only an administrator"],
    );
    let moved = lab.user("lead").try_patch(
        "Project/shop",
        None,
        yaml("spec: {deploymentPipelineRef: other}"),
    );
    assert_has(moved.unwrap_err(), &["only an administrator"]);

    let ask = |project: &str| {
        lab.pavane_as(
            "developer",
            &["can-i", "create", "component", "--project", project],
        )
    };
    assert_eq!(ask("shop").ok(), "yes\n");
    ask("billing").fails(&["no: developer needs the role developer in the project billing"]);
    lab.pavane_as(
        "developer",
        &["secret", "set", "db", "k=1", "--project=shop"],
    )
    .ok();
    lab.pavane_as(
        "developer",
        &["secret", "set", "db", "k=2", "--project=shop"],
    )
    .ok();
    lab.pavane_as(
        "developer",
        &["secret", "set", "db", "k=1", "--project=billing"],
    )
    .fails(&["needs the role developer"]);
}
