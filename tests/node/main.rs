//! Real pods and real requests, on `pavane up`. A machine that can't run a node skips them, unless it is CI.

mod builds;
mod causes;
mod charts;
mod lifecycle;
mod traffic;
mod tutorial;

use std::sync::LazyLock;

use tests::up::{Up, can_run};

/// The host's ports that the shared node reaches: Gitea's, and that of a registry with TLS.
static FORWARDED: LazyLock<[u16; 2]> = LazyLock::new(|| [(); 2].map(|()| sandbox::free_port().unwrap()));

/// The node that tests share, with the fixture's image.
fn shared() -> Option<&'static Up> {
    static SHARED: LazyLock<Option<Up>> = LazyLock::new(|| {
        let [first, second] = FORWARDED.map(|port| format!("--forward={port}"));
        can_run().then(|| Up::start(&["--empty", &first, &second])).inspect(Up::load_fixture)
    });
    SHARED.as_ref()
}

/// What nearly every module uses.
mod prelude {
    pub use sandbox::image::BUSYBOX;
    pub use serde_json::{Value, json};
    pub use tests::{objects::*, up::*, *};

    pub(crate) use crate::shared;

    /// A Service whose container runs this script.
    pub fn scripted(name: &str, script: &str) -> [Value; 3] {
        let mut all = service(name, BUSYBOX);
        all[1]["spec"]["containers"]["main"]["command"] = json!(["sh", "-c", script]);
        all
    }
}
