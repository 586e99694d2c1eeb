use api_types::{Provider, PullRequest, WebhookEvents};

use super::*;
use crate::decisions::{
    Remote, pulls,
    pushes::{self, Push},
};

#[test]
fn a_list_that_may_be_cut_short_counts_as_every_file() {
    let files =
        |patch: &str| Push::of(&with(push(1, 2, "a"), patch), Some("main")).map(|push| push.files);
    assert_eq!(files("{}"), Some(Some(vec!["a".into()])));
    let long = format!("commits: [{{modified: {}}}]", json!(vec!["f"; 3000]));
    for patch in [
        "total_commits: 6",
        "total_commits_count: 21",
        "forced: true",
        "commits: []",
        "commits: [{id: x}]",
        &long,
    ] {
        assert_eq!(files(patch), Some(None), "{patch}");
    }
    for patch in [
        "ref: refs/tags/main",
        "ref: refs/heads/main2",
        &format!("after: '{}'", hash(0)),
        "after: --upload-pack=x",
    ] {
        assert_eq!(files(patch), None, "{patch}");
    }
}

#[test]
fn a_push_counts_if_it_follows_the_last_and_the_host_is_asked_about_any_other() {
    let heard = |pushes: &[(u8, u8, &str)]| {
        let mut heard = WebhookEvents::default();
        for (before, after, file) in pushes {
            Push::of(&push(*before, *after, file), Some("main"))
                .unwrap()
                .enter(&mut heard, &["api".into()])
                .unwrap();
        }
        (heard.wanted, heard.unordered.is_some())
    };
    assert_eq!(heard(&[(1, 2, "web/a")]), (None, false));
    assert_eq!(
        heard(&[(1, 2, "api/a"), (1, 2, "api/a"), (2, 3, "web/a")]),
        (Some(hash(2)), false)
    );
    // Repeated, late, after a missed one, and forced back.
    assert_eq!(
        heard(&[(1, 2, "api/a"), (2, 3, "api/a"), (1, 2, "api/a")]),
        (Some(hash(3)), true)
    );
    assert_eq!(
        heard(&[(3, 4, "api/a"), (1, 2, "api/a"), (2, 3, "api/a")]),
        (Some(hash(4)), true)
    );
    assert_eq!(heard(&[(1, 2, "web/a"), (3, 4, "web/a")]), (None, true));
    assert_eq!(
        heard(&[(1, 2, "api/a"), (2, 1, "api/a")]),
        (Some(hash(2)), true)
    );
}

#[test]
fn a_branch_is_found_among_a_servers_references() {
    let advertised = format!(
        "001e# service=git-upload-pack\n00000155{} refs/heads/a\0side-band\n003d{} refs/heads/main\n0000",
        hash(1),
        hash(2)
    );
    assert_eq!(
        ["a", "main", "ain"].map(|branch| pushes::head(&advertised, Some(branch))),
        [Some(hash(1)), Some(hash(2)), None]
    );
}

#[test]
fn every_address_of_a_repository_is_the_same_one() {
    for address in [
        "https://GitHub.com/Shop/cart.git",
        "git@github.com:shop/cart.git",
        "ssh://git@github.com:22/shop/cart/",
    ] {
        let remote = Remote::parse(address).unwrap();
        assert_eq!(
            (remote.identity().as_str(), remote.origin.as_str()),
            ("github.com/shop/cart", "https://github.com/")
        );
        assert!(remote.is_called("shop/Cart") && !remote.is_called("op/cart"));
    }
}

#[test]
fn a_fork_is_trusted_only_for_the_commit_that_its_label_names() {
    let label = pulls::label_for(&hash(1));
    let is_trusted = |provider, entry: Value| pulls::read(provider, &entry).unwrap().is_trusted;
    let github = |from: Value, commit: u8, reference: &str| {
        let head = json!({ "sha": hash(commit), "ref": reference, "repo": from });
        json!({ "number": 7, "head": head, "base": { "repo": { "id": 1 } }, "labels": [{ "name": label }] })
    };
    assert!(
        is_trusted(Provider::GitHub, github(json!({ "id": 1 }), 2, "b"))
            && is_trusted(Provider::GitHub, github(json!({ "id": 2 }), 1, "b"))
    );
    for entry in [
        github(json!({ "id": 2 }), 2, "b"),
        github(Value::Null, 2, "b"),
        github(json!({ "id": 1 }), 2, "refs/pull/7/head"),
    ] {
        assert!(!is_trusted(Provider::Gitea, entry));
    }
    let gitlab = |commit| json!({ "iid": 7, "sha": hash(commit), "source_project_id": 2, "target_project_id": 1, "labels": [label] });
    assert_eq!(
        [1, 2].map(|commit| is_trusted(Provider::GitLab, gitlab(commit))),
        [true, false]
    );
}

#[test]
fn a_preview_keeps_its_place_until_it_expires() {
    let at = |minutes: i64| Timestamp::from_second(minutes * 60).unwrap();
    let pull = |number| PullRequest {
        number,
        seen_at: Some(at(number).into()),
        is_relevant: true,
        is_trusted: true,
        ..Default::default()
    };
    let open = [
        pull(1),
        pull(2),
        pull(3),
        PullRequest {
            is_trusted: false,
            ..pull(4)
        },
    ];
    let chosen = |now| {
        let (chosen, end) = pulls::chosen(
            &open,
            &[1],
            &api_types::decode(&yaml("{ttl: 10m, max: 2}")).unwrap(),
            at(now),
        )
        .unwrap();
        (
            Vec::from_iter(chosen.iter().map(|pull| pull.number)),
            end.map(|end| end.as_secs() / 60),
        )
    };
    assert_eq!(
        [5, 11, 13].map(chosen),
        [(vec![1, 3], Some(6)), (vec![3, 2], Some(1)), (vec![], None)]
    );
}

#[test]
fn with_no_branch_named_the_repositorys_default_one_is_followed() {
    for (patch, is_followed) in [
        (
            "{ref: refs/heads/trunk, repository: {default_branch: trunk}}",
            true,
        ),
        (
            "{ref: refs/heads/trunk, project: {default_branch: trunk}}",
            true,
        ),
        (
            "{ref: refs/heads/main, repository: {default_branch: trunk}}",
            false,
        ),
    ] {
        assert_eq!(
            Push::of(&with(push(1, 2, "a"), patch), None).is_some(),
            is_followed,
            "{patch}"
        );
    }
    let [head, other] = ["a", "b"].map(|digit| digit.repeat(40));
    let advertised = format!("00000099{head} HEAD\0agent=git\n003d{other} refs/heads/main\n");
    assert_eq!(pushes::head(&advertised, None), Some(head));
}
