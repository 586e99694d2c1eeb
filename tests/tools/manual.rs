//! The example that each task page opens with.

use tests::{manual::follow, repository, up::Up};

const PAGES: [&str; 20] = [
    "restoring-the-platform",
    "operating",
    "monitoring",
    "audit",
    "binding-flow",
    "track-flow",
    "promotions",
    "versions",
    "rollouts",
    "configuration",
    "endpoints",
    "releases",
    "builds",
    "triggers",
    "git",
    "api",
    "status",
    "tenancy",
    "security",
    "planes",
];

#[test]
fn each_task_page_opens_with_an_example_that_does_what_it_says() {
    let folder = sandbox::Folder::open(None).unwrap();
    let up = Up::start(&["--dir", folder.path.join("state").to_str().unwrap()]);
    for page in PAGES {
        let text = std::fs::read_to_string(repository(&format!("docs/{page}.md"))).unwrap();
        let (opening, _) = text.split_once("\n## ").unwrap();
        follow(opening, &up, &folder.path);
    }
}
