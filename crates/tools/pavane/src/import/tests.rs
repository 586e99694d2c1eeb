use api_types::items;
use fixtures::yaml;
use serde_json::{Value, json};

use super::{variables::*, *};
use crate::{cluster::Target, manifests};

fn composed(text: &str, files: &[(&str, &str)]) -> Imported {
    let folder = sandbox::Folder::open(None).unwrap();
    for (name, content) in files {
        std::fs::write(folder.path.join(name), content).unwrap();
    }
    let document = manifests::parse_plain("compose.yaml", text)
        .unwrap()
        .remove(0);
    let mut imported = compose::import(
        &folder.path.join("c"),
        document,
        [("OUTER".into(), "o".into())].into(),
        &Target::default(),
    )
    .unwrap();
    for note in &mut imported.notes {
        *note = note.split_once(": ").unwrap().1.into();
    }
    imported
}

impl Imported {
    fn spec(&self, kind: &str, name: &str) -> &Value {
        &self
            .manifests
            .iter()
            .find(|found| found["kind"] == kind && found["metadata"]["name"] == name)
            .unwrap()["spec"]
    }

    #[track_caller]
    fn assert_notes(&self, starts: &[&str]) {
        let found = Vec::from_iter(self.notes.iter().zip(starts).map(|(note, start)| {
            if note.contains(start) {
                start
            } else {
                note.as_str()
            }
        }));
        assert_eq!(
            (found.as_slice(), self.notes.len()),
            (starts, starts.len()),
            "{:#?}",
            self.notes
        );
        for manifest in &self.manifests {
            let summary = hierarchy::Summary::of_manifest(manifest).unwrap();
            assert_eq!(validation::faults(&summary, manifest), []);
            assert_eq!(
                manifests::parse("out", &manifest.to_string()).unwrap()[0].schema_errors(),
                [""; 0]
            );
        }
    }
}

