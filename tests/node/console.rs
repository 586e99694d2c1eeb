use sandbox::Child;
use tests::{
    browser::{Browser, can_browse},
    gitea::{Gitea, PASSWORD},
};

use crate::prelude::*;

/// Gives the user's token.
fn sign_in(browser: &Browser, console: &Console, user: &str) -> Console {
    browser.command("Network.clearBrowserCookies", json!({}));
    browser.open(&format!("{}/token", console.url));
    browser.click("Sign in with your identity provider");
    browser.fill("user_name", user);
    browser.fill("password", PASSWORD);
    browser.click_on("//form//button[normalize-space()='Sign In']");
    browser.click("Authorize Application");
    browser.click("Show my token");
    browser.shows(
        "//main",
        &[
            &format!("oidc:{user}@example.test"),
            "Whoever has it is you",
        ],
    );
    let token = browser
        .run("return document.getElementById('own-token').innerText")
        .unwrap();
    browser.click("Pavane");
    console.with_token(text(&token))
}

#[test]
fn a_developer_ships_breaks_and_rolls_back_an_approver_agrees_and_a_stranger_sees_nothing() {
    if !can_run() || !can_browse() {
        return;
    }
    let [provider, port] = [(); 2].map(|()| sandbox::free_port().unwrap());
    let gitea = Gitea::start_as(
        "127.0.0.1",
        provider,
        &["developer", "approver", "stranger"],
    );
    let application = json!({ "name": "Pavane", "confidential_client": true, "redirect_uris": [format!("http://127.0.0.1:{port}/login/callback")] });
    let client = gitea.api("approver", "POST", "user/applications/oauth2", application);
    let issuer = http(
        &format!("http://127.0.0.1:{provider}/.well-known/openid-configuration"),
        None,
    )
    .unwrap()
    .1;
    let issuer: Value = serde_json::from_str(&issuer).unwrap();
    let variables = [
        ("ISSUER", &issuer["issuer"]),
        ("CLIENT_ID", &client["client_id"]),
        ("CLIENT_SECRET", &client["client_secret"]),
    ];
    let variables =
        variables.map(|(name, value)| (format!("PAVANE_OIDC_{name}"), text(value).into()));
    let up = Up::start_with(&["--empty", &format!("--console-port={port}")], &variables);
    up.load_fixture();
    let project = |name: &str, user: &str| {
        let access =
            json!([{ "role": "developer", "users": [format!("oidc:{user}@example.test")] }]);
        ours(
            "Project",
            name,
            json!({ "deploymentPipelineRef": "default", "access": access }),
        )
    };
    let approver = with(
        role_for("approver", "pavane-approver"),
        "subjects: [{kind: User, name: 'oidc:approver@example.test'}]",
    );
    up.apply([
        project("shop", "developer"),
        project("billing", "stranger"),
        approver,
        pipeline_with("requiresApproval: false", "requiresApproval: true"),
    ]);
    let console = Console::of(&up.root);
    let browser = Browser::start();
    let stage = |name: &str| format!("//li[@data-environment='{name}']");

    let developer = sign_in(&browser, &console, "developer");
    browser.click_on("//a[h2='shop']");
    browser.click("New component");
    browser.fill("name", "cart");
    browser.fill("image", FIXTURE);
    browser.click("public");
    browser.click("New component");
    browser.shows("//h1", &["cart"]);
    assert_eq!(
        browser
            .run("window.stays = true; return document.querySelector('.pipeline .ready')")
            .unwrap(),
        Value::Null
    );
    browser.shows(&stage("development"), &["Ready"]);
    assert_eq!(browser.run("return window.stays").unwrap(), true);
    // The gateway may hear of a new pod a moment after its owner is Ready, and a browser asks only once.
    up.gateway
        .curl(&address(&up.control, "ServiceBinding/shop-cart"));
    browser.click_on("//a[@class='address']");
    browser.shows("//body", &[" at /"]);

    let page = "/orgs/default/projects/shop/components/cart";
    browser.open(&format!("{}{page}", console.url));
    browser.click("Deploy an image");
    browser.fill("image", "tests/missing:1");
    browser.click("Show the difference");
    browser.shows("//ins", &["tests/missing:1"]);
    browser.click("Deploy an image");
    browser.shows(
        "//div[contains(@class, 'notice')]",
        &["tests/missing:1", "Pull"],
    );
    browser.click("Roll back");
    browser.click("Roll back to this");
    browser.shows("//ins", &[FIXTURE]);
    browser.click("Roll back");
    browser.shows(&stage("development"), &["Ready", "fixture:1"]);
    browser.click("Promote here");
    browser.click("Promote");
    browser.shows(&stage("staging"), &["Ready"]);
    browser.click("Ask to promote");
    browser.click("Ask for a promotion");
    browser.shows("//main", &["Awaiting approval", "Withdraw"]);
    browser.lacks("//a[.='Review']");

    // The same identity on the command line, with no kubeconfig of a plane.
    let file = up.scratch.path.join("login");
    std::fs::write(up.scratch.path.join("token"), &developer.token).unwrap();
    Ran::of(
        pavane(&["login", &console.url, "--write"])
            .arg(&file)
            .arg("--token-file")
            .arg(up.scratch.path.join("token")),
    )
    .ok();
    let run = |arguments: &[&str]| Ran::of(pavane(arguments).env("KUBECONFIG", &file));
    let [component, workload, service] = scripted(
        "talker",
        "echo '<b>first</b>'; until test -e /tmp/go; do sleep 1; done; echo second; sleep 9999",
    );
    up.apply([
        with(component, "spec: {owner: {projectName: shop}}"),
        with(
            workload,
            "spec: {owner: {projectName: shop}, endpoints: null}",
        ),
        with(service, "spec: {owner: {projectName: shop}}"),
    ]);
    up.control.ready("Component/talker");
    browser.open(&format!(
        "{}/orgs/default/projects/shop/components/talker/logs",
        console.url
    ));
    browser.shows("//pre", &["<b>first</b>"]);
    run(&["exec", "talker", "--", "touch", "/tmp/go"]).ok();
    browser.shows("//pre", &["second"]);
    assert_eq!(run(&["logs", "talker", "--tail=1"]).ok(), "second\n");
    let local = sandbox::free_port().unwrap();
    let forward = [
        "port-forward".into(),
        "cart".into(),
        format!("{local}:8080"),
        format!("--kubeconfig={}", file.display()),
    ];
    let _forward = Child::spawn(
        &binaries().join("pavane"),
        forward,
        &[],
        &up.scratch.path.join("forward.log"),
    )
    .unwrap();
    becomes(
        || http(&format!("http://127.0.0.1:{local}/here"), None),
        Ok((200, " at /here".to_owned())),
    );

    let stranger = sign_in(&browser, &console, "stranger");
    browser.shows("//main", &["billing"]);
    assert!(!browser.text().contains("shop"));
    for path in [
        page,
        "/orgs/default/do/restart?project=shop&component=cart&environment=staging",
    ] {
        browser.open(&format!("{}{path}", console.url));
        browser.shows("//h1", &["Not Found"]);
    }
    for (method, path) in [
        ("GET", page),
        ("POST", &format!("{page}/environments/staging/restart")),
        (
            "POST",
            "/orgs/default/promotions/shop-cart-production-1/approve",
        ),
    ] {
        assert_eq!(stranger.call(method, path, Value::Null)["status"], 404);
    }
    assert!(!up.control.has("ServiceBinding/shop-cart-production"));

    sign_in(&browser, &console, "approver");
    browser.shows(
        "//main",
        &["Waiting for your approval", "oidc:developer@example.test"],
    );
    browser.click("Review");
    browser.shows("//pre", &[FIXTURE]);
    browser.click("Approve");
    browser.shows(
        "//main",
        &["Succeeded", "Approved by oidc:approver@example.test"],
    );
    assert_has(
        up.gateway
            .curl(&address(&up.control, "ServiceBinding/shop-cart-production")),
        &[" at /"],
    );
}

