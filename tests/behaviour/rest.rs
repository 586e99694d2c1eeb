//! The REST API.

use std::collections::BTreeSet;

use crate::prelude::*;

const NONE: Value = Value::Null;

/// A ServiceAccount that has this role in a project, which is made if need be.
pub fn member(lab: &Lab, name: &str, project: &str, role: &str) -> Console {
    lab.apply([
        json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name } }),
    ]);
    let access =
        json!([{ "role": role, "users": [format!("system:serviceaccount:{}:{name}", lab.org)] }]);
    lab.apply([ours(
        "Project",
        project,
        json!({ "deploymentPipelineRef": "default", "access": access }),
    )]);
    let member = lab.console().with_token(&lab.control.token(name, &[]));
    becomes(
        || {
            member.call(
                "GET",
                &format!("/orgs/{}/projects/{project}", lab.org),
                NONE,
            )["status"]
                .take()
        },
        200,
    );
    member
}

#[track_caller]
fn refuses(answer: Value, status: u16, code: &str, part: &str) {
    assert_eq!(
        (&answer["success"], &answer["status"], &answer["code"]),
        (&json!(false), &json!(status), &json!(code)),
        "{answer}"
    );
    assert_has(answer, &[part]);
}

/// The paths of the fields that have a value, in an answer and in each first item.
fn fields(path: &str, value: &Value) -> BTreeSet<String> {
    match value {
        Value::Object(all) => all
            .iter()
            .flat_map(|(name, inner)| fields(&format!("{path}.{name}"), inner))
            .collect(),
        Value::Array(all) => all
            .iter()
            .take(1)
            .flat_map(|first| fields(path, first))
            .collect(),
        _ => BTreeSet::from_iter((!value.is_null()).then(|| path.into())),
    }
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn the_calls_that_openchoreo_answered_get_the_same_status_code_and_fields() {
    let recorded = outside("openchoreo/live/rest.jsonl").unwrap();
    let lab = Lab::shared();
    let console = lab.console();
    let [component, workload, greeter] = service("greeter-service", "greeter:1");
    lab.apply([component, workload, with(greeter, "spec: {apis: {api: {type: REST, rest: {backend: {port: 8080, basePath: /g}, exposeLevels: [Organization, Public]}}}}")]);
    for (name, r#type) in [
        ("react-starter", "web"),
        ("github-issue-reporter", "task"),
        ("reading-list-service-jwt", "service"),
    ] {
        console.data(
            "POST",
            &format!("/orgs/{}/projects/default/init", lab.org),
            json!({ "name": name, "type": r#type, "image": "i:1", "expose": "public" }),
        );
    }
    for name in &lab.control.names(&["Component"]) {
        lab.control.ready(name);
    }
    let components = format!("/orgs/{}/projects/default/components", lab.org);
    console.data(
        "POST",
        &components,
        json!({ "name": "unbuilt", "type": "Service" }),
    );
    let own = |line: &str| {
        line.replace("/orgs/default", &format!("/orgs/{}", lab.org))
            .replace(
                "\"namespace\": \"default\"",
                &format!("\"namespace\": \"{}\"", lab.org),
            )
    };
    // These come from objects that the recording had and this test has not.
    let is_of_the_samples = |field: &String| {
        [
            "displayName",
            "description",
            ".service.",
            ".workload.",
            ".containers.",
            "greeter-api",
            ".endpoints.organization",
        ]
        .iter()
        .any(|part| field.contains(part))
    };
    let mut surprises = Vec::new();
    let mut count = 0;
    for line in std::fs::read_to_string(recorded).unwrap().lines() {
        // A plane that is registered gets called, so it must be on loopback.
        let line = serde_json::to_string_pretty(&serde_json::from_str::<Value>(line).unwrap())
            .unwrap()
            .replace("192.0.2.1", "127.0.0.1");
        let call: Value = serde_json::from_str(&own(&line)).unwrap();
        let body = match &call["body"] {
            Value::Null => String::new(),
            body => body.as_str().map_or(body.to_string(), String::from),
        };
        if call["body"]["sourceEnv"] == "staging" {
            lab.control.ready("ServiceBinding/greeter-service-staging");
        }
        // It asks for the Workload of a component whose Build was still running. A simulated one may have ended.
        let mut path = text(&call["path"]).to_owned();
        if call["status"] == 500 {
            path = path.replace("/cart-api/", "/unbuilt/");
        }
        let (status, answer) = console.ask(text(&call["method"]), &path, &body);
        let answer = serde_json::from_str(&answer).unwrap_or(json!(answer));
        // There, a component with no Workload is a failure of the server.
        let expected = if call["status"] == 500 {
            json!([404, "WORKLOAD_NOT_FOUND"])
        } else {
            json!([call["status"], call["answer"]["code"]])
        };
        let lacking = Vec::from_iter(
            (&fields("", &call["answer"]) - &fields("", &answer))
                .into_iter()
                .filter(|field| !is_of_the_samples(field)),
        );
        if json!([status, answer["code"]]) != expected || !lacking.is_empty() {
            surprises.push(format!(
                "{} {}: {status} lacks {lacking:?}: {answer}",
                call["method"], call["path"]
            ));
        }
        count += 1;
    }
    assert_eq!((surprises, count > 60), (Vec::new(), true));
}

#[test]
fn a_change_is_the_callers_own_is_seen_first_and_is_refused_over_a_newer_one() {
    let lab = Lab::shared();
    let developer = member(&lab, "developer", "shop", "developer");
    let shop = format!("/orgs/{}/projects/shop", lab.org);
    let mut changes = developer.changes(&lab.org);
    lab.apply(service("secretive", "other:1"));
    eventually(|| {
        Some(developer.call(
            "POST",
            &format!("{shop}/init"),
            yaml("{name: cart, image: 'cart:1'}"),
        ))
        .filter(|made| made["status"] == 201)
        .ok_or("refused".into())
    });
    let heard = changes
        .by_ref()
        .take_while(|change| change["kind"] != "Component" || change["ready"] != true);
    assert_eq!(
        heard
            .filter(|change| change["project"] == "default")
            .count(),
        0
    );

    let here = format!("{shop}/components/cart/environments/development");
    let set = |more: &str| {
        developer.call(
            "POST",
            &format!("{here}/variables"),
            with(yaml("{key: MOOD, value: calm}"), more),
        )
    };
    let shown = set("dryRun: true")["data"].take();
    assert_has(&shown["effects"][0]["after"], &["MOOD"]);
    assert_eq!(
        developer.data("GET", &format!("{here}/variables"), NONE),
        json!([])
    );
    developer.data("POST", &format!("{here}/scale"), yaml("replicas: 2"));
    refuses(
        set(&format!("seen: {}", shown["seen"])),
        409,
        "CONFLICT",
        "has changed since you saw it",
    );
    assert_eq!(
        set(&format!("seen: {}", set("dryRun: true")["data"]["seen"]))["status"],
        200
    );
    assert_eq!(
        developer.data("GET", &format!("{here}/variables"), NONE)[0]["value"],
        "calm"
    );
    assert_has(
        &lab.control.get("ServiceBinding/shop-cart")["metadata"]["annotations"][labels::CHANGED_BY],
        &[":developer"],
    );

    lab.apply([pipeline_with(
        "requiresApproval: true",
        "requiresApproval: true",
    )]);
    lab.control.ready("DeploymentPipeline/default");
    lab.control.ready("ServiceBinding/shop-cart");
    let promote = developer.call(
        "POST",
        &format!("{shop}/components/cart/promote"),
        yaml("{sourceEnv: development, targetEnv: staging}"),
    );
    refuses(promote, 403, "FORBIDDEN", "approv");
    refuses(
        developer.call(
            "POST",
            &format!("/orgs/{}/environments", lab.org),
            yaml("name: qa"),
        ),
        403,
        "FORBIDDEN",
        "pavane-admin",
    );
    let page = developer.data(
        "GET",
        &format!("/orgs/{}/environments?page=2&pageSize=2", lab.org),
        NONE,
    );
    assert_eq!(
        (
            &page["totalCount"],
            &page["items"][0]["name"],
            items(&page["items"]).len()
        ),
        (&json!(3), &json!("staging"), 1)
    );
}

#[test]
fn no_route_answers_without_a_token_or_tells_of_another_project() {
    let lab = Lab::shared();
    lab.apply(service("secretive", "secretive:1"));
    lab.control.ready("Component/secretive");
    lab.pavane(&["request", "secretive", "--to=staging"]).ok();
    let stranger = member(&lab, "stranger", "billing", "admin");
    let document: Value =
        serde_json::from_str(&stranger.ask("GET", "/api/v1/openapi.json", "").1).unwrap();
    let mut tried = 0;
    for (path, methods) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with("/api/"))
    {
        let name = if path.contains("/promotions/") {
            "secretive-staging-1"
        } else {
            "secretive"
        };
        let names = [
            ("{org}", lab.org.as_str()),
            ("{project}", "default"),
            ("{component}", "secretive"),
            ("{environment}", "development"),
            ("{name}", name),
        ];
        let filled = names
            .iter()
            .fold(path["/api/v1".len()..].to_owned(), |path, (part, name)| {
                path.replace(part, name)
            });
        for (method, operation) in methods.as_object().unwrap() {
            let method = method.to_uppercase();
            let body =
                operation["requestBody"]["content"]["application/json"]["schema"]["examples"][0]
                    .clone();
            refuses(
                stranger.with_token("").call(&method, &filled, body.clone()),
                401,
                "UNAUTHENTICATED",
                "token",
            );
            if path.contains("{project}") || path.contains("/promotions/") {
                let answer = stranger.call(&method, &filled, body);
                assert!(
                    [404, 400].contains(&answer["status"].as_u64().unwrap()),
                    "{method} {filled}: {answer}"
                );
                tried += usize::from(answer["status"] == 404);
            } else if method == "GET" && !path.ends_with("/changes") && !path.contains("{name}") {
                assert!(
                    !stranger
                        .call(&method, &filled, body)
                        .to_string()
                        .contains("secretive"),
                    "{filled}"
                );
            }
        }
    }
    assert!(tried > 40, "{tried}");
    let mut theirs = workload("secretive", "mine:1");
    theirs["metadata"]["namespace"] = lab.org.as_str().into();
    refuses(
        stranger.call("POST", "/apply", theirs.clone()),
        403,
        "FORBIDDEN",
        "needs the role developer",
    );
    refuses(
        stranger.call("DELETE", "/delete", theirs.clone()),
        403,
        "FORBIDDEN",
        "needs the role developer",
    );
    refuses(
        stranger.call(
            "POST",
            &format!("/orgs/{}/diff", lab.org),
            json!({ "items": [theirs] }),
        ),
        403,
        "FORBIDDEN",
        "needs the role",
    );
    assert_eq!(
        items(&stranger.data("GET", "/orgs", NONE)["items"]).len(),
        1
    );

    let file = lab.platform.folder.path.join(format!("{}.login", lab.org));
    let token = file.with_extension("token");
    std::fs::write(&token, format!("\u{feff}{}\r\n", stranger.token)).unwrap();
    Ran::of(
        pavane(&["login", &stranger.url, "--write"])
            .arg(&file)
            .arg("--token-file")
            .arg(token),
    )
    .ok();
    let run = |arguments: &[&str]| Ran::of(pavane(arguments).env("KUBECONFIG", &file));
    run(&["tree", "secretive"]).fails(&["there is no Component"]);
    run(&["status", "--as=admin"]).fails(&["can't act as somebody else"]);
    run(&["secret", "set", "db", "k=v", "--project=billing"]).ok();
    for path in [
        "apis/openchoreo.dev/v1alpha1/namespaces/#/workloads",
        "api/v1/namespaces/#/events",
        "apis/apps/v1/namespaces/#/controllerrevisions",
    ] {
        let path = format!("/clusters/control/{}", path.replace('#', &lab.org));
        becomes(
            || lab.console().ask("GET", &path, "").1.contains("secretive"),
            true,
        );
        let (status, list) = stranger.ask("GET", &path, "");
        assert_eq!((status, list.contains("secretive")), (200, false), "{list}");
    }
    let plane = api_server::plane_path(&lab.org, &lab.platform.data.server());
    let of_plane = |console: &Console, namespace: &str, rest: &str| {
        console
            .ask(
                "GET",
                &format!("{plane}/api/v1/namespaces/{namespace}/{rest}"),
                "",
            )
            .0
    };
    assert_eq!(
        [
            of_plane(&lab.console(), &lab.home, "pods"),
            of_plane(&stranger, &lab.home, "pods")
        ],
        [200, 403]
    );
    assert_eq!(
        [
            of_plane(&lab.console(), &lab.home, "secrets"),
            of_plane(&lab.console(), "kube-system", "pods")
        ],
        [403, 403]
    );
    let own = |environment| names::project_namespace(&lab.org, "billing", environment);
    assert_eq!(
        ["development", "production"].map(|name| of_plane(&stranger, &own(name), "pods/none/exec")),
        [404, 403]
    );
}

#[test]
fn bad_input_is_named_and_no_controllers_token_or_planes_password_passes() {
    let lab = Lab::shared();
    let console = lab.console();
    let org = format!("/orgs/{}", lab.org);
    let projects = format!("{org}/projects");
    refuses(
        console.call("POST", &projects, json!({})),
        400,
        "INVALID_REQUEST",
        "\"field\":\"name\"",
    );
    refuses(
        console.call("POST", &projects, yaml("name: ../x")),
        400,
        "INVALID_REQUEST",
        "\"field\":\"name\"",
    );
    refuses(
        console.call("GET", &format!("{projects}?page=none"), NONE),
        400,
        "INVALID_REQUEST",
        "\"field\":\"page\"",
    );
    refuses(
        console.call("POST", &projects, json!({ "name": "x".repeat(2 << 20) })),
        413,
        "BODY_TOO_LARGE",
        "2 MiB",
    );
    refuses(
        console.call("PUT", &projects, json!({})),
        405,
        "METHOD_NOT_ALLOWED",
        "method",
    );
    refuses(
        console.call("GET", "/nothing", NONE),
        404,
        "NOT_FOUND",
        "route",
    );
    let controller = console.with_token(
        &lab.control
            .within("pavane-system")
            .token("release-controller", &[]),
    );
    refuses(
        controller.call("GET", "/orgs", NONE),
        403,
        "FORBIDDEN",
        "a controller's account",
    );

    lab.apply(service("cart", "cart:1"));
    lab.control.patch("DataPlane/default", yaml("spec: {observer: {url: 'https://logs.test', authentication: {basicAuth: {username: u, password: hunter2}}}}"));
    let observer = || {
        console.call(
            "GET",
            &format!("{projects}/default/components/cart/environments/staging/observer-url"),
            NONE,
        )["data"]
            .take()
    };
    becomes(
        observer,
        yaml("{observerUrl: 'https://logs.test', connectionMethod: {type: basic, username: u}}"),
    );
    assert!(
        !console
            .data("GET", &format!("{org}/dataplanes"), NONE)
            .to_string()
            .contains("hunter2")
    );
}

#[test]
fn through_a_login_a_hidden_object_is_a_missing_one_and_no_page_of_a_list_names_it() {
    let lab = Lab::shared();
    lab.apply([
        component("secretive", "Service"),
        component("silent", "Service"),
    ]);
    let stranger = member(&lab, "stranger", "billing", "developer");
    becomes(
        || {
            stranger.call("GET", &format!("/orgs/{}/projects/default", lab.org), NONE)["status"]
                .take()
        },
        404,
    );
    let ours = format!(
        "/clusters/control/apis/openchoreo.dev/v1alpha1/namespaces/{}",
        lab.org
    );
    // A page's `continue` would hold the next name, and its count would take in hidden objects.
    for plural in ["projects", "components"] {
        let whole: Value = serde_json::from_str(
            &stranger
                .ask("GET", &format!("{ours}/{plural}?limit=1"), "")
                .1,
        )
        .unwrap();
        assert_eq!(
            json!([
                whole["metadata"]["continue"].as_str().unwrap_or_default(),
                whole["metadata"]["remainingItemCount"]
            ]),
            json!(["", null])
        );
    }
    for (method, below) in [("GET", ""), ("GET", "/status"), ("DELETE", "")] {
        let ask = |name: &str| {
            let (status, answer) =
                stranger.ask(method, &format!("{ours}/components/{name}{below}"), "");
            (
                status,
                serde_json::from_str::<Value>(&answer.replace(name, "NAME")).unwrap(),
            )
        };
        assert_eq!(ask("secretive"), ask("absent"), "{method} {below}");
    }
}
