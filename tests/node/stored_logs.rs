//! OpenSearch, to which rsyslog writes.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use tests::browser::{Browser, can_browse};

use crate::prelude::*;

const SAYS: &str = r#"httpd -p 8080; seq 1200 | sed 's,^,line ,'; echo 'Said: "a*b" {"kubernetes": 1} é'; until rm /tmp/say 2>/dev/null; do sleep 1; done; echo later; sleep 9999"#;

#[test]
#[ignore = "it needs OpenSearch"]
fn a_deleted_pods_line_is_found_by_its_own_project_and_by_no_other() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--logs"]);
    let console = Console::of(&up.root);
    let member = |project: &str| {
        up.control.apply(&object(
            "v1",
            "ServiceAccount",
            &format!("of-{project}"),
            "{}",
        ));
        let access = json!([{ "role": "developer", "users": [format!("system:serviceaccount:default:of-{project}")] }]);
        up.apply([ours(
            "Project",
            project,
            json!({ "deploymentPipelineRef": "default", "access": access }),
        )]);
        up.control.ready(&format!("Project/{project}"));
        console.with_token(&up.control.token(&format!("of-{project}"), &[]))
    };
    let [own, other] = ["default", "other"].map(member);
    let mut talker = scripted("talker", SAYS);
    talker[2]["spec"]["application"] = yaml("hooks: {preDeploy: {command: [echo, from the hook]}}");
    up.apply(talker);
    up.control.ready("Component/talker");
    let grep = |text: &str| {
        up.pavane(&["logs", "talker", "--since=24h", "--grep", text])
            .ok()
    };
    becomes(|| grep("ID: \"A*B").lines().count(), 1);

    let numbers = |lines: &str| {
        Vec::from_iter(
            lines
                .lines()
                .filter_map(|line| line.rsplit_once("line ")?.1.parse::<u32>().ok()),
        )
    };
    assert_eq!(numbers(&grep("line ")), Vec::from_iter(1..=1200));
    let path = "/orgs/default/projects/default/environments/development/logs";
    let (mut paged, mut until) = (String::new(), String::new());
    loop {
        let page = own.data(
            "GET",
            &format!("{path}?name=talker&limit=100&until={until}"),
            Value::Null,
        );
        paged = String::from_iter(
            items(&page["lines"])
                .iter()
                .map(|line| format!("{}\n", text(&line["line"]))),
        ) + &paged;
        let Some(earlier) = page["earlier"].as_str() else {
            break;
        };
        until = earlier.into();
    }
    assert_eq!(numbers(&paged), Vec::from_iter(1..=1200));
    assert_has(grep("the hook"), &["from the hook"]);
    assert_eq!([grep("a.b"), grep("l*e")], [""; 2]);
    assert_has(
        up.pavane(&["logs", "greeter", "--build", "--grep=step 1/"])
            .ok(),
        &["FROM scratch"],
    );
    becomes(
        || up.pavane(&["logs", "report", "--since=1h"]).ok().is_empty(),
        false,
    );

    let mut command = pavane(&["logs", "talker", "--grep=late", "--follow"]);
    let mut following = command
        .env("KUBECONFIG", up.kubeconfigs())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let browser = can_browse().then(Browser::start);
    let page = format!(
        "{}/orgs/default/projects/default/components/talker/logs",
        console.url
    );
    if let Some(browser) = &browser {
        browser.sign_in(&own);
        browser.open(&page);
        browser.shows("//*[@id='lines']", &["line 1200"]);
    }
    up.pavane(&["exec", "talker", "--", "touch", "/tmp/say"])
        .ok();
    assert_has(
        BufReader::new(following.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap(),
        &["] later"],
    );
    following.kill().unwrap();
    following.wait().unwrap();
    if let Some(browser) = &browser {
        browser.shows("//*[@id='lines']", &["later"]);
    }
    assert_has(
        up.pavane(&["audit", "--component=talker"]).ok(),
        &["Exec", "touch"],
    );

    up.pavane(&["undeploy", "talker", "--env=development", "--yes"])
        .ok();
    becomes(|| up.data.select("Pod", "component-name=talker").len(), 0);
    assert_has(grep("said"), &[r#"Said: "a*b" {"kubernetes": 1} é"#]);
    let found = |console: &Console, project: &str, query: &str| {
        let mut answer = console.call(
            "GET",
            &format!("{}?{query}", path.replace("projects/default", project)),
            Value::Null,
        );
        (
            answer["status"].take(),
            items(&answer["data"]["lines"]).len(),
        )
    };
    assert_eq!(
        found(&own, "projects/default", "grep=said"),
        (json!(200), 1)
    );
    assert_eq!(
        found(&other, "projects/default", "grep=said"),
        (json!(404), 0)
    );
    for query in ["grep=said", "", "builds=true", "process=%2A"] {
        assert_eq!(
            found(&other, "projects/other", query),
            (json!(200), 0),
            "{query}"
        );
    }
    if let Some(browser) = &browser {
        browser.open(&page);
        browser.click("Earlier lines");
        browser.shows("//*[@id='lines']", &["line 300\n"]);
        browser.fill("search", "SAID");
        browser.click("Search");
        browser.shows("//*[@id='lines']", &["{\"kubernetes\": 1} é"]);
    }
}
