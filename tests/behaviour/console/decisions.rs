//! A page shows what it takes to decide, and offers only what can be done.

use super::{CART, FORM, stage};
use crate::{prelude::*, rest::member};

#[test]
fn each_revision_has_its_image_its_author_and_a_way_back() {
    let visit = visit!();
    for image in ["cart:1", "cart:2", "cart:3"] {
        visit.deploy(image);
    }
    visit.go(CART);
    visit.click("Roll back");
    visit.shows("//tr[td='cart:2']", &["UTC", "admin"]);
    visit.click_on("//tr[td='cart:1']//a");
    visit.shows("//ins[contains(., 'image')]", &["cart:1"]);
    visit.press();
    visit.runs("cart:1");
}

#[test]
fn a_request_shows_what_moves_and_gives_way_to_its_duplicate_and_to_a_rollback() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit.lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    visit.deploy("cart:2");
    visit.go("/projects/default");
    visit.begin("Promote all to staging", &[]);
    visit.shows(
        FORM,
        &["From development to staging", "cart: cart:1 → cart:2"],
    );
    visit.ask("first");
    visit.ask("second");
    visit.go("/promotions");
    visit.shows("//li[.//h3[contains(., 'first')]]", &["Superseded"]);
    visit.begin("Reject", &[]);
    visit.shows("//button[@class='danger']", &["Reject"]);
    visit.shows(FORM, &["asked by asker", "cart:1 → cart:2"]);
    visit.click("Back");
    visit
        .lab
        .pavane(&["rollback", "cart", "--env=development"])
        .ok();
    visit.shows(
        "//li[.//h3[contains(., 'second')]]",
        &["Superseded", "rolled back"],
    );
    visit.lacks("//a[.='Review']");
}

#[test]
fn a_promotion_is_undone_from_its_card() {
    let visit = visit!();
    for image in ["cart:1", "cart:2"] {
        visit.deploy(image);
        visit.lab.pavane(&["request", "--to=staging"]).ok();
    }
    visit.go("/promotions");
    visit.submit("Undo", &[]);
    visit.go(CART);
    visit.shows(&stage("staging"), &["Ready", "cart:1"]);
}

#[test]
fn a_canary_names_its_next_weight_and_an_abort_says_what_clears_it() {
    let visit = visit!();
    let steps = "application: {rollout: {canary: {steps: [{weight: 10}, {pause: manual}, {weight: 40}, {pause: manual}]}}}";
    visit.lab.apply([settings("cart", "development", steps)]);
    visit.deploy("cart:1");
    visit.lab.apply([workload("cart", "cart:2")]);
    visit.go(CART);
    visit.begin("Advance", &[]);
    visit.shows(FORM, &["cart:2 goes from 10% to 40%"]);
    visit.press();
    visit.shows("//progress/@value", &["40"]);
    visit.submit("Abort", &[]);
    visit.shows(
        &stage("development"),
        &["Earlier version serves", "This clears when", "Try again"],
    );

    visit.lab.apply([workload("cart", "fail-crash")]);
    visit.shows("//main", &["fail-crash", "Try again"]);
    visit
        .lab
        .control
        .reports("ServiceBinding/cart", "RolloutAborted", &["fail-crash"]);
    visit.lacks("//*[contains(@class, 'notice')][contains(., 'see its log')]");
    visit.lacks("//a[.='Advance']");
}

#[test]
fn a_viewer_is_offered_no_form() {
    let visit = visit!();
    visit.deploy("cart:1");
    let forms = "//main//a[contains(@href, '/do/')]";
    let pages = ["", "/processes", "/builds", "/configuration", "/settings"]
        .map(|tab| format!("{CART}{tab}"));
    let tabs =
        ["", "/resources", "/secrets", "/access"].map(|tab| format!("/projects/default{tab}"));
    let offered = || {
        Vec::from_iter(pages.iter().chain(&tabs).map(|page| {
            visit.go(page);
            visit.shows("count(//nav[@class='tabs'])", &["1"]);
            visit
                .run(&format!(
                    "return document.evaluate({}, document).iterateNext() !== null",
                    json!(forms)
                ))
                .unwrap()
        }))
    };
    assert_eq!(offered(), [true; 9]);
    visit.sign_in(&member(&visit.lab, "reader", "default", "viewer"));
    assert_eq!(offered(), [false; 9]);
}
