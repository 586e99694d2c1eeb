use crate::prelude::*;

const JWT: &str = "authentication: {type: oauth2, jwt: {jwks: 'https://id.example/keys', issuer: id, audience: [shop]}, oauth2: {tokenUrl: u, scopes: [read]}}";

fn class(name: &str, policy: &str) -> Value {
    ours(
        "APIClass",
        name,
        yaml(&format!("restPolicy: {{defaults: {{{policy}}}}}")),
    )
}

fn exposed(class: &str) -> [Value; 3] {
    let [component, workload, service] = service("cart", "cart:1");
    [
        component,
        workload,
        with(
            service,
            &format!(
                "spec: {{apis: {{api: {{type: REST, className: {class}, rest: {{exposeLevels: [Public]}}}}}}}}"
            ),
        ),
    ]
}

/// The artifact of `tracked`, with these public policies.
fn guarded(policies: &[&str]) -> Value {
    let mut artifact = tracked("cart", "cart:1")[2].clone();
    let policies = policies.iter().map(|policy| with(yaml(policy), "name: p"));
    artifact["spec"]["configuration"]["endpointTemplates"][0]["spec"]["networkVisibilities"]["public"] =
        json!({ "enable": true, "policies": Vec::from_iter(policies) });
    artifact
}

#[test]
fn every_policy_of_a_class_is_accepted_by_the_plane() {
    let lab = Lab::shared();
    let policy = [
        JWT,
        "security: {allowedIPs: [10.0.0.0/8], blockedIPs: [10.0.0.1]}",
        "cors: {allowOrigins: ['https://*.example.com'], allowMethods: [GET], allowHeaders: ['*'], maxAge: 200000}",
        "rateLimit: {requests: 5, window: 10s}",
        "circuitBreaker: {enabled: true, maxConnections: 7}",
        "mediation: {requestTransformations: [{type: header, action: set, headerName: X-A, headerValue: b}], responseTransformations: [{type: header, action: remove, headers: [Server]}]}",
    ];
    lab.apply([
        class("strict", &policy.join(", ")),
        class("keyed", "authentication: {type: apikey, apikey: {header: X-Key, queryParam: key, secretRefs: [keys]}}"),
    ]);
    lab.apply(exposed("strict"));
    lab.control.patch(
        "Service/cart",
        yaml("spec: {timeout: 0, apis: {rpc: {type: gRPC, className: keyed, rest: {backend: {port: 9090}, exposeLevels: [Public]}}}}"),
    );
    assert_eq!(
        lab.data.one("GRPCRoute", "")["spec"]["hostnames"],
        json!([lab.at("cart-dev.openchoreoapis.localhost")])
    );
    lab.control.ready("Release/cart");
    let security = lab.data.get(&format!(
        "SecurityPolicy/{}",
        names::limited(63, &["cart", "api", "public"])
    ))["spec"]
        .clone();
    let rules = json!([
        { "action": "Deny", "principal": { "clientCIDRs": ["10.0.0.1/32"] } },
        { "action": "Allow", "principal": { "clientCIDRs": ["10.0.0.0/8"], "jwt": { "provider": "default", "scopes": ["read"] } } },
    ]);
    assert_eq!(
        (&security["authorization"], &security["cors"]["maxAge"]),
        (
            &json!({ "defaultAction": "Deny", "rules": rules }),
            &json!("55h2000s")
        )
    );
    assert_eq!(
        lab.data.get(&format!(
            "BackendTrafficPolicy/{}",
            names::limited(63, &["cart", "api", "public", "btp"])
        ))["spec"]["rateLimit"]["local"]["rules"][0]["limit"],
        json!({ "requests": 30, "unit": "Minute" })
    );
    assert_eq!(
        items(&lab.data.one("HTTPRoute", "")["spec"]["rules"][0]["filters"]).len(),
        3
    );
    assert_eq!(
        lab.data.one("HTTPRoute", "")["spec"]["rules"][0]["timeouts"]["request"],
        "0s"
    );
}

