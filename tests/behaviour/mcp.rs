//! `pavane mcp`.

use crate::prelude::*;

#[test]
fn the_tools_read_and_write_only_when_allowed() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let call = |name: &str| json!({ "method": "tools/call", "params": { "name": name, "arguments": { "project": "default", "component": "cart", "environment": "development" } } });
    let requests = [
        yaml("{method: initialize, params: {protocolVersion: '2025-06-18'}}"),
        yaml("method: tools/list"),
        call("history"),
        call("suspend"),
        call("rollback"),
    ];
    let lines = requests
        .into_iter()
        .enumerate()
        .map(|(id, request)| format!("{}\r\n", with(request, &format!("{{jsonrpc: '2.0', id: {id}}}"))));
    let input = lab.platform.folder.path.join(format!("{}.rpc", lab.org));
    std::fs::write(&input, String::from_iter(lines) + "{\"method\": \"notifications/initialized\"}\n{\n").unwrap();
    let serve = |flags: &[&str]| {
        let mut mcp = pavane(&[&["mcp", "-n", &lab.org], flags].concat());
        let out =
            Ran::of(mcp.env("KUBECONFIG", &lab.platform.kubeconfigs[0]).stdin(std::fs::File::open(&input).unwrap()))
                .ok();
        Vec::from_iter(out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let writers = |answer: &Value| {
        items(&answer["result"]["tools"]).iter().filter(|tool| tool["annotations"]["readOnlyHint"] == false).count()
    };
    let state = || lab.control.get("ServiceBinding/cart")["spec"]["releaseState"].take();

    let answers = serve(&[]);
    assert_eq!(
        (answers.len(), &answers[0]["result"]["protocolVersion"], writers(&answers[1])),
        (6, &json!("2025-06-18"), 0)
    );
    assert_has(&answers[2]["result"]["content"][0]["text"], &["cart:1"]);
    assert_eq!(
        [&answers[3]["error"]["code"], &answers[5]["error"]["code"], &state()],
        [&json!(-32602), &json!(-32700), &json!("Active")]
    );

    let answers = serve(&["--allow-writes"]);
    assert_eq!((writers(&answers[1]) > 20, state()), (true, json!("Suspend")));
    assert_has(&answers[4]["result"], &["\"isError\":true", "no other revision"]);
}
