//! A browser signs in through `oidc-provider`, with two replicas of `api-server`.

use std::path::{Path, PathBuf};

use pavane::dev::Platform;
use sandbox::Child;
use serde_json::json;
use tests::{browser::Browser, *};

/// The last of the provider's 200.
const GROUP: &str = "oidc:0b7e4c52-91aa-4d3e-8f60-000000000199";

struct Site {
    lab: Lab,
    issuer: String,
    log: PathBuf,
    consoles: [Console; 2],
    browser: Browser,
    _running: (Child, [Replica; 2]),
}

impl Site {
    fn start(method: &str, seconds: &str) -> Self {
        let platform = block_on(Platform::start(&Default::default())).unwrap();
        let lab = Lab::on(platform.into(), "default", false);
        lab.control.patch(
            "Project/default",
            json!({ "spec": { "access": [{ "role": "developer", "groups": [GROUP] }] } }),
        );
        let [port, first, second] = [(); 3].map(|()| sandbox::free_port().unwrap());
        let [issuer, site] = [port, first].map(|port| format!("http://127.0.0.1:{port}"));
        let log = lab.platform.folder.path.join("provider.log");
        let script = repository("tests/tools/provider.mjs");
        let library = std::env::var("OIDC_PROVIDER").expect("run just sign-in");
        let arguments = [
            script.to_str().unwrap(),
            &library,
            &port.to_string(),
            &site,
            method,
            seconds,
        ];
        let provider = Child::spawn(Path::new("node"), arguments, &[], &log).unwrap();
        eventually(|| http(&format!("{issuer}/become/up"), None));
        let flags = [
            &format!("--oidc-issuer={issuer}"),
            &format!("--public-url={site}"),
            "--oidc-client-id=pavane",
            "--oidc-client-secret=a b+c:d%",
        ];
        let [(one, first), (other, second)] =
            [first, second].map(|port| lab.further_console(port, &flags));
        Self {
            lab,
            issuer,
            log,
            consoles: [first, second],
            browser: Browser::start(),
            _running: (provider, [one, other]),
        }
    }

    fn sign_in(&self, user: &str) {
        let browser = &self.browser;
        browser.command("Network.clearBrowserCookies", json!({}));
        browser.open(&format!("{}/token", self.consoles[0].url));
        browser.click("Sign in with your identity provider");
        browser.fill("login", user);
        browser.fill("password", "any");
        browser.click("Sign-in");
        browser.click("Continue");
        // It gives a refresh token only when it is told to ask.
        browser.shows("//body", &["offline access"]);
        browser.click("Continue");
    }

    fn cookie(&self) -> String {
        let all = self.browser.command("Network.getCookies", json!({}));
        let own = items(&all["cookies"])
            .iter()
            .find(|cookie| cookie["name"] == "pavane-session");
        format!("pavane-session={}", text(&own.unwrap()["value"]))
    }

    fn renewals(&self) -> usize {
        std::fs::read_to_string(&self.log)
            .unwrap()
            .matches("granted refresh_token")
            .count()
    }

    fn provider_becomes(&self, state: &str) {
        http(&format!("{}/become/{state}", self.issuer), None).unwrap();
    }

    /// Eight requests at once, on both replicas.
    fn statuses(&self, cookie: &str) -> Vec<u16> {
        std::thread::scope(|scope| {
            let consoles = self.consoles.iter().cycle().take(8);
            let all = Vec::from_iter(
                consoles.map(|console| scope.spawn(|| console.status_with_cookie(cookie))),
            );
            all.into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        })
    }

    /// Every request must succeed meanwhile.
    fn await_renewals(&self, cookie: &str, count: usize) {
        let look = || {
            assert_eq!(self.statuses(cookie), [200; 8]);
            self.renewals() >= count
        };
        becomes(look, true);
    }
}

#[test]
fn a_browser_and_its_command_line_outlast_five_minute_tokens_until_it_signs_out() {
    let site = Site::start("client_secret_basic", "300");
    let (browser, url) = (&site.browser, &site.consoles[0].url);
    site.sign_in("developer");
    browser.shows("//main", &["oidc:developer@example.test", GROUP]);
    let file = site.lab.platform.folder.path.join("login");
    site.consoles[1].login_by_code(&file, |code| {
        browser.open(&format!("{url}/device?code={code}"));
        browser.click("Let it in");
    });
    let set_secret = || Ran::of(pavane(&["secret", "set", "db", "k=v"]).env("KUBECONFIG", &file));
    set_secret().ok();

    let cookie = site.cookie();
    site.await_renewals(&cookie, 1);
    browser.open(&format!("{url}/token"));
    browser.shows("//main", &["oidc:developer@example.test", GROUP]);
    set_secret().ok();
    assert_eq!(site.renewals(), 1);

    browser.click("Sign out");
    browser.shows("//h1", &["Sign in"]);
    assert_eq!(site.statuses(&cookie), [303; 8]);
    set_secret().fails(&["sign in again"]);
}

#[test]
fn a_session_follows_the_provider_and_outlasts_its_outage() {
    let site = Site::start("client_secret_post", "3");
    let browser = &site.browser;
    site.sign_in("unverified");
    browser.shows(
        "//*[@role='alert']",
        &["does not say that your email is verified"],
    );
    site.sign_in("developer");
    browser.shows("//main", &[GROUP]);
    let cookie = site.cookie();
    site.await_renewals(&cookie, 3);

    site.provider_becomes("down");
    becomes(|| site.statuses(&cookie), [503; 8]);
    site.provider_becomes("regrouped");
    browser.open(&format!("{}/token", site.consoles[0].url));
    browser.shows("//main", &["oidc:other"]);
    assert!(!browser.text().contains(GROUP));
    site.provider_becomes("dismissed");
    becomes(|| site.statuses(&cookie), [303; 8]);
}
