//! Static files, served by BusyBox.

use anyhow::Result;

use super::{Folder, Recipe, SOURCE};

/// The types that it doesn't know, and that a browser insists on.
const TYPES: &str = r".mjs:text/javascript\n.json:application/json\n.wasm:application/wasm\n.webp:image/webp\n.pdf:application/pdf\n";

/// Serves what a `COPY` with these arguments brings.
pub fn serving(copy: &str) -> Recipe {
    Recipe {
        image: Some("busybox:1".into()),
        copies: vec![copy.into()],
        // As a container's first process, the server would ignore the signal to stop.
        command: Some(format!(
            "trap exit TERM INT; printf '{TYPES}' >/dev/shm/httpd.conf; httpd -f -p $PORT -h /app -c /dev/shm/httpd.conf & wait $!"
        )),
        // Whatever is in the image can be fetched.
        ignored: "**/.*\n!**/.well-known\nDockerfile\nProcfile\nworkload.yaml\n",
        ..Default::default()
    }
}

#[expect(
    clippy::unnecessary_wraps,
    reason = "every language has this signature"
)]
pub fn recipe(folder: &Folder) -> Result<Recipe> {
    Ok(serving(if folder.has("index.html") {
        SOURCE
    } else {
        "public ."
    }))
}
