//! What a pod really gets, and what it prints.

use crate::prelude::*;

const TYPED: &str = "pa$$word $(CURRENCY)";

#[test]
fn typed_text_reaches_the_pod_as_it_is_and_env_shows_what_the_pod_gets() {
    let Some(up) = shared() else { return };
    let mut all = scripted("typed", "exec httpd -f -p 8080");
    let stated =
        json!([{ "key": "CURRENCY", "value": "EUR" }, { "key": "MANIFEST", "value": TYPED }]);
    all[1]["spec"]["containers"]["main"]["env"] = stated;
    up.apply(all);
    up.control.ready("Component/typed");
    let path = "/orgs/default/projects/default/components/typed/environments/development/variables";
    Console::of(&up.root).data("POST", path, json!({ "key": "FORM", "value": TYPED }));

    let printed = || {
        up.pavane(&[
            "exec",
            "typed",
            "--",
            "sh",
            "-c",
            "echo \"$FORM|$MANIFEST\"",
        ])
        .out
    };
    becomes(printed, format!("{TYPED}|pa$word EUR\n"));
    let shown = up.pavane(&["env", "typed", "-ojson"]).json();
    let value = |name: &str| {
        &items(&shown)
            .iter()
            .find(|variable| variable["name"] == name)
            .unwrap()["value"]
    };
    assert_eq!([value("FORM"), value("MANIFEST")], [TYPED, "pa$word EUR"]);
    assert_eq!(
        up.pavane(&["run", "typed", "--", "echo", TYPED]).ok(),
        format!("{TYPED}\n")
    );
}
