//! Real pods and real requests, on `pavane up`. A machine that can't run a node skips them, unless it is CI.

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod agents;
mod backups;
mod builds;
mod canaries;
mod causes;
mod charts;
mod console;
mod databases;
mod delivery;
mod deploy;
mod domains;
mod imports;
mod incidents;
mod lifecycle;
mod manual;
mod monitoring;
mod policies;
mod protection;
mod stored_logs;
mod takeover;
mod text;
mod traffic;
mod types;
mod versions;

use std::sync::LazyLock;

use tests::{
    Issuer,
    up::{Up, can_run},
};

/// The host's ports that the shared node reaches: Gitea's, that of a registry with TLS, another Gitea's, and the relay's.
static FORWARDED: LazyLock<[u16; 4]> =
    LazyLock::new(|| [(); 4].map(|()| sandbox::free_port().unwrap()));

static ISSUER: LazyLock<Issuer> = LazyLock::new(Issuer::start);
static RECEIVER: LazyLock<tests::Receiver> = LazyLock::new(tests::Receiver::start);
static HTTP_PORT: LazyLock<u16> = LazyLock::new(|| sandbox::free_port().unwrap());

/// The node that tests share, with the fixture's image.
fn shared() -> Option<&'static Up> {
    static SHARED: LazyLock<Option<Up>> = LazyLock::new(|| {
        let [first, second, third, fourth] = FORWARDED.map(|port| format!("--forward={port}"));
        let issuer = format!("--forward={}", ISSUER.port);
        let http = format!("--http-port={}", *HTTP_PORT);
        let hosts = [("PAVANE_NOTIFICATION_HOSTS".into(), RECEIVER.host.clone())];
        can_run()
            .then(|| {
                Up::start_with(
                    &["--empty", &first, &second, &third, &fourth, &issuer, &http],
                    &hosts,
                )
            })
            .inspect(Up::load_fixture)
    });
    SHARED.as_ref()
}

/// What nearly every module uses.
mod prelude {
    pub use sandbox::image::BUSYBOX;
    pub use serde_json::{Value, json};
    pub use tests::{objects::*, up::*, *};

    pub(crate) use crate::shared;

    /// A Service with the fixture, whose API is below `/v1` and of this class.
    pub fn of_class(name: &str, class: &str) -> [Value; 3] {
        let mut all = public_service(name, FIXTURE, "/v1");
        all[2]["spec"]["apis"]["api"]["className"] = class.into();
        all
    }

    /// The same in the track flow, with these policies.
    pub fn with_policies(name: &str, policies: &[&str]) -> [Value; 4] {
        let mut all = tracked(name, FIXTURE);
        let policies = Vec::from_iter(policies.iter().map(|policy| with(yaml(policy), "name: p")));
        all[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"]["networkVisibilities"]["public"] =
            json!({ "enable": true, "policies": policies });
        all
    }

    /// Makes `development` trust an issuer.
    pub fn trust(up: &Up, issuer: &Issuer) {
        let security = json!({ "remoteJwks": { "uri": issuer.url() } });
        up.control.patch(
            "Environment/development",
            json!({ "spec": { "gateway": { "security": security } } }),
        );
    }

    /// A Service whose container runs this script.
    pub fn scripted(name: &str, script: &str) -> [Value; 3] {
        let mut all = service(name, BUSYBOX);
        all[1]["spec"]["containers"]["main"]["command"] = json!(["sh", "-c", script]);
        all
    }
}