#[test]
fn a_search_reads_the_whole_log_a_cut_leads_on_and_a_command_runs_from_its_page() {
    let Some(up) = shared().filter(|_| can_browse()) else {
        return;
    };
    let control = up.add_plain_organization("verbose");
    control.apply_all(scripted(
        "talker",
        r"printf '\033[31mERROR\033[0m of note\n'; seq 600; exec httpd -f -p 8080",
    ));
    control.ready("Component/talker");
    let console = Console::of(&up.root);
    let browser = Browser::start();
    browser.sign_in(&console);
    browser.open(&format!(
        "{}/orgs/verbose/projects/default/components/talker/logs",
        console.url
    ));
    browser.shows("//main", &["Only the last 500 lines", "\n600\n"]);
    browser.fill("search", "error");
    browser
        .run("document.querySelector('pre').textContent = ''")
        .unwrap();
    browser.shows("//pre", &["600"]);
    assert_eq!(browser.value("search"), "error");
    browser.click("Show earlier lines");
    browser.shows("//pre", &["ERROR of note\n1\n", "600"]);
    browser.fill("search", "error");
    browser.click("Search");
    browser.shows("//pre[not(contains(., '600'))]", &["ERROR of note"]);

    browser.click("Processes");
    browser.click("Run a command");
    browser.fill("command", "sh -c 'echo the answer is $((6 * 7))'");
    browser.click("Run");
    browser.shows("//main", &["the answer is 42"]);
}
