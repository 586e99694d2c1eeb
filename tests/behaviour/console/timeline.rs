//! The audit trail's pages, and those of a store that is away.

use super::*;

#[test]
fn the_timeline_says_who_changed_and_deleted_a_component() {
    let visit = visit!();
    visit.deploy("cart:1");
    visit
        .lab
        .control
        .apply(&role_for("<i>remover", "pavane-admin"));
    visit.deploy("cart:2");
    visit.go(CART);
    visit.click_on("//nav[@aria-label='Component']/a[.='Audit']");
    visit.shows("//table", &["admin", "Workload cart", "cart:1 → cart:2"]);

    let remover = visit.lab.user("<i>remover");
    for number in 0..50 {
        visit
            .lab
            .apply([group("noise", "key", &number.to_string())]);
    }
    eventually(|| remover.try_delete("Component/cart"));
    visit.lab.control.await_gone("Component/cart");
    visit.go("/audit");
    assert!(!visit.text().contains("Workload cart"));
    visit.click("Earlier entries");
    visit.shows("//table", &["Workload cart"]);
    visit.fill("component", "cart");
    visit.fill("user", "<i>remover");
    visit.click("Show");
    visit.shows("count(//tbody/tr)", &["1"]);
    visit.shows("//tbody", &["<i>remover", "Delete", "Component cart"]);
}

#[test]
fn a_store_that_is_away_is_said_to_be_so_and_the_pods_of_now_can_still_be_read() {
    let visit = visit!();
    visit.deploy("cart:1");
    let stores = Stores::of(&visit.lab.control);
    visit.go(&format!("{CART}/logs"));
    visit.shows("//*[@id='lines']", &["gone-1/main <b>stored</b>"]);
    stores.answer(Some((502, Value::Null)));
    for (page, store) in [("metrics", "Prometheus"), ("logs", "OpenSearch")] {
        visit.go(&format!("{CART}/{page}"));
        visit.shows(ALERT, &[store, "it answered 502"]);
    }
    visit.click("Only the pods of now");
    visit.shows("//h2", &["main"]);
}
