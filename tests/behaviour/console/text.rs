//! The console's pages, as text.

use crate::prelude::*;

const HOSTILE: &str = "\"'><script>alert(1)</script>";

#[test]
fn a_form_needs_its_token_keeps_what_was_typed_and_users_text_stays_text() {
    let lab = Lab::shared();
    let console = lab.console();
    let sign_in = |site: &str| {
        console.send(
            "POST",
            "/login",
            &[("sec-fetch-site", site)],
            &format!("token={}", console.token),
        )
    };
    assert_eq!(sign_in("cross-site").status(), 403);
    let cookie = sign_in("same-origin").headers()["set-cookie"]
        .to_str()
        .unwrap()
        .to_owned();
    assert_has(&cookie, &["HttpOnly", "SameSite=Lax"]);
    let send = |method: &str, path: &str, body: &str| {
        let mut answer = console.send(
            method,
            path,
            &[("cookie", cookie.split(';').next().unwrap())],
            body,
        );
        assert_has(
            answer.headers()["content-security-policy"]
                .to_str()
                .unwrap(),
            &["default-src 'none'; script-src 'self';"],
        );
        let page = answer.body_mut().read_to_string().unwrap();
        assert!(!page.contains("<script>"), "{page}");
        (answer.status().as_u16(), page)
    };
    let hidden = |page: &str, name: &str| {
        let value = page
            .split(&format!("name=\"{name}\" value=\""))
            .nth(1)
            .unwrap_or_else(|| panic!("{page}"));
        format!("{name}={}", value.split('"').next().unwrap())
    };
    let home = format!("/orgs/{}", lab.org);
    assert_eq!(
        console.send("GET", &home, &[], "").headers()["location"],
        format!("/login?next=%2Forgs%2F{}", lab.org)
    );
    assert_eq!(
        console
            .send("GET", "/login/callback?code=c&state=s", &[], "")
            .status(),
        401
    );
    assert_eq!(
        send(
            "POST",
            &format!("/api/v1{home}/projects"),
            "{\"name\": \"p\"}"
        )
        .0,
        401
    );

    let form = format!("{home}/do/create_project");
    let csrf = hidden(&send("GET", &form, "").1, "csrf");
    assert_eq!(send("POST", &form, "name=p&csrf=other").0, 403);
    let (status, page) = send(
        "POST",
        &form,
        &format!("{csrf}&name=Bad+Name&description={HOSTILE}"),
    );
    assert_eq!(status, 400);
    assert_has(
        page,
        &[
            "Name: &quot;Bad Name&quot; is not a name",
            "value=\"Bad Name\"",
            "aria-invalid",
            "&lt;script&gt;",
        ],
    );
    assert_eq!(
        send(
            "POST",
            &form,
            &format!("{csrf}&name=p&description={HOSTILE}")
        )
        .0,
        303
    );
    assert_has(send("GET", &home, "").1, &["&lt;script&gt;"]);

    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let form =
        format!("{home}/do/set_variable?project=default&component=cart&environment=development");
    let typed = format!("{csrf}&key=MOOD&value={HOSTILE}");
    let confirm = |page: &str| {
        send(
            "POST",
            &form,
            &format!("{typed}&{}&{}", hidden(page, "seen"), hidden(page, "shown")),
        )
    };
    let (_, shown) = send("POST", &form, &typed);
    assert_has(&shown, &["<ins>", "MOOD"]);
    console.data(
        "POST",
        &format!("{home}/projects/default/components/cart/environments/development/scale"),
        yaml("replicas: 3"),
    );
    let (status, again) = confirm(&shown);
    assert_eq!(status, 409);
    assert_has(
        &again,
        &[
            "has changed since you saw it",
            "replicas: 3",
            "&lt;script&gt;",
        ],
    );
    assert_eq!(confirm(&again).0, 303);
    assert_has(
        send(
            "GET",
            &format!("{home}/projects/default/components/cart/configuration"),
            "",
        )
        .1,
        &["MOOD", "&lt;script&gt;"],
    );
    assert_eq!(
        send("GET", &format!("{home}/projects/%3Cscript%3E"), "").0,
        404
    );
}
