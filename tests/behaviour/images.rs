//! `pavane image push`, to a real registry.

use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{
    Child, Folder,
    image::{Entry, Image, Layer},
};

use crate::prelude::*;

/// The user `pusher` with the password `opens`.
const USERS: &str = "pusher:$2b$04$hFTWhOF65vILPtRP2mDS5eThjvpTnVW6Cy8quhs.Bi84gsNx4eHCe";

#[test]
fn images_are_pushed_with_dockers_credential_and_a_common_layer_is_sent_once() {
    let folder = Folder::open(None).unwrap();
    let file = |name: &str| folder.path.join(name);
    let host = format!("127.0.0.1:{}", sandbox::free_port().unwrap());
    let settings = json!({
        "version": 0.1, "http": { "addr": host }, "storage": { "inmemory": {} },
        "auth": { "htpasswd": { "realm": "test", "path": "users" } },
    });
    std::fs::write(file("registry.yaml"), settings.to_string()).unwrap();
    std::fs::write(file("users"), USERS).unwrap();
    let program = sandbox::programs::find("registry").unwrap();
    let _registry = Child::spawn_in(
        &folder.path,
        &program,
        ["serve", "registry.yaml"],
        &[],
        &file("log"),
    )
    .unwrap();
    let get = |path: &str| http(&format!("http://pusher:opens@{host}/v2/{path}"), None);
    eventually(|| get(""));

    let mut layer = Layer::default();
    layer.add("/greeting", Entry::Text("hello".into()));
    let images = ["one", "two"].map(|name| {
        let image = Image {
            layers: vec![layer.clone()],
            config: json!({ "Cmd": [name] }),
        };
        (format!("{host}/acme/{name}:1"), image)
    });
    Image::write_all(&images, &file("both.tar")).unwrap();
    let push = |archive: &str| {
        Ran::of(
            pavane(&["image", "push"])
                .arg(file(archive))
                .env("DOCKER_CONFIG", &folder.path),
        )
    };
    let log_in = |pair: &str| {
        let config = json!({ "auths": { &host: { "auth": BASE64_STANDARD.encode(pair) } } });
        std::fs::write(file("config.json"), config.to_string()).unwrap();
    };
    push("both.tar").fails(&["acme/one:1", "run docker login"]);
    log_in("pusher:wrong");
    push("both.tar").fails(&["run docker login"]);
    log_in("pusher:opens");
    push("users").fails(&["users", "no whole tar archive"]);
    for _ in 0..2 {
        assert_has(
            push("both.tar").ok(),
            &["acme/one:1 is pushed", "acme/two:1 is pushed"],
        );
    }
    assert_has(get("acme/two/tags/list").unwrap().1, &["[\"1\"]"]);
    let log = std::fs::read_to_string(file("log")).unwrap();
    let uploads = log
        .lines()
        .filter(|line| line.contains("\"PUT ") && line.contains("/blobs/uploads/"));
    assert_eq!(uploads.count(), 3, "{log}");
}
