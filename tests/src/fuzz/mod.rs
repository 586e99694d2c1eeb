//! Seeded fuzzing by mutation of good input. It is not guided by coverage.

mod mutate;

use api_types::{Address, Kind, Owner, decode, duration};
use fastrand::Rng;
use operations::Offline;
use pavane::{descriptor, manifests, offline::with_defaults};
use render::{BasePath, image, placeholder};
use serde_json::{Value, json};

use crate::objects::*;

/// Says whether the input was accepted, and panics if something is wrong.
pub type Target = fn(&mut Rng) -> bool;

pub const TARGETS: [(&str, Target); 7] = [
    ("durations", durations),
    ("placeholders", placeholders),
    ("images", images),
    ("paths", paths),
    ("descriptors", descriptors),
    ("files", files),
    ("rendering", rendering),
];

const DESCRIPTOR: &str = "apiVersion: openchoreo.dev/v1alpha1\nmetadata: {name: cart}\n\
    endpoints:\n  - {name: api, port: 8080, type: REST, schemaFile: api.yaml, context: /v1}\n\
    connections:\n  - name: stock\n    type: api\n    params: {projectName: default, componentName: stock, endpoint: api}\n    \
    inject: {env: [{name: STOCK, value: '{{ .host }}:{{ .port }}'}]}\n";

pub fn case(target: Target, seed: u64) -> bool {
    target(&mut Rng::with_seed(seed))
}

/// A thread with the stack that the command line reads files on.
pub fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> std::thread::JoinHandle<T> {
    std::thread::Builder::new()
        .stack_size(manifests::STACK_BYTES)
        .spawn(work)
        .unwrap()
}

fn durations(random: &mut Rng) -> bool {
    let text = mutate::text(
        random,
        &["0", "1h30m", "1.5s", "250ms", "2562047h47m", "7µs"],
    );
    let Ok(length) = duration::parse(&text) else {
        return false;
    };
    assert!(
        text.chars().all(|c| "0123456789.nuµmsh".contains(c)),
        "{text:?}"
    );
    // It is added to the present to set timers.
    assert!(
        std::time::Instant::now()
            .checked_add(controller_runtime::jittered(length))
            .is_some(),
        "{text:?}"
    );
    true
}

fn placeholders(random: &mut Rng) -> bool {
    let template = mutate::text(
        random,
        &[
            "{{ .host }}:{{.port}}",
            "{{ .scheme }}://x{{ .basePath }}",
            "{{ .uri }}",
            "plain",
        ],
    );
    let host = mutate::text(random, &["{{ .port }}", "host"]);
    let fill = |host: &str| {
        placeholder::fill(
            "field",
            &template,
            &Address {
                host: host.into(),
                ..Default::default()
            },
        )
    };
    let Ok(filled) = fill(&host) else {
        return false;
    };
    // No mutation writes this character.
    assert_eq!(
        fill("\u{e000}").unwrap().replace('\u{e000}', &host),
        filled,
        "a value was read as a template"
    );
    true
}

fn images(random: &mut Rng) -> bool {
    let stated = mutate::text(
        random,
        &[
            "redis",
            "host:5000/team/app:v1",
            "app@sha256:ab",
            "localhost/default-cart:v1@sha256:cd",
        ],
    );
    let tagged = image::with_tag(&stated, "v2");
    let placed = image::in_registry(&stated, "registry.example/team");
    assert!(
        tagged.ends_with(":v2") && image::with_tag(&tagged, "v2") == tagged,
        "{stated:?}"
    );
    assert!(
        placed.ends_with(&stated) && image::in_registry(&placed, "other.example") == placed,
        "{stated:?}"
    );
    image::is_built_for(&stated, &Owner::new("default", "cart"));
    let tag = mutate::text(random, &["v1", "sha256:ab", "team/app:v1"]);
    image::named(&decode(&json!({ "image": random.bool().then_some(stated), "tag": tag })).unwrap())
        .is_ok()
}

