//! A real Prometheus and a real Jaeger.

use std::{collections::BTreeSet, process::Command};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use pavane::dev::NAMES;
use prost::Message;
use sandbox::{Child, free_port, programs::find, write_private};
use serde_json::{Value, json};
use tests::{objects::*, *};

fn address() -> String {
    format!("127.0.0.1:{}", free_port().unwrap())
}

fn fetch(url: &str) -> Value {
    eventually(|| serde_json::from_str(&http(url, None)?.1).map_err(|error| error.to_string()))
}

#[test]
fn prometheus_scrapes_every_metric_that_the_dashboard_and_the_rules_use() {
    let lab = Lab::alone();
    let server = address();
    let rules = repository("deploy/dashboards/alerts.yaml");
    assert_has(
        Ran::of(
            Command::new(find("promtool").unwrap())
                .args(["check", "rules"])
                .arg(&rules),
        )
        .ok(),
        &["SUCCESS: 6 rules"],
    );
    for name in NAMES.iter() {
        lab.platform.services.kill(name);
    }
    let services = Vec::from_iter(NAMES.iter().map(|name| lab.spawn(name, &[], &[])));
    let jobs = NAMES
        .iter()
        .zip(&services)
        .map(|(name, service)| json!({ "job_name": name, "static_configs": [{ "targets": [service.admin] }] }));
    let folder = &lab.platform.folder.path;
    let config = lab.platform.folder.path.join("prometheus.yaml");
    write_private(
        &config,
        json!({ "global": { "scrape_interval": "1s" }, "rule_files": [rules], "scrape_configs": Vec::from_iter(jobs) })
            .to_string(),
    )
    .unwrap();
    let flags = [
        format!("--config.file={}", config.display()),
        format!("--web.listen-address={server}"),
        format!("--storage.tsdb.path={}/series", folder.display()),
    ];
    let _prometheus = Child::spawn(
        &find("prometheus").unwrap(),
        flags,
        &[],
        &folder.join("logs/prometheus.log"),
    )
    .unwrap();
    eventually(|| {
        lab.control
            .try_apply(&release("r", &[objects::config("a", "1")]))
    });
    lab.apply([release("odd", &[object("x.example/v1", "Odd", "o", "{}")])]);
    lab.control.ready("Release/r");
    lab.data.remove("ConfigMap/a");

    let query = |expression: &str| {
        let encoded: String = expression
            .bytes()
            .map(|byte| format!("%{byte:02X}"))
            .collect();
        fetch(&format!("http://{server}/api/v1/query?query={encoded}"))["data"]["result"].clone()
    };
    becomes(
        || query("sum(up)")[0]["value"][1].clone(),
        NAMES.len().to_string(),
    );
    let [dashboard, rules] = [repository("deploy/dashboards/pavane.json"), rules]
        .map(|file| std::fs::read_to_string(file).unwrap());
    for panel in items(&yaml(&dashboard)["panels"]) {
        eventually(|| {
            items(&query(text(&panel["targets"][0]["expr"])))
                .first()
                .map(drop)
                .ok_or(panel["title"].to_string())
        });
    }
    for metric in rules
        .split(|c: char| !c.is_ascii_lowercase() && c != '_')
        .filter(|word| word.starts_with("pavane_"))
    {
        assert!(!items(&query(metric)).is_empty(), "{metric}");
    }
}

/// The Jaeger on conda-forge is older than its OTLP receiver, so the spans are handed to it in Zipkin's form.
fn as_zipkin(otlp: &[u8]) -> Value {
    let hex = |bytes: &[u8]| {
        Some(
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>(),
        )
        .filter(|hex| !hex.is_empty())
    };
    let mut spans = Vec::new();
    for batch in ExportTraceServiceRequest::decode(otlp)
        .unwrap()
        .resource_spans
    {
        let service = batch
            .resource
            .unwrap()
            .attributes
            .into_iter()
            .find(|pair| pair.key == "service.name")
            .map(|pair| format!("{:?}", pair.value))
            .unwrap();
        spans.extend(batch.scope_spans.iter().flat_map(|scope| &scope.spans).map(|span| {
            render::tidy(json!({
                "traceId": hex(&span.trace_id), "id": hex(&span.span_id), "parentId": hex(&span.parent_span_id), "name": span.name,
                "timestamp": span.start_time_unix_nano / 1000, "duration": (span.end_time_unix_nano - span.start_time_unix_nano) / 1000 + 1,
                "localEndpoint": { "serviceName": service.split('"').nth(1) },
            }))
        }));
    }
    spans.into()
}

