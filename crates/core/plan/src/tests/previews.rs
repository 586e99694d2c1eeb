use super::*;

fn preview(component: &str, number: i64) -> Value {
    ours(
        "Preview",
        &format!("{component}-pr-{number}"),
        json!({ "owner": owner(component), "repository": "r", "number": number, "commit": "c" }),
    )
}

#[test]
fn a_preview_shares_nothing_with_its_model_and_calls_its_own_requests_previews() {
    let own = "spec: {apis: {api: {type: REST}}, inheritedApplication: {aliases: [cart], hooks: {preDeploy: {command: [migrate]}}, \
               volumes: [{name: v, mountPath: /v, size: 1Gi}]}, workloadSpec: {connections: {c: {type: api, \
               params: {componentName: stock, endpoint: api}, inject: {env: [{name: STOCK, value: '{{ .host }}'}]}}}}}";
    let theirs = with(
        preview("stock", 7),
        "status: {endpoints: [{name: api, type: REST, project: {host: previewed, port: 80}}]}",
    );
    let view = view([
        cart(own),
        component("stock", "Service"),
        binding("stock", "development", "stock:1"),
        theirs,
    ]);
    let render = |number| {
        crate::preview::release(
            &view,
            &typed(preview("cart", number)),
            "cart:pr",
            None,
            None,
        )
        .unwrap()
    };
    let (release, running) = render(7);
    let objects = release.spec.objects();
    assert_eq!(
        kinds(&objects),
        [
            "PersistentVolumeClaim",
            "Deployment",
            "Service",
            "HTTPRoute"
        ]
    );
    assert_eq!(
        one(&objects, "PersistentVolumeClaim")["metadata"]["annotations"],
        Value::Null
    );
    assert_eq!(
        one(&objects, "Service")["spec"]["selector"]["component-name"],
        "cart-pr-7"
    );
    assert!(running.address.unwrap().ends_with("/default/cart-pr-7"));
    assert_eq!(
        json!([
            main_container(&objects)["image"],
            main_container(&objects)["env"][0]["value"]
        ]),
        json!(["cart:pr", "previewed"])
    );
    assert!(
        text(&main_container(&render(8).0.spec.objects())["env"][0]["value"])
            .starts_with("stock-development-")
    );
}