fn paths(random: &mut Rng) -> bool {
    let text = mutate::text(
        random,
        &[
            "/api/v1/",
            "a b/a%20b",
            "/%2e./x",
            "/books/{id}.json",
            "/a%252Fb",
        ],
    );
    let Ok(path) = BasePath::parse("field", &text) else {
        return false;
    };
    assert_eq!(
        BasePath::parse("field", path.as_str()).as_ref(),
        Ok(&path),
        "{text:?}"
    );
    assert!(
        path.as_str()
            .split('/')
            .skip(1)
            .all(|segment| !["", ".", ".."].contains(&segment)),
        "{text:?}"
    );
    assert!(
        path.as_str()
            .chars()
            .all(|c| c.is_ascii_graphic() && !"?#\\\"".contains(c)),
        "{text:?}"
    );
    true
}

fn descriptors(random: &mut Rng) -> bool {
    let text = mutate::text(random, &[DESCRIPTOR]);
    let Ok(workload) = descriptor::workload(
        Owner::new("default", "cart"),
        "image".into(),
        &text,
        |file| Ok(file.into()),
    ) else {
        return false;
    };
    assert!(api_types::names::is_subdomain(workload.name()), "{text:?}");
    assert_eq!(
        Kind::Workload.round_trip(&workload.to_value()),
        Ok(workload.to_value()),
        "{text:?}"
    );
    true
}

fn files(random: &mut Rng) -> bool {
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": service("cart", "image") })
        .to_string();
    let anchored = "kind: &k Component\napiVersion: openchoreo.dev/v1alpha1\nmetadata: &m {name: a}\nspec: {<<: *m, type: *k}\n---\n# none\n";
    let read = manifests::parse("file", &mutate::text(random, &[&list, anchored]));
    read.is_ok_and(|found| {
        found
            .iter()
            .all(|manifest| manifest.schema_errors().is_empty())
    })
}

/// Both flows, with a route, a policy, a connection and a group.
fn world() -> Vec<Value> {
    let configured =
        "{envFrom: [{configurationGroupRef: {name: settings}}], scaling: {hpa: {maxReplicas: 2}}}";
    let api = "{type: REST, rest: {backend: {port: 8080, basePath: /v1}, exposeLevels: [Public, Organization]}}";
    let calls = "{type: api, params: {projectName: default, componentName: stock, endpoint: api}, inject: {env: [{name: STOCK, value: '{{ .uri }}'}]}}";
    let [cart, its_workload, runnable] = service("cart", "image:1");
    let mut stock = tracked("stock", "image:1");
    stock[2]["spec"]["configuration"]["application"] = yaml(configured);
    let own = [
        cart,
        with(
            its_workload,
            &format!("spec: {{connections: {{stock: {calls}}}}}"),
        ),
        with(
            runnable,
            &format!("spec: {{application: {configured}, apis: {{api: {api}}}}}"),
        ),
        component("web", "WebApplication"),
        workload("web", "image:1"),
        ours(
            "WebApplication",
            "web",
            json!({ "owner": owner("web"), "workloadName": "web", "exposeLevel": "Public" }),
        ),
        component("task", "ScheduledTask"),
        workload("task", "image:1"),
        ours(
            "ScheduledTask",
            "task",
            json!({ "owner": owner("task"), "workloadName": "task", "application": yaml("task: {schedule: {cron: '@daily'}}") }),
        ),
        group("settings", "key", "value"),
        release(
            "raw",
            &[config("raw", "value"), pods("Deployment", "raw", "image")],
        ),
    ];
    with_defaults(
        own.into_iter()
            .chain(stock)
            .map(|manifest| with(manifest, "metadata: {namespace: default}"))
            .collect(),
    )
}

fn rendering(random: &mut Rng) -> bool {
    static WORLD: std::sync::LazyLock<Vec<Value>> = std::sync::LazyLock::new(|| {
        assert_eq!(
            Offline::new(world()).render().problems,
            [],
            "the input must be good before it is damaged"
        );
        world()
    });
    let mut all = WORLD.clone();
    for _ in 0..random.usize(1..4) {
        let index = random.usize(..all.len());
        let old = all[index].clone();
        for _ in 0..random.usize(1..8) {
            mutate::manifest(random, &mut all[index]);
        }
        if let Some((before, after)) =
            hierarchy::Summary::of_manifest(&old).zip(hierarchy::Summary::of_manifest(&all[index]))
        {
            validation::changes((&before, &old), (&after, &all[index]));
            validation::faults(&after, &all[index]);
            validation::references(&after, &all[index]);
            validation::cautions(after.kind, &all[index]);
        }
    }
    Offline::new(all).render().problems.is_empty()
}