#[test]
fn each_form_of_a_variable_is_filled_in() {
    let variables = Variables::from([("SET".into(), "s".into()), ("EMPTY".into(), String::new())]);
    let fill = |template| Filled::of(template, &variables).map(|filled| filled.text);
    assert_eq!(
        fill("$SET ${SET} $$SET $1 ${EMPTY:-d}${EMPTY-d} ${NO:-${SET}x} ${SET:+y}${NO+y} é$")
            .unwrap(),
        "s s $SET $1 d sx y é$"
    );
    assert_eq!(
        Filled::of("${NO:?set it}$NOR", &variables).unwrap().unset,
        ["NO", "NOR"]
    );
    assert!(
        ["${SET", "${}", "${SET/a/b}", &"${A:-".repeat(40)]
            .into_iter()
            .all(|template| fill(template).is_err())
    );
    let file = "# note\nexport A=1 # one\nB = 'it $A'\nC=\"two\nlines $A\"\nSET\n";
    let entries = parse_file(file, &variables)
        .unwrap()
        .into_iter()
        .map(|(key, filled)| (key, filled.text));
    assert_eq!(
        Value::from_iter(entries),
        json!({ "A": "1", "B": "it $A", "C": "two\nlines 1", "SET": "s" })
    );
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is one example")]
fn a_compose_file_is_read_as_people_write_it() {
    let text = r#"
x-common: &common { restart: always, image: "app:${TAG:-1}" }
services:
  web:
    <<: *common
    command: sh -c 'echo $$(date)'
    ports: ["8080:80", { target: 9000, published: 9000 }, "127.0.0.1:81:81", "53:53/udp"]
    env_file: [web.env]
    environment: { MODE: "${MODE}", DEBUG: no, OUTER: }
    volumes: ["./app.conf:/etc/app.conf:ro", "./src:/src"]
    healthcheck: { test: [CMD, check], interval: 1m30s }
    deploy: { replicas: 2, resources: { limits: { memory: 1G, pids: 5 } } }
    cap_add: [NET_ADMIN]
  my_db:
    image: postgis/postgis
    environment: [A=1, LOST]
    ports: ["5432:5432"]
    volumes: [{ type: volume, source: data, target: /data }]
volumes: { data: }
"#;
    let imported = composed(
        text,
        &[
            (".env", "MODE=fast"),
            ("web.env", "MODE=slow\r\nOWN=1\r\n"),
            ("app.conf", "a 1\n"),
        ],
    );
    let workload = imported.spec("Workload", "web");
    let env = "[{key: OWN, value: '1'}, {key: DEBUG, value: 'no'}, {key: MODE, value: fast}, {key: OUTER, value: o}]";
    assert_eq!(
        workload["containers"]["main"],
        yaml(&format!(
            "{{image: 'app:1', args: [sh, -c, 'echo $$(date)'], env: {env}}}"
        ))
    );
    assert_eq!(
        Vec::from_iter(workload["endpoints"].as_object().unwrap().keys()),
        ["http", "tcp-81", "tcp-9000", "udp-53"]
    );
    let application = "{aliases: [web], replicas: 2, resourceLimits: {memory: 1Gi}, fileMounts: [{mountPath: /etc/app.conf, value: \"a 1\\n\"}], \
                       probes: {readinessProbe: {exec: {command: [check]}, periodSeconds: 90, timeoutSeconds: 30}}}";
    assert_eq!(
        imported.spec("WebApplication", "web")["application"],
        yaml(application)
    );
    assert_eq!(
        imported.spec("Service", "my-db")["application"],
        yaml("{aliases: [my-db], volumes: [{name: data, mountPath: /data, size: 1Gi}]}")
    );
    imported.assert_notes(&[
        "my_db.environment[1]: not carried over",
        "my_db.ports[0]: port 5432 stays inside",
        "my_db.volumes[0]: it starts empty",
        "callers must use my-db",
        "web.cap_add: not carried over",
        "limits.pids: not carried over",
        "ports[0]: port 80 becomes public",
        "ports[1]: port 9000 stays inside",
        "ports[2]: port 81 stays inside",
        "ports[3]: port 53 stays inside",
        "volumes[0]: ./app.conf is copied",
        "volumes[1]: not carried over",
    ]);
}

#[test]
fn no_password_is_copied_in_silence() {
    let text = "services: {db: {image: i, env_file: e, command: [serve, --requirepass, hunter0], volumes: ['./conf:/conf'], \
                environment: {POSTGRES_PASSWORD: hunter1, URL: 'db://u:hunter2@h', JOINED: 'x${DB_SECRET}', ALLOW_EMPTY_PASSWORD: 'yes'}}}";
    let imported = composed(
        text,
        &[
            (".env", "DB_SECRET=hunter3"),
            ("e", "API_KEY=hunter4"),
            ("conf", "password = hunter5"),
        ],
    );
    assert!(!format!("{}{:?}", json!(imported.manifests), imported.notes).contains("hunter"));
    let env = items(&imported.spec("Workload", "db")["containers"]["main"]["env"]);
    assert_eq!(
        env[0],
        yaml("{key: API_KEY, valueFrom: {secretRef: {name: db, key: API_KEY}}}")
    );
    imported.assert_notes(&[
        "command: word 3 may hold a password, and is not copied",
        "run pavane secret set db API_KEY",
        "set db JOINED",
        "set db POSTGRES_PASSWORD",
        "set db URL",
        "volumes[0]: not carried over; ./conf may hold a password",
    ]);
}

#[test]
fn any_user_or_password_in_a_url_is_a_secret() {
    for url in [
        "redis://:hunter2@cache",
        "https://hunter2@github.com/a/b",
        "db://u:hunter/2@h",
        "u:hunter2@tcp(h)/db",
    ] {
        let imported = composed(
            &format!("services: {{a: {{image: i, environment: {{URL: '{url}'}}}}}}"),
            &[],
        );
        assert!(
            !json!(imported.manifests).to_string().contains("hunter"),
            "{url}"
        );
        imported.assert_notes(&["run pavane secret set a URL"]);
    }
}

#[test]
fn postgres_becomes_a_resource_and_a_service_that_runs_once_a_hook() {
    let text = r#"
services:
  db:
    image: postgres:16-alpine
    environment: { POSTGRES_PASSWORD: hunter2 }
    volumes: [data:/var/lib/postgresql/data]
  migrate: { image: app, command: [migrate], environment: { DATABASE_URL: "postgres://postgres:hunter2@db/postgres" } }
  app:
    image: app
    environment: { DB_HOST: db, DB_PASSWORD: hunter2 }
    depends_on: { migrate: { condition: service_completed_successfully } }
"#;
    let imported = composed(text, &[]);
    assert_eq!(imported.manifests.len(), 4);
    assert_eq!(
        imported.spec("Resource", "db")["parameters"],
        yaml("version: 16")
    );
    let application = &imported.spec("Service", "app")["application"];
    assert_eq!(application["hooks"], yaml("preDeploy: {args: [migrate]}"));
    let injected = items(&application["connections"]["db"]["inject"]["env"]);
    let mut injected = Vec::from_iter(
        injected
            .iter()
            .map(|variable| api_types::text(&variable["value"])),
    );
    injected.sort_unstable();
    let url = "postgres://{{ .username }}:{{ .password }}@{{ .host }}:{{ .port }}/{{ .database }}";
    assert_eq!(injected, [url, "{{ .host }}", "{{ .password }}"]);
}

#[test]
fn a_postgres_of_its_own_keeps_its_data_below_the_disks_root() {
    let text =
        "services: {db: {image: postgis/postgis, volumes: ['data:/var/lib/postgresql/data']}}";
    let variables = &composed(text, &[]).manifests[1]["spec"]["containers"]["main"]["env"];
    assert_eq!(
        *variables,
        yaml("[{key: PGDATA, value: /var/lib/postgresql/data/pgdata}]")
    );
}

#[test]
fn a_service_with_a_profile_is_taken_only_if_that_is_named() {
    let text =
        "services: {a: {image: i}, adminer: {image: adminer, profiles: [debug], ports: ['80:80']}}";
    assert_eq!(composed(text, &[]).manifests.len(), 3);
    assert_eq!(
        composed(text, &[(".env", "COMPOSE_PROFILES=debug")])
            .manifests
            .len(),
        6
    );
}

#[test]
fn a_health_check_calls_localhost_for_its_own_name() {
    let imported = composed(
        "services: {db: {image: i, healthcheck: {test: [CMD, pg_isready, -h, db, -d, db]}}}",
        &[],
    );
    let probe = &imported.spec("Service", "db")["application"]["probes"]["readinessProbe"];
    assert_eq!(
        probe["exec"]["command"],
        yaml("[pg_isready, -h, localhost, -d, db]")
    );
}

#[test]
fn a_double_quoted_value_is_unescaped_as_compose_does_it() {
    let file = r#"A="\$5 \$HOME C:\\new\r""#;
    let entries = parse_file(file, &Variables::from([("HOME".into(), "/h".into())])).unwrap();
    assert_eq!(entries[0].1.text, "$5 $HOME C:\\new\r");
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is one example")]
fn a_deployment_takes_its_service_ingress_configuration_and_claim_along() {
    let text = r#"
apiVersion: apps/v1
kind: Deployment
metadata: { name: shop }
spec:
  template:
    metadata: { labels: { app: shop } }
    spec:
      nodeSelector: { disk: ssd }
      volumes: [{ name: c, configMap: { name: conf } }, { name: d, persistentVolumeClaim: { claimName: data } }, { name: t, emptyDir: {} }]
      containers:
        - name: app
          image: shop:1
          ports: [{ name: web, containerPort: 8080 }]
          env: [{ name: TOKEN, value: hunter }, { name: MODE, valueFrom: { configMapKeyRef: { name: conf, key: mode } } }]
          readinessProbe: { httpGet: { path: /, port: web } }
          volumeMounts: [{ name: c, mountPath: /conf }, { name: d, mountPath: /data }, { name: t, mountPath: /tmp }]
        - { name: proxy, image: proxy:1, resources: { limits: { cpu: 1 } } }
---
{ apiVersion: v1, kind: Service, metadata: { name: store }, spec: { selector: { app: shop }, ports: [{ port: 80, targetPort: web }] } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: conf }, data: { mode: fast } }
---
{ apiVersion: v1, kind: PersistentVolumeClaim, metadata: { name: data }, spec: { resources: { requests: { storage: 5Gi } } } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: s }, stringData: { k: hunter } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: shop }
spec: { rules: [{ host: shop.example, http: { paths: [{ path: /, backend: { service: { name: store, port: { number: 80 } } } }] } }] }
"#;
    let target = Target {
        project: Some("sales".into()),
        ..Default::default()
    };
    let imported = kubernetes::import(&manifests::parse("f", text).unwrap(), &target).unwrap();
    assert!(!format!("{}{:?}", json!(imported.manifests), imported.notes).contains("hunter"));
    let application = "{aliases: [store], probes: {readinessProbe: {httpGet: {path: /, port: 8080}}}, sidecars: {proxy: {resourceLimits: {cpu: '1'}}}, \
                       fileMountsFrom: [{configurationGroupRef: {name: conf, mountPath: /conf}}], volumes: [{name: data, mountPath: /data, size: 5Gi}]}";
    assert_eq!(
        imported.spec("WebApplication", "sales-shop")["application"],
        yaml(application)
    );
    assert_eq!(
        imported.spec("Workload", "sales-shop")["endpoints"],
        yaml("http: {type: HTTP, port: 8080}")
    );
    assert_eq!(
        imported.spec("ConfigurationGroup", "sales-conf")["configurations"][0]["key"],
        "mode"
    );
    let mut notes = Imported {
        notes: imported
            .notes
            .iter()
            .map(|note| note.split_once(": ").unwrap().1.into())
            .collect(),
        ..imported
    };
    notes.notes.sort();
    notes.assert_notes(&[
        "env[0]: TOKEN may be a password, and is not copied; run pavane secret set shop TOKEN --project sales",
        "volumeMounts[1]: it starts empty, with 5Gi",
        "volumeMounts[2]: not carried over",
        "nodeSelector: not carried over",
        "rules[0].host: not carried over",
        "backend: port 8080 becomes public",
        "Secret s: not carried over",
        "callers must use port 8080 in place of 80",
    ]);
}

#[test]
fn services_that_share_an_image_and_have_no_port_become_processes() {
    let shared = "image: shop:1, environment: {API_TOKEN: abc}";
    let imported = composed(
        &format!(
            "services:
              web: {{{shared}, ports: ['80:8000'], volumes: ['files:/files']}}
              celery: {{{shared}, command: celery worker, deploy: {{replicas: 2}}}}
              beat: {{image: shop:1, entrypoint: [beat], environment: {{MODE: slow}}}}
              admin: {{{shared}, command: admin, expose: [9000]}}
              other: {{image: other:1, command: work}}"
        ),
        &[],
    );
    let application = &imported.spec("WebApplication", "web")["application"];
    let expected = "{celery: {args: [celery, worker], replicas: 2}, beat: {command: [beat], env: [{key: MODE, value: slow}]}}";
    assert_eq!(application["processes"], yaml(expected));
    assert_eq!(application["volumes"][0]["process"], "main");
    let components = imported
        .manifests
        .iter()
        .filter(|found| found["kind"] == "Component");
    assert_eq!(
        Vec::from_iter(components.map(|found| &found["metadata"]["name"])),
        ["admin", "other", "web"]
    );
}
