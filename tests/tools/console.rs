//! The console and the REST API under other people's checkers, with simulated pods.

use std::{path::PathBuf, process::Command};

use pavane::dev::Platform;
use serde_json::{Value, json};
use tests::{browser::Browser, objects::*, *};

const COMPONENT: &str = "/orgs/default/projects/default/components";

/// The example, with something of everything that a page shows.
fn busy_platform() -> Lab {
    let platform = block_on(Platform::start(&Default::default())).unwrap();
    let lab = Lab::on(platform.into(), "default", false);
    let shop = lab.example("shop");
    lab.apply(shop.clone());
    lab.all_ready(&shop);
    lab.apply([
        pipeline_with("requiresApproval: false", "requiresApproval: true"),
        resource("db", "className: postgres"),
    ]);
    lab.apply(service_with(
        "ledger",
        "shop/ledger:2.4.1",
        &format!(
            "{}, env: [{{key: MODE, value: strict}}]",
            connection_to("db")
        ),
    ));
    lab.control.ready("Component/ledger");
    lab.pavane(&["backup", "create", "db", "--env=development"])
        .ok();
    lab.pavane(&["request", "--to=staging"]).ok();
    lab.pavane(&["request", "orders", "stock", "--to=production"])
        .ok();
    let console = lab.console();
    lab.pavane(&["secret", "set", "payments", "token=t"]).ok();
    console.data(
        "POST",
        "/orgs/default/projects/default/init",
        yaml("{name: mailer, type: worker, image: fail-crash}"),
    );
    console.data(
        "POST",
        "/orgs/default/projects",
        yaml("{name: search, displayName: Search, description: Finds what is in the shop}"),
    );
    console.data(
        "POST",
        "/orgs/default/projects/search/init",
        yaml("{name: indexer, repo: 'https://git.test/indexer.git'}"),
    );
    lab.control
        .reports("Component/mailer", "ResourceHealthDegraded", &[]);
    lab
}

fn signed_in(lab: &Lab) -> Browser {
    let browser = Browser::start();
    browser.open(&lab.platform.sign_in_link);
    browser.shows("//h1", &["Projects"]);
    browser
}

fn look(browser: &Browser, scheme: &str, [width, height]: [u32; 2]) {
    browser.command(
        "Emulation.setEmulatedMedia",
        json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
    );
    browser.command(
        "Emulation.setDeviceMetricsOverride",
        json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false }),
    );
}

