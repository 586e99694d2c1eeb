use api_types::names;
use tests::gitea::Gitea;

use crate::{FORWARDED, prelude::*};

const ORGANIZATION: &str = "hands-off";

#[test]
#[ignore = "slow, with Gitea: just partners"]
fn a_push_reaches_staging_by_itself_production_by_approval_and_a_pull_request_its_preview() {
    let Some(up) = shared() else { return };
    let gitea = Gitea::start(FORWARDED[2]);
    gitea.push_greeter();
    let control = up.add_plain_organization(ORGANIZATION);
    let run = |user: &str, arguments: &[&str]| {
        up.pavane(&[&["-n", ORGANIZATION, "--as", user], arguments].concat())
    };
    let [_, _, service] = public_service("parrot", "", "");
    control.apply_all([
        gitea.hook_into(&up.root, ORGANIZATION),
        pipeline_with("autoPromote: {soak: 2s}", "requiresApproval: true"),
        role_for("asker", "pavane-admin"),
        role_for("second", "pavane-approver"),
        triggered(
            "parrot",
            &gitea.url(),
            "{onPush: true, webhookSecretRef: git, previews: {}}",
        ),
        service,
    ]);
    control.ready("Trigger/parrot");
    let answer = |binding: &str| {
        up.gateway
            .curl(&address(&control, &format!("ServiceBinding/{binding}")))
    };
    for greeting in ["one", "two"] {
        let commit = gitea.push(&[("greeting.txt", greeting)]);
        becomes(|| answer("parrot"), greeting);
        becomes(|| answer("parrot-staging"), greeting);
        becomes(|| gitea.status_of(&commit).starts_with("success: "), true);
    }
    assert_eq!(control.select("Build", "").len(), 2);

    assert_has(
        run("asker", &["request", "parrot", "--to=production"]).ok(),
        &["pavane approve parrot-production-1"],
    );
    run("asker", &["approve", "parrot-production-1"]).fails(&["somebody else must approve"]);
    control.patch("Environment/production", yaml(FROZEN));
    control.ready("Environment/production");
    assert_has(
        run("second", &["approve", "parrot-production-1"]).ok(),
        &["+", "@sha256:", "production is frozen"],
    );
    assert!(!control.has("ServiceBinding/parrot-production"));
    control.patch("Environment/production", yaml("spec: {freezes: null}"));
    assert_eq!(answer("parrot-production"), "two");

    let everything = || {
        let ours = control.names(&["Preview", "Build", "Release", "Workload"]);
        let homes = [
            names::project_namespace(ORGANIZATION, "default", "development"),
            names::build_namespace(ORGANIZATION),
        ];
        [
            ours,
            homes
                .map(|home| {
                    up.data.within(&home).names(&[
                        "Deployment",
                        "Service",
                        "HTTPRoute",
                        "Job",
                        "ConfigMap",
                        "Secret",
                    ])
                })
                .concat(),
        ]
        .concat()
    };
    let before = everything();
    git(&gitea.work, &["switch", "--create", "$(id)/<b>`x`"]);
    gitea.push(&[("greeting.txt", "proposed")]);
    gitea.call(
        "POST",
        "pulls",
        json!({ "base": "main", "head": "$(id)/<b>`x`", "title": "@everybody {{ .service }}" }),
    );
    let preview = address(&control, "Preview/parrot-pr-1");
    assert_eq!(up.gateway.curl(&preview), "proposed");
    gitea.push(&[("greeting.txt", "amended")]);
    becomes(|| up.gateway.curl(&preview), "amended");
    let comments = gitea.call("GET", "issues/1/comments", Value::Null);
    assert_eq!(
        Vec::from_iter(
            items(&comments)
                .iter()
                .map(|comment| text(&comment["body"]))
        ),
        [format!("The preview `parrot-pr-1` is at <{preview}>.")]
    );
    assert_eq!(answer("parrot"), "two");
    gitea.call("PATCH", "pulls/1", json!({ "state": "closed" }));
    becomes(everything, before);
}
