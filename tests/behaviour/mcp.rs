//! `pavane mcp`.

use crate::prelude::*;

#[test]
fn the_tools_read_and_write_only_when_allowed() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let placed = yaml("{project: default, component: cart, environment: development}");
    let writers = |mcp: &mut Mcp| {
        let tools = mcp.ask("tools/list", json!({}))["result"]["tools"].take();
        items(&tools)
            .iter()
            .filter(|tool| tool["annotations"]["readOnlyHint"] == false)
            .count()
    };
    let state = || lab.control.get("ServiceBinding/cart")["spec"]["releaseState"].take();

    let mut mcp = Mcp::start(&lab, &[]);
    assert_eq!(
        mcp.ask("initialize", yaml("protocolVersion: '2025-06-18'"))["result"]["protocolVersion"],
        "2025-06-18"
    );
    mcp.send(r#"{"method": "notifications/initialized"}"#);
    mcp.send("{");
    assert_eq!(mcp.answer()["error"]["code"], -32700);
    assert_has(mcp.call("history", placed.clone()).unwrap(), &["cart:1"]);
    assert_has(
        mcp.call("suspend", placed.clone()).unwrap_err(),
        &["-32602"],
    );
    assert_eq!((writers(&mut mcp), state()), (0, json!("Active")));

    let mut mcp = Mcp::start(&lab, &["--allow-writes"]);
    mcp.call("suspend", placed.clone()).unwrap();
    assert_eq!((writers(&mut mcp) > 20, state()), (true, json!("Suspend")));
    assert_has(
        mcp.call("rollback", placed).unwrap_err(),
        &["no other revision"],
    );
}

#[test]
fn a_client_without_a_handshake_states_its_version_in_each_request() {
    let lab = Lab::shared();
    let mut mcp = Mcp::start(&lab, &[]);
    let stating =
        |version: &str| json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": version } });
    assert_eq!(
        mcp.ask("server/discover", stating("2026-07-28"))["result"]["supportedVersions"][0],
        "2026-07-28"
    );
    assert_eq!(
        mcp.ask("tools/list", stating("2026-07-28"))["result"]["resultType"],
        "complete"
    );
    assert_eq!(
        mcp.ask("tools/list", stating("2999-01-01"))["error"]["code"],
        -32022
    );
}
