//! A page of stored logs beside the bare query, with a million lines in the OpenSearch of `pavane up --logs`.

use std::time::Instant;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use sandbox::Child;
use serde_json::{Value, json};
use tests::{Console, becomes, items, objects::service, up::Up};

use crate::report::Figures;

const LINES: i64 = 1_000_000;
const BATCH: i64 = 10_000;
const TURNS: usize = 41;

/// A tenth of the lines are the component's, and one in a hundred of those tells of a refusal.
fn document(number: i64, namespace: &str, start: Timestamp) -> String {
    let is_own = number % 10 == 0;
    let origin = json!({
        "namespace_name": if is_own { namespace.into() } else { format!("dp-other-{}", number % 10) },
        "pod_name": format!("cart-{}", number % 3),
        "container_name": "main",
        "labels": { "component-name": "cart" },
    });
    let outcome = if number % 1000 == 0 {
        "connection refused"
    } else {
        "200 OK"
    };
    let time = start + SignedDuration::from_micros(number * 50);
    let line = json!({ "@timestamp": time.to_string(), "log": format!("GET /orders/{number} {outcome}"), "kubernetes": origin });
    format!("{{\"index\":{{}}}}\n{line}\n")
}

fn median(seconds: Vec<f64>) -> f64 {
    crate::rig::median(seconds) * 1000.0
}

pub fn measure(figures: &mut Figures) {
    let up = Up::start(&["--empty", "--logs", "--separate"]);
    up.apply(service("cart", sandbox::image::BUSYBOX));
    let port = sandbox::free_port().unwrap();
    let kubeconfig = format!("--kubeconfig={}", up.root.join("data.kubeconfig").display());
    let arguments = [
        &kubeconfig,
        "-n",
        "logs",
        "port-forward",
        "deployment/opensearch",
        &format!("{port}:9200"),
    ];
    let kubectl = sandbox::programs::find("kubectl").unwrap();
    let _forward = Child::spawn(
        &kubectl,
        arguments,
        &[],
        &up.scratch.path.join("forward.log"),
    )
    .unwrap();
    let url = format!("http://127.0.0.1:{port}");
    becomes(
        || tests::http(&url, None).map(|(status, _)| status),
        Ok(200),
    );
    let agent = sandbox::http::agent().proxy(None).build().new_agent();
    let post = |path: &str, body: String| {
        // It refuses a whole batch while its heap is full.
        let mut answer = tests::eventually(|| {
            let request = agent
                .post(format!("{url}/{path}"))
                .content_type("application/json");
            request.send(&body).map_err(|error| error.to_string())
        });
        answer.body_mut().read_to_string().unwrap()
    };
    let (namespace, start) = (&up.data.cluster.namespace, Timestamp::now());
    for first in (0..LINES).step_by(BATCH as usize) {
        let batch = (first..first + BATCH).map(|number| document(number, namespace, start));
        assert_eq!(
            post(
                "pavane-logs-bench/_bulk?filter_path=errors",
                batch.collect()
            ),
            r#"{"errors":false}"#
        );
    }
    post(
        "pavane-logs-bench/_forcemerge?max_num_segments=5",
        String::new(),
    );
    post("pavane-logs-bench/_refresh", String::new());
    // Both then take the same way to it.
    up.control.patch(
        "DataPlane/default",
        json!({ "spec": { "logs": { "opensearch": { "url": url, "onPlane": false } } } }),
    );
    up.control.ready("DataPlane/default");

    let token = format!("Bearer {}", Console::of(&up.root).token);
    let page = format!(
        "{}/api/v1/orgs/default/projects/default/environments/development/logs?name=cart",
        Console::of(&up.root).url
    );
    for (name, word) in [("the newest lines", None), ("a search", Some("refused"))] {
        let mut filters = vec![
            json!({ "term": { "kubernetes.namespace_name.keyword": namespace } }),
            json!({ "term": { "kubernetes.labels.component-name.keyword": "cart" } }),
            json!({ "range": { "@timestamp": { "gte": "now-1h" } } }),
        ];
        filters.extend(word.map(|word| json!({ "wildcard": { "log": format!("*{word}*") } })));
        let query = json!({ "query": { "bool": { "filter": filters } }, "sort": [{ "@timestamp": "desc" }], "size": 500, "track_total_hits": false });
        let ask = || {
            let request = agent
                .get(format!("{page}&grep={}", word.unwrap_or_default()))
                .header("authorization", &token);
            request.call().unwrap().body_mut().read_to_string().unwrap()
        };
        let count = |answer: String, path: &str| {
            items(
                serde_json::from_str::<Value>(&answer)
                    .unwrap()
                    .pointer(path)
                    .unwrap(),
            )
            .len()
        };
        let bare = || post("pavane-logs-*/_search", query.to_string());
        assert!(count(ask(), "/data/lines") >= 500 && count(bare(), "/hits/hits") == 500);
        let timed = |work: &dyn Fn() -> String| {
            let began = Instant::now();
            work();
            began.elapsed().as_secs_f64()
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..TURNS * 2)
            .map(|_| (timed(&ask), timed(&bare)))
            .skip(TURNS)
            .unzip();
        let [ours, theirs] = [ours, theirs].map(median);
        figures.note(&format!("logs: {name}, ms"), ours);
        figures.note(&format!("logs: {name}, the bare query, ms"), theirs);
        figures.note(
            &format!("logs: {name}, times the bare query"),
            ours / theirs,
        );
    }
}