#[test]
fn every_policy_of_an_endpoint_is_accepted_and_its_route_waits_for_keys_and_passwords() {
    let lab = Lab::shared();
    let endpoint = format!("Endpoint/{}", names::name(&["cart", "api"]));
    lab.apply(tracked("cart", "cart:1"));
    lab.control.ready(&endpoint);
    lab.apply([guarded(&[
        "{type: oauth2, policySpec: {oauth2: {jwt: {claims: [{key: aud, values: [shop]}], authorization: {apiType: REST, rest: {claimsToHeaders: [{name: sub, header: X-User}], operations: [{method: GET, target: '/books/{id}', scopes: [read]}]}}}}}}",
        "{type: api-key, policySpec: {apiKeyAuth: {keySource: {header: X-Key}, secretRefs: [keys]}}}",
        "{type: basic-auth, policySpec: {basicAuth: {header: Authorization, headerAuthScheme: Basic, users: [{username: foo, passwordFromSecret: foo}]}}}",
        "{type: rate-limit, policySpec: {rateLimit: {apiLevel: {requestLimit: 9, timeUnit: hour}, operationLevel: {rest: [{method: post, target: /books, requestLimit: 1, timeUnit: second}]}}}}",
        "{type: cors, policySpec: {cors: {allowOrigins: ['*'], allowCredentials: true}}}",
    ])]);
    lab.control
        .reports(&endpoint, "InvalidConfiguration", &["remoteJwks"]);
    assert_eq!(lab.data.names(&["HTTPRoute"]), [""; 0]);
    lab.control.patch(
        "Environment/development",
        yaml("spec: {gateway: {security: {remoteJwks: {uri: 'https://id.example/keys'}}}}"),
    );
    lab.control
        .reports("Deployment/cart", "SecretNotFound", &["passwords"]);
    assert_eq!(lab.data.names(&["HTTPRoute"]), [""; 0]);
    lab.apply([secret("foo", json!({ "password": "password" }))]);
    lab.control.ready(&endpoint);
    let security = lab.data.one("SecurityPolicy", "")["spec"].clone();
    assert!(
        lab.data.get(&format!(
            "Secret/{}",
            text(&security["basicAuth"]["users"]["name"])
        ))["data"][".htpasswd"]
            .is_string()
    );
    assert_eq!(
        Vec::from_iter(
            items(&security["authorization"]["rules"])
                .iter()
                .map(|rule| text(&rule["action"]))
        ),
        ["Allow", "Allow", "Deny", "Allow", "Allow"]
    );
    assert_eq!(
        security["targetRefs"][0]["name"],
        lab.data.one("HTTPRoute", "")["metadata"]["name"]
    );
}

#[test]
fn an_open_route_that_asks_for_authentication_is_closed_whatever_else_is_wrong() {
    let lab = Lab::shared();
    let protection = || {
        (
            lab.data.names(&["HTTPRoute"]).len(),
            lab.data.names(&["SecurityPolicy"]).len(),
        )
    };
    let reopen = || {
        lab.apply(exposed("default"));
        becomes(protection, (1, 0));
    };
    lab.apply([class("jwt", JWT)]);
    lab.unchecked()
        .apply(&class("broken", "security: {allowedIPs: [nonsense]}"));
    for (name, reason) in [
        ("broken", "InvalidConfiguration"),
        ("absent", "APIClassNotFound"),
    ] {
        reopen();
        lab.apply(exposed(name));
        lab.control.reports("Service/cart", reason, &[name]);
        becomes(protection, (0, 0));
        assert_eq!(lab.data.names(&["Deployment"]).len(), 1);
    }
    reopen();
    lab.apply([with(exposed("jwt")[2].clone(), "spec: {className: absent}")]);
    lab.control
        .reports("Service/cart", "ServiceClassNotFound", &[]);
    becomes(protection, (1, 1));
}

#[test]
fn a_bad_rate_limit_leaves_an_endpoints_route_as_it_is() {
    let lab = Lab::shared();
    let limit = |unit: &str| {
        guarded(&[&format!(
            "{{type: rate-limit, policySpec: {{rateLimit: {{apiLevel: {{requestLimit: 9, timeUnit: {unit}}}}}}}}}"
        )])
    };
    lab.apply(tracked("cart", "cart:1").into_iter().chain([limit("hour")]));
    let published = || {
        [
            lab.data.one("BackendTrafficPolicy", ""),
            lab.data.one("HTTPRoute", ""),
        ]
    };
    let before = published();
    lab.unchecked().apply(&limit("fortnight"));
    lab.control
        .reports("Deployment/cart", "InvalidConfiguration", &["fortnight"]);
    assert_eq!(published(), before);
}

#[test]
fn an_api_with_a_binding_gives_what_an_entry_of_the_service_gives() {
    let lab = Lab::shared();
    lab.apply([class("jwt", JWT)].into_iter().chain(exposed("jwt")));
    let published = || {
        ["HTTPRoute", "SecurityPolicy"]
            .map(|kind| lab.data.one(kind, ""))
            .map(|found| json!([found["metadata"]["name"], found["spec"]]))
    };
    let inline = published();
    lab.apply(service("cart", "cart:1"));
    becomes(|| lab.data.names(&["HTTPRoute", "SecurityPolicy"]).len(), 0);
    lab.apply([ours(
        "API",
        "api",
        json!({ "owner": owner("cart"), "environmentName": "development", "type": "REST", "rest": { "exposeLevels": ["Public"] } }),
    )]);
    lab.apply([ours(
        "APIBinding",
        "api",
        json!({ "apiName": "api", "apiClassName": "jwt", "environmentName": "development" }),
    )]);
    assert_eq!(
        lab.control.ready("APIBinding/api")["status"]["address"],
        lab.at("https://dev.openchoreoapis.localhost/default/cart")
    );
    assert_eq!(published(), inline);
    lab.control.remove("Component/cart");
    assert_eq!(lab.control.names(&["API", "APIBinding"]), [""; 0]);
}

