//! Sessions, on two replicas of `api-server`. `tests/tools/sign_in.rs` has those with a real provider.

use api_server::sessions::{Sessions, code_of};

use crate::prelude::*;

/// The cookie, unless the sign-in is refused.
fn sign_in(console: &Console, form: &str, cookie: &str) -> Option<String> {
    let answer = console.send("POST", "/login", &[("cookie", cookie)], form);
    let cookie = answer.headers().get("set-cookie")?.to_str().unwrap();
    Some(cookie.split(';').next().unwrap().into())
}

#[test]
fn signing_out_ends_each_copy_of_the_cookie_and_its_command_line_on_every_replica() {
    let lab = Lab::shared();
    let first = lab.console();
    let (_replica, second) = lab.further_console(sandbox::free_port().unwrap(), &[]);
    let form = format!("token={}", first.token);
    let earlier = sign_in(&first, &form, "").unwrap();
    let cookie = sign_in(&first, &form, &earlier).unwrap();
    let bare = format!("pavane-session={}", first.token);
    assert_eq!(
        [&cookie, &earlier, &bare].map(|cookie| second.status_with_cookie(cookie)),
        [200, 303, 303]
    );

    let headers = [("cookie", &*cookie)];
    let page = first
        .send("GET", "/device", &headers, "")
        .body_mut()
        .read_to_string()
        .unwrap();
    let csrf = page
        .split("name=\"csrf\" value=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let file = lab.platform.folder.path.join(format!("{}.login", lab.org));
    second.login_by_code(&file, |code| {
        let enter = |form: String| {
            first
                .send("POST", "/device", &headers, &form)
                .status()
                .as_u16()
        };
        assert_eq!(enter(format!("code={code}")), 403);
        assert_eq!(enter(format!("csrf={csrf}&code=../other")), 400);
        assert_eq!(
            enter(format!("csrf={csrf}&code=+{}", code.to_lowercase())),
            200
        );
        // The code is no secret, and lets nobody else in.
        assert_eq!(
            first
                .send("POST", "/login/redeem", &[], &format!("secret={code}"))
                .status(),
            401
        );
    });
    let status = || Ran::of(pavane(&["-n", &lab.org, "status"]).env("KUBECONFIG", &file));
    status().ok();

    let sign_out = |site| {
        first
            .send(
                "POST",
                "/logout",
                &[headers[0], ("sec-fetch-site", site)],
                "",
            )
            .status()
    };
    assert_eq!(sign_out("cross-site"), 403);
    assert_eq!(second.status_with_cookie(&cookie), 200);
    assert_eq!(sign_out("same-origin"), 303);
    assert_eq!(second.status_with_cookie(&cookie), 303);
    let copy = second.with_token(cookie.split_once('=').unwrap().1);
    assert_eq!(
        copy.call(
            "POST",
            &format!("/orgs/{}/projects", lab.org),
            yaml("name: p")
        )["status"],
        401
    );
    status().fails(&["sign in again"]);
}

#[test]
fn a_code_works_once_and_a_session_ends_with_its_lifetime() {
    let lab = Lab::shared();
    let (_replica, console) =
        lab.further_console(sandbox::free_port().unwrap(), &["--session-lifetime=1s"]);
    let system = lab.control.within("pavane-system");
    let sessions = Sessions::new(
        system.cluster.client.clone(),
        "pavane-system",
        std::time::Duration::from_secs(600),
    );
    block_on(sessions.allow(&code_of(&lab.org), &console.token)).unwrap();
    let form = format!("code={}", lab.org);
    let cookie = sign_in(&console, &form, "").unwrap();
    assert_eq!(sign_in(&console, &form, ""), None);
    becomes(|| console.status_with_cookie(&cookie), 303);

    // The next sign-in clears it away.
    let stored = format!(
        "Secret/session-{}",
        names::digest(cookie.split_once('=').unwrap().1, 64)
    );
    sign_in(&console, &format!("token={}", console.token), "").unwrap();
    system.await_gone(&stored);
}
