//! No page says that all is well when it is not.

use super::{CART, stage};
use crate::prelude::*;

#[test]
fn a_page_catches_up_under_a_selection_and_says_when_its_server_is_gone() {
    let visit = visit!();
    visit.deploy("cart:1");
    let port = sandbox::free_port().unwrap();
    let (server, console) = visit.lab.further_console(port, &[]);
    visit.sign_in(&console);
    visit.open(&format!("{}/orgs/{}{CART}", console.url, visit.lab.org));
    visit
        .run("getSelection().selectAllChildren(document.querySelector('h1'))")
        .unwrap();
    visit.lab.apply([workload("cart", "fail-crash")]);
    visit.shows(&stage("development"), &["Failing"]);
    assert_eq!(
        visit.run("return getSelection().toString()").unwrap(),
        "cart"
    );

    drop(server);
    visit.shows("//*[@id='connection'][not(@hidden)]", &["Disconnected"]);
    visit.deploy("cart:2");
    let _server = visit.lab.further_console(port, &[]);
    visit.shows(&stage("development"), &["Ready", "cart:2"]);
    visit.lacks("//*[@id='connection'][not(@hidden)]");
}

#[test]
fn a_freeze_that_begins_by_the_clock_shows_without_a_reload() {
    let visit = visit!();
    visit.deploy("cart:1");
    let from = api_types::now().0 + std::time::Duration::from_secs(8);
    let freezes = json!([{ "from": from.strftime("%FT%TZ").to_string(), "until": "2999-01-01" }, { "cron": "0 18 * * 5", "duration": "1m" }]);
    visit.lab.control.patch(
        "Environment/staging",
        json!({ "spec": { "freezes": freezes } }),
    );
    visit.go(CART);
    visit.shows(&stage("staging"), &["frozen until 2999"]);
    visit.click("Platform");
    visit.shows("//main", &["In force", "Friday"]);
}

#[test]
fn what_runs_on_a_plane_that_does_not_answer_is_unknown() {
    let visit = visit!();
    let proxy = Proxy::start(&visit.lab);
    proxy.carry(&visit.lab, "DataPlane/default");
    visit
        .lab
        .control
        .reports("DataPlane/default", "PlaneReachable", &[&proxy.server]);
    visit.deploy("cart:1");
    visit.go(CART);
    proxy.set(Link::Silent);
    visit.shows(&stage("development"), &["Unknown", "DataPlane"]);
    visit.click("Platform");
    visit.shows("//tr[th[contains(., 'staging')]]", &["Unknown"]);
    proxy.set(Link::Sound);
    visit.go(CART);
    visit.shows(&stage("development"), &["Ready"]);
}

#[test]
fn a_missing_pipeline_and_a_conflict_are_failing_with_their_cause() {
    let visit = visit!();
    let lab = &visit.lab;
    visit.deploy("cart:1");
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    lab.apply([pipeline(&[("staging", "production")])]);
    lab.control
        .reports("Service/cart", "FirstEnvironmentChanged", &[]);
    lab.control.remove("ServiceBinding/cart");
    lab.control.reports("Service/cart", "BindingConflict", &[]);
    lab.unchecked().apply(&ours(
        "Project",
        "lost",
        json!({ "deploymentPipelineRef": "nowhere" }),
    ));
    lab.unchecked().apply_all(
        service("stray", "stray:1").map(|one| with(one, "spec: {owner: {projectName: lost}}")),
    );
    visit.go("");
    visit.shows("//*[@aria-label='Failing']//tr[th='stray']", &["nowhere"]);
    visit.shows(
        "//*[@aria-label='Failing']//tr[th='cart']",
        &["staging", "cart-staging"],
    );
    visit.shows("//a[h2='lost']", &["No pipeline", "1 Failing"]);
}

#[test]
fn what_is_scaled_to_nothing_is_stopped_and_has_no_link() {
    let visit = visit!();
    visit.go("/projects/default");
    visit.begin("New component", &[("name", "cart"), ("image", "cart:1")]);
    visit.click("public");
    visit.press();
    visit.shows(&stage("development"), &["Ready", "1 of 1 pods ready"]);
    visit.shows("count(//a[@class='address'])", &["1"]);
    visit.submit("Scale", &[("replicas", "0")]);
    visit.shows(&stage("development"), &["Stopped", "0 of 0 pods"]);
    visit.lacks("//a[@class='address']");
    assert_has(visit.lab.pavane(&["status"]).ok(), &["Stopped"]);
}

#[test]
fn an_approved_promotion_says_what_it_waits_for_and_can_be_withdrawn_or_let_through() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.lab.control.patch("Environment/staging", yaml(FROZEN));
    let approve = |name: &str| {
        visit.ask(name);
        visit.go("/promotions");
        visit.submit("Review", &[("reason", "it is tested")]);
        visit.shows(
            "//main",
            &[
                "Waits for a freeze",
                "until 2999",
                "Approved by",
                "it is tested",
            ],
        );
    };
    approve("first");
    visit.submit("Withdraw", &[]);
    visit.shows("//li[.//h3[contains(., 'first')]]", &["Rejected"]);
    approve("second");
    assert!(!visit.lab.control.has("ServiceBinding/cart-staging"));
    visit.submit("Go through the freeze", &[("reason", "an outage")]);
    visit.shows(
        "//li[.//h3[contains(., 'second')]]",
        &["Succeeded", "an outage"],
    );
}

#[test]
fn a_cancelled_build_keeps_its_row_and_its_name_and_a_double_click_starts_one() {
    let visit = visit!();
    visit.go("/projects/default");
    visit.submit(
        "New component",
        &[("name", "cart"), ("repo", "https://git.example/hold-build")],
    );
    visit.click("Builds");
    visit.click("cart-build-1");
    visit.submit("Cancel the build", &[]);
    visit.shows("//tr[th='cart-build-1']", &["Cancelled"]);
    visit.begin("Start a build", &[]);
    visit.run("const button = document.querySelector('main button'); button.click(); setTimeout(() => button.click())").unwrap();
    visit.shows("//main", &["cart-build-2"]);
    assert_eq!(
        visit.lab.control.names(&["Build"]),
        ["Build/cart-build-1", "Build/cart-build-2"]
    );
}

#[test]
fn signing_out_in_a_tab_of_an_earlier_sign_in_signs_out() {
    let visit = visit!();
    let console = crate::rest::member(&visit.lab, "other", "default", "viewer");
    visit.go("");
    // As a second tab would, while this one keeps its page.
    let again = format!(
        "return fetch('/login', {{method: 'POST', body: new URLSearchParams({{token: {}}})}}).then(answer => answer.ok)",
        json!(console.token)
    );
    assert_eq!(visit.run(&again).unwrap(), true);
    visit.click("Sign out");
    visit.lacks("//button[.='Sign out']");
    visit.go("");
    visit.shows("count(//form[@id='sign-in'])", &["1"]);
}

#[test]
fn an_unknown_address_keeps_the_navigation_and_a_search_ignores_case() {
    let visit = visit!();
    visit
        .lab
        .apply((0..11).map(|number| component(&format!("part-{number}"), "Service")));
    visit.go("/nothing/here");
    visit.shows("//nav[@aria-label='Main']", &["Promotions"]);
    visit.go("/projects/default?search=PART-10");
    visit.shows("//tbody", &["part-10"]);
    visit.lacks("//th[contains(., 'part-2')]");
    visit.fill("search", "other");
    visit.click("Search");
    visit.shows("//main", &["No match"]);
}