#[test]
fn a_proxy_routes_to_an_outside_url_and_runs_nothing() {
    let lab = Lab::shared();
    let [component, track, mut artifact, deployment] = tracked("maps", "unused:1");
    artifact["spec"]["configuration"]["endpointTemplates"][0]["spec"]["backendRef"] =
        yaml("{type: target, basePath: /v1, target: {url: 'https://maps.example/api'}}");
    lab.apply([
        with(component, "spec: {type: APIProxy}"),
        track,
        artifact,
        deployment,
    ]);
    lab.control.ready("Component/maps");
    let rewrite = json!({ "hostname": "maps.example", "path": { "type": "ReplacePrefixMatch", "replacePrefixMatch": "/api/v1" } });
    assert_eq!(
        lab.data.one("HTTPRoute", "")["spec"]["rules"][0]["filters"][0]["urlRewrite"],
        rewrite
    );
    assert_eq!(
        (
            lab.data.names(&["Deployment"]).len(),
            lab.data.names(&["BackendTLSPolicy"]).len()
        ),
        (0, 1)
    );
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn a_real_gateway_matches_the_addresses_and_its_rejection_shows() {
    let lab = Lab::shared();
    let port = sandbox::free_port().unwrap();
    let gateways = lab.data.within(&lab.org);
    let listener = format!(
        "{{name: web, port: {port}, protocol: HTTP, allowedRoutes: {{namespaces: {{from: All}}}}}}"
    );
    let gateway = |name: &str, kind: &str, spec: String| {
        gateways.apply(&object("gateway.networking.k8s.io/v1", kind, name, &spec))
    };
    gateways.apply(&object("v1", "Namespace", &lab.org, "{}"));
    gateway(
        "traefik",
        "GatewayClass",
        "spec: {controllerName: traefik.io/gateway-controller}".into(),
    );
    gateway(
        "gateway-external",
        "Gateway",
        format!("spec: {{gatewayClassName: traefik, listeners: [{listener}]}}"),
    );
    let flags = [
        "--providers.kubernetesgateway",
        &format!("--entrypoints.web.address=127.0.0.1:{port}"),
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ];
    let variables = [
        (
            "KUBECONFIG".into(),
            lab.platform.kubeconfigs[1].display().to_string(),
        ),
        ("KUBERNETES_SERVICE_HOST".into(), String::new()),
    ];
    let _traefik = sandbox::Child::spawn(
        &sandbox::programs::find("traefik").unwrap(),
        flags,
        &variables,
        &lab.platform.folder.path.join("logs/traefik.log"),
    )
    .unwrap();
    lab.control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "namespace": lab.org, "scheme": "http", "port": port } } }),
    );
    lab.apply(
        lab.example("shop")
            .into_iter()
            .chain(tracked("cart", "cart:1")),
    );

    let status = |host: &str, path: &str| {
        http(&format!("http://127.0.0.1:{port}/{path}"), Some(host)).map(|(status, _)| status)
    };
    for object in [
        "Service/orders",
        "WebApplication/storefront",
        "Deployment/cart",
    ] {
        let found = lab.control.ready(object);
        let address = format!(
            "{}/",
            text(&found["status"]["address"])
                .strip_prefix("http://")
                .unwrap()
        );
        let (host, path) = address.split_once('/').unwrap();
        becomes(|| status(host, path), Ok(503));
    }
    assert_eq!(
        [
            status(&lab.at("dev.openchoreoapis.localhost"), "default/other"),
            status("other.localhost", "default/cart/v1")
        ],
        [Ok(404), Ok(404)]
    );
    becomes(
        || {
            lab.data
                .select("HTTPRoute", "")
                .iter()
                .filter(|route| {
                    condition(
                        &json!({ "status": route["status"]["parents"][0] }),
                        "Accepted",
                    )["status"]
                        == "True"
                })
                .count()
        },
        3,
    );

    gateway(
        "gateway-external",
        "Gateway",
        format!(
            "spec: {{gatewayClassName: traefik, listeners: [{}]}}",
            listener.replace("All", "Same")
        ),
    );
    lab.control
        .reports("Component/cart", "NotAllowedByListeners", &["HTTPRoute"]);
    lab.control.reports(
        "Service/orders",
        "ResourceHealthDegraded",
        &["NotAllowedByListeners"],
    );
}
