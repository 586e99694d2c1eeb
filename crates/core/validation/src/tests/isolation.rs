use hierarchy::View;
use k8s_openapi::api::authentication::v1::UserInfo;

use super::*;

#[test]
fn a_write_needs_the_role_in_every_project_that_either_version_names() {
    let access = "{deploymentPipelineRef: default, access: [{role: developer, groups: [team]}, {role: viewer, users: [guest]}]}";
    let view = View::of(
        ORG,
        organization([ours("Project", "default", yaml(access))]),
    );
    let may = |name: &str, group: &str, old: Option<&Value>, new: Option<&Value>| {
        let user = UserInfo {
            username: Some(name.into()),
            groups: Some(vec![group.into()]),
            ..Default::default()
        };
        crate::isolation::check_write(&view, &user, old, new).is_ok()
    };
    let own = workload("cart", "cart:1");
    let theirs = with(own.clone(), "spec: {owner: {projectName: billing}}");
    assert!(
        may("member", "team", Some(&own), Some(&own))
            && may("member", "team", None, Some(&secret("s", json!({}))))
    );
    assert!(!may("guest", "other", None, Some(&own)));
    let token = with(
        secret("s", json!({})),
        "type: kubernetes.io/service-account-token",
    );
    for refused in [
        theirs,
        token,
        release("r", &[]),
        group("g", "k", "v"),
        resource_class(),
    ] {
        assert!(
            !may("member", "team", Some(&refused), Some(&own))
                && !may("member", "team", None, Some(&refused)),
            "{refused}"
        );
    }
}
