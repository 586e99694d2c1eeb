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
        mcp.ask("initialize", yaml("{protocolVersion: '2025-06-18', capabilities: {}, clientInfo: {name: test, version: '1'}}"))["result"]["protocolVersion"],
        "2025-06-18"
    );
    mcp.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
    mcp.send("{");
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
    let stating = |version: &str| json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} } });
    assert_has(
        &mcp.ask("server/discover", stating("2026-07-28"))["result"]["supportedVersions"],
        &["2026-07-28"],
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

#[test]
fn over_http_it_takes_a_token_and_writes_only_when_asked_to() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let console = lab.console();
    let arguments = yaml("{project: default, component: cart, environment: development}");
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "suspend", "arguments": arguments } });
    let call = |query: &str, credential: (&str, &str)| {
        let headers = [
            credential,
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        let mut answer = console.send(
            "POST",
            &format!("/api/v1/orgs/{}/mcp{query}", lab.org),
            &headers,
            &body.to_string(),
        );
        answer.body_mut().read_to_string().unwrap()
    };
    let bearer = format!("Bearer {}", console.token);
    assert_has(
        call("?allowWrites=true", ("cookie", "a=b")),
        &["UNAUTHENTICATED"],
    );
    assert_has(
        call("", ("authorization", &bearer)),
        &["there is no such tool"],
    );
    call("?allowWrites=true", ("authorization", &bearer));
    let changed = lab.control.get("ServiceBinding/cart");
    assert_eq!(changed["spec"]["releaseState"], "Suspend");
    assert_has(
        &changed["metadata"]["annotations"][labels::CHANGED_BY],
        &["administrator"],
    );
}
