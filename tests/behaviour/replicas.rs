use futures::{StreamExt, TryStreamExt};
use rustix::process::Signal;

use crate::prelude::*;

const COUNT: usize = 36;

#[test]
fn three_replicas_share_six_shards_and_no_stale_spec_survives_a_kill_or_a_freeze() {
    let lab = Lab::alone();
    lab.platform.services.kill("release-controller");
    let replicas = ["a", "b", "c"].map(|name| {
        lab.spawn(
            "release-controller",
            &[
                &format!("--identity={name}"),
                "--shards=6",
                "--lease-duration=6s",
            ],
            &[],
        )
    });
    let holdings = || {
        let leases = lab.control.within("pavane-system").select("Lease", "");
        let shards: Vec<&Value> = leases
            .iter()
            .filter(|lease| text(&lease["metadata"]["name"]).ends_with("-of-6"))
            .collect();
        ["a", "b", "c"].map(|name| {
            shards
                .iter()
                .filter(|lease| lease["spec"]["holderIdentity"] == name)
                .count()
        })
    };
    let write = |version: u8| {
        lab.apply((0..COUNT).map(|index| {
            release(
                &format!("r{index}"),
                &[config(&format!("c{index}"), &version.to_string())],
            )
        }))
    };
    let converge = |version: u8| {
        for index in 0..COUNT {
            lab.control.ready(&format!("Release/r{index}"));
        }
        assert_eq!(
            lab.data
                .select("ConfigMap", "")
                .iter()
                .filter(|found| text(&found["data"]["key"]).parse() == Ok(version))
                .count(),
            COUNT
        );
    };
    becomes(holdings, [2, 2, 2]);
    let from =
        text(&lab.data.apply(&config("mark", "0"))["metadata"]["resourceVersion"]).to_owned();
    write(1);
    converge(1);
    assert!(replicas.iter().all(
        |replica| replica.metric("pavane_plane_requests_total") > 0.0
            && replica.metric("pavane_objects{kind=\"Release\",state=\"ready\"}") < COUNT as f64
    ));

    write(2);
    signal(replicas[0].child.id(), Signal::KILL);
    converge(2);
    becomes(holdings, [0, 3, 3]);
    write(3);
    signal(replicas[1].child.id(), Signal::STOP);
    write(4);
    converge(4);
    becomes(holdings, [0, 0, 6]);
    signal(replicas[1].child.id(), Signal::CONT);
    becomes(holdings, [0, 3, 3]);
    write(5);
    converge(5);

    // Every version that the plane has ever held, in order.
    lab.data.remove("ConfigMap/mark");
    let api = lab.data.api("ConfigMap", &lab.home);
    let history: Vec<Value> = block_on(async {
        let events = api.watch(&Default::default(), &from).await.unwrap();
        events
            .map_ok(|event| json!(event))
            .map(Result::unwrap)
            .take_while(|event| std::future::ready(event["type"] != "DELETED"))
            .collect()
            .await
    });
    for index in 0..COUNT {
        let versions = history
            .iter()
            .filter(|event| event["object"]["metadata"]["name"] == format!("c{index}"))
            .map(|event| text(&event["object"]["data"]["key"]));
        let versions = Vec::from_iter(versions);
        assert!(
            versions.is_sorted() && versions.last() == Some(&"5"),
            "c{index}: {versions:?}"
        );
    }
}

#[test]
fn a_selector_or_namespaces_split_the_work_and_the_debug_pages_show_it() {
    let lab = Lab::alone();
    lab.platform.services.kill("release-controller");
    let port = sandbox::free_port().unwrap();
    let _elsewhere = lab.spawn("release-controller", &["--namespaces=other"], &[]);
    let _blue = lab.spawn(
        "release-controller",
        &[
            "--selector=team=blue",
            "--plane-rate=50",
            &format!("--debug-port={port}"),
        ],
        &[],
    );
    let blue = |name: &str, object: Value| {
        with(release(name, &[object]), "metadata: {labels: {team: blue}}")
    };
    lab.apply([
        release("red", &[config("red", "1")]),
        blue("blue", config("blue", "1")),
        blue("odd", object("x.example/v1", "Odd", "o", "{}")),
    ]);
    lab.control.ready("Release/blue");
    assert_eq!(lab.control.get("Release/red")["status"], Value::Null);
    let page = |name: &str| {
        http(&format!("http://127.0.0.1:{port}/debug/{name}"), None)
            .unwrap()
            .1
    };
    becomes(|| page("queue").contains("does not serve Odd"), true);
    assert!(!page("queue").contains("default/red") && !page("planes").contains("eyJ"));
    assert_has(
        page("watches") + &page("planes"),
        &[
            "team=blue",
            "ConfigMap",
            "DataPlane default/default",
            "tokenExpires",
        ],
    );
    sandbox::http::agent()
        .proxy(None)
        .build()
        .new_agent()
        .put(format!("http://127.0.0.1:{port}/debug/log"))
        .send("debug")
        .unwrap();
    let logged = || {
        std::fs::read_to_string(lab.platform.folder.path.join("logs/release-controller.log"))
            .unwrap()
    };
    lab.control.annotate("Release/blue", "poke", "1");
    becomes(
        || {
            logged().lines().any(|line| {
                ["\"DEBUG\"", "\"trace_id\"", "default/blue"]
                    .iter()
                    .all(|part| line.contains(part))
            })
        },
        true,
    );
}

#[test]
fn with_shards_of_organizations_a_replicas_watches_follow_its_leases() {
    let lab = Lab::alone();
    lab.platform.services.kill("release-controller");
    // Of two shards, these are in the first and the second.
    let shards = controller_runtime::Shards::new(2, Default::default());
    let in_shard = |shard| {
        (0..)
            .map(|index| format!("team{index}"))
            .find(|name| shards.shard_of(&api_types::Name::new("", name)) == shard)
    };
    let teams = [0, 1].map(|shard| Lab::on(lab.platform.clone(), &in_shard(shard).unwrap(), false));
    let start = |name: &str| {
        let port = sandbox::free_port().unwrap();
        let flags = [
            &format!("--identity={name}"),
            &format!("--debug-port={port}"),
            "--shards=2",
            "--shard-by=organization",
            "--lease-duration=6s",
        ];
        (lab.spawn("release-controller", &flags, &[]), port)
    };
    // Its queue has an entry for each Release in its cache.
    let cached = |port: u16| {
        let queue: Value = serde_json::from_str(
            &http(&format!("http://127.0.0.1:{port}/debug/queue"), None)
                .unwrap()
                .1,
        )
        .unwrap();
        items(&queue).len()
    };
    let write = |version: &str| {
        for team in &teams {
            team.apply([release("r", &[config("c", version)])]);
        }
        for team in &teams {
            team.control.ready("Release/r");
            assert_eq!(team.data.get("ConfigMap/c")["data"]["key"], version);
        }
    };
    let (first, first_port) = start("a");
    write("1");
    let made = || teams.each_ref().map(|team| team.data.uid("ConfigMap/c"));
    let before = made();
    assert_eq!(cached(first_port), 2);
    let (_second, second_port) = start("b");
    becomes(|| [first_port, second_port].map(cached), [1, 1]);
    write("2");
    drop(first);
    write("3");
    assert_eq!((cached(second_port), made()), (2, before));
}