#[test]
fn jaeger_shows_one_trace_from_a_workloads_change_to_the_apply() {
    let lab = Lab::alone();
    let zipkin = address();
    let query = address();
    let unused = [
        "admin.http.host-port",
        "collector.grpc-server.host-port",
        "collector.http-server.host-port",
        "http-server.host-port",
        "query.grpc-server.host-port",
        "processor.jaeger-binary.server-host-port",
        "processor.jaeger-compact.server-host-port",
        "processor.zipkin-compact.server-host-port",
    ];
    let flags = unused.map(|flag| (flag, address())).into_iter().chain([
        ("collector.zipkin.host-port", zipkin.clone()),
        ("query.http-server.host-port", query.clone()),
    ]);
    let flags = flags.map(|(flag, address)| format!("--{flag}={address}"));
    let log = lab.platform.folder.path.join("logs/jaeger.log");
    let _jaeger = Child::spawn(
        &find("jaeger-all-in-one").unwrap(),
        flags,
        &[("JAEGER_DISABLED".into(), "true".into())],
        &log,
    )
    .unwrap();
    fetch(&format!("http://{query}/api/services"));
    let relay = serve(axum::Router::new().route(
        "/v1/traces",
        axum::routing::post(async move |body: axum::body::Bytes| {
            let agent = sandbox::http::agent().proxy(None).build().new_agent();
            let _ = agent
                .post(format!("http://{zipkin}/api/v2/spans"))
                .content_type("application/json")
                .send(as_zipkin(&body).to_string());
        }),
    ));
    let traced = [
        "credential-broker",
        "component-controller",
        "release-controller",
    ];
    let endpoint = format!("http://{relay}");
    for name in traced.iter() {
        lab.platform.services.kill(name);
    }
    let _services = traced.map(|name| {
        lab.spawn(
            name,
            &[],
            &[
                ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint),
                ("OTEL_BSP_SCHEDULE_DELAY", "100"),
            ],
        )
    });
    let trace_of = |object: &str| {
        let carried =
            lab.control.get(object)["metadata"]["annotations"]["pavane.dev/trace"].clone();
        let trace = fetch(&format!(
            "http://{query}/api/traces/{}",
            text(&carried).split('-').nth(1).unwrap()
        ))["data"][0]
            .clone();
        let name = |span: &Value| {
            format!(
                "{}: {}",
                text(&trace["processes"][text(&span["processID"])]["serviceName"]),
                text(&span["operationName"])
            )
        };
        items(&trace["spans"])
            .iter()
            .map(name)
            .collect::<BTreeSet<_>>()
    };
    let await_spans = |expected: &[&str]| {
        eventually(|| {
            Some(trace_of("Release/cart"))
                .filter(|spans| expected.iter().any(|span| !spans.contains(*span)))
                .map_or(Ok(()), |spans| Err(format!("{spans:?}")))
        })
    };
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    await_spans(&[
        "release-controller: apply",
        "credential-broker: check the caller",
    ]);

    lab.apply([workload("cart", "cart:2")]);
    lab.control
        .until("Service/cart", |found| found["status"]["image"] == "cart:2");
    lab.control.ready("Service/cart");

    await_spans(&[
        "component-controller: reconcile Workload",
        "component-controller: reconcile ServiceBinding",
        "release-controller: reconcile Release",
        "release-controller: apply",
    ]);
    // The trace rides on the one write of each spec, each followed by status alone, and never reaches the plane.
    assert_eq!(
        [
            lab.control.get("Release/cart"),
            lab.control.get("ServiceBinding/cart")
        ]
        .map(|found| found["metadata"]["generation"].clone()),
        [2, 2]
    );
    assert!(
        !lab.data
            .one("Deployment", "")
            .to_string()
            .contains("pavane.dev/trace")
            && lab.data.names(&["ReplicaSet"]).len() == 2
    );
}
