//! A real Chromium, through WebDriver. It resolves no name but those of loopback.

use std::{path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{Child, Folder};
use serde_json::{Value, json};

use crate::{Console, eventually, text};

/// Whether this machine has ChromeDriver. In CI it must.
pub fn can_browse() -> bool {
    let is_there = Command::new("chromedriver")
        .arg("--version")
        .output()
        .is_ok();
    assert!(
        is_there || std::env::var_os("CI").is_none(),
        "chromedriver is missing"
    );
    if !is_there {
        eprintln!("skipped: chromedriver is not on PATH");
    }
    is_there
}

pub struct Browser {
    session: String,
    _driver: Child,
    _folder: Folder,
}

/// The error is the driver's message.
fn post(url: &str, body: Value) -> Result<Value, String> {
    let agent = sandbox::http::agent()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .new_agent();
    let answer = agent
        .post(url)
        .send(body.to_string())
        .and_then(|mut answer| answer.body_mut().read_to_vec());
    let value = serde_json::from_slice::<Value>(&answer.map_err(|error| error.to_string())?)
        .unwrap()["value"]
        .take();
    if value["error"].is_string() {
        Err(text(&value["message"]).into())
    } else {
        Ok(value)
    }
}

impl Browser {
    pub fn start() -> Self {
        let folder = Folder::open(None).unwrap();
        let port = sandbox::free_port().unwrap();
        let driver = Child::spawn(
            Path::new("chromedriver"),
            [format!("--port={port}")],
            &[],
            &folder.path.join("log"),
        )
        .unwrap();
        let profile = format!("--user-data-dir={}", folder.path.join("profile").display());
        let names =
            "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
        let flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--window-size=1280,900",
            names,
            &profile,
        ];
        let wanted =
            json!({ "acceptInsecureCerts": true, "goog:chromeOptions": { "args": flags } });
        let url = format!("http://127.0.0.1:{port}/session");
        let begun = eventually(|| post(&url, json!({ "capabilities": { "alwaysMatch": wanted } })));
        Self {
            session: format!("{url}/{}", text(&begun["sessionId"])),
            _driver: driver,
            _folder: folder,
        }
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, String> {
        post(&format!("{}/{path}", self.session), body)
    }

    pub fn open(&self, url: &str) {
        self.call("url", json!({ "url": url })).unwrap();
    }

    /// With the console's token.
    pub fn sign_in(&self, console: &Console) {
        self.open(&format!("{}/login", console.url));
        self.enter_token(console);
    }

    /// On the page for signing in.
    pub fn enter_token(&self, console: &Console) {
        self.run(&format!(
            "document.querySelector('[name=token]').value = {}",
            json!(console.token)
        ))
        .unwrap();
        self.click_on("//form[@id='sign-in']//button");
        self.shows("//header", &["Sign out"]);
    }

    /// The body of a function, which may give a promise.
    pub fn run(&self, script: &str) -> Result<Value, String> {
        self.call("execute/sync", json!({ "script": script, "args": [] }))
    }

    /// A command of Chromium's own protocol.
    pub fn command(&self, name: &str, params: Value) -> Value {
        self.call("goog/cdp/execute", json!({ "cmd": name, "params": params }))
            .unwrap()
    }

    pub fn text(&self) -> String {
        self.run("return document.body.innerText")
            .map_or_else(|error| error, |found| text(&found).into())
    }

    /// Waits until what an XPath finds has each of these.
    #[track_caller]
    pub fn shows(&self, place: &str, parts: &[&str]) {
        let script = format!(
            "return document.evaluate({}, document, null, XPathResult.STRING_TYPE).stringValue",
            json!(place)
        );
        eventually(|| {
            let found = self.run(&script)?;
            parts
                .iter()
                .all(|part| text(&found).contains(part))
                .then_some(())
                .ok_or_else(|| format!("{parts:?} in {}", self.text()))
        });
    }

    /// Waits until an XPath finds nothing.
    #[track_caller]
    pub fn lacks(&self, place: &str) {
        self.shows(&format!("string(count({place}) = 0)"), &["true"]);
    }

    /// What is in a field now.
    pub fn value(&self, name: &str) -> Value {
        self.run(&format!(
            "return document.getElementsByName({})[0].value",
            json!(name)
        ))
        .unwrap()
    }

    /// Tries until the element is there and takes it, since a page may replace it meanwhile.
    #[track_caller]
    fn act(&self, place: &str, actions: &[(&str, Value)]) {
        let attempt = || {
            let found = self.call("element", json!({ "using": "xpath", "value": place }))?;
            let id = found
                .as_object()
                .and_then(|found| found.values().next())
                .map(text)
                .unwrap_or_default();
            actions.iter().try_for_each(|(action, body)| {
                self.call(&format!("element/{id}/{action}"), body.clone())
                    .map(drop)
            })
        };
        eventually(|| {
            attempt().map_err(|error: String| format!("{place}: {error} in {}", self.text()))
        });
    }

    #[track_caller]
    pub fn click_on(&self, place: &str) {
        self.act(place, &[("click", json!({}))]);
    }

    /// The first link, button or option with these words.
    #[track_caller]
    pub fn click(&self, words: &str) {
        self.click_on(&format!(
            "//*[self::a or self::button or self::option][normalize-space()='{words}']"
        ));
    }

    #[track_caller]
    pub fn fill(&self, name: &str, value: &str) {
        self.act(
            &format!("//*[@name='{name}']"),
            &[("clear", json!({})), ("value", json!({ "text": value }))],
        );
    }

    pub fn choose(&self, name: &str, option: &str) {
        self.act(
            &format!("//select[@name='{name}']/option[.='{option}']"),
            &[("click", json!({}))],
        );
    }

    pub fn screenshot(&self, path: &Path) {
        let taken = self.command("Page.captureScreenshot", json!({}));
        std::fs::write(path, BASE64_STANDARD.decode(text(&taken["data"])).unwrap()).unwrap();
    }
}
