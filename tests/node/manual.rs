//! The pages whose commands are all run.

use tests::manual::follow_page;

use crate::prelude::*;

#[test]
fn the_tutorial_does_what_it_says() {
    if !can_run() {
        return;
    }
    let folder = sandbox::Folder::open(None).unwrap();
    follow_page(
        "docs/tutorial.md",
        &Up::start(&["--dir", folder.path.join("state").to_str().unwrap()]),
        &folder.path,
    );
}

#[test]
fn the_page_on_resources_does_what_it_says() {
    let Some(up) = shared() else { return };
    let folder = tempfile::tempdir().unwrap();
    up.load_image(POSTGRES, &database_images::postgres());
    follow_page("docs/resources.md", up, folder.path());
    for class in ["managed.yaml", "outside.yaml"] {
        up.pavane(&[
            "validate",
            "-f",
            folder.path().join(class).to_str().unwrap(),
        ])
        .ok();
    }
}

#[test]
fn the_page_on_day_to_day_work_does_what_it_says() {
    let Some(up) = shared() else { return };
    follow_page(
        "docs/day-to-day.md",
        up,
        tempfile::tempdir().unwrap().path(),
    );
}

#[test]
fn the_page_on_types_does_what_it_says() {
    let Some(up) = shared() else { return };
    follow_page("docs/types.md", up, tempfile::tempdir().unwrap().path());
}
