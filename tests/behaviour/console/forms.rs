//! A form does what it accepts, and refuses at once what would fail later.

use super::{ALERT, CART, stage};
use crate::prelude::*;

#[test]
fn deploying_what_was_rolled_back_starts_from_what_runs_and_lifts_the_pin() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.deploy("cart:2");
    visit
        .lab
        .pavane(&["rollback", "cart", "--env=development"])
        .ok();
    visit.runs("cart:1");
    visit.go(CART);
    visit.begin("Deploy an image", &[("image", "cart:2")]);
    visit.press();
    visit.shows("//del[contains(., 'image')]", &["cart:1"]);
    visit.press();
    visit.runs("cart:2");
}

#[test]
fn scale_opens_with_the_number_that_holds_and_a_first_press_says_that_nothing_is_saved() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.go(CART);
    visit.submit("Scale", &[("replicas", "2")]);
    visit.shows(&stage("development"), &["2 of 2 pods"]);
    visit.begin("Scale", &[]);
    assert_eq!(visit.value("replicas"), "2");
    visit.fill("replicas", "3");
    visit.click("Show the difference");
    visit.shows("//main", &["Nothing is saved yet"]);
    visit.press();
    visit.shows(&stage("development"), &["3 of 3 pods"]);
}

#[test]
fn a_task_is_not_scaled() {
    let visit = visit!();
    let task = yaml("{name: cart, type: task, image: 'cart:1'}");
    visit.lab.console().data(
        "POST",
        &format!("/orgs/{}/projects/default/init", visit.lab.org),
        task,
    );
    visit.go(CART);
    visit.shows(&stage("development"), &["Ready"]);
    visit.lacks("//a[.='Scale']");
    visit.go("/do/scale?project=default&component=cart&environment=development&replicas=2");
    visit.press();
    visit.shows(ALERT, &["runs on a schedule"]);
}

#[test]
fn a_slip_is_refused_under_its_fields_label() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit
        .lab
        .apply([triggered("cart", "https://git.example/cart", "{}")]);
    for (form, field, typed, label) in [
        ("set_image?", "image", "nginx:1.27 ", "Image"),
        ("set_image?", "image", "docker pull nginx", "Image"),
        (
            "init_component?name=new&",
            "image",
            "docker pull nginx",
            "Image",
        ),
        ("init_component?name=new&", "repo", "git clone it", "Repo"),
        (
            "create_project?name=new&deploymentPipeline=nowhere&",
            "description",
            "",
            "Deployment pipeline",
        ),
        (
            "create_project?name=new&",
            "displayName",
            "   ",
            "Display name",
        ),
        ("set_variable?", "key", "TRAIL ", "Key"),
        ("build?", "commit", "main", "Commit"),
        ("build?", "commit", "v1.2", "Commit"),
        ("scale?", "replicas", "99999999999", "Replicas"),
    ] {
        visit.go(&format!(
            "/do/{form}project=default&component=cart&environment=development"
        ));
        visit.fill(field, typed);
        visit.press();
        visit.shows(ALERT, &[&format!("{label}: ")]);
        visit.lacks("//*[@role='alert'][contains(., 'u16') or contains(., 'i32') or contains(., 'webhook')]");
        assert_eq!(visit.value(field), typed);
    }
}

#[test]
fn a_component_with_a_wrong_repository_can_be_mended_or_deleted() {
    let visit = visit!();
    visit.go("/projects/default");
    visit.submit(
        "New component",
        &[("name", "cart"), ("repo", "https://git.example/fail-build")],
    );
    visit.shows(&stage("development"), &["Failing"]);
    visit.click("Builds");
    visit.begin("Set the repository", &[]);
    assert_eq!(visit.value("url"), "https://git.example/fail-build");
    visit.click("Back");
    visit.submit(
        "Set the repository",
        &[("url", "https://git.example/cart"), ("branch", "master")],
    );
    visit.submit("Start a build", &[]);
    assert_eq!(
        visit.lab.control.ready("Build/cart-build-2")["spec"]["repository"]["revision"]["branch"],
        "master"
    );
    visit.click("Settings");
    visit.begin("Delete the component", &[("confirm", "card")]);
    visit.press();
    visit.shows(ALERT, &["Confirm: "]);
    visit.fill("confirm", "cart");
    visit.press();
    visit.shows("//main", &["No component yet"]);
}

#[test]
fn a_variable_can_be_renamed_empty_starred_or_long() {
    let visit = visit!();
    visit.deploy("cart:1");
    let has = |name: &str, value: &str| {
        becomes(|| visit.lab.variable("cart", name)["value"].take(), value)
    };
    let long = "x".repeat(8000);
    let call = format!(
        "/orgs/{}{CART}/environments/development/variables",
        visit.lab.org
    );
    visit
        .lab
        .console()
        .data("POST", &call, json!({ "key": "OLD", "value": long }));
    has("OLD", &long);
    visit.go(&format!("{CART}/configuration"));
    visit.submit("Edit", &[("key", "NEW")]);
    has("NEW", &long);
    visit.lacks("//th[.='OLD']");
    visit.submit("Edit", &[("value", "a***b")]);
    has("NEW", "a***b");
    visit.submit("Edit", &[("value", "")]);
    visit.lacks("//code[.='a***b']");
    visit.shows("//tbody", &["NEW"]);
    visit.submit("Remove", &[]);
    visit.lacks("//th[.='NEW']");
}

#[test]
fn one_projects_names_do_not_block_anothers() {
    let visit = visit!();
    let console = visit.lab.console();
    let projects = format!("/orgs/{}/projects", visit.lab.org);
    for (project, component) in [
        ("default", "blog"),
        ("blog", "web"),
        ("billing", "eu-api"),
        ("billing-eu", "api"),
    ] {
        console.call("POST", &projects, json!({ "name": project }));
        visit.go(&format!("/projects/{project}"));
        visit.submit("New component", &[("name", component), ("image", "app:1")]);
        visit.shows(&stage("development"), &["Ready"]);
        if project == "default" {
            visit.lab.pavane(&["request", "blog", "--to=staging"]).ok();
        } else {
            visit.go(&format!("/projects/{project}"));
            visit.submit("Promote all to staging", &[]);
        }
        visit.go(&format!("/projects/{project}/components/{component}"));
        visit.shows(&stage("staging"), &["Ready"]);
    }
}

#[test]
fn what_was_typed_outlives_the_end_of_a_session() {
    let visit = visit!();
    visit.go("");
    visit.begin(
        "New project",
        &[("name", "shop"), ("description", "a long thought")],
    );
    visit.command("Network.clearBrowserCookies", json!({}));
    visit.press();
    visit.enter_token(&visit.lab.console());
    becomes(|| visit.value("description"), "a long thought");
}

#[test]
fn the_form_for_a_new_component_asks_for_its_types_parameters() {
    let visit = visit!();
    visit.go("/do/init_component?project=default");
    visit.fill("name", "once");
    visit.choose("type", "job/one-off-job");
    visit.fill("image", "app:1");
    visit.press();
    assert_eq!(visit.value("parameters.timeoutSeconds"), "3600");
    visit.fill("parameters.retries", "101");
    visit.press();
    visit.shows(ALERT, &["Parameters: retries: it must be at most 100"]);
    visit.fill("parameters.retries", "2");
    visit.press();
    visit.shows(&stage("development"), &["Ready"]);
    assert_eq!(
        visit.lab.data.one("Job", "component-name=once")["spec"]["backoffLimit"],
        2
    );
}