/// It leaves a picture of each in `dist/console`.
#[test]
fn axe_finds_no_fault_on_any_page_and_none_is_wider_than_a_phone() {
    let axe = std::fs::read_to_string(std::env::var("AXE").expect("AXE names axe.min.js")).unwrap();
    let pictures: PathBuf = repository("dist/console");
    std::fs::create_dir_all(&pictures).unwrap();
    let lab = busy_platform();
    let browser = signed_in(&lab);
    lab.apply(service(
        "a-component-with-a-name-that-goes-on-and-on-and-on",
        "shop/an-image-with-a-name-that-goes-on-and-on:1.0.0-rc.1",
    ));
    let stores = Stores::of(&lab.control);
    *stores.volume.lock() = Some(0.95);
    lab.apply([settings(
        "orders",
        "development",
        "application: {alerts: {errors: {errorRate: 1}}}",
    )]);
    lab.control.one("Alert", "openchoreo.dev/component=orders");
    let indexer = "/orgs/default/projects/search/components/indexer";
    let pages = [
        ("login", "/login".into()),
        ("account", "/token".into()),
        ("device", "/device".into()),
        ("organizations", "/?all=true".into()),
        ("missing", "/nothing".into()),
        ("home", "/orgs/default".into()),
        ("project", "/orgs/default/projects/default".into()),
        ("component", format!("{COMPONENT}/orders")),
        ("failing", format!("{COMPONENT}/mailer")),
        ("logs", format!("{COMPONENT}/orders/logs?live=true")),
        ("stored-logs", format!("{COMPONENT}/orders/logs")),
        ("metrics", format!("{COMPONENT}/orders/metrics")),
        ("top", "/orgs/default/projects/default/metrics".into()),
        ("audit", "/orgs/default/audit".into()),
        ("timeline", format!("{COMPONENT}/orders/audit")),
        ("configuration", format!("{COMPONENT}/ledger/configuration")),
        ("builds", format!("{indexer}/builds")),
        ("processes", format!("{COMPONENT}/orders/processes")),
        ("history", format!("{COMPONENT}/orders/history")),
        ("compare", format!("{COMPONENT}/orders/compare")),
        ("settings", format!("{COMPONENT}/ledger/settings")),
        (
            "resources",
            "/orgs/default/projects/default/resources".into(),
        ),
        ("secrets", "/orgs/default/projects/default/secrets".into()),
        ("access", "/orgs/default/projects/default/access".into()),
        (
            "secret",
            "/orgs/default/do/set_secret_key?project=default".into(),
        ),
        (
            "reject",
            "/orgs/default/do/reject?name=default-production-1".into(),
        ),
        ("build", format!("{indexer}/builds/search-indexer-build-1")),
        ("backups", "/orgs/default/projects/default/backups".into()),
        ("promotions", "/orgs/default/promotions".into()),
        ("platform", "/orgs/default/platform".into()),
        (
            "new",
            "/orgs/default/do/init_component?project=default".into(),
        ),
        (
            "approve",
            "/orgs/default/do/approve?name=default-production-1".into(),
        ),
    ];
    let check = format!(
        "{axe}; return axe.run().then(found => found.violations.map(fault => `${{fault.impact}} ${{fault.id}} ${{fault.nodes[0].html}}`)
            .concat(document.documentElement.scrollWidth > innerWidth ? ['too wide'] : []))"
    );
    let mut faults = Vec::new();
    for (scheme, size) in [
        ("light", [1440, 900]),
        ("dark", [1024, 768]),
        ("light", [390, 844]),
    ] {
        look(&browser, scheme, size);
        for (name, path) in &pages {
            browser.open(&format!("{}{path}", lab.console().url));
            assert_eq!(
                browser.text().contains("Not Found"),
                *name == "missing",
                "{name}"
            );
            browser.screenshot(&pictures.join(format!("{name}-{scheme}-{}.png", size[0])));
            faults.extend(
                items(&browser.run(&check).unwrap())
                    .iter()
                    .map(|fault| format!("{name}, {scheme}, {size:?}: {fault}")),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn schemathesis_finds_no_failure_of_the_server_and_no_answer_outside_the_document() {
    let lab = busy_platform();
    let console = lab.console();
    let names = "[parameters]\n'path.org' = 'default'\n'path.project' = 'default'\n'path.component' = 'orders'\n'path.environment' = 'development'\n";
    std::fs::write(lab.platform.folder.path.join("schemathesis.toml"), names).unwrap();
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth";
    let mut run = Command::new("schemathesis");
    run.args([
        "run",
        &format!("{}/api/v1/openapi.json", console.url),
        "--checks",
        checks,
        "--seed=1",
        "--max-examples=20",
    ]);
    // A stream has no end, and a plane with a made-up address would be called.
    run.args([
        "--phases=coverage,fuzzing",
        "--exclude-operation-id=follow_changes",
        "--exclude-operation-id=create_data_plane",
    ]);
    run.args([
        "--header",
        &format!("Authorization: Bearer {}", console.token),
    ])
    .env("no_proxy", "*");
    println!(
        "{}",
        Ran::of(run.current_dir(&lab.platform.folder.path)).ok()
    );
    assert_eq!(console.call("GET", "/orgs", Value::Null)["status"], 200);
}

#[test]
fn screenshot() {
    let lab = busy_platform();
    let browser = signed_in(&lab);
    look(&browser, "light", [1280, 900]);
    browser.click_on("//a[h2='default']");
    browser.shows("//main", &["storefront", "Connections"]);
    browser.screenshot(&repository("docs/console.png"));
}

#[test]
fn the_official_mcp_client_is_answered_in_each_of_its_modes_and_over_both_transports() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let console = lab.console();
    let mut client = std::process::Command::new("python");
    client.arg(repository("tests/tools/mcp_client.py"));
    client.args([
        format!("{}/api/v1/orgs/{}/mcp", console.url, lab.org),
        console.token,
    ]);
    client
        .arg(binaries().join("pavane"))
        .args(["mcp", "-n", &lab.org]);
    let printed = Ran::of(client.env("KUBECONFIG", &lab.platform.kubeconfigs[0])).ok();
    let versions = Vec::from_iter(printed.lines().map(|line| {
        assert_has(line, &["Workload"]);
        serde_json::from_str::<Value>(line).unwrap()["version"] == "2026-07-28"
    }));
    assert_eq!(versions, [false, false, true, true, true, true]);
}
