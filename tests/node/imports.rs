use crate::prelude::*;

const COMPOSE: &str = r#"
x-shell: &shell { image: "pavane/busybox:${TAG:-local}", restart: always }
services:
  front:
    <<: *shell
    command: [sh, -c, "until wget -qO /tmp/index.html http://middle:8081; do sleep 1; done; exec httpd -f -p 8080 -h /tmp"]
    ports: ["80:8080"]
    depends_on: [middle]
  middle:
    <<: *shell
    command: [sh, -c, "until wget -qO /tmp/index.html http://back:8082; do sleep 1; done; echo $$WORD >>/tmp/index.html; exec httpd -f -p 8081 -h /tmp"]
    env_file: middle.env
  back:
    <<: *shell
    command: [sh, -c, "echo $${#DB_PASSWORD} >/data/index.html; exec httpd -f -p 8082 -h /data"]
    environment: [DB_PASSWORD=hunter2]
    volumes: [data:/data]
volumes: { data: }
"#;

#[test]
fn a_compose_file_of_three_services_answers() {
    let Some(up) = shared() else { return };
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, content: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    };
    save("middle.env", "WORD=middle\r\n");
    let imported = up.pavane(&["import", "-f", &save("compose.yaml", COMPOSE)]);
    assert_has(
        &imported.err,
        &["pavane secret set back DB_PASSWORD", "depends_on"],
    );
    let manifests = imported.ok();
    assert!(!manifests.contains("hunter2"));
    up.pavane(&["secret", "set", "back", "DB_PASSWORD=hunter2"])
        .ok();
    up.pavane(&["apply", "-f", &save("pavane.yaml", &manifests)])
        .ok();
    assert_eq!(
        up.gateway
            .curl(&address(&up.control, "WebApplicationBinding/front")),
        "7\nmiddle\n"
    );
}
