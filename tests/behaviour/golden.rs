//! What `pavane render` prints, byte for byte. A change of a pod's template there restarts users' pods.

use std::path::PathBuf;

use crate::{generated::assert_current, prelude::*};

fn render(inputs: &[PathBuf]) -> String {
    let mut command = pavane(&["render"]);
    for input in inputs {
        command.arg("-f").arg(input);
    }
    Ran::of(&mut command).ok()
}

#[test]
fn the_examples_render_as_recorded() {
    for input in [
        "deploy/examples/shop",
        "deploy/examples/library",
        "tests/golden/features",
    ] {
        let name = input.rsplit('/').next().unwrap();
        assert_current(
            &format!("tests/golden/{name}.rendered.yaml"),
            &render(&[repository(&format!("{input}.yaml"))]),
        );
    }
}

/// The samples are another project's, so only a digest of each is recorded.
#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn openchoreos_samples_render_as_recorded() {
    let folder = outside("openchoreo").unwrap();
    let mut digests = String::new();
    for sample in ["from-image", "apim-samples", "gcp-microservices-demo"] {
        let rendered = render(&[folder.join("defaults"), folder.join("samples").join(sample)]);
        digests += &format!("{}  {sample}\n", names::digest(&rendered, 16));
    }
    assert_current("tests/golden/samples.digests", &digests);
}
