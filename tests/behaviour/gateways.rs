//! The Gateway's class decides how policies are written, whatever kinds the plane serves.

use crate::prelude::*;

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

fn protected(name: &str) -> Vec<Value> {
    let class = yaml(
        "restPolicy: {defaults: {authentication: {type: jwt, jwt: {jwks: 'https://id.example/keys', issuer: id}}}}",
    );
    let [component, workload, service] = service(name, "cart:1");
    vec![
        ours("APIClass", "jwt", class),
        component,
        workload,
        with(
            service,
            "spec: {apis: {api: {type: REST, className: jwt, rest: {exposeLevels: [Public]}}}}",
        ),
    ]
}

#[test]
fn a_protected_route_is_published_only_through_a_gateway_that_will_protect_it() {
    let lab = Lab::shared();
    let gateways = lab.data.within(&lab.org);
    let use_class = |suffix: &str, controller: &str| {
        let class = format!("{}-{suffix}", lab.org);
        gateways.apply(&object(
            GATEWAY_API,
            "GatewayClass",
            &class,
            &format!("spec: {{controllerName: {controller}}}"),
        ));
        let spec = format!(
            "spec: {{gatewayClassName: {class}, listeners: [{{name: web, port: 80, protocol: HTTP}}]}}"
        );
        gateways.apply(&object(GATEWAY_API, "Gateway", "gateway-external", &spec));
    };
    let routed = || {
        Vec::from_iter(
            lab.data
                .select("HTTPRoute", "")
                .iter()
                .map(|route| route["metadata"]["labels"]["component-name"].clone()),
        )
    };
    gateways.apply(&object("v1", "Namespace", &lab.org, "{}"));
    lab.control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "namespace": lab.org } } }),
    );
    lab.apply(
        protected("cart")
            .into_iter()
            .chain(tracked("open", "open:1")),
    );
    lab.control.reports(
        "Service/cart",
        "GatewayUnsupported",
        &["gateway-external does not exist"],
    );
    lab.control.ready("Deployment/open");

    use_class("envoy", ENVOY);
    lab.control.ready("Service/cart");
    assert_eq!(
        (
            routed().len(),
            lab.data.one("SecurityPolicy", "")["spec"]["mergeType"].take()
        ),
        (2, json!("StrategicMerge"))
    );

    use_class("other", "example.com/other");
    lab.control
        .reports("Service/cart", "GatewayUnsupported", &["example.com/other"]);
    becomes(routed, ["open"]);
    lab.pavane(&["check"])
        .fails(&["protected routes are not published"]);

    // The plane has neither Traefik's kinds nor gateway-auth.
    use_class("traefik", TRAEFIK);
    lab.control
        .reports("Release/cart", "UnknownKind", &["AuthPolicy"]);
    assert_eq!(routed(), ["open"]);
    lab.pavane(&["check"]).fails(&["install Traefik's CRDs"]);

    let proxy = "{metadata: {namespace: edge, labels: {app.kubernetes.io/name: traefik}}, spec: {containers: [{name: main, image: traefik}]}}";
    lab.data.apply(&object("v1", "Namespace", "edge", "{}"));
    eventually(|| lab.data.try_apply(&object("v1", "Pod", "traefik", proxy)));
    assert_has(
        lab.pavane(&["check"]).out,
        &["it shuts out traefik in edge"],
    );
    lab.control.patch(
        "DataPlane/default",
        yaml("spec: {policy: {trustedNamespaces: [edge]}}"),
    );
    assert_has(
        lab.pavane(&["check"]).out,
        &["it admits the gateways' proxies"],
    );
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn what_an_older_envoy_gateway_lacks_is_told_and_left_out_where_that_is_safe() {
    let lab = Lab::alone();
    let older = ["securitypolicies", "backendtrafficpolicies"].map(|plural| {
        outside(&format!(
            "openchoreo/live/crds/gateway.envoyproxy.io_{plural}.yaml"
        ))
        .unwrap()
    });
    for definition in &pavane::manifests::read(&older, "").unwrap() {
        lab.data.apply(&definition.value);
    }
    lab.control.until("DataPlane/default", |plane| {
        plane["status"]["missingFields"]
            .to_string()
            .contains("BackendTrafficPolicy")
    });
    assert_has(
        lab.pavane(&["check"]).ok(),
        &[
            "SecurityPolicy.spec.mergeType",
            "SecurityPolicy.spec.apiKeyAuth",
            "1.9",
        ],
    );
    lab.apply(protected("cart"));
    lab.control.patch(
        "APIClass/jwt",
        yaml("spec: {restPolicy: {public: {rateLimit: {requests: 5, window: 1s}}}}"),
    );
    lab.data.one("BackendTrafficPolicy", "");
    lab.control.ready("Release/cart");
    assert_eq!(
        lab.data.one("SecurityPolicy", "")["spec"]["mergeType"],
        Value::Null
    );

    let with_policy = |name: &str, policy: &str| {
        let mut all = tracked(name, "i:1");
        all[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"]["networkVisibilities"]["public"] =
            json!({ "enable": true, "policies": [with(yaml(policy), "name: p")] });
        lab.apply(all);
    };
    with_policy(
        "limited",
        "{type: rate-limit, policySpec: {rateLimit: {apiLevel: {requestLimit: 9, timeUnit: hour}, operationLevel: {rest: [{method: post, target: /books, requestLimit: 1, timeUnit: second}]}}}}",
    );
    lab.control.ready("Deployment/limited");
    assert_has(
        lab.data
            .one("BackendTrafficPolicy", "component-name=limited"),
        &[":path", ":method"],
    );
    let key =
        "{authentication: {type: apikey, jwt: null, apikey: {header: x-key, secretRefs: [keys]}}}";
    lab.control.patch(
        "APIClass/jwt",
        yaml(&format!("spec: {{restPolicy: {{defaults: {key}}}}}")),
    );
    lab.control.reports(
        "Service/cart",
        "GatewayUnsupported",
        &["an API key needs Envoy Gateway 1.3"],
    );
    becomes(
        || lab.data.select("HTTPRoute", "component-name=cart").len(),
        0,
    );
}
